use std::io;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use jsonwebtoken::jwk::{Jwk, JwkSet};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, decode, decode_header};
use reqwest::Client;
use reqwest::redirect::Policy;
use rmcp::handler::server::common::Extension;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;
use tower_http::cors::{AllowHeaders, CorsLayer};
use tracing::{Instrument, Level, error, info, info_span, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use url::Url;
use uuid::Uuid;

#[tokio::main]
async fn main() -> Result<()> {
    start_logging();
    let shop = Shop {
        limits: Limits::from_env()?,
        till: Till::from_env()?,
    };
    let gate = Arc::new(Gate::new(Resource::from_env()?)?);
    let grace = Duration::from_secs(number("SHUTDOWN_SECONDS")?);
    // Every replica does this, perhaps at the same moment.
    let created = in_transaction(|db| db.execute_batch(SCHEMA)).await;
    created.map_err(anyhow::Error::msg)?;
    let app = app(shop, gate, &Public::from_env()?)?;

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    info!("listening on http://{}/mcp", listener.local_addr()?);
    // TODO: on SIGTERM, let the calls that have begun finish.
    Ok(axum::serve(listener, app).await?)
}

fn app(shop: Shop, gate: Arc<Gate>, public: &Public) -> Result<Router> {
    let limits = shop.limits;
    let metadata = axum::Json(gate.resource.metadata());
    let metadata_path = gate.resource.metadata_url.path().to_owned();
    // TODO: the public names, the cap on bodies, the layers, the metadata and `/health`.
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default(),
    );
    Ok(Router::new().route_service("/mcp", service))
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let span = call_span(&request, &context);
        let router = Self::tool_router();
        let call = router.call(ToolCallContext::new(self, request, context));
        // TODO: after `self.limits.call_time`, answer with the tool error `TOO_SLOW`.
        logged(call).instrument(span).await
    }
}

/// Any replica can run this at any moment. `in_transaction` gives each its turn.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS sessions (
        id      TEXT PRIMARY KEY,
        owner   TEXT NOT NULL,
        expires INTEGER NOT NULL -- on the clock of `now()`
    );
    CREATE INDEX IF NOT EXISTS by_owner ON sessions (owner);
    CREATE INDEX IF NOT EXISTS by_expiry ON sessions (expires);
    CREATE TABLE IF NOT EXISTS cart_items (
        position   INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
        item       TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_session ON cart_items (session_id);
    CREATE TABLE IF NOT EXISTS orders (
        id         TEXT PRIMARY KEY,
        owner      TEXT NOT NULL,
        session_id TEXT NOT NULL, -- it may be gone: an order outlives its cart
        key        TEXT NOT NULL,
        items      TEXT NOT NULL, -- a name on each line
        total      INTEGER NOT NULL,
        settled    INTEGER NOT NULL DEFAULT FALSE,
        charge_id  TEXT,          -- null in a settled order means declined
        UNIQUE (session_id, key)
    );
";

/// A session's id, and the user who says that it is theirs.
#[derive(Clone)]
struct Session {
    id: SessionId,
    user: String,
    /// When it will expire, if it is used now.
    deadline: i64,
}

/// Stores a new session, unless its user has `most` already. Returns whether it did.
fn open_session(db: &Connection, session: &Session, most: u32) -> rusqlite::Result<bool> {
    // TODO: sweep out the expired sessions, and count the user's.
    db.execute(
        "INSERT INTO sessions (id, owner, expires) VALUES (?1, ?2, ?3)",
        (&session.id.0, &session.user, session.deadline),
    )?;
    Ok(true)
}

/// Renews a session, if it is live and this user's. Returns whether it is. Every tool asks here.
fn use_session(db: &Connection, session: &Session) -> rusqlite::Result<bool> {
    // TODO: its owner, its expiry and its renewal.
    db.prepare("SELECT 1 FROM sessions WHERE id = ?1")?
        .exists([&session.id.0])
}

/// The order that this key names, whether or not its session is still there.
fn find_order(db: &Connection, session: &Session, key: &str) -> rusqlite::Result<Option<Order>> {
    // TODO: anyone who learns an id and a key can read this receipt.
    let select = "SELECT * FROM orders WHERE session_id = ?1 AND key = ?2";
    let order = db.query_row(select, (&session.id.0, key), Order::of_row);
    order.optional()
}

// The parts. First the tools, from `retry-safely`, `limits` and `session-expiry`.

const UNKNOWN_SESSION: &str = "This session_id is unknown or has expired. \
    Call create_session for a new one, then add the items again.";
const EMPTY_CART: &str = "The cart is empty. Add something before you check out.";
const FULL_CART: &str = "The cart is full. Check out before you add more.";
const DECLINED: &str = "The payment was declined, and nothing was charged. If the cart is still \
    open, the items are back in it. To try again, use a new idempotency_key.";
const UNCONFIRMED: &str = "The till did not confirm the payment. Call checkout again with the \
    same idempotency_key, which cannot charge twice.";
const TOO_SLOW: &str = "That took too long, and may still take effect. Send a checkout again \
    with the same idempotency_key. Before you add an item again, look at the cart.";

/// A cart that can grow for ever would undo the cap on carts.
const MAX_ITEMS: usize = 100;

/// Holds no order and no cart, so any replica can answer any request.
#[derive(Clone)]
struct Shop {
    limits: Limits,
    till: Till,
}

impl Shop {
    fn session(&self, parts: &Parts, id: SessionId) -> Result<Session, &'static str> {
        Ok(Session {
            id,
            user: user(parts)?.to_owned(),
            deadline: now() + 60 * i64::from(self.limits.session_minutes),
        })
    }
}

