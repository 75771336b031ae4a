//! Mistakes in a course's files, and the differences that are not mistakes.

use std::fs;

use super::{CHECK, HELLO, bytes_below, instructor};
use crate::support::{Ran, User};

/// Each problem's message, line and help.
#[track_caller]
fn reports(ran: Ran, file: &str, expected: &[(&str, usize, &str)]) {
    let screen = ran.stdout + &ran.stderr;
    let problems: Vec<_> = screen.split("error: ").skip(1).collect();
    assert_eq!(problems.len(), expected.len(), "{screen}");
    for (problem, (message, line, help)) in problems.iter().zip(expected) {
        let (_, advice) = problem.split_once("help: ").unwrap_or_default();
        assert!(
            problem.contains(message)
                && problem.contains(&format!("{file}:{line}:"))
                && advice.contains(help),
            "not {message:?} on line {line} with {help:?}:\n{problem}"
        );
    }
}

#[test]
fn every_misread_key_of_a_file_is_shown_with_its_line_and_a_suggestion() {
    let user = instructor();
    user.write(
        format!("{HELLO}/check.toml"),
        r#"titel = "Hello"
program = "stdio_server"
hints = true
fresh = { who = "wrod" }

[[step]]
nmae = "one"
call = { tool = "a", argumnets = {} }
times = "3"

[[step]]
name = "two"
observe = [{ path = "$.text", as = "cuont" }]

[[step]]
read = "menu://all"
"#,
    );
    let expected = [
        ("unknown key `titel`", 1, "`title`?"),
        ("unknown value `stdio_server`", 2, "`stdio-server`?"),
        ("expected a sequence", 3, "write a list"),
        ("unknown value `wrod`", 4, "`word`?"),
        ("unknown key `nmae`", 7, "`name`?"),
        ("unknown key `argumnets`", 8, "`arguments`?"),
        ("invalid type: string", 9, "without quotes"),
        ("unknown value `cuont`", 13, "`count`?"),
        ("missing field `name`", 15, "add `name = …`"),
    ];
    reports(user.author(&["verify"]).exits(1), "check.toml", &expected);
    let refused = user.run(&["init", "--course", "course"]).exits(2);
    reports(refused, "check.toml", &expected);
    assert!(!user.folder.join("mcp-workbook").exists());

    user.write(
        format!("{HELLO}/check.toml"),
        CHECK.replace("\"word\"", "“word”"),
    );
    let expected = [("", 6, "straight quotes")];
    reports(user.author(&["verify"]).exits(1), "check.toml", &expected);
}

const UNSOUND: &str = r#"title = "Hello"
program = "http-server"
replicas = 0
server.shop = { source = "nowhere", transport = "http" }

[fresh]
qty = { between = [9, 3] }
who = "word"

[[ step ]] # "{{cart}}" is for later
name = "times and carts"
call = { tool = "a", arguments = { qty = "{{fresh.qty}}", who = "{{fresh.woh}}" } }
observe = ['$.result[', { path = "$.text", as = "count", mentions = "x" }]

[[step]]
name = "early"
read = "cart://{{cart|ulr}}"
replica = 5

[[step]]
name = "early"
kill = 0
times = 2
capture = { cart = "$.text" }

[[step]]
name = "idle"

[[step]]
name = "verbs"
http = { method = "GET", methods = ["PUT"] }
"#;

