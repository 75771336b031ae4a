//! Makes a workspace follow its course, without touching anything that the learner wrote.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Notice, Workspace, exercise_path,
    files::{decode, read_bytes, read_text, write_atomically, write_unflushed},
    inside,
    manifest::{self, Dependencies, Package, PreviousManifest},
    store::{self, Stored},
};
use crate::{course::Lesson, program::OrCannot};

/// What the course last put into the workspace.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WorkspaceState {
    /// From the workspace's root, or absolute. `None` is the built-in course.
    pub course: Option<PathBuf>,
    /// That is worth a write, even if the course is only in another place.
    #[serde(skip)]
    has_new_course: bool,
    fingerprint: String,
    lock_hash: Option<String>,
    /// Hashes of what the course last wrote under `course/`, by path.
    #[serde(default)]
    course_files: BTreeMap<String, String>,
    /// By folder.
    packages: BTreeMap<String, Dependencies>,
    /// By lesson id. A removed lesson stays, in case it comes back.
    exercises: BTreeMap<String, ExerciseRecord>,
}

#[derive(Debug, Serialize, Deserialize)]
struct ExerciseRecord {
    path: String,
    /// Of the starter that the file was made from.
    written_hash: String,
    /// Of the course's starter when it was last seen.
    starter_hash: String,
    removed: bool,
}

impl Stored for WorkspaceState {
    const FILE: &'static str = "workspace.json";
    const FORMAT: u32 = 1;
}

impl WorkspaceState {
    pub(super) fn follow(&mut self, course: Option<PathBuf>) {
        self.has_new_course = self.course != course;
        self.course = course;
    }

    pub(super) fn exercise_path(&self, id: &str) -> Option<&str> {
        Some(&self.exercises.get(id)?.path)
    }

    /// Whether the file is a starter that the course gave for this id.
    pub(super) fn is_untouched(&self, id: &str, file: &Path) -> bool {
        let present = read_text(file).map(|text| hash(&text));
        let known = self.exercises.get(id).zip(present);
        known.is_some_and(|(known, now)| now == known.written_hash || now == known.starter_hash)
    }

    /// The record goes with the file, if that has moved.
    pub(super) fn rename(&mut self, former: &str, lesson: &Lesson, has_moved: bool) {
        if let Some(mut record) = self.exercises.remove(former).filter(|_| has_moved) {
            (record.path, record.removed) = (exercise_path(lesson), false);
            self.exercises.insert(lesson.id.clone(), record);
        }
    }

    /// The folder of the package that built each lesson, by lesson id.
    fn package_folders(&self) -> BTreeMap<String, String> {
        let home = |(id, exercise): (&String, &ExerciseRecord)| {
            let own = exercise.path.strip_suffix(".rs")?;
            let mut folders = [own, own.rsplit_once('/')?.0].into_iter();
            let folder = folders.find(|folder| self.packages.contains_key(*folder))?;
            Some((id.clone(), folder.to_owned()))
        };
        self.exercises.iter().filter_map(home).collect()
    }

    /// The lines that the course has put into manifests, and so may take out.
    fn manifest_lines(&self, lessons: &BTreeSet<String>) -> BTreeSet<String> {
        let crates = self.packages.values().flatten();
        let crates = crates.map(|(name, spec)| format!("{name} = {spec}"));
        let members = self.packages.keys().map(|folder| format!("\"{folder}\""));
        let binaries = lessons.iter().flat_map(|id| {
            [
                "[[bin]]".to_owned(),
                format!("name = \"{id}\""),
                format!("path = \"{id}.rs\""),
                format!("path = \"../{id}.rs\""),
            ]
        });
        crates.chain(members).chain(binaries).collect()
    }
}

fn hash(text: &str) -> String {
    format!("{:016x}", xxh3_64(text.as_bytes()))
}

