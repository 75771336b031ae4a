//! Steps that signal a replica, lose a reply, or read a structured log.

use serde_json::{Value, json};

use crate::support::{Ran, User};

const LIST: &str = "request = { method = 'tools/list' }";

/// Checks the fixture, on two replicas, against these steps.
fn check(user: &User, steps: &[(&str, &str)], expected: Value) -> Ran {
    let folder = "../course/lessons/level1/01-brew";
    let mut script = "title = 'T'\nprogram = 'http-server'\nreplicas = 2\n\
        startup_timeout = 900\ntimeout = 900\n"
        .to_owned();
    for (name, keys) in steps {
        script += &format!("[[step]]\nname = '{name}'\n{keys}\n");
    }
    user.write(format!("{folder}/check.toml"), script);
    let snapshot = format!("---\nsource: check.toml\n---\n{expected}\n");
    user.write(format!("{folder}/expected.snap"), snapshot);
    user.run(&["check", "brew"])
}

fn learner() -> User {
    let user = User::of_tiny_course();
    user.write(
        "exercises/level1/brew.rs",
        include_str!("../fixtures/replica.rs"),
    );
    user
}

#[test]
fn a_signalled_replica_leaves_the_proxy_and_its_end_is_seen() {
    let user = learner();
    let both = format!("{LIST}\ntimes = 2\nobserve = ['$.replies[*].outcome']");
    let steps = [
        (
            "term",
            "signal = { replica = 1, name = 'TERM' }\nobserve = ['$.listening']",
        ),
        ("rest", &both),
        ("end", "await_exit = 1\nobserve = ['$.exit']"),
        ("int", "signal = { replica = 2, name = 'INT' }"),
        ("death", "await_exit = 2\nobserve = ['$.exit']"),
    ];
    let expected = json!({
        "term": { "$.listening": false },
        "rest": { "$.replies[*].outcome": ["result", "result"] },
        "end": { "$.exit": 7 },
        "death": { "$.exit": "signal: 2 (SIGINT)" },
    });
    check(&user, &steps, expected).exits(0);

    let unasked = [("end", "await_exit = 2\ntimeout = 0.1")];
    check(&user, &unasked, json!({}))
        .exits(1)
        .says("for replica 2 to exit");

    for (keys, complaint) in [
        (
            "signal = { replica = 3, name = 'TERM' }",
            "there is no replica 3",
        ),
        (
            "signal = { replica = 1, name = 'HUP' }",
            "one of: TERM, INT",
        ),
        ("await_exit = 0", "there is no replica 0"),
        (
            "restart = true\nlose_reply = true",
            "`lose_reply` does not go with",
        ),
        ("restart = true\nlogged = '$.log[?'", "bad path"),
    ] {
        check(&user, &[("it", keys)], json!({}))
            .exits(2)
            .says(complaint);
    }
}

#[test]
fn a_lost_reply_was_acted_on_and_the_request_goes_to_the_next_replica() {
    let user = learner();
    let keys = format!(
        "{LIST}\nlose_reply = true\nlogged = '$.log[1]'\n\
         observe = ['$.lost.result.count', '$.result.count', '$.log[*].count',\n\
         {{ path = '$..process', as = 'distinct', label = 'processes' }},\n\
         {{ path = '$..id', as = 'distinct', label = 'ids' }}]"
    );
    let expected = |second: u8| {
        json!({ "it": {
            "$.lost.result.count": 1,
            "$.result.count": second,
            "$.log[*].count": [1, 2],
            "processes": 2,
            "ids": 2,
        }})
    };
    check(&user, &[("it", &keys)], expected(2)).exits(0);
    let failed = check(&user, &[("it", &keys)], expected(1));
    failed.exits(1).says("lost this reply on purpose");
}
