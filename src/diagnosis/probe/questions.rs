//! What the probe asks a server that has opened an era.

use serde_json::{Value, json};

use super::{MADE_UP_VERSION, Probe};
use crate::{
    client::{Pages, Target, opening},
    diagnosis::{purposes::Purpose, transcript::Transcript},
    protocol::{CLIENT_CAPABILITIES_KEY, Era, Exchange, Fault, List, Message, VERSION_KEY, items},
    wire::is_loopback,
};

const FOREIGN_ORIGIN: &str = "https://workbook.example";
const VERSION_HEADER: &str = "mcp-protocol-version";

fn call(tool: &str) -> Message {
    Message::request("tools/call", json!({ "name": tool, "arguments": {} }))
}

fn read(uri: &str) -> Message {
    Message::request("resources/read", json!({ "uri": uri }))
}

/// With one key of its `_meta` changed, or with `false` removed.
pub fn discover_with(key: &str, value: impl Into<Value>) -> Message {
    let mut message = Message::discover();
    message
        .meta
        .get_or_insert_default()
        .insert(key.to_owned(), value.into());
    message
}

impl Probe<'_> {
    /// The requests that a fragile server is likeliest to die of come last.
    pub(super) async fn examine(&mut self) {
        let era = self.client.era;
        // Random, so that no server has anything by this name.
        let nothing = format!("workbook_no_such_{:08x}", fastrand::u32(..));
        self.confirm().await;
        self.examine_features(&nothing).await;
        if let Target::Http(endpoint) = self.target
            && is_loopback(&endpoint.url)
        {
            self.ask_with(Message::harmless(era), "origin", Some(FOREIGN_ORIGIN))
                .await;
        }
        match era {
            Era::Modern => self.examine_modern(&nothing).await,
            Era::Legacy => self.examine_legacy().await,
        }
        let unknown = Message::request(&format!("workbook/{nothing}"), json!({}));
        self.ask_for(Purpose::UnknownName, unknown).await;
        // A string of digits shows both a server that converts ids and one that takes only numbers.
        for id in [json!("42"), json!(0)] {
            let mut message = Message::harmless(era);
            message.id = Some(id);
            self.ask_for(Purpose::OddId, message).await;
        }
        if era == Era::Modern {
            self.ask(discover_with(CLIENT_CAPABILITIES_KEY, false))
                .await;
        }
    }

    async fn examine_features(&mut self, nothing: &str) {
        self.list(List::Tools).await;
        let resource = self.list(List::Resources).await;
        let prompt = self.list(List::Prompts).await;
        if self.declares("tools") {
            self.ask_for(Purpose::UnknownName, call(nothing)).await;
        }
        if self.declares("resources") {
            self.list(List::Templates).await;
            if let Some(uri) = resource {
                self.ask_for(Purpose::Sample, read(&uri)).await;
            }
            let missing = read(&format!("workbook://missing/{nothing}"));
            self.ask_for(Purpose::UnknownName, missing).await;
        }
        if let Some(name) = prompt.filter(|_| self.declares("prompts")) {
            let get = Message::request("prompts/get", json!({ "name": name, "arguments": {} }));
            self.ask_for(Purpose::Sample, get).await;
        }
    }

    async fn examine_modern(&mut self, nothing: &str) {
        let lies = [
            (Message::discover(), "mcp-method", Some("tools/list")),
            (Message::discover(), "mcp-method", None),
            (Message::discover(), VERSION_HEADER, Some(MADE_UP_VERSION)),
            (call(nothing), "mcp-name", Some("workbook_another_name")),
        ];
        for (message, header, value) in lies {
            self.ask_with(message, header, value).await;
        }
        if self.may_set("mcp-name") && self.declares("tools") {
            // Its header has to be in the base64 form.
            self.ask(call(&format!("{nothing}_é"))).await;
        }
        if !self.client.is_http() || self.may_set(VERSION_HEADER) {
            self.ask(discover_with(VERSION_KEY, MADE_UP_VERSION)).await;
        }
        self.cancel_something().await;
        self.listen().await;
    }

    async fn examine_legacy(&mut self) {
        self.ask_with(
            Message::harmless(Era::Legacy),
            VERSION_HEADER,
            Some("1999-01-01"),
        )
        .await;
        if self.broken || !self.client.is_http() {
            return;
        }
        let mut headers = self.client.session_headers();
        headers.insert("accept".into(), "text/event-stream".into());
        let ticket = self.client.send_http("GET", None, headers, String::new());
        self.record.purposes.insert(ticket, Purpose::Stream);
        // Only its head matters, and the rule sees whether one came.
        let _ = self
            .client
            .wait(ticket, "a stream", |sent| sent.status().is_some())
            .await;
        self.client.cancel(ticket);
    }

    /// Ends a legacy session, and then asks in it once more.
    pub(super) async fn outlive_session(&mut self) {
        let session = self.client.session_headers().shift_remove("mcp-session-id");
        let Some(ticket) = self.client.send_session_end() else {
            return;
        };
        // A server is free to refuse.
        let ended = self
            .client
            .finish(ticket)
            .await
            .ok()
            .and_then(Exchange::status);
        if matches!(ended, Some(200..=299)) && self.may_set("mcp-session-id") {
            let mut ping = Message::harmless(Era::Legacy);
            ping.headers = vec![("mcp-session-id".to_owned(), session)];
            self.ask_for(Purpose::EndedSession, ping).await;
        }
    }

    fn declares(&self, capability: &str) -> bool {
        Transcript(vec![&self.client[0]]).declares(self.client.era, capability) == Some(true)
    }

    pub(super) async fn confirm(&mut self) {
        if let Some(ready) = opening::confirmation(&self.client[0]) {
            self.notify(ready).await;
        }
    }

    /// Follows a list to its end, and returns the name of the first entry that needs no argument.
    async fn list(&mut self, list: List) -> Option<String> {
        let is_plain =
            |entry: &&Value| items(&entry["arguments"]).all(|one| one["required"] != true);
        let (mut pages, mut first) = (Pages::default(), None);
        let mut next = Some(Message::request(list.method(), Value::Null));
        while let Some(request) = next
            && let Some(page) = self.ask_for(Purpose::Page, request.clone()).await
        {
            first = first.or_else(|| {
                let entry = items(&page.result()?[list.key()]).find(is_plain)?;
                Some(list.name(entry)?.to_owned())
            });
            next = pages.after(request, page).unwrap_or_else(|endless| {
                self.record_fault(endless, self.client.next_ticket() - 1);
                None
            });
        }
        first
    }

    /// The modern era's only notification has to name a request that is under way.
    async fn cancel_something(&mut self) {
        if self.broken {
            return;
        }
        let cancelled = Message::discover();
        if self.client.is_http() {
            // Its reply would come on a stream of its own, and could fail in another's turn.
            self.ask(cancelled.clone()).await;
        } else {
            self.client.send(&cancelled);
        }
        let params = json!({ "requestId": cancelled.id });
        self.notify(Message::notification("notifications/cancelled", params))
            .await;
    }

    /// Subscribes to the lists that are said to change, as far as the first message.
    async fn listen(&mut self) {
        let declared = self.client[0].result().map(|said| &said["capabilities"]);
        let changing = ["tools", "resources", "prompts"]
            .into_iter()
            .filter(|list| declared.is_some_and(|all| all[list]["listChanged"] == true));
        let wanted: serde_json::Map<_, _> = changing
            .map(|list| (format!("{list}ListChanged"), true.into()))
            .collect();
        if self.broken || wanted.is_empty() {
            return;
        }
        let listen = Message::request("subscriptions/listen", json!({ "notifications": wanted }));
        let ticket = self.client.send(&listen);
        let has_begun = |sent: &Exchange| sent.is_finished() || !sent.notifications.is_empty();
        match self
            .client
            .wait(ticket, "its acknowledgment", has_begun)
            .await
        {
            Ok(_) | Err(Fault::Silence { .. }) => {
                self.record.purposes.insert(ticket, Purpose::Listen);
            }
            Err(fault) => {
                self.note(fault, ticket).await;
            }
        }
        if !self.client[ticket].is_finished() {
            self.client.cancel(ticket);
        }
    }

    /// Once a later request is answered, no reply to the notification is coming.
    async fn notify(&mut self, notification: Message) {
        self.ask_for(Purpose::Routine, notification).await;
        self.ask_for(Purpose::Routine, Message::harmless(self.client.era))
            .await;
    }

    async fn ask_for(&mut self, purpose: Purpose, message: Message) -> Option<&Exchange> {
        if !self.broken {
            self.record
                .purposes
                .insert(self.client.next_ticket(), purpose);
        }
        self.ask(message).await
    }

    /// Only on HTTP, and not if a header of the user's own would replace it.
    fn may_set(&self, header: &str) -> bool {
        matches!(self.target, Target::Http(endpoint) if !endpoint.headers.contains_key(header))
    }

    /// With a header changed, or with `None` left out.
    async fn ask_with(&mut self, mut message: Message, header: &str, value: Option<&str>) {
        if self.may_set(header) {
            message.headers = vec![(header.to_owned(), value.map(str::to_owned))];
            self.ask(message).await;
        }
    }
}
