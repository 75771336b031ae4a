//! Says what a step wanted and what it got, in a sentence or two.

mod missing;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use super::{
    lists, near_misses,
    phrases::{around, capitalised, kind_in_words, shown},
    requests,
    words::Namer,
};
use crate::{
    check::{
        ABSENT, FailedStep, Mismatch,
        location::{Location, segments, selector, value_at},
    },
    course::script::Summary,
    protocol::as_text,
    wire::Secrets,
};

#[derive(Debug, Serialize)]
pub struct WordedDifference {
    pub words: String,
    pub expected: Value,
    pub actual: Value,
}

pub fn worded(failed: &FailedStep) -> Vec<WordedDifference> {
    let mut all: Vec<WordedDifference> = Vec::new();
    let mut each = failed.mismatches.iter();
    let has_wrong_kind = each.any(|one| one.is_at(&["outcome"]) && one.found.len() == 1);
    for (place, mismatch) in failed.mismatches.iter().enumerate() {
        let is_alike = |one: &Mismatch| {
            one.path == mismatch.path && matches!(one.observation.summary, Summary::Mentions(_))
        };
        let wording = Wording {
            failed,
            mismatch,
            segments: segments(&mismatch.path),
            is_quoted_above: is_alike(mismatch) && failed.mismatches[..place].iter().any(is_alike),
        };
        let refusal = requests::refusal(failed, mismatch);
        // A refusal explains whatever else is missing, so it comes first.
        let place = if refusal.is_some() { 0 } else { all.len() };
        let words = match (refusal, wording.missing_owner()) {
            // That the reply is of the wrong kind has been said, and it explains the rest.
            (Some(_), _) if has_wrong_kind => continue,
            (_, Some(_)) if has_wrong_kind && wording.is_in_wrong_reply() => continue,
            (Some(words), _) => words,
            (None, owner) => wording
                .by_request()
                .or(owner)
                .or_else(|| near_misses::missing_model_request(failed, mismatch))
                .unwrap_or_else(|| match near_misses::note(failed, mismatch) {
                    Some(note) => format!("{} {note}", wording.words()),
                    None => wording.words(),
                }),
        };
        // One missing tool is the cause of every difference inside it.
        if all.iter().all(|other| !other.words.contains(&words)) {
            all.insert(
                place,
                WordedDifference {
                    words,
                    expected: mismatch.difference.expected.clone(),
                    actual: mismatch.difference.actual.clone(),
                },
            );
        }
    }
    all
}

struct Wording<'a> {
    failed: &'a FailedStep<'a>,
    mismatch: &'a Mismatch<'a>,
    segments: Vec<&'a str>,
    is_quoted_above: bool,
}

