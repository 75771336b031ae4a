//! The lessons in the repository, found by their folders and not by the runner.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{REPOSITORY, target_folder};

pub struct Lesson {
    pub level: String,
    pub id: String,
    /// From the root of the repository.
    pub folder: PathBuf,
}

pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn lessons() -> Vec<Lesson> {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let mut levels = children(&Path::new(REPOSITORY).join("lessons"));
    levels.sort_by(|a, b| natord::compare(&name(a), &name(b)));
    let folders = levels.iter().flat_map(|level| children(level));
    folders
        .filter(|folder| folder.join("check.toml").exists())
        .map(|folder| Lesson {
            level: name(folder.parent().unwrap()),
            id: name(&folder).split_once('-').unwrap().1.to_owned(),
            folder: folder.strip_prefix(REPOSITORY).unwrap().to_owned(),
        })
        .collect()
}

/// The folder in which tests build the whole course, and the lock on it. It is always the same one,
/// because rustc reuses its work only on a file at the same path.
pub fn course_copy() -> (PathBuf, File) {
    let folder = target_folder("course");
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    (folder, lock)
}
