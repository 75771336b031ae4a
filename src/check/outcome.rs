//! What came of a check. A learner's failure is a value here; an `Err` is the tool's own.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::{Observed, location::Location};
use crate::{
    course::{Lesson, script::Step, template::Values},
    diagnosis::Finding,
    program::{CompileError, Diagnostic, Language, Panic},
    protocol::{Exchange, Fault},
};

#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    /// The steps that were played. With a failure, the last one is where it happened.
    pub steps: Vec<StepRecord>,
    pub failure: Option<Failure>,
    /// Questions that were put after a failure, only to find its cause.
    pub follow_up: Vec<Exchange>,
    /// The exercise's text, unless another program stood in for it.
    pub source: Option<String>,
    pub language: Language,
    pub stderr: String,
    pub stderr_is_cut: bool,
    /// The compiler's.
    pub warnings: Vec<Diagnostic>,
    /// Why `grade` might come to another verdict.
    pub hand_in_warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct StepRecord {
    /// Between the check and a server, or between a client and its `server`.
    pub exchanges: Vec<Exchange>,
    /// Between any other parties, in the order in which they began.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Exchange>,
    /// A client's command line and stdout.
    pub run: Option<(Vec<String>, String)>,
    pub model_requests: Vec<ModelRequest>,
    /// What a `diagnose` step found.
    pub findings: Vec<Finding>,
    /// What the step's paths ran on.
    pub view: Value,
    pub observed: Observed,
    /// The fresh and captured values as they stood after the step.
    #[serde(skip)]
    pub values: Values,
}

/// One request to the scripted model, and its answer.
#[derive(Debug, Clone, Serialize)]
pub struct ModelRequest {
    pub body: Value,
    /// The assistant's message, or why the request was refused.
    pub answer: Result<Value, String>,
    /// On the clock of the exchanges.
    #[serde(skip)]
    pub at_ms: f64,
    /// How much the client's stdio server had written down by then.
    #[serde(skip)]
    pub recorded_bytes: u64,
}

impl ModelRequest {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    MissingFile,
    /// The file that a command from `use` runs.
    MissingProgram(std::path::PathBuf),
    Compile(CompileError),
    Panic(Panic),
    Wire(Fault),
    Mismatch(Vec<Difference>),
    /// Later steps need the value at this path, and there is none.
    Uncaptured(String),
    /// No reply matched `until`, though the request was repeated for this long.
    NeverMatched(Duration),
    /// The conversation cannot go on, for the reason given.
    Stuck(String),
}

/// One observation of a step that did not match, with this run's values filled in.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub label: String,
    pub expected: Value,
    pub actual: Value,
    /// Quotations from the sentences of the task that the observation tests.
    pub tests: Vec<String>,
}

/// Where inside two values they differ, what was expected there, and what came if anything did.
pub type DifferingPart<'a> = (Location, &'a Value, Option<&'a Value>);

impl Difference {
    /// Objects are taken apart field by field, and lists of one length item by item.
    pub fn parts(&self) -> Vec<DifferingPart<'_>> {
        parts(Location::new(), &self.expected, Some(&self.actual))
    }
}

fn parts<'a>(at: Location, expected: &'a Value, got: Option<&'a Value>) -> Vec<DifferingPart<'a>> {
    match (expected, got) {
        _ if got == Some(expected) => Vec::new(),
        (Value::Object(wanted), Some(Value::Object(given))) => {
            let inside = |key: &String| [at.clone(), vec![key.clone()]].concat();
            let each = |(key, field)| parts(inside(key), field, given.get(key));
            wanted.iter().flat_map(each).collect()
        }
        (Value::Array(wanted), Some(Value::Array(given))) if wanted.len() == given.len() => {
            let each = |(item, other)| parts(at.clone(), item, Some(other));
            wanted.iter().zip(given).flat_map(each).collect()
        }
        _ => vec![(at, expected, got)],
    }
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }

    pub fn steps_passed(&self) -> usize {
        self.steps.len().saturating_sub(usize::from(!self.passed()))
    }

    /// `None` after a pass, and when nothing could be started.
    pub fn failed_step<'a>(&self, lesson: &'a Lesson) -> Option<&'a Step> {
        let last = self.steps.len().checked_sub(1).filter(|_| !self.passed())?;
        lesson.script.steps.get(last)
    }

    /// The sentences of the task that the failure is about.
    pub fn failed_sentences(&self, lesson: &Lesson) -> Vec<String> {
        let quotations = match (&self.failure, self.failed_step(lesson)) {
            (Some(Failure::Mismatch(all)), _) => all.iter().flat_map(|one| &one.tests).collect(),
            (_, Some(step)) if step.tests.is_empty() => step.quotations(),
            (_, Some(step)) => step.tests.iter().collect(),
            (_, None) => Vec::new(),
        };
        let sentences = lesson.sentences();
        let named = sentences.named(quotations);
        named.into_iter().map(str::to_owned).collect()
    }
}

/// For a program that never ran.
impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self {
            failure: Some(failure),
            ..Self::default()
        }
    }
}

/// Why a step did not get to its end.
pub(super) enum StepError {
    Failed(Failure),
    Broken(anyhow::Error),
}

impl From<Failure> for StepError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Fault> for StepError {
    fn from(fault: Fault) -> Self {
        Failure::Wire(fault).into()
    }
}

impl From<anyhow::Error> for StepError {
    fn from(error: anyhow::Error) -> Self {
        error
            .downcast::<Fault>()
            .map_or_else(Self::Broken, Self::from)
    }
}
