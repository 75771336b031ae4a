use std::collections::HashMap;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use reqwest::Client;
use rmcp::handler::server::common::Extension;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tea_shop::Item;
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use uuid::Uuid;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

const UNKNOWN_SESSION: &str = "Unknown session_id. Call create_session for a new one.";

/// A cart that can grow for ever would undo the cap on carts.
const MAX_ITEMS: usize = 100;

#[derive(Clone, Copy)]
struct Limits {
    burst: NonZeroU32,
    refill: Duration,
    body_bytes: usize,
    carts: usize,
    call_time: Duration,
}

impl Limits {
    fn from_env() -> Result<Self> {
        Ok(Self {
            burst: number("RATE_BURST")?,
            refill: Duration::from_millis(number("RATE_REFILL_MS")?),
            body_bytes: number("MAX_BODY_BYTES")?,
            carts: number("MAX_CARTS")?,
            call_time: Duration::from_secs(number("CALL_SECONDS")?),
        })
    }
}

/// A bucket of requests for each user.
type Buckets = DefaultKeyedRateLimiter<String>;

fn buckets(limits: &Limits) -> Result<Arc<Buckets>> {
    let quota = Quota::with_period(limits.refill).context("RATE_REFILL_MS is 0")?;
    let buckets = Arc::new(RateLimiter::keyed(quota.allow_burst(limits.burst)));
    // A bucket that has filled up again is as good as none, and takes memory.
    let swept = Arc::clone(&buckets);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(60)).await;
            swept.retain_recent();
        }
    });
    Ok(buckets)
}

/// Refuses at once. A request that waited for its turn would hold memory and a socket.
async fn limit_rate(
    State(buckets): State<Arc<Buckets>>,
    axum::Extension(claims): axum::Extension<Claims>,
    request: Request,
    next: Next,
) -> Response {
    let Err(refusal) = buckets.check_key(&claims.sub) else {
        return next.run(request).await;
    };
    let wait = refusal.wait_time_from(buckets.clock().now());
    // Rounded up, or a client that obeyed would come back too soon.
    let seconds = wait.as_secs() + 1;
    let headers = [(header::RETRY_AFTER, seconds.to_string())];
    let words = format!("Too many requests. Try again in {seconds} s.");
    (StatusCode::TOO_MANY_REQUESTS, headers, words).into_response()
}

/// One user's carts.
type Carts = HashMap<SessionId, Vec<Item>>;

#[derive(Clone)]
struct Shop {
    limits: Limits,
    till: Till,
    /// By user. Every call needs this lock, so none may hold it while it waits.
    carts: Arc<Mutex<HashMap<String, Carts>>>,
}

#[tool_router]
impl Shop {
    /// Starts a shopping session with an empty cart. Pass the session_id that
    /// it returns to the other tools.
    #[tool]
    async fn create_session(
        &self,
        Extension(parts): Extension<Parts>,
    ) -> Result<Json<NewSession>, String> {
        let mut all = self.carts.lock().await;
        let carts = all.entry(user(&parts)?.to_owned()).or_default();
        // Counted and added under one lock, so simultaneous calls cannot all slip in.
        if carts.len() >= self.limits.carts {
            let most = self.limits.carts;
            return Err(format!(
                "You have {most} carts open. Use one, or close one with end_session."
            ));
        }
        let session_id = SessionId::random();
        carts.insert(session_id.clone(), Vec::new());
        Ok(Json(NewSession { session_id }))
    }

    /// Adds one item from the menu to a session's cart.
    #[tool]
    async fn add_to_cart(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<AddArgs>,
    ) -> Result<String, String> {
        let item = find_item(&args.item)?;
        let mut all = self.carts.lock().await;
        let carts = all.get_mut(user(&parts)?).ok_or(UNKNOWN_SESSION)?;
        let items = carts.get_mut(&args.session_id).ok_or(UNKNOWN_SESSION)?;
        if items.len() >= MAX_ITEMS {
            return Err(format!("A cart holds at most {MAX_ITEMS} items."));
        }
        items.push(item);
        Ok(format!("Added {}.", item.name))
    }

    /// Asks the till what a session's cart costs, with today's discount.
    #[tool(annotations(read_only_hint = true))]
    async fn quote(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<SessionArgs>,
    ) -> Result<Json<Quote>, String> {
        let amount = {
            let all = self.carts.lock().await;
            let carts = all.get(user(&parts)?).ok_or(UNKNOWN_SESSION)?;
            let items = carts.get(&args.session_id).ok_or(UNKNOWN_SESSION)?;
            items.iter().map(|item| item.price).sum()
        };
        let quote = self.till.quote(amount).await;
        Ok(Json(quote.map_err(|_| "The till cannot say just now.")?))
    }

    /// Ends a shopping session and throws its cart away.
    #[tool]
    async fn end_session(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<SessionArgs>,
    ) -> Result<String, String> {
        let mut all = self.carts.lock().await;
        let carts = all.get_mut(user(&parts)?).ok_or(UNKNOWN_SESSION)?;
        carts.remove(&args.session_id).ok_or(UNKNOWN_SESSION)?;
        Ok("The session has ended.".to_owned())
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {
    /// Every call comes through here, those of tools that are added later too.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let router = Self::tool_router();
        let call = router.call(ToolCallContext::new(self, request, context));
        let finished = tokio::time::timeout(self.limits.call_time, call).await;
        finished.unwrap_or_else(|_| {
            let words = ContentBlock::text("That took too long, and was stopped. Try again later.");
            Ok(CallToolResult::error(vec![words]).into())
        })
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let limits = Limits::from_env()?;
    let gate = Arc::new(Gate::from_env()?);
    let shop = Shop {
        limits,
        till: Till {
            http: Client::new(),
            url: setting("TILL_URL")?,
        },
        carts: Arc::default(),
    };
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(ALLOWED_ORIGINS)
        .with_max_request_body_bytes(limits.body_bytes)
        .with_legacy_session_mode(false);
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    // The last layer runs first, so the user is known by the time that they are counted.
    let app = Router::new()
        .route_service("/mcp", service)
        .route_layer(middleware::from_fn_with_state(
            buckets(&limits)?,
            limit_rate,
        ))
        .route_layer(middleware::from_fn_with_state(gate, authenticate));

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Quote {
    total: u32,
}

#[derive(Clone)]
struct Till {
    http: Client,
    url: String,
}

impl Till {
    async fn quote(&self, amount: u32) -> reqwest::Result<Quote> {
        let request = self.http.get(format!("{}/quote?amount={amount}", self.url));
        request.send().await?.error_for_status()?.json().await
    }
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
struct SessionArgs {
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

fn number<T: FromStr>(name: &str) -> Result<T> {
    let parsed = setting(name)?.trim().parse().ok();
    parsed.with_context(|| format!("{name} is not a number that can be used"))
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
