//! `reset` and its undo. Edited work is saved before anything replaces it, and never deleted.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use super::{
    Notice, RECORDS, Workspace,
    files::{decode, read_bytes, write_atomically},
    inside,
    lock::lock,
};
use crate::course::Lesson;

pub struct Undone {
    pub restored: PathBuf,
    /// Where the work since the reset went, if there was any.
    pub displaced: Option<PathBuf>,
    /// Whether there is yet another backup to bring back.
    pub has_more: bool,
}

impl Workspace {
    /// Restores the starter. Returns where the work went, if there was any.
    pub fn reset(&self, lesson: &Lesson) -> Result<Option<PathBuf>> {
        let _lock = lock(&self.root)?;
        let backup = self.back_up(lesson, self.work_on(lesson)?)?;
        write_atomically(&self.exercise(lesson), lesson.starter.text.as_bytes())?;
        Ok(backup)
    }

    /// Brings back the latest backup. If the file is a backup already, it brings back the one
    /// before that, and after the oldest the latest again.
    pub fn undo_reset(&self, lesson: &Lesson) -> Result<Undone> {
        let _lock = lock(&self.root)?;
        let work = self.work_on(lesson)?;
        let mut backups: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        for (_, path) in newest_first(&self.backup_folder(lesson), "rs") {
            let bytes = read_bytes(&path)?.unwrap_or_default();
            if backups.iter().all(|(_, newer)| *newer != bytes) {
                backups.push((path, bytes));
            }
        }
        let place = backups
            .iter()
            .position(|(_, bytes)| Some(bytes) == work.as_ref());
        if let Some(place) = place {
            backups.rotate_left(place);
            backups.remove(0);
        }
        let Some((restored, bytes)) = backups.first() else {
            let id = &lesson.id;
            bail!("there is no other version of {id}, so there is nothing to undo");
        };
        let displaced = self.back_up(lesson, work.filter(|_| place.is_none()))?;
        write_atomically(&self.exercise(lesson), bytes)?;
        Ok(Undone {
            restored: restored.clone(),
            displaced,
            has_more: backups.len() > 1,
        })
    }

    /// Saves what a file holds before the course replaces it, and says so.
    pub(super) fn rescue(&self, relative: &str, bytes: &[u8]) -> Result<()> {
        let file = inside(&self.root, relative);
        let folder = inside(&self.root.join(RECORDS).join("replaced"), relative);
        let extension = file.extension().unwrap_or_default().to_string_lossy();
        let kept_as = save(&folder, &extension, bytes)?;
        self.notify(Notice::Replaced { file, kept_as });
        Ok(())
    }

    /// The exercise's bytes, unless it is the starter or is gone.
    fn work_on(&self, lesson: &Lesson) -> Result<Option<Vec<u8>>> {
        let bytes = read_bytes(&self.exercise(lesson))?;
        Ok(bytes.filter(|bytes| decode(bytes) != lesson.starter.text))
    }

    pub(super) fn backup_folder(&self, lesson: &Lesson) -> PathBuf {
        self.root.join(RECORDS).join("backups").join(&lesson.id)
    }

    fn back_up(&self, lesson: &Lesson, work: Option<Vec<u8>>) -> Result<Option<PathBuf>> {
        work.map(|work| save(&self.backup_folder(lesson), "rs", &work))
            .transpose()
    }
}

fn save(folder: &Path, extension: &str, bytes: &[u8]) -> Result<PathBuf> {
    let backups = newest_first(folder, extension);
    let latest = backups.first().map_or(0, |(number, _)| *number);
    let backup = folder.join(format!("{}.{extension}", latest + 1));
    write_atomically(&backup, bytes)?;
    Ok(backup)
}

/// A folder's backups, each with its number.
fn newest_first(folder: &Path, extension: &str) -> Vec<(u64, PathBuf)> {
    let numbered = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let number = name.strip_suffix(extension)?.strip_suffix('.')?;
        Some((number.parse().ok()?, entry.path()))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut backups: Vec<_> = entries.filter_map(numbered).collect();
    backups.sort_by(|one, other| other.cmp(one));
    backups
}
