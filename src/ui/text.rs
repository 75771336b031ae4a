//! Fits text to the terminal, and keeps other programs' text from acting on it.

use std::{env, path::Path};

pub use textwrap::indent;
use textwrap::{Options, WordSeparator, WordSplitter, core::display_width};
use unicode_width::UnicodeWidthChar;

use super::line_breaks;
use crate::course::prose::is_direction_mark;

/// Prose is hard to read in lines longer than this.
const MAX_PROSE_WIDTH: usize = 100;

pub fn terminal_width() -> usize {
    let measured =
        terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    let declared = || env::var("COLUMNS").ok()?.parse().ok();
    measured.or_else(declared).unwrap_or(80).max(30)
}

pub fn width() -> usize {
    terminal_width().min(MAX_PROSE_WIDTH)
}

/// Shows control characters, and those that reorder text, in place of obeying them.
pub fn escape(text: &str) -> String {
    escape_where(text, is_active)
}

/// For the course's own words, where Arabic or Hebrew needs its marks around a Latin name.
pub fn escape_prose(text: &str) -> String {
    escape_where(text, |c| is_active(c) && !is_direction_mark(c))
}

fn escape_where(text: &str, is_active: fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' => shown.push(c),
            '\t' => shown += "    ",
            c if is_active(c) => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown
}

pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// [`escape`], but the compiler's colours stay.
pub fn escape_all_but_colour(text: &str) -> String {
    let mut parts = text.split('\x1b');
    let mut shown = escape(parts.next().unwrap_or_default());
    for part in parts {
        let after_numbers = part
            .strip_prefix('[')
            .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
        let is_colour = after_numbers.is_some_and(|rest| rest.starts_with('m'));
        shown += if is_colour { "\x1b" } else { "\\u{1b}" };
        shown += &escape(part);
    }
    shown
}

/// Wraps styled text, with `first` before its first line and spaces before the others.
pub fn hang(first: &str, text: &str, width: usize) -> String {
    let rest = " ".repeat(display_width(first));
    textwrap::wrap(text, wrapping(width, first, &rest))
        .iter()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect()
}

fn wrapping<'a>(width: usize, first: &'a str, rest: &'a str) -> Options<'a> {
    Options::new(width)
        .initial_indent(first)
        .subsequent_indent(rest)
        .word_separator(WordSeparator::Custom(line_breaks::words))
        .word_splitter(WordSplitter::NoHyphenation)
}

pub fn wrap(text: &str, width: usize) -> String {
    hang("", text, width)
}

/// Wraps the lines of laid-out text that are still too long, each under its own indent.
pub fn refold(text: &str, width: usize) -> String {
    let fold = |line: &str| {
        let words = line.trim_start();
        let margin = " ".repeat(line.len() - words.len());
        let hanging = format!("{margin}  ");
        textwrap::fill(words, wrapping(width, &margin, &hanging))
    };
    map_lines(text, fold)
}

/// Changes each line, and ends it with a newline.
pub fn map_lines(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

/// Quotes lines behind a bar.
pub fn barred(text: &str, margin: &str) -> String {
    let bar = super::style::quiet("│");
    map_lines(text, |line| {
        format!("{margin}{bar} {line}").trim_end().to_owned()
    })
}

pub fn pad(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(display_width(text)))
}

/// Shortens plain text to a width.
pub fn clip(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= width
    });
    kept.chain(['…']).collect()
}

/// For names and ids, which often differ only at their ends.
pub fn clip_middle(name: &str, width: usize) -> String {
    if widest_line(name) <= width {
        return name.to_owned();
    }
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let end = reversed(&clip(&reversed(name), width / 2));
    clip(name, width / 2) + end.trim_start_matches('…')
}

pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// The first lines, and a word on how many are left out.
pub fn head(text: &str, lines: usize) -> String {
    let kept = text.lines().take(lines);
    let kept: String = kept.map(|line| format!("{line}\n")).collect();
    match text.lines().count().saturating_sub(lines) {
        0 => kept,
        more => kept + &super::style::quiet(format!("… and {}", count(more, "more line"))) + "\n",
    }
}

/// A path as short as it can be from the present folder.
pub fn path(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).ok();
    let short = short.filter(|rest| !rest.as_os_str().is_empty());
    escape(&short.unwrap_or(path).display().to_string())
}

/// One word of a POSIX shell's command line.
pub fn shell_word(word: &str) -> String {
    escape(&shlex::try_quote(word).unwrap_or(word.into()))
}

/// The greatest measure of any cell, for each column.
pub fn column_widths(rows: &[Vec<String>], measure: fn(&str) -> usize) -> Vec<usize> {
    let widest = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| measure(cell)).max()
    };
    (0..).map_while(widest).collect()
}

/// Rows in columns as wide as their widest cell.
pub fn columns(rows: &[Vec<String>]) -> String {
    let widths = column_widths(rows, display_width);
    let line = |row: &Vec<String>| {
        let padded = |(cell, width): (&String, &usize)| pad(cell, *width);
        let cells: Vec<_> = row.iter().zip(&widths).map(padded).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn widest_line(text: &str) -> usize {
    text.lines().map(display_width).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_character_survives_and_clipping_fits() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            "\x1b", "[2J", "]0;x\x07", "\r", "\u{9b}", "紅茶", "a", "\u{202e}", "\0", " ",
        ];
        for _ in 0..500 {
            let text: String = (0..rng.usize(..12))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect();
            assert!(!escape(&text).chars().any(is_active), "{text:?}");
            assert!(
                !escape_all_but_colour(&text).chars().any(is_active),
                "{text:?}"
            );
            let width = rng.usize(1..20);
            assert!(display_width(&clip(&escape(&text), width)) <= width);
        }
        assert_eq!(
            escape_all_but_colour("\x1b[1;31merror\x1b[0m"),
            "\x1b[1;31merror\x1b[0m"
        );
    }

    #[test]
    fn wide_letters_take_two_columns() {
        let rows = [["紅茶", "30"], ["tea", "60"]].map(|row| row.map(String::from).to_vec());
        assert_eq!(columns(&rows), "紅茶  30\ntea   60\n");
    }
}
