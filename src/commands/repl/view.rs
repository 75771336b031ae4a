//! What `workbook repl` shows: the wire as it happens, and then what it means.

use serde_json::Value;

use super::{
    command::COMMANDS,
    curl::{Curl, Secret},
    questions::Questions,
};
use crate::{
    client::answer_to,
    diagnosis::{Audience, Finding, shortened},
    protocol::{Exchange, Fault, List, as_text, items, schema::types, single_spaced},
    ui::{
        findings::finding,
        style, text,
        transcript::{self, Detail},
    },
};

const PRINTED_LINES: usize = 40;
const TEXT_LINES: usize = 200;
const LISTED_ENTRIES: usize = 20_000;
const LISTED_FIELDS: usize = 1000;

pub fn help() -> String {
    let row = |(name, usage, what): (&str, &str, &str)| {
        vec![format!("{} {usage}", style::code(name)), what.to_owned()]
    };
    let notes = "A value gets the type that the tool's schema asks for: qty=2 item=\"black tea\" \
        tags=[\"hot\"]. KEY:=JSON ignores the schema, so qty:=\"2\" sends a string. \
        Tab completes. Ctrl-C clears the line, or cancels a request.";
    text::columns(&COMMANDS.map(row)) + "\n" + &text::wrap(notes, text::width())
}

/// The repl's own words, as opposed to the server's.
pub fn aside(words: &str) -> String {
    let lines = text::wrap(&text::escape(words), text::width());
    text::map_lines(&lines, |line| style::quiet(line))
}

/// A piped command, as it would have looked at the prompt.
pub fn echo(prompt: &str, line: &str) -> String {
    let line = match line.split_once(char::is_whitespace) {
        Some(("header", _)) => "header …",
        _ => line,
    };
    format!("\n{}{}\n", style::heading(prompt), text::escape(line))
}

pub fn sent(exchange: &Exchange) -> String {
    transcript::sent(exchange, Detail::Brief, text::terminal_width())
}

/// The status and headers of an HTTP response.
pub fn response(exchange: &Exchange) -> String {
    transcript::response(exchange, Detail::Brief, false, text::terminal_width())
}

/// The reply, or else a body with no message in it.
pub fn reply(record: &Exchange) -> String {
    let (method, width) = (record.method().unwrap_or_default(), text::terminal_width());
    match (&record.reply, &record.http_response) {
        // A list's lines follow, and `wire` has the rest.
        (Some(reply), _) if method.ends_with("/list") => {
            transcript::incoming(reply, Detail::Brief, width)
        }
        (Some(reply), _) if record.is_cut => {
            received(reply) + &aside("That is only the start of a large reply.")
        }
        (Some(reply), _) => received(reply),
        (None, Some(response)) => {
            let body = transcript::output(response.text().trim(), PRINTED_LINES, width);
            text::indent(&body, "  ")
        }
        (None, None) => String::new(),
    }
}

pub fn received(message: &Value) -> String {
    transcript::incoming(message, Detail::Full, text::terminal_width())
}

/// A notification; or a server's own request, with the answer that it got.
pub fn server_message(message: &Value) -> String {
    let answer = answer_to(message).map(|answer| sent(&Exchange::overheard(answer)));
    received(message) + &answer.unwrap_or_default()
}

pub fn whole(exchange: &Exchange) -> String {
    let (detail, width) = (Detail::Full, text::terminal_width());
    transcript::sent(exchange, detail, width) + &transcript::received(exchange, detail, width)
}

/// The last of the lines that the server printed, under the name of their stream.
pub fn printed(stream: &str, lines: &str) -> String {
    let lines: Vec<_> = lines.lines().collect();
    let skipped = lines.len().saturating_sub(PRINTED_LINES);
    let plain = |line: &&str| {
        let line = text::escape_all_but_colour(line);
        let line = anstream::adapter::strip_str(&line).to_string();
        text::clip(&line, 8 * text::terminal_width())
    };
    let gap = (skipped > 0).then(|| format!("… {}", text::count(skipped, "earlier line")));
    let label = style::quiet(format!("{stream} │"));
    gap.into_iter()
        .chain(lines[skipped..].iter().map(plain))
        .map(|line| format!("{label} {line}\n"))
        .collect()
}

/// Not wrapped: an id in a server's text has to be copied whole.
fn verdict(good: bool, words: &str) -> String {
    let words = transcript::output(words, TEXT_LINES, 20 * text::width());
    let lines = text::indent(&words, "  ");
    format!("{} {}\n", style::mark(good), lines.trim())
}

pub fn failure(words: &str) -> String {
    let mark = format!("{} ", style::mark(false));
    text::hang(&mark, &text::escape(words), text::width())
}

pub fn fault(fault: &Fault, finding: Option<&Finding>) -> String {
    let fix = finding.map(|finding| {
        let label = format!("  {}  ", style::heading("Fix"));
        text::hang(&label, &finding.fix, text::width())
    });
    failure(&fault.to_string()) + &fix.unwrap_or_default()
}

pub fn findings(findings: &[Finding], audience: Audience) -> String {
    let one = |one: &Finding| finding(&one.clone().addressed_to(audience), text::width());
    findings.iter().map(one).collect()
}

