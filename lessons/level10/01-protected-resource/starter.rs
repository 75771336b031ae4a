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

/// This server, as OAuth sees it.
struct Resource {
    url: String,
    issuer: String,
}

impl Resource {
    fn from_env() -> Result<Self> {
        // TODO: work out the URL of the metadata too.
        Ok(Self {
            url: setting("MCP_PUBLIC_URL")?,
            issuer: setting("OAUTH_ISSUER")?,
        })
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
    if bearer_token(request.headers()) == Some(&gate.token) {
        return next.run(request).await;
    }
    // TODO: this says "no", and not where to get a token.
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (StatusCode::UNAUTHORIZED, challenge).into_response()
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
    // TODO: serve the metadata, to anyone.
    let app = Router::new()
        .route_service("/mcp", service)
        .route_layer(middleware::from_fn_with_state(gate, authenticate));

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
