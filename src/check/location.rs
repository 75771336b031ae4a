//! Where a JSONPath leads in a step's view, however its author spelled it.

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::view::KEYED_LISTS;

/// Keys and indexes from the top of a view. [`ANY`] stands for one that is not known.
pub type Location = Vec<String>;

pub const ANY: &str = "*";

/// `$.a[0]` has the segments `.a` and `[0]`. The path need not be valid, since a captured value
/// of an unexpected shape can spoil one.
pub fn segments(path: &str) -> Vec<&str> {
    let (mut bounds, mut depth, mut quote, mut is_escaped) = (Vec::new(), 0, None, false);
    for (place, c) in path.char_indices() {
        if quote.is_some() {
            quote.take_if(|opening| *opening == c && !is_escaped);
            is_escaped = c == '\\' && !is_escaped;
            continue;
        }
        if depth == 0 && matches!(c, '.' | '[') && !path[..place].ends_with('.') {
            bounds.push(place);
        }
        match c {
            '\'' | '"' => quote = Some(c),
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
    bounds.push(path.len());
    let segment = |pair: &[usize]| path[pair[0]..pair[1]].trim_end();
    bounds.windows(2).map(segment).collect()
}

/// A segment without its dots, brackets and quotes.
pub fn selector(segment: &str) -> &str {
    let bare = segment.trim_start_matches('.');
    let inside = bare.strip_prefix('[').and_then(|s| s.strip_suffix(']'));
    match inside.unwrap_or(bare).trim() {
        filter if filter.starts_with('?') => filter,
        key => key.trim_matches(['\'', '"']),
    }
}

/// The segments that `text` starts with, where it follows an `@` in a filter.
pub fn leading_path(text: &str) -> &str {
    let mut starts = (0..=text.len()).rev().filter_map(|end| text.get(..end));
    let is_path = |start: &&str| JsonPath::parse(&format!("${start}")).is_ok();
    starts.find(is_path).unwrap_or_default()
}

/// Where the segments find a value, and where they would have found one that is missing.
pub fn locate(path: &[&str], view: &Value) -> Vec<Location> {
    locate_from(&Waypoint::default(), path, view)
}

/// How far a path has got. Each query starts at the top, since a filter's `$` means the whole view.
#[derive(Default)]
struct Waypoint {
    location: Location,
    /// Segments that lead to just this place.
    way: String,
    is_missing: bool,
}

impl Waypoint {
    fn query(&self, segments: &str, view: &Value) -> Vec<Self> {
        let path = JsonPath::parse(&format!("${}{segments}", self.way));
        let Some(path) = path.ok().filter(|_| !self.is_missing) else {
            return Vec::new();
        };
        let key = |element: &PathElement| match element {
            PathElement::Name(name) => (*name).to_owned(),
            PathElement::Index(index) => index.to_string(),
        };
        let segment = |element: &PathElement| match element {
            PathElement::Name(name) => format!("[{}]", Value::from(*name)),
            PathElement::Index(index) => format!("[{index}]"),
        };
        let found = path.query_located(view).into_iter();
        found
            .map(|one| Self {
                location: one.location().iter().map(key).collect(),
                way: one.location().iter().map(segment).collect(),
                is_missing: false,
            })
            .collect()
    }

    fn missing<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Self {
        let mut location = self.location.clone();
        location.extend(keys.into_iter().map(String::from));
        Self {
            location,
            way: String::new(),
            is_missing: true,
        }
    }
}

fn locate_from(start: &Waypoint, path: &[&str], view: &Value) -> Vec<Location> {
    let [segment, rest @ ..] = path else {
        return vec![start.location.clone()];
    };
    let (mut found, selector) = (start.query(segment, view), selector(segment));
    let mut locations = Vec::new();
    // A filter that decides the result is about the fields that it tests.
    if selector.starts_with('?') && (rest.is_empty() || found.is_empty()) {
        for tested in selector.split('@').skip(1).map(leading_path) {
            let present = start.query(&format!("[*]{tested}"), view);
            if present.is_empty() {
                let path = format!("${tested}");
                locations.extend(locate_from(&start.missing([ANY]), &segments(&path), view));
            }
            locations.extend(present.into_iter().map(|one| one.location));
        }
    }
    if found.is_empty() {
        let is_open = selector.starts_with('?');
        let key = if is_open { ANY } else { selector };
        let depth = segment.starts_with("..").then_some(ANY).into_iter();
        found.push(start.missing(depth.chain([key])));
    }
    locations.extend(found.iter().flat_map(|one| locate_from(one, rest, view)));
    locations
}

/// A view shows some things twice. This is the one name of each, from the top of its own reply.
pub fn normalise(location: &[String], view: &Value) -> Location {
    let keys: Vec<_> = location.iter().map(String::as_str).collect();
    let index = |key: &str| key.parse().unwrap_or(usize::MAX);
    let (start, rest) = match keys[..] {
        ["replies", reply, ..] => return normalise(&location[2..], &view["replies"][index(reply)]),
        ["result", "structuredContent", ref rest @ ..] => (vec!["json"], rest),
        ["result", "content", _, "text"] => (vec!["text"], &[][..]),
        ["result", list, ref rest @ ..]
            if let Some(&(name, _, key)) = KEYED_LISTS.iter().find(|known| known.1 == list) =>
        {
            let entry = |place| view["result"][list][index(place)][key].as_str();
            match rest {
                [place, rest @ ..] => (vec![name, entry(place).unwrap_or(ANY)], rest),
                [] => (vec![name], rest),
            }
        }
        _ => (Vec::new(), &keys[..]),
    };
    start.iter().chain(rest).map(|&key| key.into()).collect()
}

pub fn value_at<'a>(view: &'a Value, location: &[String]) -> Option<&'a Value> {
    location.iter().try_fold(view, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

/// Whether `location` is `place` or inside it.
pub fn is_within(location: &[String], place: &[impl AsRef<str>]) -> bool {
    place.iter().enumerate().all(|(depth, wanted)| {
        let (key, wanted) = (location.get(depth).map(String::as_str), wanted.as_ref());
        let is_unknown = key == Some(ANY) && depth + 1 < place.len();
        key == Some(wanted) || key.is_some() && wanted == ANY || is_unknown
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_dollar_in_a_filter_means_the_whole_view() {
        let view = json!({ "wanted": 2, "a'\"b": [{ "id": 1, "x": 0 }, { "id": 2, "x": 0 }] });
        let found = |path| locate(&segments(path), &view);
        assert_eq!(
            found("$.*[?@.id == $.wanted].x").last().unwrap(),
            &["a'\"b", "1", "x"]
        );
        assert_eq!(
            found("$.absent[?@.id == $.wanted]")[0],
            ["absent", ANY, "id"]
        );
    }
}
