//! Puts a server through the requests that bring its mistakes out. It judges nothing, and it calls
//! no tool that exists.

mod questions;
mod sign_in;

use anyhow::Result;
use serde_json::Value;

use super::{
    catalogue::VERSION_ECHO,
    faults::is_passing_noise,
    record::{ProbeRecord, RecordedFault},
    survey::Survey,
    transcript::{Transcript, is_turned_away},
};
use crate::{
    client::{Client, Target, Timeouts, opening},
    protocol::{Era, Exchange, Fault, Headers, List, Message, VERSION_KEY},
    wire::Ticket,
};

const MAX_NOISY_LINES: usize = 1000;
/// Each one costs a whole time-out.
const MAX_SILENCES: usize = 2;
const MADE_UP_VERSION: &str = "2099-01-01";

/// One conversation at a time, since a server may not bear a second copy of itself.
pub async fn survey(target: &Target, timeouts: Timeouts) -> Result<Survey> {
    let mut survey = Survey::default();
    for era in [Era::Modern, Era::Legacy] {
        let mut probe = Probe::open(target, era, era.version(), timeouts).await?;
        if probe.record.is_open() {
            probe.examine().await;
            probe.hang_up().await;
        }
        survey.conversations.push(probe.finish().await);
    }
    let [modern, legacy] = [0, 1].map(|era| &survey.conversations[era]);
    if modern.findings.iter().any(|one| one.is(&VERSION_ECHO)) {
        survey.checks_first_version = refuses_first_version(target, timeouts).await?;
    }
    if legacy.is_open() {
        let probe = Probe::open(target, Era::Legacy, MADE_UP_VERSION, timeouts).await?;
        survey.made_up_version = Some(probe.finish().await);
    } else if !modern.is_open() && !is_turned_away(&legacy.exchanges[0]) {
        survey.is_http_sse = is_http_sse(target, &legacy.exchanges[0], timeouts).await?;
        survey.lacks_discovery = lacks_discovery(target, &modern.exchanges[0], timeouts).await?;
    }
    if let Target::Http(endpoint) = target {
        let access = sign_in::examine(endpoint, &survey.conversations, timeouts).await?;
        survey.access = access.map(|access| access.verdict());
    }
    Ok(survey)
}

/// The specification's test for the transport of 2024-11-05: a GET gets an `endpoint` event.
async fn is_http_sse(target: &Target, initialize: &Exchange, timeouts: Timeouts) -> Result<bool> {
    let names_endpoint = |sent: &Exchange| {
        let stream = sent
            .http_response
            .as_ref()
            .filter(|head| head.is_event_stream());
        let is_endpoint =
            |line: &str| line.strip_prefix("event:").map(str::trim) == Some("endpoint");
        stream.is_some_and(|stream| stream.text().lines().any(is_endpoint))
    };
    if !matches!(initialize.status(), Some(400..=499)) {
        return Ok(names_endpoint(initialize));
    }
    let mut client = Client::new(target, Era::Legacy, timeouts)?;
    let headers = Headers::from([("accept".into(), "text/event-stream".into())]);
    let ticket = client.send_http("GET", None, headers, String::new());
    let is_known = |sent: &Exchange| {
        names_endpoint(sent)
            || sent
                .http_response
                .as_ref()
                .is_some_and(|head| !head.is_event_stream())
    };
    Ok(client
        .wait(ticket, "an event", is_known)
        .await
        .is_ok_and(names_endpoint))
}

/// Whether a made-up version is refused in a connection's first request, as a host would send it.
async fn refuses_first_version(target: &Target, timeouts: Timeouts) -> Result<bool> {
    let mut client = Client::new(target, Era::Modern, timeouts)?;
    let first = questions::discover_with(VERSION_KEY, MADE_UP_VERSION);
    let code = client
        .request(&first)
        .await
        .ok()
        .and_then(Exchange::error_code);
    client.stop().await;
    Ok(code == Some(-32022))
}

/// Whether a server that has no `server/discover` answers another request as a modern one does.
async fn lacks_discovery(target: &Target, discover: &Exchange, timeouts: Timeouts) -> Result<bool> {
    if !matches!(discover.error_code(), Some(-32601 | -32603)) {
        return Ok(false);
    }
    let mut client = Client::new(target, Era::Modern, timeouts)?;
    let list = Message::request(List::Tools.method(), Value::Null);
    let listed = client.request(&list).await.ok().and_then(Exchange::result);
    let is_modern = listed.is_some_and(|page| page["resultType"].is_string());
    client.stop().await;
    Ok(is_modern)
}

