//! Which requests a comparison sends, once it has listed the tools.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    course::{
        Course,
        script::{Action, Script, Sending, Step},
        template::{Values, placeholders},
    },
    protocol::{Message, items},
};

#[derive(Debug, Clone, Default)]
pub struct PlannedRequest {
    method: String,
    params: Value,
    meta: Option<Value>,
    /// Values of the reply that later requests use.
    pub capture: IndexMap<String, String>,
    pub mentions: Vec<String>,
}

impl PlannedRequest {
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::new(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )
    }

    pub fn list() -> Self {
        Self::new("tools/list", Value::Null)
    }

    fn new(method: &str, params: Value) -> Self {
        Self {
            method: method.to_owned(),
            params,
            ..Self::default()
        }
    }

    fn of(step: &Step, values: &Values) -> Option<Self> {
        let Action::Request(request, sending) = &step.action else {
            return None;
        };
        (!matches!(sending, Sending::Start(_))).then(|| Self {
            meta: step.meta.as_ref().map(|meta| values.fill(meta)),
            ..Self::new(&request.method, values.fill(&request.params.clone().into()))
        })
    }

    /// With what the step keeps and looks for.
    fn whole(step: &Step, values: &Values) -> Option<Self> {
        let mentions = step.mentions.iter().map(|text| values.fill_text(text));
        Some(Self {
            capture: step.capture.clone(),
            mentions: mentions.collect(),
            ..Self::of(step, values)?
        })
    }

    pub fn tool(&self) -> Option<&str> {
        let name = self.params["name"].as_str();
        name.filter(|_| self.method == "tools/call")
    }

    pub fn name(&self) -> &str {
        self.tool().unwrap_or(&self.method)
    }

    /// The captured values that it needs.
    fn needs(&self) -> Vec<String> {
        let params = self.params.to_string();
        placeholders(&params).map(String::from).collect()
    }

    pub fn message(&self, captured: &Values) -> Message {
        // A user's own arguments go as they are, whatever braces they hold.
        let params = match captured.iter().next() {
            Some(_) => captured.fill(&self.params),
            None => self.params.clone(),
        };
        let mut message = Message::request(&self.method, params);
        if let Some(meta) = &self.meta {
            message.meta = meta.as_object().cloned();
        }
        message
    }
}

#[derive(Debug)]
pub enum Plan {
    /// The user's own choice, called whether or not it is listed.
    Named(Box<PlannedRequest>),
    /// The first of these that the server lists. With none, it only lists.
    FirstListed(Vec<PlannedRequest>),
    /// Requests that make some state and then use it.
    Stateful(Vec<PlannedRequest>),
}

impl Plan {
    /// A stranger's tool may do anything, so none is called unasked.
    pub const LIST_ONLY: Self = Self::FirstListed(Vec::new());

    pub fn of_course(course: &Course) -> Self {
        let call = course.compare_call.iter();
        let call = call.map(|call| PlannedRequest::new("tools/call", json!(call.params)));
        Self::FirstListed(call.collect())
    }

    /// The lesson's `[[compare]]`, or else the first value that its check keeps and the first use
    /// of it, or else the calls that need no earlier step.
    pub fn of_lesson(script: &Script, values: &Values) -> Self {
        if !script.compare.is_empty() {
            let steps = script.compare.iter();
            let requests = steps.filter_map(|step| PlannedRequest::whole(step, values));
            return Self::Stateful(requests.collect());
        }
        let user = script.usual_authorization();
        let steps = script.steps.iter();
        let steps = steps.filter(|step| step.authorization() == user && step.to.is_none());
        let requests: Vec<_> = steps
            .filter_map(|step| Some((step, PlannedRequest::of(step, values)?)))
            .collect();
        let stands_alone = |one: &PlannedRequest| one.tool().is_some() && one.needs().is_empty();
        let made_and_used = requests.iter().find_map(|(step, maker)| {
            let uses = |one: &&PlannedRequest| {
                let needs = one.needs();
                !needs.is_empty() && needs.iter().all(|name| step.capture.contains_key(name))
            };
            let user = requests.iter().map(|(_, one)| one).find(uses)?;
            // It is sent once, so each of several replies is that one.
            let once = |(name, path): (&String, &String)| {
                let rest = path
                    .strip_prefix("$.replies[")
                    .and_then(|rest| rest.split_once(']'));
                (
                    name.clone(),
                    rest.map_or(path.clone(), |(_, rest)| format!("${rest}")),
                )
            };
            let maker = PlannedRequest {
                capture: step.capture.iter().map(once).collect(),
                ..maker.clone()
            };
            stands_alone(&maker).then(|| vec![maker, user.clone()])
        });
        made_and_used.map(Self::Stateful).unwrap_or_else(|| {
            let all = requests.into_iter().map(|(_, one)| one);
            Self::FirstListed(all.filter(stands_alone).collect())
        })
    }

