//! `author record` and `author verify`.

use super::{CHECK, HELLO, SNAPSHOT, instructor};

const SOLUTION: &str = "course/solutions/week1/01-hello/solution.rs";

#[test]
fn record_writes_the_snapshot_and_shows_the_diff_before_replacing_one() {
    let user = instructor();
    let snapshot = format!("{HELLO}/expected.snap");
    user.remove(&snapshot);
    let unrecorded = user.author(&["verify"]).exits(1);
    unrecorded.says("`workbook author record hello` writes it");
    user.author(&["record"]).exits(0).says("hello: recorded");
    assert_eq!(user.read(&snapshot), SNAPSHOT);
    user.author(&["record"]).exits(0).says("hello: unchanged");

    user.edit(SOLUTION, "Hello", "Howdy");
    for (answer, code, text) in [("\r", 1, "Hello"), ("y\r", 0, "Howdy")] {
        let mut terminal = user.in_terminal(&["author", "record", "--course", "course"], 80, 24);
        terminal.wait_for("Replace it?");
        let screen = terminal.screen();
        assert!(screen.contains("Hello, {{") && screen.contains("Howdy, {{"));
        assert_eq!(user.read(&snapshot), SNAPSHOT);
        terminal.press(answer);
        assert_eq!(terminal.exit_code(), code);
        assert!(user.read(&snapshot).contains(text));
    }
}

#[test]
fn record_refuses_what_no_check_could_rest_on_and_records_the_rest() {
    let user = instructor();
    for folder in ["02-slip", "03-broken", "04-untrue", "05-fine"] {
        user.add_lesson(&format!("week1/{folder}"));
    }
    user.edit(SOLUTION, "who.unwrap_or_default()", "std::process::id()");
    let lessons = "course/lessons/week1";
    user.edit(
        format!("{lessons}/02-slip/check.toml"),
        "$.result",
        "$.reslt",
    );
    user.write(
        "course/solutions/week1/03-broken/solution.rs",
        "fn main() { nope }",
    );
    user.write(
        format!("{lessons}/04-untrue/check.toml"),
        format!("{CHECK}mentions = ['goodbye']\n"),
    );
    user.remove(format!("{lessons}/05-fine/expected.snap"));

    user.author(&["record"])
        .exits(1)
        .says("`$.result.greeting.text` differs between runs")
        .says("check.toml:12:")
        .says("did you mean `$.result`?")
        .says("the solution does not compile")
        .says("this is not true of the solution")
        .says("fine: recorded");
    for folder in ["01-hello", "02-slip", "03-broken", "04-untrue", "05-fine"] {
        assert_eq!(
            user.read(format!("{lessons}/{folder}/expected.snap")),
            SNAPSHOT
        );
    }
}

#[test]
fn a_captured_value_that_is_compared_with_itself_is_refused() {
    let user = instructor();
    user.edit(SOLUTION, "who.unwrap_or_default()", "std::process::id()");
    let check = CHECK.replace("$.result.greeting", "$.result.greeting.text");
    let capture = "capture = { said = \"$.result['greeting'].text\" }\n";
    user.write(format!("{HELLO}/check.toml"), check + capture);
    user.write(
        format!("{HELLO}/expected.snap"),
        r#"{ "it greets": { "$.result.greeting.text": "{{said}}" } }"#,
    );
    for command in ["record", "verify"] {
        user.author(&[command])
            .exits(1)
            .says("this step captures `said`");
    }
}

