use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, shared::context};
use crate::{
    ui::{self, text},
    workspace::Workspace,
};

#[derive(clap::Args)]
pub struct InitArgs {
    /// [default: the workspace that you are in, or else ./mcp-workbook]
    dir: Option<PathBuf>,
    /// Follow the course in this folder [default: the one that you are in]
    #[arg(long, value_name = "DIR")]
    course: Option<PathBuf>,
}

pub fn run(args: InitArgs) -> Result<Exit> {
    let found = args.dir.or(Workspace::find()?);
    let folder = found.unwrap_or(Workspace::default_root()?);
    let existed = Workspace::is_at(&folder);
    let workspace = context::announced(Workspace::init(&folder, args.course.as_deref())?);
    let root = text::path(workspace.root());
    ui::print(&if existed {
        format!(
            "{root} is already a workspace. It is up to date, and your exercises are untouched.\n"
        )
    } else {
        ui::workspace::created(workspace.root())
    });
    if let Some(course) = workspace.course_folder() {
        ui::print(&ui::workspace::follows(course));
    }
    let mut directions = vec![("Start with", "workbook next".to_owned())];
    if Workspace::find()?.and_then(|found| found.canonicalize().ok())
        != workspace.root().canonicalize().ok()
    {
        directions.insert(0, ("Go there", format!("cd {}", text::shell_word(&root))));
    }
    ui::print(&ui::lesson::directions(&directions));
    Ok(Exit::Success)
}
