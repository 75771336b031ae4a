//! A lesson's text, its hints and solution, and the list of them all.

use std::path::Path;

use super::{diff, highlight::highlight, markdown, style, text};
use crate::{
    course::{Course, Lesson, Level},
    program::Language,
    workspace::{Hints, Progress, Status},
};

pub fn title(lesson: &Lesson) -> String {
    let title = text::escape_prose(lesson.title());
    format!("{}  {title}\n", style::heading(lesson.label()))
}

pub fn level_title(level: &Level) -> String {
    style::heading(&level.id) + "  " + &text::escape_prose(&level.title)
}

pub fn rule() -> String {
    style::quiet("─".repeat(text::width())) + "\n"
}

/// The text, after its level's opening if it is the first there.
pub fn page(course: &Course, lesson: &Lesson) -> String {
    let render = |text| markdown::render(text, text::width());
    let page = title(lesson) + &rule() + &render(&lesson.text.text);
    let first = course.lessons_of(&lesson.level).next();
    match course.level(&lesson.level) {
        Some(level)
            if !level.summary.is_empty() && first.is_some_and(|one| one.id == lesson.id) =>
        {
            level_title(level) + "\n" + &rule() + &render(&level.summary) + "\n" + &page
        }
        _ => page,
    }
}

pub fn recap(level: &Level) -> String {
    let name = style::heading(&level.id);
    let mut shown = format!("\n{} {name} is finished.\n", style::mark(true));
    if !level.recap.is_empty() {
        shown += &format!("\n{}", markdown::render(&level.recap, text::width()));
    }
    if !level.quiz.is_empty() {
        let quiz = style::code(format!("workbook quiz {}", level.id));
        shown += &format!("\nTest yourself with {quiz}.\n");
    }
    shown
}

/// What to do now, as labels and things to type.
pub fn directions(rows: &[(&str, String)]) -> String {
    let rows: Vec<_> = rows
        .iter()
        .map(|(label, what)| vec![style::heading(label), style::code(what)])
        .collect();
    format!("\n{}", text::columns(&rows))
}

pub fn work_on(lesson: &Lesson, exercise: &Path) -> String {
    let mut rows = vec![
        ("Edit", text::path(exercise)),
        ("Check", format!("workbook check {}", lesson.id)),
    ];
    if !lesson.withholds_hints {
        rows.push(("Stuck?", format!("workbook hint {}", lesson.id)));
    }
    directions(&rows)
}

pub fn hints_withheld(lesson: &Lesson) -> String {
    format!("This course withholds the hints for {}.\n", lesson.id)
}

pub fn passed_before(lesson: &Lesson) -> String {
    let (mark, id) = (style::mark(true), &lesson.id);
    format!("\n{mark} {id} passed. Above is the next lesson.\n")
}

pub fn finished(course: &Course) -> String {
    let all = text::count(course.lessons.len(), "lesson");
    style::mark(true) + &format!(" You have passed the whole course, {all}.\n")
}

/// `number` counts from 1.
pub fn hint(hints: &Hints, number: usize, width: usize) -> String {
    let label = style::heading(format!("Hint {number} of {}", hints.all.len()));
    let words = hints.all.get(number - 1).copied().unwrap_or_default();
    format!("{label}\n{}", markdown::render(words, width))
}

pub fn hints(lesson: &Lesson, hints: &Hints) -> String {
    let id = &lesson.id;
    if lesson.withholds_hints {
        let task = ("The task is in", format!("workbook show {id}"));
        return hints_withheld(lesson) + &directions(&[task]);
    }
    let next = if hints.shown < hints.all.len() {
        ("More", format!("workbook hint {id}"))
    } else if lesson.solution_source().is_err() || hints.language != Language::Rust {
        (
            "No more hints. The task is in",
            format!("workbook show {id}"),
        )
    } else {
        (
            "No more hints. Compare",
            format!("workbook show-solution {id} --diff"),
        )
    };
    let width = text::width();
    let step = text::hang("For the step: ", &text::escape_prose(hints.step), width);
    let each = (1..=hints.shown).map(|number| format!("\n{}", hint(hints, number, width)));
    title(lesson) + &step + &each.collect::<String>() + &directions(&[next])
}

pub fn solution(lesson: &Lesson, source: &str) -> String {
    title(lesson) + &rule() + &highlight(&text::escape(source), "rust")
}

pub fn solution_diff(lesson: &Lesson, yours: &str, source: &str) -> String {
    title(lesson) + &rule() + &changes(yours, source)
}

pub fn changes(yours: &str, source: &str) -> String {
    match diff::lines(&text::escape(yours), &text::escape(source), 3) {
        none if none.is_empty() => "Your file is the same as the solution.\n".to_owned(),
        changes => format!("{}\n{changes}", diff::legend("yours", "the solution")),
    }
}

pub fn list(course: &Course, progress: &Progress) -> String {
    let current = progress.current(course).map(|lesson| &lesson.id);
    let widths = course.lessons.iter().map(|lesson| lesson.label().len());
    let name_width = widths.max().unwrap_or(0);
    let room = text::terminal_width()
        .saturating_sub(name_width + 6)
        .max(10);
    let mut screen = String::new();
    for level in &course.levels {
        let lessons: Vec<_> = course.lessons_of(&level.id).collect();
        let passed = progress.count_passed(lessons.iter().copied());
        let score = format!("{passed}/{}", lessons.len());
        screen += &format!("{}  {}\n", level_title(level), style::quiet(score));
        for lesson in lessons {
            let (mark, aside) = match progress.status(lesson) {
                Status::Passed => (style::mark(true), ""),
                Status::Skipped => (style::caution("↷"), "(skipped) "),
                Status::Todo if current == Some(&lesson.id) => (style::code("▶"), ""),
                Status::Todo => (style::quiet("·"), ""),
            };
            let title = text::clip(
                &format!("{aside}{}", text::escape_prose(lesson.title())),
                room,
            );
            let name = text::pad(&lesson.label(), name_width);
            screen += &format!("  {mark} {name}  {title}\n");
        }
        screen.push('\n');
    }
    screen + &score(course, progress) + "\n"
}

pub fn score(course: &Course, progress: &Progress) -> String {
    let (passed, total) = (progress.count_passed(&course.lessons), course.lessons.len());
    format!("{} {passed} of {total} passed", bar(passed, total, 21))
}

pub fn bar(passed: usize, total: usize, cells: usize) -> String {
    let filled = passed * cells / total.max(1);
    style::good("█".repeat(filled)) + &style::quiet("░".repeat(cells - filled))
}