impl Wording<'_> {
    fn words(&self) -> String {
        let (one, difference) = (self.mismatch, self.mismatch.difference);
        let (expected, actual) = (&difference.expected, &difference.actual);
        let counted = |what: &str, note: Option<String>| {
            let subject = self.subject(&format!("{what} {}", self.place()));
            let note = note.map(|note| format!(" {note}")).unwrap_or_default();
            format!("{subject} should be {expected}, and is {actual}.{note}")
        };
        match &one.observation.summary {
            Summary::Mentions(text) => self.search("should contain", text),
            Summary::Omits(text) => self.search("should not contain", text),
            Summary::Equals(text) => self.search("should be", text),
            Summary::Exists => self.existence(),
            Summary::Count => {
                let refused = requests::uncounted_refusal(self.failed, one);
                let refused = refused.and_then(|place| requests::refused(self.failed, place));
                counted(
                    "the number of",
                    refused.or_else(|| lists::uncounted(self.failed, one)),
                )
            }
            Summary::Distinct => counted("the number of different values in", lists::repeated(one)),
            Summary::Sum => counted("the sum of", None),
            Summary::Unguessable => "These ids should be too random to guess.".to_owned(),
            _ => self.values(),
        }
    }

    /// A list with an item for each reply would make the learner count, so this names the request.
    fn by_request(&self) -> Option<String> {
        let view = &self.failed.record.view;
        let wrong = lists::wrong_items(view, self.mismatch).filter(|_| !self.has_filter())?;
        let replies = self
            .mismatch
            .ends
            .iter()
            .map(|end| requests::reply_index(end));
        if replies.collect::<Option<HashSet<_>>>()?.len() < self.mismatch.ends.len() {
            return None;
        }
        let place = self.namer().segments(self.segments.get(2..)?);
        let show = |value: &Value| kind_in_words(value).unwrap_or(shown(value));
        let each = wrong.iter().take(2).map(|(end, expected)| {
            let request = requests::distinguished(self.failed, requests::reply_index(end)?)?;
            let (expected, actual) = (show(expected), value_at(view, end).map(show));
            let actual = actual.unwrap_or("missing".to_owned());
            Some(format!(
                "For {request}, {place} should be {expected}, and is {actual}."
            ))
        });
        let mut sentences = each.collect::<Option<Vec<_>>>()?;
        if let more @ 1.. = wrong.len() - sentences.len() {
            sentences.push(format!("It differs for {more} more."));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    fn namer(&self) -> Namer {
        let is_client = self.failed.record.run.is_some();
        Namer { is_client }
    }

    fn place(&self) -> String {
        self.namer().segments(&self.segments)
    }

    fn label(&self) -> Option<&str> {
        let label = self.mismatch.observation.label.as_ref();
        label.map(|_| self.mismatch.difference.label.as_str())
    }

    fn has_filter(&self) -> bool {
        let mut selectors = self.segments.iter().map(|segment| selector(segment));
        selectors.any(|selector| selector.starts_with('?'))
    }

    /// The author's label, or else our own words.
    fn subject(&self, words: &str) -> String {
        let label = self.label().map(|label| format!("{label}:"));
        label.unwrap_or_else(|| capitalised(words))
    }

    fn found(&self) -> String {
        match &self.mismatch.found[..] {
            [] => "missing".to_owned(),
            found => lists::some_of(found.iter().map(|value| shown(value))),
        }
    }

    fn search(&self, demand: &str, sought: &str) -> String {
        let sought = self.failed.record.values.fill_text(sought);
        // A label that only repeats the sought text says less than the place does.
        let claim = self.label().filter(|label| {
            self.has_filter() || !label.to_lowercase().contains(&sought.to_lowercase())
        });
        let start = match claim {
            Some(claim) if self.has_filter() => format!("Expected: {claim}. It"),
            Some(claim) => format!("Expected: {claim}. {}", capitalised(&self.place())),
            None => capitalised(&self.place()),
        };
        // Quotes around a number would suggest that its type is the mistake.
        let is_numeric = self
            .mismatch
            .found
            .first()
            .is_some_and(|one| one.is_number());
        let number = sought
            .parse::<serde_json::Number>()
            .ok()
            .filter(|_| is_numeric);
        let wanted = number.map_or(sought.as_str().into(), Value::Number);
        let wanted = if sought == Secrets::HIDDEN {
            "that credential".to_owned()
        } else {
            shown(&wanted)
        };
        let start = format!("{start} {demand} {wanted}");
        let mut found = self.mismatch.found.iter().map(|value| as_text(value));
        match found.find_map(|text| around(&text, &sought)) {
            Some(part) if demand.contains("not") => format!("{start}, and is {part}."),
            _ if self.is_quoted_above => format!("{start} too."),
            _ if self.mismatch.found.is_empty() && self.has_filter() => {
                format!(
                    "{start}, and nothing of the kind was found.{}",
                    self.tested()
                )
            }
            _ if self.mismatch.found == [""] => format!("{start}, and is empty."),
            _ if self.is_long_stdout() => format!("{start}, and does not."),
            _ => format!("{start}, and is {}.", self.found()),
        }
    }

    /// The screen has a client's stdout below, where several lines are easier to read.
    fn is_long_stdout(&self) -> bool {
        let run = self.failed.record.run.as_ref();
        self.mismatch.is_at(&["text"]) && run.is_some_and(|(_, stdout)| stdout.lines().count() > 2)
    }

    fn existence(&self) -> String {
        let is_wanted = self.mismatch.difference.expected == true;
        let (place, found) = (capitalised(&self.place()), self.found());
        let (found_any, tested) = (self.mismatch.found.first(), self.tested());
        // A whole object says no more than its name.
        let is_whole = found_any.is_some_and(|one| one.is_object());
        let seen = match (is_wanted, self.label(), self.has_filter()) {
            (true, Some(_), true)
                if self.segments.len() == 2 && self.mismatch.is_at(&["requests"]) =>
            {
                let sent = requests::names(self.failed.record.exchanges.iter());
                format!(
                    " Your client sent only {}.",
                    lists::some_of(sent.into_iter())
                )
            }
            (true, Some(_), true) => tested,
            (false, Some(_), _) if is_whole => tested,
            (false, Some(_), true) => format!(" Found {found}."),
            (false, ..) if is_whole => format!(" {place} should not be there.{tested}"),
            (false, ..) => format!(" {place} should not be there, and is {found}."),
            (.., true) => format!(" Looked for {}, and found none.{tested}", self.place()),
            _ if found_any.is_none() => format!(" {place} is missing.{}", self.instead()),
            _ => format!(" {place} should have a value, and is {found}."),
        };
        let verb = if is_wanted {
            "Expected"
        } else {
            "What is wrong"
        };
        let claim = self.label().map(|claim| format!("{verb}: {claim}."));
        (claim.unwrap_or_default() + &seen).trim().to_owned()
    }

    /// What a filter has found in the fields that it tests: of its matches, or else of all.
    fn tested(&self) -> String {
        let ends = self.mismatch.ends.iter().filter(|_| self.has_filter());
        let mut seen = indexmap::IndexMap::<String, Vec<String>>::new();
        let (view, found) = (&self.failed.record.view, &self.mismatch.found);
        let is_in_match = |end: &&Location| {
            let mut owners = (0..end.len()).filter_map(|depth| value_at(view, &end[..depth]));
            owners.any(|owner| found.iter().any(|one| std::ptr::eq(*one, owner)))
        };
        for end in ends.filter(|end| found.is_empty() || is_in_match(end)) {
            // Whole messages are drawn below.
            let value = value_at(view, end).filter(|value| !value[0].is_object());
            if let (Some(name), Some(value)) = (self.namer().field(end), value) {
                seen.entry(name).or_default().push(shown(value));
            }
        }
        let each = seen.into_iter().take(3).map(|(name, values)| {
            let values: indexmap::IndexSet<_> = values.into_iter().collect();
            format!(" Found {name}: {}.", lists::some_of(values.into_iter()))
        });
        each.collect()
    }

    fn values(&self) -> String {
        let difference = self.mismatch.difference;
        let subject = self.subject(&self.place());
        let (expected, actual) = (&difference.expected, &difference.actual);
        if let Some(words) = lists::compared(expected, actual) {
            return format!("{subject} {words}");
        }
        if self.mismatch.is_at(&["refused"]) && *expected == true && *actual == false {
            return match self.label() {
                Some(claim) if claim.contains("refuse") => {
                    format!("Expected: {claim}. It was accepted.")
                }
                Some(subject) => format!(
                    "{} should be refused, and was accepted.",
                    capitalised(subject)
                ),
                None => "The request should be refused, and was accepted.".to_owned(),
            };
        }
        let is_outcome = self.mismatch.is_at(&["outcome"]);
        let show = |value: &Value| {
            kind_in_words(value)
                .filter(|_| is_outcome)
                .unwrap_or(shown(value))
        };
        let parts = difference.parts();
        let each = parts.iter().take(3).map(|(inside, expected, actual)| {
            let subject = match inside.join(".") {
                whole if whole.is_empty() => subject.clone(),
                field => {
                    let owner = self.label().map_or(self.place(), Into::into);
                    format!("`{field}` in {owner}")
                }
            };
            match actual.filter(|actual| *actual != ABSENT) {
                Some(actual) if *expected == ABSENT => {
                    format!("{subject} should not be there, and is {}.", show(actual))
                }
                Some(actual) => {
                    let (expected, actual) = (show(expected), show(actual));
                    format!("{subject} should be {expected}, and is {actual}.")
                }
                None => format!("{subject} should be {}, and is missing.", show(expected)),
            }
        });
        let each: indexmap::IndexSet<_> = each.collect();
        let words = Vec::from_iter(each).join(" ");
        if is_outcome && let Some(text) = self.refusal_text() {
            return format!("{}: {}.", words.trim_end_matches('.'), shown(text));
        }
        if *actual == ABSENT {
            return words + &self.instead() + &self.tested();
        }
        words
    }

    /// What the one reply at fault says, if it is a refusal and no other difference quotes it.
    fn refusal_text(&self) -> Option<&Value> {
        let [end] = &self.mismatch.ends[..] else {
            return None;
        };
        let reply = value_at(&self.failed.record.view, end.split_last()?.1)?;
        let is_news = reply["refused"] == true && !self.failed.differs_at(&["text"]);
        Some(&reply["text"]).filter(|text| is_news && *text != "")
    }
}
