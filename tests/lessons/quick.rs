//! A test for each lesson: its solution records its snapshot, and its starter fails where it should.

mod harness;
#[path = "../support/mod.rs"]
mod support;

use std::{collections::HashMap, fs, path::Path, process::ExitCode};

use harness::{author_with_course, proved};
use support::{
    REPOSITORY, Ran,
    course::{Lesson, lessons},
};

struct Runs {
    /// By lesson.
    snapshots: HashMap<String, String>,
    recorded: Ran,
    verified: Ran,
}

fn main() -> ExitCode {
    harness::test_each_lesson(record_and_verify, judge)
}

/// In this order, the solution is compiled once for both.
fn record_and_verify(target: &[&str]) -> Runs {
    // Without the old snapshots, a lesson that records nothing cannot seem unchanged.
    let (author, _lock) = author_with_course(|file| !file.ends_with("expected.snap"));
    let recorded = author.run(&[&["author", "record"], target].concat());
    let verify = ["author", "verify", "--verbose", "--no-variants"];
    let snapshots = lessons().into_iter().filter_map(|lesson| {
        let file = author.folder.join(lesson.folder).join("expected.snap");
        Some((lesson.id, fs::read_to_string(file).ok()?))
    });
    Runs {
        snapshots: snapshots.collect(),
        recorded,
        verified: author.run(&[&verify, target].concat()),
    }
}

fn judge(lesson: &Lesson, runs: &Runs) -> Result<(), String> {
    let Some(recorded) = runs.snapshots.get(&lesson.id) else {
        return Err(format!(
            "not recorded\n{}{}",
            runs.recorded.stdout, runs.recorded.stderr
        ));
    };
    let (_, body) = recorded.split_once("\n---\n").unwrap();
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(Path::new(REPOSITORY).join(&lesson.folder));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!("expected", body));
    proved(lesson, &runs.verified)
}
