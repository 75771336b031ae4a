//! What fills the middle of the screen.

use super::rows;
use crate::{
    check::Outcome,
    commands::watch::session::{Page, WatchSession},
    ui::{
        self, check, drawings::drawings, lesson, markdown, style, text, transcript::Detail,
        workspace,
    },
};

/// From this width on, the task stands beside the check.
const TWO_COLUMNS: usize = 150;

const KEYS: [(&str, &str); 15] = [
    ("h", "A hint for the failing step. Again for the next one"),
    ("t", "The task"),
    ("w", "The lesson's whole text"),
    ("n", "The next lesson, once this one has passed"),
    ("s", "Skip this lesson for now"),
    ("l", "The list of lessons, to open any of them"),
    ("d", "How the solution differs from your file"),
    ("r", "Talk to your server in the repl"),
    ("v", "Every message and warning, as with --verbose"),
    ("c", "Check again. Every save does that too"),
    (
        "x",
        "Go back to the starter. It asks first, and keeps a backup",
    ),
    ("esc", "Back to the check"),
    ("↑ ↓ k j", "Scroll by a line"),
    ("b space", "Scroll by a screen. Home and End go all the way"),
    ("q", "Quit"),
];

#[derive(Default)]
pub struct Content {
    pub name: &'static str,
    pub rows: Vec<String>,
    /// The row that is at the top when the page opens.
    pub opens_at: usize,
    /// A row that has to stay in sight.
    pub cursor: Option<usize>,
}

pub fn page(session: &WatchSession, width: usize, room: usize) -> Content {
    let plain = |name, page: String| Content {
        name,
        rows: rows::fold(&page, width),
        ..Content::default()
    };
    let news = news(session, text::width());
    match session.page {
        Page::Check => check_page(session, &news, width, room),
        Page::Task => plain("Task", task(session, text::width())),
        Page::Text => plain("Lesson", news + &whole_text(session)),
        Page::Diff => plain("Solution", diff(session)),
        Page::Keys => {
            let row = |(key, what): (&str, &str)| vec![style::code(key), what.to_owned()];
            plain("Keys", text::columns(&KEYS.map(row)))
        }
        Page::List => list(session, width, room),
    }
}

fn news(session: &WatchSession, width: usize) -> String {
    let created = session.created.iter().map(|root| workspace::created(root));
    let all = created.chain(session.notices.iter().map(workspace::notice));
    all.map(|said| text::wrap(&said, width)).collect()
}

/// A lesson without the usual heading is all task.
fn task(session: &WatchSession, width: usize) -> String {
    let lesson = session.lesson;
    markdown::render(lesson.task().unwrap_or(&lesson.text.text), width)
}

fn whole_text(session: &WatchSession) -> String {
    let page = lesson::page(session.course(), session.lesson);
    // The title is at the top of the screen already.
    let heading = lesson::title(session.lesson) + &lesson::rule();
    let path = text::path(&session.workspace.answer(session.lesson));
    let start = format!("Edit {}. Each save checks it.", style::code(path));
    let page = page.strip_prefix(&heading).unwrap_or(&page);
    format!("{page}\n{}", text::wrap(&start, text::width()))
}

fn diff(session: &WatchSession) -> String {
    let yours = session.workspace.read_exercise(session.lesson);
    match session.lesson.solution_source() {
        Ok(source) => lesson::changes(&yours.unwrap_or_default(), source),
        Err(error) => ui::error(&error),
    }
}

/// The newest hint, and those before it.
fn hints(session: &WatchSession, width: usize) -> [String; 2] {
    if let Some(error) = session.compile_error().filter(|_| session.seeks_hint) {
        return [ui::compiler::hint(error, width), String::new()];
    }
    let Some(hints) = &session.hints else {
        return Default::default();
    };
    if session.lesson.withholds_hints {
        return [lesson::hints_withheld(session.lesson), String::new()];
    }
    let mut each: Vec<_> = (1..=hints.shown)
        .map(|number| lesson::hint(hints, number, width))
        .collect();
    let newest = each.pop().unwrap_or("This step has no hints.\n".to_owned());
    [newest, check::join(each)]
}

