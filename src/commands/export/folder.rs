//! The project's folder. An export that fails or is interrupted leaves it as it was.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

use crate::{program::OrCannot, ui::text};

/// By their path from the project's root, with `/` between the parts.
pub type ProjectFiles = BTreeMap<String, Vec<u8>>;

pub struct NewFolder {
    path: PathBuf,
    /// The folders that were made for it, deepest first.
    made: Vec<PathBuf>,
    /// Whether all that is in it is to be removed with it.
    is_ours: bool,
}

impl NewFolder {
    pub fn claim(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        let missing = absolute.ancestors().take_while(|one| !one.exists());
        let mut folder = Self {
            made: missing.map(Path::to_owned).collect(),
            path: absolute,
            is_ours: false,
        };
        // Made first, since a path such as `new/..` leads nowhere until then.
        let is_empty = !path.is_file() && {
            fs::create_dir_all(path).or_cannot("create", path)?;
            fs::read_dir(path).or_cannot("list", path)?.next().is_none()
        };
        ensure!(
            is_empty,
            "{} is not an empty folder\nName a new or empty one. `export` replaces nothing.",
            text::path(path)
        );
        folder.is_ours = true;
        Ok(folder)
    }

    pub fn write(&self, files: &ProjectFiles) -> Result<()> {
        for (name, bytes) in files {
            let path = self.path.join(name);
            let folder = path.parent().unwrap_or(&self.path);
            fs::create_dir_all(folder).or_cannot("create", folder)?;
            fs::write(&path, bytes).or_cannot("write", &path)?;
        }
        Ok(())
    }

    /// Cargo keeps the versions in `original`, and drops the crates that the project does without.
    pub async fn lock(&self, original: &Path) -> Result<()> {
        if original.exists() {
            let (lock, bytes) = (self.path.join("Cargo.lock"), fs::read(original));
            fs::write(&lock, bytes.or_cannot("read", original)?).or_cannot("write", &lock)?;
        }
        let mut said = String::new();
        // After a check, cargo already knows every crate.
        for network in [Some("--offline"), None] {
            let mut cargo = Command::new("cargo");
            cargo.args(["update", "--workspace", "--color=never"]);
            cargo.args(network).current_dir(&self.path);
            let output = cargo.stdin(Stdio::null()).kill_on_drop(true).output();
            let output = output.await.context(
                "cannot start `cargo`\n\
                 Install Rust from https://rustup.rs, open a new terminal, and try again.",
            )?;
            if output.status.success() {
                return Ok(());
            }
            said = String::from_utf8_lossy(&output.stderr).into_owned();
        }
        bail!("cargo could not write the project's lock file, so nothing was exported\n{said}")
    }

    pub fn keep(mut self) {
        self.is_ours = false;
        self.made.clear();
    }
}

impl Drop for NewFolder {
    fn drop(&mut self) {
        let entries = fs::read_dir(&self.path).ok().filter(|_| self.is_ours);
        for entry in entries.into_iter().flatten().flatten() {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
        for folder in &self.made {
            let _ = fs::remove_dir(folder);
        }
    }
}
