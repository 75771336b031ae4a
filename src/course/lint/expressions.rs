//! The mistakes inside a script's strings: in its paths and its placeholders.

use serde_json::Value;
use serde_json_path::JsonPath;

use super::Lint;
use crate::course::{
    Problem,
    template::{FILTERS, placeholders},
};

impl Lint<'_> {
    pub(super) fn path(&mut self, path: &str) {
        let filled = self.known.fill_text(path);
        // With a misspelt name, a server would seem to have received nothing.
        if let Some(rest) = path.strip_prefix("$.received.")
            && let Some(name) = rest.split(['.', '[']).next()
            && !matches!(name, "" | "*")
        {
            self.http_server(name);
        }
        if let Err(error) = JsonPath::parse(&filled)
            && placeholders(&filled).next().is_none()
        {
            let help = "a path looks like $.result.tools[0].name or $.http.headers['mcp-name']";
            self.report(path, format!("bad path expression: {error}"), help);
        }
    }

    pub(super) fn templates(&mut self, value: &Value) {
        match value {
            Value::String(text) => placeholders(text).for_each(|inside| self.placeholder(inside)),
            Value::Array(items) => items.iter().for_each(|item| self.templates(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.templates(field)),
            _ => {}
        }
    }

    fn placeholder(&mut self, inside: &str) {
        if inside.starts_with('$') {
            return self.path(inside);
        }
        let mut parts = inside.split('|').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let needle = format!("{{{{{inside}}}}}");
        let undrawn = name
            .strip_prefix("fresh.")
            .and_then(|rest| rest.split('.').next())
            .is_some_and(|entry| self.undrawn.contains(&entry));
        // Finding the step parses the file again, so it waits for a problem.
        let at = |message: String| Problem::within(self.file, self.start(), &needle, message);
        let mut problems = Vec::new();
        let captured = |name: &str| self.known.get(name).is_some() && !name.starts_with("fresh");
        let head = name.split('.').next().unwrap_or_default();
        if name != "null" && self.known.get(name).is_none() && !captured(head) && !undrawn {
            let later = self.script.steps.iter().find(|step| {
                step.capture.contains_key(head) || step.starts().is_some_and(|name| name == head)
            });
            let problem = match later {
                Some(step) => at(format!("`{name}` is used before it is captured"))
                    .help(format!("use it after the step \"{}\"", step.name)),
                None => at(format!("`{name}` is neither fresh nor captured"))
                    .help("add it to [fresh], or to an earlier step's `capture`")
                    .suggest(name, self.known.iter().map(|(name, _)| name)),
            };
            problems.push(problem);
        }
        for filter in parts.filter(|filter| !FILTERS.contains(filter)) {
            let problem = at(format!("unknown filter `{filter}`"));
            problems.push(problem.suggest(filter, FILTERS));
        }
        self.problems.extend(problems);
    }
}
