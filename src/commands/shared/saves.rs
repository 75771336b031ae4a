//! Notices saves.
//!
//! The files themselves say what changed, so it makes no difference how an editor saves. They are
//! looked at regularly, since events can fail to arrive. An event only brings the next look forward.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};
use xxhash_rust::xxh3::xxh3_64;

use crate::{course::Lesson, program::is_script, workspace::Workspace};

/// One save is several events, with the file empty or absent between them.
const SETTLE: Duration = Duration::from_millis(10);
const POLL_EVERY: Duration = Duration::from_millis(250);
/// These keep a look quick, wherever a path leads. A larger file is judged by its time.
const MAX_PATHS: usize = 1000;
const MAX_READ_BYTES: u64 = 1024 * 1024;
/// What comes before a path in Rust, without its spaces.
const INCLUDES: [&str; 4] = ["#[path=", "include!(", "include_str!(", "include_bytes!("];

pub enum Saved<'a> {
    /// The open lesson's exercise, or something that it is built from.
    Open,
    /// The learner has turned to another exercise.
    Other(&'a Lesson),
}

/// Each file's modification time and the hash of its content.
type Versions = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub struct Saves<'a> {
    workspace: &'a Workspace,
    /// The hash of each exercise, in the course's order.
    exercises: Vec<Option<u64>>,
    /// The open lesson's id, and the files that it is built from.
    sources: Option<(&'a str, Versions)>,
    uses_events: bool,
    watcher: Option<RecommendedWatcher>,
    event: Arc<Notify>,
    next_look: Instant,
    had_event: bool,
}

impl<'a> Saves<'a> {
    pub fn new(workspace: &'a Workspace, uses_events: bool) -> Self {
        let mut saves = Self {
            workspace,
            exercises: exercises(workspace),
            sources: None,
            uses_events,
            watcher: None,
            event: Arc::default(),
            next_look: Instant::now() + POLL_EVERY,
            had_event: false,
        };
        saves.watcher = saves.listen();
        saves
    }

    fn listen(&self) -> Option<RecommendedWatcher> {
        let event = self.uses_events.then(|| self.event.clone())?;
        let watcher = notify::recommended_watcher(move |happened: notify::Result<Event>| {
            // Looking is itself an access.
            if !happened.is_ok_and(|happened| happened.kind.is_access()) {
                event.notify_one();
            }
        });
        // The folder, since a save by rename replaces the file.
        let (mut watcher, folder) = (watcher.ok()?, self.workspace.root().join("exercises"));
        watcher.watch(&folder, RecursiveMode::Recursive).ok()?;
        Some(watcher)
    }

