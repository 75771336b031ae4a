//! An OAuth 2.1 authorization server to practise on. Its metadata, keys, PKCE and tokens are real.
//! It has no passwords, and forges a token for whoever asks, so never let it guard anything.
//!
//! docs/lesson-format.md lists its settings, and the `/course` endpoints that a check uses.

use std::collections::HashMap;
use std::env;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, get_current_timestamp};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use url::Url;

type Fields = Map<String, Value>;
type Params = HashMap<String, String>;

/// Lays `changes` over an object. A null takes a field away.
fn changed(mut object: Value, changes: &Fields) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.extend(changes.clone());
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn random_id() -> String {
    URL_SAFE_NO_PAD.encode(rand::random::<[u8; 18]>())
}

fn json_setting<T: DeserializeOwned>(name: &str) -> Result<Option<T>> {
    let parsed = env::var(name).ok().map(|text| serde_json::from_str(&text));
    parsed.transpose().with_context(|| format!("bad {name}"))
}

/// An OAuth error: its code, and the reason in words.
struct Refusal(&'static str, String);

fn require(holds: bool, code: &'static str, reason: &str) -> Result<(), Refusal> {
    holds
        .then_some(())
        .ok_or_else(|| Refusal(code, reason.to_owned()))
}

fn required<'a>(params: &'a Params, name: &str) -> Result<&'a str, Refusal> {
    let value = params.get(name).filter(|value| !value.is_empty());
    let missing = || Refusal("invalid_request", format!("`{name}` is missing"));
    value.map(String::as_str).ok_or_else(missing)
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self("server_error", error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0 {
            "invalid_client" => StatusCode::UNAUTHORIZED,
            "server_error" => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        let body = json!({ "error": self.0, "error_description": self.1 });
        (status, Json(body)).into_response()
    }
}

struct Key {
    algorithm: Algorithm,
    private: EncodingKey,
    public: Jwk,
}

impl Key {
    fn generate(algorithm: Algorithm) -> Result<Self> {
        let private = if algorithm == Algorithm::RS256 {
            let pair = rsa::KeyPair::generate(rsa::KeySize::Rsa2048)?;
            // At this size, PKCS #8 is 26 bytes and then the PKCS #1 that jsonwebtoken reads.
            EncodingKey::from_rsa_der(&pair.as_der()?.as_ref()[26..])
        } else {
            let curve = &ECDSA_P256_SHA256_FIXED_SIGNING;
            let pair = EcdsaKeyPair::generate_pkcs8(curve, &SystemRandom::new())?;
            EncodingKey::from_ec_der(pair.as_ref())
        };
        let mut public = Jwk::from_encoding_key(&private, algorithm)?;
        public.common.key_id = Some(format!("key-{:08x}", rand::random::<u32>()));
        public.common.public_key_use = Some(PublicKeyUse::Signature);
        Ok(Self {
            algorithm,
            private,
            public,
        })
    }

    /// Signs in whatever way the header claims.
    fn sign(&self, header: &Value, message: &str) -> Result<String> {
        if header["alg"] == "none" {
            return Ok(String::new());
        }
        let algorithm = Algorithm::deserialize(&header["alg"])?;
        let key = if algorithm == Algorithm::HS256 {
            // A known forgery: the public key, which anyone has, used as a shared secret.
            EncodingKey::from_secret(DecodingKey::from_jwk(&self.public)?.try_get_as_bytes()?)?
        } else {
            self.private.clone()
        };
        let signature = jsonwebtoken::crypto::sign(message.as_bytes(), &key, algorithm);
        Ok(signature?)
    }
}

/// How a token differs from a good one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenOrder {
    expires_in: Option<i64>,
    starts_in: Option<i64>,
    header: Fields,
    /// Signed with a key that is not the issuer's.
    forged: bool,
    /// Claims that are changed after signing.
    altered: Fields,
    #[serde(flatten)]
    claims: Fields,
}

