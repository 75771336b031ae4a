//! The processes and connections of one check, started when a step first needs them.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;
use tempfile::TempDir;
use tokio::time::Instant;

use super::{
    CourseServers, Programs, StepRecord,
    actions::{given_headers, header_changes},
    new_folder,
    outcome::StepError,
};
use crate::{
    client::{Client, Cluster, Target, Timeouts},
    course::{
        script::{ProgramKind, Script, Seconds, Step, Transport},
        template::{EXERCISE_ADDRESS, Values},
    },
    program::{Launch, Log},
    protocol::{Era, Fault, Party},
    wire::{Endpoint, Proxy, Ticket},
};

pub(super) struct RunningLesson<'a> {
    pub script: &'a Script,
    pub programs: &'a Programs,
    pub values: Values,
    /// Requests sent with `start`, by name.
    pub started: HashMap<String, Started>,
    /// When each replica was last sent a signal, by its number.
    pub signalled: HashMap<usize, Instant>,
    pub cluster: Cluster,
    pub servers: CourseServers,
    connections: IndexMap<ConnectionKey, OpenConnection>,
    /// The connection that was used last.
    pub current: usize,
    pub logs: Vec<Log>,
    timeout: Option<Seconds>,
    // Last, so that the processes in it are gone before it is removed.
    pub folder: TempDir,
}

/// What a lesson's exercise needs around it, for use outside a check.
pub struct Prepared {
    pub values: Values,
    /// Not yet started. It has the exercise's public address, if there is one.
    pub cluster: Cluster,
    pub servers: CourseServers,
    pub folder: TempDir,
}

#[derive(PartialEq, Eq, Hash)]
struct ConnectionKey {
    transport: Transport,
    era: Era,
    name: String,
    to: Option<String>,
}

struct OpenConnection {
    client: Client,
    /// How much of its transcript earlier steps have taken.
    taken: usize,
}

pub(super) struct Started {
    pub connection: usize,
    pub ticket: Ticket,
    /// How many notifications of each method have been awaited.
    pub awaited: HashMap<String, usize>,
}

/// A lesson's own time limits.
pub fn timeouts(script: &Script) -> Timeouts {
    let usual = Timeouts::default();
    Timeouts {
        startup: script.startup_timeout.map_or(usual.startup, Into::into),
        reply: script.timeout.map_or(usual.reply, Into::into),
    }
}

pub fn with_env(launch: Launch, env: &IndexMap<String, String>, values: &Values) -> Launch {
    env.iter().fold(launch, |launch, (name, value)| {
        launch.env(name, values.fill_text(value))
    })
}

impl<'a> RunningLesson<'a> {
    /// A server exercise has its course servers from here on. A client has them for each run.
    pub async fn new(
        script: &'a Script,
        programs: &'a Programs,
        mut values: Values,
        timeout: Option<Seconds>,
    ) -> Result<Self> {
        let folder = new_folder(script, &mut values)?;
        let servers = CourseServers::reserve(script, &mut values).await?;
        let mut cluster = Cluster::default();
        if script.has_public_address() {
            let proxy = Proxy::reserve().await?;
            values.set_address(EXERCISE_ADDRESS, &proxy.url());
            cluster = Cluster::behind(proxy);
        }
        let mut running = Self {
            script,
            programs,
            values,
            started: HashMap::new(),
            signalled: HashMap::new(),
            cluster,
            servers,
            connections: IndexMap::new(),
            current: 0,
            logs: Vec::new(),
            timeout,
            folder,
        };
        if script.program != ProgramKind::Client {
            let exercise = running.launch(&Step::default());
            for name in script.http_servers() {
                let (servers, values) = (&mut running.servers, &running.values);
                servers
                    .start(name, None, script, programs, &exercise, values)
                    .await?;
            }
        }
        Ok(running)
    }

    pub fn into_prepared(self) -> Prepared {
        Prepared {
            values: self.values,
            cluster: self.cluster,
            servers: self.servers,
            folder: self.folder,
        }
    }

    pub fn timeouts(&self, step: &Step) -> Timeouts {
        let lesson = timeouts(self.script);
        let reply = step.timeout.map_or(lesson.reply, Into::into);
        Timeouts { reply, ..lesson }.overridden(self.timeout)
    }

    pub fn launch(&self, step: &Step) -> Launch {
        let launch = self.programs.program.clone().in_folder(self.folder.path());
        let launch = with_env(launch, &self.script.env, &self.values);
        with_env(launch, &step.env, &self.values)
    }

    pub fn transport(&self, step: &Step) -> Transport {
        step.transport.unwrap_or(match self.script.program {
            ProgramKind::HttpServer => Transport::Http,
            _ if step.to.is_some() => Transport::Http,
            _ => Transport::Stdio,
        })
    }

