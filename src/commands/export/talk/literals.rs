//! A lesson's values, as Rust source.

use serde_json::Value;

/// Text as Rust writes it, so that none of it can become code.
pub fn literal(text: &str) -> String {
    format!("{text:?}")
}

/// The inside of a `json!`, whose strings and numbers are Rust's.
pub fn json_literal(value: &Value) -> String {
    match value {
        Value::String(text) => literal(text),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(json_literal).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) if !fields.is_empty() => {
            let field =
                |(key, value): (&String, _)| format!("{}: {}", literal(key), json_literal(value));
            let fields: Vec<_> = fields.iter().map(field).collect();
            format!("{{ {} }}", fields.join(", "))
        }
        Value::Number(number) if number.as_i64().is_some_and(|n| i32::try_from(n).is_err()) => {
            format!("{number}_i64")
        }
        other => other.to_string(),
    }
}
