//! A lesson's `[files]`, and a step's.

use crate::support::User;

fn with_files(files: &str) -> User {
    let user = User::of_tiny_course();
    let path = "../course/lessons/level1/01-brew/check.toml";
    let script = user.read(path);
    let top = "env = { TOP = '{{folder}}' }\nfresh = { leaf = 'word' }";
    user.write(path, format!("{top}\n{script}\n[files]\n{files}"));
    user
}

#[test]
fn a_program_finds_the_files_and_links() {
    let user = with_files(
        "'tins/tea.txt' = '{{fresh.leaf}}'\n\
         'shelf/tins' = { link = 'tins' }\n\
         'shelf/gone' = { link = 'nothing' }",
    );
    let looks = "test -L shelf/gone && test -L shelf/tins && \
        grep -qx '[a-z]\\{8\\}' \"$TOP/shelf/tins/tea.txt\"";
    user.run(&["check", "brew", "--", "sh", "-c", looks])
        .exits(0);
}

#[test]
fn no_file_or_link_leaves_the_folder() {
    for entry in ["'../tea.txt' = ''", "tea = { link = 'a/../..' }"] {
        with_files(entry)
            .run(&["check", "brew", "--", "true"])
            .exits(2)
            .says("not inside the check's folder");
    }
}

#[test]
fn a_steps_file_replaces_a_link_and_leaves_its_target_alone() {
    let user = with_files("'kept.txt' = 'old'\n'tea.txt' = { link = 'kept.txt' }");
    let path = "../course/lessons/level1/01-brew/check.toml";
    let script = user.read(path);
    let with = |name: &str| {
        let step = format!("[[step]]\nfiles = {{ '{name}' = 'new' }}\n");
        user.write(path, script.replacen("[[step]]\n", &step, 1));
    };
    let looks = "grep -qx new tea.txt && grep -qx old kept.txt";
    with("tea.txt");
    user.run(&["check", "brew", "--", "sh", "-c", looks])
        .exits(0);
    for name in ["tins/tea.txt", "..", "/tea.txt", ""] {
        with(name);
        user.run(&["check", "brew", "--", "true"])
            .exits(2)
            .says("not a plain file name");
    }
}
