//! Answers a request that a legacy server sent in the middle of one of ours.

use serde_json::{Value, json};

use super::{
    Failure, StepRecord,
    actions::{StepView, view_of},
    running::RunningLesson,
};
use crate::{course::script::Step, protocol::Exchange};

fn questions(exchange: &Exchange) -> Vec<&Value> {
    let is_question = |sent: &&Value| sent.get("id").is_some() && sent["method"] != "ping";
    exchange.notifications.iter().filter(is_question).collect()
}

impl RunningLesson<'_> {
    /// Gives `result` to the latest question, and waits for another or for the reply.
    pub(super) async fn answer(
        &mut self,
        step: &Step,
        of: &str,
        result: &Value,
        record: &mut StepRecord,
    ) -> StepView {
        let result = self.values.fill(result);
        let started = self.started(of)?;
        let (index, ticket) = (started.connection, started.ticket);
        let client = self.resume(index, step);
        let asked = questions(&client[ticket]);
        let unasked = || Failure::Stuck("The server has asked nothing to answer.".to_owned());
        let latest = asked.last().ok_or_else(unasked)?;
        let answer = json!({ "jsonrpc": "2.0", "id": latest["id"], "result": result });
        let count = asked.len();
        client.send_answer(&answer);

        let ready = |sent: &Exchange| sent.is_finished() || questions(sent).len() > count;
        let awaited = "the reply, or another question";
        let waited = client.wait(ticket, awaited, ready).await.map(drop);
        record.exchanges.push(client.record(ticket));
        waited?;
        let next = questions(&client[ticket]).get(count).copied().cloned();
        let mut view = view_of(client, ticket)?;
        if let Some(question) = next {
            view["notification"] = question;
        }
        Ok(view)
    }
}
