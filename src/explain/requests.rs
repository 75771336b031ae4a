//! Picks out, and names, the one request of a step that a difference is about.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::phrases::{capitalised, kind_in_words, shown};
use crate::{
    check::{FailedStep, Mismatch, location::value_at},
    course::script::Summary,
    diagnosis::{quoted, transcript::tool_called},
    protocol::{Exchange, as_text, items},
};

/// More requests than this are counted, and not named in order.
const NAMED_IN_ORDER: usize = 12;

/// Which of a step's several replies a location is in.
pub fn reply_index(location: &[String]) -> Option<usize> {
    let place = location.get(1).filter(|_| location[0] == "replies")?;
    place.parse().ok()
}

/// Where the exchanges of a step's several replies begin. A handshake may come before them.
pub fn first_own(failed: &FailedStep) -> usize {
    let replies = items(&failed.record.view["replies"]).count();
    failed.record.exchanges.len().saturating_sub(replies)
}

/// Says so, where a value is missing because its request was refused.
pub fn refusal(failed: &FailedStep, mismatch: &Mismatch) -> Option<String> {
    let view = &failed.record.view;
    let mut ends = mismatch.ends.iter().filter(|_| mismatch.found.is_empty());
    ends.find_map(|end| {
        let place = reply_index(end);
        let (reply, inside) =
            place.map_or((view, &end[..]), |at| (&view["replies"][at], &end[2..]));
        let needs_success = match inside.first()?.as_str() {
            "error" | "http" | "*" => false,
            // A tool error has a result too.
            "result" if reply["result"].is_object() => inside.get(1)? == "structuredContent",
            _ => true,
        };
        match place {
            _ if !needs_success => None,
            Some(place) => refused(failed, place),
            None => refusal_words("the request", reply),
        }
    })
}

/// Says that one of a step's several requests was refused, if it was.
pub fn refused(failed: &FailedStep, place: usize) -> Option<String> {
    let request = distinguished(failed, place).unwrap_or(format!("request {}", place + 1));
    refusal_words(&request, &failed.record.view["replies"][place])
}

fn refusal_words(request: &str, reply: &Value) -> Option<String> {
    let kind = kind_in_words(&reply["outcome"]).filter(|_| reply["refused"] == true)?;
    let start = format!("{} was refused, with {kind}", capitalised(request));
    Some(match (&reply["text"], reply["http"]["status"].as_u64()) {
        (text, _) if text != "" => format!("{start}: {}.", shown(text)),
        (_, Some(status @ 400..)) => format!("{start}: status {status}."),
        _ => format!("{start}."),
    })
}

/// Where too few replies were counted: one that was left out, and is a refusal.
pub fn uncounted_refusal(failed: &FailedStep, count: &Mismatch) -> Option<usize> {
    let is_short = count.observation.summary == Summary::Count
        && count.difference.actual.as_u64() < count.difference.expected.as_u64()
        && !failed.wants_refusal();
    let is_of_replies = count.ends.iter().any(|end| reply_index(end).is_some());
    let is_counted = |reply| count.found.iter().any(|one| std::ptr::eq(*one, reply));
    let mut replies = items(&failed.record.view["replies"]);
    let place = replies.position(|reply| reply["refused"] == true && !is_counted(reply));
    place.filter(|_| is_short && is_of_replies)
}

/// Where a client sent more than it should: the first request too many.
pub fn first_surplus(failed: &FailedStep, mismatch: &Mismatch) -> Option<usize> {
    let (expected, actual) = (&mismatch.difference.expected, &mismatch.difference.actual);
    let allowed = match mismatch.observation.summary {
        Summary::Count => usize::try_from(expected.as_u64()?).ok()?,
        Summary::List if actual.as_array()?.starts_with(expected.as_array()?) => {
            items(expected).count()
        }
        _ => return None,
    };
    let (surplus, view) = (*mismatch.found.get(allowed)?, &failed.record.view);
    let mut ends = mismatch.ends.iter();
    let end = ends.find(|end| value_at(view, end).is_some_and(|one| std::ptr::eq(one, surplus)))?;
    let place = end.get(1)?.parse().ok()?;
    match end[0].as_str() {
        "requests" => Some(place),
        "calls" => {
            let all = failed.record.exchanges.iter().enumerate();
            let mut calls = all.filter(|(_, sent)| tool_called(sent).is_some());
            calls.nth(place).map(|(place, _)| place)
        }
        _ => None,
    }
}

