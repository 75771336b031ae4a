//! Copies of built servers, at paths that a host can keep.

use std::{
    env::consts::EXE_EXTENSION,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{Workspace, lock::lock};
use crate::{course::Lesson, program::OrCannot};

/// Not in `target`, which every check rewrites and `cargo clean` removes.
const FOLDER: &str = "bin";

impl Workspace {
    pub fn installed(&self, lesson: &Lesson) -> PathBuf {
        let path = self.root.join(FOLDER).join(&lesson.id);
        path.with_extension(EXE_EXTENSION)
    }

    /// A host that is running the old copy keeps it, and its next start gets the new one whole.
    pub fn install(&self, lesson: &Lesson, built: &Path) -> Result<()> {
        let _lock = lock(&self.root)?;
        let path = self.installed(lesson);
        replace(&path, built).or_cannot("write", &path)?;
        self.ignore(&format!("/{FOLDER}"))
    }
}

fn replace(path: &Path, source: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(source, &draft)?;
    let renamed = fs::rename(&draft, path);
    if cfg!(windows) && renamed.is_err() {
        // A running program cannot be replaced there, but it can be moved aside.
        let aside = (1..100)
            .map(|number| path.with_extension(format!("old-{number}")))
            .find(|aside| !aside.exists() || fs::remove_file(aside).is_ok());
        fs::rename(path, aside.ok_or(io::ErrorKind::ResourceBusy)?)?;
        return fs::rename(&draft, path);
    }
    renamed
}
