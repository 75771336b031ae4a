//! One or more processes of an HTTP server, behind a proxy when there are several.

use std::{process::ExitStatus, time::Duration};

use anyhow::Result;
use futures_util::future::try_join_all;
use reqwest::Url;
use tokio::time::timeout;

use crate::{
    program::{Launch, Log, StopSignal, describe_exit},
    protocol::Exchange,
    wire::{HttpServer, Proxy, Routing},
};

/// A socket closes a moment before its process can be seen to have ended.
const EXIT_LIMIT: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Cluster {
    /// What each replica has printed since the last start.
    pub logs: Vec<Log>,
    /// Empty while it is stopped.
    pub replicas: Vec<HttpServer>,
    /// Gets what the replicas print, as it comes.
    pub echo: Option<fn(&str)>,
    proxy: Option<Proxy>,
    /// The proxy's address has been given out, so it outlasts the replicas.
    keeps_proxy: bool,
    killed: Vec<usize>,
}

impl Cluster {
    /// For a server that must know its public address before it starts.
    pub fn behind(proxy: Proxy) -> Self {
        Self {
            proxy: Some(proxy),
            keeps_proxy: true,
            ..Self::default()
        }
    }

    /// Starts the replicas unless they are running, and says where a client goes.
    pub async fn start(&mut self, launch: &Launch, count: usize, limit: Duration) -> Result<Url> {
        if self.replicas.is_empty() {
            let log = |_| self.echo.map_or_else(Log::default, Log::echoing);
            self.logs = (0..count).map(log).collect();
            let start = |log: &Log| HttpServer::start(launch, log.clone(), limit);
            let replicas = try_join_all(self.logs.iter().map(start)).await?;
            let urls = replicas.iter().map(|replica| replica.url.clone());
            match &self.proxy {
                Some(proxy) => proxy.set_backends(urls.collect()),
                None if count > 1 => self.proxy = Some(Proxy::start(urls.collect()).await?),
                None => {}
            }
            self.replicas = replicas;
        }
        let proxy = self.proxy.as_ref().map(Proxy::url);
        Ok(proxy.unwrap_or_else(|| self.replicas[0].url.clone()))
    }

    /// Which replica the proxy gave each request to. With one replica there is no choice.
    pub fn replicas_used(&self) -> Vec<usize> {
        let proxy = self.proxy.iter().filter(|_| self.logs.len() > 1);
        proxy.flat_map(Proxy::backends_used).collect()
    }

    /// Which of several replicas took a request, counted from 1.
    pub fn replica_of(&self, sent: &Exchange) -> Option<usize> {
        let url = &sent
            .http_request
            .as_ref()
            .filter(|_| self.replicas.len() > 1)?
            .url;
        let mut replicas = self.replicas.iter();
        let direct = replicas.position(|replica| replica.url.as_str() == url);
        Some(direct.or_else(|| self.proxy.as_ref()?.backend_of(sent))? + 1)
    }

    pub fn route(&self, routing: Routing) {
        if let Some(proxy) = &self.proxy {
            proxy.route(routing);
        }
    }

    pub async fn kill(&mut self, replica: usize) {
        if let Some(proxy) = &self.proxy {
            proxy.take_out(replica);
        }
        self.killed.push(replica);
        self.replicas[replica].process.stop().await;
    }

    /// As in a deploy, the replica first gets no more traffic, and is then asked to stop.
    pub fn signal(&self, replica: usize, signal: StopSignal) -> Result<()> {
        if let Some(proxy) = &self.proxy {
            proxy.take_out(replica);
        }
        self.replicas[replica].process.signal(signal)
    }

    /// Waits for an end that is expected, and so is not taken for a crash afterwards.
    pub async fn exit_of(&mut self, replica: usize) -> Option<ExitStatus> {
        let status = self.replicas[replica].process.exited().await;
        self.kill(replica).await;
        status
    }

    /// Waits until a replica ends by itself, and describes how.
    pub async fn ended(&mut self) -> String {
        let numbered = self.replicas.iter_mut().enumerate();
        let alive = numbered.filter(|(number, _)| !self.killed.contains(number));
        let running = Vec::from_iter(alive.map(|(_, replica)| Box::pin(replica.process.exited())));
        if running.is_empty() {
            return std::future::pending().await;
        }
        describe_exit(futures_util::future::select_all(running).await.0)
    }

    /// How a replica ended, if one just has.
    pub async fn just_ended(&mut self) -> Option<String> {
        self.replicas.first()?;
        timeout(EXIT_LIMIT, self.ended()).await.ok()
    }

    pub async fn stop(&mut self) {
        self.proxy.take_if(|_| !self.keeps_proxy);
        self.killed.clear();
        for mut replica in self.replicas.drain(..) {
            replica.process.stop().await;
        }
    }
}