#[derive(Deserialize)]
struct Client {
    /// A pre-registered client has none, and may use any on this computer.
    redirect_uris: Vec<Url>,
    #[serde(skip)]
    secret: Option<String>,
}

impl Client {
    fn may_return_to(&self, uri: &Url) -> bool {
        // A native application gets its port from the system, so any port matches (RFC 8252).
        let without_port = |uri: &Url| {
            let mut uri = uri.clone();
            let is_local = matches!(uri.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
            (is_local && uri.scheme() == "http" && uri.set_port(None).is_ok()).then_some(uri)
        };
        let mut known = self.redirect_uris.iter();
        match without_port(uri) {
            Some(_) if self.redirect_uris.is_empty() => true,
            Some(uri) => known.any(|one| without_port(one).as_ref() == Some(&uri)),
            None => uri.scheme() == "https" && known.any(|one| one == uri),
        }
    }
}

/// What a client asked for, and who agreed to it.
#[derive(Clone)]
struct Grant {
    client_id: String,
    redirect_uri: Url,
    challenge: String,
    resource: String,
    scope: String,
    state: Option<String>,
    user: String,
}

struct Issuer {
    url: String,
    metadata: Value,
    metadata_paths: Vec<String>,
    callback_changes: Fields,
    /// How many more callbacks are spared those changes.
    honest_callbacks: u32,
    token_seconds: i64,
    /// The first signs. The others are only published.
    keys: Vec<Key>,
    publishes_keys: bool,
    key_fetches: Vec<Instant>,
    clients: HashMap<String, Client>,
    /// Shown to a person, who has not yet answered.
    undecided: HashMap<String, Grant>,
    codes: HashMap<String, Grant>,
    refresh_tokens: HashMap<String, Grant>,
}

impl Issuer {
    fn from_env(own_url: String) -> Result<Self> {
        let url = env::var("ISSUER").unwrap_or(own_url);
        let parsed = Url::parse(&url).context("bad ISSUER")?;
        let origin = parsed.origin().ascii_serialization();
        let path = parsed.path().trim_end_matches('/');
        let (oauth, openid) = ("oauth-authorization-server", "openid-configuration");
        let places = [
            ("oauth", format!("/.well-known/{oauth}{path}")),
            ("openid", format!("/.well-known/{openid}{path}")),
            ("openid-appended", format!("{path}/.well-known/{openid}")),
        ];
        let only = env::var("METADATA_AT").ok();
        let metadata_paths = places
            .into_iter()
            .filter(|(name, _)| only.as_ref().is_none_or(|only| only == name))
            .map(|(_, path)| path)
            .collect();

        let mut clients = HashMap::new();
        if let Ok(id) = env::var("CLIENT_ID") {
            let client = Client {
                redirect_uris: Vec::new(),
                secret: env::var("CLIENT_SECRET").ok(),
            };
            clients.insert(id, client);
        }
        // A real server would fetch this from the client's id, which is a URL.
        let document: Option<Value> = json_setting("CLIENT_DOCUMENT")?;
        if let Some(document) = &document {
            let id = String::deserialize(&document["client_id"])?;
            clients.insert(id, Client::deserialize(document)?);
        }

        let scopes = env::var("SCOPES").ok();
        let metadata = json!({
            "issuer": url,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "jwks_uri": format!("{origin}/jwks"),
            "scopes_supported": scopes.as_ref().map(|all| Vec::from_iter(all.split(' '))),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_methods_supported":
                ["none", "client_secret_basic", "client_secret_post"],
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": true,
            "client_id_metadata_document_supported": document.is_some(),
        });
        Ok(Self {
            url,
            metadata: changed(metadata, &json_setting("METADATA")?.unwrap_or_default()),
            metadata_paths,
            callback_changes: json_setting("CALLBACK")?.unwrap_or_default(),
            honest_callbacks: json_setting("HONEST_CALLBACKS")?.unwrap_or(0),
            token_seconds: json_setting("TOKEN_SECONDS")?.unwrap_or(3600),
            keys: vec![Key::generate(Algorithm::ES256)?],
            publishes_keys: true,
            key_fetches: Vec::new(),
            clients,
            undecided: HashMap::new(),
            codes: HashMap::new(),
            refresh_tokens: HashMap::new(),
        })
    }

