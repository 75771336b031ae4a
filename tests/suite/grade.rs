//! `grade --trust`, and the refusal without it. tests/confinement has the confined path.

mod agreement;
mod finding;
mod marks;

use std::fs;

use serde_json::json;

use crate::support::class::{
    RIGHT, STARTER, STEP, assert_echo, contents, grade, hand_in, instructor, mark,
};

#[test]
fn a_class_is_shown_by_level_and_exported() {
    let user = instructor("grade");
    let wrong = r#"fn main() { println!("<tea> & \x1b[2J"); eprintln!("\x1b[2J]]>"); }"#;
    for (learner, echo, again) in [
        ("ada", RIGHT, RIGHT),
        ("=1+1/mcp-workbook", RIGHT, STARTER),
        ("小明&co", wrong, STARTER),
        ("dee", wrong, "fn main() { 1 }"),
    ] {
        hand_in(&user, learner, echo);
        user.write(format!("{learner}/exercises/two/again.rs"), again);
    }
    let words = "ada =1+1 小明&co dee absent ./ada --trust --csv marks.csv --junit marks.xml";
    let screen = grade(&user, words).exits(1).stdout;
    let (screen, _) = screen.split_once("cannot open this folder").unwrap();
    insta::assert_snapshot!(screen, @r"
    Marked by the course in course.

    learner  one  two  total
    ada      1/1  1/1  2/2
    =1+1     1/1  0/1  1/2
    小明&co  0/1  0/1  0/2
    dee      0/1  0/1  0/2
    absent   -    -    -

    Where most of the class failed
       2  echo   the word comes back
       1  again  does not compile
       2  again  the word comes back (2 unedited)

    The most common findings
       2  again  panic (2 unedited)

    Not checked
      - absent:
    ");
    insta::assert_snapshot!(user.read("marks.csv").strip_prefix('\u{feff}').unwrap(), @r#"
    "learner","passed","total","echo","again"
    "ada",2,2,1,1
    "'=1+1",1,2,1,0
    "小明&co",0,2,0,0
    "dee",0,2,0,0
    "absent",,2,,
    "#);
    let xml = user.read("marks.xml");
    for part in [
        r#"<testsuites name="workbook" tests="10" failures="7" errors="0">"#,
        r#"<testsuite name="小明&amp;co" tests="2" failures="2" errors="0">"#,
        r#"<testcase classname="ada.two" name="again"/>"#,
        r#"<failure message="the word comes back">"#,
        "&lt;tea&gt; &amp;",
        r"│ \u{1b}[2J]]&gt;",
    ] {
        assert!(xml.contains(part), "no {part} in {xml}");
    }
}

#[test]
fn only_the_exercise_counts_and_nothing_is_changed() {
    let user = instructor("grade");
    user.run(&["init", "forger", "--course", "course"]).exits(0);
    let progress = json!({ "format": 1, "lessons": { "echo": { "status": "passed" } } });
    user.write("forger/.workbook/progress.json", progress.to_string());
    user.write("forger/exercises/one/right.rs", RIGHT);
    let manifest = user.read("forger/exercises/one/Cargo.toml");
    user.write(
        "forger/exercises/one/Cargo.toml",
        manifest.replace("echo.rs", "right.rs"),
    );
    user.write("forger/exercises/one/build.rs", "not Rust");
    user.write("forger/.cargo/config.toml", "not TOML");
    hand_in(&user, "windows", format!("\u{feff}{RIGHT}\r\n"));
    let before = contents(&user.folder.join("forger"));

    // From inside the submission, where cargo would find its config.
    let mut command = user.command(&["grade", ".", "../windows", "--course", "../course"]);
    command.args(["--only", "echo", "--trust", "--json"]);
    let ran = crate::support::Ran::of(command.current_dir(user.folder.join("forger")));
    let class = ran.exits(1).json();
    assert_echo(&class, "forger", "failed", "no tea");
    assert_echo(&class, "windows", "passed", "");
    assert_eq!(mark(&class, "forger", "echo")["failed_step"], STEP);
    assert_eq!(class["confined"], false);
    assert_eq!(
        class["common_failures"],
        json!([{ "lesson": "echo", "name": STEP, "learners": 1, "unedited": 1 }])
    );
    assert_eq!(contents(&user.folder.join("forger")), before);
    let left = contents(&user.home.join("cache"));
    assert!(left.iter().all(|(_, bytes)| bytes.is_empty()), "{left:?}");
}

#[test]
fn equal_files_share_a_build_and_a_verdict() {
    let user = instructor("grade");
    let log = user.home.join("runs");
    let source = format!(
        "fn main() {{
            let mut log = std::fs::File::options().append(true).create(true).open({log:?}).unwrap();
            let line = format!(\"{{:?}}\\n\", std::env::current_exe().unwrap());
            std::io::Write::write_all(&mut log, line.as_bytes()).unwrap();
            right::main()
        }}
        mod right {{ {RIGHT} }}"
    );
    hand_in(&user, "a/sam", &source);
    hand_in(&user, "b/sam", &source);
    grade(&user, "a/sam b/sam --only one --trust")
        .exits(0)
        .says("a/sam 1/1 b/sam 1/1")
        .says("2 of 2 learners passed everything");
    assert_eq!(user.read("runs").lines().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_file_that_is_not_plain_text_fails_alone() {
    use std::os::unix::fs::symlink;

    let user = instructor("grade");
    let at = |path: &str| user.folder.join(path);
    hand_in(&user, "right\x1b[2J", RIGHT);
    hand_in(&user, "huge", format!("{RIGHT}{}", " ".repeat(1024 * 1024)));
    hand_in(&user, "binary", b"\xff\xfe");
    hand_in(&user, "crash", "fn main() { std::process::abort() }");
    for learner in ["link", "pipe", "empty"] {
        fs::create_dir_all(at(learner).join("exercises/one")).unwrap();
    }
    let solution = at("course/solutions/one/01-echo/solution.rs");
    symlink(solution, at("link/exercises/one/echo.rs")).unwrap();
    fs::create_dir(at("borrower")).unwrap();
    symlink(at("right\x1b[2J"), at("borrower/mcp-workbook")).unwrap();
    let pipe = at("pipe/exercises/one/echo.rs");
    let pipe = std::ffi::CString::new(pipe.to_str().unwrap()).unwrap();
    // SAFETY: the string outlives the call.
    assert_eq!(unsafe { libc::mkfifo(pipe.as_ptr(), 0o600) }, 0);

    let words =
        "huge binary crash link borrower pipe empty right\x1b[2J --only echo --trust --json";
    let class = grade(&user, words).exits(1).json();
    assert_echo(&class, "huge", "missing", "over the limit of 1 MiB");
    assert_echo(&class, "binary", "missing", "not UTF-8");
    assert_echo(&class, "crash", "failed", STEP);
    assert_echo(&class, "link", "missing", "`echo.rs` is a symbolic link");
    assert_echo(
        &class,
        "borrower",
        "missing",
        "`mcp-workbook` is a symbolic link",
    );
    assert_echo(&class, "pipe", "missing", "not a regular file");
    assert_echo(
        &class,
        "empty",
        "missing",
        "exercises/one/echo.rs is missing",
    );
    assert_echo(&class, "right\x1b[2J", "passed", "");
    grade(&user, "right\x1b[2J --only two --trust")
        .exits(1)
        .says(r"right\u{1b}[2J -");
}

#[test]
fn it_refuses_what_it_cannot_do_before_it_grades() {
    let user = instructor("grade");
    hand_in(&user, "ada", RIGHT);
    grade(&user, "ada --only ecco --trust")
        .exits(2)
        .says("Did you mean `echo`?");
    grade(&user, "course --trust")
        .exits(2)
        .says("there is no submission in course");
    grade(&user, "ada --trust --csv no/marks.csv")
        .exits(2)
        .says("cannot write no/marks.csv")
        .never_says("learner");
    user.write("course/lessons/one/01-echo/starter.rs", "not Rust");
    grade(&user, "ada --only one --trust")
        .exits(2)
        .says("nobody was graded");

    let tools = user.home.join("tools");
    let user = user.with_env("PATH", tools);
    grade(&user, "ada")
        .exits(2)
        .says("cannot be confined here")
        .says("--trust");
    #[cfg(target_os = "linux")]
    {
        // Installed, but failing, as it does where user namespaces are forbidden.
        fs::create_dir(user.home.join("tools")).unwrap();
        std::os::unix::fs::symlink("/bin/false", user.home.join("tools/bwrap")).unwrap();
        grade(&user, "ada").exits(2).says("cannot be confined here");
    }
}
