//! Makes an exercise a Cargo project that stands alone.

mod folder;
mod manifest;
mod readme;
mod sources;
mod talk;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::{
    folder::{NewFolder, ProjectFiles},
    manifest::ProjectManifest,
    sources::ProjectSources,
    talk::ProjectTests,
};
use super::{Exit, shared::context};
use crate::{
    course::{Lesson, script::ProgramKind},
    ui::{self, BuildProgress, style, text},
    workspace::{Status, Workspace},
};

#[derive(clap::Args)]
pub struct ExportArgs {
    lesson: String,
    /// A new or empty folder
    dir: PathBuf,
}

pub async fn run(args: ExportArgs) -> Result<Exit> {
    let workspace = context::open_workspace()?;
    let lesson = context::lesson(&workspace, Some(&args.lesson))?;
    let id = &lesson.id;
    ensure!(
        workspace.own_program(lesson).is_none(),
        "{id} is answered by a program of your own, and `export` takes only exercises\n\
         Copy that program yourself, or go back with `workbook use {id} --reset`."
    );
    workspace.course().ensure_playable(lesson)?;
    let folder = NewFolder::claim(&args.dir)?;

    let mut files = ProjectFiles::new();
    let sources = ProjectSources::copy(&workspace, lesson, &mut files)?;
    let tests = ProjectTests::write(&workspace, lesson, &sources, &mut files)?;
    let manifest = ProjectManifest::write(&workspace, lesson, &sources, &tests, &mut files)?;
    readme::write(lesson, &sources, &tests, &mut files);
    folder.write(&files)?;
    let progress = BuildProgress::default();
    progress.say("Writing the lock file".to_owned());
    folder.lock(&workspace.root().join("Cargo.lock")).await?;
    drop(progress);
    folder.keep();

    let dir = text::path(&args.dir);
    let mut said = format!("Exported {id} to {dir}, with ");
    said += &match manifest.crates.as_slice() {
        [] => "no crates.".to_owned(),
        crates => format!("these crates: {}.", text::escape(&crates.join(", "))),
    };
    let mark = style::mark(true) + " ";
    ui::print(&text::hang(&mark, &said, text::width()));
    ui::print(&ui::lesson::directions(&[
        ("Go there", format!("cd {}", text::shell_word(&dir))),
        ("Test", "cargo test".to_owned()),
        ("Read", "README.md".to_owned()),
    ]));
    for caveat in caveats(&workspace, lesson, &manifest, &files)? {
        let mark = style::caution("note:") + " ";
        ui::note(&text::hang(&mark, &text::escape(&caveat), text::width()));
    }
    Ok(Exit::Success)
}

fn caveats(
    workspace: &Workspace,
    lesson: &Lesson,
    manifest: &ProjectManifest,
    files: &ProjectFiles,
) -> Result<Vec<String>> {
    let (id, mut caveats) = (&lesson.id, Vec::new());
    if context::progress(workspace)?.status(lesson) != Status::Passed {
        caveats.push(format!(
            "{id} has not passed yet. `workbook check {id}` says what is missing."
        ));
    }
    caveats.extend(manifest.unnamed.iter().map(|name| {
        format!(
            "You added {name}, and no exercise names it. It is kept, in case it is there for its \
             features. If not, run `cargo remove {name}`."
        )
    }));
    let root = workspace.root().to_string_lossy();
    for (name, bytes) in files {
        if String::from_utf8_lossy(bytes).contains(&*root) {
            caveats.push(format!(
                "{name} has the workspace's path in it. Change that before you move the project."
            ));
        }
    }
    if lesson.script.program == ProgramKind::HttpServer {
        caveats.push("Read \"Before it is public\" in README.md before you deploy it.".to_owned());
    }
    Ok(caveats)
}
