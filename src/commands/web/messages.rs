//! The arrows of one exchange, each with its words and with its message as the terminal shows it.

use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::{
    diagram::{Arrow, ArrowKind, Lane, TimedArrow},
    markup::Markup,
};
use crate::{
    check::{ModelRequest, view},
    protocol::{Exchange, Fault, HttpResponse, ReplyKind, as_text, items, single_spaced},
    ui::{
        highlight::highlight,
        json, text,
        transcript::{self, Detail},
    },
};

/// In columns. It fits half of a laptop's screen.
const WIDTH: usize = 62;
const SHOWN_NOTIFICATIONS: usize = 6;

/// The request, and then what came back. `awaits_reply` draws its absence too.
pub fn arrows(
    sent: &Exchange,
    call: usize,
    [from, to]: [Lane; 2],
    awaits_reply: bool,
) -> Vec<TimedArrow> {
    let timed = |at_ms, from: &Lane, to: &Lane, arrow| TimedArrow {
        at_ms,
        call,
        from: from.clone(),
        to: to.clone(),
        arrow,
    };
    let mut arrows = vec![timed(sent.started_ms, &from, &to, request(sent))];
    // A stream that brings no reply is answered when it opens, however long it then stays open.
    let is_stream = sent
        .http_response
        .as_ref()
        .is_some_and(HttpResponse::is_event_stream);
    let is_open_stream = is_stream && sent.reply.is_none();
    let ended = sent
        .ended_ms
        .filter(|_| !is_open_stream)
        .unwrap_or(sent.started_ms);
    let skipped = sent.notifications.len().saturating_sub(SHOWN_NOTIFICATIONS);
    let mut back: Vec<_> = sent.notifications[skipped..]
        .iter()
        .map(notification)
        .collect();
    if skipped > 0 {
        back[0].tags.push(format!("after {skipped} more"));
    }
    if sent.reply.is_some() || sent.http_response.is_some() {
        back.insert(
            if sent.reply.is_some() { back.len() } else { 0 },
            reply(sent),
        );
    } else if awaits_reply && !sent.is_notification() {
        back.push(Arrow {
            kind: ArrowKind::Silence,
            label: "no reply".to_owned(),
            content: Markup::words("No reply had come when the step ended."),
            ..Arrow::default()
        });
    }
    arrows.extend(
        back.into_iter()
            .map(|arrow| timed(ended, &to, &from, arrow)),
    );
    arrows
}

/// What a server wrote in the place of a reply, if that is the fault. No exchange holds it.
pub fn stray_arrow(fault: &Fault) -> Option<Arrow> {
    let written = fault.evidence()?;
    let message = serde_json::from_str(&written).ok().filter(Value::is_object);
    let (label, message) = match fault {
        Fault::WrongId { .. } => ("a reply under another id", message),
        Fault::Malformed { .. } => ("not valid JSON-RPC", message),
        Fault::Late(_) => ("too late", None),
        Fault::Unterminated(_) => ("a line with no end", None),
        _ => ("not a message", None),
    };
    let as_written = || Markup::of_screen(&transcript::output(&written, 40, 200));
    Some(Arrow {
        kind: ArrowKind::Reply,
        label: label.to_owned(),
        tags: message.iter().filter_map(id_tag).collect(),
        content: message.as_ref().map_or_else(as_written, pretty),
        ..Arrow::default()
    })
}

pub fn model_arrows(sent: &ModelRequest, call: usize) -> Vec<TimedArrow> {
    let request = Arrow {
        label: "chat/completions".to_owned(),
        gist: text::count(sent.messages().len(), "message"),
        content: pretty(&sent.body),
        ..Arrow::default()
    };
    let mut reply = Arrow {
        kind: ArrowKind::Reply,
        ..Arrow::default()
    };
    match &sent.answer {
        Ok(answer) => {
            let calls = items(&answer["tool_calls"]).map(|call| as_text(&call["function"]["name"]));
            let calls = calls.collect::<Vec<_>>().join(", ");
            let (label, words) = match calls.as_str() {
                "" => ("answer", answer["content"].as_str().unwrap_or_default()),
                calls => ("tool_calls", calls),
            };
            (reply.label, reply.gist, reply.content) =
                (label.to_owned(), short(words), pretty(answer));
        }
        Err(reason) => {
            (reply.label, reply.gist) = ("refused".to_owned(), short(reason));
            (reply.is_refusal, reply.content) = (true, Markup::of_screen(&text::escape(reason)));
        }
    }
    let timed = |from, to, arrow| TimedArrow {
        at_ms: sent.at_ms,
        call,
        from,
        to,
        arrow,
    };
    vec![
        timed(Lane::Subject, Lane::Model, request),
        timed(Lane::Model, Lane::Subject, reply),
    ]
}

