//! `compare --json`.

use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    commands::shared::comparison::{BothEras, Comparison, EraConversation, problem},
    protocol::Exchange,
    ui::traffic,
};

#[derive(Serialize)]
pub struct CompareJson<'a> {
    #[serde(flatten)]
    eras: ErasJson<'a>,
    bare: Option<ConversationJson<'a>>,
    lost_state: bool,
    sticky: Option<ErasJson<'a>>,
    killed: Option<ErasJson<'a>>,
}

#[derive(Serialize)]
struct ErasJson<'a> {
    modern: ConversationJson<'a>,
    legacy: ConversationJson<'a>,
}

#[derive(Serialize)]
struct ConversationJson<'a> {
    supported: bool,
    requests: Vec<RequestJson<'a>>,
    bytes: usize,
    result: Option<&'a RawValue>,
    problem: Option<String>,
}

#[derive(Serialize)]
struct RequestJson<'a> {
    http: Option<&'a str>,
    method: Option<&'a str>,
    mcp_method: Option<&'a str>,
    session: bool,
    status: Option<u16>,
    error: Option<i64>,
    bytes: usize,
    replica: Option<usize>,
    killed: bool,
}

impl<'a> CompareJson<'a> {
    pub fn of(comparison: &'a Comparison) -> Self {
        let remedies = comparison.remedies.as_ref();
        Self {
            eras: ErasJson::of(&comparison.eras),
            bare: comparison.bare.as_ref().map(ConversationJson::of),
            lost_state: comparison.lost_state,
            sticky: remedies.map(|remedies| ErasJson::of(&remedies.sticky)),
            killed: remedies.map(|remedies| ErasJson::of(&remedies.killed)),
        }
    }
}

impl<'a> ErasJson<'a> {
    fn of(eras: &'a BothEras) -> Self {
        let [modern, legacy] = eras.each().map(ConversationJson::of);
        Self { modern, legacy }
    }
}

impl<'a> ConversationJson<'a> {
    fn of(conversation: &'a EraConversation) -> Self {
        let request = |(place, exchange): (usize, &'a Exchange)| RequestJson {
            http: exchange.verb(),
            method: exchange.method(),
            mcp_method: exchange.request_header("mcp-method"),
            session: exchange.has_session(),
            status: exchange.status(),
            error: exchange.error_code(),
            bytes: traffic::bytes(exchange),
            replica: conversation.replicas.get(place).copied(),
            killed: conversation.killed_after == Some(place),
        };
        let requests = Vec::from_iter(conversation.exchanges.iter().enumerate().map(request));
        Self {
            supported: conversation.supported,
            bytes: requests.iter().map(|request| request.bytes).sum(),
            requests,
            result: conversation.result.as_deref(),
            problem: problem(conversation),
        }
    }
}
