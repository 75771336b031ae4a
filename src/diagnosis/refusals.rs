//! Which refusal a request has to get, where the request alone shows that it must be refused.

use super::{
    Finding, Severity,
    catalogue::*,
    replies,
    transcript::{Transcript, answer, is_turned_away, subject},
};
use crate::{
    protocol::{
        CLIENT_CAPABILITIES_KEY, Era, Exchange, VERSION_KEY, legacy_revision,
        results::UNSUPPORTED_VERSION,
    },
    wire::is_loopback,
};

const HEADER_MISMATCH: i64 = -32020;
const BAD_VERSION: i64 = -32022;
pub const INVALID_PARAMS: i64 = -32602;
pub const NO_SUCH_METHOD: i64 = -32601;

/// The answer that a request is owed.
pub struct Owed {
    /// The request, as the start of a sentence.
    pub request: String,
    /// It counts only on HTTP.
    pub status: Option<u16>,
    pub code: Option<i64>,
    /// Of the specification.
    pub section: &'static str,
}

impl Owed {
    /// An error where the specification says MUST, and advice where it says SHOULD.
    pub fn judge(self, exchange: &Exchange, severity: Severity) -> Option<Finding> {
        let status = self.status.filter(|_| exchange.http_request.is_some());
        let is_right = status.is_none_or(|status| exchange.status() == Some(status))
            && self
                .code
                .is_none_or(|code| exchange.error_code() == Some(code));
        let got = answer(exchange).filter(|_| !is_right)?;
        let parts = [
            status.map(|status| format!("HTTP {status}")),
            self.code.map(|code| format!("error {code}")),
        ];
        let owed = Vec::from_iter(parts.into_iter().flatten()).join(" with ");
        let (mistake, verb) = match severity {
            Severity::Error => (WRONG_REFUSAL, "must"),
            Severity::Advice => (UNUSUAL_REFUSAL, "should"),
        };
        let seen = format!("{} got {got}. It {verb} get {owed}.", self.request);
        Some(
            mistake
                .seen(exchange.era, seen)
                .citing(self.section)
                .one_of_many(),
        )
    }
}

pub fn finding(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    if exchange.status() == Some(401)
        && exchange
            .response_header("www-authenticate")
            .is_none_or(str::is_empty)
    {
        let seen = "The server answered 401 with no `WWW-Authenticate` header.";
        return Some(MISSING_CHALLENGE.seen(exchange.era, seen));
    }
    if is_turned_away(exchange)
        || exchange.is_notification()
        || exchange.request_header("origin").is_some()
    {
        return None;
    }
    match exchange.era {
        Era::Modern if let Some(lie) = replies::false_header(exchange) => {
            false_header(exchange, transcript, &lie)
        }
        Era::Modern => version(exchange)
            .or_else(|| capabilities(exchange))
            .or_else(|| encoded_name(exchange))
            .or_else(|| unserved_method(exchange))
            .or_else(|| reserved_code(exchange)),
        Era::Legacy => version_header(exchange, transcript),
    }
}

fn false_header(exchange: &Exchange, transcript: &Transcript, lie: &str) -> Option<Finding> {
    let url = exchange.http_request.as_ref()?.url.parse().ok()?;
    // Without the header, a server may take the request for one of 2025-03-26.
    let version = exchange.request_header("mcp-protocol-version")?;
    let has_two_faults = match exchange.error_code() {
        Some(BAD_VERSION) => version != Era::Modern.version() || asked_version(exchange).is_some(),
        Some(NO_SUCH_METHOD) => exchange.method() != Some("server/discover"),
        _ => false,
    };
    // A gateway need not answer in JSON-RPC.
    let is_gateway =
        exchange.reply.is_none() && !is_loopback(&url) && matches!(exchange.status()?, 400..=499);
    if has_two_faults || is_gateway || replies::headers(exchange, transcript).is_some() {
        return None;
    }
    let owed = Owed {
        request: format!("{} with {lie}", subject(exchange)),
        status: Some(400),
        code: Some(HEADER_MISMATCH),
        section: "basic/transports/streamable-http#server-validation",
    };
    owed.judge(exchange, Severity::Error)
}

