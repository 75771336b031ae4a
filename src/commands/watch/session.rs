//! The state behind the screen.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    check::{Failure, Outcome},
    commands::shared::watching::{Activity, Background, drop_stale_hints},
    course::{Course, Lesson},
    program::CompileError,
    workspace::{Hints, LessonProgress, Notice, Progress, Status, Workspace},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Page {
    /// The steps and the failure, with the task.
    Check,
    Task,
    Text,
    Diff,
    List,
    Keys,
}

/// A word in place of the keys: mostly, why a key or a verdict has had no effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remark {
    NotPassedYet,
    NeedsNoHint,
    NothingElseLeft,
    Locked,
    ConfirmReset,
    WasReset,
}

pub struct WatchSession<'a> {
    pub workspace: &'a Workspace,
    pub lesson: &'a Lesson,
    pub progress: Progress,
    pub page: Page,
    /// Rows above the top of the screen. `None` until the page has been drawn where it opens.
    pub scroll: Option<usize>,
    /// The place in the course that the list points at.
    pub cursor: usize,
    pub verbose: bool,
    /// The last verdict stays up while the next check runs.
    pub verdict: Option<Result<Outcome>>,
    pub checking: bool,
    pub activity: Option<Activity>,
    pub background: Background,
    /// Whether passing this lesson has just finished its level.
    pub finished_level: bool,
    pub hints: Option<Hints<'a>>,
    /// Whether the page opens on the newest hint, as it does from `h` until the next save.
    pub seeks_hint: bool,
    pub remark: Option<Remark>,
    pub notices: Vec<Notice>,
    /// The workspace, if it was made for this session.
    pub created: Option<PathBuf>,
}

impl<'a> WatchSession<'a> {
    pub fn new(workspace: &'a Workspace, lesson: &'a Lesson, progress: Progress) -> Self {
        Self {
            workspace,
            lesson,
            progress,
            page: if workspace.is_edited(lesson) {
                Page::Check
            } else {
                Page::Text
            },
            scroll: None,
            cursor: 0,
            verbose: false,
            verdict: None,
            checking: false,
            activity: None,
            background: Background::Idle,
            finished_level: false,
            hints: None,
            seeks_hint: false,
            remark: None,
            notices: workspace.take_notices(),
            created: None,
        }
    }

    pub fn course(&self) -> &'a Course {
        self.workspace.course()
    }

    pub fn open(&mut self, lesson: &'a Lesson) {
        *self = Self {
            background: std::mem::take(&mut self.background),
            ..Self::new(self.workspace, lesson, std::mem::take(&mut self.progress))
        };
    }

    pub fn show(&mut self, page: Page) {
        (self.page, self.scroll, self.cursor) = (page, None, self.place());
        self.seeks_hint = false;
    }

    /// The first save clears the notices.
    pub fn saved(&mut self) {
        self.created = None;
        // A reset is a save too, and the way to undo it has to outlast that one.
        let is_edited = self.workspace.is_edited(self.lesson);
        self.remark
            .take_if(|remark| *remark != Remark::WasReset || is_edited);
        self.notices.clear();
        self.show(Page::Check);
    }

    /// Scrolls, or in the list moves the cursor. Drawing keeps the scroll within the page.
    pub fn move_by(&mut self, rows: isize) {
        if self.page == Page::List {
            let last = self.course().lessons.len() - 1;
            self.cursor = self.cursor.saturating_add_signed(rows).min(last);
        } else {
            self.scroll = Some(self.scroll.unwrap_or(0).saturating_add_signed(rows));
        }
    }

    /// Also picks up what commands in other terminals have recorded.
    pub fn update_progress<T>(&mut self, change: impl FnOnce(&mut Progress) -> T) -> Result<T> {
        let (answer, progress) = self
            .workspace
            .update_progress(|progress| (change(progress), progress.clone()))?;
        self.progress = progress;
        self.notices.extend(self.workspace.take_notices());
        Ok(answer)
    }

    /// Takes a verdict that is already in `progress`.
    pub fn judged(&mut self, verdict: Result<Outcome>) {
        if let Ok(outcome) = &verdict {
            drop_stale_hints(&mut self.hints, self.lesson, outcome);
        }
        (self.verdict, self.checking, self.activity) = (Some(verdict), false, None);
    }

    /// Restores the starter, and keeps the learner's work as a backup.
    pub fn reset(&mut self) -> Result<()> {
        let lesson = self.lesson;
        self.workspace.reset(lesson)?;
        self.update_progress(|progress| *progress.entry(lesson) = LessonProgress::default())?;
        (self.hints, self.remark) = (None, Some(Remark::WasReset));
        self.show(Page::Check);
        Ok(())
    }

    pub fn compile_error(&self) -> Option<&CompileError> {
        match &self.verdict.as_ref()?.as_ref().ok()?.failure {
            Some(Failure::Compile(error)) => Some(error),
            _ => None,
        }
    }

    pub fn has_passed(&self) -> bool {
        self.progress.status(self.lesson) == Status::Passed
    }

    pub fn level_is_finished(&self) -> bool {
        self.progress
            .has_finished(self.course(), &self.lesson.level)
    }

    pub fn upcoming(&self) -> Option<&'a Lesson> {
        self.progress.upcoming(self.course(), self.lesson)
    }

    fn place(&self) -> usize {
        let mut lessons = self.course().lessons.iter();
        lessons
            .position(|lesson| lesson.id == self.lesson.id)
            .unwrap_or(0)
    }
}
