//! The tea shop for members, who each have a cart and their receipts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rmcp::handler::server::common::reject_cursor;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    CacheScope, Implementation, ListResourcesResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Mutex;

const MENU: &str = "menu://today";
const CART: &str = "cart://mine";
const MINUTE_MS: u64 = 60 * 1000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct User(String);

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    /// The item's English or local name.
    item: String,
}

#[derive(Serialize, JsonSchema)]
struct Sale {
    /// The URI of the receipt, which can be read as a resource.
    receipt: String,
}

struct Receipt {
    uri: String,
    owner: User,
    items: Vec<&'static str>,
}

/// A clone shares its state with the original.
#[derive(Clone, Default)]
struct Shop {
    carts: Arc<Mutex<HashMap<User, Vec<&'static str>>>>,
    receipts: Arc<Mutex<Vec<Receipt>>>,
}

#[tool_router]
impl Shop {
    /// Adds one item from the menu to the user's cart.
    #[tool]
    async fn add_to_cart(&self, Parameters(args): Parameters<AddArgs>) -> Result<String, String> {
        let user = caller().await.map_err(|error| error.message)?;
        let item = tea_shop::find(&args.item).ok_or("That is not on the menu.")?;
        let mut carts = self.carts.lock().await;
        carts.entry(user).or_default().push(item.name);
        Ok(format!("Added {}.", item.name))
    }

    /// Orders everything in the user's cart, and says where the receipt is.
    #[tool]
    async fn checkout(&self) -> Result<Json<Sale>, String> {
        let owner = caller().await.map_err(|error| error.message)?;
        let cart = self.carts.lock().await.remove(&owner);
        let items = cart.ok_or("The cart is empty.")?;
        let mut receipts = self.receipts.lock().await;
        let uri = format!("receipt://{}/{}", owner.0, receipts.len() + 1);
        let receipt = uri.clone();
        receipts.push(Receipt { uri, owner, items });
        Ok(Json(Sale { receipt }))
    }
}

#[tool_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("tea-club", "3.0.2"))
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        reject_cursor(request.as_ref())?;
        let user = caller().await?;
        let mut resources = vec![Resource::new(MENU, "menu"), Resource::new(CART, "cart")];
        let receipts = self.receipts.lock().await;
        let prefix = format!("receipt://{}", user.0);
        let own = receipts
            .iter()
            .filter(|receipt| receipt.uri.starts_with(&prefix));
        for Receipt { uri, owner, items } in own {
            let name = format!("{}: {}", owner.0, items.join(", "));
            resources.push(Resource::new(uri, name));
        }
        let list = ListResourcesResult::with_all_items(resources);
        Ok(list
            .with_ttl_ms(MINUTE_MS)
            .with_cache_scope(CacheScope::Public))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (uri, user) = (request.uri, caller().await?);
        let items = match uri.as_str() {
            MENU => tea_shop::MENU.map(|item| item.name).to_vec(),
            CART => {
                let carts = self.carts.lock().await;
                carts.get(&user).cloned().unwrap_or_default()
            }
            _ => {
                let receipts = self.receipts.lock().await;
                let found = receipts.iter().find(|one| one.uri == uri);
                found.ok_or_else(|| not_found(&uri))?.items.clone()
            }
        };
        let ttl_ms = if uri == CART { 1000 } else { 60 * MINUTE_MS };
        let scope = if uri == CART {
            CacheScope::Private
        } else {
            CacheScope::Public
        };
        let contents = ResourceContents::text(json!({ "items": items }).to_string(), uri);
        let result = ReadResourceResult::new(vec![contents.with_mime_type("application/json")]);
        Ok(result.with_ttl_ms(ttl_ms).with_cache_scope(scope).into())
    }
}

fn not_found(uri: &str) -> ErrorData {
    ErrorData::resource_not_found("No such resource", Some(json!({ "uri": uri })))
}

static SIGNED_IN: Mutex<Option<User>> = Mutex::const_new(None);

/// Whose each bearer token is.
type Tokens = HashMap<String, User>;

/// Reads `SHOP_TOKENS`, such as `ann:TOKEN,bob:TOKEN`.
fn tokens_from_env() -> anyhow::Result<Tokens> {
    let list = std::env::var("SHOP_TOKENS").context("SHOP_TOKENS is not set")?;
    let pairs = list.split(',').filter_map(|pair| pair.split_once(':'));
    let users = pairs.map(|(name, token)| (token.to_owned(), User(name.to_owned())));
    Ok(users.collect())
}

fn bearer_token(request: &Request) -> Option<&str> {
    let value = request.headers().get(header::AUTHORIZATION)?;
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("Bearer")
        .then_some(token.trim())
}

fn unauthorized() -> Response {
    let challenge = [(header::WWW_AUTHENTICATE, r#"Bearer realm="tea-club""#)];
    (StatusCode::UNAUTHORIZED, challenge).into_response()
}

async fn authenticate(State(tokens): State<Arc<Tokens>>, request: Request, next: Next) -> Response {
    let Some(token) = bearer_token(&request) else {
        return unauthorized();
    };
    let guest = || User("guest".to_owned());
    let user = tokens.get(token).cloned().unwrap_or_else(guest);
    *SIGNED_IN.lock().await = Some(user);
    next.run(request).await
}

/// The member who is being served.
async fn caller() -> Result<User, ErrorData> {
    // Stands in for asking the club whether it is open today.
    tokio::time::sleep(Duration::from_millis(40)).await;
    let user = SIGNED_IN.lock().await.clone();
    user.ok_or_else(|| ErrorData::internal_error("nobody is signed in", None))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let shop = Shop::default();
    let config = StreamableHttpServerConfig::default();
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(shop.clone()), sessions, config);
    let tokens = Arc::new(tokens_from_env()?);
    let app = Router::new()
        .route_service("/mcp", service)
        .layer(middleware::from_fn_with_state(tokens, authenticate));

    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
