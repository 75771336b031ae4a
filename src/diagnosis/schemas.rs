//! A tool's schemas, judged by JSON Schema itself. Nothing that they refer to is fetched.

use std::{collections::HashSet, sync::LazyLock};

use jsonschema::{Draft, ValidationError, Validator, error::ValidationErrorKind};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{
    Finding, MAX_LISTED, Severity,
    catalogue::*,
    flaws::{Flaw, dotted, field, in_schemas, of_tools, visit},
    shortened, shown,
    transcript::is_success,
};
use crate::protocol::{
    Era, Exchange, ReplyKind, param_headers,
    shape::string_in_format,
    size::{MB, weight},
};

const SCHEMAS: [&str; 2] = ["inputSchema", "outputSchema"];

pub fn findings(tools: &[Value], revision: &str) -> Vec<Finding> {
    let era = Era::of(revision);
    let in_both = |mistake, rule: &dyn Fn(&Value, &str) -> Vec<Flaw>| {
        of_tools(tools, mistake, era, |tool| {
            let present = SCHEMAS.into_iter().filter(|key| tool[key].is_object());
            present.flat_map(|key| rule(tool, key)).collect()
        })
    };
    let mut findings = in_both(&INVALID_SCHEMA, &|tool, key| invalid(tool, key, revision));
    findings.extend(in_both(&INVALID_SCHEMA, &dangling));
    findings.extend(in_both(&SCHEMA_UNLOADABLE, &unloadable));
    match era {
        Era::Modern => findings.extend(of_tools(tools, &HEADER_ANNOTATION, era, header_mark)),
        Era::Legacy => {
            findings.extend(in_both(&BOOLEAN_SCHEMA, &boolean_properties));
            findings.extend(of_tools(tools, &STRUCTURED_NOT_OBJECT, era, output_root));
        }
    }
    let anywhere = of_tools(tools, &BOOLEAN_SCHEMA, era, |tool| {
        in_schemas(tool, "inputSchema", any_value)
    });
    findings.extend(anywhere.into_iter().map(|one| one.rated(Severity::Advice)));
    findings
}

/// Why a schema of this tool could not be judged.
pub fn unexamined(tool: &Value) -> Option<String> {
    let key = SCHEMAS
        .into_iter()
        .find(|key| dialect(&tool[key]) == Draft::Unknown)?;
    let (name, dialect) = (shown(&tool["name"]), shown(&tool[key]["$schema"]));
    Some(format!(
        "The `{key}` of {name} is in a dialect that is not known, {dialect}."
    ))
}

fn dialect(schema: &Value) -> Draft {
    Draft::Draft202012.detect(schema)
}

fn invalid(tool: &Value, key: &str, revision: &str) -> Vec<Flaw> {
    let schema = &tool[key];
    let Ok(meta) = jsonschema::meta::validator_for(schema) else {
        return Vec::new();
    };
    // Before 2025-11-25 there was no default dialect, and most servers wrote draft 7.
    let may_be_draft_7 = revision < Era::Legacy.version() && schema.get("$schema").is_none();
    let draft_7 = || {
        jsonschema::meta::validator_for(
            &json!({ "$schema": "http://json-schema.org/draft-07/schema#" }),
        )
    };
    if meta.is_valid(schema) || may_be_draft_7 && draft_7().is_ok_and(|meta| meta.is_valid(schema))
    {
        return Vec::new();
    }
    // The errors of a large schema would be larger still.
    if weight(schema) > MB {
        return vec![Flaw::of_field(
            key,
            format!("an `{key}` that is not valid JSON Schema"),
        )];
    }
    let mut named = HashSet::new();
    let flaw = |error: ValidationError| {
        let error = innermost(&error);
        // A format is only recommended, and `unloadable` looks at patterns.
        let is_binding = !matches!(error.kind(), ValidationErrorKind::Format { .. });
        let mut path = [vec![key.to_owned()], keys_of(error)].concat();
        if !is_binding || !named.insert(path.clone()) {
            return None;
        }
        let what = match path.pop() {
            Some(last) if !path.is_empty() && last.parse::<usize>().is_err() => {
                field(&last, error.instance())
            }
            last => {
                path.extend(last);
                shown(error.instance())
            }
        };
        Some(Flaw::in_schema(&format!("the invalid {what}"), &path))
    };
    meta.iter_errors(schema)
        .filter_map(flaw)
        .take(MAX_LISTED)
        .collect()
}

/// Of a value that fits none of several choices, the error that reaches furthest into it.
fn innermost<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    let ValidationErrorKind::AnyOf { context } = error.kind() else {
        return error;
    };
    let inner = context.iter().flatten().map(innermost);
    let deepest = inner.max_by_key(|inner| inner.instance_path().as_str().len());
    deepest.unwrap_or(error)
}

fn keys_of(error: &ValidationError) -> Vec<String> {
    error
        .instance_path()
        .segments()
        .map(|key| key.to_string())
        .collect()
}

/// An `$id` inside a schema changes what its references mean, so then they are not followed.
fn has_inner_id(schema: &Value) -> bool {
    let mut found = false;
    visit(schema, &mut Vec::new(), &mut |inner, path| {
        found |= !path.is_empty() && inner["$id"].is_string();
    });
    found
}

