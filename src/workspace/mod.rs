//! The learner's files: an ordinary Cargo workspace, and the records in its `.workbook` folder.

mod backups;
mod commands;
mod files;
mod git;
mod hints;
mod install;
mod lock;
mod manifest;
mod place;
mod progress;
mod renames;
mod store;
mod sync;

use std::{
    cell::RefCell,
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};

pub use self::{
    backups::Undone,
    commands::OwnProgram,
    files::write_atomically,
    git::ignoring_work,
    hints::{Hints, next_hint},
    place::course_here,
    progress::{LessonProgress, Progress, Status},
};
use self::{
    commands::SavedCommands, files::read_text, lock::lock, store::Stored, sync::WorkspaceState,
};
use crate::{
    course::{Course, Lesson},
    program::{Binary, OrCannot},
};

pub const DEFAULT_FOLDER: &str = "mcp-workbook";
const RECORDS: &str = ".workbook";

pub struct Workspace {
    root: PathBuf,
    course: Course,
    /// `None` for the built-in course, and in a scratch workspace.
    course_folder: Option<PathBuf>,
    is_scratch: bool,
    /// Always empty in a scratch workspace, so `grade` and `author` never run one.
    commands: RefCell<SavedCommands>,
    notices: RefCell<Vec<Notice>>,
}

/// Something that happened to the workspace and that its owner should hear of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    Added(String),
    Refreshed(String),
    /// The starter changed, but the learner's file had been edited.
    Kept(String),
    Moved {
        lesson: String,
        to: String,
    },
    Renamed {
        from: String,
        to: String,
    },
    /// A renamed lesson has work under both names.
    TwoFiles {
        unused: PathBuf,
        used: PathBuf,
    },
    /// This `.gitignore` leaves the workspace out of its repository.
    Ignored(PathBuf),
    /// The workspace has taken up the course that it is in.
    Follows(PathBuf),
    Removed(String),
    /// A file that held something other than what the course had put there.
    Replaced {
        file: PathBuf,
        kept_as: PathBuf,
    },
    /// The course has changed, and the workspace cannot follow.
    ReadOnly,
    Damaged {
        file: PathBuf,
        kept_as: PathBuf,
    },
}

pub fn none_here() -> anyhow::Error {
    anyhow!(
        "there is no workspace in this folder, above it, or in ./{DEFAULT_FOLDER}\n\
         `workbook next` creates one and shows the first lesson."
    )
}

/// Where a lesson's file is, from the root of any workspace.
pub fn exercise_path(lesson: &Lesson) -> String {
    format!("exercises/{}/{}.rs", lesson.level, lesson.id)
}

pub fn exercise_in(root: &Path, lesson: &Lesson) -> PathBuf {
    inside(root, &exercise_path(lesson))
}

/// Where the repl keeps its history.
pub fn repl_folder(root: &Path) -> PathBuf {
    root.join(RECORDS).join("repl")
}

/// Joins a `/`-separated path with the platform's own separator.
fn inside(root: &Path, relative: &str) -> PathBuf {
    relative
        .split('/')
        .fold(root.to_owned(), |path, part| path.join(part))
}

impl Workspace {
    pub fn is_at(folder: &Path) -> bool {
        folder.join(RECORDS).is_dir()
    }

    /// Creates a workspace, or mends one. `course` replaces the course that it follows.
    pub fn init(folder: &Path, course: Option<&Path>) -> Result<Self> {
        let root = path::absolute(folder)?;
        let obstacle = git::obstacle(&root).or(root.is_file().then(|| "a file".to_owned()));
        if let Some(name) = obstacle.filter(|_| !Self::is_at(&root)) {
            bail!(
                "{} is not empty, and it is not a workspace: {name} is in the way\n\
                 Name a new or empty folder: `workbook init DIR`.",
                root.display()
            );
        }
        let (here, is_new) = (path::absolute(".")?, !Self::is_at(&root));
        let around = || Course::around(&root).or(Course::around(&here));
        // A course with mistakes must not leave half a workspace behind.
        let chosen = match course.or_else(|| around().filter(|_| is_new)) {
            Some(folder) => {
                let course = Course::open(Some(folder))?;
                Some((folder.canonicalize()?, course))
            }
            None => None,
        };
        fs::create_dir_all(root.join(RECORDS)).or_cannot("create", &root)?;
        Self::load(root, chosen, true)
    }

