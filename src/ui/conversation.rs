//! What went on in one step of a check.

use super::{
    check::section,
    style, text,
    transcript::{self, Detail},
};
use crate::{
    check::view,
    explain::{Conversation, TrafficLine},
    protocol::{Exchange, Parties, Party, as_text},
};

pub fn conversation(said: &Conversation, detail: Detail, width: usize) -> String {
    let mut shown = overlapping(&said.overlapping, width);
    if let Some((args, _)) = &said.run {
        let args: Vec<_> = args.iter().map(|arg| text::shell_word(arg)).collect();
        if !args.is_empty() {
            let label = style::heading("Your client's arguments:");
            shown += &text::wrap(&format!("{label} {}", args.join(" ")), width);
        }
        if said.exchanges.is_empty() && said.model_requests.is_empty() && said.timeline.is_empty() {
            shown += "Your client sent no request.\n";
        }
    }
    // A client's timeline has all of its requests.
    let is_client = said.run.is_some();
    let is_listed = is_client && !said.timeline.is_empty();
    if is_listed {
        shown += &timeline(&said.timeline, is_client, width);
    }
    if !said.others.is_empty() && !is_listed {
        let list = text::clip(&text::escape(&said.others.join(", ")), 3 * width);
        let lead = if said.run.is_some() || said.exchanges.is_empty() {
            "To the server:"
        } else {
            "Also sent:"
        };
        shown += &text::wrap(&format!("{} {list}", style::quiet(lead)), width);
    }
    for exchange in &said.exchanges {
        shown += &transcript::sent(exchange, detail, width);
        shown += &match transcript::stream(exchange, detail, width) {
            Some(framed) if said.shows_framing => framed,
            _ => transcript::received(exchange, detail, width),
        };
    }
    if !is_listed && said.timeline.len() > said.beside.len() {
        shown += "\n";
        shown += &timeline(&said.timeline, is_client, width);
    }
    for exchange in &said.beside {
        if let Some(parties) = &exchange.parties {
            let [from, to] = names(parties, is_client);
            shown += &(style::quiet(format!("From {from} to {to}:")) + "\n");
        }
        shown += &transcript::sent(exchange, detail, width);
        shown += &transcript::received(exchange, detail, width);
    }
    if said.earlier_model_requests > 0 {
        let first = said.earlier_model_requests + 1;
        let heading = match said.model_requests.len() {
            1 => format!("Request {first} to the model:"),
            _ => format!("Requests to the model, from number {first}:"),
        };
        shown += &(style::quiet(heading) + "\n");
    }
    for request in &said.model_requests {
        shown += &transcript::model_request(request, detail, width);
    }
    if let Some((_, stdout)) = &said.run {
        let printed = transcript::output(stdout, detail.pick(10, 200), width);
        shown += &section("Its stdout", &printed);
    }
    shown
}

fn names(parties: &Parties, is_client: bool) -> [String; 2] {
    [&parties.from, &parties.to].map(|party| match party {
        Party::Check => "the check".to_owned(),
        Party::Browser => "the browser".to_owned(),
        Party::Exercise if is_client => "your client".to_owned(),
        Party::Exercise => "your server".to_owned(),
        Party::Server(name) => text::escape(name).to_string(),
    })
}

fn timeline(lines: &[TrafficLine], is_client: bool, width: usize) -> String {
    let row = |line: &TrafficLine| {
        let mut status = line
            .status
            .map_or("no answer".to_owned(), |code| code.to_string());
        if line.times > 1 {
            status += &format!(" ×{}", line.times);
        }
        let request = text::clip(
            &text::escape(&line.request),
            width.saturating_sub(38).max(20),
        );
        vec![names(&line.parties, is_client).join(" → "), request, status]
    };
    let title = if is_client {
        "Who asked whom"
    } else {
        "Meanwhile"
    };
    section(
        title,
        &text::columns(&Vec::from_iter(lines.iter().map(row))),
    ) + "\n"
}

/// A line for each call: when it was under way, its arguments and its answer.
fn overlapping(calls: &[Exchange], width: usize) -> String {
    if calls.is_empty() {
        return String::new();
    }
    let starts = calls.iter().map(|call| call.started_ms);
    let first = starts.fold(f64::MAX, f64::min);
    let line = |call: &Exchange| {
        let [from, to] =
            [Some(call.started_ms), call.ended_ms].map(|ms| ms.unwrap_or(first) - first);
        let params = &call.request["params"];
        let arguments = params["arguments"].as_object().into_iter().flatten();
        let arguments: Vec<_> = arguments
            .map(|(_, value)| text::clip_middle(&as_text(value), 20))
            .collect();
        let answer = call.reply.as_ref().map(view::text).unwrap_or_default();
        let (tool, arguments) = (as_text(&params["name"]), arguments.join(", "));
        let line = format!("{from:.0}–{to:.0} ms  {tool}({arguments}) → {answer}");
        text::clip(&text::escape(&line.replace('\n', " ")), width - 2) + "\n"
    };
    let lines: String = calls.iter().map(line).collect();
    section("These calls were under way at the same time", &lines) + "\n"
}
