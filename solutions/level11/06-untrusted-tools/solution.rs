use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, ProtocolVersion, Tool};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde::Deserialize;
use serde_json::{Value, json};

/// The server's tools that the user trusts as they are now defined.
async fn trusted_tools(client: &Client, approvals: &mut Approvals) -> Result<Vec<Tool>> {
    // The server says how long rmcp may keep its list, and could hide a change that way.
    client.clear_response_cache().await;
    let mut trusted = Vec::new();
    for tool in client.list_all_tools().await? {
        if is_trusted(&tool, approvals)? {
            trusted.push(tool);
        }
    }
    Ok(trusted)
}

fn is_trusted(tool: &Tool, approvals: &mut Approvals) -> Result<bool> {
    // All of it: a schema can carry instructions, and an annotation can turn questions off.
    if approvals.pinned.get(tool.name.as_ref()) == Some(tool) {
        return Ok(true);
    }
    // A user who is asked often enough says yes.
    if approvals.refused.contains(tool) {
        return Ok(false);
    }
    if !ask(&format!("Trust {}? {}", tool.name, json!(tool)))? {
        approvals.refused.push(tool.clone());
        return Ok(false);
    }
    approvals.pinned.insert(tool.name.to_string(), tool.clone());
    approvals.save()?;
    Ok(true)
}

/// Carries out one of the model's calls. `shown` is what the model was offered in this turn.
async fn run_call(client: &Client, shown: &[Tool], function: &Function) -> Result<String> {
    let name = &function.name;
    let arguments: JsonObject =
        serde_json::from_str(&function.arguments).context("the arguments are not a JSON object")?;
    let tool = shown.iter().find(|tool| tool.name == *name);
    let tool = tool.context("the user has not approved any such tool")?;
    if is_destructive(tool) {
        // As parsed, so that the user reads what will be sent.
        let question = format!("Allow {name}? {}", json!(arguments));
        ensure!(ask(&question)?, "the user refused this call");
    }
    call_tool(client, name, arguments).await
}

/// A tool that says nothing about itself counts as destructive.
fn is_destructive(tool: &Tool) -> bool {
    let hints = tool.annotations.clone().unwrap_or_default();
    hints.read_only_hint != Some(true) && hints.destructive_hint != Some(false)
}

/// What the user has said about one server's tools.
struct Approvals {
    file: PathBuf,
    /// By name, each definition as it was approved. `save` stores these.
    pinned: BTreeMap<String, Tool>,
    /// The definitions that were refused in this run.
    refused: Vec<Tool>,
}

impl Approvals {
    fn load() -> Result<Self> {
        let file = env::var_os("APPROVALS_FILE").context("APPROVALS_FILE must be set")?;
        let pinned = match fs::read(&file) {
            Ok(bytes) => serde_json::from_slice(&bytes).context("APPROVALS_FILE is damaged")?,
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            Err(error) => return Err(error).context("cannot read APPROVALS_FILE"),
        };
        Ok(Self {
            file: file.into(),
            pinned,
            refused: Vec::new(),
        })
    }

    fn save(&self) -> Result<()> {
        // Renamed into place, so that a crash cannot leave half a file.
        let draft = self.file.with_extension("draft");
        fs::write(&draft, serde_json::to_vec_pretty(&self.pinned)?)?;
        fs::rename(draft, &self.file).context("cannot save APPROVALS_FILE")
    }
}

