//! Chooses a server's tests.

use serde_json::json;

use super::{
    TestWriter,
    literals::{json_literal, literal},
};
use crate::{
    check::ABSENT,
    course::script::{Action, Method, ProgramKind, Step},
    protocol::Era,
};

impl TestWriter<'_> {
    pub(super) fn test_server(&mut self, uses_sdk: bool) {
        let script = self.script;
        let is_http = script.program == ProgramKind::HttpServer;
        self.modules.push(if is_http {
            ("server", include_str!("../templates/support/http.rs"))
        } else {
            ("server", include_str!("../templates/support/stdio.rs"))
        });
        self.tests += "use serde_json::json;\nuse support::server::Server;\n";
        let steps = script.steps.iter().filter(|step| step.to.is_none());
        let requests = steps.clone().filter_map(|step| match &step.action {
            Action::Request(method, _) => Some((step, method)),
            _ => None,
        });
        let is_refused = |step: &Step| self.expected(step, "$.http.status") == Some(&json!(401));
        let without_token = |step: &Step| step.authorization().is_none() && is_refused(step);
        if steps.clone().any(is_refused) {
            let mut refused = requests.clone().filter(|(step, _)| without_token(step));
            let refused = refused.find(|(step, method)| self.stands_alone(step, method));
            let list = Method {
                method: "tools/list".to_owned(),
                params: Default::default(),
            };
            let method = refused.map_or(&list, |(_, method)| method);
            self.add_request(include_str!("../templates/tests/refuses.rs"), method);
            // A token that only an authorization server can give is out of these tests' reach.
            if self.authorization().is_none() {
                return;
            }
        }
        let in_era = |era| requests.clone().filter(move |(step, _)| step.era == era);
        let asks = |name: &str| in_era(Era::Modern).any(|(_, asked)| asked.method == name);
        let is_legacy = in_era(Era::Legacy).next().is_some();
        let is_discovered = asks("server/discover")
            || uses_sdk && (!is_legacy || in_era(Era::Modern).next().is_some());
        if is_discovered {
            self.add(include_str!("../templates/tests/discovers.rs"), []);
        }
        if is_legacy {
            self.add(include_str!("../templates/tests/shakes_hands.rs"), []);
        }
        // A later call may depend on what the first has done.
        let call = requests
            .clone()
            .find(|(_, asked)| asked.method == "tools/call");
        match call {
            Some((step, call)) if self.stands_alone(step, call) && self.succeeds(step) => {
                self.add_request(include_str!("../templates/tests/calls.rs"), call);
            }
            _ if is_discovered || is_legacy => {}
            _ => match requests
                .clone()
                .find(|(step, one)| self.stands_alone(step, one))
            {
                Some((_, any)) => {
                    self.add_request(include_str!("../templates/tests/answers.rs"), any)
                }
                None if is_http => self.add(include_str!("../templates/tests/listens.rs"), []),
                None => self.add(include_str!("../templates/tests/ends.rs"), []),
            },
        }
    }

    fn succeeds(&self, step: &Step) -> bool {
        if let Some(outcome) = self.expected(step, "$.outcome") {
            return outcome == "result";
        }
        let is_data = |path: &str| {
            let starts = ["$.json", "$.handle", "$.result.structuredContent"];
            starts.iter().any(|start| path.starts_with(start))
        };
        let is_there = |path: &str| self.expected(step, path).is_some_and(|it| it != ABSENT);
        let observations = step.observations();
        let mut paths = observations.iter().map(|one| &*one.path);
        self.expected(step, "$.result.isError") == Some(&json!(false))
            || paths.any(|path| is_data(path) && is_there(path))
            || step.capture.values().any(|path| path.ends_with(".handle"))
    }

    /// Whether a plain modern request, with no step before it, can do what this one does.
    fn stands_alone(&self, step: &Step, method: &Method) -> bool {
        let request = json!(method);
        let has_usual_headers = match step.authorization() {
            Some(own) => step.headers.len() == 1 && self.script.usual_authorization() == Some(own),
            None => step.headers.is_empty(),
        };
        // Any other would need the base64 form in `Mcp-Name`.
        let is_plain = |key| {
            self.values
                .fill(&request["params"][key])
                .to_string()
                .is_ascii()
        };
        (step.era == Era::Modern && step.meta.is_none() && step.transport.is_none())
            && (step.env.is_empty() && step.files.is_empty())
            && (has_usual_headers && is_plain("name") && is_plain("uri"))
            && method
                .params
                .values()
                .all(|part| self.is_known(&part.to_string()))
            && self.is_known(&method.method)
    }

    fn add_request(&mut self, template: &str, method: &Method) {
        let name = literal(&self.values.fill_text(&method.method));
        let params = json_literal(&self.values.fill(&json!(method.params)));
        self.add(template, [("method", name), ("params", params)]);
    }
}
