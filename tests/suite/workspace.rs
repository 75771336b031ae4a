//! The learner's files, wherever they are kept and whatever happens to them.

use std::{
    fs::{self, File},
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use crate::support::{REPOSITORY, Ran, User, closed_port};

const EXERCISE: &str = "exercises/level1/first-reply.rs";
const PROGRESS: &str = ".workbook/progress.json";

fn learner() -> User {
    User::new().in_workspace()
}

#[test]
fn next_creates_a_workspace_and_moves_on_after_a_pass() {
    let user = User::new();
    user.run(&["next"])
        .exits(0)
        .says("Created the workspace")
        .says("1.1 first-reply");
    let starter = fs::read_to_string(user.exercise("first-reply")).unwrap();
    user.write(user.exercise("first-reply"), starter + "// an edit\n");
    user.run(&["next"])
        .exits(1)
        .says("✗ 1.1 first-reply")
        .never_says("Created");
    user.solve("first-reply");
    user.run(&["next"])
        .exits(0)
        .says("✓ 1.1 first-reply")
        .says("1.2 errors-and-silence");
    user.run(&["next", "--skip"])
        .exits(0)
        .says("1.3 list-tools");
    let statuses = ["first-reply", "errors-and-silence", "list-tools"]
        .map(|id| user.listed(id)["status"].clone());
    assert_eq!(statuses, ["passed", "skipped", "todo"]);
}

#[test]
fn a_cold_level_1_check_compiles_neither_rmcp_nor_tokio() {
    let user = learner().with_env("CARGO_TARGET_DIR", "");
    user.solve("first-reply");
    user.run(&["check"])
        .exits(0)
        .says("Building the dependencies");
    let built = fs::read_dir(user.folder.join("target/workbook/debug/deps")).unwrap();
    let built: String = built
        .map(|file| file.unwrap().file_name().into_string().unwrap() + " ")
        .collect();
    assert!(
        built.contains("serde_json") && !built.contains("rmcp") && !built.contains("tokio"),
        "{built}"
    );
}

#[test]
fn only_the_latest_compiler_caches_are_kept() {
    let user = learner().with_env("CARGO_TARGET_DIR", "");
    for number in 0..30 {
        user.write(
            format!("target/workbook/debug/incremental/old_{number}/cache"),
            "",
        );
    }
    user.run(&["check"]).exits(1);
    let kept = fs::read_dir(user.folder.join("target/workbook/debug/incremental")).unwrap();
    let kept: Vec<_> = kept
        .map(|cache| cache.unwrap().file_name().into_string().unwrap())
        .collect();
    assert_eq!(kept.len(), 8);
    assert!(
        kept.iter().any(|name| name.starts_with("first_reply-")),
        "{kept:?}"
    );
}

#[test]
fn cargo_keeps_the_shipped_versions_and_resolves_rmcp_once_for_levels_2_to_4() {
    let user = learner();
    let tree = |level| {
        let mut cargo = Command::new("cargo");
        cargo.args([
            "tree",
            "--prefix=none",
            "--format={p} {f}",
            "--package",
            level,
        ]);
        let tree = Ran::of(cargo.current_dir(&user.folder)).exits(0).stdout;
        tree.split_once('\n').unwrap().1.to_owned()
    };
    let second = tree("level2");
    assert!(second.contains("rmcp v3"));
    assert_eq!([tree("level3"), tree("level4")], [second.clone(), second]);
    let shipped = fs::read_to_string(format!("{REPOSITORY}/lessons/exercises.lock")).unwrap();
    for checksum in user
        .read("Cargo.lock")
        .lines()
        .filter(|line| line.starts_with("checksum"))
    {
        assert!(
            shipped.contains(checksum),
            "lessons/exercises.lock is out of date"
        );
    }
}

#[test]
fn it_works_in_an_odd_path_inside_another_workspace_from_a_sub_folder() {
    let mut user = User::new();
    let outer = "[workspace]\nmembers = [\"*/*\"]\n";
    user.write("Cargo.toml", outer);
    user.run(&["init", "my 紅茶 projects/café"])
        .exits(0)
        .says("cd 'my 紅茶 projects/café'");
    user.folder.push("my 紅茶 projects/café/exercises/level1");
    user.write(
        "first-reply.rs",
        format!(
            "\u{feff}{}",
            user.solution("first-reply").replace('\n', "\r\n")
        ),
    );
    for dropping in [
        ".#first-reply.rs",
        "first-reply.rs~",
        ".first-reply.rs.swp",
        "#x.rs#",
    ] {
        user.write(dropping, b"\xff not Rust");
    }
    user.run(&["check", "first-reply.rs"]).exits(0);
    user.run(&["show-solution", "1.1", "--diff"])
        .exits(0)
        .says("the same as the solution");
    assert_eq!(user.read(user.home.join("Cargo.toml")), outer);
}

#[test]
fn a_starter_saved_with_crlf_is_not_an_edit() {
    let user = learner();
    user.write(EXERCISE, user.read(EXERCISE).replace('\n', "\r\n"));
    user.run(&["next"]).exits(0).says("Your task");
}

#[test]
fn a_file_swapped_in_with_an_older_time_gets_its_own_verdict() {
    let user = learner();
    let (starter, solution) = (user.read(EXERCISE), user.solution("first-reply"));
    for (source, code) in [(&solution, 0), (&starter, 1), (&solution, 0)] {
        user.write(EXERCISE, source);
        let file = File::options()
            .write(true)
            .open(user.folder.join(EXERCISE))
            .unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(86_400))
            .unwrap();
        user.run(&["check", "first-reply"]).exits(code);
    }
}

