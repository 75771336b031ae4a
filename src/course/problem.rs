//! A mistake in a course file, with its place.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use super::{File, parse};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    pub message: String,
    pub help: Option<String>,
    /// The same for problems that one mistake makes in many places.
    pub cause: Option<String>,
    /// The file's text, and the part of it that is wrong.
    pub place: Option<Box<(String, Range<usize>)>>,
}

/// Everything that keeps a course from loading.
#[derive(Debug, thiserror::Error)]
#[error("the course has mistakes in its files")]
pub struct Problems(pub Vec<Problem>);

impl Problem {
    pub fn new(path: &Path, message: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            message: message.into(),
            help: None,
            cause: None,
            place: None,
        }
    }

    /// Points at the first key or string that is `text`, at or after the offset `from`.
    pub fn at(file: &File, from: usize, text: &str, message: impl Into<String>) -> Self {
        match parse::find(file, from, text) {
            Some(span) => Self::spanning(file, span, message),
            None => Self::within(file, from, text, message),
        }
    }

    /// Points at the first `needle` at or after the offset `from`, or else at that offset.
    pub fn within(file: &File, from: usize, needle: &str, message: impl Into<String>) -> Self {
        let span = match file.text[from..].find(needle) {
            Some(found) => from + found..from + found + needle.len(),
            None => from..from,
        };
        Self::spanning(file, span, message)
    }

    pub(super) fn spanning(file: &File, span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            place: Some(Box::new((file.text.to_string(), span))),
            ..Self::new(&file.path, message)
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn caused_by(mut self, cause: String) -> Self {
        self.cause = Some(cause);
        self
    }

    /// Suggests the nearest of `known`, or else lists them.
    pub fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        match nearest(wrong, known.iter().copied()) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None if known.is_empty() => self,
            None => self.help(format!("use one of: {}", known.join(", "))),
        }
    }
}

/// The candidate that `wrong` is probably a slip for.
pub fn nearest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    known
        .map(|name| {
            let part_of_it = wrong.len() > 2 && name.contains(&wrong);
            let likeness = strsim::normalized_damerau_levenshtein(&wrong, name);
            (likeness.max(if part_of_it { 0.6 } else { 0.0 }), name)
        })
        .filter(|(likeness, _)| *likeness >= 0.6)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, name)| name)
}
