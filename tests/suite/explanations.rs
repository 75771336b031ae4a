//! What a failed check tells the learner, for lessons that no built-in wording helps.

use std::env::consts::EXE_SUFFIX;

use serde_json::{Value, json};

use crate::support::{Ran, User, fixture};

/// Checks a fixture against a lesson of one step, which has one observation with no label.
fn check(action: &str, observation: &str, snapshot: Value, command: &[&str]) -> Ran {
    let mut user = User::new();
    let script = format!(
        "title = 'Brew'\nprogram = 'stdio-server'\n\
         [[step]]\nname = 'it brews'\n{action}\nobserve = [{observation}]\n"
    );
    let snapshot = json!({ "it brews": snapshot });
    user.write("course/lessons/course.toml", "standalone = true");
    user.write("course/lessons/level1/level.toml", "title = 'Basics'");
    for (file, content) in [
        ("lesson.md", "## Your task\n\nBrew.\n".to_owned()),
        ("check.toml", script),
        ("starter.rs", "fn main() {}\n".to_owned()),
        ("expected.snap", format!("---\n---\n{snapshot}")),
    ] {
        user.write(format!("course/lessons/level1/01-brew/{file}"), content);
    }
    user.run(&["init", "--course", "course"]).exits(0);
    user.folder.push("mcp-workbook");
    user.run(&[&["check", "brew", "--json", "--"], command].concat())
        .exits(1)
}

/// What the check of `mistaken` says, where `path` should have led to `expected`.
fn told(method: &str, switch: &str, path: &str, expected: Value) -> Value {
    let action = format!("request = {{ method = '{method}' }}");
    let command = [&fixture("mistaken"), "one-page", switch];
    let snapshot = json!({ path: expected });
    check(&action, &format!("{path:?}"), snapshot, &command).json()["lessons"][0].take()
}

fn causes(told: &Value) -> Vec<&str> {
    let findings = told["findings"].as_array().unwrap().iter();
    let errors = findings.filter(|finding| finding["severity"] == "error");
    errors.map(|one| one["id"].as_str().unwrap()).collect()
}

#[test]
fn equivalent_paths_give_the_same_finding() {
    let described = [
        "$.tools.brew_1.description",
        "$['tools'][\"brew_1\"]['description']",
        "$.tools[*].description",
        "$.result.tools[0].description",
        "$.result.tools[-1]['description']",
        "$.result.tools[?@.name == 'brew_1'].description",
        "$.result.tools[?length(@.description) > 3].name",
    ];
    for path in described {
        let told = told("tools/list", "no-description", path, json!("Brews tea."));
        assert_eq!(causes(&told), ["tool-undescribed"], "{path}");
    }
    let typed = [
        ("$.result.resultType", json!("complete")),
        ("$['result'] ['resultType']", json!("complete")),
        ("$..resultType", json!("complete")),
        ("$[?@.resultType == 'complete'].ttlMs", json!(0)),
        ("$.result", json!({ "resultType": "complete" })),
    ];
    for (path, expected) in typed {
        let told = told("server/discover", "no-result-type", path, expected);
        assert_eq!(causes(&told), ["missing-result-fields"], "{path}");
    }
    let refused = [
        ("$.outcome", json!("protocol error")),
        ("$['refused']", json!(true)),
        ("$['error']['code']", json!(-32601)),
        ("$.error", json!({ "code": -32601 })),
    ];
    for (path, expected) in refused {
        let told = told("brew/tea", "any-method", path, expected);
        assert_eq!(causes(&told), ["unknown-method-accepted"], "{path}");
    }
}

#[test]
fn a_path_that_only_looks_alike_gives_no_finding() {
    for (switch, path) in [
        ("no-description", "$.tools.brew_2.description"),
        ("no-description", "$.tools.brew_1.descriptions"),
        ("no-result-type", "$.tools.resultType"),
        ("uint32", "$.tools.brew_1.inputSchema.properties.format"),
    ] {
        let told = told("tools/list", switch, path, json!("tea"));
        assert_eq!(causes(&told), [""; 0], "{path}");
    }
}

