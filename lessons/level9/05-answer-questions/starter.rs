use std::env;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationCapability, ElicitationSchema, Implementation, JsonObject,
    ProtocolVersion, Tool,
};
use rmcp::service::{RequestContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::{
    ClientCacheConfig, ClientHandler, ClientLifecycleMode, ClientServiceExt, ErrorData, RoleClient,
};
use serde_json::json;

/// How many times one call may be sent. A server could ask for ever.
const MAX_ROUNDS: usize = 5;

type Client = RunningService<RoleClient, Host>;

struct Host {
    /// Stands in for the user. A real host shows the form, and sends what the user has approved.
    answers: JsonObject,
}

impl Host {
    /// The content for a form, or `None` if a required field would be empty.
    fn fill(&self, form: &ElicitationSchema) -> Option<JsonObject> {
        // TODO: take the form's own fields from the answers, or from their defaults.
        None
    }
}

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        // TODO: declare forms.
        let capabilities = ClientCapabilities::builder();
        ClientConfig::new(capabilities.build(), Implementation::new("host", "1.0.0"))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        match request {
            ElicitRequestParams::FormElicitationParams {
                message,
                requested_schema,
                ..
            } => todo!("say who asks what, and then accept or decline"),
            _ => Ok(ElicitResult::new(ElicitationAction::Decline)),
        }
    }
}

/// What the server calls itself. A real host shows the name that the user gave it.
fn server_name(context: &RequestContext<RoleClient>) -> String {
    let server = context.peer.peer_info();
    let name = server.and_then(|server| Some(server.server_info.as_ref()?.name.clone()));
    name.unwrap_or_else(|| "The server".to_owned())
}

async fn connect(host: Host) -> Result<Client> {
    let url = env::var("MCP_URL").context("MCP_URL must be set; `workbook run` sets it")?;
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    let transport = StreamableHttpClientTransport::from_uri(url);
    let client = host.serve_with_lifecycle(transport, lifecycle).await?;
    // TODO: an expired page must not hide a failure.
    Ok(client)
}

// TODO: this has one page, and keeps it for ever.
async fn list(client: &Client, cached: &mut Vec<Tool>) -> Result<()> {
    if cached.is_empty() {
        *cached = client.list_tools(None).await?.tools;
    }
    for tool in cached {
        println!("{}", tool.name.escape_debug());
    }
    Ok(())
}

async fn call(client: &Client, tool: &str) -> Result<()> {
    let request = CallToolRequestParams::new(tool.to_owned());
    // TODO: stop after `MAX_ROUNDS` requests.
    let result = client.call_tool(request).await?;
    let blocks = result.content.iter().filter_map(|block| block.as_text());
    let text = blocks.map(|block| &*block.text).collect::<Vec<_>>();
    if result.is_error == Some(true) {
        bail!("{tool} failed: {:?}", text.join("\n"));
    }
    println!("{:?}", text.join("\n"));
    Ok(())
}

async fn obey(client: &Client) -> Result<()> {
    let mut cached = Vec::new();
    for command in env::args().skip(1) {
        match command.split_once('=') {
            None if command == "list" => list(client, &mut cached).await?,
            Some(("call", tool)) => call(client, tool).await?,
            Some(("wait", ms)) => tokio::time::sleep(Duration::from_millis(ms.parse()?)).await,
            _ => bail!("{command} is not `list`, `call=TOOL` or `wait=MS`"),
        }
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let answers = env::var("ANSWERS").unwrap_or_else(|_| "{}".to_owned());
    let answers = serde_json::from_str(&answers).context("ANSWERS must be a JSON object")?;
    let client = connect(Host { answers }).await?;
    let outcome = obey(&client).await;
    client.cancel().await?;
    outcome
}
