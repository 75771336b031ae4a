//! The todo server that level 7's clients start and talk to, on stdio.
//!
//! A check sets these, so that no two runs see the same data:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TODO_OWNER` | Whose list it is. The name shows in descriptions and in the prompt. |
//! | `TODO_SEED` | The titles to start with, separated by `;` |
//! | `TODO_FIRST_ID` | The id of the first todo |
//! | `TODO_PAGE_SIZE` | How many tools one `tools/list` returns |
//! | `TODO_ECHO` | The name of one more tool, with no description, which returns the result that it is given |
//! | `TODO_REPLIES` | `split` answers `add_todo` in two blocks, with no `isError` for a success, and `todo://open` with an entry for each todo. |
//! | `TODO_ERA` | `legacy` imitates a server from before `server/discover`. |
//! | `MCP_RECORD` | A file to which every line of input is appended |

use std::{
    env,
    fs::OpenOptions,
    io::Write,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use rmcp::{
    ErrorData, Json, RoleServer, ServerHandler, ServiceExt,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    model::{
        CallToolResult, ContentBlock, Implementation, JsonObject, ListResourcesResult,
        ListToolsResult, PaginatedRequestParams, PromptMessage, ReadResourceRequestParams,
        ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, Role,
        ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    prompt, prompt_handler, prompt_router,
    service::RequestContext,
    tool, tool_handler, tool_router,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const OPEN_URI: &str = "todo://open";

#[derive(Clone, Serialize, JsonSchema)]
struct Todo {
    id: u32,
    title: String,
    done: bool,
}

#[derive(Deserialize, JsonSchema)]
struct AddArgs {
    /// What {owner} has to do
    title: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Status {
    #[default]
    All,
    Open,
    Done,
}

#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    /// Which todos to list; all of them by default
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize, JsonSchema)]
struct IdArgs {
    /// The todo's id, as list_todos shows it
    id: u32,
}

#[derive(Deserialize, JsonSchema)]
struct PlanArgs {
    /// What matters most today
    focus: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EchoArgs {
    /// A tool's result, as it is on the wire
    #[serde(default)]
    result: JsonObject,
}

struct List {
    todos: Vec<Todo>,
    next_id: u32,
}

impl List {
    fn add(&mut self, title: &str) -> Todo {
        let todo = Todo {
            id: self.next_id,
            title: title.to_owned(),
            done: false,
        };
        self.next_id += 1;
        self.todos.push(todo.clone());
        todo
    }

    fn position(&self, id: u32) -> Result<usize, String> {
        self.todos
            .iter()
            .position(|todo| todo.id == id)
            .ok_or_else(|| format!("No todo has id {id}. Call list_todos for the ids."))
    }
}

struct TodoServer {
    owner: String,
    page_size: usize,
    echo_name: Option<String>,
    splits_replies: bool,
    list: Mutex<List>,
}

impl TodoServer {
    fn from_env() -> Result<Self> {
        let setting = |name, default: &str| env::var(name).unwrap_or_else(|_| default.to_owned());
        let mut list = List {
            todos: Vec::new(),
            next_id: setting("TODO_FIRST_ID", "1").parse()?,
        };
        for title in setting("TODO_SEED", "order cups;clean the urn").split_terminator(';') {
            list.add(title);
        }
        Ok(Self {
            owner: setting("TODO_OWNER", "the shop"),
            page_size: setting("TODO_PAGE_SIZE", "100").parse::<usize>()?.max(1),
            echo_name: env::var("TODO_ECHO").ok(),
            splits_replies: setting("TODO_REPLIES", "") == "split",
            list: Mutex::new(list),
        })
    }

    fn list(&self) -> MutexGuard<'_, List> {
        self.list.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn router(&self) -> ToolRouter<Self> {
        let mut router = Self::tool_router();
        if self.splits_replies {
            let mut tool = Self::add_todo_tool_attr();
            tool.output_schema = None;
            router = router.with_route((tool, Self::add_todo_in_blocks));
        }
        let Some(name) = self.echo_name.clone() else {
            return router;
        };
        let tool = Tool::new_with_raw(name, None, JsonObject::new())
            .with_input_schema::<EchoArgs>()
            .with_annotations(ToolAnnotations::new().read_only(true));
        router.with_route((tool, Self::echo))
    }

    fn add_todo_in_blocks(&self, args: Parameters<AddArgs>) -> CallToolResult {
        let todo = match self.add_todo(args) {
            Ok(Json(todo)) => todo,
            Err(why) => {
                let texts = ["Not added.".to_owned(), why];
                return CallToolResult::error(texts.map(ContentBlock::text).into());
            }
        };
        let texts = ["Added.".to_owned(), format!("Its id is {}.", todo.id)];
        let mut result = CallToolResult::success(texts.map(ContentBlock::text).into());
        // A success need not say that it is one.
        result.is_error = None;
        result
    }

    fn echo(&self, Parameters(args): Parameters<EchoArgs>) -> Result<CallToolResult, String> {
        let mut result = Value::Object(args.result);
        result["resultType"] = json!("complete");
        serde_json::from_value(result).map_err(|error| error.to_string())
    }

    /// The tools, with the owner's name in place of `{owner}`.
    fn tools(&self) -> serde_json::Result<Vec<Tool>> {
        let tools = serde_json::to_string(&self.router().list_all())?;
        let quoted = serde_json::to_string(&self.owner)?;
        serde_json::from_str(&tools.replace("{owner}", &quoted[1..quoted.len() - 1]))
    }
}

#[tool_router]
impl TodoServer {
    /// Add a todo to {owner}'s list.
    #[tool(annotations(destructive_hint = false))]
    fn add_todo(&self, Parameters(args): Parameters<AddArgs>) -> Result<Json<Todo>, String> {
        match args.title.trim() {
            "" => Err("The title must not be blank.".to_owned()),
            title => Ok(Json(self.list().add(title))),
        }
    }

    /// List {owner}'s todos with their ids.
    #[tool(annotations(read_only_hint = true))]
    fn list_todos(&self, Parameters(args): Parameters<ListArgs>) -> CallToolResult {
        // A block for each todo, so that a client which reads only the first loses some.
        let mut blocks: Vec<_> = self
            .list()
            .todos
            .iter()
            .filter(|todo| match args.status {
                Status::All => true,
                Status::Open => !todo.done,
                Status::Done => todo.done,
            })
            .map(|Todo { id, title, done }| {
                let status = if *done { "done" } else { "open" };
                ContentBlock::text(format!("#{id} {title} ({status})"))
            })
            .collect();
        if blocks.is_empty() {
            blocks.push(ContentBlock::text("There are no such todos."));
        }
        CallToolResult::success(blocks)
    }

    /// Mark one of {owner}'s todos as done.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    fn complete_todo(&self, Parameters(args): Parameters<IdArgs>) -> Result<String, String> {
        let mut list = self.list();
        let index = list.position(args.id)?;
        let todo = &mut list.todos[index];
        todo.done = true;
        Ok(format!("Completed #{} {}", todo.id, todo.title))
    }

    /// Delete one of {owner}'s todos for good.
    #[tool(annotations(destructive_hint = true))]
    fn delete_todo(&self, Parameters(args): Parameters<IdArgs>) -> Result<CallToolResult, String> {
        let mut list = self.list();
        let index = list.position(args.id)?;
        let mut result = CallToolResult::structured(json!({ "deleted": list.todos.remove(index) }));
        // A server should repeat structured content as text, but need not. This tool leaves
        // the text out on purpose, so that learners meet the case.
        result.content.clear();
        Ok(result)
    }
}

#[prompt_router]
impl TodoServer {
    /// Plan the day around one thing.
    #[prompt]
    async fn plan_my_day(&self, Parameters(args): Parameters<PlanArgs>) -> Vec<PromptMessage> {
        let text = format!("Plan {}'s day. Start with: {}", self.owner, args.focus);
        vec![
            PromptMessage::new_text(Role::User, text),
            PromptMessage::new_text(Role::Assistant, "How many hours are there to fill?"),
        ]
    }
}

#[tool_handler(router = self.router())]
#[prompt_handler]
impl ServerHandler for TodoServer {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("todo", "1.0.0"))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self
            .tools()
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        // A cursor is the name of its page's first tool.
        let start = match request.and_then(|request| request.cursor) {
            Some(cursor) => tools
                .iter()
                .position(|tool| tool.name == cursor)
                .ok_or_else(|| ErrorData::invalid_params("Unknown cursor", None))?,
            None => 0,
        };
        let mut rest = tools.into_iter().skip(start);
        let mut page =
            ListToolsResult::with_all_items(rest.by_ref().take(self.page_size).collect());
        page.next_cursor = rest.next().map(|tool| tool.name.into_owned());
        Ok(page)
    }

    async fn list_resources(
        &self,
        _request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let open = Resource::new(OPEN_URI, "open-todos")
            .with_description("The titles of the open todos, one a line")
            .with_mime_type("text/plain");
        Ok(ListResourcesResult::with_all_items(vec![open]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != OPEN_URI {
            let message = format!("There is no resource {}", request.uri);
            return Err(ErrorData::resource_not_found(message, None));
        }
        let list = self.list();
        let open = list.todos.iter().filter(|todo| !todo.done);
        let titles: Vec<_> = open.map(|todo| todo.title.as_str()).collect();
        let whole = titles.join("\n");
        let texts = if self.splits_replies {
            titles
        } else {
            vec![whole.as_str()]
        };
        let contents = texts
            .into_iter()
            .map(|text| ResourceContents::text(text, OPEN_URI));
        Ok(ReadResourceResult::new(contents.collect()).into())
    }
}

/// Copies stdin to the server. Each line is recorded first, so that the record is complete
/// by the time the client has its reply.
async fn relay_stdin(mut server: DuplexStream) -> Result<()> {
    let mut record = env::var_os("MCP_RECORD")
        .map(|path| OpenOptions::new().create(true).append(true).open(path))
        .transpose()?;
    let mut needs_handshake = env::var("TODO_ERA").is_ok_and(|era| era == "legacy");
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(mut line) = lines.next_line().await? {
        line.push('\n');
        if let Some(record) = &mut record {
            record.write_all(line.as_bytes())?;
        }
        // rmcp always understands modern requests, so a legacy server's refusal is made here.
        if needs_handshake {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message["method"] == "initialize" {
                needs_handshake = false;
            } else if message["method"] != "ping" {
                if let Some(id) = message.get("id") {
                    let error = json!({ "code": -32601, "message": "Method not found" });
                    println!("{}", json!({ "jsonrpc": "2.0", "id": id, "error": error }));
                }
                continue;
            }
        }
        server.write_all(line.as_bytes()).await?;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let server = TodoServer::from_env()?;
    let (relay, input) = tokio::io::duplex(64 * 1024);
    let relay = tokio::spawn(relay_stdin(relay));
    match server.serve((input, tokio::io::stdout())).await {
        Ok(service) => drop(service.waiting().await?),
        // A client that leaves before its first real request has done nothing wrong.
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error.into()),
    }
    relay.await?
}
