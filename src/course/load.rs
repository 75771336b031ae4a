//! Turns a course's files into levels and lessons.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    Course, CourseServer, File, Grading, Lesson, Problem, Problems,
    files::Files,
    level::{LevelFile, LevelFiles, bad_dependencies},
    nearest,
    parse::parse_toml,
    script::{Call, Method, Script},
};

const LESSON_FILES: [&str; 4] = ["lesson.md", "starter.rs", "check.toml", "expected.snap"];
/// The names of cargo's own folders, which no binary can have, and that of the shared crates.
const RESERVED_IDS: [&str; 5] = ["build", "deps", "examples", "incremental", "shared"];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct CourseToml {
    #[serde(default)]
    standalone: bool,
    compare_server: Option<String>,
    compare_call: Option<Call>,
    #[serde(default)]
    points: IndexMap<String, f64>,
    #[serde(default)]
    allowed_crates: toml::Table,
}

impl Course {
    /// The lessons that load, and the mistakes in those that do not.
    pub fn open_leniently(folder: Option<&Path>) -> Result<(Course, Vec<Problem>)> {
        let mut files = match folder {
            Some(folder) => Files::in_folder(folder)?,
            None => Files::built_in(),
        };
        let mut settings = course_toml(&files)?;
        if folder.is_some() {
            let built_in = Files::built_in();
            let defaults = course_toml(&built_in)?;
            settings.compare_call = settings.compare_call.or(defaults.compare_call);
            if !settings.standalone {
                settings.compare_server = settings.compare_server.or(defaults.compare_server);
                let added = std::mem::replace(&mut files, built_in);
                files.extend(added);
            }
        }
        let mut loader = Loader {
            course: Course {
                compare_server: settings.compare_server,
                compare_call: settings.compare_call.as_ref().map(Method::call),
                lock: files.get("lessons/exercises.lock")?,
                grading: Grading {
                    points: settings.points,
                    allowed_crates: settings.allowed_crates,
                },
                fingerprint: files.fingerprint(),
                ..Course::default()
            },
            files: &files,
            problems: files.problems.clone(),
            folders_by_id: HashMap::new(),
        };
        loader.course.shared = loader.sources("lessons/shared").into_iter().collect();
        loader.levels();
        // A lesson that did not load would be reported again as one that does not exist.
        if loader.problems.is_empty()
            && let Some(file) = files.get("lessons/course.toml")?
        {
            loader.problems = loader.course.grading.problems(&loader.course, &file);
        }
        // Two ways can lead to one mistake, such as the files of a folder that is in the wrong place.
        let mut problems = Vec::new();
        for problem in loader.problems {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        Ok((loader.course, problems))
    }
}

fn course_toml(files: &Files) -> Result<CourseToml> {
    if let Some(file) = files.get("lessons/course.toml")? {
        return Ok(parse_toml(&file).map_err(Problems)?);
    }
    // The file is optional, so a slip in its name would otherwise pass in silence.
    let names = files.below("lessons").map(|(name, _)| name);
    let tomls = names.filter(|name| !name.contains('/') && name.contains(".toml"));
    match nearest("course.toml", tomls).zip(files.folder_path("lessons")) {
        Some((name, folder)) => Err(Problem::new(&folder.join(name), "this file is not read")
            .help("did you mean `course.toml`?")
            .into()),
        None => Ok(CourseToml::default()),
    }
}

/// Whether a file makes its folder a lesson. In a numbered folder any does, however it is spelt.
fn marks_a_lesson(folder: &str, file: &str) -> bool {
    LESSON_FILES.contains(&file) || id_of_folder(folder) != folder
}

fn marks_a_level(_: &str, file: &str) -> bool {
    match file.split_once('/') {
        Some((folder, file)) => marks_a_lesson(folder, file),
        None => file == "level.toml" || file == "check.toml",
    }
}

/// The number before the dot in each level's positions. No two levels get the same one.
fn level_numbers(ids: &[&str]) -> Vec<usize> {
    let own = |id: &str| {
        let digits = id.trim_start_matches(|c: char| !c.is_ascii_digit());
        digits.parse::<u16>().ok().map(usize::from)
    };
    let mut numbers: Vec<usize> = Vec::new();
    for (place, id) in ids.iter().enumerate() {
        let wanted_later = |number| ids[place + 1..].iter().any(|id| own(id) == Some(number));
        let mut number = own(id).unwrap_or(place + 1);
        while numbers.contains(&number) || own(id) != Some(number) && wanted_later(number) {
            number += 1;
        }
        numbers.push(number);
    }
    numbers
}

/// The folders in `parent` that hold a file of the wanted kind, in natural order.
fn subfolders<'a>(
    files: &'a Files,
    parent: &str,
    wanted: impl Fn(&str, &str) -> bool,
) -> Vec<&'a str> {
    let mut folders: Vec<_> = files
        .below(parent)
        .filter_map(|(path, _)| path.split_once('/'))
        .filter_map(|(folder, rest)| wanted(folder, rest).then_some(folder))
        .collect();
    folders.dedup();
    // natord reads a leading zero as a fraction, which would put `09` before `2`.
    folders.sort_by(|a, b| natord::compare(a.trim_start_matches('0'), b.trim_start_matches('0')));
    folders
}

