//! What went over the wire.

use serde_json::Value;

use super::{highlight::highlight, json, style, text};
use crate::{
    check::ModelRequest,
    protocol::{Exchange, Headers, TokenContents},
};

/// Headers that the HTTP library adds, and that say nothing about MCP.
const PLUMBING: [&str; 9] = [
    "cache-control",
    "connection",
    "content-length",
    "date",
    "host",
    "server",
    "transfer-encoding",
    "vary",
    "x-accel-buffering",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Routine fields are folded and long messages cut.
    Brief,
    Full,
}

impl Detail {
    pub fn of(verbose: bool) -> Self {
        if verbose { Self::Full } else { Self::Brief }
    }

    pub fn pick<T>(self, brief: T, full: T) -> T {
        if self == Self::Full { full } else { brief }
    }
}

pub fn received(exchange: &Exchange, detail: Detail, width: usize) -> String {
    let messages = Vec::from_iter(exchange.notifications.iter().chain(&exchange.reply));
    let mut shown = response(exchange, detail, messages.is_empty(), width);
    let skipped = messages.len().saturating_sub(detail.pick(3, 200));
    if skipped > 0 {
        let count = text::count(skipped, "earlier notification");
        shown += &marked("←", &style::quiet(count));
    }
    for message in &messages[skipped..] {
        shown += &incoming(message, detail, width);
    }
    if exchange.is_lost {
        let note = "The check lost this reply on purpose, and sent the request again.";
        shown += &marked("×", &style::quiet(text::wrap(note, width - 2).trim_end()));
    }
    shown
}

pub fn sent(exchange: &Exchange, detail: Detail, width: usize) -> String {
    let mut sent = String::new();
    if let Some(request) = &exchange.http_request {
        let url = reqwest::Url::parse(&request.url).ok();
        let path = url.as_ref().map(|url| url.path());
        let line = format!("{} {}", request.verb, path.unwrap_or_default());
        // Outside a check, a query is only part of the address that the user gave.
        let url = url.filter(|_| exchange.parties.is_some());
        let query = url.iter().flat_map(|url| url.query_pairs()).take(20);
        let mut fields =
            Headers::from_iter(query.map(|(name, value)| (format!("?{name}"), value.into())));
        fields.extend(request.headers.clone());
        sent += &head(&line, &fields, detail);
        sent += &token(request.token.as_deref(), width);
    }
    if !exchange.request.is_null() {
        sent += &message(&exchange.request, detail, width);
    }
    marked("→", &sent)
}

/// The HTTP response, if there is one.
pub fn response(exchange: &Exchange, detail: Detail, with_body: bool, width: usize) -> String {
    let Some(response) = &exchange.http_response else {
        return String::new();
    };
    let status = reqwest::StatusCode::from_u16(response.status);
    let status = status.map_or(String::new(), |status| status.to_string());
    let mut received = head(&status, &response.headers, detail);
    if with_body {
        received += &output(&response.text(), detail.pick(6, 100), width);
    }
    received += &token(response.token.as_deref(), width);
    marked("←", &received)
}

/// A response that is an event stream, line for line as it came.
pub fn stream(exchange: &Exchange, detail: Detail, width: usize) -> Option<String> {
    let response = exchange.http_response.as_ref()?;
    let body = response.is_event_stream().then(|| response.text())?;
    let lines = text::map_lines(&body, |line| text::clip(&text::escape(line), width - 4));
    let lines = text::head(&lines, detail.pick(14, 200));
    Some(self::response(exchange, detail, false, width) + &text::barred(&lines, "  "))
}

pub fn incoming(value: &Value, detail: Detail, width: usize) -> String {
    marked("←", &message(value, detail, width))
}

pub fn model_request(request: &ModelRequest, detail: Detail, width: usize) -> String {
    let mut sent = request.body.clone();
    if detail == Detail::Brief && sent.is_object() {
        // The end of the history is what is new, and what is usually wrong.
        if let Some(Value::Array(messages)) = sent.get_mut("messages")
            && let earlier @ 1.. = messages.len().saturating_sub(3)
        {
            messages.splice(..earlier, [format!("… {earlier} earlier").into()]);
        }
        if let Some(Value::Array(tools)) = sent.get_mut("tools") {
            for tool in tools {
                if let Some(name) = tool["function"]["name"].as_str() {
                    *tool = format!("{name} …").into();
                }
            }
        }
    }
    let answer = match &request.answer {
        Ok(answer) => message(answer, detail, width),
        Err(reason) => text::wrap(&text::escape(reason), width - 2),
    };
    let sent = style::quiet("to the model") + "\n" + &message(&sent, detail, width);
    marked("→", &sent) + &marked("←", &answer)
}

/// Another program's text, cut to a few lines of a sensible length.
pub fn output(printed: &str, lines: usize, width: usize) -> String {
    let clipped = text::map_lines(printed, |line| text::clip(&text::escape(line), 4 * width));
    text::head(&clipped, lines)
}

/// What a hidden token says.
fn token(contents: Option<&TokenContents>, width: usize) -> String {
    let part = |name: &str, fields: &Value| {
        let label = style::quiet(format!("the token's {name}:"));
        format!(
            "{label}\n{}",
            text::indent(&message(fields, Detail::Brief, width - 2), "  ")
        )
    };
    contents.map_or_else(String::new, |token| {
        part("header", &token.header) + &part("claims", &token.claims)
    })
}

fn marked(arrow: &str, lines: &str) -> String {
    let indented = text::indent(lines.trim_end(), "  ");
    let lines = indented.strip_prefix("  ").unwrap_or(&indented);
    format!("{} {lines}\n", style::heading(arrow))
}

fn head(first_line: &str, headers: &Headers, detail: Detail) -> String {
    let mut lines = style::heading(text::escape(first_line)) + "\n";
    for (name, value) in headers {
        // Every server here is on loopback, so another `Host` was put there for a reason.
        let is_chosen = name == "host" && !value.starts_with("127.0.0.1:");
        let is_shown = detail == Detail::Full || is_chosen || !PLUMBING.contains(&name.as_str());
        for copy in value.split('\n').filter(|_| is_shown) {
            let copy = text::clip(&text::escape(copy), 200);
            lines += &format!(
                "{} {copy}\n",
                style::quiet(format!("{}:", text::escape(name)))
            );
        }
    }
    lines
}

fn message(message: &Value, detail: Detail, width: usize) -> String {
    let mut message = json::abridged(message, detail.pick(200, 4000));
    if let Value::String(raw) = &message {
        return output(raw, 20, width);
    }
    for place in ["/params/_meta", "/result/_meta"] {
        let routine = message.pointer_mut(place).filter(|meta| is_routine(meta));
        if let Some(meta) = routine.filter(|_| detail == Detail::Brief) {
            *meta = "{…}".into();
        }
    }
    let laid_out = json::packed(&message, width - 2);
    let mut laid_out = laid_out.replace(r#""_meta": "{…}""#, r#""_meta": {…}"#);
    // In full it stays JSON that can be copied.
    if detail == Detail::Brief {
        laid_out = text::refold(&laid_out, width - 2);
    }
    text::head(&highlight(&laid_out, "json"), detail.pick(14, 2000))
}

/// A `_meta` that says only what every one says.
fn is_routine(meta: &Value) -> bool {
    let only_server_info = meta
        .as_object()
        .is_some_and(|meta| meta.keys().eq(["io.modelcontextprotocol/serverInfo"]));
    only_server_info || *meta == crate::protocol::Message::routine_meta()
}
