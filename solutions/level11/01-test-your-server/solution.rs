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

async fn each_name_adds_its_item_at_its_price(shop: Shop) -> Result<()> {
    for item in tea_shop::MENU {
        for name in [item.name, item.local_name] {
            let id = shop.new_cart().await?;
            let cart = shop.add(&id, name).await?;
            assert_eq!(cart["items"], json!([item.name]), "after adding {name}");
            assert_eq!(cart["total"], item.price, "after adding {name}");
        }
    }
    Ok(())
}

async fn a_second_cup_counts(shop: Shop) -> Result<()> {
    let id = shop.new_cart().await?;
    shop.add(&id, "black tea").await?;
    let cart = shop.add(&id, "black tea").await?;
    assert_eq!(cart["items"], json!(["black tea", "black tea"]));
    assert_eq!(cart["total"], 60);
    Ok(())
}

async fn carts_stay_apart(shop: Shop) -> Result<()> {
    // Both are open before either is used, as two customers' would be.
    let orders = [
        (shop.new_cart().await?, "black tea"),
        (shop.new_cart().await?, "bubble tea"),
    ];
    for (id, item) in &orders {
        shop.add(id, item).await?;
    }
    for (id, item) in &orders {
        let cart = shop.ok("show_cart", json!({ "session_id": id })).await?;
        assert_eq!(cart["items"], json!([item]));
    }
    Ok(())
}

async fn paying_and_leaving_disturb_no_other_cart(shop: Shop) -> Result<()> {
    let older = shop.new_cart().await?;
    let paying = shop.new_cart().await?;
    let newer = shop.new_cart().await?;
    for id in [&older, &newer] {
        shop.add(id, "black tea").await?;
    }
    for tool in ["checkout", "end_session"] {
        shop.ok(tool, json!({ "session_id": paying })).await?;
    }
    for id in [&older, &newer] {
        let cart = shop.add(id, "bubble tea").await?;
        assert_eq!(cart["items"], json!(["black tea", "bubble tea"]));
    }
    Ok(())
}

async fn an_unknown_item_is_a_tool_error(shop: Shop) -> Result<()> {
    let id = shop.new_cart().await?;
    let coffee = json!({ "session_id": id, "item": "coffee" });
    shop.refuses("add_to_cart", coffee).await
}

async fn an_unknown_session_is_a_tool_error(shop: Shop) -> Result<()> {
    every_tool_refuses(&shop, "guess-1234").await
}

async fn an_ended_session_is_unknown(shop: Shop) -> Result<()> {
    let id = shop.new_cart().await?;
    shop.ok("end_session", json!({ "session_id": id })).await?;
    every_tool_refuses(&shop, &id).await
}

async fn every_tool_refuses(shop: &Shop, id: &str) -> Result<()> {
    let tea = json!({ "session_id": id, "item": "black tea" });
    shop.refuses("add_to_cart", tea).await?;
    for tool in ["show_cart", "checkout", "end_session"] {
        shop.refuses(tool, json!({ "session_id": id })).await?;
    }
    Ok(())
}

async fn checkout_charges_and_empties_the_cart(shop: Shop) -> Result<()> {
    let id = shop.new_cart().await?;
    for item in ["black tea", "bubble tea", "black tea"] {
        shop.add(&id, item).await?;
    }
    let receipt = shop.ok("checkout", json!({ "session_id": id })).await?;
    assert_eq!(receipt["total"], 120);
    assert_eq!(receipt["count"], 3);
    // The reply says what the shop meant to do. Only the cart shows what it did.
    let cart = shop.ok("show_cart", json!({ "session_id": id })).await?;
    assert_eq!(cart["items"], json!([]));
    let refilled = shop.add(&id, "black tea").await?;
    assert_eq!(refilled["items"], json!(["black tea"]));
    Ok(())
}

async fn of_two_checkouts_one_charges(shop: Shop) -> Result<()> {
    let id = shop.new_cart().await?;
    shop.add(&id, "black tea").await?;
    let checkout = || shop.ok("checkout", json!({ "session_id": id }));
    let (first, second) = tokio::try_join!(checkout(), checkout())?;
    // Either may win.
    let mut totals = [first["total"].as_u64(), second["total"].as_u64()];
    totals.sort_unstable();
    assert_eq!(totals, [Some(0), Some(30)]);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    // As under `cargo test`, a failed assertion belongs in the report.
    std::panic::set_hook(Box::new(|panic| println!("{panic}")));
    let client = connect().await?;
    let shop = Shop(client.peer().clone());
    let passed = [
        shop.passes(a_new_cart_is_empty).await,
        shop.passes(each_name_adds_its_item_at_its_price).await,
        shop.passes(a_second_cup_counts).await,
        shop.passes(carts_stay_apart).await,
        shop.passes(paying_and_leaving_disturb_no_other_cart).await,
        shop.passes(an_unknown_item_is_a_tool_error).await,
        shop.passes(an_unknown_session_is_a_tool_error).await,
        shop.passes(an_ended_session_is_unknown).await,
        shop.passes(checkout_charges_and_empties_the_cart).await,
        shop.passes(of_two_checkouts_one_charges).await,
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
