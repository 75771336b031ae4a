//! What `course.toml` says about marks: each lesson's points, and the crates that learners may add.

use indexmap::IndexMap;
use toml::Table;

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
