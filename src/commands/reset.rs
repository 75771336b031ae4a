use anyhow::Result;

use super::{Exit, shared::context};
use crate::{ui, workspace::LessonProgress};

#[derive(clap::Args)]
pub struct ResetArgs {
    lesson: String,
    /// Bring back the work that the last reset replaced; again for the backup before
    #[arg(long)]
    undo: bool,
}

pub fn run(args: ResetArgs) -> Result<Exit> {
    let workspace = context::open_workspace()?;
    let lesson = workspace.course().select_one(&args.lesson)?;
    workspace.ensure_exercise(lesson, "which has no starter")?;
    let exercise = workspace.exercise(lesson);
    let screen = if args.undo {
        ui::workspace::undone(lesson, &exercise, &workspace.undo_reset(lesson)?)
    } else {
        ui::workspace::reset(lesson, &exercise, workspace.reset(lesson)?.as_deref())
    };
    // The verdict was for another file.
    context::update_progress(&workspace, |progress| {
        *progress.entry(lesson) = LessonProgress::default()
    })?;
    ui::print(&screen);
    Ok(Exit::Success)
}
