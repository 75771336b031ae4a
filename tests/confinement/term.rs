//! One term, from the course's first file to the marks.

use std::fs;

use crate::support::{
    Ran, User,
    class::{contents, zipped},
    course::lessons,
};

const SETTINGS: &str = r#"include = ["level1", "level2", "level5"]

[points]
level2 = 2
level5 = 3
level9 = 10

[allowed_crates]
itoa = "1"
"#;

const CHECK: &str = r#"title = "問候"
program = "client"
hints = ["先印出「你好，」，再印出參數。"]

[fresh]
name = "word"

[[step]]
name = "向客人問好"
run = { args = ["{{fresh.name}}"] }
observe = ["$.lines[0]"]
"#;

const GREETING: &str =
    "pub fn main() { println!(\"你好，{}\", std::env::args().nth(1).unwrap()); }\n";
const MENDED: &str = "In this class, the simplest MCP server";

struct Term {
    user: User,
    /// The level, id and solution of each built-in lesson that the course keeps.
    kept: Vec<(String, String, String)>,
}

impl Term {
    fn run(&self, folder: &str, words: &str) -> Ran {
        let mut command = self.user.command(&Vec::from_iter(words.split(' ')));
        Ran::of(command.current_dir(self.user.home.join(folder)))
    }

    fn git(&self, folder: &str, words: &str) {
        let mut git = self.user.program("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .args(words.split(' '));
        Ran::of(git.current_dir(self.user.home.join(folder))).exits(0);
    }

    fn commit(&self, folder: &str) {
        self.git(folder, "add -A");
        self.git(folder, "commit -m Work");
    }

    fn rename(&self, from: &str, to: &str) {
        let to = self.user.home.join(to);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::rename(self.user.home.join(from), to).unwrap();
    }

    fn solve(&self, exercises: &str, levels: &[&str]) {
        for (level, id, solution) in &self.kept {
            if levels.contains(&level.as_str()) {
                self.user
                    .write(format!("{exercises}/{level}/{id}.rs"), solution);
            }
        }
    }

    fn write_the_course(&self) {
        let user = &self.user;
        self.run("", "author init course").exits(0);
        self.run("course", "author copy first-reply lesson.md")
            .exits(0);
        let text = "course/lessons/level1/01-first-reply/lesson.md";
        user.edit(text, "The simplest MCP server", MENDED);
        for (path, text) in [
            ("lessons/course.toml", SETTINGS),
            ("lessons/level9/level.toml", "title = \"茶館\""),
            (
                "lessons/level9/01-greet/lesson.md",
                "## 你的任務\n\n印出「你好，」和參數。\n",
            ),
            ("lessons/level9/01-greet/check.toml", CHECK),
            ("lessons/level9/01-greet/starter.rs", "fn main() {}\n"),
            ("solutions/level9/01-greet/solution.rs", GREETING),
            (
                "solutions/level9/01-greet/variants.toml",
                "starter_fails = \"向客人問好\"",
            ),
        ] {
            user.write(format!("course/{path}"), text);
        }
        self.run("course", "author record greet").exits(0);
        self.run("course", "author verify greet").exits(0);
    }

    /// The lesson gets another name, in a level of its own.
    fn change_the_course(&self) {
        for half in ["lessons", "solutions"] {
            let from = format!("course/{half}/level9/01-greet");
            self.rename(&from, &format!("course/{half}/teahouse/01-wen-hou"));
        }
        self.rename(
            "course/lessons/level9/level.toml",
            "course/lessons/teahouse/level.toml",
        );
        let check = format!("formerly = \"greet\"\n{CHECK}");
        self.user
            .write("course/lessons/teahouse/01-wen-hou/check.toml", check);
        let settings = SETTINGS.replace("level9", "teahouse");
        self.user.write("course/lessons/course.toml", settings);
    }

    fn hand_out(&self) {
        self.run("course", "author handout ../published").exits(0);
        self.git("published", "init");
        self.commit("published");
    }
}

#[test]
fn every_mark_of_a_term_is_right() {
    let user = User::with_sdk();
    let cache = user.home.join("cache");
    let user = user.with_env("XDG_CACHE_HOME", cache);
    let mut kept = lessons();
    kept.retain(|lesson| ["level1", "level2", "level5"].contains(&lesson.level.as_str()));
    let kept = kept.into_iter().map(|lesson| {
        let solution = user.solution(&lesson.id);
        (lesson.level, lesson.id, solution)
    });
    let term = Term {
        kept: kept.collect(),
        user,
    };
    let user = &term.user;
    term.write_the_course();
    term.hand_out();

    // Ada clones the repository, and 小明 gets an archive of it.
    term.git("", "clone published ada");
    term.git("published", "archive --output ../course.zip HEAD");
    let archive = fs::File::open(user.home.join("course.zip")).unwrap();
    zip::ZipArchive::new(archive)
        .unwrap()
        .extract(user.home.join("ming"))
        .unwrap();
    for learner in ["ada", "ming"] {
        term.run(learner, "next").exits(0).says(MENDED);
        term.run(learner, "list")
            .exits(0)
            .says("問候")
            .never_says("pagination");
        user.write(
            format!("{learner}/mcp-workbook/exercises/level9/greet.rs"),
            GREETING,
        );
        term.run(learner, "check greet").exits(0);
    }
    term.commit("ada");

    // Only Ada takes the change. She then moves her code into a module, and adds an allowed crate.
    term.change_the_course();
    term.hand_out();
    term.git("ada", "pull --no-rebase --no-edit");
    let list = term.run("ada", "list --json").exits(0).json();
    let last = list["lessons"].as_array().unwrap().last().unwrap();
    assert_eq!([&last["id"], &last["status"]], ["wen-hou", "passed"]);
    let teahouse = "ada/mcp-workbook/exercises/teahouse";
    user.write(format!("{teahouse}/util.rs"), GREETING);
    let main = "mod util; pub use itoa::Buffer; fn main() { util::main() }";
    user.write(format!("{teahouse}/wen-hou.rs"), main);
    let manifest = format!("{teahouse}/Cargo.toml");
    let added = user
        .read(&manifest)
        .replace("[dependencies]", "[dependencies]\nitoa = \"1\"");
    user.write(manifest, added);
    term.run("ada", "check wen-hou")
        .exits(0)
        .never_says("Before you hand");
    term.solve(
        "ada/mcp-workbook/exercises",
        &["level1", "level2", "level5"],
    );
    term.commit("ada");

    term.git("", "clone ada class/hw-ada-l");
    term.solve("ming/mcp-workbook/exercises", &["level1", "level2"]);
    let ming = zipped(&contents(&user.home.join("ming")));
    user.write("class/王小明_31_assignsubmission_file/作業.zip", ming);
    term.solve("class/Bo Berg/Desktop/final version/exercises", &["level5"]);
    term.solve("class/1004", &["level2"]);
    user.write("class/diazdee_1005_77_wen-hou.rs", GREETING);
    user.write("class/diazdee_1005_78_first-reply.rs", "fn main() { tea }");
    user.write(
        "class/eve/old/greet.rs",
        "fn main() { println!(\"hello\") }",
    );
    user.write("class/eve/new/greet.rs", GREETING);
    user.write("class/index.html", "<html>");
    let roster = "\u{feff}Name,Student ID,Username\r\n\"Lovelace, Ada\",1001,ada-l\r\n王小明,1002,\r\n\
        \"Berg, Bo\",1003,\r\nCy Young,1004,\r\nDee Díaz,1005,\r\nEve Ng,1006,eve\r\nFay Wu,1007,\r\n";
    user.write("roster.csv", roster);

    let words = "grade ../class/* --roster ../roster.csv --csv ../marks.csv --feedback ../feedback";
    term.run("course", words)
        .exits(1)
        .says("Marked by the course in")
        .says("new/greet.rs and old/greet.rs")
        .says("index.html is not a learner's work")
        .says("with no submission - Fay Wu");
    // The marks for levels 1, 2 and 5, for the first lesson if it differs, and for the last.
    let expected = [
        ("Lovelace, Ada", ["1", "2", "3"], "1", "10"),
        ("王小明", ["1", "2", "0"], "1", "10"),
        ("Berg, Bo", ["", "", "3"], "", ""),
        ("Cy Young", ["", "2", ""], "", ""),
        ("Dee Díaz", ["", "", ""], "0", "10"),
        ("Eve Ng", ["", "", ""], "", ""),
        ("Fay Wu", ["", "", ""], "", ""),
    ];
    let mut sheet = csv::Reader::from_path(user.home.join("marks.csv")).unwrap();
    let titles = sheet.headers().unwrap().clone();
    let rows: Vec<_> = sheet.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), expected.len(), "{rows:?}");
    for (row, (name, [one, two, five], first, last)) in rows.iter().zip(expected) {
        let cell = |title: &str| &row[titles.iter().position(|other| other == title).unwrap()];
        let marks = term.kept.iter().map(|(level, id, _)| match level.as_str() {
            _ if id == "first-reply" => (id.as_str(), first),
            "level1" => (id.as_str(), one),
            "level2" => (id.as_str(), two),
            _ => (id.as_str(), five),
        });
        let marks: Vec<_> = marks.chain([("wen-hou", last)]).collect();
        assert_eq!([&row[0], cell("total")], [name, &marks.len().to_string()]);
        for (id, mark) in &marks {
            assert_eq!(cell(id), *mark, "{id} in {row:?}");
        }
        let points = marks.iter().flat_map(|(_, mark)| mark.parse::<u32>());
        let total = points.reduce(|sum, more| sum + more);
        assert_eq!(cell("points").parse().ok(), total, "{row:?}");
    }
    let letter = user.read("feedback/Dee Díaz.txt");
    assert!(
        letter.contains("cannot find value `tea`") && letter.contains("✓ 向客人問好"),
        "{letter}"
    );
}
