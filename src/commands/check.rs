use std::{ffi::OsString, fs, path::PathBuf};

use anyhow::Result;

use super::{
    Exit,
    shared::checking::{check_and_record, check_and_report},
    shared::context::Context,
};
use crate::{
    check::{self, Programs},
    course::script::Seconds,
    program::{Launch, OrCannot},
    ui::{self, BuildProgress, check::CheckJson, transcript::Detail},
    workspace::{self},
};

#[derive(clap::Args)]
pub struct CheckArgs {
    /// A level, a lesson, a position or an exercise's path [default: the current lesson]
    target: Option<String>,
    /// Check every lesson
    #[arg(long, conflicts_with = "target")]
    all: bool,
    /// Show the whole conversation, the compiler's warnings and any advice
    #[arg(long, short)]
    verbose: bool,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
    /// Also write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Wait this long for start-up and for each reply
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// Check this program, in any language, instead of the exercise. Progress is unchanged
    #[arg(last = true, requires = "target")]
    command: Vec<OsString>,
}

impl CheckArgs {
    fn write_junit(&self, document: impl Fn() -> String) -> Result<()> {
        let Some(path) = &self.junit else {
            return Ok(());
        };
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| fs::write(path, document()));
        written.or_cannot("write", path)
    }
}

pub async fn run(args: CheckArgs) -> Result<Exit> {
    // An earlier run's report must not stand for one that could not finish.
    args.write_junit(ui::junit::unfinished)?;
    let context = Context::find()?;
    if !args.command.is_empty() {
        return check_command(&context, &args).await;
    }
    let lessons = if args.all {
        context.course().lessons.iter().collect()
    } else {
        context.lessons(args.target.as_deref())?
    };
    anyhow::ensure!(!lessons.is_empty(), "there are no lessons to check there");
    let workspace = context.workspace().ok_or_else(workspace::none_here)?;
    if args.json {
        let results = check_and_record(workspace, &lessons, args.timeout, |_, _| {}).await?;
        ui::print_json(&CheckJson::of(&results));
        args.write_junit(|| ui::check::junit(&results))?;
        return Ok(Exit::passed(
            results.iter().all(|(_, outcome)| outcome.passed()),
        ));
    }
    let results =
        check_and_report(workspace, &lessons, Detail::of(args.verbose), args.timeout).await?;
    args.write_junit(|| ui::check::junit(&results))?;
    let failed = results.iter().find(|(_, outcome)| !outcome.passed());
    ui::print(
        &match (failed, context.progress()?.current(context.course())) {
            (Some((lesson, _)), _) => ui::lesson::work_on(lesson, &workspace.answer(lesson)),
            (None, Some(_)) => {
                ui::lesson::directions(&[("Go on with", "workbook next".to_owned())])
            }
            (None, None) => format!("\n{}", ui::lesson::finished(context.course())),
        },
    );
    Ok(Exit::passed(failed.is_none()))
}

async fn check_command(context: &Context, args: &CheckArgs) -> Result<Exit> {
    let lesson = context
        .course()
        .select_one(args.target.as_deref().unwrap_or_default())?;
    let building = BuildProgress::default();
    let program = Launch::relocated(&args.command, &std::env::current_dir()?)?;
    let programs = Programs::around(program, lesson, context.workspace(), &|event| {
        building.show(event)
    })
    .await?;
    drop(building);
    let outcome = check::judge(context.course(), lesson, Ok(programs), args.timeout).await?;
    let exit = Exit::passed(outcome.passed());
    let results = [(lesson, outcome)];
    args.write_junit(|| ui::check::junit(&results))?;
    if args.json {
        ui::print_json(&CheckJson::of(&results));
    } else {
        let [(_, outcome)] = &results;
        ui::print(&ui::check::lesson(
            lesson,
            outcome,
            Detail::of(args.verbose),
        ));
        if !outcome.passed() {
            ui::print(&ui::lesson::directions(&[(
                "The task is in",
                format!("workbook show {}", lesson.id),
            )]));
        }
    }
    Ok(exit)
}
