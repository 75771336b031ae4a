//! Sends, waits, and shows the wire as it happens.

use std::{
    collections::{HashMap, HashSet},
    future::pending,
    time::Duration,
};

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use super::{questions::Questions, screen::ReplOutput, server::ReplServer, view};
use crate::{
    client::{Client, Timeouts},
    diagnosis::{rules, transcript::Transcript},
    program::Log,
    protocol::{
        Era, Exchange, Fault, HttpRequest, List, Message,
        size::{MB, weight},
    },
    wire::{Endpoint, Ticket},
};

/// How often the server's stderr is looked at.
const LOG_INTERVAL: Duration = Duration::from_millis(100);
/// How long the rest of a garbled reply gets, so that it is not taken for the next one.
const GARBLE_LIMIT: Duration = Duration::from_millis(200);
/// From one command to the next.
const SHOWN_NOTIFICATIONS: usize = 200;

#[derive(Default)]
pub struct ReplSession<'a> {
    pub screen: ReplOutput,
    /// Whether the wire has ever broken.
    pub has_failed: bool,
    pub(super) server: ReplServer<'a>,
    pub(super) timeouts: Timeouts,
    /// `None` until the server has shown which it speaks.
    pub(super) era: Option<Era>,
    /// `None` after a crash, until the next command.
    pub(super) client: Option<Client>,
    /// `None` for a list that failed, which is then asked for only by a command.
    pub(super) lists: HashMap<List, Option<Vec<Value>>>,
    /// The tools that are left out of the list, each with the reason.
    pub(super) rejected: HashMap<String, String>,
    /// The exchange in which the server declared its revision and capabilities.
    pub(super) introduction: Option<Exchange>,
    pub(super) questions: Option<Questions>,
    pub(super) last: Option<LastExchange>,
    pub(super) awaited: Option<Ticket>,
    /// What broke the last wait.
    pub(super) fault: Option<Fault>,
    /// The exchanges whose replies are still to be shown.
    pub(super) watched: Vec<Watched>,
    pub(super) tally: ShownCounts,
    /// What has been shown of the logs, in which a crash may have left its traceback.
    pub(super) shown_log: Log,
}

/// The last exchange that was shown, with what `curl` needs to repeat it.
pub struct LastExchange {
    ticket: Ticket,
    pub exchange: Exchange,
    /// With nothing hidden.
    pub request: Option<HttpRequest>,
    pub body: String,
    pub endpoint: Option<Endpoint>,
}

pub struct Watched {
    ticket: Ticket,
    is_head_shown: bool,
}

#[derive(Default)]
pub struct ShownCounts {
    notifications: usize,
    pub faults: usize,
    pub is_noise_explained: bool,
    /// The mistakes that notifications have made.
    explained: HashSet<&'static str>,
}

pub enum Event {
    News,
    Fault(Fault),
    Ended(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Shown,
    /// With the `_meta` that the repl always adds folded away.
    Folded,
    Hidden,
}

impl<'a> ReplSession<'a> {
    pub fn new(
        server: ReplServer<'a>,
        screen: ReplOutput,
        era: Option<Era>,
        timeouts: Timeouts,
    ) -> Self {
        Self {
            screen,
            server,
            timeouts,
            era,
            ..Self::default()
        }
    }

    /// What the server has said about itself.
    pub(super) fn said(&self) -> Transcript<'_> {
        Transcript(self.introduction.iter().collect())
    }

    pub fn era(&self) -> Era {
        self.era.unwrap_or_default()
    }

    /// `None` if there is no connection, or the wire broke. Either has been shown.
    pub(super) async fn ask(&mut self, message: &Message, wire: Visibility) -> Option<Exchange> {
        let client = self.client.as_mut()?;
        let ticket = client.send(message);
        let body = client[ticket].request.to_string();
        self.follow(ticket, body, wire).await
    }

    /// Shows a request that has been sent, and waits for the end of its exchange.
    pub(super) async fn follow(
        &mut self,
        ticket: Ticket,
        body: String,
        wire: Visibility,
    ) -> Option<Exchange> {
        let client = self.client.as_mut()?;
        client.renew_budget();
        let limit = client.time_limit();
        if wire != Visibility::Hidden {
            self.last = Some(LastExchange {
                ticket,
                exchange: client.record(ticket),
                request: client[ticket].http_request.clone(),
                body,
                endpoint: self.server.endpoint.clone(),
            });
            self.watch(ticket, wire);
        }
        (self.awaited, self.fault) = (Some(ticket), None);
        let mut exchange = self.wait(ticket, limit).await;
        self.awaited = None;
        if let Some(exchange) = &mut exchange {
            // The rules have to see a header of the user's own that replaced one of ours.
            self.server
                .endpoint
                .iter()
                .for_each(|endpoint| endpoint.show_headers_in(exchange));
            if matches!(exchange.method(), Some("server/discover" | "initialize"))
                && exchange.result().is_some()
            {
                self.introduction = Some(exchange.cut_to(MB));
            }
        }
        self.has_failed |= exchange.is_none() && wire != Visibility::Hidden;
        // What it printed before it replied is then in the log.
        tokio::task::yield_now().await;
        self.show_log();
        exchange
    }

    fn watch(&mut self, ticket: Ticket, wire: Visibility) {
        let Some(client) = &self.client else {
            return;
        };
        let mut exchange = client.record(ticket);
        if wire == Visibility::Folded && exchange.era == Era::Modern {
            exchange.request["params"]["_meta"] = Message::routine_meta();
        }
        self.screen.show(&view::sent(&exchange));
        self.watched.push(Watched {
            ticket,
            is_head_shown: false,
        });
    }

