//! The panel beside a lesson: what came of its latest check.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{
    markdown,
    markup::Markup,
    pages::{LessonLink, level_page},
    templates,
    traffic::StepTraffic,
};
use crate::{
    check::{FailedStep, Failure, Outcome, StepRecord},
    course::Lesson,
    diagnosis::Finding,
    explain::{Explanation, WordedDifference, compile_hint, headline},
    ui::{
        self, compiler, json, text,
        transcript::{self, Detail},
    },
    workspace::{Hints, Progress, Workspace},
};

const SHOWN_DIFF_LINES: usize = 24;

pub struct VerdictPanel<'a> {
    pub workspace: &'a Workspace,
    pub lesson: &'a Lesson,
    pub progress: Option<&'a Progress>,
    pub hints: Option<&'a Hints<'a>>,
    pub wants_compile_hint: bool,
}

#[derive(Serialize)]
struct VerdictData<'a> {
    is_starter: bool,
    steps: Vec<StepMark<'a>>,
    /// The cause of a failure, and any advice.
    findings: &'a [Finding],
    warnings: Markup,
    hand_in_warnings: &'a [String],
    pass: Option<PassData<'a>>,
    failure: Option<FailureData<'a>>,
}

#[derive(Serialize)]
struct StepMark<'a> {
    name: &'a str,
    /// `None` if it was not reached.
    passed: Option<bool>,
    has_traffic: bool,
}

#[derive(Serialize)]
struct PassData<'a> {
    recap: Option<Markup>,
    drawings: Vec<Markup>,
    /// The level's page, if it is finished.
    finished_level: Option<String>,
    upcoming: Option<LessonLink<'a>>,
}

#[derive(Serialize)]
struct FailureData<'a> {
    /// The step's, counted from 1. It is 0 if none was reached.
    number: usize,
    headline: String,
    statement: Option<&'a str>,
    compiler: Markup,
    differences: Vec<ShownDifference<'a>>,
    sentences: &'a [String],
    hints: HintsData,
    traffic: Option<StepTraffic>,
    stray_output: Markup,
    stderr: Markup,
}

#[derive(Serialize)]
struct ShownDifference<'a> {
    words: &'a str,
    /// Each line's class, and its text.
    diff: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
struct HintsData {
    shown: Vec<Markup>,
    all: usize,
    has_more: bool,
    are_withheld: bool,
}

#[derive(Serialize)]
struct ErrorData {
    error: Markup,
}

/// For what went wrong with the tool, and not with the learner's program.
pub fn draw_error(error: &anyhow::Error) -> Result<String> {
    let error = Markup::of_screen(&ui::error(error));
    templates::render("error.html", &ErrorData { error })
}

