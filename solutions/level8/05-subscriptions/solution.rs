use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Router;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    Implementation, InitializeRequestParams, InitializeResult, ListResourcesResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    Resource, ResourceContents, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, Json, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Mutex, broadcast};

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

const TODAY: &str = "menu://today";
const SPECIAL: &str = "menu://special";

#[derive(Deserialize, JsonSchema)]
struct PriceArgs {
    /// The item's English or local name.
    item: String,
    /// The new price.
    price: u32,
}

#[derive(Deserialize, JsonSchema)]
struct SpecialArgs {
    /// The item's English or local name.
    item: String,
}

#[derive(Serialize, JsonSchema)]
struct Listeners {
    /// How many subscriptions are open.
    listeners: usize,
}

struct Menu {
    prices: BTreeMap<&'static str, u32>,
    special: Option<&'static str>,
}

#[derive(Clone)]
struct Shop {
    menu: Arc<Mutex<Menu>>,
    /// Carries the URI of each resource that changes to every subscription.
    changes: broadcast::Sender<&'static str>,
}

#[tool_router]
impl Shop {
    /// Changes the price of an item on today's menu.
    #[tool]
    async fn set_price(&self, Parameters(args): Parameters<PriceArgs>) -> Result<String, String> {
        let name = english_name(&args.item)?;
        self.menu.lock().await.prices.insert(name, args.price);
        self.announce(TODAY);
        Ok(format!("{name} now costs {}", args.price))
    }

    /// Makes an item the special.
    #[tool]
    async fn set_special(
        &self,
        Parameters(args): Parameters<SpecialArgs>,
    ) -> Result<String, String> {
        let name = english_name(&args.item)?;
        self.menu.lock().await.special = Some(name);
        self.announce(SPECIAL);
        Ok(format!("{name} is now the special"))
    }

    /// Counts the clients that are listening for changes to the menu.
    #[tool]
    fn count_listeners(&self) -> Json<Listeners> {
        Json(Listeners {
            listeners: self.changes.receiver_count(),
        })
    }

    /// Call this after the change, so that a client that reads at once sees it.
    fn announce(&self, uri: &'static str) {
        // Sending fails only when nobody is listening, which is fine.
        let _ = self.changes.send(uri);
    }
}

fn english_name(name: &str) -> Result<&'static str, String> {
    let item = tea_shop::find(name).ok_or_else(|| format!("{name} is not on the menu."))?;
    Ok(item.name)
}

#[tool_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources()
            .enable_resources_subscribe();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("tea-shop", "1.0.0"))
    }

    fn accepted_subscription_filter(
        &self,
        _requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        // rmcp acknowledges the part of this offer that the client asked for.
        let offer = SubscriptionFilter::builder().resource_subscriptions([TODAY, SPECIAL]);
        Some(offer.build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        // First of all: a receiver gets only what is sent after it is made.
        let mut changes = self.changes.subscribe();
        let accepted = context.accepted().resource_subscriptions.clone();
        // A set, since a client may name a URI twice.
        let wanted = BTreeSet::from_iter(accepted.unwrap_or_default());
        loop {
            let change = tokio::select! {
                change = changes.recv() => change,
                () = context.cancelled() => return Ok(()),
            };
            let stale: Vec<_> = match change {
                Ok(changed) => wanted.iter().filter(|uri| *uri == changed).collect(),
                // This listener fell behind, so anything may have changed.
                Err(RecvError::Lagged(_)) => wanted.iter().collect(),
                Err(RecvError::Closed) => return Ok(()),
            };
            for uri in stale {
                if context.sink().notify_resource_updated(uri).await.is_err() {
                    // The client has gone.
                    return Ok(());
                }
            }
        }
    }

    /// To a legacy client, `subscribe` would promise `resources/subscribe`,
    /// which this server does not serve.
    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut info = self.negotiate_initialize(&request)?;
        context.peer.set_peer_info(request);
        if let Some(resources) = &mut info.capabilities.resources {
            resources.subscribe = None;
        }
        Ok(info)
    }

    async fn list_resources(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(vec![
            Resource::new(TODAY, "today").with_mime_type("application/json"),
            Resource::new(SPECIAL, "special").with_mime_type("application/json"),
        ]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri;
        let menu = self.menu.lock().await;
        let body = match uri.as_str() {
            TODAY => json!(menu.prices),
            SPECIAL => json!({ "item": menu.special }),
            _ => {
                let data = json!({ "uri": uri });
                return Err(ErrorData::resource_not_found(
                    "no such resource",
                    Some(data),
                ));
            }
        };
        let contents =
            ResourceContents::text(body.to_string(), uri).with_mime_type("application/json");
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let menu = Menu {
        prices: tea_shop::MENU.map(|item| (item.name, item.price)).into(),
        special: None,
    };
    let shop = Shop {
        menu: Arc::new(Mutex::new(menu)),
        changes: broadcast::Sender::new(64),
    };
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
