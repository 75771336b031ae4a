//! The work is found however it was handed in. Equal files are built once, so these are quick.

use serde_json::json;

use crate::support::class::{
    RIGHT, STARTER, assert_echo, echo_statuses, grade, instructor, mark, zipped,
};

fn tarred(name: &str, text: &str) -> Vec<u8> {
    let packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let (mut tar, mut header) = (tar::Builder::new(packed), tar::Header::new_gnu());
    header.set_size(text.len() as u64);
    tar.append_data(&mut header, name, text.as_bytes()).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn right_code_passes_in_every_layout() {
    let user = instructor("grade");
    let check = "course/lessons/one/01-echo/check.toml";
    user.write(check, format!("formerly = 'say-it'\n{}", user.read(check)));
    for path in [
        "nested/Desktop/my work/exercises/one/echo.rs",
        "level/one/echo.rs",
        "lone/Echo (1).RS",
        "as-text/echo.rs.txt",
        "moved/exercises/two/echo.rs",
        "renamed/exercises/one/say_it.rs",
        "project/echo/src/main.rs",
        "unnamed/homework.rs",
        "titled/echo/answer.rs",
        "clone/mcp-workbook/exercises/one/echo.rs",
        "copy/a/echo.rs",
        "copy/b/echo.rs",
        "flat_echo.rs",
        "echo - Grace Hopper.rs",
        "王小明.rs",
        "Ada Lovelace_11_assignsubmission_file/echo.rs",
        "turingalan_LATE_12_901_echo-1.rs",
        "Week 1_ekatz_attempt_2027-01-15-09-30-00_echo.rs",
        "13-77 - Mei Tan - Jan 15, 2027 930 AM/echo.rs",
    ] {
        user.write(format!("class/{path}"), RIGHT);
    }
    for path in [
        "moved/exercises/one/echo.rs",
        "clone/lessons/one/01-echo/starter.rs",
        "turingalan_LATE_12_902_again.rs",
        "index.html",
        "titled/again/answer.rs",
        "Ada Lovelace_11_assignsubmission_onlinetext/onlinetext.html",
        "Week 1_ekatz_attempt_2027-01-15-09-30-00.txt",
    ] {
        user.write(format!("class/{path}"), STARTER);
    }
    let windows = zipped(&[
        ("work\\exercises\\one\\echo.rs", RIGHT),
        ("work/target/debug/echo.rs", "not Rust"),
        ("__MACOSX/work/exercises/one/._echo.rs", "not Rust"),
    ]);
    user.write("class/twice/all.ZIP", zipped(&[("inner.zip", &windows)]));
    user.write("class/zipped.zip", windows);
    user.write("class/tarred.tar.gz", tarred("./one/echo.rs", RIGHT));

    let ran = grade(&user, "class/* --only echo --trust --json");
    let class = ran.exits(0).json();
    let names = echo_statuses(&class).replace(": passed\n", ", ");
    assert_eq!(
        names,
        "Mei Tan, Ada Lovelace, ekatz, as-text, clone, copy, Grace Hopper, flat, level, lone, moved, \
         nested, project, renamed, tarred, titled, turingalan, twice, unnamed, zipped, 王小明, "
    );
    assert_eq!(class["ignored"], json!(["class/index.html"]));
    let file = &mark(&class, "twice", "echo")["file"];
    assert_eq!(file, "all.ZIP/inner.zip/work/exercises/one/echo.rs");
    grade(&user, "class/moved --only echo --trust")
        .exits(0)
        .says("moved: took exercises/two/echo.rs, and not exercises/one/echo.rs");
}

#[test]
fn what_is_not_found_is_blank_and_says_why() {
    let user = instructor("grade");
    let wrong = "fn main() {}";
    for (path, text) in [
        ("two/final/exercises/one/echo.rs", RIGHT),
        ("two/draft/exercises/one/echo.rs", wrong),
        ("backup/exercises/one/echo.rs", wrong),
        ("backup/exercises/old/echo.rs", RIGHT),
        ("clone/solutions/one/01-echo/solution.rs", RIGHT),
        ("essay/report.pdf", ""),
        ("unnamed.rs", RIGHT),
        ("damaged.zip", "PK"),
        ("other.rar", ""),
    ] {
        user.write(format!("class/{path}"), text);
    }
    let outside = zipped(&[("echo.rs", RIGHT), ("../../escaped.rs", RIGHT)]);
    user.write("class/outside.zip", outside);
    let mib = vec![b' '; 1 << 20];
    let large: Vec<_> = (0..65).map(|n| (format!("{n}.txt"), &mib)).collect();
    user.write("class/large.zip", zipped(&large));
    let deep = (0..4).fold(Vec::new(), |inner, _| zipped(&[("a.zip", inner)]));
    user.write("class/deep.zip", deep);

    let ran = grade(&user, "class/* --trust --json --csv marks.csv");
    let class = ran.exits(1).json();
    assert_echo(&class, "backup", "failed", "");
    let marks = user.read("marks.csv");
    assert!(marks.contains("\"backup\",0,2,0,\n"), "{marks}");
    for (learner, why) in [
        ("two", "draft/exercises/one/echo.rs and final/exercises/one"),
        ("clone", "there is no exercise in it"),
        ("essay", "only report.pdf"),
        ("unnamed", "not named after a lesson"),
        ("damaged", "damaged.zip was not read: it is damaged"),
        ("other", "unpack it first"),
        ("outside", "../../escaped.rs leads out of it"),
        ("large", "more than the limit of 64 MiB"),
        ("deep", "inside 3 other archives"),
    ] {
        assert_echo(&class, learner, "missing", why);
        assert!(marks.contains(&format!("\"{learner}\",,2,,\n")), "{marks}");
    }
    grade(&user, "class --trust")
        .exits(1)
        .says("`workbook grade class/*`");
}

#[test]
fn names_that_only_look_like_an_lms_stay_apart() {
    let user = instructor("grade");
    for name in ["cs_101_2027_ada", "cs_101_2027_bo"] {
        user.write(format!("class/{name}/echo.rs"), RIGHT);
    }
    let class = grade(&user, "class/* --only echo --trust --json").exits(0);
    assert_eq!(
        echo_statuses(&class.json()),
        "cs_101_2027_ada: passed\ncs_101_2027_bo: passed\n"
    );
}

#[test]
fn the_course_is_named_and_is_never_a_submissions() {
    let mut user = instructor("grade");
    user.write("course/ada/echo.rs", RIGHT);
    user.folder.push("course");
    let ran = user.run(&["grade", "ada", "--only", "echo", "--trust"]);
    let course = user.folder.display();
    ran.exits(0)
        .says(&format!("Marked by the course in {course}."));
    user.run(&["grade", "."])
        .exits(2)
        .says("may be the learner's own");
}
