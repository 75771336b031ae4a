//! The mistakes that a pattern in the error is enough to know, which `slips.toml` lists.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::{Case, found};
use crate::{
    diagnosis::{Finding, catalogue::IN_COMPILING},
    program::{marked_span, own_span},
};

#[derive(Deserialize)]
struct Slip {
    finding: String,
    error: String,
    line: Option<String>,
    above: Option<String>,
    seen: String,
    fix: String,
}

static SLIPS: LazyLock<Vec<Slip>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct SlipFile {
        slip: Vec<Slip>,
    }
    let file: SlipFile = toml::from_str(include_str!("slips.toml")).expect("a test reads it");
    file.slip
});

pub(super) fn cause(case: &Case) -> Option<Finding> {
    let (headline, lines, above) = (headline(case), marked_lines(case), function_so_far(case));
    let fits = |wanted: &Option<String>, flags: &str, text: &str| {
        let has = |one: &String| pattern(&format!("{flags}{one}")).is_match(text);
        wanted.as_ref().is_none_or(has)
    };
    SLIPS.iter().find_map(|slip| {
        let groups = pattern(&format!("(?s){}", slip.error)).captures(&headline)?;
        if !fits(&slip.line, "(?m)", &lines) || !fits(&slip.above, "", &above) {
            return None;
        }
        let (mut seen, mut fix) = (case.place(case.line) + " ", String::new());
        groups.expand(&slip.seen, &mut seen);
        groups.expand(&slip.fix, &mut fix);
        let mistake = IN_COMPILING.iter().find(|one| one.id == slip.finding)?;
        found(mistake, seen + ".", fix)
    })
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a test uses each pattern")
}

/// rustc writes a type's path only when two types share its name, so the paths are dropped.
fn headline(case: &Case) -> String {
    let error = case.error;
    let code = error.code.iter().map(|code| code.code.clone() + " ");
    let labels = error.spans.iter().filter_map(|span| span.label.as_ref());
    let labels = labels.map(|label| format!("\n{label}"));
    let whole: String = code.chain([error.message.clone()]).chain(labels).collect();
    let paths = pattern(r"\b[a-z_][a-z_0-9]*::|'(?:_|static), ");
    paths.replace_all(&whole, "").into_owned()
}

fn marked_lines(case: &Case) -> String {
    let spans = case.error.spans.iter().filter_map(own_span);
    let lines: Vec<_> = spans.flat_map(|span| &span.text).collect();
    let lines: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
    lines.join("\n")
}

/// To the end of what the error marks. A file that is not Rust has no outline, so it is read from its top.
fn function_so_far(case: &Case) -> String {
    let first = case.function().map_or(1, |one| *one.lines.start());
    let earlier = case.text.lines().take(case.line - 1).skip(first - 1);
    let marked = marked_span(case.error)
        .into_iter()
        .flat_map(|span| &span.text);
    let marked = marked.map(|line| {
        let length = line.highlight_end.saturating_sub(1);
        line.text.chars().take(length).collect()
    });
    let lines: Vec<String> = earlier.map(str::to_owned).chain(marked).collect();
    lines.join("\n")
}
