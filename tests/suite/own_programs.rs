//! `workbook use`: a program in another language as the learner's answer.

use std::fs;

use crate::support::{User, tiny::PASSES};

/// Beside the workspace, where a learner is after `workbook next`.
fn using(words: &[&str]) -> User {
    let mut user = User::of_tiny_course();
    user.folder.pop();
    user.run(&[&["use", "level1", "--"], words].concat())
        .exits(0);
    user
}

#[test]
fn a_file_for_each_lesson_is_shown_checked_and_counted() {
    let user = using(&["sh", "{lesson}.sh"]);
    user.run(&["next"])
        .exits(0)
        .says("Your task")
        .says("Edit brew.sh");
    user.run(&["check"]).exits(1).says("brew.sh yet");
    user.write("brew.sh", "exit 3");
    user.run(&["next"]).exits(1).says("it exits with 0");
    user.run(&["hint"]).exits(0).says("A nudge.");
    user.run(&["hint"])
        .exits(0)
        .never_says("API")
        .never_says("show-solution");
    user.write("brew.sh", "exit 0");
    user.run(&["next"])
        .exits(0)
        .says("brew passed")
        .says("Edit pour.sh");
    assert_eq!(user.listed("brew")["status"], "passed");

    user.run(&["use", "brew", "--reset"])
        .exits(0)
        .says("brew.rs");
    assert_eq!(user.listed("brew")["status"], "todo");
    user.run(&["check", "brew"]).exits(1);
    user.run(&["check", "pour"]).exits(1).says("pour.sh yet");
}

#[test]
fn one_file_for_a_level_lets_each_lesson_be_read_before_it_is_checked() {
    let user = using(&["sh", "tea.sh"]);
    user.write("tea.sh", "exit 0");
    user.run(&["next"])
        .exits(0)
        .says("brew passed")
        .says("Pour it");
    assert_eq!(user.listed("pour")["status"], "todo");
    user.run(&["next"]).exits(0).says("pour passed");

    // A pass is for one answer.
    user.run(&["use", "brew", "--", "sh", "tea.sh"]).exits(0);
    user.run(&["use", "pour", "--", "sh", "coffee.sh"]).exits(0);
    assert_eq!(user.listed("brew")["status"], "passed");
    assert_eq!(user.listed("pour")["status"], "todo");
}

#[test]
fn the_command_works_from_another_folder_and_after_a_move() {
    let mut user = using(&["sh", "tea.sh", "{lesson}"]);
    user.write("tea.sh", "echo \"$@\"");
    fs::create_dir(user.home.join("moved")).unwrap();
    for name in ["tea.sh", "mcp-workbook"] {
        fs::rename(user.home.join(name), user.home.join("moved").join(name)).unwrap();
    }
    user.folder = user.home.join("moved/mcp-workbook/exercises");
    let ran = user.run(&["run", "pour", "--", "slowly"]).exits(0);
    assert_eq!(ran.stdout, "pour slowly\n");
    user.run(&["reset", "pour"])
        .exits(2)
        .says("use pour --reset");
    user.run(&["connect", "inspector", "pour"])
        .exits(2)
        .says("use pour --reset");
}

#[test]
fn grade_never_runs_a_saved_command() {
    let user = using(&["sh", "tea.sh"]);
    let trace = user.home.join("ran");
    user.write("tea.sh", format!("touch {trace:?}"));
    user.write("mcp-workbook/exercises/level1/pour.rs", PASSES);
    let cache = user.home.join("cache");
    let options = ["--course", "course", "--only", "level1", "--trust"];
    user.with_env("XDG_CACHE_HOME", cache)
        .run(&[&["grade", "mcp-workbook"], &options[..]].concat())
        .exits(1)
        .says("1/2");
    assert!(!trace.exists());
}

#[test]
fn watch_follows_the_program_and_the_scripts_beside_it() {
    let user = using(&["sh", "{lesson}.sh"]);
    let terminal = user.in_terminal(&["watch", "--no-prebuild"], 80, 24);
    terminal.wait_for("brew.sh");
    user.write("leaves.sh", "exit 0");
    user.write("brew.sh", ". \"$(dirname \"$0\")/leaves.sh\"");
    terminal.wait_for("Passed");
    user.write("leaves.sh", "exit 3");
    terminal.wait_for("✗ it exits with 0");
}
