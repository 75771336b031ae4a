//! A `[[step]]`, and how its keys become one action.

use std::fmt;

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor},
};
use serde_json::{Map, Value};

use super::{
    Action, Drawing, HintList, Method, ModelRule, Observation, Seconds, Sending, Short, Summary,
    Together, Transport,
};
use crate::protocol::Era;

#[derive(Debug, Default)]
pub struct Step {
    pub name: String,
    pub action: Action,
    /// The keys that do not go with the action, for linting to report.
    pub misfits: Vec<&'static str>,

    /// The course server that gets the request, in the exercise's place.
    pub to: Option<String>,
    pub era: Era,
    pub connection: String,
    pub transport: Option<Transport>,
    pub id: Option<Value>,
    pub meta: Option<Value>,
    pub headers: Map<String, Value>,
    pub replica: Option<usize>,
    pub env: IndexMap<String, String>,
    /// Text files that appear in the check's folder before the step, by name.
    pub files: IndexMap<String, String>,
    pub pause_ms: Option<u64>,
    pub timeout: Option<Seconds>,

    pub capture: IndexMap<String, String>,
    observe: Vec<Short<Observation>>,
    pub mentions: Vec<String>,
    omits: Vec<String>,
    pub logs: Vec<String>,
    /// A path into `$.log`, which the step waits to match.
    pub logged: Option<String>,
    pub hints: HintList,
    /// Quotations from the task's sentences.
    pub tests: Vec<String>,
}

impl Step {
    pub fn authorization(&self) -> Option<&str> {
        let is_it = |(name, _): &(&String, _)| name.eq_ignore_ascii_case("authorization");
        self.headers.iter().find(is_it)?.1.as_str()
    }

    /// The name by which later steps know this one's request.
    pub fn starts(&self) -> Option<&String> {
        match &self.action {
            Action::Request(_, Sending::Start(name)) => Some(name),
            _ => None,
        }
    }

    /// What the step and its observations say that they test.
    pub fn quotations(&self) -> Vec<&String> {
        let own = self.observe.iter().flat_map(|entry| &entry.0.tests);
        self.tests.iter().chain(own).collect()
    }

    /// What `observe`, `mentions`, `omits` and `logs` ask for, in one form.
    pub fn observations(&self) -> Vec<Observation> {
        use Summary::{Mentions, Omits};
        let mut all: Vec<_> = self.observe.iter().map(|entry| entry.0.clone()).collect();
        let mut search = |texts: &[String], path: &str, words, summary: fn(String) -> Summary| {
            all.extend(texts.iter().map(|text| Observation {
                path: path.to_owned(),
                summary: summary(text.clone()),
                label: Some(format!("{words} \"{text}\"")),
                ..Observation::default()
            }));
        };
        search(&self.mentions, "$.text", "the text mentions", Mentions);
        search(&self.omits, "$.text", "the text leaves out", Omits);
        search(&self.logs, "$.stderr", "stderr mentions", Mentions);
        all
    }

    fn qualify(&mut self, key: &'static str, option: ActionOption) {
        use ActionOption::{Model, Rounds, Send, Show};
        match (&mut self.action, option) {
            (Action::Request(_, sending @ Sending::Once), Send(how)) => *sending = how,
            (Action::Together(together), Send(Sending::Times(times))) => together.times = times,
            (Action::Together(together), Rounds(rounds)) => together.rounds = rounds,
            (Action::Await(awaited), Send(Sending::Times(times)))
                if awaited.notification.is_some() =>
            {
                awaited.times = Some(times)
            }
            (Action::Run(run), Model(rules)) => run.model = rules,
            (Action::Run(run), Show(drawing)) => run.show = Some(drawing),
            (_, Model(rules)) if rules.is_empty() => {}
            _ => self.misfits.push(key),
        }
    }
}

