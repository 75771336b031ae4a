//! Every mistake that has a name. `docs/findings.md` repeats it, and a test keeps the two in step.

use super::Severity;
use crate::protocol::Era;

#[derive(Debug)]
pub struct Mistake {
    pub id: &'static str,
    pub severity: Severity,
    pub why: &'static str,
    /// In terms of the wire, for any program.
    pub fix: &'static str,
    /// More of the fix, each for the programs that it applies to.
    pub additions: &'static [(When, &'static str)],
    spec: Section,
}

#[derive(Debug, Clone, Copy)]
pub enum When {
    Modern,
    Legacy,
    Http,
    Rust,
    Python,
    Node,
    /// Rust, where an SDK may be in use.
    Rmcp,
    /// Python, where an SDK may be in use.
    FastMcp,
}

/// A page and section of the specification, in the eras that have the rule.
#[derive(Debug, Clone, Copy)]
enum Section {
    Both(&'static str),
    /// The modern one, and the legacy one.
    Each(&'static str, &'static str),
    Modern(&'static str),
    Legacy(&'static str),
    Nowhere,
}

impl Mistake {
    /// Into that era's specification, or the other's if only the other has the rule.
    pub fn link(&self, era: Era) -> Option<String> {
        let (era, section) = match (self.spec, era) {
            (Section::Nowhere, _) => return None,
            (Section::Both(section), _) => (era, section),
            (Section::Legacy(section), _) | (Section::Each(_, section), Era::Legacy) => {
                (Era::Legacy, section)
            }
            (Section::Modern(section) | Section::Each(section, _), _) => (Era::Modern, section),
        };
        Some(address(era, section))
    }
}

pub(super) fn address(era: Era, section: &str) -> String {
    let version = era.version();
    format!("https://modelcontextprotocol.io/specification/{version}/{section}")
}

/// Declares a constant for each mistake, and a list that cannot miss one.
macro_rules! mistakes {
    ($list:ident: $($name:ident $id:literal $severity:ident {
        why: $why:literal, fix: $fix:literal, spec: $spec:expr, $($when:ident: $addition:literal,)*
    })*) => {
        $(pub const $name: super::Mistake = super::Mistake {
            id: $id,
            severity: super::Severity::$severity,
            why: $why,
            fix: $fix,
            additions: &[$((super::When::$when, $addition)),*],
            spec: { use super::Section::*; $spec },
        };)*
        pub const $list: &[super::Mistake] = &[$($name),*];
    };
}

mod any_server;
mod compiling;
mod hosts;
mod lessons;
mod refusals;
mod results;

pub use self::{any_server::*, compiling::*, hosts::*, lessons::*, refusals::*, results::*};
