//! Carries what a learner did under a lesson's former id over to its present one.

use std::fs;

use anyhow::Result;

use super::{
    Notice, Progress, Workspace, commands::SavedCommands, inside, store, sync::WorkspaceState,
};
use crate::{course::Lesson, program::OrCannot};

impl Workspace {
    /// The caller holds the lock, and writes `state`. An interrupted run can be repeated.
    pub(super) fn follow_renames(&self, state: &mut WorkspaceState) -> Result<()> {
        for lesson in &self.course.lessons {
            for former in lesson.names().skip(1) {
                self.rename_exercise(lesson, former, state)?;
                self.rename_records(lesson, former)?;
            }
        }
        Ok(())
    }

    fn rename_exercise(
        &self,
        lesson: &Lesson,
        former: &str,
        state: &mut WorkspaceState,
    ) -> Result<()> {
        let file = self.exercise(lesson);
        let old_file = match state.exercise_path(former) {
            Some(path) => inside(&self.root, path),
            None => file.with_file_name(format!("{former}.rs")),
        };
        // The course may have said what the lesson was called only after its new starter came.
        let is_free = !file.exists()
            || state.is_untouched(&lesson.id, &file)
            || self
                .read_exercise(lesson)
                .is_some_and(|text| text == lesson.starter.text);
        let moves = old_file.exists() && is_free;
        if moves {
            fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
            fs::rename(&old_file, &file).or_cannot("move", &old_file)?;
            let (from, to) = (former.to_owned(), lesson.id.clone());
            self.notify(Notice::Renamed { from, to });
        } else if old_file.exists()
            && state.exercise_path(former).is_some()
            && !state.is_untouched(former, &old_file)
        {
            let (unused, used) = (old_file, file);
            self.notify(Notice::TwoFiles { unused, used });
        }
        state.rename(former, lesson, moves);
        Ok(())
    }

    fn rename_records(&self, lesson: &Lesson, former: &str) -> Result<()> {
        let mut progress: Progress = store::read(&self.root, &self.notices)?;
        if progress.rename(former, lesson) {
            store::write(&self.root, &progress)?;
        }
        let mut commands: SavedCommands = store::read(&self.root, &self.notices)?;
        if commands.rename(former, lesson) {
            store::write(&self.root, &commands)?;
            self.commands.replace(commands);
        }
        let backups = self.backup_folder(lesson);
        let old_backups = backups.with_file_name(former);
        if old_backups.exists() && !backups.exists() {
            fs::rename(&old_backups, &backups).or_cannot("move", &old_backups)?;
        }
        Ok(())
    }
}
