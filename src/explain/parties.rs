//! The traffic of a step in which more parties than two took part.

use serde::Serialize;

use crate::{
    check::{FailedStep, StepRecord},
    protocol::{Exchange, Parties, Party},
};

const SHOWN_LINES: usize = 16;

/// A request in a line, or several that are alike.
#[derive(Debug, PartialEq, Serialize)]
pub struct TrafficLine {
    pub parties: Parties,
    /// Such as `GET /jwks`, or `POST /mcp tools/list`.
    pub request: String,
    pub status: Option<u16>,
    pub times: usize,
}

/// The end of what went on beside the exercise, in order. A client's own requests are part of it.
pub fn timeline(record: &StepRecord) -> Vec<TrafficLine> {
    let mut all: Vec<_> = record.beside.iter().collect();
    if record.run.is_some() && !all.is_empty() {
        all.extend(&record.exchanges);
    }
    all.sort_by(|a, b| a.started_ms.total_cmp(&b.started_ms));
    let mut lines: Vec<_> = all.into_iter().filter_map(line).collect();
    lines.dedup_by(|next, run| {
        let is_alike =
            (&next.parties, &next.request, next.status) == (&run.parties, &run.request, run.status);
        run.times += usize::from(is_alike);
        is_alike
    });
    lines.split_off(lines.len().saturating_sub(SHOWN_LINES))
}

fn line(exchange: &Exchange) -> Option<TrafficLine> {
    let url = reqwest::Url::parse(&exchange.http_request.as_ref()?.url).ok()?;
    let words = [exchange.verb(), Some(url.path()), exchange.method()];
    Some(TrafficLine {
        parties: exchange.parties.clone()?,
        request: Vec::from_iter(words.into_iter().flatten()).join(" "),
        status: exchange.status(),
        times: 1,
    })
}

/// The one to show whole: what the step found fault with, or else a refusal that ended the traffic.
pub fn relevant(failed: &FailedStep) -> Option<Exchange> {
    let beside = &failed.record.beside;
    let mut ends = failed.mismatches.iter().flat_map(|one| &one.ends);
    let faulted = ends.find_map(|end| {
        let [list, server, place, ..] = &end[..] else {
            return None;
        };
        let server = Party::Server(server.clone());
        let is_to_it = |sent: &&Exchange| sent.receiver() == Some(&server);
        let place = place.parse().ok().filter(|_| list == "received")?;
        beside.iter().filter(is_to_it).nth(place)
    });
    let is_notable = |last: &&Exchange| failed.step.to.is_some() || last.status() >= Some(400);
    faulted.or(beside.last().filter(is_notable)).cloned()
}
