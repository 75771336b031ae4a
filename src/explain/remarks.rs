//! What the messages show to be the cause, where a difference or a finding gives only its effect.

use std::time::Duration;

use serde_json::Value;

use super::phrases::{plain_key, shown};
use crate::{
    check::{FailedStep, location::value_at},
    course::script::{Action, Sending},
    diagnosis::{Finding, catalogue::*, quoted, transcript::subject},
    protocol::Exchange,
};

pub fn on_mismatch(failed: &FailedStep) -> Option<String> {
    let dangling = page_with_refused_cursor(failed).map(|_| {
        "A page has a `nextCursor`, and your server refuses that cursor when it comes back. If \
         nothing is left after that page, leave its `nextCursor` out."
            .to_owned()
    });
    dangling.or_else(|| required_flag(failed))
}

/// Which of the step's exchanges gave out the cursor that the last one was refused for.
pub fn page_with_refused_cursor(failed: &FailedStep) -> Option<usize> {
    let is_paging = matches!(failed.step.action, Action::Request(_, Sending::Pages));
    let [earlier @ .., page, last] = &failed.record.exchanges[..] else {
        return None;
    };
    let has_cursor = page.result()?["nextCursor"].is_string();
    (is_paging && has_cursor && last.error_code().is_some()).then_some(earlier.len())
}

fn required_flag(failed: &FailedStep) -> Option<String> {
    let mut locations = failed.mismatches.iter().flat_map(|one| &one.locations);
    locations.find_map(|location| {
        let (_, schema) = location
            .split_last()
            .filter(|(key, _)| *key == "required")?;
        let properties = value_at(&failed.record.view, schema)?["properties"].as_object()?;
        let (name, _) = properties.iter().find(|(_, one)| one["required"] == true)?;
        Some(format!(
            "`\"required\": true` inside {} does nothing. `required` is a list of names that \
             stands beside `properties`.",
            quoted(name)
        ))
    })
}

/// A wait for an earlier request ran out. The server is often well, and the step before is why.
pub fn on_silence(failed: &FailedStep, limit: Duration) -> Option<String> {
    let Action::Await(awaited) = &failed.step.action else {
        return None;
    };
    let (sent, seconds) = (failed.record.exchanges.last()?, limit.as_secs_f32());
    let missing = match &awaited.notification {
        Some(method) => format!("The expected `{method}` did not come within {seconds} s."),
        None => format!(
            "This {} was still not finished after {seconds} s.",
            subject(sent)
        ),
    };
    let played = &failed.lesson.script.steps[..failed.earlier.len()];
    let cause = played
        .iter()
        .rfind(|step| !matches!(step.action, Action::Await(_)))?;
    Some(format!(
        "{missing} The wait began after this step: {}.",
        cause.name
    ))
}

/// Where a field is there but of no use, the usual advice to add it would mislead.
pub fn with_exact_fix(finding: Finding, failed: &FailedStep) -> Finding {
    let fields: Vec<_> = match &finding {
        one if one.is(&WRONG_ERROR_CHANNEL) => vec!["isError"],
        one if one.is(&MISSING_RESULT_FIELDS) => {
            let last = one.places.iter().filter_map(|place| place.last());
            last.map(String::as_str).collect()
        }
        _ => return finding,
    };
    let fix = |field: &&str| {
        let mut results = failed.record.exchanges.iter().filter_map(Exchange::result);
        results.find_map(|result| exact_fix(result, field))
    };
    match fields.iter().map(fix).collect::<Option<Vec<_>>>() {
        Some(fixes) if !fixes.is_empty() => finding.with_fix(&fixes.join(" ")),
        _ => finding,
    }
}

fn exact_fix(result: &Value, field: &str) -> Option<String> {
    let Some(value) = result.get(field) else {
        let mut keys = result.as_object()?.keys();
        let near = keys.find(|key| plain_key(key) == plain_key(field))?;
        return Some(format!(
            "The result has {}. Spell it `{field}`.",
            quoted(near)
        ));
    };
    let wanted = match field {
        "isError" if !value.is_boolean() => "`true`, with no quotes",
        "ttlMs" => "a number from 0 up, with no quotes",
        "cacheScope" => "`\"public\"` or `\"private\"`",
        "resultType" => "`\"complete\"`",
        _ => return None,
    };
    Some(format!("`{field}` is {}. Make it {wanted}.", shown(value)))
}
