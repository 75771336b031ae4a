//! `author init` and `author new`, and the guide's first lesson for each kind of program.

use toml::Table;

use super::bytes_below;
use crate::support::User;

/// Records and proves a new lesson, then fails and passes it as a learner.
fn take_to_class(user: &User, id: &str) {
    user.author(&["record", id]).exits(0).says("recorded");
    let proved = user.author(&["verify", id]).exits(0);
    proved.says("5 programs").says("1 lesson proved");
    user.run(&["init", "--course", "course"]).exits(0);
    user.run(&["check", id]).exits(1);
    user.run(&["hint", id]).exits(0).says("Hint 1 of 3");
    user.solve(id);
    user.run(&["check", id]).exits(0);
}

/// The crates of a package in the learner's workspace, apart from the course's own.
fn crates(user: &User, package: &str) -> Table {
    let manifest = user.read(format!("mcp-workbook/exercises/{package}/Cargo.toml"));
    let manifest: Table = manifest.parse().unwrap();
    let mut crates = manifest["dependencies"].as_table().unwrap().clone();
    crates.retain(|_, spec| spec.get("path").is_none());
    crates
}

fn built_in_crates(level: &str) -> Table {
    let course = workbook::course::Course::open(None).unwrap();
    course.level(level).unwrap().dependencies.clone()
}

#[test]
#[ignore = "builds on rmcp"]
fn a_stdio_server_in_a_new_level() {
    let user = User::with_sdk();
    let started = user.run(&["author", "init", "course"]).exits(0);
    started.says("workbook author new extras/greeting");
    user.author(&["new", "extras/greeting"]).exits(0);
    take_to_class(&user, "greeting");
    assert!(
        user.standing()
            .last()
            .unwrap()
            .ends_with(".1 greeting passed")
    );
    assert_eq!(crates(&user, "extras"), built_in_crates("level2"));
}

#[test]
#[ignore = "builds on rmcp"]
fn an_http_server_in_a_built_in_level_that_lacks_its_crates() {
    let user = User::with_sdk();
    user.run(&["author", "init", "course"]).exits(0);
    let before = user.standing();
    let number = before.iter().filter(|line| line.starts_with("2.")).count() + 1;
    user.author(&["new", "level2/web-greeting", "--program", "http-server"])
        .exits(0)
        .says(&format!("{number:02}-web-greeting"))
        .never_says("level.toml");
    take_to_class(&user, "web-greeting");
    assert!(
        user.standing()
            .contains(&format!("2.{number} web-greeting passed"))
    );
    assert_eq!(crates(&user, "level2"), built_in_crates("level2"));
    assert_eq!(
        crates(&user, "level2/web-greeting"),
        built_in_crates("level5")
    );
}

#[test]
#[ignore = "builds on rmcp"]
fn a_client_and_its_server_beside_a_stdio_lesson_in_a_standalone_course() {
    let user = User::with_sdk();
    user.run(&["author", "init", "course", "--standalone"])
        .exits(0);
    user.author(&["new", "week1/first"]).exits(0);
    user.author(&["new", "week1/caller", "--program", "client"])
        .exits(0);
    take_to_class(&user, "caller");
    assert_eq!(user.standing(), ["1.1 first todo", "1.2 caller passed"]);
    assert_eq!(crates(&user, "week1"), built_in_crates("level2"));
    assert_eq!(crates(&user, "week1/caller"), built_in_crates("level5"));

    let pinned = include_str!("../../../lessons/exercises.lock");
    let resolved = user.read("mcp-workbook/Cargo.lock");
    let mut checksums = resolved.lines().filter(|line| line.starts_with("checksum"));
    assert!(checksums.clone().count() > 50);
    assert_eq!(checksums.find(|line| !pinned.contains(line)), None);
}

#[test]
fn numbers_follow_the_last_and_a_level_that_suffices_gets_no_more_crates() {
    let mut user = User::new();
    user.write("course/.gitignore", "mine\n");
    user.run(&["author", "init", "course"]).exits(0);
    assert_eq!(user.read("course/.gitignore"), "mine\n");
    user.author(&["new", "Extras/My_Web", "--program", "http-server"])
        .exits(0);
    user.rename(
        "course/lessons/extras/01-my-web",
        "course/lessons/extras/09-my-web",
    );
    user.folder.push("course/lessons/extras");
    user.run(&["author", "new", "extras/plain"]).exits(0);
    assert!(!user.read("10-plain/check.toml").contains("[dependencies]"));

    user.folder.clone_from(&user.home);
    user.run(&["init", "--course", "course"]).exits(0);
    let number = workbook::course::Course::open(None).unwrap().levels.len() + 1;
    let last = [
        format!("{number}.1 my-web todo"),
        format!("{number}.2 plain todo"),
    ];
    assert!(user.standing().ends_with(&last));
}

#[test]
fn what_cannot_be_created_is_refused_and_nothing_is_written() {
    let user = User::new();
    let lost = user.run(&["author", "new", "extras/greeting"]).exits(2);
    lost.says("`workbook author init DIR` starts one");
    user.run(&["author", "init", "course"]).exits(0);
    user.author(&["verify"])
        .exits(2)
        .says("`workbook author new LEVEL/ID` adds one");
    user.remove("course/target");
    user.write("course/solutions/extras/01-mine/solution.rs", "// mine");
    let before = bytes_below(&user.home);
    for (lesson, why) in [
        ("greeting", "such as extras/greeting"),
        ("../../out", "such as extras/greeting"),
        ("../out", "`..` cannot be an id"),
        ("extras/問候", "cannot be an id"),
        ("shared/greeting", "cannot be an id"),
        ("extras/place-order", "level2 has a lesson `place-order`"),
        ("extras/level2", "is the id of a level"),
        ("http/greeting", "is the name of a crate"),
        ("extras/mine", "solution.rs is there already"),
    ] {
        user.author(&["new", lesson]).exits(2).says(why);
    }
    let again = user.run(&["author", "init", "course", "--standalone"]);
    again.exits(2).says("is there already");
    assert!(before == bytes_below(&user.home));
}
