//! Where submissions are built and judged: a scratch workspace in the user's cache, of which only
//! the build folder outlasts a run.

use std::{
    cell::Cell,
    collections::BTreeSet,
    env,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use tokio::process::Command;

use super::{
    Confinement, Job, Mark,
    compile::{CompileRules, CompilerSandbox, learners_root, version_file},
    confinement::output_of,
    conversation,
};
use crate::{
    check::{self, Failure, Programs, STAND_IN_SOURCE, exercise_files::ExerciseFiles},
    course::{Course, Lesson, script::Transport},
    program::{BuildEvent, Builder, OrCannot, lock_file},
    workspace::{Workspace, exercise_in},
};

pub struct Grader {
    scratch: Workspace,
    course_folder: Option<PathBuf>,
    confinement: Option<Confinement>,
    build_limit: Duration,
    temporary: TempDir,
    stored: Cell<usize>,
    _lock: File,
}

/// One version of an exercise, which waits on the disk for its one build.
pub struct StoredVersion<'a> {
    pub lesson: &'a Lesson,
    number: usize,
}

impl Grader {
    pub async fn open(
        course: Course,
        course_folder: Option<PathBuf>,
        confinement: Option<Confinement>,
        build_limit: Duration,
        progress: &dyn Fn(BuildEvent),
    ) -> Result<Self> {
        let root = cache_folder()?.join("workbook").join("grade");
        fs::create_dir_all(&root).or_cannot("create", &root)?;
        let root = root.canonicalize()?;
        let waiting = || progress(BuildEvent::Waiting);
        let lock = lock_file(&root.with_extension("lock"), waiting).await?;
        clear(&root).or_cannot("clear", &root)?;
        let target = Builder::target_folder(&root)?;
        let temporary = fs::create_dir_all(&target)
            .and_then(|()| TempDir::with_prefix_in("grade-", target.canonicalize()?))
            .or_cannot("write to", &target)?;
        Ok(Self {
            scratch: Workspace::scratch(&root, course.with_allowed_crates())?,
            course_folder,
            confinement,
            build_limit,
            temporary,
            stored: Cell::new(0),
            _lock: lock,
        })
    }

    pub fn course(&self) -> &Course {
        self.scratch.course()
    }

