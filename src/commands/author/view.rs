//! What an instructor sees.

use std::path::{Path, PathBuf};

pub use crate::ui::problem::problem;

use super::verify::Verdict;
use crate::{
    check::Outcome,
    course::{Lesson, task::TASK_MARK},
    ui::{check, diff, highlight::highlight, json, style, text, transcript::Detail},
};

pub fn created(files: &[PathBuf]) -> String {
    let line = |file: &PathBuf| format!("{} {}\n", style::good("created"), text::path(file));
    files.iter().map(line).collect()
}

/// What a learner reads, from the step that fails.
pub fn failure(lesson: &Lesson, outcome: &Outcome) -> String {
    let width = text::width();
    let [mistake, evidence] = check::details(lesson, outcome, Detail::Brief, width);
    let step = check::failed_step(lesson, outcome, width);
    check::join(vec![step, mistake, evidence])
}

pub fn verdict(verdict: &Verdict, with_screens: bool) -> String {
    let name = text::pad(&verdict.lesson.label(), 25);
    let mark = style::mark(verdict.is_proved);
    let mut programs = text::count(verdict.programs, "program");
    if !verdict.is_proved && verdict.problems.is_empty() {
        programs = "for a cause above".to_owned();
    } else if let Some(heading) = verdict.lesson.guessed_task_heading() {
        let heading = text::escape_prose(heading);
        programs +=
            &format!("\n  The task is `{heading}`. `{TASK_MARK}` after a heading chooses it.");
    }
    let screens = verdict.screens.iter().filter(|_| with_screens);
    let screens = screens.map(|(program, screen)| {
        let title = format!("── {}, {}", verdict.lesson.id, text::escape(program));
        format!("\n{}\n{screen}", style::heading(title))
    });
    format!("{mark} {name} {}\n", style::quiet(programs))
        + &verdict.problems.iter().map(problem).collect::<String>()
        + &screens.collect::<String>()
}

pub fn verified(lessons: usize, problems: usize) -> String {
    let said = match problems {
        0 => text::count(lessons, "lesson") + " proved",
        _ => text::count(problems, "problem") + " to mend",
    };
    format!("\n{} {said}.\n", style::mark(problems == 0))
}

/// Everything that each step's paths can see.
pub fn views(lesson: &Lesson, outcome: &Outcome) -> String {
    let view = |(step, record): (&crate::course::script::Step, &crate::check::StepRecord)| {
        let view = json::packed(&json::abridged(&record.view, 2000), text::width());
        let name = style::heading(text::escape(&step.name));
        format!("{name}\n{}\n\n", highlight(&view, "json"))
    };
    let steps = lesson.script.steps.iter();
    steps.zip(&outcome.steps).map(view).collect()
}

pub fn snapshot_diff(path: &Path, old: &str, new: &str) -> String {
    let lines = diff::lines(&text::escape(old), &text::escape(new), 3);
    let path = style::heading(text::path(path));
    format!("{path}  {}\n{lines}", diff::legend("recorded", "new"))
}

pub fn recorded(lesson: &Lesson, what_happened: &str, settled: bool) -> String {
    format!("{} {}: {what_happened}\n", style::mark(settled), lesson.id)
}
