//! Markdown for the browser. HTML in it is shown as text, as it is in the terminal.

use std::ops::Range;

use minijinja::HtmlEscape;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::{language::Writing, markup::Markup};
use crate::{
    course::{Image, Lesson, prose::is_spaced_between},
    ui::text,
};

pub fn render(markdown: &str) -> Markup {
    HtmlWriter::new(markdown).finish()
}

/// With its images, and with its task set apart.
pub fn lesson(lesson: &Lesson) -> Markup {
    let text = &*lesson.text.text;
    let task = lesson.task().and_then(|task| {
        let start = text.rfind(task)?;
        Some(start..start + task.len())
    });
    let images = lesson.images().into_iter().flatten().collect();
    HtmlWriter {
        task,
        images,
        ..HtmlWriter::new(text)
    }
    .finish()
}

struct HtmlWriter<'a> {
    source: &'a str,
    task: Option<Range<usize>>,
    images: Vec<Image>,
    events: Vec<Event<'a>>,
    /// For each link or image that has begun, what ends it.
    endings: Vec<Option<Event<'a>>>,
    /// How many blocks are open.
    depth: usize,
}

impl<'a> HtmlWriter<'a> {
    fn new(source: &'a str) -> Self {
        Self {
            source,
            task: None,
            images: Vec::new(),
            events: Vec::new(),
            endings: Vec::new(),
            depth: 0,
        }
    }

    fn finish(mut self) -> Markup {
        self.html(format!(
            "<div class=\"prose\" {}>",
            Writing::of(self.source)
        ));
        let mut events = Parser::new_ext(self.source, Options::ENABLE_TABLES).into_offset_iter();
        let mut is_in_task = false;
        while let Some((event, place)) = events.next() {
            let is_task = self
                .task
                .as_ref()
                .is_some_and(|task| task.contains(&place.start));
            if self.depth == 0 && is_task != is_in_task {
                is_in_task = is_task;
                self.html(if is_task {
                    "<section class=\"task\">"
                } else {
                    "</section>"
                });
            }
            let Event::Start(tag @ (Tag::CodeBlock(_) | Tag::HtmlBlock)) = event else {
                self.event(event, &self.source[place]);
                continue;
            };
            let lines = events.by_ref().map_while(|(event, _)| match event {
                Event::Text(line) | Event::Html(line) => Some(line.to_string()),
                _ => None,
            });
            self.verbatim(&tag, &lines.collect::<String>());
        }
        self.html(if is_in_task {
            "</section></div>"
        } else {
            "</div>"
        });
        self.join_lines();
        Markup::of_events(self.events.into_iter())
    }

    fn html(&mut self, html: impl Into<String>) {
        self.events.push(Event::InlineHtml(html.into().into()));
    }

    fn verbatim(&mut self, tag: &Tag, lines: &str) {
        let language = match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => info.split([',', ' ']).next(),
            Tag::HtmlBlock if lines.trim().starts_with("<!--") && lines.trim().ends_with("-->") => {
                return;
            }
            _ => None,
        };
        let code = Markup::of_code(lines, &language.unwrap_or_default().to_lowercase());
        self.html(format!(
            "<pre dir=\"ltr\"><code>{}</code></pre>",
            code.as_html()
        ));
    }

    fn event(&mut self, event: Event<'a>, source: &str) {
        match event {
            Event::Start(tag) => {
                if self.depth == 0 {
                    let is_table = matches!(tag, Tag::Table(_));
                    let class = if is_table { " class=\"table\"" } else { "" };
                    let direction = Writing::of(source).direction();
                    self.html(format!("<div dir=\"{direction}\"{class}>"));
                }
                self.depth += 1;
                self.start(tag);
            }
            Event::End(tag) => {
                let ending = match tag {
                    TagEnd::Link | TagEnd::Image => self.endings.pop().flatten(),
                    _ => Some(Event::End(tag)),
                };
                self.events.extend(ending);
                self.depth -= 1;
                if self.depth == 0 {
                    self.html("</div>");
                }
            }
            Event::InlineHtml(comment) if comment.starts_with("<!--") => {}
            Event::Text(words) | Event::InlineHtml(words) | Event::Html(words) => {
                self.events
                    .push(Event::Text(text::escape_prose(&words).into()));
            }
            Event::Code(code) => self
                .events
                .push(Event::Code(text::escape_prose(&code).into())),
            other => self.events.push(other),
        }
    }

    /// A link that could run a script, or that leads nowhere from here, leaves only its words. So
    /// does an image that is not the lesson's own, and one on the web is a link.
    fn start(&mut self, tag: Tag<'a>) {
        let (Tag::Link {
            dest_url,
            link_type,
            title,
            id,
        }
        | Tag::Image {
            dest_url,
            link_type,
            title,
            id,
        }) = tag.clone()
        else {
            return self.events.push(Event::Start(tag));
        };
        let is_image = matches!(tag, Tag::Image { .. });
        let own = self
            .images
            .iter()
            .find(|image| is_image && image.address == *dest_url);
        let is_on_web = ["http://", "https://", "mailto:"]
            .iter()
            .any(|scheme| dest_url.to_lowercase().starts_with(scheme));
        if let Some(image) = own {
            let dest_url = format!("images/{}", image.name).into();
            self.events.push(Event::Start(Tag::Image {
                dest_url,
                link_type,
                title,
                id,
            }));
            self.endings.push(Some(Event::End(TagEnd::Image)));
        } else if is_on_web {
            self.html(format!(
                "<a href=\"{}\" rel=\"noreferrer\">",
                HtmlEscape(&dest_url)
            ));
            self.endings.push(Some(Event::InlineHtml("</a>".into())));
        } else {
            self.endings.push(None);
        }
    }

    /// A browser would put a space wherever a line of Chinese ends in the source.
    fn join_lines(&mut self) {
        let letters = |event: &Event| match event {
            Event::Text(words) | Event::Code(words) => {
                words.chars().next().zip(words.chars().last())
            }
            _ => None,
        };
        for place in 0..self.events.len() {
            let (before, after) = self.events.split_at(place);
            if after[0] == Event::SoftBreak
                && let Some((_, last)) = before.iter().rev().find_map(letters)
                && let Some((next, _)) = after.iter().find_map(letters)
                && !is_spaced_between(last, next)
            {
                self.events[place] = Event::Text("".into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_markdown_makes_a_tag_or_a_link_that_runs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            "<script>",
            "<img src=x onerror=go>",
            "[a](javascript:go)",
            "![",
            "](",
            ")",
            "`",
            "\n",
            "\n\n",
            "```",
            "```python\n",
            "```json\n",
            "<!--",
            "-->",
            "> ",
            "- ",
            "\"",
            "https://a\"<script>",
            "<javascript:go>",
            "|a|\n|-|\n",
            "    ",
        ];
        for _ in 0..1000 {
            let source: String = (0..rng.usize(..10))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect();
            let html = render(&source).as_html().to_owned();
            for active in ["<script", "<img", "href=\"javascript"] {
                assert!(!html.contains(active), "{source:?} gave {html}");
            }
            assert_eq!(
                html.matches("<div").count(),
                html.matches("</div>").count(),
                "{source:?}"
            );
        }
    }

    #[test]
    fn lines_of_chinese_are_joined_with_no_space() {
        assert!(
            render("紅茶\n**很好**\ntea\ntime")
                .as_html()
                .contains("紅茶<strong>很好</strong>\ntea\ntime")
        );
    }
}
