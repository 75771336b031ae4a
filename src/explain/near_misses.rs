//! A further sentence for a difference whose cause is plain from what lies next to it.

use serde_json::Value;

use crate::{
    check::{FailedStep, Mismatch, location::value_at},
    course::script::Summary,
    protocol::{as_text, items},
};

pub fn note(failed: &FailedStep, mismatch: &Mismatch) -> Option<String> {
    match &mismatch.observation.summary {
        Summary::Mentions(sought) => {
            let sought = failed.record.values.fill_text(sought);
            escaped(mismatch, &sought).or_else(|| on_stderr(failed, mismatch, &sought))
        }
        Summary::Value => too_large(failed, mismatch).or_else(|| in_next_field(failed, mismatch)),
        _ => None,
    }
}

fn escaped(mismatch: &Mismatch, sought: &str) -> Option<String> {
    let quoted = Value::from(sought).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let mut found = mismatch.found.iter().filter_map(|value| value.as_str());
    found.any(|text| text.contains(escaped)).then(|| {
        "The text is there with backslashes added, as `{:?}` or JSON would write it.".to_owned()
    })
}

fn on_stderr(failed: &FailedStep, mismatch: &Mismatch, sought: &str) -> Option<String> {
    let view = &failed.record.view;
    let has_failed = failed.record.run.is_some() && view["exit"] != 0;
    (has_failed && mismatch.is_at(&["text"]) && as_text(&view["stderr"]).contains(sought))
        .then(|| "It is on stderr instead: was a success taken for a failure?".to_owned())
}

fn too_large(failed: &FailedStep, mismatch: &Mismatch) -> Option<String> {
    let is_refused = mismatch.is_at(&["http", "status"]) && mismatch.difference.actual == 413;
    let sent = failed.request().filter(|_| is_refused)?;
    let kilobytes = sent.request.to_string().len() / 1000;
    (kilobytes > 0).then(|| format!("413 means too large, and this body is about {kilobytes} kB."))
}

fn in_next_field(failed: &FailedStep, mismatch: &Mismatch) -> Option<String> {
    let ([end], [Value::String(_)]) = (&mismatch.ends[..], &mismatch.found[..]) else {
        return None;
    };
    let expected = &mismatch.difference.expected;
    // At the top of a view, the fields are ours and not the program's.
    let (_, owner) = end.split_last().filter(|_| end.len() > 2)?;
    let fields = value_at(&failed.record.view, owner)?.as_object()?;
    let mut others = fields.iter().filter(|_| expected.is_string());
    let (name, _) = others.find(|(_, value)| *value == expected)?;
    Some(format!("That value is in `{name}`: are the two swapped?"))
}

/// The cause, where a path looks at a request to the model that was never made.
pub fn missing_model_request(failed: &FailedStep, mismatch: &Mismatch) -> Option<String> {
    let [list, place, ..] = &mismatch.ends.first()?[..] else {
        return None;
    };
    let place: usize = place.parse().ok().filter(|_| list == "model")?;
    let made = items(&failed.record.view["model"]).count();
    (made > 0 && place >= made).then(|| {
        format!(
            "Your client stopped after request {made} to the model, and should have made another."
        )
    })
}
