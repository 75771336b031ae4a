//! What `watch` and `web` both do between saves: a check that can be dropped, and a build ahead.

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use tokio::sync::watch;

use crate::{
    check::{self, Outcome},
    course::Lesson,
    program::{self, BuildEvent},
    workspace::{Hints, Progress, Status, Workspace},
};

/// What a build is doing, if it is one that takes a while.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Activity {
    Waiting,
    Downloading,
    Compiling(String),
}

impl Activity {
    pub fn of(event: BuildEvent) -> Option<Self> {
        match event {
            BuildEvent::Waiting => Some(Self::Waiting),
            BuildEvent::Downloading => Some(Self::Downloading),
            BuildEvent::Compiling {
                name,
                is_dependency,
            } => is_dependency.then(|| Self::Compiling(name.to_owned())),
        }
    }
}

/// The build of later levels' dependencies, by the package that it has reached.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Background {
    #[default]
    Idle,
    Building(String, Activity),
    Failed(String),
}

/// Dropping it kills its cargo and the learner's program.
pub type RunningCheck<'a> = LocalBoxFuture<'a, Result<Outcome>>;

pub fn start_check<'a>(
    workspace: &'a Workspace,
    lesson: &'a Lesson,
    activity: &'a watch::Sender<Option<Activity>>,
) -> RunningCheck<'a> {
    activity.send_replace(None);
    Box::pin(async move {
        let mut verdict = None;
        let show = |event: BuildEvent| publish(activity, Activity::of(event));
        check::check(workspace, &[lesson], None, &show, |_, outcome| {
            verdict = Some(outcome);
            Ok(())
        })
        .await?;
        verdict.context("the check gave no verdict")
    })
}

/// Hints outlast a compile error, but not their step.
pub fn drop_stale_hints(hints: &mut Option<Hints>, lesson: &Lesson, outcome: &Outcome) {
    let failed = outcome.failed_step(lesson);
    hints.take_if(|hints| outcome.passed() || failed.is_some_and(|step| step.name != hints.step));
}

/// One exercise of each package that has lessons left, in the order that they will be needed.
pub async fn prebuild(
    workspace: &Workspace,
    progress: &Progress,
    state: &watch::Sender<Background>,
) {
    let mut built = Vec::new();
    for lesson in &workspace.course().lessons {
        let binary = workspace.binary(lesson);
        let package = &binary.package;
        if built.contains(package)
            || progress.status(lesson) == Status::Passed
            || !workspace.exercise(lesson).is_file()
            || workspace.own_program(lesson).is_some()
        {
            continue;
        }
        let show = |event: BuildEvent| match Activity::of(event) {
            None | Some(Activity::Waiting) => {}
            Some(activity) => publish(state, Background::Building(package.clone(), activity)),
        };
        if program::prebuild(workspace.root(), &binary, &show)
            .await
            .is_err()
        {
            // The check that needs these crates will try again, and say what is wrong.
            return publish(state, Background::Failed(package.clone()));
        }
        built.push(binary.package);
    }
    publish(state, Background::Idle);
}

/// Wakes the listeners only for a change.
pub fn publish<T: PartialEq>(state: &watch::Sender<T>, news: T) {
    if *state.borrow() != news {
        state.send_replace(news);
    }
}
