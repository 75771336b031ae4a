//! Files each incoming message under the exchange that it belongs to.

use serde_json::Value;

use super::{Client, Link, answer_to};
use crate::{
    program::describe_exit,
    protocol::{
        Era, Exchange, Fault, HttpResponse, MAX_MESSAGES,
        fault::excerpt,
        size::{MB, cut_to, weight},
    },
    wire::{Ticket, http::HttpEvent, stdio::Read},
};

/// Notifications past this weight are counted but not kept, so that a flood costs no memory.
const KEPT_NOTIFICATION_WEIGHT: usize = 2 * MB;
/// Of a message that a fault quotes.
const QUOTED_WEIGHT: usize = 20_000;
/// Of a server's own requests, while one of ours waits. On HTTP each answer takes a connection.
const MAX_ANSWERS: usize = 100;
const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

#[derive(Default)]
pub struct Budget {
    messages: usize,
    answers: usize,
    notification_weight: usize,
}

impl Client {
    /// Takes in one event. Safe to cancel.
    pub async fn receive(&mut self, awaited: &str) -> Result<(), Fault> {
        self.read(awaited).await.map_err(|mut fault| {
            self.secrets.hide_in_fault(&mut fault);
            fault
        })
    }

    async fn read(&mut self, awaited: &str) -> Result<(), Fault> {
        match &mut self.link {
            Link::Stdio(link) => match link.read(self.room).await? {
                Read::Message(json) => self.accept_line(json),
                Read::Exited(status) => Err(Fault::Exited {
                    status: describe_exit(status),
                    awaited: awaited.to_owned(),
                }),
            },
            Link::Http(link) => {
                let (ticket, event) = link.next().await;
                self.accept_http(ticket, event)
            }
        }
    }

    pub(super) fn accept_line(&mut self, message: Value) -> Result<(), Fault> {
        self.starting = false;
        let mut messages = self.unbatch(message).into_iter();
        messages.try_for_each(|message| self.route(message))
    }

    /// On stdio every exchange shares one stream.
    fn route(&mut self, message: Value) -> Result<(), Fault> {
        self.admit(&message)?;
        if message.get("method").is_some() {
            if let Some(ticket) = self.owner_of(&message) {
                self.keep_notification(ticket, message);
            }
            return Ok(());
        }
        let waiting = || {
            self.exchanges
                .iter()
                .filter(|(_, sent)| !sent.is_finished())
        };
        let id = &message["id"];
        let unreadable = |sent: &Exchange| sent.method().is_none();
        let answered = waiting()
            .find(|(_, sent)| !id.is_null() && sent.request["id"] == *id)
            .or_else(|| waiting().find(|(_, sent)| unreadable(sent)));
        if let Some((&ticket, _)) = answered {
            self.keep_reply(ticket, message);
            return Ok(());
        }
        let message = cut_to(&message, QUOTED_WEIGHT);
        // Only a notification sent since the last proper reply can be what this answers.
        let recent = self.exchanges.iter().rev();
        let notified = recent
            .take_while(|(_, sent)| sent.reply.is_none())
            .find(|(_, sent)| sent.is_notification());
        if let Some((&ticket, sent)) = notified {
            let method = sent.method().unwrap_or_default().to_owned();
            self.keep_reply(ticket, message.clone());
            return Err(Fault::AnsweredNotification {
                method,
                reply: message,
            });
        }
        Err(Fault::WrongId {
            expected: waiting()
                .next_back()
                .map(|(_, sent)| sent.request["id"].clone().into()),
            reply: message,
        })
    }

    fn accept_http(&mut self, ticket: Ticket, event: HttpEvent) -> Result<(), Fault> {
        let is_cut_off = matches!(
            event,
            HttpEvent::End | HttpEvent::Failed(Fault::BrokenBody(_))
        );
        if is_cut_off && self.resume_stream(ticket) {
            return Ok(());
        }
        let Some(exchange) = self.exchanges.get_mut(&ticket) else {
            return Ok(());
        };
        let refused = exchange.status().is_some_and(|status| status >= 300);
        let is_request = exchange.method().is_some() && !exchange.is_notification();
        match event {
            // A second response is the stream taken up again.
            HttpEvent::Head(head) if exchange.http_response.is_some() => {
                if head.status != 200 || !head.is_event_stream() {
                    exchange.finish();
                    let cause = format!(
                        "a GET with its Last-Event-ID got {} and no stream",
                        head.status
                    );
                    self.close_stream(ticket);
                    return Err(Fault::BrokenBody(cause));
                }
            }
            HttpEvent::Head(head) => {
                if exchange.method() == Some("initialize") {
                    self.session = head.headers.get("mcp-session-id").cloned();
                }
                // A legacy GET stream has no end to wait for.
                if exchange.verb() == Some("GET") && head.is_event_stream() {
                    exchange.finish();
                }
                self.room
                    .take(exchange.http_response.insert(head).weight())?;
            }
            HttpEvent::Chunk(chunk) => {
                if let Some(response) = &mut exchange.http_response {
                    response.add_chunk(&chunk);
                }
            }
            HttpEvent::Message(text) => {
                let is_event = exchange
                    .http_response
                    .as_ref()
                    .is_some_and(HttpResponse::is_event_stream);
                let expected = exchange.request["id"].clone();
                // Only what is kept comes out of the client's own room.
                let mut room = self.room;
                let json = match room.parse(&text).inspect_err(|_| exchange.finish())? {
                    Some(json) => json,
                    None if is_request && !refused && str::from_utf8(&text).is_err() => {
                        exchange.finish();
                        return Err(Fault::NotUtf8(excerpt(&text)));
                    }
                    None if is_event => excerpt(&text).into(),
                    None => return Ok(()),
                };
                drop(text);
                // The body of a refusal need not be JSON-RPC, and its sender may not have read the id.
                if refused || !is_request && json.get("method").is_none() {
                    if json.get("jsonrpc").is_some() || json["error"]["code"].is_i64() {
                        self.keep_reply(ticket, json);
                    }
                    return Ok(());
                }
                for message in self.unbatch(json) {
                    self.admit(&message)?;
                    if message.get("method").is_some() {
                        self.keep_notification(ticket, message);
                    } else if message["id"] == expected {
                        self.keep_reply(ticket, message);
                    } else {
                        let (reply, expected) =
                            (cut_to(&message, QUOTED_WEIGHT), Some(expected.into()));
                        return Err(Fault::WrongId { reply, expected });
                    }
                }
            }
            HttpEvent::Position(position) => self.note_position(ticket, position),
            HttpEvent::End | HttpEvent::Failed(_) if exchange.is_finished() => {}
            HttpEvent::End => {
                exchange.finish();
                if is_request && !refused {
                    let content_type = exchange.response_header("content-type");
                    let content_type = content_type.unwrap_or("no Content-Type").to_owned();
                    return Err(Fault::NoReplyInBody { content_type });
                }
            }
            HttpEvent::Failed(fault) => {
                exchange.finish();
                return Err(fault);
            }
        }
        Ok(())
    }

