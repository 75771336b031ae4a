//! How a check's plays, one for each choice of its values, share the time.

use std::fs;

use crate::support::User;

/// A course whose `brew` is played three times, with `TEA` as `a`, `b` and `c`.
fn with_three_plays() -> User {
    let user = User::of_tiny_course();
    let marks = user.home.join("marks");
    fs::create_dir(&marks).unwrap();
    user.edit(
        "../course/lessons/level1/01-brew/check.toml",
        "[[step]]",
        &format!(
            "fresh.tea.one_of = ['a', 'b', 'c']\n\
             env = {{ TEA = '{{{{fresh.tea}}}}', MARKS = '{}' }}\n[[step]]",
            marks.display()
        ),
    );
    user
}

/// Each play fails, and none before the one after it has.
const LAST_FAILS_FIRST: &str = r#"use std::{env, fs, path::Path, process, thread, time::Duration};
fn main() {
    let (tea, marks) = (env::var("TEA").unwrap(), env::var("MARKS").unwrap());
    let next = "abc".split_once(&tea).unwrap().1.get(..1);
    for _ in 0..3000 {
        if next.is_none_or(|next| Path::new(&marks).join(next).exists()) {
            eprintln!("this was play {tea}");
            fs::write(Path::new(&marks).join(tea), "").unwrap();
            process::exit(1);
        }
        thread::sleep(Duration::from_millis(20));
    }
}"#;

#[test]
fn plays_overlap_and_the_first_in_order_gives_the_verdict() {
    let user = with_three_plays();
    user.write("exercises/level1/brew.rs", LAST_FAILS_FIRST);
    user.run(&["check", "brew"])
        .exits(1)
        .says("this was play a");
}

#[cfg(unix)]
#[test]
fn a_learners_own_program_has_its_first_play_alone() {
    let user = with_three_plays();
    let script = r#"echo "$TEA" >>"$MARKS/log"; sleep 0.2; echo "$TEA" >>"$MARKS/log""#;
    user.write("brew.sh", script);
    user.run(&["use", "brew", "--", "sh", "brew.sh"]).exits(0);
    user.run(&["check", "brew"]).exits(0);
    let log = user.read(user.home.join("marks/log"));
    assert!(log.starts_with("a\na\n"), "{log}");
    assert_eq!(log.lines().count(), 6);
}
