//! `web --export`: the course as files that open from disk.

use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path},
};

use anyhow::{Result, ensure};

use super::{pages::CoursePages, templates::ASSETS};
use crate::{
    course::{Course, Problems},
    program::OrCannot,
    ui::{self, style, text},
};

/// Names the files of an export, which the next one may replace or remove. It touches no others.
const FILE_LIST: &str = ".workbook-site";

pub fn export(course: &Course, folder: &Path) -> Result<()> {
    let files = files(course)?;
    let list = folder.join(FILE_LIST);
    let earlier = fs::read_to_string(&list).unwrap_or_default();
    let is_inside = |name: &&str| {
        Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
    };
    let earlier: Vec<_> = earlier.lines().filter(is_inside).collect();
    for name in files.keys() {
        let path = folder.join(name);
        ensure!(
            earlier.contains(&name.as_str()) || path.symlink_metadata().is_err(),
            "{} is in the way, and no export wrote it\nNothing was written. Name another folder.",
            text::path(&path)
        );
    }
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    for name in earlier {
        // One that is gone already is no obstacle, and any other shows when it is written.
        let _ = fs::remove_file(folder.join(name));
    }
    let names: String = files.keys().map(|name| format!("{name}\n")).collect();
    fs::write(&list, names).or_cannot("write", &list)?;
    for (name, bytes) in &files {
        let path = folder.join(name);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).or_cannot("create", parent)?;
        fs::write(&path, bytes).or_cannot("write", &path)?;
    }
    let (place, lessons) = (
        style::code(text::path(folder)),
        text::count(course.lessons.len(), "lesson"),
    );
    ui::print(&format!(
        "{place} has {lessons}, with no solutions and no hints.\n"
    ));
    ui::print(&ui::lesson::directions(&[
        ("Open", text::path(&folder.join("index.html"))),
        ("Print", text::path(&folder.join("handout.html"))),
    ]));
    Ok(())
}

/// By their path in the site.
fn files(course: &Course) -> Result<BTreeMap<String, Vec<u8>>> {
    let (mut files, mut problems) = (BTreeMap::new(), Vec::new());
    for image in course.lessons.iter().flat_map(|lesson| lesson.images()) {
        match image {
            Ok(image) => drop(files.insert(format!("images/{}", image.name), image.bytes)),
            Err(problem) => problems.push(problem),
        }
    }
    if !problems.is_empty() {
        return Err(Problems(problems).into());
    }
    let pages = CoursePages::exported(course);
    for name in pages.names() {
        files.extend(pages.draw(&name)?.map(|html| (name, html.into_bytes())));
    }
    let is_used = |name: &str| name.starts_with("page.") || name == "icon.svg";
    let assets = ASSETS.into_iter().filter(|(name, ..)| is_used(name));
    files.extend(assets.map(|(name, _, text)| (name.to_owned(), text.into())));
    Ok(files)
}