    fn access_token(&self, order: &TokenOrder) -> Result<String> {
        let (key, now) = (&self.keys[0], i64::try_from(get_current_timestamp())?);
        let id = &key.public.common.key_id;
        let header = json!({ "alg": key.algorithm, "typ": "at+jwt", "kid": id });
        let header = changed(header, &order.header);
        let expiry = now + order.expires_in.unwrap_or(self.token_seconds);
        let claims = json!({
            "iss": self.url,
            "sub": "alice",
            "aud": env::var("AUDIENCE").ok(),
            "client_id": "workbook",
            "scope": env::var("SCOPES").ok(),
            "iat": now.min(expiry - 60),
            "nbf": order.starts_in.map(|seconds| now + seconds),
            "exp": expiry,
            "jti": format!("{:016x}", rand::random::<u64>()),
        });
        let claims = changed(claims, &order.claims);
        let message = |claims: &Value| {
            let parts = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
            parts.join(".")
        };
        let signature = if order.forged {
            Key::generate(key.algorithm)?.sign(&header, &message(&claims))?
        } else {
            key.sign(&header, &message(&claims))?
        };
        let message = message(&changed(claims, &order.altered));
        Ok(format!("{message}.{signature}"))
    }

    fn requested_grant(&self, params: &Params) -> Result<Grant, Refusal> {
        let valid = |holds, reason| require(holds, "invalid_request", reason);
        let client_id = required(params, "client_id")?;
        let unknown = || Refusal("invalid_request", "no client has this `client_id`".into());
        let client = self.clients.get(client_id).ok_or_else(unknown)?;
        let redirect_uri = Url::parse(required(params, "redirect_uri")?).ok();
        let unregistered = "this `redirect_uri` is not registered for the client";
        let redirect_uri = redirect_uri
            .filter(|uri| client.may_return_to(uri))
            .ok_or_else(|| Refusal("invalid_request", unregistered.into()))?;
        let wants_code = required(params, "response_type")? == "code";
        valid(wants_code, "`response_type` must be `code`")?;
        let challenge = required(params, "code_challenge")?;
        let is_hashed = required(params, "code_challenge_method")? == "S256";
        valid(is_hashed, "`code_challenge_method` must be `S256`")?;
        let hash = URL_SAFE_NO_PAD.decode(challenge).unwrap_or_default();
        let misspelt = "`code_challenge` must be a SHA-256 hash in base64url, with no padding";
        valid(hash.len() == 32, misspelt)?;

        let offered = self.metadata["scopes_supported"].as_array();
        let is_offered = |scope: &&str| offered.is_none_or(|all| all.contains(&json!(scope)));
        let asked = params.get("scope").map_or("", String::as_str);
        let scopes: Vec<_> = asked.split_whitespace().filter(is_offered).collect();
        Ok(Grant {
            client_id: client_id.to_owned(),
            redirect_uri,
            challenge: challenge.to_owned(),
            resource: required(params, "resource")?.to_owned(),
            scope: scopes.join(" "),
            state: params.get("state").cloned(),
            user: env::var("USER_NAME").unwrap_or_else(|_| "alice".to_owned()),
        })
    }

    /// Sends the browser back to the client.
    fn decide(&mut self, grant: Grant, is_allowed: bool) -> Redirect {
        let mut answer = json!({ "state": grant.state, "iss": self.url });
        let mut uri = grant.redirect_uri.clone();
        if is_allowed {
            let code = random_id();
            answer["code"] = json!(code);
            self.codes.insert(code, grant);
        } else {
            answer["error"] = json!("access_denied");
        }
        let answer = match self.honest_callbacks {
            0 => changed(answer, &self.callback_changes),
            _ => changed(answer, &Fields::new()),
        };
        self.honest_callbacks = self.honest_callbacks.saturating_sub(1);
        for (name, value) in answer.as_object().into_iter().flatten() {
            let value = value.as_str().unwrap_or_default();
            uri.query_pairs_mut().append_pair(name, value);
        }
        Redirect::to(uri.as_str())
    }

