//! Writes the learners' copy of a course: all of it but what is withheld, and what only `verify`
//! and `grade` read.

use std::{
    collections::BTreeMap,
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item, TableLike};
use xxhash_rust::xxh3::Xxh3;

use super::{Exit, scaffold::GITIGNORE};
use crate::{
    check::Snapshot,
    course::{Course, Lesson, clean, is_stray},
    program::OrCannot,
    ui::{self, style, text},
    workspace::write_atomically,
};

const HALVES: [&str; 2] = ["lessons", "solutions"];
/// Holds the hash of what was handed out, which shows that nobody's work is replaced with it.
const STAMP: &str = "lessons/.handout";
/// Ends a loop of links.
const MAX_DEPTH: usize = 8;

#[derive(clap::Args)]
pub struct HandoutArgs {
    /// A new folder, or the repository that learners clone. An earlier handout there is replaced
    dir: PathBuf,
}

/// By path from the course's root.
type Contents = BTreeMap<PathBuf, Vec<u8>>;

pub fn run(folder: &Path, args: HandoutArgs) -> Result<Exit> {
    // With the steps for `grade`, whose mistakes should be found before the term and not after.
    let course = Course::open_for_grading(Some(folder))?;
    for lesson in course
        .lessons
        .iter()
        .filter(|one| one.folder.starts_with(folder))
    {
        course.ensure_playable(lesson)?;
        Snapshot::of(lesson)?;
    }
    let out = path::absolute(&args.dir)?;
    ensure_replaceable(folder, &out)?;
    let contents = for_learners(folder, &course)?;
    for half in HALVES.map(|half| out.join(half)) {
        if half.exists() {
            fs::remove_dir_all(&half).or_cannot("replace", &half)?;
        }
    }
    for (path, bytes) in &contents {
        write_atomically(&out.join(path), bytes)?;
    }
    write_atomically(&out.join(STAMP), stamp(&contents).as_bytes())?;
    if !out.join(".gitignore").exists() {
        write_atomically(&out.join(".gitignore"), GITIGNORE.as_bytes())?;
    }
    ui::print(&summary(&course, &out));
    super::warn_of_ignored_work(&out);
    Ok(Exit::Success)
}

fn ensure_replaceable(folder: &Path, out: &Path) -> Result<()> {
    let real = |path: &Path| path.ancestors().find_map(|one| one.canonicalize().ok());
    let (course, place) = (
        real(folder).unwrap_or_default(),
        real(out).unwrap_or_default(),
    );
    let is_in_half = |inner: &Path, outer: &Path| {
        let mut halves = HALVES.iter().map(|half| outer.join(half));
        halves.any(|half| inner.starts_with(half))
    };
    ensure!(
        !is_in_half(&place, &course)
            && !(out.exists() && (place == course || is_in_half(&course, &place))),
        "{} is the course itself\nName another folder for the learners' copy.",
        out.display()
    );
    let mut present = Contents::new();
    for half in HALVES.iter().filter(|half| out.join(half).exists()) {
        gather(out, Path::new(half), &mut present)?;
    }
    let stamped = fs::read_to_string(out.join(STAMP)).unwrap_or_default();
    ensure!(
        present.is_empty() || stamped.trim() == stamp(&present).trim(),
        "{} has lessons or solutions that are not as `author handout` left them\n\
         Nothing was written. Name another folder, or delete `lessons` and `solutions` in that one.",
        out.display()
    );
    Ok(())
}

/// Git may have changed the line ends, and the copy may be on another system.
fn stamp(contents: &Contents) -> String {
    let mut hash = Xxh3::new();
    for (path, bytes) in contents {
        hash.update(path.to_string_lossy().replace('\\', "/").as_bytes());
        hash.update(clean(String::from_utf8_lossy(bytes)).as_bytes());
    }
    format!("{:016x}\n", hash.digest())
}

