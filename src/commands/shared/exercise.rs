//! Builds and starts an exercise outside a check.

use anyhow::Result;
use fastrand::Rng;
use tempfile::TempDir;

use crate::{
    check::{self, Failure, Programs},
    course::{Lesson, template::Values},
    program::Launch,
    ui::{self, BuildProgress, transcript::Detail},
    workspace::Workspace,
};

/// What an exercise runs in outside a check: a temporary folder, and the lesson's variables.
pub struct RunEnvironment {
    pub values: Values,
    folder: TempDir,
}

impl RunEnvironment {
    pub fn new(lesson: &Lesson) -> Result<Self> {
        let mut values = check::fresh_values(lesson, &mut Rng::new())?;
        let folder = check::new_folder(&lesson.script, &mut values)?;
        Ok(Self { values, folder })
    }

    pub fn launch(&self, lesson: &Lesson, programs: &Programs) -> Launch {
        let launch = programs.program.clone().in_folder(self.folder.path());
        check::with_env(launch, &lesson.script.env, &self.values)
    }
}

pub fn replicas(lesson: &Lesson) -> usize {
    lesson.script.replicas.unwrap_or(1)
}

/// Builds an exercise for a command that is not a check. `None` once it has shown why it cannot.
pub async fn build(workspace: &Workspace, lesson: &Lesson) -> Result<Option<Programs>> {
    let built = try_build(workspace, lesson).await?;
    let explain = |failure: Failure| {
        ui::note(&ui::check::lesson(lesson, &failure.into(), Detail::Brief));
    };
    Ok(built.map_err(explain).ok())
}

pub async fn try_build(
    workspace: &Workspace,
    lesson: &Lesson,
) -> Result<Result<Programs, Failure>> {
    let building = BuildProgress::default();
    check::build_one(workspace, lesson, &|event| building.show(event)).await
}

pub fn announce(what: &str, launch: &Launch) {
    let env = launch.env.iter();
    let shown = env.filter(|(name, _)| name != "OPENAI_API_KEY");
    let env: Vec<_> = shown
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
        .collect();
    ui::note(&ui::workspace::running(what, &env));
}
