//! Names the cause of a compile error whose own text hides it, or advises the wrong thing.
//!
//! rustc's first error says which kind of thing is wrong, and the exercise's outline says which
//! method and why. An error that is clear as it stands gets no finding.

mod api;
mod attributes;
mod derives;
mod examples;
mod http;
mod imports;
mod results;
mod signatures;
mod slips;
mod source;
mod tasks;
mod threads;
mod types;
mod values;
mod warnings;

use self::source::{Function, Source};
pub use self::{signatures::split_parameters, warnings::suspects};
use crate::{
    diagnosis::{Finding, catalogue::*},
    program::{CompileError, Diagnostic, marked_span},
    protocol::Era,
};

const RULES: [fn(&Case) -> Option<Finding>; 10] = [
    attributes::cause,
    signatures::cause,
    http::cause,
    threads::cause,
    tasks::cause,
    derives::cause,
    results::cause,
    api::cause,
    imports::cause,
    values::cause,
];

/// The first error, and the file that it is in.
struct Case<'a> {
    error: &'a Diagnostic,
    /// Its message, labels and notes.
    words: String,
    line: usize,
    /// The code that it points at.
    marked: String,
    text: &'a str,
    source: Source,
}

/// Only the first error counts, since the others may follow from it.
pub fn cause(failure: &CompileError) -> Option<Finding> {
    let error = failure.errors.first()?;
    let words = words_of(error);
    if words.contains("different versions of crate `schemars`") {
        let seen = "The exercise is built with two versions of the `schemars` crate.";
        return Some(SCHEMARS_VERSION.seen(Era::Modern, seen));
    }
    let span = marked_span(error)?;
    // The error may be in another file, which the exercise includes.
    let line = failure
        .source
        .lines()
        .nth(span.line_start.checked_sub(1)?)?;
    if !line.contains(span.text.first()?.text.trim()) {
        return None;
    }
    let marked = span.text.iter().flat_map(|line| {
        let up_to_end = line.text.chars().take(line.highlight_end.saturating_sub(1));
        up_to_end.skip(line.highlight_start.saturating_sub(1))
    });
    let outline = Source::parse(&failure.source);
    let has_outline = outline.is_some();
    let case = Case {
        error,
        words,
        line: span.line_start,
        marked: marked.collect(),
        text: &failure.source,
        source: outline.unwrap_or_default(),
    };
    let mut rules = RULES.iter().filter(|_| has_outline);
    slips::cause(&case).or_else(|| rules.find_map(|rule| rule(&case)))
}

/// What to do about a file that does not compile, in Markdown.
pub fn hint(failure: &CompileError) -> String {
    let start = "Mend the first error before you look at any other, which may only follow from it.";
    if let Some(finding) = cause(failure) {
        return match examples::of(&finding) {
            Some(code) => format!("{start} The right form is like this:\n\n```rust\n{code}\n```"),
            None => format!("{start} Do what its fix says."),
        };
    }
    let mut advice = start.to_owned();
    let Some(error) = failure.errors.first() else {
        return advice;
    };
    if let Some(span) = marked_span(error) {
        let line = span.line_start;
        advice += &format!(
            " It is on line {line}. Read the words beside the `^^^`, and then any line that starts \
             with `help`, which often has the very code to write."
        );
    }
    let code = error.code.as_ref().map(|code| &code.code);
    if let Some(code) = code.filter(|code| code.starts_with('E')) {
        advice += &format!(" `rustc --explain {code}` has an example of this error and its fix.");
    }
    advice
}

impl Case<'_> {
    fn has_code(&self, code: &str) -> bool {
        self.error.code.as_ref().is_some_and(|own| own.code == code)
    }

    /// Whether the error's first line has these words.
    fn is_about(&self, words: &str) -> bool {
        self.error.message.contains(words)
    }

    fn mentions(&self, words: &str) -> bool {
        self.words.contains(words)
    }

    /// Whether rustc has code of its own to suggest.
    fn has_help(&self) -> bool {
        let mut spans = self.error.children.iter().flat_map(|note| &note.spans);
        spans.any(|span| span.suggested_replacement.is_some())
    }

    fn function(&self) -> Option<&Function> {
        self.source.function_at(self.line)
    }

    /// A line, with the function that it is in, to start a sentence.
    fn place(&self, line: usize) -> String {
        match self.source.function_at(line) {
            Some(function) => format!("Line {line}, in `{}`,", function.name),
            None => format!("Line {line}"),
        }
    }

    /// The type that was expected, and the one that was found.
    fn mismatch(&self) -> Option<(&str, &str)> {
        if let Some((wanted, "From")) = self.unmet_bound() {
            return Some((wanted, between(&self.error.message, ": From<", ">`")?));
        }
        let span = self.error.spans.iter().find(|span| span.is_primary)?;
        let types = span.label.as_deref()?.strip_prefix("expected `")?;
        types.strip_suffix('`')?.split_once("`, found `")
    }

    /// The type and the trait of "the trait bound `Type: Trait` is not satisfied".
    fn unmet_bound(&self) -> Option<(&str, &str)> {
        let bound = between(&self.error.message, "the trait bound `", "`")?;
        let (subject, wanted) = bound.rsplit_once(": ")?;
        Some((subject, short_name(wanted)))
    }
}

fn words_of(error: &Diagnostic) -> String {
    let labels = error.spans.iter().filter_map(|span| span.label.clone());
    let notes = error.children.iter().map(words_of);
    let all = [error.message.clone()].into_iter().chain(labels);
    all.chain(notes).collect::<Vec<_>>().join("\n")
}

/// A finding whose fix is for this very code.
fn found(mistake: &Mistake, seen: impl Into<String>, fix: impl AsRef<str>) -> Option<Finding> {
    Some(mistake.seen(Era::Modern, seen).with_fix(fix.as_ref()))
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

/// `Mutex`, from `&std::sync::Mutex<u32>`.
fn short_name(printed: &str) -> &str {
    let path = printed.split('<').next().unwrap_or_default();
    path.rsplit([':', '&', ' ']).next().unwrap_or_default()
}