impl Workspace {
    /// The caller holds the lock. The state is written last, so an interrupted run is repeated.
    pub(super) fn sync(&self, mut state: WorkspaceState, mend: bool) -> Result<()> {
        let version = env!("CARGO_PKG_VERSION");
        let fingerprint = format!("{version}-{:016x}", self.course.fingerprint);
        let is_same = state.fingerprint == fingerprint && !state.has_new_course;
        if is_same && !mend && self.has_scaffold(&state) {
            return Ok(());
        }
        let is_new = state.fingerprint.is_empty();
        let mut notices = Vec::new();
        let mut package_folders = state.package_folders();
        for lesson in &self.course.lessons {
            let mut names = lesson.names();
            if let Some(folder) = names.find_map(|name| package_folders.remove(name)) {
                package_folders.insert(lesson.id.clone(), folder);
            }
        }
        if !self.is_scratch {
            self.follow_renames(&mut state)?;
        }
        for lesson in &self.course.lessons {
            self.sync_exercise(lesson, &mut state, &mut notices)?;
        }
        for (id, exercise) in &mut state.exercises {
            if self.course.lesson(id).is_none() && !std::mem::replace(&mut exercise.removed, true) {
                notices.push(Notice::Removed(id.clone()));
            }
        }
        self.write_course_files(&mut state, mend)?;
        self.write_manifests(&mut state, &package_folders)?;
        if self.is_scratch {
            // It may be in a repository, and its exercises are solutions.
            self.put(".gitignore", "*\n")?;
        } else if is_new {
            self.ignore("/target")?;
            self.ignore("/.workbook/lock")?;
        }
        if !is_new {
            self.notices.borrow_mut().extend(notices);
        }
        state.fingerprint = fingerprint;
        store::write(&self.root, &state)
    }

    fn has_scaffold(&self, state: &WorkspaceState) -> bool {
        let folders = state.packages.keys();
        let manifests = folders.map(|folder| format!("{folder}/Cargo.toml"));
        let lock = self.course.lock.as_ref().map(|_| "Cargo.lock".to_owned());
        manifests
            .chain(self.course_files().into_iter().map(|(path, _)| path))
            .chain(lock)
            .chain(["Cargo.toml".to_owned()])
            .all(|file| inside(&self.root, &file).exists())
    }

    /// Writes a file that holds nothing of the learner's.
    pub fn put(&self, relative: &str, text: &str) -> Result<()> {
        self.replace(relative, text, |_| true)
    }

    /// What the file holds is backed up first, unless `can_go` says that none of it is the
    /// learner's. A file that is right is left alone, since a new modification time costs a rebuild.
    fn replace(&self, relative: &str, text: &str, can_go: impl Fn(&str) -> bool) -> Result<()> {
        let path = inside(&self.root, relative);
        match read_bytes(&path)? {
            Some(present) if decode(&present) == text => Ok(()),
            Some(present) if !self.is_scratch => {
                if str::from_utf8(&present).is_err() || !can_go(&decode(&present)) {
                    self.rescue(relative, &present)?;
                }
                write_atomically(&path, text.as_bytes())
            }
            _ => write_unflushed(&path, text.as_bytes()),
        }
    }

    fn sync_exercise(
        &self,
        lesson: &Lesson,
        state: &mut WorkspaceState,
        notices: &mut Vec<Notice>,
    ) -> Result<()> {
        let (id, path, file) = (&lesson.id, exercise_path(lesson), self.exercise(lesson));
        let starter_hash = hash(&lesson.starter.text);
        let mut written_hash = starter_hash.clone();
        let known = state.exercises.get(id);
        if known.is_none_or(|known| known.removed) {
            notices.push(Notice::Added(id.clone()));
        }
        if let Some(known) = known {
            let old_file = inside(&self.root, &known.path);
            if !file.exists() && old_file.exists() {
                fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
                fs::rename(&old_file, &file).or_cannot("move", &old_file)?;
                notices.push(Notice::Moved {
                    lesson: id.clone(),
                    to: path.clone(),
                });
            }
            let present = read_text(&file).map(|text| hash(&text));
            let untouched = [&known.written_hash, &known.starter_hash]
                .into_iter()
                .any(|old| present.as_ref() == Some(old));
            if untouched && present.as_ref() != Some(&starter_hash) {
                self.put(&path, &lesson.starter.text)?;
                notices.push(Notice::Refreshed(id.clone()));
            } else if !untouched {
                written_hash.clone_from(&known.written_hash);
                if known.starter_hash != starter_hash && present.is_some() {
                    notices.push(Notice::Kept(id.clone()));
                }
            }
        }
        if known.is_none_or(|known| known.removed) && !file.exists() {
            self.put(&path, &lesson.starter.text)?;
        }
        let exercise = ExerciseRecord {
            path,
            written_hash,
            starter_hash,
            removed: false,
        };
        state.exercises.insert(id.clone(), exercise);
        Ok(())
    }

