//! Explains a check. A finding that is not the cause would send the learner the wrong way, so each
//! rule has to account for the very thing that failed, and most failures get no finding at all.

mod clients;
mod compiler;
mod conversation;
mod differences;
mod features;
mod lists;
mod near_misses;
mod parties;
mod phrases;
mod refusals;
mod remarks;
mod requests;
mod state;
mod words;

use serde::Serialize;

use self::words::Namer;
pub use self::{
    compiler::hint as compile_hint, conversation::Conversation, differences::WordedDifference,
    parties::TrafficLine,
};
use crate::{
    check::{Difference, FailedStep, Failure, Outcome},
    course::{Lesson, script::Action},
    diagnosis::{
        Audience, Finding, Severity,
        catalogue::*,
        crashes::{self, Exception},
        faults, once_each, replies,
        transcript::Transcript,
    },
    program::{CompileError, Diagnostic},
    protocol::{Fault, items},
};

/// What a learner is told about a check. After a pass it has only advice.
#[derive(Debug, Default, Serialize)]
pub struct Explanation {
    /// The cause of a failure, as an error, and then any advice. They never decide the verdict.
    pub findings: Vec<Finding>,
    /// What happened, where no finding says so.
    pub statement: Option<String>,
    /// The sentences of the task that the failure is about.
    pub sentences: Vec<String>,
    pub compile_error: Option<CompileError>,
    /// The compiler's warnings that may be why a step failed.
    pub warnings: Vec<Diagnostic>,
    pub differences: Vec<WordedDifference>,
    pub conversation: Option<Conversation>,
    /// What the program wrote that was not a message.
    pub stray_output: String,
    /// Empty where a finding has quoted what matters in it.
    pub stderr: String,
    pub stderr_is_cut: bool,
}

impl Explanation {
    pub fn of(lesson: &Lesson, outcome: &Outcome) -> Self {
        let Some(failure) = &outcome.failure else {
            return Self {
                findings: addressed(advice(outcome), lesson, outcome),
                ..Self::default()
            };
        };
        let failed = FailedStep::of(lesson, outcome);
        let failed = failed.as_ref();
        let mut causes = failed.map_or(Vec::new(), |failed| causes(failure, failed));
        let namer = Namer {
            is_client: failed.is_some_and(|failed| failed.record.run.is_some()),
        };
        let mut told = Self {
            sentences: outcome.failed_sentences(lesson),
            conversation: failed.map(Conversation::relevant),
            stderr: outcome.stderr.clone(),
            stderr_is_cut: outcome.stderr_is_cut,
            ..Self::default()
        };
        match failure {
            Failure::MissingFile => {
                told.statement = Some(format!(
                    "The exercise file is missing. `workbook reset {}` writes the starter again, \
                     and `--undo` brings back a backup.",
                    lesson.id
                ));
            }
            Failure::MissingProgram(file) => {
                let file = file.display();
                told.statement = Some(format!("There is no {file} yet. Write your answer there."));
            }
            Failure::Compile(error) => {
                causes.extend(compiler::cause(error));
                told.compile_error = Some(error.clone());
            }
            Failure::Panic(_) => {}
            Failure::Wire(fault) => {
                let remark = match (fault, failed) {
                    (Fault::Silence { limit, .. }, Some(step)) => remarks::on_silence(step, *limit),
                    _ => None,
                };
                told.statement = remark.or_else(|| Some(fault.to_string()));
                told.stray_output = fault.evidence().unwrap_or_default();
            }
            Failure::Mismatch(_) => {
                told.statement = failed.and_then(|step| {
                    clients::last_words(step).or_else(|| remarks::on_mismatch(step))
                });
                // What a client never sent differs in every way, and none of them is the mistake.
                let judged = failed.filter(|failed| !clients::stopped_short(failed));
                told.differences = judged.map(differences::worded).unwrap_or_default();
            }
            Failure::Uncaptured(path) => {
                let place = namer.path(path);
                told.statement = Some(format!("Later steps need {place}, and it is missing."));
            }
            Failure::NeverMatched(limit) => {
                told.statement = Some(format!(
                    "Asked again and again for {} s, and this never came true: {}. The last answer is below.",
                    limit.as_secs_f32(),
                    failed.map_or("", |failed| &failed.step.name)
                ));
            }
            Failure::Stuck(reason) => told.statement = Some(reason.clone()),
        }
        let is_crash = |one: &Finding| one.is(&UNCAUGHT_EXCEPTION) || one.is(&UNFINISHED);
        if matches!(failure, Failure::Panic(_)) || causes.iter().any(is_crash) {
            told.stderr.clear();
        }
        if !causes.iter().any(|one| one.is(&UNFINISHED)) {
            told.warnings = compiler::suspects(&outcome.warnings, &lesson.starter.text);
        }
        told.statement.take_if(|_| !causes.is_empty());
        if told
            .statement
            .as_ref()
            .is_some_and(|words| words.contains(told.stderr.trim()))
        {
            told.stderr.clear();
        }
        // What is only advice elsewhere is an error where the task asks for it.
        let causes = causes.into_iter().map(|one| one.rated(Severity::Error));
        told.findings = addressed(causes.chain(advice(outcome)).collect(), lesson, outcome);
        told
    }
}

/// What failed, in a line. That is the step, unless a client stopped before it could be judged.
pub fn headline(lesson: &Lesson, outcome: &Outcome) -> Option<String> {
    let failed = FailedStep::of(lesson, outcome)?;
    let name = &failed.step.name;
    Some(if clients::stopped_short(&failed) {
        format!("your client stopped with an error (in the step: {name})")
    } else {
        name.clone()
    })
}

