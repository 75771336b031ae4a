//! Starts a course or a lesson from the files in `templates`.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use toml::Table;

use super::{Exit, view};
use crate::{
    course::{Course, Lesson, bad_id, lacking, script::ProgramKind},
    ui::{self, text},
    workspace::write_atomically,
};

pub const GITIGNORE: &str = include_str!("templates/gitignore");

#[derive(clap::Args)]
pub struct InitCourseArgs {
    /// The course's folder, which is created if need be
    #[arg(conflicts_with = "course")]
    dir: PathBuf,
    /// Replace the built-in course, in place of adding to it
    #[arg(long)]
    standalone: bool,
}

#[derive(clap::Args)]
pub struct NewArgs {
    /// Such as extras/greeting. The level is created if it is new
    #[arg(value_name = "LEVEL/ID")]
    lesson: NewLesson,
    /// What the learner writes
    #[arg(long, value_name = "KIND", default_value = "stdio-server")]
    program: ProgramKind,
}

pub fn init(args: InitCourseArgs) -> Result<Exit> {
    let folder = path::absolute(&args.dir)?;
    let files = start_course(&folder, args.standalone)?;
    let add = "workbook author new extras/greeting".to_owned();
    let mut next = vec![("Add a lesson", add)];
    if folder != std::env::current_dir()? {
        let folder = text::shell_word(&text::path(&folder));
        next.insert(0, ("Go there", format!("cd {folder}")));
    }
    ui::print(&(view::created(&files) + &ui::lesson::directions(&next)));
    Ok(Exit::Success)
}

pub fn new(folder: &Path, args: NewArgs) -> Result<Exit> {
    let files = add_lesson(folder, &args.lesson, args.program)?;
    let id = &args.lesson.id;
    let next = [
        ("Record it", format!("workbook author record {id}")),
        ("Prove it", format!("workbook author verify {id}")),
    ];
    ui::print(&(view::created(&files) + &ui::lesson::directions(&next)));
    Ok(Exit::Success)
}

/// The files of one kind of lesson, with `%blanks%` to fill.
struct Template {
    /// Names the built-in level whose crates the lesson is written for.
    crates: &'static str,
    lesson: [(&'static str, &'static str); 3],
    solution: [(&'static str, &'static str); 2],
}

macro_rules! template {
    ($kind:literal) => {
        Template {
            crates: include_str!(concat!("templates/", $kind, "/crates-of-level")),
            lesson: template!($kind: "lesson.md", "starter.rs", "check.toml"),
            solution: template!($kind: "solution.rs", "variants.toml"),
        }
    };
    ($kind:literal: $($name:literal),+) => {
        [$(($name, include_str!(concat!("templates/", $kind, "/", $name)))),+]
    };
}

/// A file to create, and its text.
pub type Draft = (PathBuf, String);

/// Returns the files that it wrote. The folder may hold other things, such as a repository.
pub fn start_course(folder: &Path, standalone: bool) -> Result<Vec<PathBuf>> {
    let lessons = folder.join("lessons");
    ensure!(
        !lessons.exists(),
        "{} is there already\n`workbook author new LEVEL/ID` adds a lesson to a course.",
        lessons.display()
    );
    let settings =
        include_str!("templates/course.toml").replace("%standalone%", &standalone.to_string());
    let mut drafts = vec![(lessons.join("course.toml"), settings)];
    if standalone {
        drafts.extend(pinned_versions(folder, &Course::open(None)?));
    }
    let ignored = folder.join(".gitignore");
    if !ignored.exists() {
        drafts.push((ignored, GITIGNORE.to_owned()));
    }
    create(drafts)
}

/// A lesson's place in a course, from `LEVEL/ID`.
#[derive(Debug, Clone)]
pub struct NewLesson {
    pub level: String,
    pub id: String,
}

impl std::str::FromStr for NewLesson {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelled = text.to_lowercase().replace('_', "-").replace('\\', "/");
        let [level, id] = spelled.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] else {
            return Err("name a level and a lesson, such as extras/greeting".to_owned());
        };
        for name in [level, id] {
            if let Some(help) = bad_id(name) {
                return Err(format!("`{name}` cannot be an id: {help}"));
            }
        }
        Ok(Self {
            level: level.to_owned(),
            id: id.to_owned(),
        })
    }
}