    /// The id of the client that is at the token endpoint.
    fn authenticate(&self, headers: &HeaderMap, form: &Params) -> Result<String, Refusal> {
        let (id, secret) = match basic_credentials(headers) {
            Some((id, secret)) => (id, Some(secret)),
            None => (
                required(form, "client_id")?.to_owned(),
                form.get("client_secret").cloned(),
            ),
        };
        let secret = secret.filter(|secret| !secret.is_empty());
        let is_known = self.clients.get(&id).map(|client| &client.secret) == Some(&secret);
        let reason = "the client is unknown, or its secret is wrong";
        require(is_known, "invalid_client", reason)?;
        Ok(id)
    }

    /// A code and a refresh token are each good once.
    fn redeem(&mut self, form: &Params) -> Result<Grant, Refusal> {
        let spent = |what| Refusal("invalid_grant", format!("this {what} is unknown or spent"));
        match required(form, "grant_type")? {
            "authorization_code" => {
                let grant = self.codes.remove(required(form, "code")?);
                let grant = grant.ok_or_else(|| spent("code"))?;
                let uri = Url::parse(required(form, "redirect_uri")?);
                let reason = "`redirect_uri` is not the one that the code was sent to";
                let is_same = uri.as_ref() == Ok(&grant.redirect_uri);
                require(is_same, "invalid_grant", reason)?;
                let verifier = required(form, "code_verifier")?;
                let reason = "`code_verifier` must have 43 to 128 characters";
                let is_sized = (43..=128).contains(&verifier.len());
                require(is_sized, "invalid_grant", reason)?;
                let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(verifier));
                let reason = "`code_verifier` does not hash to the `code_challenge`";
                require(hash == grant.challenge, "invalid_grant", reason)?;
                required(form, "resource")?;
                Ok(grant)
            }
            "refresh_token" => {
                let grant = self.refresh_tokens.remove(required(form, "refresh_token")?);
                grant.ok_or_else(|| spent("refresh token"))
            }
            other => Err(Refusal("unsupported_grant_type", other.to_owned())),
        }
    }
}

fn basic_credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let pair = STANDARD.decode(value.strip_prefix("Basic ")?).ok()?;
    let pair = String::from_utf8(pair).ok()?.replace('+', " ");
    let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let (id, secret) = pair.split_once(':')?;
    Some((decoded(id), decoded(secret)))
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Issuer>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Issuer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn metadata(State(shared): State<Shared>, uri: Uri) -> Result<Json<Value>, StatusCode> {
    let issuer = shared.lock();
    let is_here = issuer.metadata_paths.iter().any(|path| path == uri.path());
    let found = is_here.then(|| Json(issuer.metadata.clone()));
    found.ok_or(StatusCode::NOT_FOUND)
}

async fn public_keys(State(shared): State<Shared>) -> Json<Value> {
    let mut issuer = shared.lock();
    issuer.key_fetches.push(Instant::now());
    let published = issuer.keys.iter().filter(|_| issuer.publishes_keys);
    Json(json!({ "keys": Vec::from_iter(published.map(|key| &key.public)) }))
}

/// Counts here, by this clock, so that a slow machine spreads the fetches and never adds to them.
async fn pace_of_fetches(State(shared): State<Shared>) -> Json<Value> {
    let fetches = std::mem::take(&mut shared.lock().key_fetches);
    let counts = fetches.iter().map(|&first| {
        let window = first..first + Duration::from_secs(2);
        fetches.iter().filter(|at| window.contains(at)).count()
    });
    Json(json!({ "most_in_two_seconds": counts.max().unwrap_or(0) }))
}

