//! HTML that is made outside the templates. Every way to make it escapes the text that it is given.

use anstream::adapter::WinconBytes;
use anstyle::{Color, Effects};
use minijinja::{HtmlEscape, Value};
use pulldown_cmark::Event;
use serde::{Serialize, Serializer};
use synoptic::TokOpt;

use crate::ui::{highlight, text};

/// The terminal's colours, in the order of their codes. Each is a class.
const COLOURS: [&str; 8] = ["", "red", "green", "yellow", "blue", "magenta", "cyan", ""];
/// The names that a fence may have for a language, and the extension that synoptic knows it by.
const EXTENSIONS: [(&str, &str); 7] = [
    ("python", "py"),
    ("javascript", "js"),
    ("typescript", "ts"),
    ("shell", "sh"),
    ("kotlin", "kt"),
    ("csharp", "cs"),
    ("haskell", "hs"),
];

#[derive(Default, Clone)]
pub struct Markup(String);

impl Markup {
    /// What the terminal would show, with its colours.
    pub fn of_screen(screen: &str) -> Self {
        let mut markup = Self::default();
        for (style, text) in WinconBytes::new().extract_next(screen.trim_end().as_bytes()) {
            let effects = style.get_effects();
            let class = match style.get_fg_color() {
                Some(Color::Ansi(colour)) => COLOURS[colour as usize % 8],
                Some(Color::Ansi256(colour)) => COLOURS[usize::from(colour.0) % 8],
                _ if effects.contains(Effects::BOLD) => "bold",
                _ if effects.contains(Effects::DIMMED) => "quiet",
                _ => "",
            };
            markup.push(&text, class);
        }
        markup
    }

    /// The course's own languages have the colours that they have in the terminal.
    pub fn of_code(code: &str, language: &str) -> Self {
        let code = text::escape_prose(code);
        if highlight::LANGUAGES.contains(&language) {
            return Self::of_screen(&highlight::highlight(&code, language));
        }
        let mut markup = Self::default();
        let named = EXTENSIONS.iter().find(|(name, _)| *name == language);
        let extension = named.map_or(language, |(_, extension)| *extension);
        let Some(mut highlighter) = synoptic::from_extension(extension, 4) else {
            markup.push(&code, "");
            return markup;
        };
        let lines: Vec<_> = code.lines().map(str::to_owned).collect();
        highlighter.run(&lines);
        for (place, line) in lines.iter().enumerate() {
            markup.push(if place == 0 { "" } else { "\n" }, "");
            for token in highlighter.line(place, line) {
                match token {
                    TokOpt::Some(text, kind) => markup.push(&text, class_of(&kind)),
                    TokOpt::None(text) => markup.push(&text, ""),
                }
            }
        }
        markup
    }

    /// A sentence, in which backticks set off code and nothing else is special.
    pub fn words(words: &str) -> Self {
        let parts: Vec<_> = words.split('`').collect();
        if parts.len() % 2 == 0 {
            return Self(HtmlEscape(words).to_string());
        }
        let part = |(place, part): (usize, &&str)| match place % 2 {
            0 => HtmlEscape(part).to_string(),
            _ => format!("<code dir=\"ltr\">{}</code>", HtmlEscape(part)),
        };
        Self(parts.iter().enumerate().map(part).collect())
    }

    /// Any raw HTML among the events must be the caller's own.
    pub fn of_events<'a>(events: impl Iterator<Item = Event<'a>>) -> Self {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, events);
        Self(html)
    }

    pub fn as_html(&self) -> &str {
        &self.0
    }

    fn push(&mut self, text: &str, class: &str) {
        let text = HtmlEscape(text);
        self.0 += &match class {
            "" => text.to_string(),
            _ => format!("<span class=\"{class}\">{text}</span>"),
        };
    }
}

fn class_of(token: &str) -> &'static str {
    match token {
        "comment" => "quiet",
        "string" | "character" | "insertion" => "green",
        "digit" => "yellow",
        "keyword" | "boolean" | "tag" => "magenta",
        "struct" | "macro" => "cyan",
        "key" | "function" => "blue",
        "deletion" => "red",
        _ => "",
    }
}

impl From<Markup> for Value {
    fn from(markup: Markup) -> Self {
        Self::from_safe_string(markup.0)
    }
}

impl Serialize for Markup {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self.clone()).serialize(serializer)
    }
}
