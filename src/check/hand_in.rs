//! Says where `grade` would build an exercise differently from the learner's own workspace.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use toml::{Table, Value};

use super::exercise_files::{ExerciseFiles, FileBytes, read_plain_file};
use crate::{
    course::{Lesson, clean, features_of},
    program::Executable,
    workspace::{Workspace, exercise_path},
};

/// Sentences for the learner. `built` is their program, if it compiled.
pub fn warnings(workspace: &Workspace, lesson: &Lesson, built: Option<&Executable>) -> Vec<String> {
    match built {
        // Someone who is in no class has chosen this, and need not hear of it at every check.
        _ if workspace.own_program(lesson).is_some() => {
            let path = exercise_path(lesson);
            let words = format!("`grade` marks {path}, and not the command from `workbook use`.");
            Vec::from_iter(workspace.course_folder().map(|_| words))
        }
        Some(built) => about_build(workspace, lesson, built),
        None => Vec::new(),
    }
}

fn about_build(workspace: &Workspace, lesson: &Lesson, built: &Executable) -> Vec<String> {
    let (root, exercise) = (workspace.root(), workspace.exercise(lesson));
    let folder = exercise.parent().unwrap_or(root);
    let main = read_unlinked(root, &exercise).unwrap_or(Ok(Vec::new()));
    let beside = |path: &str| read_unlinked(root, &folder.join(path));
    let files = match ExerciseFiles::gather(&exercise_path(lesson), main, beside) {
        Ok(files) => files,
        Err(why) => return vec![format!("`grade` could not take this exercise: {why}.")],
    };
    let mut warnings = about_crates(workspace, lesson, &files);

    let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
    let others = files.others.keys().map(|path| folder.join(path));
    let mut taken: BTreeSet<PathBuf> = others.chain([exercise.clone()]).map(|p| real(&p)).collect();
    for (name, source) in &workspace.course().shared {
        let path = root.join("course").join(name).join("lib.rs");
        let text = fs::read_to_string(&path).unwrap_or_default();
        if files.mentions(name) && clean(text.into()) != source.text {
            warnings.push(format!(
                "`grade` uses the course's own course/{name}/lib.rs, without your changes to it."
            ));
        }
        taken.insert(real(&path));
    }
    let compiled: BTreeSet<_> = built.sources().map(real).collect();
    for path in compiled.difference(&taken) {
        let path = path.strip_prefix(real(root)).unwrap_or(path).display();
        warnings.push(format!(
            "`grade` would build this without {path}. It takes the exercise, and the files in the \
             workspace that the code names with `mod`, `#[path]` or an `include` macro."
        ));
    }
    warnings
}

fn read_unlinked(root: &Path, path: &Path) -> Option<FileBytes> {
    let mut inside = path.ancestors().take_while(|place| *place != root);
    path.is_file()
        .then(|| read_plain_file(inside.find(|place| place.is_symlink()).unwrap_or(path)))
}

fn about_crates(workspace: &Workspace, lesson: &Lesson, files: &ExerciseFiles) -> Vec<String> {
    let course = workspace.course();
    let level = course.level(&lesson.level);
    let mut given = level.map_or(Table::new(), |level| level.dependencies.clone());
    given.extend(lesson.script.dependencies.clone());
    course.grading.add_allowed_crates(&mut given);

    let manifest = fs::read_to_string(workspace.manifest(lesson)).unwrap_or_default();
    let manifest = Value::Table(clean(manifest.into()).parse().unwrap_or_default());
    let platforms = manifest.get("target").and_then(Value::as_table);
    let sections = platforms.into_iter().flat_map(Table::values);
    let lists = sections.chain([&manifest]);
    let listed = lists.filter_map(|section| section.get("dependencies")?.as_table());
    let used = listed
        .flatten()
        .filter(|(name, _)| files.mentions(name) && !course.shared.contains_key(*name));
    let warning = |(name, spec): (&String, &Value)| {
        let ask = "or ask your instructor to add it to `allowed_crates`";
        let Some(given) = given.get(name) else {
            return Some(format!(
                "`grade` builds without the crate `{name}`, so this would not compile there. Do without it, {ask}."
            ));
        };
        if let (Some(theirs), Some(ours)) = (series(spec), series(given))
            && theirs != ours
        {
            return Some(format!(
                "`grade` builds with version {ours} of `{name}`, and you have {theirs}. Change it in Cargo.toml, and check again."
            ));
        }
        let feature = features_of(spec).find(|one| !features_of(given).any(|ours| ours == *one))?;
        Some(format!(
            "`grade` does not turn on the feature `{feature}` of `{name}`. Take it out and check again, {ask}."
        ))
    };
    used.filter_map(warning).collect()
}

/// The part of a version that compatible ones share: `1` of `1.0.18`, and `0.9` of `0.9.2`.
fn series(spec: &Value) -> Option<String> {
    let version = spec.get("version").unwrap_or(spec).as_str()?;
    let mut parts = version.trim_start_matches(['^', '=', '~', ' ']).split('.');
    match parts.next()?.parse::<u32>().ok()? {
        0 => Some(format!("0.{}", parts.next()?.parse::<u32>().ok()?)),
        major => Some(major.to_string()),
    }
}
