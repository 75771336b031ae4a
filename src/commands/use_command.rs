use std::env;

use anyhow::{Result, ensure};

use super::{Exit, shared::context};
use crate::{
    course::Lesson,
    ui::{self, style, text},
    workspace::{LessonProgress, Status},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer").required(true))]
pub struct UseArgs {
    /// A level or a lesson
    target: String,
    /// Go back to the exercise file
    #[arg(long, group = "answer")]
    reset: bool,
    /// The command that runs your program, in any language. {lesson} stands for the lesson's id
    #[arg(last = true, group = "answer")]
    command: Vec<String>,
}

pub fn run(args: UseArgs) -> Result<Exit> {
    let workspace = context::open_or_create_workspace(ui::print)?;
    let lessons = workspace.course().select(&args.target)?;
    ensure!(!lessons.is_empty(), "`{}` has no lessons", args.target);
    let answer = |lesson: &&Lesson| {
        workspace
            .own_program(lesson)
            .map(|own| (own.words, own.folder))
    };
    let before: Vec<_> = lessons.iter().map(answer).collect();
    if args.reset {
        workspace.use_exercises(&lessons)?;
    } else {
        workspace.use_command(&lessons, &args.command, &env::current_dir()?)?;
    }
    // A verdict was for the answer that has been replaced.
    context::update_progress(&workspace, |progress| {
        for (lesson, before) in lessons.iter().zip(before) {
            if answer(lesson) != before && progress.status(lesson) == Status::Passed {
                *progress.entry(lesson) = LessonProgress::default();
            }
        }
    })?;
    let rows: Vec<_> = lessons
        .iter()
        .map(|lesson| {
            let answer = match workspace.own_program(lesson) {
                Some(own) => {
                    let words = own.words.iter().map(|word| word.to_string_lossy());
                    words
                        .map(|word| text::shell_word(&word))
                        .collect::<Vec<_>>()
                        .join(" ")
                }
                None => text::path(&workspace.exercise(lesson)),
            };
            vec![lesson.id.clone(), style::code(answer)]
        })
        .collect();
    let table = text::indent(&text::columns(&rows), "  ");
    let next = ui::lesson::directions(&[("Go on with", "workbook next".to_owned())]);
    ui::print(&format!("Your answers are now:\n{table}{next}"));
    Ok(Exit::Success)
}
