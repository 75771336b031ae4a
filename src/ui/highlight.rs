//! Colours for the few languages that lessons show. A grammar library would outweigh the runner.

use owo_colors::Style;

use super::style::{QUIET, paint};

pub const LANGUAGES: [&str; 4] = ["rust", "json", "toml", "http"];
const KEYWORDS: &str = "as async await break const continue else enum false fn for if impl in let loop match \
    mod move mut null pub ref return self Self static struct trait true type use where while";
const STRING: Style = Style::new().green();
const KEY: Style = Style::new().blue();
const NUMBER: Style = Style::new().yellow();
const KEYWORD: Style = Style::new().magenta();
const NAME: Style = Style::new().cyan();

/// `code` must already be escaped. No colour runs past the end of a line.
pub fn highlight(code: &str, language: &str) -> String {
    if !LANGUAGES.contains(&language) {
        return code.to_owned();
    }
    let (mut coloured, mut rest) = (String::new(), code);
    while !rest.is_empty() {
        let at_line_start = coloured.is_empty() || coloured.ends_with('\n');
        let (length, style) = token(rest, language, at_line_start);
        let lines = rest[..length].split('\n').map(|line| match style {
            Some(style) if !line.is_empty() => paint(line, style),
            _ => line.to_owned(),
        });
        coloured += &lines.collect::<Vec<_>>().join("\n");
        rest = &rest[length..];
    }
    coloured
}

/// The length and style of what `code` starts with.
fn token(code: &str, language: &str, at_line_start: bool) -> (usize, Option<Style>) {
    let line = code.lines().next().unwrap_or_default();
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let word = code.split(is_separator).next().unwrap_or_default();
    let rust = language == "rust";
    match code.chars().next().unwrap_or(' ') {
        '/' if rust && code.starts_with("//") => (line.len(), Some(QUIET)),
        '#' if language == "toml" => (line.len(), Some(QUIET)),
        '#' if rust => (1, Some(NAME)),
        '\'' if rust && code.starts_with("'\"'") => (3, Some(STRING)),
        'r' if rust && code.starts_with("r#\"") => (
            code[3..].find("\"#").map_or(code.len(), |end| end + 5),
            Some(STRING),
        ),
        '"' => {
            let length = string_length(code);
            let is_key = code[length..].starts_with(':');
            (length, Some(if is_key { KEY } else { STRING }))
        }
        'A'..='z' if language == "http" && at_line_start && !word.is_empty() => {
            match line.split_once(": ") {
                Some((name, _)) => (name.len(), Some(KEY)),
                None => (line.len(), Some(KEYWORD)),
            }
        }
        first if word.is_empty() => (first.len_utf8(), None),
        '0'..='9' => (word.len(), Some(NUMBER)),
        _ if KEYWORDS.split(' ').any(|keyword| keyword == word) => (word.len(), Some(KEYWORD)),
        first if rust && (first.is_uppercase() || code[word.len()..].starts_with('!')) => {
            (word.len(), Some(NAME))
        }
        _ => (word.len(), None),
    }
}

fn string_length(code: &str) -> usize {
    let mut escaped = true;
    let close = code.find(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    close.map_or(code.len(), |close| close + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_is_all_that_is_added() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            "\"", "\\", "\n", "//", "#", "r#\"", "\"#", "fn", " ", "紅茶", "A: b", "'", "7", "[",
            "!",
        ];
        for _ in 0..500 {
            let code: String = (0..rng.usize(..15))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect();
            for language in ["rust", "json", "toml", "http"] {
                assert_eq!(
                    anstream::adapter::strip_str(&highlight(&code, language)).to_string(),
                    code
                );
            }
        }
    }
}
