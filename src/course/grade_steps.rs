//! `grade.toml`: steps that follow a lesson's own when `grade` plays it. It and its snapshot are
//! beside the solution, in the half of a course that learners need not have.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    File, Lesson, Problem,
    parse::parse_toml,
    script::{Short, Step},
    values::Fresh,
};

const SCRIPT: &str = "grade.toml";
const SNAPSHOT: &str = "grade.snap";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GradeToml {
    #[serde(default)]
    fresh: IndexMap<String, Short<Fresh>>,
    #[serde(rename = "step")]
    steps: Vec<Step>,
}

#[derive(Debug)]
pub(super) struct GradeSteps {
    file: File,
    /// The place in the script of the first of them.
    first: usize,
}

impl Lesson {
    pub(super) fn add_grade_steps(&mut self) -> Result<(), Vec<Problem>> {
        let file = match self.solution_file(SCRIPT) {
            Ok(file) => file.clone(),
            // With a slip in its name, the class would be marked without it and nobody told.
            Err(problem) => {
                let is_near = |name: &String| {
                    strsim::damerau_levenshtein(name, SCRIPT) <= 3
                        || name.starts_with("grade.")
                        || name.starts_with("grade") && name.ends_with(".toml")
                };
                let is_meant = self.solution_files.keys().any(is_near);
                return if is_meant { Err(vec![problem]) } else { Ok(()) };
            }
        };
        let GradeToml { fresh, steps } = parse_toml(&file)?;
        let taken = fresh
            .keys()
            .filter(|name| self.script.fresh.contains_key(*name));
        let problem = |name: &String| {
            Problem::at(&file, 0, name, "check.toml has a fresh value of this name")
                .help("use that one, or rename this")
        };
        let problems: Vec<_> = taken.map(problem).collect();
        if !problems.is_empty() {
            return Err(problems);
        }
        let first = self.script.steps.len();
        self.script.fresh.extend(fresh);
        self.script.steps.extend(steps);
        self.grade_steps = Some(GradeSteps { file, first });
        Ok(())
    }

    /// Whether only `grade` plays the step at this place in the script.
    pub fn is_grade_step(&self, place: usize) -> bool {
        let added = self.grade_steps.as_ref();
        added.is_some_and(|added| place >= added.first)
    }

    /// The file that has the step at this place in the script, and its place there.
    pub fn step_source(&self, place: usize) -> (&File, usize) {
        match &self.grade_steps {
            Some(added) if place >= added.first => (&added.file, place - added.first),
            _ => (&self.script_file, place),
        }
    }

    /// Where what those steps observe is recorded, if the script has any.
    pub fn grade_snapshot_path(&self) -> Option<PathBuf> {
        let beside = self
            .grade_steps
            .as_ref()?
            .file
            .path
            .with_file_name(SNAPSHOT);
        let recorded = self.solution_file(SNAPSHOT);
        Some(recorded.map_or(beside, |file| file.path.clone()))
    }

    pub fn grade_snapshot(&self) -> Result<Option<&File>, Problem> {
        let help = format!("`workbook author record {}` writes it", self.id);
        let read = |_| self.solution_file(SNAPSHOT).map_err(|one| one.help(help));
        self.grade_steps.as_ref().map(read).transpose()
    }
}
