//! Reads the files of a zip or a tar, each in its turn.

use std::{
    cell::Cell,
    io::{self, Read, Seek, SeekFrom},
    rc::Rc,
};

use anyhow::{Result, bail, ensure};
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use crate::program::MIB;

/// The list of a zip's files is held in memory.
const MAX_INDEX_BYTES: u64 = 16 * MIB;
/// A zip's unwanted files are passed over, but all of a tar has to be read.
const MAX_READ_BYTES: u64 = 256 * MIB;

#[derive(Debug, Clone, Copy)]
pub enum ArchiveKind {
    Zip,
    Tar,
    TarGz,
    Unreadable,
}

pub struct ArchivedFile<'a> {
    pub name: String,
    /// As the archive claims.
    pub size: u64,
    pub is_link: bool,
    pub bytes: &'a mut dyn Read,
}

impl ArchiveKind {
    /// With the rest of the file's name.
    pub fn of(name: &str) -> Option<(Self, &str)> {
        let endings = [
            (".zip", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGz),
            (".tgz", Self::TarGz),
            (".tar.xz", Self::Unreadable),
            (".tar.bz2", Self::Unreadable),
            (".tar.zst", Self::Unreadable),
            (".7z", Self::Unreadable),
            (".rar", Self::Unreadable),
        ];
        let lower = name.to_ascii_lowercase();
        let (ending, kind) = endings.into_iter().find(|(end, _)| lower.ends_with(end))?;
        Some((kind, &name[..name.len() - ending.len()]))
    }

    /// Hands `take` each file whose name is `wanted`.
    pub fn read(
        self,
        archive: impl Read + Seek,
        wanted: fn(&str) -> bool,
        take: &mut dyn FnMut(ArchivedFile) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Zip => read_zip(archive, wanted, take),
            Self::Tar => read_tar(archive, wanted, take),
            Self::TarGz => read_tar(MultiGzDecoder::new(archive), wanted, take),
            Self::Unreadable => bail!("only .zip, .tar and .tar.gz are read, so unpack it first"),
        }
    }
}

pub fn open_zip(archive: impl Read + Seek) -> Result<ZipArchive<impl Read + Seek>> {
    let reader = LimitedReader::new(archive, MAX_INDEX_BYTES);
    let limit = reader.limit.clone();
    let zip = ZipArchive::new(reader).map_err(|error| {
        let mib = MAX_INDEX_BYTES / MIB;
        anyhow::anyhow!("it is damaged, or its list of files is over {mib} MiB ({error})")
    })?;
    limit.set(MAX_READ_BYTES);
    Ok(zip)
}

fn read_zip(
    archive: impl Read + Seek,
    wanted: fn(&str) -> bool,
    take: &mut dyn FnMut(ArchivedFile) -> Result<()>,
) -> Result<()> {
    let mut zip = open_zip(archive)?;
    for index in 0..zip.len() {
        let name = zip.name_for_index(index).unwrap_or_default().to_owned();
        if name.ends_with(['/', '\\']) || !wanted(&name) {
            continue;
        }
        ensure!(!zip.by_index_raw(index)?.encrypted(), "it has a password");
        let mut file = zip.by_index(index)?;
        // Many archivers write UTF-8 and do not say so.
        let name = str::from_utf8(file.name_raw()).map_or(name, str::to_owned);
        take(ArchivedFile {
            name,
            size: file.size(),
            is_link: file.is_symlink(),
            bytes: &mut file,
        })?;
    }
    Ok(())
}

fn read_tar(
    archive: impl Read,
    wanted: fn(&str) -> bool,
    take: &mut dyn FnMut(ArchivedFile) -> Result<()>,
) -> Result<()> {
    let mut tar = tar::Archive::new(LimitedReader::new(archive, MAX_READ_BYTES));
    for file in tar.entries()? {
        let mut file = file?;
        let kind = file.header().entry_type();
        ensure!(file.path_bytes().len() < 4096, "a name in it is too long");
        let name = String::from_utf8_lossy(&file.path_bytes()).into_owned();
        let is_link = kind.is_symlink() || kind.is_hard_link();
        if (kind.is_file() || is_link) && wanted(&name) {
            take(ArchivedFile {
                name,
                size: file.size(),
                is_link,
                bytes: &mut file,
            })?;
        }
    }
    Ok(())
}

/// Fails where `take` would look like the file's end.
struct LimitedReader<R> {
    inner: R,
    read: u64,
    limit: Rc<Cell<u64>>,
}

impl<R> LimitedReader<R> {
    fn new(inner: R, limit: u64) -> Self {
        Self {
            inner,
            read: 0,
            limit: Rc::new(limit.into()),
        }
    }
}

impl<R: Read> Read for LimitedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.read > self.limit.get() {
            let why = format!("it holds more than {} MiB", self.limit.get() / MIB);
            return Err(io::Error::other(why));
        }
        let length = self.inner.read(buffer)?;
        self.read += length as u64;
        Ok(length)
    }
}

impl<R: Seek> Seek for LimitedReader<R> {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.inner.seek(place)
    }
}
