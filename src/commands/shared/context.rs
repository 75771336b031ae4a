//! What most commands start by finding: the workspace, its course and the lesson in question.

use anyhow::{Context as _, Result};

use crate::{
    course::{Course, Lesson},
    ui,
    workspace::{self, Progress, Workspace},
};

/// For commands that can do without a workspace, by using the course that they are run in.
pub enum Context {
    Inside(Workspace),
    Outside(Course),
}

impl Context {
    pub fn find() -> Result<Self> {
        Ok(match Workspace::find()? {
            Some(root) => Self::Inside(announced(Workspace::open(root)?)),
            None => Self::Outside(Course::open(workspace::course_here()?.as_deref())?),
        })
    }

    pub fn course(&self) -> &Course {
        match self {
            Self::Inside(workspace) => workspace.course(),
            Self::Outside(course) => course,
        }
    }

    pub fn workspace(&self) -> Option<&Workspace> {
        match self {
            Self::Inside(workspace) => Some(workspace),
            Self::Outside(_) => None,
        }
    }

    pub fn progress(&self) -> Result<Progress> {
        self.workspace().map_or(Ok(Progress::default()), progress)
    }

    /// The lessons that `target` names, or the current one.
    pub fn lessons(&self, target: Option<&str>) -> Result<Vec<&Lesson>> {
        match target {
            Some(target) => self.course().select(target),
            None => Ok(vec![current(self.course(), &self.progress()?)?]),
        }
    }
}

pub fn open_workspace() -> Result<Workspace> {
    let root = Workspace::find()?.ok_or_else(workspace::none_here)?;
    Workspace::open(root).map(announced)
}

/// Creates `mcp-workbook` if need be. `say` prints the news.
pub fn open_or_create_workspace(say: fn(&str)) -> Result<Workspace> {
    if Workspace::find()?.is_some() {
        return open_workspace();
    }
    let workspace = Workspace::init(&Workspace::default_root()?, None)?;
    let follows = workspace.course_folder().map(ui::workspace::follows);
    say(&(ui::workspace::created(workspace.root()) + &follows.unwrap_or_default() + "\n"));
    Ok(announced(workspace))
}

pub fn announced(workspace: Workspace) -> Workspace {
    announce(&workspace);
    workspace
}

fn announce(workspace: &Workspace) {
    for notice in workspace.take_notices() {
        ui::note(&ui::workspace::notice(&notice));
    }
}

pub fn progress(workspace: &Workspace) -> Result<Progress> {
    update_progress(workspace, |progress| progress.clone())
}

/// Also reports a progress file that turns out to be damaged.
pub fn update_progress<T>(
    workspace: &Workspace,
    change: impl FnOnce(&mut Progress) -> T,
) -> Result<T> {
    let answer = workspace.update_progress(change);
    announce(workspace);
    answer
}

/// The one lesson that `target` names, or the current one.
pub fn lesson<'a>(workspace: &'a Workspace, target: Option<&str>) -> Result<&'a Lesson> {
    match target {
        Some(target) => workspace.course().select_one(target),
        None => current(workspace.course(), &progress(workspace)?),
    }
}

/// Once the course is finished, its last lesson.
pub fn current<'a>(course: &'a Course, progress: &Progress) -> Result<&'a Lesson> {
    progress
        .current(course)
        .or(course.lessons.last())
        .context("this course has no lessons")
}