/// Returns the files that it wrote.
pub fn add_lesson(folder: &Path, new: &NewLesson, kind: ProgramKind) -> Result<Vec<PathBuf>> {
    let (course, built_in) = (Course::open(Some(folder))?, Course::open(None)?);
    ensure_free(&course, new)?;
    ensure!(
        !course.has_crate(&new.level),
        "`{0}` is the name of a crate\nChoose another for the level, such as `{0}-lessons`.",
        new.level
    );
    let template = match kind {
        ProgramKind::StdioServer => template!("stdio-server"),
        ProgramKind::HttpServer => template!("http-server"),
        ProgramKind::Client => template!("client"),
    };
    let model = built_in.level(template.crates.trim());
    let model = model.context("a template names no built-in level")?;
    let needed = &model.dependencies;
    let (level_name, number) = next_place(&course, folder, &new.level)?;
    let built_in_level = built_in.level(&new.level).filter(|_| !course.is_standalone);
    let level_folder = folder.join("lessons").join(&level_name);

    let mut drafts = Vec::new();
    let mut own_crates = String::new();
    match course.level(&new.level).or(built_in_level) {
        Some(level) if let Some(section) = dependencies(needed, &level.dependencies) => {
            own_crates =
                format!("\n# What this lesson needs beyond its level's crates.\n{section}");
        }
        Some(_) => {}
        None => drafts.push((
            level_folder.join("level.toml"),
            level_toml(&course, &new.level, needed),
        )),
    }
    let server = format!("{}-server", new.id);
    if kind == ProgramKind::Client {
        ensure!(
            course.server(&server).is_none(),
            "the course has a server `{server}` already\nChoose another id for the lesson."
        );
        drafts.push((
            level_folder.join("servers").join(format!("{server}.rs")),
            include_str!("templates/client/server.rs").to_owned(),
        ));
    }
    let name = format!("{number:02}-{}", new.id);
    for (top, files) in [
        ("lessons", &template.lesson[..]),
        ("solutions", &template.solution[..]),
    ] {
        for (file, text) in files {
            let text = text
                .replace("%title%", &title(&new.id))
                .replace("%server%", &server)
                .replace("%crates%", &own_crates);
            let path = folder.join(top).join(&level_name).join(&name).join(file);
            drafts.push((path, text));
        }
    }
    if course.lock.is_none() {
        drafts.extend(pinned_versions(folder, &built_in));
    }
    create(drafts)
}

/// Levels and lessons share one set of names.
fn ensure_free(course: &Course, NewLesson { level, id }: &NewLesson) -> Result<()> {
    if let Some(Lesson { level, id, .. }) = course.lesson(id).or(course.lesson(level)) {
        bail!("{level} has a lesson `{id}` already\nChoose another id.");
    }
    ensure!(
        course.level(id).is_none() && id != level,
        "`{id}` is the id of a level\nChoose another for the lesson."
    );
    Ok(())
}

/// The level's folder as its author spells it, and the number after that of its last lesson.
fn next_place(course: &Course, folder: &Path, level: &str) -> Result<(PathBuf, u64)> {
    let present = fs::read_dir(folder.join("lessons"))?.flatten();
    let name = present
        .map(|entry| entry.file_name())
        .find(|name| name.to_string_lossy().to_lowercase().replace('_', "-") == level);
    let numbers = course.lessons_of(level).filter_map(Lesson::number);
    let last = numbers.max().map_or(0, u64::from);
    Ok((name.unwrap_or(level.into()).into(), last + 1))
}

fn level_toml(course: &Course, id: &str, needed: &Table) -> String {
    let mut levels = course.levels.iter();
    let crates = match levels.find(|level| level.dependencies == *needed) {
        Some(same) => format!("dependencies_of = \"{}\"\n", same.id),
        None => dependencies(needed, &Table::new()).unwrap_or_default(),
    };
    include_str!("templates/level.toml")
        .replace("%title%", &title(id))
        .replace("%crates%", &crates)
}

/// A `[dependencies]` section of the needed crates that `present` lacks, or lacks features of.
fn dependencies(needed: &Table, present: &Table) -> Option<String> {
    let lines: String = lacking(needed, present)
        .iter()
        .map(|(name, spec)| format!("{name} = {spec}\n"))
        .collect();
    (!lines.is_empty()).then(|| format!("[dependencies]\n{lines}"))
}

/// Without a lock file, each learner would get whatever versions are newest that day.
fn pinned_versions(folder: &Path, built_in: &Course) -> Option<Draft> {
    let text = built_in.lock.as_ref()?.text.to_string();
    Some((folder.join("lessons").join("exercises.lock"), text))
}

fn title(id: &str) -> String {
    let mut words = id.replace('-', " ");
    words[..1].make_ascii_uppercase();
    words
}

/// Writes nothing if anything is in the way.
pub fn create(drafts: Vec<Draft>) -> Result<Vec<PathBuf>> {
    if let Some((path, _)) = drafts.iter().find(|(path, _)| path.exists()) {
        bail!(
            "{} is there already\nNothing was written. Move it away, or choose another id.",
            path.display()
        );
    }
    let write = |(path, text): Draft| write_atomically(&path, text.as_bytes()).map(|()| path);
    drafts.into_iter().map(write).collect()
}