async fn register(
    State(shared): State<Shared>,
    Json(asked): Json<Value>,
) -> Result<Response, Refusal> {
    let mut issuer = shared.lock();
    if issuer.metadata["registration_endpoint"].is_null() {
        return Ok(StatusCode::NOT_FOUND.into_response());
    }
    let reason = "`redirect_uris` must list URLs that are https, or on this computer";
    let is_usable = |client: &Client| {
        let uris = &client.redirect_uris;
        !uris.is_empty() && uris.iter().all(|uri| client.may_return_to(uri))
    };
    let client = Client::deserialize(&asked).ok().filter(is_usable);
    let client = client.ok_or_else(|| Refusal("invalid_redirect_uri", reason.into()))?;
    let id = format!("client-{:08x}", rand::random::<u32>());
    let mut registered = asked;
    registered["client_id"] = json!(id);
    registered["token_endpoint_auth_method"] = json!("none");
    issuer.clients.insert(id, client);
    Ok((StatusCode::CREATED, Json(registered)).into_response())
}

/// A real server sends most mistakes back to the client. This one shows them all, to be read.
async fn authorize(
    State(shared): State<Shared>,
    headers: HeaderMap,
    Query(params): Query<Params>,
) -> Result<Response, Refusal> {
    let mut issuer = shared.lock();
    let grant = issuer.requested_grant(&params)?;
    // A person's browser asks for a page. The check's does not, and agrees at once.
    let accept = headers.get(header::ACCEPT).map(HeaderValue::to_str);
    if !matches!(accept, Some(Ok(types)) if types.contains("text/html")) {
        return Ok(issuer.decide(grant, true).into_response());
    }
    let id = random_id();
    let page = consent_page(&grant, &id);
    issuer.undecided.insert(id, grant);
    Ok(([(header::X_FRAME_OPTIONS, "DENY")], Html(page)).into_response())
}

fn consent_page(grant: &Grant, id: &str) -> String {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let (client, resource) = (escaped(&grant.client_id), escaped(&grant.resource));
    let (scope, back) = (escaped(&grant.scope), escaped(grant.redirect_uri.as_str()));
    format!(
        r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sign in</title>
<body style="font-family: sans-serif; max-width: 36em; margin: 4em auto">
<h1>Sign in</h1>
<p>This is the workbook's practice server, so there is no password.</p>
<dl>
<dt>This client</dt><dd><code>{client}</code></dd>
<dt>wants to use</dt><dd><code>{resource}</code></dd>
<dt>with the scopes</dt><dd><code>{scope}</code></dd>
<dt>and will get your answer at</dt><dd><code>{back}</code></dd>
</dl>
<form method="post" action="/consent">
<input type="hidden" name="id" value="{id}">
<button name="user" value="alice">Allow, as Alice</button>
<button name="user" value="bob">Allow, as Bob</button>
<button>Deny</button>
</form>
"#
    )
}

async fn consent(
    State(shared): State<Shared>,
    Form(form): Form<Params>,
) -> Result<Redirect, Refusal> {
    let mut issuer = shared.lock();
    let grant = issuer.undecided.remove(required(&form, "id")?);
    let answered = || Refusal("invalid_request", "this page has been answered".into());
    let mut grant = grant.ok_or_else(answered)?;
    grant.user = form.get("user").cloned().unwrap_or_default();
    Ok(issuer.decide(grant, form.contains_key("user")))
}

