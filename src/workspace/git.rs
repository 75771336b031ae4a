//! A workspace in a Git repository: what may be there first, and what is committed.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    DEFAULT_FOLDER, Workspace,
    files::{read_bytes, read_text, write_atomically},
};
use crate::course::Course;

/// What a workspace writes, and could not share with something else.
const OWN_NAMES: [&str; 5] = ["cargo.toml", "cargo.lock", "exercises", "course", "bin"];
/// What a new repository starts with.
const PAPERWORK: [&str; 5] = [".", "readme", "license", "licence", "copying"];

/// The name of something in the folder that keeps it from becoming a workspace. A repository or a
/// course may hold anything that is not in the way. Elsewhere, other files suggest a slip.
pub(super) fn obstacle(root: &Path) -> Option<String> {
    let is_meant = root.join(".git").exists() || Course::is_at(root);
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let others = entries.filter(|entry| !Course::is_at(&entry.path()));
    let mut names = others.map(|entry| entry.file_name().display().to_string());
    names.find(|name| {
        let name = name.to_lowercase();
        let is_paperwork = PAPERWORK.iter().any(|start| name.starts_with(start));
        OWN_NAMES.contains(&name.as_str()) || !is_meant && !is_paperwork
    })
}

/// A course's `.gitignore`, if it keeps the work in a clone from being committed.
pub fn ignoring_work(course: &Path) -> Option<PathBuf> {
    let path = course.join(".gitignore");
    let names_it = |line: &str| line.trim().trim_matches('/') == DEFAULT_FOLDER;
    read_text(&path)?.lines().any(names_it).then_some(path)
}

impl Workspace {
    /// Adds a line to the workspace's `.gitignore`, unless it is there.
    pub(super) fn ignore(&self, pattern: &str) -> Result<()> {
        let path = self.root.join(".gitignore");
        let mut rules = read_bytes(&path)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&rules);
        if text.lines().any(|line| line.trim_end() == pattern) {
            return Ok(());
        }
        if rules.last().is_some_and(|last| *last != b'\n') {
            rules.push(b'\n');
        }
        rules.extend(format!("{pattern}\n").bytes());
        write_atomically(&path, &rules)
    }

    /// The `.gitignore` of the clone that the workspace is in, if that leaves the workspace out.
    pub(super) fn ignored_by(&self) -> Option<PathBuf> {
        let clone = self
            .root
            .parent()
            .filter(|_| self.root.ends_with(DEFAULT_FOLDER))?;
        let is_own_repository = self.root.join(".git").exists();
        ignoring_work(clone).filter(|_| clone.join(".git").exists() && !is_own_repository)
    }
}
