//! A value that is used as if it were of another type: another number, or what it holds.

use super::{Case, between, found, short_name, types::is_number};
use crate::diagnosis::{Finding, catalogue::*};

const FROM_OPTION: &str = "Take the value out first, with `if let Some(value) = …`, \
                           `.unwrap_or(…)` or `.ok_or(…)?`.";
const FROM_RESULT: &str = "Take the value out first, with `?` or `match`.";

pub(super) fn cause(case: &Case) -> Option<Finding> {
    let (seen, fix) = mixed_numbers(case)
        .or_else(|| own_type(case))
        .or_else(|| member(case))
        .or_else(|| text_for_list(case))
        .or_else(|| mismatched(case))?;
    let seen = format!("{} {seen}.", case.place(case.line));
    found(&UNCONVERTED_VALUE, seen, fix)
}

fn mixed_numbers(case: &Case) -> Option<(String, String)> {
    let operation = between(&case.words, "no implementation for `", "`")?;
    let [left, _, right] = operation.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_float = |name: &str| name == "{float}" || name.starts_with('f');
    if left == right || !is_number(left) || !is_number(right) && right != "{float}" {
        return None;
    }
    let fix = if is_float(right) && !is_float(left) {
        let float = if is_number(right) { right } else { "f64" };
        format!("Work in `{float}`: `(value as {float})`. Convert the result back if you need to.")
    } else {
        cast(left, right)
    };
    Some((format!("mixes two types of number: `{operation}`"), fix))
}

fn cast(wanted: &str, given: &str) -> String {
    format!(
        "Declare both with one type, or convert the `{given}`: `(value as {wanted})`. `as` changes \
         a value that does not fit."
    )
}

/// A field or a method that is asked of what holds the value.
fn member(case: &Case) -> Option<(String, String)> {
    let is_field = case.has_code("E0609");
    if !is_field && !case.is_about("no method named") {
        return None;
    }
    let mut quoted = case.error.message.split('`').skip(1).step_by(2);
    let (name, owner) = (quoted.next()?, quoted.next()?);
    let is_inside = case.mentions("exists on the type") || case.mentions("of the same name");
    let is_text = matches!(name, "text" | "as_text" | "as_str");
    let fix = match short_name(owner) {
        "Option" if is_field || is_inside => FROM_OPTION,
        "Result" if is_field || is_inside => FROM_RESULT,
        "Parameters" | "Json" if is_inside => "The value is inside it. Write `.0` first.",
        "ContentBlock" if is_text => {
            "Match the variant: `if let ContentBlock::Text(block) = …`, and then read `block.text`."
        }
        "ResourceContents" if is_text => {
            "Match the variant: `if let ResourceContents::TextResourceContents { text, .. } = …`."
        }
        "Vec" if is_text => "It is a list. Loop over it with `for`, or take `.first()`.",
        "Value" if is_field && case.text.contains("serde_json") && !is_own(case, "Value") => {
            "A JSON value has keys, not fields. Write `value[\"key\"]` or `.get(\"key\")`."
        }
        other if is_field && is_enum(case, other) => {
            "An enum's fields are in its variants. Take them out with `match` or `if let`."
        }
        _ => return None,
    };
    Some((format!("asks for `{name}` on `{owner}`"), fix.to_owned()))
}

