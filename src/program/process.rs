//! A running program, which takes its children with it when it goes.

use std::{
    io::{self, ErrorKind},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Result, anyhow};
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::{
    process::{ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

#[cfg(unix)]
use super::guardian::Guardian;
use super::{
    Launch, Log, StopSignal,
    strays::{ProcessTag, children},
};

/// A process that has left the group can hold a pipe open for ever.
const DRAIN_LIMIT: Duration = Duration::from_millis(500);

/// Dropping this kills the whole process group. That is also how Ctrl-C reaches it.
#[derive(Debug)]
pub struct Process {
    child: Box<dyn ChildWrapper>,
    readers: Vec<JoinHandle<()>>,
    tag: ProcessTag,
    #[cfg(unix)]
    guardian: Option<Guardian>,
    killed: bool,
    is_confined: bool,
}

impl Process {
    /// Starts a program with pipes for stdin and stdout, and its stderr going to `log`.
    pub fn start(launch: &Launch, log: &Log) -> Result<Self> {
        let mut command = launch.command();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = Self::spawn_tagged(command).map_err(|error| {
            let program = launch.program.display();
            match error.kind() {
                ErrorKind::NotFound => {
                    anyhow!("cannot start `{program}`: there is no such program")
                }
                _ => anyhow!("cannot start `{program}`: {error}"),
            }
        })?;
        process.is_confined = launch.sandbox.is_some();
        if let Some(stderr) = process.take_stderr() {
            process.readers.push(log.drain(stderr));
        }
        Ok(process)
    }

    /// Starts a command, with whatever streams it has been given, in a group of its own. A daemon
    /// that it starts outside the group, such as a compiler's cache, may stay.
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_with(command, ProcessTag::new())
    }

    /// Like [`Self::spawn`], but what leaves the group is killed too.
    pub(super) fn spawn_tagged(mut command: Command) -> io::Result<Self> {
        let tag = ProcessTag::new();
        tag.put_on(&mut command);
        Self::spawn_with(command, tag)
    }

    fn spawn_with(command: Command, tag: ProcessTag) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        let mut guardian = Guardian::start(&tag)?;
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        // Together, these make Windows kill the job when the runner ends in any way.
        #[cfg(windows)]
        command
            .wrap(process_wrap::tokio::KillOnDrop)
            .wrap(process_wrap::tokio::JobObject);
        let child = command.spawn()?;
        #[cfg(unix)]
        guardian.watch(child.id());
        Ok(Self {
            child,
            readers: Vec::new(),
            tag,
            #[cfg(unix)]
            guardian: Some(guardian),
            killed: false,
            is_confined: false,
        })
    }

    pub fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin().take()
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout().take()
    }

    pub fn take_stderr(&mut self) -> Option<tokio::process::ChildStderr> {
        self.child.stderr().take()
    }

    pub fn send_stdout_to(&mut self, log: &Log) {
        let stdout = self.take_stdout();
        self.readers.extend(stdout.map(|stdout| log.drain(stdout)));
    }

    /// Asks the program to stop, unless it has ended.
    pub fn signal(&self, signal: StopSignal) -> Result<()> {
        let mut program = self.child.id();
        if self.is_confined {
            // Bubblewrap hands no signal on. Its child is the sandbox's init, and the program is init's.
            let eldest = |parent| children(parent).first().copied();
            program = program.and_then(eldest).and_then(eldest);
        }
        program.map_or(Ok(()), |id| signal.send_to(id))
    }

    /// Waits for the program itself to end, and then kills what it left behind.
    pub async fn exited(&mut self) -> Option<ExitStatus> {
        let status = self.child.inner_mut().wait().await.ok();
        self.kill();
        status
    }

    /// Kills the group, and returns once all that it printed is in the log.
    pub async fn stop(&mut self) {
        self.kill();
        self.exited().await;
        for reader in self.readers.drain(..) {
            let abort = reader.abort_handle();
            if timeout(DRAIN_LIMIT, reader).await.is_err() {
                abort.abort();
            }
        }
    }

    /// Only once: afterwards the group's id may become someone else's.
    fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            self.tag.kill_tagged(self.child.id());
            // It fails only when the group is already empty.
            let _ = self.child.start_kill();
            #[cfg(unix)]
            drop(self.guardian.take());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        #[cfg(target_os = "linux")]
        if let Some(leader) = self.child.id() {
            super::strays::reap_group(leader);
        }
        self.readers.iter().for_each(JoinHandle::abort);
    }
}

pub fn describe_exit(status: Option<ExitStatus>) -> String {
    match status {
        Some(status) if let Some(code) = status.code() => format!("exit code {code}"),
        Some(status) => status.to_string(),
        None => "an unknown status".to_owned(),
    }
}
