//! The verdict of a check, and why.

use serde::Serialize;

use super::{
    compiler,
    conversation::conversation,
    drawings::drawings,
    findings,
    junit::{JunitCase, JunitProblem, JunitSuite},
    style, text,
    transcript::{self, Detail},
};
use crate::{
    check::{Failure, Outcome, StepRecord},
    course::{Lesson, script::Step},
    diagnosis::{Finding, Severity},
    explain::{Conversation, Explanation, WordedDifference, headline},
};

const SHOWN_DIFFERENCES: usize = 4;

#[derive(Serialize)]
pub struct CheckJson<'a> {
    passed: bool,
    lessons: Vec<LessonJson<'a>>,
}

#[derive(Serialize)]
struct LessonJson<'a> {
    id: &'a str,
    passed: bool,
    steps: Vec<StepJson<'a>>,
    findings: Vec<Finding>,
    /// From the task.
    sentences: Vec<String>,
    differences: Vec<WordedDifference>,
    /// Why it failed, as the screen would say it.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    hand_in_warnings: &'a [String],
}

#[derive(Serialize)]
struct StepJson<'a> {
    name: &'a str,
    passed: bool,
    ran: bool,
}

impl<'a> CheckJson<'a> {
    pub fn of(results: &'a [(&'a Lesson, Outcome)]) -> Self {
        let lesson = |(lesson, outcome): &'a (&'a Lesson, Outcome)| {
            let step = |(place, step): (usize, &'a Step)| StepJson {
                name: &step.name,
                passed: place < outcome.steps_passed(),
                ran: place < outcome.steps.len(),
            };
            let explanation = Explanation::of(lesson, outcome);
            LessonJson {
                id: &lesson.id,
                passed: outcome.passed(),
                steps: lesson.script.steps.iter().enumerate().map(step).collect(),
                report: (!outcome.passed()).then(|| report(&explanation)),
                hand_in_warnings: &outcome.hand_in_warnings,
                findings: explanation.findings,
                sentences: explanation.sentences,
                differences: explanation.differences,
            }
        };
        Self {
            passed: results.iter().all(|(_, outcome)| outcome.passed()),
            lessons: results.iter().map(lesson).collect(),
        }
    }
}

/// One line, for a check of several lessons.
pub fn summary(lesson: &Lesson, outcome: &Outcome) -> String {
    let name = text::pad(&lesson.label(), 25);
    let state = match (&outcome.failure, headline(lesson, outcome)) {
        (None, _) => text::count(outcome.steps.len(), "step"),
        (_, Some(line)) => format!(
            "step {}: {}",
            outcome.steps.len(),
            text::escape_prose(&line)
        ),
        _ => why_it_never_ran(outcome).to_owned(),
    };
    let room = text::terminal_width().saturating_sub(text::widest_line(&name) + 3);
    let state = style::quiet(text::clip(&state, room));
    let warnings = text::indent(&hand_in_warnings(outcome, text::width() - 2), "  ");
    format!(
        "{} {name} {state}\n{warnings}",
        style::mark(outcome.passed())
    )
}

fn hand_in_warnings(outcome: &Outcome, width: usize) -> String {
    let title = style::caution("Before you hand this in:");
    let warning = |words: &String| text::wrap(&format!("{title} {}", text::escape(words)), width);
    outcome.hand_in_warnings.iter().map(warning).collect()
}

/// A suite for each level, and a case for each lesson.
pub fn junit(results: &[(&Lesson, Outcome)]) -> String {
    let case = |(lesson, outcome): &(&Lesson, Outcome)| JunitCase {
        class: lesson.level.clone(),
        name: lesson.id.clone(),
        problem: (!outcome.passed()).then(|| JunitProblem {
            is_error: false,
            message: headline(lesson, outcome).unwrap_or(why_it_never_ran(outcome).to_owned()),
            report: report(&Explanation::of(lesson, outcome)),
        }),
        output: outcome.hand_in_warnings.join("\n"),
    };
    let levels = results.chunk_by(|(a, _), (b, _)| a.level == b.level);
    let suites = levels.map(|results| JunitSuite {
        name: results[0].0.level.clone(),
        cases: results.iter().map(case).collect(),
    });
    super::junit::document(&suites.collect::<Vec<_>>())
}

fn why_it_never_ran(outcome: &Outcome) -> &'static str {
    match outcome.failure {
        Some(Failure::MissingFile | Failure::MissingProgram(_)) => "the file is missing",
        _ => "does not compile",
    }
}

pub fn lesson(lesson: &Lesson, outcome: &Outcome, detail: Detail) -> String {
    let width = text::width();
    let mark = style::mark(outcome.passed());
    let shown = join(vec![
        format!("{mark} {}", super::lesson::title(lesson)),
        steps(lesson, outcome, detail, width),
        join(details(lesson, outcome, detail, width).into()),
    ]);
    if outcome.passed() {
        shown + &drawings(lesson, outcome)
    } else {
        shown
    }
}

