//! Builds and starts the course's server or an exercise, and compares the eras on it.

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use super::{BothEras, Comparison, Converser, Plan, Remedies, Subject, words};
use crate::{
    check::{self, Programs},
    client::{Cluster, Timeouts},
    commands::shared::exercise::RunEnvironment,
    course::Lesson,
    program::{BuildEvent, Builder, Executable, Launch},
    protocol::{Era, Fault, Headers},
    wire::{Endpoint, Routing, Secrets},
    workspace::Workspace,
};

/// A server that has been built, and what a comparison does with it.
pub struct LocalServer {
    pub plan: Plan,
    pub headers: Headers,
    pub timeouts: Timeouts,
    subject: Subject,
    handle: Option<String>,
    launch: Launch,
    cluster: Cluster,
    secrets: Secrets,
    /// The program, its folder and the servers beside it last as long as these.
    _of_lesson: Option<(Programs, RunEnvironment)>,
    _of_course: Option<(Executable, TempDir)>,
}

impl LocalServer {
    /// The lesson's exercise must be an HTTP server.
    pub async fn of_lesson(lesson: &Lesson, programs: Programs) -> Result<Self> {
        let script = &lesson.script;
        let mut environment = RunEnvironment::new(lesson)?;
        let cluster = environment.start_servers(lesson, &programs).await?;
        let token = environment.authorization(lesson);
        Ok(Self {
            plan: Plan::of_lesson(script, &environment.values),
            headers: Headers::from_iter(token.map(|token| ("authorization".to_owned(), token))),
            timeouts: check::timeouts(script),
            subject: Subject::Lesson(lesson.id.clone()),
            handle: script.handle.clone(),
            launch: environment.launch(lesson, &programs),
            cluster,
            secrets: Secrets::default(),
            _of_lesson: Some((programs, environment)),
            _of_course: None,
        })
    }

    pub async fn of_course(workspace: &Workspace, progress: &dyn Fn(BuildEvent)) -> Result<Self> {
        let name = workspace.course().compare_server.as_deref().context(
            "this course names no `compare_server`\n\
             Give a lesson that is an HTTP server, or `--url URL`.",
        )?;
        let missing = || format!("the course has no server `{name}`");
        let binary = workspace.server_binary(name).with_context(missing)?;
        let builder = Builder::open(workspace.root(), progress).await?;
        let mut built = builder.build_all(vec![binary.clone()]).await?;
        let built = built.remove(&binary).with_context(missing)?;
        let executable = built.map_err(|error| error.of_course_server(name))?;
        let folder = tempfile::tempdir()?;
        Ok(Self {
            plan: Plan::of_course(workspace.course()),
            headers: Headers::new(),
            timeouts: Timeouts::default(),
            subject: Subject::CourseServer(name.to_owned()),
            handle: None,
            launch: Launch::new(&executable.path).in_folder(folder.path()),
            cluster: Cluster::default(),
            secrets: Secrets::default(),
            _of_lesson: None,
            _of_course: Some((executable, folder)),
        })
    }

    /// The inner error is the server's own: it did not start, or it speaks neither era.
    pub async fn compare(mut self, replicas: usize) -> Result<Result<Comparison>> {
        let why = match self.run(replicas).await {
            Ok(comparison) if comparison.found_an_era() => return Ok(Ok(comparison)),
            Ok(comparison) => words::no_era(&comparison),
            Err(error) => {
                let fault: Fault = error.downcast()?;
                format!("{} did not start\n{fault}", self.subject.name())
            }
        };
        self.cluster.stop().await;
        let printed = self.secrets.hide(&words::server_output(&self.cluster.logs));
        Ok(Err(anyhow!(why + &printed)))
    }

    async fn run(&mut self, replicas: usize) -> Result<Comparison> {
        let subject = self.subject.clone();
        let mut converser = self.restart(replicas, Routing::InTurn).await?;
        let mut comparison = converser.compare(subject, replicas).await?;
        if replicas > 1 && comparison.went_through() {
            let is_stateful = matches!(self.plan, Plan::Stateful(_));
            if is_stateful && comparison.eras.modern.first_failure().is_some() {
                let mut converser = self.restart(1, Routing::InTurn).await?;
                let alone = converser.converse(Era::Modern).await?;
                comparison.lost_state = alone.fault.is_none() && alone.first_failure().is_none();
            }
            comparison.remedies = Some(Remedies {
                sticky: self.with_sticky_sessions(replicas, false).await?,
                killed: self.with_sticky_sessions(replicas, true).await?,
            });
        }
        self.cluster.stop().await;
        Ok(comparison)
    }

    async fn with_sticky_sessions(&mut self, replicas: usize, kills: bool) -> Result<BothEras> {
        let mut converse = async |era| {
            let mut converser = self.restart(replicas, Routing::Sticky).await?;
            converser.kills = kills;
            converser.converse(era).await
        };
        Ok(BothEras {
            modern: converse(Era::Modern).await?,
            legacy: converse(Era::Legacy).await?,
        })
    }

    async fn restart(&mut self, replicas: usize, routing: Routing) -> Result<Converser<'_>> {
        self.cluster.stop().await;
        let url = self
            .cluster
            .start(&self.launch, replicas, self.timeouts.startup)
            .await?;
        self.cluster.route(routing);
        let endpoint = Endpoint::new(url).with_headers(self.headers.clone());
        self.secrets = endpoint.secrets.clone();
        let mut converser = Converser::new(endpoint, &self.plan, self.timeouts, &mut self.cluster);
        converser.handle = self.handle.as_deref();
        Ok(converser)
    }
}
