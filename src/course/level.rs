//! `level.toml`, and the crates that a level or a lesson names.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::{Table, Value};

use super::{
    File, Level, Problem, Question,
    parse::{self, parse_toml},
};

const DEPENDENCY_KEYS: [&str; 5] = [
    "version",
    "features",
    "default-features",
    "package",
    "registry",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LevelToml {
    title: String,
    #[serde(default)]
    summary: String,
    #[serde(default)]
    recap: String,
    dependencies_of: Option<String>,
    #[serde(default)]
    dependencies: Table,
    #[serde(default)]
    quiz: Vec<Question>,
}

pub struct LevelFile {
    file: File,
    toml: LevelToml,
}

/// Every level by its id. `None` is one whose mistakes have been reported.
pub type LevelFiles = IndexMap<String, Option<LevelFile>>;

impl LevelFile {
    pub fn parse(file: File) -> Result<Self, Vec<Problem>> {
        let toml: LevelToml = parse_toml(&file)?;
        let mut problems = bad_dependencies(&toml.dependencies, &file);
        for (place, question) in toml.quiz.iter().enumerate() {
            if !(1..=question.choices.len()).contains(&question.answer) {
                let from = parse::start_of_entry(&file, "quiz", place);
                let problem = Problem::at(&file, from, "answer", "this is not one of the choices");
                problems.push(problem.help("`answer` counts the choices from 1"));
            }
        }
        if problems.is_empty() {
            Ok(Self { file, toml })
        } else {
            Err(problems)
        }
    }

    /// The error is empty if the mistake is another level's. A level of the course's own comes
    /// before a built-in one of the same id.
    pub fn level(
        &self,
        id: &str,
        all: &LevelFiles,
        built_in: &[Level],
    ) -> Result<Level, Vec<Problem>> {
        let mut inherited = Table::new();
        let mut chain = vec![self];
        while let Some(other) = &chain[chain.len() - 1].toml.dependencies_of {
            let problem = |message| Problem::at(&self.file, 0, "dependencies_of", message);
            let is_last = |level: &Self| std::ptr::eq(level, chain[chain.len() - 1]);
            let own = all.get(other);
            match own {
                _ if let Some(base) = built_in.iter().find(|level| level.id == *other)
                    && own.is_none_or(|own| own.as_ref().is_some_and(is_last)) =>
                {
                    inherited.clone_from(&base.dependencies);
                    break;
                }
                _ if other == id => {
                    let problem = problem("this leads back to the level itself".to_owned());
                    return Err(vec![problem.help("name a level that lists its own crates")]);
                }
                None if chain.len() == 1 => {
                    let known = all.keys().chain(built_in.iter().map(|level| &level.id));
                    let others = known.map(String::as_str).filter(|known| *known != id);
                    let problem = problem(format!("there is no level `{other}`"));
                    return Err(vec![problem.suggest(other, others)]);
                }
                Some(Some(base)) if chain.len() <= all.len() => chain.push(base),
                _ => return Err(Vec::new()),
            }
        }
        for level in chain.iter().rev() {
            inherited.extend(level.toml.dependencies.clone());
        }
        Ok(Level {
            id: id.to_owned(),
            number: 0,
            package: id.to_owned(),
            file: self.file.clone(),
            title: self.toml.title.clone(),
            summary: self.toml.summary.clone(),
            recap: self.toml.recap.clone(),
            dependencies: inherited,
            quiz: self.toml.quiz.clone(),
        })
    }
}

/// The needed crates that `present` lacks, or lacks features of.
pub fn lacking(needed: &Table, present: &Table) -> Table {
    fn version(spec: &Value) -> &Value {
        spec.get("version").unwrap_or(spec)
    }
    fn features(spec: &Value) -> &[Value] {
        let listed = spec.get("features").and_then(Value::as_array);
        listed.map_or(&[], Vec::as_slice)
    }
    let has_defaults = |spec: &Value| spec.get("default-features") != Some(&false.into());
    let suffices = |have: &Value, need: &Value| {
        let is_there = |feature| features(have).contains(feature);
        version(have) == version(need)
            && have.get("package") == need.get("package")
            && (has_defaults(have) || !has_defaults(need))
            && features(need).iter().all(is_there)
    };
    let mut lacking = needed.clone();
    lacking.retain(|name, need| present.get(name).is_none_or(|have| !suffices(have, need)));
    lacking
}

/// Cargo would meet these only on a learner's machine, and would pass over an unknown key.
pub fn bad_dependencies(dependencies: &Table, file: &File) -> Vec<Problem> {
    let start = |from, key: &str| parse::start_of(file, from, key);
    let mut problems = Vec::new();
    for (name, spec) in dependencies {
        let problem = |key: &str, message: String| {
            Problem::at(file, start(start(0, "dependencies"), name), key, message)
        };
        let found_so_far = problems.len();
        for key in spec.as_table().into_iter().flat_map(Table::keys) {
            if ["path", "git", "workspace"].contains(&key.as_str()) {
                let help =
                    "name a version from a registry, or put the code in lessons/shared/NAME.rs";
                problems.push(problem(key, format!("`{key}` leaves the course folder")).help(help));
            } else if !DEPENDENCY_KEYS.contains(&key.as_str()) {
                let problem = problem(key, format!("unknown key `{key}`"));
                problems.push(problem.suggest(key, DEPENDENCY_KEYS));
            }
        }
        let version = spec.get("version").unwrap_or(spec);
        if problems.len() == found_so_far && !is_version(version) {
            let help = format!(
                "write `{name} = \"1\"`; if `{name}` is not a crate, move it above [dependencies]"
            );
            problems.push(problem(name, format!("the crate `{name}` has no version")).help(help));
        }
    }
    problems
}

fn is_version(value: &Value) -> bool {
    let opens_one = |c: char| c.is_ascii_digit() || "=^~<>*".contains(c);
    value
        .as_str()
        .is_some_and(|text| text.trim_start().starts_with(opens_one))
}
