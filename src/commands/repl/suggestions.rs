//! What Tab asks the server: its lists, and `completion/complete` for a value.

use serde_json::{Map, Value, json};

use super::{
    arguments,
    complete::{self, Completion},
    questions::Questions,
    session::{ReplSession, Visibility},
    uri::TypedVariable,
    words::{pairs, quoted, word},
};
use crate::{
    protocol::{List, Message, items},
    ui::text::is_active,
};

/// The specification allows no more in one result.
const MAX_VALUES: usize = 100;
/// How many of the templates that fit a URI are asked about.
const MAX_TEMPLATES: usize = 5;

impl ReplSession<'_> {
    /// Asks the server each time, since what it lists can change.
    pub async fn complete(&mut self, line: &str) -> Completion {
        let lists = complete::lists_for(line);
        for list in lists {
            if self.client.is_some() && self.lists.get(list) != Some(&None) {
                self.list(*list, Visibility::Hidden).await;
            }
        }
        let lists = Vec::from_iter(lists.iter().map(|list| (*list, self.known(*list))));
        let form = self.questions.as_ref().map(Questions::schema);
        let mut completion = complete::complete(line, &lists, &form.unwrap_or_default());
        let (before, partial) = line.split_at(completion.start);
        let suggested = match before.trim_start().split_once(' ') {
            _ if self.said().declares(self.era(), "completions") != Some(true) => None,
            Some(("get", rest)) => self.prompt_values(rest, partial).await,
            Some(("read", _)) => Some(self.template_values(partial).await),
            _ => None,
        };
        if let Some(suggested) = suggested.filter(|all| !all.is_empty()) {
            // A template's fixed start is typed already.
            completion.candidates.retain(|one| one != partial);
            completion.candidates.extend(suggested);
        }
        completion
    }

    async fn prompt_values(&mut self, before: &str, partial: &str) -> Option<Vec<String>> {
        let ((prompt, given), (key, value)) = (word(before).ok()?, partial.split_once('=')?);
        let earlier = arguments::as_strings(pairs(given).ok()?);
        let reference = json!({ "type": "ref/prompt", "name": prompt });
        let value = value.trim_matches(['"', '\'']);
        let values = self.values(reference, key, value, &earlier).await;
        let pair = |value: &String| format!("{key}={} ", quoted(value));
        Some(values.iter().map(pair).collect())
    }

    async fn template_values(&mut self, typed: &str) -> Vec<String> {
        let entries = self.known(List::Templates).iter();
        let templates = entries.filter_map(|entry| List::Templates.name(entry));
        let fitting = templates.filter(|template| TypedVariable::of(template, typed).is_some());
        let mut uris = Vec::new();
        for template in Vec::from_iter(fitting.take(MAX_TEMPLATES).map(str::to_owned)) {
            if let Some(at) = TypedVariable::of(&template, typed) {
                let reference = json!({ "type": "ref/resource", "uri": template });
                let values = self.values(reference, at.name, &at.partial, &at.earlier);
                uris.extend(values.await.iter().map(|value| at.with(value)));
            }
        }
        uris
    }

    /// The server does the matching, which need not be by prefix.
    async fn values(
        &mut self,
        reference: Value,
        name: &str,
        value: &str,
        earlier: &Map<String, Value>,
    ) -> Vec<String> {
        let mut params = json!({ "ref": reference, "argument": { "name": name, "value": value } });
        if !earlier.is_empty() {
            params["context"] = json!({ "arguments": earlier });
        }
        let request = Message::request("completion/complete", params);
        let answer = self.ask(&request, Visibility::Hidden).await;
        let results = answer.iter().filter_map(|answer| answer.result());
        let values = results.flat_map(|result| items(&result["completion"]["values"]));
        // The editor prints a candidate as it is.
        let is_safe =
            |value: &&str| !value.contains(is_active) && !self.screen.secrets.is_in(value);
        let values = values.take(MAX_VALUES).filter_map(Value::as_str);
        values.filter(is_safe).map(str::to_owned).collect()
    }
}
