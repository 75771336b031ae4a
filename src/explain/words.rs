//! Puts an author's JSONPath into words, since a learner has never seen the view that it runs on.

use crate::check::location::{ANY, leading_path, segments, selector};

/// What a filter's signs say, longest first.
const SIGNS: [(&str, &str); 9] = [
    ("==", " is "),
    ("!=", " is not "),
    (">=", " is at least "),
    ("<=", " is at most "),
    ("&&", " and "),
    ("||", " or "),
    (">", " is over "),
    ("<", " is under "),
    ("!", "it is not so that "),
];

/// What stands before a function's first argument, and before its second.
const FUNCTIONS: [(&str, &str, &str); 5] = [
    ("length(", "the length of ", ""),
    ("count(", "the number of ", ""),
    ("value(", "", ""),
    ("search(", "", " contains "),
    ("match(", "", " matches "),
];

/// Names places in the view of one step.
#[derive(Clone, Copy)]
pub struct Namer {
    pub is_client: bool,
}

impl Namer {
    /// Such as "`description` of the tool `brew`".
    pub fn path(self, path: &str) -> String {
        self.segments(&segments(path))
    }

    pub fn segments(self, segments: &[&str]) -> String {
        let keys = segments.iter().flat_map(|segment| {
            // An empty key stands for the step down to any depth.
            let depth = segment.starts_with("..").then_some("");
            depth.into_iter().chain([selector(segment)])
        });
        self.keys(&keys.collect::<Vec<_>>())
    }

    /// The last field of a location, without its owners.
    pub fn field(self, location: &[String]) -> Option<String> {
        let keys: Vec<_> = location.iter().map(String::as_str).collect();
        let last = keys.iter().rposition(|key| is_name(key))?;
        let own = self.own_name(&keys[..last], keys[last]);
        Some(own.map_or(format!("`{}`", keys[last]), str::to_owned))
    }

    fn keys(self, keys: &[&str]) -> String {
        let of = |thing: String, owner: &[&str]| match owner {
            [] | ["result" | "http"] => thing,
            [owner @ .., "http"] => format!("{thing} of {}", self.keys(owner)),
            _ => format!("{thing} of {}", self.keys(owner)),
        };
        match *keys {
            [] if self.is_client => "your client's run".to_owned(),
            [] => "the reply".to_owned(),
            [ref reply @ .., "outcome"] if matches!(reply, [] | ["replies", _]) => self.keys(reply),
            ["received", server] | ["received", server, ANY] => format!("what `{server}` received"),
            ["received", server, pick] => self.pick("request", &format!(" to `{server}`"), pick),
            [ref owner @ .., "http", "challenge", scheme] => {
                of(format!("the `{scheme}` challenge"), owner)
            }
            ["model", request, "results", tool, pick] => {
                let request = self.keys(&["model", request]);
                if is_name(tool) {
                    self.pick("answer", &format!(" to `{tool}` in {request}"), pick)
                } else {
                    self.pick("tool result", &format!(" in {request}"), pick)
                }
            }
            [ref owner @ .., ""] => format!("any part of {}", self.keys(owner)),
            [ref owner @ .., list, pick] if let Some(noun) = entry_noun(owner, list) => {
                let suffix = if list == "model" { " to the model" } else { "" };
                let owner = owner.strip_suffix(&["inputSchema"]).unwrap_or(owner);
                of(self.pick(noun, suffix, pick), owner)
            }
            [ref owner @ .., key] if let Some(words) = self.own_name(owner, key) => {
                of(words.to_owned(), owner)
            }
            [ref owner @ .., key] if is_name(key) => {
                let owner = self.keys(owner);
                match owner
                    .strip_prefix('`')
                    .and_then(|rest| rest.split_once('`'))
                {
                    Some((fields, rest)) => format!("`{fields}.{key}`{rest}"),
                    None => format!("`{key}` in {owner}"),
                }
            }
            [pick] => self.pick("part", &format!(" of {}", self.keys(&[])), pick),
            [ref owner @ .., pick] => self.pick("item", &format!(" of {}", self.keys(owner)), pick),
        }
    }