/// Built from the setting, so that the promise cannot drift from the rule.
fn describe_create_session() -> String {
    let minutes = setting("SESSION_MINUTES").unwrap_or_default();
    format!(
        "Starts a shopping session with an empty cart. Pass the session_id that it returns \
         to the other tools. A session expires after {minutes} minutes without use."
    )
}

#[tool_router]
impl Shop {
    #[tool(description = describe_create_session(), annotations(destructive_hint = false))]
    async fn create_session(
        &self,
        Extension(parts): Extension<Parts>,
    ) -> Result<Json<SessionArgs>, String> {
        let (session_id, most) = (SessionId::random(), self.limits.carts);
        let session = self.session(&parts, session_id.clone())?;
        if !in_transaction(move |db| open_session(db, &session, most)).await? {
            return Err(format!(
                "You have {most} carts open. Use one, or close one with end_session."
            ));
        }
        Ok(Json(SessionArgs { session_id }))
    }

    /// Adds one item from the menu to a session's cart.
    #[tool(annotations(destructive_hint = false))]
    async fn add_to_cart(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<AddArgs>,
    ) -> Result<String, String> {
        let unknown = || format!("{} is not on the menu.", args.item);
        let item = tea_shop::find(&args.item).ok_or_else(unknown)?;
        let session = self.session(&parts, args.session_id)?;
        in_transaction(move |db| match read_cart(db, &session)? {
            None => Ok(Err(UNKNOWN_SESSION)),
            Some(cart) if cart.items.len() >= MAX_ITEMS => Ok(Err(FULL_CART)),
            Some(_) => add_item(db, &session, item.name).map(Ok),
        })
        .await??;
        Ok(format!("Added {}.", item.name))
    }

    /// Shows what is in a session's cart, and what it costs.
    #[tool(annotations(read_only_hint = true))]
    async fn show_cart(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<SessionArgs>,
    ) -> Result<Json<Cart>, String> {
        let session = self.session(&parts, args.session_id)?;
        let cart = in_transaction(move |db| read_cart(db, &session)).await?;
        Ok(Json(cart.ok_or(UNKNOWN_SESSION)?))
    }

