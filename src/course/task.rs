//! A lesson's task, sentence by sentence. Steps and variants name a sentence by quoting from it.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{
    Lesson,
    prose::{is_direction_mark, is_spaced_between, is_unspaced},
};
use crate::protocol::single_spaced;

/// What a sentence says when no step can tell whether it was followed.
pub const UNCHECKED: &str = "(not checked)";
/// In a heading, it makes that section the task whatever its words are.
pub const TASK_MARK: &str = "<!-- task -->";
/// "Task" or "exercise" in the most written languages, or the stem that its forms share.
const TASK_WORDS: [&str; 34] = [
    "task",
    "任務",
    "任务",
    "練習",
    "练习",
    "作業",
    "作业",
    "課題",
    "タスク",
    "과제",
    "مهمت",
    "مهمة",
    "وظیفه",
    "تمرین",
    "משימה",
    "कार्य",
    "কাজ",
    "งาน",
    "задани",
    "задач",
    "завдання",
    "εργασία",
    "tarea",
    "tarefa",
    "tâche",
    "compito",
    "aufgabe",
    "opdracht",
    "uppgift",
    "zadani",
    "úkol",
    "görev",
    "tugas",
    "nhiệm vụ",
];
/// Each ends a sentence when a space follows.
const STOPS: [char; 11] = ['.', '?', '!', '؟', '۔', '।', '։', '።', '။', '។', '‽'];
/// Each ends a sentence by itself.
const WIDE_STOPS: [char; 3] = ['。', '？', '！'];

impl Lesson {
    /// The section that states the task, with its heading.
    pub fn task(&self) -> Option<&str> {
        let sections = sections(&self.text.text);
        let last_with = |words: &[&str]| {
            let has_one = |heading: String| words.iter().any(|word| heading.contains(word));
            sections.iter().rfind(|one| has_one(heading_of(one)))
        };
        last_with(&[TASK_MARK])
            .or_else(|| {
                sections
                    .iter()
                    .find(|one| heading_of(one) == "## your task")
            })
            .or_else(|| last_with(&TASK_WORDS))
            .or(sections.last())
            .copied()
    }

    /// The task's heading, if nothing but its being the last says that it is the task's.
    pub fn guessed_task_heading(&self) -> Option<&str> {
        let task = self.task()?;
        let is_named = TASK_WORDS
            .iter()
            .any(|word| heading_of(task).contains(word));
        task.lines().next().filter(|_| !is_named)
    }

    pub fn sentences(&self) -> Sentences {
        Sentences::of(self.task().unwrap_or_default())
    }
}

/// Each `##` section, with its heading.
fn sections(text: &str) -> Vec<&str> {
    let heading = |(event, place): (Event, std::ops::Range<usize>)| match event {
        Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => {
            Some((level, place.start))
        }
        _ => None,
    };
    let headings: Vec<_> = Parser::new(text)
        .into_offset_iter()
        .filter_map(heading)
        .collect();
    let ends = headings
        .iter()
        .skip(1)
        .map(|(_, start)| *start)
        .chain([text.len()]);
    let spans = headings
        .iter()
        .zip(ends)
        .filter(|((level, _), _)| *level == HeadingLevel::H2);
    spans.map(|((_, start), end)| &text[*start..end]).collect()
}

fn heading_of(section: &str) -> String {
    section
        .lines()
        .next()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
}

/// Text without what a quotation of it may differ in.
fn bare(text: &str) -> String {
    let text = single_spaced(text).replace(|c| c == '`' || is_direction_mark(c), "");
    let mut bare = String::new();
    for word in text.split(' ') {
        if !(bare.is_empty() || bare.ends_with(is_unspaced) || word.starts_with(is_unspaced)) {
            bare.push(' ');
        }
        bare += word;
    }
    bare
}

/// Each on one line, with its code in backticks and no other markup.
pub struct Sentences(pub Vec<String>);

impl Sentences {
    fn of(task: &str) -> Self {
        let mut splitter = Splitter::default();
        for event in Parser::new_ext(task, Options::ENABLE_TABLES) {
            splitter.read(event);
        }
        let mut sentences = splitter.done;
        sentences.retain(|sentence| !sentence.starts_with("Specification:"));
        Self(sentences)
    }

    /// The sentences that hold a quotation. Line breaks and backticks make no difference.
    pub fn quoting(&self, quotation: &str) -> Vec<&str> {
        let wanted = bare(quotation);
        let all = self.0.iter().map(String::as_str);
        // A short sentence may be part of a longer one, and is then named by quoting all of it.
        match all.clone().find(|sentence| bare(sentence) == wanted) {
            Some(whole) => vec![whole],
            None => all.filter(|one| bare(one).contains(&wanted)).collect(),
        }
    }

