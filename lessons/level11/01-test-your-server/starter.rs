use std::any::type_name_of_val;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rmcp::model::{CallToolRequestParams, CallToolResult, ProtocolVersion};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::{ClientLifecycleMode, ClientServiceExt, Peer, RoleClient};
use serde_json::{Value, json};

async fn a_new_cart_is_empty(shop: Shop) -> Result<()> {
    let id = shop.new_cart().await?;
    let cart = shop.ok("show_cart", json!({ "session_id": id })).await?;
    assert_eq!(cart["items"], json!([]));
    assert_eq!(cart["total"], 0);
    Ok(())
}

// TODO: a test for each promise.

#[tokio::main]
async fn main() -> Result<ExitCode> {
    // As under `cargo test`, a failed assertion belongs in the report.
    std::panic::set_hook(Box::new(|panic| println!("{panic}")));
    let client = connect().await?;
    let shop = Shop(client.peer().clone());
    let passed = [
        shop.passes(a_new_cart_is_empty).await,
        // TODO: list your tests here.
    ];
    client.cancel().await?;
    let failed = passed.iter().filter(|passed| !**passed).count();
    println!("{} passed, {failed} failed", passed.len() - failed);
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// The server under test.
#[derive(Clone)]
struct Shop(Peer<RoleClient>);

impl Shop {
    /// A protocol error is an `Err`, and a tool error is not.
    async fn call(&self, tool: &str, arguments: Value) -> Result<CallToolResult> {
        let arguments = serde_json::from_value(arguments)?;
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let reply = tokio::time::timeout(Duration::from_secs(20), self.0.call_tool(request)).await;
        let reply = reply.with_context(|| format!("{tool} did not answer"))?;
        reply.with_context(|| format!("{tool} gave no result"))
    }

    /// The structured result of a call that must succeed.
    async fn ok(&self, tool: &str, arguments: Value) -> Result<Value> {
        let result = self.call(tool, arguments).await?;
        let said = json!(result.content);
        ensure!(result.is_error != Some(true), "{tool} refused: {said}");
        Ok(result.structured_content.unwrap_or_default())
    }

    /// Makes a call that must be a tool error, in whatever words.
    async fn refuses(&self, tool: &str, arguments: Value) -> Result<()> {
        let result = self.call(tool, arguments).await?;
        let said = json!(result.content);
        ensure!(result.is_error == Some(true), "{tool} succeeded: {said}");
        Ok(())
    }

    async fn new_cart(&self) -> Result<String> {
        let session = self.ok("create_session", json!({})).await?;
        let id = session["session_id"].as_str();
        Ok(id.context("create_session gave no id")?.to_owned())
    }

    async fn add(&self, id: &str, item: &str) -> Result<Value> {
        let arguments = json!({ "session_id": id, "item": item });
        self.ok("add_to_cart", arguments).await
    }

    /// Runs a test as a task of its own, so that its panic does not stop the others.
    async fn passes<F>(&self, test: impl FnOnce(Self) -> F) -> bool
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let name = type_name_of_val(&test).rsplit("::").next();
        let passed = match tokio::spawn(test(self.clone())).await {
            Ok(ended) => ended.inspect_err(|error| println!("{error:#}")).is_ok(),
            Err(_panic) => false,
        };
        if !passed {
            println!("FAILED: {}", name.unwrap_or_default());
        }
        passed
    }
}

async fn connect() -> Result<RunningService<RoleClient, ()>> {
    let url = std::env::var("MCP_URL").context("MCP_URL must be set; `workbook run` sets it")?;
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    let transport = StreamableHttpClientTransport::from_uri(url);
    Ok(().serve_with_lifecycle(transport, lifecycle).await?)
}
