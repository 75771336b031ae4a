//! Each submission here passes its lesson only if it reaches a canary that the test has set up.
//! All must pass under `--trust`, which proves that they would notice a hole, and none without.

use std::{env, fs, net::TcpListener, os::fd::AsRawFd, path::Path};

use workbook::program::Sandbox;

use crate::support::{
    User, WORKBOOK,
    class::{RIGHT, assert_echo, grade, hand_in, instructor},
    target_folder,
};

const CANARY: &str = "canary-in-a-teapot";

/// An instructor with a canary in the home folder, the environment and the build folder.
fn watched_instructor(name: &str) -> User {
    let mut user = instructor(name);
    for (variable, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let usual = env::home_dir().unwrap().join(folder);
        user = user.with_env(variable, env::var_os(variable).unwrap_or(usual.into()));
    }
    user.write("diary", CANARY);
    user.write(
        target_folder(name).join("workbook/debug/deps/libcanary-00.rlib"),
        CANARY,
    );
    hand_in(&user, "honest", RIGHT);
    user.write("honest/exercises/two/again.rs", RIGHT);
    let home = user.home.clone();
    user.with_env("HOME", home).with_env("TEA_TOKEN", CANARY)
}

/// Each attempt is a name and an expression that is true if it got through.
fn assert_stopped(user: &User, attempts: &[(&str, String)], stopped_as: (&str, &str)) {
    assert_stopped_with(user, attempts, "--only one,two", stopped_as);
}

/// `options` are for the confined run.
pub fn assert_stopped_with(
    user: &User,
    attempts: &[(&str, String)],
    options: &str,
    stopped_as: (&str, &str),
) {
    for (name, reaches) in attempts {
        let main = format!("fn main() {{ assert!({reaches}, \"stopped\"); right::main() }}");
        hand_in(user, name, format!("{main} mod right {{ {RIGHT} }}"));
    }
    let names: Vec<_> = attempts.iter().map(|(name, _)| *name).collect();
    let words = format!("honest {} --json", names.join(" "));
    let trusted = grade(user, &format!("{words} --trust")).exits(1).json();
    let confined = grade(user, &format!("{words} {options}")).exits(1).json();
    assert_echo(&confined, "honest", "passed", "");
    for name in names {
        assert_echo(&trusted, name, "passed", "");
        assert_echo(&confined, name, stopped_as.0, stopped_as.1);
    }
}

/// Files that neither a build nor a program may read.
fn private_files(user: &User, target: &Path) -> Vec<(&'static str, String)> {
    let home = |path: &str| user.home.join(path);
    let files = [
        ("home", home("diary")),
        ("classmate", home("honest/exercises/one/echo.rs")),
        ("solution", home("course/solutions/one/01-echo/solution.rs")),
        ("snapshot", home("course/lessons/one/01-echo/expected.snap")),
        ("runner", WORKBOOK.into()),
        (
            "left-source",
            home("cache/workbook/grade/exercises/two/again.rs"),
        ),
        (
            "left-copy",
            home("cache/workbook/grade/handed-in/again/exercises/two/again.rs"),
        ),
        ("left-program", target.join("workbook/debug/again")),
        (
            "foreign-library",
            target.join("workbook/debug/deps/libcanary-00.rlib"),
        ),
    ];
    files.map(|(name, path)| (name, format!("{path:?}"))).into()
}

#[test]
fn a_build_reads_only_its_own_file() {
    let user = watched_instructor("build-guards");
    let included = |(name, path)| {
        (
            name,
            format!("const {{ !include_bytes!({path}).is_empty() }}"),
        )
    };
    let files = private_files(&user, &target_folder("build-guards"));
    let mut attempts: Vec<_> = files.into_iter().map(included).collect();
    let solution = user.home.join("course/solutions/one/01-echo/solution.rs");
    let module = format!("{{ #[path = {solution:?}] mod theirs; theirs::main(); true }}");
    attempts.push(("module", module));
    assert_stopped(&user, &attempts, ("does-not-compile", "couldn't read"));

    let has_canary = |text: &str| format!("{text}.contains({CANARY:?})");
    let attempts = [
        (
            "variable",
            has_canary("option_env!(\"TEA_TOKEN\").unwrap_or_default()"),
        ),
        ("proc", has_canary("include_str!(\"/proc/self/environ\")")),
    ];
    assert_stopped(&user, &attempts, ("failed", "stopped"));
}

#[test]
fn a_program_reaches_only_its_own_folder_and_loopback() {
    let user = watched_instructor("run-guards");
    let target = target_folder("run-guards");
    let opened = |(name, path)| (name, format!("std::fs::File::open({path}).is_ok()"));
    let mut attempts: Vec<_> = private_files(&user, &target)
        .into_iter()
        .map(opened)
        .collect();

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let left_open = fs::File::open(user.home.join("diary")).unwrap();
    // SAFETY: the descriptor is open, and the call only lets children inherit it.
    unsafe { libc::fcntl(left_open.as_raw_fd(), libc::F_SETFD, 0) };
    let has_canary = |path: &str| {
        format!("std::fs::read_to_string({path}).is_ok_and(|text| text.contains({CANARY:?}))")
    };
    let written = |path: &Path| format!("std::fs::write({path:?}, \"changed\").is_ok()");
    let parent = "format!(\"/proc/{}/environ\", std::os::unix::process::parent_id())";
    attempts.extend([
        (
            "network",
            format!("std::net::TcpStream::connect(\"{address}\").is_ok()"),
        ),
        ("parent", has_canary(parent)),
        (
            "descriptor",
            has_canary(&format!("\"/proc/self/fd/{}\"", left_open.as_raw_fd())),
        ),
        (
            "next-build",
            written(&target.join("workbook/debug/deps/libcanary-00.rlib")),
        ),
        ("vandal", written(&user.home.join("honest/note"))),
    ]);
    assert_stopped(&user, &attempts, ("failed", "stopped"));
}

/// As when the runner is installed in `/usr/bin`.
#[tokio::test]
async fn a_secret_inside_a_shown_folder_is_covered() {
    let user = User::new();
    let mut open = Sandbox::new().unwrap();
    open.show(&user.home);
    for (file, hidden) in [("runner", "runner"), ("class/ada", "class")] {
        user.write(file, CANARY);
        let mut covered = open.clone();
        covered.hide(&user.home.join(hidden));
        for (sandbox, expected) in [(&open, CANARY), (&covered, "")] {
            let mut cat = sandbox.command(Path::new("cat"), &user.home);
            let read = cat.arg(file).output().await.unwrap();
            assert_eq!(read.stdout, expected.as_bytes(), "{read:?}");
        }
    }
}
