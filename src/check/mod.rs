//! The check path: build an exercise, play its script, and compare what was seen with the snapshot.

mod actions;
mod answer;
mod browser;
mod client;
mod credentials;
pub mod exercise_files;
mod failed_step;
mod folder;
mod follow_up;
mod hand_in;
pub mod location;
mod logs;
mod model;
mod observe;
mod outcome;
mod play;
mod relay;
mod running;
mod servers;
mod shutdown;
mod snapshot;
pub mod view;

use std::{
    collections::HashMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::{Result, anyhow};
use futures_util::{StreamExt, TryStreamExt, stream};
use xxhash_rust::xxh3::xxh3_64;

pub use self::{
    client::ClientSetup,
    failed_step::{FailedStep, Mismatch},
    folder::new_folder,
    observe::{ABSENT, contains_text, matches, varying_bits},
    outcome::{Difference, Failure, ModelRequest, Outcome, StepRecord},
    play::{fresh_values, play, prepare},
    relay::STAND_IN_SOURCE,
    running::{Prepared, timeouts, with_env},
    servers::CourseServers,
    snapshot::{Observed, Snapshot, same},
};
use crate::{
    course::{Course, Lesson, script::Seconds},
    program::{Binary, BuildEvent, Builder, CompileError, Diagnostic, Executable, Launch},
    workspace::{Workspace, exercise_path},
};

/// How many lessons' conversations run at once. Most of their time is spent waiting.
pub const CONCURRENT_CONVERSATIONS: usize = 4;

/// The programs that a lesson's conversation needs.
#[derive(Debug, Clone)]
pub struct Programs {
    pub program: Launch,
    /// Course servers, by source name.
    pub servers: HashMap<String, PathBuf>,
    /// What a confined client starts in place of a stdio server.
    pub stand_in: Option<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    /// The exercise's text, if the program was built from it.
    pub source: Option<String>,
    /// Decides the fresh values. It changes when the program does, so they cannot be hard-coded.
    pub seed: u64,
    /// The paths above last as long as these do.
    built: Vec<Executable>,
}

impl Programs {
    /// Programs that something else keeps in place.
    pub fn of(program: Launch, servers: HashMap<String, PathBuf>, seed: u64) -> Self {
        Self {
            seed,
            program,
            servers,
            stand_in: None,
            warnings: Vec::new(),
            source: None,
            built: Vec::new(),
        }
    }

    /// A program that was not built from the exercise, with the servers that the lesson needs.
    pub async fn around(
        program: Launch,
        lesson: &Lesson,
        workspace: Option<&Workspace>,
        progress: &dyn Fn(BuildEvent),
    ) -> Result<Self> {
        let mut built = HashMap::new();
        if let Some(workspace) = workspace
            && !lesson.script.servers.is_empty()
        {
            workspace.course().ensure_playable(lesson)?;
            let builder = Builder::open(workspace.root(), progress).await?;
            built = builder
                .build_all(server_binaries(workspace, lesson))
                .await?;
        }
        Self::of_command(program, lesson, workspace, &built)
    }

    fn of_command(
        program: Launch,
        lesson: &Lesson,
        workspace: Option<&Workspace>,
        built: &Built,
    ) -> Result<Self> {
        let seed = seed_of_command(&program);
        Self::of(program, HashMap::new(), seed).with_servers(lesson, workspace, built)
    }

    fn with_servers(
        mut self,
        lesson: &Lesson,
        workspace: Option<&Workspace>,
        built: &Built,
    ) -> Result<Self> {
        for server in lesson.script.servers.values() {
            let workspace = workspace.ok_or_else(crate::workspace::none_here)?;
            let executable = workspace
                .server_binary(&server.source)
                .and_then(|binary| built.get(&binary))
                .ok_or_else(|| anyhow!("the course has no server `{}`", server.source))?
                .clone()
                .map_err(|error| error.of_course_server(&server.source))?;
            self.servers
                .insert(server.source.clone(), executable.path.clone());
            self.built.push(executable);
        }
        Ok(self)
    }
}

/// From the start of each file that the command names, so that a copy of it meets the same values.
fn seed_of_command(launch: &Launch) -> u64 {
    let mut bytes = Vec::new();
    let paths = launch.args.iter().map(Path::new).chain([&*launch.program]);
    for path in paths.filter(|path| path.is_file()) {
        let _ = File::open(path).and_then(|file| file.take(1 << 20).read_to_end(&mut bytes));
    }
    xxh3_64(&bytes)
}

type Built = HashMap<Binary, Result<Executable, CompileError>>;

fn server_binaries(workspace: &Workspace, lesson: &Lesson) -> Vec<Binary> {
    let servers = lesson.script.servers.values();
    servers
        .filter_map(|server| workspace.server_binary(&server.source))
        .collect()
}

/// Builds the lessons' exercises as they stand, or takes the programs that `use` has named.
pub async fn build(
    workspace: &Workspace,
    builder: &Builder<'_>,
    lessons: &[&Lesson],
) -> Result<Vec<Result<Programs, Failure>>> {
    for lesson in lessons {
        workspace.course().ensure_playable(lesson)?;
    }
    let binaries = lessons.iter().flat_map(|lesson| {
        let mut binaries = server_binaries(workspace, lesson);
        if workspace.own_program(lesson).is_none() && workspace.exercise(lesson).is_file() {
            binaries.push(workspace.binary(lesson));
        }
        binaries
    });
    let built = builder.build_all(binaries.collect()).await?;
    let programs = |lesson: &&Lesson| match built.get(&workspace.binary(lesson)).cloned() {
        None if let Some(own) = workspace.own_program(lesson) => match own.missing_file() {
            Some(file) => Ok(Err(Failure::MissingProgram(file.to_owned()))),
            None => Programs::of_command(own.launch()?, lesson, Some(workspace), &built).map(Ok),
        },
        None => Ok(Err(Failure::MissingFile)),
        Some(Err(error)) => Ok(Err(Failure::Compile(error))),
        Some(Ok(executable)) => {
            let source = workspace.read_exercise(lesson);
            let seed = xxh3_64(source.as_deref().unwrap_or_default().as_bytes());
            let programs = Programs::of(Launch::new(&executable.path), HashMap::new(), seed);
            let mut programs = programs.with_servers(lesson, Some(workspace), &built)?;
            programs.warnings.clone_from(&executable.warnings);
            programs.source = source;
            programs.built.push(executable);
            Ok(Ok(programs))
        }
    };
    lessons.iter().map(programs).collect()
}

/// Builds one exercise.
pub async fn build_one(
    workspace: &Workspace,
    lesson: &Lesson,
    progress: &dyn Fn(BuildEvent),
) -> Result<Result<Programs, Failure>> {
    let builder = Builder::open(workspace.root(), progress).await?;
    Ok(build(workspace, &builder, &[lesson]).await?.remove(0))
}

/// Plays a lesson against what was built, and gives the verdict.
pub async fn judge(
    course: &Course,
    lesson: &Lesson,
    programs: Result<Programs, Failure>,
    timeout: Option<Seconds>,
) -> Result<Outcome> {
    course.ensure_playable(lesson)?;
    let snapshot = Snapshot::of(lesson)?;
    match programs {
        Ok(programs) => play::play_all(lesson, &programs, &snapshot, timeout).await,
        Err(failure) => Ok(failure.into()),
    }
}

/// Checks the lessons' exercises, and hands over each outcome in order. One package's
/// conversations run while the next package builds.
pub async fn check<'a>(
    workspace: &Workspace,
    lessons: &[&'a Lesson],
    timeout: Option<Seconds>,
    progress: &dyn Fn(BuildEvent),
    mut done: impl FnMut(&'a Lesson, Outcome) -> Result<()>,
) -> Result<()> {
    let packages =
        lessons.chunk_by(|a, b| workspace.binary(a).package == workspace.binary(b).package);
    let builds = stream::iter(packages).then(|lessons| async move {
        let builder = Builder::open(workspace.root(), progress).await?;
        let builds = build(workspace, &builder, lessons).await?;
        builder.trim_caches();
        anyhow::Ok(stream::iter(lessons.iter().zip(builds).map(anyhow::Ok)))
    });
    let outcomes = builds
        .try_flatten()
        .map_ok(|(lesson, programs)| async move {
            let outcome = judge_current(workspace, lesson, programs, timeout, progress).await?;
            Ok((*lesson, outcome))
        });
    let mut outcomes = pin!(outcomes.try_buffered(CONCURRENT_CONVERSATIONS));
    while let Some((lesson, outcome)) = outcomes.try_next().await? {
        done(lesson, outcome)?;
    }
    Ok(())
}

/// Starts again if a source changes during the conversation, so that the verdict is of the files
/// as they are when it is given.
async fn judge_current(
    workspace: &Workspace,
    lesson: &Lesson,
    mut programs: Result<Programs, Failure>,
    timeout: Option<Seconds>,
    progress: &dyn Fn(BuildEvent),
) -> Result<Outcome> {
    for _ in 0..4 {
        let built = programs
            .as_ref()
            .map_or(Vec::new(), |programs| programs.built.clone());
        let mut outcome = judge(workspace.course(), lesson, programs, timeout).await?;
        if built.iter().all(Executable::is_current) {
            // The course's servers come before the exercise.
            outcome.hand_in_warnings = hand_in::warnings(workspace, lesson, built.last());
            return Ok(outcome);
        }
        programs = build_one(workspace, lesson, progress).await?;
    }
    Err(anyhow!(
        "the files kept changing while they were checked\n\
         Run this again when nothing is writing to them."
    ))
}

/// Builds each source as its lesson's exercise, in a scratch workspace. Every version of a lesson
/// goes through the same file, so the compiler can reuse its work on the one before.
pub async fn build_sources(
    builder: &Builder<'_>,
    scratch: &Workspace,
    sources: &[(&Lesson, &str)],
) -> Result<Vec<Result<Programs, Failure>>> {
    scratch.follow_course()?;
    for (lesson, source) in sources {
        scratch.put(&exercise_path(lesson), source)?;
    }
    let lessons: Vec<_> = sources.iter().map(|(lesson, _)| *lesson).collect();
    build(scratch, builder, &lessons).await
}