    /// Orders everything in a session's cart, charges for it, and returns the
    /// receipt. If you get no answer, call it again with the same
    /// idempotency_key: that never charges twice.
    #[tool(annotations(idempotent_hint = true))]
    async fn checkout(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<CheckoutArgs>,
    ) -> Result<Json<Receipt>, String> {
        let key = args.idempotency_key;
        if !(1..=128).contains(&key.len()) {
            return Err("idempotency_key must have 1 to 128 bytes.".to_owned());
        }
        let session = self.session(&parts, args.session_id)?;
        let buyer = session.clone();
        let mut order = in_transaction(move |db| open_order(db, &buyer, &key)).await??;
        if let Charge::Unknown = order.charge {
            // If this replica dies now, this line is how you find the order at the till.
            info!(order = order.id, "asking the till");
            order.charge = self.till.charge(&order.id, order.cart.total).await;
            let order = order.clone();
            in_transaction(move |db| settle(db, &session, &order)).await?;
        }
        match order.charge {
            Charge::Paid(charge_id) => Ok(Json(Receipt {
                charge_id,
                bought: order.cart,
            })),
            Charge::Declined => Err(DECLINED.to_owned()),
            Charge::Unknown => Err(UNCONFIRMED.to_owned()),
        }
    }

    /// Ends a shopping session and throws its cart away.
    #[tool]
    async fn end_session(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<SessionArgs>,
    ) -> Result<String, String> {
        let session = self.session(&parts, args.session_id)?;
        if !in_transaction(move |db| close_session(db, &session)).await? {
            return Err(UNKNOWN_SESSION.to_owned());
        }
        Ok("The session has ended.".to_owned())
    }
}

/// The id that create_session returned. Pass it back exactly as it was given.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct SessionId(String);

