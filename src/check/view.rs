//! What a step's paths run on: the reply, with the differences between right answers evened out.

use indexmap::IndexMap;
use reqwest::Url;
use serde_json::{Map, Value, json};

use super::{StepRecord, model};
use crate::protocol::{
    Exchange, Fault, Party, header_text, items, schema,
    size::{MB, Room, cut_to},
};

/// A list's name in the view, its name in the result, and the field that its entries are keyed by.
pub const KEYED_LISTS: [(&str, &str, &str); 4] = [
    ("tools", "tools", "name"),
    ("prompts", "prompts", "name"),
    ("resources", "resources", "uri"),
    ("templates", "resourceTemplates", "uriTemplate"),
];

/// The reply moves into the view, and whatever is derived from it comes out of `room`.
pub fn reply(mut exchange: Exchange, room: &mut Room) -> Result<Value, Fault> {
    let kind = exchange.kind();
    let has_reply = exchange.reply.is_some();
    let mut view = exchange.reply.take().unwrap_or(json!({}));
    if exchange.method() == Some("tools/call")
        && let Some(Value::Object(result)) = view.get_mut("result")
    {
        fill_defaults(result, [("isError", false)]);
    }
    view["outcome"] = kind.into();
    view["refused"] = kind.is_refusal().into();

    let text = text(&view);
    let structured = view["result"]
        .get("structuredContent")
        .filter(|json| !json.is_null());
    room.take(text.len())?;
    let json = match structured {
        Some(json) => Some(room.copy(json)?),
        None => room.parse(text.as_bytes()).unwrap_or_default(),
    };
    if let Some(json) = json {
        view["json"] = json;
    }
    view["text"] = text.into();

    for (name, list, key) in KEYED_LISTS {
        if let Some(listed) = view["result"][list].as_array().map(Vec::len) {
            view["listed"] = listed.into();
            let normalise = match name {
                "tools" => normalise_tool,
                "prompts" => normalise_prompt,
                _ => |_: &mut _| {},
            };
            let entries = by_key(&view["result"][list], key, normalise);
            let copy = |(key, entry): (&str, Value)| {
                room.take(key.len())?;
                Ok((key.to_owned(), room.copy(&entry)?))
            };
            view[name] = entries.map(copy).collect::<Result<_, Fault>>()?;
        }
    }
    exchange
        .notifications
        .retain(|message| message.get("id").is_none());
    view["notifications"] = exchange.notifications.into();
    if let Some(response) = &exchange.http_response {
        view["http"] = json!({ "status": response.status, "headers": response.headers, "body": response.text() });
        if !has_reply && let Ok(Some(json)) = room.parse(&response.body) {
            view["http"]["json"] = json;
        }
        if let Some(header) = response.headers.get("www-authenticate") {
            view["http"]["challenge"] = challenges(header);
        }
    }
    Ok(view)
}

/// A `WWW-Authenticate` header's parameters by scheme, with both kinds of name in lower case.
fn challenges(header: &str) -> Value {
    let all = http_auth::parse_challenges(header).unwrap_or_default();
    let by_scheme = all.iter().map(|challenge| {
        let params = challenge.params.iter();
        let params = params.map(|(name, value)| (name.to_lowercase(), value.to_unescaped()));
        (
            challenge.scheme.to_lowercase(),
            with_scopes(params.collect()),
        )
    });
    by_scheme.collect()
}

/// The fields of a query, or of a form.
pub(super) fn form_fields(encoded: &str) -> Value {
    let mut url = Url::parse("form:").expect("it is a URL");
    url.set_query(Some(encoded));
    with_scopes(url.query_pairs().collect())
}

/// OAuth's `scope` is a set, written with spaces. `scopes` has it as a list.
fn with_scopes(mut fields: Value) -> Value {
    if let Some(scope) = fields["scope"].as_str() {
        fields["scopes"] = scope.split_whitespace().collect();
    }
    fields
}

/// What each course server got during a step.
pub(super) fn received(traffic: &IndexMap<String, Vec<Exchange>>) -> Result<Value, Fault> {
    let mut room = Room(16 * MB);
    let requests = |(name, exchanges): (&String, &Vec<Exchange>)| {
        let each = exchanges.iter().map(|sent| client_request(sent, &mut room));
        Ok((name.clone(), each.collect::<Result<Value, Fault>>()?))
    };
    traffic.iter().map(requests).collect()
}

/// Adds `handle` to a reply, or to each of several. Some SDKs put one in an object's `field`,
/// and others return it as a bare string.
pub fn add_handles(view: &mut Value, field: &str) {
    if let Some(Value::Array(replies)) = view.get_mut("replies") {
        for reply in replies {
            add_handles(reply, field);
        }
    }
    if let Some(lost) = view.get_mut("lost") {
        add_handles(lost, field);
    }
    let is_bare = |text: &&str| {
        !text.is_empty() && !text.starts_with(['{', '[']) && !text.contains(char::is_whitespace)
    };
    let bare = view["json"].as_str().or(view["text"].as_str());
    let handle = view["json"][field].as_str().or(bare.filter(is_bare));
    if let Some(handle) = handle.filter(|_| view["refused"] == false) {
        view["handle"] = handle.to_owned().into();
    }
}

/// All that a reply says in words.
pub fn text(reply: &Value) -> String {
    let items = |list: &str| items(&reply["result"][list]);
    let blocks = items("content")
        .chain(items("contents"))
        .chain(items("messages").map(|message| &message["content"]));
    let texts = blocks.filter_map(|block| {
        let embedded = block["resource"]["text"].as_str();
        block["text"].as_str().or(embedded)
    });
    let texts: Vec<_> = texts.chain(reply["error"]["message"].as_str()).collect();
    texts.join("\n")
}

