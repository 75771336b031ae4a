//! The record of one message and whatever came back for it. A transcript is a list of these.

use std::{borrow::Cow, sync::LazyLock, time::Instant};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{
    Era, TokenContents, VERSION_KEY,
    size::{MB, Room, cut_to, weight},
};

const KEPT_BODY_BYTES: usize = 16 * 1024;

/// By lower-case name.
/// A value of several lines is sent as one header for each line.
pub type Headers = IndexMap<String, String>;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Exchange {
    pub era: Era,
    /// Known in a check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parties: Option<Parties>,
    /// In a check with several replicas, the one that took it, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica: Option<usize>,
    /// The JSON that was sent; a string if it was not JSON, and null if there was no body.
    pub request: Value,
    pub http_request: Option<HttpRequest>,
    pub http_response: Option<HttpResponse>,
    /// With any requests of a legacy server's own.
    pub notifications: Vec<Value>,
    pub reply: Option<Value>,
    /// Milliseconds on a clock that every exchange shares, so that overlapping calls show.
    pub started_ms: f64,
    /// `None` while more is expected.
    pub ended_ms: Option<f64>,
    /// It was too large to keep, and its long lists and texts have lost their ends.
    pub is_cut: bool,
    /// The check lost its reply on purpose, and sent the request again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_lost: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Parties {
    pub from: Party,
    pub to: Party,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Check,
    /// The learner's program, be it a server or a client.
    Exercise,
    Browser,
    /// One of the course's, by the name that the lesson gives it.
    Server(String),
}