    fn requests(&self) -> &[PlannedRequest] {
        match self {
            Self::Named(call) => std::slice::from_ref(call),
            Self::FirstListed(requests) | Self::Stateful(requests) => requests,
        }
    }

    pub fn has_calls(&self) -> bool {
        !self.requests().is_empty()
    }

    /// What to send, if this page of tools settles it.
    pub fn given(&self, tools: &Value) -> Option<&[PlannedRequest]> {
        let is_listed = |one: &&PlannedRequest| items(tools).any(|tool| tool["name"] == one.name());
        let first = self.requests().iter().find(is_listed)?;
        match self {
            Self::Stateful(all) => Some(all),
            _ => Some(std::slice::from_ref(first)),
        }
    }

    /// What is sent although no page has it. If the list was refused, a call is still tried.
    pub fn unlisted(&self, is_refused: bool) -> &[PlannedRequest] {
        match self {
            Self::FirstListed(calls) => calls.get(..usize::from(is_refused)).unwrap_or_default(),
            _ => self.requests(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(steps: &str) -> Plan {
        let script = format!("title = 'Carts'\nprogram = 'http-server'\nstep = [{steps}]");
        let mut values = Values::default();
        values.set("fresh.qty".into(), 3.into());
        Plan::of_lesson(&toml::from_str(&script).unwrap(), &values)
    }

    #[test]
    fn a_lesson_lends_its_first_listed_call_that_stands_alone() {
        let plan = plan(
            r#"
              { name = "a", call = { tool = "anonymous" } },
              { name = "b", call = { tool = "forged" }, headers = { Authorization = "forged" } },
              { name = "c", call = { tool = "later", arguments = { cart = "{{cart}}" } }, headers = { Authorization = "ok" } },
              { name = "d", call = { tool = "slow" }, start = "slow", headers = { Authorization = "ok" } },
              { name = "e", call = { tool = "unwritten" }, headers = { Authorization = "ok" } },
              { name = "f", call = { tool = "buy", arguments = { qty = "{{fresh.qty}}" } }, headers = { authorization = "ok" } },
            "#,
        );
        let tools = ["anonymous", "forged", "later", "slow", "buy"];
        let listed = json!(tools.map(|name| json!({ "name": name })));
        let calls = plan.given(&listed).unwrap().iter();
        assert_eq!(
            Vec::from_iter(calls.map(|call| &call.params)),
            [&json!({ "name": "buy", "arguments": { "qty": 3 } })]
        );
        assert!(plan.unlisted(false).is_empty());
    }

    #[test]
    fn a_lesson_that_keeps_a_value_makes_it_and_then_uses_it() {
        let plan = plan(
            r#"
              { name = "a", call = { tool = "menu" } },
              { name = "b", call = { tool = "open" }, times = 2, capture = { tab = "$.replies[1].text" } },
              { name = "c", call = { tool = "pay", arguments = { tab = "guess" } } },
              { name = "d", read = "tab://{{tab}}" },
            "#,
        );
        let Plan::Stateful(requests) = plan else {
            panic!("{plan:?}");
        };
        let names = Vec::from_iter(requests.iter().map(PlannedRequest::name));
        assert_eq!(names, ["open", "resources/read"]);
        assert_eq!(requests[0].capture["tab"], "$.text");
    }
}
