//! The ways in which a peer can break the conversation itself.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::{
    MAX_DEPTH, MAX_HELD_WEIGHT, MAX_MESSAGE_BYTES, MAX_MESSAGES, MAX_PAGES, MAX_VALUES, size::MB,
};

const EXCERPT_BYTES: usize = 2048;

#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[serde(tag = "kind", content = "detail", rename_all = "kebab-case")]
pub enum Fault {
    #[error("Waited {} s for {awaited}, and gave up.", .limit.as_secs_f32())]
    Silence { awaited: String, limit: Duration },
    #[error("Stdout has text with no newline after it, so the message never ends.")]
    Unterminated(String),
    #[error("The reply came only after stdin was closed. A client keeps it open.")]
    Late(String),
    #[error("The program ended ({status}) before {awaited}.")]
    Exited { status: String, awaited: String },
    /// With the line, and what had been printed after it.
    #[error("Stdout has a line that is not a JSON-RPC message.")]
    Noise(String),
    #[error("The program sent bytes that are not valid UTF-8.")]
    NotUtf8(String),
    #[error("A message is not valid JSON-RPC: {reason}.")]
    Malformed {
        message: Value,
        reason: &'static str,
    },
    /// A reply to a request that nobody is waiting on.
    #[error("{}", wrong_id(.reply, .expected.as_deref()))]
    WrongId {
        reply: Value,
        expected: Option<Box<Value>>,
    },
    #[error("`{method}` has no id, so it is a notification, but it got a reply.")]
    AnsweredNotification { method: String, reply: Value },
    #[error("A message is over the limit of {} MiB.", MAX_MESSAGE_BYTES >> 20)]
    TooLarge,
    #[error("A message is over the limit of {MAX_VALUES} values and keys.")]
    TooManyValues,
    #[error("A message is nested deeper than the limit of {MAX_DEPTH} levels.")]
    TooDeep,
    #[error("The replies would take more than the limit of {} MB of memory.", MAX_HELD_WEIGHT / MB)]
    NoRoom,
    #[error("More than {MAX_MESSAGES} messages came in one step.")]
    TooMany,
    /// With the list's method.
    #[error(
        "`{0}` repeats a `nextCursor`, so the list would never end. The last page must have none."
    )]
    RepeatedCursor(String),
    #[error("`{0}` goes on after {MAX_PAGES} pages. The last page must have no `nextCursor`.")]
    TooManyPages(String),
    #[error(
        "Waited {} s for the server to say where it listens. It must bind the address in \
         MCP_ADDR, and print a line with the one it got, such as http://127.0.0.1:41237/mcp",
        .0.as_secs_f32()
    )]
    NeverListened(Duration),
    #[error(
        "The server listens on every network interface, where anyone nearby can call it. \
         Bind the address in MCP_ADDR."
    )]
    Exposed,
    /// The request did not get as far as a response.
    #[error("The HTTP request failed: {0}.")]
    Unreachable(String),
    #[error("The HTTP response broke off: {0}.")]
    BrokenBody(String),
    #[error(
        "The HTTP response ({content_type}) holds no JSON-RPC reply. It must be \
         application/json, or a text/event-stream that ends with the reply."
    )]
    NoReplyInBody { content_type: String },
    #[error("The server refused the legacy `initialize` handshake.")]
    HandshakeRefused,
}

impl Fault {
    /// Whether one message was too much to take in. Later ones can still be read.
    pub fn is_oversized(&self) -> bool {
        matches!(self, Self::TooManyValues | Self::TooDeep | Self::NoRoom)
    }

    /// What the peer wrote, where the transcript does not have it.
    pub fn evidence(&self) -> Option<String> {
        match self {
            Self::Unterminated(text)
            | Self::Late(text)
            | Self::Noise(text)
            | Self::NotUtf8(text) => Some(text.clone()),
            Self::Malformed { message, .. } | Self::WrongId { reply: message, .. } => {
                Some(excerpt(message.to_string().as_bytes()))
            }
            _ => None,
        }
    }
}

pub fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(EXCERPT_BYTES)]).into_owned()
}

fn wrong_id(reply: &Value, expected: Option<&Value>) -> String {
    let id = match reply.get("id") {
        Some(id) => format!("the id {}", excerpt(id.to_string().as_bytes())),
        None => "no id".to_owned(),
    };
    match expected {
        Some(expected) => format!("A reply has {id}, but the request's is {expected}."),
        None => format!("A reply has {id}, and no request is waiting for it."),
    }
}
