//! The rules for a listed tool that the course teaches, and so can explain a failed check.

use serde_json::Value;

use super::{
    Finding,
    catalogue::*,
    flaws::{Flaw, in_schemas, of_tools},
    shown,
};
use crate::protocol::{Era, items};

const LONGEST_NAME: usize = 128;

pub fn findings(tools: &[Value], revision: &str) -> Vec<Finding> {
    let era = Era::of(revision);
    let found = [
        of_tools(tools, &INPUT_SCHEMA_ROOT, era, |tool| {
            Vec::from_iter(schema_root(tool))
        }),
        of_tools(tools, &TOOL_UNDESCRIBED, era, |tool| {
            Vec::from_iter(description(tool))
        }),
        of_tools(tools, &TOOL_NAME, era, |tool| {
            Vec::from_iter(name(tool, revision))
        }),
        of_tools(tools, &SCHEMA_PORTABILITY, era, |tool| {
            in_schemas(tool, "inputSchema", unportable)
        }),
    ];
    found.into_iter().flatten().collect()
}

fn schema_root(tool: &Value) -> Option<Flaw> {
    let words = match &tool["inputSchema"] {
        Value::Null => "no `inputSchema`".to_owned(),
        schema if schema["type"] == "object" => return None,
        schema if schema["type"].is_null() => "an `inputSchema` with no `type`".to_owned(),
        schema => format!("an `inputSchema` of type {}", shown(&schema["type"])),
    };
    Some(Flaw::of_field("inputSchema", words))
}

fn description(tool: &Value) -> Option<Flaw> {
    let text = tool["description"].as_str().unwrap_or_default().trim();
    text.is_empty()
        .then(|| Flaw::of_field("description", "no description"))
}

/// By the specification's own rule, which older revisions do not have.
pub fn name(tool: &Value, revision: &str) -> Option<Flaw> {
    let name = tool["name"]
        .as_str()
        .filter(|_| revision >= Era::Legacy.version())?;
    let words = odd_name(name, "_-.", LONGEST_NAME)?;
    Some(Flaw::of_field("name", words))
}

/// How a name is not 1 to `longest` ASCII letters, digits and `signs`.
pub fn odd_name(name: &str, signs: &str, longest: usize) -> Option<String> {
    let is_odd = |c: &char| !c.is_ascii_alphanumeric() && !signs.contains(*c);
    match name.chars().find(is_odd) {
        Some(odd) => Some(format!("{odd:?} in its name")),
        None if (1..=longest).contains(&name.len()) => None,
        None => Some(format!("a name of {} characters", name.len())),
    }
}

fn unportable(schema: &Value, path: &[String]) -> Vec<Flaw> {
    let is_rust_integer = |format: &str| {
        let bits = format.trim_start_matches('u').strip_prefix("int");
        bits.is_some_and(|bits| bits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let flaw = |keyword| Flaw::of_keyword(keyword, schema, path);
    let reference = schema.get("$ref").map(|_| flaw("$ref"));
    let null = items(&schema["type"])
        .position(|name| name == "null")
        .map(|index| {
            let mut flaw = flaw("type");
            flaw.keys.push(index.to_string());
            flaw
        });
    let format = schema["format"]
        .as_str()
        .filter(|format| is_rust_integer(format));
    let found = [reference, null, format.map(|_| flaw("format"))];
    found.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_keyword_counts_in_a_schema_and_not_in_a_name_or_a_value() {
        let flaws = |schema| in_schemas(&json!({ "in": schema }), "in", unportable);
        let harmless = json!({ "properties": {
            "$ref": { "type": "string", "format": "date-time" },
            "format": { "type": "object", "default": { "format": "uint32", "$ref": "x" } },
        } });
        assert!(flaws(harmless).is_empty());
        let nested =
            json!({ "properties": { "a": { "items": { "anyOf": [{ "format": "uint" }] } } } });
        let keys = flaws(nested).remove(0).keys;
        assert_eq!(keys.join(" "), "in properties a items anyOf 0 format");
    }
}
