//! Finds observations that compare a captured value with itself, and so accept anything.

use serde_json::json;

use crate::{
    check::{
        Outcome, Snapshot,
        location::{Location, locate, normalise, segments},
    },
    course::{Lesson, Problem},
};

/// `run` is the solution's. It shows where two paths that are spelled differently meet.
pub fn problems(lesson: &Lesson, snapshot: &Snapshot, run: &Outcome) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (place, (step, record)) in lesson.script.steps.iter().zip(&run.steps).enumerate() {
        let ends = |path: &str| -> Vec<Location> {
            let ends = locate(&segments(&record.values.fill_text(path)), &record.view);
            let each = ends.iter();
            each.map(|end| normalise_in_place(end, &record.view))
                .collect()
        };
        for (name, source) in &step.capture {
            let placeholder = format!("{{{{{name}}}}}");
            for observation in step.observations() {
                let recorded = snapshot.0.get(&step.name);
                let recorded = recorded.and_then(|one| one.get(&observation.key()));
                let is_compared = observation.sought() == Some(placeholder.as_str())
                    || recorded == Some(&json!(placeholder))
                    || recorded == Some(&json!([placeholder]));
                if is_compared && ends(source).get(..1) == Some(&ends(&observation.path)[..]) {
                    let message = format!(
                        "this step captures `{name}` from `{}` and compares it with itself, so any value passes",
                        observation.path
                    );
                    let help = "observe it with `as = \"exists\"`, or compare it in a later step";
                    let problem = lesson.step_problem(place, &observation.path, message);
                    problems.push(problem.help(help));
                }
            }
        }
    }
    problems
}

/// A location's normal name, which still says which reply it is in.
fn normalise_in_place(end: &Location, view: &serde_json::Value) -> Location {
    let reply = end.get(..2).filter(|start| start[0] == "replies");
    [reply.unwrap_or_default(), &normalise(end, view)].concat()
}
