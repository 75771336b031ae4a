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
        // rmcp has a limit too, but it starts again from zero with every new token.
        let mut sign_ins = 0;
        loop {
            let error = match request().await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let Some(challenge) = challenge_in(&error) else {
                return Err(error);
            };
            ensure!(
                sign_ins < MAX_SIGN_INS,
                "signing in does not help: the server still says {challenge:?}"
            );
            sign_ins += 1;

            let asked = WWWAuthenticateParams::parse(challenge, &self.url);
            if asked.is_insufficient_scope() {
                self.step_up(&asked.scope.unwrap_or_default()).await?;
            } else {
                self.sign_in(challenge).await?;
            }
        }
    }

    /// Signs in from the beginning.
    async fn sign_in(&mut self, challenge: &str) -> Result<()> {
        // The server may have moved to another issuer, which must not see the old one's client id.
        let mut manager = AuthorizationManager::new(self.url.clone()).await?;
        let mut request = AuthorizationRequest::new(&self.browser.redirect_uri)
            .with_client_name("sdk-sign-in")
            .with_initial_scope_selection();
        if let Ok(id) = env::var("CLIENT_ID") {
            // Otherwise any server could name an issuer of its own, and be sent the secret.
            let issuer = env::var("CLIENT_ISSUER").context("CLIENT_ID needs CLIENT_ISSUER")?;
            manager.set_expected_issuer(issuer)?;
            request = request.with_preregistered_client(id);
            if let Ok(secret) = env::var("CLIENT_SECRET") {
                request = request.with_client_secret(secret);
            }
        }
        if let Ok(document) = env::var("CLIENT_METADATA_URL") {
            request = request.with_client_metadata_url(document);
        }

        let found = manager.resolve_metadata_from_challenge(Some(challenge));
        let metadata = found.await?.metadata;
        // rmcp lets a server pass that does not mention PKCE. The specification does not.
        ensure!(
            metadata.code_challenge_methods_supported.is_some(),
            "the authorization server does not offer PKCE"
        );
        ensure_secure(&metadata.token_endpoint)?;
        manager.set_metadata(metadata);

        let session = AuthorizationSession::new(manager, request).await;
        let session = session.map_err(|(_, error)| error)?;
        let callback = self.browser.visit(&session.auth_url).await?;
        session.handle_callback_url(&callback).await?;
        *self.http.auth_manager.lock().await = session.auth_manager;
        Ok(())
    }

    /// Asks the user for `scope`, on top of what they have granted.
    async fn step_up(&mut self, scope: &str) -> Result<()> {
        let manager = self.http.auth_manager.lock().await;
        let page = manager.request_scope_upgrade(scope).await?;
        let callback = self.browser.visit(&page).await?;
        let back = AuthorizationCallback::from_redirect_url(&callback)?;
        let iss = back.issuer.as_deref();
        manager
            .exchange_code_for_token_with_issuer(&back.code, &back.csrf_token, iss)
            .await?;
        Ok(())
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
