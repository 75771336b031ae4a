//! Rules for a reply that arrived whole, and says the wrong thing.

use super::{
    Finding, Severity,
    catalogue::*,
    quoted, shapes, shown, tools,
    transcript::{Transcript, list_of, subject, tool_called, tools_listed},
};
use crate::{
    protocol::{Era, Exchange, VERSION_KEY, header_text, items, legacy_revision, mirrored_headers},
    wire::is_loopback,
};

/// A flood of flawed entries must not become a flood of findings.
const MAX_FINDINGS: usize = 10_000;

const CACHEABLE: [&str; 6] = [
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
];

/// What is wrong with an exchange, whatever its request was meant to find out.
pub fn findings(exchange: &Exchange, transcript: &Transcript) -> Vec<Finding> {
    let revision = transcript.revision(exchange.era);
    let found = [
        notification_response(exchange),
        text_type(exchange),
        version_echo(exchange),
        missing_fields(exchange),
        capability(exchange, transcript),
        origin(exchange, transcript),
        headers(exchange, transcript),
    ];
    found
        .into_iter()
        .flatten()
        .chain(shapes::nulls(exchange, revision))
        .chain(tools::findings(tools_listed(exchange), revision))
        .collect()
}

pub fn all_findings(transcript: &Transcript) -> Vec<Finding> {
    let each = transcript.0.iter();
    each.flat_map(|sent| findings(sent, transcript))
        .take(MAX_FINDINGS)
        .collect()
}

/// For a request that names a method, a tool or a resource that is known not to exist.
pub fn accepted_unknown(exchange: &Exchange) -> Option<Finding> {
    let (era, result) = (exchange.era, exchange.result()?);
    if let Some(tool) = tool_called(exchange) {
        let answer = if result["isError"] == true {
            "a result with `isError`"
        } else {
            "a successful result"
        };
        let seen = format!(
            "There is no tool {}, and calling it got {answer}.",
            quoted(tool)
        );
        return Some(UNKNOWN_TOOL_AS_RESULT.seen(era, seen));
    }
    if exchange.method() == Some("resources/read") {
        let uri = shown(&exchange.request["params"]["uri"]);
        let seen = format!("There is no resource {uri}, and reading it got `\"contents\": []`.");
        // A MUST NOT only since the modern revision.
        let severity = match era {
            Era::Modern => Severity::Error,
            Era::Legacy => Severity::Advice,
        };
        let is_empty = result["contents"].as_array()?.is_empty();
        return is_empty.then(|| EMPTY_CONTENTS.seen(era, seen).rated(severity));
    }
    let seen = format!(
        "There is no method {}, but it got a result.",
        subject(exchange)
    );
    Some(UNKNOWN_METHOD_ACCEPTED.seen(era, seen))
}

fn notification_response(exchange: &Exchange) -> Option<Finding> {
    let response = exchange.http_response.as_ref()?;
    let body = match response.body_bytes {
        _ if !exchange.is_notification() || response.status >= 300 => return None,
        0 if response.status == 202 => return None,
        0 => "",
        _ => " and a body",
    };
    let (subject, status) = (subject(exchange), response.status);
    let seen = format!("The notification {subject} was accepted with status {status}{body}.");
    Some(ANSWERED_NOTIFICATION.seen(exchange.era, seen))
}

fn text_type(exchange: &Exchange) -> Option<Finding> {
    let result = exchange.result()?;
    let said = items(&result["messages"]).map(|message| &message["content"]);
    let blocks = items(&result["content"]).chain(items(&result["contents"]));
    let mut texts = blocks.chain(said).map(|block| &block["text"]);
    let text = texts.find(|text| !text.is_string() && !text.is_null())?;
    let field = quoted(&format!("\"text\": {text}"));
    let seen = format!("The result has {field}, which is not a string.");
    let finding = TEXT_NOT_STRING.seen(exchange.era, seen);
    Some(finding.at(["text"]).at(["json"]).at(["result", "content"]))
}

fn version_echo(exchange: &Exchange) -> Option<Finding> {
    let (era, result) = (exchange.era, exchange.result()?);
    let params = &exchange.request["params"];
    let asked = match era {
        Era::Modern => params["_meta"][VERSION_KEY].as_str()?,
        Era::Legacy => params["protocolVersion"].as_str()?,
    };
    if asked == era.version() || legacy_revision(asked).is_some() {
        return None;
    }
    let seen = match era {
        Era::Modern => format!(
            "{} in the made-up version {asked} got a result.",
            subject(exchange)
        ),
        Era::Legacy if result["protocolVersion"] == asked => {
            format!("`initialize` agreed to {asked}, which is not a legacy version.")
        }
        Era::Legacy => return None,
    };
    let finding = VERSION_ECHO.seen(era, seen);
    Some(finding.at(["result", "protocolVersion"]))
}