    async fn wait(&mut self, ticket: Ticket, limit: Duration) -> Option<Exchange> {
        let mut deadline = Instant::now() + limit;
        let notified = self.tally.notifications;
        loop {
            let client = self.client.as_mut()?;
            let exchange = &client[ticket];
            // It is answered only when it ends. Its notifications show at the prompt.
            let is_listening = exchange.method() == Some("subscriptions/listen")
                && self.tally.notifications > notified;
            if exchange.is_finished() || is_listening {
                return self.fault.is_none().then(|| client.take_whole(ticket));
            }
            let Ok(event) = timeout_at(deadline, self.next_event()).await else {
                if self.fault.is_none() {
                    let client = self.client.as_ref()?;
                    let silence = client.silence(ticket, &self.awaiting(), limit);
                    self.handle_event(Event::Fault(silence)).await;
                }
                return None;
            };
            self.handle_event(event).await;
            if self.fault.is_some() {
                deadline = deadline.min(Instant::now() + GARBLE_LIMIT);
            }
        }
    }

    /// Lets go of what the last command or Tab took in.
    pub(super) fn make_room(&mut self) {
        self.show_news();
        let entries = self.lists.values().flatten().flatten();
        if let Some(client) = &mut self.client {
            client.forget_finished();
            client.renew_room(entries.map(weight).sum());
        }
    }

    pub(super) fn awaited_exchange(&self) -> Option<&Exchange> {
        Some(&self.client.as_ref()?[self.awaited?])
    }

    fn awaiting(&self) -> String {
        self.awaited_exchange()
            .map_or("its input did".to_owned(), Exchange::awaited)
    }

    /// Safe to cancel.
    pub async fn next_event(&mut self) -> Event {
        let awaiting = self.awaiting();
        let received = async {
            match &mut self.client {
                Some(client) => client.receive(&awaiting).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            received = received => received.map_or_else(Event::Fault, |()| Event::News),
            status = self.server.cluster.ended() => Event::Ended(status),
            () = sleep(LOG_INTERVAL) => Event::News,
        }
    }

    pub async fn handle_event(&mut self, event: Event) {
        self.show_news();
        match event {
            Event::News => {}
            Event::Fault(fault) => self.record_fault(fault).await,
            Event::Ended(status) => self.report_exit(&status).await,
        }
    }

    pub(super) fn show_log(&self) {
        for (place, log) in self.server.logs.iter().enumerate() {
            let stream = match (&self.server.endpoint, self.server.logs.len()) {
                (None, _) => "stderr".to_owned(),
                (Some(_), 1) => "server".to_owned(),
                (Some(_), _) => format!("replica {}", place + 1),
            };
            let lines = log.take_lines();
            self.shown_log.append(lines.as_bytes());
            self.screen.show(&view::printed(&stream, &lines));
        }
    }

    pub(super) fn show_news(&mut self) {
        self.show_log();
        let Some(client) = &mut self.client else {
            return;
        };
        for watched in &mut self.watched {
            if client[watched.ticket].status().is_some() && !watched.is_head_shown {
                watched.is_head_shown = true;
                self.screen
                    .show(&view::response(&client.record(watched.ticket)));
            }
        }
        let notifications = client.take_notifications();
        let request = self
            .awaited
            .map_or(&Value::Null, |ticket| &client[ticket].request);
        let (era, said) = (client.era, Transcript(self.introduction.iter().collect()));
        for notification in notifications {
            let method = notification["method"].as_str().unwrap_or_default();
            if method.ends_with("list_changed") {
                self.lists.clear();
            }
            self.tally.notifications += 1;
            if self.tally.notifications <= SHOWN_NOTIFICATIONS {
                self.screen.show(&view::server_message(&notification));
                let mut findings = rules::of_notification(&notification, request, era, &said);
                findings.retain(|one| self.tally.explained.insert(one.id));
                self.screen
                    .show(&view::findings(&findings, self.server.audience()));
            } else if self.tally.notifications == SHOWN_NOTIFICATIONS + 1 {
                self.screen
                    .aside("Further notifications are not shown until the next command.");
            }
        }
        self.watched.retain(|watched| {
            if !client[watched.ticket].is_finished() {
                return true;
            }
            let record = client.record(watched.ticket);
            self.screen.show(&view::reply(&record));
            if let Some(last) = &mut self.last
                && last.ticket == watched.ticket
            {
                last.exchange = record;
            }
            false
        });
    }

    pub(super) fn cancel_awaited(&mut self) {
        let (Some(ticket), Some(client)) = (self.awaited.take(), &mut self.client) else {
            return;
        };
        // Nothing may come before the handshake, and the handshake may not be cancelled.
        let method = client[ticket].method();
        if matches!(method, Some("server/discover" | "initialize")) {
            return;
        }
        let notice = client.next_ticket();
        client.cancel(ticket);
        if client.next_ticket() > notice {
            self.watch(notice, Visibility::Shown);
        } else if client.is_http() {
            self.screen.aside("Closed the stream, which cancels it.");
        }
    }

    /// On stdio this stops the server. Its last words are shown.
    pub(super) async fn disconnect(&mut self) {
        if let Some(mut client) = self.client.take() {
            client.stop().await;
        }
        self.watched.clear();
        self.server.logs.iter().for_each(|log| log.end_line());
        self.show_log();
    }
}
