//! Stands between cargo and rustc, as `RUSTC_WORKSPACE_WRAPPER`.
//!
//! A source file can read any file or variable that the compiler can, and keep it busy for ever.
//! So a confined compiler sees one exercise's files, its dependencies' libraries and an empty folder to
//! write in. It never sees the build folder, which holds what other submissions left.
//!
//! Those files are in a folder apart, since cargo would run a module that is called `build.rs`.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{self, AsyncReadExt},
    process::Command,
    time::sleep,
};

use crate::program::{MIB, Sandbox, UsageLimits, describe_exit, link_into};

const MAX_DIAGNOSTIC_BYTES: u64 = MIB;
const MAX_MEMORY: u64 = 4096 * MIB;
const MAX_OUTPUT_BYTES: u64 = 512 * MIB;

/// From the workspace's root: a folder like that root, with one learner's files for this lesson.
pub fn learners_root(lesson: &str) -> String {
    format!("handed-in/{lesson}")
}

/// A file that changes whenever that folder does, and so makes cargo compile again.
pub fn version_file(lesson: &str) -> String {
    format!("handed-in/{lesson}.version")
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CompileRules {
    pub(super) limit: Duration,
    pub(super) confined: Option<CompilerSandbox>,
}

/// Where a confined compiler works.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CompilerSandbox {
    pub sandbox: Sandbox,
    pub compiler: PathBuf,
    /// The crates that exercises depend on. A shared build folder may hold any others.
    pub crates: BTreeSet<String>,
    /// On the build folder's file system, for hard links.
    pub temporary: PathBuf,
}

/// What cargo expects of rustc.
pub struct Compiled {
    pub succeeded: bool,
    /// For stderr, as JSON lines.
    pub diagnostics: String,
}

/// Does the work of the rustc command line in `words`.
pub async fn compile(rules: CompileRules, words: &[String]) -> Result<Compiled> {
    let (rustc, args) = words.split_first().context("cargo named no compiler")?;
    let mut as_asked = Command::new(rustc);
    as_asked.args(args);
    let is_program = values(args, "--crate-type").any(|kind| kind == "bin");
    let Some(out) = values(args, "--out-dir").next().filter(|_| is_program) else {
        // The course's shared crates, and cargo's questions about the compiler.
        return Ok(Compiled {
            succeeded: as_asked.status().await?.success(),
            diagnostics: String::new(),
        });
    };
    let source = args.iter().find(|arg| arg.ends_with(".rs"));
    let source = source.context("cargo named no source file")?;
    let name = values(args, "--crate-name").next().unwrap_or_default();
    let suffix = values(args, "-C").find_map(|option| option.strip_prefix("extra-filename="));
    let file = format!("{name}{}", suffix.unwrap_or_default());
    let (root, lesson) = (env::current_dir()?, env::var("CARGO_BIN_NAME")?);
    let mut build = ProgramBuild {
        args,
        root: root.clone(),
        package: env::var("CARGO_MANIFEST_DIR")?.into(),
        readable: Path::new(source).canonicalize()?,
        program: Path::new(out).join(&file),
    };
    let mut sources = format!("{file}: {source}");
    // A course's server has no such folder.
    let learners = root.join(learners_root(&lesson));
    if learners.is_dir() {
        build.package = learners.join(build.package.strip_prefix(&root).unwrap_or(&build.package));
        (build.root, build.readable) = (learners.clone(), learners);
        sources += &format!(" {}", version_file(&lesson));
    }

    let compiled = match rules.confined {
        Some(confined) => confined.compile(&build, rules.limit).await?,
        None => {
            as_asked.env("CARGO_MANIFEST_DIR", &build.package);
            as_asked.current_dir(&build.root);
            run(as_asked, rules.limit, None).await?
        }
    };
    if compiled.succeeded {
        // The compiler's own list names any path that the learner likes, and cargo reads those.
        fs::write(build.program.with_extension("d"), sources + "\n")?;
    }
    Ok(compiled)
}

struct ProgramBuild<'a> {
    args: &'a [String],
    /// The folder that the source's path starts from.
    root: PathBuf,
    package: PathBuf,
    /// The source, or a folder with it.
    readable: PathBuf,
    /// Where cargo wants it.
    program: PathBuf,
}

fn values<'a>(args: &'a [String], option: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = args.windows(2).filter(move |pair| pair[0] == option);
    pairs.map(|pair| pair[1].as_str())
}

