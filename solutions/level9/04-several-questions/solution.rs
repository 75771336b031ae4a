use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use rmcp::handler::server::tool::{InputResponses, RequestState};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResponse, CallToolResult, ClientCapabilities, ContentBlock, ElicitRequest,
    ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability, ElicitationSchema,
    EnumSchema, InputRequest, InputRequests, InputRequiredResult, RequestStateCodec, SealOptions,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tea_shop::Item;
use tokio::net::TcpListener;
use uuid::Uuid;

/// Web pages that may call this server: those served from this computer.
const ALLOWED_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];
const SUGAR_LEVELS: [&str; 3] = ["none", "half", "full"];
/// How long the user has for one question.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Deserialize, JsonSchema)]
struct OrderArgs {
    /// The item's English or local name.
    item: String,
}

#[derive(Serialize, Deserialize)]
struct Cup {
    name: String,
    sugar: String,
}

/// The question that is open, and what the earlier ones have settled.
#[derive(Serialize, Deserialize)]
enum Stage {
    Choosing,
    Paying { cup: Cup, bill: String },
}

impl Stage {
    fn key(&self) -> &'static str {
        match self {
            Self::Choosing => "cup",
            Self::Paying { .. } => "pay",
        }
    }
}

enum Next {
    Ask(Stage),
    Finish(CallToolResult),
}

#[derive(Clone)]
struct Shop {
    codec: RequestStateCodec,
    till: Till,
}

#[tool_router]
impl Shop {
    /// Orders one drink. The user says how they like it, and then pays on the shop's own page.
    #[tool]
    async fn order_drink(
        &self,
        Parameters(args): Parameters<OrderArgs>,
        state: RequestState,
        responses: InputResponses,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(item) = tea_shop::find(&args.item) else {
            return Ok(tool_error(format!("{} is not on the menu.", args.item)).into());
        };
        require_modes(&context)?;
        let version = context.protocol_version();
        if version.is_none_or(|version| version.has_initialize()) {
            return Ok(self.ask_in_one_call(item, &context.peer).await.into());
        }
        self.ask_in_rounds(item, state, responses)
    }
}

impl Shop {
    fn question(&self, item: &Item, stage: &Stage) -> ElicitRequestParams {
        match stage {
            Stage::Choosing => {
                let levels = EnumSchema::builder(SUGAR_LEVELS.map(String::from).to_vec());
                ElicitRequestParams::FormElicitationParams {
                    meta: None,
                    message: format!("How would you like your {}?", item.name),
                    requested_schema: ElicitationSchema::builder()
                        .required_string("name")
                        .required_enum_schema("sugar", levels.build())
                        .build_unchecked(),
                }
            }
            Stage::Paying { bill, .. } => ElicitRequestParams::UrlElicitationParams {
                meta: None,
                message: format!("Pay {} on the shop's page.", item.price),
                url: self.till.url(bill),
                // Only legacy clients use this.
                elicitation_id: Uuid::new_v4().to_string(),
            },
        }
    }

    /// Takes the answer to this stage's question, if one came, and says what follows.
    fn advance(&self, item: &Item, stage: Stage, answer: Option<ElicitResult>) -> Next {
        let refusal = answer.as_ref().and_then(refusal);
        match stage {
            Stage::Choosing => {
                if let Some(result) = refusal {
                    return Next::Finish(result);
                }
                let Some(cup) = answer.and_then(read_cup) else {
                    return Next::Ask(Stage::Choosing);
                };
                let bill = self.till.open(item.price);
                Next::Ask(Stage::Paying { cup, bill })
            }
            Stage::Paying { cup, bill } => {
                // `accept` says that the page was opened. Only the till knows about money.
                if refusal.is_none() && self.till.is_waiting(&bill) {
                    return Next::Ask(Stage::Paying { cup, bill });
                }
                // A bill closes once, so state that is sent again buys nothing.
                if self.till.close(&bill) {
                    let order = json!({ "ordered": true, "name": cup.name, "sugar": cup.sugar });
                    return Next::Finish(CallToolResult::structured(order));
                }
                Next::Finish(refusal.unwrap_or_else(|| tool_error("That bill is closed.")))
            }
        }
    }

    /// The legacy way: the call stays open while the server sends requests of its own.
    async fn ask_in_one_call(&self, item: &Item, client: &Peer<RoleServer>) -> CallToolResult {
        let mut stage = Stage::Choosing;
        loop {
            let question = self.question(item, &stage);
            let answer = client
                .create_elicitation_with_timeout(question, Some(PATIENCE))
                .await
                // A question that fails is a cancel, which still honours a payment.
                .unwrap_or(ElicitResult::new(ElicitationAction::Cancel));
            match self.advance(item, stage, Some(answer)) {
                Next::Ask(next) => stage = next,
                Next::Finish(result) => return result,
            }
        }
    }

