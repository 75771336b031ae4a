//! The calculator that the HTTP client lessons and `workbook compare` talk to.
//!
//! With none of these variables it serves both eras with rmcp's defaults.
//!
//! | Variable | Effect |
//! |---|---|
//! | `ERAS=modern`, `ERAS=legacy` | Behaves as a server that knows only that era. |
//! | `REVISION=DATE,DATE` | With `ERAS`: the only revisions that it speaks. |
//! | `REFUSALS=CODE` | With `ERAS=legacy`: its 400s are JSON-RPC errors with that code, not plain text. `json` is -32000. |
//! | `REFUSALS=empty` | With `ERAS=legacy`: its 400s have no body. |
//! | `MODERN_ERROR=CODE` | Answers every modern request with a 400 and that error. |
//! | `CALLS_FAIL=STATUS` | Answers every tool call that it would have run with that status and -32603. |
//! | `WORDS=TEXT` | The message of the errors that `REFUSALS=CODE`, `MODERN_ERROR` and `CALLS_FAIL` make. |
//! | `REPLIES=json` | Answers modern requests with JSON instead of a stream. |
//! | `REPLIES=plain` | Answers in either era with indented JSON and a charset, and leaves out an `isError` that is false. |
//! | `REPLIES=busy` | Puts comments, event names and any requested progress round a streamed reply. |
//! | `ONLY=charset`, `comments`, `crlf` or `no-space` | With `REPLIES=busy`: makes just that change to a stream. |
//! | `FORGET=N` | Loses the session just before each of the first N legacy tool calls. |
//! | `NEEDS=elicitation` | `add` answers -32021, asking for that client capability. |
//! | `RECEIPT=TEXT` | Follows every sum and note, so that a client cannot make them up. |
//! | `FOOTNOTE=TEXT` | Follows every sum, as a second content block. |
//! | `ALIAS=NAME` | Lists `add` under a second name. |
//! | `NOTE=URI` | Serves one more resource. |

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, ClientCapabilities, ContentBlock, Implementation, ListResourcesResult,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;
const NOTES: [(&str, &str); 2] = [
    ("calc://notes/pi", "Pi is about 3.14159."),
    ("calc://notes/圓周率", "圓周率約為 3.14159。"),
];

#[derive(Clone, Copy, PartialEq)]
enum Eras {
    Both,
    Modern,
    Legacy,
}

/// The body of a legacy server's 400.
enum Refusal {
    Text,
    Empty,
    Error(i32),
}

/// The variables in the table above.
struct Settings {
    eras: Eras,
    versions: Vec<ProtocolVersion>,
    refusal: Refusal,
    modern_error: Option<i32>,
    failed_call: Option<StatusCode>,
    words: Option<String>,
    json_replies: bool,
    plain_replies: bool,
    busy_replies: bool,
    only_change: Option<String>,
    sessions_to_forget: AtomicU32,
    needs_elicitation: bool,
    receipt: Option<String>,
    footnote: Option<String>,
    alias: Option<String>,
    note: Option<String>,
}

