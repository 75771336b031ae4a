//! The rules that need to know why the probe sent a request.

use super::{
    Finding, Severity,
    catalogue::*,
    refusals::{INVALID_PARAMS, NO_SUCH_METHOD, Owed},
    replies, shown,
    transcript::{Transcript, answer, is_turned_away, list_of, subject},
};
use crate::protocol::{Era, Exchange, List, items};

const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A page of a list.
    Page,
    /// What the handshake ends with, or a request that every server answers.
    Routine,
    /// A routine request, with an id that is not a positive number.
    OddId,
    /// A resource or a prompt that is listed.
    Sample,
    /// A method, a tool or a resource that does not exist.
    UnknownName,
    Listen,
    /// The GET of a legacy stream.
    Stream,
    /// A request in a session that the server has agreed to end.
    EndedSession,
}

impl Purpose {
    pub fn judge(self, exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
        match self {
            _ if is_turned_away(exchange) => None,
            Self::Page => page(exchange, transcript),
            Self::Routine => routine(exchange),
            Self::OddId => odd_id(exchange, transcript),
            Self::Sample => sample(exchange),
            Self::UnknownName => unknown_name(exchange, transcript),
            Self::Listen => listen(exchange),
            Self::Stream => stream(exchange),
            Self::EndedSession => {
                let owed = Owed {
                    request: "A request in a session that has ended".to_owned(),
                    status: Some(404),
                    code: None,
                    section: "basic/transports#session-management",
                };
                owed.judge(exchange, Severity::Error)
            }
        }
    }
}

/// What a request got in place of being served.
fn failure(exchange: &Exchange) -> Option<String> {
    let has_failed = exchange.error_code().is_some() || exchange.status() >= Some(300);
    answer(exchange).filter(|_| has_failed)
}

fn page(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let is_later = exchange.request["params"].get("cursor").is_some();
    let is_owed = transcript.declares(exchange.era, list_of(exchange).unwrap_or("resources"))?;
    if let Some(result) = exchange.result() {
        let first = transcript
            .0
            .iter()
            .find(|sent| sent.method() == exchange.method())?
            .result()?;
        let (scope, earlier) = (
            result["cacheScope"].as_str()?,
            first["cacheScope"].as_str()?,
        );
        let seen = format!(
            "The pages of {} differ in their `cacheScope`, which must be the same on all.",
            subject(exchange)
        );
        return (exchange.era == Era::Modern && scope != earlier).then(|| {
            RESULT_SHAPE
                .seen(exchange.era, seen)
                .citing("server/utilities/caching#interaction-with-pagination")
                .one_of_many()
        });
    }
    // That code is `unserved-capability`, and a server need not have templates.
    if !is_owed || exchange.error_code() == Some(NO_SUCH_METHOD) {
        return None;
    }
    let page = if is_later {
        ", with the cursor that the server gave,"
    } else {
        ""
    };
    let seen = format!("{}{page} got {}.", subject(exchange), failure(exchange)?);
    Some(LIST_FAILED.seen(exchange.era, seen).one_of_many())
}

fn routine(exchange: &Exchange) -> Option<Finding> {
    let mistake = match exchange.method()? {
        "ping" => PING_REFUSED,
        "server/discover" => OPENING_REFUSED,
        // A reply to it on stdio is `answered-notification`.
        "notifications/initialized" if exchange.status()? >= 300 => OPENING_REFUSED,
        _ => return None,
    };
    let seen = format!("{} got {}.", subject(exchange), failure(exchange)?);
    Some(mistake.seen(exchange.era, seen))
}

fn odd_id(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let got = failure(exchange)?;
    let mut same = transcript
        .0
        .iter()
        .filter(|sent| sent.method() == exchange.method());
    let seen = format!(
        "{} with the id {} got {got}.",
        subject(exchange),
        exchange.request["id"]
    );
    same.next()?
        .result()
        .map(|_| ID_MISMATCH.seen(exchange.era, seen))
}

fn sample(exchange: &Exchange) -> Option<Finding> {
    let params = &exchange.request["params"];
    let name = shown(params.get("uri").unwrap_or(&params["name"]));
    let seen = format!(
        "{name} is listed, but {} of it got {}.",
        subject(exchange),
        failure(exchange)?
    );
    let mistake = match exchange.error_code() {
        Some(NO_SUCH_METHOD) => UNSERVED_CAPABILITY
            .seen(exchange.era, seen)
            .with_fix("Answer that method, or stop declaring the capability."),
        _ => LISTED_BUT_REFUSED.seen(exchange.era, seen).one_of_many(),
    };
    Some(mistake)
}

