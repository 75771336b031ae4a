//! Exported projects build and pass their own tests, once their workspace is gone.

mod support;

use std::fs;

use support::{Ran, User, course::lessons, target_folder};

/// Exports a solution, and deletes the workspace. `user` is then in the project.
fn exported(mut user: User, lesson: &str) -> User {
    let workspace = user.folder.clone();
    user.run(&["export", lesson, "../project"]).exits(0);
    user.folder = user.home.join("project");
    fs::remove_dir_all(workspace).unwrap();
    user
}

/// In the folder where checks build, which has the same crates already.
fn cargo(user: &User, args: &[&str]) -> Ran {
    let mut cargo = user.program("cargo");
    cargo.env("CARGO_TARGET_DIR", target_folder("sdk").join("workbook"));
    Ran::of(cargo.args(args).arg("--locked"))
}

fn passes(user: &User) -> Ran {
    // By itself first, since the tests' crates could make up for a missing one.
    cargo(user, &["build"]).exits(0);
    cargo(user, &["test"]).exits(0).never_says("warning:")
}

fn solved(lesson: &str) -> User {
    solved_with(lesson, "")
}

/// Naming a crate keeps it, and so keeps the features with which rmcp is already compiled.
fn solved_with(lesson: &str, more: &str) -> User {
    let user = User::with_sdk().in_workspace();
    user.write(user.exercise(lesson), user.solution(lesson) + more);
    exported(user, lesson)
}

#[test]
fn every_solution_exports() {
    let user = User::new().in_workspace();
    for lesson in lessons() {
        user.solve(&lesson.id);
        let folder = format!("../{}", lesson.id);
        let ran = user.run(&["export", &lesson.id, &folder]).exits(0);
        ran.never_says("the workspace's path");
        assert!(user.read(folder + "/tests/talk.rs").contains("#[test]"));
    }
}

#[test]
#[ignore = "it builds every lesson twice"]
fn every_solution_passes_its_tests() {
    let only = std::env::var("WORKBOOK_TEST_LESSONS").unwrap_or_default();
    let is_wanted = |name: &String| only.is_empty() || only.split(',').any(|one| one == name);
    for lesson in lessons() {
        if is_wanted(&lesson.id) || is_wanted(&lesson.level) {
            println!("{}", lesson.id);
            passes(&solved(&lesson.id));
        }
    }
}

#[test]
fn a_server_by_hand_passes_until_it_is_broken() {
    let user = solved("call-tool");
    passes(&user).says("a_tool_can_be_called ... ok");
    let code = user.read("src/main.rs");
    user.write(
        "src/main.rs",
        code.replace("\"tools/call\"", "\"tools/run\""),
    );
    let ran = cargo(&user, &["test"]).exits(101);
    ran.says("a_tool_can_be_called ... FAILED");
}

#[test]
fn an_sdk_server_on_stdio() {
    let user = solved_with("place-order", "use percent_encoding as _;");
    passes(&user).says("a_tool_can_be_called ... ok");
}

#[test]
fn an_http_server_that_wants_a_token_from_its_environment() {
    passes(&solved("user-session"))
        .says("it_refuses_a_request_without_a_token ... ok")
        .says("it_shakes_hands_with_a_legacy_host ... ok")
        .says("a_tool_can_be_called ... ok");
}

#[test]
fn a_client_on_http() {
    passes(&solved("bare-post")).says("it_runs_to_its_end ... ok");
}

#[test]
fn an_agent_with_a_stdio_server() {
    let user = solved_with("agent-loop", "use axum as _;");
    passes(&user).says("it_runs_to_its_end ... ok");
}

#[test]
fn an_instructors_lesson_with_the_learners_modules_and_crates() {
    let mut user = User::of_tiny_course();
    user.write("exercises/level2/cups/mod.rs", "pub mod size;");
    let size = "pub const LARGE: &str = include_str!(\"../../sizes.txt\");";
    user.write("exercises/level2/cups/size.rs", size);
    user.write("exercises/sizes.txt", "700");
    let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n");
    let needs_fire = "[dependencies]\nfire = { path = '../stove' }";
    user.write("../kettle/Cargo.toml", package("kettle") + needs_fire);
    user.write("../kettle/src/lib.rs", "pub use fire::HEAT;");
    user.write("../stove/Cargo.toml", package("fire"));
    user.write("../stove/src/lib.rs", "pub const HEAT: u32 = 700;");
    user.edit(
        "exercises/level2/Cargo.toml",
        "[dependencies]",
        "[dependencies]\nmemchr = '2'\nkettle = { path = '../../../kettle' }",
    );
    user.write(
        "exercises/level2/serve.rs",
        "mod cups;\nfn main() {
            assert_eq!(itoa::Buffer::new().format(kettle::HEAT), cups::size::LARGE);
            assert_eq!(memchr::memchr(b'a', b\"tea\"), Some(2));
        }",
    );
    user = exported(user, "serve");
    for folder in ["kettle", "stove", "course"] {
        fs::remove_dir_all(user.home.join(folder)).unwrap();
    }
    passes(&user).says("it_ends_when_its_input_does ... ok");
}
