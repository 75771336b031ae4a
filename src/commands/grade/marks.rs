//! What came of grading, for one exercise and for the class.

use std::{cmp::Reverse, path::PathBuf, rc::Rc};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::roster::Place;
use crate::{
    check::{Failure, Outcome},
    course::{Grading, Lesson},
    diagnosis::{self, Severity},
    explain::Explanation,
    protocol::Fault,
    ui::{self, transcript::Detail},
};

/// A learner's program decides how long its own messages are.
const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_SCREEN_CHARS: usize = 12_000;
const ABOUT_CRATES: &str = "`grade` builds with the course's crates and those in its `allowed_crates`, and\nnot with any other that is in your Cargo.toml.\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MarkStatus {
    Passed,
    Failed,
    DoesNotCompile,
    /// There is no file that can be taken.
    Missing,
    /// The tool's own failure, which says nothing of the learner.
    Ungraded,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mark {
    pub status: MarkStatus,
    /// Whether the file is still the starter.
    pub unedited: bool,
    pub failed_step: Option<String>,
    pub findings: Vec<MarkedFinding>,
    /// Why it did not pass.
    pub report: Option<String>,
    pub steps_passed: usize,
    /// What `check` would show, if there is a verdict.
    pub screen: Option<String>,
    pub timed_out: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MarkedFinding {
    pub id: String,
    pub severity: Severity,
    pub message: String,
}

impl Mark {
    pub(super) fn of(lesson: &Lesson, outcome: &Outcome) -> Self {
        let explanation = Explanation::of(lesson, outcome);
        let findings = explanation.findings.iter().map(|finding| MarkedFinding {
            id: finding.id.to_owned(),
            severity: finding.severity,
            message: shortened(&finding.message),
        });
        let note = match &outcome.failure {
            Some(Failure::Compile(errors)) if lacks_a_crate(&errors.without_colour()) => {
                ABOUT_CRATES
            }
            Some(_)
                if !outcome.steps.is_empty() && lesson.is_grade_step(outcome.steps_passed()) =>
            {
                "Only `grade` plays this step, so `check` did not show it.\n"
            }
            _ => "",
        };
        let noted = |text: String| ui::check::join(vec![text, note.to_owned()]);
        let screen = ui::check::lesson(lesson, outcome, Detail::Brief);
        let screen = anstream::adapter::strip_str(&screen).to_string();
        Self {
            status: match outcome.failure {
                None => MarkStatus::Passed,
                Some(Failure::MissingFile) => MarkStatus::Missing,
                Some(Failure::Compile(_)) => MarkStatus::DoesNotCompile,
                Some(_) => MarkStatus::Failed,
            },
            unedited: false,
            failed_step: outcome.failed_step(lesson).map(|step| step.name.clone()),
            findings: findings.collect(),
            report: (!outcome.passed())
                .then(|| noted(shortened(&ui::check::describe_failure(lesson, outcome)))),
            steps_passed: outcome.steps_passed(),
            screen: Some(noted(diagnosis::shortened(&screen, MAX_SCREEN_CHARS))),
            timed_out: matches!(
                outcome.failure,
                Some(
                    Failure::NeverMatched(_)
                        | Failure::Wire(
                            Fault::Silence { .. } | Fault::Late(_) | Fault::NeverListened(_)
                        )
                )
            ),
        }
    }

    pub(super) fn missing(why: String) -> Self {
        Self {
            status: MarkStatus::Missing,
            unedited: false,
            failed_step: None,
            findings: Vec::new(),
            report: Some(why),
            steps_passed: 0,
            screen: None,
            timed_out: false,
        }
    }

    /// For a program that was stopped for using `excess`.
    pub(super) fn over_a_limit(lesson: &Lesson, excess: &str) -> Self {
        let why = format!("The program was stopped, because it used {excess}.\n");
        Self {
            status: MarkStatus::Failed,
            screen: Some(format!("✗ {}\n\n{why}", lesson.label())),
            failed_step: Some("stays within the limits".to_owned()),
            ..Self::missing(why)
        }
    }

    pub(super) fn ungraded(error: &anyhow::Error) -> Self {
        Self {
            status: MarkStatus::Ungraded,
            ..Self::missing(shortened(&format!("{error:#}")))
        }
    }

    pub fn passed(&self) -> bool {
        self.status == MarkStatus::Passed
    }

    /// Whether the work was there and was judged.
    pub fn is_verdict(&self) -> bool {
        !matches!(self.status, MarkStatus::Missing | MarkStatus::Ungraded)
    }

    /// Where it stopped, in words that are the same for everyone who stopped there.
    pub fn obstacle(&self) -> Option<&str> {
        match self.status {
            MarkStatus::Passed => None,
            MarkStatus::Failed => self.failed_step.as_deref().or(Some("does not start")),
            MarkStatus::DoesNotCompile => Some("does not compile"),
            MarkStatus::Missing => Some("no file"),
            MarkStatus::Ungraded => Some("not graded"),
        }
    }
}

fn shortened(text: &str) -> String {
    diagnosis::shortened(text, MAX_MESSAGE_CHARS)
}

fn lacks_a_crate(errors: &str) -> bool {
    let signs = ["unlinked crate", "no external crate", "can't find crate"];
    signs.iter().any(|sign| errors.contains(sign))
}

/// To two places, so that the marks which are shown add up to the total which is shown.
fn rounded(points: f64) -> f64 {
    // Adding 0 turns the -0 of an empty sum into 0.
    (points * 100.0).round() / 100.0 + 0.0
}

pub struct Learner {
    pub place: Place,
    /// In the order of the gradebook's lessons.
    pub marks: Vec<Rc<Mark>>,
    /// Where in the submission each lesson's exercise was.
    pub files: Vec<Option<String>>,
    /// What was in the submission and was left aside.
    pub notes: Vec<String>,
}

impl Learner {
    pub(super) fn new(place: Place) -> Self {
        Self {
            place,
            marks: Vec::new(),
            files: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn count(&self, status: MarkStatus) -> usize {
        let marks = self.marks.iter();
        marks.filter(|mark| mark.status == status).count()
    }

    pub fn passed(&self) -> bool {
        self.marks.iter().all(|mark| mark.passed())
    }
}

pub struct Gradebook<'a> {
    pub lessons: Vec<&'a Lesson>,
    pub learners: Vec<Learner>,
    pub confined: bool,
    /// `None` is the built-in course.
    pub course: Option<PathBuf>,
    pub grading: &'a Grading,
    pub step_credit: bool,
    /// Whether there is more to a mark than a count of passes.
    pub has_points: bool,
    /// Of the roster's columns that each learner's `ids` are from, if there is a roster.
    pub id_titles: Option<Vec<String>>,
    /// What was named and is nobody's work.
    pub strays: Vec<PathBuf>,
}

/// How many learners met one step or finding in one lesson.
#[derive(Debug, Serialize)]
pub struct Tally<'a> {
    pub lesson: &'a str,
    pub name: &'a str,
    pub learners: usize,
    /// How many of those had not touched the starter.
    pub unedited: usize,
}

impl Gradebook<'_> {
    pub fn passed(&self) -> bool {
        self.learners.iter().all(Learner::passed)
    }

    pub fn count(&self, status: MarkStatus) -> usize {
        let each = self.learners.iter().map(|learner| learner.count(status));
        each.sum()
    }

    pub fn marks_of<'a>(
        &'a self,
        learner: &'a Learner,
    ) -> impl Iterator<Item = (&'a Lesson, &'a Mark)> {
        self.lessons
            .iter()
            .copied()
            .zip(learner.marks.iter().map(Rc::as_ref))
    }

    /// `None` where there is no verdict.
    pub fn points(&self, lesson: &Lesson, mark: &Mark) -> Option<f64> {
        let share = if mark.passed() {
            1.0
        } else if self.step_credit && !mark.unedited {
            mark.steps_passed as f64 / lesson.script.steps.len().max(1) as f64
        } else {
            0.0
        };
        mark.is_verdict()
            .then(|| rounded(share * self.grading.points_for(lesson)))
    }

    /// For the lessons that `counts` picks. `None` if none of them has a verdict.
    pub fn total(&self, learner: &Learner, counts: impl Fn(&Lesson) -> bool) -> Option<f64> {
        let marks = self.marks_of(learner).filter(|(lesson, _)| counts(lesson));
        let points = marks.filter_map(|(lesson, mark)| self.points(lesson, mark));
        points.reduce(|sum, more| sum + more).map(rounded)
    }

    pub fn out_of(&self, counts: impl Fn(&Lesson) -> bool) -> f64 {
        let lessons = self.lessons.iter().filter(|lesson| counts(lesson));
        rounded(
            lessons
                .map(|one| rounded(self.grading.points_for(one)))
                .sum(),
        )
    }

    pub fn common_failures(&self) -> Vec<Tally<'_>> {
        self.tally(|mark| match mark.status {
            MarkStatus::Failed | MarkStatus::DoesNotCompile => {
                mark.obstacle().into_iter().collect()
            }
            _ => IndexSet::new(),
        })
    }

    /// Advice fails nobody, so it is left out.
    pub fn common_findings(&self) -> Vec<Tally<'_>> {
        self.tally(|mark| {
            let all = mark.findings.iter();
            let errors = all.filter(|one| one.severity == Severity::Error);
            errors.map(|finding| finding.id.as_str()).collect()
        })
    }

    /// What stopped most of those who tried comes first: lessons that the class has not reached
    /// would otherwise head every list.
    fn tally(&self, names: impl Fn(&Mark) -> IndexSet<&str>) -> Vec<Tally<'_>> {
        let mut tallies = IndexMap::new();
        for (column, lesson) in self.lessons.iter().enumerate() {
            for mark in self.learners.iter().map(|learner| &learner.marks[column]) {
                for name in names(mark) {
                    let tally = tallies.entry((column, name)).or_insert(Tally {
                        lesson: &lesson.id,
                        name,
                        learners: 0,
                        unedited: 0,
                    });
                    tally.learners += 1;
                    tally.unedited += usize::from(mark.unedited);
                }
            }
        }
        let mut tallies: Vec<_> = tallies.into_values().collect();
        tallies.sort_by_key(|tally| Reverse((tally.learners - tally.unedited, tally.learners)));
        tallies
    }
}
