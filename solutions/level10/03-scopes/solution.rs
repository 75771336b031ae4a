use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use jsonwebtoken::jwk::{Jwk, JwkSet};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, decode, decode_header};
use reqwest::Client;
use reqwest::redirect::Policy;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    CallToolResponse, CallToolResult, CancelTaskParams, CreateTaskResult, GetTaskParams,
    GetTaskResult, Implementation, ServerCapabilities, ServerConfig, UpdateTaskParams,
};
use rmcp::service::RequestContext;
use rmcp::task_manager::{TaskExit, TaskManager, TaskOptions};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tea_shop::Item;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, RwLock};
use url::Url;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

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
        Some("tasks/cancel" | "tasks/update") => ORDER,
        // So does a body that is not one message, such as a batch.
        None if !body.is_empty() && !message.is_object() => ORDER,
        _ => READ,
    }
}

type ShopService = StreamableHttpService<Shop, LocalSessionManager>;

/// An MCP service with a cart, tasks and legacy sessions of its own.
fn new_service(brew_time: Duration) -> ShopService {
    let shop = Shop {
        brew_time,
        cart: Arc::default(),
        tasks: TaskManager::new(),
    };
    StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::default(),
        StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS),
    )
}

struct App {
    gate: Arc<Gate>,
    brew_time: Duration,
    /// By subject. No id in a request can reach what is in another's service.
    services: Mutex<HashMap<String, ShopService>>,
}

impl App {
    async fn service_of(&self, claims: &Claims) -> ShopService {
        let mut services = self.services.lock().await;
        let service = services.entry(claims.sub.clone());
        service
            .or_insert_with(|| new_service(self.brew_time))
            .clone()
    }
}

/// Gets every request to `/mcp` that `authenticate` has let in. axum reads the
/// body, up to its limit of 2 MB.
async fn serve_mcp(
    State(app): State<Arc<App>>,
    Extension(claims): Extension<Claims>,
    parts: Parts,
    body: Bytes,
) -> Response {
    let needed = scope_needed(&body);
    if !claims.allows(needed) {
        let error = Some("insufficient_scope");
        return app
            .gate
            .resource
            .challenge(StatusCode::FORBIDDEN, needed, error);
    }
    let service = app.service_of(&claims).await;
    let request = Request::from_parts(parts, Body::from(body));
    service.handle(request).await.into_response()
}

#[tokio::main]
async fn main() -> Result<()> {
    let gate = Arc::new(Gate::new(Resource::from_env()?)?);
    let brew_time = Duration::from_millis(setting("BREW_MS").map_or(Ok(2000), |ms| ms.parse())?);
    let state = Arc::new(App {
        gate: gate.clone(),
        brew_time,
        services: Mutex::default(),
    });
    let metadata = axum::Json(gate.resource.metadata());
    let metadata_path = gate.resource.metadata_url.path().to_owned();
    // A layer covers only the routes above it, so the metadata needs no token.
    let app = Router::new()
        .route("/mcp", any(serve_mcp).with_state(state))
        .route_layer(middleware::from_fn_with_state(gate, authenticate))
        .route(&metadata_path, get(metadata));

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    /// The item's English or local name.
    item: String,
}

#[derive(Serialize, JsonSchema)]
struct Cart {
    /// English names, in the order in which they were added.
    items: Vec<&'static str>,
    total: u32,
}

impl Cart {
    fn of(items: &[Item]) -> Self {
        Self {
            items: items.iter().map(|item| item.name).collect(),
            total: items.iter().map(|item| item.price).sum(),
        }
    }
}

/// A clone shares its cart and its tasks with the original.
#[derive(Clone)]
struct Shop {
    brew_time: Duration,
    cart: Arc<Mutex<Vec<Item>>>,
    tasks: TaskManager,
}

#[tool_router]
impl Shop {
    /// Shows what is in the user's cart, and what it costs.
    #[tool(annotations(read_only_hint = true))]
    async fn show_cart(&self) -> Json<Cart> {
        Json(Cart::of(&self.cart.lock().await))
    }

    /// Adds one item from the menu to the user's cart, and shows the cart.
    #[tool]
    async fn add_to_cart(
        &self,
        Parameters(args): Parameters<AddArgs>,
    ) -> Result<Json<Cart>, String> {
        let unknown = || format!("{} is not on the menu.", args.item);
        let item = tea_shop::find(&args.item).ok_or_else(unknown)?;
        let mut cart = self.cart.lock().await;
        cart.push(*item);
        Ok(Json(Cart::of(&cart)))
    }

    /// Orders everything in the user's cart, and empties it.
    #[tool]
    async fn checkout(&self, context: RequestContext<RoleServer>) -> CallToolResponse {
        let items = std::mem::take(&mut *self.cart.lock().await);
        let receipt = CallToolResult::structured(json!(Cart::of(&items)));
        let can_poll = context
            .client_capabilities()
            .is_some_and(|capabilities| capabilities.supports_tasks());
        if !can_poll {
            return receipt.into();
        }
        let brewing = tokio::time::sleep(self.brew_time);
        let task = self.tasks.spawn(TaskOptions::new(), move |task| {
            Box::pin(async move {
                tokio::select! {
                    () = brewing => Ok(receipt),
                    () = task.cancelled() => Err(TaskExit::Cancelled),
                }
            })
        });
        CreateTaskResult::new(task).into()
    }
}

#[tool_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tasks();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("tea-shop", "1.0.0"))
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult, ErrorData> {
        self.tasks
            .get_task(&request.task_id)
            .map(GetTaskResult::new)
    }

    async fn cancel_task(
        &self,
        request: CancelTaskParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.tasks.cancel_task(&request.task_id)
    }

    async fn update_task(
        &self,
        request: UpdateTaskParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.tasks
            .update_task(&request.task_id, request.input_responses)
    }
}

// From here on it is the gate that you built in `verify-token`.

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
                Err(error) => eprintln!("cannot fetch the issuer's keys: {error:#}"),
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
            // Quoted, since a reason can repeat what the sender wrote.
            eprintln!("refused a token: {:?}", reason.to_string());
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