/// Whether the lesson has come as far as an SDK. Before that, advice about one would only confuse.
pub fn uses_sdk(lesson: &Lesson, source: Option<&str>) -> bool {
    let mut texts = source.into_iter().chain([&*lesson.starter.text]);
    texts.any(|text| text.contains("rmcp::"))
}

fn addressed(findings: Vec<Finding>, lesson: &Lesson, outcome: &Outcome) -> Vec<Finding> {
    let last = outcome.steps.last().and_then(|step| step.exchanges.last());
    let audience = Audience {
        language: outcome.language,
        may_use_sdk: uses_sdk(lesson, outcome.source.as_deref()),
        is_http: last.is_some_and(|sent| sent.http_request.is_some()),
    };
    let findings = once_each(findings).into_iter();
    findings.map(|one| one.addressed_to(audience)).collect()
}

fn causes(failure: &Failure, failed: &FailedStep) -> Vec<Finding> {
    let crash = match failure {
        Failure::Panic(panic) => Some(crashes::panicked(panic, failed.step.era)),
        _ => exception(failure, failed),
    };
    if failed.record.run.is_some() {
        // A client often crashes on a refusal that an earlier mistake brought about.
        let is_unfinished = crash.as_ref().is_some_and(|one| one.is(&UNFINISHED));
        let earlier = clients::cause(failed).filter(|_| !is_unfinished);
        return earlier.into_iter().chain(crash).collect();
    }
    let cause = match (failure, &failed.step.action) {
        _ if crash.is_some() => crash,
        (Failure::Wire(fault), _) => broken_wire(fault, failed),
        (Failure::Mismatch(_), Action::Diagnose) => return unexpected_findings(failed),
        (Failure::Mismatch(_), _) => compiler::split_parameters(failed)
            .or_else(|| broken_rule(failed))
            .or_else(|| features::cause(failed))
            .or_else(|| refusals::cause(failed))
            .or_else(|| state::cause(failed)),
        _ => None,
    };
    Vec::from_iter(cause.map(|one| remarks::with_exact_fix(one, failed)))
}

/// A traceback never decides a verdict, and SDKs log some that are harmless. So it is the cause
/// only if the program ended or fell silent, or if the refusal quotes it.
fn exception(failure: &Failure, failed: &FailedStep) -> Option<Finding> {
    let exception = Exception::find(&failed.outcome.stderr)?;
    let view = &failed.record.view;
    let is_quoted = |text: &str| {
        let words = exception.summary.split_once(": ");
        words.is_some_and(|(_, words)| text.contains(words))
    };
    let is_cause = match failure {
        Failure::Wire(fault) => matches!(
            fault,
            Fault::Exited { .. }
                | Fault::Silence { .. }
                | Fault::NeverListened(_)
                | Fault::Unreachable(_)
                | Fault::BrokenBody(_)
        ),
        _ if failed.record.run.is_some() => clients::has_crashed(failed),
        _ if view["http"]["status"] == 500 || failed.differs_at(&["exit"]) => true,
        _ => failed.is_wrongly_refused() && view["text"].as_str().is_some_and(is_quoted),
    };
    is_cause.then(|| exception.finding(failed.step.era))
}

fn broken_wire(fault: &Fault, failed: &FailedStep) -> Option<Finding> {
    let (era, exchanges) = (failed.step.era, &failed.record.exchanges);
    match (fault, &failed.step.action) {
        (Fault::Silence { limit, .. }, Action::Close) => Some(faults::lingered(*limit, era)),
        // When a slow request ends, or what it sends meanwhile, is the lesson's rule and not MCP's.
        (Fault::Silence { .. }, Action::Await(_)) => None,
        _ => {
            let unfinished = exchanges.iter().find(|sent| !sent.is_finished());
            faults::name(fault, era, unfinished.or(exchanges.last()))
        }
    }
}

/// Each of them fails a `diagnose` step by itself.
fn unexpected_findings(failed: &FailedStep) -> Vec<Finding> {
    let is_unexpected = |finding: &&Finding| {
        failed.differences().any(|difference| {
            let has = |list| items(list).any(|id| id == finding.id);
            has(&difference.actual) && !has(&difference.expected)
        })
    };
    let findings = failed.record.findings.iter();
    findings.filter(is_unexpected).cloned().collect()
}

/// One of the rules for any server, if the step was looking at what that rule is about.
fn broken_rule(failed: &FailedStep) -> Option<Finding> {
    let is_cause = |finding: &Finding| match finding {
        one if one.places.iter().any(|place| failed.differs_at(place)) => true,
        one if one.is(&ANSWERED_NOTIFICATION) => {
            failed.differs_at(&["answered"]) || failed.differs_at(&["http"])
        }
        one if one.is(&MALFORMED_RESPONSE) => {
            let mut parts = failed.differences().flat_map(Difference::parts);
            parts.any(|(.., actual)| actual.is_some_and(|got| got.is_null()))
        }
        one if one.is(&VERSION_ECHO) || one.is(&HEADERS_UNCHECKED) => failed.wants_refusal(),
        one if one.is(&UNSERVED_CAPABILITY) => !failed.wants_refusal(),
        one if one.is(&ORIGIN_UNCHECKED) => failed.wants(&["http", "status"], 403),
        _ => false,
    };
    let mut exchanges = failed.record.exchanges.iter();
    exchanges.find_map(|sent| {
        let mut findings = replies::findings(sent, &failed.transcript).into_iter();
        findings.find(is_cause)
    })
}

/// About the learner's server only: in a client lesson the server is the course's.
fn advice(outcome: &Outcome) -> Vec<Finding> {
    let records = outcome.steps.iter().filter(|record| record.run.is_none());
    let transcript = Transcript(records.flat_map(|record| &record.exchanges).collect());
    let mut findings = replies::all_findings(&transcript);
    findings.retain(|finding| finding.severity == Severity::Advice);
    findings
}
