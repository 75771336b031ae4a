//! The instructor's verbs. They work on the course folder that they are run in.

mod batch;
mod causes;
mod circular;
mod copy;
mod handout;
mod infer;
mod record;
mod requirements;
mod scaffold;
mod verify;
mod view;

use std::{
    env,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Exit;
use crate::{
    course::{Course, Lesson, Problem},
    ui,
    workspace::{self, Notice, Workspace},
};

#[derive(clap::Args)]
pub struct AuthorArgs {
    /// The course's folder [default: this folder, or the nearest above it with `lessons` in it]
    #[arg(long, global = true, value_name = "DIR")]
    course: Option<PathBuf>,
    #[command(subcommand)]
    command: AuthorCommand,
}

#[derive(clap::Subcommand)]
enum AuthorCommand {
    /// Start a course in a folder
    Init(scaffold::InitCourseArgs),
    /// Add a small working lesson, to make your own
    New(scaffold::NewArgs),
    /// Copy a built-in lesson or level into the course, to change it
    Copy(copy::CopyArgs),
    /// Write expected.snap from the solution
    Record(record::RecordArgs),
    /// Prove that the solution passes, the starter fails and the variants do as they say
    Verify(verify::VerifyArgs),
    /// Write the learners' copy, without what the course withholds
    Handout(handout::HandoutArgs),
}

pub async fn run(args: AuthorArgs) -> Result<Exit> {
    let folder = || course_folder(args.course);
    match args.command {
        AuthorCommand::Init(init) => scaffold::init(init),
        AuthorCommand::New(new) => scaffold::new(&folder()?, new),
        AuthorCommand::Copy(copy) => copy::run(&folder()?, copy),
        AuthorCommand::Handout(handout) => handout::run(&folder()?, handout),
        AuthorCommand::Record(record) => {
            record::run(&AuthorWorkspace::open(folder()?)?, record).await
        }
        AuthorCommand::Verify(verify) => {
            verify::run(&AuthorWorkspace::open(folder()?)?, verify).await
        }
    }
}

fn course_folder(given: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(given) = given {
        return Ok(path::absolute(given)?);
    }
    let here = env::current_dir()?;
    let found = here.ancestors().find(|one| one.join("lessons").is_dir());
    found.map(PathBuf::from).context(
        "there is no course in this folder or above it\n\
         `workbook author init DIR` starts one, and `--course DIR` names one.",
    )
}

fn warn_of_ignored_work(course: &Path) {
    if let Some(rules) = workspace::ignoring_work(course) {
        ui::note(&ui::workspace::notice(&Notice::Ignored(rules)));
    }
}

/// A course under construction, and the scratch workspace in which its programs are built.
struct AuthorWorkspace {
    folder: PathBuf,
    scratch: Workspace,
    problems: Vec<Problem>,
}

impl AuthorWorkspace {
    fn open(folder: PathBuf) -> Result<Self> {
        let (course, problems) = Course::open_leniently(Some(&folder))?;
        let scratch = Workspace::scratch(&folder.join("target").join("author"), course)?;
        Ok(Self {
            folder,
            scratch,
            problems,
        })
    }

    /// The author's own lessons that `target` names, and how many mistakes kept any from loading.
    /// It prints those.
    fn select(&self, target: Option<&str>) -> Result<(Vec<&Lesson>, usize)> {
        let course = self.scratch.course();
        let selected = match target.map(|target| course.select(target)) {
            None => course.lessons.iter().collect(),
            Some(Ok(lessons)) => lessons,
            // The target is probably one of those that did not load.
            Some(Err(_)) if !self.problems.is_empty() => Vec::new(),
            Some(Err(error)) => return Err(error),
        };
        let is_own = |lesson: &&Lesson| lesson.folder.starts_with(&self.folder);
        let own: Vec<_> = selected.into_iter().filter(is_own).collect();
        // A target with lessons answers for what is wrong in their level's folder, or their own.
        let scope = target.zip(own.first()).and_then(|(target, lesson)| {
            match course.select_level(target) {
                Some(_) => lesson.folder.parent(),
                None => Some(&lesson.folder),
            }
        });
        let is_in_scope = |one: &&Problem| scope.is_none_or(|scope| one.path.starts_with(scope));
        let problems: Vec<_> = self.problems.iter().filter(is_in_scope).collect();
        anyhow::ensure!(
            !own.is_empty() || !problems.is_empty(),
            "{} has no lesson of your own\n`workbook author new LEVEL/ID` adds one.",
            target.map_or("this course".to_owned(), |target| format!("`{target}`"))
        );
        for problem in &problems {
            ui::print(&view::problem(problem));
        }
        Ok((own, problems.len()))
    }
}
