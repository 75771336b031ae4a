//! How one list differs from another, down to an item that the learner can look for.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::phrases::shown;
use crate::{
    check::{
        ABSENT, FailedStep, Mismatch,
        location::{Location, value_at},
        same,
    },
    course::script::Summary,
    diagnosis::transcript::{is_success, texts_sent},
    protocol::{Exchange, as_text},
};

/// A list that is longer than this, written out, is described and not shown.
const SHORT: usize = 70;

/// The first few, and how many more there are.
pub fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let (all, mut room) = (items.len(), 2 * SHORT);
    let fitting = items.take(5).take_while(|item| {
        let had_room = room > 0;
        room = room.saturating_sub(item.len());
        had_room
    });
    let named: Vec<_> = fitting.collect();
    match all - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// What follows the list's name. `None` unless a list was expected, and there is more to say
/// than which field of an item is wrong.
pub fn compared(expected: &Value, actual: &Value) -> Option<String> {
    let wanted = expected.as_array()?;
    let mut extra: Vec<_> = match actual {
        Value::Array(given) => given.iter().collect(),
        absent if absent == ABSENT => return None,
        // One match of a path is not wrapped in a list.
        lone if wanted.len() > 1 => vec![lone],
        _ => return None,
    };
    let (given, mut missing) = (extra.len(), Vec::new());
    for item in wanted {
        match extra.iter().position(|other| same(item, other)) {
            Some(place) => drop(extra.remove(place)),
            None => missing.push(item),
        }
    }
    let is_short = |list: &Value| list.to_string().len() <= SHORT;
    let mut words = if is_short(expected) && is_short(actual) {
        format!("should be {}, and is {}.", shown(expected), shown(actual))
    } else if given != wanted.len() {
        let items = if wanted.len() == 1 { "item" } else { "items" };
        format!("should have {} {items}, and has {given}.", wanted.len())
    } else if wanted.iter().any(Value::is_object) && !missing.is_empty() {
        return None;
    } else {
        let place = (0..given).find(|place| expected[place] != actual[place])?;
        let [expected, actual] = [expected, actual].map(|list| shown(&list[place]));
        let number = place + 1;
        format!("should have {expected} as item {number}, and has {actual}.")
    };
    if missing.is_empty() && extra.is_empty() {
        return Some(words + " Only the order differs.");
    }
    // A very short list is shown whole, so its items need no naming.
    let is_plain = is_short(expected)
        && is_short(actual)
        && (wanted.len().max(given) <= 3 || expected[0].is_number());
    for (title, items) in [("Missing", missing), ("Not expected", extra)] {
        let items: IndexSet<_> = items.into_iter().map(shown).collect();
        if !items.is_empty() && !is_plain {
            words += &format!(" {title}: {}.", some_of(items.into_iter()));
        }
    }
    Some(words)
}

/// Where a list should have an item from each end of its path: the ends whose item is wrong or
/// missing, and what was expected there.
pub fn wrong_items<'a>(view: &Value, list: &'a Mismatch) -> Option<Vec<(&'a Location, &'a Value)>> {
    let expected = list.difference.expected.as_array()?;
    let is_ordered = matches!(list.observation.summary, Summary::List | Summary::Value);
    let is_paired = is_ordered && expected.len() > 1 && expected.len() == list.ends.len();
    let pairs = list.ends.iter().zip(expected);
    let wrong = pairs.filter(|(end, item)| !value_at(view, end).is_some_and(|got| same(item, got)));
    is_paired.then(|| wrong.collect())
}

/// For a count that is wrong: an item that is missing, or those that should not be there.
pub fn uncounted(failed: &FailedStep, count: &Mismatch) -> Option<String> {
    let (expected, found) = (count.difference.expected.as_u64()?, &count.found);
    if expected == 0 && found.iter().all(|one| one.get("outcome").is_none()) {
        let some = some_of(found.iter().map(|one| shown(one)));
        return Some(format!("Found {some}."));
    }
    if found.len() as u64 > expected {
        return repeated(count).filter(|_| found.iter().all(|one| one.is_string()));
    }
    if let Some((_, text)) = lost_call(failed, count) {
        return Some(format!("One that is missing is {}.", shown(&text.into())));
    }
    let texts = found.iter().map(|one| one.as_str());
    let texts: Vec<_> = texts.collect::<Option<_>>()?;
    let numbered = texts.iter().map(|text| numbered(text));
    let mut numbered: Vec<_> = numbered.collect::<Option<_>>()?;
    numbered.sort_unstable();
    let is_gap = |pair: &&[(&str, u64)]| pair[0].0 == pair[1].0 && pair[1].1 - pair[0].1 > 1;
    let (first, last) = (texts.first()?, texts.last()?);
    Some(match numbered.windows(2).find(is_gap) {
        Some(gap) => format!("One that is missing is \"{}{}\".", gap[0].0, gap[0].1 + 1),
        None => format!("They go from \"{first}\" only to \"{last}\"."),
    })
}

pub fn repeated(mismatch: &Mismatch) -> Option<String> {
    let mut seen = HashSet::new();
    let twice = mismatch.found.iter().find(|one| !seen.insert(**one))?;
    Some(format!("{} comes more than once.", shown(twice)))
}

/// A call of the step before, whose text is not in the list although those of others are.
pub fn lost_call<'a>(failed: &FailedStep<'a>, list: &Mismatch) -> Option<(&'a Exchange, &'a str)> {
    let listed: String = list.found.iter().map(|one| as_text(one) + "\n").collect();
    let calls = failed.earlier.last()?.exchanges.iter();
    let calls: Vec<_> = calls.filter(|sent| is_success(sent)).collect();
    // What every call sends, such as a handle, is not what they add.
    let sends = |sent: &Exchange, text: &str| texts_sent(sent).any(|one| one == text);
    let is_own = |text: &&str| !calls.iter().all(|sent| sends(sent, text));
    let added = calls
        .iter()
        .filter_map(|sent| Some((*sent, texts_sent(sent).find(is_own)?)));
    let (kept, lost): (Vec<_>, Vec<_>) = added.partition(|(_, text)| listed.contains(text));
    lost.into_iter().next().filter(|_| !kept.is_empty())
}

/// A text that ends in a number, in its two parts.
fn numbered(text: &str) -> Option<(&str, u64)> {
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((stem, text[stem.len()..].parse().ok()?))
}
