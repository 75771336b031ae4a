//! Which workspace and which course a command is about.

use std::{
    env, fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::{
    DEFAULT_FOLDER, RECORDS, Workspace,
    files::write_unflushed,
    store::{self, Stored},
    sync::WorkspaceState,
};
use crate::course::Course;

fn here() -> Result<PathBuf> {
    env::current_dir().context("cannot tell which folder this is")
}

impl Workspace {
    /// The root of the workspace in this folder, above it, or in the default sub-folder. In a
    /// course's folder it is the one in there, or one nearby that follows that course.
    pub fn find() -> Result<Option<PathBuf>> {
        let here = here()?;
        let Some(course) = Course::around(&here) else {
            let above = here.ancestors().map(Path::to_owned);
            let mut places = above.chain([here.join(DEFAULT_FOLDER)]);
            return Ok(places.find(|folder| Self::is_at(folder)));
        };
        let within = here.ancestors().take_while(|one| one.starts_with(course));
        let defaults = [&here, course].map(|folder| folder.join(DEFAULT_FOLDER));
        let mut inside = within.map(Path::to_owned).chain(defaults);
        let above = course.ancestors().skip(1);
        let mut nearby = above.flat_map(|folder| [folder.to_owned(), folder.join(DEFAULT_FOLDER)]);
        let follows_it = |root: &PathBuf| {
            let followed = course_of(root).ok().flatten();
            Self::is_at(root) && followed.is_some() && followed == course.canonicalize().ok()
        };
        let found = inside.find(|folder| Self::is_at(folder));
        Ok(found.or_else(|| nearby.find(follows_it)))
    }

    /// Where a workspace is made when the user names no place.
    pub fn default_root() -> Result<PathBuf> {
        let here = here()?;
        Ok(Course::around(&here).unwrap_or(&here).join(DEFAULT_FOLDER))
    }
}

/// The course that this folder is in, or else the one that its workspace follows. `None` is the
/// built-in course. Nothing is written.
pub fn course_here() -> Result<Option<PathBuf>> {
    if let Some(folder) = Course::around(&here()?) {
        return Ok(Some(folder.to_owned()));
    }
    Workspace::find()?.map_or(Ok(None), |root| course_of(&root))
}

fn course_of(root: &Path) -> Result<Option<PathBuf>> {
    let state: WorkspaceState = store::parse(root)?.unwrap_or_default();
    followed(root, state.course.as_deref())
}

/// The course that `workspace.json` names, or else the one that the workspace is in.
pub(super) fn followed(root: &Path, stored: Option<&Path>) -> Result<Option<PathBuf>> {
    let real = root.canonicalize().unwrap_or(root.to_owned());
    let around = || Course::around(&real).map(Path::to_owned);
    let Some(named) = stored.map(|folder| real.join(folder)) else {
        return Ok(around());
    };
    let last_seen = || fs::read_to_string(note_in(root)).ok().map(PathBuf::from);
    let found = Some(named.clone())
        .filter(|folder| Course::is_at(folder))
        .or_else(|| last_seen().filter(|folder| Course::is_at(folder)))
        .or_else(around);
    match found.as_ref().unwrap_or(&named).canonicalize() {
        // Opening a folder that is no longer a course says what it lacks.
        Ok(folder) if found.is_some() || folder.join("lessons").is_dir() => Ok(Some(folder)),
        _ => bail!(
            "this workspace follows the course in {}, which is not there\n\
             If it has moved, run `workbook init --course NEW-PLACE` in {}.\n\
             To go back to the built-in course, delete {}.",
            last_seen().unwrap_or(named).display(),
            root.display(),
            root.join(RECORDS).join(WorkspaceState::FILE).display()
        ),
    }
}

/// The way from the workspace to a course that may be copied along with it, as in a repository.
/// It is written with `/`, for a clone on another system.
pub(super) fn as_stored(root: &Path, course: &Path) -> PathBuf {
    let root = root.canonicalize().unwrap_or(root.to_owned());
    let way = root.ancestors().enumerate().find_map(|(steps_up, above)| {
        let down = course.strip_prefix(above).ok()?;
        let is_near = steps_up <= 1 || above == course || above.join(".git").exists();
        let down = down.components().map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        let parts: Option<Vec<_>> = std::iter::repeat_n(Some(".."), steps_up)
            .chain(down)
            .collect();
        parts.filter(|_| is_near).map(|parts| parts.join("/"))
    });
    match way {
        Some(way) if way.is_empty() => ".".into(),
        Some(way) => way.into(),
        None => course.to_owned(),
    }
}

fn note_in(root: &Path) -> PathBuf {
    root.join(RECORDS).join("local").join("course")
}

/// Notes where the course is on this machine, for a workspace that is later moved away from it.
/// The note is kept out of Git, and a workspace that cannot be written does without it.
pub(super) fn remember(root: &Path, course: &Path) {
    let note = note_in(root);
    if let Some(text) = course.to_str()
        && fs::read_to_string(&note).ok().as_deref() != Some(text)
    {
        let _ = write_unflushed(&note.with_file_name(".gitignore"), b"*\n")
            .and_then(|()| write_unflushed(&note, text.as_bytes()));
    }
}
