//! Builds the reference solutions.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    path::PathBuf,
    sync::LazyLock,
};

use workbook::{
    check::{Programs, build_sources},
    course::{Course, Lesson},
    program::Builder,
    workspace::Workspace,
};

use crate::support::{course::course_copy, target_folder};

/// The workspace in which `cargo test` has compiled the lessons, building into the same folder.
pub fn scratch() -> Workspace {
    static COURSE: LazyLock<(PathBuf, File)> = LazyLock::new(course_copy);
    let (root, target) = (COURSE.0.join("target/author"), target_folder("sdk"));
    fs::create_dir_all(&target).unwrap();
    let scratch = Workspace::scratch(&root, Course::open(None).unwrap()).unwrap();
    if let Err(why) = symlink(target.canonicalize().unwrap(), root.join("target")) {
        assert!(root.join("target").exists(), "{why}");
    }
    scratch
}

pub async fn build(scratch: &Workspace, lessons: &[&Lesson]) -> Vec<Programs> {
    let sources: Vec<_> = lessons
        .iter()
        .map(|lesson| (*lesson, lesson.solution().unwrap().text.as_ref()))
        .collect();
    let builder = Builder::open(scratch.root(), &|_| {}).await.unwrap();
    let built = build_sources(&builder, scratch, &sources).await.unwrap();
    built.into_iter().map(Result::unwrap).collect()
}

pub async fn solution(lesson: &str) -> Programs {
    let scratch = scratch();
    let lesson = scratch.course().lesson(lesson).unwrap();
    build(&scratch, &[lesson]).await.remove(0)
}
