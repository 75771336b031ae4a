//! A client's runs, in an order that it cannot foresee.

use serde_json::{Value, json};

use crate::support::{Ran, User};

const RUNS: &str = "abcdefghijkl";

/// Notes each run in the file `ORDER`, and fails those that `FAILS` names.
const CLIENT: &str = r#"use std::{env, fs};
fn main() {
    let (name, order) = (env::args().nth(1).unwrap(), env::var("ORDER").unwrap());
    fs::write(&order, fs::read_to_string(&order).unwrap() + &name).unwrap();
    eprintln!("this was run {name}");
    std::process::exit(env::var("FAILS").unwrap().contains(&name).into())
}"#;

/// What the check said, and the order of its runs.
fn check(user: &User, program: &str, fails: &str) -> (Ran, String) {
    let (folder, order) = ("../course/lessons/level1/01-brew", user.home.join("order"));
    let mut script = format!(
        "title = 'T'\nprogram = '{program}'\nshuffle = true\ntimeout = 900\n\
         env = {{ ORDER = '{}', FAILS = '{fails}' }}\n",
        order.display()
    );
    let mut expected = Value::Null;
    for name in RUNS.chars() {
        script += &format!(
            "[[step]]\nname = 'run {name}'\nrun.args = ['{name}']\nobserve = ['$.exit']\n"
        );
        expected[format!("run {name}")] = json!({ "$.exit": 0 });
    }
    user.write(format!("{folder}/check.toml"), script);
    let snapshot = format!("---\nsource: check.toml\n---\n{expected}\n");
    user.write(format!("{folder}/expected.snap"), snapshot);
    user.write(&order, "");
    (user.run(&["check", "brew"]), user.read(order))
}

#[test]
fn the_order_follows_the_exercise_and_the_verdict_follows_the_script() {
    let user = User::of_tiny_course();
    user.write("exercises/level1/brew.rs", CLIENT);
    let (ran, order) = check(&user, "client", "");
    ran.exits(0);
    let mut sorted: Vec<_> = order.chars().collect();
    sorted.sort_unstable();
    assert_eq!(String::from_iter(sorted), RUNS);
    assert_ne!(order, RUNS);
    assert_eq!(check(&user, "client", "").1, order);

    // In some of these a later failure is met first, or an earlier run comes after the failure.
    for first in 1..RUNS.len() {
        let (ran, played) = check(&user, "client", &RUNS[first..]);
        let name = &RUNS[first..=first];
        ran.exits(1)
            .says(&format!("(in the step: run {name})"))
            .says(&format!("this was run {name}"));
        assert!(RUNS[..first].chars().all(|run| played.contains(run)));
    }

    user.write("exercises/level1/brew.rs", format!("{CLIENT}\n// Edited."));
    assert_ne!(check(&user, "client", "").1, order);

    let (ran, _) = check(&user, "stdio-server", "");
    ran.exits(2).says("cannot be played in any order");
}
