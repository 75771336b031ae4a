use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use reqwest::Client;
use rmcp::handler::server::common::Extension;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tea_shop::Item;
use tokio::net::TcpListener;
use tracing::{Instrument, Level, info, info_span, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use uuid::Uuid;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

const UNKNOWN_SESSION: &str = "Unknown session_id. Call create_session for a new one.";

/// Writes each event to stderr, as one line of JSON.
fn start_logging() {
    // rmcp logs each `Mcp-Session-Id` at INFO, and whole requests at DEBUG.
    let filter = Targets::new()
        .with_default(Level::WARN)
        .with_target(module_path!(), Level::INFO);
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .with_span_list(false)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
}

/// This call's place in a W3C trace.
#[derive(Clone)]
struct Trace {
    /// Shared by everything that one action of a user causes, in every service.
    id: String,
    /// The shop's own part in it.
    span_id: String,
    flags: String,
}

impl Trace {
    /// Joins the caller's trace, or else starts one.
    fn of(traceparent: Option<&str>) -> Self {
        let (id, flags) = match traceparent.and_then(parse_traceparent) {
            Some((id, flags)) => (id.to_owned(), flags.to_owned()),
            None => (
                format!("{:032x}", rand::random_range(1..=u128::MAX)),
                "01".to_owned(),
            ),
        };
        let span_id = format!("{:016x}", rand::random_range(1..=u64::MAX));
        Self { id, span_id, flags }
    }

    /// The `traceparent` for a request that this call makes.
    fn header(&self) -> String {
        format!("00-{}-{}-{}", self.id, self.span_id, self.flags)
    }
}

/// The trace id and the flags. The caller wrote this, and it goes into logs and headers.
fn parse_traceparent(text: &str) -> Option<(&str, &str)> {
    let parts: Vec<_> = text.split('-').collect();
    let ["00", id, parent, flags] = parts[..] else {
        return None;
    };
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|byte| byte != b'0');
    (is_id(id, 32) && is_id(parent, 16) && is_hex(flags, 2)).then_some((id, flags))
}

/// Whether `text` is exactly so many lower-case hexadecimal digits.
fn is_hex(text: &str, digits: usize) -> bool {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.len() == digits && text.bytes().all(is_digit)
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {
    /// Every call comes through here, so none can go unlogged.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let trace = Trace::of(context.meta.get_traceparent());
        let parts = context.extensions.get::<Parts>();
        let user = parts.and_then(|parts| user(parts).ok());
        // The tool's name and not its arguments, which hold a session id.
        let span = info_span!("call", tool = %request.name, user, trace_id = trace.id, span_id = trace.span_id);
        context.extensions.insert(trace);

        let started = Instant::now();
        let router = Self::tool_router();
        let call = router.call(ToolCallContext::new(self, request, context));
        let response = call.instrument(span.clone()).await;
        let outcome = match &response {
            Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "error",
            Ok(_) => "ok",
            Err(_) => "error",
        };
        let duration_ms = started.elapsed().as_secs_f64() * 1000.0;
        span.in_scope(|| info!(outcome, duration_ms, "a call ended"));
        response
    }
}

#[derive(Clone)]
struct Supplier {
    http: Client,
    url: String,
    key: String,
}

#[derive(Deserialize)]
struct SupplierAnswer {
    in_stock: u32,
}

impl Supplier {
    fn from_env() -> Result<Self> {
        Ok(Self {
            http: Client::builder().timeout(Duration::from_secs(10)).build()?,
            url: setting("SUPPLIER_URL")?,
            key: setting("SUPPLIER_KEY")?,
        })
    }

    async fn stock(&self, item: &Item, trace: &Trace) -> Option<u32> {
        let request = self
            .http
            .get(format!("{}/stock", self.url))
            .query(&[("item", item.name)])
            .header("traceparent", trace.header())
            .bearer_auth(&self.key);
        let sent = request.send().await;
        let response = sent
            .inspect_err(|_| warn!("the supplier did not answer"))
            .ok()?;
        let status = response.status().as_u16();
        match response.json::<SupplierAnswer>().await {
            Ok(answer) if status == 200 => Some(answer.in_stock),
            // Not its body, nor the parser's error: both can quote the key.
            _ => {
                warn!(status, "the supplier gave no count");
                None
            }
        }
    }
}

