//! Plays one lesson on a loopback of its own.
//!
//! The runner, its proxy and its scripted model have to reach the learner's program, and nothing
//! else may. So the whole conversation moves into a worker in a new network namespace, and the
//! worker gives each program that it starts a sandbox inside that.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{
    Job, Mark,
    confinement::{output_of, worker},
};
use crate::{
    check::{self, Programs},
    course::{Course, Lesson},
    program::{Launch, Sandbox},
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    course: Option<PathBuf>,
    lesson: String,
    program: PathBuf,
    servers: HashMap<String, PathBuf>,
    seed: u64,
    sandbox: Sandbox,
}

pub(super) async fn in_worker(
    sandbox: Sandbox,
    course: Option<PathBuf>,
    lesson: &Lesson,
    programs: &Programs,
) -> Result<Mark> {
    let job = Job::Converse(Request {
        course,
        lesson: lesson.id.clone(),
        program: programs.program.program.clone(),
        servers: programs.servers.clone(),
        seed: programs.seed,
        sandbox: sandbox.clone(),
    });
    let mark = output_of(worker(&sandbox, &job)?).await?;
    Ok(serde_json::from_str(&mark)?)
}

/// The work of [`Job::Converse`].
pub async fn converse(request: Request) -> Result<Mark> {
    let course = Course::open_for_grading(request.course.as_deref())?;
    let lesson = course.lesson(&request.lesson);
    let lesson = lesson.context("the lesson has left the course")?;
    let mut sandbox = request.sandbox;
    request.servers.values().for_each(|path| sandbox.show(path));
    let program = Launch {
        sandbox: Some(sandbox),
        ..Launch::new(request.program)
    };
    let programs = Programs::of(program, request.servers, request.seed);
    let outcome = check::judge(&course, lesson, Ok(programs), None).await?;
    Ok(Mark::of(lesson, &outcome))
}
