//! What the rules for tools share: the walk through a schema, and a finding for each tool.

use serde_json::Value;

use super::{Finding, MAX_LISTED, catalogue::Mistake, quoted, shortened};
use crate::protocol::{Era, size::cut_to};

/// Of one kind, in one tool.
const MAX_FLAWS: usize = 20;

/// Something wrong with a tool.
pub struct Flaw {
    /// As the end of "The tool has …".
    pub words: String,
    /// The keys that lead there from the tool.
    pub keys: Vec<String>,
}

impl Flaw {
    pub fn of_field(key: &str, words: impl Into<String>) -> Self {
        Self {
            words: words.into(),
            keys: vec![key.to_owned()],
        }
    }

    /// `what` is in the schema at `path`.
    pub fn in_schema(what: &str, path: &[String]) -> Self {
        Self {
            words: format!("{what} at {}", dotted(path)),
            keys: path.to_vec(),
        }
    }

    /// A keyword and its value, in the schema at `path`.
    pub fn of_keyword(keyword: &str, schema: &Value, path: &[String]) -> Self {
        let mut flaw = Self::in_schema(&field(keyword, &schema[keyword]), path);
        flaw.keys.push(keyword.to_owned());
        flaw
    }
}

/// A key and its value as JSON has them, short enough for a sentence.
pub fn field(key: &str, value: &Value) -> String {
    quoted(&format!("\"{key}\": {}", cut_to(value, 2000)))
}

/// A path as a sentence names it.
pub fn dotted(path: &[String]) -> String {
    let step = |key: &String| match key.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", shortened(key, 70)),
    };
    let steps: String = path.iter().map(step).collect();
    format!("`{}`", shortened(steps.trim_start_matches('.'), 300))
}

/// A finding for each tool in which `rule` finds a flaw.
pub fn of_tools(
    tools: &[Value],
    mistake: &Mistake,
    era: Era,
    rule: impl Fn(&Value) -> Vec<Flaw>,
) -> Vec<Finding> {
    let finding = |tool: &Value| {
        let flaws = rule(tool);
        flaws.first()?;
        let mut words: Vec<_> = flaws
            .iter()
            .take(MAX_FLAWS)
            .map(|flaw| &*flaw.words)
            .collect();
        words.extend((flaws.len() > MAX_FLAWS).then_some("more"));
        let owner = match tool["name"].as_str() {
            Some(name) => format!("The tool {}", quoted(name)),
            None => "A tool with no name".to_owned(),
        };
        let seen = format!("{owner} has {}.", words.join(", and "));
        let entry = ["tools", tool["name"].as_str().unwrap_or_default()];
        let locate = |finding: Finding, flaw: &Flaw| {
            finding.at(entry
                .into_iter()
                .chain(flaw.keys.iter().map(String::as_str)))
        };
        Some(
            flaws
                .iter()
                .fold(mistake.seen(era, seen).one_of_many(), locate),
        )
    };
    let objects = tools.iter().filter(|tool| tool.is_object());
    objects.filter_map(finding).take(MAX_LISTED + 2).collect()
}

/// What `rule` finds in the tool's schema under `key`, and in each schema inside that.
pub fn in_schemas(
    tool: &Value,
    key: &str,
    mut rule: impl FnMut(&Value, &[String]) -> Vec<Flaw>,
) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    visit(
        &tool[key],
        &mut vec![key.to_owned()],
        &mut |schema, path| {
            if flaws.len() <= MAX_FLAWS {
                flaws.extend(rule(schema, path).into_iter().take(MAX_FLAWS + 1));
            }
        },
    );
    flaws
}

/// Looks only where schemas are, since an argument or a default may be called `format` too.
pub fn visit<'a>(
    schema: &'a Value,
    path: &mut Vec<String>,
    see: &mut impl FnMut(&'a Value, &[String]),
) {
    see(schema, path);
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        path.push(keyword.clone());
        let mut inside = |key: String, inner: &'a Value| {
            path.push(key);
            visit(inner, path, see);
            path.pop();
        };
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                named
                    .iter()
                    .for_each(|(name, one)| inside(name.clone(), one));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(listed)) => {
                for (index, one) in listed.iter().enumerate() {
                    inside(index.to_string(), one);
                }
            }
            (
                "items"
                | "contains"
                | "additionalProperties"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else",
                _,
            ) => visit(value, path, see),
            _ => {}
        }
        path.pop();
    }
}
