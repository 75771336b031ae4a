use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::Url;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

/// What a client should ask for when it first signs in.
const READ: &str = "shop:read";

fn setting(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

/// Where the document `name` about `url` is: between its host and its path.
fn well_known(url: &str, name: &str) -> Result<Url> {
    let mut url = Url::parse(url)?;
    let path = format!("/.well-known/{name}{}", url.path().trim_end_matches('/'));
    url.set_path(&path);
    Ok(url)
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

struct Gate {
    resource: Resource,
    /// The one good token. It stands in for real ones until the next lesson.
    token: String,
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?;
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("Bearer")
        .then_some(token.trim())
}

async fn authenticate(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let error = match bearer_token(request.headers()) {
        Some(token) if token == gate.token => return next.run(request).await,
        Some(_) => Some("invalid_token"),
        // A client that has yet to sign in has done nothing wrong.
        None => None,
    };
    gate.resource
        .challenge(StatusCode::UNAUTHORIZED, READ, error)
}

#[derive(Clone)]
struct Shop;

#[tool_router]
impl Shop {
    /// Names everything that the shop sells.
    #[tool(annotations(read_only_hint = true))]
    fn list_menu(&self) -> String {
        tea_shop::MENU.map(|item| item.name).join(", ")
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> Result<()> {
    let gate = Arc::new(Gate {
        resource: Resource::from_env()?,
        token: setting("SHOP_TOKEN")?,
    });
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
