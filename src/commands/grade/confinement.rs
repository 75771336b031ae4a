//! Finds out whether bubblewrap works here, before anything of a learner's is touched.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::process::{Child, Command};

use super::Job;
use crate::program::{Sandbox, UsageLimits};

/// The sandboxes that everything of a learner's starts from.
pub struct Confinement {
    sandbox: Sandbox,
    secrets: Vec<PathBuf>,
    /// The bytes that one conversation's processes may hold together.
    pub(super) memory: u64,
}

impl Confinement {
    /// `secrets` stay out of sight even if they lie among the system's files.
    pub async fn establish(mut secrets: Vec<PathBuf>, memory: u64) -> Result<Self> {
        let working = async {
            ensure!(cfg!(target_os = "linux"), "bubblewrap needs Linux");
            let sandbox = Sandbox::new()?;
            let (job, temporary) = (Job::Probe(sandbox.clone()), tempfile::tempdir()?);
            output_of(worker(&sandbox, &job, temporary.path())?).await?;
            let children = format!("/proc/self/task/{}/children", std::process::id());
            ensure!(
                Path::new(&children).exists(),
                "this kernel does not list a process's children"
            );
            Ok(sandbox)
        };
        let sandbox = working.await.map_err(|why| {
            anyhow!(
                "grading runs other people's code, and it cannot be confined here: {why:#}\n\
                 Install bubblewrap 0.8 or later (`apt-get install bubblewrap`) on a Linux that allows user namespaces.\n\
                 Or add --trust, which lets the submissions do anything that you can."
            )
        })?;
        // This executable has the solutions in it.
        secrets.push(env::current_exe()?);
        secrets.extend(env::home_dir());
        Ok(Self {
            sandbox,
            secrets,
            memory,
        })
    }

    pub(super) fn for_programs(&self) -> Sandbox {
        let mut sandbox = self.hiding_secrets(self.sandbox.clone());
        sandbox.share_network();
        sandbox
    }

    /// With the toolchain that cargo uses in `folder`.
    pub(super) async fn for_compiler(&self, folder: &Path) -> Result<(Sandbox, PathBuf)> {
        let mut command = Command::new(env::var_os("RUSTC").unwrap_or(OsString::from("rustc")));
        command.args(["--print", "sysroot"]).current_dir(folder);
        let printed = output_of(command)
            .await
            .context("cannot ask rustc where it is")?;
        let toolchain = Path::new(printed.trim_end()).canonicalize()?;
        let compiler = toolchain.join("bin/rustc");
        let mut sandbox = self.sandbox.clone();
        // A distribution's toolchain is among the system's files already.
        if toolchain != Path::new("/usr") {
            sandbox.show(&compiler);
            sandbox.show(&toolchain.join("lib"));
        }
        Ok((self.hiding_secrets(sandbox), compiler))
    }

    fn hiding_secrets(&self, mut sandbox: Sandbox) -> Sandbox {
        self.secrets.iter().for_each(|path| sandbox.hide(path));
        sandbox
    }
}

/// This executable, to do `job` on a loopback of its own. It sees an empty folder at `temporary`.
pub(super) fn worker(sandbox: &Sandbox, job: &Job, temporary: &Path) -> Result<Command> {
    let mut command = sandbox.private_network(&env::current_exe()?, &temporary.canonicalize()?);
    command.envs([job.as_variable()?]);
    Ok(command)
}

/// The work of [`Job::Probe`].
pub async fn probe(sandbox: &Sandbox) -> Result<()> {
    let command = sandbox.command(Path::new("true"), Path::new("/"));
    output_of(command).await.map(drop)
}

/// What a trusted command prints. If it fails, the error is what it said.
pub(super) async fn output_of(command: Command) -> Result<String> {
    let (program, child) = start(command)?;
    printed(&program, child).await
}

/// Like [`output_of`], but it is stopped if it passes a limit. The inner error says which.
pub(super) async fn output_within(
    command: Command,
    limits: &UsageLimits,
) -> Result<Result<String, String>> {
    let (program, child) = start(command)?;
    let process = child.id();
    tokio::select! {
        output = printed(&program, child) => output.map(Ok),
        excess = limits.exceeded_by(process) => Ok(Err(excess)),
    }
}

fn start(mut command: Command) -> Result<(String, Child)> {
    let program = command.as_std().get_program().display().to_string();
    command.stdin(Stdio::null()).kill_on_drop(true);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn();
    let child = child.with_context(|| format!("cannot start `{program}`"))?;
    Ok((program, child))
}

async fn printed(program: &str, child: Child) -> Result<String> {
    let output = child.wait_with_output().await?;
    let said = String::from_utf8_lossy(&output.stderr);
    match said.trim().trim_start_matches("error: ") {
        _ if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        "" => Err(anyhow!("`{program}` ended with {}", output.status)),
        said => Err(anyhow!("{said}")),
    }
}
