//! The messages of a step that are worth showing.

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use super::{TrafficLine, clients, lists, parties, remarks, requests, uses_sdk};
use crate::{
    check::{
        FailedStep, Mismatch, ModelRequest, StepRecord,
        location::{ANY, Location},
        view::KEYED_LISTS,
    },
    course::script::Summary,
    diagnosis::transcript::{is_success, texts_sent, tool_called},
    protocol::{Exchange, items},
};

/// An entry of a list that takes more bytes than this is cut down to what the step looked at.
const LONG_ENTRY: usize = 300;
const LONG_LIST: usize = 8;
const SHOWN_ENTRIES: usize = 2;
const SHOWN_OVERLAPS: usize = 4;

#[derive(Debug, Default, Serialize)]
pub struct Conversation {
    /// A client's command line and stdout.
    pub run: Option<(Vec<String>, String)>,
    /// The requests that are only named, such as `tools/list ×3`. Of a client's, all or none.
    pub others: Vec<String>,
    pub exchanges: Vec<Exchange>,
    /// Who sent what to whom, if more parties than two took part.
    pub timeline: Vec<TrafficLine>,
    /// The exchanges with those others that are shown whole.
    pub beside: Vec<Exchange>,
    /// Whether a stream's own lines matter, and not only the messages in it.
    pub shows_framing: bool,
    /// Calls that were under way at the same time, in a race that went wrong.
    pub overlapping: Vec<Exchange>,
    pub earlier_model_requests: usize,
    pub model_requests: Vec<ModelRequest>,
}

impl Conversation {
    /// As good as all of it.
    pub fn whole(record: &StepRecord) -> Self {
        let shown: Vec<_> = (0..record.exchanges.len()).rev().take(200).rev().collect();
        let requests = record.model_requests.len();
        Self {
            beside: record.beside[record.beside.len().saturating_sub(200)..].to_vec(),
            ..Self::of(record, &shown, requests.saturating_sub(20)..requests)
        }
    }

    /// The messages that the step found fault with, or else the end, which is where a failure is.
    pub fn relevant(failed: &FailedStep) -> Self {
        let record = failed.record;
        let requests = record.model_requests.len();
        let faulted = indexes(failed, "model");
        let to_model = match faulted[..] {
            [one, ..] if one < requests && faulted.len() < requests => one..one + 1,
            _ => requests.saturating_sub(1)..requests,
        };
        let mut relevant = Self::of(record, &relevant_exchanges(failed), to_model);
        let exchanges = relevant.exchanges.iter_mut();
        for reply in exchanges.flat_map(|sent| &mut sent.reply) {
            narrow_lists(reply, failed);
        }
        // An SDK takes a stream apart unseen. Without one, that is the learner's own work.
        let is_by_hand = !uses_sdk(failed.lesson, failed.outcome.source.as_deref());
        relevant.shows_framing =
            record.run.is_some() && is_by_hand || failed.differs_at(&["http", "body"]);
        relevant.beside.extend(parties::relevant(failed));
        relevant.overlapping = overlapping(failed).unwrap_or_default();
        relevant
    }

    fn of(record: &StepRecord, shown: &[usize], to_model: std::ops::Range<usize>) -> Self {
        // The order of a client's requests is its own work, so the list of them has no gaps.
        let names_all = record.run.is_some() && shown.len() < record.exchanges.len();
        let others = (0..record.exchanges.len()).filter(|at| names_all || !shown.contains(at));
        Self {
            run: record.run.clone(),
            timeline: parties::timeline(record),
            others: requests::names(others.map(|place| &record.exchanges[place])),
            exchanges: Vec::from_iter(shown.iter().map(|at| record.exchanges[*at].clone())),
            earlier_model_requests: to_model.start,
            model_requests: record.model_requests[to_model].to_vec(),
            ..Self::default()
        }
    }
}

/// Which entries of one of the view's lists the mismatches lead into.
fn indexes(failed: &FailedStep, list: &str) -> Vec<usize> {
    let each = failed.mismatches.iter();
    let ends = each.flat_map(|one| faulted_ends(&failed.record.view, one));
    let inside = ends.filter(|end| end.first().is_some_and(|key| key == list));
    let indexes: IndexSet<_> = inside.filter_map(|end| end.get(1)?.parse().ok()).collect();
    indexes.into_iter().collect()
}

