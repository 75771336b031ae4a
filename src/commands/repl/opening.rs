//! How a connection begins and ends, in each era.

use std::time::Duration;

use anyhow::Result;

use super::{
    session::{Event, ReplSession, Visibility},
    view,
};
use crate::{
    client::{Client, opening},
    diagnosis::{Finding, Severity, once_each, rules, transcript::tool_called},
    protocol::{Era, Exchange, Fault, List, Message, size::MB},
};

/// How long a server gets to leave by itself, or to forget a session.
const CLOSE_LIMIT: Duration = Duration::from_secs(1);

impl ReplSession<'_> {
    /// Connects anew, and shows the server introducing itself.
    pub async fn open(&mut self) -> Result<()> {
        self.lists.clear();
        (self.questions, self.introduction) = (None, None);
        self.reconnect().await?;
        if self.era == Some(Era::Legacy) || self.client.is_none() {
            return Ok(());
        }
        let had_failed = self.has_failed;
        let mut probe = self.ask(&Message::discover(), Visibility::Shown).await;
        if probe.as_ref().is_some_and(opening::invites_retry) {
            self.screen
                .aside("The server offers a version that the repl speaks, so it asks again.");
            probe = self.ask(&Message::discover(), Visibility::Shown).await;
        }
        let last = self.last.as_ref().map(|last| &last.exchange);
        let found = last.and_then(|probe| opening::era_test(probe, self.fault.as_ref()));
        if self.era.is_some() || found != Some(Era::Legacy) {
            probe.inspect(|probe| self.show_outcome(probe));
            // If the probe never reached the server, it will be made again.
            self.era = self.era.or(found);
            return Ok(());
        }
        self.screen
            .aside("That is not a modern server's answer, so the legacy handshake is next.");
        match &mut self.client {
            Some(client) => client.era = Era::Legacy,
            None => self.client = self.connect_in(Era::Legacy).await?,
        }
        if self.handshake().await {
            (self.era, self.has_failed) = (Some(Era::Legacy), had_failed);
        } else {
            self.disconnect().await;
            self.client = self.connect_in(Era::Modern).await?;
            self.screen
                .aside("Neither era opened. Requests will be modern ones.");
        }
        Ok(())
    }

    pub fn is_unreachable(&self) -> bool {
        matches!(self.fault, Some(Fault::Unreachable(_)))
    }

    /// Connects if there is no connection. There is still none if the server does not come up.
    pub(super) async fn reconnect(&mut self) -> Result<()> {
        if self.client.is_none() {
            self.client = self.connect_in(self.era()).await?;
            if self.era == Some(Era::Legacy) {
                self.handshake().await;
            }
        }
        Ok(())
    }

    async fn connect_in(&mut self, era: Era) -> Result<Option<Client>> {
        let connected = self.server.connect(era, self.timeouts).await;
        self.show_log();
        match connected.map_err(anyhow::Error::downcast::<Fault>) {
            Ok(client) => Ok(Some(client)),
            Err(Err(error)) => Err(error),
            Err(Ok(fault)) => {
                self.has_failed = true;
                self.screen.show(&view::fault(&fault, None));
                Ok(None)
            }
        }
    }

    async fn handshake(&mut self) -> bool {
        let initialize = opening::first_request(Era::Legacy, Era::Legacy.version());
        let Some(first) = self.ask(&initialize, Visibility::Shown).await else {
            return false;
        };
        self.show_outcome(&first);
        if let Some(ready) = opening::confirmation(&first)
            && let Some(ready) = self.ask(&ready, Visibility::Shown).await
        {
            self.show_outcome(&ready);
        }
        opening::agreed_version(&first).is_some()
    }

    /// The rules that a reply breaks.
    pub(super) fn judge(&self, exchange: &Exchange) -> Vec<Finding> {
        let tool =
            tool_called(exchange).and_then(|name| List::Tools.find(name, self.known(List::Tools)));
        let output = tool.and_then(|tool| rules::output(exchange, tool));
        once_each(
            rules::findings(exchange, &self.said())
                .into_iter()
                .chain(output),
        )
    }

    pub(super) fn show_findings(&self, mut findings: Vec<Finding>) {
        findings
            .iter_mut()
            .for_each(|one| one.hide(&self.screen.secrets));
        self.screen
            .show(&view::findings(&findings, self.server.audience()));
    }

    /// Says what a reply means, what is wrong with it, and what to do about a refusal.
    pub(super) fn show_outcome(&self, exchange: &Exchange) {
        let (mut record, mut findings) = (exchange.cut_to(MB), self.judge(exchange));
        findings.retain(|one| one.severity == Severity::Error);
        self.screen.secrets.hide_in_exchange(&mut record);
        self.screen
            .show(&view::outcome(&record, findings.is_empty()));
        self.show_findings(findings);
        if exchange.status() == Some(401) {
            self.screen
                .aside("To send a token, type `header Authorization: Bearer TOKEN`.");
        } else if exchange.status() == Some(404) && exchange.has_session() {
            self.screen
                .aside("If the session has ended, `era legacy` opens a new one.");
        }
    }

    /// Ends the connection as a client should: it closes stdin, or deletes its session.
    pub(super) async fn hang_up(&mut self) {
        if let Some(client) = &mut self.client {
            client.timeouts.reply = CLOSE_LIMIT;
            if let Some(ticket) = client.send_session_end() {
                let had_failed = self.has_failed;
                self.follow(ticket, String::new(), Visibility::Shown).await;
                self.has_failed = had_failed;
            } else if let Err(fault) = client.close_stdin().await
                && !matches!(fault, Fault::Silence { .. })
            {
                self.handle_event(Event::Fault(fault)).await;
            }
        }
        self.show_news();
        self.disconnect().await;
    }

    pub async fn close(&mut self) {
        self.hang_up().await;
        self.server.cluster.stop().await;
        self.show_log();
    }

    /// Tidies up after Ctrl-C has dropped a command.
    pub async fn interrupted(&mut self) {
        // The terminal has echoed `^C`.
        self.screen.show("\n");
        let last = self.last.as_ref().and_then(|last| last.exchange.method());
        if self.awaited.is_some() && last == Some("initialize") {
            self.disconnect().await;
        }
        self.cancel_awaited();
        self.screen
            .aside("Interrupted. If the server is stuck, `reload` starts afresh.");
    }
}
