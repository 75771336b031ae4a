//! What `export` writes and refuses. tests/export.rs builds the projects.

use crate::support::User;

fn add_crates(user: &User, level: &str, lines: &str) {
    let path = format!("exercises/{level}/Cargo.toml");
    let added = format!("[dependencies]\n{lines}");
    user.edit(path, "[dependencies]", &added);
}

fn crates(user: &User, project: &str) -> Vec<String> {
    let manifest: toml::Table = user.read(format!("{project}/Cargo.toml")).parse().unwrap();
    let listed = manifest["dependencies"].as_table().unwrap();
    let mut names: Vec<_> = listed.keys().cloned().collect();
    names.sort();
    names
}

#[test]
fn a_folder_with_anything_in_it_is_refused_untouched() {
    let user = User::new().in_workspace();
    user.write("../shop/.keep", "mine");
    for folder in ["../shop", "../shop/.keep", ".", "../shop/new/.."] {
        let ran = user.run(&["export", "first-reply", folder]).exits(2);
        ran.says("is not an empty folder");
    }
    assert_eq!(user.read("../shop/.keep"), "mine");
    assert_eq!(user.home.join("shop").read_dir().unwrap().count(), 1);
}

#[test]
fn a_failed_export_leaves_nothing() {
    let user = User::new().in_workspace();
    add_crates(&user, "level1", "gone = { path = 'gone' }");
    let ran = user.run(&["export", "first-reply", "../new/shop"]).exits(2);
    ran.says("cannot find the crate");
    assert!(!user.home.join("new").exists());
}

#[test]
fn only_the_crates_in_use_are_kept_at_their_locked_versions() {
    let user = User::new().in_workspace();
    add_crates(&user, "level5", "itoa = '1'\nmemchr = '2'\nslab = '0.4'");
    user.write("exercises/level5/bare-read.rs", "use memchr::memchr;");
    user.write("exercises/level5/till.rs", "pub use itoa::Buffer;");
    let code =
        "// Not rmcp.\r\nmod till;\r\nfn main() { print!(\"axum {}\", tea_shop::MENU.len()) }";
    user.write("exercises/level5/serve-http.rs", code);
    let ran = user.run(&["export", "serve-http", "shop"]).exits(0);
    ran.says("You added slab, and no exercise names it")
        .says("has not passed yet");
    assert_eq!(crates(&user, "shop"), ["itoa", "slab", "tea-shop"]);
    assert_eq!(user.read("shop/src/till.rs"), "pub use itoa::Buffer;");
    assert!(user.read("shop/crates/tea-shop/lib.rs").contains("MENU"));

    let (lock, original) = (user.read("shop/Cargo.lock"), user.read("Cargo.lock"));
    assert!(!lock.contains("rmcp") && !lock.contains("level5"));
    let mut versions = lock.lines().filter(|line| line.starts_with("checksum"));
    assert!(versions.clone().count() > 2 && versions.all(|line| original.contains(line)));
    assert!(user.read("shop/Containerfile").contains("\nUSER 10001"));
}

#[test]
fn what_the_workspace_lends_is_spelled_out() {
    let user = User::new().in_workspace();
    let lent = "\n[workspace.dependencies]\nmemchr = { version = '2', features = ['std'] }\n";
    user.write("Cargo.toml", user.read("Cargo.toml") + lent);
    add_crates(
        &user,
        "level1",
        "memchr = { workspace = true, features = ['alloc'] }",
    );
    user.write("exercises/level1/first-reply.rs", "use memchr::memchr;");
    user.run(&["export", "first-reply", "../shop"]).exits(0);
    let manifest: toml::Table = user.read("../shop/Cargo.toml").parse().unwrap();
    let spec = manifest["dependencies"]["memchr"].to_string();
    assert_eq!(spec, r#"{ version = "2", features = ["std", "alloc"] }"#);
    assert!(!user.home.join("shop/Containerfile").exists());
}

#[test]
fn a_path_back_into_the_workspace_is_pointed_out() {
    let user = User::new().in_workspace();
    let code = format!("// {}\nfn main() {{}}", user.folder.display());
    user.write("exercises/level1/first-reply.rs", code);
    let ran = user.run(&["export", "first-reply", "../shop"]).exits(0);
    ran.says("src/main.rs has the workspace's path in it");
}