    /// Opens a workspace, and brings it up to date with its course.
    pub fn open(root: PathBuf) -> Result<Self> {
        Self::load(root, None, false)
    }

    /// A workspace of the tool's own, whose exercise files it overwrites at will.
    pub fn scratch(root: &Path, course: Course) -> Result<Self> {
        fs::create_dir_all(root.join(RECORDS)).or_cannot("create", root)?;
        let workspace = Self {
            root: path::absolute(root)?,
            course,
            course_folder: None,
            is_scratch: true,
            commands: RefCell::default(),
            notices: RefCell::default(),
        };
        workspace.follow_course()?;
        Ok(workspace)
    }

    /// Writes what the course needs, in case another process has changed it since.
    pub fn follow_course(&self) -> Result<()> {
        let _lock = lock(&self.root)?;
        self.sync(store::read(&self.root, &self.notices)?, false)
    }

    fn load(root: PathBuf, chosen: Option<(PathBuf, Course)>, mend: bool) -> Result<Self> {
        // Before anything is written: a newer format is refused untouched.
        store::refuse_newer::<WorkspaceState>(&root)?;
        store::refuse_newer::<Progress>(&root)?;
        store::refuse_newer::<SavedCommands>(&root)?;
        let _lock = lock(&root)?;
        let notices = RefCell::default();
        if !mend && let Err(why) = store::parse::<WorkspaceState>(&root)? {
            bail!(
                "{} is damaged: {why}\nYour exercises and progress are safe. Run `workbook init` in {} to write \
                 it again, with `--course DIR` if you follow an instructor's course.",
                root.join(RECORDS).join(WorkspaceState::FILE).display(),
                root.display()
            );
        }
        let mut state: WorkspaceState = store::read(&root, &notices)?;
        let (course_folder, course) = match chosen {
            Some((folder, course)) => (Some(folder), course),
            None => {
                let folder = place::followed(&root, state.course.as_deref())?;
                let course = Course::open(folder.as_deref())?;
                (folder, course)
            }
        };
        let stored = course_folder
            .as_ref()
            .map(|one| place::as_stored(&root, one));
        let is_taken_up = state.course.is_none() && !mend;
        let workspace = Self {
            commands: RefCell::new(store::read(&root, &notices)?),
            root,
            course,
            course_folder,
            is_scratch: false,
            notices,
        };
        if let Some(folder) = &workspace.course_folder {
            place::remember(&workspace.root, folder);
            if is_taken_up {
                workspace.notify(Notice::Follows(folder.clone()));
            }
        }
        if let Some(rules) = workspace.ignored_by() {
            workspace.notify(Notice::Ignored(rules));
        }
        state.follow(stored);
        match workspace.sync(state, mend) {
            Err(_) if !mend && workspace.is_read_only() => workspace.notify(Notice::ReadOnly),
            synced => synced?,
        }
        Ok(workspace)
    }

    fn is_read_only(&self) -> bool {
        tempfile::tempfile_in(self.root.join(RECORDS)).is_err_and(|error| lock::is_refused(&error))
    }

    fn notify(&self, notice: Notice) {
        self.notices.borrow_mut().push(notice);
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn course(&self) -> &Course {
        &self.course
    }

    pub fn course_folder(&self) -> Option<&Path> {
        self.course_folder.as_deref()
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.take()
    }

    pub fn exercise(&self, lesson: &Lesson) -> PathBuf {
        exercise_in(&self.root, lesson)
    }

    /// The Cargo.toml that the exercise is built with.
    pub fn manifest(&self, lesson: &Lesson) -> PathBuf {
        inside(&self.root, &manifest::folder(lesson)).join("Cargo.toml")
    }

    pub fn binary(&self, lesson: &Lesson) -> Binary {
        manifest::binary(lesson)
    }

    pub fn server_binary(&self, name: &str) -> Option<Binary> {
        let server = self.course.server(name)?;
        Some(manifest::server_binary(&self.course, server))
    }

    /// The learner's code, without the marks of their editor. `None` if the file is gone.
    pub fn read_exercise(&self, lesson: &Lesson) -> Option<String> {
        read_text(&self.exercise(lesson))
    }

    pub fn is_edited(&self, lesson: &Lesson) -> bool {
        if let Some(own) = self.own_program(lesson) {
            return own.is_begun;
        }
        self.read_exercise(lesson)
            .is_none_or(|text| text != lesson.starter.text)
    }
}