#[test]
fn verify_reports_every_problem_of_every_lesson() {
    let user = instructor();
    user.write(
        "course/solutions/week1/01-hello/variants.toml",
        r#"starter_fails = "it greets"
wrong = [
  { name = "harmless", fails = "it greets" },
  { name = "misnamed", fails = "it greats" },
  { name = "lost edit", fails = "it greets", edits = [{ find = "nowhere", replace = "" }] },
  { name = "quiet", fails = "it greets", finding = "stdout-noise", edits = [{ find = "Hello", replace = "Bye" }] },
  { name = "outside", fails = "it greets", file = "../../../secret.rs" },
]
right = [{ name = "curt", edits = [{ find = "Hello", replace = "Hi" }] }]
"#,
    );
    user.write(format!("{HELLO}/starter.rs"), "fn main() { nope }");
    user.write(format!("{HELLO}/lesson.md"), "Greet.");
    user.add_lesson("week1/02-weak");
    let weak = "course/lessons/week1/02-weak";
    user.edit(format!("{weak}/check.toml"), "hints = [\"Say hello.\"]", "");
    user.edit(
        format!("{weak}/check.toml"),
        "observe = [\"$.result.greeting\"]",
        "",
    );
    user.remove("course/solutions/week1/02-weak/solution.rs");
    user.add_lesson("week1/03-unread");
    user.edit(
        "course/lessons/week1/03-unread/check.toml",
        "title",
        "titel",
    );
    user.add_lesson("week1/04-fine");

    let mut ran = user.author(&["verify"]).exits(1);
    for problem in [
        r#"the variant "harmless" should fail at "it greets", but it passes"#,
        "That step passed on this:",
        "Hello, ",
        "variants.toml:4:",
        "did you mean `it greets`?",
        "`nowhere` occurs 0 times",
        r#"the variant "quiet" should give the finding `stdout-noise`"#,
        "leaves the solution's folder",
        r#"the variant "curt" should pass, but it fails at "it greets""#,
        r#"the starter should fail at "it greets", but it does not compile"#,
        "this text has no task",
        "this step observes nothing",
        "this step has no hints",
        "this file is missing",
        "has changed since this was recorded",
        "unknown key `titel`",
        "✓ 1.4 fine",
        "13 problems to mend",
    ] {
        ran = ran.says(problem);
    }
    user.author(&["verify", "1.4"]).exits(0).never_says("titel");
}

#[test]
fn a_course_server_that_is_broken_stops_no_other_lesson() {
    let user = instructor();
    for (folder, server, source) in [
        ("02-unbuilt", "typo", "fn main() { nope }"),
        ("03-unserved", "quitter", "fn main() {}"),
    ] {
        user.add_lesson(&format!("week1/{folder}"));
        user.write(format!("course/lessons/week1/servers/{server}.rs"), source);
        user.write(
            format!("course/lessons/week1/{folder}/check.toml"),
            format!(
                "title = 'Call'\nprogram = 'client'\n\
                 server.shop = {{ source = '{server}', transport = 'http' }}\n\
                 step = [{{ name = 'it greets', run.server = 'shop', observe = ['$.exit'] }}]"
            ),
        );
    }
    user.author(&["record"])
        .exits(1)
        .says("hello: unchanged")
        .says("this server does not compile")
        .says("typo.rs")
        .says("the course's server `shop` did not start");
}

#[test]
fn a_levels_extra_crate_is_there_only_while_it_is_named() {
    let user = instructor();
    let level = "course/lessons/week1/level.toml";
    user.write(level, "title = 'Week 1'\n[dependencies]\nitoa = '1'\n");
    user.edit(SOLUTION, "fn main() {", "fn main() { itoa::Buffer::new();");
    user.author(&["record"]).exits(0);
    user.edit(level, "itoa = '1'", "");
    user.author(&["record"]).exits(1).says("does not compile");
}

#[test]
fn one_cause_is_one_problem_however_many_programs_it_breaks() {
    let user = instructor();
    let variants = "starter_fails = 'it greets'\n\
        wrong = [{ name = 'rude', fails = 'it greets', edits = [{ find = 'Hello', replace = 'Go' }] }]";
    for (folder, use_of_it) in [
        ("01-hello", "use tea_menu::ITEMS;"),
        ("02-again", "const A: u8 = tea_menu::B;"),
    ] {
        user.add_lesson(&format!("week1/{folder}"));
        user.write(
            format!("course/solutions/week1/{folder}/variants.toml"),
            variants,
        );
        for file in [
            format!("solutions/week1/{folder}/solution.rs"),
            format!("lessons/week1/{folder}/starter.rs"),
        ] {
            user.edit(
                format!("course/{file}"),
                "fn main",
                &format!("{use_of_it}\nfn main"),
            );
        }
    }
    user.author(&["verify"])
        .exits(1)
        .says("lessons/shared/tea-menu.rs")
        .says("✗ 1.2 again for a cause above")
        .says("1 problem to mend");
    user.remove("course/solutions");
    user.author(&["verify"])
        .exits(1)
        .says("this folder is missing")
        .says("1 problem to mend");
}
