//! Runs a learner's client, with course servers, the browser and the scripted model beside it.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::{
    CourseServers, Failure, ModelRequest, Programs, StepRecord,
    actions::StepView,
    browser::Browser,
    model::ScriptedModel,
    relay::{MAX_RECORD_BYTES, NO_FILE, ServerRelay},
    running::{RunningLesson, with_env},
    view,
};
use crate::{
    course::{
        script::{Run, Script, Step, Transport},
        template::Values,
    },
    program::{Launch, Log, Process},
    protocol::{
        Exchange, Fault, Party,
        size::{MB, Room},
    },
};

/// Everything that stands around a client while it runs.
pub struct ClientSetup {
    /// The client, with its arguments and the addresses of the rest.
    pub launch: Launch,
    recorder: Option<Recorder>,
    model: Option<ScriptedModel>,
}

enum Recorder {
    /// The client starts this server itself, and the server writes down what it reads.
    Stdio(NamedTempFile),
    /// A confined client must not be able to write that record.
    Relayed(ServerRelay),
}

impl ClientSetup {
    pub async fn start(
        script: &Script,
        run: &Run,
        programs: &Programs,
        client: Launch,
        values: &Values,
        servers: &mut CourseServers,
    ) -> Result<Self> {
        let mut launch = with_env(client, &run.env, values);
        let args = run.args.iter().map(|arg| values.fill_text(arg).into());
        launch.args.extend(args);
        for name in &run.beside {
            let env = run.server_env.get(name);
            servers
                .start(name, env, script, programs, &launch, values)
                .await?;
        }
        let mut recorder = None;
        if let Some(name) = &run.server {
            let server = script.servers.get(name);
            let server = server.with_context(|| format!("there is no [server.{name}]"))?;
            let program = &programs.servers[&server.source];
            let env = run.server_env.get(name);
            recorder = match server.transport {
                Transport::Http => {
                    let url = servers
                        .start(name, env, script, programs, &launch, values)
                        .await?;
                    launch = launch.env("MCP_URL", url.as_str());
                    None
                }
                Transport::Stdio if launch.sandbox.is_some() => {
                    let stand_in = programs.stand_in.as_ref();
                    let stand_in = stand_in.context("nothing stands in for the server")?;
                    let relay = ServerRelay::start(program.clone(), &launch).await?;
                    if let Some(sandbox) = &mut launch.sandbox {
                        sandbox.show_as(stand_in, &relay.path);
                    }
                    launch = with_env(launch, &server.env, values)
                        .env("MCP_SERVER", &relay.path)
                        .env("MCP_RECORD", NO_FILE);
                    Some(Recorder::Relayed(relay))
                }
                Transport::Stdio => {
                    let record = NamedTempFile::with_prefix("workbook-")?;
                    launch = with_env(launch, &server.env, values)
                        .env("MCP_SERVER", program)
                        .env("MCP_RECORD", record.path());
                    Some(Recorder::Stdio(record))
                }
            };
        }
        // A stdio server gets its variables by way of the client.
        if let Some(env) = run
            .server
            .as_ref()
            .and_then(|name| run.server_env.get(name))
            && recorder.is_some()
        {
            launch = with_env(launch, env, values);
        }
        let mut model = None;
        if !run.model.is_empty() {
            let record = match &recorder {
                Some(Recorder::Stdio(file)) => Some(file.path().to_owned()),
                _ => None,
            };
            let scripted = ScriptedModel::start(run.model.clone(), values.clone(), record).await?;
            launch = model.insert(scripted).introduce_to(launch);
        }
        Ok(Self {
            launch,
            recorder,
            model,
        })
    }

    /// What a stdio server was sent.
    fn recording(&self, to_model: &[ModelRequest]) -> Result<Vec<Exchange>> {
        Ok(match &self.recorder {
            Some(Recorder::Stdio(record)) => overheard(File::open(record.path())?, to_model),
            Some(Recorder::Relayed(relay)) => overheard(&relay.record()[..], to_model),
            None => Vec::new(),
        })
    }
}