impl CompilerSandbox {
    async fn compile(mut self, build: &ProgramBuild<'_>, limit: Duration) -> Result<Compiled> {
        let (args, out) = (build.args, build.program.parent());
        let folder = TempDir::new_in(&self.temporary)?;
        let private_out = folder.path().join("out");
        fs::create_dir(&private_out)?;
        self.sandbox.allow_writing(&private_out);
        self.sandbox.show(&build.readable);
        // Some derive macros read it.
        self.sandbox.show(&build.package.join("Cargo.toml"));
        for (number, search) in values(args, "-L").enumerate() {
            match search.split_once('=') {
                Some(("dependency", libraries)) => {
                    let view = folder.path().join(number.to_string());
                    self.link_libraries(Path::new(libraries), &view)?;
                    self.sandbox.show_as(&view, Path::new(libraries));
                }
                Some(("native", libraries)) if Path::new(libraries).is_dir() => {
                    self.sandbox.show(Path::new(libraries));
                }
                _ => {}
            }
        }

        let mut command = self.sandbox.command(&self.compiler, &build.root);
        command.args(args.iter().map(|arg| match Path::new(arg) {
            arg if Some(arg) == out => private_out.as_path(),
            arg => arg,
        }));
        let is_about_package = |name: &str| {
            let parts = name.split('_').collect::<Vec<_>>();
            matches!(
                parts[..],
                ["CARGO", "PKG" | "MANIFEST" | "CRATE" | "BIN", _, ..]
            )
        };
        command.envs(env::vars_os().filter(|(name, _)| is_about_package(&name.to_string_lossy())));
        command.env("CARGO_MANIFEST_DIR", &build.package);
        let usage = UsageLimits {
            memory: MAX_MEMORY,
            folder: Some((private_out.clone(), MAX_OUTPUT_BYTES)),
        };
        let compiled = run(command, limit, Some(usage)).await?;
        if compiled.succeeded {
            hand_over(&private_out, &build.program)?;
        }
        Ok(compiled)
    }

    fn link_libraries(&self, folder: &Path, view: &Path) -> Result<()> {
        fs::create_dir(view)?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if crate_of_library(&name).is_some_and(|of| self.crates.contains(of)) {
                link_into(view, &entry.path())?;
            }
        }
        Ok(())
    }
}

/// `serde_json`, of `libserde_json-0f3a.rlib`.
fn crate_of_library(file: &str) -> Option<&str> {
    let (stem, extension) = file.strip_prefix("lib")?.rsplit_once('.')?;
    let (name, _hash) = stem.rsplit_once('-')?;
    ["rlib", "rmeta", "so"].contains(&extension).then_some(name)
}

/// Takes the program, and nothing else, out of the sandbox.
fn hand_over(private_out: &Path, wanted: &Path) -> Result<()> {
    let made = private_out.join(wanted.file_name().unwrap_or_default());
    anyhow::ensure!(made.symlink_metadata()?.is_file(), "rustc made no program");
    // The old file is also linked as an earlier learner's program, so it must not be written to.
    let _ = fs::remove_file(wanted);
    Ok(fs::rename(&made, wanted).or_else(|_| fs::copy(&made, wanted).map(drop))?)
}

/// However the compiler fails, cargo gets a compile error, and that fails only this exercise.
async fn run(
    mut command: Command,
    limit: Duration,
    usage: Option<UsageLimits>,
) -> Result<Compiled> {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let mut compiler = command.stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut stderr = compiler.stderr.take().context("rustc has no stderr")?;
    let process = compiler.id();
    let overuse = async {
        match &usage {
            Some(usage) => usage.exceeded_by(process).await,
            None => std::future::pending().await,
        }
    };
    let mut said = Vec::new();
    let finish = async {
        let mut kept = (&mut stderr).take(MAX_DIAGNOSTIC_BYTES);
        kept.read_to_end(&mut said).await?;
        io::copy(&mut stderr, &mut io::sink()).await?;
        compiler.wait().await
    };
    let ended = tokio::select! {
        status = finish => Ok(status?),
        () = sleep(limit) => Err(format!("the build took more than {} s", limit.as_secs_f32())),
        excess = overuse => Err(format!("the build used {excess}")),
    };

    let (mut diagnostics, mut other, mut has_error) = (String::new(), String::new(), false);
    for line in String::from_utf8_lossy(&said).lines() {
        match serde_json::from_str::<Value>(line) {
            Ok(diagnostic) => {
                has_error |= diagnostic["level"] == "error";
                diagnostics += &format!("{line}\n");
            }
            Err(_) => other += &format!("{line}\n"),
        }
    }
    let succeeded = ended.as_ref().is_ok_and(|status| status.success());
    if !succeeded && !has_error {
        let message = match ended {
            Ok(status) => format!("the compiler stopped with {}", describe_exit(Some(status))),
            Err(why) => why,
        };
        let rendered = format!("error: {message}\n{other}");
        let error = json!({
            "level": "error", "message": message, "rendered": rendered, "spans": [], "children": []
        });
        diagnostics += &format!("{error}\n");
    }
    Ok(Compiled {
        succeeded,
        diagnostics,
    })
}
