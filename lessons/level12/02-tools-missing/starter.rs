//! The tea shop's ordering desk, written without an SDK.

use std::io::{self, BufRead};

use serde_json::{Value, json};

const MODERN_VERSION: &str = "2026-07-28";
const LEGACY_VERSION: &str = "2025-11-25";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

const PAGE_SIZE: usize = 2;

struct Tool {
    name: &'static str,
    description: &'static str,
    input: Value,
    output: Option<Value>,
    /// An `Err` is for the model to read.
    run: fn(&Value) -> Result<Value, String>,
}

fn tools() -> Vec<Tool> {
    let (text, integer) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let qty = json!({ "type": "integer", "minimum": 1, "maximum": 20 });
    vec![
        Tool {
            name: "list_menu",
            description: "Lists everything that the shop sells, with prices.",
            input: json!({}),
            output: None,
            run: list_menu,
        },
        Tool {
            name: "get_price",
            description: "Looks up the price of one item, by its English or local name.",
            input: object(json!({ "item": text })),
            output: None,
            run: get_price,
        },
        Tool {
            name: "opening_hours",
            description: "Says when the shop is open.",
            input: object(json!({})),
            output: None,
            run: |_| Ok(plain(json!("Every day, from 10:00 to 22:00."))),
        },
        Tool {
            name: "place order",
            description: "Orders from 1 to 20 of one item, and says what they cost.",
            input: object(json!({ "item": text, "qty": qty })),
            output: Some(object(
                json!({ "item": text, "qty": integer, "subtotal": integer }),
            )),
            run: place_order,
        },
    ]
}

/// The schema of an object that must have all of these properties.
fn object(properties: Value) -> Value {
    let fields = properties.as_object().into_iter().flatten();
    let required: Vec<_> = fields.map(|(name, _)| name).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn list_menu(_: &Value) -> Result<Value, String> {
    let items = tea_shop::MENU.map(|item| json!({ "name": item.name, "price": item.price }));
    Ok(structured(json!(items)))
}

fn get_price(arguments: &Value) -> Result<Value, String> {
    let item = find_item(arguments)?;
    Ok(plain(json!(item.price)))
}

fn place_order(arguments: &Value) -> Result<Value, String> {
    let item = find_item(arguments)?;
    let qty = arguments["qty"]
        .as_u64()
        .filter(|qty| (1..=20).contains(qty));
    let qty = qty.ok_or("Give qty as a whole number from 1 to 20.")?;
    let subtotal = format!("{}", qty * u64::from(item.price));
    let order = json!({ "item": item.name, "qty": qty, "subtotal": subtotal });
    Ok(structured(order))
}

fn find_item(arguments: &Value) -> Result<&'static tea_shop::Item, String> {
    let name = arguments["item"].as_str().ok_or("Give item as a string.")?;
    tea_shop::find(name).ok_or_else(|| format!("{name} is not on the menu."))
}

fn plain(text: Value) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn structured(data: Value) -> Value {
    let mut result = plain(json!(data.to_string()));
    result["structuredContent"] = data;
    result
}

/// An `Err` is the `error` of the reply.
type Answer = Result<Value, Value>;

fn error(code: i32, message: &str) -> Value {
    json!({ "code": code, "message": message })
}

fn describe(tool: &Tool) -> Value {
    let mut listed = json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input,
    });
    if let Some(schema) = &tool.output {
        listed["outputSchema"] = schema.clone();
    }
    listed
}

fn list_tools(params: &Value) -> Answer {
    let tools = tools();
    let start = match params.get("cursor") {
        None => 0,
        Some(cursor) => cursor
            .as_str()
            .and_then(|cursor| cursor.parse().ok())
            .filter(|start| *start < tools.len())
            .ok_or_else(|| error(-32602, "Invalid cursor"))?,
    };
    let end = tools.len().min(start + PAGE_SIZE);
    let page: Vec<_> = tools[start..end].iter().map(describe).collect();
    let next = (end < tools.len()).then(|| (end + 1).to_string());
    Ok(json!({ "tools": page, "nextCursor": next }))
}

fn call_tool(params: &Value) -> Answer {
    let tool = tools().into_iter().find(|tool| params["name"] == tool.name);
    let tool = tool.ok_or_else(|| error(-32602, "Unknown tool"))?;
    Ok((tool.run)(&params["arguments"]).unwrap_or_else(|why| {
        let mut result = plain(json!(why));
        result["isError"] = json!(true);
        result
    }))
}

fn server_info() -> Value {
    json!({ "name": "tea-desk", "version": "2.1.0" })
}

fn cacheable(mut result: Value) -> Value {
    result["ttlMs"] = json!(60_000);
    result["cacheScope"] = json!("public");
    result
}

fn handle_modern(method: &str, params: &Value) -> Answer {
    let meta = &params["_meta"];
    let Some(version) = meta[VERSION_KEY].as_str() else {
        return Err(error(-32602, "_meta needs the protocol version"));
    };
    if version != MODERN_VERSION {
        let mut error = error(-32022, "Unsupported protocol version");
        error["data"] = json!({ "supported": [MODERN_VERSION], "requested": version });
        return Err(error);
    }
    if !meta[CAPABILITIES_KEY].is_object() {
        return Err(error(-32602, "_meta needs the client's capabilities"));
    }
    let mut result = match method {
        "server/discover" => cacheable(json!({
            "supportedVersions": [MODERN_VERSION],
            "capabilities": { "tools": {} },
        })),
        "tools/list" => list_tools(params)?,
        "tools/call" => call_tool(params)?,
        _ => return Err(error(-32601, "Method not found")),
    };
    result["resultType"] = json!("complete");
    result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": server_info() });
    Ok(result)
}

#[derive(Default)]
struct Server {
    initialized: bool,
}

impl Server {
    fn handle(&mut self, method: &str, params: &Value) -> Answer {
        match method {
            _ if params["_meta"].get(VERSION_KEY).is_some() => handle_modern(method, params),
            "ping" => Ok(json!({})),
            "initialize" => {
                self.initialized = true;
                Ok(json!({
                    "protocolVersion": LEGACY_VERSION,
                    "serverInfo": server_info(),
                    "capabilities": { "tool": { "listChanged": false } },
                }))
            }
            _ if !self.initialized => handle_modern(method, params),
            "tools/list" => list_tools(params),
            "tools/call" => call_tool(params),
            _ => Err(error(-32601, "Method not found")),
        }
    }

    /// The reply to one line, or `None` for a notification.
    fn respond(&mut self, line: &[u8]) -> Option<Value> {
        let Ok(message) = serde_json::from_slice::<Value>(line) else {
            return Some(json!({ "jsonrpc": "2.0", "error": error(-32700, "Parse error") }));
        };
        let id = message.get("id")?;
        let answer = match message["method"].as_str() {
            Some(method) => self.handle(method, &message["params"]),
            None => Err(error(-32600, "Invalid request")),
        };
        Some(match answer {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        })
    }
}

fn main() -> io::Result<()> {
    let mut server = Server::default();
    for line in io::stdin().lock().split(b'\n') {
        if let Some(reply) = server.respond(&line?) {
            println!("{reply}");
        }
    }
    Ok(())
}
