//! People copy the course's hosts, so none may hand a secret to the server that it starts.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::User;

#[test]
#[ignore = "builds on rmcp"]
fn no_starter_or_solution_hands_a_secret_to_its_server() {
    let user = User::with_sdk().in_workspace();
    let (spy, seen) = (user.folder.join("spy"), user.folder.join("seen"));
    user.write(&spy, format!("#!/bin/sh\nenv > '{}'\n", seen.display()));
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755)).unwrap();
    let start_spy = format!("Some({spy:?})");

    let list = user.run(&["list", "--json"]).exits(0).json();
    let mut hosts = 0;
    for lesson in list["lessons"].as_array().unwrap() {
        let id = lesson["id"].as_str().unwrap();
        let exercise = lesson["exercise"].as_str().unwrap();
        let starter = user.read(exercise);
        if !starter.contains("\"MCP_SERVER\"") {
            continue;
        }
        hosts += 1;
        for source in [starter, user.solution(id)] {
            let spying = source.replace(r#"env::var_os("MCP_SERVER")"#, &start_spy);
            user.write(exercise, spying);
            let ran = user.run(&["run", id]);
            assert!(seen.exists(), "{id} started no server: {ran:?}");
            let variables = user.read(&seen);
            fs::remove_file(&seen).unwrap();
            assert!(variables.contains("MCP_RECORD="), "{id} drops a setting");
            assert!(
                !variables.contains("OPENAI_API_KEY"),
                "{id} hands over the model's key"
            );
            // The server has no use for this one, so it stands for any other secret.
            assert!(!variables.contains("MCP_SERVER"), "{id} hands over all");
        }
    }
    assert!(hosts >= 4, "only {hosts} lessons start a server");
}
