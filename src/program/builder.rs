//! Builds binaries from the bytes that are on disk, one build at a time in a target folder.

use std::{
    collections::{BTreeSet, HashMap},
    env,
    ffi::OsString,
    fs::{self, File},
    path::{self, Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow, bail};
use cargo_metadata::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::{
    blame, caches,
    cargo::{BuildEvent, BuildReport, Cargo, TIME_LIMIT_VARIABLE},
    files::{OrCannot, link_into, lock_file},
    freshness::{Sources, Stamp},
    prebuild::UrgentBuilds,
};

/// A file that changes during a build can cost two more of them.
const ATTEMPTS: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Binary {
    pub package: String,
    pub name: String,
}

/// A private link to a finished build, which no later build can change.
#[derive(Debug, Clone)]
pub struct Executable {
    pub path: PathBuf,
    pub warnings: Vec<Diagnostic>,
    sources: Sources,
    _folder: Arc<TempDir>,
}

impl Executable {
    /// Whether the files that it was built from still hold the same bytes.
    pub fn is_current(&self) -> bool {
        self.sources.are_on_disk()
    }

    /// The local files that it was built from.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.sources.paths()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CompileError {
    /// Each displays as the compiler renders it, with colour.
    pub errors: Vec<Diagnostic>,
    /// The text of the binary's main file, or nothing.
    pub source: String,
}

impl CompileError {
    fn without_source(errors: Vec<Diagnostic>) -> Self {
        let source = String::new();
        Self { errors, source }
    }

    fn too_slow(limit: Duration) -> Result<Self> {
        let message = format!("the build took more than {} s", limit.as_secs_f32());
        let rendered = format!(
            "error: {message}\n\
             Look for a constant or a macro that never finishes. If this machine is\n\
             only slow, set {TIME_LIMIT_VARIABLE} to more seconds.\n"
        );
        let error = json!({
            "level": "error", "message": message, "rendered": rendered, "spans": [], "children": []
        });
        Ok(Self::without_source(vec![serde_json::from_value(error)?]))
    }

    pub fn without_colour(&self) -> String {
        let rendered: String = self.errors.iter().map(Diagnostic::to_string).collect();
        anstream::adapter::strip_str(&rendered).to_string()
    }

    /// Such an error is the course's, so it stops the command and fails nobody.
    pub fn of_course_server(self, name: &str) -> anyhow::Error {
        let errors = self.without_colour();
        anyhow!("the course's server `{name}` does not compile\n{errors}")
    }
}

/// The right to build in a workspace's target folder. Other checks wait until it is dropped.
pub struct Builder<'a> {
    cargo: Cargo<'a>,
    is_grading: bool,
    _lock: File,
    /// Keeps background builds away. They are the ones without it.
    _urgent: Option<UrgentBuilds>,
}

impl<'a> Builder<'a> {
    pub fn target_folder(root: &Path) -> Result<PathBuf> {
        match env::var_os("CARGO_TARGET_DIR").filter(|folder| !folder.is_empty()) {
            Some(folder) => Ok(path::absolute(folder)?),
            None => Ok(root.join("target")),
        }
    }

    /// Creates the runner's own folder. Cargo locks a target folder, and an editor's
    /// `cargo check` holds the usual one.
    pub(super) fn prepare(root: &Path) -> Result<PathBuf> {
        let folder = Self::target_folder(root)?.join("workbook");
        caches::create(&folder).or_cannot("write to", &folder)?;
        Ok(folder)
    }

    /// Pushes any background build aside.
    pub async fn open(root: &'a Path, progress: &'a dyn Fn(BuildEvent)) -> Result<Self> {
        let urgent = UrgentBuilds::open(&Self::prepare(root)?)?.join()?;
        Self::lock(root, progress, Some(urgent)).await
    }

    pub(super) async fn lock(
        root: &'a Path,
        progress: &'a dyn Fn(BuildEvent),
        urgent: Option<UrgentBuilds>,
    ) -> Result<Self> {
        let folder = Self::prepare(root)?;
        let lock = lock_file(&folder.join("lock"), || progress(BuildEvent::Waiting)).await?;
        let mut cargo = Cargo::new(root, folder, progress)?;
        cargo.in_background = urgent.is_none();
        let builder = Self {
            cargo,
            is_grading: false,
            _lock: lock,
            _urgent: urgent,
        };
        if builder.owns_target_folder() {
            caches::adopt_old_builds(&root.join("target"));
        }
        Ok(builder)
    }

    /// A target folder that the user has named may hold other projects, and is left alone.
    fn owns_target_folder(&self) -> bool {
        self.cargo.folder.parent() == Some(&self.cargo.root.join("target"))
    }

    pub fn trim_caches(&self) {
        if self.owns_target_folder() {
            caches::trim(&self.cargo.folder);
        }
    }

