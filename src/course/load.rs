//! Turns one set of files, the built-in ones or an instructor's, into levels and lessons.

mod lesson;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::Result;

pub use self::lesson::add_solution_files;
use super::{
    Course, CourseServer, File, Problem,
    files::Files,
    level::{LevelFile, LevelFiles},
    nearest,
    order::naturally,
};

const LESSON_FILES: [&str; 4] = ["lesson.md", "starter.rs", "check.toml", "expected.snap"];
/// The names of cargo's own folders, which no binary can have, and that of the shared crates.
const RESERVED_IDS: [&str; 5] = ["build", "deps", "examples", "incremental", "shared"];

/// Where the files add to `built_in`, a level may be one of its own, and a lesson with the id of
/// one of its own takes from that whatever it lacks.
pub fn load(
    files: &Files,
    built_in: Option<&Course>,
    problems: &mut Vec<Problem>,
) -> Result<Course> {
    problems.extend(files.problems.iter().cloned());
    let none = Course::default();
    let mut loader = Loader {
        files,
        built_in: built_in.unwrap_or(&none),
        course: Course {
            lock: files.get("lessons/exercises.lock")?,
            fingerprint: files.fingerprint(),
            ..Course::default()
        },
        problems,
        folders_by_id: HashMap::new(),
        duplicates: Vec::new(),
    };
    loader.course.shared = loader.sources("lessons/shared").into_iter().collect();
    loader.levels();
    loader.claim_former_names();
    loader.report_duplicates();
    Ok(loader.course)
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
    folders.sort_by(|a, b| naturally(a, b));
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
    let absent = folder
        .ancestors()
        .take_while(|one| one.is_absolute() && !one.exists());
    let problem = match absent.last() {
        Some(folder) => Problem::new(folder, "this folder is missing"),
        None => Problem::new(&folder.join(name), "this file is missing"),
    };
    match nearest(name, present.filter(|name| !name.contains('/'))) {
        Some(near) => problem.help(format!("there is a `{near}`; is that it?")),
        None => problem.help("`workbook author new` makes a lesson with every file in its place"),
    }
}

struct Loader<'a> {
    files: &'a Files,
    built_in: &'a Course,
    course: Course,
    problems: &'a mut Vec<Problem>,
    /// Levels and lessons share one set of names, since a target can be either.
    folders_by_id: HashMap<String, PathBuf>,
    /// What is wrong, and where.
    duplicates: Vec<(String, PathBuf)>,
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
        if let Some(help) = bad_id(&id) {
            let problem = Problem::new(folder, format!("`{name}` cannot be an id"));
            return self.keep(Err(problem.help(help)));
        }
        if let Some(first) = self.folders_by_id.get(&id) {
            let (first, second) = (in_course(first), in_course(folder));
            let message = format!("duplicate id `{id}`: {first} and {second} both have it");
            self.duplicates.push((message, folder.to_owned()));
            return None;
        }
        self.folders_by_id.insert(id.clone(), folder.to_owned());
        Some(id)
    }

    /// A former name leads to one lesson, so nothing else can have it.
    fn claim_former_names(&mut self) {
        for lesson in &self.course.lessons {
            for name in lesson.names().skip(1) {
                let folder = lesson.folder.clone();
                if let Some(other) = self.folders_by_id.insert(name.to_owned(), folder) {
                    let (id, folder) = (&lesson.id, in_course(&other));
                    let message = format!("`{name}` is a former name of {id}, but {folder} has it");
                    self.duplicates.push((message, other));
                }
            }
        }
    }

    /// As one problem, since an update that is unpacked over a course leaves many at once.
    fn report_duplicates(&mut self) {
        let Some((_, path)) = self.duplicates.first() else {
            return;
        };
        let lines: Vec<_> = self.duplicates.iter().map(|one| one.0.as_str()).collect();
        self.problems
            .push(Problem::new(path, lines.join("\n")).help(
            "if you unpacked an update over this course, the old version has left folders behind.\n\
             Delete the course's `lessons` and `solutions` folders, and unpack the update again.\n\
             Your exercises and progress are not in those two.\n\
             If you are the course's author, rename or remove one of each pair",
        ));
    }

    fn levels(&mut self) {
        let (mut names, mut levels) = (Vec::new(), LevelFiles::new());
        for name in subfolders(self.files, "lessons", marks_a_level) {
            if let Some(id) = self.level_id(name) {
                let key = format!("lessons/{name}");
                let is_absent = matches!(self.files.get(&format!("{key}/level.toml")), Ok(None));
                if !is_absent || self.built_in.level(&id).is_none() {
                    let file = self.require(&key, "level.toml");
                    let file = file.and_then(|file| self.keep_all(LevelFile::parse(file)));
                    levels.insert(id.clone(), file);
                }
                names.push((name, id));
            }
        }
        for (name, id) in names {
            let built_in = &self.built_in.levels;
            let read = |file: &LevelFile| self.keep_all(file.level(&id, &levels, built_in));
            let level = levels.get(&id).and_then(Option::as_ref).and_then(read);
            let folders = subfolders(self.files, &format!("lessons/{name}"), marks_a_lesson);
            let mut lessons = Vec::new();
            for folder in folders {
                match self.lesson(name, &id, folder) {
                    Some(lesson) => lessons.push(lesson),
                    None => self.course.unloaded.push((id.clone(), folder.to_owned())),
                }
            }
            if level.is_some() || !levels.contains_key(&id) {
                self.course.levels.extend(level);
                self.course.lessons.extend(lessons);
                self.servers(name, &id);
            }
        }
        for id in levels.keys().filter(|id| self.course.has_crate(id)) {
            let message = format!("this level has the name of a crate, `{id}`");
            let problem = Problem::new(&self.folders_by_id[id], message);
            let help = format!("rename the folder, such as to `{id}-lessons`");
            self.problems.push(problem.help(help));
        }
    }

    fn level_id(&mut self, name: &str) -> Option<String> {
        let key = format!("lessons/{name}");
        let folder = self.files.folder_path(&key)?;
        if let Ok(Some(_)) = self.files.get(&format!("{key}/check.toml")) {
            let problem = Problem::new(&folder, "this lesson is not in a level");
            return self.keep(Err(problem.help("a lesson's folder is lessons/LEVEL/NN-ID")));
        }
        self.claim(name, &folder)
    }

    fn servers(&mut self, level_folder: &str, level: &str) {
        for (name, source) in self.sources(&format!("lessons/{level_folder}/servers")) {
            if let Some(first) = self.course.server(&name) {
                let (first, second) = (in_course(&first.source.path), in_course(&source.path));
                let message = format!("duplicate server `{name}`: {first} and {second}");
                self.duplicates.push((message, source.path));
                continue;
            }
            self.course.servers.push(CourseServer {
                name,
                level: level.to_owned(),
                source,
                own_crates: None,
            });
        }
    }
}

/// A path from the course's `lessons` folder on.
fn in_course(path: &Path) -> String {
    let is_top = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default();
        name.eq_ignore_ascii_case("lessons")
    };
    let root = path.ancestors().skip(1).find(is_top).and_then(Path::parent);
    let short = root.and_then(|root| path.strip_prefix(root).ok());
    short.unwrap_or(path).display().to_string()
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
