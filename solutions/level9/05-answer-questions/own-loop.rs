use std::env;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientCapabilities, ClientConfig, Implementation,
    ProtocolVersion,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, Peer, RoleClient};
use serde_json::{Value, json};

fn answer(question: &Value) -> Result<Value> {
    ensure!(question["mode"] != "url", "this client opens no pages");
    println!("? {}", question["message"]);
    let known: Value = serde_json::from_str(&env::var("ANSWERS")?)?;
    let schema = &question["requestedSchema"];
    let mut content = json!({});
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let mut required = schema["required"].as_array().into_iter().flatten();
        match known.get(name).or(field.get("default")) {
            Some(value) => content[name] = value.clone(),
            None if required.any(|one| one == name) => return Ok(json!({ "action": "decline" })),
            None => {}
        }
    }
    Ok(json!({ "action": "accept", "content": content }))
}

async fn call(server: &Peer<RoleClient>, tool: &str) -> Result<()> {
    let mut request = CallToolRequestParams::new(tool.to_owned());
    for _ in 0..5 {
        match server.call_tool_once(request.clone()).await? {
            CallToolResponse::Complete(result) if result.is_error != Some(true) => {
                println!("{}", json!(result.content));
                return Ok(());
            }
            CallToolResponse::InputRequired(asked) => {
                println!("From {}", json!(server.peer_info().as_deref()));
                let questions = asked.input_requests.into_iter().flatten();
                let answers = questions.map(|(key, one)| Ok((key, answer(&json!(one)["params"])?)));
                request.input_responses = Some(answers.collect::<Result<_>>()?);
                request.request_state = asked.request_state;
            }
            _ => bail!("{tool} failed"),
        }
    }
    bail!("too many questions")
}

#[tokio::main]
async fn main() -> Result<()> {
    let capabilities = ClientCapabilities::builder().enable_elicitation().build();
    let transport = StreamableHttpClientTransport::from_uri(env::var("MCP_URL")?);
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    let client = ClientConfig::new(capabilities, Implementation::new("by-hand", "1"))
        .serve_with_lifecycle(
            transport,
            ClientLifecycleMode::Discover { preferred_versions },
        )
        .await?;
    let cache = ClientCacheConfig::default().with_serve_stale_on_error(false);
    client.set_response_cache_config(cache).await;
    for command in env::args().skip(1) {
        match command.split_once('=') {
            Some(("call", tool)) => call(&client, tool).await?,
            Some((_, ms)) => tokio::time::sleep(Duration::from_millis(ms.parse()?)).await,
            None => {
                println!("Tools:");
                for tool in client.list_all_tools().await? {
                    println!("  {}", tool.name);
                }
            }
        }
    }
    Ok(())
}
