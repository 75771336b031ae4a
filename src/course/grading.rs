//! What `course.toml` says about marks: each lesson's points, and the crates that learners may add.

use indexmap::{IndexMap, IndexSet};
use toml::{Table, Value};

use super::{Course, File, Lesson, Problem, level::bad_dependencies, parse::start_of};

#[derive(Debug, Default)]
pub struct Grading {
    /// By the id of a lesson, or of a level for each of its lessons.
    pub points: IndexMap<String, f64>,
    pub allowed_crates: Table,
}

impl Grading {
    pub fn points_for(&self, lesson: &Lesson) -> f64 {
        let given = self
            .points
            .get(&lesson.id)
            .or(self.points.get(&lesson.level));
        given.copied().unwrap_or(1.0)
    }

    /// A crate that is there already keeps its version, and gains the allowed features.
    pub fn add_allowed_crates(&self, crates: &mut Table) {
        for (name, allowed) in &self.allowed_crates {
            let spec = crates.entry(name).or_insert(allowed.clone());
            let features: IndexSet<_> = features_of(spec).chain(features_of(allowed)).collect();
            let features = Value::from(Vec::from_iter(features));
            let mut table = match spec.clone() {
                Value::Table(table) => table,
                version => Table::from_iter([("version".to_owned(), version)]),
            };
            table.insert("features".to_owned(), features);
            *spec = table.into();
        }
    }

    /// `file` is `course.toml`.
    pub(super) fn problems(&self, course: &Course, file: &File) -> Vec<Problem> {
        let mut problems = bad_dependencies(&self.allowed_crates, file);
        let lessons = course.lessons.iter().map(|lesson| lesson.id.as_str());
        let ids = lessons.chain(course.levels.iter().map(|level| level.id.as_str()));
        for (id, points) in &self.points {
            let problem = |message| Problem::at(file, start_of(file, 0, "points"), id, message);
            if !ids.clone().any(|known| known == id) {
                let problem = problem(format!("there is no lesson or level `{id}`"));
                problems.push(problem.suggest(id, ids.clone()));
            } else if !(points.is_finite() && *points >= 0.0) {
                problems.push(problem("points must be a number, 0 or more".to_owned()));
            }
        }
        problems
    }
}

impl Course {
    /// The course as `grade` builds it: every exercise has every allowed crate.
    pub fn with_allowed_crates(mut self) -> Self {
        for level in &mut self.levels {
            self.grading.add_allowed_crates(&mut level.dependencies);
        }
        // A lesson's own entry for a crate takes the place of its level's.
        for lesson in &mut self.lessons {
            let own = &mut lesson.script.dependencies;
            let mut all = own.clone();
            self.grading.add_allowed_crates(&mut all);
            all.retain(|name, _| own.contains_key(name));
            *own = all;
        }
        self
    }
}

/// Of a dependency, as a manifest gives it.
pub fn features_of(spec: &Value) -> impl Iterator<Item = &str> {
    let listed = spec.get("features").and_then(Value::as_array);
    listed.into_iter().flatten().filter_map(Value::as_str)
}
