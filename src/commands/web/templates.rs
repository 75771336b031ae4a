//! The templates and assets, which are in the binary. A template escapes all but [`Markup`].

use std::sync::LazyLock;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use minijinja::{Environment, UndefinedBehavior, Value, value::Serde};
use serde::Serialize;

use super::{language::Writing, markup::Markup};
use crate::ui::text;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/commands/web/templates");

/// Each one's name, media type and text.
pub const ASSETS: [(&str, &str, &str); 6] = [
    ("page.css", CSS, include_str!("assets/page.css")),
    ("traffic.css", CSS, include_str!("assets/traffic.css")),
    ("page.js", SCRIPT, include_str!("assets/page.js")),
    ("lesson.js", SCRIPT, include_str!("assets/lesson.js")),
    ("compare.js", SCRIPT, include_str!("assets/compare.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_loader(|name| {
        let file = TEMPLATES.get_file(name);
        Ok(file
            .and_then(|file| file.contents_utf8())
            .map(str::to_owned))
    });
    // What a program had a hand in, and the course's own words.
    environment.add_filter("said", |words: &str| {
        Value::from(Markup::words(&text::escape(words)))
    });
    environment.add_filter("prose", |words: &str| {
        Value::from(Markup::words(&text::escape_prose(words)))
    });
    environment.add_filter("writing", |words: &str| {
        Value::from_safe_string(Writing::of(words).to_string())
    });
    environment
});

pub fn render(template: &str, data: &impl Serialize) -> Result<String> {
    Ok(ENVIRONMENT.get_template(template)?.render(Serde(data))?)
}

pub fn asset(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, media_type, text) = ASSETS.into_iter().find(|(known, ..)| *known == name)?;
    Some((media_type, text))
}
