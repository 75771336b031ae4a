//! What the recordings mean. Each sentence is said only if they bear it out.

use std::collections::BTreeSet;

use super::{BothEras, Comparison, EraConversation, Subject, problem, words::answer};
use crate::{
    protocol::Exchange,
    ui::{text, traffic},
};

/// One run in both eras. Its words are not yet escaped.
pub struct ShownRun<'a> {
    pub title: String,
    pub eras: &'a BothEras,
    pub notes: Vec<Note>,
}

pub struct Note {
    pub label: &'static str,
    /// `None` if it only explains.
    pub worked: Option<bool>,
    pub words: String,
}

/// Whether it worked, and why.
type Said = (Option<bool>, String);

pub fn shown_runs(comparison: &Comparison) -> Vec<ShownRun<'_>> {
    let eras = &comparison.eras;
    let attempts = eras.each().map(|talk| &talk.attempts);
    let longest = attempts.into_iter().max_by_key(|all| all.len());
    let called: Vec<_> = longest
        .into_iter()
        .flatten()
        .map(|one| &*one.name)
        .collect();
    let title = match called.as_slice() {
        [] => "A full client lists the tools".to_owned(),
        all => format!("A full client lists the tools and calls {}", all.join(", ")),
    };
    let legacy = lost_session(&eras.legacy).unwrap_or_else(|| (None, handshake(&eras.legacy)));
    let mut first = shown(title, eras, [in_turn(comparison), legacy]);
    if comparison.replicas == 1 && saves_trips_and_not_bytes(&eras.modern, &eras.legacy) {
        let cost = "Modern repeats _meta each time. It saves round trips, more than bytes.";
        first.notes.push(note("Bytes", (None, cost.to_owned())));
    }
    let Some(remedies) = &comparison.remedies else {
        return vec![first];
    };
    let (sticky, killed) = (&remedies.sticky, &remedies.killed);
    let lost_state = comparison.lost_state;
    vec![
        first,
        shown(
            "Sticky sessions: the proxy keeps each Mcp-Session-Id on one replica".to_owned(),
            sticky,
            [unpinned(&sticky.modern, lost_state), pinned(&sticky.legacy)],
        ),
        shown(
            "The same, and the replica in use is killed before the last request".to_owned(),
            killed,
            killed.each().map(|talk| after_kill(talk, lost_state)),
        ),
    ]
}

fn shown(title: String, eras: &BothEras, [modern, legacy]: [Said; 2]) -> ShownRun<'_> {
    let unless_broken = |talk, said| problem(talk).map_or(said, |why| (Some(false), why));
    let notes = vec![
        note("Modern", unless_broken(&eras.modern, modern)),
        note("Legacy", unless_broken(&eras.legacy, legacy)),
    ];
    ShownRun { title, eras, notes }
}

fn note(label: &'static str, (worked, words): Said) -> Note {
    Note {
        label,
        worked,
        words,
    }
}

/// The totals can surprise: half the requests are seldom half the bytes.
fn saves_trips_and_not_bytes(modern: &EraConversation, legacy: &EraConversation) -> bool {
    let trips = |talk: &EraConversation| talk.exchanges.len();
    let bytes = |talk: &EraConversation| talk.exchanges.iter().map(traffic::bytes).sum::<usize>();
    [modern, legacy].iter().all(|talk| problem(talk).is_none())
        && bytes(modern) * trips(legacy) > bytes(legacy) * trips(modern)
}

/// The first request of the plan that went wrong, and what it got.
fn failure(talk: &EraConversation) -> Option<String> {
    let attempt = talk.first_failure()?;
    let (name, said) = (&attempt.name, answer(&talk.exchanges[attempt.exchange]));
    let said = said.trim_end_matches('.');
    Some(match talk.replicas.get(attempt.exchange) {
        Some(replica) => format!("{name} went to replica {replica}, and got: {said}."),
        None => format!("{name} got: {said}."),
    })
}