    /// Some of the things in a list. `suffix` says whose they are.
    fn pick(self, noun: &str, suffix: &str, pick: &str) -> String {
        let plural = noun
            .strip_suffix('y')
            .map_or(format!("{noun}s"), |stem| format!("{stem}ies"));
        match (pick.parse::<i64>(), pick.strip_prefix('?')) {
            (Ok(-1), _) => format!("the last {noun}{suffix}"),
            (Ok(0), _) => format!("the first {noun}{suffix}"),
            (Ok(back @ ..0), _) => format!("{noun} {} from the end{suffix}", -back),
            (Ok(index), _) => format!("{noun} {}{suffix}", index + 1),
            (_, Some(filter)) => format!("the {plural}{suffix} where {}", self.filter(filter)),
            _ if pick == ANY => format!("the {plural}{suffix}"),
            _ if is_name(pick) => format!("the {noun} `{pick}`{suffix}"),
            _ => format!("some of the {plural}{suffix}"),
        }
    }

    /// The words for a key that the view adds, and that is in no message.
    fn own_name(self, owner: &[&str], key: &str) -> Option<&'static str> {
        Some(match (owner, key) {
            ([], "text") if self.is_client => "stdout",
            ([], "json") if self.is_client => "the JSON on stdout",
            ([] | ["replies", _] | ["requests", _, "reply"], _) => match key {
                "outcome" => "the outcome",
                "refused" => "whether it is refused",
                "answered" => "whether a reply came",
                "text" => "the text",
                "json" => "the returned data",
                "handle" => "the id that is given out",
                "result" => "the result",
                "error" => "the error",
                "http" => "the HTTP response",
                "listed" => "the length of the page",
                "elapsed_ms" => "the time taken, in milliseconds",
                "notification" => "the notification",
                "exit" => "the exit status",
                "visits" => "how often the browser was opened",
                "stderr" => "stderr",
                "tools" => "the list of tools",
                "prompts" => "the list of prompts",
                "resources" => "the list of resources",
                "templates" => "the list of templates",
                "eras" => "the eras that the server speaks",
                "findings" | "errors" => "what `workbook diagnose` finds",
                _ => return None,
            },
            ([.., "http"] | ["requests", _] | ["received", _, _], "status") => "the HTTP status",
            ([.., "http"] | ["requests", _] | ["received", _, _], "body") => "the body",
            ([.., "http"], "json") => "the body",
            ([.., "http"], "challenge") => "the challenge in `WWW-Authenticate`",
            (["requests", _] | ["received", _, _], "http") => "the HTTP method",
            (["requests", _] | ["received", _, _], "path") => "the path",
            (["requests", _] | ["received", _, _], "query") => "the query",
            (["requests", _] | ["received", _, _], "form") => "the form",
            (["requests", _], "session") => "the presence of `Mcp-Session-Id`",
            (["requests", _], "reply") => "the reply",
            (["model", _, "results", _, _], "json") => "the JSON",
            (["model", _], "last") => "the last message",
            (["model", _], "system") => "the system prompt",
            (["model", _], "user") => "the user's message",
            (["model", _], "tool_names") => "the tools' names",
            ([.., "tools" | "prompts" | "properties", _], "description") => "the description",
            _ => return None,
        })
    }

    fn filter(self, mut rest: &str) -> String {
        let mut words = String::new();
        // For each open bracket, what a comma says if it is a function's.
        let mut open: Vec<Option<&str>> = Vec::new();
        let mut is_compared = false;
        while let Some(first) = rest.chars().next() {
            let function = FUNCTIONS.iter().find(|(name, ..)| rest.starts_with(name));
            let sign = SIGNS.iter().find(|(sign, _)| rest.starts_with(sign));
            let mut length = first.len_utf8();
            match (first, function, sign) {
                (_, Some((name, before, between)), _) => {
                    (words, length) = (words + before, name.len());
                    open.push(Some(between));
                }
                (.., Some((sign, said))) => {
                    (words, length) = (words + said, sign.len());
                    is_compared = said.starts_with(" is ");
                }
                ('@' | '$', ..) => {
                    let path = leading_path(&rest[1..]);
                    length += path.len();
                    words += &self.operand(first, path);
                    let is_alone = !rest[length..]
                        .trim_start()
                        .starts_with(['=', '!', '<', '>']);
                    if is_alone && !is_compared && !matches!(open.last(), Some(Some(_))) {
                        words += " is there";
                    }
                }
                ('\'' | '"', ..) => {
                    let closes = |&(end, _): &(usize, _)| !rest[..=end].ends_with('\\');
                    let end = rest[1..].match_indices(first).find(closes);
                    let text = &rest[1..=end.map_or(rest.len() - 1, |(end, _)| end)];
                    (words, length) =
                        (format!("{words}\"{text}\""), rest.len().min(text.len() + 2));
                }
                ('(', ..) => {
                    open.push(None);
                    words.push('(');
                }
                (')', ..) => words.extend(open.pop().flatten().is_none().then_some(')')),
                (',', ..) => words += open.last().copied().flatten().unwrap_or(" or "),
                _ => words.extend((!first.is_whitespace() && first != '?').then_some(first)),
            }
            rest = &rest[length..];
        }
        words
    }

    fn operand(self, start: char, path: &str) -> String {
        let path = format!("${path}");
        let keys = segments(&path).into_iter().map(selector);
        match keys.collect::<Vec<_>>()[..] {
            _ if start == '$' => self.path(&path),
            [] => "the value".to_owned(),
            ref keys if keys.iter().all(|key| is_name(key)) => format!("`{}`", keys.join(".")),
            ref keys => {
                let inside = self.keys(&[&["it"], keys].concat());
                inside
                    .replace("`it.", "`")
                    .replace(&format!(" in {}", self.keys(&[])), "")
            }
        }
    }
}

