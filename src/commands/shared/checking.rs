//! Checks exercises, shows the verdicts and records them.

use anyhow::Result;

use super::context;
use crate::{
    check::{self, Outcome},
    course::{Lesson, script::Seconds},
    program::BuildEvent,
    ui::{self, BuildProgress, transcript::Detail},
    workspace::{Progress, Workspace},
};

/// Checks lessons and prints the verdicts.
pub async fn check_and_report<'a>(
    workspace: &Workspace,
    lessons: &[&'a Lesson],
    detail: Detail,
    timeout: Option<Seconds>,
) -> Result<Vec<(&'a Lesson, Outcome)>> {
    let before = context::progress(workspace)?;
    let one_line_each = lessons.len() > 1 && detail == Detail::Brief;
    let show = |lesson: &Lesson, outcome: &Outcome| {
        if one_line_each {
            return ui::print(&ui::check::summary(lesson, outcome));
        }
        let gap = if lesson.id == lessons[0].id { "" } else { "\n" };
        ui::print(&(gap.to_owned() + &ui::check::lesson(lesson, outcome, detail)));
    };
    let results = check_and_record(workspace, lessons, timeout, show).await?;
    let failed = results.iter().find(|(_, outcome)| !outcome.passed());
    if lessons.len() > 1 {
        let passed = results.iter().filter(|(_, one)| one.passed()).count();
        ui::print(&format!("\n{passed} of {} passed.\n", lessons.len()));
    }
    if let Some((lesson, outcome)) = failed.filter(|_| one_line_each) {
        ui::print(&format!("\n{}", ui::check::lesson(lesson, outcome, detail)));
    }

    let (course, after) = (workspace.course(), context::progress(workspace)?);
    let level = &lessons[0].level;
    let finished = |progress: &Progress| progress.has_finished(course, level);
    if lessons.iter().all(|lesson| lesson.level == *level) && finished(&after) && !finished(&before)
    {
        let recap = course.level(level).map(ui::lesson::recap);
        ui::print(&recap.unwrap_or_default());
    }
    Ok(results)
}

/// Each verdict is saved as it comes, so that an interrupted run keeps what it had done.
pub async fn check_and_record<'a>(
    workspace: &Workspace,
    lessons: &[&'a Lesson],
    timeout: Option<Seconds>,
    show: impl Fn(&Lesson, &Outcome),
) -> Result<Vec<(&'a Lesson, Outcome)>> {
    let building = BuildProgress::default();
    let mut results: Vec<(&Lesson, Outcome)> = Vec::new();
    let done = |lesson, outcome: Outcome| {
        let is_first_failure = results.iter().all(|(_, earlier)| earlier.passed());
        building.aside(|| {
            show(lesson, &outcome);
            context::update_progress(workspace, |progress| {
                record(progress, lesson, &outcome, is_first_failure)
            })
        })?;
        results.push((lesson, outcome));
        Ok(())
    };
    let progress = |event: BuildEvent| building.show(event);
    check::check(workspace, lessons, timeout, &progress, done).await?;
    Ok(results)
}

/// `is_shown` marks the failure that the learner is looking at, which a bare `hint` is about.
pub fn record(progress: &mut Progress, lesson: &Lesson, outcome: &Outcome, is_shown: bool) {
    if outcome.passed() {
        return progress.record_pass(lesson);
    }
    let step = outcome.failed_step(lesson);
    progress.record_failure(lesson, step.map(|step| step.name.as_str()));
    if is_shown {
        progress.last_failed = Some(lesson.id.clone());
    }
}