async fn token(
    State(shared): State<Shared>,
    headers: HeaderMap,
    Form(form): Form<Params>,
) -> Result<Response, Refusal> {
    let mut issuer = shared.lock();
    let client_id = issuer.authenticate(&headers, &form)?;
    let grant = issuer.redeem(&form)?;
    let reason = "it was issued to another client";
    require(grant.client_id == client_id, "invalid_grant", reason)?;
    let is_same = form
        .get("resource")
        .is_none_or(|one| *one == grant.resource);
    let reason = "`resource` is not the one that the user agreed to";
    require(is_same, "invalid_target", reason)?;

    let claims = [
        ("sub", &grant.user),
        ("aud", &grant.resource),
        ("client_id", &grant.client_id),
        ("scope", &grant.scope),
    ];
    let order = TokenOrder {
        claims: Fields::from_iter(claims.map(|(name, value)| (name.into(), json!(value)))),
        ..TokenOrder::default()
    };
    let refresh_token = random_id();
    let mut body = json!({
        "access_token": issuer.access_token(&order)?,
        "token_type": "Bearer",
        "expires_in": issuer.token_seconds,
        "scope": grant.scope,
    });
    let refresh = env::var("REFRESH").unwrap_or_default();
    if refresh != "off" {
        body["refresh_token"] = json!(refresh_token);
    }
    if refresh != "revoked" {
        issuer.refresh_tokens.insert(refresh_token, grant);
    }
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response())
}

/// Gives each name the token that its order describes.
async fn make_tokens(
    State(shared): State<Shared>,
    Json(orders): Json<HashMap<String, TokenOrder>>,
) -> Result<Json<Params>, Refusal> {
    let issuer = shared.lock();
    let make = |(name, order)| Ok((name, issuer.access_token(&order)?));
    Ok(Json(orders.into_iter().map(make).collect::<Result<_>>()?))
}

#[derive(Deserialize)]
struct Rotation {
    algorithm: Option<Algorithm>,
    /// Stops publishing the older keys, as after a theft.
    #[serde(default)]
    withdraw: bool,
    /// Publishes no key at all, until the next rotation.
    #[serde(default)]
    unpublished: bool,
}

async fn rotate(State(shared): State<Shared>, Json(order): Json<Rotation>) -> Result<(), Refusal> {
    let key = Key::generate(order.algorithm.unwrap_or(Algorithm::ES256))?;
    let mut issuer = shared.lock();
    if order.withdraw {
        issuer.keys.clear();
    }
    issuer.keys.insert(0, key);
    issuer.publishes_keys = !order.unpublished;
    Ok(())
}

async fn change_metadata(State(shared): State<Shared>, Json(changes): Json<Fields>) {
    let mut issuer = shared.lock();
    issuer.metadata = changed(issuer.metadata.take(), &changes);
}

/// For a client that runs in a web page.
async fn allow_any_origin(request: Request, next: Next) -> Response {
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "*, authorization"),
    ];
    if request.method() == Method::OPTIONS {
        return (allowed, StatusCode::NO_CONTENT).into_response();
    }
    (allowed, next.run(request).await).into_response()
}

/// On loopback an answer comes so soon that a burst of requests may never overlap a fetch.
async fn delay(request: Request, next: Next) -> Response {
    if let Ok(Ok(ms)) = env::var("DELAY_MS").map(|ms| ms.parse()) {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }
    next.run(request).await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let address = env::var("MCP_ADDR").unwrap_or_else(|_| "127.0.0.1:9000".to_owned());
    let listener = TcpListener::bind(&address).await?;
    let own_url = format!("http://{}", listener.local_addr()?);
    let issuer = Issuer::from_env(own_url.clone())?;
    let app = Router::new()
        .route("/jwks", get(public_keys))
        .route("/register", post(register))
        .route("/token", post(token))
        .fallback(metadata)
        .layer(middleware::from_fn(allow_any_origin))
        .layer(middleware::from_fn(delay))
        .route("/authorize", get(authorize))
        .route("/consent", post(consent))
        .route("/course/tokens", post(make_tokens))
        .route("/course/rotate", post(rotate))
        .route("/course/pace", post(pace_of_fetches))
        .route("/course/metadata", post(change_metadata))
        .with_state(Shared(Arc::new(Mutex::new(issuer))));
    eprintln!("listening on {own_url}");
    axum::serve(listener, app).await?;
    Ok(())
}