fn unknown_name(exchange: &Exchange, transcript: &Transcript) -> Option<Finding> {
    let is_modern = exchange.era == Era::Modern;
    let is_tool_error = exchange
        .result()
        .is_some_and(|result| result["isError"] == true);
    if let Some(accepted) = replies::accepted_unknown(exchange) {
        // It is what most SDKs do, and the model is still told.
        let is_minor = is_tool_error && accepted.is(&UNKNOWN_TOOL_AS_RESULT);
        return Some(Finding {
            is_minor,
            ..accepted
        });
    }
    let (request, status, code, section) = match exchange.method()? {
        "tools/call" => (
            "A tool that does not exist",
            None,
            INVALID_PARAMS,
            "server/tools#error-handling",
        ),
        "resources/read" if exchange.result().is_some() && takes_any_uri(transcript) => {
            return None;
        }
        "resources/read" => {
            // Servers of both eras answer both with the modern code.
            let is_modern_code = is_modern || exchange.error_code() == Some(INVALID_PARAMS);
            let code = if is_modern_code {
                INVALID_PARAMS
            } else {
                -32002
            };
            (
                "A resource that does not exist",
                None,
                code,
                "server/resources#error-handling",
            )
        }
        _ => (
            "A method that the server does not have",
            is_modern.then_some(404),
            NO_SUCH_METHOD,
            "basic/index#error-responses",
        ),
    };
    let is_must = is_modern && exchange.method() != Some("tools/call");
    let severity = if is_must {
        Severity::Error
    } else {
        Severity::Advice
    };
    let owed = Owed {
        request: request.to_owned(),
        status,
        code: Some(code),
        section,
    };
    // An error with another code still tells a host that the request failed.
    let is_minor = !is_must && exchange.error_code().is_some() && exchange.status() < Some(500);
    Some(Finding {
        is_minor,
        ..owed.judge(exchange, severity)?
    })
}

/// Whether a template leaves even the scheme open, so that a made-up URI may be a resource.
fn takes_any_uri(transcript: &Transcript) -> bool {
    let pages = transcript.0.iter().filter_map(|sent| sent.result());
    let templates = pages.flat_map(|page| items(&page[List::Templates.key()]));
    templates
        .filter_map(|one| List::Templates.name(one))
        .any(|template| template.starts_with('{'))
}

fn listen(exchange: &Exchange) -> Option<Finding> {
    if let Some(got) = failure(exchange) {
        let seen = format!("`listChanged` is declared, but `subscriptions/listen` got {got}.");
        return Some(LISTED_BUT_REFUSED.seen(exchange.era, seen).one_of_many());
    }
    let seen = match exchange.notifications.first() {
        None => "`subscriptions/listen` was not acknowledged.".to_owned(),
        Some(first) if first["method"] != "notifications/subscriptions/acknowledged" => {
            format!(
                "The first message of a subscription is {}.",
                shown(&first["method"])
            )
        }
        Some(first) if first["params"]["_meta"][SUBSCRIPTION_KEY] == exchange.request["id"] => {
            return None;
        }
        Some(_) => {
            "The acknowledgment of a subscription does not have the request's id.".to_owned()
        }
    };
    Some(UNACKNOWLEDGED_SUBSCRIPTION.seen(exchange.era, seen))
}

fn stream(exchange: &Exchange) -> Option<Finding> {
    let finding = match &exchange.http_response {
        None => UNUSUAL_REFUSAL.seen(exchange.era, "A GET for a stream got no response in time. It should get its headers at once, or HTTP 405."),
        Some(head) if head.status == 405 || head.status == 200 && head.is_event_stream() => return None,
        Some(head) => {
            let seen = format!("A GET for a stream got HTTP {} and no stream. It must get a `text/event-stream`, or HTTP 405.", head.status);
            WRONG_REFUSAL.seen(exchange.era, seen)
        }
    };
    Some(
        finding
            .citing("basic/transports#listening-for-messages-from-the-server")
            .one_of_many(),
    )
}