    /// The modern way: each question ends a call, and the stage travels sealed to the next.
    fn ask_in_rounds(
        &self,
        item: &Item,
        RequestState(state): RequestState,
        InputResponses(responses): InputResponses,
    ) -> Result<CallToolResponse, ErrorData> {
        let purpose = format!("tools/call order_drink {}", item.name);
        let next = match state {
            None => Next::Ask(Stage::Choosing),
            Some(state) => {
                let stage: Stage = self
                    .codec
                    .open_json_with(&state, purpose.as_bytes())
                    .map_err(|_| ErrorData::invalid_params("invalid or expired state", None))?;
                let answer = responses.and_then(|mut all| all.remove(stage.key()));
                let answer = answer.and_then(|answer| serde_json::from_value(answer).ok());
                self.advance(item, stage, answer)
            }
        };
        let stage = match next {
            Next::Ask(stage) => stage,
            Next::Finish(result) => return Ok(result.into()),
        };
        // The state outlasts the question, so that someone who pays late still gets a drink.
        let options = SealOptions::new()
            .associated_data(purpose.as_bytes())
            .ttl(6 * PATIENCE);
        let state = self
            .codec
            .seal_json_with(&stage, &options)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let question = InputRequest::Elicitation(ElicitRequest::new(self.question(item, &stage)));
        let questions = InputRequests::from([(stage.key().to_owned(), question)]);
        Ok(InputRequiredResult::new(Some(questions), Some(state)).into())
    }
}

/// The form's content, if it is what was asked for. A client need not have checked.
fn read_cup(answer: ElicitResult) -> Option<Cup> {
    let cup: Cup = serde_json::from_value(answer.content?).ok()?;
    let is_valid = !cup.name.trim().is_empty() && SUGAR_LEVELS.contains(&cup.sugar.as_str());
    is_valid.then_some(cup)
}

/// The result for a user who said no, or closed the question.
fn refusal(answer: &ElicitResult) -> Option<CallToolResult> {
    let reason = match answer.action {
        ElicitationAction::Accept => return None,
        ElicitationAction::Decline => "declined",
        _ => "cancelled",
    };
    let result = json!({ "ordered": false, "reason": reason });
    Some(CallToolResult::structured(result))
}

/// Checked before the first question, so that nobody fills in a form and then cannot pay.
fn require_modes(context: &RequestContext<RoleServer>) -> Result<(), ErrorData> {
    let declared = context
        .client_capabilities()
        .and_then(|capabilities| capabilities.elicitation);
    if declared.is_some_and(|modes| modes.supports_form() && modes.supports_url()) {
        return Ok(());
    }
    let modes = ElicitationCapability::new()
        .with_form(Default::default())
        .with_url(Default::default());
    let needed = ClientCapabilities::builder().enable_elicitation_with(modes);
    Err(ErrorData::missing_required_client_capability(
        needed.build(),
    ))
}

fn tool_error(text: impl Into<String>) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

#[tool_handler(name = "tea-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

struct Bill {
    price: u32,
    is_paid: bool,
    opened: Instant,
}

/// Stands in for a payment provider. A real one takes a card, after the user has signed in.
#[derive(Clone)]
struct Till {
    origin: String,
    bills: Arc<Mutex<HashMap<String, Bill>>>,
}

impl Till {
    fn bills(&self) -> MutexGuard<'_, HashMap<String, Bill>> {
        self.bills.lock().expect("no holder panics")
    }

    /// Opens a bill, and gives its id.
    fn open(&self, price: u32) -> String {
        let id = Uuid::new_v4().to_string();
        let bill = Bill {
            price,
            is_paid: false,
            opened: Instant::now(),
        };
        let mut bills = self.bills();
        bills.retain(|_, bill| bill.is_paid || bill.opened.elapsed() < PATIENCE);
        bills.insert(id.clone(), bill);
        id
    }

    fn url(&self, id: &str) -> String {
        format!("{}/pay/{id}", self.origin)
    }

    /// Whether the bill is open and unpaid.
    fn is_waiting(&self, id: &str) -> bool {
        self.bills().get(id).is_some_and(|bill| !bill.is_paid)
    }

    /// Closes a bill for good. True if it was open and paid.
    fn close(&self, id: &str) -> bool {
        self.bills().remove(id).is_some_and(|bill| bill.is_paid)
    }
}

async fn show_bill(
    State(till): State<Till>,
    Path(id): Path<String>,
) -> Result<Html<String>, StatusCode> {
    let price = till.bills().get(&id).ok_or(StatusCode::NOT_FOUND)?.price;
    Ok(Html(format!(
        "<!doctype html><title>Pay</title><form method=post><button>Pay {price}</button></form>"
    )))
}

async fn pay(State(till): State<Till>, Path(id): Path<String>) -> Result<&'static str, StatusCode> {
    let mut bills = till.bills();
    bills.get_mut(&id).ok_or(StatusCode::NOT_FOUND)?.is_paid = true;
    Ok("Paid. You can go back to your chat.")
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = std::env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:8000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let till = Till {
        origin: origin.clone(),
        bills: Arc::default(),
    };
    // The bills end with this process, so the key may too. Replicas would share both.
    let shop = Shop {
        codec: RequestStateCodec::try_new(Uuid::new_v4().to_string())?,
        till: till.clone(),
    };
    let service = StreamableHttpService::new(
        move || Ok(shop.clone()),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default().with_allowed_origins(ALLOWED_ORIGINS),
    );
    let app = Router::new()
        .route_service("/mcp", service)
        .route("/pay/{id}", get(show_bill).post(pay))
        .with_state(till);

    eprintln!("listening on {origin}/mcp");
    axum::serve(listener, app).await?;
    Ok(())
}
