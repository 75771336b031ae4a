//! After a pass: a scripted model and its user, around replies that the learner's server really gave.

use serde_json::Value;

use super::{json, style, text};
use crate::{
    check::{Outcome, StepRecord},
    course::{Lesson, script::SceneLine},
};

const SHOWN_LINES: usize = 4;

pub fn scene(lesson: &Lesson, outcome: &Outcome, width: usize) -> String {
    let Some(mut latest) = outcome
        .steps
        .last()
        .filter(|_| !lesson.script.scene.is_empty())
    else {
        return String::new();
    };
    let say = |who: &str, words: &str| {
        let label = style::heading(text::pad(who, 13));
        text::head(&text::hang(&label, words, width), SHOWN_LINES)
    };
    let title =
        "How a model would use it. The user and the model are scripted; the replies are yours.";
    let mut shown = text::wrap(&style::quiet(title), width);
    for line in &lesson.script.scene {
        // The line is the course's, but what fills its blanks is the program's.
        let fill = |words: &str| {
            let filled = latest
                .values
                .quoting(first_reply(latest).clone())
                .fill_text(words);
            let marks = |text: &str| text.matches(text::is_active).count();
            if marks(&filled) == marks(words) {
                text::escape_prose(&filled)
            } else {
                text::escape(&filled)
            }
        };
        shown += &match line {
            SceneLine::User(words) => say("User", &fill(words)),
            SceneLine::Model(words) => say("Model", &fill(words)),
            SceneLine::Step(name) => {
                let mut played = lesson.script.steps.iter().zip(&outcome.steps);
                let Some((_, record)) = played.find(|(step, _)| step.name == *name) else {
                    continue;
                };
                latest = record;
                let Some(call) = record
                    .exchanges
                    .iter()
                    .find(|sent| sent.method() == Some("tools/call"))
                else {
                    continue;
                };
                let params = &call.request["params"];
                let tool = params["name"].as_str().unwrap_or_default();
                let asked = format!("calls {tool} {}", json::one_line(&params["arguments"]));
                let answer = match (&first_reply(record)["json"], &first_reply(record)["text"]) {
                    (data, _) if data.is_object() => json::one_line(data),
                    (_, words) => words.as_str().unwrap_or_default().to_owned(),
                };
                let mark = if first_reply(record)["refused"] == true {
                    "error: "
                } else {
                    ""
                };
                say("Model", &asked) + &say("Your server", &format!("{mark}{answer}"))
            }
        };
    }
    shown
}

fn first_reply(record: &StepRecord) -> &Value {
    record.view["replies"].get(0).unwrap_or(&record.view)
}
