//! What a server did, in a few words.

use reqwest::StatusCode;

use super::{Comparison, EraConversation, Subject};
use crate::{
    check::view,
    program::Log,
    protocol::{Era, Exchange, Fault, as_text, single_spaced},
    ui::{json, text},
};

impl EraConversation {
    /// The era and its version. It is not yet escaped.
    pub fn title(&self) -> String {
        let era = match self.era {
            Era::Modern => "Modern",
            Era::Legacy => "Legacy",
        };
        // A legacy server may have answered with an older revision.
        let first = self.exchanges.first();
        let agreed = first.and_then(|first| first.result()?["protocolVersion"].as_str());
        let version = single_spaced(agreed.unwrap_or(self.era.version()));
        format!("{era}, {}", text::clip(&version, 20))
    }

    /// Whether it worked, and the answer that shows so. That is not yet escaped.
    pub fn outcome(&self) -> (bool, String) {
        if let Some(failure) = self.first_failure() {
            return (false, answer(&self.exchanges[failure.exchange]));
        }
        match self.job() {
            Some(job) => {
                let listed = self.tools.map(|count| text::count(count, "tool"));
                let worked = !job.kind().is_refusal() && job.result().is_some();
                (worked, listed.unwrap_or_else(|| answer(job)))
            }
            None if self.supported => (false, "broke off".to_owned()),
            None => (false, "not supported".to_owned()),
        }
    }
}

/// What came back, in a few words of the server's own. They are not yet escaped.
pub fn answer(exchange: &Exchange) -> String {
    let short = |words: &str| text::clip(&single_spaced(words), 100);
    let said = short(&exchange.reply.as_ref().map(view::text).unwrap_or_default());
    match (exchange.result(), &exchange.http_response) {
        (Some(_), _) if !said.is_empty() => said,
        (Some(result), _) if let Some(data) = result.get("structuredContent") => {
            short(&json::one_line(data))
        }
        (Some(_), _) => as_text(&exchange.kind().into()),
        (None, None) => "no response".to_owned(),
        (None, Some(response)) => {
            let status = response.status;
            let reason = StatusCode::from_u16(status).ok();
            match (exchange.error_code(), response.content_type().as_str()) {
                (Some(code), _) if status < 300 => format!("error {code} \"{said}\""),
                (Some(code), _) => format!("{status}, error {code} \"{said}\""),
                _ if status < 300 => "no reply".to_owned(),
                (None, "text/plain" | "") if !response.text().trim().is_empty() => {
                    format!("{status} \"{}\"", short(&response.text()))
                }
                _ => reason.map_or(status.to_string(), |reason| reason.to_string()),
            }
        }
    }
}

/// Why a conversation did not begin, or did not reach its end. It is not yet escaped.
pub fn problem(conversation: &EraConversation) -> Option<String> {
    if conversation.supported {
        return Some(format!("It broke off. {}", conversation.fault.as_ref()?));
    }
    let (era, why) = (conversation.era, refusal(conversation));
    Some(format!("This server does not support the {era} era. {why}"))
}

fn refusal(conversation: &EraConversation) -> String {
    let refused = |first: &Exchange| {
        let method = first.method().unwrap_or_default();
        match first.result() {
            Some(result) if !result["supportedVersions"].is_array() => {
                format!("{method} got a result that names no version.")
            }
            Some(result) => {
                let versions = text::clip(&json::one_line(&result["supportedVersions"]), 100);
                format!("{method} offers only {versions}.")
            }
            None => format!("{method} got {}.", answer(first)),
        }
    };
    match &conversation.fault {
        Some(fault) => fault.to_string(),
        None => conversation.exchanges.iter().take(1).map(refused).collect(),
    }
}

/// The error for a server that would not talk at all.
pub fn no_era(comparison: &Comparison) -> String {
    let (subject, [modern, legacy]) = (&comparison.subject, comparison.eras.each());
    let name = subject.name();
    let check = match subject {
        Subject::Lesson(id) => format!("`workbook check {id}` says what is missing."),
        _ => "Check that the server is running, and that the URL has its path, often /mcp.".into(),
    };
    if let (Some(Fault::Unreachable(cause)), Some(Fault::Unreachable(_))) =
        (&modern.fault, &legacy.fault)
    {
        return format!("cannot reach {name}: {cause}\n{check}");
    }
    let help = match modern.exchanges.first().and_then(Exchange::status) {
        Some(401 | 403) => "It may want a token: --header \"Authorization: Bearer …\".",
        Some(300..=399) => "Redirects are not followed. Give the URL that it leads to.",
        _ => &check,
    };
    let (modern, legacy) = (refusal(modern), refusal(legacy));
    format!("{name} answers in neither era of MCP\nModern: {modern}\nLegacy: {legacy}\n{help}")
}

/// To follow an error. Replicas are alike, so one that has spoken will do.
pub fn server_output(logs: &[Log]) -> String {
    let printed = logs.iter().map(Log::text).find(|text| !text.is_empty());
    printed.map_or(String::new(), |printed| {
        let lines = printed.lines().take(12);
        let lines: Vec<_> = lines.map(|line| text::clip(line, 300)).collect();
        format!("\nIt printed:\n{}", text::indent(&lines.join("\n"), "  "))
    })
}
