//! Names what broke the conversation itself.

use std::time::Duration;

use serde_json::{Deserializer, Value};

use super::{Finding, catalogue::*, quoted, transcript::subject};
use crate::protocol::{Era, Exchange, Fault, VERSION_KEY};

/// `awaited` is the exchange that was under way. A fault that is none of the catalogue's mistakes,
/// such as a message over the runner's own limit, has no finding.
pub fn name(fault: &Fault, era: Era, awaited: Option<&Exchange>) -> Option<Finding> {
    let on_stdio = awaited.is_some_and(|sent| sent.http_request.is_none());
    let mistake = match fault {
        Fault::Noise(text) => return Some(stray_output(text, era)),
        Fault::Unterminated(text) if !text.trim_start().starts_with('{') => {
            return Some(stray_output(text, era));
        }
        Fault::Malformed { message, .. } if on_stdio && is_log(message) => {
            return Some(noise(&message.to_string(), era));
        }
        Fault::NoReplyInBody { .. } if let Some(seen) = awaited.and_then(mislabelled) => {
            return Some(CONTENT_TYPE.seen(era, seen));
        }
        Fault::Silence { .. } | Fault::NoReplyInBody { .. }
            if let Some(sent) = awaited.filter(|sent| sent.request["id"] == 0) =>
        {
            let request = subject(sent);
            let seen =
                format!("{request} with the id 0 got no reply, as if it were a notification.");
            return Some(ID_MISMATCH.seen(era, seen));
        }
        // The zeros are those of UTF-16.
        Fault::NotUtf8(text) if on_stdio && !text.replace('\0', "").contains("jsonrpc") => {
            STDOUT_NOISE
        }
        Fault::NotUtf8(_) => {
            let request = awaited.map_or("a request".to_owned(), subject);
            return Some(NOT_UTF8.seen(era, format!("The reply to {request} is not valid UTF-8.")));
        }
        Fault::Unterminated(_) | Fault::Late(_) => UNTERMINATED_REPLY,
        Fault::NeverListened(_) => {
            let fix = "Bind first, then print the address that the listener got, and flush.";
            return Some(NO_REPLY.seen(era, fault.to_string()).with_fix(fix));
        }
        Fault::Silence { .. } | Fault::NoReplyInBody { .. } => NO_REPLY,
        Fault::Exited { .. } if on_stdio => EXITS_EARLY,
        Fault::Malformed { .. } => MALFORMED_RESPONSE,
        Fault::WrongId { .. } => ID_MISMATCH,
        Fault::AnsweredNotification { .. } => ANSWERED_NOTIFICATION,
        Fault::Exited { .. }
        | Fault::TooLarge
        | Fault::TooMany
        | Fault::TooManyValues
        | Fault::TooDeep
        | Fault::NoRoom
        | Fault::RepeatedCursor(_)
        | Fault::TooManyPages(_)
        | Fault::Exposed
        | Fault::Unreachable(_)
        | Fault::BrokenBody(_)
        | Fault::HandshakeRefused => return None,
    };
    Some(mistake.seen(era, fault.to_string()))
}

/// How a body that holds a reply is not what its `Content-Type` says.
fn mislabelled(exchange: &Exchange) -> Option<String> {
    let response = exchange.http_response.as_ref()?;
    let body = Some(response.text())
        .filter(|body| body.contains("\"jsonrpc\"") || body.contains("\"result\""))?;
    let is_events = body.lines().any(|line| line.starts_with("data:"));
    let (form, right) = match body.trim_start().chars().next()? {
        '{' | '[' => ("JSON", "application/json"),
        _ if is_events => ("a stream of events", "text/event-stream"),
        _ => return None,
    };
    let label = match response.content_type().as_str() {
        "" => "no `Content-Type`".to_owned(),
        sent if sent == right => return None,
        sent => format!("the `Content-Type` {}", quoted(sent)),
    };
    Some(format!(
        "The reply to {} is {form}, and has {label}.",
        subject(exchange)
    ))
}

/// For a process that outlived its stdin.
pub fn lingered(limit: Duration, era: Era) -> Finding {
    let seconds = limit.as_secs_f32();
    let seen = format!("The server was still running {seconds} s after its stdin was closed.");
    IGNORES_EOF.seen(era, seen)
}

/// Whether the fault is a line that can be passed over, with the reply still to come.
pub fn is_passing_noise(fault: &Fault, awaited: &Exchange) -> bool {
    let is_noise = name(fault, awaited.era, Some(awaited)).is_some_and(|one| one.is(&STDOUT_NOISE));
    match fault {
        Fault::Noise(text) => is_noise && !holds_reply(first_line(text)),
        Fault::Unterminated(_) => false,
        _ => is_noise,
    }
}