/// What follows the steps: the failure, and in full detail the warnings and advice.
/// It comes in two parts, so that a hint can stand between the mistake and the evidence.
pub fn details(lesson: &Lesson, outcome: &Outcome, detail: Detail, width: usize) -> [String; 2] {
    let mut parts = Vec::new();
    let mut explanation = Explanation::of(lesson, outcome);
    if detail == Detail::Full {
        parts.extend(outcome.warnings.iter().map(compiler::whole));
        explanation.warnings.clear();
        // Every step's conversation is above.
        explanation.conversation = None;
        explanation.stderr.clone_from(&outcome.stderr);
    }
    let recap = lesson.script.recap.as_deref().filter(|_| outcome.passed());
    parts.extend(recap.map(|recap| super::markdown::render(recap, width)));
    parts.extend(
        outcome
            .passed()
            .then(|| super::scene::scene(lesson, outcome, width)),
    );
    let [mistake, evidence] = explained(&explanation, detail, width);
    parts.push(mistake);
    [
        join(parts),
        join(vec![evidence, hand_in_warnings(outcome, width)]),
    ]
}

/// A failure as the screen shows it, as plain text for a file.
fn report(explanation: &Explanation) -> String {
    let shown = join(explained(explanation, Detail::Brief, 80).into());
    anstream::adapter::strip_str(&shown).to_string()
}

/// What became of a program, to follow its name in a sentence.
pub fn describe_failure(lesson: &Lesson, outcome: &Outcome) -> String {
    let report = report(&Explanation::of(lesson, outcome));
    match outcome.failed_step(lesson) {
        Some(step) => format!("fails at \"{}\":\n{report}", step.name),
        None if outcome.passed() => "passes".to_owned(),
        None => format!("does not compile:\n{report}"),
    }
}

/// All that was said in one step, as plain text.
pub fn traffic(record: &StepRecord) -> String {
    let said = conversation(&Conversation::whole(record), Detail::Full, 72);
    anstream::adapter::strip_str(&said).to_string()
}

/// Paragraphs, with a blank line between those that have something in them.
pub fn join(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn step_line(passed: bool, words: &str, width: usize) -> String {
    let mark = format!("  {} ", style::mark(passed));
    text::hang(&mark, &text::escape_prose(words), width)
}

pub fn failed_step(lesson: &Lesson, outcome: &Outcome, width: usize) -> String {
    headline(lesson, outcome).map_or(String::new(), |words| step_line(false, &words, width))
}

/// Each step with its mark, and in full detail its conversation.
pub fn steps(lesson: &Lesson, outcome: &Outcome, detail: Detail, width: usize) -> String {
    let mut lines = String::new();
    for (place, (step, record)) in lesson.script.steps.iter().zip(&outcome.steps).enumerate() {
        lines += &if place < outcome.steps_passed() {
            step_line(true, &step.name, width)
        } else {
            failed_step(lesson, outcome, width)
        };
        if detail == Detail::Full {
            let said = conversation(&Conversation::whole(record), detail, width - 4);
            lines += &text::indent(&said, "    ");
        }
    }
    let left = lesson.script.steps.len() - outcome.steps.len();
    if left > 0 && !outcome.steps.is_empty() {
        let to_go = format!("· {} to go", text::count(left, "more step"));
        lines += &format!("  {}\n", style::quiet(to_go));
    }
    lines
}

/// The mistake, and the evidence for it.
fn explained(told: &Explanation, detail: Detail, width: usize) -> [String; 2] {
    let prose = |words: &String, width| text::wrap(&text::escape(words), width);
    let shown = told.findings.iter();
    let shown = shown.filter(|one| one.severity == Severity::Error || detail == Detail::Full);
    let mut parts: Vec<_> = shown.map(|one| findings::finding(one, width)).collect();
    parts.extend(told.statement.iter().map(|words| prose(words, width)));
    if let Some(errors) = &told.compile_error {
        let is_named = !told.findings.is_empty();
        parts.extend(compiler::errors(errors, is_named, detail));
    }
    if !told.differences.is_empty() {
        let limit = detail.pick(SHOWN_DIFFERENCES, usize::MAX);
        let each = told.differences.iter().take(limit);
        let each = each.map(|one| text::hang("  • ", &text::escape(&one.words), width));
        let mut list = style::heading("What differs") + "\n" + &each.collect::<String>();
        if let more @ 1.. = told.differences.len().saturating_sub(limit) {
            list += &(style::quiet(format!("  … and {more} more: --verbose shows them.")) + "\n");
        }
        parts.push(list);
    }
    parts.push(compiler::suspects(&told.warnings));
    let mistake = join(parts);
    let quoted = |sentence: &String| text::wrap(&text::escape_prose(sentence), width - 2);
    let sentences = told.sentences.iter().map(quoted);
    let mut parts = vec![section("From the task", &sentences.collect::<String>())];
    let said = told.conversation.iter();
    parts.extend(said.map(|said| conversation(said, detail, width)));
    let stray = transcript::output(&told.stray_output, detail.pick(6, 40), width);
    parts.push(section("Your program wrote", &stray));
    parts.push(stderr(&told.stderr, told.stderr_is_cut, detail, width));
    [mistake, join(parts)]
}

pub fn section(title: &str, lines: &str) -> String {
    if lines.is_empty() {
        return String::new();
    }
    format!("{}\n{}", style::heading(title), text::barred(lines, ""))
}

pub fn stderr(printed: &str, is_cut: bool, detail: Detail, width: usize) -> String {
    let lines: Vec<_> = printed.lines().collect();
    let skipped = lines.len().saturating_sub(detail.pick(8, usize::MAX));
    let title = if skipped > 0 || is_cut {
        "Its stderr (cut: the end only)"
    } else {
        "Its stderr"
    };
    let end = transcript::output(&lines[skipped..].join("\n"), usize::MAX, width);
    section(title, &end)
}