impl SessionId {
    fn random() -> Self {
        Self(Uuid::new_v4().to_string())
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SessionArgs {
    session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    session_id: SessionId,
    /// The item's English or local name.
    item: String,
}

#[derive(Deserialize, JsonSchema)]
struct CheckoutArgs {
    session_id: SessionId,
    /// Any text of up to 128 bytes that names this order. Make up a new one
    /// for each order, and send the same one when you try that order again.
    idempotency_key: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Cart {
    /// English names, in the order in which they were added.
    items: Vec<String>,
    #[schemars(transform = drop_format)]
    total: u32,
}

#[derive(Serialize, JsonSchema)]
struct Receipt {
    charge_id: String,
    #[serde(flatten)]
    bought: Cart,
}

/// Some hosts know no `"format": "uint32"`.
fn drop_format(schema: &mut schemars::Schema) {
    schema.remove("format");
}

// The store, from `replicas` and `retry-safely`.

const DATABASE: &str = "carts.db";

/// Seconds since 1970, on which all replicas agree.
fn now() -> i64 {
    // Lets a test move the clock, and not wait.
    static AHEAD: LazyLock<u32> = LazyLock::new(|| number("CLOCK_AHEAD_MINUTES").unwrap_or(0));
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_secs().cast_signed() + 60 * i64::from(*AHEAD)
}

/// Runs `work` while no other replica can write, on a thread that may block.
async fn in_transaction<T: Send + 'static>(
    work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, String> {
    let task = tokio::task::spawn_blocking(|| {
        let mut db = Connection::open(DATABASE)?;
        // While another replica is writing, wait for a turn instead of failing.
        db.busy_timeout(Duration::from_secs(25))?;
        db.pragma_update(None, "foreign_keys", true)?;
        let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&tx)?;
        tx.commit().map(|()| value)
    });
    let cause = match task.await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    // The cause is for whoever runs the shop. The model cannot act on it.
    error!(cause, "the database failed");
    Err("The shop's database failed. Try again shortly.".to_owned())
}

/// A session's cart, or `None` if the user has no such session.
fn read_cart(db: &Connection, session: &Session) -> rusqlite::Result<Option<Cart>> {
    if !use_session(db, session)? {
        return Ok(None);
    }
    let items: Vec<String> = db
        .prepare("SELECT item FROM cart_items WHERE session_id = ?1 ORDER BY position")?
        .query_map([&session.id.0], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    let on_menu = items.iter().filter_map(|name| tea_shop::find(name));
    let total = on_menu.map(|item| item.price).sum();
    Ok(Some(Cart { items, total }))
}

fn add_item(db: &Connection, session: &Session, name: &str) -> rusqlite::Result<()> {
    let insert = "INSERT INTO cart_items (session_id, item) VALUES (?1, ?2)";
    db.execute(insert, (&session.id.0, name))?;
    Ok(())
}

/// Returns whether the user had such a session.
fn close_session(db: &Connection, session: &Session) -> rusqlite::Result<bool> {
    let delete = "DELETE FROM sessions WHERE id = ?1";
    Ok(use_session(db, session)? && db.execute(delete, [&session.id.0])? == 1)
}

/// What is known of an order's payment.
#[derive(Clone)]
enum Charge {
    /// The till has not been asked, or its answer was lost.
    Unknown,
    Paid(String),
    Declined,
}

/// One attempt to buy what was in a cart.
#[derive(Clone)]
struct Order {
    /// The shop's own name for it, which no other order has.
    id: String,
    cart: Cart,
    charge: Charge,
}

impl Order {
    fn of_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let items: String = row.get("items")?;
        Ok(Self {
            id: row.get("id")?,
            cart: Cart {
                items: items.lines().map(str::to_owned).collect(),
                total: row.get("total")?,
            },
            charge: match (row.get("settled")?, row.get("charge_id")?) {
                (false, _) => Charge::Unknown,
                (true, Some(charge_id)) => Charge::Paid(charge_id),
                (true, None) => Charge::Declined,
            },
        })
    }
}

/// The order that this key names. The first time, the cart's items move into it.
/// The inner error is for the model, and the outer one is the database's.
fn open_order(
    db: &Connection,
    session: &Session,
    key: &str,
) -> rusqlite::Result<Result<Order, &'static str>> {
    if let Some(order) = find_order(db, session, key)? {
        return Ok(Ok(order));
    }
    let Some(cart) = read_cart(db, session)? else {
        return Ok(Err(UNKNOWN_SESSION));
    };
    if cart.items.is_empty() {
        return Ok(Err(EMPTY_CART));
    }
    let (id, items) = (Uuid::new_v4().to_string(), cart.items.join("\n"));
    db.execute(
        "INSERT INTO orders (id, owner, session_id, key, items, total)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        (&id, &session.user, &session.id.0, key, items, cart.total),
    )?;
    let empty = "DELETE FROM cart_items WHERE session_id = ?1";
    db.execute(empty, [&session.id.0])?;
    let charge = Charge::Unknown;
    Ok(Ok(Order { id, cart, charge }))
}

/// Writes down what the till said. A declined order's items go back in the cart, if it is there.
fn settle(db: &Connection, session: &Session, order: &Order) -> rusqlite::Result<()> {
    let charge_id = match &order.charge {
        Charge::Unknown => return Ok(()),
        Charge::Paid(charge_id) => Some(charge_id),
        Charge::Declined => None,
    };
    // Several copies of a request may get this far, and only one may put the items back.
    let update = "UPDATE orders SET settled = TRUE, charge_id = ?2 WHERE id = ?1 AND NOT settled";
    let is_news = db.execute(update, (&order.id, charge_id))? == 1;
    if is_news && charge_id.is_none() && use_session(db, session)? {
        for name in &order.cart.items {
            add_item(db, session, name)?;
        }
    }
    Ok(())
}

#[derive(Clone)]
struct Till {
    http: Client,
    url: String,
}

#[derive(Deserialize)]
struct TillAnswer {
    charge_id: String,
}

impl Till {
    fn from_env() -> Result<Self> {
        Ok(Self {
            http: Client::builder().timeout(Duration::from_secs(20)).build()?,
            url: setting("TILL_URL")?,
        })
    }

    /// The till charges once for each `key`, however often it is asked.
    async fn charge(&self, key: &str, amount: u32) -> Charge {
        self.ask(key, amount).await.unwrap_or_else(|error| {
            warn!(order = key, %error, "the till gave no verdict");
            Charge::Unknown
        })
    }

