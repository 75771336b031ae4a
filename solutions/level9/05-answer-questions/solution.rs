use std::env;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationCapability, ElicitationSchema, Implementation, JsonObject,
    ProtocolVersion,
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
        let mut content = JsonObject::new();
        // Go by the form's fields, so that the server learns only what it asked.
        for (name, field) in &form.properties {
            let field = json!(field);
            if let Some(value) = self.answers.get(name).or(field.get("default")) {
                content.insert(name.clone(), value.clone());
            }
        }
        let mut required = form.required.iter().flatten();
        let is_complete = required.all(|name| content.contains_key(name));
        is_complete.then_some(content)
    }
}

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        let forms = ElicitationCapability::new().with_form(Default::default());
        let capabilities = ClientCapabilities::builder().enable_elicitation_with(forms);
        ClientConfig::new(capabilities.build(), Implementation::new("host", "1.0.0"))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams {
            message,
            requested_schema,
            ..
        } = request
        else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        // `{:?}` escapes control characters, with which a server could redraw the terminal.
        println!("{:?} asks: {message:?}", server_name(&context));
        Ok(match self.fill(&requested_schema) {
            Some(content) => {
                ElicitResult::new(ElicitationAction::Accept).with_content(content.into())
            }
            None => ElicitResult::new(ElicitationAction::Decline),
        })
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
    // By default an expired page hides a failure to fetch a new one.
    let cache = ClientCacheConfig::default().with_serve_stale_on_error(false);
    client.set_response_cache_config(cache).await;
    Ok(client)
}

async fn list(client: &Client) -> Result<()> {
    // Ask every time. rmcp answers from its cache for each page that is still fresh.
    for tool in client.list_all_tools().await? {
        println!("{}", tool.name.escape_debug());
    }
    Ok(())
}

async fn call(client: &Client, tool: &str) -> Result<()> {
    let request = CallToolRequestParams::new(tool.to_owned());
    let result = client
        .call_tool_with_mrtr_max_rounds(request, MAX_ROUNDS)
        .await?;
    let blocks = result.content.iter().filter_map(|block| block.as_text());
    let text = blocks.map(|block| &*block.text).collect::<Vec<_>>();
    if result.is_error == Some(true) {
        bail!("{tool} failed: {:?}", text.join("\n"));
    }
    println!("{:?}", text.join("\n"));
    Ok(())
}

async fn obey(client: &Client) -> Result<()> {
    for command in env::args().skip(1) {
        match command.split_once('=') {
            None if command == "list" => list(client).await?,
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