/// A reply as a user or a model would get it. Nothing, if the wire says all there is.
pub fn outcome(exchange: &Exchange, is_valid: bool) -> String {
    if let (Some(code), Some(reply)) = (exchange.error_code(), &exchange.reply) {
        let message = as_text(&reply["error"]["message"]);
        return verdict(false, &format!("Protocol error {code}: {message}"));
    }
    let Some(result) = exchange.result() else {
        return match exchange.status() {
            Some(status @ 300..) => failure(&format!("HTTP {status}, with no JSON-RPC reply.")),
            _ => String::new(),
        };
    };
    let part = |part: &Value| {
        if let Some(text) = part["text"].as_str() {
            return text.to_owned();
        }
        let content = part.get("resource").unwrap_or(part);
        let mut words = vec![part["type"].as_str().unwrap_or("binary")];
        words.extend(content["uri"].as_str());
        words.extend(content["mimeType"].as_str());
        format!("({})", words.join(" "))
    };
    let items = |key: &str| items(&result[key]);
    let spoken = |one: &Value| format!("{}: {}", as_text(&one["role"]), part(&one["content"]));
    let parts = items("content").chain(items("contents")).map(part);
    let said: Vec<_> = parts.chain(items("messages").map(spoken)).collect();
    match said.join("\n") {
        said if result["isError"] == true => verdict(false, &format!("Tool error: {said}")),
        said if said.is_empty() => said,
        said => verdict(is_valid, &said),
    }
}

/// A line for each entry.
pub fn listing(list: List, entries: &[Value], is_valid: bool) -> String {
    let mut shown = verdict(is_valid, &text::count(entries.len(), list.noun()));
    let width = text::terminal_width();
    for entry in entries.iter().take(LISTED_ENTRIES) {
        let name = one_line(list.name(entry).unwrap_or("(no name)"));
        let description = one_line(entry["description"].as_str().unwrap_or_default());
        let room = width.saturating_sub(text::widest_line(&name) + 4);
        let line = style::code(name) + "  " + &text::clip(&description, room);
        shown += &format!("  {}\n", line.trim_end());
    }
    if let more @ 1.. = entries.len().saturating_sub(LISTED_ENTRIES) {
        shown += &aside(&format!("… and {more} more"));
    }
    if matches!(list, List::Tools | List::Prompts) && !entries.is_empty() {
        shown += &aside(&format!("`{}s NAME` shows one in full.", list.noun()));
    }
    shown
}

/// As the server listed it, and then in words.
pub fn entry(list: List, entry: &Value) -> String {
    let name = style::code(one_line(list.name(entry).unwrap_or_default()));
    received(entry)
        + &described(2, &name, &[], &entry["description"])
        + &fields(&list.schema(entry))
}

fn one_line(words: &str) -> String {
    text::escape(&single_spaced(&shortened(words, 2000)))
}

fn described(margin: usize, name: &str, traits: &[String], description: &Value) -> String {
    let traits = (!traits.is_empty()).then(|| style::quiet(one_line(&traits.join(", "))));
    let description = description.as_str().map(one_line);
    let mut parts = vec![name.to_owned()];
    parts.extend(traits.into_iter().chain(description));
    let lines = text::hang(&" ".repeat(margin + 4), &parts.join("  "), text::width());
    // The first line stands out to the left of the others.
    lines.strip_prefix("    ").unwrap_or(&lines).to_owned()
}

fn fields(schema: &Value) -> String {
    let field = |(key, property): (&String, &Value)| {
        let kinds: Vec<_> = match property["enum"].as_array() {
            Some(choices) => choices.iter().map(as_text).collect(),
            None => types(property).into_iter().map(String::from).collect(),
        };
        let mut traits = Vec::from_iter((!kinds.is_empty()).then(|| kinds.join("|")));
        if !items(&schema["required"]).any(|name| name == key) {
            traits.push("optional".to_owned());
        }
        described(4, &one_line(key), &traits, &property["description"])
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.take(LISTED_FIELDS).map(field).collect()
}

pub fn question(questions: &Questions) -> String {
    let Some(question) = questions.open() else {
        return aside("The server wants the request again. `answer` sends it, with its state.");
    };
    let (asked, how) = match question["params"]["message"].as_str() {
        Some(message) => (
            one_line(message),
            "Type `answer KEY=VALUE…`, `answer decline` or `answer cancel`.",
        ),
        None => (
            one_line(&as_text(&question["method"])),
            "Type `answer` and that request's result, as a JSON object.",
        ),
    };
    let mark = format!("{} ", style::caution("?"));
    text::hang(&mark, &asked, text::width()) + &fields(&questions.schema()) + &aside(how)
}

/// Never wrapped or coloured, so that all of it can be pasted.
pub fn curl(curl: &Curl) -> String {
    let comment = |one: &Secret| format!("# Set {} to {}.\n", one.variable, one_line(&one.meaning));
    let comments: String = curl.secrets.iter().map(comment).collect();
    format!("{comments}{}\n", curl.command)
}

#[cfg(unix)]
pub fn end_bracketed_paste() {
    crate::ui::print_raw(b"\x1b[?2004l");
}