/// Every file below `folder`, but for drafts and editors' backups.
fn gather(root: &Path, folder: &Path, contents: &mut Contents) -> Result<()> {
    let place = root.join(folder);
    for entry in fs::read_dir(&place).or_cannot("list", &place)? {
        let relative = folder.join(entry?.file_name());
        let path = root.join(&relative);
        if is_stray(&relative) {
            continue;
        }
        if path.is_file() {
            contents.insert(relative, fs::read(&path).or_cannot("read", &path)?);
        } else if path.is_dir() && relative.components().count() < MAX_DEPTH {
            gather(root, &relative, contents)?;
        }
    }
    Ok(())
}

fn for_learners(folder: &Path, course: &Course) -> Result<Contents> {
    let mut contents = Contents::new();
    gather(folder, Path::new("lessons"), &mut contents)?;
    let built_in = Course::open(None)?;
    let mut put = |path: &Path, text: String| {
        // A built-in file is not under the folder, and every learner has it.
        if let Ok(relative) = path.strip_prefix(folder) {
            contents.insert(relative.to_owned(), text.into_bytes());
        }
    };
    for lesson in &course.lessons {
        let script = &lesson.script_file;
        // Changing a copy of a built-in script would cut the lesson off from its built-in files.
        let is_public = built_in
            .lesson(&lesson.id)
            .is_some_and(|one| one.script_file.text == script.text);
        if lesson.withholds_hints && !is_public {
            put(&script.path, without_hints(&script.text)?);
        }
        if let Ok(solution) = lesson.solution()
            && !lesson.withholds_solution
        {
            put(&solution.path, solution.text.to_string());
        }
        if let Some((path, text)) = first_failing_step(lesson) {
            put(path, text);
        }
    }
    Ok(contents)
}

/// The one line of `variants.toml` that `hint` reads. The rest quotes the solution.
fn first_failing_step(lesson: &Lesson) -> Option<(&Path, String)> {
    let (variants, file) = lesson.variants().ok().filter(|_| !lesson.withholds_hints)?;
    let mut steps = lesson.script.steps.iter();
    let place = steps.position(|step| step.name == variants.starter_fails)?;
    let line = format!(
        "starter_fails = {}\n",
        toml::Value::from(variants.starter_fails)
    );
    (!lesson.is_grade_step(place)).then_some((&file.path, line))
}

fn without_hints(script: &str) -> Result<String> {
    let mut document: DocumentMut = script.parse().context("cannot take the hints out")?;
    document.remove("hints");
    document.remove("hint");
    let steps: Vec<&mut dyn TableLike> = match document.get_mut("step") {
        Some(Item::ArrayOfTables(steps)) => steps.iter_mut().map(|step| step as _).collect(),
        Some(inline) => {
            let steps = inline
                .as_array_mut()
                .into_iter()
                .flat_map(|list| list.iter_mut());
            steps
                .filter_map(|step| Some(step.as_inline_table_mut()? as _))
                .collect()
        }
        None => Vec::new(),
    };
    for step in steps {
        step.remove("hints");
    }
    Ok(document.to_string())
}

fn summary(course: &Course, out: &Path) -> String {
    let count = |is_so: fn(&Lesson) -> bool| course.lessons.iter().filter(|one| is_so(one)).count();
    let (place, lessons) = (style::code(text::path(out)), count(|_| true));
    let mut said = format!(
        "{place} has the learners' copy, with {}.\n",
        text::count(lessons, "lesson")
    );
    for (what, lessons) in [
        ("the solutions to", count(|one| one.withholds_solution)),
        ("the hints for", count(|one| one.withholds_hints)),
        (
            "the grading steps of",
            count(|one| one.grade_snapshot_path().is_some()),
        ),
    ] {
        if lessons > 0 {
            said += &format!("It is without {what} {}.\n", text::count(lessons, "lesson"));
        }
    }
    if count(|one| one.is_built_in && (one.withholds_solution || one.withholds_hints)) > 0 {
        said += "Built-in solutions and hints are public: any copy of `workbook` has them.\n";
    }
    said + &ui::lesson::directions(&[("In it, learners run", "workbook next".to_owned())])
}
