//! What a learner is told about the mistakes that rmcp, serde, tokio and axum invite.

#[path = "../support/mod.rs"]
mod support;

use support::{
    User,
    mistakes::{Mistaken, edited, edited_shops, examples_of_slips},
};

/// Its package has every crate that the programs need.
const LEVEL: &str = "level6";

#[test]
fn each_mistake_is_shown_with_its_line_and_its_fix() {
    assert_explained(&edited_shops());
}

#[test]
fn each_slip_is_known_by_its_example() {
    assert_explained(&examples_of_slips());
}

fn assert_explained(cases: &[Mistaken]) {
    let user = User::with_sdk().in_workspace();
    let list = user.run(&["list", "--json"]).json();
    let mut lessons = list["lessons"].as_array().unwrap().clone();
    lessons.retain(|lesson| lesson["level"] == LEVEL);
    let mut problems = Vec::new();
    // One mistake in each lesson's file, so that one run of cargo meets them all.
    for (round, cases) in cases.chunks(lessons.len()).enumerate() {
        for (lesson, case) in lessons.iter().zip(cases) {
            let mut source = case.source.clone();
            if round % 2 == 1 {
                source = format!("\u{feff}{}", source.replace('\n', "\r\n"));
            }
            user.write(lesson["exercise"].as_str().unwrap(), source);
        }
        let checked = user.run(&["check", LEVEL, "--json"]).exits(1).json();
        for (lesson, case) in checked["lessons"].as_array().unwrap().iter().zip(cases) {
            let report = lesson["report"].as_str().unwrap();
            if let Some(problem) = problem(case, lesson["findings"][0]["id"].as_str(), report) {
                problems.push(format!("{}: {problem} in\n{report}", case.name));
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

fn problem(case: &Mistaken, finding: Option<&str>, report: &str) -> Option<String> {
    if finding != case.finding.as_deref() {
        return Some(format!("the finding is not {:?}", case.finding));
    }
    let flowed = report.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(words) = case.says.iter().find(|words| !flowed.contains(*words)) {
        return Some(format!("no {words:?}"));
    }
    let is_of_library = |line: &&str| line.contains(".rs:") && !line.contains("exercises");
    let noises = [
        "long-type",
        "required by a bound in `",
        "be a mutable reference",
    ];
    let noise = noises.into_iter().find(|noise| flowed.contains(noise));
    let noise = noise.or(report.lines().find(is_of_library))?;
    Some(format!("{noise:?} is shown"))
}

#[test]
fn two_parameters_compile_and_are_named_when_their_step_fails() {
    let user = User::with_sdk().in_workspace();
    let edits = [
        (
            "    b: i32,",
            "}\n#[derive(Deserialize, JsonSchema)]\nstruct More {\n    b: i32,",
        ),
        (
            "Parameters<AddArgs>",
            "Parameters<AddArgs>, Parameters(more): Parameters<More>",
        ),
        ("args.b", "more.b"),
    ];
    let source = edited(&user.solution("first-tool"), &edits);
    user.write(user.exercise("first-tool"), source);
    user.run(&["check", "first-tool"])
        .exits(1)
        .says("error[parameters-wrapper] `add` on line")
        .says("more than once");
}