impl Settings {
    fn from_env() -> anyhow::Result<Self> {
        let var = |name| std::env::var(name).ok();
        let is = |name, value| var(name).as_deref() == Some(value);
        let eras = match var("ERAS").as_deref() {
            None | Some("both") => Eras::Both,
            Some("modern") => Eras::Modern,
            Some("legacy") => Eras::Legacy,
            Some(other) => anyhow::bail!("ERAS is {other}, not modern, legacy or both"),
        };
        let mut versions = ProtocolVersion::KNOWN_VERSIONS.to_vec();
        match (eras, var("REVISION")) {
            (Eras::Both, _) => {}
            (_, Some(dates)) => versions = serde_json::from_value(dates.split(',').collect())?,
            (Eras::Modern, None) => versions = vec![ProtocolVersion::V_2026_07_28],
            (Eras::Legacy, None) => {
                versions.retain(|version| *version < ProtocolVersion::V_2026_07_28)
            }
        }
        let refusal = match var("REFUSALS").as_deref() {
            None => Refusal::Text,
            Some("empty") => Refusal::Empty,
            Some("json") => Refusal::Error(-32000),
            Some(code) => Refusal::Error(code.parse().context("REFUSALS is not a code")?),
        };
        let forget = var("FORGET").map_or(Ok(0), |count| count.parse());
        Ok(Self {
            eras,
            versions,
            refusal,
            modern_error: var("MODERN_ERROR").map(|code| code.parse()).transpose()?,
            failed_call: var("CALLS_FAIL").map(|code| code.parse()).transpose()?,
            words: var("WORDS"),
            json_replies: is("REPLIES", "json"),
            plain_replies: is("REPLIES", "plain"),
            busy_replies: is("REPLIES", "busy"),
            only_change: var("ONLY"),
            sessions_to_forget: AtomicU32::new(forget.context("FORGET is not a count")?),
            needs_elicitation: is("NEEDS", "elicitation"),
            receipt: var("RECEIPT"),
            footnote: var("FOOTNOTE"),
            alias: var("ALIAS"),
            note: var("NOTE"),
        })
    }

    fn error(&self, code: i32, message: &str) -> Value {
        json!({ "code": code, "message": self.words.as_deref().unwrap_or(message) })
    }

    /// Whether a stream gets this one of the changes that `REPLIES=busy` makes.
    fn makes(&self, change: &str) -> bool {
        let only = self.only_change.as_deref();
        self.busy_replies && only.is_none_or(|only| only == change)
    }
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    /// The first whole number.
    a: i64,
    /// The second whole number.
    b: i64,
}

#[derive(Clone)]
struct Calculator {
    settings: Arc<Settings>,
    sessions: Arc<LocalSessionManager>,
}

#[tool_router]
impl Calculator {
    /// Adds two whole numbers.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add(&self, Parameters(args): Parameters<AddArgs>) -> Result<CallToolResult, ErrorData> {
        if self.settings.needs_elicitation {
            let needed = ClientCapabilities::builder().enable_elicitation().build();
            return Err(ErrorData::missing_required_client_capability(needed));
        }
        Ok(match args.a.checked_add(args.b) {
            Some(sum) => {
                let mut blocks = vec![ContentBlock::text(self.stamp(&sum.to_string()))];
                blocks.extend(self.settings.footnote.clone().map(ContentBlock::text));
                CallToolResult::success(blocks)
            }
            None => {
                CallToolResult::error(vec![ContentBlock::text("The sum does not fit in 64 bits.")])
            }
        })
    }

    fn tools(&self) -> ToolRouter<Self> {
        let Some(name) = &self.settings.alias else {
            return Self::tool_router();
        };
        let mut alias = Self::add_tool_attr();
        alias.name = name.clone().into();
        Self::tool_router().with_route((alias, Self::add))
    }

    /// Each resource's URI and text.
    fn notes(&self) -> impl Iterator<Item = (&str, &str)> {
        let extra = self.settings.note.as_deref();
        NOTES
            .into_iter()
            .chain(extra.map(|uri| (uri, "Carry the one.")))
    }

    fn stamp(&self, text: &str) -> String {
        match &self.settings.receipt {
            Some(receipt) => format!("{text} (receipt {receipt})"),
            None => text.to_owned(),
        }
    }
}

