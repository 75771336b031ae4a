//! Carries out a step's action, and returns what its paths can see.

use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::{
    Failure, StepRecord,
    observe::exists,
    outcome::StepError,
    running::{RunningLesson, Started},
    view,
};
use crate::{
    client::{Client, Pages},
    course::{
        script::{Action, Await, Method, RawHttp, Sending, Step, Together, Transport},
        template::{REQUEST_ID, Values},
    },
    diagnosis::{Severity, probe},
    protocol::{Exchange, Fault, Headers, Message, as_text},
    wire::Ticket,
};

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// What a step's paths can see, or why the step did not get that far.
pub(super) type StepView = Result<Value, StepError>;

impl RunningLesson<'_> {
    pub async fn act(&mut self, step: &Step, record: &mut StepRecord) -> StepView {
        match &step.action {
            Action::Invalid => Err(anyhow!("a step needs exactly one action").into()),
            Action::Request(request, sending) => match sending {
                Sending::Once => self.ask(step, request).await,
                Sending::Times(times) => {
                    let mut replies = Vec::new();
                    for _ in 0..*times {
                        replies.push(self.ask(step, request).await?);
                    }
                    Ok(several(replies))
                }
                Sending::Pages => self.follow_pages(step, request).await,
                Sending::Until(path) => self.poll(step, request, path).await,
                Sending::Start(name) => self.start(step, request, name).await,
                Sending::LosingReply => self.ask_twice(step, request).await,
            },
            Action::Notify(notification) => self.notify(step, notification).await,
            Action::Raw(line) => {
                let line = self.values.fill_text(line);
                let client = self.connect(step, true).await?;
                let ticket = client.send_text(&line);
                Ok(view_when_finished(client, ticket).await?)
            }
            Action::Http(request) if request.methods.is_empty() => {
                let verb = request.method.as_deref().unwrap_or("POST");
                self.raw_http(step, request, verb).await
            }
            Action::Http(request) => {
                let mut replies = Vec::new();
                for verb in &request.methods {
                    replies.push(self.raw_http(step, request, verb).await?);
                }
                Ok(several(replies))
            }
            Action::Together(together) => self.together(step, together).await,
            Action::Await(awaited) => match &awaited.answer {
                Some(result) => self.answer(step, &awaited.of, result, record).await,
                None => self.resume_request(step, awaited, record).await,
            },
            Action::Cancel(name) => {
                let started = self.started(name)?;
                let (connection, ticket) = (started.connection, started.ticket);
                let client = self.resume(connection, step);
                client.cancel(ticket);
                if !step.observations().is_empty() {
                    record.exchanges.push(client.record(ticket));
                }
                Ok(view_of(client, ticket)?)
            }
            Action::Close => {
                let client = self.connect(step, true).await?;
                Ok(json!({ "exit": client.close_stdin().await? }))
            }
            Action::Kill(number) => {
                self.server(step).await?;
                self.cluster.kill(number - 1).await;
                Ok(json!({}))
            }
            Action::Signal(signal) => self.signal(step, signal).await,
            Action::AwaitExit(number) => self.await_exit(step, *number).await,
            Action::Restart => {
                self.stop().await;
                match self.transport(step) {
                    Transport::Http => drop(self.server(step).await?),
                    Transport::Stdio => drop(self.connect(step, true).await?),
                }
                Ok(json!({}))
            }
            Action::Diagnose => self.diagnose(step, record).await,
            Action::Run(run) => self.run_client(step, run, record).await,
        }
    }

    fn message(&mut self, step: &Step, request: &Method) -> Message {
        let params = self.values.fill(&request.params.clone().into());
        let mut message = Message::request(&self.values.fill_text(&request.method), params);
        if let Some(id) = &step.id {
            message.id = Some(self.values.fill(id));
        }
        if let Some(meta) = &step.meta {
            message.meta = self.values.fill(meta).as_object().cloned();
        }
        message.headers = header_changes(&step.headers, &self.values);
        self.values.set(REQUEST_ID.to_owned(), json!(message.id));
        message
    }

    async fn ask(&mut self, step: &Step, request: &Method) -> StepView {
        let message = self.message(step, request);
        let client = self.connect(step, request.method != "initialize").await?;
        let sent = Instant::now();
        let ticket = client.send(&message);
        let mut reply = view_when_finished(client, ticket).await?;
        reply["elapsed_ms"] = json!(sent.elapsed().as_millis());
        Ok(reply)
    }

    /// The reply is lost only once it has come, so the server has certainly acted.
    async fn ask_twice(&mut self, step: &Step, request: &Method) -> StepView {
        let message = self.message(step, request);
        let client = self.connect(step, true).await?;
        let ticket = client.send(&message);
        let lost = view_when_finished(client, ticket).await?;
        client.lose_reply(ticket);
        let mut reply = self.ask(step, request).await?;
        reply["lost"] = lost;
        Ok(reply)
    }

    async fn start(&mut self, step: &Step, request: &Method, name: &str) -> StepView {
        let message = self.message(step, request);
        let is_answered = self.script.answers_questions_of(name);
        let client = self.connect(step, true).await?;
        client.leaves_questions |= is_answered;
        let ticket = client.send(&message);
        let started = Started {
            connection: self.current,
            ticket,
            awaited: Default::default(),
        };
        self.started.insert(name.to_owned(), started);
        self.values.set(name.to_owned(), json!(message.id));
        Ok(json!({}))
    }

    async fn poll(&mut self, step: &Step, request: &Method, until: &str) -> StepView {
        let limit = self.timeouts(step).reply;
        let deadline = Instant::now() + limit;
        loop {
            let reply = self.ask(step, request).await?;
            // A refusal will not turn into the answer, and its diff says more than a time-out.
            if exists(until, &reply, &self.values)? || reply["refused"] == true {
                return Ok(reply);
            }
            if Instant::now() > deadline {
                return Err(Failure::NeverMatched(limit).into());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn follow_pages(&mut self, step: &Step, request: &Method) -> StepView {
        let (mut replies, mut pages) = (Vec::new(), Pages::default());
        let mut next = Some(self.message(step, request));
        while let Some(message) = next {
            let client = self.connect(step, true).await?;
            let ticket = client.send(&message);
            next = pages.after(message, client.finish(ticket).await?)?;
            replies.push(view_of(client, ticket)?);
        }
        Ok(several(replies))
    }

    async fn notify(&mut self, step: &Step, notification: &Method) -> StepView {
        let message = Message {
            id: None,
            ..self.message(step, notification)
        };
        let client = self.connect(step, true).await?;
        let ticket = client.send(&message);
        client.finish(ticket).await?;
        if !client.is_http() {
            // Once a later request is answered, no reply to the notification is coming.
            client.request(&Message::harmless(step.era)).await?;
        }
        let exchange = &client[ticket];
        let response = exchange.http_response.as_ref();
        let is_answered =
            exchange.reply.is_some() || response.is_some_and(|one| one.body_bytes > 0);
        let mut view = view_of(client, ticket)?;
        view["answered"] = is_answered.into();
        Ok(view)
    }

    async fn raw_http(&mut self, step: &Step, request: &RawHttp, verb: &str) -> StepView {
        let values = &self.values;
        let body = request.body.as_ref().map(|body| values.fill(body));
        let body = body.as_ref().map(as_text).unwrap_or_default();
        let headers = given_headers(step, values);
        let path = request.path.as_ref().map(|path| values.fill_text(path));
        let client = self.connect(step, false).await?;
        let ticket = client.send_http(&verb.to_uppercase(), path.as_deref(), headers, body);
        Ok(view_when_finished(client, ticket).await?)
    }

    async fn together(&mut self, step: &Step, together: &Together) -> StepView {
        let mut replies = Vec::new();
        for _ in 0..together.rounds {
            let mut messages = Vec::new();
            for entry in (0..together.times).flat_map(|_| &together.requests) {
                let request = entry
                    .request()
                    .context("an entry of `together` needs one request")?;
                let mut message = self.message(step, &request);
                let headers = header_changes(&entry.headers, &self.values);
                message.headers.extend(headers);
                messages.push((entry, message));
            }
            let client = self.connect(step, true).await?;
            for burst in messages.chunk_by(|(one, _), (next, _)| !one.alone && !next.alone) {
                let mut tickets = Vec::new();
                for (entry, message) in burst {
                    if let Some(pause) = entry.pause_ms {
                        tokio::time::sleep(Duration::from_millis(pause)).await;
                    }
                    tickets.push(client.send(message));
                }
                for ticket in tickets {
                    replies.push(view_when_finished(client, ticket).await?);
                }
            }
        }
        Ok(several(replies))
    }

    async fn diagnose(&mut self, step: &Step, record: &mut StepRecord) -> StepView {
        let survey = probe::survey(&self.target(step).await?, self.timeouts(step)).await?;
        let diagnosis = survey.diagnosis();
        let ids: Vec<_> = diagnosis.findings.iter().map(|one| one.id).collect();
        let all = diagnosis.findings.iter();
        let errors = all.filter(|one| one.severity == Severity::Error);
        let errors: Vec<_> = errors.map(|one| one.id).collect();
        let view = json!({ "eras": diagnosis.spoken(), "findings": ids, "errors": errors, "unexamined": diagnosis.gaps });
        record.findings = diagnosis.findings;
        Ok(view)
    }

    pub(super) fn started(&mut self, name: &str) -> Result<&mut Started, StepError> {
        let unknown = || anyhow!("no request named `{name}` is open: was there a restart since?");
        Ok(self.started.get_mut(name).ok_or_else(unknown)?)
    }

    async fn resume_request(
        &mut self,
        step: &Step,
        awaited: &Await,
        record: &mut StepRecord,
    ) -> StepView {
        let started = self.started(&awaited.of)?;
        let wanted = awaited.notification.as_ref().map(|method| {
            let count = started.awaited.entry(method.clone()).or_default();
            *count += awaited.times.unwrap_or(1);
            (method, *count - 1)
        });
        let (index, ticket) = (started.connection, started.ticket);
        let client = self.resume(index, step);
        let notification = |exchange: &Exchange| {
            let (method, earlier) = wanted?;
            let all = exchange.notifications.iter();
            let mut same = all.filter(|sent| sent["method"] == **method);
            same.nth(earlier).cloned()
        };
        let waited: Result<(), Fault> = match wanted {
            Some((method, _)) => {
                let ready = |exchange: &Exchange| {
                    exchange.is_finished() || notification(exchange).is_some()
                };
                let awaited = format!("`{method}`");
                client.wait(ticket, &awaited, ready).await.map(drop)
            }
            None => client.finish(ticket).await.map(drop),
        };
        record.exchanges.push(client.record(ticket));
        waited?;
        let found = notification(&client[ticket]);
        let mut view = view_of(client, ticket)?;
        if let Some((method, _)) = wanted {
            let why =
                format!("The request was over before the `{method}` that this step waits for.");
            view["notification"] = found.ok_or(Failure::Stuck(why))?;
        }
        Ok(view)
    }
}

pub(super) fn view_of(client: &mut Client, ticket: Ticket) -> Result<Value, Fault> {
    view::reply(client.take_whole(ticket), &mut client.room)
}

async fn view_when_finished(client: &mut Client, ticket: Ticket) -> Result<Value, Fault> {
    client.finish(ticket).await?;
    view_of(client, ticket)
}

/// `json!` would copy them.
fn several(replies: Vec<Value>) -> Value {
    Value::from_iter([("replies", replies)])
}

/// A step's `headers`, where `false` removes one and a list sends it several times.
pub fn header_changes(
    headers: &Map<String, Value>,
    values: &Values,
) -> Vec<(String, Option<String>)> {
    let change = |value: &Value| match values.fill(value) {
        Value::Bool(false) => None,
        Value::Array(copies) => Some(copies.iter().map(as_text).collect::<Vec<_>>().join("\n")),
        value => Some(as_text(&value)),
    };
    let named = |(name, value): (&String, &Value)| (name.clone(), change(value));
    headers.iter().map(named).collect()
}

/// The headers that a step sets.
pub fn given_headers(step: &Step, values: &Values) -> Headers {
    let changes = header_changes(&step.headers, values).into_iter();
    changes
        .filter_map(|(name, value)| Some((name.to_lowercase(), value?)))
        .collect()
}