/// By their owner and their id.
type Carts = HashMap<(String, SessionId), Vec<Item>>;

#[derive(Clone)]
struct Shop {
    supplier: Supplier,
    carts: Arc<Mutex<Carts>>,
}

impl Shop {
    fn carts(&self) -> MutexGuard<'_, Carts> {
        self.carts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[tool_router]
impl Shop {
    /// Starts a shopping session with an empty cart. Pass the session_id that
    /// it returns to add_to_cart.
    #[tool]
    fn create_session(
        &self,
        Extension(parts): Extension<Parts>,
    ) -> Result<Json<NewSession>, String> {
        let session_id = SessionId::random();
        let place = (user(&parts)?.to_owned(), session_id.clone());
        self.carts().insert(place, Vec::new());
        Ok(Json(NewSession { session_id }))
    }

    /// Adds one item from the menu to a session's cart, if the supplier has it.
    #[tool]
    async fn add_to_cart(
        &self,
        Extension(parts): Extension<Parts>,
        Extension(trace): Extension<Trace>,
        Parameters(args): Parameters<AddArgs>,
    ) -> Result<String, String> {
        let item = find_item(&args.item)?;
        let stock = self.supplier.stock(&item, &trace).await;
        if stock.ok_or("The supplier cannot say just now. Try again later.")? == 0 {
            return Err(format!("{} is sold out.", item.name));
        }
        let place = (user(&parts)?.to_owned(), args.session_id);
        let mut carts = self.carts();
        carts.get_mut(&place).ok_or(UNKNOWN_SESSION)?.push(item);
        Ok(format!("Added {}.", item.name))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    start_logging();
    let gate = Arc::new(Gate::from_env()?);
    let shop = Shop {
        supplier: Supplier::from_env()?,
        carts: Arc::default(),
    };
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS),
    );
    let app = Router::new()
        .route_service("/mcp", service)
        .route_layer(middleware::from_fn_with_state(gate, authenticate));

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    info!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}

/// The id that create_session returned. Pass it back exactly as it was given.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct SessionId(String);

impl SessionId {
    fn random() -> Self {
        Self(Uuid::new_v4().to_string())
    }
}

#[derive(Serialize, JsonSchema)]
struct NewSession {
    session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    session_id: SessionId,
    /// The item's English or local name.
    item: String,
}

fn find_item(name: &str) -> Result<Item, String> {
    tea_shop::find(name)
        .copied()
        .ok_or_else(|| format!("{name} is not on the menu."))
}

/// Who sent the HTTP request that these are the parts of.
fn user(parts: &Parts) -> Result<&str, &'static str> {
    let claims: &Claims = parts.extensions.get().ok_or("Nobody is signed in.")?;
    Ok(&claims.sub)
}

fn setting(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

// From here on it stands in for level 10's gate, which can take its place.

/// What a verified token says about its holder.
#[derive(Clone)]
struct Claims {
    sub: String,
}

struct Gate(HashMap<String, Claims>);

impl Gate {
    /// Reads `SHOP_TOKENS`, such as `alice:TOKEN,bob:TOKEN`.
    fn from_env() -> Result<Self> {
        let list = setting("SHOP_TOKENS")?;
        let pairs = list.split(',').filter_map(|pair| pair.split_once(':'));
        let users = pairs.map(|(name, token)| (token.into(), Claims { sub: name.into() }));
        Ok(Self(users.collect()))
    }
}

async fn authenticate(State(gate): State<Arc<Gate>>, mut request: Request, next: Next) -> Response {
    let Some(claims) = bearer_token(request.headers()).and_then(|token| gate.0.get(token)) else {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge).into_response();
    };
    request.extensions_mut().insert(claims.clone());
    next.run(request).await
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?;
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("Bearer")
        .then_some(token.trim())
}
