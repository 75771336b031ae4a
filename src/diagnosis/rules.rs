//! Every rule that one exchange can break, whoever sent its request. `diagnose` and `repl` apply
//! them. A check applies only [`replies`], which are the ones that the course teaches.

use serde_json::Value;

use super::{
    Finding,
    catalogue::*,
    hosts, quoted, refusals, replies, schemas, shapes, shown, tools,
    transcript::{Transcript, list_of, subject, tools_listed},
};
use crate::protocol::{CLIENT_CAPABILITIES_KEY, Era, Exchange, VERSION_KEY, legacy_revision};

pub use super::{hosts::of_whole_list, schemas::output};

const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";

/// The exchange has to be whole, since one that is cut to size lacks fields.
pub fn findings(exchange: &Exchange, transcript: &Transcript) -> Vec<Finding> {
    let (era, revision) = (exchange.era, transcript.revision(exchange.era));
    // A request with no version in it is not a modern one, whatever came before it.
    let has_version = exchange.request["params"]["_meta"]
        .get(VERSION_KEY)
        .is_some();
    if era == Era::Modern && !has_version && !exchange.is_notification() {
        return Vec::new();
    }
    // A host never asks for an undeclared list, so its shape does no harm.
    let is_undeclared =
        list_of(exchange).is_some_and(|list| transcript.declares(era, list) == Some(false));
    let mut findings = Vec::new();
    if !is_undeclared {
        findings.extend(shapes::findings(exchange, revision));
    }
    findings.extend(replies::findings(exchange, transcript));
    findings.extend(schemas::findings(tools_listed(exchange), revision));
    findings.extend(hosts::findings(tools_listed(exchange), revision));
    let single = [
        envelope(exchange),
        result_type(exchange),
        agreed_version(exchange),
        session_id(exchange),
        ping(exchange),
        refusals::finding(exchange, transcript),
    ];
    findings.extend(single.into_iter().flatten());
    for notification in &exchange.notifications {
        findings.extend(of_notification(
            notification,
            &exchange.request,
            era,
            transcript,
        ));
    }
    findings
}

/// The rules for one tool of a list, apart from its shape.
pub fn of_tool(tool: &Value, revision: &str) -> Vec<Finding> {
    let rules = [tools::findings, schemas::findings, hosts::findings];
    let tool = std::slice::from_ref(tool);
    rules.iter().flat_map(|rule| rule(tool, revision)).collect()
}

/// For a notification, or a legacy server's own request. `request` is the one that was under way.
pub fn of_notification(
    notification: &Value,
    request: &Value,
    era: Era,
    transcript: &Transcript,
) -> Vec<Finding> {
    let mut findings = shapes::of_notification(notification, transcript.revision(era));
    // Our handshake declares no capability.
    let needs_capability = ["roots/list", "sampling/createMessage", "elicitation/create"];
    if let Some(method) = needs_capability
        .iter()
        .find(|one| notification["method"] == **one)
    {
        let seen = format!("The server sent `{method}` to a client that has not declared it.");
        findings.push(UNINVITED_REQUEST.seen(era, seen));
    }
    if notification["method"] == "notifications/message" {
        let has_level = request["params"]["_meta"].get(LOG_LEVEL_KEY).is_some();
        let why = match transcript.declares(era, "logging") {
            Some(false) => "`capabilities` has no `logging`",
            Some(true) if era == Era::Modern && !has_level => "the request set no log level",
            _ => return findings,
        };
        let seen = format!("The server sent `notifications/message`, though {why}.");
        findings.push(UNREQUESTED_LOG.seen(era, seen));
    }
    findings
}

fn envelope(exchange: &Exchange) -> Option<Finding> {
    // The body of an HTTP refusal is not read as a message.
    let reply = exchange
        .reply
        .as_ref()
        .filter(|_| exchange.status() < Some(300))?;
    let is_known = |key: &&String| ["jsonrpc", "id", "result", "error"].contains(&key.as_str());
    let extra = reply.as_object()?.keys().find(|key| !is_known(key))?;
    let seen = format!(
        "The reply to {} has {} beside its `id`. The official TypeScript client discards a message \
         with a member that JSON-RPC does not define.",
        subject(exchange),
        quoted(extra)
    );
    let fix = "Move it into the result's `_meta`, or leave it out.";
    Some(MALFORMED_RESPONSE.seen(exchange.era, seen).with_fix(fix))
}

fn result_type(exchange: &Exchange) -> Option<Finding> {
    let result = exchange.result().filter(|_| exchange.era == Era::Modern)?;
    let extensions = &exchange.request["params"]["_meta"][CLIENT_CAPABILITIES_KEY]["extensions"];
    let may_ask = matches!(
        exchange.method()?,
        "tools/call" | "resources/read" | "prompts/get"
    );
    let of = subject(exchange);
    match result["resultType"].as_str()? {
        "complete" => None,
        "input_required" if may_ask => {
            let is_empty = ["inputRequests", "requestState"]
                .iter()
                .all(|key| result.get(key).is_none());
            let seen = format!(
                "The result of {of} requires input, and has neither `inputRequests` nor `requestState`."
            );
            is_empty.then(|| RESULT_SHAPE.seen(exchange.era, seen).one_of_many())
        }
        _ if extensions.as_object().is_some_and(|all| !all.is_empty()) => None,
        other => {
            let seen = format!("The result of {of} has the `resultType` {}.", quoted(other));
            Some(UNKNOWN_RESULT_TYPE.seen(exchange.era, seen))
        }
    }
}

fn agreed_version(exchange: &Exchange) -> Option<Finding> {
    let result = exchange
        .result()
        .filter(|_| exchange.method() == Some("initialize"))?;
    let agreed = result["protocolVersion"].as_str()?;
    // Repeating the request's is `version-echo`.
    let is_unknown = legacy_revision(agreed).is_none()
        && exchange.request["params"]["protocolVersion"] != agreed;
    let seen = format!(
        "`initialize` answered with the version {}, which is not a legacy revision.",
        quoted(agreed)
    );
    is_unknown.then(|| UNKNOWN_VERSION.seen(exchange.era, seen))
}

fn session_id(exchange: &Exchange) -> Option<Finding> {
    let id = exchange
        .response_header("mcp-session-id")
        .filter(|_| exchange.method() == Some("initialize"))?;
    let odd = id.chars().find(|c| !c.is_ascii_graphic())?;
    Some(SESSION_ID.seen(exchange.era, format!("`Mcp-Session-Id` has {odd:?} in it.")))
}

fn ping(exchange: &Exchange) -> Option<Finding> {
    if exchange.era != Era::Legacy || exchange.method()? != "ping" {
        return None;
    }
    let seen = match exchange.result() {
        Some(result) => {
            result
                .as_object()?
                .keys()
                .find(|key| !matches!(key.as_str(), "_meta" | "resultType"))?;
            format!(
                "`ping` got {}, which is not an empty result.",
                shown(result)
            )
        }
        None if exchange.error_code()? == refusals::NO_SUCH_METHOD => {
            "`ping` got error -32601.".to_owned()
        }
        None => return None,
    };
    Some(PING_REFUSED.seen(exchange.era, seen))
}
