use std::env;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::RawQuery;
use axum::routing::get;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::auth::{
    AuthClient, AuthorizationCallback, AuthorizationManager, AuthorizationRequest,
    AuthorizationSession, WWWAuthenticateParams,
};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient, ServiceError};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::{Host, Url};

/// How often one request may send the user to the browser.
const MAX_SIGN_INS: u32 = 2;

/// The user's standing with one MCP server.
struct Account {
    url: Url,
    /// Adds the token to each request, and refreshes it. Its clones share one manager.
    http: AuthClient<reqwest::Client>,
    browser: Browser,
}

impl Account {
    /// Makes a request, and makes it again after each challenge that the user has met.
    async fn authorized<T>(&mut self, request: impl AsyncFn() -> Result<T>) -> Result<T> {
        // TODO: if it fails with a challenge, sign in or step up, and try again. Count.
        request().await
    }

    /// Signs in from the beginning.
    async fn sign_in(&mut self, challenge: &str) -> Result<()> {
        // TODO: sign in with a new manager, and put it in `self.http`.
        bail!("sign_in is not written")
    }

    /// Asks the user for `scope`, on top of what they have granted.
    async fn step_up(&mut self, scope: &str) -> Result<()> {
        let manager = self.http.auth_manager.lock().await;
        // TODO: send the user to the browser, and redeem the code.
        bail!("step_up is not written")
    }
}

// Everything below needs no change.

type Client = RunningService<RoleClient, ()>;

#[tokio::main]
async fn main() -> Result<()> {
    let url = env::var("MCP_URL").context("MCP_URL must be a server's; `workbook run` sets it")?;
    ensure_secure(&url)?;
    let url = Url::parse(&url)?;
    let tools: Vec<String> = env::args().skip(1).collect();
    ensure!(!tools.is_empty(), "name some tools as the arguments");

    let no_redirects = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let manager = AuthorizationManager::new(url.clone()).await?;
    let http = AuthClient::new(no_redirects.build()?, manager);
    let mut account = Account {
        url: url.clone(),
        http: http.clone(),
        browser: Browser::listen().await?,
    };

    let client = account.authorized(|| connect(&url, &http)).await?;
    let outcome = async {
        for tool in &tools {
            println!("{}", account.authorized(|| call(&client, tool)).await?);
        }
        Ok(())
    }
    .await;
    client.cancel().await?;
    outcome
}

async fn connect(url: &Url, http: &AuthClient<reqwest::Client>) -> Result<Client> {
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    let transport = StreamableHttpClientTransport::with_client(http.clone(), config);
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    Ok(().serve_with_lifecycle(transport, lifecycle).await?)
}

/// Calls a tool with no arguments, and returns the result's text.
async fn call(client: &Client, tool: &str) -> Result<String> {
    let request = CallToolRequestParams::new(tool.to_owned());
    let result = client.call_tool(request).await?;
    let blocks = result.content.iter().filter_map(|block| block.as_text());
    let lines: Vec<&str> = blocks.map(|block| block.text.as_str()).collect();
    let text = lines.join("\n");
    if result.is_error == Some(true) {
        bail!("{tool} failed: {text}");
    }
    Ok(text)
}

/// The `WWW-Authenticate` of the 401 or 403 that made `connect` or `call` fail, if one did.
fn challenge_in(error: &anyhow::Error) -> Option<&str> {
    match error.downcast_ref::<ClientInitializeError>() {
        Some(error) => error.auth_challenge(),
        None => error.downcast_ref::<ServiceError>()?.auth_challenge(),
    }
}

/// The user's browser, and the loopback address to which it is sent back.
struct Browser {
    redirect_uri: String,
    queries: mpsc::Receiver<String>,
}

impl Browser {
    async fn listen() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let redirect_uri = format!("http://{}/callback", listener.local_addr()?);
        let (sender, queries) = mpsc::channel(1);
        let arrive = move |RawQuery(query): RawQuery| async move {
            // Only the first is wanted.
            let _ = sender.try_send(query.unwrap_or_default());
            "You can close this tab and go back to the terminal."
        };
        let app = Router::new().route("/callback", get(arrive));
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(Self {
            redirect_uri,
            queries,
        })
    }

    /// Asks the user to open `page`, and returns the URL at which their browser comes back.
    async fn visit(&mut self, page: &str) -> Result<String> {
        ensure_secure(page)?;
        // The tab of an earlier sign-in may have been reloaded.
        let _ = self.queries.try_recv();
        eprintln!("To sign in, open {page}");
        let query = tokio::time::timeout(Duration::from_secs(300), self.queries.recv()).await;
        let query = query.ok().flatten().context("nobody signed in")?;
        Ok(format!("{}?{query}", self.redirect_uri))
    }
}

/// Allows https, and http on loopback. A browser would run a `javascript:` URL.
fn ensure_secure(url: &str) -> Result<()> {
    let url = Url::parse(url)?;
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
