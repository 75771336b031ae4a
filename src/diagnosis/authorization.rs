//! Judges a protected server's challenge and its protected-resource metadata.

use reqwest::Url;
use serde::Serialize;
use serde_json::Value;

use super::{
    Finding, Severity,
    catalogue::*,
    challenge, quoted,
    refusals::Owed,
    shortened, shown,
    transcript::{answer, subject},
};
use crate::{
    protocol::{Exchange, as_text, items},
    wire::{Endpoint, is_loopback},
};

/// Of a challenge or an address on the screen.
const LONGEST_SHOWN: usize = 600;
const SHOWN_ENTRIES: usize = 50;

/// What a client without a good token was told. Nothing in it is hidden yet.
pub struct AccessRecord {
    pub endpoint: Endpoint,
    pub refusal: Exchange,
    /// The opening request, with a token that was made up.
    pub forged: Option<Exchange>,
    pub metadata: MetadataLookup,
}

pub enum MetadataLookup {
    /// The challenge names none, and the well-known addresses have none.
    Absent,
    NotUrl(String),
    /// On another origin, which the user did not name.
    Elsewhere(String),
    Fetched(Box<Exchange>),
}

/// How a host would sign in.
#[derive(Debug, Clone, Default, Serialize)]
pub struct SignIn {
    pub challenge: Option<String>,
    /// Its address.
    pub metadata: Option<String>,
    pub authorization_servers: Vec<String>,
    pub scopes: Vec<String>,
}

#[derive(Default)]
pub struct AccessVerdict {
    pub sign_in: SignIn,
    pub findings: Vec<Finding>,
    pub gaps: Vec<String>,
}

/// A `Host` header of the user's names the server too.
pub fn is_own_origin(endpoint: &Endpoint, url: &Url) -> bool {
    let is_named = |host: &String| url.authority().eq_ignore_ascii_case(host);
    url.origin() == endpoint.url.origin() || endpoint.headers.get("host").is_some_and(is_named)
}

impl AccessRecord {
    pub fn verdict(&self) -> AccessVerdict {
        let (mut verdict, era) = (AccessVerdict::default(), self.refusal.era);
        let header = self
            .refusal
            .response_header("www-authenticate")
            .filter(|header| !header.is_empty());
        verdict.sign_in.challenge = header.map(|header| self.show(header));
        verdict.findings.extend(self.challenge(header));
        verdict
            .findings
            .extend(self.forged.as_ref().and_then(forged_token));
        match &self.metadata {
            MetadataLookup::Absent
                if let Some(header) = header.filter(|header| !challenge::is_garbled(header)) =>
            {
                let seen = match challenge::bearer(header) {
                    Some(_) => {
                        "The challenge has no `resource_metadata`, and neither well-known address has the document."
                    }
                    None => "The challenge is not for a `Bearer` token.",
                };
                verdict.findings.push(NO_SIGN_IN.seen(era, seen));
            }
            MetadataLookup::Absent => {}
            MetadataLookup::NotUrl(text) => {
                let seen = format!(
                    "The challenge's `resource_metadata` is {}, which is not a full URL.",
                    quoted(text)
                );
                let fix = "Give the document's whole address, with its scheme and host.";
                verdict
                    .findings
                    .push(RESOURCE_METADATA.seen(era, seen).with_fix(fix));
            }
            MetadataLookup::Elsewhere(url) => {
                let url = self.show(url);
                verdict.gaps.push(format!(
                    "The metadata at {url} is on another origin than --url, so it was not fetched."
                ));
                verdict.sign_in.metadata = Some(url);
            }
            MetadataLookup::Fetched(got) => self.document(got, &mut verdict),
        }
        for finding in &mut verdict.findings {
            finding.hide(&self.endpoint.secrets);
        }
        verdict
    }

    fn show(&self, text: &str) -> String {
        shortened(&self.endpoint.secrets.hide(text), LONGEST_SHOWN)
    }

    fn challenge(&self, header: Option<&str>) -> Option<Finding> {
        let refusal = &self.refusal;
        match (refusal.status()?, header) {
            (401, None) => Some(MISSING_CHALLENGE.seen(
                refusal.era,
                "The server answered 401 with no `WWW-Authenticate` header.",
            )),
            (_, Some(header)) if challenge::is_garbled(header) => {
                let seen = "The challenge in `WWW-Authenticate` breaks HTTP's grammar.";
                let fix = "Put each value in double quotes, and a comma between the parameters.";
                Some(MISSING_CHALLENGE.seen(refusal.era, seen).with_fix(fix))
            }
            (401 | 429, _) => None,
            (403, Some(header)) if header.contains("insufficient_scope") => None,
            _ => {
                let owed = Owed {
                    request: format!("{} without a good token", subject(refusal)),
                    status: Some(401),
                    code: None,
                    section: "basic/authorization#error-handling",
                };
                // The status is a MUST only for a server that follows MCP's authorization.
                let follows = !matches!(self.metadata, MetadataLookup::Absent);
                owed.judge(
                    refusal,
                    if follows {
                        Severity::Error
                    } else {
                        Severity::Advice
                    },
                )
            }
        }
    }

