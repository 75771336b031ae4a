//! An instructor's course: writing it, proving it, and the workspaces that follow it.

mod combining;
mod following;
mod format_1;
mod handing_out;
mod keeping;
mod languages;
mod mistakes;
mod places;
mod proofs;
mod renaming;
mod scaffold;
mod ties;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use crate::support::{Ran, User};

/// A server that needs no crate, so that it compiles in a moment.
const SOLUTION: &str = r##"fn main() {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let who = line.split(r#""who":""#).nth(1).and_then(|rest| rest.split('"').next());
        let text = format!("Hello, {}", who.unwrap_or_default());
        println!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"greeting":{{"text":"{text}"}}}}}}"#);
    }
}
"##;

const STARTER: &str = "fn main() {}\n";

const CHECK: &str = r#"title = "Hello"
program = "stdio-server"
hints = ["Say hello."]

[fresh]
who = "word"

[[step]]
name = "it greets"
id = 1
request = { method = "greet", params = { who = "{{fresh.who}}" } }
observe = ["$.result.greeting"]
"#;

const SNAPSHOT: &str = r#"---
source: check.toml
---
{
  "it greets": {
    "$.result.greeting": {
      "text": "Hello, {{fresh.who}}"
    }
  }
}
"#;

const HELLO: &str = "course/lessons/week1/01-hello";

/// A user whose folder holds `course`, with the one lesson `hello`.
fn instructor() -> User {
    let user = User::new();
    user.run(&["author", "init", "course", "--standalone"])
        .exits(0);
    user.write("course/lessons/week1/level.toml", "title = 'Week 1'\n");
    user.add_lesson("week1/01-hello");
    user
}

impl User {
    fn add_lesson(&self, folder: &str) {
        for (top, name, text) in [
            ("lessons", "lesson.md", "## Your task\n\nGreet.\n"),
            ("lessons", "starter.rs", STARTER),
            ("lessons", "check.toml", CHECK),
            ("lessons", "expected.snap", SNAPSHOT),
            ("solutions", "solution.rs", SOLUTION),
            (
                "solutions",
                "variants.toml",
                "starter_fails = 'it greets'\n",
            ),
        ] {
            self.write(format!("course/{top}/{folder}/{name}"), text);
        }
    }

    fn author(&self, args: &[&str]) -> Ran {
        self.run(&[&["author", "--course", "course"], args].concat())
    }

    fn rename(&self, from: &str, to: &str) {
        let to = self.folder.join(to);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::rename(self.folder.join(from), to).unwrap();
    }

    fn remove(&self, path: impl AsRef<Path>) {
        let path = self.folder.join(path);
        fs::remove_file(&path)
            .or_else(|_| fs::remove_dir_all(&path))
            .unwrap();
    }

    /// Every lesson as `POSITION ID STATUS`.
    fn standing(&self) -> Vec<String> {
        let list = self.run(&["list", "--json"]).exits(0).json();
        let line = |lesson: &serde_json::Value| {
            let parts = ["position", "id", "status"].map(|key| lesson[key].as_str().unwrap());
            parts.join(" ")
        };
        list["lessons"]
            .as_array()
            .unwrap()
            .iter()
            .map(line)
            .collect()
    }
}

fn bytes_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => files.extend(bytes_below(&path)),
            path => drop(files.insert(path.clone(), fs::read(path).unwrap())),
        }
    }
    files
}
