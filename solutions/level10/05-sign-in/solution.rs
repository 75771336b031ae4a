use std::env;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::Query;
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use rmcp::transport::OAuthAddressPolicy;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::net::{TcpListener, lookup_host};
use tokio::sync::mpsc;
use url::{Host, Url};

/// What a 401's `WWW-Authenticate` says.
#[derive(Default)]
struct Challenge {
    resource_metadata: Option<String>,
    scope: Option<String>,
}

/// What the MCP server publishes about itself.
#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

/// What the authorization server publishes about itself.
#[derive(Deserialize)]
struct IssuerMetadata {
    /// Not a `Url`, whose parser would add a slash before it is compared.
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    registration_endpoint: Option<Url>,
    #[serde(default)]
    code_challenge_methods_supported: Vec<String>,
    #[serde(default)]
    authorization_response_iss_parameter_supported: bool,
}

/// The query with which the browser comes back.
#[derive(Deserialize)]
struct Callback {
    code: Option<String>,
    state: Option<String>,
    iss: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    token_type: String,
}

/// Follows the challenge to both documents, and checks what each says of itself.
async fn discover(
    web: &Web,
    url: &Url,
    challenge: &Challenge,
) -> Result<(ResourceMetadata, IssuerMetadata)> {
    let places = resource_metadata_urls(url, challenge)?;
    let shop: ResourceMetadata = web.first_document(places).await?;
    // A server that names another would be handed a token that works there.
    let named = Url::parse(&shop.resource)?;
    ensure!(
        named == *url || named == url.join("/")?,
        "the metadata is for {named}, not for {url}"
    );

    let issuer = shop
        .authorization_servers
        .first()
        .context("the metadata names no authorization server")?;
    let server: IssuerMetadata = web.first_document(issuer_metadata_urls(issuer)?).await?;
    ensure!(
        server.issuer == *issuer,
        "{issuer:?} says that it is {:?}",
        server.issuer
    );
    // A server without PKCE ignores its parameters, so only the metadata can tell.
    let methods = &server.code_challenge_methods_supported;
    ensure!(
        methods.iter().any(|method| method == "S256"),
        "{issuer:?} does not offer PKCE with S256"
    );
    Ok((shop, server))
}

/// Has the user sign in, and returns an access token for the server at `url`.
async fn sign_in(web: &Web, url: &Url, challenge: &Challenge) -> Result<String> {
    let (shop, server) = discover(web, url, challenge).await?;
    let mut browser = Browser::listen().await?;
    let client_id = register(web, &server, &browser.redirect_uri).await?;

    let state = random_text();
    let verifier = random_text();
    let hash = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier));
    let mut page = server.authorization_endpoint.clone();
    page.query_pairs_mut()
        .append_pair("response_type", "code")
        .append_pair("client_id", &client_id)
        .append_pair("redirect_uri", &browser.redirect_uri)
        .append_pair("state", &state)
        .append_pair("code_challenge", &hash)
        .append_pair("code_challenge_method", "S256")
        .append_pair("resource", &shop.resource);
    let supported = shop.scopes_supported.join(" ");
    let scope = challenge.scope.as_ref().unwrap_or(&supported);
    if !scope.is_empty() {
        page.query_pairs_mut().append_pair("scope", scope);
    }

    let callback = browser.visit(&page).await?;
    let code = accept(callback, &state, &server)?;

    let form = [
        ("grant_type", "authorization_code"),
        ("code", &code),
        ("code_verifier", &verifier),
        ("client_id", &client_id),
        ("redirect_uri", &browser.redirect_uri),
        ("resource", &shop.resource),
    ];
    let request = web.request(Method::POST, &server.token_endpoint)?;
    let tokens: Tokens = read_json(request.form(&form).send().await?).await?;
    ensure!(
        tokens.token_type.eq_ignore_ascii_case("bearer"),
        "the token is not a bearer token"
    );
    Ok(tokens.access_token)
}

/// Returns the code, if the callback answers our request and comes from the server that we asked.
fn accept(callback: Callback, state: &str, server: &IssuerMetadata) -> Result<String> {
    ensure!(
        callback.state.as_deref() == Some(state),
        "the callback does not answer this sign-in"
    );
    match callback.iss {
        Some(iss) => ensure!(iss == server.issuer, "the callback is from {iss:?}"),
        None => ensure!(
            !server.authorization_response_iss_parameter_supported,
            "the callback does not name its issuer"
        ),
    }
    // Only now is it known whose words these are.
    if let Some(error) = callback.error {
        bail!("the sign-in was refused: {error:?}");
    }
    callback.code.context("the callback has no code")
}