impl Party {
    pub fn name(&self) -> &str {
        match self {
            Self::Check => "check",
            Self::Exercise => "exercise",
            Self::Browser => "browser",
            Self::Server(name) => name,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct HttpRequest {
    pub verb: String,
    pub url: String,
    pub headers: Headers,
    pub body_bytes: usize,
    /// What a token that it carries says, once the token itself is hidden.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Box<TokenContents>>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: Headers,
    /// The start of the body as it came, with any SSE comments and `event:` lines.
    #[serde(serialize_with = "as_lossy_text")]
    pub body: Vec<u8>,
    pub body_bytes: usize,
    /// The same for a token that it issues.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<Box<TokenContents>>,
}

/// What a request got. Snapshots hold these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplyKind {
    Result,
    Task,
    #[serde(rename = "input required")]
    InputRequired,
    #[serde(rename = "tool error")]
    ToolError,
    #[serde(rename = "protocol error")]
    ProtocolError,
    #[serde(rename = "HTTP error")]
    HttpError,
    #[serde(rename = "no reply")]
    NoReply,
}

impl ReplyKind {
    pub const REFUSALS: [Self; 3] = [Self::ToolError, Self::ProtocolError, Self::HttpError];

    pub fn is_refusal(self) -> bool {
        Self::REFUSALS.contains(&self)
    }
}

impl From<ReplyKind> for Value {
    fn from(kind: ReplyKind) -> Self {
        serde_json::json!(kind)
    }
}

impl Exchange {
    /// An exchange that starts now.
    pub fn new(era: Era, request: Value) -> Self {
        Self {
            era,
            request,
            started_ms: now_ms(),
            ..Self::default()
        }
    }

    /// A request of someone else's, whose era shows only in its body.
    pub fn overheard(request: Value) -> Self {
        let modern = request["params"]["_meta"].get(VERSION_KEY).is_some();
        Self::new(if modern { Era::Modern } else { Era::Legacy }, request)
    }

    pub fn set_parties(&mut self, from: Party, to: Party) {
        self.parties = Some(Parties { from, to });
    }

    pub fn sender(&self) -> Option<&Party> {
        Some(&self.parties.as_ref()?.from)
    }

    pub fn receiver(&self) -> Option<&Party> {
        Some(&self.parties.as_ref()?.to)
    }

    pub fn finish(&mut self) {
        self.ended_ms.get_or_insert_with(now_ms);
    }

    pub fn is_finished(&self) -> bool {
        self.ended_ms.is_some()
    }

    pub fn weight(&self) -> usize {
        let messages = self.notifications.iter().chain(&self.reply);
        let response = self.http_response.as_ref().map_or(0, HttpResponse::weight);
        weight(&self.request) + messages.map(weight).sum::<usize>() + response
    }

    /// A copy in which no part weighs more than `room`.
    pub fn cut_to(&self, room: usize) -> Self {
        let mut left = Room(room);
        let notifications = self.notifications.iter();
        let mut copy = Self {
            parties: self.parties.clone(),
            request: cut_to(&self.request, room),
            http_request: self.http_request.clone(),
            http_response: self.http_response.clone(),
            notifications: notifications.map_while(|one| left.copy(one).ok()).collect(),
            reply: self.reply.as_ref().map(|reply| cut_to(reply, room)),
            ..*self
        };
        if let Some(response) = &mut copy.http_response {
            let mut left = Room(room);
            response
                .headers
                .retain(|name, value| left.take(name.len() + value.len()).is_ok());
            response.body = response.body[..response.body.len().min(room)].to_vec();
        }
        copy.is_cut |= copy.weight() != self.weight();
        copy
    }

    pub fn kind(&self) -> ReplyKind {
        let reply = self.reply.as_ref().unwrap_or(&Value::Null);
        let result = &reply["result"];
        match result["resultType"].as_str() {
            _ if !reply["error"].is_null() => ReplyKind::ProtocolError,
            _ if self.status() >= Some(300) => ReplyKind::HttpError,
            _ if result.is_null() => ReplyKind::NoReply,
            Some("input_required") => ReplyKind::InputRequired,
            Some("task") => ReplyKind::Task,
            _ if result["isError"] == true => ReplyKind::ToolError,
            _ => ReplyKind::Result,
        }
    }

    pub fn method(&self) -> Option<&str> {
        self.request["method"].as_str()
    }

    /// What its sender waits for, as a sentence names it.
    pub fn awaited(&self) -> String {
        match self.method() {
            Some("") => "the reply to a request whose method is empty".to_owned(),
            Some(method) => format!("the reply to `{method}`"),
            None => "a reply".to_owned(),
        }
    }

    pub fn is_notification(&self) -> bool {
        self.method().is_some() && self.request.get("id").is_none()
    }

    pub fn result(&self) -> Option<&Value> {
        self.reply.as_ref()?.get("result")
    }

    pub fn error_code(&self) -> Option<i64> {
        self.reply.as_ref()?["error"]["code"].as_i64()
    }

    pub fn status(&self) -> Option<u16> {
        Some(self.http_response.as_ref()?.status)
    }

    pub fn verb(&self) -> Option<&str> {
        Some(&self.http_request.as_ref()?.verb)
    }

    pub fn has_session(&self) -> bool {
        self.request_header("mcp-session-id").is_some()
    }

    pub fn request_header(&self, name: &str) -> Option<&str> {
        Some(self.http_request.as_ref()?.headers.get(name)?)
    }

    pub fn response_header(&self, name: &str) -> Option<&str> {
        Some(self.http_response.as_ref()?.headers.get(name)?)
    }
}

impl HttpRequest {
    pub fn new(verb: &str, url: &str, headers: Headers, body_bytes: usize) -> Self {
        Self {
            verb: verb.to_owned(),
            url: url.to_owned(),
            headers,
            body_bytes,
            token: None,
        }
    }
}

impl HttpResponse {
    /// The media type, without its parameters.
    pub fn content_type(&self) -> String {
        let header = self.headers.get("content-type").map_or("", String::as_str);
        let media_type = header.split(';').next().unwrap_or_default();
        media_type.trim().to_lowercase()
    }

    pub fn weight(&self) -> usize {
        headers_weight(&self.headers) + self.body.len()
    }

    pub fn is_event_stream(&self) -> bool {
        self.content_type() == "text/event-stream"
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn add_chunk(&mut self, chunk: &[u8]) {
        self.body_bytes += chunk.len();
        let room = KEPT_BODY_BYTES.saturating_sub(self.body.len());
        self.body.extend(chunk.iter().take(room));
    }
}

pub fn headers_weight(headers: &Headers) -> usize {
    let weight = |(name, value): (&String, &String)| name.len() + value.len();
    headers.iter().map(weight).sum()
}

fn as_lossy_text<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// The clock of [`Exchange::started_ms`].
pub fn now_ms() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as f64 / 1000.0
}

/// A body as [`Exchange::request`] holds it.
pub fn body_value(body: &[u8]) -> Value {
    match Room(16 * MB).parse(body) {
        _ if body.is_empty() => Value::Null,
        Ok(Some(json @ (Value::Object(_) | Value::Array(_)))) => json,
        _ => String::from_utf8_lossy(body).into(),
    }
}