/// The fixture under an interpreter's name, which is all that the runner knows of a language.
fn posing_as(user: &User, name: &str) -> String {
    let path = user.home.join(format!("{name}{EXE_SUFFIX}"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(fixture("mistaken"), &path).unwrap();
    #[cfg(not(unix))]
    std::fs::copy(fixture("mistaken"), &path).unwrap();
    path.display().to_string()
}

#[test]
fn advice_is_for_the_programs_own_language() {
    let user = User::new();
    let advice = ["eprintln!", "sys.stderr", "console.error"];
    let programs = [
        (fixture("mistaken"), advice[0]),
        (posing_as(&user, "python3"), advice[1]),
        (posing_as(&user, "node"), advice[2]),
        (posing_as(&user, "shop"), "Send banners and logs to stderr."),
    ];
    for (program, own) in &programs {
        for verb in [&["check", "first-reply"][..], &["diagnose"]] {
            let ran = user.run(&[verb, &["--", program, "banner"]].concat());
            let others = advice.iter().filter(|other| other != &own);
            others.fold(ran.exits(1).says(own), |ran, other| ran.never_says(other));
        }
    }
}

#[test]
fn advice_keeps_to_the_lessons_transport_and_to_what_it_has_taught() {
    let (user, server) = (User::new(), fixture("mistaken"));
    let run = |verb: &[&str], switch| user.run(&[verb, &["--", &server, switch]].concat());
    run(&["check", "first-reply"], "one-reply")
        .says("error[exits-early]")
        .never_says("waiting()");
    run(&["diagnose"], "one-reply").says("waiting()");
    run(&["diagnose"], "answers-notifications")
        .says("error[answered-notification]")
        .never_says("status 202");
}

#[test]
fn a_traceback_is_named_with_the_learners_own_line() {
    let python = "Traceback (most recent call last):\n  \
        File \"/home/a/shop.py\", line 9, in <module>\n    main()\n  \
        File \"/home/a/shop.py\", line 4, in main\n    json.loads(line)\n  \
        File \"/usr/lib/python3.12/json/__init__.py\", line 346, in loads\n    decode(s)\n\
        json.decoder.JSONDecodeError: Expecting value";
    let node = "/home/a/shop.js:3\n  order.id;\n        ^\n\n\
        TypeError: Cannot read properties of undefined (reading 'id')\n    \
        at JSON.parse (<anonymous>)\n    at Interface.<anonymous> (/home/a/shop.js:3:9)\n    \
        at Interface.emit (node:events:518:28)\n\nNode.js v22.1.0";
    let user = User::new();
    for (name, traceback, words) in [
        (
            "python3",
            python,
            "at shop.py:4 with json.decoder.JSONDecodeError",
        ),
        ("node", node, "at shop.js:3 with TypeError: Cannot read"),
    ] {
        let (program, says) = (posing_as(&user, name), format!("says:{traceback}"));
        let run = |verb: &[&str]| {
            let ran = user.run(&[verb, &["--", &program, "dies-at-once", &says]].concat());
            let ran = ran.exits(1).says("error[uncaught-exception]");
            ran.says(words).never_says("rmcp")
        };
        run(&["diagnose"]);
        user.run(&["repl", "--", &program, "dies-at-once", &says])
            .says(words);
        run(&["check", "first-reply"]).never_says("/usr/lib");
    }
}

#[test]
#[ignore = "builds on rmcp"]
fn a_missing_prompt_handler_is_named() {
    let user = User::with_sdk().in_workspace();
    let solution = user.solution("first-prompt");
    let kept = solution
        .lines()
        .filter(|line| !line.starts_with("#[prompt_handler"));
    let source: String = kept.map(|line| format!("{line}\n")).collect();
    user.write(user.exercise("first-prompt"), source);
    let told = user
        .run(&["check", "first-prompt", "--json"])
        .exits(1)
        .json();
    assert_eq!(causes(&told["lessons"][0]), ["missing-prompt-handler"]);
}

#[test]
fn an_observation_with_no_label_is_put_in_words() {
    let cases = [
        (
            "{ path = '$.tools.brew_1.description', mentions = '45' }",
            "$.tools.brew_1.description mentions \"45\"",
            json!(true),
            "The description of the tool `brew_1` should contain \"45\", and is \"Brews tea.\".",
        ),
        (
            "'$.tools.brew.inputSchema.type'",
            "$.tools.brew.inputSchema.type",
            json!("object"),
            "The tool `brew` is missing. Found only `brew_1`.",
        ),
        (
            "{ path = '$[?@.ttlMs >= 5]', as = 'exists' }",
            "$[?@.ttlMs >= 5] is there",
            json!(true),
            "Looked for the parts of the reply where `ttlMs` is at least 5, and found none. \
             Found `ttlMs`: 0.",
        ),
        (
            "{ path = '$.tools[*].name', as = 'set' }",
            "$.tools[*].name, in any order",
            (1..=9).map(|number| format!("brew_{number}")).collect(),
            "`name` in the tools should have 9 items, and has 1. Missing: \"brew_2\", \"brew_3\", \
             \"brew_4\", \"brew_5\", \"brew_6\" and 3 more.",
        ),
        (
            "'$.result.ttlMs'",
            "$.result.ttlMs",
            json!("0"),
            "`ttlMs` in the result should be \"0\", and is 0.",
        ),
    ];
    for (observation, key, expected, words) in cases {
        let command = [&fixture("mistaken"), "one-page"];
        let action = "request = { method = 'tools/list' }";
        let told = check(action, observation, json!({ key: expected }), &command).json();
        let told = &told["lessons"][0];
        assert_eq!(told["differences"][0]["words"], words);
        assert!(!told["report"].as_str().unwrap().contains('$'), "{told:#}");
    }
}

#[test]
fn a_refusal_is_said_before_what_it_left_out() {
    let action = "call = { tool = 'brew' }";
    let paths = "'$.result.resultType', '$.result.structuredContent.cups', '$.json.total'";
    let snapshot = json!({
        "$.result.resultType": "done",
        "$.result.structuredContent.cups": 2,
        "$.json.total": 60,
    });
    let command = [&fixture("mistaken"), "unknown-tool-fails"];
    let told = check(action, paths, snapshot, &command).json();
    let differences = told["lessons"][0]["differences"].as_array().unwrap();
    let words: Vec<_> = differences.iter().map(|one| &one["words"]).collect();
    assert_eq!(
        words,
        [
            "The request was refused, with a tool error (`isError`): \"no such tool\".",
            "`resultType` in the result should be \"done\", and is \"complete\".",
        ]
    );
}

#[test]
fn of_several_requests_the_one_at_fault_is_named_and_shown() {
    let action =
        "together = [{ read = 'menu://a' }, { read = 'menu://today' }, { read = 'menu://b' }]";
    let cases = [
        (
            "{ path = '$.replies[*].error.code', as = 'list', label = 'it' }",
            json!([-32602, -32602, -32602]),
            "For the request with `uri` \"menu://today\", `code` in the error should be -32602, \
             and is missing.",
            "menu://today",
        ),
        (
            "{ path = '$.replies[?@.result]', as = 'count', label = 'it' }",
            json!(3),
            "it: should be 3, and is 1. The request with `uri` \"menu://a\" was refused, with a \
             protocol error",
            "menu://a",
        ),
    ];
    for (observation, expected, words, shown) in cases {
        let snapshot = json!({ "it": expected });
        let told = check(action, observation, snapshot, &[&fixture("mistaken")]).json();
        let told = &told["lessons"][0];
        let said = told["differences"][0]["words"].as_str().unwrap();
        assert!(said.starts_with(words), "{said}");
        let drawn = Vec::from_iter(told["report"].as_str().unwrap().split("\n→ ").skip(1));
        assert!(
            matches!(drawn[..], [one] if one.contains(shown)),
            "{drawn:?}"
        );
    }
}

#[test]
fn an_empty_method_is_visible() {
    let told = told("", "any-method", "$.error.code", json!(-32601));
    let report = told["report"].as_str().unwrap();
    assert!(report.contains("There is no method `\"\"`"), "{report}");
}

#[test]
fn a_wait_that_runs_out_and_a_missing_capture_are_put_in_words() {
    for (key, words) in [
        (
            "timeout = 2\nuntil = '$[?@.done == true]'",
            "for 2 s, and this never came true: ",
        ),
        (
            "capture = { cup = '$.result.cup' }",
            "Later steps need `cup` in the result",
        ),
    ] {
        let action = format!("request = {{ method = 'tools/list' }}\n{key}");
        let snapshot = json!({ "$.outcome": "result" });
        let told = check(&action, "'$.outcome'", snapshot, &[&fixture("mistaken")]).json();
        let report = told["lessons"][0]["report"].as_str().unwrap();
        assert!(report.replace('\n', " ").contains(words), "{report}");
    }
}

#[test]
fn an_author_can_read_each_failure_screen() {
    let user = User::of_tiny_course();
    let variants = "starter_fails = 'it exits with 0'";
    user.write("../course/solutions/level1/01-brew/variants.toml", variants);
    let verify = |options: &[&str]| {
        let mut command = user.command(&[&["author", "verify", "brew"], options].concat());
        Ran::of(command.current_dir(user.home.join("course"))).exits(0)
    };
    verify(&[]).never_says("What differs");
    verify(&["--verbose"])
        .says("── brew, the starter ✗ it exits with 0")
        .says("The exit status should be 0, and is 7.");
}
