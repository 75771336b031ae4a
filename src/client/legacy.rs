//! What only a legacy server may do: ask things, close a stream early, and send a batch.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Client, Link};
use crate::{
    protocol::{Era, Exchange, HttpRequest, size::cut_to},
    wire::{Ticket, http::StreamPosition},
};

/// The only revision that has batches.
const BATCH_VERSION: &str = "2025-03-26";
/// Where a server names no `retry`.
const DEFAULT_RETRY: Duration = Duration::from_millis(250);
/// No exchange has this ticket, so whatever comes back is passed over.
const UNRECORDED: Ticket = Ticket::MAX;
/// Of an id that is sent back.
const LONGEST_ID: usize = 8192;

/// What a server's own request gets. `None` for a notification.
pub fn answer_to(message: &Value) -> Option<Value> {
    let mut answer = json!({ "jsonrpc": "2.0", "id": cut_to(message.get("id")?, LONGEST_ID) });
    if message["method"] == "ping" {
        answer["result"] = json!({});
    } else {
        answer["error"] = json!({ "code": -32601, "message": "Method not found" });
    }
    Some(answer)
}

impl Client {
    pub fn send_answer(&mut self, answer: &Value) {
        let headers = self.headers_for(answer);
        match &mut self.link {
            Link::Stdio(link) => link.write_line(&answer.to_string()),
            Link::Http(link) => {
                let head = HttpRequest::new("POST", link.endpoint.url.as_str(), headers, 0);
                link.send(UNRECORDED, &head, answer.to_string(), Duration::ZERO);
            }
        }
    }

    /// The messages in what arrived as one.
    pub(super) fn unbatch(&self, message: Value) -> Vec<Value> {
        let agrees = |one: &Value| one["result"]["protocolVersion"] == BATCH_VERSION;
        let is_allowed = |batch: &[Value]| match &self.version {
            Some(version) => version == BATCH_VERSION,
            None => self.era == Era::Legacy && batch.iter().any(agrees),
        };
        match message {
            Value::Array(batch) if !batch.is_empty() && is_allowed(&batch) => batch,
            single => vec![single],
        }
    }

    pub(super) fn note_position(&mut self, ticket: Ticket, latest: StreamPosition) {
        if self[ticket].era == Era::Legacy && !self[ticket].is_finished() {
            let known = self.positions.entry(ticket).or_default();
            known.id = latest.id.or(known.id.take());
            known
                .id
                .take_if(|id| id.is_empty() || id.len() > LONGEST_ID);
            known.retry = latest.retry.or(known.retry);
        }
    }

    /// Asks for the rest of a stream that ended before its reply. False if it had no event id.
    pub(super) fn resume_stream(&mut self, ticket: Ticket) -> bool {
        let owes_reply = |sent: &Exchange| !sent.is_finished() && !sent.request["id"].is_null();
        if !self.exchanges.get(&ticket).is_some_and(owes_reply) {
            self.positions.remove(&ticket);
            return false;
        }
        let mut headers = self.session_headers();
        let position = self.positions.get(&ticket);
        let (Some(position), Some(sent)) = (position, &self.exchanges[&ticket].http_request) else {
            return false;
        };
        let (Some(id), Link::Http(link)) = (&position.id, &mut self.link) else {
            return false;
        };
        if let Some(token) = sent.headers.get("authorization") {
            headers.insert("authorization".into(), token.clone());
        }
        headers.insert("accept".into(), "text/event-stream".into());
        headers.insert("last-event-id".into(), id.clone());
        let head = HttpRequest::new("GET", &sent.url, headers, 0);
        let delay = position.retry.unwrap_or(DEFAULT_RETRY);
        link.send(ticket, &head, String::new(), delay);
        true
    }
}
