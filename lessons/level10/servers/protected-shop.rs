//! The protected shop that the clients of `sign-in` and `sdk-sign-in` talk to.
//!
//! It needs `MCP_PUBLIC_URL`, and the course's authorization server as `OAUTH_ISSUER`. Its tools
//! take no arguments. `show_cart` needs the scopes that a 401 names, and each other tool its own.
//!
//! | Variable | Effect |
//! |---|---|
//! | `CHALLENGE_SCOPE=SCOPES` | The 401's `scope`, by default `shop:read`. Empty leaves it out. |
//! | `SCOPES_SUPPORTED=SCOPES` | The metadata's, by default those of every tool. Empty leaves it out. |
//! | `RESOURCE=URL` | What the metadata says that it describes, and so the audience that it accepts. |
//! | `SECOND_ISSUER=URL` | The metadata lists it after the real one. |
//! | `METADATA_AT=PATH` | Serves the metadata only there. |
//! | `POINTER=off` | Challenges have no `resource_metadata`. |
//! | `DECOY_AT=PATH` | Serves another resource's metadata there. |
//! | `SIGN_IN=off` | Needs no token. |
//! | `SIGN_IN=calls` | Needs one only to call a tool. |
//! | `TOKENS=single-use` | A token counts as expired once a tool has run with it. |
//! | `NEXT_ISSUER=URL` | The metadata names it as the issuer once such a token has been spent. |
//! | `CHECKOUT=scope`, `token`, `closed` | Refuses every `checkout`: for its scope, for its token, or with a bare 403. |
//! | `CHECKOUT=mixed` | Refuses one token's `checkout` for its scope, the next one's for its token, and so on. |
//! | `RECEIPT=TEXT` | Follows every result, so that a client cannot make it up. |

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Context;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, OnceCell};
use url::Url;

const MAX_BODY_BYTES: usize = 1024 * 1024;
const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource/mcp";
const ALL_SCOPES: &str = "shop:read shop:order shop:history shop:points";