/// What one entry is called, for the lists and maps whose entries have a name of their own.
fn entry_noun(owner: &[&str], list: &str) -> Option<&'static str> {
    let is_top = matches!(
        owner,
        [] | ["replies" | "model", _] | ["requests", _, "reply"]
    );
    Some(match (owner.last().copied(), list) {
        (Some("inputSchema"), "properties") => "argument",
        (Some("http"), "headers") => "header",
        (_, "headers") if matches!(owner, ["requests", _] | ["received", _, _]) => "header",
        (_, "reply_headers") => "response header",
        _ if !is_top && owner != ["result"] => return None,
        (_, "replies") => "reply",
        (_, "requests" | "model") => "request",
        (_, "calls") => "tool call",
        (_, "notifications") => "notification",
        (_, "messages") => "message",
        (_, "lines") => "printed line",
        (_, "tools") => "tool",
        (_, "prompts") => "prompt",
        (_, "resources") => "resource",
        (_, "templates") => "template",
        (_, "results") => "answered tool",
        _ => return None,
    })
}

/// Whether a selector is one key, and not an index, a slice, a union, a wildcard or a filter.
fn is_name(key: &str) -> bool {
    let is_numeric = key
        .chars()
        .all(|c| c.is_ascii_digit() || "-:, ".contains(c));
    !is_numeric
        && key != ANY
        && !key.starts_with('?')
        && !key.contains("',")
        && !key.contains("\",")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::course::Course;

    #[test]
    fn paths_read_as_english() {
        for (path, words) in [
            (
                "$.result.capabilities['tools']",
                "`capabilities.tools` in the result",
            ),
            (
                "$.replies[-1].http.status",
                "the HTTP status of the last reply",
            ),
            (
                "$.tools.brew.inputSchema.properties.cups.type",
                "`type` in the argument `cups` of the tool `brew`",
            ),
            (
                "$[?@.taskId && @.status != 'a && b']",
                "the parts of the reply where `taskId` is there and `status` is not \"a && b\"",
            ),
            (
                "$.json.notes[?search(@, 'tea') || length(@) >= 2]",
                "the items of `notes` in the returned data where the value contains \"tea\" or \
                 the length of the value is at least 2",
            ),
        ] {
            assert_eq!(Namer { is_client: false }.path(path), words);
        }
    }

    #[test]
    fn no_path_of_the_course_keeps_its_syntax() {
        let course = Course::open(None).unwrap();
        for lesson in &course.lessons {
            let values = crate::check::fresh_values(lesson, &mut fastrand::Rng::with_seed(1));
            let values = values.unwrap();
            for one in lesson
                .script
                .steps
                .iter()
                .flat_map(|step| step.observations())
            {
                let words = Namer { is_client: false }.path(&values.fill_text(&one.path));
                for syntax in ["$.", "$[", "@.", "[?", "[*]", "`*`", "&&", "=="] {
                    assert!(!words.contains(syntax), "{}: {words}", one.path);
                }
            }
        }
    }
}
