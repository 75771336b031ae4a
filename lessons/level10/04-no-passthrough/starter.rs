use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use jsonwebtoken::jwk::{Jwk, JwkSet};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, decode, decode_header};
use reqwest::Client;
use reqwest::redirect::Policy;
use rmcp::handler::server::common::Extension;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tea_shop::Item;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, RwLock};
use url::Url;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

/// The supplier's API.
#[derive(Clone)]
struct Supplier {
    http: Client,
    url: String,
}

impl Supplier {
    fn from_env() -> Result<Self> {
        let url = setting("SUPPLIER_URL")?;
        Ok(Self {
            http: client_for(&url)?,
            url,
        })
    }

    async fn stock(&self, item: &Item, headers: HeaderMap) -> Result<String> {
        let request = self
            .http
            .get(format!("{}/stock", self.url))
            .query(&[("item", item.name)])
            .headers(headers);
        Ok(request.send().await?.text().await?)
    }
}

#[derive(Deserialize, JsonSchema)]
struct StockArgs {
    /// The item's English or local name.
    item: String,
}

#[derive(Clone)]
struct Shop {
    supplier: Supplier,
}

#[tool_router]
impl Shop {
    /// Asks the shop's supplier how many of an item it has.
    #[tool(annotations(read_only_hint = true))]
    async fn check_stock(
        &self,
        Extension(parts): Extension<Parts>,
        Parameters(args): Parameters<StockArgs>,
    ) -> Result<String, String> {
        let unknown = || format!("{} is not on the menu.", args.item);
        let item = tea_shop::find(&args.item).ok_or_else(unknown)?;
        // TODO: the user's token goes out, and whatever the supplier says comes back.
        let mut headers = HeaderMap::new();
        if let Some(token) = parts.headers.get(header::AUTHORIZATION) {
            headers.insert(header::AUTHORIZATION, token.clone());
        }
        let answer = self.supplier.stock(item, headers).await;
        answer.map_err(|error| format!("{error:?}"))
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> Result<()> {
    let gate = Arc::new(Gate::new(Resource::from_env()?)?);
    let shop = Shop {
        supplier: Supplier::from_env()?,
    };
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS),
    );
    let metadata = axum::Json(gate.resource.metadata());
    let metadata_path = gate.resource.metadata_url.path().to_owned();
    // A layer covers only the routes above it, so the metadata needs no token.
    let app = Router::new()
        .route_service("/mcp", service)
        .route_layer(middleware::from_fn_with_state(gate, authenticate))
        .route(&metadata_path, get(metadata));

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}

// From here on it is the gate that you built in `verify-token`.

/// What a client should ask for when it first signs in.
const READ: &str = "shop:read";

/// A forger writes the token's `alg`, so the choice has to be made here.
const ALGORITHMS: [Algorithm; 2] = [Algorithm::RS256, Algorithm::ES256];
/// Anyone can send an unknown `kid`, and must not flood the issuer through us.
const PAUSE_BETWEEN_FETCHES: Duration = Duration::from_secs(1);
/// How long a key that the issuer has withdrawn can still be trusted.
const KEY_LIFETIME: Duration = Duration::from_secs(10 * 60);

/// What a verified token says about its holder.
#[derive(Clone, Deserialize)]
struct Claims {
    sub: String,
}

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
