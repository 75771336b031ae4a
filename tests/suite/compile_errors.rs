//! What a learner is told about the compiler's errors and warnings.

use crate::support::User;

const WRONG_TYPE: &str = "fn main() {\n    let n: u8 = true;\n}\n";

#[test]
fn a_repeated_error_is_shown_once_and_verbose_keeps_everything() {
    let user = User::new().in_workspace();
    user.write(
        user.exercise("first-reply"),
        "struct Cup;\nfn main() {\n    serde_json::to_string(&Cup);\n    serde_json::to_value(Cup);\n}\n",
    );
    user.run(&["check", "first-reply"])
        .exits(1)
        .says("`Cup` on line 1 does not derive `Serialize`")
        .says("first-reply.rs:3")
        .never_says("first-reply.rs:4")
        .never_says("more error")
        .never_says("ser.rs");
    user.run(&["check", "first-reply", "--verbose"])
        .says("first-reply.rs:4")
        .says("ser.rs");
}

#[test]
fn a_hint_is_about_the_compile_error_and_spends_none_of_the_steps() {
    let user = User::new().in_workspace();
    let file = user.exercise("first-reply");
    let starter = user.read(&file);
    user.write(&file, WRONG_TYPE);
    user.run(&["check", "first-reply"]).exits(1);
    for _ in 0..2 {
        user.run(&["hint"])
            .exits(0)
            .says("mismatched types")
            .says("It is on line 2")
            .says("rustc --explain E0308")
            .never_says("Hint 1");
    }
    // Mended, and not yet checked again.
    user.write(&file, starter);
    user.run(&["hint"]).says("Hint 1 of").never_says("Hint 2");
}

#[test]
#[cfg(unix)]
fn so_is_the_hint_in_watch() {
    let user = User::new().in_workspace();
    user.write(user.exercise("first-reply"), WRONG_TYPE);
    let mut watch = user.in_terminal(&["watch", "--no-prebuild"], 80, 24);
    watch.wait_for("Does not compile");
    watch.press("h");
    watch.wait_for("Hint for the compile error");
    assert!(!user.read(".workbook/progress.json").contains("failed_step"));
}

#[test]
fn a_failed_step_shows_the_warning_that_explains_it() {
    let user = User::new().in_workspace();
    user.write(
        user.exercise("first-reply"),
        "async fn serve() {}\nfn main() {\n    let spare = 1;\n    serve();\n}\n",
    );
    user.run(&["check", "first-reply"])
        .exits(1)
        .says("futures do nothing unless")
        .says("first-reply.rs:4")
        .never_says("unused variable");
}