    /// Counts a message and checks its shape. A legacy server's own request is answered here.
    fn admit(&mut self, message: &Value) -> Result<(), Fault> {
        self.budget.messages += 1;
        if self.budget.messages > MAX_MESSAGES {
            return Err(Fault::TooMany);
        }
        if let Some(reason) = flaw(message, self.era) {
            let message = cut_to(message, QUOTED_WEIGHT);
            return Err(Fault::Malformed { message, reason });
        }
        if message.get("method").is_some()
            && (!self.leaves_questions || message["method"] == "ping")
            && self.budget.answers < MAX_ANSWERS
            && let Some(answer) = answer_to(message)
        {
            self.budget.answers += 1;
            self.send_answer(&answer);
        }
        Ok(())
    }

    /// On stdio every request shares one stream, so a notification has to say whose it is.
    fn owner_of(&self, notification: &Value) -> Option<Ticket> {
        let params = &notification["params"];
        let latest = |test: &dyn Fn(&Exchange) -> bool| {
            let mut all = self.exchanges.iter();
            all.rfind(|(_, sent)| test(sent)).map(|(ticket, _)| *ticket)
        };
        let same = |ours: &Value, theirs: &Value| !ours.is_null() && ours == theirs;
        let request_scoped = matches!(
            notification["method"].as_str(),
            Some("notifications/progress" | "notifications/message")
        );
        latest(&|sent| {
            same(&sent.request["id"], &params["_meta"][SUBSCRIPTION_KEY])
                || same(
                    &sent.request["params"]["_meta"]["progressToken"],
                    &params["progressToken"],
                )
        })
        .or_else(|| {
            latest(&|sent| {
                !sent.is_finished()
                    && (sent.method() == Some("subscriptions/listen")) != request_scoped
            })
        })
        .or_else(|| latest(&|_| true))
    }

    fn keep_notification(&mut self, ticket: Ticket, notification: Value) {
        let weight = weight(&notification);
        self.budget.notification_weight += weight;
        if self.budget.notification_weight <= KEPT_NOTIFICATION_WEIGHT
            && self.room.take(weight).is_ok()
            && let Some(exchange) = self.exchanges.get_mut(&ticket)
        {
            exchange.notifications.push(notification);
        }
    }

    fn keep_reply(&mut self, ticket: Ticket, reply: Value) {
        let Some(exchange) = self.exchanges.get_mut(&ticket) else {
            return;
        };
        self.room.0 = self.room.0.saturating_sub(weight(&reply));
        if exchange.method() == Some("initialize") {
            self.version = reply["result"]["protocolVersion"]
                .as_str()
                .map(str::to_owned);
        }
        exchange.reply = Some(reply);
        exchange.finish();
    }
}

/// Why a server's message is not JSON-RPC as MCP uses it.
fn flaw(message: &Value, era: Era) -> Option<&'static str> {
    if message.get(0).is_some() {
        return Some("it is a batch, which only revision 2025-03-26 has");
    }
    if !message.is_object() {
        return Some("it is not a JSON object");
    }
    if message["jsonrpc"] != "2.0" {
        return Some(r#"it lacks "jsonrpc": "2.0""#);
    }
    match (
        message.get("method"),
        message.get("result"),
        message.get("error"),
    ) {
        (Some(_), None, None) if era == Era::Modern && message.get("id").is_some() => {
            Some("it is a request, and a modern server sends only replies and notifications")
        }
        (Some(_), None, None) => None,
        (Some(_), ..) => Some("a reply has no `method`"),
        (_, None, None) => Some("it has neither `result` nor `error`"),
        (_, Some(_), Some(_)) => {
            Some("it has both `result` and `error`; leave one out, even if it is null")
        }
        (_, Some(result), _) if !result.is_object() => Some("`result` is not an object"),
        (.., Some(error)) if !error["code"].is_i64() || !error["message"].is_string() => {
            Some("`error` needs an integer `code` and a string `message`")
        }
        _ => None,
    }
}
