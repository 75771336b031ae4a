//! What passes `check` passes `grade`, or `check` has said that it would not.

use crate::support::{
    Ran, User,
    class::{RIGHT, assert_echo, grade, instructor},
};

const WARNING: &str = "Before you hand this in";

fn check(user: &User, words: &[&str]) -> Ran {
    let mut command = user.command(&[&["check"], words].concat());
    Ran::of(command.current_dir(user.folder.join("ada")))
}

#[test]
fn modules_and_included_files_are_taken() {
    let user = instructor("grade");
    user.run(&["init", "ada", "--course", "course"]).exits(0);
    let main = "mod build; fn main() { build::inner::main() }";
    for (learner, code) in [("ada", RIGHT), ("bo", "pub fn main() {}")] {
        let write = |path, text| user.write(format!("{learner}/exercises/{path}"), text);
        // The same text in both, so only the last file tells them apart.
        write(
            "one/echo.rs",
            "#[path = \"../common/build.rs\"] mod first; fn main() { first::inner::main() }",
        );
        write(
            "common/build.rs",
            "pub mod inner { include!(\"code.txt\"); }",
        );
        write("common/code.txt", code);
    }
    // Cargo would run this as a build script, if it lay beside the manifest.
    let trace = user.home.join("trace");
    let script = format!("fn main() {{ std::fs::write({trace:?}, \"\").unwrap() }} pub mod inner;");
    user.write("cy/echo.rs", main);
    user.write("cy/build.rs", script);
    user.write("cy/build/inner.rs", RIGHT);

    check(&user, &["echo"]).exits(0).never_says(WARNING);
    let class = grade(&user, "ada bo cy --only echo --trust --json")
        .exits(1)
        .json();
    assert_echo(&class, "ada", "passed", "");
    assert_echo(&class, "bo", "failed", "");
    assert_echo(&class, "cy", "passed", "");
    assert!(!trace.exists());

    user.write("elsewhere.rs", RIGHT);
    let outside = "#[path = \"../../../elsewhere.rs\"] mod far; fn main() { far::main() }";
    user.write("ada/exercises/one/echo.rs", outside);
    check(&user, &["echo"])
        .exits(0)
        .says(WARNING)
        .says("elsewhere.rs");
    let class = grade(&user, "ada --only echo --trust --json")
        .exits(1)
        .json();
    assert_echo(&class, "ada", "does-not-compile", "elsewhere.rs");
}

#[test]
fn an_added_crate_is_allowed_or_warned_of() {
    let user = instructor("grade");
    let lock = include_str!("../../../lessons/exercises.lock");
    user.write("course/lessons/exercises.lock", lock);
    user.run(&["init", "ada", "--course", "course"]).exits(0);
    let manifest = "ada/exercises/one/Cargo.toml";
    let with_crate = user
        .read(manifest)
        .replace("[dependencies]", "[dependencies]\nitoa = \"1.0.1\"");
    user.write(manifest, with_crate);
    user.write(
        "ada/exercises/one/echo.rs",
        format!("pub use itoa::Buffer; {RIGHT}"),
    );

    let words = "`grade` builds without the crate `itoa`";
    check(&user, &["echo"]).exits(0).says(WARNING).says(words);
    check(&user, &["--all", "--junit", "../reports/check.xml"])
        .exits(1)
        .says(words);
    let xml = user.read("reports/check.xml");
    for part in [
        r#"<testsuites name="workbook" tests="2" failures="1" errors="0">"#,
        r#"<testcase classname="one" name="echo">"#,
        &format!("<system-out>{words}"),
        r#"(in the step: the word comes back)">error[panic]"#,
        "no tea",
    ] {
        assert!(xml.contains(part), "no {part} in {xml}");
    }
    check(&user, &["ecco", "--junit", "../reports/check.xml"]).exits(2);
    assert!(user.read("reports/check.xml").contains("did not finish"));
    let class = grade(&user, "ada --only echo --trust --json")
        .exits(1)
        .json();
    assert_echo(&class, "ada", "does-not-compile", "allowed_crates");

    let allow = |version| {
        let settings = format!("standalone = true\n[allowed_crates]\nitoa = '{version}'");
        user.write("course/lessons/course.toml", settings);
    };
    allow("1");
    check(&user, &["echo"]).exits(0).never_says(WARNING);
    grade(&user, "ada --only echo --trust").exits(0);
    allow("0.4");
    check(&user, &["echo"])
        .exits(0)
        .says("version 0.4 of `itoa`, and you have 1");
}