/// A lesson folder's name without its number.
pub fn id_of_folder(folder: &str) -> &str {
    match folder.split_once(['-', '_']) {
        Some((number, id)) if number.parse::<u32>().is_ok() => id,
        _ => folder,
    }
}

pub fn missing<'a>(folder: &Path, name: &str, present: impl Iterator<Item = &'a str>) -> Problem {
    let problem = Problem::new(&folder.join(name), "this file is missing");
    match nearest(name, present.filter(|name| !name.contains('/'))) {
        Some(near) => problem.help(format!("there is a `{near}`; is that it?")),
        None => problem.help("`workbook author new` makes a lesson with every file in its place"),
    }
}

struct Loader<'a> {
    files: &'a Files,
    course: Course,
    problems: Vec<Problem>,
    /// Levels and lessons share one set of names, since a target can be either.
    folders_by_id: HashMap<String, PathBuf>,
}

impl Loader<'_> {
    fn keep<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    fn keep_all<T>(&mut self, result: Result<T, Vec<Problem>>) -> Option<T> {
        result.map_err(|all| self.problems.extend(all)).ok()
    }

    fn require(&mut self, folder: &str, name: &str) -> Option<File> {
        let files = self.files;
        self.keep(files.get(&format!("{folder}/{name}")).and_then(|file| {
            let present = files.below(folder).map(|(name, _)| name);
            let path = || files.folder_path(folder).unwrap_or_default();
            file.ok_or_else(|| missing(&path(), name, present))
        }))
    }

    /// The Rust files in a folder, by name.
    fn sources(&mut self, folder: &str) -> Vec<(String, File)> {
        let mut sources = Vec::new();
        for (name, file) in self.files.below(folder) {
            if let Some(name) = name.strip_suffix(".rs").filter(|name| is_id(name)) {
                sources.extend(self.keep(file.clone()).map(|file| (name.to_owned(), file)));
            }
        }
        sources
    }

    fn claim(&mut self, name: &str, folder: &Path) -> Option<String> {
        let id = name.replace('_', "-");
        let problem = if let Some(help) = bad_id(&id) {
            Problem::new(folder, format!("`{name}` cannot be an id")).help(help)
        } else if let Some(first) = self.folders_by_id.get(&id) {
            // A built-in folder has a relative path. The author can only rename their own.
            let (theirs, other) = if folder.is_relative() {
                (first.as_path(), folder)
            } else {
                (folder, first.as_path())
            };
            let other = if other.is_relative() {
                "the built-in course".to_owned()
            } else {
                other.display().to_string()
            };
            Problem::new(theirs, format!("duplicate id `{id}`: {other} has it too"))
                .help("rename the folder")
        } else {
            self.folders_by_id.insert(id.clone(), folder.to_owned());
            return Some(id);
        };
        self.keep(Err(problem))
    }

    fn levels(&mut self) {
        let mut folders = subfolders(self.files, "lessons", marks_a_level);
        // Otherwise an instructor's `extras` would come before the first level.
        folders.sort_by_key(|name| !name.starts_with("level"));
        let (mut names, mut levels) = (Vec::new(), LevelFiles::new());
        for name in folders {
            if let Some((id, file)) = self.level_file(name) {
                names.push(name);
                levels.insert(id, file);
            }
        }
        let numbers = level_numbers(&names);
        for (((id, file), name), number) in levels.iter().zip(names).zip(numbers) {
            let level = file
                .as_ref()
                .and_then(|file| self.keep_all(file.level(id, &levels)));
            let folders = subfolders(self.files, &format!("lessons/{name}"), marks_a_lesson);
            let lesson = |(folder, place): (&str, usize)| {
                self.lesson(name, id, folder, format!("{number}.{place}"))
            };
            let lessons: Vec<_> = folders.into_iter().zip(1..).filter_map(lesson).collect();
            if let Some(level) = level {
                self.course.levels.push(level);
                self.course.lessons.extend(lessons);
                self.servers(name, id);
            }
        }
        for id in levels.keys().filter(|id| self.course.has_crate(id)) {
            let message = format!("this level has the name of a crate, `{id}`");
            let problem = Problem::new(&self.folders_by_id[id], message);
            let help = format!("rename the folder, such as to `{id}-lessons`");
            self.problems.push(problem.help(help));
        }
    }

    fn level_file(&mut self, name: &str) -> Option<(String, Option<LevelFile>)> {
        let key = format!("lessons/{name}");
        let folder = self.files.folder_path(&key)?;
        if let Ok(Some(_)) = self.files.get(&format!("{key}/check.toml")) {
            let problem = Problem::new(&folder, "this lesson is not in a level");
            return self.keep(Err(problem.help("a lesson's folder is lessons/LEVEL/NN-ID")));
        }
        let id = self.claim(name, &folder)?;
        let file = self.require(&key, "level.toml");
        let file = file.and_then(|file| self.keep_all(LevelFile::parse(file)));
        Some((id, file))
    }

    fn servers(&mut self, level_folder: &str, level: &str) {
        for (name, source) in self.sources(&format!("lessons/{level_folder}/servers")) {
            if let Some(first) = self.course.server(&name) {
                let theirs = if source.path.is_relative() {
                    &first.source.path
                } else {
                    &source.path
                };
                let problem = Problem::new(theirs, "another level has a server of this name");
                self.problems.push(problem.help("rename the file"));
            }
            self.course.servers.push(CourseServer {
                name,
                level: level.to_owned(),
                source,
            });
        }
    }

    fn lesson(
        &mut self,
        level_folder: &str,
        level: &str,
        name: &str,
        position: String,
    ) -> Option<Lesson> {
        let key = format!("lessons/{level_folder}/{name}");
        let folder = self.files.folder_path(&key)?;
        let id = self.claim(id_of_folder(name), &folder);
        let [text, starter, script_file] =
            ["lesson.md", "starter.rs", "check.toml"].map(|name| self.require(&key, name));
        let snapshot = self.keep(self.files.get(&format!("{key}/expected.snap")));
        let script_file = script_file?;
        let script: Script = self.keep_all(parse_toml(&script_file))?;
        let refused = bad_dependencies(&script.dependencies, &script_file);
        if !refused.is_empty() {
            return self.keep_all(Err(refused));
        }

        // Matched by id, so that renumbering a lesson does not lose its solution.
        let solutions = format!("solutions/{level_folder}");
        let solution_name = subfolders(self.files, &solutions, |_, _| true)
            .into_iter()
            .find(|other| id_of_folder(other) == id_of_folder(name))
            .unwrap_or(name);
        let solution_key = format!("{solutions}/{solution_name}");
        let root = folder.ancestors().nth(3)?;
        let solution_files = self.files.below(&solution_key);
        let solution_files = solution_files.map(|(name, file)| (name.to_owned(), file.clone()));
        Some(Lesson {
            id: id?,
            level: level.to_owned(),
            position,
            text: text?,
            starter: starter?,
            script,
            script_file,
            snapshot: snapshot?,
            solution_folder: root.join(&solution_key),
            solution_files: solution_files.collect(),
            folder,
        })
    }
}

fn is_id(name: &str) -> bool {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_legal)
}

/// How to choose a better id, if this one will not do.
pub fn bad_id(id: &str) -> Option<String> {
    let reserved = RESERVED_IDS.join(", ");
    let help =
        || format!("start with a letter, use ASCII letters, digits and `-`, and avoid {reserved}");
    (!is_id(id) || RESERVED_IDS.contains(&id)).then(help)
}