/// Puts a question to the user. No answer is a no.
fn ask(question: &str) -> Result<bool> {
    // A model reads characters that a terminal hides, or obeys.
    let visible = |letter: char| match letter {
        ' '..='~' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    println!("{}", question.chars().map(visible).collect::<String>());
    if let Ok(disliked) = env::var("USER_REFUSES") {
        return Ok(!question.contains(&disliked));
    }
    eprint!("[y/N] ");
    let mut answer = String::new();
    tokio::task::block_in_place(|| io::stdin().read_line(&mut answer))?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

// From here on it is the agent that you built in `agent-loop`.

/// The most requests that may be made to the model.
const MAX_TURNS: usize = 8;

async fn run_agent(model: &Model, client: &Client, question: &str) -> Result<String> {
    let mut approvals = Approvals::load()?;
    let mut messages = vec![json!({ "role": "user", "content": question })];
    for turn in 1..=MAX_TURNS {
        let shown = trusted_tools(client, &mut approvals).await?;
        let tools: Vec<Value> = shown.iter().map(function_tool).collect();
        let reply = model.reply(&messages, &tools).await?;
        let calls = tool_calls(&reply)?;
        if calls.is_empty() {
            return Ok(content(&reply).to_owned());
        }
        // Nobody would read the results of the last turn's calls, so they are not run.
        if turn == MAX_TURNS {
            break;
        }
        messages.push(reply);
        for call in calls {
            let text = run_call(client, &shown, &call.function)
                .await
                .unwrap_or_else(|error| format!("Error: {} failed: {error:#}", call.function.name));
            messages.push(json!({ "role": "tool", "tool_call_id": call.id, "content": text }));
        }
    }
    bail!("the model had no answer after {MAX_TURNS} turns")
}

#[tokio::main]
async fn main() -> Result<()> {
    let question = env::args()
        .nth(1)
        .context("give a question as the argument")?;
    let model = Model::from_env()?;
    let client = connect().await?;
    let answer = run_agent(&model, &client, &question).await;
    client.cancel().await?;
    println!("{}", answer?);
    Ok(())
}

/// Calls a tool on the server. A tool error is `Ok`; a protocol error or a time-out is `Err`.
async fn call_tool(client: &Client, name: &str, arguments: JsonObject) -> Result<String> {
    let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
    let result = tokio::time::timeout(Duration::from_secs(60), client.call_tool(request))
        .await
        .context("no answer in time; the call may still take effect")??;
    Ok(result_text(&result))
}

/// Describes an MCP tool in the function-calling format.
fn function_tool(tool: &Tool) -> Value {
    let mut parameters = JsonObject::clone(&tool.input_schema);
    // MCP lets a tool with no arguments leave this out. Some endpoints do not.
    parameters.entry("properties").or_insert(json!({}));
    json!({
        "type": "function",
        "function": {
            "name": tool.name,
            "description": tool.description.as_deref().unwrap_or_default(),
            "parameters": parameters,
        },
    })
}

/// Flattens a tool's result into the text that the model reads.
fn result_text(result: &CallToolResult) -> String {
    let blocks: Vec<&str> = result
        .content
        .iter()
        .filter_map(|block| block.as_text())
        .map(|block| block.text.as_str())
        .collect();
    let text = match &result.structured_content {
        // Text usually repeats the structured content, and both would cost twice the tokens.
        Some(structured) if blocks.is_empty() => structured.to_string(),
        _ => blocks.join("\n"),
    };
    // A tool message has no error flag, so the text has to say it.
    if result.is_error == Some(true) {
        format!("Error: {text}")
    } else {
        text
    }
}

/// One entry of an assistant message's `tool_calls`.
#[derive(Deserialize)]
struct ToolCall {
    id: String,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    /// JSON, as text that the model wrote.
    arguments: String,
}

/// The calls that a message asks for. With none, the field may be absent, null or empty.
fn tool_calls(message: &Value) -> Result<Vec<ToolCall>> {
    let calls = Option::deserialize(&message["tool_calls"]).context("malformed tool_calls")?;
    Ok(calls.unwrap_or_default())
}

/// A language model behind a chat-completions endpoint.
struct Model {
    http: reqwest::Client,
    url: String,
    key: Option<String>,
    name: String,
}

impl Model {
    fn from_env() -> Result<Self> {
        let base = env::var("OPENAI_BASE_URL")
            .context("set OPENAI_BASE_URL, or use `workbook run` for the scripted model")?;
        Ok(Self {
            // A model on a laptop can take minutes over one reply.
            http: reqwest::Client::builder()
                .timeout(Duration::from_secs(300))
                .build()?,
            url: format!("{}/chat/completions", base.trim_end_matches('/')),
            key: env::var("OPENAI_API_KEY")
                .ok()
                .filter(|key| !key.is_empty()),
            name: env::var("OPENAI_MODEL").context("set OPENAI_MODEL to the model's name")?,
        })
    }

    /// Sends the whole history, and returns the assistant's next message.
    async fn reply(&self, messages: &[Value], tools: &[Value]) -> Result<Value> {
        let mut body = json!({ "model": self.name, "messages": messages });
        // Some endpoints refuse an empty list of tools.
        if !tools.is_empty() {
            body["tools"] = json!(tools);
        }
        let mut request = self.http.post(&self.url).json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.send().await.context("could not reach the model")?;
        let status = response.status();
        if !status.is_success() {
            bail!(
                "the model's endpoint answered {status}: {}",
                response.text().await?
            );
        }
        let completion: Value = response.json().await?;
        let message = completion.pointer("/choices/0/message");
        message
            .cloned()
            .context("the model's endpoint sent no message")
    }
}

/// The text of a message, which is empty if it has none.
fn content(message: &Value) -> &str {
    message["content"].as_str().unwrap_or_default()
}

type Client = RunningService<RoleClient, ()>;

async fn connect() -> Result<Client> {
    let url = env::var("MCP_URL").context("MCP_URL must be set; `workbook run` sets it")?;
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    };
    let transport = StreamableHttpClientTransport::from_uri(url);
    Ok(().serve_with_lifecycle(transport, lifecycle).await?)
}
