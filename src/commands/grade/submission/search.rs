//! Finds a lesson's exercise among a submission's files.

use std::{collections::HashMap, ops::Range};

use super::contents::{SubmissionContents, SubmittedFile};
use crate::{
    check::exercise_files::ExerciseFiles,
    commands::grade::words::{folded, phrases},
    course::{Course, Lesson},
    workspace::exercise_path,
};

/// Each is read, so a submission must not be able to ask for thousands.
const MAX_CANDIDATES: usize = 20;

pub const SEVERAL_FILES: &str = "more than one file could be";

/// Every lesson's id, by each name that it has had.
pub struct LessonNames<'a>(HashMap<String, &'a str>);

impl<'a> LessonNames<'a> {
    pub fn of(course: &'a Course) -> Self {
        let mut names = HashMap::new();
        for lesson in &course.lessons {
            names.extend(lesson.names().map(|name| (folded(name), &*lesson.id)));
        }
        // One lesson's former name may now be another's.
        names.extend(course.lessons.iter().map(|one| (folded(&one.id), &*one.id)));
        Self(names)
    }

    pub(super) fn is_exactly(&self, name: &str) -> bool {
        self.0.contains_key(&folded(name))
    }

    /// The lesson with the longest name among these words, and where that is.
    pub(super) fn find(&self, name: &str) -> Option<(&'a str, Range<usize>)> {
        let mut phrases = phrases(name).into_iter();
        phrases.find_map(|(phrase, place)| Some((*self.0.get(&phrase)?, place)))
    }
}

/// The name without `.rs`, or without the `.rs.txt` that gets it past an LMS.
pub(super) fn rust_stem(name: &str) -> Option<&str> {
    let lower = name.to_ascii_lowercase();
    let mut endings = [".rs", ".rs.txt"].into_iter();
    let ending = endings.find(|ending| lower.ends_with(ending))?;
    Some(&name[..name.len() - ending.len()])
}

/// The instructor's files in a workspace or a clone of the course.
fn is_never_an_exercise(parts: &[&str]) -> bool {
    match parts {
        [.., "course", _, "lib.rs"] | [.., "lessons", "shared", _] | [.., "servers", _] => true,
        [.., "lessons" | "solutions", level, lesson, _] => {
            *level != "exercises" && lesson.starts_with(|c: char| c.is_ascii_digit())
        }
        _ => false,
    }
}

struct RustFile<'a> {
    file: &'a SubmittedFile,
    lesson: Option<&'a str>,
    /// Any other may be a module.
    is_named_exactly: bool,
}

impl RustFile<'_> {
    fn is_a_program(&self) -> bool {
        let has_main = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("fn main");
        self.is_named_exactly || self.file.read().map_or(true, has_main)
    }
}

pub struct FoundExercise {
    pub path: String,
    pub files: ExerciseFiles,
    /// The paths of other versions, which lost to this one.
    pub passed_over: Vec<String>,
}

pub struct Search<'a> {
    contents: &'a SubmissionContents,
    programs: Vec<RustFile<'a>>,
}

