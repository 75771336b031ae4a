//! A lesson's images: the files in its folder that its text shows.

use std::{
    fs,
    io::ErrorKind,
    path::{Component, Path, PathBuf},
};

use indexmap::IndexSet;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Lesson, Problem, files::LESSONS, is_stray};

const MAX_BYTES: u64 = 5 * 1024 * 1024;
const MEDIA_TYPES: [(&str, &str); 6] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("svg", "image/svg+xml"),
];

pub struct Image {
    /// As the text has it.
    pub address: String,
    /// A file name that is safe anywhere, and is no other image's.
    pub name: String,
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Lesson {
    /// In the order of the text. One that is on the web is not among them.
    pub fn images(&self) -> Vec<Result<Image, Problem>> {
        let address = |event| match event {
            Event::Start(Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
            _ => None,
        };
        let events = Parser::new_ext(&self.text.text, Options::ENABLE_TABLES);
        let mut addresses: IndexSet<_> = events.filter_map(address).collect();
        addresses.retain(|address| !address.to_lowercase().starts_with("https://"));
        addresses.retain(|address| !address.to_lowercase().starts_with("http://"));
        let numbered = (1..).zip(addresses);
        numbered
            .map(|(number, address)| self.image(number, address))
            .collect()
    }

    fn image(&self, number: usize, address: String) -> Result<Image, Problem> {
        let problem = |message: &str| Problem::within(&self.text, 0, &address, message);
        let path = PathBuf::from(
            percent_decode_str(&address)
                .decode_utf8_lossy()
                .replace('\\', "/"),
        );
        let extension = path.extension().unwrap_or_default();
        let (extension, media_type) = MEDIA_TYPES
            .into_iter()
            .find(|(known, _)| extension.eq_ignore_ascii_case(known))
            .ok_or_else(|| {
                problem("this is not an image's file").help("use PNG, JPEG, GIF, WebP or SVG")
            })?;
        let outside = || {
            problem("this image is not in the lesson's folder")
                .help("copy it there, and give its path from lesson.md")
        };
        let mut parts = path.components().filter(|part| *part != Component::CurDir);
        let place = parts.try_fold(
            self.text.path.with_file_name(""),
            |folder, part| match part {
                Component::Normal(name) if is_stray(name.as_ref()) => Err(problem(
                    "a name like this is taken for a draft or a backup, and is not handed out",
                )
                .help("rename it, to start with a letter")),
                Component::Normal(name) => Ok(in_any_case(&folder, name.as_ref())),
                _ => Err(outside()),
            },
        )?;
        let missing = || problem("there is no such image").help("put it beside lesson.md");
        let bytes = if self.text.is_built_in() {
            let inside = place.strip_prefix("lessons").unwrap_or(&place);
            LESSONS
                .get_file(inside)
                .ok_or_else(missing)?
                .contents()
                .to_vec()
        } else {
            let unreadable = |error: std::io::Error| match error.kind() {
                ErrorKind::NotFound => missing(),
                _ => problem(&format!("cannot read this image: {error}")),
            };
            let real = place.canonicalize().map_err(unreadable)?;
            let folder = self.text.path.with_file_name("").canonicalize();
            let file = real.metadata().map_err(unreadable)?;
            if !real.starts_with(folder.map_err(unreadable)?) {
                return Err(outside());
            } else if !file.is_file() {
                return Err(missing());
            } else if file.len() > MAX_BYTES {
                return Err(problem("this image is over the limit of 5 MiB").help("scale it down"));
            }
            fs::read(&real).map_err(unreadable)?
        };
        Ok(Image {
            name: format!("{}-{number}.{extension}", self.id),
            address,
            media_type,
            bytes,
        })
    }
}

/// A course that was written on macOS or Windows may spell a name in two ways.
fn in_any_case(folder: &Path, name: &Path) -> PathBuf {
    let exact = folder.join(name);
    if exact.is_relative() || exact.exists() {
        return exact;
    }
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let found = entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name));
    found.map_or(exact, |entry| entry.path())
}
