//! One list of a submission's files, through its folders and archives.

use std::{
    fs::{self, File},
    io::{BufReader, Cursor, Read, Seek},
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, ensure};

use super::{
    Submission,
    archive::{ArchiveKind, ArchivedFile},
    file_name,
};
use crate::{
    check::exercise_files::{
        FileBytes, MAX_SOURCE_BYTES, normalised, over_the_limit, read_at_most, read_plain_file,
    },
    program::MIB,
};

const MAX_ENTRIES: usize = 20_000;
const MAX_UNPACKED_BYTES: u64 = 64 * MIB;
const MAX_ARCHIVES: usize = 20;
const MAX_NESTED_ARCHIVES: usize = 3;
const MAX_PATH_BYTES: usize = 1000;
/// Builds, and what tools leave behind. Names that start with a dot are passed over too.
const PASSED_OVER: [&str; 4] = ["target", "__MACOSX", "node_modules", "venv"];

#[derive(Default)]
pub struct SubmissionContents {
    pub(super) files: Vec<SubmittedFile>,
    /// Why a folder or an archive is not in the list.
    pub unread: Vec<String>,
    entries: usize,
    archives: usize,
    unpacked: u64,
}

pub(super) struct SubmittedFile {
    /// As the learner had it, with an archive as a folder.
    pub path: String,
    /// As the instructor would find it.
    pub shown: String,
    place: FilePlace,
}

enum FilePlace {
    Disk(PathBuf),
    Memory(FileBytes),
}

impl SubmittedFile {
    pub fn read(&self) -> FileBytes {
        match &self.place {
            FilePlace::Disk(path) => read_plain_file(path),
            FilePlace::Memory(bytes) => bytes.clone(),
        }
    }
}

fn is_wanted(path: &str) -> bool {
    let is_hidden = |part: &str| part.starts_with('.') && part != "." && part != "..";
    let mut parts = path.split(['/', '\\']);
    !parts.any(|part| is_hidden(part) || PASSED_OVER.contains(&part))
}

fn joined(folder: &str, name: &str) -> String {
    let path = format!("{folder}/{name}");
    path.trim_start_matches('/').to_owned()
}

impl SubmissionContents {
    pub fn of(submission: &Submission) -> Self {
        let mut contents = Self::default();
        for part in &submission.parts {
            let (name, first) = (file_name(&part.path), contents.files.len());
            let is_whole = submission.parts.len() == 1;
            let added = if part.path.is_file() {
                contents.add_entry(&part.path, &name)
            } else {
                contents.add_folder(&part.path, if is_whole { "" } else { &name })
            };
            if let Err(why) = added {
                contents.files.truncate(first);
                contents.unread.push(format!("{why:#}"));
            } else if let [file] = &mut contents.files[first..]
                && file.path == name
            {
                file.path.clone_from(&part.own_name);
            }
        }
        contents
    }

    /// The file at `path` from the folder of `file`. The learner's system may have ignored case.
    pub(super) fn beside(&self, file: &SubmittedFile, path: &str) -> Option<FileBytes> {
        let path = normalised(&format!("{}/../{path}", file.path))?;
        let mut alike = self.files.iter();
        let exact = alike.clone().rfind(|other| other.path == path);
        let found = exact.or_else(|| alike.find(|other| other.path.eq_ignore_ascii_case(&path)));
        found.map(SubmittedFile::read)
    }

    fn count(&mut self, path: &str) -> Result<()> {
        self.entries += 1;
        ensure!(
            self.entries <= MAX_ENTRIES,
            "it has more than the limit of {MAX_ENTRIES} files"
        );
        ensure!(path.len() <= MAX_PATH_BYTES, "a path in it is too long");
        Ok(())
    }

    fn push(&mut self, path: &str, place: FilePlace) {
        let (path, shown) = (path.to_owned(), path.to_owned());
        self.files.push(SubmittedFile { path, shown, place });
    }

    fn add_folder(&mut self, folder: &Path, path: &str) -> Result<()> {
        let entries = fs::read_dir(folder).and_then(Iterator::collect);
        let mut entries: Vec<_> = match entries {
            Ok(entries) => entries,
            Err(error) => {
                let what = if path.is_empty() { "this folder" } else { path };
                self.unread.push(format!("cannot open {what}: {error}"));
                return Ok(());
            }
        };
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            if is_wanted(&name) {
                self.add_entry(&entry.path(), &joined(path, &name))?;
            }
        }
        Ok(())
    }

    fn add_entry(&mut self, real: &Path, path: &str) -> Result<()> {
        self.count(path)?;
        let kind = real.symlink_metadata()?.file_type();
        match ArchiveKind::of(path) {
            _ if kind.is_dir() => return self.add_folder(real, path),
            archive if kind.is_symlink() && (archive.is_some() || real.is_dir()) => {
                let name = file_name(real);
                self.unread.push(format!("`{name}` is a symbolic link"));
            }
            Some((archive, _)) if kind.is_file() => match File::open(real) {
                Ok(file) => self.add_archive(archive, BufReader::new(file), path, 1),
                Err(error) => self.unread.push(format!("cannot open {path}: {error}")),
            },
            _ => self.push(path, FilePlace::Disk(real.to_owned())),
        }
        Ok(())
    }

    /// All of it or nothing, since a part could be taken for the whole.
    fn add_archive(
        &mut self,
        kind: ArchiveKind,
        bytes: impl Read + Seek,
        path: &str,
        depth: usize,
    ) {
        self.archives += 1;
        if self.archives > MAX_ARCHIVES {
            let why = format!("{path} was not read: the limit is {MAX_ARCHIVES} archives");
            return self.unread.push(why);
        }
        let first = self.files.len();
        let mut take = |file: ArchivedFile| self.add_archived(file, path, depth);
        if let Err(why) = kind.read(bytes, is_wanted, &mut take) {
            self.files.truncate(first);
            self.unread.push(format!("{path} was not read: {why}"));
        }
    }

    fn add_archived(&mut self, file: ArchivedFile, archive: &str, depth: usize) -> Result<()> {
        let name = normalised(&file.name).filter(|name| !name.starts_with("../"));
        let name = name.ok_or_else(|| anyhow!("the path {} leads out of it", file.name))?;
        let path = joined(archive, &name);
        self.count(&path)?;
        let inner = ArchiveKind::of(&name);
        let limit = inner.map_or(MAX_SOURCE_BYTES, |_| MAX_UNPACKED_BYTES);
        let bytes = if file.is_link {
            Err("it is a link".to_owned())
        } else if file.size > limit {
            Err(over_the_limit(limit))
        } else {
            let bytes = read_at_most(file.bytes, limit);
            self.unpacked += bytes.as_ref().map_or(limit, |bytes| bytes.len() as u64);
            bytes
        };
        ensure!(
            self.unpacked <= MAX_UNPACKED_BYTES,
            "it unpacks to more than the limit of {} MiB",
            MAX_UNPACKED_BYTES / MIB
        );
        match (inner, bytes) {
            (None, bytes) => self.push(&path, FilePlace::Memory(bytes)),
            (Some((kind, _)), Ok(bytes)) if depth < MAX_NESTED_ARCHIVES => {
                self.add_archive(kind, Cursor::new(bytes), &path, depth + 1);
            }
            (_, bytes) => {
                let too_deep = format!("it is inside {depth} other archives");
                let why = bytes.err().unwrap_or(too_deep);
                self.unread.push(format!("{path} was not read: {why}"));
            }
        }
        Ok(())
    }
}
