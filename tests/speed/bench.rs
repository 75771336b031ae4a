//! `cargo bench --bench speed`: the runner's times as ratios, and its memory. docs/speed.md has
//! the method.

#[path = "../support/mod.rs"]
mod support;

#[cfg(unix)]
mod editor;
#[cfg(unix)]
mod memory;
mod page;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use support::{REPOSITORY, Ran, User};

const ROUNDS: usize = 15;
const SLOW_ROUNDS: usize = 3;

/// Names for the command line, and the rows that they stand for.
const GROUPS: &[(&str, fn())] = &[
    ("course", whole_course),
    ("edit", edit_to_verdict),
    ("rustlings", against_rustlings),
    ("web", page::save_to_page),
    ("read", reading),
    ("scale", many_lessons),
    #[cfg(unix)]
    ("editor", editor::first_verdict),
    #[cfg(unix)]
    ("memory", memory::peaks),
];

/// Prepares one run, and returns the time that counts.
type Side<'a> = &'a dyn Fn() -> Duration;

fn time(commands: impl IntoIterator<Item = Command>) -> Duration {
    let start = Instant::now();
    for mut command in commands {
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
        assert!(status.unwrap().success(), "{command:?} failed");
    }
    start.elapsed()
}

fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}

/// The sides take turns, so that a change in the machine's load falls on both.
fn row(work: &str, against: &str, goal: f64, rounds: usize, ours: Side, theirs: Side) {
    let pair = |_| [ours, theirs].map(|side| side().as_secs_f64() * 1000.0);
    let pairs: Vec<_> = (0..=rounds).map(pair).skip(1).collect();
    let [ours, theirs] = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side]).collect()));
    let ratio = median(pairs.iter().map(|[ours, theirs]| ours / theirs).collect());
    let verdict = if ratio <= goal { "" } else { " (missed)" };
    println!(
        "| {work} | {ours:.0} ms | {against} | {theirs:.0} ms | {ratio:.2}× | {goal}×{verdict} |"
    );
}

/// Changes one line of `main`, so that the compiler has code to make and to link.
fn edit(path: &Path, source: &str) {
    let main = source.find("fn main(").unwrap();
    let body = main + source[main..].find("{\n").unwrap() + 1;
    let (before, after) = source.split_at(body);
    fs::write(
        path,
        format!(
            "{before} std::hint::black_box({}_u32);{after}",
            fastrand::u32(..)
        ),
    )
    .unwrap();
}

struct Exercise<'a> {
    user: &'a User,
    id: &'a str,
    level: String,
    path: PathBuf,
    solution: String,
}

impl<'a> Exercise<'a> {
    fn of(user: &'a User, id: &'a str) -> Self {
        Self {
            user,
            id,
            level: user.listed(id)["level"].as_str().unwrap().to_owned(),
            path: user.exercise(id),
            solution: user.solution(id),
        }
    }

    fn build(&self) -> Duration {
        let mut cargo = self.user.program("cargo");
        cargo.args(["build", "--package", &self.level, "--bin", self.id]);
        time([cargo])
    }

    fn edit_and_build(&self) -> Duration {
        edit(&self.path, &self.solution);
        self.build()
    }

    fn edit_and_check(&self) -> Duration {
        edit(&self.path, &self.solution);
        time([self.user.command(&["check", self.id])])
    }
}

fn against_rustlings() {
    let user = new_learner();
    let exercise = Exercise::of(&user, "first-reply");
    let rustlings = |folder: &Path, args: &[&str]| {
        let mut command = Command::new("rustlings");
        command
            .args(args)
            .current_dir(folder)
            .stdin(Stdio::null())
            .env_remove("CARGO_TARGET_DIR");
        command
    };
    let home = &exercise.user.home;
    let started = rustlings(home, &["init"]).output();
    Ran::from(started.expect("install it with `cargo install rustlings@6.5.0 --locked`")).exits(0);
    let folder = home.join("rustlings");
    let theirs = || {
        let source = "fn main() {\n    let x = 5;\n    println!(\"x has the value {x}\");\n}\n";
        edit(&folder.join("exercises/01_variables/variables1.rs"), source);
        time([rustlings(&folder, &["run", "variables1"])])
    };
    let (work, against) = (
        "Edit, then `check first-reply`",
        "Edit, then `rustlings run variables1`",
    );
    row(
        work,
        against,
        0.8,
        ROUNDS,
        &|| exercise.edit_and_check(),
        &theirs,
    );
}