    /// The sentences that the quotations name, in the task's order. A vague one names none.
    pub fn named<'a>(&self, quotations: impl IntoIterator<Item = &'a String>) -> Vec<&str> {
        let found = Vec::from_iter(quotations.into_iter().map(|one| self.quoting(one)));
        let all = self.0.iter().map(String::as_str);
        all.filter(|sentence| found.iter().any(|one| one == &[*sentence]))
            .collect()
    }
}

#[derive(Default)]
struct Splitter {
    done: Vec<String>,
    sentence: String,
    /// A table row's first cell, which opens each of that row's sentences.
    subject: Option<String>,
    is_skipping: bool,
    /// Whether the source's line has ended since the last letter.
    is_after_break: bool,
}

impl Splitter {
    fn read(&mut self, event: Event) {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::TableHead) => {
                self.end_sentence();
                self.is_skipping = true;
            }
            Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::TableHead) => {
                self.is_skipping = false;
            }
            _ if self.is_skipping => {}
            Event::Text(text) => text.chars().for_each(|c| self.push(c)),
            Event::Code(code) => {
                self.push('`');
                self.sentence += &format!("{code}`");
            }
            Event::SoftBreak | Event::HardBreak => self.is_after_break = true,
            Event::End(TagEnd::TableCell) if self.subject.is_none() => {
                self.subject = Some(std::mem::take(&mut self.sentence) + ": ");
            }
            Event::End(TagEnd::TableCell) if !self.sentence.is_empty() => self.sentence += "; ",
            Event::End(TagEnd::TableRow) => {
                self.end_sentence();
                self.subject = None;
            }
            Event::Start(Tag::List(_)) | Event::End(TagEnd::Paragraph | TagEnd::Item) => {
                self.end_sentence();
            }
            _ => {}
        }
    }

    fn push(&mut self, c: char) {
        let last = self.sentence.chars().last();
        if std::mem::take(&mut self.is_after_break)
            && last.is_some_and(|last| is_spaced_between(last, c))
        {
            self.push(' ');
        }
        let closes = |c: char| ")\"」』）”".contains(c) || is_direction_mark(c);
        let so_far = self.sentence.trim_end_matches(closes);
        let goes_on = closes(c) && c != '"' || WIDE_STOPS.contains(&c) || "，、".contains(c);
        if c == ' ' && so_far.ends_with(STOPS) || !goes_on && so_far.ends_with(WIDE_STOPS) {
            self.end_sentence();
        }
        self.sentence.push(c);
    }

    fn end_sentence(&mut self) {
        let sentence = std::mem::take(&mut self.sentence);
        let sentence = sentence.trim_matches([' ', ';']);
        if !sentence.is_empty() {
            let subject = self.subject.as_deref().unwrap_or_default();
            self.done.push(format!("{subject}{sentence}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_lists_and_rows_split_into_sentences() {
        let sentences = Sentences::of(
            "## Your task\n\nCall `a. b` at 1.5 s. Then\n*stop*.\n\n- 泡茶。倒茶。\n- Pay:\n  - now\n\n\
             ```\nNo. Not this.\n```\n\n| Tool | Takes | Gives |\n|-|-|-|\n| `add` | `a` | A sum. No more |\n\n\
             Specification: [Tools](https://modelcontextprotocol.io)\n",
        );
        let expected = [
            "Call `a. b` at 1.5 s.",
            "Then stop.",
            "泡茶。",
            "倒茶。",
            "Pay:",
            "now",
            "`add`: `a`; A sum.",
            "`add`: No more",
        ];
        assert_eq!(sentences.0, expected);
        let quotations = ["Then\n stop", "add", "Call a. b"].map(String::from);
        assert_eq!(sentences.named(&quotations), expected[..2]);
    }

    #[test]
    fn other_scripts_split_at_their_own_stops() {
        let sentences = Sentences::of("請向客人\n說「你好。」然後\n倒茶。\n\nचाय बनाओ। फिर परोसो।");
        assert_eq!(
            sentences.0,
            [
                "請向客人說「你好。」",
                "然後倒茶。",
                "चाय बनाओ।",
                "फिर परोसो।"
            ]
        );
        assert_eq!(sentences.quoting("然後 倒茶"), ["然後倒茶。"]);
    }
}
