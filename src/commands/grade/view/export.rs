//! A class's results as JSON, CSV and JUnit XML.

use indexmap::IndexMap;
use serde::Serialize;

use super::one_line;
use crate::{
    commands::grade::{
        Gradebook, Learner, Mark, MarkStatus, Tally, marks::MarkedFinding, roster::Enrolment,
    },
    course::Lesson,
    ui::junit::{self, JunitCase, JunitProblem, JunitSuite},
};

#[derive(Serialize)]
struct ClassJson<'a> {
    passed: bool,
    confined: bool,
    course: Option<String>,
    out_of: f64,
    learners: Vec<LearnerJson<'a>>,
    ignored: Vec<String>,
    common_failures: Vec<Tally<'a>>,
    common_findings: Vec<Tally<'a>>,
}

#[derive(Serialize)]
struct LearnerJson<'a> {
    name: &'a str,
    folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    roster: Option<RosterJson<'a>>,
    passed: bool,
    points: Option<f64>,
    notes: &'a [String],
    lessons: Vec<MarkJson<'a>>,
}

#[derive(Serialize)]
struct RosterJson<'a> {
    status: &'static str,
    ids: IndexMap<&'a String, &'a String>,
}

#[derive(Serialize)]
struct MarkJson<'a> {
    id: &'a str,
    level: &'a str,
    passed: bool,
    status: MarkStatus,
    file: &'a Option<String>,
    points: Option<f64>,
    out_of: f64,
    steps_passed: usize,
    steps: usize,
    unedited: bool,
    failed_step: &'a Option<String>,
    findings: &'a [MarkedFinding],
    report: &'a Option<String>,
}

fn folder(learner: &Learner) -> Option<String> {
    let submission = learner.place.submission.as_ref()?;
    Some(submission.path().display().to_string())
}

fn roster_status(learner: &Learner) -> &'static str {
    match learner.place.enrolment {
        _ if learner.place.submission.is_none() => "missing",
        Enrolment::Known => "matched",
        Enrolment::Likely => "likely",
        Enrolment::Unknown(_) => "unmatched",
    }
}

pub fn json<'a>(book: &'a Gradebook) -> impl Serialize + 'a {
    let mark = |((lesson, mark), file): ((&'a Lesson, &'a Mark), _)| MarkJson {
        id: &lesson.id,
        level: &lesson.level,
        passed: mark.passed(),
        status: mark.status,
        file,
        points: book.points(lesson, mark),
        out_of: book.grading.points_for(lesson),
        steps_passed: mark.steps_passed,
        steps: lesson.script.steps.len(),
        unedited: mark.unedited,
        failed_step: &mark.failed_step,
        findings: &mark.findings,
        report: &mark.report,
    };
    let learners = book.learners.iter().map(|learner| LearnerJson {
        name: &learner.place.name,
        folder: folder(learner),
        roster: book.id_titles.as_ref().map(|titles| RosterJson {
            status: roster_status(learner),
            ids: titles.iter().zip(&learner.place.ids).collect(),
        }),
        passed: learner.passed(),
        points: book.total(learner, |_| true),
        notes: &learner.notes,
        lessons: book
            .marks_of(learner)
            .zip(&learner.files)
            .map(mark)
            .collect(),
    });
    let shown = |path: &std::path::PathBuf| path.display().to_string();
    ClassJson {
        passed: book.passed(),
        confined: book.confined,
        course: book.course.as_ref().map(shown),
        out_of: book.out_of(|_| true),
        learners: learners.collect(),
        ignored: book.strays.iter().map(shown).collect(),
        common_failures: book.common_failures(),
        common_findings: book.common_findings(),
    }
}

/// A row for each learner, and a column of points for each lesson. No verdict is no number.
pub fn csv(book: &Gradebook) -> String {
    // Excel reads a file as UTF-8 only after this mark.
    let mut sheet = "\u{feff}".to_owned();
    // Text is always quoted, since some spreadsheets also split at `;`. A blank never is.
    let text = |words: &str| match words {
        "" => String::new(),
        _ => format!("\"{}\"", text_cell(words).replace('"', "\"\"")),
    };
    let number = |points: Option<f64>| points.map_or(String::new(), |points| points.to_string());

    let mut titles = vec!["learner", "passed", "total"];
    titles.extend(book.lessons.iter().map(|lesson| lesson.id.as_str()));
    if book.has_points {
        titles.extend(["points", "out of"]);
    }
    if let Some(id_titles) = &book.id_titles {
        titles.extend(id_titles.iter().map(String::as_str));
        titles.extend(["roster", "submission"]);
    }
    sheet += &(Vec::from_iter(titles.into_iter().map(text)).join(",") + "\n");
    for learner in &book.learners {
        let earned = book.total(learner, |_| true);
        let passed = earned.map(|_| learner.count(MarkStatus::Passed) as f64);
        let total = book.lessons.len().to_string();
        let mut row = vec![text(&learner.place.name), number(passed), total];
        let marks = book.marks_of(learner);
        row.extend(marks.map(|(lesson, mark)| number(book.points(lesson, mark))));
        if book.has_points {
            row.extend([earned, Some(book.out_of(|_| true))].map(number));
        }
        if book.id_titles.is_some() {
            row.extend(learner.place.ids.iter().map(|id| text(id)));
            row.extend([roster_status(learner), &folder(learner).unwrap_or_default()].map(text));
        }
        sheet += &(row.join(",") + "\n");
    }
    sheet
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn text_cell(words: &str) -> String {
    let cell = one_line(words);
    let signs = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if cell.trim_start().starts_with(signs) {
        format!("'{cell}")
    } else {
        cell
    }
}

/// A suite for each learner, and a case for each lesson.
pub fn junit(book: &Gradebook) -> String {
    let suite = |learner: &Learner| {
        let name = one_line(&learner.place.name);
        let case = |(lesson, mark): (&Lesson, &Mark)| JunitCase {
            class: format!("{name}.{}", lesson.level),
            name: lesson.id.clone(),
            problem: mark.obstacle().map(|obstacle| JunitProblem {
                is_error: mark.status == MarkStatus::Ungraded,
                message: obstacle.to_owned(),
                report: mark.report.clone().unwrap_or_default(),
            }),
            output: String::new(),
        };
        let cases = book.marks_of(learner).map(case).collect();
        JunitSuite { name, cases }
    };
    junit::document(&book.learners.iter().map(suite).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_becomes_a_formula() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            "=", "+", "-", "@", " ", "\t", "\r", "\n", "\0", "<", "]]>", "\"", "&", "\u{ffff}",
            "茶",
        ];
        for _ in 0..500 {
            let words: String = (0..rng.usize(..6))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect();
            let cell = text_cell(&words);
            assert!(
                !cell.trim_start().starts_with(['=', '+', '-', '@']),
                "{cell}"
            );
            assert!(!cell.contains(char::is_control), "{cell:?}");
        }
    }
}
