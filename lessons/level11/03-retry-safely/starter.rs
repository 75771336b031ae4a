use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use reqwest::{Client, StatusCode};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tea_shop::Item;
use tokio::net::TcpListener;
use uuid::Uuid;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

const UNKNOWN_SESSION: &str = "Unknown session_id. Call create_session for a new one.";
const EMPTY_CART: &str = "The cart is empty. Add something before you check out.";
const DECLINED: &str = "The payment was declined, and nothing was charged. The items are back in \
    the cart. To try again, use a new idempotency_key.";
const UNCONFIRMED: &str = "The till did not confirm the payment. Call checkout again with the \
    same idempotency_key, which cannot charge twice.";

#[derive(Deserialize, JsonSchema)]
struct CheckoutArgs {
    session_id: SessionId,
    /// Any text of up to 128 bytes that names this order. Make up a new one
    /// for each order, and send the same one when you try that order again.
    idempotency_key: String,
}

#[derive(Serialize, JsonSchema)]
struct Receipt {
    charge_id: String,
    #[serde(flatten)]
    bought: Cart,
}

/// What is known of an order's payment.
#[derive(Clone)]
enum Charge {
    /// The till has not been asked, or its answer was lost.
    Unknown,
    Paid(String),
    Declined,
}

/// One attempt to buy what was in a cart.
#[derive(Clone)]
struct Order {
    /// The shop's own name for it, which no other order has.
    id: String,
    session_id: SessionId,
    cart: Cart,
    charge: Charge,
}

/// The order that this key names. The first time, the cart's items move into it.
/// The inner error is for the model, and the outer one is the database's.
fn open_order(
    db: &mut Connection,
    args: &CheckoutArgs,
) -> rusqlite::Result<Result<Order, &'static str>> {
    // TODO: find the order, or make it from the cart.
    Ok(Err(EMPTY_CART))
}

/// Writes down what the till said. A declined order's items go back in the cart.
fn settle(db: &mut Connection, order: &Order) -> rusqlite::Result<()> {
    // TODO
    Ok(())
}

/// Holds no order and no cart, so any replica can answer any request.
#[derive(Clone)]
struct Shop {
    till: Till,
}

#[tool_router]
impl Shop {
    /// Orders everything in a session's cart, charges for it, and returns the
    /// receipt. If you get no answer, call it again with the same
    /// idempotency_key: that never charges twice.
    #[tool(annotations(idempotent_hint = true))]
    async fn checkout(
        &self,
        Parameters(args): Parameters<CheckoutArgs>,
    ) -> Result<Json<Receipt>, String> {
        if !(1..=128).contains(&args.idempotency_key.len()) {
            return Err("idempotency_key must have 1 to 128 bytes.".to_owned());
        }
        // TODO: this is right only while nothing is lost. Go through an `Order`.
        let session_id = args.session_id.clone();
        let cart = with_db(move |db| read_cart(db, &session_id)).await?;
        let cart = cart.ok_or(UNKNOWN_SESSION)?;
        let key = Uuid::new_v4().to_string();
        let Charge::Paid(charge_id) = self.till.charge(&key, cart.total).await else {
            return Err(DECLINED.to_owned());
        };
        with_db(move |db| empty_cart(db, &args.session_id)).await?;
        Ok(Json(Receipt {
            charge_id,
            bought: cart,
        }))
    }

    /// Starts a shopping session with an empty cart. Pass the session_id that
    /// it returns to the other tools.
    #[tool]
    async fn create_session(&self) -> Result<Json<NewSession>, String> {
        let session_id = SessionId::random();
        with_db(move |db| {
            db.execute("INSERT INTO sessions (id) VALUES (?1)", [&session_id.0])?;
            Ok(Json(NewSession { session_id }))
        })
        .await
    }

