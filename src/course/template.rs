//! `{{placeholders}}`, and the values that fill them.

use base64::{Engine, engine::general_purpose::STANDARD};
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::protocol::as_text;

/// The name of the id of the latest request.
pub const REQUEST_ID: &str = "request.id";
/// The name of the absolute path of the folder that holds a lesson's `[files]`.
pub const FOLDER: &str = "folder";
/// The name of an `http-server`'s public address, in a lesson with servers beside it.
pub const EXERCISE_ADDRESS: &str = "exercise";
pub const FILTERS: [&str; 8] = [
    "text",
    "url",
    "path",
    "port",
    "base64",
    "upper",
    "shortened",
    "tampered",
];

/// Everything but RFC 3986's unreserved characters, as a URI template expands a variable.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The name of a course server's address.
pub fn server_address(server: &str) -> String {
    format!("server.{server}")
}

/// One run's fresh and captured values, by the name that a placeholder uses.
#[derive(Debug, Clone, Default)]
pub struct Values {
    named: IndexMap<String, Value>,
    /// What `{{$.path}}` quotes.
    document: Option<Value>,
}

impl Values {
    /// A table's fields can be named too: `item.price`.
    pub fn set(&mut self, name: String, value: Value) {
        for (field, part) in value.as_object().into_iter().flatten() {
            self.set(format!("{name}.{field}"), part.clone());
        }
        self.named.insert(name, value);
    }

    /// Gives `NAME.url`, and `NAME.origin` without the path.
    pub fn set_address(&mut self, name: &str, url: &Url) {
        let origin = url.origin().ascii_serialization();
        self.set(format!("{name}.origin"), origin.into());
        self.set(format!("{name}.url"), url.as_str().into());
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.named.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.named
            .iter()
            .map(|(name, value)| (name.as_str(), value))
    }

    pub fn quoting(&self, document: Value) -> Self {
        Self {
            named: self.named.clone(),
            document: Some(document),
        }
    }

    /// Fills every string in `template`. A lone placeholder keeps its value's type.
    pub fn fill(&self, template: &Value) -> Value {
        match template {
            Value::String(text) => placeholders(text)
                .next()
                .filter(|inside| inside.len() + 4 == text.len())
                .and_then(|inside| self.resolve(inside))
                .unwrap_or_else(|| self.fill_text(text).into()),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| (self.fill_text(key), self.fill(value)))
                .collect(),
            other => other.clone(),
        }
    }

    /// Braces that name no value stay as they are.
    pub fn fill_text(&self, template: &str) -> String {
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, inside, after)) = split(rest) {
            filled += before;
            filled += &match self.resolve(inside) {
                Some(value) => as_text(&value),
                None => format!("{{{{{inside}}}}}"),
            };
            rest = after;
        }
        filled + rest
    }

    fn resolve(&self, inside: &str) -> Option<Value> {
        if inside.starts_with('$') {
            let path = JsonPath::parse(inside).ok()?;
            let found = path.query(self.document.as_ref()?).first().cloned();
            return Some(found.unwrap_or_else(|| "(nothing)".into()));
        }
        let mut parts = inside.split('|').map(str::trim);
        let value = match parts.next()? {
            "null" => Value::Null,
            name => self.get(name)?.clone(),
        };
        parts.try_fold(value, |value, filter| {
            apply(filter, as_text(&value)).map(Value::from)
        })
    }
}

fn apply(filter: &str, text: String) -> Option<String> {
    Some(match filter {
        "text" => text,
        "url" => utf8_percent_encode(&text, RESERVED).to_string(),
        "path" => Url::parse(&text).map_or(text, |url| url.path().to_owned()),
        "port" => {
            let port = Url::parse(&text).ok();
            let port = port.and_then(|url| url.port_or_known_default());
            port.map_or(text, |port| port.to_string())
        }
        "base64" => STANDARD.encode(text),
        "upper" => text.to_uppercase(),
        "shortened" => text.chars().take(text.chars().count() * 3 / 4).collect(),
        "tampered" => {
            let middle = text.chars().count() / 2;
            let other = |old| if old == '7' { '8' } else { '7' };
            text.chars()
                .enumerate()
                .map(|(place, old)| if place == middle { other(old) } else { old })
                .collect()
        }
        _ => return None,
    })
}

/// What stands between each pair of double braces.
pub fn placeholders(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (_, inside, after) = split(text)?;
        text = after;
        Some(inside)
    })
}

fn split(text: &str) -> Option<(&str, &str, &str)> {
    let first = text.find("{{")?;
    let close = first + text[first..].find("}}")?;
    // The last opening, so that a placeholder can follow a brace of JSON.
    let open = text[..close].rfind("{{")?;
    Some((&text[..open], &text[open + 2..close], &text[close + 2..]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lone_placeholder_keeps_its_type_and_others_make_text() {
        let mut values = Values::default();
        values.set("item".into(), json!({ "name": "紅 茶", "price": 30 }));
        values.set("page".into(), json!("http://127.0.0.1:8/pay/7?a=b"));
        let template = json!([
            "{{item.price}}",
            "{{item.price|text}}",
            "menu://{{item.name|url}}",
            r#"{"a":{"b":{{item.price}}}}"#,
            "{{null}}",
            "{{unknown}}",
            "{{page|path}}",
            "{{page|port}}",
        ]);
        assert_eq!(
            values.fill(&template),
            json!([
                30,
                "30",
                "menu://%E7%B4%85%20%E8%8C%B6",
                r#"{"a":{"b":30}}"#,
                null,
                "{{unknown}}",
                "/pay/7",
                "8"
            ])
        );
    }

    #[test]
    fn a_value_is_never_filled_again() {
        let mut values = Values::default();
        values.set("a".into(), json!("{{b}}"));
        values.set("b".into(), json!("secret"));
        assert_eq!(values.fill_text("say {{a}}"), "say {{b}}");
    }
}