fn var(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn is(name: &str, value: &str) -> bool {
    var(name).as_deref() == Some(value)
}

#[derive(Clone)]
struct Shop;

#[tool_router]
impl Shop {
    /// Shows what is in the user's cart.
    #[tool(annotations(read_only_hint = true))]
    fn show_cart(&self) -> String {
        stamp("Your cart has one black tea.")
    }

    /// Pays for the user's cart.
    #[tool]
    fn checkout(&self) -> String {
        stamp("You paid 30.")
    }

    /// Shows the user's last order.
    #[tool(annotations(read_only_hint = true))]
    fn last_order(&self) -> String {
        stamp("You last had a bubble tea.")
    }

    /// Shows the user's loyalty points.
    #[tool(annotations(read_only_hint = true))]
    fn show_points(&self) -> String {
        stamp("You have 12 points.")
    }
}

#[tool_handler(name = "protected-shop", version = "1.0.0")]
impl ServerHandler for Shop {}

fn stamp(text: &str) -> String {
    match var("RECEIPT") {
        Some(receipt) => format!("{text} (receipt {receipt})"),
        None => text.to_owned(),
    }
}

#[derive(Deserialize)]
struct Claims {
    jti: String,
    #[serde(default)]
    scope: String,
}

struct Gate {
    issuer: String,
    resource: String,
    pointer: Option<Url>,
    first_scope: String,
    keys: OnceCell<JwkSet>,
    spent_tokens: Mutex<HashSet<String>>,
    /// The tokens that `CHECKOUT=mixed` has refused.
    refused_tokens: Mutex<HashSet<String>>,
}

impl Gate {
    /// Goes straight to `/jwks`, since a step may have moved or spoiled the issuer's metadata.
    async fn fetch_keys(&self) -> anyhow::Result<JwkSet> {
        let http = reqwest::Client::builder()
            .user_agent(var("COURSE_USER_AGENT").unwrap_or_default())
            .tls_certs_only([])
            .no_proxy()
            .build()?;
        let url = Url::parse(&self.issuer)?.join("/jwks")?;
        Ok(http.get(url).send().await?.json().await?)
    }

    async fn verify(&self, token: &str) -> anyhow::Result<Claims> {
        let keys = self.keys.get_or_try_init(|| self.fetch_keys()).await?;
        let id = jsonwebtoken::decode_header(token)?.kid;
        let key = id.and_then(|id| keys.find(&id)).context("unknown key")?;
        let mut rules = Validation::new(Algorithm::ES256);
        rules.set_issuer(&[&self.issuer]);
        rules.set_audience(&[&self.resource]);
        rules.set_required_spec_claims(&["iss", "aud", "exp"]);
        Ok(jsonwebtoken::decode(token, &DecodingKey::from_jwk(key)?, &rules)?.claims)
    }

    fn challenge(&self, status: StatusCode, error: &str, scope: &str, reason: &str) -> Response {
        let pointer = self.pointer.as_ref().map_or("", Url::as_str);
        let parameters = [
            ("realm", "tea shop"),
            ("error", error),
            ("scope", scope),
            ("resource_metadata", pointer),
        ];
        let written: Vec<String> = parameters
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}=\"{value}\""))
            .collect();
        let challenge = format!("Bearer {}", written.join(", "));
        let headers = [(header::WWW_AUTHENTICATE, challenge)];
        (status, headers, reason.to_owned()).into_response()
    }

    /// The response to a request that may not go on. `tool` is the one that it calls.
    async fn refusal(&self, headers: &HeaderMap, tool: Option<&str>) -> Option<Response> {
        if is("SIGN_IN", "calls") && tool.is_none() {
            return None;
        }
        let unauthorized = |error: &str, reason: &str| {
            Some(self.challenge(StatusCode::UNAUTHORIZED, error, &self.first_scope, reason))
        };
        let Some(token) = bearer_token(headers) else {
            return unauthorized("", "There is no bearer token in Authorization.");
        };
        let claims = match self.verify(token).await {
            Ok(claims) => claims,
            Err(why) => return unauthorized("invalid_token", &format!("Bad token: {why}")),
        };
        let mut checkout = var("CHECKOUT").filter(|_| tool == Some("checkout"));
        if checkout.as_deref() == Some("mixed") {
            let mut refused_tokens = self.refused_tokens.lock().await;
            refused_tokens.insert(claims.jti.clone());
            checkout = Some(["token", "scope"][refused_tokens.len() % 2].to_owned());
        }
        let is_checkout = |refused| checkout.as_deref() == Some(refused);
        let mut spent_tokens = self.spent_tokens.lock().await;
        if spent_tokens.contains(&claims.jti) || is_checkout("token") {
            return unauthorized("invalid_token", "The token has expired.");
        }
        if is_checkout("closed") {
            return Some((StatusCode::FORBIDDEN, "The till is closed.").into_response());
        }

        let needed = match tool {
            Some("show_cart") => self.first_scope.as_str(),
            Some("checkout") => "shop:order",
            Some("last_order") => "shop:history",
            Some("show_points") => "shop:history shop:points",
            _ => "",
        };
        let is_granted = |scope| claims.scope.split(' ').any(|granted| granted == scope);
        if !needed.split_whitespace().all(is_granted) || is_checkout("scope") {
            let reason = format!("This call needs {needed}.");
            let status = StatusCode::FORBIDDEN;
            return Some(self.challenge(status, "insufficient_scope", needed, &reason));
        }
        if tool.is_some() && is("TOKENS", "single-use") {
            spent_tokens.insert(claims.jti);
        }
        None
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn guard(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    if is("SIGN_IN", "off") {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let Ok(bytes) = to_bytes(body, MAX_BODY_BYTES).await else {
        return StatusCode::PAYLOAD_TOO_LARGE.into_response();
    };
    let message: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let name = message["params"]["name"].as_str();
    let tool = name.filter(|_| message["method"] == "tools/call");
    if let Some(refusal) = gate.refusal(&parts.headers, tool).await {
        return refusal;
    }
    let request = Request::from_parts(parts, Body::from(bytes));
    next.run(request).await
}

fn metadata(resource: &str, issuer: &str) -> Json<Value> {
    let mut issuers = vec![issuer.to_owned()];
    issuers.extend(var("SECOND_ISSUER"));
    let mut document = json!({ "resource": resource, "authorization_servers": issuers });
    let scopes = var("SCOPES_SUPPORTED").unwrap_or_else(|| ALL_SCOPES.to_owned());
    if !scopes.is_empty() {
        document["scopes_supported"] = scopes.split(' ').collect();
    }
    Json(document)
}

async fn own_metadata(State(gate): State<Arc<Gate>>) -> Json<Value> {
    let has_moved = !gate.spent_tokens.lock().await.is_empty();
    let next = var("NEXT_ISSUER").filter(|_| has_moved);
    metadata(&gate.resource, next.as_ref().unwrap_or(&gate.issuer))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = Url::parse(&var("MCP_PUBLIC_URL").context("MCP_PUBLIC_URL is not set")?)?;
    let metadata_path = var("METADATA_AT").unwrap_or_else(|| WELL_KNOWN.to_owned());
    let gate = Arc::new(Gate {
        issuer: var("OAUTH_ISSUER").context("OAUTH_ISSUER is not set")?,
        resource: var("RESOURCE").unwrap_or_else(|| url.to_string()),
        pointer: (!is("POINTER", "off")).then_some(url.join(&metadata_path)?),
        first_scope: var("CHALLENGE_SCOPE").unwrap_or_else(|| "shop:read".to_owned()),
        keys: OnceCell::new(),
        spent_tokens: Mutex::default(),
        refused_tokens: Mutex::default(),
    });

    let config = StreamableHttpServerConfig::default();
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Shop), sessions, config);
    let mut app = Router::new()
        .route_service("/mcp", service)
        .route_layer(middleware::from_fn_with_state(Arc::clone(&gate), guard))
        .route(&metadata_path, get(own_metadata))
        .with_state(Arc::clone(&gate));
    if let Some(path) = var("DECOY_AT") {
        let other = url.join("/bakery")?;
        app = app.route(&path, get(metadata(other.as_str(), &gate.issuer)));
    }

    let address = var("MCP_ADDR").unwrap_or_else(|| "127.0.0.1:0".to_owned());
    let listener = TcpListener::bind(&address).await?;
    eprintln!("listening on http://{}/mcp", listener.local_addr()?);
    axum::serve(listener, app).await?;
    Ok(())
}
