//! `course.toml`.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    Course, File, Problem, Problems,
    files::Files,
    nearest,
    parse::{parse_toml, start_of},
    script::Call,
};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CourseToml {
    #[serde(default)]
    pub standalone: bool,
    include: Option<Vec<String>>,
    #[serde(default)]
    withhold: Withhold,
    pub compare_server: Option<String>,
    pub compare_call: Option<Call>,
    #[serde(default)]
    pub points: IndexMap<String, f64>,
    #[serde(default)]
    pub allowed_crates: toml::Table,
    #[serde(skip)]
    pub file: Option<File>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Withhold {
    solutions: Option<WhichLessons>,
    hints: Option<WhichLessons>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "write `true`, `false` or a list of levels and lessons"
)]
enum WhichLessons {
    All(bool),
    Named(Vec<String>),
}

impl CourseToml {
    pub fn of(files: &Files) -> Result<Self> {
        if let Some(file) = files.get("lessons/course.toml")? {
            let settings: Self = parse_toml(&file).map_err(Problems)?;
            if settings.standalone && settings.include.is_some() {
                let message = "a standalone course includes no built-in lessons";
                let problem = Problem::at(&file, 0, "include", message);
                return Err(problem.help("remove `include` or `standalone`").into());
            }
            let file = Some(file);
            return Ok(Self { file, ..settings });
        }
        // The file is optional, so a slip in its name would otherwise pass in silence.
        let names = files.below("lessons").map(|(name, _)| name);
        let tomls = names.filter(|name| !name.contains('/') && name.contains(".toml"));
        match nearest("course.toml", tomls).zip(files.folder_path("lessons")) {
            Some((name, folder)) => Err(Problem::new(&folder.join(name), "this file is not read")
                .help("did you mean `course.toml`?")
                .into()),
            None => Ok(Self::default()),
        }
    }

    /// The ids of the built-in lessons that the course keeps.
    pub fn included(&self, built_in: &Course, problems: &mut Vec<Problem>) -> Vec<String> {
        match &self.include {
            Some(targets) => self.named("include", targets, built_in, problems),
            None => all_ids(built_in),
        }
    }

    pub fn mark_withheld(&self, course: &mut Course, problems: &mut Vec<Problem>) {
        let mut ids = |key, which: &Option<WhichLessons>| match which {
            None | Some(WhichLessons::All(false)) => Vec::new(),
            Some(WhichLessons::All(true)) => all_ids(course),
            Some(WhichLessons::Named(targets)) => self.named(key, targets, course, problems),
        };
        let solutions = ids("solutions", &self.withhold.solutions);
        let hints = ids("hints", &self.withhold.hints);
        for lesson in &mut course.lessons {
            lesson.withholds_solution = solutions.contains(&lesson.id);
            lesson.withholds_hints = hints.contains(&lesson.id);
        }
    }

    /// The ids of the lessons that the targets under `key` name.
    fn named(
        &self,
        key: &str,
        targets: &[String],
        course: &Course,
        problems: &mut Vec<Problem>,
    ) -> Vec<String> {
        let mut ids = Vec::new();
        for target in targets {
            if let Ok(lessons) = course.select(target) {
                ids.extend(lessons.iter().map(|lesson| lesson.id.clone()));
            } else if let Some(file) = &self.file {
                let kind = if key == "include" { "built-in " } else { "" };
                let message = format!("there is no {kind}lesson or level `{target}`");
                let problem = Problem::at(file, start_of(file, 0, key), target, message);
                let levels = course.levels.iter().map(|level| level.id.as_str());
                let lessons = course.lessons.iter().map(|lesson| lesson.id.as_str());
                problems.push(match nearest(target, lessons.chain(levels)) {
                    Some(near) => problem.help(format!("did you mean `{near}`?")),
                    None if key == "include" => {
                        problem.help("remove it: your own lessons are always in the course")
                    }
                    None => problem.help("name a level or a lesson of this course"),
                });
            }
        }
        ids
    }
}

fn all_ids(course: &Course) -> Vec<String> {
    course.lessons.iter().map(|one| one.id.clone()).collect()
}