fn in_turn(comparison: &Comparison) -> Said {
    let modern = &comparison.eras.modern;
    let first = modern.attempts.first();
    let maker = first.and_then(|one| Some((&one.name, modern.replicas.get(one.exchange)?)));
    let replicas: BTreeSet<_> = modern.replicas.iter().collect();
    let all_answered = modern.exchanges.iter().all(|sent| sent.result().is_some());
    match (failure(modern), maker) {
        (Some(failure), Some((name, replica))) if comparison.lost_state => (
            Some(false),
            format!(
                "{name} ran on replica {replica}. {failure} On one replica it works. The protocol \
                 needs no session, but this server keeps its own state in one process's memory. \
                 The remedy is a store that every replica shares."
            ),
        ),
        (Some(failure), _) => {
            let advice = match &comparison.subject {
                Subject::Lesson(id) => format!(" `workbook check {id}` says what is missing."),
                _ => String::new(),
            };
            (Some(false), failure + &advice)
        }
        (None, Some((name, replica))) if modern.attempts.len() > 1 => (
            Some(true),
            format!(
                "{name} ran on replica {replica}, and another replica carried on from it. So this \
                 state is in a store that they share, or in the requests themselves."
            ),
        ),
        _ if replicas.len() > 1 && all_answered => (
            Some(true),
            format!(
                "{} replicas answered {}, since each carries all that the protocol needs. State \
                 that a tool keeps in one replica's memory was not tried, and would be lost.",
                replicas.len(),
                text::count(modern.exchanges.len(), "request")
            ),
        ),
        _ => (
            None,
            "Each request carries its version and capabilities in _meta, so the protocol has \
             nothing to remember. Mcp-Method tells a gateway what is inside."
                .to_owned(),
        ),
    }
}

fn unpinned(modern: &EraConversation, lost_state: bool) -> Said {
    let spread = "A modern request has no session header, so the replicas still take turns";
    match failure(modern) {
        Some(_) if lost_state => (
            Some(false),
            format!("{spread}, and the state is still lost."),
        ),
        Some(failure) => (Some(false), failure),
        None => (None, format!("{spread}.")),
    }
}

fn pinned(legacy: &EraConversation) -> Said {
    let replicas: BTreeSet<_> = legacy.replicas.iter().collect();
    match (failure(legacy), Vec::from_iter(replicas).as_slice()) {
        (Some(failure), _) => (Some(false), failure),
        (None, [only]) => (
            Some(true),
            format!("Every request went to replica {only}, which knows the session."),
        ),
        _ => (
            None,
            "This server issued no session, so there is nothing to pin.".to_owned(),
        ),
    }
}

fn after_kill(talk: &EraConversation, lost_state: bool) -> Said {
    let Some((last, replica)) = talk
        .killed_after
        .and_then(|last| Some((last, talk.replicas.get(last)?)))
    else {
        let why = failure(talk).unwrap_or("The work was over in one request.".to_owned());
        return (None, format!("No replica was killed. {why}"));
    };
    let next = talk.exchanges.get(last + 1);
    let mut words = match next.filter(|next| next.has_session() && next.status() == Some(404)) {
        Some(_) => format!(
            "The session died with replica {replica}, so the next request got 404. The client had \
             to start again with initialize."
        ),
        None => format!(
            "Replica {replica} was killed, and the next request went to another, with no new \
             handshake."
        ),
    };
    let failure = failure(talk);
    if let Some(failure) = &failure {
        let lost = "State in one process's memory is out of reach of the others, and dies with it.";
        words += &format!(" {}", if lost_state { lost } else { failure });
    }
    (Some(failure.is_none()), words)
}

fn handshake(legacy: &EraConversation) -> String {
    let later = legacy.with_session().count();
    if later == 0 {
        return "This server issued no session, which the legacy era allows. The handshake still \
                comes first, and later requests do not say what the client can do."
            .to_owned();
    }
    let status = |verb| {
        let mut all = legacy.exchanges.iter();
        all.find(|sent| sent.verb() == Some(verb))?.status()
    };
    let stream = match status("GET") {
        Some(200) => "GET holds a stream open for the server's own messages",
        Some(_) => "GET asks for a stream, which this server declined",
        None => "GET asks for a stream, which this server has not begun",
    };
    let end = match status("DELETE") {
        Some(..300) => "DELETE ends the session",
        _ => "DELETE asks in vain to end the session",
    };
    format!(
        "initialize opens a session that the server must remember, and all {later} later requests \
         name it. {stream}; {end}."
    )
}

/// Explains the 404s, if the session met any.
fn lost_session(legacy: &EraConversation) -> Option<Said> {
    let is_lost = |sent: &&Exchange| sent.status() == Some(404);
    let lost: Vec<_> = legacy.with_session().filter(is_lost).collect();
    let refusal = answer(lost.first()?);
    let lost = text::count(lost.len(), "request");
    let cause = match legacy.replicas.first() {
        Some(owner) => format!("Only replica {owner} knows the session. {lost} went elsewhere and"),
        None => format!("The server lost the session, as one of several replicas would. {lost}"),
    };
    let advice = "A real client would start again, and fail in the same way.";
    Some((Some(false), format!("{cause} got {refusal}. {advice}")))
}