#[test]
fn every_mistake_in_a_script_is_shown_and_no_command_acts_on_it() {
    let user = instructor();
    user.write(format!("{HELLO}/check.toml"), UNSOUND);
    let expected = [
        ("lower end first", 7, "between = [3, 9]"),
        ("replicas cannot be started", 3, "1 to 16"),
        ("servers/nowhere.rs", 4, "add it"),
        ("`fresh.woh` is neither", 12, "`fresh.who`?"),
        ("bad path expression", 13, "$.result.tools[0].name"),
        ("two things at once", 13, "its own entry"),
        ("no replica 5", 18, "are 1 to"),
        ("`cart` is used before it is captured", 17, "after the step"),
        ("unknown filter `ulr`", 17, "`url`?"),
        ("two steps have this name", 21, "rename"),
        ("no replica 0", 22, "are 1 to"),
        ("`times` does not go with", 23, "remove it"),
        ("exactly one action", 27, "`call`"),
        ("both `method` and `methods`", 30, "in `methods` too"),
    ];
    reports(user.author(&["record"]).exits(1), "check.toml", &expected);
    user.run(&["init", "--course", "course"]).exits(0);
    for command in [
        &["check", "hello"][..],
        &["check", "hello", "--", "cargo"],
        &["run", "hello"],
        &["repl", "hello"],
        &["compare", "hello"],
        &["connect", "cursor", "hello"],
    ] {
        reports(user.run(command).exits(2), "check.toml", &expected);
    }
}

#[test]
fn a_levels_mistakes_are_shown_once_and_not_again_for_those_that_build_on_it() {
    let user = instructor();
    user.write(
        "course/lessons/week1/level.toml",
        r#"title = "Week 1"
[dependencies]
mine = { path = "../../elsewhere" }
serde = { version = "1", feature = ["derive"] }
summary = "This was meant for the level."

[[quiz]]
question = "Which answer?"
choices = ["a", "b"]
answer = 0
reason = "So."
"#,
    );
    for (level, base) in [("week2", "week1"), ("week3", "week3"), ("week4", "weeek1")] {
        let text = format!("title = 'Later'\ndependencies_of = '{base}'");
        user.write(format!("course/lessons/{level}/level.toml"), text);
    }
    let expected = [
        ("`path` leaves the course folder", 3, "lessons/shared"),
        ("unknown key `feature`", 4, "`features`?"),
        ("`summary` has no version", 5, "move it above"),
        ("not one of the choices", 10, "from 1"),
        ("leads back to the level itself", 2, "its own crates"),
        ("no level `weeek1`", 2, "`week1`?"),
    ];
    reports(user.author(&["verify"]).exits(1), "level.toml", &expected);
}

fn refusal(user: &User) -> Ran {
    user.run(&["init", "--course", "course"]).exits(2)
}

#[test]
fn missing_misspelt_misplaced_and_unreadable_files_are_named() {
    let user = instructor();
    let week = "course/lessons/week1";
    user.rename(
        &format!("{HELLO}/starter.rs"),
        &format!("{HELLO}/stater.rs"),
    );
    user.remove(format!("{HELLO}/lesson.md"));
    user.write(format!("{week}/02-lone/chekc.toml"), CHECK);
    user.write("course/lessons/03-loose/check.toml", CHECK);
    user.write("course/course.toml", "standalone = true");
    user.add_lesson("week2/01-wide");
    user.write("course/lessons/week2/01-wide/lesson.md", b"\xff\xfeh\0i\0");
    refusal(&user)
        .says("there is a `stater.rs`")
        .says("lesson.md")
        .says("there is a `chekc.toml`")
        .says("this lesson is not in a level")
        .says("move it into `lessons`")
        .says("level.toml")
        .says("saved as UTF-8");

    user.rename("course/lessons/course.toml", "course/lessons/cuorse.toml");
    refusal(&user).says("did you mean `course.toml`?");
}

#[test]
fn a_file_may_have_1_mib_and_no_more() {
    let user = instructor();
    let text = format!("{HELLO}/lesson.md");
    user.write(format!("{HELLO}/slides.pdf"), vec![0xff; 2 << 20]);
    user.write(&text, "x".repeat((1 << 20) + 1));
    refusal(&user)
        .says("over the limit of 1 MiB")
        .says("lesson.md");
    user.write(&text, "x".repeat(1 << 20));
    user.run(&["init", "--course", "course"]).exits(0);
}

