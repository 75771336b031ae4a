//! A scripted stand-in for a language model, behind the chat-completions format.

mod validate;

use std::{
    mem::take,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::{Map, Value, json};

use super::{ModelRequest, observe::exists};
use crate::{
    course::{script::ModelRule, template::Values},
    program::Launch,
    protocol::{
        as_text,
        exchange::now_ms,
        items, schema,
        size::{MB, Room, weight},
    },
    wire::LocalService,
};

const NAME: &str = "scripted";
const KEY: &str = "scripted-key";
const MAX_REQUESTS: usize = 100;
const MAX_REQUEST_BYTES: usize = 256 * 1024;
const NO_RULE: &str =
    "(The scripted model has no answer to this request. Is a tool or a message missing?)";

pub struct ScriptedModel {
    service: LocalService,
    script: Arc<ModelScript>,
}

struct ModelScript {
    rules: Vec<ModelRule>,
    values: Values,
    /// Where a stdio server writes down what it reads.
    record: Option<PathBuf>,
    received: Mutex<Received>,
}

struct Received {
    requests: Vec<ModelRequest>,
    room: Room,
}

impl ScriptedModel {
    pub async fn start(
        rules: Vec<ModelRule>,
        values: Values,
        record: Option<PathBuf>,
    ) -> Result<Self> {
        let script = Arc::new(ModelScript {
            rules,
            values,
            record,
            received: Mutex::new(Received {
                requests: Vec::new(),
                room: Room(24 * MB),
            }),
        });
        let router = Router::new().fallback(complete).with_state(script.clone());
        let service = LocalService::start(router).await?;
        Ok(Self { service, script })
    }

    pub fn introduce_to(&self, client: Launch) -> Launch {
        client
            .env("OPENAI_BASE_URL", self.service.url("/v1").as_str())
            .env("OPENAI_API_KEY", KEY)
            .env("OPENAI_MODEL", NAME)
    }

    pub fn take_requests(&self) -> Vec<ModelRequest> {
        take(&mut self.script.received().requests)
    }
}

async fn complete(
    State(script): State<Arc<ModelScript>>,
    verb: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> (StatusCode, Json<Value>) {
    let Received { requests, room } = &mut *script.received();
    let fits = bytes.len() <= MAX_REQUEST_BYTES;
    let parsed = if fits { room.parse(&bytes) } else { Ok(None) };
    let is_held = parsed.is_ok();
    let body = parsed.unwrap_or_default().unwrap_or_default();
    let authorised = headers
        .get("authorization")
        .is_some_and(|given| *given == format!("Bearer {KEY}"));
    let path = uri.path();
    let refusal = if verb != Method::POST || path != "/v1/chat/completions" {
        let reason =
            format!("there is no {verb} {path}; POST to OPENAI_BASE_URL + /chat/completions");
        Some((StatusCode::NOT_FOUND, reason))
    } else if !authorised {
        let reason = "send OPENAI_API_KEY in the header `Authorization: Bearer KEY`";
        Some((StatusCode::UNAUTHORIZED, reason.to_owned()))
    } else if requests.len() >= MAX_REQUESTS {
        let reason = format!("that is more than {MAX_REQUESTS} requests, so the loop has no limit");
        Some((StatusCode::TOO_MANY_REQUESTS, reason))
    } else if !fits {
        let reason = "it is over the limit of 256 KiB";
        Some((StatusCode::PAYLOAD_TOO_LARGE, reason.to_owned()))
    } else if !is_held {
        let reason = "the requests hold more values than can be recorded. Is the client in a loop?";
        Some((StatusCode::PAYLOAD_TOO_LARGE, reason.to_owned()))
    } else {
        let reason = validate::request(&body).err();
        reason.map(|reason| (StatusCode::BAD_REQUEST, reason.to_string()))
    };
    let (status, response, answer) = match refusal {
        Some((status, reason)) => {
            let error = json!({ "message": reason, "type": "invalid_request_error" });
            (status, json!({ "error": error }), Err(reason))
        }
        None => {
            let message = script.answer(&body);
            let response = completion(&message, bytes.len());
            (StatusCode::OK, response, Ok(message))
        }
    };
    if requests.len() <= MAX_REQUESTS {
        let record = script.record.as_ref().and_then(|path| path.metadata().ok());
        requests.push(ModelRequest {
            body,
            answer,
            at_ms: now_ms(),
            recorded_bytes: record.map_or(0, |file| file.len()),
        });
    }
    (status, Json(response))
}

fn completion(message: &Value, request_bytes: usize) -> Value {
    let finish_reason = if message.get("tool_calls").is_some() {
        "tool_calls"
    } else {
        "stop"
    };
    // There is no tokenizer here; four bytes a token is the usual estimate.
    let (prompt, completion) = (request_bytes / 4, message.to_string().len() / 4);
    let created = std::time::UNIX_EPOCH
        .elapsed()
        .map_or(0, |since| since.as_secs());
    json!({
        "id": format!("chatcmpl-{:x}", fastrand::u64(..)),
        "object": "chat.completion",
        "created": created,
        "model": NAME,
        "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason }],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
        },
    })
}

impl ModelScript {
    fn received(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, body: &Value) -> Value {
        let request = view(body);
        let holds = |path: &String| exists(path, &request, &self.values).unwrap_or(false);
        let applies =
            |rule: &&ModelRule| rule.when.iter().all(holds) && !rule.unless.iter().any(holds);
        let Some(rule) = self.rules.iter().find(applies) else {
            return json!({ "role": "assistant", "content": NO_RULE });
        };
        let values = self.values.quoting(request);
        let content = rule.say.as_ref().map(|text| values.fill_text(text));
        let mut message = json!({ "role": "assistant", "content": content });
        if !rule.calls.is_empty() {
            let calls = rule.calls.iter().map(|call| {
                let arguments = call.arguments.as_ref().map_or(json!({}), |given| values.fill(given));
                json!({
                    "id": format!("call_{:08x}", fastrand::u32(..)),
                    "type": "function",
                    "function": { "name": values.fill_text(&call.tool), "arguments": as_text(&arguments) },
                })
            });
            message["tool_calls"] = calls.collect();
        }
        message
    }
}

/// A request as rules and observations see it.
pub fn view(body: &Value) -> Value {
    let plain = |message: &Value| {
        let mut message = message.clone();
        if message["content"].is_array() {
            let parts = items(&message["content"]).filter_map(|part| part["text"].as_str());
            message["content"] = Vec::from_iter(parts).join("\n").into();
        }
        message
    };
    let messages: Vec<_> = items(&body["messages"]).map(plain).collect();
    let from = |roles: &'static [&str]| {
        messages
            .iter()
            .filter(move |message| roles.iter().any(|role| message["role"] == *role))
    };
    let system: Vec<_> = from(&["system", "developer"])
        .filter_map(|said| said["content"].as_str())
        .collect();

    // What is unfolded or parsed from the request stays in proportion to it.
    let mut room = Room(MB / 10 + weight(body));
    let mut tools = Map::new();
    for mut function in items(&body["tools"]).map(|tool| tool["function"].clone()) {
        if let Some(parameters) = function.get_mut("parameters") {
            *parameters = schema::simplify_within(parameters, &mut room);
        }
        tools.insert(as_text(&function["name"]), function);
    }
    let mut results = Map::new();
    let mut parsed = |text: &Value| room.parse(text.as_str()?.as_bytes()).ok()?;
    for call in from(&["assistant"]).flat_map(|said| items(&said["tool_calls"])) {
        if let Some(answer) = from(&["tool"]).find(|answer| answer["tool_call_id"] == call["id"]) {
            let result = json!({
                "arguments": parsed(&call["function"]["arguments"]),
                "content": answer["content"],
                "json": parsed(&answer["content"]),
            });
            let earlier = results
                .entry(as_text(&call["function"]["name"]))
                .or_insert(json!([]));
            *earlier = items(earlier).cloned().chain([result]).collect();
        }
    }
    json!({
        "messages": messages,
        "last": messages.last(),
        "system": system.join("\n"),
        "user": from(&["user"]).next().map(|said| &said["content"]),
        "tool_names": tools.keys().collect::<Vec<_>>(),
        "tools": tools,
        "results": results,
        "turn": from(&["assistant"]).count() + 1,
    })
}
