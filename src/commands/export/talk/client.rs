//! Chooses a client's test.

use serde_json::json;

use super::{STAND_IN, TestWriter, literals::literal};
use crate::course::script::{Action, Step, Summary, Transport};

impl<'a> TestWriter<'a> {
    /// Returns the course server that the test needs.
    pub(super) fn test_client(&mut self) -> Option<&'a str> {
        let script = self.script;
        let mut runs = script.steps.iter().filter_map(|step| match &step.action {
            Action::Run(run) => Some((step, run)),
            _ => None,
        });
        let ends_well = |step: &Step| self.expected(step, "$.exit") == Some(&json!(0));
        let good = runs.clone().find(|(step, _)| ends_well(step));
        let (step, run) = good.or_else(|| runs.next())?;
        let mut checks = String::new();
        if !run.model.is_empty() {
            checks += include_str!("../templates/tests/asks_model.rs");
        } else if ends_well(step) {
            checks += "    assert!(status.success(), \"it ended with {status}\");\n";
        }
        self.env.extend(step.env.clone());
        self.env.extend(run.env.clone());
        let mut server = run
            .server
            .as_ref()
            .and_then(|name| script.servers.get(name));
        // One that has to know addresses needs the others of its lesson around it.
        server = server.filter(|server| {
            let mut settings = server.env.values().map(|text| self.values.fill_text(text));
            run.beside.is_empty() && !settings.any(|text| text.contains(STAND_IN))
        });
        let args = run
            .args
            .iter()
            .map(|arg| literal(&self.values.fill_text(arg)));
        let args = args.collect::<Vec<_>>().join(", ");
        if run.server.is_some() && server.is_none() {
            self.env
                .insert("MCP_URL".to_owned(), format!("{STAND_IN}/mcp"));
            self.add(
                include_str!("../templates/tests/opens.rs"),
                [("args", args)],
            );
            return None;
        }
        let mut setup = String::new();
        if let Some(server) = server {
            self.modules
                .push(("example", include_str!("../templates/support/example.rs")));
            let (name, env) = (literal(&server.source), self.pairs(&server.env, "        "));
            setup = match server.transport {
                Transport::Http => format!(
                    "let _server = support::example::on_http(&mut client, {name}, settings);"
                ),
                Transport::Stdio => format!(
                    "let record = support::example::on_stdio(&mut client, {name}, settings);"
                ),
            };
            setup = format!("    let settings: &[(&str, &str)] = &{env};\n    {setup}\n");
            if server.transport == Transport::Stdio {
                checks += "    let received = std::fs::read_to_string(record).expect(\"it never started the server\");\n    \
                    assert!(received.contains(\"method\"), \"it sent the server nothing\");\n";
            }
        }
        if run.model.is_empty() {
            checks += &self.printed(step);
        } else {
            let model = [("OPENAI_API_KEY", "made-up"), ("OPENAI_MODEL", "stand-in")];
            self.env
                .insert("OPENAI_BASE_URL".to_owned(), format!("{STAND_IN}/v1"));
            self.env
                .extend(model.map(|(name, text)| (name.to_owned(), text.to_owned())));
        }
        let parts = [("args", args), ("setup", setup), ("checks", checks)];
        self.add(include_str!("../templates/tests/runs.rs"), parts);
        server.map(|server| server.source.as_str())
    }

    /// An assertion for each text that the step wants on stdout.
    fn printed(&self, step: &Step) -> String {
        let assertion = |text: &str| {
            let text = literal(&self.values.fill_text(text).to_lowercase());
            format!("    assert!(stdout.to_lowercase().contains({text}));\n")
        };
        let observations = step.observations();
        let on_stdout = observations.iter().filter(|one| one.path == "$.text");
        on_stdout
            .filter_map(|one| match &one.summary {
                Summary::Mentions(text) if self.is_known(text) => Some(assertion(text)),
                _ => None,
            })
            .collect()
    }
}
