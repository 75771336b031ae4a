//! The shop's payment service: plain HTTP, and no MCP.
//!
//! Like a real one, it gives an `Idempotency-Key` the same answer however often it is sent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;
use uuid::Uuid;

/// What a check can make it do, with a POST to `/course/behaviour`.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    #[default]
    Work,
    /// Declines every new key.
    Decline,
    /// Answers 503, and charges nothing.
    Fail,
    /// Answers 429, which says nothing of an earlier charge under that key.
    Busy,
    /// Charges, and then answers 504, as a gateway does that has stopped waiting.
    Lose,
    /// Charges, and then answers 200 with a page that is not JSON, as a broken gateway does.
    Garble,
    /// Charges, and answers only when the mode has changed.
    Hold,
    /// Does nothing until the mode has changed, and then acts as the new one says.
    Stall,
}

#[derive(Clone)]
struct Payment {
    amount: u32,
    /// `None` if it was declined.
    charge_id: Option<String>,
}

#[derive(Default)]
struct Books {
    mode: Mode,
    /// How many requests have been held since the mode was set.
    held: usize,
    by_key: HashMap<Vec<u8>, Payment>,
}

type Till = Arc<watch::Sender<Books>>;
type Answer = Result<Json<Value>, (StatusCode, &'static str)>;

#[derive(Deserialize)]
struct Amount {
    amount: u32,
}

async fn charge(
    State(till): State<Till>,
    headers: HeaderMap,
    Json(Amount { amount }): Json<Amount>,
) -> Answer {
    let key = headers.get("idempotency-key").filter(|key| !key.is_empty());
    let key = key.ok_or((StatusCode::BAD_REQUEST, "Idempotency-Key is missing"))?;
    wait_out(&till, Mode::Stall).await;
    let mode = till.borrow().mode;
    if mode == Mode::Busy {
        return Err((StatusCode::TOO_MANY_REQUESTS, "the till is busy"));
    }
    let mut payment = None;
    if mode != Mode::Fail {
        till.send_modify(|books| {
            let charge_id = format!("ch_{}", Uuid::new_v4().simple());
            let charge_id = (mode != Mode::Decline).then_some(charge_id);
            let entry = books.by_key.entry(key.as_bytes().to_vec());
            payment = Some(entry.or_insert(Payment { amount, charge_id }).clone());
        });
    }
    wait_out(&till, Mode::Hold).await;
    let payment = payment.ok_or((StatusCode::SERVICE_UNAVAILABLE, "the till is down"))?;
    if mode == Mode::Lose {
        return Err((StatusCode::GATEWAY_TIMEOUT, "the till did not answer"));
    }
    if mode == Mode::Garble {
        return Err((StatusCode::OK, "<p>One moment, please.</p>"));
    }
    if payment.amount != amount {
        let why = "this Idempotency-Key was used for another amount";
        return Err((StatusCode::UNPROCESSABLE_ENTITY, why));
    }
    let declined = (StatusCode::PAYMENT_REQUIRED, "the card was declined");
    let charge_id = payment.charge_id.ok_or(declined)?;
    Ok(Json(json!({ "charge_id": charge_id, "amount": amount })))
}

/// An amount, with today's tenth off.
async fn quote(State(till): State<Till>, Query(Amount { amount }): Query<Amount>) -> Json<Value> {
    wait_out(&till, Mode::Hold).await;
    Json(json!({ "total": amount - amount / 10 }))
}

/// Holds a request for as long as the till is in this mode.
async fn wait_out(till: &Till, mode: Mode) {
    till.send_modify(|books| books.held += usize::from(books.mode == mode));
    let mut changes = till.subscribe();
    drop(changes.wait_for(|books| books.mode != mode).await);
}

#[derive(Deserialize)]
struct Behaviour {
    mode: Mode,
}

async fn behave(State(till): State<Till>, Json(Behaviour { mode }): Json<Behaviour>) {
    till.send_modify(|books| (books.mode, books.held) = (mode, 0));
}

#[derive(Deserialize)]
struct Held {
    count: usize,
    /// How long to wait for requests that may never come.
    seconds: Option<u64>,
}

async fn held(State(till): State<Till>, Json(Held { count, seconds }): Json<Held>) -> Json<Value> {
    let mut changes = till.subscribe();
    let enough = changes.wait_for(|books| books.held >= count);
    let patience = Duration::from_secs(seconds.unwrap_or(10));
    let held = timeout(patience, enough).await.is_ok();
    Json(json!({ "held": held }))
}

async fn ledger(State(till): State<Till>) -> Json<Value> {
    let books = till.borrow();
    let charged = books.by_key.values().filter(|one| one.charge_id.is_some());
    let total: u64 = charged.clone().map(|one| u64::from(one.amount)).sum();
    Json(json!({ "charges": charged.count(), "total": total }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let app = Router::new()
        .route("/charges", post(charge))
        .route("/quote", get(quote))
        .route("/course/behaviour", post(behave))
        .route("/course/held", post(held))
        .route("/course/ledger", post(ledger))
        .with_state(Till::default());
    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:9002".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