/// One of a step's several requests, by what sets it apart. `None` if they are all alike.
pub fn distinguished(failed: &FailedStep, place: usize) -> Option<String> {
    let all = failed.record.exchanges[first_own(failed)..].iter();
    let all: Vec<_> = all.map(fields).collect();
    let own = all.get(place)?;
    let keys: IndexSet<_> = all.iter().flat_map(IndexMap::keys).collect();
    let mut candidates: Vec<_> = keys
        .into_iter()
        .filter(|key| own.contains_key(*key) || matches!(key, RequestField::Header(_)))
        .map(|key| {
            (
                all.iter()
                    .filter(|one| one.get(key) == own.get(key))
                    .count(),
                key,
            )
        })
        .filter(|(alike, _)| *alike < all.len())
        .collect();
    candidates.sort_by_key(|(alike, _)| *alike);
    let (fewest, first) = *candidates.first()?;
    // A header that only repeats the body adds nothing.
    let second = candidates[1..].iter().find(|(alike, key)| {
        (fewest > 1 || *alike == 1) && own.contains_key(*key) && own.get(*key) != own.get(first)
    });
    let words = |key: &RequestField| match (key, own.get(key)) {
        (RequestField::Header(name), Some(value)) => quoted(&format!("{name}: {}", as_text(value))),
        (RequestField::Body(name), Some(value)) => format!("`{name}` {}", shown(value)),
        (RequestField::Header(name) | RequestField::Body(name), None) => format!("no `{name}`"),
    };
    let second = second.map(|(_, key)| format!(" and {}", words(key)));
    Some(format!(
        "the request with {}{}",
        words(first),
        second.unwrap_or_default()
    ))
}

#[derive(PartialEq, Eq, Hash)]
enum RequestField<'a> {
    Body(&'a str),
    Header(&'a str),
}

/// What a step's author may have varied from one request to the next.
fn fields(sent: &Exchange) -> IndexMap<RequestField<'_>, Value> {
    let params = &sent.request["params"];
    let inside = [params, &params["arguments"]].map(Value::as_object);
    let inside = inside.into_iter().flatten().flatten();
    let inside = inside.map(|(name, value)| (name.as_str(), value));
    let body = [("method", &sent.request["method"])]
        .into_iter()
        .chain(inside);
    let body = body.filter(|(name, _)| !matches!(*name, "_meta" | "arguments"));
    let body = body.map(|(name, value)| (RequestField::Body(name), value.clone()));
    let headers = sent
        .http_request
        .iter()
        .flat_map(|request| &request.headers);
    // A header that was sent twice has a line for each value.
    let headers =
        headers.map(|(name, value)| (RequestField::Header(name), value.replace('\n', ", ").into()));
    body.chain(headers).collect()
}

/// Such as `tools/list ×3`.
pub fn names<'a>(exchanges: impl Iterator<Item = &'a Exchange>) -> Vec<String> {
    let mut names: Vec<_> = exchanges.map(name).collect();
    if names.chunk_by(String::eq).count() > NAMED_IN_ORDER {
        let order: IndexSet<_> = names.iter().cloned().collect();
        names.sort_by_key(|name| order.get_index_of(name));
    }
    let runs = names.chunk_by(String::eq).map(|run| match run {
        [once] => once.clone(),
        _ => format!("{} ×{}", run[0], run.len()),
    });
    runs.collect()
}

fn name(sent: &Exchange) -> String {
    let refusal = sent.status().filter(|status| *status >= 300);
    let refusal = refusal.map(|status| format!("({status})"));
    let subject = sent.request["params"]["name"].as_str();
    let words = [sent.method().or(sent.verb()), subject, refusal.as_deref()];
    let words = words.into_iter().flatten();
    let words = words.map(|word| if word.is_empty() { "\"\"" } else { word });
    words.collect::<Vec<_>>().join(" ")
}
