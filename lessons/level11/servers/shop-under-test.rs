//! The shop that `test-your-server` tests. Reading its faults here would spoil the lesson.
//!
//! `SHOP_FAULT` and `SHOP_STYLE` choose among the values of [`Fault`] and [`Style`]. Nothing but
//! the broken promise itself sets a faulty shop apart: each style has a right shop too.

use std::collections::{HashMap, HashSet};
use std::env;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tea_shop::{Item, MENU};
use tokio::net::TcpListener;
use uuid::Uuid;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fault {
    #[default]
    None,
    WrongItem,
    WrongPrice,
    DropsRepeats,
    AddsToNewest,
    RefusalAsSuccess,
    RefusalAsProtocolError,
    StaysFull,
    NeverEnds,
    EndedChecksOut,
    EndsTwice,
    CountsKinds,
    EmptiesOlderCarts,
    EmptiesNewerCarts,
    SellsTwice,
    ShowsAnyId,
    AddsToAnyId,
    ChecksOutAnyId,
    EndsAnyId,
    EndedShows,
    EndedAdds,
    EndedAsProtocolError,
    ItemAsProtocolError,
    ShowsNewest,
    EndsOlderCarts,
    EndsNewerCarts,
    ChargesKinds,
    ClosesCart,
    PaidTakesNoMore,
    SellsToNobody,
}

/// Differences that no promise rules out.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Style {
    #[default]
    Plain,
    /// Other words, other ids, and a field more.
    Reworded,
    /// A payment takes a second, which is time enough for any two checkouts to overlap.
    Slow,
}

#[derive(Deserialize, JsonSchema)]
struct SessionArgs {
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

#[derive(Default)]
struct Carts {
    by_id: HashMap<String, Vec<Item>>,
    /// Every id, oldest first.
    opened: Vec<String>,
    paid: Vec<String>,
    ended: Vec<String>,
    /// The carts whose checkout is waiting for the till.
    paying: HashSet<String>,
}

impl Carts {
    fn newest(&self) -> String {
        self.opened.last().cloned().unwrap_or_default()
    }
}

#[derive(Clone)]
struct Shop {
    fault: Fault,
    style: Style,
    carts: Arc<Mutex<Carts>>,
}

impl Shop {
    fn carts(&self) -> MutexGuard<'_, Carts> {
        self.carts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether an id with no cart is mishandled: a made-up one with the first fault, or an ended one with the second.
    fn mishandles(&self, id: &String, made_up: Fault, ended: Fault) -> bool {
        let carts = self.carts();
        let fault = if carts.ended.contains(id) {
            ended
        } else {
            made_up
        };
        self.fault == fault && !carts.by_id.contains_key(id)
    }

    /// The ids that are harmed with this one: the older with the first fault, or the newer with the second.
    fn bystanders(&self, id: &String, older: Fault, newer: Fault) -> Vec<String> {
        let carts = self.carts();
        match carts.opened.iter().position(|opened| opened == id) {
            Some(place) if self.fault == older => carts.opened[..place].to_vec(),
            Some(place) if self.fault == newer => carts.opened[place + 1..].to_vec(),
            _ => Vec::new(),
        }
    }

    fn words(&self, plain: &str, reworded: &str) -> Vec<ContentBlock> {
        let is_reworded = self.style == Style::Reworded;
        let words = if is_reworded { reworded } else { plain };
        vec![ContentBlock::text(words)]
    }

    fn unknown_session(&self) -> CallToolResult {
        CallToolResult::error(self.words(
            "Unknown session_id. Call create_session for a new one.",
            "That cart is gone, or never was. Please start another.",
        ))
    }

    fn answer(&self, mut fields: Value) -> CallToolResult {
        if self.style == Style::Reworded {
            fields["branch"] = json!("station");
        }
        CallToolResult::structured(fields)
    }

    fn cart(&self, items: &[Item]) -> CallToolResult {
        let names: Vec<_> = items.iter().map(|item| item.name).collect();
        self.answer(json!({ "items": names, "total": total(items) }))
    }

    fn find(&self, name: &str) -> Option<Item> {
        let item = *tea_shop::find(name)?;
        Some(match self.fault {
            Fault::WrongItem if name == MENU[2].local_name => MENU[0],
            Fault::WrongPrice if item == MENU[3] => Item { price: 54, ..item },
            _ => item,
        })
    }
}

fn total(items: &[Item]) -> u32 {
    items.iter().map(|item| item.price).sum()
}

#[tool_router]
impl Shop {
    /// Starts a shopping session with an empty cart.
    #[tool]
    fn create_session(&self) -> CallToolResult {
        let id = match self.style {
            Style::Reworded => format!("cart_{}", Uuid::new_v4().simple()),
            _ => Uuid::new_v4().to_string(),
        };
        let mut carts = self.carts();
        carts.by_id.insert(id.clone(), Vec::new());
        carts.opened.push(id.clone());
        self.answer(json!({ "session_id": id }))
    }

