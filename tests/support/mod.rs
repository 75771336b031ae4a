//! Drives the real binary as a user would, in a folder of its own.

#![allow(dead_code, reason = "each test program uses its own part of this")]

pub mod class;
pub mod course;
pub mod forms;
pub mod mistakes;
pub mod terminal;
pub mod tiny;
pub mod web;

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Once,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

pub const WORKBOOK: &str = env!("CARGO_BIN_EXE_workbook");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Only a test that is failing waits so long.
const PATIENCE: Duration = Duration::from_secs(60);
/// For a first build of rmcp, behind other tests' builds.
const BUILD_PATIENCE: Duration = Duration::from_secs(900);

/// Tests share their builds. Those that need only level 1's crates have a folder apart, so that
/// they do not queue behind rmcp.
pub fn target_folder(name: &str) -> PathBuf {
    let base = env::var_os("WORKBOOK_TEST_TARGETS").unwrap_or(env!("CARGO_TARGET_TMPDIR").into());
    Path::new(&base).join(name)
}

/// A program in tests/fixtures, which Cargo.toml lists as an example.
pub fn fixture(name: &str) -> String {
    static BUILT: Once = Once::new();
    BUILT.call_once(build_examples);
    let path = Path::new(WORKBOOK).with_file_name("examples").join(name);
    path.with_extension(env::consts::EXE_EXTENSION)
        .display()
        .to_string()
}

/// `cargo test` builds them only when it is given no filter.
fn build_examples() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--examples", "--target-dir"])
        .arg(target);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Cargo sets these for a test. ring's build script watches them, and would be run again.
    for (name, _) in env::vars_os() {
        let prefixes = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
        if prefixes
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            cargo.env_remove(name);
        }
    }
    Ran::of(cargo.current_dir(REPOSITORY)).exits(0);
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[cfg(unix)]
pub fn is_running(process: u32) -> bool {
    let listed = fs::read_to_string(format!("/proc/{process}/stat"));
    let is_zombie = listed.is_ok_and(|stat| stat.contains(") Z "));
    // SAFETY: signal 0 only asks whether the process exists.
    !is_zombie && unsafe { libc::kill(process.cast_signed(), 0) } == 0
}

/// A user with an empty folder.
pub struct User {
    pub home: PathBuf,
    /// Where commands run.
    pub folder: PathBuf,
    pub env: Vec<(OsString, Option<OsString>)>,
    _home: TempDir,
}

impl User {
    /// For tests that build nothing, or only level 1.
    pub fn new() -> Self {
        let temporary = TempDir::new().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        let unset = ["NO_COLOR", "CLICOLOR_FORCE", "COLUMNS", "OPENAI_BASE_URL"];
        let user = Self {
            folder: home.clone(),
            home,
            env: unset.map(|name| (name.into(), None)).into(),
            _home: temporary,
        };
        // Tests compete for the cores, so a build that is slow proves nothing.
        user.with_env("WORKBOOK_BUILD_TIMEOUT", "300")
            .with_env("CARGO_TARGET_DIR", target_folder("plain"))
    }

    /// For tests that build lessons on rmcp.
    pub fn with_sdk() -> Self {
        Self::new().with_env("CARGO_TARGET_DIR", target_folder("sdk"))
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), Some(value.as_ref().into())));
        self
    }

    /// Creates `mcp-workbook` and moves into it.
    pub fn in_workspace(mut self) -> Self {
        self.run(&["init"]).exits(0);
        self.folder.push("mcp-workbook");
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(WORKBOOK);
        command.args(args);
        command
    }

    /// Any program, in the user's folder and environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null());
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes a shell script into the user's home, and returns its path. It starts in any folder,
    /// and `$home` is set.
    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        use std::os::unix::fs::PermissionsExt;

        let path = self.home.join(name);
        self.write(
            &path,
            format!("#!/bin/sh\nhome=$(dirname \"$0\")\n{body}\n"),
        );
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.folder.join(path)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, path: impl AsRef<Path>, old: &str, new: &str) {
        let text = self.read(&path);
        assert!(text.contains(old), "no {old:?} in\n{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// A lesson's entry in `list --json`.
    pub fn listed(&self, lesson: &str) -> Value {
        let list = self.run(&["list", "--json"]).exits(0).json();
        let mut lessons = list["lessons"].as_array().unwrap().iter();
        lessons.find(|entry| entry["id"] == lesson).unwrap().clone()
    }

    pub fn exercise(&self, lesson: &str) -> PathBuf {
        self.listed(lesson)["exercise"].as_str().unwrap().into()
    }

    pub fn solution(&self, lesson: &str) -> String {
        self.run(&["show-solution", lesson, "--raw"])
            .exits(0)
            .stdout
    }

    pub fn solve(&self, lesson: &str) {
        self.write(self.exercise(lesson), self.solution(lesson));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream, wherever the lines were wrapped.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.flowed().contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.flowed().contains(text),
            "{text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    fn flowed(&self) -> String {
        let words = self
            .stdout
            .split_whitespace()
            .chain(self.stderr.split_whitespace());
        words.collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|why| panic!("{why}\n{}\n{}", self.stdout, self.stderr))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// A port that refuses connections, and that no other socket gets while this one is kept.
pub fn closed_port() -> tokio::net::TcpSocket {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}
