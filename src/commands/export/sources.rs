//! Puts the exercise's files in the project, and finds the names that its code uses.

use std::{collections::HashSet, fs};

use anyhow::{Result, anyhow};
use proc_macro2::{TokenStream, TokenTree};

use super::folder::ProjectFiles;
use crate::{
    check::exercise_files::{ExerciseFiles, normalised},
    course::Lesson,
    workspace::{Workspace, exercise_path},
};

pub const USUAL_MAIN: &str = "src/main.rs";

pub struct ProjectSources {
    /// The path of the exercise's own file.
    pub main: String,
    pub names: UsedNames,
}

impl ProjectSources {
    pub fn copy(workspace: &Workspace, lesson: &Lesson, files: &mut ProjectFiles) -> Result<Self> {
        let exercise = gather(workspace, lesson)?;
        let (folder, main) = layout(lesson, &exercise);
        let sources = Self {
            main: format!("{folder}{main}"),
            names: UsedNames::of_exercise(&exercise),
        };
        for (path, bytes) in exercise.others {
            files.extend(normalised(&format!("{folder}{path}")).map(|path| (path, bytes)));
        }
        files.insert(sources.main.clone(), exercise.main.into());
        Ok(sources)
    }

    pub fn uses_sdk(&self) -> bool {
        self.names.has("rmcp")
    }
}

pub fn gather(workspace: &Workspace, lesson: &Lesson) -> Result<ExerciseFiles> {
    let exercise = workspace.exercise(lesson);
    let read = |path| fs::read(path).map_err(|error| error.to_string());
    let beside = |path: &str| {
        let path = exercise.with_file_name("").join(path);
        path.is_file().then(|| read(path))
    };
    let files = ExerciseFiles::gather(&exercise_path(lesson), read(exercise.clone()), beside);
    files.map_err(|why| anyhow!(why))
}

/// The folder that stands for the exercise's, and the name of its file there. The code is not
/// rewritten, so every path in it has to lead where it did.
fn layout(lesson: &Lesson, exercise: &ExerciseFiles) -> (String, String) {
    let (level, own_name) = (&lesson.level, format!("{}.rs", lesson.id));
    let has = |start: &str| exercise.others.keys().any(|path| path.starts_with(start));
    if has("../../") {
        (format!("src/exercises/{level}/"), own_name)
    // Cargo would take the last three for programs or a library.
    } else if ["../", "main.rs", "lib.rs", "bin/"].into_iter().any(has) {
        (format!("src/{level}/"), own_name)
    } else if !exercise.others.is_empty() && exercise.mentions("CARGO_MANIFEST_DIR") {
        (String::new(), own_name)
    } else {
        ("src/".to_owned(), "main.rs".to_owned())
    }
}

/// The identifiers in some code. A word in a comment or a message is not one.
#[derive(Default)]
pub struct UsedNames(HashSet<String>);

impl UsedNames {
    pub fn of_exercise(exercise: &ExerciseFiles) -> Self {
        let others = exercise.others.values();
        Self::of(
            others
                .flat_map(|file| str::from_utf8(file))
                .chain([&*exercise.main]),
        )
    }

    pub fn of<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut names = Self::default();
        let mut streams = Vec::new();
        for code in files {
            match code.parse::<TokenStream>() {
                Ok(tokens) => streams.push(tokens),
                // With a bracket unclosed, any word may be a name.
                Err(_) => names.add_words(code),
            }
        }
        while let Some(tokens) = streams.pop() {
            let mut last_name = String::new();
            for token in tokens {
                match token {
                    TokenTree::Group(group) => streams.push(group.stream()),
                    TokenTree::Ident(name) => {
                        last_name = name.to_string();
                        names.add_words(&last_name);
                    }
                    // As in `#[serde(with = "hex")]`.
                    TokenTree::Literal(path) if last_name.ends_with("with") => {
                        names.add_words(&path.to_string());
                    }
                    _ => {}
                }
            }
        }
        names
    }

    fn add_words(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.0.extend(words.map(str::to_owned));
    }

    pub fn has(&self, crate_name: &str) -> bool {
        self.0.contains(&crate_name.replace('-', "_"))
    }
}
