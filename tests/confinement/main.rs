//! `grade` under bubblewrap. It needs more than Rust, so it runs only when it is named:
//! `cargo test --test confinement`. Without a working bubblewrap, it fails.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod guards;
mod record;
mod term;
mod totals;

use std::{fs, process::Stdio};

use support::{
    User,
    class::{RIGHT, assert_echo, grade, hand_in, instructor, mark},
    target_folder, wait_until,
};

const ENDLESS_BUILD: &str =
    "#![allow(long_running_const_eval)] const _: () = loop {}; fn main() {}";
const ENDLESS_RUN: &str = "fn main() { loop { std::thread::park() } }";

#[test]
fn every_kind_of_lesson_is_graded_confined() {
    let user = User::with_sdk();
    let cache = user.home.join("cache");
    let user = user.with_env("XDG_CACHE_HOME", cache);
    user.run(&["init", "starter"]).exits(0);
    // Stdio; HTTP, with replicas that share a file; an HTTP client; an agent with a stdio server;
    // a server with files and links in its folder.
    for (level, lesson) in [
        ("level2", "place-order"),
        ("level6", "replicas"),
        ("level5", "bare-post"),
        ("level7", "agent-loop"),
        ("level9", "serve-files"),
    ] {
        let path = format!("solver/exercises/{level}/{lesson}.rs");
        user.write(path, user.solution(lesson));
        let ran = user.run(&["grade", "solver", "starter", "--only", lesson, "--json"]);
        let class = ran.exits(1).json();
        assert_eq!(class["confined"], true);
        assert_eq!(
            mark(&class, "solver", lesson)["status"],
            "passed",
            "{class:#}"
        );
        assert_eq!(
            mark(&class, "starter", lesson)["status"],
            "failed",
            "{class:#}"
        );
    }
}

#[test]
fn a_lessons_signal_reaches_the_confined_program() {
    let user = instructor("confined-signal");
    let lesson = "course/lessons/one/01-echo";
    let script = "title = 'T'\nprogram = 'http-server'\nstartup_timeout = 900\ntimeout = 900\n\
        [[step]]\nname = 'term'\nsignal = { replica = 1, name = 'TERM' }\n\
        [[step]]\nname = 'end'\nawait_exit = 1\nobserve = ['$.exit']";
    user.write(format!("{lesson}/check.toml"), script);
    let snapshot = "---\nsource: check.toml\n---\n{ \"end\": { \"$.exit\": 7 } }\n";
    user.write(format!("{lesson}/expected.snap"), snapshot);
    hand_in(&user, "ada", include_str!("../fixtures/replica.rs"));
    let class = grade(&user, "ada --only echo --json").exits(0).json();
    assert_eq!(class["confined"], true);
    assert_echo(&class, "ada", "passed", "");
}

#[test]
fn what_never_ends_fails_alone() {
    let user = instructor("limits");
    hand_in(&user, "endless-build", ENDLESS_BUILD);
    hand_in(&user, "endless-run", ENDLESS_RUN);
    let greedy = "fn main() { std::hint::black_box(Vec::<u8>::with_capacity(5 << 30)); }";
    hand_in(&user, "greedy", greedy);
    hand_in(&user, "right", RIGHT);
    let words = "endless-run endless-build greedy right --only echo --build-timeout 15 --json";
    let class = grade(&user, words).exits(1).json();
    assert_echo(
        &class,
        "endless-build",
        "does-not-compile",
        "took more than 15 s",
    );
    assert_echo(&class, "endless-run", "failed", "the client to finish");
    assert_echo(&class, "greedy", "failed", "memory allocation");
    assert_echo(&class, "right", "passed", "");
}

#[test]
fn a_signal_empties_every_sandbox() {
    let user = instructor("signalled");
    let target = target_folder("signalled").display().to_string();
    let is_running = |program: &str| {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut lines =
            processes.flat_map(|process| fs::read_to_string(process.path().join("cmdline")));
        lines.any(|line| {
            line.contains(&target) && line.split('\0').next().unwrap().ends_with(program)
        })
    };
    // One learner's program hangs while the next one's compiler spins.
    let check = "course/lessons/one/01-echo/check.toml";
    user.write(check, format!("timeout = 3600\n{}", user.read(check)));
    hand_in(&user, "second", ENDLESS_BUILD);
    hand_in(&user, "first", ENDLESS_RUN);
    let mut command = user.command(&["grade", "first", "second", "--course", "course"]);
    command.args(["--only", "echo", "--build-timeout", "3600"]);
    let mut grader = command.stdout(Stdio::null()).spawn().unwrap();
    wait_until("both run", || is_running("/echo") && is_running("/rustc"));
    // SAFETY: this call takes plain integers.
    unsafe { libc::kill(grader.id().cast_signed(), libc::SIGTERM) };
    assert_eq!(grader.wait().unwrap().code(), Some(128 + libc::SIGTERM));
    wait_until("nothing is left", || !is_running(""));
}