impl<'a> Search<'a> {
    pub fn new(contents: &'a SubmissionContents, lessons: &LessonNames<'a>) -> Self {
        let rust_file = |file: &'a SubmittedFile| {
            let parts: Vec<_> = file.path.split('/').collect();
            let stem = rust_stem(parts.last()?).filter(|_| !is_never_an_exercise(&parts))?;
            // A folder may have the lesson's name instead, as a Cargo project of its own does.
            let folder = match parts[..] {
                [.., folder, "src", _] | [.., folder, _] if stem != "build" => folder,
                _ => "",
            };
            let named = lessons.find(stem).or_else(|| lessons.find(folder));
            Some(RustFile {
                file,
                lesson: named.map(|(id, _)| id),
                is_named_exactly: lessons.is_exactly(stem),
            })
        };
        let files = contents.files.iter().filter_map(rust_file);
        let programs = files.filter(RustFile::is_a_program).collect();
        Self { contents, programs }
    }

    pub fn has_programs(&self) -> bool {
        !self.programs.is_empty()
    }

    /// `is_only_lesson` lets a file of any name be it. The error says why nothing can be graded.
    pub fn find(&self, lesson: &Lesson, is_only_lesson: bool) -> Result<FoundExercise, String> {
        let is_unnamed = self.programs.iter().all(|one| one.lesson.is_none());
        let is_candidate = |one: &&RustFile| {
            // There it is some other course's exercise.
            let is_in_workspace = one.file.path.split('/').any(|part| part == "exercises");
            one.lesson == Some(&lesson.id)
                || is_unnamed
                    && is_only_lesson
                    && !is_in_workspace
                    && !one.file.path.ends_with("build.rs")
        };
        let candidates = self.programs.iter().filter(is_candidate);
        let mut candidates: Vec<_> = candidates.map(|one| one.file).collect();
        if candidates.len() > MAX_CANDIDATES {
            return Err(several(lesson, &candidates));
        }
        // The file that `check` would take comes first, and so stands for any equal ones.
        let usual = exercise_path(lesson);
        let root_of = |file: &SubmittedFile| {
            let root = file.path.strip_suffix(&usual)?;
            (root.is_empty() || root.ends_with('/')).then(|| root.to_owned())
        };
        candidates.sort_by_key(|file| root_of(file).map_or(usize::MAX, |root| root.len()));

        let (mut versions, mut refusal) = (Vec::<(&SubmittedFile, ExerciseFiles)>::new(), None);
        let mut others = Vec::new();
        for file in candidates {
            let beside = |path: &str| self.contents.beside(file, path);
            match ExerciseFiles::gather(&file.shown, file.read(), beside) {
                Ok(files) if versions.iter().any(|(_, other)| *other == files) => continue,
                Ok(files) => versions.push((file, files)),
                Err(why) => refusal = refusal.or(Some(why)),
            }
            others.push(file.shown.clone());
        }
        let is_edited = |files: &ExerciseFiles| files.main != lesson.starter.text;
        if versions.iter().any(|(_, files)| is_edited(files)) || refusal.is_some() {
            versions.retain(|(_, files)| is_edited(files));
        }
        // A workspace's own file wins over copies that are kept inside that workspace.
        if let Some(root) = versions.first().and_then(|(file, _)| root_of(file)) {
            let rest = versions.split_off(1).into_iter();
            versions.extend(rest.filter(|(file, _)| !file.path.starts_with(&root)));
        }
        if versions.len() > 1 {
            let files: Vec<_> = versions.iter().map(|(file, _)| *file).collect();
            return Err(several(lesson, &files));
        }
        let Some((file, files)) = versions.pop() else {
            return Err(refusal.unwrap_or_else(|| self.why_not_found(lesson)));
        };
        others.retain(|path| *path != file.shown);
        Ok(FoundExercise {
            path: file.shown.clone(),
            files,
            passed_over: others,
        })
    }

    fn why_not_found(&self, lesson: &Lesson) -> String {
        let has_exercises = self.programs.iter().any(|one| one.lesson.is_some());
        let missing = format!("{} is missing", exercise_path(lesson));
        match (self.contents.unread.first(), self.programs.first()) {
            (Some(unread), _) if has_exercises => format!("{missing}, and {unread}"),
            (Some(unread), _) => unread.clone(),
            (None, Some(program)) if !has_exercises => format!(
                "{} is not named after a lesson; rename it, or grade it with `--only LESSON`",
                program.file.shown
            ),
            (None, None) if !self.contents.files.is_empty() => {
                let files: Vec<_> = self.contents.files.iter().collect();
                format!("there is no exercise in it, only {}", listed(&files))
            }
            _ => missing,
        }
    }
}

fn several(lesson: &Lesson, files: &[&SubmittedFile]) -> String {
    let (id, files) = (&lesson.id, listed(files));
    format!("{SEVERAL_FILES} {id}: {files}; keep one, and grade again")
}

fn listed(files: &[&SubmittedFile]) -> String {
    let mut names: Vec<_> = files.iter().take(4).map(|one| one.shown.clone()).collect();
    if files.len() > names.len() {
        names.push(format!("{} more", files.len() - names.len()));
    }
    names.join(" and ")
}
