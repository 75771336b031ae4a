use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

// Inline, because a marked property must have a `type` of its own, not a `$ref`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Branch {
    Taipei,
    Tainan,
    #[serde(rename = "花蓮")]
    Hualien,
}

#[derive(Deserialize, JsonSchema)]
struct PickupArgs {
    /// Where the order will be collected.
    #[schemars(extend("x-mcp-header" = "Branch"))]
    branch: Branch,
    /// Whether the order should go ahead of the queue.
    #[serde(default)]
    #[schemars(extend("x-mcp-header" = "Rush"))]
    rush: bool,
    /// The item's English or local name.
    item: String,
    /// The number to call when the order is ready.
    phone: String,
}

#[derive(Clone)]
struct Shop {
    /// The branches whose orders this server takes.
    branches: Vec<Branch>,
}

#[tool_router]
impl Shop {
    /// Orders one item, to be collected at a branch.
    #[tool]
    fn order_pickup(
        &self,
        Parameters(args): Parameters<PickupArgs>,
    ) -> Result<CallToolResult, String> {
        // No header is checked for a legacy client, so the route proves nothing.
        if !self.branches.contains(&args.branch) {
            let branch = json!(args.branch);
            return Err(format!("This server takes no orders for {branch}."));
        }
        let item = tea_shop::find(&args.item)
            .ok_or_else(|| format!("{} is not on the menu.", args.item))?;
        Ok(CallToolResult::structured(json!({
            "branch": args.branch,
            "rush": args.rush,
            "item": item.name,
            "phone": args.phone,
        })))
    }
}

// The macro also writes `get_tool`, where rmcp finds the headers to check.
#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let names = std::env::var("BRANCHES").unwrap_or_else(|_| "taipei,tainan,花蓮".to_owned());
    let branches = serde_json::from_value(names.split(',').map(str::trim).collect())
        .context("BRANCHES must list branches, with commas between them")?;
    let shop = Shop { branches };
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS),
    );
    let app = Router::new().route_service("/mcp", service);

    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
