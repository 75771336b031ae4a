//! A lesson that says what it was called keeps what its learners did.

use super::{CHECK, HELLO, SOLUTION, instructor};
use crate::support::User;

const GREET: &str = "course/lessons/week2/01-greet";

fn having_passed() -> User {
    let user = instructor();
    user.run(&["init", "--course", "course"]).exits(0);
    user.write(user.exercise("hello"), "// first try\n");
    user.run(&["reset", "hello"]).exits(0);
    user.solve("hello");
    user.run(&["check", "hello"]).exits(0);
    user.write("course/lessons/week2/level.toml", "title = 'Week 2'");
    user.rename(HELLO, GREET);
    user
}

fn say_former_names(user: &User) {
    let script = format!("formerly = ['hi', 'hello']\n{CHECK}");
    user.write(format!("{GREET}/check.toml"), script);
}

#[test]
fn the_file_the_pass_and_the_backups_follow() {
    let user = having_passed();
    user.add_lesson("week1/02-other");
    say_former_names(&user);
    let ran = user
        .run(&["list"])
        .exits(0)
        .says("hello is now called greet");
    assert_eq!(ran.stderr.matches("note:").count(), 2, "{ran:?}");
    assert_eq!(user.standing(), ["1.1 other todo", "2.1 greet passed"]);
    assert_eq!(user.read("mcp-workbook/exercises/week2/greet.rs"), SOLUTION);
    assert!(
        !user
            .read("mcp-workbook/exercises/week1/Cargo.toml")
            .contains("hello")
    );
    user.run(&["check", "hello"]).exits(0).says("greet");
    user.run(&["reset", "greet", "--undo"]).exits(0);
    assert_eq!(user.read(user.exercise("greet")), "// first try\n");
}

#[test]
fn the_former_name_may_come_an_update_late() {
    let user = having_passed();
    assert_eq!(user.standing(), ["2.1 greet todo"]);
    say_former_names(&user);
    assert_eq!(user.standing(), ["2.1 greet passed"]);
    assert_eq!(user.read(user.exercise("greet")), SOLUTION);
}

#[test]
fn work_under_both_names_is_kept() {
    let user = having_passed();
    user.write(user.exercise("greet"), "// again\n");
    say_former_names(&user);
    user.run(&["list"]).exits(0).says("work under both names");
    assert_eq!(user.read(user.exercise("greet")), "// again\n");
    assert_eq!(user.read("mcp-workbook/exercises/week1/hello.rs"), SOLUTION);
}
