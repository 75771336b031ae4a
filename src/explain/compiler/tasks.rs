//! `async`, `.await` and tokio's tasks.

use super::{Case, between, found};
use crate::{
    diagnosis::{Finding, catalogue::*},
    program::{marked_span, own_span},
};

pub(super) fn cause(case: &Case) -> Option<Finding> {
    not_async(case)
        .or_else(|| not_awaited(case))
        .or_else(|| borrowed_too_long(case))
}

fn not_async(case: &Case) -> Option<Finding> {
    let function = case.function()?;
    if case.has_code("E0752") {
        let seen = format!("{function} is async, and nothing runs it.");
        return found(&NOT_ASYNC, seen, "Put `#[tokio::main]` above it.");
    }
    let place = case.place(case.line);
    if case.has_code("E0728") && function.is_async {
        let seen = format!("{place} has an `.await` inside a closure, which is not async.");
        let fix = "Use a `for` loop or a `match` in place of the closure. A task takes a block: \
                   `tokio::spawn(async move { … })`.";
        return found(&NOT_ASYNC, seen, fix);
    }
    let block = case.source.impl_at(case.line);
    let seen = if case.has_code("E0728") {
        format!(
            "{function} is not async, and has an `.await` on line {}.",
            case.line
        )
    } else if case.is_about("is not a future")
        && !function.is_async
        && case.line <= function.body_line
        && block.is_some_and(|block| block.trait_name.is_some())
    {
        format!("{function} is not async, and the trait's method is.")
    } else {
        return None;
    };
    let fix = if function.name == "main" {
        "Write `async fn main`, with `#[tokio::main]` above it.".to_owned()
    } else {
        format!("Write `async fn {}`.", function.name)
    };
    found(&NOT_ASYNC, seen, fix)
}

fn not_awaited(case: &Case) -> Option<Finding> {
    let place = case.place(case.line);
    if case.is_about("is not a future") && case.is_about("PoisonError") {
        let seen = format!("{place} awaits a lock from `std::sync`, which is not async.");
        let fix = "Write `.unwrap()` in place of that `.await`, or use `tokio::sync::Mutex`.";
        return found(&MISSING_AWAIT, seen, fix);
    }
    if case.is_about("is not a future") && case.marked.contains("select!") {
        let is_branch = |text: &str| {
            let head = text.split_once("=>").map(|(head, _)| head);
            head.is_some_and(|head| head.contains(".await") || head.contains("is_cancelled()"))
        };
        let mut lines = marked_span(case.error)?.text.iter();
        let below = lines.position(|line| is_branch(&line.text)).unwrap_or(0);
        let place = case.place(case.line + below);
        let seen = format!("{place} has a `select!` with a branch that is not a future.");
        let mut heads = case.marked.split("=>").map(str::trim_end);
        let fix = if case.is_about("`bool`") && case.marked.contains("is_cancelled() =>") {
            "Write `cancelled()`, which waits. `is_cancelled()` answers at once, with a `bool`."
        } else if heads.any(|head| head.trim_end_matches('?').ends_with(".await")) {
            "Remove the `.await` before the `=>`: `select!` does the waiting."
        } else {
            "Before each `=>`, put a call to an async function, with no `.await`."
        };
        return found(&MISSING_AWAIT, seen, fix);
    }
    let is_future = case.is_about("`impl Future<") || case.is_about("`impl std::future::Future<");
    let uses = ["E0599", "E0608", "E0609", "E0614"];
    if !is_future || !uses.iter().any(|code| case.has_code(code)) {
        return None;
    }
    let seen = format!("{place} uses a future as if it were the value.");
    let fix = if case.is_about("Guard<") {
        "This lock is tokio's. Write `.await` after the call that takes it, with no `.unwrap()`."
    } else {
        MISSING_AWAIT.fix
    };
    found(&MISSING_AWAIT, seen, fix)
}

fn borrowed_too_long(case: &Case) -> Option<Finding> {
    let mut spans = case.error.spans.iter();
    let captured = spans.find(|span| {
        span.label
            .as_deref()
            .is_some_and(|label| label.contains("captured here by coroutine"))
    });
    if let Some(span) = captured
        .and_then(own_span)
        .filter(|_| case.mentions("`'static`"))
    {
        let seen = format!(
            "{} has an `async` block that borrows, and is kept.",
            case.place(span.line_start)
        );
        return found(
            &BORROWED_TOO_LONG,
            seen,
            "Write `async move`, and clone first what you need again.",
        );
    }
    let escapes = case.has_code("E0521") || case.has_code("E0597") || case.is_about("lifetime");
    if !escapes || !case.mentions("`'static`") {
        return None;
    }
    let name = between(&case.error.message, "`", "`")
        .or_else(|| between(&case.words, "\n`", "` "))
        .unwrap_or("self");
    let place = case.place(case.line);
    let mut spans = case.error.spans.iter().flat_map(|span| &span.text);
    if spans.any(|line| line.text.contains("spawn(")) {
        let seen = format!("{place} has a task that borrows `{name}`.");
        let fix = "Before `spawn`, clone what the task needs into variables of their own. Use only \
                   those inside `async move { … }`.";
        return found(&BORROWED_TOO_LONG, seen, fix);
    }
    if !case.mentions("argument requires") {
        return None;
    }
    let seen = format!("{place} lends `{name}` to something that keeps it.");
    found(&BORROWED_TOO_LONG, seen, BORROWED_TOO_LONG.fix)
}
