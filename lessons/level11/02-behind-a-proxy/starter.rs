use std::io;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{HeaderValue, Method, header};
use axum::routing::get;
use reqwest::Client;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tea_shop::Item;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::cors::{AllowHeaders, CorsLayer};
use url::Url;
use uuid::Uuid;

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
        // TODO: allow the public host and loopback, and only the one origin.
        Ok(StreamableHttpServerConfig::default().with_legacy_session_mode(false))
    }

    /// What a browser lets that site's pages send and read.
    fn cors(&self) -> Result<CorsLayer> {
        // TODO: say which origin, methods and headers are welcome.
        Ok(CorsLayer::new())
    }
}

/// Serves until the process is asked to stop, and then for `grace` at most.
async fn serve(listener: TcpListener, app: Router, grace: Duration) -> Result<()> {
    // TODO: on `stop_signal`, take no new connections and let calls finish.
    Ok(axum::serve(listener, app).await?)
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

#[tokio::main]
async fn main() -> Result<()> {
    let public = Public::from_env()?;
    let grace = Duration::from_secs(number("SHUTDOWN_SECONDS")?);
    let shop = Shop {
        http: Client::builder().timeout(Duration::from_secs(60)).build()?,
        till_url: setting("TILL_URL")?,
    };
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        public.mcp_config()?,
    );
    // TODO: add the health route.
    let app = Router::new()
        .route_service("/mcp", service)
        .layer(public.cors()?);

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    serve(listener, app, grace).await
}

#[derive(Deserialize, JsonSchema)]
struct BuyArgs {
    /// The item's English or local name.
    item: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Receipt {
    charge_id: String,
    amount: u32,
}

#[derive(Clone)]
struct Shop {
    http: Client,
    till_url: String,
}

impl Shop {
    async fn charge(&self, amount: u32) -> reqwest::Result<Receipt> {
        let request = self
            .http
            .post(format!("{}/charges", self.till_url))
            .header("Idempotency-Key", Uuid::new_v4().to_string())
            .json(&json!({ "amount": amount }));
        request.send().await?.error_for_status()?.json().await
    }
}

#[tool_router]
impl Shop {
    /// Buys one item from the menu, and returns the receipt.
    #[tool]
    async fn buy(&self, Parameters(args): Parameters<BuyArgs>) -> Result<Json<Receipt>, String> {
        let item = find_item(&args.item)?;
        let receipt = self.charge(item.price).await;
        Ok(Json(
            receipt.map_err(|_| "The till did not confirm the payment.")?,
        ))
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

fn find_item(name: &str) -> Result<Item, String> {
    tea_shop::find(name)
        .copied()
        .ok_or_else(|| format!("{name} is not on the menu."))
}

fn setting(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

fn number<T: FromStr>(name: &str) -> Result<T> {
    let parsed = setting(name)?.trim().parse().ok();
    parsed.with_context(|| format!("{name} is not a number that can be used"))
}
