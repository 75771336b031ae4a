//! Puts into words where a message departs from the shape that its revision defines.

use serde_json::Value;

use super::{
    Finding,
    catalogue::*,
    flaws::{dotted, field},
    quoted, shown,
    transcript::subject,
};
use crate::protocol::{
    Era, Exchange, List, results,
    shape::{Misfit, Shape},
};

/// The fields that are `null`. It is the commonest misfit, and a check names it too.
pub fn nulls(exchange: &Exchange, revision: &str) -> Vec<Finding> {
    of_result(exchange, revision, |misfit| {
        is_null(misfit).then_some(&MALFORMED_RESPONSE)
    })
}

/// Every other misfit.
pub fn findings(exchange: &Exchange, revision: &str) -> Vec<Finding> {
    of_result(exchange, revision, |misfit| match &misfit.path[..] {
        _ if is_null(misfit) => None,
        [key] if key == "structuredContent" => Some(&STRUCTURED_NOT_OBJECT),
        // That is `text-not-string`, which does not look inside an embedded resource.
        [.., outer, key] if key == "text" && outer != "resource" && misfit.found.is_some() => None,
        _ => Some(&RESULT_SHAPE),
    })
}

pub fn of_notification(notification: &Value, revision: &str) -> Vec<Finding> {
    let owner = format!("The notification {}", shown(&notification["method"]));
    let finding = |misfit: Misfit| {
        let path = [vec!["params".to_owned()], misfit.path.clone()].concat();
        RESULT_SHAPE
            .seen(Era::of(revision), sentence(&owner, &path, &misfit))
            .one_of_many()
    };
    let misfits = results::notification_misfits(notification, revision);
    misfits.into_iter().map(finding).collect()
}

fn is_null(misfit: &Misfit) -> bool {
    misfit.found.is_some_and(Value::is_null)
}

/// A rule of its own says more about these.
fn has_own_rule(misfit: &Misfit) -> bool {
    let keys: Vec<_> = misfit.path.iter().map(String::as_str).collect();
    matches!(
        keys[..],
        ["resultType" | "ttlMs" | "cacheScope"]
            | ["tools", _, "inputSchema", ..]
            | ["tools", _, "outputSchema", _, ..]
    )
}

fn of_result(
    exchange: &Exchange,
    revision: &str,
    name: impl Fn(&Misfit) -> Option<&'static Mistake>,
) -> Vec<Finding> {
    let (Some(method), Some(result)) = (exchange.method(), exchange.result()) else {
        return Vec::new();
    };
    let finding = |misfit: Misfit| {
        let mistake = name(&misfit).filter(|_| !has_own_rule(&misfit))?;
        let seen = match entry_of(result, &misfit.path) {
            Some(entry) => sentence(&entry, &misfit.path[2..], &misfit),
            None => sentence(
                &format!("The result of {}", subject(exchange)),
                &misfit.path,
                &misfit,
            ),
        };
        Some(mistake.seen(exchange.era, seen).one_of_many())
    };
    let misfits = results::misfits(method, result, revision);
    misfits.into_iter().filter_map(finding).collect()
}

/// The entry of a list that a path leads into, if it has a name.
fn entry_of(result: &Value, path: &[String]) -> Option<String> {
    let [key, index, _, ..] = path else {
        return None;
    };
    let lists = [List::Tools, List::Resources, List::Templates, List::Prompts];
    let list = lists.into_iter().find(|list| list.key() == key)?;
    let name = list.name(&result[key][index.parse::<usize>().ok()?])?;
    Some(format!("The {} {}", list.noun(), quoted(name)))
}

fn sentence(owner: &str, path: &[String], misfit: &Misfit) -> String {
    let expected = misfit.expected.in_words();
    let Some(found) = misfit.found else {
        let kind = match misfit.expected {
            Shape::Any => String::new(),
            _ => format!(", which must be {expected}"),
        };
        return format!("{owner} has no {}{kind}.", dotted(path));
    };
    let what = match path {
        [key] => field(key, found),
        [outer @ .., key] if key.parse::<usize>().is_err() => {
            format!("{} in {}", field(key, found), dotted(outer))
        }
        _ => format!("{} at {}", shown(found), dotted(path)),
    };
    if found.is_null() && misfit.is_optional {
        format!("{owner} has {what}. The field may be absent, but not null.")
    } else {
        format!("{owner} has {what}. It must be {expected}.")
    }
}