// Everything below needs no change.

#[tokio::main]
async fn main() -> Result<()> {
    let url = env::var("MCP_URL").context("MCP_URL must be a server's; `workbook run` sets it")?;
    let url = Url::parse(&url)?;
    let tool = env::args().nth(1).context("name a tool as the argument")?;
    let web = Web::new(&url)?;

    let mut response = tool_call(&web, &url, &tool)?.send().await?;
    if response.status() == StatusCode::UNAUTHORIZED {
        let token = sign_in(&web, &url, &read_challenge(&response)).await?;
        let call = tool_call(&web, &url, &tool)?;
        response = call.bearer_auth(token).send().await?;
    }
    println!("{}", read_tool_text(response).await?);
    Ok(())
}

/// 256 random bits as 43 characters, which suits both a `state` and a verifier.
fn random_text() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// Finds the `Bearer` challenge among any others. A 401 without one leaves the well-known places.
fn read_challenge(response: &Response) -> Challenge {
    let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
    let bearer = headers
        .filter_map(|header| header.to_str().ok())
        .flat_map(|header| http_auth::ChallengeParser::new(header).flatten())
        .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
    let mut challenge = Challenge::default();
    for (name, value) in bearer.iter().flat_map(|bearer| &bearer.params) {
        match name.to_ascii_lowercase().as_str() {
            "resource_metadata" => challenge.resource_metadata = Some(value.to_unescaped()),
            "scope" => challenge.scope = Some(value.to_unescaped()),
            _ => {}
        }
    }
    challenge
}

/// Where the MCP server's metadata may be, in the order to try.
fn resource_metadata_urls(url: &Url, challenge: &Challenge) -> Result<Vec<Url>> {
    if let Some(named) = &challenge.resource_metadata {
        return Ok(vec![Url::parse(named)?]);
    }
    let path = url.path().trim_end_matches('/');
    let root = "/.well-known/oauth-protected-resource".to_owned();
    Ok(with_paths(url, vec![format!("{root}{path}"), root]))
}

/// Where an authorization server's metadata may be, in the order to try.
fn issuer_metadata_urls(issuer: &str) -> Result<Vec<Url>> {
    let issuer = Url::parse(issuer)?;
    let path = issuer.path().trim_end_matches('/');
    let paths = vec![
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    Ok(with_paths(&issuer, paths))
}

fn with_paths(base: &Url, mut paths: Vec<String>) -> Vec<Url> {
    paths.dedup();
    let with_path = |path: &String| {
        let mut url = base.clone();
        url.set_path(path);
        url.set_query(None);
        url
    };
    paths.iter().map(with_path).collect()
}

/// Introduces this program to the authorization server, and returns its client id there.
async fn register(web: &Web, server: &IssuerMetadata, redirect_uri: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Registered {
        client_id: String,
    }

    let endpoint = server.registration_endpoint.as_ref();
    let endpoint = endpoint.context("the authorization server takes no new clients")?;
    let request = web.request(Method::POST, endpoint)?.json(&json!({
        "client_name": "sign-in",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        // A program on the user's machine cannot keep a secret.
        "token_endpoint_auth_method": "none",
    }));
    let registered: Registered = read_json(request.send().await?).await?;
    Ok(registered.client_id)
}

/// The user's browser, and the loopback address to which it is sent back.
struct Browser {
    redirect_uri: String,
    callbacks: mpsc::Receiver<Callback>,
}

impl Browser {
    async fn listen() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let redirect_uri = format!("http://{}/callback", listener.local_addr()?);
        let (sender, callbacks) = mpsc::channel(1);
        let arrive = move |Query(callback): Query<Callback>| async move {
            // Only the first is wanted.
            let _ = sender.try_send(callback);
            "You can close this tab and go back to the terminal."
        };
        let app = Router::new().route("/callback", get(arrive));
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(Self {
            redirect_uri,
            callbacks,
        })
    }

    /// Asks the user to open `page`, and waits until their browser comes back.
    async fn visit(&mut self, page: &Url) -> Result<Callback> {
        ensure_secure(page)?;
        eprintln!("To sign in, open {page}");
        let callback = tokio::time::timeout(Duration::from_secs(300), self.callbacks.recv()).await;
        callback.ok().flatten().context("nobody signed in")
    }
}

