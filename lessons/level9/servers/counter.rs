//! A shop's counter, whose tools come in three pages and ask questions.
//!
//! | Tool | Asks |
//! |---|---|
//! | `order` | Two forms at once, with state, and then a third without |
//! | `survey` | For an address, which the user has not given, and for an optional remark |
//! | `pay` | For a page to be opened, whatever the client has declared |
//! | `haggle` | The same form, until the call has been sent `ROUNDS` times |
//! | `sold_out` | Nothing, and fails |
//!
//! | Variable | Effect |
//! |---|---|
//! | `TTL_MS=A,B,C` | Each page's `ttlMs`. A minute by default. |
//! | `EMPTY_PAGE=N` | That page, counted from 1, has no tools. |
//! | `LISTS=N` | Answers 503 to every `tools/list` after the first N. |
//! | `ROUNDS=N` | See `haggle`. By default it never ends. |
//! | `SILENT=1` | `sold_out` fails with no text. |
//! | `WORD=TEXT` | Is in the server's name, a tool's name, a question, a field's name and every result. |

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    Implementation, InputRequiredResult, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, object};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];
/// A cursor is opaque, so an empty one is as good as any.
const CURSORS: [Option<&str>; 3] = [None, Some(""), Some("third")];

#[derive(Clone)]
struct Counter {
    word: String,
}

/// One of the numbers in a variable.
fn setting(name: &str, place: usize) -> Option<u64> {
    std::env::var(name)
        .ok()?
        .split(',')
        .nth(place)?
        .parse()
        .ok()
}

fn form(message: &str, properties: Value, required: &[&str]) -> Value {
    let schema = json!({ "type": "object", "properties": properties, "required": required });
    let params = json!({ "mode": "form", "message": message, "requestedSchema": schema });
    json!({ "method": "elicitation/create", "params": params })
}

fn ask(questions: Value, state: Option<String>) -> Result<CallToolResponse, ErrorData> {
    let questions = serde_json::from_value(questions)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    Ok(InputRequiredResult::new(Some(questions), state).into())
}

impl ServerHandler for Counter {
    fn get_info(&self) -> ServerConfig {
        let name = format!("{}-counter", self.word);
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(name, "1.0.0"))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let page = CURSORS.iter().position(|one| *one == cursor.as_deref());
        let page = page.ok_or_else(|| ErrorData::invalid_params("unknown cursor", None))?;
        let special = format!("brew_{}", self.word);
        let names = [
            ["order", "survey"],
            ["pay", "haggle"],
            ["sold_out", &special],
        ][page];
        let tools = names.map(|name| {
            let schema = object!({ "type": "object", "properties": {} });
            Tool::new(name.to_owned(), "Something to do at the counter.", schema)
        });
        let is_empty = setting("EMPTY_PAGE", 0) == Some(page as u64 + 1);
        let tools = if is_empty { Vec::new() } else { tools.to_vec() };
        let mut result = ListToolsResult::with_all_items(tools)
            .with_ttl_ms(setting("TTL_MS", page).unwrap_or(60_000))
            .with_cache_scope(CacheScope::Public);
        result.next_cursor = CURSORS
            .get(page + 1)
            .and_then(|next| next.map(String::from));
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let word = &self.word;
        let answers = request.input_responses.unwrap_or_default();
        let state = request.request_state;
        let text = json!({ "type": "string" });
        match request.name.as_ref() {
            "order" if answers.is_empty() => {
                let ice = json!({ "type": "string", "enum": ["none", "some"], "default": "some" });
                let sugar = json!({ "type": "integer", "default": 100 });
                let cup = json!({ "name": text, "ice": ice, "sugar": sugar, "note": text });
                let bag = json!({ word: { "type": "boolean" } });
                let questions = json!({
                    "cup": form(&format!("How do you take your {word} tea?"), cup, &["name", "ice"]),
                    "bag": form("Do you want a bag?", bag, &[word]),
                });
                ask(questions, Some(format!("{word} ordering")))
            }
            "order" if !answers.contains_key("call") => {
                let loudly = json!({ "type": "boolean", "default": false });
                let table = json!({ "type": "integer", "default": 0 });
                let fields = json!({ "name": text, "loudly": loudly, "table": table });
                let question = form("Whom shall we call?", fields, &["name"]);
                ask(json!({ "call": question }), None)
            }
            "survey" if answers.is_empty() => {
                let fields = json!({ "name": text, "address": text });
                let question = form("Where do you live?", fields, &["name", "address"]);
                let remarks = form("Anything to add?", json!({ "remark": text }), &[]);
                ask(json!({ "survey": question, "remarks": remarks }), None)
            }
            "pay" if answers.is_empty() => {
                let url = "https://pay.example/bill";
                let params = json!({ "mode": "url", "message": "Pay here.", "url": url });
                let question = json!({ "method": "elicitation/create", "params": params });
                ask(json!({ "pay": question }), None)
            }
            "sold_out" if setting("SILENT", 0).is_some() => {
                Ok(CallToolResult::error(Vec::new()).into())
            }
            "sold_out" => {
                let text = ContentBlock::text(format!("There is no {word} left."));
                Ok(CallToolResult::error(vec![text]).into())
            }
            name => {
                let sent = state.and_then(|sent| sent.parse().ok()).unwrap_or(1_u64);
                if name == "haggle" && setting("ROUNDS", 0) != Some(sent) {
                    let question = form("Who is asking?", json!({ "name": text }), &["name"]);
                    let state = sent.saturating_add(1).to_string();
                    return ask(json!({ "again": question }), Some(state));
                }
                let ticket = ContentBlock::text(format!("Done. Your ticket is {word}-7."));
                let jingle = ContentBlock::audio("UklGRg==", "audio/wav");
                let window = ContentBlock::text(format!("Collect it at the {word} window."));
                Ok(CallToolResult::success(vec![ticket, jingle, window]).into())
            }
        }
    }
}

async fn limit_lists(request: Request, next: Next) -> Result<Response, StatusCode> {
    static LISTS: AtomicU64 = AtomicU64::new(0);
    let method = request.headers().get("mcp-method");
    if method.is_some_and(|method| method == "tools/list")
        && let Some(limit) = setting("LISTS", 0)
        && LISTS.fetch_add(1, Ordering::Relaxed) >= limit
    {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    Ok(next.run(request).await)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let counter = Counter {
        word: std::env::var("WORD").unwrap_or_else(|_| "oolong".to_owned()),
    };
    let service = StreamableHttpService::new(
        move || Ok(counter.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS),
    );
    let app = Router::new()
        .route_service("/mcp", service)
        .layer(middleware::from_fn(limit_lists));

    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