fn list(session: &WatchSession, width: usize, room: usize) -> Content {
    let course = session.course();
    let chosen = &course.lessons[session.cursor];
    let list = lesson::list(course, &session.progress);
    let mut rows: Vec<_> = list.lines().map(|row| rows::clip(row, width)).collect();
    // Each level has a title above its lessons, and a blank row below them.
    let levels = course.levels.iter();
    let cursor = session.cursor + 1 + 2 * levels.take_while(|l| l.id != chosen.level).count();
    let plain = anstream::adapter::strip_str(&rows[cursor]).to_string();
    let row = text::pad(&plain.replacen(' ', ">", 1), text::width().min(width));
    rows[cursor] = style::paint(row, owo_colors::Style::new().reversed());
    Content {
        name: "Lessons",
        rows,
        opens_at: cursor.saturating_sub(room / 2),
        cursor: Some(cursor),
    }
}

/// The mistake comes first, with the newest hint under it. The task is at the end, or beside it.
fn check_page(session: &WatchSession, news: &str, width: usize, room: usize) -> Content {
    let passed = matches!(&session.verdict, Some(Ok(outcome)) if outcome.passed());
    let beside = width >= TWO_COLUMNS && !passed;
    let column = if beside { (width - 3) / 2 } else { width };
    let prose = column.min(text::width());
    let fold = |parts: &[&String]| {
        let parts = parts.iter().map(|part| part.to_string());
        rows::fold(&(news.to_owned() + &check::join(parts.collect())), column)
    };
    let [all_steps, few_steps, mistake, evidence] = match &session.verdict {
        Some(Ok(outcome)) => outcome_parts(session, outcome, prose),
        Some(Err(error)) => {
            let error = text::wrap(ui::error(error).trim_end(), prose);
            [String::new(), String::new(), error, String::new()]
        }
        None => Default::default(),
    };
    let [hint, earlier_hints] = hints(session, prose);
    let fits = fold(&[&all_steps, &mistake, &hint, &evidence]).len() <= room;
    let steps = if fits { all_steps } else { few_steps };
    let task = if passed {
        String::new()
    } else {
        task(session, prose)
    };
    let below = if beside { "" } else { &task }.to_owned();
    let mut shown = fold(&[&steps, &mistake, &hint, &evidence, &earlier_hints, &below]);
    if beside {
        shown = rows::side_by_side(&shown, &rows::fold(&task, column), column);
    }
    // As far down as shows the whole hint, and no further than its first line.
    let hint_start = fold(&[&steps, &mistake]).len() + 1;
    let hint_end = fold(&[&steps, &mistake, &hint]).len();
    let at_hint = hint_end.saturating_sub(room).min(hint_start);
    Content {
        name: "Check",
        rows: shown,
        opens_at: if session.seeks_hint { at_hint } else { 0 },
        cursor: None,
    }
}

/// The steps; the same with one line for all that passed; the mistake; and what follows it.
fn outcome_parts(session: &WatchSession, outcome: &Outcome, width: usize) -> [String; 4] {
    let (lesson, detail) = (session.lesson, Detail::of(session.verbose));
    let all_steps = check::steps(lesson, outcome, detail, width);
    let failed = check::failed_step(lesson, outcome, width);
    let few_steps = match outcome.steps_passed() {
        _ if session.verbose => all_steps.clone(),
        0 => failed,
        passed => format!(
            "  {} {} passed\n{failed}",
            style::mark(true),
            text::count(passed, "step")
        ),
    };
    let [mistake, mut rest] = check::details(lesson, outcome, detail, width);
    if outcome.passed() {
        let after = drawings(lesson, outcome) + &after_a_pass(session, width);
        rest = check::join(vec![rest, after.trim_start_matches('\n').to_owned()]);
    }
    [all_steps, few_steps, mistake, rest]
}

fn after_a_pass(session: &WatchSession, width: usize) -> String {
    let (course, open) = (session.course(), session.lesson);
    let last = course.lessons_of(&open.level).last();
    let is_last = last.is_some_and(|last| last.id == open.id);
    let recap = course
        .level(&open.level)
        .filter(|_| session.level_is_finished() && (is_last || session.finished_level))
        .map(lesson::recap);
    let onward = match session.upcoming() {
        Some(next) => format!("Press {} for {}", style::code("n"), lesson::title(next)),
        None => lesson::finished(course),
    };
    let onward = text::wrap(onward.trim_end(), width);
    format!("{}\n{onward}", recap.unwrap_or_default())
}