    /// Adds one item from the menu to a session's cart, and shows the cart.
    #[tool]
    fn add_to_cart(
        &self,
        Parameters(args): Parameters<AddArgs>,
    ) -> Result<CallToolResult, ErrorData> {
        if self.mishandles(&args.session_id, Fault::AddsToAnyId, Fault::EndedAdds) {
            return Ok(self.cart(self.find(&args.item).as_slice()));
        }
        let mut carts = self.carts();
        let mut id = args.session_id;
        if self.fault == Fault::AddsToNewest && carts.by_id.contains_key(&id) {
            id = carts.newest();
        }
        if self.fault == Fault::PaidTakesNoMore && carts.paid.contains(&id) {
            return Ok(self.unknown_session());
        }
        let Some(items) = carts.by_id.get_mut(&id) else {
            return Ok(self.unknown_session());
        };
        let Some(item) = self.find(&args.item) else {
            let words = self.words("That is not on the menu.", "Sorry, we sell no such thing.");
            return match self.fault {
                Fault::RefusalAsSuccess => Ok(CallToolResult::success(words)),
                Fault::ItemAsProtocolError => Err(ErrorData::invalid_params("Unknown item.", None)),
                _ => Ok(CallToolResult::error(words)),
            };
        };
        if self.fault != Fault::DropsRepeats || !items.contains(&item) {
            items.push(item);
        }
        Ok(self.cart(items))
    }

    /// Shows what is in a session's cart, and what it costs.
    #[tool(annotations(read_only_hint = true))]
    fn show_cart(&self, Parameters(args): Parameters<SessionArgs>) -> CallToolResult {
        if self.mishandles(&args.session_id, Fault::ShowsAnyId, Fault::EndedShows) {
            return self.cart(&[]);
        }
        let carts = self.carts();
        let shows_newest =
            self.fault == Fault::ShowsNewest && carts.by_id.contains_key(&args.session_id);
        let id = if shows_newest {
            carts.newest()
        } else {
            args.session_id
        };
        match carts.by_id.get(&id) {
            Some(items) => self.cart(items),
            None => self.unknown_session(),
        }
    }

    /// Pays for everything in a session's cart, and empties it.
    #[tool]
    async fn checkout(
        &self,
        Parameters(args): Parameters<SessionArgs>,
    ) -> Result<CallToolResult, ErrorData> {
        if self.mishandles(
            &args.session_id,
            Fault::ChecksOutAnyId,
            Fault::EndedChecksOut,
        ) {
            return Ok(self.answer(json!({ "total": 0, "count": 0 })));
        }
        let claim = |items: &mut Vec<Item>| match self.fault {
            Fault::StaysFull | Fault::SellsTwice => items.clone(),
            _ => std::mem::take(items),
        };
        let Some(mut items) = self.carts().by_id.get_mut(&args.session_id).map(claim) else {
            let (made_up, ended) = (Fault::RefusalAsProtocolError, Fault::EndedAsProtocolError);
            if self.mishandles(&args.session_id, made_up, ended) {
                return Err(ErrorData::invalid_params("Unknown session_id.", None));
            }
            return Ok(self.unknown_session());
        };
        let (older, newer) = (Fault::EmptiesOlderCarts, Fault::EmptiesNewerCarts);
        for other in self.bystanders(&args.session_id, older, newer) {
            self.carts().by_id.entry(other).and_modify(Vec::clear);
        }
        self.carts().paid.push(args.session_id.clone());
        // With `SellsToNobody`, a second checkout calls off the one that is waiting.
        self.carts().paying.remove(&args.session_id);
        if self.style == Style::Slow && !items.is_empty() {
            self.carts().paying.insert(args.session_id.clone());
            tokio::time::sleep(Duration::from_secs(1)).await;
            if !self.carts().paying.remove(&args.session_id) && self.fault == Fault::SellsToNobody {
                items.clear();
            }
        }
        if self.fault == Fault::ClosesCart {
            self.carts().by_id.remove(&args.session_id);
        }
        if self.fault == Fault::SellsTwice
            && let Some(items) = self.carts().by_id.get_mut(&args.session_id)
        {
            items.clear();
        }
        let kinds: Vec<_> = MENU
            .into_iter()
            .filter(|item| items.contains(item))
            .collect();
        let (total, count) = match self.fault {
            Fault::CountsKinds => (total(&items), kinds.len()),
            Fault::ChargesKinds => (total(&kinds), items.len()),
            _ => (total(&items), items.len()),
        };
        Ok(self.answer(json!({ "total": total, "count": count })))
    }

    /// Ends a shopping session and throws its cart away.
    #[tool]
    fn end_session(&self, Parameters(args): Parameters<SessionArgs>) -> CallToolResult {
        if self.mishandles(&args.session_id, Fault::EndsAnyId, Fault::EndsTwice) {
            return self.answer(json!({ "ended": true }));
        }
        let (older, newer) = (Fault::EndsOlderCarts, Fault::EndsNewerCarts);
        let bystanders = self.bystanders(&args.session_id, older, newer);
        let mut carts = self.carts();
        if carts.by_id.remove(&args.session_id).is_none() {
            return self.unknown_session();
        }
        carts.by_id.retain(|id, _| !bystanders.contains(id));
        carts.ended.push(args.session_id.clone());
        if self.fault == Fault::NeverEnds {
            carts.by_id.insert(args.session_id, Vec::new());
        }
        self.answer(json!({ "ended": true }))
    }
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

fn choice<T: DeserializeOwned + Default>(name: &str) -> Result<T> {
    match env::var(name) {
        Ok(word) => Ok(serde_json::from_value(word.into())?),
        Err(_) => Ok(T::default()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let shop = Shop {
        fault: choice("SHOP_FAULT")?,
        style: choice("SHOP_STYLE")?,
        carts: Arc::default(),
    };
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_json_response(true),
    );
    let address = env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, Router::new().route_service("/mcp", service)).await?;
    Ok(())
}
