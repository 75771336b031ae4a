//! What each of the repl's commands does.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::{
    arguments,
    command::ReplCommand,
    curl::curl,
    questions::{Answer, Questions},
    session::{ReplSession, ShownCounts, Visibility},
    uri, view,
    words::Pairs,
};
use crate::{
    diagnosis::transcript::{is_success, tool_called},
    protocol::{CLIENT_CAPABILITIES_KEY, Era, List, Message, param_headers},
    ui,
};

impl ReplSession<'_> {
    pub async fn carry_out(&mut self, command: ReplCommand) -> Result<()> {
        self.make_room();
        self.tally = ShownCounts::default();
        match command {
            ReplCommand::List(lists) => {
                for list in lists {
                    self.reconnect().await?;
                    self.show_list(*list).await;
                }
            }
            ReplCommand::Entry(lists, name) => self.show_entry(lists, &name).await?,
            ReplCommand::Call(name, pairs) => self.call(&name, pairs).await?,
            ReplCommand::Read(uri) => self.read(uri).await?,
            ReplCommand::Get(name, pairs) => {
                let params = json!({ "name": name, "arguments": arguments::as_strings(pairs) });
                let get = self.answerable("prompts/get", params);
                self.request(get, Visibility::Folded).await?;
            }
            ReplCommand::Answer(answer) => self.answer(answer).await?,
            ReplCommand::Send(method, pairs) => {
                let params = arguments::typed(pairs, &Value::Null).into();
                let message = if method.starts_with("notifications/") {
                    Message::notification(&method, params)
                } else {
                    Message::request(&method, params)
                };
                self.request(message, Visibility::Shown).await?;
            }
            ReplCommand::Raw(text) => self.raw(text).await?,
            ReplCommand::Era(None) => {
                let era = self.era();
                self.screen.show(&format!("{era} ({})\n", era.version()));
            }
            ReplCommand::Era(era) => {
                self.hang_up().await;
                if self.server.endpoint.is_none() {
                    self.screen
                        .aside("On stdio a connection is a process, so this is a new one.");
                }
                self.era = era;
                self.open().await?;
            }
            ReplCommand::Header(header) => {
                self.set_header(&header)?;
                // The probe was turned away, perhaps for want of this.
                if self.era.is_none() {
                    self.open().await?;
                }
            }
            ReplCommand::Wire => {
                let last = self.last.as_ref().context("nothing has been sent yet")?;
                self.screen.show(&view::whole(&last.exchange));
            }
            ReplCommand::Curl => {
                let command = self.last.as_ref().and_then(|last| {
                    let request = last.request.as_ref()?;
                    Some(curl(request, &last.body, last.endpoint.as_ref()?))
                });
                let command = command.context(
                    "no HTTP request has been sent\n`wire` shows the last exchange on stdio.",
                )?;
                // Its secrets are variables already, and hiding more could only break it.
                ui::print(&view::curl(&command));
            }
            ReplCommand::Reload if self.server.build().await? => {
                self.close().await;
                self.open().await?;
            }
            ReplCommand::Reload => {
                self.has_failed = true;
                self.screen
                    .aside("Nothing was restarted. Mend the exercise, and `reload` again.");
            }
            ReplCommand::Help => ui::print(&view::help()),
            ReplCommand::Quit => {}
        }
        Ok(())
    }

    async fn request(&mut self, message: Message, wire: Visibility) -> Result<()> {
        self.reconnect().await?;
        let Some(exchange) = self.ask(&message, wire).await else {
            return Ok(());
        };
        // Only the list has the output schema that the result must fit.
        if tool_called(&exchange).is_some()
            && is_success(&exchange)
            && !self.lists.contains_key(&List::Tools)
        {
            self.list(List::Tools, Visibility::Hidden).await;
        }
        self.show_outcome(&exchange);
        let result = exchange.result();
        if let Some(questions) = result.and_then(|got| Questions::of(message, got)) {
            self.screen.show(&view::question(&questions));
            self.questions = Some(questions);
        }
        Ok(())
    }

    /// A request that welcomes progress and, in the modern era, a form to fill in.
    fn answerable(&self, method: &str, params: Value) -> Message {
        let mut message = Message::request(method, params);
        let meta = message.meta.get_or_insert_default();
        if method == "tools/call" {
            meta.insert("progressToken".into(), message.id.clone().into());
        }
        if self.era() == Era::Modern {
            let capabilities = json!({ "elicitation": { "form": {} } });
            meta.insert(CLIENT_CAPABILITIES_KEY.into(), capabilities);
        }
        message
    }

    async fn call(&mut self, name: &str, pairs: Pairs) -> Result<()> {
        self.reconnect().await?;
        if self.client.is_none() {
            return Ok(());
        }
        if !pairs.is_empty() && !self.lists.contains_key(&List::Tools) {
            self.list(List::Tools, Visibility::Hidden).await;
        }
        if self.lists.contains_key(&List::Tools)
            && let Some(flaw) = self.rejected.get(name)
        {
            bail!(
                "the tool `{name}` is left out, since {flaw}\n\
                 A client must not offer it. `send tools/call name=…` calls it anyway."
            );
        }
        let tool = List::Tools.find(name, self.known(List::Tools));
        let tool = tool.unwrap_or(&Value::Null);
        let schema = List::Tools.schema(tool);
        if schema.is_null() && !pairs.is_empty() {
            self.screen
                .aside("No schema is listed for this tool, so the types are guessed.");
        }
        let arguments = Value::from(arguments::typed(pairs, &schema));
        let params = json!({ "name": name, "arguments": arguments });
        let mut call = self.answerable("tools/call", params);
        if self.era() == Era::Modern {
            call.headers = param_headers::for_call(tool, &arguments);
        }
        self.request(call, Visibility::Folded).await
    }

    async fn read(&mut self, typed: String) -> Result<()> {
        self.reconnect().await?;
        let mut uri = uri::encoded(&typed);
        if uri != typed {
            // A server knows a resource by the URI that it lists, legal or not.
            if !self.lists.contains_key(&List::Resources) {
                self.list(List::Resources, Visibility::Hidden).await;
            }
            let listed = self.known(List::Resources);
            if List::Resources.find(&typed, listed).is_some() {
                uri = typed;
            }
        }
        let read = self.answerable("resources/read", json!({ "uri": uri }));
        self.request(read, Visibility::Folded).await
    }

    async fn answer(&mut self, answer: Answer) -> Result<()> {
        let Some(mut questions) = self.questions.take() else {
            bail!("the server has asked nothing");
        };
        questions.answer(answer);
        if questions.open().is_none() {
            return self.request(questions.retry(), Visibility::Folded).await;
        }
        self.screen.show(&view::question(&questions));
        self.questions = Some(questions);
        Ok(())
    }

    async fn raw(&mut self, text: String) -> Result<()> {
        self.reconnect().await?;
        if let Some(client) = &mut self.client {
            let ticket = client.send_text(&text);
            if let Some(exchange) = self.follow(ticket, text, Visibility::Shown).await {
                self.show_outcome(&exchange);
            }
        }
        Ok(())
    }

    fn set_header(&mut self, header: &str) -> Result<()> {
        self.server.set_header(header)?;
        if let (Some(endpoint), Some(client)) = (&self.server.endpoint, &mut self.client) {
            client.set_endpoint(endpoint.clone());
        }
        // Another user may be offered other things.
        self.lists.clear();
        Ok(())
    }
}
