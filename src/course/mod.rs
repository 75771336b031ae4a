//! Finds and parses lessons, embedded or on disk. Nothing here names one.

mod combine;
mod files;
mod grade_steps;
mod grading;
mod images;
mod level;
mod lint;
mod load;
mod open;
mod order;
mod parse;
mod problem;
pub mod prose;
pub mod script;
mod settings;
mod target;
pub mod task;
pub mod template;
pub mod values;
pub mod variants;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;

pub use self::{
    files::{File, clean, is_stray},
    grading::{Grading, features_of},
    images::Image,
    level::lacking,
    load::{bad_id, id_of_folder},
    problem::{Problem, Problems, nearest},
};

#[derive(Debug, Default)]
pub struct Course {
    /// Whether it has nothing of the built-in course, or is that.
    pub is_standalone: bool,
    pub levels: Vec<Level>,
    /// In the order that they are taken.
    pub lessons: Vec<Lesson>,
    /// The level and folder of each that has mistakes. They keep their positions.
    unloaded: Vec<(String, String)>,
    /// Crates that every exercise can use, by name.
    pub shared: BTreeMap<String, File>,
    pub servers: Vec<CourseServer>,
    pub compare_server: Option<String>,
    pub compare_call: Option<script::Method>,
    pub lock: Option<File>,
    pub grading: Grading,
    /// Changes whenever a workspace would need to follow.
    pub fingerprint: u64,
}

#[derive(Debug)]
pub struct Level {
    pub id: String,
    /// Before the dot in its lessons' positions.
    number: usize,
    /// The name of its Cargo package.
    pub package: String,
    pub file: File,
    pub title: String,
    pub summary: String,
    pub recap: String,
    pub dependencies: toml::Table,
    pub quiz: Vec<Question>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub question: String,
    pub choices: Vec<String>,
    /// Counted from 1.
    pub answer: usize,
    pub reason: String,
}

#[derive(Debug)]
pub struct Lesson {
    pub id: String,
    pub level: String,
    pub level_package: String,
    /// Such as `2.3`.
    pub position: String,
    /// Relative only for a built-in lesson that the course does not touch.
    pub folder: PathBuf,
    /// What it is sorted by.
    folder_name: String,
    /// Still so when the course replaces some of its files.
    pub is_built_in: bool,
    pub text: File,
    pub starter: File,
    head: script::ScriptHead,
    pub script: script::LazyScript,
    pub script_file: File,
    pub withholds_solution: bool,
    pub withholds_hints: bool,
    grade_steps: Option<grade_steps::GradeSteps>,
    snapshot: Option<File>,
    pub solution_folder: PathBuf,
    solution_files: BTreeMap<String, Result<File, Problem>>,
}

/// A program for client lessons to talk to, built with the crates of the first lesson in its
/// level that does, or else with the level's.
#[derive(Debug)]
pub struct CourseServer {
    pub name: String,
    pub level: String,
    pub source: File,
    /// Where those would not do, as when the course leaves its level out.
    pub own_crates: Option<toml::Table>,
}

impl Course {
    pub fn level(&self, id: &str) -> Option<&Level> {
        self.levels.iter().find(|level| level.id == id)
    }

    pub fn lesson(&self, id: &str) -> Option<&Lesson> {
        self.lessons.iter().find(|lesson| lesson.id == id)
    }

    pub fn lessons_of<'a>(&'a self, level: &'a str) -> impl Iterator<Item = &'a Lesson> {
        self.lessons
            .iter()
            .filter(move |lesson| lesson.level == level)
    }

    pub fn server(&self, name: &str) -> Option<&CourseServer> {
        self.servers.iter().find(|server| server.name == name)
    }

    /// The first lesson in a server's level that talks to it.
    pub fn first_user<'a>(&'a self, server: &'a CourseServer) -> Option<&'a Lesson> {
        self.lessons_of(&server.level)
            .find(|one| one.talks_to(server))
    }

    /// What a server is built with in its level, if the course has that.
    fn server_crates(&self, server: &CourseServer) -> Option<toml::Table> {
        let mut crates = self.level(&server.level)?.dependencies.clone();
        if let Some(lesson) = self.first_user(server) {
            crates.extend(lesson.script.dependencies.clone());
        }
        Some(crates)
    }

