//! Reads a `WWW-Authenticate` header, which may hold several challenges.

use http_auth::{ChallengeRef, parse_challenges};

pub fn bearer(header: &str) -> Option<ChallengeRef<'_>> {
    let mut all = parse_challenges(header).ok()?.into_iter();
    all.find(|one| one.scheme.eq_ignore_ascii_case("bearer"))
}

/// Whether it is meant as a `Bearer` challenge, and breaks HTTP's grammar.
pub fn is_garbled(header: &str) -> bool {
    header.to_lowercase().starts_with("bearer") && parse_challenges(header).is_err()
}

pub fn resource_metadata(header: &str) -> Option<String> {
    let mut parameters = bearer(header)?.params.into_iter();
    let named = parameters.find(|(name, _)| name.eq_ignore_ascii_case("resource_metadata"));
    named.map(|(_, url)| url.to_unescaped())
}