/// The version in a request's `_meta`, if it is of no revision.
fn asked_version(exchange: &Exchange) -> Option<&str> {
    let asked = exchange.request["params"]["_meta"][VERSION_KEY].as_str()?;
    (asked != Era::Modern.version() && legacy_revision(asked).is_none()).then_some(asked)
}

fn version(exchange: &Exchange) -> Option<Finding> {
    // A result is `version-echo`.
    let asked = asked_version(exchange).filter(|_| exchange.result().is_none())?;
    let request = format!("{} in the made-up version {asked}", subject(exchange));
    let section = "basic/versioning#protocol-version-negotiation";
    let incomplete = || {
        let error = &exchange.reply.as_ref()?["error"];
        UNSUPPORTED_VERSION
            .misfits(error, Era::Modern.version())
            .first()?;
        let seen = format!(
            "{request} got error {BAD_VERSION}, but its `data` must have the list `supported` and \
             the string `requested`."
        );
        Some(
            WRONG_REFUSAL
                .seen(exchange.era, seen)
                .citing(section)
                .one_of_many(),
        )
    };
    let owed = Owed {
        request: request.clone(),
        status: Some(400),
        code: Some(BAD_VERSION),
        section,
    };
    owed.judge(exchange, Severity::Error).or_else(incomplete)
}

fn capabilities(exchange: &Exchange) -> Option<Finding> {
    let meta = &exchange.request["params"]["_meta"];
    if meta[VERSION_KEY] != Era::Modern.version() || meta.get(CLIENT_CAPABILITIES_KEY).is_some() {
        return None;
    }
    let owed = Owed {
        request: format!(
            "{} without the client's capabilities in its `_meta`",
            subject(exchange)
        ),
        status: Some(400),
        code: Some(INVALID_PARAMS),
        section: "basic/index#_meta",
    };
    owed.judge(exchange, Severity::Error)
}

/// With arguments, an `Mcp-Param` header could be the one that differs.
fn encoded_name(exchange: &Exchange) -> Option<Finding> {
    let has_arguments = exchange.request["params"]["arguments"]
        .as_object()
        .is_some_and(|all| !all.is_empty());
    let is_encoded = exchange
        .request_header("mcp-name")?
        .starts_with("=?base64?");
    let seen = format!(
        "{} with a true `Mcp-Name` in the base64 form got error {HEADER_MISMATCH}. The header \
         must be decoded before it is compared.",
        subject(exchange)
    );
    let finding = WRONG_REFUSAL.seen(exchange.era, seen).one_of_many();
    (is_encoded && !has_arguments && exchange.error_code()? == HEADER_MISMATCH)
        .then(|| finding.citing("basic/transports/streamable-http#value-encoding"))
}

fn unserved_method(exchange: &Exchange) -> Option<Finding> {
    let owed = Owed {
        request: "A method that the server does not have".to_owned(),
        status: Some(404),
        code: exchange.error_code().filter(|code| *code == NO_SUCH_METHOD),
        section: "basic/transports/streamable-http#protocol-version-header",
    };
    // A stream's status has gone out before its handler finds that it has no such method.
    let is_streamed = exchange.http_response.as_ref()?.is_event_stream();
    (owed.code.is_some() && !is_streamed).then(|| owed.judge(exchange, Severity::Error))?
}

fn reserved_code(exchange: &Exchange) -> Option<Finding> {
    let code = exchange.error_code()?;
    let why = match code {
        -32002 => "which the modern revision has replaced with -32602",
        -32099..=-32023 => "which is in the range that the specification keeps for itself",
        _ => return None,
    };
    let seen = format!("{} got error {code}, {why}.", subject(exchange));
    Some(WRONG_REFUSAL.seen(exchange.era, seen).one_of_many())
}

fn version_header(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let sent = exchange.request_header("mcp-protocol-version")?;
    let agreed = &transcript.introduction(exchange.era)?["protocolVersion"];
    let is_made_up =
        legacy_revision(sent).is_none() && sent != Era::Modern.version() && agreed != sent;
    // The header came with 2025-06-18.
    if !is_made_up || transcript.revision(exchange.era) < "2025-06-18" {
        return None;
    }
    let owed = Owed {
        request: format!(
            "{} with the made-up `MCP-Protocol-Version: {sent}`",
            subject(exchange)
        ),
        status: Some(400),
        code: None,
        section: "basic/transports#protocol-version-header",
    };
    owed.judge(exchange, Severity::Error)
}
