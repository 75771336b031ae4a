//! The temporary folder in which a lesson's programs run, with the files that it asks for.

#[cfg(unix)]
use std::os::unix::fs::{symlink as symlink_dir, symlink as symlink_file};
#[cfg(windows)]
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::course::{
    script::{FolderEntry, Script, Step},
    template::{FOLDER, Values},
};

/// In a lesson with files, `values` gains the folder's path.
pub fn new_folder(script: &Script, values: &mut Values) -> Result<TempDir> {
    let folder = TempDir::with_prefix("workbook-").context("cannot make a temporary folder")?;
    if !script.files.is_empty() {
        values.set(FOLDER.to_owned(), folder.path().to_string_lossy().into());
    }
    // By components, since a link on Windows cannot hold a `/`.
    let inside = |name: &str| PathBuf::from_iter(folder.path().join(name).components());
    for (name, entry) in &script.files {
        let path = inside(name);
        match entry {
            FolderEntry::Text(text) => {
                write(&path, &values.fill_text(text)).with_context(|| cannot_write(name))?
            }
            FolderEntry::Link { link: target } => {
                link(&path, &inside(target)).with_context(|| {
                    format!(
                        "cannot make the lesson's symbolic link {name}\n\
                     On Windows, turn on Developer Mode, which allows them."
                    )
                })?
            }
        }
    }
    Ok(folder)
}

/// The exercise can write to the folder by now, so a link that it left there must not be followed.
pub fn add_step_files(folder: &Path, step: &Step, values: &Values) -> Result<()> {
    for (name, text) in &step.files {
        let path = folder.join(name);
        let _ = fs::remove_file(&path);
        File::create_new(path)
            .and_then(|mut file| file.write_all(values.fill_text(text).as_bytes()))
            .with_context(|| cannot_write(name))?;
    }
    Ok(())
}

fn cannot_write(name: &str) -> String {
    format!("cannot write the lesson's file {name}")
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

fn link(path: &Path, target: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if target.is_dir() {
        symlink_dir(target, path)
    } else {
        symlink_file(target, path)
    }
}