/// One of the file's own types, used as a text or as JSON.
fn own_type(case: &Case) -> Option<(String, String)> {
    let is_text = |name: &str| matches!(name.trim_start_matches('&'), "str" | "String");
    let unprintable = between(
        &case.error.message,
        "`",
        "` doesn't implement `std::fmt::Display`",
    );
    let as_key = between(&case.error.message, "String: Borrow<", ">`");
    let compared = between(&case.error.message, "`==` cannot be applied to type `", "`");
    let compared = compared.filter(|_| case.mentions("str") && !case.has_help());
    let (own, other) = match (unprintable.or(as_key).or(compared), case.mismatch()) {
        (Some(own), _) => (own, "String"),
        (None, Some((wanted, given))) if is_own(case, short_name(given)) => (given, wanted),
        (None, Some((wanted, given))) if is_enum(case, short_name(wanted)) => (wanted, given),
        (None, Some((wanted, "Value"))) if is_own(case, short_name(wanted)) => {
            let fix = format!(
                "Build it as `{wanted} {{ … }}`, or read it with `serde_json::from_value`."
            );
            return Some((format!("has JSON where `{wanted}` is needed"), fix));
        }
        _ => return None,
    };
    let name = &case.source.definition(short_name(own))?.name;
    let fix = if short_name(other) == "Value" && !is_enum(case, name) {
        format!("Put `serde_json::json!(…)` around it, and derive `Serialize` for `{name}`.")
    } else if !is_text(other) {
        return None;
    } else if is_enum(case, name) {
        format!(
            "Its values are variants, such as `{name}::…`. Use `match` to tell them apart, or to give each a text."
        )
    } else if case.text.contains(&format!("struct {name}(")) {
        "The text is inside it. Write `.0` after it.".to_owned()
    } else {
        "Use one of its fields, or `serde_json::to_string` for the whole of it.".to_owned()
    };
    Some((format!("mixes up `{name}` and `{other}`"), fix))
}

fn is_own(case: &Case, name: &str) -> bool {
    case.source.definition(name).is_some()
}

fn is_enum(case: &Case, name: &str) -> bool {
    if is_own(case, name) {
        return case.text.contains(&format!("enum {name} "));
    }
    matches!(name, "ContentBlock" | "Reference" | "ResourceContents")
}

/// rustc advises `.chars()`, which would allow each letter.
fn text_for_list(case: &Case) -> Option<(String, String)> {
    let is_text = case.is_about("str` is not an iterator") || case.is_about("String` is not an");
    let method = between(&case.words, "::with_allowed_", "`").filter(|_| is_text)?;
    Some((
        format!("gives one text to `with_allowed_{method}`, which takes a list"),
        format!("Put it in brackets: `[{}]`.", case.marked),
    ))
}

fn mismatched(case: &Case) -> Option<(String, String)> {
    // A pattern cannot convert anything.
    if !case.has_code("E0308") || case.mentions("this expression has type") {
        return None;
    }
    let (wanted, given) = case.mismatch()?;
    let fix = if is_number(wanted) && is_number(given) {
        cast(wanted, given)
    } else if held_by("Option", given) == Some(wanted) {
        FROM_OPTION.to_owned()
    } else if given.starts_with(&format!("Result<{wanted}, ")) && wanted != "()" {
        FROM_RESULT.to_owned()
    } else if case.has_help() || given == "()" {
        return None;
    } else {
        conversion(wanted, given)?
    };
    Some((format!("has `{given}` where `{wanted}` is needed"), fix))
}

fn conversion(wanted: &str, given: &str) -> Option<String> {
    let is_text = matches!(given, "&str" | "&String" | "String");
    let wrappers = [
        ("Option", "Some(…)"),
        ("Json", "Json(…)"),
        ("Vec", "vec![…]"),
        ("Arc", "Arc::new(…)"),
        ("Mutex", "Mutex::new(…)"),
    ];
    for (name, form) in wrappers {
        match held_by(name, wanted) {
            Some(inner) if inner == given => return Some(format!("Put `{form}` around it.")),
            Some("String") if is_text => {
                return Some(format!("Call `.to_string()`, and put `{form}` around it."));
            }
            _ => {}
        }
    }
    let fix = match short_name(wanted) {
        "String" if wanted == "String" && (is_text || is_number(given)) => {
            "Call `.to_string()` on it."
        }
        "Cow" if matches!(given, "&str" | "String") => "Call `.into()` on it.",
        "Value" if is_text || is_number(given) => "Put `serde_json::json!(…)` around it.",
        "Duration" if is_number(given) => "Say the unit, as in `Duration::from_millis(…)`.",
        _ if is_number(wanted) && is_text => {
            "Read the number with `.parse()`, and handle the error that it may give."
        }
        _ => return None,
    };
    Some(fix.to_owned())
}

/// `u32`, from `Option<u32>`.
fn held_by<'a>(wrapper: &str, printed: &'a str) -> Option<&'a str> {
    let inner = printed.strip_prefix(wrapper)?.strip_prefix('<')?;
    inner.strip_suffix('>')
}
