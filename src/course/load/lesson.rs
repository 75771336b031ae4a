//! Makes a lesson of its folders, and of the built-in lesson that they change.

use std::{collections::BTreeMap, path::Path};

use super::{LESSON_FILES, Loader, id_of_folder, subfolders};
use crate::course::{File, Lesson, Problem, files::Files, nearest, script::ScriptHead};

type SolutionFiles = BTreeMap<String, Result<File, Problem>>;

/// A lesson's folder under `solutions`, and its files. It is matched by id, so that renumbering a
/// lesson does not lose its solution.
fn solution_files(files: &Files, level_folder: &str, name: &str) -> (String, SolutionFiles) {
    let level = format!("solutions/{level_folder}");
    let id = |folder: &str| id_of_folder(folder).replace('_', "-");
    let mut folders = subfolders(files, &level, |_, _| true);
    // An old version may have been left beside the one that has the lesson's number.
    folders.sort_by_key(|other| *other != name);
    let found = folders.into_iter().find(|other| id(other) == id(name));
    let key = format!("{level}/{}", found.unwrap_or(name));
    let own = files.below(&key);
    let own = own.map(|(name, file)| (name.to_owned(), file.clone()));
    (key.clone(), own.collect())
}

/// A course can have its own solution, variants or `grade.toml` for a built-in lesson.
pub fn add_solution_files(lesson: &mut Lesson, files: &Files) {
    let (key, own) = solution_files(files, &lesson.level, &lesson.folder_name);
    if let Some(folder) = files.folder_path(&key)
        && let Some(root) = folder.ancestors().nth(3)
    {
        lesson.folder = root.join(&lesson.folder);
        lesson.solution_files.extend(own);
        lesson.solution_folder = folder;
    }
}

impl<'a> Loader<'a> {
    /// The built-in lesson that a folder changes. A folder that is a whole lesson with a check of
    /// its own changes none: it may be older than the built-in one, and have only its id.
    fn changed_lesson(&self, key: &str, id: &str) -> Option<&'a Lesson> {
        let original = self.built_in.lesson(id)?;
        let own = |name: &str| self.files.get(&format!("{key}/{name}")).ok().flatten();
        let is_whole = own("lesson.md")
            .and(own("starter.rs"))
            .and(own("check.toml"));
        let is_other = is_whole.is_some_and(|check| check.text != original.script_file.text);
        (!is_other).then_some(original)
    }

    /// Reports part of a lesson, under nearly the id of a built-in one.
    fn is_slip_for_built_in(&mut self, key: &str, name: &str, folder: &Path) -> bool {
        let ids = self.built_in.lessons.iter().map(|one| one.id.as_str());
        let has = |file: &&str| !matches!(self.files.get(&format!("{key}/{file}")), Ok(None));
        let is_part = LESSON_FILES.into_iter().filter(has).count() == 1;
        let Some(near) = nearest(id_of_folder(name), ids).filter(|_| is_part) else {
            return false;
        };
        let problem = Problem::new(folder, "this is neither a whole lesson nor a built-in one");
        let help = format!("did you mean `{near}`? A lesson of your own needs all its files");
        self.problems.push(problem.help(help));
        true
    }

    /// The folder's own file, or else the built-in lesson's.
    fn own_or(&mut self, key: &str, name: &str, original: Option<&File>) -> Option<File> {
        let others = self.files.below(key).map(|(other, _)| other);
        let is_misspelt = others
            .filter(|other| !LESSON_FILES.contains(other))
            .any(|other| {
                strsim::damerau_levenshtein(other, name) <= 2 || other == format!("{name}.txt")
            });
        match self.files.get(&format!("{key}/{name}")) {
            Ok(None) if original.is_some() && !is_misspelt => original.cloned(),
            _ => self.require(key, name),
        }
    }

    pub(super) fn lesson(&mut self, level_folder: &str, level: &str, name: &str) -> Option<Lesson> {
        let key = format!("lessons/{level_folder}/{name}");
        let folder = self.files.folder_path(&key)?;
        let id = self.claim(id_of_folder(name), &folder);
        let original = id.as_ref().and_then(|id| self.changed_lesson(&key, id));
        if original.is_none() && self.is_slip_for_built_in(&key, name, &folder) {
            return None;
        }
        let text = self.own_or(&key, "lesson.md", original.map(|one| &one.text));
        let starter = self.own_or(&key, "starter.rs", original.map(|one| &one.starter));
        let script_file = self.own_or(&key, "check.toml", original.map(|one| &one.script_file));
        let snapshot = self.keep(self.files.get(&format!("{key}/expected.snap")));
        let script_file = script_file?;
        let (head, script) = self.keep_all(ScriptHead::read(&script_file))?;

        let (solution_key, own_solution) = solution_files(self.files, level_folder, name);
        let mut solution_files = original.map_or(BTreeMap::new(), |one| one.solution_files.clone());
        solution_files.extend(own_solution);
        // A folder with no number changes a built-in lesson where it stands.
        let in_place = original.filter(|one| one.level == level && id_of_folder(name) == name);
        Some(Lesson {
            id: id?,
            level: level.to_owned(),
            level_package: String::new(),
            position: String::new(),
            folder_name: in_place.map_or(name, |one| &one.folder_name).to_owned(),
            is_built_in: original.is_some() || folder.is_relative(),
            text: text?,
            starter: starter?,
            head,
            script,
            script_file,
            snapshot: snapshot?.or_else(|| original?.snapshot.clone()),
            solution_folder: folder.ancestors().nth(3)?.join(solution_key),
            solution_files,
            grade_steps: None,
            withholds_solution: false,
            withholds_hints: false,
            folder,
        })
    }
}
