//! A small language for the shapes of messages, and the places where a value does not fit one.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Era;

/// No more than this are looked for in one value.
const MAX_MISFITS: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Text,
    Boolean,
    Number,
    Integer,
    /// An integer that is not negative.
    Count,
    /// From 0 to 1.
    Fraction,
    /// A string or an integer.
    Id,
    Uri,
    Base64,
    Timestamp,
    Word(&'static [&'static str]),
    ListOf(&'static Shape),
    MapOf(&'static Shape),
    /// Other fields are always allowed.
    Object(&'static [ShapeField]),
    /// One of several, chosen by the value and the revision.
    Choice(fn(&Value, &str) -> Shape),
}

#[derive(Clone, Copy)]
pub struct ShapeField {
    key: &'static str,
    shape: Shape,
    is_optional: bool,
    /// `None` for both.
    era: Option<Era>,
}

pub const fn required(key: &'static str, shape: Shape) -> ShapeField {
    ShapeField {
        key,
        shape,
        is_optional: false,
        era: None,
    }
}

pub const fn optional(key: &'static str, shape: Shape) -> ShapeField {
    ShapeField {
        is_optional: true,
        ..required(key, shape)
    }
}

impl ShapeField {
    pub const fn only_in(self, era: Era) -> Self {
        Self {
            era: Some(era),
            ..self
        }
    }
}

pub struct Misfit<'a> {
    /// Keys and indexes.
    pub path: Vec<String>,
    /// `None` for a field that is missing.
    pub found: Option<&'a Value>,
    pub expected: Shape,
    pub is_optional: bool,
}

impl Shape {
    pub fn misfits<'a>(self, value: &'a Value, revision: &str) -> Vec<Misfit<'a>> {
        let mut walk = ShapeWalk {
            revision,
            path: Vec::new(),
            misfits: Vec::new(),
        };
        walk.value(self, Some(value), false);
        walk.misfits
    }

    /// As the end of "It must be …".
    pub fn in_words(self) -> String {
        let words = match self {
            Self::Any => "present",
            Self::Text => "a string",
            Self::Boolean => "`true` or `false`",
            Self::Number => "a number",
            Self::Integer => "an integer",
            Self::Count => "an integer of 0 or more",
            Self::Fraction => "a number from 0 to 1",
            Self::Id => "a string or an integer",
            Self::Uri => "a URI with a scheme",
            Self::Base64 => "a string in base64, with no `data:` in front",
            Self::Timestamp => "a time with its zone, such as `2026-01-31T09:30:00Z`",
            Self::Word(words) => return format!("`\"{}\"`", words.join("\"` or `\"")),
            Self::ListOf(_) => "a list",
            Self::MapOf(_) | Self::Object(_) | Self::Choice(_) => "an object",
        };
        words.to_owned()
    }

    /// Without a look at what is inside a list or an object.
    fn admits(self, value: &Value) -> bool {
        static TIMESTAMP: LazyLock<jsonschema::Validator> =
            LazyLock::new(|| string_in_format("date-time"));
        let (text, number) = (value.as_str(), value.as_f64());
        let whole = number.filter(|number| number.fract() == 0.0);
        match self {
            Self::Any => true,
            Self::Text => text.is_some(),
            Self::Boolean => value.is_boolean(),
            Self::Number => number.is_some(),
            Self::Integer => whole.is_some(),
            Self::Count => whole >= Some(0.0),
            Self::Fraction => number.is_some_and(|number| (0.0..=1.0).contains(&number)),
            Self::Id => text.is_some() || whole.is_some(),
            Self::Uri => text.is_some_and(has_scheme),
            Self::Base64 => text.is_some_and(is_base64),
            Self::Timestamp => TIMESTAMP.is_valid(value),
            Self::Word(words) => text.is_some_and(|text| words.contains(&text)),
            Self::ListOf(_) => value.is_array(),
            Self::MapOf(_) | Self::Object(_) | Self::Choice(_) => value.is_object(),
        }
    }
}

/// Takes only a string in one of JSON Schema's formats.
pub fn string_in_format(format: &str) -> jsonschema::Validator {
    let options = jsonschema::options().should_validate_formats(true);
    let schema = json!({ "type": "string", "format": format });
    options.build(&schema).expect("the schema is valid")
}

fn has_scheme(uri: &str) -> bool {
    uri.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

/// Decoders pass over line breaks, and do without padding.
fn is_base64(text: &str) -> bool {
    let unpadded = text.trim_ascii_end().trim_end_matches('=');
    let mut digits = unpadded.bytes().filter(|byte| !byte.is_ascii_whitespace());
    digits.clone().count() % 4 != 1
        && digits.all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

struct ShapeWalk<'a, 'r> {
    revision: &'r str,
    path: Vec<String>,
    misfits: Vec<Misfit<'a>>,
}

impl<'a> ShapeWalk<'a, '_> {
    fn value(&mut self, shape: Shape, found: Option<&'a Value>, is_optional: bool) {
        if self.misfits.len() == MAX_MISFITS || found.is_none() && is_optional {
            return;
        }
        let Some(value) = found.filter(|value| shape.admits(value)) else {
            let path = self.path.clone();
            return self.misfits.push(Misfit {
                path,
                found,
                expected: shape,
                is_optional,
            });
        };
        match (shape, value) {
            (Shape::Choice(choose), _) => {
                self.value(choose(value, self.revision), found, is_optional)
            }
            (Shape::ListOf(inner), Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.inside(index, *inner, Some(item), false);
                }
            }
            (Shape::MapOf(inner), Value::Object(fields)) => {
                for (key, field) in fields {
                    self.inside(key, *inner, Some(field), false);
                }
            }
            (Shape::Object(fields), _) => {
                let era = Era::of(self.revision);
                for field in fields
                    .iter()
                    .filter(|one| one.era.is_none_or(|own| own == era))
                {
                    self.inside(
                        field.key,
                        field.shape,
                        value.get(field.key),
                        field.is_optional,
                    );
                }
            }
            _ => {}
        }
    }

    fn inside(
        &mut self,
        key: impl ToString,
        shape: Shape,
        found: Option<&'a Value>,
        is_optional: bool,
    ) {
        self.path.push(key.to_string());
        self.value(shape, found, is_optional);
        self.path.pop();
    }
}
