//! The one MCP client, on either transport and in either era.
//!
//! - [`Client`] sends messages, and `receive` files what comes back.
//! - [`opening`] has the era test and the handshake.
//! - `legacy` answers a server's own requests, resumes its streams and unpacks its batches.
//! - `records` hands exchanges out, cut to size and with their secrets hidden.
//! - [`Pages`] follows a list's cursors.
//! - [`Cluster`] runs an HTTP server's replicas.

mod cluster;
mod legacy;
pub mod opening;
mod pages;
mod receive;
mod records;
mod target;

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

pub use self::{
    cluster::Cluster,
    legacy::answer_to,
    pages::Pages,
    target::{Target, Timeouts},
};
use crate::{
    program::Log,
    protocol::{
        Era, Exchange, Fault, Headers, HttpRequest, MAX_HELD_WEIGHT, Message, exchange::body_value,
        fault::excerpt, mirrored_headers, size::Room,
    },
    wire::{
        Endpoint, Secrets, Ticket,
        http::{HttpLink, StreamPosition},
        stdio::{Read, StdioLink},
    },
};

/// How long a silent program gets to show that it was waiting for the end of its input.
const LATE_REPLY_LIMIT: Duration = Duration::from_millis(500);

pub struct Client {
    pub era: Era,
    pub timeouts: Timeouts,
    /// What may still be taken in. See [`Self::renew_room`].
    pub room: Room,
    pub secrets: Secrets,
    /// The caller answers a legacy server's own requests, all but `ping`.
    pub leaves_questions: bool,
    /// Everything sent and not forgotten, with what came back, exactly as it was.
    exchanges: BTreeMap<Ticket, Exchange>,
    /// The weight that copies of exchanges may still have.
    kept: usize,
    /// A stdio server's stderr.
    pub log: Log,
    link: Link,
    /// What a legacy handshake agreed on.
    version: Option<String>,
    session: Option<String>,
    /// Of the legacy streams that still owe a reply.
    positions: BTreeMap<Ticket, StreamPosition>,
    /// A process has its start-up time until it first speaks.
    starting: bool,
    budget: receive::Budget,
}

enum Link {
    Stdio(Box<StdioLink>),
    Http(Box<HttpLink>),
}

impl Client {
    pub fn new(target: &Target, era: Era, timeouts: Timeouts) -> Result<Self> {
        let log = Log::default();
        let link = match target {
            Target::Stdio(launch) => Link::Stdio(StdioLink::start(launch, &log)?.into()),
            Target::Http(endpoint) => Link::Http(HttpLink::new(endpoint.clone())?.into()),
        };
        Ok(Self {
            era,
            timeouts,
            room: Room(MAX_HELD_WEIGHT),
            secrets: target.secrets(),
            leaves_questions: false,
            exchanges: BTreeMap::new(),
            kept: records::KEPT_WEIGHT,
            log,
            starting: matches!(link, Link::Stdio(_)),
            link,
            version: None,
            session: None,
            positions: BTreeMap::new(),
            budget: receive::Budget::default(),
        })
    }

    pub fn is_http(&self) -> bool {
        matches!(self.link, Link::Http(_))
    }

    /// Sends later requests to another address or with other headers, keeping any session.
    pub fn set_endpoint(&mut self, endpoint: Endpoint) {
        if let Link::Http(link) = &mut self.link {
            link.endpoint = endpoint;
        }
    }

    /// Starts counting anew toward the limit on messages in one step.
    pub fn renew_budget(&mut self) {
        self.budget = receive::Budget::default();
    }

    /// Sends a message and waits until its exchange is over.
    pub async fn request(&mut self, message: &Message) -> Result<&Exchange, Fault> {
        let ticket = self.send(message);
        self.finish(ticket).await
    }

    pub fn send(&mut self, message: &Message) -> Ticket {
        let body = message.body(self.era);
        if !self.is_http() {
            return self.send_text(&body.to_string());
        }
        let mut headers = self.headers_for(&body);
        for (name, value) in &message.headers {
            match value {
                Some(value) => headers.insert(name.to_lowercase(), value.clone()),
                None => headers.shift_remove(&name.to_lowercase()),
            };
        }
        self.send_http("POST", None, headers, body.to_string())
    }

    /// Sends text as it is. On HTTP it gets the headers that its era gives such a body.
    pub fn send_text(&mut self, text: &str) -> Ticket {
        let mut exchange = Exchange::new(self.era, body_value(text.as_bytes()));
        let Link::Stdio(link) = &self.link else {
            let headers = self.headers_for(&exchange.request);
            return self.send_http("POST", None, headers, text.to_owned());
        };
        link.write_line(text);
        if exchange.is_notification() {
            exchange.finish();
        }
        self.insert(exchange)
    }

    fn headers_for(&self, body: &Value) -> Headers {
        let accepted = "application/json, text/event-stream";
        let mut headers = Headers::from([
            ("content-type".into(), "application/json".into()),
            ("accept".into(), accepted.into()),
        ]);
        match self.era {
            Era::Modern => {
                let mirrored = mirrored_headers(body).into_iter();
                headers.extend(mirrored.map(|(name, value)| (name.to_owned(), value)));
            }
            Era::Legacy if body["method"] == "initialize" => {}
            Era::Legacy => headers.extend(self.session_headers()),
        }
        headers
    }

