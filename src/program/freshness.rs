//! Guards against a stale verdict.
//!
//! Cargo judges by modification time. A file swapped in with an older time, or a crate of the
//! same name from another workspace in a shared target folder, looks fresh to it. A stamp beside
//! each output says which bytes it was really made from.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::Result;
use cargo_metadata::{Artifact, CompilerMessage};
use xxhash_rust::xxh3::Xxh3;

use super::OrCannot;

/// Files, each with the hash of its bytes if it could be read.
#[derive(Debug, Clone)]
pub struct Sources(Vec<(PathBuf, Option<u64>)>);

impl Sources {
    fn read(paths: impl Iterator<Item = PathBuf>) -> Self {
        let paths: BTreeSet<_> = paths.collect();
        let hashed = paths.into_iter().map(|path| (path.clone(), hash(&path)));
        Self(hashed.collect())
    }

    /// The files that errors point at. A failed build lists no others.
    pub fn of_errors(root: &Path, errors: &[CompilerMessage]) -> Self {
        Self::read(errors.iter().flat_map(|error| {
            let spans = error.message.spans.iter();
            let files = spans.map(|span| root.join(&span.file_name));
            files.chain([error.target.src_path.clone().into()])
        }))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }

    pub fn are_on_disk(&self) -> bool {
        self.0.iter().all(|(path, then)| hash(path) == *then)
    }

    /// Whether the compiler may have read other bytes than these. Hashes cannot tell, because a
    /// file may have been swapped and then put back.
    pub fn changed_since(&self, start: SystemTime) -> bool {
        // A time in the future is from another machine's clock, and would count for ever.
        let during = start..=SystemTime::now();
        let changed = |place: &Path| {
            let (Ok(metadata), Ok(time)) = (place.symlink_metadata(), change_time(place)) else {
                return false;
            };
            // A folder that only gains or loses a file gets both times anew. One that moves does not.
            let stayed = metadata.is_dir() && metadata.modified().is_ok_and(|other| other == time);
            during.contains(&time) && !stayed
        };
        self.0.iter().any(|(path, _)| {
            let real = path.canonicalize().unwrap_or_default();
            path.ancestors().chain(real.ancestors()).any(changed)
        })
    }
}

fn hash(path: &Path) -> Option<u64> {
    // Opening a pipe could wait for ever.
    let mut file = path.is_file().then(|| File::open(path).ok())??;
    let mut hash = Xxh3::new();
    io::copy(&mut file, &mut hash).ok()?;
    Some(hash.digest())
}

/// When a file, folder or link was last written or renamed. No copy can keep this time.
#[cfg(unix)]
fn change_time(path: &Path) -> Result<SystemTime> {
    use std::os::unix::fs::MetadataExt;

    let metadata = path.symlink_metadata()?;
    let seconds = metadata.ctime().try_into()?;
    let since_1970 = Duration::new(seconds, metadata.ctime_nsec().try_into()?);
    Ok(SystemTime::UNIX_EPOCH + since_1970)
}

#[cfg(windows)]
fn change_time(path: &Path) -> Result<SystemTime> {
    use std::os::windows::{fs::OpenOptionsExt, io::AsRawHandle};

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
        FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandleEx,
    };

    const TICKS_FROM_1601_TO_1970: i64 = 116_444_736_000_000_000;
    let file = File::options()
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
        .open(path)?;
    let mut info = FILE_BASIC_INFO::default();
    let buffer = (&raw mut info).cast();
    let size = size_of::<FILE_BASIC_INFO>().try_into()?;
    // SAFETY: the handle is open, and the buffer has the type and size that the class asks for.
    let done =
        unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, buffer, size) };
    anyhow::ensure!(done != 0, io::Error::last_os_error());
    let ticks = u64::try_from(info.ChangeTime - TICKS_FROM_1601_TO_1970)?;
    Ok(SystemTime::UNIX_EPOCH + Duration::from_nanos(ticks.saturating_mul(100)))
}

/// A binary or a library, and its sources as they are now.
pub struct Stamp {
    pub output: PathBuf,
    pub sources: Sources,
}

impl Stamp {
    pub fn of(root: &Path, build_folder: &Path, artifact: &Artifact) -> Self {
        let output = artifact.executable.as_ref().or(artifact.filenames.first());
        let output = output.cloned().unwrap_or_default();
        // Cargo's list for a binary includes its local libraries. A library has only rustc's.
        let stem = output.file_stem().unwrap_or_default();
        let stem = match stem.strip_prefix("lib") {
            Some(stem) if artifact.executable.is_none() => stem,
            _ => stem,
        };
        let list = fs::read_to_string(output.with_file_name(format!("{stem}.d")));
        let paths = listed(&list.unwrap_or_default())
            .into_iter()
            .map(|path| root.join(path))
            // What a build script generates changes during every build.
            .filter(|path| !path.starts_with(build_folder))
            .chain([artifact.target.src_path.clone().into()]);
        Self {
            sources: Sources::read(paths),
            output: output.into(),
        }
    }

    /// Whether this very output was seen to be built from these very bytes. `None` if it has not
    /// been seen before.
    pub fn holds(&self) -> Option<bool> {
        let (saved, present) = (fs::read_to_string(self.path()).ok()?, self.text());
        (saved.lines().next() == present.lines().next()).then(|| saved == present)
    }

    pub fn save(&self) -> Result<()> {
        fs::write(self.path(), self.text()).or_cannot("write", &self.path())
    }

    fn path(&self) -> PathBuf {
        self.output.with_added_extension("stamp")
    }

    fn text(&self) -> String {
        let built = self.output.metadata().and_then(|file| file.modified());
        let hashes: Vec<_> = self.sources.0.iter().map(|(_, hash)| hash).collect();
        format!("{built:?}\n{hashes:x?}")
    }
}

/// The files in a first line of `target: source source…`, where a space in a path is `\ `.
fn listed(dep_info: &str) -> Vec<String> {
    let line = dep_info.lines().next().unwrap_or_default();
    let line = line.replace("\\ ", "\0");
    let words = line.split(' ').skip(1);
    words.map(|word| word.replace('\0', " ")).collect()
}