/// Allows https, and http on loopback. A browser would run a `javascript:` URL.
fn ensure_secure(url: &Url) -> Result<()> {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback),
        "refusing an address that is not https"
    );
    Ok(())
}

/// An HTTP client for addresses that a stranger chose. A server on the internet cannot point it at
/// the user's own machine or network.
struct Web {
    http: Client,
    policy: OAuthAddressPolicy,
}

impl Web {
    fn new(server: &Url) -> Result<Self> {
        let policy = OAuthAddressPolicy::new(server);
        let http = Client::builder()
            .timeout(Duration::from_secs(30))
            // A redirect or a proxy would reach addresses that the policy has not seen.
            .redirect(redirect::Policy::none())
            .no_proxy()
            .dns_resolver(Resolver(policy))
            .build()?;
        Ok(Self { http, policy })
    }

    fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder> {
        ensure_secure(url)?;
        ensure!(self.policy.allows_url(url), "{url} is a private address");
        Ok(self.http.request(method, url.clone()))
    }

    /// Reads the JSON at the first of `urls` that answers 200.
    async fn first_document<T: DeserializeOwned>(&self, urls: Vec<Url>) -> Result<T> {
        for url in &urls {
            let response = self.request(Method::GET, url)?.send().await?;
            if response.status() == StatusCode::OK {
                return read_json(response).await;
            }
        }
        let tried: Vec<&str> = urls.iter().map(Url::as_str).collect();
        bail!("there is no metadata at {}", tried.join(" or "))
    }
}

/// Resolves a name to those of its addresses that the policy allows.
struct Resolver(OAuthAddressPolicy);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0;
        Box::pin(async move {
            let found = lookup_host((name.as_str().to_owned(), 0)).await?;
            let allowed = found.filter(move |address| policy.allows_resolved_ip(address.ip()));
            Ok(Box::new(allowed) as Addrs)
        })
    }
}

/// Reads a body of at most 1 MiB. A failing status is an error that quotes it.
async fn read_body(mut response: Response) -> Result<String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= 1 << 20, "the response is over 1 MiB");
    }
    let (status, body) = (response.status(), String::from_utf8(body)?);
    ensure!(status.is_success(), "HTTP {status}: {body:?}");
    Ok(body)
}

async fn read_json<T: DeserializeOwned>(response: Response) -> Result<T> {
    let url = response.url().clone();
    let body = read_body(response).await?;
    serde_json::from_str(&body).with_context(|| format!("{url} sent something unexpected"))
}

/// A modern `tools/call` with id 1 and no arguments, as in level 5. The tool's name is ASCII.
fn tool_call(web: &Web, url: &Url, tool: &str) -> Result<RequestBuilder> {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": { "name": "sign-in", "version": "1.0.0" },
    });
    let params = json!({ "name": tool, "arguments": {}, "_meta": meta });
    let request = web
        .request(Method::POST, url)?
        .header("Accept", "application/json, text/event-stream")
        .header("MCP-Protocol-Version", "2026-07-28")
        .header("Mcp-Method", "tools/call")
        .header("Mcp-Name", tool)
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
    Ok(request)
}

/// Reads the text of the call's result. Any refusal is an error.
async fn read_tool_text(response: Response) -> Result<String> {
    let is_stream = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"));
    let body = read_body(response).await?;
    let reply = if is_stream {
        find_reply(&body).context("the stream ended without a reply")?
    } else {
        serde_json::from_str(&body).context("the reply is not JSON")?
    };
    match reply["result"]["content"][0]["text"].as_str() {
        Some(text) if reply["result"]["isError"] != true => Ok(text.to_owned()),
        _ => bail!("the call failed: {reply}"),
    }
}

/// Finds the reply to request 1 among the events of an SSE stream.
fn find_reply(stream: &str) -> Option<Value> {
    let mut data = String::new();
    for line in stream.lines() {
        if let Some(part) = line.strip_prefix("data:") {
            data.push_str(part);
            data.push('\n');
        } else if line.is_empty() {
            if let Ok(message) = serde_json::from_str::<Value>(&data)
                && message["id"] == 1
                && message.get("method").is_none()
            {
                return Some(message);
            }
            data.clear();
        }
    }
    None
}
