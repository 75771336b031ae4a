//! The API of the shop's supplier: plain HTTP, and no MCP. `SUPPLIER_KEY` is the one key that it takes.
//!
//! Like many real APIs, it repeats a request's credentials when something goes wrong.

use std::collections::HashMap;
use std::env;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// What a check can make it do, with a POST to `/course/behaviour`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Behaviour {
    /// Has this many of everything.
    Stock(u32),
    /// Answers with this status, and quotes the credentials.
    Fail(u16),
    /// Answers 200, with this where the whole number should be.
    Garble(Value),
    /// Answers 200 with this text and the credentials, and no JSON.
    Text(String),
    /// Answers 200, and leaves this field out.
    Omit(String),
    /// Gives a count, but with this status. A redirect leads to a 200 that has one too.
    Status(u16),
    /// Has plenty, and takes this many milliseconds to say so.
    Slow(u64),
}

#[derive(Clone)]
struct Supplier {
    key: String,
    behaviour: Arc<Mutex<Behaviour>>,
}

impl Supplier {
    fn behaviour(&self) -> MutexGuard<'_, Behaviour> {
        let locked = self.behaviour.lock();
        locked.unwrap_or_else(PoisonError::into_inner)
    }
}

async fn stock(
    State(supplier): State<Supplier>,
    headers: HeaderMap,
    Query(query): Query<HashMap<String, String>>,
) -> Response {
    let given = headers.get(header::AUTHORIZATION);
    let given = given.and_then(|value| value.to_str().ok()).unwrap_or("");
    let failure = |status: StatusCode| {
        let error = format!("cannot serve the account with the credentials `{given}`");
        (status, Json(json!({ "error": error }))).into_response()
    };
    if given != format!("Bearer {}", supplier.key) {
        return failure(StatusCode::UNAUTHORIZED);
    }
    let mut menu = tea_shop::MENU.iter().map(|item| item.name);
    let Some(item) = menu.find(|name| query.get("item").is_some_and(|item| item == name)) else {
        return failure(StatusCode::NOT_FOUND);
    };
    let answer = |stock| Json(json!({ "item": item, "in_stock": stock, "account": given }));
    let behaviour = supplier.behaviour().clone();
    match behaviour {
        Behaviour::Stock(count) => answer(json!(count)).into_response(),
        Behaviour::Fail(status) => {
            failure(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY))
        }
        Behaviour::Garble(value) => answer(value).into_response(),
        Behaviour::Text(text) => format!("{text} {given}").into_response(),
        Behaviour::Omit(field) => {
            let mut answer = answer(json!(12));
            if let Some(fields) = answer.as_object_mut() {
                fields.remove(&field);
            }
            answer.into_response()
        }
        Behaviour::Status(_) if query.contains_key("moved") => answer(json!(12)).into_response(),
        Behaviour::Status(status) => {
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
            let moved = format!("/stock?item={}&moved=1", item.replace(' ', "+"));
            let location = status.is_redirection().then_some(moved);
            let headers = location.map(|location| [(header::LOCATION, location)]);
            (status, headers, answer(json!(12))).into_response()
        }
        Behaviour::Slow(delay) => {
            tokio::time::sleep(Duration::from_millis(delay)).await;
            answer(json!(12)).into_response()
        }
    }
}

async fn behave(State(supplier): State<Supplier>, Json(behaviour): Json<Behaviour>) {
    *supplier.behaviour() = behaviour;
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let supplier = Supplier {
        key: env::var("SUPPLIER_KEY").context("SUPPLIER_KEY is not set")?,
        behaviour: Arc::new(Mutex::new(Behaviour::Stock(12))),
    };
    let app = Router::new()
        .route("/stock", get(stock))
        .route("/course/behaviour", post(behave))
        .with_state(supplier);
    let address = env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:9001".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
