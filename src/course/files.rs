//! The text of a course's files, from inside the binary or from a folder.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use include_dir::{Dir, DirEntry, include_dir};
use xxhash_rust::xxh3::Xxh3;

use super::Problem;
use crate::program::OrCannot;

pub static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/lessons");
static SOLUTIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/solutions");

const MAX_FILE_BYTES: u64 = 1024 * 1024;
/// `lessons/LEVEL/LESSON/FILE` is the deepest that a course goes.
const MAX_DEPTH: usize = 4;

/// A course file that could be read.
#[derive(Debug, Clone)]
pub struct File {
    /// Where it is, as its author knows it.
    pub path: PathBuf,
    pub text: Cow<'static, str>,
}

impl File {
    /// Only the built-in course has relative paths.
    pub fn is_built_in(&self) -> bool {
        self.path.is_relative()
    }
}

/// Files by lower-case path from the course's root, with `/` between the parts.
///
/// An unreadable file is a problem only when a lesson needs it, so strays do no harm.
#[derive(Default)]
pub struct Files {
    by_key: BTreeMap<String, Result<File, Problem>>,
    /// What is wrong whether or not a lesson needs the file.
    pub problems: Vec<Problem>,
}

impl Files {
    pub fn built_in() -> Self {
        let mut files = Self::default();
        files.add_embedded(Path::new("lessons"), &LESSONS);
        files.add_embedded(Path::new("solutions"), &SOLUTIONS);
        files
    }

    fn add_embedded(&mut self, top: &Path, dir: &'static Dir) {
        for entry in dir.entries() {
            let path = top.join(entry.path());
            match entry {
                _ if is_stray(&path) => {}
                DirEntry::Dir(dir) => self.add_embedded(top, dir),
                DirEntry::File(file) => {
                    if let Some(text) = file.contents_utf8() {
                        let text = clean(text.into());
                        self.by_key.insert(key(&path), Ok(File { path, text }));
                    }
                }
            }
        }
    }

    pub fn in_folder(root: &Path) -> Result<Self> {
        let real_root = root
            .canonicalize()
            .or_cannot("open the course folder", root)?;
        let mut files = Self::default();
        files.add_folder(&std::path::absolute(root)?, &real_root, Path::new(""))?;
        if files.below("lessons").next().is_none() && files.problems.is_empty() {
            bail!(
                "{} is not a course: it has no `lessons` folder with files in it\n\
                 `workbook author init DIR` starts one.",
                root.display()
            );
        }
        Ok(files)
    }

    fn add_folder(&mut self, root: &Path, real_root: &Path, folder: &Path) -> Result<()> {
        let place = root.join(folder);
        for entry in fs::read_dir(&place).or_cannot("list", &place)? {
            let relative = folder.join(entry?.file_name());
            let (key, path) = (key(&relative), root.join(&relative));
            let in_course = matches!(key.split('/').next(), Some("lessons" | "solutions"));
            if key == "course.toml" {
                let problem = Problem::new(&path, "this file is not read here");
                self.problems.push(problem.help("move it into `lessons`"));
            }
            if !in_course || is_stray(&relative) {
                continue;
            }
            if key.starts_with("lessons/") && key.ends_with("/grade.toml") {
                let problem = Problem::new(&path, "here, learners would get this file");
                self.problems
                    .push(problem.help("move it into the lesson's folder under `solutions`"));
            }
            let is_outside = |real: PathBuf| !real.starts_with(real_root);
            if path.is_symlink() && path.canonicalize().is_ok_and(is_outside) {
                let problem = Problem::new(&path, "this link leads out of the course folder")
                    .help("copy what it points to into the course");
                self.by_key.insert(key, Err(problem.clone()));
                self.problems.push(problem);
            } else if path.is_file() {
                if self.by_key.insert(key, read(path.clone())).is_some() {
                    let message = "another file's path differs from this one only in letter case";
                    let problem = Problem::new(&path, message);
                    self.problems.push(problem.help("rename or remove one"));
                }
            } else if path.is_dir() && relative.components().count() < MAX_DEPTH {
                self.add_folder(root, real_root, &relative)?;
            }
        }
        Ok(())
    }

    pub fn get(&self, key: &str) -> Result<Option<File>, Problem> {
        self.by_key.get(key).cloned().transpose()
    }

    /// The files below a folder, by the rest of their path.
    pub fn below(&self, folder: &str) -> impl Iterator<Item = (&str, &Result<File, Problem>)> {
        let prefix = format!("{folder}/");
        self.by_key
            .range(prefix.clone()..)
            .map_while(move |(key, file)| Some((key.strip_prefix(&prefix)?, file)))
    }

    /// The real path of a folder that has files, in its own letter case.
    pub fn folder_path(&self, folder: &str) -> Option<PathBuf> {
        let (rest, file) = self.below(folder).next()?;
        let path = match file {
            Ok(file) => &file.path,
            Err(problem) => &problem.path,
        };
        path.ancestors()
            .nth(rest.split('/').count())
            .map(Path::to_owned)
    }

    /// Changes whenever something that a workspace is made from changes.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = Xxh3::new();
        for (key, file) in self.below("lessons") {
            if let Ok(file) = file
                && !key.ends_with(".md")
                && !key.ends_with(".snap")
            {
                hash.update(key.as_bytes());
                hash.update(file.text.as_bytes());
            }
        }
        hash.digest()
    }
}

fn key(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/").to_lowercase()
}

/// What editors, archivers and file managers leave behind.
pub fn is_stray(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let extensions = ["~", ".swp", ".bak", ".orig", ".tmp", ".new"];
    let mut endings = extensions.iter().chain(&["thumbs.db", "desktop.ini"]);
    name.starts_with(['.', '#', '~', '_']) || endings.any(|ending| name.ends_with(ending))
}

fn read(path: PathBuf) -> Result<File, Problem> {
    if fs::metadata(&path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        let problem = Problem::new(&path, "this file is over the limit of 1 MiB");
        return Err(problem.help("shorten it; `repeat` in [fresh] makes a long string"));
    }
    let text = fs::read_to_string(&path).map_err(|error| {
        Problem::new(&path, format!("cannot read this file: {error}"))
            .help("course files are text, saved as UTF-8")
    })?;
    let text = clean(text.into());
    Ok(File { path, text })
}

/// Text without the marks that only say which editor saved it.
pub fn clean(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.starts_with('\u{feff}') || text.contains('\r') {
        let text = text.trim_start_matches('\u{feff}');
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    }
}
