//! Who handed in what. Nothing in a submission is followed or changed, and nothing is unpacked
//! to the disk.

mod archive;
mod contents;
mod label;
mod search;

use std::path::{self, Path, PathBuf};

use indexmap::IndexMap;

use self::{archive::ArchiveKind, search::rust_stem};
pub use self::{
    archive::open_zip,
    contents::SubmissionContents,
    label::{Lms, OwnerLabel},
    search::{LessonNames, SEVERAL_FILES, Search},
};
use super::words::is_number;
use crate::workspace::DEFAULT_FOLDER;

#[derive(Debug)]
pub struct Submission {
    pub owner: OwnerLabel,
    /// Never empty. An LMS may give each of a learner's files apart.
    pub parts: Vec<SubmissionPart>,
}

#[derive(Debug)]
pub struct SubmissionPart {
    /// As the instructor gave it.
    pub path: PathBuf,
    /// Without what an LMS has put before it.
    own_name: String,
}

impl Submission {
    /// One for each learner, and the paths that are nobody's work.
    pub fn all(paths: &[PathBuf], lessons: &LessonNames) -> (Vec<Self>, Vec<PathBuf>) {
        let mut distinct = IndexMap::new();
        for path in paths.iter().flat_map(|path| expanded(path)) {
            distinct.entry(absolute(&path)).or_insert(path);
        }
        let names: Vec<_> = distinct.keys().map(|path| file_name(path)).collect();
        let trusts_canvas = !only_look_like_canvas(&names, lessons);

        let (mut groups, mut strays) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
        for ((absolute, path), name) in distinct.into_iter().zip(&names) {
            let labelled = OwnerLabel::from_lms(name)
                .filter(|(owner, _)| trusts_canvas || !owner.is_from(Lms::Canvas));
            let (place, owner, own_name) = match (labelled, owner_of(&absolute, lessons)) {
                (Some((owner, own_name)), _) => (absolute.with_file_name(""), owner, own_name),
                (None, Some((place, owner))) => {
                    let owner = OwnerLabel {
                        name: owner,
                        lms: None,
                    };
                    (place, owner, name.as_str())
                }
                (None, None) => {
                    strays.push(path);
                    continue;
                }
            };
            let own_name = own_name.to_owned();
            let part = SubmissionPart { path, own_name };
            groups.entry((place, owner)).or_default().push(part);
        }
        let submission = |((_, owner), parts)| Self { owner, parts };
        (groups.into_iter().map(submission).collect(), strays)
    }

    pub fn path(&self) -> &Path {
        &self.parts[0].path
    }

    /// What to call it among `all`: its owner's name, or its path if that would clash.
    pub fn name(&self, all: &[Self]) -> String {
        let namesakes = all.iter().filter(|one| one.owner.name == self.owner.name);
        if namesakes.count() == 1 && !self.owner.name.is_empty() {
            self.owner.name.clone()
        } else {
            self.path().display().to_string()
        }
    }
}

/// Windows' shells leave `class/*` to the program.
fn expanded(path: &Path) -> Vec<PathBuf> {
    let folder = path
        .parent()
        .filter(|_| path.ends_with("*") && !path.exists());
    let Some(entries) = folder.and_then(|folder| Path::new(".").join(folder).read_dir().ok())
    else {
        return vec![path.to_owned()];
    };
    let names = entries.flatten().map(|entry| entry.file_name());
    let mut paths: Vec<_> = names.map(|name| path.with_file_name(name)).collect();
    paths.sort();
    paths
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or(path.to_owned())
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// `cs_101_2027_ada.zip` and `cs_101_2027_bo.zip` are not two files of one learner called `cs`.
fn only_look_like_canvas(names: &[String], lessons: &LessonNames) -> bool {
    let mut labelled: Vec<_> = names.iter().flat_map(|n| OwnerLabel::from_lms(n)).collect();
    labelled.retain(|(owner, _)| owner.is_from(Lms::Canvas));
    let not_exercises = labelled
        .iter()
        .filter(|(_, own_name)| rust_stem(own_name).is_none_or(|stem| !lessons.is_exactly(stem)));
    not_exercises.count() > 1 && labelled.iter().all(|(owner, _)| *owner == labelled[0].0)
}

/// The learner's name, and the folder in which it is theirs alone.
fn owner_of(path: &Path, lessons: &LessonNames) -> Option<(PathBuf, String)> {
    let name = file_name(path);
    let here = |name: &str| Some((path.with_file_name(""), name.to_owned()));
    if name.starts_with('.') || name == "__MACOSX" {
        return None;
    } else if path.is_dir() {
        return Some(owner_of_folder(path));
    } else if let Some((_, stem)) = ArchiveKind::of(&name) {
        return here(stem);
    }
    let Some(stem) = rust_stem(&name) else {
        // What is not there at all is reported as that learner's.
        return here(&name).filter(|_| !path.exists());
    };
    if lessons.is_exactly(stem) || stem == "main" {
        return path.parent().map(owner_of_folder);
    }
    let Some((_, place)) = lessons.find(stem) else {
        return here(stem);
    };
    // `ada_cart (1).rs` is Ada's, but `cart (1).rs` does not say whose it is.
    let (before, after) = (&stem[..place.start], &stem[place.end..]);
    let is_separator = |c: char| !c.is_alphanumeric();
    let sides = [before, after].map(|side| side.trim_matches(is_separator));
    let mut names = sides.into_iter();
    let owner = names.find(|side| !side.is_empty() && (side.len() > 2 || !is_number(side)));
    here(owner.unwrap_or(stem))
}

/// A workspace's own folders are named the same for everyone.
fn owner_of_folder(folder: &Path) -> (PathBuf, String) {
    let is_usual = |folder: &Path| {
        let is_level = folder.parent().is_some_and(|up| up.ends_with("exercises"));
        let holds_exercises = folder.join("exercises").exists();
        folder.ends_with(DEFAULT_FOLDER)
            || (folder.ends_with("exercises") || is_level && folder.join("Cargo.toml").exists())
                && !holds_exercises
    };
    let owner = folder.ancestors().find(|one| !is_usual(one));
    let owner = owner.unwrap_or(folder);
    (owner.with_file_name(""), file_name(owner))
}