/// A learner whose course, on disk, is one real lesson many times over.
fn learner_with(lessons: usize) -> User {
    let user = User::new();
    user.write("course/lessons/course.toml", "standalone = true");
    for number in 0..lessons {
        let level = format!("level{}", number / 6 + 1);
        user.write(
            format!("course/lessons/{level}/level.toml"),
            "title = 'A level'",
        );
        for top in ["lessons", "solutions"] {
            for file in fs::read_dir(format!("{REPOSITORY}/{top}/level2/03-place-order"))
                .unwrap()
                .flatten()
            {
                let folder = PathBuf::from(format!("course/{top}/{level}/{number}-lesson{number}"));
                user.write(
                    folder.join(file.file_name()),
                    fs::read(file.path()).unwrap(),
                );
            }
        }
    }
    user.run(&["init", "--course", "course"]).exits(0);
    user
}

/// As `du` counts, since cargo makes many hard links.
fn megabytes(folder: &Path) -> u64 {
    let said = Ran::of(Command::new("du").arg("-sk").arg(folder))
        .exits(0)
        .stdout;
    said.split_whitespace()
        .next()
        .unwrap()
        .parse::<u64>()
        .unwrap()
        * 1024
        / 1_000_000
}

/// In a new workspace, which has its own target folder.
fn new_learner() -> User {
    let mut user = User::new().in_workspace();
    user.env.push(("CARGO_TARGET_DIR".into(), None));
    user
}

fn whole_course() {
    let user = new_learner();
    let list = user.run(&["list", "--json"]).json();
    let ids: Vec<_> = list["lessons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|lesson| lesson["id"].as_str().unwrap())
        .collect();
    ids.iter().for_each(|id| user.solve(id));
    let start = Instant::now();
    user.run(&["check", "--all"]).exits(0);
    let (seconds, megabytes) = (start.elapsed().as_secs(), megabytes(&user.folder));
    println!("| `check --all` from cold, which leaves {megabytes} MB | {seconds} s | | | | |");
    let all = || time([user.command(&["check", "--all"])]);
    let one_by_one = || time(ids.iter().map(|id| user.command(&["check", id])));
    row(
        "`check --all`, nothing changed",
        "The lessons one by one",
        0.6,
        SLOW_ROUNDS,
        &all,
        &one_by_one,
    );
}

fn edit_to_verdict() {
    let user = new_learner();
    for (id, goal) in [("first-reply", 1.25), ("place-order", 1.1), ("cart", 1.25)] {
        let exercise = Exercise::of(&user, id);
        let work = format!("Edit, then `check {id}`");
        row(
            &work,
            "Edit, then `cargo build`",
            goal,
            ROUNDS,
            &|| exercise.edit_and_check(),
            &|| exercise.edit_and_build(),
        );
    }
}

fn reading() {
    let user = new_learner();
    let first = Exercise::of(&user, "first-reply");
    for args in [
        &["list"][..],
        &["show", "place-order"],
        &["show-solution", "place-order"],
    ] {
        let work = format!("`{}`", args[0]);
        row(
            &work,
            "`cargo build` with nothing to do",
            0.5,
            ROUNDS,
            &|| time([user.command(args)]),
            &|| first.build(),
        );
    }
}

fn many_lessons() {
    let [many, few] = [420, 42].map(learner_with);
    let list = |user: &User| time([user.command(&["list"])]);
    row(
        "`list` with 420 lessons",
        "`list` with 42",
        10.0,
        ROUNDS,
        &|| list(&many),
        &|| list(&few),
    );
}

fn main() {
    #[cfg(unix)]
    if let Ok(count) = std::env::var(memory::TOOL_COUNT) {
        return memory::serve(count.parse().unwrap());
    }
    // Cargo adds `--bench`.
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!(
            "There are no rows called `{unknown}`. Choose from: {}.",
            names.join(", ")
        );
        std::process::exit(2);
    }
    println!("| Work | Time | Against | Time | Ratio | Goal |\n|---|---|---|---|---|---|");
    for (name, rows) in GROUPS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            rows();
        }
    }
}