/// Where a list has an item for each end of its path, only the ends whose item is wrong.
fn faulted_ends<'a>(view: &Value, one: &'a Mismatch) -> Vec<&'a Location> {
    if let Some(wrong) = lists::wrong_items(view, one) {
        return wrong.into_iter().map(|(end, _)| end).collect();
    }
    let (expected, actual) = (&one.difference.expected, &one.difference.actual);
    let is_paired =
        one.observation.summary != Summary::Set && items(actual).count() == one.ends.len();
    let ends = one.ends.iter().enumerate();
    let wrong = ends.filter(move |(place, _)| !is_paired || expected[place] != actual[place]);
    wrong.map(|(_, end)| end).collect()
}

fn relevant_exchanges(failed: &FailedStep) -> Vec<usize> {
    let (record, all) = (failed.record, &failed.record.exchanges);
    let before = requests::first_own(failed);
    let replies = all.len() - before;
    if let Some(lost) = all.iter().position(|sent| sent.is_lost) {
        return (lost..all.len()).collect();
    }
    if let Some(page) = remarks::page_with_refused_cursor(failed) {
        return vec![page, page + 1];
    }
    if let Some(refused) = uncounted_refusal(failed) {
        return vec![refused];
    }
    let mut each = failed
        .mismatches
        .iter()
        .filter(|_| record.model_requests.is_empty());
    if let Some(surplus) = each.find_map(|one| requests::first_surplus(failed, one)) {
        // A client sends too much because it takes some refusal the wrong way.
        let is_refused = |sent: &Exchange| sent.method().is_some() && sent.kind().is_refusal();
        let trigger = all[..surplus].iter().rposition(is_refused);
        return trigger.into_iter().chain([surplus]).collect();
    }
    let of_replies = indexes(failed, "replies").into_iter();
    let mut faulted: Vec<_> = of_replies.map(|place| before + place).collect();
    faulted.extend(indexes(failed, "requests"));
    faulted.retain(|place| *place < all.len());
    if faulted.len() < replies {
        // Some went well, so the last one may be no example.
        faulted.truncate(2);
    }
    if (1..=2).contains(&faulted.len()) && record.model_requests.is_empty() {
        faulted.sort_unstable();
        return faulted;
    }
    let Some(last) = all.last().filter(|_| record.model_requests.is_empty()) else {
        return Vec::new();
    };
    if record.run.is_some() {
        return Vec::from_iter(telling_request(failed));
    }
    // Of several replies, the last may be the one that went well. One of the other kind joins it.
    let is_contrast = |sent: &Exchange| {
        replies > 0 && sent.method() == last.method() && is_success(sent) != is_success(last)
    };
    let contrast = all.iter().position(is_contrast);
    contrast.into_iter().chain([all.len() - 1]).collect()
}

/// The exchange of a refused request that leaves one of the step's counts short.
fn uncounted_refusal(failed: &FailedStep) -> Option<usize> {
    let mut each = failed.mismatches.iter();
    let place = each.find_map(|one| requests::uncounted_refusal(failed, one))?;
    Some(requests::first_own(failed) + place).filter(|at| *at < failed.record.exchanges.len())
}

/// Of a client's requests, one that the broken sentence names, or else the last before it left.
fn telling_request(failed: &FailedStep) -> Option<usize> {
    let all = &failed.record.exchanges;
    let sentences = failed.outcome.failed_sentences(failed.lesson).concat();
    let is_named = |sent: &Exchange| {
        let params = &sent.request["params"];
        let name = params["name"].as_str().or(params["uri"].as_str());
        name.is_some_and(|name| sentences.contains(&format!("`{name}`")))
    };
    let named = all.iter().rposition(is_named);
    let last = all.iter().rposition(|sent| sent.method().is_some());
    let telling = named.filter(|_| !clients::has_crashed(failed)).or(last);
    telling.or(all.len().checked_sub(1))
}

