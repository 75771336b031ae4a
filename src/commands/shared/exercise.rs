//! Builds and starts an exercise outside a check.

use anyhow::Result;
use fastrand::Rng;
use tempfile::TempDir;

use crate::{
    check::{self, CourseServers, Failure, Programs},
    client::Cluster,
    course::{
        Lesson,
        template::{Values, placeholders},
    },
    program::Launch,
    ui::{self, BuildProgress, transcript::Detail},
    workspace::Workspace,
};

/// What an exercise runs in outside a check: a temporary folder, the lesson's variables, and the
/// course's servers.
pub struct RunEnvironment {
    pub values: Values,
    pub servers: CourseServers,
    folder: TempDir,
}

impl RunEnvironment {
    pub fn new(lesson: &Lesson) -> Result<Self> {
        let mut values = check::fresh_values(lesson, &mut Rng::new())?;
        let folder = check::new_folder(&lesson.script, &mut values)?;
        let servers = CourseServers::default();
        Ok(Self {
            values,
            servers,
            folder,
        })
    }

    /// Once, before `launch`. An HTTP exercise must be started in the cluster that this gives.
    pub async fn start_servers(&mut self, lesson: &Lesson, programs: &Programs) -> Result<Cluster> {
        let prepared = check::prepare(lesson, programs, self.values.clone()).await?;
        (self.values, self.servers) = (prepared.values, prepared.servers);
        self.folder = prepared.folder;
        Ok(prepared.cluster)
    }

    /// The `Authorization` header's value that the lesson's check mostly sends.
    pub fn authorization(&self, lesson: &Lesson) -> Option<String> {
        let header = self.values.fill_text(lesson.script.usual_authorization()?);
        let is_whole = placeholders(&header).next().is_none();
        is_whole.then_some(header)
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