    /// What a legacy client repeats on every request after `initialize`.
    pub fn session_headers(&self) -> Headers {
        [
            ("mcp-protocol-version", &self.version),
            ("mcp-session-id", &self.session),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)))
        .collect()
    }

    /// Sends an HTTP request, as it is.
    pub fn send_http(
        &mut self,
        verb: &str,
        path: Option<&str>,
        headers: Headers,
        body: String,
    ) -> Ticket {
        let ticket = self.next_ticket();
        let mut exchange = Exchange::new(self.era, body_value(body.as_bytes()));
        if let Link::Http(link) = &mut self.link {
            let mut url = link.endpoint.url.clone();
            if let Some(path) = path {
                let mut parts = path.splitn(2, '?');
                url.set_path(parts.next().unwrap_or_default());
                if let Some(query) = parts.next() {
                    url.set_query(Some(query));
                }
            }
            let head = HttpRequest::new(verb, url.as_str(), headers, body.len());
            link.send(ticket, &head, body, Duration::ZERO);
            exchange.http_request = Some(head);
        }
        self.insert(exchange)
    }

    pub async fn finish(&mut self, ticket: Ticket) -> Result<&Exchange, Fault> {
        let awaited = self[ticket].awaited();
        self.wait(ticket, &awaited, Exchange::is_finished).await
    }

    /// Reads until `ready` is true of an exchange, within the time for one reply.
    pub async fn wait(
        &mut self,
        ticket: Ticket,
        awaited: &str,
        ready: impl Fn(&Exchange) -> bool,
    ) -> Result<&Exchange, Fault> {
        let limit = self.time_limit();
        let deadline = Instant::now() + limit;
        while !ready(&self[ticket]) {
            match timeout_at(deadline, self.receive(awaited)).await {
                Ok(received) => received?,
                Err(_) => return Err(self.silence(ticket, awaited, limit)),
            }
        }
        Ok(&self[ticket])
    }

    /// How long the next reply may take.
    pub fn time_limit(&self) -> Duration {
        if self.starting {
            self.timeouts.startup.max(self.timeouts.reply)
        } else {
            self.timeouts.reply
        }
    }

    /// What it means that `limit` has passed with no reply.
    pub fn silence(&self, ticket: Ticket, awaited: &str, limit: Duration) -> Fault {
        let awaited = match (&self.link, self[ticket].status()) {
            (Link::Stdio(link), _) if let Some(text) = link.unfinished_line(limit / 2) => {
                return Fault::Unterminated(text);
            }
            (_, Some(status)) => {
                format!("{awaited} in a {status} response that began but did not end")
            }
            _ => awaited.to_owned(),
        };
        Fault::Silence { awaited, limit }
    }

    /// Looks into a silence by closing stdin: a reply may have been stuck in a buffer.
    pub async fn investigate(&mut self, fault: Fault) -> Fault {
        if let (Fault::Silence { .. }, Link::Stdio(link)) = (&fault, &mut self.link) {
            link.close_stdin();
            if let Ok(Ok(Read::Message(json))) =
                timeout(LATE_REPLY_LIMIT, link.read(self.room)).await
                && self
                    .exchanges()
                    .any(|sent| !sent.is_finished() && sent.request["id"] == json["id"])
                && json.get("method").is_none()
                && json["error"].is_null()
                && json["result"]["isError"] != true
                && !self
                    .exchanges()
                    .any(|sent| sent.method() == Some("subscriptions/listen"))
            {
                return Fault::Late(self.secrets.hide(&excerpt(json.to_string().as_bytes())));
            }
        }
        fault
    }

    fn close_stream(&mut self, ticket: Ticket) {
        self.positions.remove(&ticket);
        if let Link::Http(link) = &mut self.link {
            link.close(ticket);
        }
    }

    /// Notes that the caller goes on as if this reply had never come.
    pub fn lose_reply(&mut self, ticket: Ticket) {
        self.exchanges
            .entry(ticket)
            .and_modify(|sent| sent.is_lost = true);
    }

    /// Gives up on a request, in the way that the transport and the era define.
    pub fn cancel(&mut self, ticket: Ticket) {
        if self.is_http() {
            self.close_stream(ticket);
            self.exchanges.entry(ticket).and_modify(Exchange::finish);
        }
        if let Some(id) = self[ticket].request.get("id")
            && (!self.is_http() || self.era == Era::Legacy)
        {
            let params = json!({ "requestId": id });
            self.send(&Message::notification("notifications/cancelled", params));
        }
    }

    /// Closes a stdio server's input and waits for its exit code.
    pub async fn close_stdin(&mut self) -> Result<Option<i32>, Fault> {
        let limit = self.timeouts.reply;
        let exit = async {
            while let Link::Stdio(link) = &mut self.link {
                link.close_stdin();
                match link.read(self.room).await? {
                    Read::Message(json) => self.accept_line(json)?,
                    Read::Exited(status) => return Ok(status.and_then(|status| status.code())),
                }
            }
            Ok(None)
        };
        timeout(limit, exit).await.unwrap_or_else(|_| {
            let awaited = "the program to exit after stdin was closed".to_owned();
            Err(Fault::Silence { awaited, limit })
        })
    }

    /// Asks the server to forget a legacy HTTP session, if there is one.
    pub fn send_session_end(&mut self) -> Option<Ticket> {
        let headers = self.session_headers();
        self.session.take()?;
        Some(self.send_http("DELETE", None, headers, String::new()))
    }

    pub async fn end_session(&mut self) -> Result<(), Fault> {
        match self.send_session_end() {
            Some(ticket) => self.finish(ticket).await.map(drop),
            None => Ok(()),
        }
    }

    /// Kills a stdio server, and returns once its stderr is in the log.
    pub async fn stop(&mut self) {
        if let Link::Stdio(link) = &mut self.link {
            link.process.stop().await;
        }
    }
}
