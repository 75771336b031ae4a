//! `check.toml`: a lesson's conversation. docs/lesson-format.md describes every key.

mod action;
mod head;
mod named;
mod observation;
mod short;
mod step;

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::named::{HintList, NamedHints};
pub use self::{
    action::{
        Action, Await, Call, Concurrent, Drawing, Method, ModelCall, ModelRule, RawHttp, Run,
        Sending, SignalReplica, Together,
    },
    head::{LazyScript, ScriptHead},
    named::ListOr,
    observation::{Observation, Summary},
    short::Short,
    step::Step,
};
use super::values::Fresh;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    pub title: String,
    /// The ids that the lesson had before.
    #[serde(default)]
    formerly: ListOr<String>,
    pub program: ProgramKind,
    /// Markdown, shown after a pass.
    pub recap: Option<String>,
    #[serde(default)]
    pub scene: Vec<SceneLine>,
    #[serde(default)]
    pub hints: HintList,
    #[serde(default, rename = "hint")]
    pub named_hints: NamedHints,
    /// Quotations from the task's sentences that demand nothing.
    #[serde(default)]
    pub background: Vec<String>,
    #[serde(default, rename = "table")]
    pub tables: IndexMap<String, Vec<Value>>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    #[serde(default)]
    pub files: IndexMap<String, FolderEntry>,
    /// The field in which a tool gives out a handle.
    pub handle: Option<String>,
    pub replicas: Option<usize>,
    /// Whether a client's runs come in an order that it cannot foresee.
    #[serde(default)]
    pub shuffle: bool,
    pub startup_timeout: Option<Seconds>,
    pub timeout: Option<Seconds>,
    #[serde(default)]
    pub dependencies: toml::Table,
    #[serde(default)]
    pub fresh: IndexMap<String, Short<Fresh>>,
    #[serde(default, rename = "server")]
    pub servers: IndexMap<String, ServerSpec>,
    /// The requests with which `compare` makes some state and uses it.
    #[serde(default)]
    pub compare: Vec<Step>,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
}

impl Script {
    /// The names of the course servers that have an address.
    pub fn http_servers(&self) -> impl Iterator<Item = &str> {
        let all = self.servers.iter();
        all.filter(|(_, server)| server.transport == Transport::Http)
            .map(|(name, _)| name.as_str())
    }

    /// Whether the exercise is a server that is told where others will reach it.
    pub fn has_public_address(&self) -> bool {
        self.program == ProgramKind::HttpServer && self.http_servers().next().is_some()
    }

    /// The `Authorization` header that most steps send. The others test its refusal.
    pub fn usual_authorization(&self) -> Option<&str> {
        let sent = || self.steps.iter().filter_map(Step::authorization);
        sent()
            .rev()
            .max_by_key(|one| sent().filter(|other| other == one).count())
    }

    /// Whether a step answers what the server asks during the request of this name.
    pub fn answers_questions_of(&self, name: &str) -> bool {
        self.steps.iter().any(|step| {
            matches!(&step.action, Action::Await(one) if one.of == name && one.answer.is_some())
        })
    }

    /// The step's own hints, or else the lesson's. Linting reports a name that is not defined.
    pub fn hints_for<'a>(&'a self, step: &'a Step) -> Vec<&'a str> {
        [&step.hints, &self.hints]
            .into_iter()
            .filter_map(|hints| self.named_hints.texts(hints).ok())
            .find(|texts| !texts.is_empty())
            .unwrap_or_default()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ProgramKind {
    StdioServer,
    HttpServer,
    Client,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
}

/// What a lesson puts in the folder where its programs run.
#[derive(Debug, Deserialize, Serialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "give the file's text, or { link = \"PATH\" }")]
pub enum FolderEntry {
    Text(String),
    Link { link: String },
}

/// One line of the scene that is shown after a pass.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SceneLine {
    User(String),
    Model(String),
    /// The name of a step, whose call and reply are shown.
    Step(String),
}

/// A time limit, in a file or on the command line.
#[derive(Debug, Clone, Copy, Deserialize, Serialize)]
#[serde(try_from = "f64")]
pub struct Seconds(f64);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        if seconds > 0.0 && seconds <= 3600.0 {
            Ok(Self(seconds))
        } else {
            Err("a time limit is a number of seconds, above 0 and at most 3600")
        }
    }
}

impl std::str::FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        Self::from_secs_f64(seconds.0)
    }
}

/// A course server that the exercise talks to.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerSpec {
    pub source: String,
    pub transport: Transport,
    #[serde(default)]
    pub env: IndexMap<String, String>,
}
