//! The course's HTTP servers, each behind a proxy that records what it is sent.
//!
//! The proxies listen before any program starts, so each program can be told every address.

use anyhow::{Context, Result, anyhow, bail};
use futures_util::FutureExt;
use indexmap::IndexMap;
use reqwest::Url;

use super::{
    Programs,
    running::{timeouts, with_env},
};
use crate::{
    course::{
        script::Script,
        template::{Values, server_address},
    },
    program::{Launch, Log, describe_exit},
    protocol::{Exchange, Party},
    wire::{HttpServer, Proxy, ProxyRecording},
};

/// Tells a course server how to name itself to another, so that it is not taken for the exercise.
const USER_AGENT_VARIABLE: &str = "COURSE_USER_AGENT";

#[derive(Default)]
pub struct CourseServers(IndexMap<String, ProxiedServer>);

struct ProxiedServer {
    proxy: Proxy,
    running: Option<HttpServer>,
    /// Whether the traffic that was last taken is only a part of what passed.
    overflowed: bool,
}

pub(super) fn user_agent(party: &Party) -> String {
    format!("workbook-course/{}", party.name())
}

impl CourseServers {
    /// Gives each server an address, and `values` the placeholders for it.
    pub async fn reserve(script: &Script, values: &mut Values) -> Result<Self> {
        let mut servers = IndexMap::new();
        for name in script.http_servers() {
            let proxy = Proxy::reserve().await?;
            values.set_address(&server_address(name), &proxy.url());
            let server = ProxiedServer {
                proxy,
                running: None,
                overflowed: false,
            };
            servers.insert(name.to_owned(), server);
        }
        Ok(Self(servers))
    }

    /// Starts a server where the `exercise` runs, with `env` laid over its own. Gives its address.
    pub(super) async fn start(
        &mut self,
        name: &str,
        env: Option<&IndexMap<String, String>>,
        script: &Script,
        programs: &Programs,
        exercise: &Launch,
        values: &Values,
    ) -> Result<Url> {
        let found = script.servers.get(name).zip(self.0.get_mut(name));
        let (spec, server) = found.with_context(|| format!("there is no [server.{name}]"))?;
        let agent = user_agent(&Party::Server(name.to_owned()));
        let mut launch = Launch::new(&programs.servers[&spec.source]);
        launch.folder.clone_from(&exercise.folder);
        launch.sandbox.clone_from(&exercise.sandbox);
        for env in [&spec.env].into_iter().chain(env) {
            launch = with_env(launch, env, values);
        }
        let launch = launch.env(USER_AGENT_VARIABLE, agent);
        let log = Log::default();
        let started = HttpServer::start(&launch, log.clone(), timeouts(script).startup).await;
        // As text, so that the course's fault is not taken for the learner's.
        let running = started.map_err(|why| {
            let printed = log.text();
            anyhow!("the course's server `{name}` did not start: {why}\n{printed}")
        })?;
        server.proxy.set_backends(vec![running.url.clone()]);
        server.running = Some(running);
        Ok(server.proxy.url())
    }

    /// Where the check itself reaches a server: past the proxy, which records only the others.
    pub(super) fn direct_url(&self, name: &str) -> Result<Url> {
        let running = self.0.get(name).and_then(|server| server.running.as_ref());
        let running = running.with_context(|| format!("[server.{name}] is not running"))?;
        Ok(running.url.clone())
    }

    pub(super) fn is_at(&self, url: &Url) -> bool {
        let mut servers = self.0.values();
        servers.any(|server| server.proxy.url().origin() == url.origin())
    }

    /// What each running server has received since this was last called, in order of arrival.
    pub(super) async fn take_traffic(&mut self) -> IndexMap<String, Vec<Exchange>> {
        let names = self.0.keys().cloned().map(Party::Server);
        let others: Vec<_> = names.chain([Party::Browser]).collect();
        let mut traffic = IndexMap::new();
        for (name, server) in &mut self.0 {
            server.overflowed = false;
            if server.running.is_none() {
                continue;
            }
            let ProxyRecording {
                mut exchanges,
                overflowed,
            } = server.proxy.take_recording().await;
            server.overflowed = overflowed;
            for exchange in &mut exchanges {
                let agent = exchange.request_header("user-agent");
                let sender = others.iter().find(|one| agent == Some(&user_agent(one)));
                let sender = sender.cloned().unwrap_or(Party::Exercise);
                exchange.set_parties(sender, Party::Server(name.clone()));
            }
            traffic.insert(name.clone(), exchanges);
        }
        traffic
    }

    /// Whether one was sent more in one step than can be recorded.
    pub(super) fn overflowed(&self) -> bool {
        self.0.values().any(|server| server.overflowed)
    }

    /// A failure is not the learner's if a server that the exercise needs has gone.
    pub(super) fn ensure_alive(&mut self) -> Result<()> {
        for (name, server) in &mut self.0 {
            if let Some(running) = &mut server.running
                && let Some(status) = running.process.exited().now_or_never()
            {
                let (how, printed) = (describe_exit(status), running.log.text());
                bail!("the course's server `{name}` ended ({how})\n{printed}");
            }
        }
        Ok(())
    }

    pub(super) async fn stop(&mut self) {
        for server in self.0.values_mut() {
            server.proxy.set_backends(Vec::new());
            if let Some(mut running) = server.running.take() {
                running.process.stop().await;
            }
        }
    }
}