    /// Dropping this future loses no save.
    pub async fn next(&mut self, open: &'a Lesson) -> Saved<'a> {
        if self.sources.as_ref().is_none_or(|(id, _)| *id != open.id) {
            self.sources = Some((&open.id, sources(self.workspace, open)));
        }
        loop {
            while let Ok(()) = timeout_at(self.next_look, self.event.notified()).await {
                self.next_look = self.next_look.min(Instant::now() + SETTLE);
                self.had_event = true;
            }
            self.next_look = Instant::now() + POLL_EVERY;
            let had_event = std::mem::take(&mut self.had_event);
            if let Some(saved) = self.changes(open) {
                if !had_event {
                    // The watch may have gone with its folder, as after a `git checkout`.
                    self.watcher = self.listen();
                }
                return saved;
            }
        }
    }

    fn changes(&mut self, open: &'a Lesson) -> Option<Saved<'a>> {
        let before = std::mem::replace(&mut self.exercises, exercises(self.workspace));
        let sources = (open.id.as_str(), sources(self.workspace, open));
        if self.sources.replace(sources) != self.sources {
            return Some(Saved::Open);
        }
        let lessons = self.workspace.course().lessons.iter();
        let edited: Vec<_> = lessons
            .zip(before.iter().zip(&self.exercises))
            .filter(|(_, (before, now))| now.is_some() && now != before)
            .collect();
        // Several at once is the work of a formatter, or of git.
        (edited.len() == 1).then(|| Saved::Other(edited[0].0))
    }
}

fn exercises(workspace: &Workspace) -> Vec<Option<u64>> {
    let hash = |lesson| Some(xxh3_64(&fs::read(workspace.answer(lesson)).ok()?));
    workspace.course().lessons.iter().map(hash).collect()
}

/// The exercise and its manifests, the Rust files around it that are no lesson's, the crates
/// that it has by path, and the files that any of those include. For the learner's own program,
/// its file and the scripts around it.
fn sources(workspace: &Workspace, open: &Lesson) -> Versions {
    let (root, exercise) = (workspace.root(), workspace.exercise(open));
    let manifest = workspace.manifest(open);
    let lessons = workspace.course().lessons.iter();
    let exercises: BTreeSet<_> = lessons.map(|lesson| workspace.answer(lesson)).collect();
    let mut queue = vec![
        exercise.with_file_name(""),
        root.join("course"),
        root.join("Cargo.toml"),
        root.join(".cargo").join("config.toml"),
        manifest,
        exercise,
    ];
    let mut is_wanted: fn(&Path) -> bool = may_be_source;
    if let Some(own) = workspace.own_program(open) {
        let folder = own
            .file
            .as_ref()
            .map_or(own.folder, |file| file.with_file_name(""));
        queue = [folder].into_iter().chain(own.file).collect();
        is_wanted = may_be_imported;
    }
    let (mut versions, mut visited) = (Versions::new(), BTreeSet::new());
    while visited.len() < MAX_PATHS
        && let Some(path) = queue.pop()
    {
        let (Ok(real), Ok(file)) = (path.canonicalize(), path.metadata()) else {
            continue;
        };
        if !visited.insert(real) {
            continue;
        }
        if file.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let paths = entries.map(|entry| entry.path());
            queue.extend(paths.filter(|path| is_wanted(path) && !exercises.contains(path)));
        } else if file.is_file() {
            let bytes = (file.len() <= MAX_READ_BYTES).then(|| fs::read(&path).ok());
            let bytes = bytes.flatten().unwrap_or_default();
            let named = paths_named(&path, &String::from_utf8_lossy(&bytes));
            queue.extend(named.iter().map(|name| path.with_file_name(name)));
            versions.insert(path, (file.modified().ok(), xxh3_64(&bytes)));
        }
    }
    versions
}

/// Leaves out builds, and what editors leave behind.
fn may_be_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_code = name.ends_with(".rs") || name == "Cargo.toml";
    !name.starts_with('.') && (is_code || name != "target" && path.is_dir())
}

/// A script may lie in any folder, so only the sub-folders that are plainly code are entered.
fn may_be_imported(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_package = ["src", "lib"].contains(&&*name) || path.join("__init__.py").exists();
    !name.starts_with('.') && (is_script(path) || is_package)
}

/// A manifest's crates by path, or the files that Rust code includes.
fn paths_named(file: &Path, text: &str) -> Vec<String> {
    if file.ends_with("Cargo.toml") {
        let manifest: toml::Table = text.parse().unwrap_or_default();
        let crates = manifest.get("dependencies").and_then(toml::Value::as_table);
        let path = |(_, spec): (_, &toml::Value)| Some(spec.get("path")?.as_str()?.to_owned());
        return crates.into_iter().flatten().filter_map(path).collect();
    }
    let pieces: Vec<_> = text.split('"').collect();
    let is_included = |pair: &&[&str]| {
        let before: String = pair[0].split_whitespace().collect();
        INCLUDES.iter().any(|opening| before.ends_with(opening))
    };
    let included = pieces.windows(2).filter(is_included);
    included.map(|pair| pair[1].to_owned()).collect()
}
