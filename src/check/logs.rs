//! What the exercise has printed, as text and as structured records.

use std::collections::VecDeque;

use anyhow::Result;
use futures_util::future::select_all;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

use super::{
    observe::{contains_text, exists},
    running::RunningLesson,
};
use crate::course::script::{ProgramKind, Step};

impl RunningLesson<'_> {
    /// Adds `stderr` and `log` to a view, once they have what the step waits for. If that never
    /// comes, the step's observations say so.
    pub(super) async fn add_logs(&self, step: &Step, view: &mut Value) -> Result<()> {
        let deadline = Instant::now() + self.timeouts(step).reply;
        // A client has ended by now, and has no more to say.
        let may_grow = self.script.program != ProgramKind::Client && !self.logs.is_empty();
        loop {
            let changes = Vec::from_iter(self.logs.iter().map(|log| Box::pin(log.next_change())));
            let text = self.stderr();
            let mut wanted = step.logs.iter().map(|one| self.values.fill_text(one));
            let mut is_ready = wanted.all(|one| contains_text(&text, &one));
            let each = self.logs.iter().flat_map(|log| records(&log.text()));
            (view["log"], view["stderr"]) = (each.collect(), text.into());
            if let Some(path) = &step.logged {
                is_ready &= exists(path, view, &self.values)?;
            }
            let is_over = is_ready || !may_grow || Instant::now() >= deadline;
            if is_over || timeout_at(deadline, select_all(changes)).await.is_err() {
                return Ok(());
            }
        }
    }
}

/// Each line that is a JSON object.
fn records(text: &str) -> Vec<Value> {
    let objects = text.lines().flat_map(serde_json::from_str);
    objects.map(flatten).collect()
}

/// Libraries nest a record's fields in their own ways. Of two with one name, the outer is kept.
fn flatten(record: Map<String, Value>) -> Value {
    let (mut flat, mut nested) = (Map::new(), VecDeque::from([Value::Object(record)]));
    while let Some(value) = nested.pop_front() {
        match value {
            Value::Array(items) => nested.extend(items),
            Value::Object(fields) => {
                for (name, field) in fields {
                    if !field.is_object() {
                        flat.entry(name).or_insert_with(|| field.clone());
                    }
                    nested.push_back(field);
                }
            }
            _ => {}
        }
    }
    flat.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nesting_makes_no_difference_and_other_lines_are_left_out() {
        let lines = [
            r#"{"tool":"brew","ms":3}"#,
            "listening",
            "[1]",
            "{\"fields\":{\"ms\":3},\"span\":{\"tool\":\"brew\"}}\r",
            r#"{"a":{"b":{"tool":"inner"},"ms":3},"tool":"brew"}"#,
            r#"{"tool":"unfini"#,
        ];
        let record = json!({ "tool": "brew", "ms": 3 });
        assert_eq!(records(&lines.join("\n")), vec![record; 3]);
        assert_eq!(records(r#"{"spans":[{"tool":"brew"}]}"#)[0]["tool"], "brew");
    }
}
