//! Which way a text runs, and which of the languages that share Chinese characters it is in.

use std::fmt;

use crate::course::prose::is_unspaced;

/// Common characters that only one of the two ways of writing Chinese has.
const TRADITIONAL: &str = "這個們為會說來對時與從請務數據訊過還沒裡開關應讓";
const SIMPLIFIED: &str = "这个们为说对时从请务据讯过还开关应让";

/// It displays as an element's attributes.
pub struct Writing {
    is_right_to_left: bool,
    language: Option<&'static str>,
}

impl Writing {
    /// `dir="auto"` goes by the first letter, and an Arabic sentence may well begin with "MCP".
    pub fn of(markdown: &str) -> Self {
        let prose = markdown.split('`').step_by(2);
        let words = prose.flat_map(str::split_whitespace);
        let words = words.map(|word| word.split("](").next().unwrap_or(word));
        let letters: Vec<_> = words
            .flat_map(str::chars)
            .filter(|c| c.is_alphabetic())
            .collect();
        let count = |is_one: fn(char) -> bool| letters.iter().filter(|c| is_one(**c)).count();
        // Of such text a part is always Latin: names, methods, keys.
        let is_much = |count: usize, one_in: usize| count > 0 && count * one_in >= letters.len();
        let language = if is_much(count(|c| matches!(c, 'ぁ'..='ヿ')), 20) {
            Some("ja")
        } else if is_much(count(|c| matches!(c, '가'..='힣')), 8) {
            Some("ko")
        } else if !is_much(count(is_unspaced), 8) {
            None
        } else if count(|c| SIMPLIFIED.contains(c)) > count(|c| TRADITIONAL.contains(c)) {
            Some("zh-Hans")
        } else {
            Some("zh-Hant")
        };
        let right_to_left = count(
            |c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{feff}'),
        );
        Self {
            is_right_to_left: is_much(right_to_left, 3),
            language,
        }
    }

    pub fn direction(&self) -> &'static str {
        if self.is_right_to_left { "rtl" } else { "auto" }
    }
}

impl fmt::Display for Writing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "dir=\"{}\"", self.direction())?;
        self.language
            .map_or(Ok(()), |language| write!(f, " lang=\"{language}\""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_set_by_most_of_its_letters() {
        for (text, attributes) in [
            (
                "MCP هو بروتوكول `server/discover_and_more_code`",
                r#"dir="rtl""#,
            ),
            (
                "The word for tea is شاي in Arabic, and 茶 in Chinese.",
                r#"dir="auto""#,
            ),
            ("這個 server 會回答", r#"dir="auto" lang="zh-Hant""#),
            ("这个 server 会回答", r#"dir="auto" lang="zh-Hans""#),
            ("サーバーは答えます", r#"dir="auto" lang="ja""#),
            ("", r#"dir="auto""#),
        ] {
            assert_eq!(Writing::of(text).to_string(), attributes, "{text}");
        }
    }
}
