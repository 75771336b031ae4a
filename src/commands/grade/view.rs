//! A class's results on the screen. [`export`] has them for other programs.

pub mod export;

use indexmap::IndexMap;

use super::{Gradebook, Learner, MarkStatus, Tally, roster::Enrolment, submission::SEVERAL_FILES};
use crate::{
    course::Lesson,
    ui::{style, text},
};

const MAX_NAME_WIDTH: usize = 28;
const MAX_TALLIES: usize = 8;

pub fn class(book: &Gradebook) -> String {
    let complete = book.learners.iter().filter(|learner| learner.passed());
    let course = book.course.as_deref().map(text::path);
    let mut screen = marked_by(course) + "\n" + &table(book);
    screen += &tallies("Where most of the class failed", &book.common_failures());
    screen += &tallies("The most common findings", &book.common_findings());
    screen += &list("Not checked", troubles(book));
    screen += &list("Left aside", left_aside(book));
    screen += &enrolment(book);
    let mut handed_in = book
        .learners
        .iter()
        .filter(|one| one.place.submission.is_some());
    if let (Some(only), None) = (handed_in.next(), handed_in.next())
        && only
            .marks
            .iter()
            .flat_map(|mark| &mark.report)
            .any(|why| why.starts_with(SEVERAL_FILES))
    {
        let advice = "This was read as one learner's work. If it is the whole class's, unpack it if \
            need be, and name what is in it, as in `workbook grade class/*`.";
        screen += &format!("\n{}", text::wrap(advice, text::width()));
    }
    let learners = text::count(book.learners.len(), "learner");
    screen + &format!("\n{} of {learners} passed everything.\n", complete.count())
}

pub fn marked_by(course: Option<String>) -> String {
    match course {
        Some(folder) => format!("Marked by the course in {folder}.\n"),
        None => "Marked by the built-in course.\n".to_owned(),
    }
}

/// A name or a message, safe and on one line.
pub fn one_line(words: &str) -> String {
    text::escape(words).replace('\n', "\\n")
}

/// Learners by levels. Levels that do not fit the terminal go on in another table below.
fn table(book: &Gradebook) -> String {
    let column = |title: &str, cell: &dyn Fn(&Learner) -> String| -> Vec<String> {
        let cells = book.learners.iter().map(cell);
        [style::heading(title)].into_iter().chain(cells).collect()
    };
    let levels = book.lessons.chunk_by(|a, b| a.level == b.level);
    let mut scores: Vec<_> = levels
        .map(|lessons| &lessons[0].level)
        .map(|level| {
            column(level, &|learner| {
                score(book, learner, &|lesson| lesson.level == *level)
            })
        })
        .collect();
    if scores.len() > 1 {
        scores.push(column("total", &|learner| score(book, learner, &|_| true)));
    }
    let names = column("learner", &|learner| {
        text::clip_middle(&one_line(&learner.place.name), MAX_NAME_WIDTH)
    });

    let width = |column: &Vec<String>| text::widest_line(&column.join("\n"));
    let mut tables: Vec<Vec<&Vec<String>>> = Vec::new();
    for column in &scores {
        let used =
            |table: &[&Vec<String>]| -> usize { table.iter().map(|one| width(one) + 2).sum() };
        match tables.last_mut() {
            Some(table) if used(table) + width(column) <= text::terminal_width() => {
                table.push(column)
            }
            _ => tables.push(vec![&names, column]),
        }
    }
    let draw = |table: &Vec<&Vec<String>>| {
        let row = |row: usize| table.iter().map(|column| column[row].clone()).collect();
        text::columns(&(0..names.len()).map(row).collect::<Vec<_>>())
    };
    tables.iter().map(draw).collect::<Vec<_>>().join("\n")
}

fn score(book: &Gradebook, learner: &Learner, counts: &dyn Fn(&Lesson) -> bool) -> String {
    let marks = book.marks_of(learner).filter(|(lesson, _)| counts(lesson));
    let marks: Vec<_> = marks.map(|(_, mark)| mark).collect();
    let earned = book.total(learner, counts);
    let score = earned.map(|earned| format!("{earned}/{}", book.out_of(counts)));
    match score {
        _ if marks.iter().any(|mark| mark.status == MarkStatus::Ungraded) => {
            style::bad(score.unwrap_or_default() + "?")
        }
        None => style::quiet("-"),
        Some(score) if marks.iter().all(|mark| mark.passed()) => style::good(score),
        Some(score) if earned == Some(0.0) => style::quiet(score),
        Some(score) => style::caution(score),
    }
}