impl VerdictPanel<'_> {
    pub fn draw(&self, verdict: &Result<Outcome>) -> Result<String> {
        let outcome = match verdict {
            Ok(outcome) => outcome,
            Err(error) => return draw_error(error),
        };
        let told = Explanation::of(self.lesson, outcome);
        let has_traffic = |record: &StepRecord| {
            record.run.is_some() || !record.exchanges.is_empty() || !record.beside.is_empty()
        };
        let steps = self.lesson.script.steps.iter().enumerate();
        let steps = steps.map(|(place, step)| StepMark {
            name: &step.name,
            passed: (place < outcome.steps.len()).then_some(place < outcome.steps_passed()),
            has_traffic: outcome.steps.get(place).is_some_and(has_traffic),
        });
        let warnings: Vec<_> = outcome.warnings.iter().map(compiler::whole).collect();
        let data = VerdictData {
            is_starter: !self.workspace.is_edited(self.lesson),
            steps: steps.collect(),
            findings: &told.findings,
            hand_in_warnings: &outcome.hand_in_warnings,
            warnings: Markup::of_screen(&warnings.join("\n")),
            pass: outcome.passed().then(|| self.pass(outcome)),
            failure: outcome
                .failure
                .as_ref()
                .map(|failure| self.failure(failure, outcome, &told)),
        };
        templates::render("verdict.html", &data)
    }

    fn pass(&self, outcome: &Outcome) -> PassData<'_> {
        let (course, lesson) = (self.workspace.course(), self.lesson);
        let drawings = [
            ui::scene::scene(lesson, outcome, 72),
            ui::drawings::drawings(lesson, outcome),
        ];
        let drawings = drawings.iter().filter(|drawing| !drawing.is_empty());
        let finished = self
            .progress
            .filter(|progress| progress.has_finished(course, &lesson.level));
        let upcoming = self
            .progress
            .and_then(|progress| progress.upcoming(course, lesson));
        PassData {
            recap: lesson.script.recap.as_deref().map(markdown::render),
            drawings: drawings
                .map(|drawing| Markup::of_screen(drawing.trim_start()))
                .collect(),
            finished_level: finished.map(|_| level_page(&lesson.level)),
            upcoming: upcoming.map(|next| LessonLink::of(next, self.progress)),
        }
    }

    fn failure<'a>(
        &self,
        failure: &Failure,
        outcome: &Outcome,
        told: &'a Explanation,
    ) -> FailureData<'a> {
        let failed = FailedStep::of(self.lesson, outcome);
        let traffic = failed.as_ref().zip(told.conversation.as_ref());
        let is_named = !told.findings.is_empty();
        let errors = told.compile_error.iter();
        let mut from_compiler: Vec<_> = errors
            .flat_map(|all| compiler::errors(all, is_named, Detail::Brief))
            .collect();
        from_compiler.push(compiler::suspects(&told.warnings));
        let unstarted = match failure {
            Failure::Compile(_) => "It does not compile",
            _ => "The file is missing",
        };
        let difference = |one: &'a WordedDifference| ShownDifference {
            words: &one.words,
            diff: diff(&one.expected, &one.actual),
        };
        FailureData {
            number: outcome.steps.len(),
            headline: headline(self.lesson, outcome).unwrap_or(unstarted.to_owned()),
            statement: told.statement.as_deref(),
            compiler: Markup::of_screen(&ui::check::join(from_compiler)),
            differences: told.differences.iter().map(difference).collect(),
            sentences: &told.sentences,
            hints: self.hints(failure),
            traffic: traffic
                .map(|failure| StepTraffic::of(self.lesson, failure.0.record, Some(failure))),
            stray_output: Markup::of_screen(&transcript::output(&told.stray_output, 40, 200)),
            stderr: Markup::of_screen(&transcript::output(&told.stderr, usize::MAX, 200)),
        }
    }

    fn hints(&self, failure: &Failure) -> HintsData {
        if let Failure::Compile(error) = failure {
            let hint = self
                .wants_compile_hint
                .then(|| markdown::render(&compile_hint(error)));
            return HintsData {
                shown: hint.into_iter().collect(),
                all: 1,
                has_more: !self.wants_compile_hint,
                are_withheld: false,
            };
        }
        let shown = self
            .hints
            .map_or(&[][..], |hints| &hints.all[..hints.shown]);
        let are_withheld = self.lesson.withholds_hints;
        HintsData {
            shown: shown.iter().map(|hint| markdown::render(hint)).collect(),
            all: self.hints.map_or(0, |hints| hints.all.len()),
            has_more: !are_withheld && self.hints.is_none_or(|hints| hints.shown < hints.all.len()),
            are_withheld,
        }
    }
}

/// None for a mere yes or no, where the words have said it all.
fn diff(expected: &Value, actual: &Value) -> Vec<(&'static str, String)> {
    if expected.is_boolean() && actual.is_boolean() {
        return Vec::new();
    }
    let [expected, actual] = [expected, actual]
        .map(|value| json::escape_controls(&format!("{:#}\n", json::abridged(value, 200))));
    let diff = TextDiff::from_lines(&expected, &actual);
    let line = |change: similar::Change<&str>| {
        let class = match change.tag() {
            ChangeTag::Delete => "expected",
            ChangeTag::Insert => "yours",
            ChangeTag::Equal => "same",
        };
        (class, text::clip(change.value().trim_end(), 300))
    };
    let groups = diff.grouped_ops(2);
    let changes = groups.iter().flatten().flat_map(|op| diff.iter_changes(op));
    let mut lines: Vec<_> = changes.take(SHOWN_DIFF_LINES + 1).map(line).collect();
    if let Some(last) = lines.get_mut(SHOWN_DIFF_LINES) {
        *last = ("same", "…".to_owned());
    }
    lines
}
