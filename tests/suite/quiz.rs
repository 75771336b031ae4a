//! `workbook quiz`, typed and piped.

use std::{collections::HashSet, fs::File};

use crate::support::{Ran, User};

fn piped(user: &User, args: &[&str], answers: &str) -> Ran {
    user.write("answers", answers);
    let answers = File::open(user.folder.join("answers")).unwrap();
    Ran::of(user.command(args).stdin(answers))
}

/// The number in front of a choice.
fn number_of(choice: &str, screen: &str) -> String {
    let line = screen.lines().find(|line| line.ends_with(choice)).unwrap();
    line.trim_start()[..1].to_owned()
}

#[test]
fn typed_answers_get_their_reasons_and_ctrl_c_keeps_those_given() {
    let user = User::of_tiny_course();
    let mut terminal = user.in_terminal(&["quiz"], 80, 40);
    terminal.wait_for("Your answer (1-4");
    let right = number_of(". Oolong", &terminal.screen());
    terminal.press(&format!("9\r{right}\r"));
    terminal.wait_for("✓ Right.");
    terminal.wait_for("Because of Oolong.");
    terminal.press("coffee\r");
    terminal.wait_for("Because of Water.");
    assert_eq!(terminal.exit_code(), 1);
    assert!(terminal.screen().contains("1 of 2 right."));

    let mut terminal = user.in_terminal(&["quiz"], 80, 40);
    terminal.wait_for("Question 1 of 2  (missed last time)\nWhat is poured?");
    terminal.press("water\rmilk");
    terminal.wait_for("What is brewed?");
    terminal.press("\x03");
    assert_eq!(terminal.exit_code(), 130);
    user.run(&["quiz"]).exits(0).never_says("missed");
}

#[test]
fn missed_questions_come_first_until_they_are_answered() {
    let user = User::of_tiny_course();
    piped(&user, &["quiz", "level2"], "milk\n")
        .exits(1)
        .says("Because of Cake.");
    user.run(&["quiz", "1"]).exits(0).never_says("served");
    piped(&user, &["quiz"], "cake\noolong\nwater\n")
        .exits(0)
        .says("Question 1 of 3 (missed last time) What is served?")
        .says("3 of 3 right.")
        .never_says("Your answer");
    user.run(&["quiz"]).exits(0).never_says("served");
}

#[test]
fn without_answers_it_prints_shuffled_questions_and_then_the_key() {
    let user = User::of_tiny_course();
    let mut places = HashSet::new();
    for _ in 0..16 {
        let ran = user.run(&["quiz", "level2"]).exits(0);
        let place = number_of(". Cake", &ran.stdout);
        ran.says(&format!("Answers Question 1 is {place}: Cake Because"))
            .never_says("Your answer")
            .never_says("\x1b");
        places.insert(place);
    }
    assert!(places.len() > 1, "the choices never moved");
}

#[test]
fn a_handout_is_the_same_for_everyone_and_its_answers_come_apart() {
    let user = User::of_tiny_course();
    let paper = |words: &[&str]| user.run(&[&["quiz", "level1"], words].concat()).exits(0);
    let handout = paper(&["--handout"]).never_says("Because").stdout;
    piped(&user, &["quiz"], "oolong\nmilk\n").exits(1);
    assert_eq!(paper(&["--handout"]).stdout, handout);
    let mut versions = HashSet::new();
    for seed in ["0", "1", "2", "3"] {
        let handout = paper(&["--handout", "--seed", seed]).stdout;
        let (first, second) = (
            number_of(". Oolong", &handout),
            number_of(". Water", &handout),
        );
        paper(&["--answers", "--seed", seed])
            .says(&format!("Question 1 is {first}: Oolong"))
            .says(&format!("Question 2 is {second}: Water"))
            .never_says("Coffee");
        versions.insert(handout);
    }
    assert!(versions.len() > 1 && versions.contains(&handout));
}

#[test]
fn a_number_may_be_typed_in_any_script() {
    let user = User::of_tiny_course();
    let handout = user.run(&["quiz", "level2", "--handout"]).stdout;
    let right: usize = number_of(". Cake", &handout).parse().unwrap();
    for digits in ["１２３４", "١٢٣٤", "۱۲۳۴", "१२३४", "๑๒๓๔"] {
        for (number, digit) in (1..).zip(digits.chars()) {
            piped(
                &user,
                &["quiz", "level2", "--seed", "0"],
                &format!("{digit}\n"),
            )
            .exits(i32::from(number != right));
        }
    }
}

#[test]
fn unclear_answers_and_levels_are_refused() {
    let user = User::of_tiny_course();
    for unclear in ["5", "o", "tea"] {
        piped(&user, &["quiz"], unclear)
            .exits(2)
            .says("does not pick one choice");
    }
    user.run(&["quiz", "levle2"]).exits(2).says("`level2`");
}

#[test]
fn the_built_in_questions_need_no_workspace() {
    let user = User::new();
    user.run(&["quiz", "level5"]).exits(0).says("Question 4 of");
}
