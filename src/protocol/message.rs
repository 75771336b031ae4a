//! What a client sends, and how each era dresses it.

use std::{
    fmt,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize, Serialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Era {
    /// Revision 2026-07-28: no handshake and no session.
    #[default]
    Modern,
    /// Revision 2025-11-25 and before: `initialize` first.
    Legacy,
}

/// The legacy revision that a version stands for. Their dates sort as text.
pub fn legacy_revision(version: &str) -> Option<&'static str> {
    // The first SDKs used this date, and the official clients still take it.
    let version = if version == "2024-10-07" {
        "2024-11-05"
    } else {
        version
    };
    let revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
    revisions.into_iter().find(|known| *known == version)
}

impl Era {
    pub fn of(revision: &str) -> Self {
        if revision < Self::Modern.version() {
            Self::Legacy
        } else {
            Self::Modern
        }
    }

    pub fn version(self) -> &'static str {
        match self {
            Self::Modern => "2026-07-28",
            Self::Legacy => "2025-11-25",
        }
    }
}

impl fmt::Display for Era {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Modern => "modern",
            Self::Legacy => "legacy",
        })
    }
}

/// A request, or without an id a notification.
#[derive(Debug, Clone)]
pub struct Message {
    pub id: Option<Value>,
    pub method: String,
    pub params: Map<String, Value>,
    /// Changes to the era's `_meta`, where `false` removes a key. `None` sends none of it.
    pub meta: Option<Map<String, Value>>,
    /// Changes to the era's HTTP headers, where `None` removes one.
    pub headers: Vec<(String, Option<String>)>,
}

impl Message {
    pub fn request(method: &str, params: Value) -> Self {
        Self::notification(method, params).again()
    }

    /// The same request, under a new id.
    pub fn again(self) -> Self {
        // A random start, so that no id can be hard-coded.
        static NEXT_ID: LazyLock<AtomicU64> = LazyLock::new(|| fastrand::u64(1000..9000).into());
        Self {
            id: Some(NEXT_ID.fetch_add(1, Ordering::Relaxed).into()),
            ..self
        }
    }

    pub fn notification(method: &str, params: Value) -> Self {
        Self {
            id: None,
            method: method.to_owned(),
            params: params.as_object().cloned().unwrap_or_default(),
            meta: Some(Map::new()),
            headers: Vec::new(),
        }
    }

    pub fn discover() -> Self {
        Self::request("server/discover", Value::Null)
    }

    /// A request that every server of the era answers, and that changes nothing.
    pub fn harmless(era: Era) -> Self {
        match era {
            Era::Modern => Self::discover(),
            Era::Legacy => Self::request("ping", Value::Null),
        }
    }

    /// The `_meta` of any modern request that changes none of it.
    pub fn routine_meta() -> Value {
        Self::discover().body(Era::Modern)["params"]["_meta"].take()
    }

    pub fn body(&self, era: Era) -> Value {
        let mut params = self.params.clone();
        if let Some(changes) = &self.meta {
            let mut meta = Map::new();
            if era == Era::Modern && self.id.is_some() {
                meta.insert(VERSION_KEY.into(), era.version().into());
                meta.insert(CLIENT_INFO_KEY.into(), client_info());
                meta.insert(CLIENT_CAPABILITIES_KEY.into(), json!({}));
            }
            let own = params.get("_meta").and_then(Value::as_object);
            meta.extend(own.cloned().unwrap_or_default());
            meta.extend(changes.clone());
            meta.retain(|_, value| *value != false);
            if !meta.is_empty() {
                params.insert("_meta".into(), meta.into());
            }
        }
        let mut body = json!({ "jsonrpc": "2.0" });
        if let Some(id) = &self.id {
            body["id"] = id.clone();
        }
        body["method"] = self.method.as_str().into();
        if !params.is_empty() {
            body["params"] = params.into();
        }
        body
    }
}

pub fn client_info() -> Value {
    json!({ "name": "workbook", "version": env!("CARGO_PKG_VERSION") })
}

/// The headers that mirror a modern request's body, so that a gateway need not read it.
pub fn mirrored_headers(body: &Value) -> Vec<(&'static str, String)> {
    let (method, params) = (body["method"].as_str().unwrap_or_default(), &body["params"]);
    let version = params["_meta"][VERSION_KEY].as_str();
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        "tasks/get" | "tasks/update" | "tasks/cancel" => params["taskId"].as_str(),
        _ => None,
    };
    let version = version.unwrap_or(Era::Modern.version());
    let mut headers = vec![
        ("mcp-protocol-version", version.to_owned()),
        ("mcp-method", method.to_owned()),
    ];
    headers.extend(name.map(|name| ("mcp-name", header_value(name))));
    headers
}

/// Plain where that is safe and unambiguous, and otherwise in the base64 form.
pub fn header_value(text: &str) -> String {
    let plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if plain {
        text.to_owned()
    } else {
        format!("=?base64?{}?=", STANDARD.encode(text))
    }
}

/// What a header's value stands for. `None` if it is in the base64 form, and broken.
pub fn header_text(value: &str) -> Option<String> {
    let encoded = value.strip_prefix("=?base64?");
    match encoded.and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_value_is_legal_and_decodes_to_its_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = ["a", " ", "紅", "\n", "=?base64?", "?=", "\t", "/"];
        for _ in 0..500 {
            let text: String = (0..rng.usize(..5))
                .map(|_| pieces[rng.usize(..8)])
                .collect();
            let value = header_value(&text);
            assert!(value.is_ascii() && value.trim() == value && !value.contains('\n'));
            assert_eq!(header_text(&value), Some(text));
        }
    }
}
