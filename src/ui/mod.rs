//! What several commands draw. Screens are built as coloured strings, and lose their colour on
//! the way out where it is not wanted.

mod building;
pub mod check;
pub mod compiler;
mod conversation;
pub mod diff;
pub mod drawings;
pub mod findings;
pub mod highlight;
pub mod json;
pub mod junit;
pub mod lesson;
mod line_breaks;
pub mod markdown;
pub mod problem;
pub mod scene;
pub mod style;
pub mod text;
pub mod traffic;
pub mod transcript;
pub mod workspace;

use std::{
    env,
    io::{self, IsTerminal, Write},
    sync::{LazyLock, OnceLock},
};

use serde::Serialize;

pub use self::building::BuildProgress;
use crate::course::Problems;

/// Call before anything is printed.
pub fn choose_colours() {
    // anstream would still colour a dumb terminal when CI is set.
    if is_dumb_terminal() {
        anstream::ColorChoice::Never.write_global();
    }
}

fn is_dumb_terminal() -> bool {
    env::var_os("TERM").is_some_and(|term| term == "dumb")
}

/// Whether input and output are both a terminal that can move its cursor.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb_terminal()
}

pub fn has_colour() -> bool {
    static COLOUR: LazyLock<bool> = LazyLock::new(|| {
        anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
    });
    *COLOUR
}

/// The first write to stdout that failed.
static UNPRINTED: OnceLock<io::Error> = OnceLock::new();

pub fn print(screen: &str) {
    write_out(anstream::stdout().lock(), screen.as_bytes());
}

/// To stdout, byte for byte.
pub fn print_raw(bytes: &[u8]) {
    write_out(io::stdout().lock(), bytes);
}

/// A reader that has gone, such as `head`, is no reason to complain.
fn write_out(mut stdout: impl Write, bytes: &[u8]) {
    if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        UNPRINTED.get_or_init(|| error);
    }
}

/// A command whose output was lost, as on a full disk, has not done its job.
pub fn ensure_printed() -> anyhow::Result<()> {
    match UNPRINTED.get() {
        Some(error) => anyhow::bail!("cannot write the output: {error}"),
        None => Ok(()),
    }
}

pub fn print_json(document: &impl Serialize) {
    let text = serde_json::to_string_pretty(document).expect("reports always serialise");
    // In pieces, since a document can be tens of megabytes.
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(1 << 16));
        print_raw(json::escape_controls(piece).as_bytes());
    }
    print_raw(b"\n");
}

/// To stderr: what is not the command's result.
pub fn note(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// The first line of an error is its cause. Any others say what to do.
pub fn error(error: &anyhow::Error) -> String {
    if let Some(Problems(problems)) = error.downcast_ref() {
        return problems.iter().map(problem::problem).collect();
    }
    let words = text::escape(format!("{error:#}").trim_end());
    format!("{} {words}\n", style::bad("error:"))
}
