//! rmcp's attributes, when one is missing or stands in the wrong place.

use super::{
    Case, between, found, short_name,
    source::{Function, Impl},
};
use crate::diagnosis::{Finding, catalogue::*};

pub(super) fn cause(case: &Case) -> Option<Finding> {
    let kinds = ["tool", "prompt"];
    let (seen, fix) = unimported(case)
        .or_else(|| kinds.iter().find_map(|kind| misplaced(case, kind)))
        .or_else(|| kinds.iter().find_map(|kind| router(case, kind)))
        .or_else(|| on_struct(case))
        .or_else(|| no_handler(case))?;
    found(&ROUTER_ATTRIBUTE, seen, fix)
}

fn unimported(case: &Case) -> Option<(String, String)> {
    let name = between(&case.error.message, "while expanding `#[", "]")
        .or_else(|| between(&case.error.message, "cannot find attribute `", "`"))?;
    let kind = name.split('_').next()?;
    let mut names = ["", "_handler", "_router"]
        .map(|ending| format!("{kind}{ending}"))
        .to_vec();
    names.retain(|name| !case.source.imports.has(name));
    if !["tool", "prompt"].contains(&kind) || !names.iter().any(|one| one == name) {
        return None;
    }
    let list = match names.as_slice() {
        [only] => only.clone(),
        all => format!("{{{}}}", all.join(", ")),
    };
    Some((
        format!("`#[{name}]` on line {} is not imported.", case.line),
        format!("Add `use rmcp::{list};` at the top."),
    ))
}

/// Only where the error is inside the item, since an error elsewhere has a cause of its own.
fn misplaced(case: &Case, kind: &str) -> Option<(String, String)> {
    let (router, handler) = (format!("{kind}_router"), format!("{kind}_handler"));
    let block = case.source.impl_at(case.line);
    if let Some(function) = case.function().filter(|one| one.has(kind))
        && block.is_none_or(|block| block.trait_name.is_some())
    {
        return Some((
            format!("{function} is a `#[{kind}]` outside the server's own `impl`."),
            format!("Move it into the `impl` that has `#[{router}]` above it."),
        ));
    }
    let Impl { line, owner, .. } = block?;
    let fix = format!(
        "Put `#[{router}]` above the `impl {owner}` with the `#[{kind}]` methods, and \
         `#[{handler}]` above `impl ServerHandler for {owner}`."
    );
    if block?.has(&router) && block?.trait_name.is_some() {
        let seen = format!("`#[{router}]` is on the trait's `impl`, on line {line}.");
        return Some((seen, fix));
    }
    let is_on_own = block?.has(&handler) && block?.trait_name.is_none();
    let seen = format!("`#[{handler}]` is on `impl {owner}`, on line {line}.");
    (is_on_own && case.marked.contains(&handler)).then_some((seen, fix))
}

fn router(case: &Case, kind: &str) -> Option<(String, String)> {
    let (source, router) = (&case.source, format!("{kind}_router"));
    let other = if kind == "tool" { "prompt" } else { "tool" };
    if case.is_about(&format!("found no `#[{kind}]` fn")) {
        let block = source.impl_at(case.line);
        let is_inside = |one: &Function| block.is_some_and(|block| block.lines.contains(&one.line));
        if source
            .functions
            .iter()
            .any(|one| one.has(other) && is_inside(one))
        {
            return Some((
                format!(
                    "The `impl` on line {} has `#[{router}]`, and holds {other}s.",
                    block?.line
                ),
                format!("Write `#[{other}_router]` in its place."),
            ));
        }
        return Some((
            format!(
                "The `impl` on line {} has `#[{router}]`, and no {kind}.",
                case.line
            ),
            format!("Put `#[{kind}]` above each method that is one."),
        ));
    }
    let with_router: Vec<_> = source.impls.iter().filter(|one| one.has(&router)).collect();
    if let [first, second, ..] = with_router.as_slice()
        && (case.has_code("E0034") || case.has_code("E0592"))
        && case.mentions(&router)
    {
        let (first, second) = (first.line, second.line);
        return Some((
            format!("The `impl` blocks on lines {first} and {second} both have `#[{router}]`."),
            format!("Move the {kind}s into one block, and delete the other."),
        ));
    }
    if !case.has_code("E0599") || !case.is_about(&format!("named `{router}`")) {
        return None;
    }
    let Some(method) = source.functions.iter().find(|one| one.has(kind)) else {
        let has_others = source.functions.iter().any(|one| one.has(other));
        let is_handled = |one: &Impl| one.has(&format!("{other}_handler"));
        if has_others && !source.impls.iter().any(is_handled) {
            return Some((
                format!(
                    "Line {} looks for {kind}s, and the server has only {other}s.",
                    case.line
                ),
                format!("Write `#[{other}_handler]` in place of `#[{kind}_handler]`."),
            ));
        }
        return Some((
            format!("Line {} looks for {kind}s, and there is none.", case.line),
            format!(
                "Mark a method with `#[{kind}]` and its `impl` with `#[{router}]`, or remove \
                 `#[{kind}_handler]`."
            ),
        ));
    };
    let block = source.impl_at(method.line)?;
    let Impl { line, owner, .. } = block;
    if let Some(handler) = source.impl_at(case.line).filter(|one| {
        one.has(&format!("{kind}_handler")) && one.owner != *owner && block.has(&router)
    }) {
        return Some((
            format!(
                "The handler on line {} is for `{}`, and the {kind}s are in `{owner}`.",
                handler.line, handler.owner
            ),
            format!("Write `impl ServerHandler for {owner}`."),
        ));
    }
    let (name, has_router) = (&method.name, block.has(&router));
    (!has_router).then(|| {
        (
            format!(
                "`impl {owner}` on line {line} holds the {kind} `{name}`, and has no `#[{router}]`."
            ),
            format!("Put `#[{router}]` on the line above `impl {owner}`."),
        )
    })
}

fn on_struct(case: &Case) -> Option<(String, String)> {
    let mut definitions = case.source.definitions.iter();
    let own = definitions.find(|one| one.lines.contains(&case.line))?;
    case.is_about("expected `impl`").then(|| {
        (
            format!("{own} has an attribute that belongs on an `impl`."),
            format!("Move a router attribute to `impl {0}`, and a handler attribute to `impl ServerHandler for {0}`.", own.name),
        )
    })
}

fn no_handler(case: &Case) -> Option<(String, String)> {
    let subject = match case.unmet_bound() {
        Some((subject, "ServerHandler")) => subject,
        _ if case.has_code("E0599") && case.is_about("`serve`") => {
            between(&case.error.message, "for struct `", "`")?
        }
        _ => return None,
    };
    let source = &case.source;
    let server = source.definition(short_name(subject))?;
    let name = &server.name;
    let kinds = ["tool", "prompt"].into_iter().filter(|kind| {
        let has_router = |one: &Impl| one.owner == *name && one.has(&format!("{kind}_router"));
        source.impls.iter().any(has_router)
    });
    let attributes: String = kinds.map(|kind| format!("#[{kind}_handler] ")).collect();
    let is_handled = source.implements(name, "ServerHandler")
        || source.implements(name, "ClientHandler")
        || case.mentions("implemented but not in scope");
    let side = if attributes.is_empty() && case.text.contains("ClientHandler") {
        "ClientHandler"
    } else {
        "ServerHandler"
    };
    (!is_handled).then(|| {
        (
            format!(
                "{server} is served on line {}, and is not a `{side}`.",
                case.line
            ),
            format!("Add `{attributes}impl {side} for {name} {{}}`."),
        )
    })
}
