//! Mistakes with what a server remembers between calls. A handle is an argument that the script
//! captured from an earlier result.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    check::{FailedStep, Mismatch, varying_bits},
    course::script::{Action, Sending, Summary},
    diagnosis::{
        Finding,
        catalogue::*,
        quoted,
        transcript::{is_success, texts_sent, tool_called},
    },
    protocol::{Exchange, as_text, items},
};

pub fn cause(failed: &FailedStep) -> Option<Finding> {
    guessable(failed)
        .or_else(|| forgotten(failed))
        .or_else(|| leaked(failed))
        .or_else(|| lost(failed))
}

fn guessable(failed: &FailedStep) -> Option<Finding> {
    let found = &mismatch_of(failed, Summary::Unguessable)?.found;
    let ids: Vec<_> = found.iter().map(|id| as_text(id)).collect();
    let (era, bits) = (failed.step.era, varying_bits(&ids));
    let [first, second, third] = ids.first_chunk()?.each_ref().map(|id| quoted(id));
    // Counters and clocks come in order, even those that are written without leading zeros.
    let is_in_order = ids.is_sorted_by_key(|id| (id.len(), id));
    let has_repeats = ids.iter().collect::<HashSet<_>>().len() < ids.len();
    if is_in_order || has_repeats || bits < 20.0 {
        let seen = format!("Three handles in a row were {first}, {second} and {third}.");
        return Some(GUESSABLE_HANDLE.seen(era, seen));
    }
    let seen = format!(
        "Handles such as {first} and {second} look random, but only about {bits:.0} bits of them \
         vary, so they can be found by trying."
    );
    let fix = "Make each handle longer: at least 64 random bits, which is 16 hex digits. A whole UUID has more.";
    Some(GUESSABLE_HANDLE.seen(era, seen).with_fix(fix))
}

fn forgotten(failed: &FailedStep) -> Option<Finding> {
    let call = failed.record.exchanges.last()?;
    let tool = quoted(tool_called(call)?);
    // Replicas, time and a restart are other ways to forget, with other cures.
    let mut played = failed.lesson.script.steps[..=failed.earlier.len()].iter();
    if call.http_request.is_none()
        || failed.lesson.script.replicas > Some(1)
        || played.any(|step| step.pause_ms.is_some() || matches!(step.action, Action::Restart))
    {
        return None;
    }
    let starts_anew = failed.differences().any(|one| {
        let first = &one.expected[0];
        matches!(
            failed.step.action,
            Action::Request(_, Sending::Times(_)) | Action::Together(_)
        ) && one.actual.get(1).is_some()
            && items(&one.actual).all(|answer| answer == first)
            && items(&one.expected).skip(1).all(|answer| answer != first)
    });
    if starts_anew {
        let seen = format!("{tool} answered every HTTP request as if it were the first.");
        return Some(STATE_IN_FACTORY.seen(call.era, seen));
    }
    let handle = handle_in(failed, call)?;
    let earlier = || failed.earlier_exchanges();
    let none_has_worked =
        !earlier().any(|sent| is_success(sent) && handle_in(failed, sent).is_some());
    // Since the handle was given out, another tool or a request outside MCP may have ended it.
    let gave_it = |sent: &&Exchange| {
        sent.result()
            .is_some_and(|got| got.to_string().contains(handle))
    };
    let mut since = earlier().skip_while(|sent| !gave_it(sent));
    let giver = tool_called(since.next()?);
    let is_untouched = since.all(|sent| match tool_called(sent) {
        None => sent.method().is_some(),
        tool => tool == giver || !is_success(sent),
    });
    let is_one_user = earlier().all(|sent| user(sent) == user(call));
    let seen = format!(
        "{tool} refuses {}, which the server gave out in an earlier HTTP request.",
        quoted(handle)
    );
    let is_refused = failed.is_wrongly_refused() && call.error_code() != Some(-32601);
    // A tool that is not there refuses everything.
    let exists = call.result().is_some() || failed.transcript.tool_of(call).is_some();
    (is_refused && exists && none_has_worked && is_untouched && is_one_user)
        .then(|| STATE_IN_FACTORY.seen(call.era, seen))
}

fn leaked(failed: &FailedStep) -> Option<Finding> {
    let call = failed.request().filter(|sent| is_success(sent))?;
    let owner = |sent| (user(sent), handle_in(failed, sent));
    let (own, others): (Vec<_>, Vec<_>) = failed
        .earlier_exchanges()
        .filter(|sent| is_success(sent) && owner(sent) != (None, None))
        .partition(|sent| owner(sent) == owner(call));
    let is_extra = |text: &&str| {
        let has = |value: &Value| value.to_string().contains(&Value::from(*text).to_string());
        let mut differences = failed.differences();
        differences.any(|one| has(&one.actual) && !has(&one.expected))
            && own
                .iter()
                .all(|sent| texts_sent(sent).all(|ours| ours != *text))
    };
    let stray = others.into_iter().flat_map(texts_sent).find(is_extra)?;
    let seen = format!(
        "{} shows {} to one caller, though it was another who added it.",
        quoted(tool_called(call)?),
        quoted(stray)
    );
    Some(SHARED_CART.seen(call.era, seen))
}

/// The step counts what the burst of calls just before it wrote, and some are missing.
fn lost(failed: &FailedStep) -> Option<Finding> {
    let record = failed.earlier.last()?;
    let burst = &failed.lesson.script.steps[failed.earlier.len() - 1];
    failed.request().filter(|sent| is_success(sent))?;
    let Action::Together(together) = &burst.action else {
        return None;
    };
    let writes = record.exchanges.iter();
    let writes = writes
        .filter(|sent| tool_called(sent).is_some() && is_success(sent))
        .count();
    let count = mismatch_of(failed, Summary::Count)?.difference;
    let kept = count.actual.as_u64().filter(|_| count.expected == writes)? as usize;
    // However calls race, one of each round survives.
    let seen =
        format!("{writes} calls that ran side by side all succeeded, but only {kept} took effect.");
    (together.rounds..writes)
        .contains(&kept)
        .then(|| LOST_UPDATE.seen(failed.step.era, seen))
}

fn mismatch_of<'a>(failed: &'a FailedStep, summary: Summary) -> Option<&'a Mismatch<'a>> {
    let mut all = failed.mismatches.iter();
    all.find(|one| one.observation.summary == summary)
}

fn user(exchange: &Exchange) -> Option<&str> {
    exchange.request_header("authorization")
}

fn handle_in<'a>(failed: &FailedStep, call: &'a Exchange) -> Option<&'a str> {
    let steps = failed.lesson.script.steps.iter();
    let names = steps.flat_map(|step| step.capture.keys());
    let captured: Vec<_> = names
        .filter_map(|name| failed.record.values.get(name))
        .collect();
    texts_sent(call).find(|text| captured.iter().any(|value| value == text))
}
