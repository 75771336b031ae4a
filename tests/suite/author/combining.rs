//! A course that keeps, changes and collides with the built-in one.

use toml::Table;
use workbook::{course::Course, workspace::Workspace};

use super::{CHECK, SOLUTION};
use crate::support::User;

fn extending(settings: &str) -> User {
    let user = User::new();
    user.write("course/lessons/course.toml", settings);
    user
}

fn crates(user: &User, package: &str) -> Table {
    let manifest = user.read(format!("mcp-workbook/{package}/Cargo.toml"));
    manifest.parse::<Table>().unwrap()["dependencies"]
        .as_table()
        .unwrap()
        .clone()
}

/// Cargo reads every manifest and resolves every crate, and compiles nothing.
fn assert_resolves(user: &User) {
    let mut cargo = user.program("cargo");
    cargo.args(["update", "--workspace"]);
    crate::support::Ran::of(cargo.current_dir(user.folder.join("mcp-workbook"))).exits(0);
}

#[test]
fn include_keeps_levels_and_lessons_with_their_numbers_and_servers() {
    let user = extending("include = ['Level1', 'level7/sdk-client', 'cart']");
    user.add_lesson("level2/09-hello");
    user.run(&["init", "--course", "course"]).exits(0);
    let standing = user.standing();
    let (first, rest): (Vec<_>, Vec<_>) = standing.iter().partition(|one| one.starts_with("1."));
    let built_in = Course::open(None).unwrap();
    assert_eq!(first.len(), built_in.lessons_of("level1").count());
    assert_eq!(
        rest,
        ["2.1 hello todo", "6.1 cart todo", "7.1 sdk-client todo"]
    );
    user.run(&["list"]).never_says("level3");
    assert!(!user.folder.join("mcp-workbook/exercises/level5").exists());
    // `compare` still has its server, though that level has gone.
    assert!(crates(&user, "course/servers/calculator").contains_key("axum"));
    assert_resolves(&user);

    user.write("course/lessons/course.toml", "include = ['levl1', 'hello']");
    user.run(&["list"])
        .exits(2)
        .says("did you mean `level1`?")
        .says("no built-in lesson or level `hello`");
    user.write("course/lessons/course.toml", "include = []");
    assert_eq!(user.standing(), ["2.1 hello todo"]);
}

#[test]
fn one_file_replaces_the_built_in_one_and_the_rest_of_the_lesson_stays() {
    let user = extending("include = ['level1']");
    let text = Course::open(None).unwrap().lessons[0].text.text.to_string();
    let mended = format!("Bring a teapot.\n\n{text}");
    user.write("course/lessons/level1/first-reply/Lesson.md", mended);
    user.run(&["init", "--course", "course"]).exits(0);
    assert_eq!(user.standing()[0], "1.1 first-reply todo");
    user.run(&["next"]).exits(0).says("Bring a teapot.");
    user.solve("first-reply");
    user.run(&["check"]).exits(0);
    user.author(&["record"])
        .exits(0)
        .says("first-reply: unchanged");

    user.write("course/lessons/level1/02-errors-and-silence/leson.md", "");
    user.run(&["list"]).exits(2).says("there is a `leson.md`");
    user.write("course/lessons/level1/list-tool/lesson.md", "");
    user.run(&["list"])
        .exits(2)
        .says("did you mean `list-tools`?");
}

