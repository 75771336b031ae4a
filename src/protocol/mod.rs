//! Eras, messages and the record of a conversation. It is plain data, with no input or output.

pub mod exchange;
pub mod fault;
mod list;
pub mod message;
pub mod param_headers;
pub mod results;
pub mod schema;
pub mod shape;
pub mod size;
mod token;

use serde_json::Value;

pub use self::{
    exchange::{Exchange, Headers, HttpRequest, HttpResponse, Parties, Party, ReplyKind},
    fault::Fault,
    list::List,
    message::{
        CLIENT_CAPABILITIES_KEY, Era, Message, VERSION_KEY, header_text, header_value,
        legacy_revision, mirrored_headers,
    },
    token::{TokenContents, jwt_spans},
};

pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// In one message. A key counts as a value.
pub const MAX_VALUES: usize = 1_000_000;
pub const MAX_DEPTH: usize = 100;
/// The [weight](size) of all the replies that a client holds at once.
pub const MAX_HELD_WEIGHT: usize = 150 * size::MB;
pub const MAX_MESSAGES: usize = 10_000;
/// How far a list's cursors are followed.
pub const MAX_PAGES: usize = 1000;

/// A string without its quotes, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The words of a text, on one line.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The elements of a list, and none of anything else.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
