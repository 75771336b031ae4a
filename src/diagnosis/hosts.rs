//! Advice on legal tools that hosts and model APIs refuse.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Finding, MAX_LISTED,
    catalogue::*,
    flaws::{Flaw, in_schemas, of_tools},
    quoted, tools,
};
use crate::protocol::{Era, items};

const LONGEST_NAME: usize = 64;
const MOST_TOOLS: usize = 128;

pub fn findings(listed: &[Value], revision: &str) -> Vec<Finding> {
    let era = Era::of(revision);
    let anywhere = |mistake, rule: fn(&Value, &[String]) -> Vec<Flaw>| {
        of_tools(listed, mistake, era, |tool| {
            in_schemas(tool, "inputSchema", rule)
        })
    };
    let found = [
        of_tools(listed, &TOOL_NAME_PORTABILITY, era, |tool| {
            Vec::from_iter(name(tool, revision))
        }),
        anywhere(&ARRAY_WITHOUT_ITEMS, bare_array),
        of_tools(listed, &ROOT_COMBINATOR, era, combinators),
        of_tools(listed, &NO_PROPERTIES, era, |tool| {
            Vec::from_iter(no_properties(tool))
        }),
        of_tools(listed, &ARGUMENT_NAME, era, argument_names),
        anywhere(&SCHEMA_SUBSET, outside_subset),
    ];
    found.into_iter().flatten().collect()
}

/// About the tools of all pages together.
pub fn of_whole_list<'a>(listed: impl IntoIterator<Item = &'a Value>, era: Era) -> Vec<Finding> {
    let (mut names, mut findings) = (HashSet::new(), Vec::new());
    for name in listed.into_iter().filter_map(|tool| tool["name"].as_str()) {
        if !names.insert(name) && findings.len() <= MAX_LISTED + 1 {
            let seen = format!("More than one tool is called {}.", quoted(name));
            findings.push(DUPLICATE_TOOL.seen(era, seen).one_of_many());
        }
    }
    if names.len() > MOST_TOOLS {
        findings.push(TOO_MANY_TOOLS.seen(era, format!("The server lists {} tools.", names.len())));
    }
    findings
}

fn name(tool: &Value, revision: &str) -> Option<Flaw> {
    let words = tools::odd_name(tool["name"].as_str()?, "_-", LONGEST_NAME)?;
    let is_legal = tools::name(tool, revision).is_none();
    is_legal.then(|| Flaw::of_field("name", words))
}

fn bare_array(schema: &Value, path: &[String]) -> Vec<Flaw> {
    let is_array = schema["type"] == "array" || items(&schema["type"]).any(|name| name == "array");
    // At the root, an array is a worse mistake.
    let is_bare = is_array && path.len() > 1 && schema.get("items").is_none();
    Vec::from_iter(is_bare.then(|| Flaw::in_schema("an array with no `items`", path)))
}

fn combinators(tool: &Value) -> Vec<Flaw> {
    let keywords = ["oneOf", "anyOf", "allOf"].into_iter();
    keywords
        .filter(|keyword| tool["inputSchema"].get(keyword).is_some())
        .map(|keyword| {
            Flaw::of_field(
                "inputSchema",
                format!("`{keyword}` at the top of `inputSchema`"),
            )
        })
        .collect()
}

fn no_properties(tool: &Value) -> Option<Flaw> {
    let schema = &tool["inputSchema"];
    let is_bare = schema["type"] == "object" && schema.get("properties").is_none();
    is_bare.then(|| Flaw::of_field("inputSchema", "no `properties` in `inputSchema`"))
}

fn argument_names(tool: &Value) -> Vec<Flaw> {
    let arguments = tool["inputSchema"]["properties"]
        .as_object()
        .into_iter()
        .flatten();
    let path = ["inputSchema", "properties"].map(String::from);
    arguments
        .filter(|(name, _)| tools::odd_name(name, "_-.", LONGEST_NAME).is_some())
        .map(|(name, _)| Flaw::in_schema(&quoted(name), &path))
        .take(MAX_LISTED)
        .collect()
}

fn outside_subset(schema: &Value, path: &[String]) -> Vec<Flaw> {
    let flaw = |keyword| Flaw::of_keyword(keyword, schema, path);
    // A list with "null" is `schema-portability`.
    let types = schema["type"].is_array() && items(&schema["type"]).all(|name| name != "null");
    let choices = items(&schema["enum"]).any(|one| !one.is_string() && !one.is_null());
    let undefined = items(&schema["required"])
        .filter_map(Value::as_str)
        .filter(|name| schema["properties"].get(name).is_none())
        .map(|name| Flaw::in_schema(&format!("{} required and not defined", quoted(name)), path));
    let keywords = [types.then(|| flaw("type")), choices.then(|| flaw("enum"))];
    keywords
        .into_iter()
        .flatten()
        .chain(undefined)
        .take(MAX_LISTED)
        .collect()
}