    /// An edit stays until the course changes that file, or the learner asks to mend it.
    fn write_course_files(&self, state: &mut WorkspaceState, mend: bool) -> Result<()> {
        for (path, text) in self.course_files() {
            let written = state.course_files.insert(path.clone(), hash(&text));
            self.follow(&path, &text, written, mend || self.is_scratch)?;
        }
        // Cargo keeps these versions, and adds whatever else the manifests ask for.
        if let Some(lock) = &self.course.lock {
            let written = state.lock_hash.replace(hash(&lock.text));
            self.follow("Cargo.lock", &lock.text, written, false)?;
        }
        Ok(())
    }

    /// `written` is the hash of what the course last put there.
    fn follow(&self, path: &str, text: &str, written: Option<String>, force: bool) -> Result<()> {
        if !force && written == Some(hash(text)) && inside(&self.root, path).exists() {
            return Ok(());
        }
        self.replace(path, text, |present| written == Some(hash(present)))
    }

    /// The paths and texts of what goes under `course/`.
    fn course_files(&self) -> Vec<(String, String)> {
        let mut files = Vec::new();
        for (name, source) in &self.course.shared {
            let manifest = manifest::shared_crate(name);
            files.push((format!("course/{name}/Cargo.toml"), manifest));
            files.push((format!("course/{name}/lib.rs"), source.text.to_string()));
        }
        for server in &self.course.servers {
            files.push((
                manifest::server_path(server),
                server.source.text.to_string(),
            ));
        }
        files
    }

    fn write_manifests(
        &self,
        state: &mut WorkspaceState,
        package_folders: &BTreeMap<String, String>,
    ) -> Result<()> {
        let names = self.course.lessons.iter().flat_map(Lesson::names);
        let mut lessons: BTreeSet<_> = names.map(str::to_owned).collect();
        lessons.extend(state.exercises.keys().cloned());
        let course_lines = state.manifest_lines(&lessons);
        let edit = |relative: &str, change: &dyn Fn(Option<&str>) -> Result<String>| {
            let path = inside(&self.root, relative);
            // Nobody edits a scratch workspace, and what is left in one would prove too much.
            let present = read_text(&path).filter(|_| !self.is_scratch);
            let text = change(present.as_deref()).with_context(|| {
                let path = path.display();
                format!("cannot update {path}: mend it, or delete it and it is written again")
            })?;
            self.replace(relative, &text, |present| {
                manifest::lost_lines(present, &text)
                    .all(|line| course_lines.contains(line) || manifest::is_of_a_server(line))
            })
        };
        let packages = manifest::packages(&self.course);
        for package in &packages {
            let from_course = state.packages.get(&package.folder).cloned();
            let previous = PreviousManifest {
                text: None,
                from_course: &from_course.unwrap_or_default(),
                brought_along: &self.brought_along(package, state, package_folders),
                code: &self.code_of(package),
                is_lesson: &|name| lessons.contains(name),
            };
            edit(&format!("{}/Cargo.toml", package.folder), &|text| {
                package.manifest(&PreviousManifest { text, ..previous })
            })?;
        }
        let retired: Vec<_> = state.packages.keys().map(String::as_str).collect();
        edit("Cargo.toml", &|present| {
            manifest::root(present, &packages, &retired)
        })?;
        state.packages = packages
            .into_iter()
            .map(|package| (package.folder, package.dependencies))
            .collect();
        Ok(())
    }

    /// The crates that the learner added to the packages which this one's lessons were in.
    fn brought_along(
        &self,
        package: &Package,
        state: &WorkspaceState,
        package_folders: &BTreeMap<String, String>,
    ) -> Dependencies {
        let left = package_folders
            .iter()
            .filter(|(lesson, home)| package.builds(lesson) && **home != package.folder);
        let added = left.filter_map(|(_, home)| {
            let text = read_text(&inside(&self.root, home).join("Cargo.toml"))?;
            Some(manifest::added_by_learner(&text, state.packages.get(home)?))
        });
        added.flatten().collect()
    }

    /// The package's exercises, and any other Rust files in its folder.
    fn code_of(&self, package: &Package) -> String {
        let lessons = self.course.lessons.iter();
        let exercises = lessons.filter(|lesson| package.builds(&lesson.id));
        let folder = fs::read_dir(inside(&self.root, &package.folder));
        let entries = folder.into_iter().flatten().flatten();
        let mut files: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
        files.extend(exercises.map(|lesson| self.exercise(lesson)));
        files.iter().filter_map(|file| read_text(file)).collect()
    }
}
