//! An instructor with a tiny course, whose exercises need no crates and compile in a moment.

use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
};

use serde_json::Value;
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{Ran, User, course::children, target_folder};

/// Passes either lesson.
pub const RIGHT: &str = r#"pub fn main() { println!("{}", std::env::args().nth(1).unwrap()); }"#;
pub const STARTER: &str = "fn main() { panic!(\"no tea\") }\n";
pub const STEP: &str = "the word comes back";

const CHECK: &str = r#"title = "Say it back"
program = "client"
hints = ["Print the argument."]

[fresh]
word = "word"

[[step]]
name = "the word comes back"
run = { args = ["{{fresh.word}}"] }
observe = ["$.lines[0]"]
"#;

const SNAPSHOT: &str = r#"---
source: check.toml
---
{ "the word comes back": { "$.lines[0]": "{{fresh.word}}" } }
"#;

/// Has `course`, with the lessons `one/echo` and `two/again`, and builds in a folder called `name`.
pub fn instructor(name: &str) -> User {
    let user = User::new();
    let cache = user.home.join("cache");
    let user = user
        .with_env("XDG_CACHE_HOME", cache)
        .with_env("CARGO_TARGET_DIR", target_folder(name));
    user.write("course/lessons/course.toml", "standalone = true");
    for (level, lesson) in [("one", "echo"), ("two", "again")] {
        let texts = "title = \"A level\"\nsummary = \"Before.\"\nrecap = \"After.\"";
        user.write(format!("course/lessons/{level}/level.toml"), texts);
        for (file, text) in [
            ("lesson.md", "## Your task\n\nPrint the argument.\n"),
            ("starter.rs", STARTER),
            ("check.toml", CHECK),
            ("expected.snap", SNAPSHOT),
        ] {
            user.write(format!("course/lessons/{level}/01-{lesson}/{file}"), text);
        }
        let solution = format!("course/solutions/{level}/01-{lesson}/solution.rs");
        user.write(solution, RIGHT);
    }
    user
}

pub fn hand_in(user: &User, learner: &str, echo: impl AsRef<[u8]>) {
    user.write(format!("{learner}/exercises/one/echo.rs"), echo);
}

/// Grades on the tiny course. `words` are separated by spaces.
pub fn grade(user: &User, words: &str) -> Ran {
    let words: Vec<_> = words.split(' ').collect();
    user.run(&[&["grade", "--course", "course"], &words[..]].concat())
}

/// From `grade --json`.
#[track_caller]
pub fn mark<'a>(class: &'a Value, learner: &str, lesson: &str) -> &'a Value {
    let find = |list: &'a Value, key: &str, name: &str| {
        let found = list.as_array().unwrap().iter().find(|one| one[key] == name);
        found.unwrap_or_else(|| panic!("no {name} in {class:#}"))
    };
    let learner = find(&class["learners"], "name", learner);
    find(&learner["lessons"], "id", lesson)
}

#[track_caller]
pub fn assert_echo(class: &Value, learner: &str, status: &str, words: &str) {
    let mark = mark(class, learner, "echo");
    assert_eq!(mark["status"], status, "{learner}: {mark:#}");
    let report = mark["report"].as_str().unwrap_or_default();
    assert!(report.contains(words), "{learner}: {mark:#}");
}

/// Each learner's name and the status of their `echo`, a line each.
pub fn echo_statuses(class: &Value) -> String {
    let line = |learner: &Value| {
        let name = learner["name"].as_str().unwrap();
        let status = mark(class, name, "echo")["status"].as_str().unwrap();
        format!("{name}: {status}\n")
    };
    class["learners"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

pub fn zipped<B: AsRef<[u8]>>(files: &[(impl AsRef<str>, B)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let options = SimpleFileOptions::default().compression_level(Some(1));
        zip.start_file(name.as_ref(), options).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Every file below a folder, by its path from there.
pub fn contents(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut files = Vec::new();
    for path in children(folder) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            let inside = contents(&path).into_iter();
            files.extend(inside.map(|(rest, bytes)| (format!("{name}/{rest}"), bytes)));
        } else {
            files.push((name.to_owned(), fs::read(&path).unwrap()));
        }
    }
    files
}