#[test]
fn folders_left_by_unpacking_an_update_are_one_problem_that_a_learner_can_mend() {
    let user = instructor();
    user.add_lesson("week1/02-second");
    user.write("course/lessons/week1/servers/shop.rs", "");
    user.run(&["init", "--course", "course"]).exits(0);
    user.write("course/lessons/week2/level.toml", "title = 'Week 2'");
    user.write("course/lessons/week2/servers/shop.rs", "");
    user.add_lesson("week1/03-hello");
    user.add_lesson("week2/01-other");
    let renamed = format!("formerly = 'second'\n{CHECK}");
    user.write("course/lessons/week2/01-other/check.toml", renamed);
    let ran = user.run(&["next"]).exits(2);
    assert_eq!(ran.stderr.matches("error:").count(), 1, "{}", ran.stderr);
    ran.says("duplicate id `hello`")
        .says("01-hello and")
        .says("03-hello both")
        .says("duplicate server `shop`")
        .says("`second` is a former name of other")
        .says("Delete the course's `lessons` and `solutions` folders, and unpack the update again");
    user.author(&["verify"]).exits(1).says("duplicate id");
}

#[test]
fn a_level_that_cargo_would_take_for_a_crate_is_refused() {
    let user = instructor();
    user.write("course/lessons/shared/menu.rs", "");
    for level in ["http", "menu", "level1"] {
        user.write(format!("course/lessons/{level}/level.toml"), "title = 'A'");
    }
    let ran = refusal(&user)
        .says("a crate, `http`")
        .says("a crate, `menu`");
    ran.never_says("level1");
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_inside_the_course() {
    let user = instructor();
    for inside in [
        "lessons/week1/01-hello/lesson.md",
        "lessons/week1/01-hello",
        "lessons/week1",
        "lessons",
        "solutions/week1/01-hello/solution.rs",
        "solutions",
    ] {
        let link = format!("course/{inside}");
        user.rename(&link, "outside");
        std::os::unix::fs::symlink(user.folder.join("outside"), user.folder.join(&link)).unwrap();
        let expected = format!("this link leads out of the course folder --> {link}");
        let ran = refusal(&user).says(&expected);
        assert_eq!(ran.stderr.matches("error:").count(), 1, "{}", ran.stderr);
        user.remove(&link);
        user.rename("outside", &link);
    }
    user.rename(&format!("{HELLO}/lesson.md"), "course/text.md");
    let link = user.folder.join(HELLO).join("lesson.md");
    std::os::unix::fs::symlink("../../../text.md", link).unwrap();
    user.run(&["init", "--course", "course"]).exits(0);
    user.run(&["show", "hello"]).exits(0).says("Greet.");
}

#[test]
fn crlf_a_bom_stray_files_and_other_languages_change_nothing() {
    let user = instructor();
    for (path, bytes) in bytes_below(&user.folder.join("course")) {
        let text = String::from_utf8(bytes).unwrap().replace('\n', "\r\n");
        let text = text
            .replace("it greets", "它會打招呼")
            .replace("Hello", "Grüß dich");
        fs::write(path, format!("\u{feff}{text}")).unwrap();
    }
    user.write(
        "course/lessons/week1/level.toml",
        "title = 'A'\rrecap = ''\r",
    );
    user.rename(&format!("{HELLO}/lesson.md"), &format!("{HELLO}/Lesson.MD"));
    for stray in [
        ".DS_Store",
        "week1/Thumbs.db",
        "week1/notes/plan.txt",
        "week1/_02-draft/check.toml",
        "week1/01-hello/check.toml~",
        "week1/01-hello/._check.toml",
        "__MACOSX/week1/level.toml",
    ] {
        user.write(format!("course/lessons/{stray}"), b"\xff\0");
    }
    user.author(&["record"]).exits(0).says("hello: unchanged");
    user.author(&["verify"]).exits(0).says("1 lesson proved");
}
