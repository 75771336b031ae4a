//! Reruns the course's checks on a class's exercise files.
//!
//! Cargo only ever sees the course's manifests. What touches a learner's code is confined: rustc
//! by [`compile`], and the program by [`conversation`]. Both are this executable, started again
//! with a [`Job`] in its environment.

mod class;
mod compile;
mod confinement;
mod conversation;
mod feedback;
mod grader;
mod marks;
mod roster;
mod submission;
mod view;
mod words;

use std::{
    env,
    fs::{self, File},
    path::{self, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use self::{
    class::Class,
    roster::Roster,
    submission::{LessonNames, Submission},
    view::export,
};
pub use self::{
    confinement::{Confinement, probe},
    grader::Grader,
    marks::{Gradebook, Learner, Mark, MarkStatus, Tally},
};
use super::Exit;
use crate::{
    course::{Course, Lesson, script::Seconds},
    program::{BuildEvent, MIB, OrCannot},
    ui::{self, BuildProgress, text},
    workspace,
};

#[derive(clap::Args)]
pub struct GradeArgs {
    /// What each learner handed in: a folder, an archive or an .rs file, as in `class/*`
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Grade these levels and lessons, as in `level1,cart` [default: the whole course]
    #[arg(long, value_name = "TARGETS", value_delimiter = ',')]
    only: Vec<String>,
    /// Your course's folder [default: the course that you are in, or else the built-in one]
    #[arg(long, value_name = "DIR")]
    course: Option<PathBuf>,
    /// Match the submissions to this class list (CSV or .xlsx), and show who is missing
    #[arg(long, value_name = "FILE")]
    roster: Option<PathBuf>,
    /// Give a lesson that fails its share of the points for the steps that passed
    #[arg(long)]
    step_credit: bool,
    /// Print the results as one JSON document
    #[arg(long)]
    json: bool,
    /// Also write a row for each learner to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write into this folder what `check` would have told each learner
    #[arg(long, value_name = "DIR")]
    feedback: Option<PathBuf>,
    /// Fail an exercise that takes longer than this to compile
    #[arg(long, value_name = "SECONDS", default_value = "120")]
    build_timeout: Seconds,
    /// Fail an exercise whose processes together hold more memory than this
    #[arg(
        long,
        value_name = "MIB",
        default_value = "1024",
        conflicts_with = "trust"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(128..))]
    max_memory: u32,
    /// Do not confine the submissions: they can do anything that you can
    #[arg(long)]
    trust: bool,
}

pub async fn run(mut args: GradeArgs) -> Result<Exit> {
    let course_folder = args.course_folder()?;
    let course = Course::open_for_grading(course_folder.as_deref())?;
    args.take_targets_from_paths(&course);
    // A mistyped target should not wait behind another run's lock.
    select(&course, &args.only)?;
    let roster = args.read_roster()?;
    let (submissions, strays) = Submission::all(&args.paths, &LessonNames::of(&course));
    let submissions = args.without_own_folders(submissions);
    let places = roster::places(submissions, roster.as_ref());
    let confinement = if args.trust {
        None
    } else {
        let secrets = args.paths.iter().chain(&course_folder).cloned().collect();
        Some(Confinement::establish(secrets, u64::from(args.max_memory) * MIB).await?)
    };
    args.ensure_writable()?;

    let building = BuildProgress::default();
    let progress = |event: BuildEvent| building.show(event);
    let limit = args.build_timeout.into();
    let grader = Grader::open(course, course_folder.clone(), confinement, limit, &progress).await?;
    let lessons = select(grader.course(), &args.only)?;
    let class = Class::collect(&grader, &lessons, places).await?;
    class.ensure_some_work()?;
    let marked = |done, all| building.say(format!("Graded {done} of {all} distinct exercises"));
    let learners = class.grade(&grader, &progress, &marked).await?;
    drop(building);

    let grading = &grader.course().grading;
    let book = Gradebook {
        lessons,
        learners,
        confined: grader.is_confined(),
        course: course_folder,
        grading,
        step_credit: args.step_credit,
        has_points: args.step_credit || !grading.points.is_empty(),
        id_titles: roster.map(|roster| roster.id_titles),
        strays,
    };
    args.report(&book)?;
    let ungraded = book.count(MarkStatus::Ungraded);
    ensure!(
        ungraded == 0,
        "{} could not be graded\n`--json` gives each reason in full.",
        text::count(ungraded, "exercise")
    );
    Ok(Exit::passed(book.passed()))
}

impl GradeArgs {
    /// A course decides the marks and its crates are not confined, so a submission may not choose it.
    fn course_folder(&self) -> Result<Option<PathBuf>> {
        if let Some(folder) = &self.course {
            return Ok(Some(path::absolute(folder)?));
        }
        let found = workspace::course_here()?;
        let here = env::current_dir()?.canonicalize()?;
        let is_around =
            |path: &&PathBuf| path.canonicalize().is_ok_and(|one| here.starts_with(one));
        if let Some(course) = found.as_ref().filter(|_| !self.trust)
            && let Some(submission) = self.paths.iter().find(is_around)
        {
            bail!(
                "you are inside the submission {}, so the course in {} may be the learner's own\n\
                 Name your course with `--course DIR`.",
                submission.display(),
                course.display()
            );
        }
        Ok(found)
    }

