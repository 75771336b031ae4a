//! A text file for each learner, with what `check` would have told them.

use std::{collections::HashSet, fs, path::Path};

use anyhow::Result;

use super::{Gradebook, Learner, view};
use crate::{program::OrCannot, ui::text};

const MAX_NAME_CHARS: usize = 50;

pub fn write(book: &Gradebook, folder: &Path) -> Result<()> {
    let mut taken = HashSet::new();
    for learner in &book.learners {
        let stem = file_stem(&learner.place.name);
        let mut names = (1..).map(|number| match number {
            1 => format!("{stem}.txt"),
            _ => format!("{stem} ({number}).txt"),
        });
        // Most file systems would take two names that differ in case for one.
        let name = names.find(|name| taken.insert(name.to_lowercase()));
        let path = folder.join(name.unwrap_or_default());
        fs::write(&path, letter(book, learner)).or_cannot("write", &path)?;
    }
    Ok(())
}

/// A name that every system takes as one plain file's.
fn file_stem(name: &str) -> String {
    let is_safe = |c: char| !text::is_active(c) && !r#"/\:*?"<>|"#.contains(c);
    let safe = name.chars().map(|c| if is_safe(c) { c } else { '_' });
    let stem: String = safe.take(MAX_NAME_CHARS).collect();
    let stem = stem.trim_matches(['.', ' ', '-']);
    let first = stem.split('.').next().unwrap_or_default().to_lowercase();
    let device = first.trim_end_matches(|c: char| c.is_ascii_digit());
    if ["", "con", "prn", "aux", "nul", "com", "lpt"].contains(&device)
        && !super::words::is_number(&first)
    {
        format!("_{stem}")
    } else {
        stem.to_owned()
    }
}

fn letter(book: &Gradebook, learner: &Learner) -> String {
    let mut letter = view::one_line(&learner.place.name) + "\n";
    if learner.place.submission.is_none() {
        return letter + "\nNo submission of yours was found.\n";
    }
    let passed = learner.marks.iter().filter(|mark| mark.passed()).count();
    letter += &format!("Lessons passed: {passed} of {}\n", book.lessons.len());
    if let Some(earned) = book.total(learner, |_| true).filter(|_| book.has_points) {
        letter += &format!("Points: {earned} of {}\n", book.out_of(|_| true));
    }
    // The rest of the course's path is the instructor's own business.
    let course = book.course.as_ref().and_then(|folder| folder.file_name());
    letter += &view::marked_by(course.map(|name| view::one_line(&name.to_string_lossy())));
    for ((lesson, mark), file) in book.marks_of(learner).zip(&learner.files) {
        letter += &format!("\n{}\n\n", "─".repeat(80));
        letter += &match &mark.screen {
            Some(screen) => screen.clone(),
            None => {
                let why = text::escape(mark.report.as_deref().unwrap_or_default());
                format!(
                    "? {} was not checked\n\n{}",
                    lesson.label(),
                    text::wrap(&why, 80)
                )
            }
        };
        let file = file.iter().map(|path| view::one_line(path));
        letter.extend(file.map(|path| format!("\nFile: {path}\n")));
        if let Some(earned) = book.points(lesson, mark).filter(|_| book.has_points) {
            letter += &format!("Points: {earned} of {}\n", book.grading.points_for(lesson));
        }
    }
    letter
}