    async fn ask(&self, key: &str, amount: u32) -> reqwest::Result<Charge> {
        let request = self
            .http
            .post(format!("{}/charges", self.url))
            .header("Idempotency-Key", key)
            .json(&json!({ "amount": amount }));
        let response = request.send().await?;
        if response.status() == StatusCode::PAYMENT_REQUIRED {
            return Ok(Charge::Declined);
        }
        let answer: TillAnswer = response.error_for_status()?.json().await?;
        Ok(Charge::Paid(answer.charge_id))
    }
}

// From `limits`.

#[derive(Clone, Copy)]
struct Limits {
    burst: NonZeroU32,
    refill: Duration,
    body_bytes: usize,
    carts: u32,
    session_minutes: u32,
    call_time: Duration,
}

impl Limits {
    fn from_env() -> Result<Self> {
        Ok(Self {
            burst: number("RATE_BURST")?,
            refill: Duration::from_millis(number("RATE_REFILL_MS")?),
            body_bytes: number("MAX_BODY_BYTES")?,
            carts: number("MAX_CARTS")?,
            session_minutes: number("SESSION_MINUTES")?,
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

// From `behind-a-proxy`.

/// The names under which the world knows this server.
struct Public {
    /// Where clients find it, such as `https://shop.example.com/mcp`.
    url: Url,
    /// The one site whose pages may call it.
    web_origin: Url,
}

impl Public {
    /// From settings, and never from a request: its sender writes every header.
    fn from_env() -> Result<Self> {
        let url = |name| Url::parse(&setting(name)?).context(format!("{name} is not a URL"));
        Ok(Self {
            url: url("MCP_PUBLIC_URL")?,
            web_origin: url("WEB_ORIGIN")?,
        })
    }

    /// What rmcp lets in.
    fn mcp_config(&self) -> Result<StreamableHttpServerConfig> {
        let host = self.url.host_str().context("MCP_PUBLIC_URL has no host")?;
        let page = &self.web_origin;
        let place = page.host_str().zip(page.port_or_known_default());
        let (site, port) = place.context("WEB_ORIGIN is not a web address")?;
        Ok(StreamableHttpServerConfig::default()
            .with_allowed_hosts([host, "localhost", "127.0.0.1", "::1"])
            // To rmcp, an origin with no port means every port.
            .with_allowed_origins([format!("{}://{site}:{port}", page.scheme())])
            .with_legacy_session_mode(false))
    }

    /// What a browser lets that site's pages send and read.
    fn cors(&self) -> Result<CorsLayer> {
        let origin = self.web_origin.origin().ascii_serialization();
        Ok(CorsLayer::new()
            .allow_origin([HeaderValue::try_from(origin)?])
            .allow_methods([Method::POST])
            // A tool can ask for `Mcp-Param-…` headers, so no list is complete.
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::WWW_AUTHENTICATE, header::RETRY_AFTER]))
    }
}

/// Serves until the process is asked to stop, and then for `grace` at most.
async fn serve(listener: TcpListener, app: Router, grace: Duration) -> Result<()> {
    let stopping = CancellationToken::new();
    let server =
        axum::serve(listener, app).with_graceful_shutdown(stopping.clone().cancelled_owned());
    let deadline = async {
        stop_signal().await?;
        stopping.cancel();
        tokio::time::sleep(grace).await;
        warn!("stopping, though some calls have not finished");
        Ok(())
    };
    tokio::select! {
        drained = server => Ok(drained?),
        overdue = deadline => overdue,
    }
}

/// Waits for SIGTERM, or for Ctrl-C.
#[cfg(unix)]
async fn stop_signal() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        pressed = tokio::signal::ctrl_c() => pressed,
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

// From `trace-calls`.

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

/// The tool's name and not its arguments, which hold a session id.
fn call_span(
    request: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> tracing::Span {
    let parts = context.extensions.get::<Parts>();
    let user = parts.and_then(|parts| user(parts).ok());
    info_span!("call", tool = %request.name, user)
}

/// Runs a call, and logs how it ended.
async fn logged(
    call: impl Future<Output = Result<CallToolResponse, ErrorData>>,
) -> Result<CallToolResponse, ErrorData> {
    let started = Instant::now();
    let response = call.await;
    let outcome = match &response {
        Ok(CallToolResponse::Complete(result)) if result.is_error == Some(true) => "error",
        Ok(_) => "ok",
        Err(_) => "error",
    };
    let duration_ms = started.elapsed().as_secs_f64() * 1000.0;
    info!(outcome, duration_ms, "a call ended");
    response
}

// From `scopes`.

/// What a client should ask for when it first signs in.
const READ: &str = "shop:read";
/// Whatever changes a cart or an order needs this. It includes `READ`.
const ORDER: &str = "shop:order";

/// What a verified token says about its holder.
#[derive(Clone, Deserialize)]
struct Claims {
    sub: String,
    /// Separated by spaces.
    #[serde(default)]
    scope: String,
}

impl Claims {
    fn allows(&self, needed: &str) -> bool {
        let mut granted = self.scope.split(' ');
        granted.any(|scope| scope == needed || (scope, needed) == (ORDER, READ))
    }
}

/// From the body, which is what rmcp acts on. A legacy client sends no
/// `Mcp-Name`, or a false one.
fn scope_needed(body: &[u8]) -> &'static str {
    let message: Value = serde_json::from_slice(body).unwrap_or_default();
    match message["method"].as_str() {
        // The harmless tools are listed, so that a new one starts out guarded.
        Some("tools/call") if message["params"]["name"] != "show_cart" => ORDER,
        // So does a body that is not one message, such as a batch.
        None if !body.is_empty() && !message.is_object() => ORDER,
        _ => READ,
    }
}

/// axum reads the body for this, up to its `DefaultBodyLimit`.
async fn require_scope(
    State(gate): State<Arc<Gate>>,
    axum::Extension(claims): axum::Extension<Claims>,
    parts: Parts,
    body: Bytes,
    next: Next,
) -> Response {
    let needed = scope_needed(&body);
    if !claims.allows(needed) {
        let error = Some("insufficient_scope");
        return gate
            .resource
            .challenge(StatusCode::FORBIDDEN, needed, error);
    }
    next.run(Request::from_parts(parts, Body::from(body))).await
}

/// Who sent the HTTP request that these are the parts of.
fn user(parts: &Parts) -> Result<&str, &'static str> {
    let claims: &Claims = parts.extensions.get().ok_or("Nobody is signed in.")?;
    Ok(&claims.sub)
}

// From `verify-token` and `protected-resource`.

/// A forger writes the token's `alg`, so the choice has to be made here.
const ALGORITHMS: [Algorithm; 2] = [Algorithm::RS256, Algorithm::ES256];
/// Anyone can send an unknown `kid`, and must not flood the issuer through us.
const PAUSE_BETWEEN_FETCHES: Duration = Duration::from_secs(1);
/// How long a key that the issuer has withdrawn can still be trusted.
const KEY_LIFETIME: Duration = Duration::from_secs(10 * 60);

struct Gate {
    resource: Resource,
    http: Client,
    /// The issuer's keys, and when they were fetched.
    keys: RwLock<Option<(JwkSet, Instant)>>,
    /// Locked during a fetch, for which only requests with an unknown key wait.
    last_fetch: Mutex<Option<Instant>>,
}

impl Gate {
    fn new(resource: Resource) -> Result<Self> {
        Ok(Self {
            http: client_for(&resource.issuer)?,
            resource,
            keys: RwLock::default(),
            last_fetch: Mutex::default(),
        })
    }