    /// In `--only level1 level2`, the second is parsed as a path.
    fn take_targets_from_paths(&mut self, course: &Course) {
        let is_target = |path: &mut PathBuf| {
            let is_word = path.components().count() == 1 && !path.exists();
            is_word && course.select(&path.to_string_lossy()).is_ok()
        };
        if !self.only.is_empty() {
            let targets = self.paths.extract_if(.., is_target);
            self.only
                .extend(targets.map(|one| one.display().to_string()));
        }
    }

    fn read_roster(&self) -> Result<Option<Roster>> {
        let roster = self.roster.as_deref().map(Roster::read).transpose()?;
        if let Some(encoding) = roster.as_ref().and_then(|roster| roster.guessed_encoding) {
            let words = format!(
                "{} The roster is not UTF-8, and was read as {encoding}. If a name looks wrong, \
                 save it as CSV UTF-8.",
                ui::style::caution("note:")
            );
            ui::note(&text::wrap(&words, text::width()));
        }
        Ok(roster)
    }

    /// `grade *` also names the folder that the last run's feedback went into.
    fn without_own_folders(&self, mut submissions: Vec<Submission>) -> Vec<Submission> {
        if let Some(feedback) = self.feedback.iter().find_map(|one| one.canonicalize().ok()) {
            submissions.retain(|one| one.path().canonicalize().ok().as_ref() != Some(&feedback));
        }
        submissions
    }

    /// Now, and not after an hour's grading.
    fn ensure_writable(&self) -> Result<()> {
        let roster = self.roster.iter().find_map(|path| path.canonicalize().ok());
        for path in self.csv.iter().chain(&self.junit) {
            let opened = File::options().append(true).create(true).open(path);
            opened.or_cannot("write", path)?;
            ensure!(
                roster != Some(path.canonicalize()?),
                "{} is the roster, and the results would replace it\nName another file.",
                path.display()
            );
        }
        if let Some(folder) = &self.feedback {
            let made = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            made.or_cannot("write to", folder)?;
        }
        Ok(())
    }

    fn report(&self, book: &Gradebook) -> Result<()> {
        if self.json {
            ui::print_json(&export::json(book))
        } else {
            ui::print(&view::class(book))
        }
        if let Some(path) = &self.csv {
            fs::write(path, export::csv(book)).or_cannot("write", path)?;
        }
        if let Some(path) = &self.junit {
            fs::write(path, export::junit(book)).or_cannot("write", path)?;
        }
        let folder = self.feedback.as_ref();
        folder.map_or(Ok(()), |folder| feedback::write(book, folder))
    }
}

/// In the course's order, and each once.
fn select<'a>(course: &'a Course, targets: &[String]) -> Result<Vec<&'a Lesson>> {
    let mut named = Vec::new();
    for target in targets {
        named.extend(course.select(target)?.iter().map(|lesson| &lesson.id));
    }
    let is_named = |lesson: &&Lesson| targets.is_empty() || named.contains(&&lesson.id);
    let lessons: Vec<_> = course.lessons.iter().filter(is_named).collect();
    ensure!(!lessons.is_empty(), "there are no lessons to grade there");
    Ok(lessons)
}

/// What this executable does when `grade` has started it.
pub async fn work(job: Result<Job>) -> Result<Exit> {
    match job? {
        Job::Compile(rules) => {
            let words: Vec<_> = env::args().skip(1).collect();
            let compiled = compile::compile(rules, &words).await?;
            ui::note(&compiled.diagnostics);
            return Ok(Exit::passed(compiled.succeeded));
        }
        Job::Converse(request) => ui::print_json(&conversation::converse(request).await?),
        Job::Probe(sandbox) => probe(&sandbox).await?,
    }
    Ok(Exit::Success)
}

const JOB_VARIABLE: &str = "WORKBOOK_GRADE_JOB";

/// Why `grade` has started this executable again.
#[derive(Debug, Serialize, Deserialize)]
pub enum Job {
    Compile(compile::CompileRules),
    Converse(conversation::Request),
    /// Shows that one sandbox can be made inside another.
    Probe(crate::program::Sandbox),
}

impl Job {
    pub fn given() -> Option<Result<Self>> {
        let text = env::var(JOB_VARIABLE).ok()?;
        Some(serde_json::from_str(&text).with_context(|| format!("cannot read {JOB_VARIABLE}")))
    }

    fn as_variable(&self) -> Result<(&'static str, String)> {
        Ok((JOB_VARIABLE, serde_json::to_string(self)?))
    }
}
