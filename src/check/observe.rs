//! Picks out of a step's view the values that decide its verdict.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::Value;
use serde_json_path::JsonPath;

use super::Observed;
use crate::{
    course::{
        script::{Observation, Step, Summary},
        template::Values,
    },
    protocol::{
        as_text,
        size::{MB, Room, cut_to},
    },
};

/// What a snapshot has where a path matches nothing.
pub const ABSENT: &str = "(absent)";
/// Far more than any snapshot holds, so a value that is cut could not have matched.
const OBSERVED_WEIGHT: usize = 4 * MB;

pub fn matches<'a>(path: &str, view: &'a Value, values: &Values) -> Result<Vec<&'a Value>> {
    match JsonPath::parse(&values.fill_text(path)) {
        Ok(parsed) => Ok(parsed.query(view).all()),
        // The lesson's own values were linted, so a captured one has an unexpected shape.
        Err(_) if path.contains("{{") => Ok(Vec::new()),
        Err(error) => Err(error).with_context(|| format!("bad path expression {path}")),
    }
}

pub fn exists(path: &str, view: &Value, values: &Values) -> Result<bool> {
    Ok(matches(path, view, values)?.into_iter().any(is_something))
}

fn is_something(value: &Value) -> bool {
    !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty())
}

pub fn observe(step: &Step, view: &Value, values: &Values) -> Result<Observed> {
    let observe_one = |observation: &Observation| {
        let found = matches(&observation.path, view, values)?;
        let value = summarise(&observation.summary, &found, values);
        Ok((observation.key(), value))
    };
    step.observations().iter().map(observe_one).collect()
}

fn summarise(summary: &Summary, found: &[&Value], values: &Values) -> Value {
    let any = |is_match: fn(&str, &str) -> bool, text| {
        let wanted = values.fill_text(text);
        found.iter().any(|value| is_match(&as_text(value), &wanted))
    };
    match (summary, found) {
        (Summary::Mentions(text), _) => any(contains_text, text).into(),
        (Summary::Omits(text), _) => (!any(contains_text, text)).into(),
        (Summary::Equals(text), _) => any(str::eq, text).into(),
        (Summary::Value, []) | (Summary::Invalid, _) => ABSENT.into(),
        (Summary::Value, [one]) | (Summary::Set, [one @ Value::Array(_)]) => {
            cut_to(one, OBSERVED_WEIGHT)
        }
        (Summary::Value | Summary::List | Summary::Set, _) => {
            let mut room = Room(OBSERVED_WEIGHT);
            let copy = |one: &&Value| room.copy(&cut_to(one, OBSERVED_WEIGHT / 2)).ok();
            found.iter().map_while(copy).collect()
        }
        (Summary::Count, _) => found.len().into(),
        (Summary::Distinct, _) => found.iter().collect::<HashSet<_>>().len().into(),
        (Summary::Sum, _) => match found.iter().filter_map(|value| value.as_f64()).sum::<f64>() {
            whole if whole.fract() == 0.0 => (whole as i64).into(),
            sum => sum.into(),
        },
        (Summary::Exists, _) => found.iter().any(|value| is_something(value)).into(),
        (Summary::Unguessable, _) => {
            look_random(&found.iter().map(|value| as_text(value)).collect::<Vec<_>>()).into()
        }
    }
}

/// Ignores letter case, and does not find a number inside a longer one.
pub fn contains_text(text: &str, wanted: &str) -> bool {
    let (text, wanted) = (text.to_lowercase(), wanted.to_lowercase());
    let digit = |c: char| c.is_ascii_digit();
    // An id is no number. Whether it is found must not turn on which characters it drew.
    let is_hexadecimal = wanted.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_id = wanted.len() >= 16 && is_hexadecimal && !wanted.chars().all(digit);
    text.match_indices(&wanted).any(|(start, _)| {
        let runs_in = wanted.starts_with(digit) && text[..start].ends_with(digit);
        let runs_on = wanted.ends_with(digit) && text[start + wanted.len()..].starts_with(digit);
        is_id || (!runs_in && !runs_on)
    })
}

/// Counters and clocks move in a few places only. Random ids differ almost everywhere.
fn look_random(ids: &[String]) -> bool {
    // A few ids show only part of their alphabet, so they get the benefit of the doubt.
    let needed_bits = if ids.len() < 32 { 56.0 } else { 63.5 };
    ids.iter().collect::<HashSet<_>>().len() == ids.len() && varying_bits(ids) >= needed_bits
}

/// How much of the ids differs from one to the next, at most.
pub fn varying_bits(ids: &[String]) -> f64 {
    let longest = ids.iter().map(String::len).max().unwrap_or(0);
    let column = |place| ids.iter().filter_map(move |id| id.as_bytes().get(place));
    let columns = (0..longest).map(|place: usize| column(place).collect::<HashSet<_>>());
    let varying: Vec<_> = columns.filter(|seen| seen.len() > 2).collect();
    let alphabet: HashSet<_> = varying.iter().flatten().collect();
    varying.len() as f64 * (alphabet.len().max(1) as f64).log2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_ids_pass_and_counters_and_clocks_do_not() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let start = rng.u64(1 << 60..1 << 61);
            let mut eight = |make: &mut dyn FnMut(u64, &mut fastrand::Rng) -> String| {
                look_random(&(0..8).map(|n| make(n, &mut rng)).collect::<Vec<_>>())
            };
            assert!(eight(&mut |_, rng| format!("cart_{:032x}", rng.u128(..))));
            assert!(eight(&mut |_, rng| format!("{:016x}", rng.u64(..))));
            assert!(!eight(&mut |n, _| format!("cart-{n}")));
            assert!(!eight(&mut |n, _| format!("{:032x}", start + n)));
            assert!(!eight(&mut |n, rng| (start
                + n * 9_000_000
                + rng.u64(..1_000_000))
            .to_string()));
            assert!(!eight(&mut |_, rng| format!("{:08x}", rng.u32(..))));
        }
    }

    #[test]
    fn thirty_two_ids_tell_64_bits_from_60() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut many = |write: fn(u64) -> String| {
                look_random(&(0..32).map(|_| write(rng.u64(..))).collect::<Vec<_>>())
            };
            assert!(many(|n| format!("{n:x}")));
            assert!(many(|n| n.to_string()));
            assert!(!many(|n| format!("{:015x}", n >> 4)));
        }
    }

    #[test]
    fn a_number_is_not_found_inside_a_longer_one() {
        assert!(contains_text("That is NT$60.", "60"));
        assert!(contains_text("160 or 60", "60"));
        assert!(!contains_text("160 or 601", "60"));
        assert!(contains_text("No BLACK Tea", "black tea"));
    }

    #[test]
    fn an_id_is_found_among_digits() {
        assert!(contains_text("0900f067aa0ba902b701", "00f067aa0ba902b7"));
    }
}