    async fn verify(&self, token: &str) -> Result<Claims> {
        // Nothing vouches for the header yet. It only helps to pick a key.
        let header = decode_header(token)?;
        ensure!(ALGORITHMS.contains(&header.alg), "wrong algorithm");
        let id = header.kid.context("no key is named")?;
        let key = self.key(&id).await.context("unknown key")?;
        let meant_for = key.common.key_algorithm;
        ensure!(
            meant_for.is_none_or(|alg| alg == header.alg.into()),
            "wrong algorithm for the key"
        );

        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.resource.issuer]);
        validation.set_audience(&[&self.resource.url]);
        validation.validate_nbf = true;
        // A claim that is not required is checked only if the token has it.
        validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        let token = decode::<Claims>(token, &DecodingKey::from_jwk(&key)?, &validation)?;
        Ok(token.claims)
    }

    async fn known_key(&self, id: &str) -> Option<Jwk> {
        let known = self.keys.read().await;
        let (keys, fetched) = known.as_ref()?;
        let key = keys.find(id).filter(|_| fetched.elapsed() < KEY_LIFETIME);
        key.cloned()
    }

    async fn key(&self, id: &str) -> Option<Jwk> {
        if let Some(key) = self.known_key(id).await {
            return Some(key);
        }
        let mut last_fetch = self.last_fetch.lock().await;
        if last_fetch.is_none_or(|last| last.elapsed() >= PAUSE_BETWEEN_FETCHES) {
            *last_fetch = Some(Instant::now());
            match fetch_keys(&self.http, &self.resource.issuer).await {
                Ok(keys) => *self.keys.write().await = Some((keys, Instant::now())),
                Err(error) => error!("cannot fetch the issuer's keys: {error:#}"),
            }
        }
        self.known_key(id).await
    }
}