fn missing_fields(exchange: &Exchange) -> Option<Finding> {
    let result = exchange.result().filter(|_| exchange.era == Era::Modern)?;
    let kind = result["resultType"].as_str();
    let cached = CACHEABLE.contains(&exchange.method()?) && kind.is_none_or(|is| is == "complete");
    let has_ttl = result["ttlMs"]
        .as_f64()
        .is_some_and(|ttl| ttl >= 0.0 && ttl.fract() == 0.0);
    let has_scope = matches!(result["cacheScope"].as_str(), Some("public" | "private"));
    let fields = [
        ("resultType", kind.is_none()),
        ("ttlMs", cached && !has_ttl),
        ("cacheScope", cached && !has_scope),
    ];
    let missing: Vec<_> = fields
        .into_iter()
        .filter_map(|(name, is_missing)| is_missing.then_some(name))
        .collect();
    let seen = format!(
        "The result of {} has no valid `{}`.",
        subject(exchange),
        missing.join("` or `")
    );
    let finding = (!missing.is_empty()).then(|| MISSING_RESULT_FIELDS.seen(exchange.era, seen))?;
    let locate = |finding: Finding, field| finding.at(["result", field]);
    Some(missing.into_iter().fold(finding, locate))
}

pub fn capability(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let (era, list) = (exchange.era, list_of(exchange)?);
    if transcript.declares(era, list)? {
        let seen = format!("`capabilities` has `{list}`, but `{list}/list` is error -32601.");
        return (exchange.error_code()? == -32601)
            .then(|| UNSERVED_CAPABILITY.seen(era, seen).one_of_many());
    }
    let first = items(&exchange.result()?[list]).next()?;
    let seen = format!(
        "`{list}/list` gives {}, but `capabilities` has no `{list}` object.",
        shown(&first["name"])
    );
    Some(UNDECLARED_CAPABILITY.seen(era, seen).one_of_many())
}

fn origin(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let is_local = |url: &str| url.parse().is_ok_and(|url| is_loopback(&url));
    let (origin, status) = (exchange.request_header("origin")?, exchange.status()?);
    // Older revisions demand a refusal, and do not say which.
    let refused =
        status == 403 || status >= 400 && transcript.revision(exchange.era) < Era::Legacy.version();
    // Which origins a public server should allow is its owner's business.
    if refused
        || status == 429
        || is_local(origin)
        || !is_local(&exchange.http_request.as_ref()?.url)
    {
        return None;
    }
    let seen = format!("A request with `Origin: {origin}` got status {status}, not 403.");
    Some(ORIGIN_UNCHECKED.seen(exchange.era, seen))
}

pub(super) fn headers(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let lie = false_header(exchange)?;
    let error = exchange.reply.as_ref().map(|reply| &reply["error"]);
    // An error shows that the body was acted on, if the honest request got the very same one.
    let same_error = |honest: &&Exchange| {
        honest.request["params"] == exchange.request["params"]
            && false_header(honest).is_none()
            && honest.reply.as_ref().map(|reply| &reply["error"]) == error
    };
    let is_unknown = matches!(exchange.error_code(), Some(-32602));
    let accepted = exchange.result().is_some() || is_unknown && transcript.0.iter().any(same_error);
    let seen = format!("{} was not refused for having {lie}.", subject(exchange));
    accepted.then(|| HEADERS_UNCHECKED.seen(exchange.era, seen).one_of_many())
}

/// How a modern request's headers disagree with its body, if they do.
pub(super) fn false_header(exchange: &Exchange) -> Option<String> {
    exchange.http_request.as_ref()?;
    exchange.request["params"]["_meta"].get(VERSION_KEY)?;
    let mut honest = mirrored_headers(&exchange.request).into_iter();
    honest.find_map(|(name, truth)| match exchange.request_header(name) {
        None => Some(format!("no `{name}` header")),
        Some(sent) if header_text(sent) == header_text(&truth) => None,
        Some(sent) => Some(format!("the false header `{name}: {sent}`")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{HttpRequest, HttpResponse};

    #[test]
    fn origin_is_judged_only_on_loopback_and_only_if_foreign() {
        let judged = |url: &str, from: &str| {
            let exchange = Exchange {
                http_request: Some(HttpRequest {
                    url: url.to_owned(),
                    headers: [("origin".to_owned(), from.to_owned())].into(),
                    ..HttpRequest::default()
                }),
                http_response: Some(HttpResponse {
                    status: 200,
                    ..HttpResponse::default()
                }),
                ..Exchange::default()
            };
            origin(&exchange, &Transcript(Vec::new())).is_some()
        };
        assert!(judged("http://127.0.0.1:1/mcp", "https://a.example"));
        assert!(judged("http://[::1]:1/mcp", "http://localhost.a.example"));
        assert!(!judged("http://127.0.0.1:1/mcp", "http://localhost:2"));
        assert!(!judged("https://shop.example/mcp", "https://a.example"));
    }
}
