//! Points, the roster and feedback.

use crate::support::class::{
    RIGHT, STARTER, contents, echo_statuses, grade, hand_in, instructor, zipped,
};

#[test]
fn points_and_steps_make_the_marks_and_the_feedback() {
    let user = instructor("grade");
    let settings = "standalone = true\n[points]\none = 10\nagain = 2.5";
    user.write("course/lessons/course.toml", settings);
    let step = |name: &str, path: &str| {
        format!("[[step]]\nname = '{name}'\nrun = {{ args = ['x'] }}\nobserve = ['{path}']\n")
    };
    let steps = step("it ends well", "$.exit") + &step("it is quiet", "$.stderr");
    user.write("course/solutions/one/01-echo/grade.toml", steps);
    let snapshot = r#"{ "it ends well": { "$.exit": 0 }, "it is quiet": { "$.stderr": "" } }"#;
    user.write("course/solutions/one/01-echo/grade.snap", snapshot);
    hand_in(&user, "ada", RIGHT);
    user.write("ada/exercises/two/again.rs", RIGHT);
    hand_in(
        &user,
        "bo",
        RIGHT.replace("println!", "eprintln!(\"oops\"); println!"),
    );
    hand_in(&user, "cy", STARTER);

    grade(
        &user,
        "ada bo cy --trust --only again one --step-credit --csv marks.csv --feedback out",
    )
    .exits(1)
    .says("ada 10/10 2.5/2.5 12.5/12.5 bo 6.67/10 - 6.67/12.5 cy 0/10 - 0/12.5");
    assert_eq!(
        user.read("marks.csv"),
        "\u{feff}\"learner\",\"passed\",\"total\",\"echo\",\"again\",\"points\",\"out of\"\n\
         \"ada\",2,2,10,2.5,12.5,12.5\n\"bo\",0,2,6.67,,6.67,12.5\n\"cy\",0,2,0,,0,12.5\n"
    );
    insta::assert_snapshot!(user.read("out/bo.txt"), @r#"
    bo
    Lessons passed: 0 of 2
    Points: 6.67 of 12.5
    Marked by the course in course.

    ────────────────────────────────────────────────────────────────────────────────

    ✗ 1.1 echo  Say it back

      ✓ the word comes back
      ✓ it ends well
      ✗ it is quiet

    What differs
      • Stderr should be "", and is "oops".

    Your client's arguments: x
    Your client sent no request.
    Its stdout
    │ x

    Its stderr
    │ oops

    Only `grade` plays this step, so `check` did not show it.

    File: exercises/one/echo.rs
    Points: 6.67 of 10

    ────────────────────────────────────────────────────────────────────────────────

    ? 2.1 again was not checked

    exercises/two/again.rs is missing
    "#);
    grade(&user, "bo --trust --only echo,one --only two")
        .exits(1)
        .says("bo 0/10 - 0/12.5");
}

#[test]
fn submissions_are_matched_to_the_roster() {
    let user = instructor("grade");
    let roster = "\u{feff}Tea 101\r\n\r\nSurname;First name;Student ID;E-mail\r\n\
        Núñez;José;000123;jn@example.com\r\nLovelace;Ada;1815;ada@example.com\r\n\
        王;小明;2001;\r\nLee;Ann;2002;\r\nKim;Sam;2003;\r\nKim;Sam;2004;\r\n\
        Hopper;Grace;2005;amazing@example.com\r\nNul;../=Con;2006;\r\nTan;Mei;2007;\r\n";
    user.write("roster.csv", roster);
    for path in [
        "123/echo.rs",
        "lovelaceada_7_70_echo.rs",
        "王小明_8_assignsubmission_file/echo.rs",
        "Mary Ann Lee_9_assignsubmission_file/echo.rs",
        "Sam Kim/echo.rs",
        "kimsam_2004_71_echo.rs",
        "amazing/echo.rs",
        "tan-mei-final/echo.rs",
    ] {
        user.write(format!("class/{path}"), RIGHT);
    }
    let words = "class/* --only echo --trust --roster roster.csv";
    let ran = grade(&user, &format!("{words} --csv marks.csv --feedback out"));
    insta::assert_snapshot!(ran.exits(1).stdout, @r#"
    Marked by the course in course.

    learner         one
    José Núñez      1/1
    Ada Lovelace    1/1
    王小明          1/1
    Ann Lee         -
    Sam Kim (2003)  -
    Sam Kim (2004)  1/1
    Grace Hopper    1/1
    ../=Con Nul     -
    Mei Tan         1/1
    Mary Ann Lee    1/1
    Sam Kim         1/1

    Missing: on the roster, with no submission
      - Ann Lee
      - Sam Kim (2003)
      - ../=Con Nul

    Not matched to the roster (rename each after its learner's id)
      - class/Mary Ann Lee_9_assignsubmission_file
      - class/Sam Kim, which could be Sam Kim (2003) or Sam Kim (2004)

    Matched by a part of the name
      - class/tan-mei-final was taken for Mei Tan

    8 of 11 learners passed everything.
    "#);
    insta::assert_snapshot!(user.read("marks.csv").trim_start_matches('\u{feff}'), @r#"
    "learner","passed","total","echo","Student ID","E-mail","roster","submission"
    "José Núñez",1,1,1,"000123","jn@example.com","matched","class/123"
    "Ada Lovelace",1,1,1,"1815","ada@example.com","matched","class/lovelaceada_7_70_echo.rs"
    "王小明",1,1,1,"2001",,"matched","class/王小明_8_assignsubmission_file"
    "Ann Lee",,1,,"2002",,"missing",
    "Sam Kim (2003)",,1,,"2003",,"missing",
    "Sam Kim (2004)",1,1,1,"2004",,"matched","class/kimsam_2004_71_echo.rs"
    "Grace Hopper",1,1,1,"2005","amazing@example.com","matched","class/amazing"
    "../=Con Nul",,1,,"2006",,"missing",
    "Mei Tan",1,1,1,"2007",,"likely","class/tan-mei-final"
    "Mary Ann Lee",1,1,1,,,"unmatched","class/Mary Ann Lee_9_assignsubmission_file"
    "Sam Kim",1,1,1,,,"unmatched","class/Sam Kim"
    "#);
    let letters = contents(&user.folder.join("out"));
    assert_eq!(letters.len(), 11);
    assert!(user.read("out/_=Con Nul.txt").contains("No submission"));
    grade(&user, &format!("{words} --csv ./roster.csv"))
        .exits(2)
        .says("is the roster");
    assert_eq!(user.read("roster.csv"), roster);
}

#[test]
fn a_roster_may_be_an_excel_workbook() {
    let user = instructor("grade");
    let strings = "<sst><si><t>Name</t></si><si><t>ID</t></si>\
        <si><r><t>山田</t></r><r><t>花子</t></r><rPh><t>ヤマダ</t></rPh></si></sst>";
    let sheet = r#"<worksheet><sheetData>
        <row r="2"><c r="B2" t="s"><v>0</v></c><c r="D2" t="s"><v>1</v></c></row>
        <row r="3"><c r="A3"><v>1</v></c><c r="B3" t="s"><v>2</v></c><c r="D3"><v>2.027001E6</v></c></row>
        <row r="4"><c r="B4" t="inlineStr"><is><t>Bo &amp; Co</t></is></c></row>
        </sheetData></worksheet>"#;
    let workbook = zipped(&[
        ("xl/sharedStrings.xml", strings),
        ("xl/worksheets/sheet1.xml", "<worksheet/>"),
        ("xl/worksheets/sheet2.xml", sheet),
    ]);
    user.write("roster.xlsx", workbook);
    hand_in(&user, "hw1-2027001", RIGHT);
    let ran = grade(
        &user,
        "hw1-2027001 --only echo --trust --roster roster.xlsx --json",
    );
    let statuses = echo_statuses(&ran.exits(1).json());
    assert_eq!(statuses, "山田花子: passed\nBo & Co: missing\n");
}
