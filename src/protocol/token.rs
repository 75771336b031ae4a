//! Finds JSON Web Tokens in text, and reads them without verifying anything.

use std::ops::Range;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::Serialize;
use serde_json::Value;

/// `{"` in base64, with which a token's header and claims both begin.
const OBJECT_START: &str = "eyJ";
/// A longer header or set of claims is not read.
const LONGEST_PART: usize = 8192;

/// What a token says. Without the signature it opens nothing.
#[derive(Debug, Clone, Serialize)]
pub struct TokenContents {
    pub header: Value,
    pub claims: Value,
}

impl TokenContents {
    pub fn of_first_in(text: &str) -> Option<Box<Self>> {
        let mut parts = text[jwt_spans(text).next()?].split('.').map(|part| {
            let json = URL_SAFE_NO_PAD.decode(part).ok();
            serde_json::from_slice(&json.filter(|json| json.len() <= LONGEST_PART)?).ok()
        });
        Some(Box::new(Self {
            header: parts.next()??,
            claims: parts.next()??,
        }))
    }
}

/// Where each token is, even one that is unsigned or cut short.
pub fn jwt_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let end_of_part = |from: usize| {
        let is_outside = |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_';
        text[from..]
            .find(is_outside)
            .map_or(text.len(), |length| from + length)
    };
    let mut searched = 0;
    std::iter::from_fn(move || {
        loop {
            let start = searched + text[searched..].find(OBJECT_START)?;
            searched = end_of_part(start);
            let rest = text[searched..].strip_prefix('.');
            if rest.is_some_and(|claims| claims.starts_with(OBJECT_START)) {
                searched = end_of_part(searched + 1);
                if text[searched..].starts_with('.') {
                    searched = end_of_part(searched + 1);
                }
                return Some(start..searched);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_found_signed_unsigned_or_cut_short() {
        let [header, claims] =
            [r#"{"alg":"none"}"#, r#"{"sub":"紅"}"#].map(|part| URL_SAFE_NO_PAD.encode(part));
        let tokens = [
            format!("{header}.{claims}.c2-ln_"),
            format!("{header}.{claims}."),
            format!("{header}.{}", &claims[..6]),
        ];
        let text = format!("é{}. {header}, ?t={}&{}…", tokens[0], tokens[1], tokens[2]);
        let found: Vec<_> = jwt_spans(&text).map(|span| &text[span]).collect();
        assert_eq!(found, tokens);
        let contents = TokenContents::of_first_in(&text).unwrap();
        assert_eq!(contents.claims, json!({ "sub": "紅" }));
    }
}