    /// Adds one item from the menu to a session's cart.
    #[tool]
    async fn add_to_cart(&self, Parameters(args): Parameters<AddArgs>) -> Result<String, String> {
        let item = find_item(&args.item)?;
        if !with_db(move |db| add_item(db, &args.session_id, item.name)).await? {
            return Err(UNKNOWN_SESSION.to_owned());
        }
        Ok(format!("Added {}.", item.name))
    }

    /// Shows what is in a session's cart, and what it costs.
    #[tool(annotations(read_only_hint = true))]
    async fn show_cart(
        &self,
        Parameters(args): Parameters<SessionArgs>,
    ) -> Result<Json<Cart>, String> {
        let cart = with_db(move |db| read_cart(db, &args.session_id)).await?;
        Ok(Json(cart.ok_or(UNKNOWN_SESSION)?))
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

#[derive(Clone)]
struct Till {
    http: Client,
    url: String,
}

#[derive(Deserialize)]
struct TillAnswer {
    charge_id: String,
}

impl Till {
    fn from_env() -> Result<Self> {
        let seconds = setting("TILL_SECONDS").map_or(Ok(20), |text| text.parse())?;
        let patience = Duration::from_secs(seconds);
        Ok(Self {
            http: Client::builder().timeout(patience).build()?,
            url: setting("TILL_URL")?,
        })
    }

    /// The till charges once for each `key`, however often it is asked.
    async fn charge(&self, key: &str, amount: u32) -> Charge {
        self.ask(key, amount).await.unwrap_or_else(|error| {
            eprintln!("the till gave no verdict on {key}: {error}");
            Charge::Unknown
        })
    }

    async fn ask(&self, key: &str, amount: u32) -> reqwest::Result<Charge> {
        let request = self
            .http
            .post(format!("{}/charges", self.url))
            .header("Idempotency-Key", key)
            .json(&json!({ "amount": amount }));
        let response = request.send().await?;
        if response.status() == StatusCode::PAYMENT_REQUIRED {
            return Ok(Charge::Declined);
        }
        let answer: TillAnswer = response.error_for_status()?.json().await?;
        Ok(Charge::Paid(answer.charge_id))
    }
}

const DATABASE: &str = "carts.db";

const SCHEMA: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS cart_items (
        position   INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL REFERENCES sessions (id),
        item       TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_session ON cart_items (session_id);
    CREATE TABLE IF NOT EXISTS orders (
        id         TEXT PRIMARY KEY,
        session_id TEXT NOT NULL REFERENCES sessions (id),
        key        TEXT NOT NULL,
        items      TEXT NOT NULL, -- a name on each line
        total      INTEGER NOT NULL,
        settled    INTEGER NOT NULL DEFAULT FALSE,
        charge_id  TEXT,          -- null in a settled order means declined
        UNIQUE (session_id, key)
    );
    COMMIT;
";

fn find_order(
    db: &Connection,
    session_id: &SessionId,
    key: &str,
) -> rusqlite::Result<Option<Order>> {
    let select = "SELECT * FROM orders WHERE session_id = ?1 AND key = ?2";
    let order = db.query_row(select, (&session_id.0, key), |row| {
        let items: String = row.get("items")?;
        Ok(Order {
            id: row.get("id")?,
            session_id: session_id.clone(),
            cart: Cart {
                items: items.lines().map(str::to_owned).collect(),
                total: row.get("total")?,
            },
            charge: match (row.get("settled")?, row.get("charge_id")?) {
                (false, _) => Charge::Unknown,
                (true, Some(charge_id)) => Charge::Paid(charge_id),
                (true, None) => Charge::Declined,
            },
        })
    });
    order.optional()
}

/// Stores a new order, which has not been charged for yet.
fn insert_order(
    db: &Connection,
    session_id: &SessionId,
    key: &str,
    cart: Cart,
) -> rusqlite::Result<Order> {
    let id = Uuid::new_v4().to_string();
    db.execute(
        "INSERT INTO orders (id, session_id, key, items, total) VALUES (?1, ?2, ?3, ?4, ?5)",
        (&id, &session_id.0, key, cart.items.join("\n"), cart.total),
    )?;
    Ok(Order {
        id,
        session_id: session_id.clone(),
        cart,
        charge: Charge::Unknown,
    })
}

/// Stores `order.charge`. Returns whether this call is the one that settled the order.
fn record_charge(db: &Connection, order: &Order) -> rusqlite::Result<bool> {
    let charge_id = match &order.charge {
        Charge::Unknown => return Ok(false),
        Charge::Paid(charge_id) => Some(charge_id),
        Charge::Declined => None,
    };
    let update = "UPDATE orders SET settled = TRUE, charge_id = ?2 WHERE id = ?1 AND NOT settled";
    Ok(db.execute(update, (&order.id, charge_id))? == 1)
}

// From here on it is the store that you built in `replicas`.

/// Runs `work` on a connection of its own, on a thread that may block.
async fn with_db<T: Send + 'static>(
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, String> {
    let task = tokio::task::spawn_blocking(|| {
        let mut db = Connection::open(DATABASE)?;
        // While another replica is writing, wait for a turn instead of failing.
        db.busy_timeout(Duration::from_secs(25))?;
        work(&mut db)
    });
    let cause = match task.await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    // The cause is for whoever runs the shop. The model cannot act on it.
    eprintln!("database error: {cause}");
    Err("The shop's database failed. Try again shortly.".to_owned())
}

fn session_exists(db: &Connection, id: &SessionId) -> rusqlite::Result<bool> {
    db.prepare("SELECT 1 FROM sessions WHERE id = ?1")?
        .exists([&id.0])
}

/// A session's cart, or `None` if there is no such session.
fn read_cart(db: &Connection, id: &SessionId) -> rusqlite::Result<Option<Cart>> {
    if !session_exists(db, id)? {
        return Ok(None);
    }
    let items: Vec<String> = db
        .prepare("SELECT item FROM cart_items WHERE session_id = ?1 ORDER BY position")?
        .query_map([&id.0], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    // Stands in for a slow network between a replica and its database.
    std::thread::sleep(Duration::from_millis(40));
    let on_menu = items.iter().filter_map(|name| tea_shop::find(name));
    let total = on_menu.map(|item| item.price).sum();
    Ok(Some(Cart { items, total }))
}

/// Returns whether there is such a session.
fn add_item(db: &Connection, id: &SessionId, name: &str) -> rusqlite::Result<bool> {
    if !session_exists(db, id)? {
        return Ok(false);
    }
    let insert = "INSERT INTO cart_items (session_id, item) VALUES (?1, ?2)";
    db.execute(insert, (&id.0, name))?;
    Ok(true)
}

fn empty_cart(db: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    db.execute("DELETE FROM cart_items WHERE session_id = ?1", [&id.0])?;
    Ok(())
}

/// The id that create_session returned. Pass it back exactly as it was given.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct SessionId(String);

impl SessionId {
    fn random() -> Self {
        Self(Uuid::new_v4().to_string())
    }
}

#[derive(Serialize, JsonSchema)]
struct NewSession {
    session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
struct SessionArgs {
    session_id: SessionId,
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    session_id: SessionId,
    /// The item's English or local name.
    item: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Cart {
    /// English names, in the order in which they were added.
    items: Vec<String>,
    total: u32,
}

fn find_item(name: &str) -> Result<Item, String> {
    tea_shop::find(name)
        .copied()
        .ok_or_else(|| format!("{name} is not on the menu."))
}

#[tokio::main]
async fn main() -> Result<()> {
    let shop = Shop {
        till: Till::from_env()?,
    };
    // Every replica does this, perhaps at the same moment.
    with_db(|db| db.execute_batch(SCHEMA))
        .await
        .map_err(anyhow::Error::msg)?;

    // A legacy session would live in the memory of one replica, so make none.
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(ALLOWED_ORIGINS)
        .with_legacy_session_mode(false);
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let app = Router::new().route_service("/mcp", service);

    let address = setting("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}

fn setting(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}
