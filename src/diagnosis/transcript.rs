//! What a server has said about itself, for rules that look beyond one exchange.

use serde_json::Value;

use crate::protocol::{Era, Exchange, items, legacy_revision};

/// The capabilities that have a list. Each is also its list's key in the result.
pub const LISTS: [&str; 3] = ["tools", "resources", "prompts"];

pub struct Transcript<'a>(pub Vec<&'a Exchange>);

impl<'a> Transcript<'a> {
    /// The first result of `server/discover` or `initialize`.
    pub fn introduction(&self, era: Era) -> Option<&'a Value> {
        let mut openings = self.0.iter().filter(|sent| is_opening(sent));
        openings.find_map(|sent| sent.result().filter(|_| sent.era == era))
    }

    /// `None` if the server has not been asked.
    pub fn declares(&self, era: Era, capability: &str) -> Option<bool> {
        Some(self.introduction(era)?["capabilities"][capability].is_object())
    }

    /// The one that the server has agreed to, or else the era's latest.
    pub fn revision(&self, era: Era) -> &'static str {
        let said = self.introduction(era).filter(|_| era == Era::Legacy);
        let agreed = said.and_then(|said| legacy_revision(said["protocolVersion"].as_str()?));
        agreed.unwrap_or(era.version())
    }

    /// The entries of every page of one of the [`LISTS`]. `None` if no page came.
    pub fn listed(&self, list: &str) -> Option<Vec<&'a Value>> {
        let requests = self.0.iter().filter(|sent| list_of(sent) == Some(list));
        let pages: Vec<_> = requests.filter_map(|sent| sent.result()).collect();
        let entries = pages.iter().flat_map(|page| items(&page[list]));
        (!pages.is_empty()).then(|| entries.collect())
    }

    /// The listing of the tool that a call names.
    pub fn tool_of(&self, call: &Exchange) -> Option<&'a Value> {
        let (name, tools) = (tool_called(call)?, self.listed("tools")?);
        tools.into_iter().find(|tool| tool["name"] == name)
    }
}

fn is_opening(exchange: &Exchange) -> bool {
    matches!(
        (exchange.era, exchange.method()),
        (Era::Modern, Some("server/discover")) | (Era::Legacy, Some("initialize"))
    )
}

/// Which of the [`LISTS`] a request asks for.
pub fn list_of(exchange: &Exchange) -> Option<&str> {
    let list = exchange.method()?.strip_suffix("/list")?;
    LISTS.contains(&list).then_some(list)
}

/// The tools on a page of `tools/list`, and none for anything else.
pub fn tools_listed(exchange: &Exchange) -> &[Value] {
    let page = exchange
        .result()
        .filter(|_| list_of(exchange) == Some("tools"));
    page.and_then(|page| page["tools"].as_array())
        .map_or(&[], Vec::as_slice)
}

/// A `tools/call`'s tool.
pub fn tool_called(exchange: &Exchange) -> Option<&str> {
    let name = exchange.request["params"]["name"].as_str();
    name.filter(|_| exchange.method() == Some("tools/call"))
}

/// The arguments of a call that are strings.
pub fn texts_sent(call: &Exchange) -> impl Iterator<Item = &str> {
    let arguments = call.request["params"]["arguments"].as_object().into_iter();
    arguments.flat_map(|all| all.values().filter_map(Value::as_str))
}

pub fn is_success(exchange: &Exchange) -> bool {
    exchange
        .result()
        .is_some_and(|result| result["isError"] != true)
}

/// The request as a sentence names it.
pub fn subject(exchange: &Exchange) -> String {
    exchange
        .method()
        .map_or("the request".to_owned(), super::quoted)
}

/// Why a request got no result, in the server's words.
pub fn refusal(exchange: &Exchange) -> String {
    let status = exchange.status().map(|status| format!("HTTP {status}"));
    let error = exchange.reply.as_ref().and_then(|reply| {
        let words = super::quoted(reply["error"]["message"].as_str()?);
        Some(format!("error {} {words}", exchange.error_code()?))
    });
    error.or(status).unwrap_or("no reply".to_owned())
}

/// All that a request got, with both the status and the code. `None` if it got nothing.
pub fn answer(exchange: &Exchange) -> Option<String> {
    let body = match exchange.error_code() {
        Some(_) => Some(refusal(exchange)).filter(|words| words.starts_with("error")),
        None => exchange.result().map(|_| "a result".to_owned()),
    };
    match (exchange.status(), body) {
        (Some(status), Some(body)) => Some(format!("HTTP {status} with {body}")),
        (Some(status @ 300..), None) => Some(format!("HTTP {status}")),
        (_, body) => body,
    }
}

/// Whether the request was stopped for who sent it or how often, before anything read it.
pub fn is_turned_away(exchange: &Exchange) -> bool {
    match exchange.status() {
        Some(403) => exchange.request_header("origin").is_none(),
        status => matches!(status, Some(401 | 429)),
    }
}
