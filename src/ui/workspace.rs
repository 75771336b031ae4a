//! What happened to the learner's files.

use std::path::Path;

use super::{style, text};
use crate::{
    course::Lesson,
    workspace::{Notice, Undone},
};

pub fn created(root: &Path) -> String {
    let root = style::code(text::path(root));
    format!("Created the workspace {root}. Open that folder in your editor.\n")
}

pub fn follows(course: &Path) -> String {
    let course = style::code(text::path(course));
    format!("It follows the course in {course}, so leave that folder where it is.\n")
}

pub fn notice(notice: &Notice) -> String {
    let said = match notice {
        Notice::Added(id) => format!("{id} is a new lesson."),
        Notice::Refreshed(id) => format!("{id} has a new starter. You had not edited the old one."),
        Notice::Kept(id) => format!(
            "{id} has a new starter. Your file is unchanged; `workbook reset {id}` takes the new one."
        ),
        Notice::Moved { lesson, to } => {
            format!("{lesson} has moved, and your file with it, to {to}.")
        }
        Notice::Renamed { from, to } => {
            format!("{from} is now called {to}. Your file and your progress have gone with it.")
        }
        Notice::TwoFiles { unused, used } => format!(
            "A lesson was renamed, and you have work under both names. {} is what counts now, and \
             {} is kept.",
            text::path(used),
            text::path(unused)
        ),
        Notice::Ignored(rules) => format!(
            "{} ignores `mcp-workbook`, so Git commits none of the work there, and `git clean -x` \
             deletes it. Remove that line.",
            text::path(rules)
        ),
        Notice::Follows(course) => {
            format!(
                "This workspace now follows the course in {}.",
                text::path(course)
            )
        }
        Notice::Removed(id) => {
            format!("{id} is no longer in the course. Its file and its progress are kept.")
        }
        Notice::Replaced { file, kept_as } => format!(
            "{} now follows the course. What it held before is saved in {}.",
            text::path(file),
            text::path(kept_as)
        ),
        Notice::ReadOnly => {
            "This workspace is read-only, so it has not been brought up to date.".to_owned()
        }
        Notice::Damaged { file, kept_as } => format!(
            "{} was damaged, and is kept as {}. Your exercises are untouched: `workbook check --all` \
             records your progress again.",
            text::path(file),
            text::path(kept_as)
        ),
    };
    format!("{} {said}\n", style::caution("note:"))
}

pub fn reset(lesson: &Lesson, exercise: &Path, backup: Option<&Path>) -> String {
    let done = style::code(text::path(exercise)) + " is the starter again.\n";
    let Some(backup) = backup.map(text::path) else {
        return done;
    };
    let undo = [("Undo", format!("workbook reset {} --undo", lesson.id))];
    format!("{done}Your work is saved in {backup}.\n") + &super::lesson::directions(&undo)
}

pub fn undone(lesson: &Lesson, exercise: &Path, undone: &Undone) -> String {
    let (exercise, restored) = (text::path(exercise), text::path(&undone.restored));
    let mut said = style::code(exercise) + &format!(" has your work again, from {restored}.\n");
    if let Some(backup) = &undone.displaced {
        let backup = text::path(backup);
        said += &format!("What you wrote since the reset is saved in {backup}.\n");
    }
    if undone.has_more {
        let again = format!("workbook reset {} --undo", lesson.id);
        said += &super::lesson::directions(&[("Another backup", again)]);
    }
    said
}

/// What `run` has started. It goes to stderr, since stdout is the program's.
pub fn running(what: &str, env: &[(String, String)]) -> String {
    let env = env
        .iter()
        .map(|(name, value)| format!("  {name}={}\n", text::shell_word(value)));
    let lines = text::wrap(what, text::width()) + &env.collect::<String>();
    text::indent(&lines, &style::quiet("workbook: "))
}
