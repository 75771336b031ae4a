use anyhow::Result;

use super::{
    Exit,
    shared::{checking::check_and_report, context},
};
use crate::ui::{self, transcript::Detail};

#[derive(clap::Args)]
pub struct NextArgs {
    /// Leave the current lesson for later, and go on to the one after it
    #[arg(long)]
    skip: bool,
}

pub async fn run(args: NextArgs) -> Result<Exit> {
    let workspace = context::open_or_create_workspace(ui::print)?;
    let course = workspace.course();
    if args.skip
        && let Some(lesson) = context::progress(&workspace)?.current(course)
    {
        let upcoming = context::update_progress(&workspace, |progress| {
            progress.skip(lesson);
            progress.upcoming(course, lesson)
        })?;
        let id = &lesson.id;
        ui::print(&match upcoming {
            Some(_) => format!("Skipped {id}. It comes back when the rest is done.\n\n"),
            None => format!("{id} is the only lesson left.\n\n"),
        });
    }
    // The next lesson's text pushes a verdict off the screen, so it is said again at the end.
    let mut reminder = String::new();
    while let Some(lesson) = context::progress(&workspace)?.current(course) {
        let directions = ui::lesson::work_on(lesson, &workspace.answer(lesson));
        if !workspace.is_edited(lesson) {
            workspace.begin(lesson)?;
            context::update_progress(&workspace, |progress| progress.last_failed = None)?;
            ui::print(&(ui::lesson::page(course, lesson) + &reminder + &directions));
            return Ok(Exit::Success);
        }
        let results = check_and_report(&workspace, &[lesson], Detail::Brief, None).await?;
        if results.iter().any(|(_, outcome)| !outcome.passed()) {
            ui::print(&directions);
            return Ok(Exit::NotPassed);
        }
        reminder = ui::lesson::passed_before(lesson);
        ui::print("\n");
    }
    ui::print(&ui::lesson::finished(course));
    Ok(Exit::Success)
}
