//! Which course a command uses, wherever it is run and wherever the folders go.

use super::instructor;
use crate::support::User;

const OWN: [&str; 1] = ["1.1 hello todo"];

#[test]
fn every_command_in_a_courses_folder_uses_that_course() {
    let mut user = instructor();
    user.folder.push("course/lessons/week1");
    assert_eq!(user.standing(), OWN);
    user.run(&["show", "hello"]).exits(0).says("Greet.");
    user.run(&["next"])
        .exits(0)
        .says("It follows the course")
        .says("Greet.");
    assert_eq!(
        user.exercise("hello"),
        user.home
            .join("course/mcp-workbook/exercises/week1/hello.rs")
    );
}

#[test]
fn a_workspace_nearby_counts_only_if_it_follows_the_course() {
    let mut user = instructor();
    user.run(&["init", "--course", "course"]).exits(0);
    let beside = user.exercise("hello");
    user.folder.push("course");
    assert_eq!(user.exercise("hello"), beside);

    user.folder.clone_from(&user.home);
    user.remove("mcp-workbook");
    user.run(&["init"]).exits(0);
    user.rename("course", "mcp-workbook/class");
    user.folder.push("mcp-workbook/class");
    assert_eq!(user.standing(), OWN);
}

#[test]
fn a_built_in_workspace_in_a_courses_folder_takes_the_course_up() {
    let mut user = instructor();
    user.run(&["init"]).exits(0);
    user.rename("mcp-workbook", "course/mcp-workbook");
    user.folder.push("course");
    user.run(&["list"]).exits(0).says("now follows the course");
    user.run(&["list"]).exits(0).never_says("note:");
    assert_eq!(user.standing(), OWN);
}

#[test]
fn a_folder_of_other_lessons_is_no_course() {
    let user = User::new();
    user.write("lessons/piano/week1/lesson.md", "Scales.");
    assert_eq!(user.standing()[0], "1.1 first-reply todo");
}

#[test]
fn a_workspace_can_move_with_its_course_or_away_from_it() {
    let mut user = instructor();
    user.run(&["init", "--course", "course"]).exits(0);
    let records = user.read("mcp-workbook/.workbook/workspace.json");
    assert!(records.contains("\"../course\""), "{records}");
    user.rename("course", "copy/course");
    user.rename("mcp-workbook", "copy/mcp-workbook");
    user.folder.push("copy");
    assert_eq!(user.standing(), OWN);

    user.rename("mcp-workbook", "../far/away/mcp-workbook");
    user.folder = user.home.join("far/away");
    assert_eq!(user.standing(), OWN);
}