fn by_key<'a>(
    list: &'a Value,
    key: &'a str,
    normalise: fn(&mut Map<String, Value>),
) -> impl Iterator<Item = (&'a str, Value)> {
    items(list).filter_map(move |entry| {
        let mut normal = cut_to(entry, 2 * MB);
        normalise(normal.as_object_mut()?);
        Some((entry[key].as_str()?, normal))
    })
}

fn fill_defaults<const N: usize>(fields: &mut Map<String, Value>, defaults: [(&str, bool); N]) {
    for (key, default) in defaults {
        let field = fields.entry(key).or_insert(Value::Null);
        if field.is_null() {
            *field = default.into();
        }
    }
}

fn normalise_tool(tool: &mut Map<String, Value>) {
    for key in ["inputSchema", "outputSchema"] {
        if let Some(schema) = tool.get_mut(key) {
            *schema = schema::simplify(schema);
        }
    }
    let given = tool.get("annotations").and_then(Value::as_object);
    let mut annotations = given.cloned().unwrap_or_default();
    let defaults = [
        ("readOnlyHint", false),
        ("destructiveHint", true),
        ("idempotentHint", false),
        ("openWorldHint", true),
    ];
    fill_defaults(&mut annotations, defaults);
    if let Some(title) = annotations.get("title") {
        tool.entry("title").or_insert(title.clone());
    }
    tool.insert("annotations".into(), annotations.into());
}

fn normalise_prompt(prompt: &mut Map<String, Value>) {
    let arguments = prompt.entry("arguments").or_insert(Value::Null);
    *arguments = by_key(arguments, "name", |argument| {
        fill_defaults(argument, [("required", false)])
    })
    .collect();
}

pub fn client_run(
    exit: Option<i32>,
    stdout: &str,
    stderr: &str,
    record: &StepRecord,
) -> Result<Value, Fault> {
    let mut room = Room(16 * MB);
    let exchanges = || record.exchanges.iter();
    let requests = exchanges().map(|sent| client_request(sent, &mut room));
    let requests = requests.collect::<Result<Value, _>>()?;
    let calls = exchanges().filter(|sent| sent.method() == Some("tools/call"));
    let calls = calls.map(|sent| {
        let params = &sent.request["params"];
        let arguments = params.get("arguments").cloned().unwrap_or(json!({}));
        json!({ "tool": params["name"], "arguments": arguments })
    });
    let lines = stdout.lines().map(str::trim).filter(|one| !one.is_empty());
    let mut view = json!({
        "exit": exit,
        "text": stdout,
        "stderr": stderr,
        "lines": lines.collect::<Value>(),
    });
    // `json!` would copy these.
    view["requests"] = requests;
    view["calls"] = calls.collect();
    let to_model = record.model_requests.iter();
    view["model"] = to_model.map(|request| model::view(&request.body)).collect();
    if let Ok(json) = serde_json::from_str(stdout) {
        view["json"] = json;
    }
    Ok(view)
}

fn client_request(exchange: &Exchange, room: &mut Room) -> Result<Value, Fault> {
    let mut view = json!({ "method": exchange.method(), "body": exchange.request });
    if let Some(request) = &exchange.http_request {
        view["http"] = json!(request.verb);
        view["headers"] = json!(request.headers);
        view["from"] = json!(exchange.sender().map(Party::name));
        if let Ok(url) = Url::parse(&request.url) {
            view["path"] = url.path().into();
            view["query"] = form_fields(url.query().unwrap_or_default());
        }
        let content_type = exchange.request_header("content-type").unwrap_or_default();
        if content_type
            .to_lowercase()
            .starts_with("application/x-www-form-urlencoded")
        {
            view["form"] = form_fields(exchange.request.as_str().unwrap_or_default());
        }
        if let Some(name) = request.headers.get("mcp-name") {
            view["name"] = header_text(name).as_ref().unwrap_or(name).as_str().into();
        }
        view["session"] = request.headers.contains_key("mcp-session-id").into();
    }
    if let Some(response) = &exchange.http_response {
        view["status"] = response.status.into();
        view["reply_headers"] = json!(response.headers);
        view["reply"] = reply(exchange.clone(), room)?;
    }
    Ok(view)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_is_its_field_or_a_bare_string() {
        let handle = |text: &str, structured: Value, is_error: bool| {
            let content = [json!({ "type": "text", "text": text })];
            let result =
                json!({ "content": content, "structuredContent": structured, "isError": is_error });
            let exchange = Exchange {
                reply: Some(json!({ "result": result })),
                ..Exchange::default()
            };
            let mut view = json!({ "replies": [reply(exchange, &mut Room(MB)).unwrap()] });
            add_handles(&mut view, "ticket");
            view["replies"][0]["handle"].take()
        };
        assert_eq!(handle("Made it.", json!({ "ticket": "a1" }), false), "a1");
        assert_eq!(handle(r#"{"ticket": "a1"}"#, Value::Null, false), "a1");
        assert_eq!(handle("a1", json!({ "result": "a1" }), false), "a1");
        assert_eq!(handle("41", Value::Null, false), "41");
        assert!(handle(r#"{"id":"a1"}"#, Value::Null, false).is_null());
        assert!(handle("Yours is a1", Value::Null, false).is_null());
        assert!(handle("Sorry.", Value::Null, true).is_null());
    }
}
