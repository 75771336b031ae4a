//! Mistakes of a learner's client or agent.

use serde_json::Value;

use crate::{
    check::{
        FailedStep, Failure, ModelRequest,
        location::{is_within, locate, segments},
    },
    diagnosis::{
        Finding,
        catalogue::*,
        crashes::Exception,
        quoted, shortened, shown,
        transcript::{subject, tool_called},
    },
    protocol::{Era, Exchange, items},
};

pub fn cause(failed: &FailedStep) -> Option<Finding> {
    accept(failed)
        .or_else(|| session(failed))
        .or_else(|| dropped_result(failed))
}

/// Whether a client failed where the solution does not, whatever the step was looking at.
pub fn has_crashed(failed: &FailedStep) -> bool {
    let view = &failed.record.view;
    let is_watched = failed.step.observations().iter().any(|one| {
        let ends = locate(&segments(&one.path), view);
        ends.iter().any(|end| is_within(end, &["exit"]))
    });
    let has_failed = view.get("exit").is_some_and(|status| *status != 0);
    has_failed && (!is_watched || failed.wants(&["exit"], 0))
}

/// Whether a crash is all that there is to say of a client's run.
pub fn stopped_short(failed: &FailedStep) -> bool {
    let record = failed.record;
    let is_silent = record.exchanges.is_empty() && record.model_requests.is_empty();
    let places = ["requests", "calls", "model", "received", "exit"];
    let owes_more = places.iter().any(|place| failed.differs_at(&[place]));
    let has_thrown = Exception::find(&failed.outcome.stderr).is_some();
    let has_panicked = matches!(failed.outcome.failure, Some(Failure::Panic(_)));
    let has_stopped = has_panicked || has_crashed(failed) && (has_thrown || is_silent && owes_more);
    record.run.is_some() && has_stopped && cause(failed).is_none()
}

/// How a client that failed has ended, and the error that it printed.
pub fn last_words(failed: &FailedStep) -> Option<String> {
    failed.record.run.as_ref().filter(|_| has_crashed(failed))?;
    let ending = match failed.record.view["exit"].as_i64() {
        Some(status) => format!("Your client ended with status {status}"),
        None => "Your client was ended by a signal".to_owned(),
    };
    let mut lines = failed.outcome.stderr.lines().map(str::trim);
    let error = lines.clone().find(|line| line.starts_with("Error"));
    Some(match error.or(lines.rfind(|line| !line.is_empty())) {
        Some(words) => format!("{ending}, saying: {}", shortened(words, 300)),
        None => format!("{ending}."),
    })
}

fn accept(failed: &FailedStep) -> Option<Finding> {
    failed.record.exchanges.iter().find_map(|sent| {
        sent.verb().filter(|verb| *verb == "POST")?;
        let offer = sent.request_header("accept").unwrap_or_default();
        let lower = offer.to_lowercase();
        let is_whole = lower.contains("application/json") && lower.contains("text/event-stream");
        let result = match sent.status() {
            Some(406) => ", and got 406",
            _ if failed.differs_at(&["requests", "*", "headers", "accept"]) => "",
            _ => return None,
        };
        let header = match offer {
            "" => "no `Accept` header".to_owned(),
            _ => quoted(&format!("Accept: {offer}")),
        };
        let seen = format!("The client sent {header}{result}.");
        (!is_whole).then(|| ACCEPT_HEADER.seen(sent.era, seen))
    })
}

fn session(failed: &FailedStep) -> Option<Finding> {
    let has_no_id = |sent: &&Exchange| sent.response_header("mcp-session-id").is_none();
    let mut later = failed.record.exchanges.iter().skip_while(has_no_id);
    let bare = later.find(|sent| {
        sent.method() != Some("initialize")
            && sent.request_header("mcp-session-id").is_none()
            && sent.status() >= Some(400)
    })?;
    let seen = format!(
        "The server opened a session, but {} had no `Mcp-Session-Id`, and got {}.",
        subject(bare),
        bare.status()?
    );
    Some(SESSION_HEADER_MISSING.seen(Era::Legacy, seen))
}

fn dropped_result(failed: &FailedStep) -> Option<Finding> {
    let requests = &failed.record.model_requests;
    let seen = requests.iter().enumerate().find_map(|(place, request)| {
        let (answer, before) = (request.answer.as_ref().ok()?, request.messages());
        // Another agent's requests may come in between, with a history of their own.
        let mut later = requests[place + 1..].iter().map(ModelRequest::messages);
        let added = later.find_map(|after| after.strip_prefix(before))?;
        if answer.get("tool_calls").is_none() {
            // The call is written in the text, and any message but the model's own may answer it.
            let is_call = answer["content"].as_str()?.contains('{');
            let is_unanswered = added.iter().all(|message| message["role"] == "assistant");
            return (is_call && is_unanswered).then(|| {
                "The model asked for a tool, and the next request has no message with the result."
                    .to_owned()
            });
        }
        let answers = added.iter().filter(|message| message["role"] == "tool");
        let has_run = |call: &&Value| {
            let mut exchanges = failed.record.exchanges.iter();
            exchanges.any(|sent| tool_called(sent) == call["function"]["name"].as_str())
        };
        // An answer under the wrong id, or to only some calls, is another mistake.
        let call = items(&answer["tool_calls"]).find(has_run).filter(|_| answers.count() == 0)?;
        Some(format!(
            "{} was called, but the next request to the model has no `tool` message with its result.",
            shown(&call["function"]["name"])
        ))
    })?;
    Some(TOOL_RESULT_NOT_RETURNED.seen(Era::Modern, seen))
}
