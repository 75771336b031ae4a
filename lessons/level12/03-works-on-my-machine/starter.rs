//! The tea shop's online orders, kept in SQLite.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use axum::Router;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use uuid::Uuid;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

const UNKNOWN_SESSION: &str = "Unknown session_id. Call create_session for a new one.";

const SCHEMA: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS cart_items (
        position   INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        item       TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS orders (
        number     INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        total      INTEGER NOT NULL
    );
    -- Left over from the last run.
    DELETE FROM cart_items;
    COMMIT;
";

#[derive(Serialize, Deserialize, JsonSchema)]
struct Session {
    /// The id that create_session returned.
    session_id: String,
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    /// The id that create_session returned.
    session_id: String,
    /// The item's English or local name.
    item: String,
}

#[derive(Deserialize, JsonSchema)]
struct OrderArgs {
    /// The id that create_session returned.
    session_id: String,
    /// The number on the receipt.
    order: i64,
}

#[derive(Serialize, JsonSchema)]
struct Cart {
    items: Vec<String>,
    total: u32,
}

#[derive(Serialize, JsonSchema)]
struct Receipt {
    /// The number that is called out when the order is ready.
    order: i64,
    count: usize,
    total: u32,
}

#[derive(Serialize, JsonSchema)]
struct Order {
    total: u32,
}

static NEXT_ORDER: AtomicI64 = AtomicI64::new(1);

fn total(items: &[String]) -> u32 {
    let items = items.iter().filter_map(|name| tea_shop::find(name));
    items.map(|item| item.price).sum()
}

/// Runs `work` on a connection of its own, on a thread that may block.
async fn with_db<T: Send + 'static>(
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, String> {
    let task = tokio::task::spawn_blocking(|| {
        let mut db = Connection::open("shop.db")?;
        db.busy_timeout(Duration::from_secs(25))?;
        work(&mut db)
    });
    let cause = match task.await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    eprintln!("database error: {cause}");
    Err("The shop's database failed. Try again shortly.".to_owned())
}

/// A session's items, or `None` if there is no such session.
fn read_cart(db: &Connection, id: &str) -> rusqlite::Result<Option<Vec<String>>> {
    if !db
        .prepare("SELECT 1 FROM sessions WHERE id = ?1")?
        .exists([id])?
    {
        return Ok(None);
    }
    let items = db
        .prepare("SELECT item FROM cart_items WHERE session_id = ?1 ORDER BY position")?
        .query_map([id], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    // Stands in for a slow network between a replica and its database.
    std::thread::sleep(Duration::from_millis(40));
    Ok(Some(items))
}

/// Turns a cart into an order. The inner `Err` is for the model.
fn sell(db: &mut Connection, id: &str) -> rusqlite::Result<Result<Receipt, &'static str>> {
    let items = match read_cart(db, id)? {
        None => return Ok(Err(UNKNOWN_SESSION)),
        Some(items) if items.is_empty() => return Ok(Err("The cart is empty.")),
        Some(items) => items,
    };
    let (count, total) = (items.len(), total(&items));
    let order = NEXT_ORDER.fetch_add(1, Ordering::Relaxed);
    let insert = "REPLACE INTO orders (number, session_id, total) VALUES (?1, ?2, ?3)";
    db.execute(insert, (order, id, total))?;
    db.execute("DELETE FROM cart_items WHERE session_id = ?1", [id])?;

    Ok(Ok(Receipt {
        order,
        count,
        total,
    }))
}

/// Saves a trip to the database.
static RECENT: Mutex<BTreeMap<String, Vec<String>>> = Mutex::const_new(BTreeMap::new());

async fn load_cart(id: &str) -> Result<Vec<String>, String> {
    if let Some(items) = RECENT.lock().await.get(id) {
        return Ok(items.clone());
    }
    let key = id.to_owned();
    let items = with_db(move |db| read_cart(db, &key)).await?;
    let items = items.ok_or(UNKNOWN_SESSION)?;
    RECENT.lock().await.insert(id.to_owned(), items.clone());
    Ok(items)
}

/// One checkout at a time.
static TILL: Mutex<()> = Mutex::const_new(());

struct Shop;

#[tool_router]
impl Shop {
    /// Starts a shopping session with an empty cart. Pass the session_id that
    /// it returns to the other tools.
    #[tool]
    async fn create_session(&self) -> Result<Json<Session>, String> {
        let session_id = Uuid::new_v4().to_string();
        with_db(move |db| {
            db.execute("INSERT INTO sessions (id) VALUES (?1)", [&session_id])?;
            Ok(Json(Session { session_id }))
        })
        .await
    }

    /// Adds one item from the menu to a session's cart.
    #[tool]
    async fn add_to_cart(&self, Parameters(args): Parameters<AddArgs>) -> Result<String, String> {
        let item = tea_shop::find(&args.item).ok_or("That is not on the menu.")?;
        let id = args.session_id.clone();
        let insert = "INSERT INTO cart_items (session_id, item)
            SELECT id, ?2 FROM sessions WHERE id = ?1";
        if with_db(move |db| db.execute(insert, (id, item.name))).await? == 0 {
            return Err(UNKNOWN_SESSION.to_owned());
        }
        RECENT.lock().await.remove(&args.session_id);
        Ok(format!("Added {}.", item.name))
    }

    /// Shows what is in a session's cart, and what it costs.
    #[tool(annotations(read_only_hint = true))]
    async fn show_cart(&self, Parameters(args): Parameters<Session>) -> Result<Json<Cart>, String> {
        let items = load_cart(&args.session_id).await?;
        let total = total(&items);
        Ok(Json(Cart { items, total }))
    }

    /// Orders everything in a session's cart, and returns the receipt. The
    /// cart is then empty, and the session can be used again.
    #[tool]
    async fn checkout(
        &self,
        Parameters(args): Parameters<Session>,
    ) -> Result<Json<Receipt>, String> {
        let _turn = TILL.lock().await;
        let id = args.session_id.clone();
        let receipt = with_db(move |db| sell(db, &id)).await??;
        RECENT.lock().await.remove(&args.session_id);
        Ok(Json(receipt))
    }

    /// Looks up what one of a session's orders cost.
    #[tool(annotations(read_only_hint = true))]
    async fn show_order(
        &self,
        Parameters(args): Parameters<OrderArgs>,
    ) -> Result<Json<Order>, String> {
        let select = "SELECT total FROM orders WHERE number = ?1 AND session_id = ?2";
        let key = (args.order, args.session_id);
        let found = with_db(move |db| db.query_row(select, key, |row| row.get(0)).optional());
        let total = found.await?.ok_or("This session has no such order.")?;
        Ok(Json(Order { total }))
    }
}

#[tool_handler(name = "tea-online", version = "1.4.0")]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    with_db(|db| db.execute_batch(SCHEMA))
        .await
        .map_err(anyhow::Error::msg)?;

    let config = StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Shop), sessions, config);
    let app = Router::new().route_service("/mcp", service);

    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
