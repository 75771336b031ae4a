//! Values as they stand in a sentence.

use serde_json::Value;

use crate::{diagnosis::shortened, protocol::ReplyKind};

/// How much of a value fits in a sentence.
const LONGEST: usize = 160;

pub fn kind_in_words(kind: &Value) -> Option<String> {
    let kinds = [
        (ReplyKind::Result, "a successful result"),
        (ReplyKind::ToolError, "a tool error (`isError`)"),
        (ReplyKind::ProtocolError, "a protocol error"),
        (ReplyKind::HttpError, "an HTTP error"),
        (ReplyKind::InputRequired, "a request for input"),
        (ReplyKind::Task, "a task"),
        (ReplyKind::NoReply, "no reply"),
    ];
    let (_, words) = kinds
        .into_iter()
        .find(|(one, _)| *kind == Value::from(*one))?;
    Some(words.to_owned())
}

/// As JSON, so that `30` and `"30"` do not look alike.
pub fn shown(value: &Value) -> String {
    match value {
        // Quotes inside a text read better without their backslashes.
        Value::String(text) => {
            let text = shortened(text.trim_end_matches('\n'), LONGEST);
            format!("\"{}\"", text.replace("\\n", "\\\\n").replace('\n', "\\n"))
        }
        other => {
            // With a space after each comma, so that a line can break there.
            let pretty = format!("{other:#}");
            let lines = pretty.lines().map(str::trim);
            let spaced = lines.map(|line| {
                line.strip_suffix(',')
                    .map_or(line.into(), |line| format!("{line}, "))
            });
            shortened(&spaced.collect::<String>(), LONGEST)
        }
    }
}

/// The part of `text` in which `sought` stands.
pub fn around(text: &str, sought: &str) -> Option<String> {
    const BEFORE: usize = 40;
    let lower = text.to_lowercase();
    let start = lower[..lower.find(&sought.to_lowercase())?].chars().count();
    let cut = if start > BEFORE { "…" } else { "" };
    let rest: String = text.chars().skip(start.saturating_sub(BEFORE)).collect();
    Some(shown(&format!("{cut}{rest}").into()))
}

pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

/// A key without what `isError`, `is_error` and `is-error` differ in.
pub fn plain_key(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}
