//! The full screen of `workbook watch`: two lines of state, a page that scrolls, and the keys.

mod pages;
mod rows;
mod screen;

pub use self::screen::Screen;
use super::session::{Page, Remark, WatchSession};
use crate::{
    check::{Failure, Outcome},
    commands::shared::watching::{Activity, Background},
    course::Lesson,
    ui::{lesson, style, text},
};

/// The rows above and below the page.
const FIXED_ROWS: usize = 5;

struct Frame {
    rows: Vec<String>,
    scroll: usize,
}

fn frame(session: &WatchSession, width: usize, height: usize) -> Frame {
    let room = height.saturating_sub(FIXED_ROWS).max(1);
    let page = pages::page(session, width, room);
    let wanted = session.scroll.unwrap_or(page.opens_at);
    let wanted = page.cursor.map_or(wanted, |cursor| {
        // With a row to spare, so that a level's title shows above its first lesson.
        wanted
            .min(cursor.saturating_sub(1))
            .max((cursor + 1).saturating_sub(room))
    });
    let scroll = wanted.min(page.rows.len().saturating_sub(room));
    let below = page.rows.len().saturating_sub(scroll + room);
    let more = |arrow: &str, rows: usize, key: &str| match rows {
        0 => String::new(),
        _ => style::caution(format!(
            "{arrow} {} ({key})",
            text::count(rows, "more line")
        )),
    };
    let title = lesson::title(session.lesson);
    let path = style::code(text::path(&session.workspace.answer(session.lesson)));
    let mut shown = vec![
        rows::spread(title.trim_end(), &score(session), width),
        rows::spread(&status(session), &path, width),
        rows::rule(page.name, &more("↑", scroll, "b"), width),
    ];
    let body = page.rows.into_iter().skip(scroll);
    shown.extend(body.chain(std::iter::repeat(String::new())).take(room));
    let (background, more) = (background(&session.background), more("↓", below, "space"));
    shown.push(rows::rule(&background, &more, width));
    shown.push(match session.remark {
        Some(remark) => rows::clip(&style::caution(remark_text(remark, session.lesson)), width),
        None => keys(session, width),
    });
    shown.truncate(height);
    Frame {
        rows: shown,
        scroll,
    }
}

fn score(session: &WatchSession) -> String {
    const BAR: usize = 10;
    let lessons = &session.course().lessons;
    let passed = session.progress.count_passed(lessons);
    let bar = lesson::bar(passed, lessons.len(), BAR);
    format!("{bar} {passed}/{}", lessons.len())
}

fn status(session: &WatchSession) -> String {
    match (&session.verdict, &session.activity) {
        (Some(Ok(outcome)), _) if !session.checking => verdict(session.lesson, outcome),
        (Some(Err(_)), _) if !session.checking => style::bad("✗ Could not check"),
        (_, None) => style::caution("Checking…"),
        (_, Some(Activity::Waiting)) => style::caution("Checking… (after another build)"),
        (_, Some(Activity::Downloading)) => style::caution("Downloading crates…"),
        (_, Some(Activity::Compiling(name))) => {
            style::caution(format!("First build: {}…", text::escape(name)))
        }
    }
}

fn verdict(lesson: &Lesson, outcome: &Outcome) -> String {
    let (passed, total) = (outcome.steps_passed(), lesson.script.steps.len());
    let marks = style::good("✓".repeat(passed));
    match (&outcome.failure, outcome.failed_step(lesson)) {
        (None, _) => format!("{marks} {}", style::good("Passed")),
        (_, Some(_)) => format!(
            "{marks}{}{} Step {} of {total}",
            style::mark(false),
            style::quiet("·".repeat(total - passed - 1)),
            passed + 1
        ),
        (Some(Failure::MissingFile | Failure::MissingProgram(_)), _) => {
            style::bad("✗ The file is missing")
        }
        (Some(Failure::Compile(_)), _) => style::bad("✗ Does not compile"),
        _ => style::bad("✗ Does not start"),
    }
}

fn background(background: &Background) -> String {
    let said = match background {
        Background::Idle => return String::new(),
        Background::Building(package, Activity::Compiling(name)) => {
            format!("preparing {package}: {name}")
        }
        Background::Building(package, _) => format!("preparing {package}: downloading"),
        Background::Failed(package) => format!("could not prepare {package}; its check will"),
    };
    style::quiet(text::escape(&said))
}

fn remark_text(remark: Remark, lesson: &Lesson) -> String {
    let words = match remark {
        Remark::NotPassedYet => "This lesson has not passed yet. Press s to skip it for now.",
        Remark::NeedsNoHint => "This lesson has passed. Press d to compare it with the solution.",
        Remark::NothingElseLeft => "Every other lesson has passed. Press l to revisit one.",
        Remark::Locked => "Waiting for another workbook command, which holds the workspace.",
        Remark::ConfirmReset => {
            "Press x again to go back to the starter. Your work is kept as a backup."
        }
        Remark::WasReset => &format!("Reset. To undo it: workbook reset {} --undo", lesson.id),
    };
    words.to_owned()
}

/// The keys that matter most on this page, as many as fit.
fn keys(session: &WatchSession, width: usize) -> String {
    let offered: &[&str] = match session.page {
        Page::Check if session.has_passed() => &[
            "n next",
            "d solution diff",
            "v conversation",
            "r repl",
            "l list",
        ],
        Page::Check => &[
            "h hint",
            "t task",
            "w whole text",
            "l list",
            "d diff",
            "r repl",
            "x reset",
        ],
        Page::Text => &["esc the check", "↑↓ scroll", "t task", "h hint", "l list"],
        Page::Task => &["esc the check", "w whole text", "h hint", "l list"],
        Page::List => &["esc the check", "↑↓ choose", "enter open"],
        Page::Diff | Page::Keys => &["esc the check", "↑↓ scroll"],
    };
    let line = |count: usize| {
        let each = offered[..count].iter().chain(&["? keys", "q quit"]);
        let each = each.filter_map(|entry| entry.split_once(' '));
        let each = each.map(|(key, what)| format!("{} {what}", style::code(key)));
        each.collect::<Vec<_>>().join("  ")
    };
    let mut lines = (1..=offered.len()).rev().map(line);
    lines
        .find(|line| text::widest_line(line) <= width)
        .unwrap_or_else(|| rows::clip(&line(0), width))
}

/// What stays in the terminal afterwards.
pub fn farewell(session: &WatchSession) -> String {
    let score = lesson::score(session.course(), &session.progress);
    format!("{score}. {} goes on.\n", style::code("workbook watch"))
}

pub fn repl_opens(lesson: &Lesson) -> String {
    let said = format!("workbook repl {} (Ctrl-D goes back to watch)", lesson.id);
    format!("\n{}\n", style::quiet(said))
}

/// The terminal is raw by now, so a new line needs its carriage return.
pub fn press_a_key() -> String {
    format!("\r\n{}\r\n", style::caution("Press any key to go back."))
}
