//! No SDK and no harness: one long story, which stops at the first broken promise.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result<()> {
    let (http, url) = (reqwest::Client::new(), std::env::var("MCP_URL")?);
    let call = async |tool: &str, arguments: Value| -> Result<Value> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        let request = http
            .post(&url)
            .header("Accept", "application/json, text/event-stream")
            .header("MCP-Protocol-Version", "2026-07-28")
            .header("Mcp-Method", "tools/call")
            .header("Mcp-Name", tool)
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
        let reply: Value = request.send().await?.json().await?;
        reply.get("result").cloned().context("a protocol error")
    };
    let mut carts = Vec::new();
    for _ in 0..3 {
        let made = call("create_session", json!({})).await?;
        carts.push(made["structuredContent"]["session_id"].clone());
    }
    let with = |item: &str| json!({ "session_id": carts[1], "item": item });
    let cart = || json!({ "session_id": carts[1] });
    for item in tea_shop::MENU {
        call("add_to_cart", with(item.local_name)).await?;
        call("add_to_cart", with(item.name)).await?;
    }
    ensure!(call("add_to_cart", with("cocoa")).await?["isError"] == true);
    let others = [&carts[0], &carts[2]].map(|id| json!({ "session_id": id, "item": "black tea" }));
    for other in &others {
        call("add_to_cart", other.clone()).await?;
    }
    let (one, other) = tokio::try_join!(call("checkout", cart()), call("checkout", cart()))?;
    ensure!(
        [&one, &other]
            .map(|paid| paid["structuredContent"]["count"] == 8)
            .contains(&true)
    );
    let totals = [one, other].map(|paid| paid["structuredContent"]["total"].clone());
    ensure!(totals == [410, 0] || totals == [0, 410]);
    ensure!(call("show_cart", cart()).await?["structuredContent"]["total"] == 0);
    ensure!(call("add_to_cart", with("black tea")).await?["structuredContent"]["total"] == 30);
    call("end_session", cart()).await?;
    for other in others {
        ensure!(call("add_to_cart", other).await?["structuredContent"]["total"] == 60);
    }
    for id in [&carts[1], &json!("made-up")] {
        let tea = json!({ "session_id": id, "item": "black tea" });
        ensure!(call("add_to_cart", tea).await?["isError"] == true);
        for tool in ["show_cart", "checkout", "end_session"] {
            ensure!(call(tool, json!({ "session_id": id })).await?["isError"] == true);
        }
    }
    Ok(())
}