/// Asks a few questions on a connection of their own.
pub async fn inquire(
    target: &Target,
    era: Era,
    timeouts: Timeouts,
    questions: Vec<Message>,
) -> Result<Vec<Exchange>> {
    let mut probe = Probe::open(target, era, era.version(), timeouts).await?;
    probe.confirm().await;
    for question in questions {
        probe.ask(question).await;
    }
    Ok(probe.finish().await.exchanges)
}

struct Probe<'a> {
    target: &'a Target,
    client: Client,
    record: ProbeRecord,
    /// Nothing more can be learnt on this connection.
    broken: bool,
    silences: usize,
}

impl<'a> Probe<'a> {
    async fn open(target: &'a Target, era: Era, version: &str, limits: Timeouts) -> Result<Self> {
        let mut probe = Self {
            client: Client::new(target, era, limits)?,
            target,
            record: ProbeRecord::default(),
            broken: false,
            silences: 0,
        };
        probe.record.era = era;
        probe.ask(opening::first_request(era, version)).await;
        probe.record.exchanges = vec![probe.client.record(0)];
        Ok(probe)
    }

    /// The exchange, if it ends well. It reads on past whatever does not stand in for the reply.
    async fn ask(&mut self, message: Message) -> Option<&Exchange> {
        if self.broken {
            return None;
        }
        self.client.renew_budget();
        let ticket = self.client.send(&message);
        let patience = self.client.timeouts.startup + self.client.timeouts.reply;
        let deadline = tokio::time::Instant::now() + patience;
        for _ in 0..MAX_NOISY_LINES {
            let Err(fault) = self.client.finish(ticket).await else {
                return Some(&self.client[ticket]);
            };
            if !self.note(fault, ticket).await {
                return None;
            }
            if tokio::time::Instant::now() > deadline {
                break;
            }
        }
        self.broken = true;
        None
    }

    /// Records a fault, and says whether the reply may still come.
    async fn note(&mut self, mut fault: Fault, ticket: Ticket) -> bool {
        if ticket == 0 {
            fault = self.client.investigate(fault).await;
        }
        let passes = matches!(fault, Fault::AnsweredNotification { .. })
            || is_passing_noise(&fault, &self.client[ticket]);
        self.silences += usize::from(matches!(fault, Fault::Silence { .. }));
        self.broken = match fault {
            Fault::Silence { .. } => self.silences == MAX_SILENCES,
            Fault::Malformed { .. } | Fault::WrongId { .. } => false,
            Fault::NoReplyInBody { .. } | Fault::BrokenBody(_) | Fault::NotUtf8(_) => false,
            _ if fault.is_oversized() => false,
            Fault::TooLarge => !self.client.is_http(),
            _ => !passes,
        };
        if self.record.faults.len() < MAX_NOISY_LINES || !passes {
            self.record_fault(fault, ticket);
        }
        passes
    }

    fn record_fault(&mut self, fault: Fault, ticket: Ticket) {
        self.record.faults.push(RecordedFault { fault, ticket });
    }

    async fn hang_up(&mut self) {
        if self.broken {
            let note = "The conversation broke off, so there may be more to find.";
            self.record.gaps.push(note.to_owned());
            return;
        }
        self.outlive_session().await;
        match self.client.close_stdin().await {
            Err(Fault::Silence { limit, .. }) => self.record.lingered = Some(limit),
            Err(fault @ (Fault::Noise(_) | Fault::Unterminated(_))) => {
                self.record_fault(fault, self.client.next_ticket() - 1);
            }
            _ => {}
        }
    }

    async fn finish(mut self) -> ProbeRecord {
        let transcript = Transcript(self.client.exchanges().collect());
        self.record.judge(&transcript, &self.client.secrets);
        self.record.exchanges = self.client.records(0);
        // A courtesy, which a server is free to refuse.
        let _ = self.client.end_session().await;
        self.client.stop().await;
        self.record.stderr = self.client.log.text();
        self.record
    }
}