/// JSON that was never meant as a reply: a structured log line, or the request printed back.
fn is_log(message: &Value) -> bool {
    let is_anonymous = message.get("jsonrpc").is_none() && message.get("id").is_none();
    is_anonymous && !message["result"].is_object()
        || message["params"]["_meta"].get(VERSION_KEY).is_some()
}

/// `text` is the line that was not a message, and whatever had been printed after it.
fn stray_output(text: &str, era: Era) -> Finding {
    let line = first_line(text);
    if line.to_lowercase().starts_with("content-length:") {
        let seen = format!("Stdout has the header {}.", quoted(line));
        return LSP_FRAMING.seen(era, seen);
    }
    let opens_object = line.trim_start().starts_with('{')
        && serde_json::from_str::<Value>(line).is_err_and(|error| error.is_eof());
    let is_message = match first_value(text) {
        Some(Ok(whole)) => ["jsonrpc", "id"].iter().any(|key| whole.get(key).is_some()),
        // The rest has not come yet, or is past the excerpt.
        Some(Err(error)) => error.is_eof(),
        None => false,
    };
    if opens_object && is_message {
        let line = quoted(line);
        let seen = format!("A message on stdout spans several lines. The first is only {line}.");
        return MULTILINE_JSON.seen(era, seen);
    }
    if is_unencoded_reply(text) {
        let seen = format!("Stdout has a reply that is not JSON: {}", quoted(text));
        return REPLY_NOT_JSON.seen(era, seen);
    }
    noise(line, era)
}

/// A reply as `{:?}`, Python's `print` or Node's `console.log` shows it, with no label in front.
fn is_unencoded_reply(text: &str) -> bool {
    let line = first_line(text);
    let is_opened = line.trim_end().ends_with('{');
    let shown = if is_opened { text } else { line };
    let start = shown.trim_start_matches("Object ");
    let has = |word| shown.contains(word);
    start.starts_with(['{', '"'])
        && has("jsonrpc")
        && (has("result") || has("error"))
        && !matches!(first_value(shown), Some(Ok(Value::Object(_))))
}

/// The JSON that a text starts with.
fn first_value(text: &str) -> Option<serde_json::Result<Value>> {
    Deserializer::from_str(text).into_iter().next()
}

fn noise(line: &str, era: Era) -> Finding {
    let plain = anstream::adapter::strip_str(line).to_string();
    let seen = match plain.split_once('{') {
        _ if plain.trim().is_empty() => "Stdout has an empty line.".to_owned(),
        Some((before, _)) if !before.trim().is_empty() && holds_reply(line) => {
            format!("Stdout has {} in front of a message.", quoted(before))
        }
        _ => format!(
            "Stdout has a line that is not an MCP message: {}",
            quoted(&plain)
        ),
    };
    STDOUT_NOISE.seen(era, seen)
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn holds_reply(line: &str) -> bool {
    let has = |key| line.contains(&format!("\"{key}\""));
    has("jsonrpc") && (has("result") || has("error"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pretty_message_is_known_wherever_it_is_cut() {
        let reply = json!({ "id": 7, "jsonrpc": "2.0", "result": { "tools": [{ "name": "a" }] } });
        let pretty = format!("{reply:#}\n");
        for end in 2..=pretty.len() {
            let finding = stray_output(&pretty[..end], Era::Modern);
            assert_eq!(finding.id, "multiline-json", "{:?}", &pretty[..end]);
        }
    }

    #[test]
    fn a_reply_in_another_notation_is_not_sent_to_stderr() {
        let reply = json!({ "id": 7, "jsonrpc": "2.0", "result": {} });
        let texts = [
            format!("{reply:?}\n"),
            format!("{reply:#?}\n"),
            format!("{:?}\n", reply.to_string()),
            "{'jsonrpc': '2.0', 'id': 1, 'result': {}}\n".to_owned(),
            "{\n  jsonrpc: '2.0',\n  id: 1,\n  result: {}\n}\n".to_owned(),
        ];
        for text in texts {
            assert_eq!(
                stray_output(&text, Era::Modern).id,
                "reply-not-json",
                "{text}"
            );
        }
    }

    #[test]
    fn other_text_with_braces_is_noise() {
        let texts = [
            "{\n  \"level\": \"info\"\n}\n",
            "{\n    name: \"tea\",\n}\n",
            "sent {'jsonrpc': '2.0', 'id': 1, 'result': {}}\n",
            "Request {\n",
            "\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n",
        ];
        for text in texts {
            assert_eq!(stray_output(text, Era::Modern).id, "stdout-noise", "{text}");
        }
    }
}
