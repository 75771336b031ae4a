//! How to start a program: its arguments, folder and environment.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tokio::process::Command;

use super::{Language, Sandbox};

/// What programs and their language runtimes need in order to start. None of it is secret.
const PASSED_ON: [&str; 24] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "RUST_LOG",
    "VIRTUAL_ENV",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "PYTHONPATH",
    "NODE_PATH",
    "JAVA_HOME",
    "SYSTEMROOT",
    "PATHEXT",
    "TEMP",
    "TMP",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
];

#[derive(Debug, Clone, Default)]
pub struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// `None` is the user's own folder.
    pub folder: Option<PathBuf>,
    /// Whether the program gets the user's whole environment, secrets included.
    pub inherits_env: bool,
    /// A confined program gets only `env`, and may write only in `folder`.
    pub sandbox: Option<Sandbox>,
    /// Decides the wording of advice, and nothing else.
    pub language: Language,
}

impl Launch {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            ..Self::default()
        }
    }

    /// A command as the user typed it, to run as their shell would.
    pub fn as_typed(words: &[OsString]) -> Result<Self> {
        let (program, args) = words.split_first().context("give a command after `--`")?;
        Ok(Self {
            args: args.to_vec(),
            inherits_env: true,
            language: Language::of_command(words),
            ..Self::new(program)
        })
    }

    /// A typed command that will run in another folder, without the user's secrets. Words that
    /// name a file in `typed_in` become absolute, so that `python server.py` still finds it.
    pub fn relocated(words: &[OsString], typed_in: &Path) -> Result<Self> {
        let absolute = |(place, word): (usize, &OsString)| {
            let has_folder = Path::new(word).components().count() > 1 || word == ".";
            let path: PathBuf = typed_in.join(word).components().collect();
            if has_folder && path.exists() || place > 0 && path.is_file() {
                path.into()
            } else {
                word.clone()
            }
        };
        let words: Vec<_> = words.iter().enumerate().map(absolute).collect();
        Ok(Self {
            inherits_env: false,
            ..Self::as_typed(&words)?
        })
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    pub fn in_folder(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        if let Some(mut sandbox) = self.sandbox.clone() {
            sandbox.show(&self.program);
            if let Some(folder) = &self.folder {
                sandbox.allow_writing(folder);
            }
            let folder = self.folder.as_deref().unwrap_or(Path::new("/tmp"));
            command = sandbox.command(&self.program, folder);
        } else if !self.inherits_env {
            let kept = PASSED_ON
                .iter()
                .filter_map(|name| Some((name, env::var_os(name)?)));
            command.env_clear().envs(kept);
        }
        command.args(&self.args).envs(self.env.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        command
    }
}
