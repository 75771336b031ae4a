use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use jsonwebtoken::jwk::{Jwk, JwkSet};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, decode, decode_header};
use reqwest::Client;
use reqwest::redirect::Policy;
use rmcp::handler::server::common::Extension;
use rmcp::handler::server::wrapper::Json;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, RwLock};
use url::Url;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

/// What a client should ask for when it first signs in.
const READ: &str = "shop:read";

/// What a verified token says about its holder.
#[derive(Clone, Deserialize)]
struct Claims {
    sub: String,
}

struct Gate {
    resource: Resource,
    http: Client,
    // TODO: keep the issuer's keys here.
}

impl Gate {
    fn new(resource: Resource) -> Result<Self> {
        Ok(Self {
            http: client_for(&resource.issuer)?,
            resource,
        })
    }

    async fn verify(&self, token: &str) -> Result<Claims> {
        // TODO: this reads the claims, and believes whatever they say.
        Ok(jsonwebtoken::dangerous::insecure_decode_claims(token)?)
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

#[derive(Serialize, JsonSchema)]
struct Identity {
    user: String,
}

#[derive(Clone)]
struct Shop;

#[tool_router]
impl Shop {
    /// Says who is signed in.
    #[tool(annotations(read_only_hint = true))]
    fn whoami(&self, Extension(parts): Extension<Parts>) -> Result<Json<Identity>, String> {
        let claims: &Claims = parts.extensions.get().ok_or("Nobody is signed in.")?;
        let user = claims.sub.clone();
        Ok(Json(Identity { user }))
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> Result<()> {
    let gate = Arc::new(Gate::new(Resource::from_env()?)?);
    let service = StreamableHttpService::new(
        || Ok(Shop),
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
