//! A test for each lesson: every right variant passes, and every wrong one fails where it should.

mod harness;
#[path = "../support/mod.rs"]
mod support;

fn main() -> std::process::ExitCode {
    let verify = |target: &[&str]| {
        let (author, _lock) = harness::author_with_course(|_| true);
        author.run(&[&["author", "verify", "--verbose"], target].concat())
    };
    harness::test_each_lesson(verify, harness::proved)
}