fn request(sent: &Exchange) -> Arrow {
    let params = &sent.request["params"];
    let path = |url: &str| Url::parse(url).map_or(String::new(), |url| url.path().to_owned());
    let label = match (sent.method(), &sent.http_request) {
        (Some(method), _) => method.to_owned(),
        (None, _) if sent.request.get("result").is_some() => "answer".to_owned(),
        (None, Some(http)) => format!("{} {}", http.verb, path(&http.url)),
        (None, None) => "a raw line".to_owned(),
    };
    let subject = params["name"].as_str().or(params["uri"].as_str());
    let mut tags = Vec::from_iter(
        sent.verb()
            .filter(|_| sent.method().is_some())
            .map(str::to_owned),
    );
    tags.extend(id_tag(&sent.request));
    tags.extend(
        sent.is_lost
            .then(|| "its reply is lost on purpose".to_owned()),
    );
    Arrow {
        kind: if sent.is_notification() {
            ArrowKind::Notification
        } else {
            ArrowKind::Request
        },
        label: short(&label),
        gist: short(subject.unwrap_or_default()),
        tags,
        has_session: sent.has_session(),
        content: unmarked(&transcript::sent(sent, Detail::Full, WIDTH)),
        ..Arrow::default()
    }
}

fn notification(message: &Value) -> Arrow {
    Arrow {
        kind: ArrowKind::Notification,
        label: short(message["method"].as_str().unwrap_or("a message")),
        tags: id_tag(message).into_iter().collect(),
        content: unmarked(&transcript::incoming(message, Detail::Full, WIDTH)),
        ..Arrow::default()
    }
}

fn reply(sent: &Exchange) -> Arrow {
    let status = sent
        .status()
        .and_then(|status| StatusCode::from_u16(status).ok());
    let mut content = transcript::response(sent, Detail::Full, sent.reply.is_none(), WIDTH);
    let mut tags = Vec::new();
    let label = match (&sent.reply, sent.error_code()) {
        (None, _) => status.map_or(String::new(), |status| status.to_string()),
        (Some(reply), code) => {
            content += &transcript::incoming(reply, Detail::Full, WIDTH);
            tags.extend(sent.status().map(|status| status.to_string()));
            tags.extend(id_tag(reply));
            match (code, sent.kind()) {
                (Some(code), _) => format!("error {code}"),
                (None, ReplyKind::NoReply) => "neither result nor error".to_owned(),
                (None, kind) => as_text(&kind.into()),
            }
        }
    };
    Arrow {
        kind: ArrowKind::Reply,
        label,
        gist: short(&sent.reply.as_ref().map(view::text).unwrap_or_default()),
        tags,
        has_session: !sent.has_session() && sent.response_header("mcp-session-id").is_some(),
        is_refusal: sent.kind().is_refusal() && !status.is_some_and(|one| one.is_redirection()),
        content: unmarked(&content),
        ..Arrow::default()
    }
}

fn id_tag(message: &Value) -> Option<String> {
    Some(format!(
        "id {}",
        text::clip(&message.get("id")?.to_string(), 12)
    ))
}

fn short(words: &str) -> String {
    text::clip(
        &text::escape(&single_spaced(&words[..words.floor_char_boundary(400)])),
        48,
    )
}

fn pretty(value: &Value) -> Markup {
    let laid_out = json::packed(&json::abridged(value, 4000), WIDTH);
    Markup::of_screen(&text::head(&highlight(&laid_out, "json"), 2000))
}

/// Without the terminal's own arrows and their margin, and with a line between head and body.
fn unmarked(screen: &str) -> Markup {
    let line = |line: &str| {
        let after_mark = || line.split_once(' ').map_or(line, |(_, rest)| rest);
        line.strip_prefix("  ")
            .unwrap_or_else(after_mark)
            .to_owned()
    };
    Markup::of_screen(&text::map_lines(screen, line).replacen("\n{", "\n\n{", 1))
}
