use anyhow::Result;
use serde_json::json;

use super::{Exit, shared::context::Context};
use crate::{
    course::Lesson,
    ui,
    workspace::{Workspace, exercise_in},
};

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print the list as one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: ListArgs) -> Result<Exit> {
    let context = Context::find()?;
    let (course, progress) = (context.course(), context.progress()?);
    if args.json {
        // With no workspace yet, the paths are where `next` will put the files.
        let root = context.workspace().map(Workspace::root);
        let root = root.map_or_else(Workspace::default_root, |root| Ok(root.to_owned()))?;
        let entry = |lesson: &Lesson| {
            json!({
                "id": lesson.id,
                "level": lesson.level,
                "position": lesson.position,
                "title": lesson.title(),
                "status": progress.status(lesson),
                "exercise": exercise_in(&root, lesson).to_string_lossy(),
            })
        };
        let lessons: Vec<_> = course.lessons.iter().map(entry).collect();
        ui::print_json(&json!({ "lessons": lessons }));
    } else {
        ui::print(&ui::lesson::list(course, &progress));
    }
    Ok(Exit::Success)
}