/// A record has no times, so each request takes that of the next one to the model.
fn overheard(record: impl Read, to_model: &[ModelRequest]) -> Vec<Exchange> {
    let lines = BufReader::new(record.take(MAX_RECORD_BYTES)).lines();
    let (mut room, mut bytes) = (Room(16 * MB), 0);
    let overhear = |line: String| {
        let next = to_model.iter().find(|one| one.recorded_bytes > bytes);
        bytes += line.len() as u64 + 1;
        let mut exchange = Exchange::overheard(room.parse(line.as_bytes()).ok()??);
        exchange.started_ms = next.map_or(exchange.started_ms, |next| next.at_ms);
        Some(exchange)
    };
    lines.map_while(Result::ok).filter_map(overhear).collect()
}

impl RunningLesson<'_> {
    pub(super) async fn run_client(
        &mut self,
        step: &Step,
        run: &Run,
        record: &mut StepRecord,
    ) -> StepView {
        let launch = self.launch(step);
        let (values, servers) = (&self.values, &mut self.servers);
        let setup =
            ClientSetup::start(self.script, run, self.programs, launch, values, servers).await?;
        let (stdout, stderr) = (Log::default(), Log::default());
        // Each run starts a new server, so no output carries over.
        self.logs = vec![stderr.clone()];
        let mut process = Process::start(&setup.launch, &stderr)?;
        process.send_stdout_to(&stdout);
        drop(process.take_stdin());

        let limits = self.timeouts(step);
        let limit = limits.startup + limits.reply;
        let browser = Browser::default();
        let page = run.browser.as_ref().map(|page| self.values.fill_text(page));
        let logs = [&stdout, &stderr];
        let browsing = browser.follow_links(page.as_deref().unwrap_or_default(), &logs);
        let exit = tokio::select! {
            exit = tokio::time::timeout(limit, process.exited()) => Ok(exit),
            failure = browsing, if page.is_some() => Err(failure),
        };
        process.stop().await;
        let mut traffic = self.servers.take_traffic().await;
        self.servers.stop().await;
        let received = (!run.beside.is_empty()).then(|| view::received(&traffic));

        let args = run.args.iter().map(|arg| self.values.fill_text(arg));
        record.run = Some((args.collect(), stdout.text()));
        if let Some(model) = &setup.model {
            record.model_requests = model.take_requests();
        }
        if let Some(name) = &run.server {
            record.exchanges = setup.recording(&record.model_requests)?;
            for exchange in &mut record.exchanges {
                exchange.set_parties(Party::Exercise, Party::Server(name.clone()));
            }
            record
                .exchanges
                .extend(traffic.shift_remove(name).unwrap_or_default());
        }
        record.beside.extend(traffic.into_values().flatten());
        // What the browser sent to a course server is in that server's traffic.
        let callbacks = browser.requests_to(|url| !self.servers.is_at(url));
        record.beside.extend(callbacks);
        let stuck = |why: &str| Err(Failure::Stuck(why.to_owned()).into());
        let mut requests = record.model_requests.iter();
        if let Some(reason) = requests.find_map(|request| request.answer.as_ref().err()) {
            return stuck(&format!("The model's endpoint refused a request: {reason}"));
        }
        if self.servers.overflowed() {
            return stuck("The client sent more requests than can be recorded. Is it in a loop?");
        }
        let awaited = "the client to finish".to_owned();
        let status = exit?.map_err(|_| Fault::Silence { awaited, limit })?;
        if stdout.is_cut() {
            return stuck("The client printed more than 64 KiB on stdout.");
        }
        let exit = status.and_then(|status| status.code());
        let (stdout, stderr) = (stdout.text(), stderr.text());
        let mut view = view::client_run(exit, &stdout, &stderr, record)?;
        if let Some(received) = received {
            view["received"] = received?;
        }
        if page.is_some() {
            view["visits"] = browser.visits().into();
        }
        Ok(view)
    }
}