    fn document(&self, got: &Exchange, verdict: &mut AccessVerdict) {
        let url = self.show(got.http_request.as_ref().map_or("", |sent| &sent.url));
        verdict.sign_in.metadata = Some(url.clone());
        let mut flaw = |words: &str, severity| {
            let finding = RESOURCE_METADATA.seen(
                self.refusal.era,
                format!("The protected-resource metadata {words}."),
            );
            verdict.findings.push(finding.rated(severity).one_of_many());
        };
        let Some(response) = got.http_response.as_ref().filter(|_| got.is_finished()) else {
            return verdict
                .gaps
                .push(format!("The metadata at {url} did not come."));
        };
        let document = match response.status {
            status @ (300..=399 | 429) => {
                return verdict.gaps.push(format!(
                    "The metadata at {url} got HTTP {status}, and was not followed further."
                ));
            }
            200 if response.body_bytes > response.body.len() => {
                return verdict.gaps.push(format!(
                    "The metadata at {url} is over the limit of 16 KiB."
                ));
            }
            200 => serde_json::from_slice::<Value>(&response.body).unwrap_or_default(),
            status => {
                return flaw(
                    &format!("that the challenge names got HTTP {status}"),
                    Severity::Error,
                );
            }
        };
        if !document.is_object() {
            return flaw("is not a JSON object", Severity::Error);
        }
        if response.content_type() != "application/json" {
            flaw("is not sent as `application/json`", Severity::Error);
        }
        if let Some((words, severity)) = self.resource(&document["resource"]) {
            flaw(&words, severity);
        }
        let (servers, scopes) = (
            &document["authorization_servers"],
            &document["scopes_supported"],
        );
        if items(servers).next().is_none() {
            flaw(
                "has no list of `authorization_servers` with an issuer in it",
                Severity::Error,
            );
        }
        for issuer in items(servers).filter(|issuer| !is_issuer(issuer)) {
            flaw(
                &format!(
                    "names the authorization server {}, which is not an HTTPS URL",
                    shown(issuer)
                ),
                Severity::Error,
            );
        }
        let is_list = scopes.is_array() && items(scopes).all(Value::is_string);
        if document.get("scopes_supported").is_some() && !is_list {
            flaw(
                "has `scopes_supported` that is not a list of strings",
                Severity::Error,
            );
        }
        if items(scopes).any(|scope| scope == "offline_access") {
            flaw(
                "has `offline_access` in `scopes_supported`, which is no scope of a resource and should be left out",
                Severity::Advice,
            );
        }
        let listed = |list| {
            items(list)
                .take(SHOWN_ENTRIES)
                .map(|one| self.show(&as_text(one)))
                .collect()
        };
        (
            verdict.sign_in.authorization_servers,
            verdict.sign_in.scopes,
        ) = (listed(servers), listed(scopes));
    }

    /// Hosts take the server's own URL, or one that it lies under.
    fn resource(&self, resource: &Value) -> Option<(String, Severity)> {
        let url = resource.as_str().and_then(|text| Url::parse(text).ok());
        let Some(url) = url.filter(|url| url.has_host() && url.fragment().is_none()) else {
            let words = "has no `resource` that is a full URL with no fragment";
            return Some((words.to_owned(), Severity::Error));
        };
        let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        let own = &self.endpoint.url;
        let is_above = folder(own).starts_with(&folder(&url));
        if is_above && is_own_origin(&self.endpoint, &url) {
            return None;
        }
        let words = format!(
            "is for {}, and the server was reached at {}{}",
            shown(resource),
            own.origin().ascii_serialization(),
            own.path()
        );
        // A server that is tried on its own machine may be known by a public name.
        let is_behind_proxy = is_loopback(own) && !is_loopback(&url);
        Some((
            words,
            if is_behind_proxy {
                Severity::Advice
            } else {
                Severity::Error
            },
        ))
    }
}

/// Plain HTTP will do on the user's own machine.
fn is_issuer(issuer: &Value) -> bool {
    let url = issuer.as_str().and_then(|text| Url::parse(text).ok());
    url.is_some_and(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url))
}

fn forged_token(exchange: &Exchange) -> Option<Finding> {
    let request = format!("{} with a made-up token", subject(exchange));
    match exchange.status()? {
        200..=299 => {
            let seen = format!("{request} was let in: it got {}.", answer(exchange)?);
            Some(TOKEN_UNCHECKED.seen(exchange.era, seen))
        }
        401 if exchange.response_header("www-authenticate").is_none() => {
            let seen = format!("{request} got 401 with no `WWW-Authenticate` header.");
            Some(MISSING_CHALLENGE.seen(exchange.era, seen))
        }
        429 => None,
        _ => {
            let section = "basic/authorization#token-handling";
            Owed {
                request,
                status: Some(401),
                code: None,
                section,
            }
            .judge(exchange, Severity::Error)
        }
    }
}