/// A key that only some actions take.
enum ActionOption {
    Send(Sending),
    Rounds(usize),
    Model(Vec<ModelRule>),
    Show(Drawing),
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum StepKey {
    Name,
    Request,
    Call,
    Read,
    Prompt,
    Notify,
    Raw,
    Http,
    Together,
    Await,
    Cancel,
    Close,
    Kill,
    Signal,
    AwaitExit,
    Restart,
    Diagnose,
    Run,
    Times,
    Pages,
    Until,
    Start,
    LoseReply,
    Rounds,
    Model,
    Show,
    To,
    Era,
    Connection,
    Transport,
    Id,
    Meta,
    Headers,
    Replica,
    Env,
    Files,
    PauseMs,
    Timeout,
    Capture,
    Observe,
    Mentions,
    Omits,
    Logs,
    Logged,
    Hints,
    Tests,
}

/// By hand, because `#[serde(flatten)]` would lose the name and the line of a mistyped key.
impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Step {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        use ActionOption::{Model, Rounds, Send, Show};
        let (mut step, mut name, mut actions, mut options) = (self, None, vec![], vec![]);
        let once = |method| Action::Request(method, Sending::Once);
        while let Some(key) = map.next_key()? {
            match key {
                StepKey::Name => name = Some(map.next_value()?),
                StepKey::Request => actions.push(once(map.next_value()?)),
                StepKey::Call => actions.push(once(Method::call(&map.next_value()?))),
                StepKey::Read => actions.push(once(Method::read(&map.next_value::<String>()?))),
                StepKey::Prompt => actions.push(once(Method::prompt(&map.next_value()?))),
                StepKey::Notify => actions.push(Action::Notify(map.next_value()?)),
                StepKey::Raw => actions.push(Action::Raw(map.next_value()?)),
                StepKey::Http => actions.push(Action::Http(map.next_value()?)),
                StepKey::Together => actions.push(Action::Together(Together {
                    requests: map.next_value()?,
                    times: 1,
                    rounds: 1,
                })),
                StepKey::Await => actions.push(Action::Await(map.next_value()?)),
                StepKey::Cancel => actions.push(Action::Cancel(map.next_value()?)),
                StepKey::Close if map.next_value()? => actions.push(Action::Close),
                StepKey::Kill => actions.push(Action::Kill(map.next_value()?)),
                StepKey::Signal => actions.push(Action::Signal(map.next_value()?)),
                StepKey::AwaitExit => actions.push(Action::AwaitExit(map.next_value()?)),
                StepKey::Restart if map.next_value()? => actions.push(Action::Restart),
                StepKey::Diagnose if map.next_value()? => actions.push(Action::Diagnose),
                StepKey::Run => actions.push(Action::Run(map.next_value()?)),
                StepKey::Times => options.push(("times", Send(Sending::Times(map.next_value()?)))),
                StepKey::Pages if map.next_value()? => {
                    options.push(("pages", Send(Sending::Pages)))
                }
                StepKey::LoseReply if map.next_value()? => {
                    options.push(("lose_reply", Send(Sending::LosingReply)))
                }
                StepKey::Close
                | StepKey::Restart
                | StepKey::Diagnose
                | StepKey::Pages
                | StepKey::LoseReply => {}
                StepKey::Until => options.push(("until", Send(Sending::Until(map.next_value()?)))),
                StepKey::Start => options.push(("start", Send(Sending::Start(map.next_value()?)))),
                StepKey::Rounds => options.push(("rounds", Rounds(map.next_value()?))),
                StepKey::Model => options.push(("model", Model(map.next_value()?))),
                StepKey::Show => options.push(("show", Show(map.next_value()?))),
                StepKey::To => step.to = map.next_value()?,
                StepKey::Era => step.era = map.next_value()?,
                StepKey::Connection => step.connection = map.next_value()?,
                StepKey::Transport => step.transport = map.next_value()?,
                StepKey::Id => step.id = map.next_value()?,
                StepKey::Meta => step.meta = map.next_value()?,
                StepKey::Headers => step.headers = map.next_value()?,
                StepKey::Replica => step.replica = map.next_value()?,
                StepKey::Env => step.env = map.next_value()?,
                StepKey::Files => step.files = map.next_value()?,
                StepKey::PauseMs => step.pause_ms = map.next_value()?,
                StepKey::Timeout => step.timeout = map.next_value()?,
                StepKey::Capture => step.capture = map.next_value()?,
                StepKey::Observe => step.observe = map.next_value()?,
                StepKey::Mentions => step.mentions = map.next_value()?,
                StepKey::Omits => step.omits = map.next_value()?,
                StepKey::Logs => step.logs = map.next_value()?,
                StepKey::Logged => step.logged = map.next_value()?,
                StepKey::Hints => step.hints = map.next_value()?,
                StepKey::Tests => step.tests = map.next_value()?,
            }
        }
        step.name = name.ok_or(Error::missing_field("name"))?;
        if let Ok([action]) = <[_; 1]>::try_from(actions) {
            step.action = action;
        }
        for (key, option) in options {
            step.qualify(key, option);
        }
        let sends = matches!(
            step.action,
            Action::Request(..) | Action::Notify(_) | Action::Http(_) | Action::Together(_)
        );
        if step.to.is_some() && !sends {
            step.misfits.push("to");
        }
        Ok(step)
    }
}
