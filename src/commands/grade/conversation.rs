//! Plays one lesson on a loopback of its own.
//!
//! The runner, its proxy and its scripted model have to reach the learner's program, and nothing
//! else may. So the whole conversation moves into a worker in a new network namespace, and the
//! worker gives each program that it starts a sandbox inside that.

use std::{collections::HashMap, fs, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    Confinement, Job, Mark,
    confinement::{output_within, worker},
};
use crate::{
    check::{self, Programs},
    course::{Course, Lesson},
    program::{Launch, Sandbox, UsageLimits},
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    course: Option<PathBuf>,
    lesson: String,
    program: PathBuf,
    servers: HashMap<String, PathBuf>,
    stand_in: Option<PathBuf>,
    /// A file with the exercise's text, which explanations quote.
    source: PathBuf,
    seed: u64,
    sandbox: Sandbox,
}

pub(super) async fn in_worker(
    confinement: &Confinement,
    course: Option<PathBuf>,
    lesson: &Lesson,
    programs: &Programs,
) -> Result<Mark> {
    let sandbox = confinement.for_programs();
    let source = tempfile::NamedTempFile::with_prefix("workbook-")?;
    fs::write(&source, programs.source.as_deref().unwrap_or_default())?;
    let job = Job::Converse(Request {
        course,
        lesson: lesson.id.clone(),
        program: programs.program.program.clone(),
        servers: programs.servers.clone(),
        stand_in: programs.stand_in.clone(),
        source: source.path().to_owned(),
        seed: programs.seed,
        sandbox: sandbox.clone(),
    });
    let limits = UsageLimits {
        memory: confinement.memory,
        folder: None,
    };
    let temporary = tempfile::TempDir::with_prefix("workbook-")?;
    match output_within(worker(&sandbox, &job, temporary.path())?, &limits).await? {
        Ok(mark) => Ok(serde_json::from_str(&mark)?),
        Err(excess) => Ok(Mark::over_a_limit(lesson, &excess)),
    }
}

/// The work of [`Job::Converse`].
pub async fn converse(request: Request) -> Result<Mark> {
    let course = Course::open_for_grading(request.course.as_deref())?;
    let lesson = course.lesson(&request.lesson);
    let lesson = lesson.context("the lesson has left the course")?;
    let program = Launch {
        sandbox: Some(request.sandbox),
        ..Launch::new(request.program)
    };
    let mut programs = Programs::of(program, request.servers, request.seed);
    programs.stand_in = request.stand_in;
    programs.source = Some(fs::read_to_string(request.source)?);
    let outcome = check::judge(&course, lesson, Ok(programs), None).await?;
    Ok(Mark::of(lesson, &outcome))
}