    /// Sets a variable for cargo.
    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.cargo.env.push((name, value.into()));
        self
    }

    /// For other people's files, under a wrapper that times the compiler. A file that crashes
    /// the compiler or the linker then fails by itself, and cannot stop the rest.
    pub fn for_grading(mut self) -> Self {
        self.cargo.time_limit = None;
        self.is_grading = true;
        self
    }

    /// Builds one package at a time. Several at once would merge their features, and compile
    /// the dependencies again.
    pub async fn build_all(
        &self,
        mut binaries: Vec<Binary>,
    ) -> Result<HashMap<Binary, Result<Executable, CompileError>>> {
        binaries.sort();
        binaries.dedup();
        let mut groups: Vec<_> = binaries.chunk_by(|a, b| a.package == b.package).collect();
        groups.reverse();
        let mut built = HashMap::new();
        while let Some(group) = groups.pop() {
            let names: Vec<_> = group.iter().map(|binary| binary.name.as_str()).collect();
            let (report, mut sources) = self.build(&group[0].package, &names).await?;
            if report.timed_out.is_some() && group.len() > 1 {
                // Those that were queued behind the slow one are not to blame.
                groups.extend(group.chunks(1));
                continue;
            }
            let folder = TempDir::with_prefix_in("run-", &self.cargo.folder);
            let folder = Arc::new(folder.or_cannot("write to", &self.cargo.folder)?);
            for binary in group {
                let result = match sources.remove(&binary.name) {
                    Some((output, sources)) => Ok(Executable {
                        path: link_into(folder.path(), &output)?,
                        warnings: report.warnings_of(&binary.name),
                        sources,
                        _folder: folder.clone(),
                    }),
                    None => Err(self.failure(&report, &binary.name)?),
                };
                built.insert(binary.clone(), result);
            }
        }
        Ok(built)
    }

    /// Runs cargo until all that it reports is known to be of the files as they are. Returns its
    /// last report, and each executable with its sources by name.
    async fn build(
        &self,
        package: &str,
        names: &[&str],
    ) -> Result<(BuildReport, HashMap<String, (PathBuf, Sources)>)> {
        let Cargo { root, folder, .. } = &self.cargo;
        for _ in 0..ATTEMPTS {
            let started = SystemTime::now();
            let report = self.cargo.build(package, names).await?;
            if report.timed_out.is_some() {
                return Ok((report, HashMap::new()));
            }
            self.list_sources(package, &report).await?;
            let mut changed = Sources::of_errors(root, &report.errors).changed_since(started);
            let (mut stale, mut executables) = (BTreeSet::new(), HashMap::new());
            for artifact in &report.artifacts {
                let stamp = Stamp::of(root, folder, artifact);
                match stamp.holds() {
                    Some(true) => {}
                    None if !artifact.fresh && stamp.sources.changed_since(started) => {
                        changed = true;
                    }
                    None if !artifact.fresh => stamp.save()?,
                    _ => {
                        stale.insert((&artifact.package_id, stamp.output.clone()));
                    }
                }
                if artifact.executable.is_some() {
                    executables.insert(artifact.target.name.clone(), (stamp.output, stamp.sources));
                }
            }
            if stale.is_empty() && !changed {
                return Ok((report, executables));
            }
            for (package, output) in stale {
                // Cleaning a package removes all of its outputs at once.
                if output.exists() {
                    self.cargo.clean(&package.repr, &output).await?;
                }
            }
        }
        bail!(
            "the files kept changing while they were compiled\n\
             Run this again when nothing is writing to them."
        )
    }

    /// Cargo lists each binary's sources only after a build in which nothing failed.
    async fn list_sources(&self, package: &str, report: &BuildReport) -> Result<()> {
        let linked = report.artifacts.iter().filter(|one| one.target.is_bin());
        let names: Vec<_> = linked.map(|one| one.target.name.as_str()).collect();
        if report.succeeded || names.is_empty() {
            return Ok(());
        }
        let again = self.cargo.build(package, &names).await?;
        // An error in the code is of a file that has changed since, which the caller will notice.
        if again.succeeded || !again.errors.is_empty() {
            return Ok(());
        }
        Err(blame::machine_error(&self.cargo, &again.said))
    }

    /// Why a binary was not built. It is an `Err` unless the binary's own code is the reason.
    fn failure(&self, report: &BuildReport, name: &str) -> Result<CompileError> {
        if let Some(limit) = report.timed_out {
            return CompileError::too_slow(limit);
        }
        let (binaries, libraries): (Vec<_>, Vec<_>) =
            report.errors.iter().partition(|one| one.target.is_bin());
        let own = binaries.into_iter().filter(|one| one.target.name == name);
        let fails_anyway = self.is_grading && !blame::is_nearly_full(&self.cargo.folder);
        let mut faults = own.clone();
        if let Some(fault) = faults.find(|one| fails_anyway || blame::is_in_the_code(one)) {
            return Ok(CompileError {
                errors: own.map(|one| one.message.clone()).collect(),
                source: fs::read_to_string(&fault.target.src_path).unwrap_or_default(),
            });
        }
        let errors = own.chain(libraries).map(|one| one.message.clone());
        let said = CompileError::without_source(errors.collect()).without_colour() + &report.said;
        Err(blame::machine_error(&self.cargo, &said))
    }
}
