//! What a lesson draws from the learner's own run, after a pass.

use serde_json::Value;

use super::{style, text, traffic};
use crate::{
    check::{ModelRequest, Outcome},
    course::{
        Lesson,
        script::{Action, Drawing},
    },
};

pub fn drawings(lesson: &Lesson, outcome: &Outcome) -> String {
    let steps = |kind| {
        lesson.script.steps.iter().zip(&outcome.steps).filter(
            move |(step, _)| matches!(&step.action, Action::Run(run) if run.show == Some(kind)),
        )
    };
    let tables: Vec<_> = steps(Drawing::Traffic)
        .map(|(step, record)| traffic::Table {
            title: text::clip(&text::escape_prose(&step.name), 70),
            exchanges: &record.exchanges,
            replicas: &[],
            killed_after: None,
            outcome: None,
        })
        .collect();
    let mut all = vec![traffic::draw(&tables, text::terminal_width())];
    all.extend(steps(Drawing::RequestSizes).map(|(_, step)| request_sizes(&step.model_requests)));
    all.retain(|drawing| !drawing.is_empty());
    all.iter().map(|drawing| format!("\n{drawing}")).collect()
}

fn request_sizes(requests: &[ModelRequest]) -> String {
    let size = |value: &Value| value.to_string().len();
    let mut turns = Vec::new();
    let (mut earlier, mut earlier_tools) = (&[][..], None);
    for request in requests {
        let (messages, tools) = (request.messages(), request.body.get("tools"));
        let same = messages.iter().zip(earlier).take_while(|(a, b)| a == b);
        let resent = same.map(|(message, _)| size(message)).sum::<usize>()
            + tools.filter(|_| tools == earlier_tools).map_or(0, size);
        turns.push((resent, size(&request.body) - resent));
        (earlier, earlier_tools) = (messages, tools);
    }
    let sizes = turns.iter().map(|(resent, new)| resent + new);
    let (largest, total) = (sizes.clone().max().unwrap_or(1), sizes.sum::<usize>());
    let room = text::width().saturating_sub(36).max(10);
    let cells = |bytes: usize| (bytes * room + largest / 2) / largest;
    let mut rows = Vec::new();
    for (turn, &(resent, new)) in (1..).zip(&turns) {
        let bar =
            style::caution("░".repeat(cells(resent))) + &style::good("█".repeat(cells(new).max(1)));
        let bytes = format!("{resent:>5} resent, {new:>4} new");
        rows.push(vec![format!("turn {turn}"), bar, bytes]);
    }
    let resent: usize = turns.iter().map(|turn| turn.0).sum();
    format!(
        "{}  {} {}\n{}{}% of the {total} bytes that you sent had been sent before.\n",
        style::heading("Your requests to the model, in bytes"),
        style::caution("░ resent"),
        style::good("█ new"),
        text::columns(&rows),
        resent * 100 / total.max(1)
    )
}