    /// The step's server, without the step's headers. An HTTP server is started if it is down.
    pub async fn server(&mut self, step: &Step) -> Result<Target> {
        if let Some(name) = &step.to {
            return Ok(Target::Http(Endpoint::new(self.servers.direct_url(name)?)));
        }
        let launch = self.launch(step);
        if self.transport(step) == Transport::Stdio {
            return Ok(Target::Stdio(launch));
        }
        let count = self.script.replicas.unwrap_or(1);
        let limit = self.timeouts(step).startup;
        let is_down = self.cluster.replicas.is_empty();
        let started = self.cluster.start(&launch, count, limit).await;
        if is_down {
            self.logs.extend_from_slice(&self.cluster.logs);
        }
        let mut url = started?;
        if let Some(number) = step.replica {
            url = self.cluster.replicas[number - 1].url.clone();
        }
        Ok(Target::Http(Endpoint::new(url)))
    }

    /// The step's server, for a conversation apart from the script's.
    pub async fn target(&mut self, step: &Step) -> Result<Target> {
        let mut target = self.server(step).await?;
        if let Target::Http(endpoint) = &mut target {
            endpoint.headers = given_headers(step, &self.values);
        }
        Ok(target)
    }

    /// The step's client. With `handshake`, a new legacy one is opened properly first.
    pub async fn connect(
        &mut self,
        step: &Step,
        handshake: bool,
    ) -> Result<&mut Client, StepError> {
        let key = ConnectionKey {
            transport: self.transport(step),
            era: step.era,
            name: step.connection.clone(),
            to: step.to.clone(),
        };
        let server = self.server(step).await?;
        let is_new = !self.connections.contains_key(&key);
        let mut index = self.connections.get_index_of(&key).unwrap_or_default();
        if is_new {
            let client = Client::new(&server, step.era, self.timeouts(step))?;
            self.logs.push(client.log.clone());
            let open = OpenConnection { client, taken: 0 };
            (index, _) = self.connections.insert_full(key, open);
        }
        // A server that wants a token wants it from the first request on.
        let mut credentials = header_changes(&step.headers, &self.values);
        credentials.retain(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let client = self.resume(index, step);
        if let Target::Http(endpoint) = server {
            client.set_endpoint(endpoint);
        }
        if is_new && handshake && step.era == Era::Legacy {
            let first = client.open(&credentials).await?;
            first.result().ok_or(Fault::HandshakeRefused)?;
        }
        Ok(client)
    }

    /// Goes back to a connection that is already open.
    pub fn resume(&mut self, index: usize, step: &Step) -> &mut Client {
        self.current = index;
        let timeouts = self.timeouts(step);
        let client = &mut self.connections[index].client;
        client.timeouts = timeouts;
        client.renew_budget();
        client
    }

    /// Frees the memory that was counted for earlier steps' views.
    pub fn renew_room(&mut self) {
        for open in self.connections.values_mut() {
            open.client.renew_room(0);
        }
    }

    /// Adds what the check has sent since this was last called.
    pub fn take_exchanges(&mut self, record: &mut StepRecord) {
        for (key, open) in &mut self.connections {
            let mut exchanges = open.client.records(open.taken);
            open.taken = open.client.next_ticket();
            let Some(name) = &key.to else {
                record.exchanges.extend(exchanges);
                continue;
            };
            for exchange in &mut exchanges {
                exchange.set_parties(Party::Check, Party::Server(name.clone()));
            }
            record.beside.extend(exchanges);
        }
        for exchange in record
            .exchanges
            .iter_mut()
            .filter(|one| one.parties.is_none())
        {
            exchange.set_parties(Party::Check, Party::Exercise);
            exchange.replica = self.cluster.replica_of(exchange);
        }
        record
            .beside
            .sort_by(|a, b| a.started_ms.total_cmp(&b.started_ms));
    }

    /// A proxy answers for a server that has ended, which makes a crash look like a wrong answer.
    pub async fn crash_behind_proxy(&mut self, record: &StepRecord) -> Option<Fault> {
        let mut exchanges = record.exchanges.iter();
        exchanges.find(|sent| sent.status() == Some(502))?;
        let status = self.cluster.just_ended().await?;
        let awaited = "it answered".to_owned();
        Some(Fault::Exited { status, awaited })
    }

    /// Finds the cause behind a fault that is only a symptom.
    pub async fn investigate(&mut self, fault: Fault) -> Fault {
        if matches!(fault, Fault::Unreachable(_) | Fault::BrokenBody(_))
            && let Some(status) = self.cluster.just_ended().await
        {
            let awaited = "it answered".to_owned();
            return Fault::Exited { status, awaited };
        }
        match self.connections.get_index_mut(self.current) {
            Some((_, open)) => open.client.investigate(fault).await,
            None => fault,
        }
    }

    /// Kills every process of the exercise. Later steps start new ones; a legacy HTTP client keeps its session.
    pub async fn stop(&mut self) {
        for open in self.connections.values_mut() {
            open.client.stop().await;
        }
        self.cluster.stop().await;
        self.connections
            .retain(|key, _| key.transport == Transport::Http);
        self.started.clear();
    }

    pub fn stderr(&self) -> String {
        self.logs.iter().map(Log::text).collect()
    }
}