#[test]
fn a_built_in_lesson_is_copied_out_whole_or_file_by_file() {
    let user = extending("include = ['level1']");
    let lesson = "course/lessons/level1/01-first-reply";
    user.author(&["copy", "first-reply", "lesson.md"])
        .exits(0)
        .never_says("starter.rs");
    user.edit(
        format!("{lesson}/lesson.md"),
        "## Your task",
        "Mended.\n\n## Your task",
    );
    user.author(&["copy", "1.1", "lesson.md"])
        .exits(2)
        .says("left to copy");
    user.author(&["copy", "first-reply"])
        .exits(0)
        .says("variants.toml");
    user.author(&["copy", "first-reply"])
        .exits(2)
        .says("has its own");
    user.edit(
        format!("{lesson}/check.toml"),
        "title = \"",
        "title = \"Mine: ",
    );
    user.author(&["verify", "--no-variants"])
        .exits(0)
        .says("1 lesson proved");

    user.author(&["copy", "level1", "level.toml"]).exits(0);
    user.edit(
        "course/lessons/level1/level.toml",
        "title = \"",
        "title = \"Ours: ",
    );
    user.run(&["init", "--course", "course"]).exits(0);
    user.run(&["next"])
        .says("Ours: ")
        .says("Mine: ")
        .says("Mended.");
    let built_in = Course::open(None).unwrap();
    assert_eq!(user.standing().len(), built_in.lessons_of("level1").count());
}

/// Every name here is built in, as the names in an older course may come to be.
#[test]
fn names_that_have_become_built_in_stay_the_instructors() {
    let user = extending("");
    let level = "title = 'Mine'\n[dependencies]\nitoa = '1'";
    user.write("course/lessons/level7/level.toml", level);
    user.add_lesson("level7/01-cart");
    user.add_lesson("level7/02-level3");
    user.write("course/lessons/pagination/level.toml", "title = 'Pages'");
    user.write("course/lessons/axum/level.toml", "title = 'Web'");
    user.add_lesson("axum/01-routes");
    user.add_lesson("level1/50-added");
    let shared = "pub const HELLO: &str = \"Hello\";";
    user.write("course/lessons/shared/tea_shop.rs", shared);
    let solution = SOLUTION.replace("\"Hello, {}\",", "\"{}, {}\", tea_shop::HELLO,");
    for lesson in ["level7/01-cart", "level1/50-added"] {
        user.write(format!("course/solutions/{lesson}/solution.rs"), &solution);
    }
    for server in ["calculator", "todo"] {
        user.write(
            format!("course/lessons/level7/servers/{server}.rs"),
            "// mine",
        );
    }
    let own_server = "[server.it]\nsource = 'todo'\ntransport = 'stdio'\n";
    user.write(
        "course/lessons/level7/02-level3/check.toml",
        format!("{CHECK}{own_server}"),
    );
    user.author(&["verify", "cart"]).exits(0).says("2 programs");

    user.run(&["init", "--course", "course"]).exits(0);
    let standing = user.standing().join("\n");
    assert!(standing.contains("7.1 cart todo\n7.2 level3 todo\n7.3 sdk-client todo"));
    assert!(!standing.contains(" pagination ") && !standing.contains(" static-resource "));
    for lesson in ["added", "first-reply", "list-tools", "call-tool"] {
        user.solve(lesson);
    }
    // One is built with the instructor's `tea_shop`, and the other with the built-in one.
    user.run(&["check", "added"]).exits(0);
    user.run(&["check", "call-tool"]).exits(0);

    assert!(!crates(&user, "exercises/level7").contains_key("rmcp"));
    let built_in = Course::open(None).unwrap();
    for (package, level) in [("level7/sdk-client", "level7"), ("level8", "level8")] {
        let rmcp = &built_in.level(level).unwrap().dependencies["rmcp"];
        assert_eq!(
            &crates(&user, &format!("exercises/{package}"))["rmcp"],
            rmcp
        );
    }
    let workspace = Workspace::open(user.folder.join("mcp-workbook")).unwrap();
    let course = workspace.course();
    let is_mine = |name: &str| course.server(name).unwrap().source.text == "// mine";
    assert!(!is_mine(course.compare_server.as_ref().unwrap()));
    for lesson in &course.lessons {
        for server in lesson.script.servers.values() {
            assert_eq!(
                is_mine(&server.source),
                lesson.id == "level3",
                "{}",
                lesson.id
            );
        }
    }
}
