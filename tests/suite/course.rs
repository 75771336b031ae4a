//! What holds for every built-in lesson without building it. tests/lessons has the rest.

use crate::support::{User, course::lessons};

#[test]
fn the_binary_lists_every_lesson_folder() {
    let list = User::new().run(&["list", "--json"]).exits(0).json();
    let listed = list["lessons"].as_array().unwrap();
    let listed: Vec<_> = listed
        .iter()
        .map(|lesson| lesson["id"].as_str().unwrap())
        .collect();
    let folders: Vec<_> = lessons().into_iter().map(|lesson| lesson.id).collect();
    assert_eq!(listed, folders);
}

#[test]
fn every_lesson_has_a_task_that_fits_80_columns_and_variants_of_both_kinds() {
    let course = workbook::course::Course::open(None).unwrap();
    let user = User::new();
    for lesson in &course.lessons {
        let page = user
            .run(&["show", &lesson.id])
            .exits(0)
            .says("Your task")
            .stdout;
        for line in page
            .lines()
            .filter(|line| !line.trim_start().starts_with("https://"))
        {
            assert!(
                workbook::ui::text::widest_line(line) <= 80,
                "{}: {line}",
                lesson.id
            );
        }
        let (variants, _) = lesson.variants().unwrap();
        assert!(
            !variants.wrong.is_empty() && !variants.right.is_empty(),
            "{}",
            lesson.id
        );
    }
}

#[test]
fn every_page_that_a_lesson_cites_can_be_read_from_the_binary() {
    let user = User::new();
    let course = workbook::course::Course::open(None).unwrap();
    let texts = course.lessons.iter().map(|lesson| &lesson.text.text);
    let cited: Vec<_> = texts
        .flat_map(|text| text.split("`workbook docs ").skip(1))
        .filter_map(|rest| rest.split('`').next())
        .collect();
    assert!(cited.contains(&"real-models"));
    for page in cited {
        user.run(&["docs"]).exits(0).says(page);
        assert!(user.run(&["docs", page]).exits(0).stdout.lines().count() > 20);
    }
    user.run(&["docs", "commands"])
        .says("workbook docs other-languages");
    user.run(&["docs", "real-modles"])
        .exits(2)
        .says("Did you mean `real-models`?");
}

#[test]
#[ignore = "builds on rmcp"]
fn a_pass_shows_a_scene_with_the_learners_own_error() {
    let user = User::with_sdk().in_workspace();
    let own = user
        .solution("place-order")
        .replace("on the menu", "sold here");
    user.write(user.exercise("place-order"), own);
    user.run(&["check", "place-order"])
        .exits(0)
        .says("are scripted")
        .says("Your server error:")
        .says("sold here")
        .says("That comes to 60.");
}
