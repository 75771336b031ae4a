//! A workspace as release 0.1.0 wrote it. Learners have these, so the texts here must never be
//! updated: a release that changes the records has to go on reading them.

use std::path::Path;

use serde_json::{Value, json};

use super::{STARTER, bytes_below, instructor};
use crate::support::{REPOSITORY, User};

const WORKSPACE_JSON: &str = r#"{
  "format": 1,
  "course": "/home/learner/course",
  "fingerprint": "0.1.0-7ea45bac7cbac4ca",
  "lock_hash": "fc3e7675ef387edf",
  "packages": {
    "exercises/week1": {
      "itoa": "\"1\""
    }
  },
  "exercises": {
    "gone": {
      "path": "exercises/week1/gone.rs",
      "written_hash": "0672ca277e280518",
      "starter_hash": "0672ca277e280518",
      "removed": true
    },
    "hello": {
      "path": "exercises/week1/hello.rs",
      "written_hash": "0672ca277e280518",
      "starter_hash": "0672ca277e280518",
      "removed": false
    },
    "skipped": {
      "path": "exercises/week1/skipped.rs",
      "written_hash": "0672ca277e280518",
      "starter_hash": "0672ca277e280518",
      "removed": false
    },
    "stuck": {
      "path": "exercises/week1/stuck.rs",
      "written_hash": "0672ca277e280518",
      "starter_hash": "0672ca277e280518",
      "removed": false
    }
  }
}
"#;

const PROGRESS_JSON: &str = r#"{
  "format": 1,
  "lessons": {
    "gone": {
      "status": "passed",
      "hints_shown": 0
    },
    "hello": {
      "status": "passed",
      "hints_shown": 0
    },
    "skipped": {
      "status": "skipped",
      "hints_shown": 0
    },
    "stuck": {
      "status": "todo",
      "failed_step": "it greets",
      "hints_shown": 1
    }
  },
  "last_failed": "stuck",
  "missed_questions": [
    "Who decides that a tool is called?"
  ]
}
"#;

const MANIFEST: &str = r#"[package]
name = "week1"
edition = "2024"
publish = false

[dependencies]
itoa = "1"
memchr = "2"

[[bin]]
name = "hello"
path = "hello.rs"

[[bin]]
name = "skipped"
path = "skipped.rs"

[[bin]]
name = "stuck"
path = "stuck.rs"
"#;

#[test]
fn a_workspace_of_the_first_release_opens_whole() {
    let mut user = instructor();
    for folder in ["week1/02-opening", "week1/03-skipped", "week1/04-stuck"] {
        user.add_lesson(folder);
    }
    user.write("course/lessons/week1/03-skipped/starter.rs", "// newer\n");
    let check = "course/lessons/week1/04-stuck/check.toml";
    user.edit(check, "\"Say hello.\"", "'One.', 'Two.', 'Three.'");

    let course = json!(user.folder.join("course")).to_string();
    user.folder.push("old");
    let records = WORKSPACE_JSON.replace("\"/home/learner/course\"", &course);
    for (path, text) in [
        (".workbook/workspace.json", records.as_str()),
        (".workbook/progress.json", PROGRESS_JSON),
        (".workbook/backups/stuck/1.rs", "// first try\n"),
        (".workbook/backups/stuck/2.rs", "// second try\n"),
        ("exercises/week1/Cargo.toml", MANIFEST),
        ("exercises/week1/hello.rs", "// my answer\n"),
        ("exercises/week1/skipped.rs", "fn main() {}\n"),
        ("exercises/week1/stuck.rs", STARTER),
    ] {
        user.write(path, text);
    }

    let opened = user.run(&["list"]).exits(0);
    let opened = opened.says("opening is a new lesson");
    let opened = opened.says("skipped has a new starter. You had not edited");
    assert_eq!(opened.stderr.matches("note:").count(), 2, "{opened:?}");
    assert_eq!(
        user.standing(),
        [
            "1.1 hello passed",
            "1.2 opening todo",
            "1.3 skipped skipped",
            "1.4 stuck todo"
        ]
    );
    assert_eq!(user.read("exercises/week1/hello.rs"), "// my answer\n");
    let manifest = user.read("exercises/week1/Cargo.toml");
    assert!(manifest.contains("memchr") && !manifest.contains("itoa"));

    user.run(&["hint"])
        .exits(0)
        .says("stuck")
        .says("Hint 2 of 3");
    let progress: Value = serde_json::from_str(&user.read(".workbook/progress.json")).unwrap();
    assert_eq!(progress["lessons"]["gone"]["status"], "passed");
    assert_eq!(
        progress["missed_questions"],
        json!(["Who decides that a tool is called?"])
    );
    user.run(&["reset", "stuck", "--undo"]).exits(0);
    assert_eq!(user.read("exercises/week1/stuck.rs"), "// second try\n");
}

