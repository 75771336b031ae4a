//! The server at the other end: how it is built, started and reached.

use anyhow::{Context, Result, bail, ensure};

use crate::{
    check::Programs,
    client::{Client, Cluster, Target, Timeouts},
    commands::shared::exercise::{self, RunEnvironment},
    course::{Lesson, script::ProgramKind},
    diagnosis::Audience,
    program::{Launch, Log},
    protocol::Era,
    wire::Endpoint,
    workspace::Workspace,
};

/// Stands for the address of an exercise's server until it has one.
const NOT_YET_LISTENING: &str = "http://127.0.0.1:0/mcp";

#[derive(Default)]
pub struct ReplServer<'a> {
    /// `None` on stdio.
    pub endpoint: Option<Endpoint>,
    /// One for each process.
    pub logs: Vec<Log>,
    launch: Option<Launch>,
    pub cluster: Cluster,
    exercise: Option<ServedExercise<'a>>,
}

struct ServedExercise<'a> {
    workspace: &'a Workspace,
    lesson: &'a Lesson,
    /// It outlasts a reload, so a token stays good and a database stays full.
    environment: RunEnvironment,
    /// The program lasts as long as this does.
    programs: Option<Programs>,
}

impl<'a> ReplServer<'a> {
    pub fn audience(&self) -> Audience {
        let lesson = self.exercise.as_ref().map(|served| served.lesson);
        Audience {
            may_use_sdk: lesson.is_none_or(|lesson| crate::explain::uses_sdk(lesson, None)),
            is_http: self.endpoint.is_some(),
            ..Audience::of(self.launch.as_ref())
        }
    }

    pub fn of(target: Target) -> Self {
        let mut server = Self::default();
        match target {
            Target::Stdio(launch) => server.launch = Some(launch),
            Target::Http(endpoint) => server.endpoint = Some(endpoint),
        }
        server
    }

    pub fn exercise(
        workspace: &'a Workspace,
        lesson: &'a Lesson,
        headers: &[String],
    ) -> Result<Self> {
        let id = &lesson.id;
        workspace.course().ensure_playable(lesson)?;
        let environment = RunEnvironment::new(lesson)?;
        let mut server = match lesson.script.program {
            ProgramKind::Client => bail!(
                "{id} is a client, and so is the repl: it needs a server to talk to\n\
                 `workbook run {id}` runs your client. `workbook repl LESSON` opens another lesson."
            ),
            ProgramKind::StdioServer => {
                ensure!(
                    headers.is_empty(),
                    "{id} is a stdio server, and stdio has no headers\nLeave out --header."
                );
                Self::default()
            }
            ProgramKind::HttpServer => {
                let mut endpoint = Endpoint::parse(NOT_YET_LISTENING, &[])?;
                endpoint.headers = Endpoint::parse_headers(headers)?;
                Self::of(Target::Http(endpoint))
            }
        };
        server.exercise = Some(ServedExercise {
            workspace,
            lesson,
            environment,
            programs: None,
        });
        Ok(server)
    }

    /// False once it has shown why the exercise does not build. The last good build then stays.
    pub async fn build(&mut self) -> Result<bool> {
        let Some(exercise) = &mut self.exercise else {
            return Ok(true);
        };
        let Some(programs) = exercise::build(exercise.workspace, exercise.lesson).await? else {
            return Ok(false);
        };
        if exercise.programs.is_none() {
            let environment = &mut exercise.environment;
            self.cluster = environment
                .start_servers(exercise.lesson, &programs)
                .await?;
            // Not before, since a header may name a token that a course server issues.
            if let Some(endpoint) = &mut self.endpoint {
                for (name, value) in endpoint.headers.clone() {
                    endpoint.set_header(name, environment.values.fill_text(&value));
                }
            }
        }
        let launch = exercise.environment.launch(exercise.lesson, &programs);
        if exercise.programs.replace(programs).is_none() {
            let what = match exercise::replicas(exercise.lesson) {
                1 => String::new(),
                replicas => format!(", as {replicas} replicas behind a round-robin proxy"),
            };
            let script = &exercise.lesson.script;
            let header = script
                .usual_authorization()
                .filter(|_| script.has_public_address());
            let token =
                header.map(|header| format!(" For a token, type:\nheader Authorization: {header}"));
            let (id, token) = (&exercise.lesson.id, token.unwrap_or_default());
            exercise::announce(&format!("Running {id}{what}.{token}"), &launch);
        }
        self.launch = Some(launch);
        Ok(true)
    }

    /// On stdio each connection is a new process. An HTTP server is started only if it is down.
    pub async fn connect(&mut self, era: Era, timeouts: Timeouts) -> Result<Client> {
        let launch = self.launch.as_ref();
        let launch =
            launch.context("the exercise does not build\nMend it, and then type `reload`.");
        let Some(endpoint) = &mut self.endpoint else {
            let client = Client::new(&Target::Stdio(launch?.clone()), era, timeouts)?;
            self.logs = vec![client.log.clone()];
            return Ok(client);
        };
        if let Some(exercise) = &self.exercise {
            let replicas = exercise::replicas(exercise.lesson);
            let limit = timeouts.startup;
            let started = self.cluster.start(launch?, replicas, limit).await;
            self.logs.clone_from(&self.cluster.logs);
            endpoint.url = started?;
        }
        Client::new(&Target::Http(endpoint.clone()), era, timeouts)
    }

    /// Sets `Name: value`, or removes `Name:`.
    pub fn set_header(&mut self, header: &str) -> Result<()> {
        let Some(endpoint) = &mut self.endpoint else {
            bail!("this is stdio, which has no headers");
        };
        let header = match &self.exercise {
            Some(exercise) => exercise.environment.values.fill_text(header),
            None => header.to_owned(),
        };
        let given = Endpoint::parse_headers(&[header]).ok();
        for (name, value) in given.context("write it as `header Name: value`")? {
            if value.is_empty() {
                endpoint.headers.shift_remove(&name);
            } else {
                endpoint.set_header(name, value);
            }
        }
        Ok(())
    }
}
