//! Confines a program with bubblewrap, so that it sees the system's libraries and nothing else
//! that it has not been given.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::MIB;

/// What a program and a linker need. Not all of `/usr`: containers keep Cargo's home in
/// `/usr/local` and a project in `/usr/src`.
const SYSTEM: [&str; 13] = [
    "/usr/bin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
];

/// The size of each place where a program can write. They are in memory, and never on the disk.
const ROOM: u64 = 128 * MIB;

/// For `prlimit`, and so for each process: 4 GiB of memory, files of 512 MiB, and no core dumps
/// or fork bombs. [`super::UsageLimits`] has the totals.
const LIMITS: [&str; 5] = [
    "--data=4294967296",
    "--fsize=536870912",
    "--core=0",
    "--nproc=1024",
    "--nofile=1024",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sandbox {
    bubblewrap: PathBuf,
    /// Each a real path, and where it appears.
    readable: Vec<(PathBuf, PathBuf)>,
    writable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    shares_network: bool,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        // A relative entry would find whatever a submission has put in the present folder.
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
        let bubblewrap = folders
            .map(|folder| folder.join("bwrap"))
            .find(|program| program.is_file())
            .context("there is no `bwrap` on PATH")?;
        Ok(Self {
            bubblewrap,
            ..Self::default()
        })
    }

    pub fn show(&mut self, path: &Path) {
        self.show_as(path, path);
    }

    pub fn show_as(&mut self, real: &Path, place: &Path) {
        self.readable.push((real.to_owned(), place.to_owned()));
    }

    pub fn allow_writing(&mut self, path: &Path) {
        self.writable.push(path.to_owned());
    }

    /// Covers a file or folder, if it lies inside one that is shown so far.
    pub fn hide(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else {
            return;
        };
        let given = self.readable.iter().map(|(real, _)| real.as_path());
        let mut shown = SYSTEM.iter().map(Path::new).chain(given);
        let is_covered = self.hidden.iter().any(|other| real.starts_with(other));
        if !is_covered && shown.any(|folder| real.starts_with(folder)) {
            self.hidden.retain(|other| !other.starts_with(&real));
            self.hidden.push(real);
        }
    }

    /// For use under [`Self::private_network`], whose loopback the program then shares.
    pub fn share_network(&mut self) {
        self.shares_network = true;
    }

    /// A command for a trusted program: every file as usual, but no network except a new loopback,
    /// and a small file system of its own at `temporary`.
    pub fn private_network(&self, program: &Path, temporary: &Path) -> Command {
        let mut command = self.bubblewrap();
        command.args(["--unshare-net", "--dev-bind", "/", "/"]);
        command.args(["--size", &ROOM.to_string(), "--tmpfs"]);
        command.arg(temporary).arg("--").arg(program);
        command.env("TMPDIR", temporary);
        command
    }

    /// A command that runs `program` confined, in `folder`. It inherits no environment.
    pub fn command(&self, program: &Path, folder: &Path) -> Command {
        let mut command = self.bubblewrap();
        // In a user namespace of its own, a program could mount a file system of any size.
        command.args(["--unshare-all", "--disable-userns", "--cap-drop", "ALL"]);
        command.args(self.shares_network.then_some("--share-net"));
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        command.args(["--size", &ROOM.to_string(), "--tmpfs", "/tmp"]);
        for path in SYSTEM {
            match fs::read_link(path) {
                // A second mount of `/usr/bin` at `/bin` would uncover what is hidden in it.
                Ok(target) if Path::new(path).is_dir() => {
                    command.arg("--symlink").arg(target).arg(path)
                }
                _ => command.args(["--ro-bind-try", path, path]),
            };
        }
        for (real, place) in &self.readable {
            command.arg("--ro-bind").args([real, place]);
        }
        for path in &self.hidden {
            if path.is_dir() {
                command.arg("--tmpfs").arg(path)
            } else {
                command.args(["--ro-bind", "/dev/null"]).arg(path)
            };
        }
        for path in &self.writable {
            command.arg("--bind").args([path, path]);
        }
        for cover in self.hidden.iter().filter(|path| path.is_dir()) {
            command.arg("--remount-ro").arg(cover);
        }
        command.args(["--remount-ro", "/dev"]);
        command.args(["--remount-ro", "/", "--chdir"]).arg(folder);
        command.args(["--", "prlimit"]).args(LIMITS).arg("--");
        command.arg(program);
        command.envs([("PATH", "/usr/bin:/bin"), ("HOME", "/tmp")]);
        #[cfg(all(
            target_os = "linux",
            any(target_arch = "x86_64", target_arch = "aarch64")
        ))]
        super::syscalls::refuse_uncounted_memory(&mut command);
        command
    }

    fn bubblewrap(&self) -> Command {
        let mut command = Command::new(&self.bubblewrap);
        // Cleared here and not by bubblewrap, whose own environment can be read through /proc.
        command.env_clear();
        command.args(["--unshare-user", "--die-with-parent", "--new-session"]);
        // A file that the user's shell left open would be a way out.
        // SAFETY: the closure makes one system call, which takes plain integers.
        #[cfg(target_os = "linux")]
        unsafe {
            command.pre_exec(|| {
                let (first, last, flags) = (3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC);
                libc::syscall(libc::SYS_close_range, first, last, flags);
                Ok(())
            });
        }
        command
    }
}
