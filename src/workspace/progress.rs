//! Which lessons are done. It is kept by lesson id, so renumbering a course loses nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Workspace,
    lock::lock,
    store::{self, Stored},
};
use crate::course::{Course, Lesson};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    lessons: BTreeMap<String, LessonProgress>,
    /// The lesson that `hint` is about when it is given none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_failed: Option<String>,
    /// Skipped lessons come back in turn, starting after this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_skipped: Option<String>,
    /// Quiz questions whose last answer was wrong, by their text.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub missed_questions: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LessonProgress {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_step: Option<String>,
    /// How many of that step's hints have been given.
    #[serde(default)]
    pub hints_shown: usize,
    /// Whether the last check stopped before its first step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub did_not_build: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Todo,
    Passed,
    Skipped,
}

impl Stored for Progress {
    const FILE: &'static str = "progress.json";
    const FORMAT: u32 = 1;
}

impl Progress {
    pub fn status(&self, lesson: &Lesson) -> Status {
        self.lessons
            .get(&lesson.id)
            .map_or(Status::Todo, |entry| entry.status)
    }

    pub fn did_not_build(&self, lesson: &Lesson) -> bool {
        let entry = self.lessons.get(&lesson.id);
        entry.is_some_and(|entry| entry.did_not_build)
    }

    pub fn entry(&mut self, lesson: &Lesson) -> &mut LessonProgress {
        self.lessons.entry(lesson.id.clone()).or_default()
    }

    /// The first lesson still to do, or else the skipped one whose turn it is.
    pub fn current<'a>(&self, course: &'a Course) -> Option<&'a Lesson> {
        let after = |id, status| from_after(course, id).find(|one| self.status(one) == status);
        after(None, Status::Todo).or_else(|| after(self.last_skipped.as_deref(), Status::Skipped))
    }

    /// Where to go from a lesson: the next one still to do, or else the next that was skipped.
    pub fn upcoming<'a>(&self, course: &'a Course, from: &Lesson) -> Option<&'a Lesson> {
        let first = |status| {
            from_after(course, Some(&from.id))
                .find(|one| one.id != from.id && self.status(one) == status)
        };
        first(Status::Todo).or_else(|| first(Status::Skipped))
    }

    /// Whether anything changed. A pass under either name stands.
    pub(super) fn rename(&mut self, former: &str, lesson: &Lesson) -> bool {
        let Some(old) = self.lessons.remove(former) else {
            return false;
        };
        let entry = self.entry(lesson);
        if old.status == Status::Passed || *entry == LessonProgress::default() {
            *entry = old;
        }
        for id in self.last_failed.iter_mut().chain(&mut self.last_skipped) {
            if id == former {
                id.clone_from(&lesson.id);
            }
        }
        true
    }

    pub fn skip(&mut self, lesson: &Lesson) {
        self.entry(lesson).status = Status::Skipped;
        self.last_skipped = Some(lesson.id.clone());
    }

    pub fn count_passed<'a>(&self, lessons: impl IntoIterator<Item = &'a Lesson>) -> usize {
        let has_passed = |lesson: &&Lesson| self.status(lesson) == Status::Passed;
        lessons.into_iter().filter(has_passed).count()
    }

    pub fn has_finished(&self, course: &Course, level: &str) -> bool {
        self.count_passed(course.lessons_of(level)) == course.lessons_of(level).count()
    }

    pub fn record_pass(&mut self, lesson: &Lesson) {
        *self.entry(lesson) = LessonProgress {
            status: Status::Passed,
            ..LessonProgress::default()
        };
        self.last_failed.take_if(|id| *id == lesson.id);
    }

    /// Without a step (the code did not compile), the hints of the step that failed before wait.
    pub fn record_failure(&mut self, lesson: &Lesson, step: Option<&str>) {
        let entry = self.entry(lesson);
        if entry.status == Status::Passed {
            entry.status = Status::Todo;
        }
        entry.did_not_build = step.is_none();
        if step.is_some() && step != entry.failed_step.as_deref() {
            entry.failed_step = step.map(str::to_owned);
            entry.hints_shown = 0;
        }
    }
}

/// Every lesson, starting after the one with this id and going round.
fn from_after<'a>(
    course: &'a Course,
    id: Option<&str>,
) -> impl Iterator<Item = &'a Lesson> + use<'a> {
    let lessons = &course.lessons;
    let place = lessons.iter().position(|lesson| Some(&*lesson.id) == id);
    let (before, after) = lessons.split_at(place.map_or(0, |place| place + 1));
    after.iter().chain(before)
}

impl Workspace {
    pub fn update_progress<T>(&self, change: impl FnOnce(&mut Progress) -> T) -> Result<T> {
        let _lock = lock(&self.root)?;
        let before: Progress = store::read(&self.root, &self.notices)?;
        let mut after = before.clone();
        let answer = change(&mut after);
        if after != before {
            store::write(&self.root, &after)?;
        }
        Ok(answer)
    }
}
