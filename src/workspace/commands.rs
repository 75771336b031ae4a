//! The commands that `use` has put in the place of exercises.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{
    Workspace,
    lock::lock,
    store::{self, Stored},
};
use crate::{
    course::Lesson,
    program::{Language, Launch, is_script},
};

/// Stands for a lesson's id in a command.
const PLACEHOLDER: &str = "{lesson}";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SavedCommands {
    lessons: BTreeMap<String, SavedCommand>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedCommand {
    words: Vec<String>,
    /// Where it was typed. Near the workspace it is relative, so that the two can move together.
    folder: PathBuf,
    /// A program that serves several lessons cannot show by existing which of them is begun.
    is_begun: bool,
}

impl SavedCommands {
    /// Whether anything changed. The command goes on naming the files that the learner has.
    pub(super) fn rename(&mut self, former: &str, lesson: &Lesson) -> bool {
        let Some(mut command) = self.lessons.remove(former) else {
            return false;
        };
        command.is_begun |= command.words.iter().any(|word| word.contains(PLACEHOLDER));
        for word in &mut command.words {
            *word = word.replace(PLACEHOLDER, former);
        }
        self.lessons.entry(lesson.id.clone()).or_insert(command);
        true
    }
}

impl Stored for SavedCommands {
    const FILE: &'static str = "commands.json";
    const FORMAT: u32 = 1;
}

/// A learner's answer that is not the exercise file.
pub struct OwnProgram {
    pub words: Vec<OsString>,
    pub folder: PathBuf,
    /// The file that the command runs, if it names one. It may not be written yet.
    pub file: Option<PathBuf>,
    pub is_begun: bool,
}

impl OwnProgram {
    pub fn launch(&self) -> Result<Launch> {
        Launch::relocated(&self.words, &self.folder)
    }

    pub fn missing_file(&self) -> Option<&Path> {
        self.file.as_deref().filter(|file| !file.exists())
    }
}

impl Workspace {
    pub fn own_program(&self, lesson: &Lesson) -> Option<OwnProgram> {
        let commands = self.commands.borrow();
        let saved = commands.lessons.get(&lesson.id)?;
        let folder = match saved.folder.strip_prefix("..") {
            Ok(rest) => self.root.parent()?.join(rest),
            Err(_) => self.root.join(&saved.folder),
        };
        let fill = |word: &String| word.replace(PLACEHOLDER, &lesson.id);
        let is_per_lesson = |word: &String| word.contains(PLACEHOLDER);
        let is_path = |word: &&String| !word.starts_with('-') && word.contains(['.', '/', '\\']);
        // A first word with a folder may be an interpreter, so it counts only when no other does.
        let (program, args) = saved.words.split_first()?;
        let named = args.iter().filter(is_path).find(|word| {
            is_per_lesson(word) || is_script(word.as_ref()) || folder.join(word).is_file()
        });
        let named = named.or(Some(program).filter(|word| word.contains(['/', '\\'])));
        let file = named.map(|word| folder.join(fill(word)).components().collect::<PathBuf>());
        let is_written = file.as_ref().is_none_or(|file| file.exists());
        Some(OwnProgram {
            words: saved.words.iter().map(|word| fill(word).into()).collect(),
            is_begun: is_written && (saved.is_begun || named.is_some_and(is_per_lesson)),
            folder,
            file,
        })
    }

    /// For what only an exercise file can do. `why` ends the sentence of the refusal.
    pub fn ensure_exercise(&self, lesson: &Lesson, why: &str) -> Result<()> {
        ensure!(
            self.own_program(lesson).is_none(),
            "{0} is answered by a program of your own, {why}\n\
             `workbook use {0} --reset` goes back to the exercise file.",
            lesson.id
        );
        Ok(())
    }

    /// What the learner edits: the exercise, or their own program's file or folder.
    pub fn answer(&self, lesson: &Lesson) -> PathBuf {
        match self.own_program(lesson) {
            Some(own) => own.file.unwrap_or(own.folder),
            None => self.exercise(lesson),
        }
    }

    pub fn language(&self, lesson: &Lesson) -> Language {
        let own = self.own_program(lesson);
        own.map_or(Language::Rust, |own| Language::of_command(&own.words))
    }

    /// `folder` is where the command was typed.
    pub fn use_command(&self, lessons: &[&Lesson], words: &[String], folder: &Path) -> Result<()> {
        let beside = self
            .root
            .parent()
            .and_then(|above| folder.strip_prefix(above).ok());
        let folder = match (folder.strip_prefix(&self.root), beside) {
            (Ok(inside), _) => inside.to_owned(),
            (_, Some(beside)) => Path::new("..").join(beside),
            _ => folder.to_owned(),
        };
        self.update_commands(|saved| {
            for (place, lesson) in lessons.iter().enumerate() {
                let command = SavedCommand {
                    words: words.to_vec(),
                    folder: folder.clone(),
                    is_begun: place == 0,
                };
                saved.insert(lesson.id.clone(), command);
            }
        })
    }

    pub fn use_exercises(&self, lessons: &[&Lesson]) -> Result<()> {
        self.update_commands(|saved| {
            saved.retain(|id, _| lessons.iter().all(|lesson| lesson.id != *id));
        })
    }

    /// Once `next` has shown a lesson, it checks the learner's own program the next time.
    pub fn begin(&self, lesson: &Lesson) -> Result<()> {
        if self.own_program(lesson).is_none() {
            return Ok(());
        }
        self.update_commands(|saved| {
            saved
                .entry(lesson.id.clone())
                .and_modify(|command| command.is_begun = true);
        })
    }

    fn update_commands(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, SavedCommand>),
    ) -> Result<()> {
        let _lock = lock(&self.root)?;
        let mut commands: SavedCommands = store::read(&self.root, &self.notices)?;
        change(&mut commands.lessons);
        store::write(&self.root, &commands)?;
        self.commands.replace(commands);
        Ok(())
    }
}