/// Leaves of a list only the entries that the step found fault with, and names the others.
fn narrow_lists(reply: &mut Value, failed: &FailedStep) {
    for (name, list, key) in KEYED_LISTS {
        let Some(Value::Array(entries)) = reply.pointer_mut(&format!("/result/{list}")) else {
            continue;
        };
        let locations = failed.mismatches.iter().flat_map(|one| &one.locations);
        let inside: Vec<_> = locations
            .filter(|at| at.len() > 1 && at[0] == name)
            .collect();
        // A finding or a panic may be about any part of a server's list.
        let is_open = inside.is_empty() && failed.record.run.is_none();
        let mut faulted = 0;
        for entry in entries.iter_mut().filter(|_| !is_open) {
            let own = inside.iter().filter(|at| entry[key] == at[1]);
            let own: Vec<_> = own.map(|at| &at[2..]).collect();
            faulted += usize::from(!own.is_empty());
            match entry[key].as_str() {
                Some(other) if own.is_empty() || faulted > SHOWN_ENTRIES => {
                    *entry = format!("{other} …").into();
                }
                _ if entry.to_string().len() > LONG_ENTRY => narrow(entry, &own),
                _ => {}
            }
        }
        if entries.len() > LONG_LIST {
            let all = entries.len();
            if entries.iter().any(Value::is_object) {
                entries.retain(Value::is_object);
            }
            entries.truncate(SHOWN_ENTRIES);
            entries.push(format!("… {all} in all").into());
        }
    }
}

/// Shortens the long fields that lie on none of the ways.
fn narrow(value: &mut Value, ways: &[&[String]]) {
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        let onward = ways
            .iter()
            .filter(|way| way.first().is_some_and(|next| next == key || next == ANY));
        let onward: Vec<_> = onward.map(|way| &way[1..]).collect();
        // A schema may keep what was sought behind a reference.
        if onward.is_empty() && key != "$defs" && field.to_string().len() > 40 {
            *field = "…".into();
        } else if !onward.is_empty() && onward.iter().all(|way| !way.is_empty()) {
            narrow(field, &onward);
        }
    }
}

/// A race that a wrong number may come from: one in this step, or else in the one before.
fn overlapping(failed: &FailedStep) -> Option<Vec<Exchange>> {
    let mut mismatches = failed.mismatches.iter();
    let lost = mismatches.find_map(|one| lists::lost_call(failed, one));
    let is_tally = failed.mismatches.iter().any(|one| {
        // A status or a code is a number, but counts nothing.
        let is_status = one.is_at(&["http", "status"]) || one.is_at(&["exit"]);
        let is_code = is_status || one.is_at(&["error", "code"]);
        let is_plain = one.observation.summary == Summary::Value;
        one.difference.expected.is_number() && !(is_code && is_plain)
    });
    let loser = refused_beside_its_twin(failed);
    if lost.is_none() && (!is_tally && loser.is_none() || failed.wants_refusal()) {
        return None;
    }
    let refused = uncounted_refusal(failed).map(|place| &failed.record.exchanges[place]);
    let refused = refused.or(loser);
    let steps = [Some(failed.record), failed.earlier.last()];
    steps.into_iter().flatten().find_map(|step| {
        let calls = &step.exchanges;
        let winners = |call: &&Exchange| {
            let each = rivals(call, calls).into_iter();
            each.filter(|one| is_success(one)).count()
        };
        let call = lost
            .map(|(call, _)| call)
            .or(refused)
            .or(calls.iter().max_by_key(winners))?;
        let mut group = rivals(call, calls);
        group.sort_by_key(|other| (!std::ptr::eq(*other, call), !is_success(other)));
        (group.len() > 1).then(|| group.into_iter().take(SHOWN_OVERLAPS).cloned().collect())
    })
}

/// A faulted call that was refused while the very same call succeeded.
fn refused_beside_its_twin<'a>(failed: &FailedStep<'a>) -> Option<&'a Exchange> {
    let (all, before) = (&failed.record.exchanges, requests::first_own(failed));
    let places = indexes(failed, "replies").into_iter();
    let mut faulted = places.filter_map(|place| all.get(before + place));
    faulted.find(|call| {
        let is_twin = |other: &&Exchange| {
            is_success(other) && other.request["params"] == call.request["params"]
        };
        !is_success(call) && rivals(call, all).iter().any(is_twin)
    })
}

/// The tool calls, `call` among them, that overlap it in time and name the same state as it does.
fn rivals<'a>(call: &Exchange, all: &'a [Exchange]) -> Vec<&'a Exchange> {
    let ours: Vec<_> = texts_sent(call).collect();
    let is_rival = |other: &&Exchange| {
        tool_called(other).is_some()
            && Some(other.started_ms) < call.ended_ms
            && Some(call.started_ms) < other.ended_ms
            && (ours.is_empty() || texts_sent(other).any(|text| ours.contains(&text)))
    };
    all.iter().filter(is_rival).collect()
}