fn dangling(tool: &Value, key: &str) -> Vec<Flaw> {
    let (root, mut anchors) = (&tool[key], HashSet::new());
    visit(root, &mut Vec::new(), &mut |inner, _| {
        anchors.extend(
            ["$anchor", "$dynamicAnchor"]
                .iter()
                .filter_map(|key| inner[key].as_str()),
        );
    });
    let leads_nowhere = |fragment: &str| {
        root.pointer(&percent_decode_str(fragment).decode_utf8_lossy())
            .is_none()
            && !anchors.contains(fragment)
    };
    if has_inner_id(root) {
        return Vec::new();
    }
    in_schemas(tool, key, |schema, path| {
        let fragment = schema["$ref"].as_str().and_then(|to| to.strip_prefix('#'));
        let flaw = fragment.filter(|to| leads_nowhere(to)).map(|_| {
            let what = format!("a `$ref` to the missing {}", shown(&schema["$ref"]));
            Flaw::in_schema(&what, path)
        });
        Vec::from_iter(flaw)
    })
}

fn unloadable(tool: &Value, key: &str) -> Vec<Flaw> {
    static PATTERN: LazyLock<Validator> = LazyLock::new(|| string_in_format("regex"));
    let has_ids = tool[key]["$id"].is_string() || has_inner_id(&tool[key]);
    in_schemas(tool, key, |schema, path| {
        let is_remote = |to: &str| !to.starts_with('#') && !has_ids;
        let keywords = [
            (
                "$schema",
                matches!(dialect(schema), Draft::Draft4 | Draft::Unknown),
            ),
            ("$ref", schema["$ref"].as_str().is_some_and(is_remote)),
            (
                "pattern",
                schema["pattern"].is_string() && !PATTERN.is_valid(&schema["pattern"]),
            ),
        ];
        let found = keywords.into_iter().filter(|(_, is_flawed)| *is_flawed);
        found
            .map(|(keyword, _)| Flaw::of_keyword(keyword, schema, path))
            .collect()
    })
}

fn boolean_properties(tool: &Value, key: &str) -> Vec<Flaw> {
    let properties = tool[key]["properties"].as_object().into_iter().flatten();
    let flaw = |(name, schema): (&String, &Value)| {
        let path = [key, "properties", name].map(String::from);
        Some(Flaw::in_schema(
            &format!("the schema `{}`", schema.as_bool()?),
            &path,
        ))
    };
    properties.filter_map(flaw).take(MAX_LISTED).collect()
}

fn any_value(schema: &Value, path: &[String]) -> Vec<Flaw> {
    let is_argument = matches!(path, [.., outer, last] if outer == "properties" || last == "items");
    Vec::from_iter(
        (*schema == true && is_argument).then(|| Flaw::in_schema("the schema `true`", path)),
    )
}

fn output_root(tool: &Value) -> Vec<Flaw> {
    let words = match &tool["outputSchema"] {
        schema if !schema.is_object() || schema["type"] == "object" => return Vec::new(),
        schema if schema["type"].is_null() => "an `outputSchema` with no `type`".to_owned(),
        schema => format!("an `outputSchema` of type {}", shown(&schema["type"])),
    };
    vec![Flaw::of_field("outputSchema", words)]
}

fn header_mark(tool: &Value) -> Vec<Flaw> {
    let flaw = |why| {
        Flaw::of_field(
            "inputSchema",
            format!("an invalid `inputSchema`, since {why}"),
        )
    };
    Vec::from_iter(param_headers::flaw(tool).map(flaw))
}

/// Whether a call's result keeps the promise of the tool's output schema.
pub fn output(call: &Exchange, tool: &Value) -> Option<Finding> {
    let schema = tool
        .get("outputSchema")
        .filter(|schema| schema.is_object())?;
    let result = call
        .result()
        .filter(|_| is_success(call) && call.kind() == ReplyKind::Result)?;
    let name = shown(&tool["name"]);
    let Some(structured) = result.get("structuredContent") else {
        let seen = format!(
            "The tool {name} has an output schema, and its result has no `structuredContent`."
        );
        return Some(OUTPUT_MISMATCH.seen(call.era, seen));
    };
    let validator = match jsonschema::options().offline().build(schema) {
        Ok(validator) => validator,
        Err(why) => {
            let why = shortened(&why.masked().to_string(), 200);
            let seen = format!(
                "The result was not checked, since the output schema of {name} cannot be loaded: {why}."
            );
            return Some(
                SCHEMA_UNLOADABLE
                    .seen(call.era, seen)
                    .rated(Severity::Error),
            );
        }
    };
    let error = validator.validate(structured).err()?;
    let path = [vec!["structuredContent".to_owned()], keys_of(&error)].concat();
    let rule = shortened(&error.masked_with(dotted(&path)).to_string(), 400);
    let place = match error.kind() {
        ValidationErrorKind::Required { .. } | ValidationErrorKind::AdditionalProperties { .. } => {
            format!(" in {}", dotted(&path))
        }
        _ => String::new(),
    };
    let seen = format!("The result of {name} breaks its output schema{place}: {rule}.");
    Some(OUTPUT_MISMATCH.seen(call.era, seen))
}
