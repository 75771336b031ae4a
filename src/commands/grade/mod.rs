//! Reruns the course's checks on a class's exercise files.
//!
//! Cargo only ever sees the course's manifests. What touches a learner's code is confined: rustc
//! by [`compile`], and the program by [`conversation`]. Both are this executable, started again
//! with a [`Job`] in its environment.

mod class;
mod compile;
mod confinement;
mod conversation;
mod grader;
mod marks;
mod submission;
mod view;

use std::{
    env,
    fs::{self, File},
    path::{self, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use self::view::export;
pub use self::{
    confinement::{Confinement, probe},
    grader::Grader,
    marks::{Gradebook, Learner, Mark, MarkStatus, Tally},
    submission::Submission,
};
use super::Exit;
use crate::{
    course::{Course, Lesson, script::Seconds},
    program::{BuildEvent, OrCannot},
    ui::{self, BuildProgress},
};

#[derive(clap::Args)]
pub struct GradeArgs {
    /// Each learner's workspace, or a folder with `mcp-workbook` in it
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Grade one level or lesson [default: the whole course]
    #[arg(long, value_name = "TARGET")]
    only: Option<String>,
    /// Your course's folder [default: the course that you are in, or else the built-in one]
    #[arg(long, value_name = "DIR")]
    course: Option<PathBuf>,
    /// Print the results as one JSON document
    #[arg(long)]
    json: bool,
    /// Also write a row for each learner to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Fail an exercise that takes longer than this to compile
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    build_timeout: Seconds,
    /// Do not confine the submissions: they can do anything that you can
    #[arg(long)]
    trust: bool,
}

pub async fn run(args: GradeArgs) -> Result<Exit> {
    let course_folder = match &args.course {
        Some(folder) => Some(path::absolute(folder)?),
        None => crate::workspace::course_here()?,
    };
    let course = Course::open_for_grading(course_folder.as_deref())?;
    // A mistyped target should not wait behind another run's lock.
    select(&course, args.only.as_deref())?;
    let submissions = Submission::all(&args.folders);
    if let Some(first) = submissions.first()
        && let Some(problem) = first.problem()
        && submissions.iter().all(|other| other.problem().is_some())
    {
        bail!(
            "there is no submission in {}: {problem}\n\
             Name each learner's folder, as in `workbook grade class/*`.",
            first.folder.display()
        );
    }
    let secrets = args.folders.iter().chain(&course_folder).cloned();
    let confinement = if args.trust {
        None
    } else {
        Some(Confinement::establish(secrets.collect()).await?)
    };
    for path in args.csv.iter().chain(&args.junit) {
        // Now, and not after an hour's grading.
        let opened = File::options().append(true).create(true).open(path);
        opened.or_cannot("write", path)?;
    }

    let building = BuildProgress::default();
    let progress = |event: BuildEvent| building.show(event);
    let limit = args.build_timeout.into();
    let grader = Grader::open(course, course_folder, confinement, limit, &progress).await?;
    let lessons = select(grader.course(), args.only.as_deref())?;
    let marked = |done, all| building.say(format!("Graded {done} of {all} exercises"));
    let book = class::grade(&grader, &lessons, submissions, &progress, &marked).await?;
    drop(building);

    if args.json {
        ui::print_json(&export::json(&book))
    } else {
        ui::print(&view::class(&book))
    }
    if let Some(path) = &args.csv {
        fs::write(path, export::csv(&book)?).or_cannot("write", path)?;
    }
    if let Some(path) = &args.junit {
        fs::write(path, export::junit(&book)).or_cannot("write", path)?;
    }
    let ungraded = book.count(MarkStatus::Ungraded);
    ensure!(
        ungraded == 0,
        "{} could not be graded\n`--json` gives each reason in full.",
        ui::text::count(ungraded, "exercise")
    );
    Ok(Exit::passed(book.passed()))
}

fn select<'a>(course: &'a Course, target: Option<&str>) -> Result<Vec<&'a Lesson>> {
    let lessons = match target {
        Some(target) => course.select(target)?,
        None => course.lessons.iter().collect(),
    };
    ensure!(!lessons.is_empty(), "there are no lessons to grade there");
    Ok(lessons)
}

/// What this executable does when `grade` has started it.
pub async fn work(job: Result<Job>) -> Result<Exit> {
    match job? {
        Job::Compile(rules) => {
            let words: Vec<_> = env::args().skip(1).collect();
            let compiled = compile::compile(rules, &words).await?;
            ui::note(&compiled.diagnostics);
            return Ok(Exit::passed(compiled.succeeded));
        }
        Job::Converse(request) => ui::print_json(&conversation::converse(request).await?),
        Job::Probe(sandbox) => probe(&sandbox).await?,
    }
    Ok(Exit::Success)
}

const JOB_VARIABLE: &str = "WORKBOOK_GRADE_JOB";

/// Why `grade` has started this executable again.
#[derive(Debug, Serialize, Deserialize)]
pub enum Job {
    Compile(compile::CompileRules),
    Converse(conversation::Request),
    /// Shows that one sandbox can be made inside another.
    Probe(crate::program::Sandbox),
}

impl Job {
    pub fn given() -> Option<Result<Self>> {
        let text = env::var(JOB_VARIABLE).ok()?;
        Some(serde_json::from_str(&text).with_context(|| format!("cannot read {JOB_VARIABLE}")))
    }

    fn as_variable(&self) -> Result<(&'static str, String)> {
        Ok((JOB_VARIABLE, serde_json::to_string(self)?))
    }
}
