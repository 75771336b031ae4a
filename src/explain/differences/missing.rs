//! Where a path found nothing: how far it got, and what is there instead.

use serde_json::Value;

use super::Wording;
use crate::{
    check::{location::selector, matches},
    explain::{
        lists,
        phrases::{capitalised, kind_in_words, plain_key, shown},
        requests,
    },
};

impl Wording<'_> {
    /// The first segment that finds nothing, and the value that it was tried on.
    fn dead_end(&self) -> Option<(usize, &Value)> {
        let record = self.failed.record;
        let first = |depth: usize| {
            let start = format!("${}", self.segments[..depth].concat());
            let found = matches(&start, &record.view, &record.values).ok()?;
            found.first().copied()
        };
        let depth = (0..self.segments.len()).find(|depth| first(depth + 1).is_none())?;
        Some((depth, first(depth)?))
    }

    /// Whether the path ends at the top of a reply, which lacks a result or an error.
    pub(super) fn is_in_wrong_reply(&self) -> bool {
        self.dead_end()
            .is_some_and(|(_, parent)| parent.get("outcome").is_some())
    }

    /// The names that are there, where the one that was sought is not.
    pub(super) fn instead(&self) -> String {
        let Some((depth @ 1.., Value::Object(fields))) = self.dead_end() else {
            return String::new();
        };
        let sought = plain_key(selector(self.segments[depth]));
        let is_close = |name: &&String| strsim::jaro_winkler(&plain_key(name), &sought) > 0.9;
        let is_list = matches!(
            selector(self.segments[depth - 1]),
            "tools" | "prompts" | "resources" | "templates" | "properties" | "arguments" | "json"
        );
        let names = fields.keys().map(|name| format!("`{name}`"));
        match fields.keys().find(is_close) {
            _ if is_list && !fields.is_empty() => format!(" Found only {}.", lists::some_of(names)),
            Some(close) => format!(" There is `{close}`, which is spelled differently."),
            None => String::new(),
        }
    }

    /// Names the missing object or list, where not only the value inside it is missing.
    pub(super) fn missing_owner(&self) -> Option<String> {
        let (depth, parent) = self.dead_end().filter(|_| self.mismatch.found.is_empty())?;
        let key = selector(self.segments[depth]);
        let is_reply = parent.get("outcome").is_some();
        let owner = self.namer().segments(&self.segments[..=depth]);
        let request = self
            .mismatch
            .ends
            .first()
            .and_then(|end| requests::reply_index(end));
        let request = request.and_then(|place| requests::distinguished(self.failed, place));
        let reply = request.map_or("The reply".to_owned(), |one| format!("The reply to {one}"));
        match key {
            "json" if is_reply => Some(format!(
                "{reply} should hold JSON data, and has only the text {}.",
                shown(&parent["text"])
            )),
            "error" if is_reply => Some(format!(
                "{reply} should be a protocol error, and is {}.",
                kind_in_words(&parent["outcome"])?
            )),
            _ if depth + 1 == self.segments.len() || key.starts_with(['?', '*']) => None,
            _ if self.label().is_some() && self.has_filter() => None,
            _ => {
                let instead = Some(self.instead()).filter(|names| !names.is_empty());
                let sought = || format!(" The step looks for {}.", self.place());
                let more = instead.unwrap_or_else(sought);
                Some(format!("{} is missing.{more}", capitalised(&owner)))
            }
        }
    }
}