#[test]
fn a_newer_binary_brings_its_built_in_course_to_an_old_workspace() {
    let user = User::new();
    let records = WORKSPACE_JSON
        .replace("\"/home/learner/course\"", "null")
        .replace("week1", "level1")
        .replace("hello", "first-reply");
    user.write(".workbook/workspace.json", records);
    user.write("exercises/level1/first-reply.rs", "fn main() {}\n");
    user.run(&["list"])
        .exits(0)
        .says("first-reply has a new starter. You had not edited")
        .says("place-order is a new lesson")
        .says("stuck is no longer in the course");
    let course = workbook::course::Course::open(None).unwrap();
    for lesson in &course.lessons {
        let exercise = workbook::workspace::exercise_path(lesson);
        assert_eq!(user.read(exercise), lesson.starter.text);
    }
}

const GUIDED_ROOT: &str = r#"[workspace]
resolver = "3"
members = [
    "exercises/level1",
    "exercises/level9",
]

# Debug information would double the time from a save to its verdict. Turn it on for a debugger.
[profile.dev]
debug = false
"#;

const GUIDED_MANIFEST: &str = r#"[package]
name = "level9"
edition = "2024"
publish = false

[dependencies]
anyhow = "1"
tea-shop = { path = "../../course/tea-shop" }
itoa = "1"

[[bin]]
name = "greeting"
path = "greeting.rs"
"#;

const GUIDED_PROGRESS: &str = r#"{
  "format": 1,
  "lessons": {
    "first-reply": {
      "status": "passed",
      "hints_shown": 0
    },
    "greeting": {
      "status": "passed",
      "hints_shown": 0
    }
  }
}
"#;

/// The course is what that release's guide led to, with `author new level9/greeting`. Of the
/// workspace's built-in lessons and crates, one of each is here.
#[test]
fn the_first_guides_course_and_its_workspace_open_with_nothing_lost() {
    let user = User::new();
    let fixture = Path::new(REPOSITORY).join("tests/fixtures/first-release");
    for (path, bytes) in bytes_below(&fixture) {
        user.write(
            Path::new("course").join(path.strip_prefix(&fixture).unwrap()),
            bytes,
        );
    }
    user.write("course/.gitignore", "/target\n/mcp-workbook\n");
    let record = |path| {
        let hash = "0672ca277e280518";
        json!({ "path": path, "written_hash": hash, "starter_hash": hash, "removed": false })
    };
    let shop = r#"{ path = "../../course/tea-shop" }"#;
    let records = json!({
        "format": 1,
        "course": user.folder.join("course"),
        "fingerprint": "0.1.0-7ea45bac7cbac4ca",
        "lock_hash": "fc3e7675ef387edf",
        "packages": {
            "exercises/level1": { "serde_json": "\"1\"", "tea-shop": shop },
            "exercises/level9": { "anyhow": "\"1\"", "tea-shop": shop },
        },
        "exercises": {
            "first-reply": record("exercises/level1/first-reply.rs"),
            "greeting": record("exercises/level9/greeting.rs"),
        },
    });
    let work = [
        ("exercises/level1/first-reply.rs", "// my reply\n"),
        ("exercises/level9/greeting.rs", "// my greeting\r\n"),
        (".workbook/backups/greeting/1.rs", "// first try\n"),
        (".workbook/progress.json", GUIDED_PROGRESS),
        (".gitignore", "/target\n/.workbook/lock\n"),
    ];
    for (path, text) in work.into_iter().chain([
        (
            ".workbook/workspace.json",
            format!("{records:#}\n").as_str(),
        ),
        ("Cargo.toml", GUIDED_ROOT),
        ("exercises/level9/Cargo.toml", GUIDED_MANIFEST),
    ]) {
        user.write(format!("mcp-workbook/{path}"), text);
    }
    let published = bytes_below(&user.folder.join("course"));

    let standing = user.standing();
    let passed = Vec::from_iter(standing.iter().filter(|line| line.ends_with("passed")));
    assert_eq!(passed, ["1.1 first-reply passed", "9.1 greeting passed"]);
    let built_in = workbook::course::Course::open(None).unwrap();
    assert_eq!(standing.len(), built_in.lessons.len() + 1);
    for (path, text) in work {
        assert_eq!(user.read(format!("mcp-workbook/{path}")), text);
    }
    let manifest = user.read("mcp-workbook/exercises/level9/Cargo.toml");
    assert!(manifest.contains("itoa") && manifest.contains("path = \"greeting.rs\""));
    user.run(&["show", "9.1"])
        .exits(0)
        .says("Finish the tool `greet`");
    assert!(user.solution("greeting").contains("Hello, {}!"));
    assert!(published == bytes_below(&user.folder.join("course")));

    let course = workbook::course::Course::open(Some(&user.folder.join("course"))).unwrap();
    let greeting = course.lesson("greeting").unwrap();
    assert!(course.lint(greeting).is_empty());
    workbook::check::Snapshot::of(greeting).unwrap();
}