fn tallies(title: &str, tallies: &[Tally]) -> String {
    let shown = &tallies[..tallies.len().min(MAX_TALLIES)];
    let Some(widest) = shown.iter().map(|tally| tally.lesson.len()).max() else {
        return String::new();
    };
    let line = |tally: &Tally| {
        let lesson = style::code(text::pad(tally.lesson, widest));
        let mut what = one_line(tally.name);
        if tally.unedited > 0 {
            let unedited = style::quiet(format!("({} unedited)", tally.unedited));
            what += &format!(" {unedited}");
        }
        let first = format!("{:>4}  {lesson}  ", tally.learners);
        text::hang(&first, &what, text::terminal_width())
    };
    let mut screen = format!("\n{}\n", style::heading(title));
    screen.extend(shown.iter().map(line));
    if tallies.len() > shown.len() {
        let more = format!("      and {} more in --json", tallies.len() - shown.len());
        screen += &(style::quiet(more) + "\n");
    }
    screen
}

fn list(title: &str, items: Vec<String>) -> String {
    if items.is_empty() {
        return String::new();
    }
    let line = |item: &String| text::hang("  - ", &one_line(item), text::terminal_width());
    let lines: String = items.iter().map(line).collect();
    format!("\n{}\n{lines}", style::heading(title))
}

/// What the instructor may have to take up: files that were not taken, and checks that broke.
fn troubles(book: &Gradebook) -> Vec<String> {
    let mut lines = Vec::new();
    for learner in book
        .learners
        .iter()
        .filter(|one| one.place.submission.is_some())
    {
        // Reasons that start alike are of one kind, and the first stands for the rest.
        let mut kinds: IndexMap<_, Vec<String>> = IndexMap::new();
        for mark in learner.marks.iter().filter(|mark| !mark.is_verdict()) {
            let report = mark.report.as_deref().unwrap_or_default();
            let why = report.lines().next().unwrap_or_default();
            let why = match mark.status {
                MarkStatus::Ungraded => format!("not graded: {why}"),
                _ => why.to_owned(),
            };
            let kind = (
                why.contains(" is missing"),
                why.chars().take(9).collect::<String>(),
            );
            let reasons = kinds.entry(kind).or_default();
            if !reasons.contains(&why) {
                reasons.push(why);
            }
        }
        for reasons in kinds.values() {
            lines.push(with_more(learner, reasons));
        }
    }
    lines
}

fn with_more(learner: &Learner, remarks: &[String]) -> String {
    let line = format!("{}: {}", learner.place.name, remarks[0]);
    match remarks.len() - 1 {
        0 => line,
        more => format!("{line} (and {more} more)"),
    }
}

fn left_aside(book: &Gradebook) -> Vec<String> {
    let noted = book.learners.iter().filter(|one| !one.notes.is_empty());
    let notes = noted.map(|learner| with_more(learner, &learner.notes));
    let strays = book.strays.iter();
    let strays = strays.map(|path| format!("{} is not a learner's work", path.display()));
    notes.chain(strays).collect()
}

fn enrolment(book: &Gradebook) -> String {
    let (mut absent, mut likely, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for place in book.learners.iter().map(|learner| &learner.place) {
        let Some(submission) = &place.submission else {
            absent.push(place.name.clone());
            continue;
        };
        let path = submission.path().display();
        match &place.enrolment {
            Enrolment::Known => {}
            Enrolment::Likely => likely.push(format!("{path} was taken for {}", place.name)),
            Enrolment::Unknown(none) if none.is_empty() => unknown.push(path.to_string()),
            Enrolment::Unknown(names) => {
                unknown.push(format!("{path}, which could be {}", names.join(" or ")));
            }
        }
    }
    list("Missing: on the roster, with no submission", absent)
        + &list(
            "Not matched to the roster (rename each after its learner's id)",
            unknown,
        )
        + &list("Matched by a part of the name", likely)
}