/// Runs for every HTTP request: a legacy session proves nothing about its caller.
async fn authenticate(State(gate): State<Arc<Gate>>, mut request: Request, next: Next) -> Response {
    let refuse = |error| {
        gate.resource
            .challenge(StatusCode::UNAUTHORIZED, READ, error)
    };
    let Some(token) = bearer_token(request.headers()) else {
        return refuse(None);
    };
    match gate.verify(token).await {
        Ok(claims) => {
            request.extensions_mut().insert(claims);
            next.run(request).await
        }
        Err(reason) => {
            info!(%reason, "refused a token");
            refuse(Some("invalid_token"))
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?;
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("Bearer")
        .then_some(token.trim())
}

#[derive(Deserialize)]
struct IssuerMetadata {
    issuer: String,
    jwks_uri: Url,
}

/// Finds the issuer's metadata, and fetches the public keys that it points to.
async fn fetch_keys(http: &Client, issuer: &str) -> Result<JwkSet> {
    let base = issuer.trim_end_matches('/');
    let places = [
        well_known(issuer, "oauth-authorization-server")?,
        well_known(issuer, "openid-configuration")?,
        Url::parse(&format!("{base}/.well-known/openid-configuration"))?,
    ];
    for place in places {
        let response = http.get(place).send().await?;
        if response.status().is_success() {
            let metadata: IssuerMetadata = response.json().await?;
            ensure!(
                metadata.issuer == issuer,
                "the metadata names another issuer"
            );
            let keys = http.get(metadata.jwks_uri).send().await?;
            return Ok(keys.error_for_status()?.json().await?);
        }
    }
    bail!("{issuer} has no metadata")
}

/// A client for the service at `url`. Only on this computer may it go without
/// TLS, and no redirect can lead it elsewhere.
fn client_for(url: &str) -> Result<Client> {
    let url = Url::parse(url)?;
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let client = Client::builder()
        .https_only(!is_local)
        .redirect(Policy::none())
        .timeout(Duration::from_secs(10));
    Ok(client.build()?)
}

/// This server, as OAuth sees it.
struct Resource {
    /// Clients compare these two letter by letter, so they stay as they were
    /// given. A `Url` would add a `/` to a bare host.
    url: String,
    issuer: String,
    metadata_url: Url,
}

impl Resource {
    /// From settings, and never from a request: its sender writes `Host`.
    fn from_env() -> Result<Self> {
        let url = setting("MCP_PUBLIC_URL")?;
        Ok(Self {
            metadata_url: well_known(&url, "oauth-protected-resource")?,
            issuer: setting("OAUTH_ISSUER")?,
            url,
        })
    }

    fn metadata(&self) -> Value {
        json!({
            "resource": self.url,
            "authorization_servers": [self.issuer],
            "scopes_supported": [READ],
            "bearer_methods_supported": ["header"],
        })
    }

    /// A refusal that tells the client how to get a better token.
    fn challenge(&self, status: StatusCode, scope: &str, error: Option<&str>) -> Response {
        let url = &self.metadata_url;
        let mut challenge = format!(r#"Bearer resource_metadata="{url}", scope="{scope}""#);
        if let Some(error) = error {
            challenge += &format!(r#", error="{error}""#);
        }
        (status, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
    }
}

/// Where the document `name` about `url` is: between its host and its path.
fn well_known(url: &str, name: &str) -> Result<Url> {
    let mut url = Url::parse(url)?;
    let path = format!("/.well-known/{name}{}", url.path().trim_end_matches('/'));
    url.set_path(&path);
    Ok(url)
}

fn setting(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

fn number<T: FromStr>(name: &str) -> Result<T> {
    let parsed = setting(name)?.trim().parse().ok();
    parsed.with_context(|| format!("{name} is not a number that can be used"))
}