    /// Whether exercises are built with a crate of this name. Cargo could not tell it from a
    /// level of the same name.
    pub fn has_crate(&self, name: &str) -> bool {
        let entry = format!("\nname = \"{name}\"\n");
        let is_published = |rest: &str| rest.lines().nth(1).unwrap_or("").starts_with("source");
        let lock = self.lock.as_ref().map_or("", |lock| &lock.text);
        let locked = lock.split(&entry).skip(1).any(is_published);
        let of_levels = self.levels.iter().map(|level| &level.dependencies);
        // The crates of the built-in ones are in the lock file.
        let own = self.lessons.iter().filter(|one| !one.is_built_in);
        let of_lessons = own.map(|one| &one.script.dependencies);
        let mut named = of_levels.chain(of_lessons);
        locked || self.shared.contains_key(name) || named.any(|crates| crates.contains_key(name))
    }

    /// The mistakes in a lesson's script. They cost time to find, so loading leaves them.
    pub fn lint(&self, lesson: &Lesson) -> Vec<Problem> {
        lint::lint(lesson, self)
    }

    /// Whatever acts on a script relies on this.
    pub fn ensure_playable(&self, lesson: &Lesson) -> Result<()> {
        match self.lint(lesson) {
            none if none.is_empty() => Ok(()),
            problems => Err(Problems(problems).into()),
        }
    }
}

impl Lesson {
    pub fn title(&self) -> &str {
        &self.head.title
    }

    /// Its id, and then those that it had before.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let former = self.head.former_ids.iter().filter(|id| **id != self.id);
        std::iter::once(&self.id).chain(former).map(String::as_str)
    }

    /// The number of its folder.
    pub fn number(&self) -> Option<u32> {
        self.folder_name.split(['-', '_']).next()?.parse().ok()
    }

    fn talks_to(&self, server: &CourseServer) -> bool {
        let mut used = self.script.servers.values();
        used.any(|used| used.source == server.name)
    }

    /// Its position and id, as lists show it.
    pub fn label(&self) -> String {
        format!("{} {}", self.position, self.id)
    }

    /// A mistake at a key or string of the step at this place in the script.
    pub fn step_problem(&self, place: usize, text: &str, message: impl Into<String>) -> Problem {
        let (file, place) = self.step_source(place);
        Problem::at(
            file,
            parse::start_of_entry(file, "step", place),
            text,
            message,
        )
    }

    pub fn snapshot_path(&self) -> PathBuf {
        match &self.snapshot {
            Some(file) if !file.is_built_in() => file.path.clone(),
            _ => self.folder.join("expected.snap"),
        }
    }

    pub fn snapshot(&self) -> Result<&File, Problem> {
        self.snapshot.as_ref().ok_or_else(|| {
            Problem::new(&self.snapshot_path(), "this file is missing")
                .help(format!("`workbook author record {}` writes it", self.id))
        })
    }

    pub fn solution(&self) -> Result<&File, Problem> {
        self.solution_file("solution.rs")
    }

    /// For a learner, to whom a missing solution is no mistake in the course.
    pub fn solution_source(&self) -> Result<&str> {
        match self.solution() {
            _ if self.withholds_solution => {
                bail!("this course withholds the solution to {}", self.id)
            }
            Ok(file) => Ok(&file.text),
            Err(problem) if problem.path.exists() => Err(problem.into()),
            Err(_) => bail!(
                "this course was handed out without a solution to {}",
                self.id
            ),
        }
    }

    /// Every file of its folder under `solutions`.
    pub fn solution_files(&self) -> impl Iterator<Item = &File> {
        self.solution_files.values().flatten()
    }

    fn solution_file(&self, name: &str) -> Result<&File, Problem> {
        let present = self.solution_files.keys().map(String::as_str);
        match self.solution_files.get(&name.to_lowercase()) {
            Some(file) => file.as_ref().map_err(Problem::clone),
            None => Err(load::missing(&self.solution_folder, name, present)),
        }
    }
}

impl From<Problem> for anyhow::Error {
    fn from(problem: Problem) -> Self {
        Problems(vec![problem]).into()
    }
}
