//! Markdown for the terminal.

use owo_colors::Style;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{
    highlight::highlight,
    line_breaks,
    style::{self, CODE, HEADING},
    text,
};
use crate::course::prose::is_spaced_between;

pub fn render(markdown: &str, width: usize) -> String {
    let mut page = MarkdownWriter {
        width,
        ..MarkdownWriter::default()
    };
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        page.event(event);
    }
    page.end_text();
    page.done.trim_end().to_owned() + "\n"
}

#[derive(Default)]
struct MarkdownWriter {
    width: usize,
    done: String,
    /// The paragraph, cell or code block being read.
    text: String,
    /// Its last letter, and whether the source's line ended there.
    last_letter: char,
    is_after_break: bool,
    styles: Vec<Style>,
    /// Addresses to print under the paragraph, each whole so that it can be clicked.
    links: Vec<String>,
    /// What each enclosing item or quote puts before a line. A bullet is used once.
    margins: Vec<String>,
    /// The next number of each enclosing list.
    lists: Vec<Option<u64>>,
    language: Option<String>,
    rows: Vec<Vec<String>>,
}

impl MarkdownWriter {
    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(code) if self.language.is_some() => self.text += &text::escape_prose(&code),
            Event::InlineHtml(comment) if comment.starts_with("<!--") => {}
            Event::Text(words) | Event::InlineHtml(words) | Event::Html(words) => {
                self.words(&words, self.styles.last().copied());
            }
            Event::Code(code) if super::has_colour() => self.words(&code, Some(CODE)),
            Event::Code(code) => self.words(&format!("`{code}`"), None),
            Event::SoftBreak => self.is_after_break = true,
            Event::HardBreak => self.text.push('\n'),
            Event::Rule => self.block(&style::quiet("─".repeat(self.width / 2))),
            _ => {}
        }
    }

    /// Styles each word alone, so that a line can end after any of them.
    fn words(&mut self, words: &str, style: Option<Style>) {
        let words = text::escape_prose(words);
        if let Some(first) = words.chars().next()
            && std::mem::take(&mut self.is_after_break)
            && !self.text.is_empty()
            && is_spaced_between(self.last_letter, first)
        {
            self.text.push(' ');
        }
        self.last_letter = words.chars().last().unwrap_or(self.last_letter);
        for piece in line_breaks::pieces(&words) {
            let word = piece.trim_end_matches(' ');
            match style {
                Some(style) if !word.is_empty() => self.text += &style::paint(word, style),
                _ => self.text += word,
            }
            self.text += &piece[word.len()..];
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } | Tag::Strong => self.styles.push(HEADING),
            Tag::Emphasis => self.styles.push(Style::new().italic()),
            Tag::Link { dest_url, .. } => self.links.extend(destination(&dest_url)),
            Tag::BlockQuote(_) => self.margins.push("│ ".to_owned()),
            Tag::CodeBlock(kind) => {
                self.end_text();
                self.language = Some(match kind {
                    CodeBlockKind::Fenced(info) => {
                        info.split([',', ' ']).next().unwrap_or_default().to_owned()
                    }
                    CodeBlockKind::Indented => String::new(),
                });
            }
            Tag::List(first) => {
                self.end_text();
                self.lists.push(first);
            }
            Tag::Item => self.margins.push(match self.lists.last_mut() {
                Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                _ => "• ".to_owned(),
            }),
            Tag::TableHead => {
                self.styles.push(HEADING);
                self.rows.push(Vec::new());
            }
            Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        if matches!(
            tag,
            TagEnd::Heading(_) | TagEnd::Strong | TagEnd::Emphasis | TagEnd::TableHead
        ) {
            self.styles.pop();
        }
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => {
                self.end_text();
                self.gap();
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_text();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.gap();
                }
            }
            TagEnd::CodeBlock => {
                let language = self.language.take().unwrap_or_default();
                let code = highlight(&std::mem::take(&mut self.text), &language);
                self.block(&text::indent(&code, "  "));
            }
            TagEnd::TableCell if let Some(row) = self.rows.last_mut() => {
                row.push(std::mem::take(&mut self.text));
            }
            TagEnd::Table => {
                let table = table(&std::mem::take(&mut self.rows), self.room());
                self.block(&table);
            }
            _ => {}
        }
    }

    fn room(&self) -> usize {
        self.width
            .saturating_sub(text::widest_line(&self.margins.concat()))
            .max(10)
    }

    fn end_text(&mut self) {
        if !self.text.is_empty() {
            let words = std::mem::take(&mut self.text);
            self.lines(&text::wrap(&words, self.room()));
        }
        for link in std::mem::take(&mut self.links) {
            self.lines(&style::quiet(link));
        }
    }

    fn block(&mut self, block: &str) {
        self.gap();
        self.lines(block);
        self.gap();
    }

    fn lines(&mut self, lines: &str) {
        for line in lines.lines() {
            self.done += (self.margins.concat() + line).trim_end();
            self.done.push('\n');
            for margin in self.margins.iter_mut().filter(|one| !one.starts_with('│')) {
                *margin = " ".repeat(margin.chars().count());
            }
        }
    }

    fn gap(&mut self) {
        if !self.done.is_empty() && !self.done.ends_with("\n\n") {
            self.done.push('\n');
        }
    }
}

/// A link to a page of the manual becomes the command that shows it. One within a page is no use.
fn destination(link: &str) -> Option<String> {
    let page = link.split('#').next().filter(|page| !page.is_empty())?;
    Some(text::escape(&match page.strip_suffix(".md") {
        Some(name) if !name.contains('/') => format!("workbook docs {name}"),
        _ => link.to_owned(),
    }))
}

/// Narrows the widest column until the table fits, and wraps the cells.
fn table(rows: &[Vec<String>], room: usize) -> String {
    let mut widths = text::column_widths(rows, text::widest_line);
    let longest_word = |cell: &str| {
        let words = line_breaks::pieces(cell).into_iter();
        words
            .map(|word| text::widest_line(word.trim_end()))
            .max()
            .unwrap_or(0)
    };
    // Words are broken only when no column has anything else to give.
    for floors in [
        text::column_widths(rows, longest_word),
        vec![6; widths.len()],
    ] {
        while widths.iter().map(|width| width + 2).sum::<usize>() > room
            && let Some(widest) = widths
                .iter_mut()
                .zip(&floors)
                .filter_map(|(width, floor)| (*width > *floor).then_some(width))
                .max()
        {
            *widest -= 1;
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let wrap = |(cell, width): (&String, &usize)| text::wrap(cell, *width);
        let cells: Vec<_> = row.iter().zip(&widths).map(wrap).collect();
        let height = cells.iter().map(|cell| cell.lines().count()).max();
        for line in 0..height.unwrap_or(0) {
            let part = |cell: &String| cell.lines().nth(line).unwrap_or_default().to_owned();
            lines.push(cells.iter().map(part).collect());
        }
        if std::ptr::eq(row, &rows[0]) {
            let rule = |width: &usize| style::quiet("─".repeat(*width));
            lines.push(widths.iter().map(rule).collect());
        }
    }
    text::indent(&text::columns(&lines), "  ")
}
