//! One job done in each era against an HTTP server, as data that the terminal and the browser draw.

mod commentary;
mod conversation;
mod local;
mod plan;
mod words;

use reqwest::Url;
use serde_json::value::RawValue;

pub use self::{
    commentary::{ShownRun, shown_runs},
    conversation::Converser,
    local::LocalServer,
    plan::{Plan, PlannedRequest},
    words::{no_era, problem},
};
use crate::protocol::{Era, Exchange, Fault};

/// The server that was compared.
#[derive(Clone)]
pub enum Subject {
    CourseServer(String),
    Lesson(String),
    Url(Url),
}

pub struct Comparison {
    pub subject: Subject,
    pub replicas: usize,
    /// Behind a proxy, the replicas take its requests in turn.
    pub eras: BothEras,
    /// A modern request that a new client sent, with none before it.
    pub bare: Option<EraConversation>,
    /// Whether what failed among the replicas works on one, and so is state that they do not share.
    pub lost_state: bool,
    pub remedies: Option<Remedies>,
}

pub struct BothEras {
    pub modern: EraConversation,
    pub legacy: EraConversation,
}

/// The same job on new replicas, behind a proxy that keeps each legacy session on one of them.
pub struct Remedies {
    pub sticky: BothEras,
    /// A replica is killed before each conversation's last request.
    pub killed: BothEras,
}

#[derive(Default)]
pub struct EraConversation {
    pub era: Era,
    /// Whether the server accepted the era's first request.
    pub supported: bool,
    pub exchanges: Vec<Exchange>,
    /// Behind a proxy, which replica took each exchange, counted from 1.
    pub replicas: Vec<usize>,
    /// The exchange after which its replica was killed.
    pub killed_after: Option<usize>,
    /// How each request of the plan went, in order.
    pub attempts: Vec<Attempt>,
    /// What cut it short.
    pub fault: Option<Fault>,
    /// The whole result of the [job](Self::job), as text. Its exchange may have been cut.
    pub result: Option<Box<RawValue>>,
    /// How many tools that result lists.
    pub tools: Option<usize>,
}

pub struct Attempt {
    /// The tool, or else the method.
    pub name: String,
    /// Its place among the exchanges.
    pub exchange: usize,
    /// It was not refused, and its answer has all that the plan looks for.
    pub worked: bool,
}

impl Subject {
    pub fn name(&self) -> String {
        match self {
            Self::CourseServer(name) => format!("the course's {name}"),
            Self::Lesson(id) => format!("your {id}"),
            // A query may hold a key.
            Self::Url(url) => url.origin().ascii_serialization() + url.path(),
        }
    }
}

impl Comparison {
    pub fn conversations(&self) -> impl Iterator<Item = &EraConversation> {
        self.eras.each().into_iter().chain(&self.bare)
    }

    pub fn found_an_era(&self) -> bool {
        self.eras.each().iter().any(|talk| talk.supported)
    }

    /// No conversation broke off, and at least one got its answer. A missing era, and a session or
    /// a cart that is lost among replicas, are what there is to see, and not failures.
    pub fn went_through(&self) -> bool {
        let broke_off = |talk: &EraConversation| talk.supported && talk.fault.is_some();
        let answered = |talk: &EraConversation| talk.job().and_then(Exchange::result).is_some();
        !self.conversations().any(broke_off) && self.conversations().any(answered)
    }
}

impl BothEras {
    pub fn each(&self) -> [&EraConversation; 2] {
        [&self.modern, &self.legacy]
    }
}

impl EraConversation {
    /// The request that all the others were for: the plan's last, or else the list.
    pub fn job(&self) -> Option<&Exchange> {
        match self.attempts.last() {
            Some(attempt) => self.exchanges.get(attempt.exchange),
            None => self.exchanges.iter().rfind(|sent| is_list(sent)),
        }
    }

    pub fn first_failure(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| !attempt.worked)
    }

    pub fn with_session(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter().filter(|sent| sent.has_session())
    }
}

fn is_list(exchange: &Exchange) -> bool {
    exchange.method() == Some("tools/list")
}