#[test]
fn workspaces_that_share_a_target_folder_get_their_own_verdicts() {
    let (solved, unsolved) = (learner(), learner());
    solved.solve("first-reply");
    for _ in 0..2 {
        solved.run(&["check", "first-reply"]).exits(0);
        unsolved.run(&["check", "first-reply"]).exits(1);
    }
    assert!(!solved.folder.join("target").exists());
}

#[test]
fn only_reset_changes_an_exercise_and_undo_brings_the_work_back() {
    let user = learner();
    let starter = user.read(EXERCISE);
    let work = b"// my work \xff\r\n";
    let file = || fs::read(user.folder.join(EXERCISE)).unwrap();
    user.write(EXERCISE, work);
    for command in [
        "next",
        "check",
        "hint",
        "show",
        "show-solution",
        "list",
        "init",
    ] {
        user.run(&[command]);
        assert_eq!(file(), work, "{command}");
    }
    user.run(&["reset", "first-reply"]).exits(0).says("--undo");
    user.run(&["reset", "first-reply"]).exits(0);
    assert_eq!(user.read(EXERCISE), starter);

    user.write(EXERCISE, "// a second try");
    user.run(&["reset", "first-reply", "--undo"])
        .exits(0)
        .says("since the reset is saved");
    assert_eq!(file(), work);
    user.run(&["reset", "first-reply", "--undo"]).exits(0);
    assert_eq!(user.read(EXERCISE), "// a second try");
    user.run(&["reset", "call-tool", "--undo"])
        .exits(2)
        .says("nothing to undo");
}

#[test]
fn a_deleted_exercise_says_how_to_get_it_back_and_spoils_no_other() {
    let user = learner();
    user.solve("list-tools");
    fs::remove_file(user.folder.join(EXERCISE)).unwrap();
    user.run(&["next"])
        .exits(1)
        .says("workbook reset first-reply");
    user.run(&["check", "list-tools"]).exits(0);
    user.run(&["reset", "first-reply"]).exits(0);
    user.run(&["next"]).exits(0);
}

#[test]
fn deleted_manifests_are_written_again() {
    let user = learner();
    user.solve("first-reply");
    for file in [
        "Cargo.toml",
        "Cargo.lock",
        "exercises/level1/Cargo.toml",
        "course/tea-shop/lib.rs",
    ] {
        fs::remove_file(user.folder.join(file)).unwrap();
    }
    user.run(&["check"]).exits(0);
}