#[tool_handler(router = self.tools())]
impl ServerHandler for Calculator {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources()
            .build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("calculator", "1.0.0"))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.settings.versions.clone().into()
    }

    async fn list_resources(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let resources = self.notes().map(|(uri, _)| {
            let name = uri.rsplit('/').next().unwrap_or(uri);
            Resource::new(uri, name).with_mime_type("text/plain")
        });
        Ok(ListResourcesResult::with_all_items(resources.collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        // Some clients percent-encode a URI before they send it.
        let wanted = percent_encoding::percent_decode_str(&request.uri).decode_utf8_lossy();
        let Some((_, text)) = self.notes().find(|(uri, _)| *uri == wanted) else {
            let message = format!("There is no note at {}", request.uri);
            return Err(ErrorData::resource_not_found(
                message,
                Some(json!({ "uri": request.uri })),
            ));
        };
        // Progress may only be sent to a client that asked for it.
        if self.settings.makes("progress")
            && let Some(token) = context.meta.get_progress_token()
        {
            for done in [1.0, 2.0] {
                let progress = ProgressNotificationParam::new(token.clone(), done)
                    .with_message("no result yet, and no error");
                // This fails only if the client has gone, and then so will the reply.
                let _ = context.peer.notify_progress(progress).await;
            }
        }
        let contents = ResourceContents::text(self.stamp(text), &request.uri);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}

/// Does what rmcp has no setting for, before and after rmcp sees a POST.
async fn steer(State(calculator): State<Calculator>, request: Request, next: Next) -> Response {
    let settings = &calculator.settings;
    if request.method() != Method::POST {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let Ok(bytes) = to_bytes(body, MAX_BODY_BYTES).await else {
        return StatusCode::PAYLOAD_TOO_LARGE.into_response();
    };
    let message: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let refusal = match settings.eras {
        Eras::Both => None,
        Eras::Modern => refuse_handshake(settings, &message),
        Eras::Legacy => refuse_as_legacy(settings, &parts.headers, &message),
    };
    if let Some(refusal) = refusal.or_else(|| fail_on_purpose(settings, &message)) {
        return refusal;
    }

    let count_down = |left: u32| left.checked_sub(1);
    if message["method"] == "tools/call"
        && let Some(id) = header_text(&parts.headers, "mcp-session-id")
        && settings
            .sessions_to_forget
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count_down)
            .is_ok()
    {
        // The session really ends, so the 404 that follows is rmcp's own.
        let _ = calculator.sessions.close_session(&id.into()).await;
    }

    let response = next
        .run(Request::from_parts(parts, Body::from(bytes)))
        .await;
    if settings.busy_replies {
        respell_stream(settings, response).await
    } else if settings.plain_replies {
        respell_as_json(response).await
    } else {
        response
    }
}

/// Lets a foreign Origin meet a 403 even where `steer` would answer first.
async fn check_origin(request: Request, next: Next) -> Response {
    let is_local = |origin: &header::HeaderValue| {
        axum::http::Uri::try_from(origin.as_bytes())
            .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
    };
    if request
        .headers()
        .get_all(header::ORIGIN)
        .iter()
        .all(is_local)
    {
        next.run(request).await
    } else {
        (
            StatusCode::FORBIDDEN,
            "Forbidden: Origin header is not allowed",
        )
            .into_response()
    }
}

/// `MODERN_ERROR` and `CALLS_FAIL`.
fn fail_on_purpose(settings: &Settings, message: &Value) -> Option<Response> {
    let is_modern =
        message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].is_string();
    if is_modern && let Some(code) = settings.modern_error {
        let mut error = settings.error(code, "The request was refused");
        if code == -32021 {
            error["data"] = json!({ "requiredCapabilities": { "elicitation": {} } });
        }
        return Some(error_response(
            StatusCode::BAD_REQUEST,
            &message["id"],
            error,
        ));
    }
    let status = settings.failed_call?;
    let has_forgotten = settings.sessions_to_forget.load(Ordering::Relaxed) == 0;
    (message["method"] == "tools/call" && has_forgotten).then(|| {
        let error = settings.error(-32603, "The calculator broke down");
        error_response(status, &message["id"], error)
    })
}

/// A modern-only server answers `initialize` with a 400 that names its versions.
fn refuse_handshake(settings: &Settings, message: &Value) -> Option<Response> {
    (message["method"] == "initialize").then(|| {
        let requested = &message["params"]["protocolVersion"];
        let error = json!({
            "code": -32022,
            "message": "Unsupported protocol version",
            "data": { "supported": settings.versions, "requested": requested },
        });
        error_response(StatusCode::BAD_REQUEST, &message["id"], error)
    })
}

/// rmcp knows the modern errors even when it serves no modern version. A
/// server from before 2026-07-28 does not, and clients tell the eras by that.
fn refuse_as_legacy(settings: &Settings, headers: &HeaderMap, message: &Value) -> Option<Response> {
    let is_known = |version: &str| {
        settings
            .versions
            .iter()
            .any(|known| known.as_str() == version)
    };
    let reason = if message["method"] != "initialize" && !headers.contains_key("mcp-session-id") {
        "Bad Request: Session ID is required"
    } else if !header_text(headers, "mcp-protocol-version").is_none_or(is_known) {
        "Bad Request: Unsupported MCP-Protocol-Version"
    } else if message["method"] == "server/discover" {
        let error = json!({ "code": -32601, "message": "Method not found" });
        return Some(error_response(StatusCode::OK, &message["id"], error));
    } else {
        return None;
    };
    Some(match settings.refusal {
        Refusal::Text => (StatusCode::BAD_REQUEST, reason).into_response(),
        Refusal::Empty => StatusCode::BAD_REQUEST.into_response(),
        Refusal::Error(code) => {
            let error = settings.error(code, "No valid session or version");
            error_response(StatusCode::BAD_REQUEST, &Value::Null, error)
        }
    })
}

/// Writes the same events as other servers do: between keep-alive comments,
/// with names and CRLF line ends, without the optional space after `data:`, and
/// with a charset in `Content-Type`.
async fn respell_stream(settings: &Settings, response: Response) -> Response {
    if header_text(response.headers(), "content-type") != Some("text/event-stream") {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    if settings.makes("charset") {
        let content_type = axum::http::HeaderValue::from_static("text/event-stream; charset=utf-8");
        parts.headers.insert("content-type", content_type);
    }
    let Ok(bytes) = to_bytes(body, MAX_BODY_BYTES).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let mut stream = String::from_utf8_lossy(&bytes).into_owned();
    if settings.makes("comments") {
        stream = format!(": keep-alive\n\n{stream}: keep-alive\n\n")
            .replace("\ndata: ", "\nevent: message\ndata: ");
    }
    if settings.makes("no-space") {
        stream = stream.replace("data: {", "data:{");
    }
    if settings.makes("crlf") {
        stream = stream.replace('\n', "\r\n");
    }
    Response::from_parts(parts, Body::from(stream))
}

/// Writes a streamed reply as other servers do: as JSON over several lines, with
/// a charset, and without an `isError` that only repeats the default.
async fn respell_as_json(response: Response) -> Response {
    if header_text(response.headers(), "content-type") != Some("text/event-stream") {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let bytes = to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default();
    let stream = String::from_utf8_lossy(&bytes);
    // The reply is the stream's last message.
    let last = stream.lines().rev().find_map(|line| {
        let data = line.strip_prefix("data:")?;
        serde_json::from_str::<Value>(data).ok()
    });
    let Some(mut reply) = last else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    if let Some(Value::Object(result)) = reply.get_mut("result") {
        result.retain(|key, value| key != "isError" || *value != false);
    }
    let content_type = axum::http::HeaderValue::from_static("application/json; charset=utf-8");
    parts.headers.insert("content-type", content_type);
    Response::from_parts(parts, Body::from(format!("{reply:#}\n")))
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn error_response(status: StatusCode, id: &Value, error: Value) -> Response {
    (
        status,
        Json(json!({ "jsonrpc": "2.0", "id": id, "error": error })),
    )
        .into_response()
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let settings = Settings::from_env()?;
    let modern_only = settings.eras == Eras::Modern;
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(!modern_only)
        .with_stateless_protocol_metadata_required(modern_only)
        .with_json_response(settings.json_replies);
    let calculator = Calculator {
        settings: Arc::new(settings),
        sessions: Arc::default(),
    };
    let sessions = Arc::clone(&calculator.sessions);
    let steering = middleware::from_fn_with_state(calculator.clone(), steer);
    let service = StreamableHttpService::new(move || Ok(calculator.clone()), sessions, config);
    let app = Router::new()
        .route_service("/mcp", service)
        .layer(steering)
        .layer(middleware::from_fn(check_origin));

    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:0".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
