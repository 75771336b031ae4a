//! Reads a `WWW-Authenticate` header, which may hold several challenges.

/// The parameters of one challenge, by lower-case name.
pub struct Challenge(Vec<(String, String)>);

impl Challenge {
    pub fn bearer(header: &str) -> Option<Self> {
        let (mut bearer, mut is_inside) = (None, false);
        for element in elements(header) {
            let mut rest = element.trim();
            // A challenge begins with a word that no `=` follows.
            let (word, after) = rest.split_at(rest.find([' ', '\t', '=']).unwrap_or(rest.len()));
            if !word.is_empty() && !after.trim_start().starts_with('=') {
                is_inside = word.eq_ignore_ascii_case("bearer") && bearer.is_none();
                bearer = bearer.or(is_inside.then(Vec::new));
                rest = after;
            }
            if is_inside
                && let (Some(parameters), Some((name, value))) = (&mut bearer, rest.split_once('='))
            {
                parameters.push((name.trim().to_lowercase(), unquoted(value.trim())));
            }
        }
        bearer.map(Self)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }
}

/// The parts between the commas that are not in quotes.
fn elements(header: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    header.split(move |c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        c == ',' && !is_quoted
    })
}

fn unquoted(value: &str) -> String {
    let Some(inside) = value.strip_prefix('"') else {
        return value.to_owned();
    };
    let (mut chars, mut text) = (inside.chars(), String::new());
    while let Some(c) = chars.next().filter(|c| *c != '"') {
        text.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bearer_challenge_is_found_in_every_spelling() {
        let scope = |header| Some(Challenge::bearer(header)?.get("scope").map(str::to_owned));
        for header in [
            r#"Bearer scope="a""#,
            r#"bearer realm="x, \"scope=b\"", SCOPE = a"#,
            r#"Basic scope="b", Bearer realm=x,scope="\a", DPoP scope="c""#,
            r#"Negotiate YWJj==, Bearer scope=a"#,
        ] {
            assert_eq!(scope(header), Some(Some("a".to_owned())), "{header}");
        }
        assert_eq!(scope(r#"Bearer, Basic scope="b""#), Some(None));
        assert_eq!(scope(r#"Basic realm="Bearer scope=a""#), None);
    }
}