#[test]
fn without_cargo_the_message_says_how_to_install_it() {
    learner()
        .with_env("PATH", "")
        .run(&["check"])
        .exits(2)
        .says("cannot find `cargo`")
        .says("rustup.rs");
}

#[test]
fn without_the_network_the_first_build_says_to_connect() {
    let user = learner();
    let held = closed_port();
    let closed = held.local_addr().unwrap();
    let config = format!(
        "[source.crates-io]\nreplace-with = 'closed'\n[source.closed]\nregistry = 'sparse+http://{closed}/'\n\
         [net]\nretry = 0\n"
    );
    user.write("empty-cargo-home/config.toml", config);
    let cargo_home = user.folder.join("empty-cargo-home");
    let user = user.with_env("CARGO_HOME", cargo_home);
    user.run(&["check"])
        .exits(2)
        .says("could not download")
        .says("needs the network");
}

#[test]
fn init_refuses_a_folder_that_is_in_use() {
    let user = User::new();
    user.write("notes/mine.txt", "mine");
    user.run(&["init", "notes"]).exits(2).says("not empty");
    assert_eq!(fs::read_dir(user.folder.join("notes")).unwrap().count(), 1);
    user.run(&["check"])
        .exits(2)
        .says("`workbook next` creates one");
}

#[test]
fn checks_at_once_all_record_their_progress() {
    let user = learner();
    let lessons = ["first-reply", "errors-and-silence", "list-tools"];
    lessons.iter().for_each(|lesson| user.solve(lesson));
    let checks = lessons.map(|lesson| {
        user.command(&["check", lesson])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert_eq!(
        checks.map(|mut check| check.wait().unwrap().code()),
        [Some(0); 3]
    );
    assert_eq!(
        lessons.map(|lesson| user.listed(lesson)["status"].clone()),
        ["passed"; 3]
    );
}

#[test]
fn writers_at_once_lose_no_update() {
    let user = learner();
    let lessons = ["1.1", "1.2", "1.3", "1.4", "1.5", "1.6", "2.1", "2.2"];
    let hints = lessons.map(|lesson| {
        user.command(&["hint", lesson])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(
        hints
            .map(|mut hint| hint.wait().unwrap().success())
            .iter()
            .all(|ok| *ok)
    );
    assert_eq!(
        user.read(PROGRESS).matches("\"hints_shown\": 1").count(),
        lessons.len()
    );
}

#[cfg(unix)]
#[test]
fn a_kill_in_the_middle_of_a_write_leaves_the_old_progress() {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    let user = learner();
    user.run(&["next", "--skip"]).exits(0);
    let before = user.read(PROGRESS);
    // The system kills a process as soon as it writes past this size in any file.
    let limit = libc::rlimit {
        rlim_cur: 20,
        rlim_max: 20,
    };
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    let mut command = user.command(&["next", "--skip"]);
    // SAFETY: `setrlimit` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
            libc::signal(libc::SIGXFSZ, libc::SIG_DFL);
            Ok(())
        });
    }
    assert_eq!(
        command.output().unwrap().status.signal(),
        Some(libc::SIGXFSZ)
    );
    assert_eq!(user.read(PROGRESS), before);
    user.run(&["next"])
        .exits(0)
        .says("1.2 errors-and-silence")
        .never_says("damaged");
}

#[test]
fn a_damaged_progress_file_is_kept_aside_and_reported() {
    let user = learner();
    for (number, damage) in [(1, "{\"format\": 1, \"lessons\": {\"first-re"), (2, "")] {
        user.write(PROGRESS, damage);
        let kept = format!("progress.damaged-{number}.json");
        user.run(&["list"]).exits(0).says("was damaged").says(&kept);
        assert_eq!(user.read(format!(".workbook/{kept}")), damage);
    }
}

#[test]
fn a_reader_that_goes_away_causes_no_complaint() {
    let user = learner();
    for args in [
        &["show", "level1"][..],
        &["list", "--json"],
        &["show-solution", "--raw"],
        &["completions", "zsh"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Ran::of(user.command(args).stdout(writer)).exits(0).stderr,
            ""
        );
    }
}