    pub(super) fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    pub(super) fn store<'a>(
        &self,
        lesson: &'a Lesson,
        files: &ExerciseFiles,
    ) -> Result<StoredVersion<'a>> {
        let number = self.stored.replace(self.stored.get() + 1);
        let version = StoredVersion { lesson, number };
        let root = self.folder_of(&version);
        let (exercise, manifest) = (exercise_in(&root, lesson), self.scratch.manifest(lesson));
        let copy = root.join(manifest.strip_prefix(self.scratch.root())?);
        write_new(&copy, &fs::read(manifest)?).or_cannot("write", &copy)?;
        write_new(&exercise, files.main.as_bytes()).or_cannot("write", &exercise)?;
        for (path, bytes) in &files.others {
            // Any other error is of a name that the learner chose, and the compiler will say so.
            if let Err(error) = write_new(&exercise.with_file_name(path), bytes)
                && matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded
                )
            {
                return Err(error).or_cannot("write to", &root);
            }
        }
        Ok(version)
    }

    fn folder_of(&self, version: &StoredVersion) -> PathBuf {
        let waiting = self.scratch.root().join("waiting");
        waiting.join(version.number.to_string())
    }

    /// Compiles the dependencies, and one starter of each package under the rules that it returns.
    /// A toolchain that cannot work under them would otherwise fail the whole class.
    pub(super) async fn prepare(
        &self,
        lessons: &[&Lesson],
        progress: &dyn Fn(BuildEvent),
    ) -> Result<Job> {
        let mut packages = BTreeSet::new();
        let mut starters = Vec::new();
        for lesson in lessons {
            if packages.insert(self.scratch.binary(lesson).package) {
                let files = ExerciseFiles {
                    main: lesson.starter.text.to_string(),
                    ..ExerciseFiles::default()
                };
                starters.push(self.store(lesson, &files)?);
            }
        }
        let servers = lessons.iter().flat_map(|one| one.script.servers.values());
        let server_binaries = servers
            .clone()
            .flat_map(|one| self.scratch.server_binary(&one.source));
        packages.extend(server_binaries.map(|binary| binary.package));
        let mut confined = None;
        if let Some(confinement) = &self.confinement {
            let (sandbox, compiler) = confinement.for_compiler(self.scratch.root()).await?;
            if servers.clone().any(|one| one.transport == Transport::Stdio) {
                self.build_stand_in(&compiler).await?;
            }
            confined = Some(CompilerSandbox {
                sandbox,
                compiler,
                crates: self.crates_of(&packages).await?,
                temporary: self.temporary.path().to_owned(),
            });
        }
        let limit = self.build_limit;
        let job = Job::Compile(CompileRules { limit, confined });
        let built = self
            .build(&job, &Vec::from_iter(&starters), progress)
            .await?;
        for (StoredVersion { lesson, .. }, programs) in starters.iter().zip(built) {
            if let Err(Failure::Compile(errors)) = programs {
                bail!(
                    "the course's own starter for `{}` does not build here, so nobody was graded\n\
                     Check it with `workbook author verify`. A confined build needs a linker in /usr/bin.\n\n{}",
                    lesson.id,
                    errors.without_colour()
                );
            }
        }
        Ok(job)
    }

    fn stand_in(&self) -> PathBuf {
        self.temporary.path().join("stand_in")
    }

    async fn build_stand_in(&self, compiler: &Path) -> Result<()> {
        let source = self.stand_in().with_extension("rs");
        fs::write(&source, STAND_IN_SOURCE).or_cannot("write", &source)?;
        let mut command = Command::new(compiler);
        command.arg("--edition=2024").arg(source);
        command.arg("-o").arg(self.stand_in());
        let built = output_of(command).await.map(drop);
        built.context("cannot build the program that stands in for a client's server")
    }

    async fn crates_of(&self, packages: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut command = Command::new("cargo");
        command.args(["tree", "--color=never", "--prefix=none", "--format={lib}"]);
        command.args(packages.iter().flat_map(|name| ["--package", name]));
        command.current_dir(self.scratch.root());
        let listed = output_of(command).await.context(
            "cargo could not list the course's crates, and the first run needs the network",
        )?;
        let names = listed
            .lines()
            .flat_map(|line| line.split_whitespace().next());
        Ok(names.map(str::to_owned).collect())
    }

    pub(super) async fn build(
        &self,
        job: &Job,
        versions: &[&StoredVersion<'_>],
        progress: &dyn Fn(BuildEvent),
    ) -> Result<Vec<Result<Programs, Failure>>> {
        let mut sources = Vec::new();
        for version in versions {
            let lesson = version.lesson;
            let root = self.scratch.root().join(learners_root(&lesson.id));
            self.scratch
                .put(&version_file(&lesson.id), &version.number.to_string())?;
            if root.exists() {
                fs::remove_dir_all(&root).or_cannot("clear", &root)?;
            }
            fs::rename(self.folder_of(version), &root).or_cannot("write", &root)?;
            sources.push((lesson, fs::read_to_string(exercise_in(&root, lesson))?));
        }
        let sources: Vec<_> = sources.iter().map(|(one, text)| (*one, &**text)).collect();
        // In the environment, since that outranks every cargo config.
        let (name, rules) = job.as_variable()?;
        let builder = Builder::open(self.scratch.root(), progress)
            .await?
            .for_grading()
            .with_env(name, rules)
            .with_env("RUSTC_WORKSPACE_WRAPPER", env::current_exe()?)
            .with_env("RUSTC_WRAPPER", "")
            .with_env("CARGO_INCREMENTAL", "0");
        check::build_sources(&builder, &self.scratch, &sources).await
    }

    pub(super) async fn judge(&self, lesson: &Lesson, programs: Result<Programs, Failure>) -> Mark {
        let mark = match (&self.confinement, programs) {
            (Some(confinement), Ok(mut programs)) => {
                programs.stand_in = Some(self.stand_in());
                let course = self.course_folder.clone();
                conversation::in_worker(confinement, course, lesson, &programs).await
            }
            (_, programs) => check::judge(self.course(), lesson, programs, None)
                .await
                .map(|outcome| Mark::of(lesson, &outcome)),
        };
        mark.unwrap_or_else(|error| Mark::ungraded(&error))
    }
}

impl Drop for Grader {
    fn drop(&mut self) {
        // If this fails, the next run says so.
        let _ = clear(self.scratch.root());
    }
}

fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(bytes)
}

fn cache_folder() -> Result<PathBuf> {
    let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].map(env::var_os);
    let mut folders = named.into_iter().flatten().map(PathBuf::from);
    folders
        .find(|folder| folder.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no home folder to build in\nSet XDG_CACHE_HOME to a folder.")
}

/// Removes the last class's sources and the last course's manifests.
fn clear(root: &Path) -> io::Result<()> {
    for entry in fs::read_dir(root)? {
        match entry?.path() {
            path if path.ends_with("target") => {}
            path if path.is_dir() => fs::remove_dir_all(path)?,
            path => fs::remove_file(path)?,
        }
    }
    Ok(())
}
