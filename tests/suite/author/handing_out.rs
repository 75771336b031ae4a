//! The learners' copy of a course, and their work in a clone of it.

use super::{CHECK, HELLO, SOLUTION, bytes_below, instructor};
use crate::support::{Ran, User};

const SOLUTIONS: &str = "course/solutions/week1/01-hello";
const GRADE: &str = r#"[fresh]
guest = { one_of = ["SECRET-GUEST"] }

[[step]]
name = "SECRET-STEP"
id = 1
request = { method = "greet", params = { who = "{{fresh.guest}}" } }
observe = ["$.result.greeting"]
"#;

fn git(user: &User, words: &str) -> String {
    let mut git = user.program("git");
    git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"]);
    Ran::of(git.args(words.split(' '))).exits(0).stdout
}

fn commit_all(user: &User) {
    for words in ["init", "add -A", "commit -m all"] {
        git(user, words);
    }
}

#[test]
fn what_is_withheld_or_only_for_grade_reaches_no_learner() {
    let mut user = instructor().with_env("WORKBOOK_BUILD_TIMEOUT", "300");
    let cache = user.home.join("cache");
    user = user.with_env("XDG_CACHE_HOME", cache);
    user.add_lesson("week1/02-open");
    let settings = "standalone = true\nwithhold = { solutions = ['hello'], hints = ['1.1'] }";
    user.write("course/lessons/course.toml", settings);
    let hints = "hints = [{ hint = 'one' }]\n[hint]\none = 'SECRET-NAMED'\n";
    user.write(
        format!("{HELLO}/check.toml"),
        CHECK.replace("Say hello.", "SECRET-HINT") + hints,
    );
    user.write(format!("{HELLO}/check.toml.bak"), "SECRET-BACKUP");
    user.write("course/lessons/week1/_03-exam/check.toml", "SECRET-DRAFT");
    user.write(
        format!("{SOLUTIONS}/solution.rs"),
        format!("// SECRET-SOLUTION\n{SOLUTION}"),
    );
    user.write(format!("{SOLUTIONS}/grade.toml"), GRADE);
    user.write(
        format!("{SOLUTIONS}/variants.toml"),
        "starter_fails = 'it greets'\n[[wrong]]\nname = 'SECRET-VARIANT'\nfails = 'SECRET-STEP'\n\
         edits = [{ find = 'who.unwrap_or_default()', replace = 'who.unwrap().to_lowercase()' }]",
    );
    user.author(&["verify", "hello"])
        .exits(1)
        .says("grade.snap");
    user.author(&["record"]).exits(0);
    user.author(&["verify"]).exits(0).says("author handout");
    user.author(&["handout", "class"])
        .exits(0)
        .says("without the grading steps of 1 lesson");
    for (path, bytes) in bytes_below(&user.folder.join("class")) {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("SECRET"),
            "{path:?}"
        );
    }

    user.folder.push("class");
    user.run(&["next"]).exits(0).never_says("Stuck?");
    user.run(&["hint"]).exits(0).says("withholds the hints");
    user.run(&["show-solution", "hello"])
        .exits(2)
        .says("withholds the solution");
    user.run(&["hint", "open"]).exits(0).says("Say hello.");
    assert_eq!(user.solution("open"), SOLUTION);
    let exercise = user.exercise("hello");
    let careless = SOLUTION.replace("who.unwrap_or_default()", "who.unwrap().to_lowercase()");
    user.write(&exercise, careless);
    user.run(&["check", "hello"]).exits(0);

    user.folder = user.home.join("course");
    let grade = ["grade", "--trust", "--json", "--only", "hello", "../class"];
    user.run(&grade).exits(1).says("SECRET-STEP");
    user.write(&exercise, SOLUTION);
    user.run(&grade).exits(0);
}

#[test]
fn steps_for_grade_that_would_be_missed_or_handed_out_are_mistakes() {
    let user = instructor();
    user.write(format!("{SOLUTIONS}/grading.toml"), GRADE);
    user.author(&["handout", "class"])
        .exits(2)
        .says("there is a `grading.toml`");
    user.rename(
        &format!("{SOLUTIONS}/grading.toml"),
        &format!("{HELLO}/grade.toml"),
    );
    user.author(&["handout", "class"])
        .exits(2)
        .says("learners would get this file");
    user.remove(format!("{HELLO}/grade.toml"));
    user.remove(format!("{HELLO}/expected.snap"));
    user.author(&["handout", "class"])
        .exits(2)
        .says("`workbook author record hello`");
    assert!(!user.folder.join("class").exists());
    user.write(
        format!("{SOLUTIONS}/grade.toml"),
        GRADE.replace("fresh.guest", "fresh.gest"),
    );
    user.author(&["record"]).exits(1).says("grade.toml:7:");
}

#[test]
fn a_handout_replaces_an_earlier_one_and_nothing_else() {
    let user = instructor();
    user.write("class/README.md", "Welcome.");
    user.author(&["handout", "class"]).exits(0);
    user.rename(HELLO, "course/lessons/week1/02-hello");
    user.author(&["handout", "class"]).exits(0);
    assert!(!user.folder.join("class/lessons/week1/01-hello").exists());
    assert_eq!(user.read("class/README.md"), "Welcome.");

    user.write("class/lessons/week1/notes.md", "Mine.");
    let before = bytes_below(&user.home);
    user.author(&["handout", "class"])
        .exits(2)
        .says("Nothing was written");
    for inside in ["course", "course/lessons/out"] {
        user.author(&["handout", inside])
            .exits(2)
            .says("the course itself");
    }
    assert!(before == bytes_below(&user.home));
}

#[test]
fn work_in_a_clone_is_committed_and_opens_in_the_next_clone() {
    let mut user = instructor();
    user.folder.push("course");
    commit_all(&user);
    git(&user, "clone . ../mei");
    user.folder = user.home.join("mei");
    user.run(&["next"]).exits(0).says("Greet.");
    user.solve("hello");
    user.run(&["check"]).exits(0);
    commit_all(&user);
    git(&user, "clean -xdf");
    assert_eq!(user.standing(), ["1.1 hello passed"]);
    assert_eq!(git(&user, "status --short"), "");

    git(&user, "clone . ../laptop");
    user.folder = user.home.join("laptop");
    user.remove("../mei");
    user.remove("../course");
    assert_eq!(user.standing(), ["1.1 hello passed"]);
    assert_eq!(user.read(user.exercise("hello")), SOLUTION);

    user.write(".gitignore", "/target\r\n/mcp-workbook\r\n");
    user.run(&["list"])
        .exits(0)
        .says("Git commits none of the work");
}

#[test]
fn a_new_repository_can_become_a_workspace() {
    let mut user = User::new();
    user.folder.push("repository");
    user.write("README.md", "Mine.");
    user.write(".gitignore", "*.log");
    user.write("syllabus.pdf", "");
    user.write("Cargo.toml", "[package]");
    git(&user, "init");
    user.run(&["init", "."])
        .exits(2)
        .says("Cargo.toml is in the way");
    user.remove("Cargo.toml");
    user.run(&["init", "."]).exits(0);
    assert_eq!(user.read("README.md"), "Mine.");
    assert_eq!(user.read(".gitignore"), "*.log\n/target\n/.workbook/lock\n");
}
