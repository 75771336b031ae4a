//! What a step does.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::program::StopSignal;

#[derive(Debug, Default, Serialize)]
pub enum Action {
    Request(Method, Sending),
    Notify(Method),
    Raw(String),
    Http(RawHttp),
    Together(Together),
    Await(Await),
    Cancel(String),
    Close,
    Kill(usize),
    Signal(SignalReplica),
    AwaitExit(usize),
    Restart,
    Diagnose,
    Run(Run),
    /// The step names no action, or several. Linting refuses it, and the other lessons still load.
    #[default]
    Invalid,
}

/// How a request is sent.
#[derive(Debug, Serialize)]
pub enum Sending {
    Once,
    Times(usize),
    /// For each page.
    Pages,
    /// Until this path matches the reply.
    Until(String),
    /// With no wait for the reply, which later steps know by this name.
    Start(String),
    /// Twice, because the first reply is lost on its way back.
    LosingReply,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SignalReplica {
    pub replica: usize,
    pub name: StopSignal,
}

#[derive(Debug, Serialize)]
pub struct Together {
    pub requests: Vec<Concurrent>,
    pub times: usize,
    pub rounds: usize,
}

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Method {
    pub method: String,
    #[serde(default)]
    pub params: Map<String, Value>,
}

/// These spell out the short forms of a request.
impl Method {
    fn new(method: &str, key: &str, value: &str) -> Self {
        Self {
            method: method.to_owned(),
            params: Map::from_iter([(key.to_owned(), value.into())]),
        }
    }

    pub(super) fn read(uri: &str) -> Self {
        Self::new("resources/read", "uri", uri)
    }

    pub fn call(call: &Call) -> Self {
        let mut request = Self::new("tools/call", "name", &call.tool);
        let arguments = call.arguments.clone().unwrap_or(json!({}));
        request.params.insert("arguments".into(), arguments);
        request.params.extend(call.params.clone());
        request
    }

    pub(super) fn prompt(prompt: &Prompt) -> Self {
        let mut request = Self::new("prompts/get", "name", &prompt.name);
        if let Some(arguments) = prompt.arguments.clone() {
            request.params.insert("arguments".into(), arguments);
        }
        request
    }
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    tool: String,
    arguments: Option<Value>,
    #[serde(default)]
    params: Map<String, Value>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    name: String,
    arguments: Option<Value>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RawHttp {
    pub method: Option<String>,
    /// In place of `method`: the same request with each of these in turn.
    #[serde(default)]
    pub methods: Vec<String>,
    pub path: Option<String>,
    pub body: Option<Value>,
}

/// One request of a `together`.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Concurrent {
    request: Option<Method>,
    call: Option<Call>,
    read: Option<String>,
    prompt: Option<Prompt>,
    #[serde(default)]
    pub headers: Map<String, Value>,
    /// It overlaps neither the requests before it nor those after it.
    #[serde(default)]
    pub alone: bool,
    pub pause_ms: Option<u64>,
}

impl Concurrent {
    /// `None` unless the entry has exactly one, which linting makes sure of.
    pub fn request(&self) -> Option<Method> {
        match (&self.request, &self.call, &self.read, &self.prompt) {
            (Some(request), None, None, None) => Some(request.clone()),
            (None, Some(call), None, None) => Some(Method::call(call)),
            (None, None, Some(uri), None) => Some(Method::read(uri)),
            (None, None, None, Some(prompt)) => Some(Method::prompt(prompt)),
            _ => None,
        }
    }
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Await {
    pub of: String,
    pub notification: Option<String>,
    /// The result for a legacy server's latest request, sent before the wait.
    pub answer: Option<Value>,
    #[serde(skip)]
    pub times: Option<usize>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    pub server: Option<String>,
    /// More servers to start.
    #[serde(default)]
    pub beside: Vec<String>,
    /// By server, laid over its own `env`.
    #[serde(default)]
    pub server_env: IndexMap<String, IndexMap<String, String>>,
    /// The page whose links the check opens, when the client prints one.
    pub browser: Option<String>,
    #[serde(skip_deserializing)]
    pub model: Vec<ModelRule>,
    #[serde(skip)]
    pub show: Option<Drawing>,
}

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ModelRule {
    #[serde(default)]
    pub when: Vec<String>,
    #[serde(default)]
    pub unless: Vec<String>,
    pub say: Option<String>,
    #[serde(default)]
    pub calls: Vec<ModelCall>,
}

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ModelCall {
    pub tool: String,
    pub arguments: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Drawing {
    Traffic,
    RequestSizes,
}
