//! Copies built-in lessons into a course, where each file then replaces the built-in one.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{
    Exit,
    scaffold::{Draft, create},
    view,
};
use crate::{
    course::{Course, File, Lesson},
    ui,
};

#[derive(clap::Args)]
pub struct CopyArgs {
    /// A built-in lesson or level
    target: String,
    /// Only the files of these names, such as lesson.md [default: all]
    #[arg(value_name = "FILE")]
    files: Vec<String>,
}

pub fn run(folder: &Path, args: CopyArgs) -> Result<Exit> {
    let (course, built_in) = (Course::open(Some(folder))?, Course::open(None)?);
    ensure!(
        !course.is_standalone,
        "a standalone course has none of the crates and servers that a built-in lesson needs\n\
         In lessons/course.toml, put `include = []` in the place of `standalone = true`."
    );
    let mut drafts = Vec::new();
    for original in built_in.select(&args.target)? {
        match course.lesson(&original.id) {
            Some(lesson) if lesson.is_built_in => drafts.extend(lesson_drafts(folder, lesson)),
            Some(_) => {}
            None => drafts.extend(lesson_drafts(folder, original)),
        }
    }
    if let Some(level) = built_in.select_level(&args.target) {
        let file = &course.level(&level.id).unwrap_or(level).file;
        drafts.extend(draft(&folder.join("lessons").join(&level.id), file));
    }
    ensure!(
        !drafts.is_empty(),
        "the course has its own `{}` already\nEdit that, or move it away and copy again.",
        args.target
    );
    let name = |(path, _): &Draft| path.file_name().unwrap_or_default().display().to_string();
    let mut names: Vec<_> = drafts.iter().map(name).collect();
    names.sort();
    names.dedup();
    let wanted: Vec<_> = args.files.iter().map(|one| one.to_lowercase()).collect();
    for one in &wanted {
        ensure!(
            names.contains(one),
            "`{}` has no built-in `{one}` left to copy\nIt has: {}",
            args.target,
            names.join(", ")
        );
    }
    drafts.retain(|draft| wanted.is_empty() || wanted.contains(&name(draft)));
    let prove = [(
        "After an edit",
        format!("workbook author verify {}", args.target),
    )];
    ui::print(&(view::created(&create(drafts)?) + &ui::lesson::directions(&prove)));
    Ok(Exit::Success)
}

fn lesson_drafts(course: &Path, lesson: &Lesson) -> Vec<Draft> {
    let (lessons, solutions) = (
        course.join(&lesson.folder),
        course.join(&lesson.solution_folder),
    );
    let files = [&lesson.text, &lesson.starter, &lesson.script_file];
    let files = files.into_iter().chain(lesson.snapshot().ok());
    let solution = lesson
        .solution_files()
        .filter_map(|file| draft(&solutions, file));
    files
        .filter_map(|file| draft(&lessons, file))
        .chain(solution)
        .collect()
}

/// None for a file that the course has replaced already.
fn draft(folder: &Path, file: &File) -> Option<Draft> {
    let name = file.path.file_name().filter(|_| file.is_built_in())?;
    Some((folder.join(name), file.text.to_string()))
}
