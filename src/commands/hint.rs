use anyhow::Result;

use super::{
    Exit,
    shared::{context, exercise},
};
use crate::{
    check::Failure,
    course::Lesson,
    ui::{self, transcript::Detail},
    workspace::{Status, next_hint},
};

#[derive(clap::Args)]
pub struct HintArgs {
    /// [default: the lesson that last failed, or else the current one]
    lesson: Option<String>,
}

pub async fn run(args: HintArgs) -> Result<Exit> {
    let workspace = context::open_workspace()?;
    let progress = context::progress(&workspace)?;
    let last_failed = progress
        .last_failed
        .as_deref()
        .and_then(|id| workspace.course().lesson(id));
    let lesson = match last_failed.filter(|_| args.lesson.is_none()) {
        Some(lesson) => lesson,
        None => context::lesson(&workspace, args.lesson.as_deref())?,
    };
    if progress.status(lesson) == Status::Passed {
        ui::print(&format!("{} has passed, so it needs no hint.\n", lesson.id));
        if lesson.solution_source().is_ok() {
            let compare = format!("workbook show-solution {} --diff", lesson.id);
            ui::print(&ui::lesson::directions(&[("Compare", compare)]));
        }
    } else if progress.did_not_build(lesson)
        && let Err(failure) = exercise::try_build(&workspace, lesson).await?
    {
        ui::print(&build_failure(lesson, failure));
    } else {
        let language = workspace.language(lesson);
        let hints = context::update_progress(&workspace, |progress| {
            next_hint(progress, lesson, language)
        })??;
        ui::print(&ui::lesson::hints(lesson, &hints));
    }
    Ok(Exit::Success)
}

/// No step has run, so none of a step's hints is spent.
fn build_failure(lesson: &Lesson, failure: Failure) -> String {
    let hint = match &failure {
        Failure::Compile(error) => ui::compiler::hint(error, ui::text::width()),
        _ => String::new(),
    };
    let shown = ui::check::lesson(lesson, &failure.into(), Detail::Brief);
    ui::check::join(vec![shown, hint])
}
