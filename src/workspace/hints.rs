//! Which hints the learner has been given.

use anyhow::{Context, Result};

use super::Progress;
use crate::{course::Lesson, program::Language};

/// A step's hints, and how many of them the learner has asked for.
pub struct Hints<'a> {
    pub step: &'a str,
    pub all: Vec<&'a str>,
    pub shown: usize,
    pub language: Language,
}

/// The hints so far and one more. Before any check, they are for the step where the starter fails.
pub fn next_hint<'a>(
    progress: &mut Progress,
    lesson: &'a Lesson,
    language: Language,
) -> Result<Hints<'a>> {
    let steps = &lesson.script.steps;
    let named = |name: Option<String>| steps.iter().find(|step| Some(&step.name) == name.as_ref());
    let step = named(progress.entry(lesson).failed_step.clone())
        .or_else(|| named(Some(lesson.variants().ok()?.0.starter_fails)))
        .or(steps.first())
        .context("this lesson has no steps")?;
    progress.record_failure(lesson, Some(&step.name));
    let mut hints = lesson.script.hints_for(step);
    if lesson.withholds_hints {
        hints.clear();
    } else if language != Language::Rust {
        // The first is about the wire, and the others about Rust.
        hints.truncate(1);
    }
    let shown = &mut progress.entry(lesson).hints_shown;
    *shown = hints.len().min(*shown + 1);
    Ok(Hints {
        step: &step.name,
        all: hints,
        shown: *shown,
        language,
    })
}
