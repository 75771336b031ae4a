//! Lessons in other languages than English.

use super::{CHECK, HELLO, SNAPSHOT, SOLUTION, instructor};

#[test]
fn the_task_is_found_under_a_heading_in_any_language() {
    let user = instructor();
    for (text, task) in [
        (
            "## 背景\n\n茶。\n\n## 你的任務\n\n打招呼。\n\n## 延伸閱讀\n\n書。",
            "打招呼。",
        ),
        ("## مهمتك\n\nرحب.\n\n## المزيد\n\nكتاب.", "رحب."),
        (
            "## Utangulizi\n\nChai.\n\n## Kazi yako\n\nSalimia.",
            "Salimia.",
        ),
        (
            "## Kazi yako <!-- task -->\n\nSalimia.\n\n## Zaidi\n\nSoma.",
            "Salimia.",
        ),
        (
            "## Your task\n\nGreet.\n\n## A task for later\n\nRest.",
            "Greet.",
        ),
    ] {
        user.write(format!("{HELLO}/lesson.md"), text);
        let course = workbook::course::Course::open(Some(&user.folder.join("course"))).unwrap();
        assert_eq!(course.lessons[0].sentences().0, [task]);
    }
    user.write(format!("{HELLO}/lesson.md"), "## Kazi yako\n\nSalimia.");
    user.author(&["verify"])
        .exits(0)
        .says("The task is `## Kazi yako`");
}

#[test]
fn direction_marks_work_in_the_courses_words_and_are_shown_in_a_programs() {
    let user = instructor();
    let isolated = "\u{2066}greet\u{2069}";
    let text = format!("## مهمتك <!-- task -->\n\nاكتب {isolated} الآن.\n\n\u{202e}x\n");
    user.write(format!("{HELLO}/lesson.md"), text);
    let step = format!("يعمل {isolated}");
    let script = CHECK.replace("it greets", &step).replace("Hello", isolated);
    let script = script.replace("Say hello.", isolated) + "tests = ['اكتب greet']";
    user.write(format!("{HELLO}/check.toml"), script);
    user.write(
        format!("{HELLO}/expected.snap"),
        SNAPSHOT.replace("it greets", &step),
    );
    user.run(&["init", "--course", "course"]).exits(0);
    for command in ["list", "show", "hint", "check"] {
        user.run(&[command]).says(isolated).never_says("u{2066}");
    }
    user.run(&["show"]).says("\\u{202e}x").never_says("<!--");
    user.write(
        user.exercise("hello"),
        SOLUTION.replace("Hello", "\\u{2067}"),
    );
    user.run(&["check"])
        .exits(1)
        .says(&format!("اكتب {isolated} الآن."))
        .says("2067")
        .never_says("\u{2067}");
}
