//! A broken wire or a dead server is shown, and survived.

use super::{session::ReplSession, view};
use crate::{
    diagnosis::{crashes::Exception, faults},
    protocol::Fault,
};

/// From one command to the next.
const SHOWN_FAULTS: usize = 40;
const MAX_FAULTS: usize = 1000;

impl ReplSession<'_> {
    pub(super) async fn record_fault(&mut self, fault: Fault) {
        let awaited = self.awaited_exchange();
        let finding = faults::name(&fault, self.era(), awaited);
        let finding = finding.map(|one| one.addressed_to(self.server.audience()));
        // A banner or a log line on stdout need not stop the reply from coming.
        if awaited.is_some_and(|awaited| !faults::is_passing_noise(&fault, awaited)) {
            self.fault.get_or_insert(fault.clone());
        }
        self.tally.faults += 1;
        let is_fatal = self.tally.faults > MAX_FAULTS
            || matches!(
                fault,
                Fault::Exited { .. } | Fault::TooLarge | Fault::TooMany | Fault::Unterminated(_)
            );
        if matches!(fault, Fault::Unreachable(_) | Fault::BrokenBody(_))
            && let Some(status) = self.server.cluster.just_ended().await
        {
            return self.report_exit(&status).await;
        }
        if is_fatal {
            self.disconnect().await;
        }
        if is_fatal || self.tally.faults <= SHOWN_FAULTS {
            let is_noise = matches!(fault, Fault::Noise(_));
            self.screen.show(&match &fault {
                // The lines after the first come as faults of their own.
                Fault::Noise(lines) => {
                    let first = lines.lines().next().unwrap_or_default();
                    view::printed("stdout", &format!("{first}\n"))
                }
                Fault::Malformed { message, .. }
                | Fault::WrongId { reply: message, .. }
                | Fault::AnsweredNotification { reply: message, .. } => view::received(message),
                Fault::NotUtf8(text) if self.server.endpoint.is_some() => {
                    view::printed("body", text)
                }
                _ => view::printed("stdout", &fault.evidence().unwrap_or_default()),
            });
            if !(is_noise && self.tally.is_noise_explained) {
                // With its stderr on the screen, a crash needs no guess at its cause.
                let finding = finding.filter(|_| !matches!(fault, Fault::Exited { .. }));
                self.screen.show(&view::fault(&fault, finding.as_ref()));
            }
            self.tally.is_noise_explained |= is_noise;
        }
        if is_fatal {
            self.announce_restart();
        } else if matches!(fault, Fault::Silence { .. }) {
            self.cancel_awaited();
        } else if fault.is_oversized() {
            self.watched.clear();
        }
    }

    pub(super) async fn report_exit(&mut self, status: &str) {
        self.server.cluster.stop().await;
        self.disconnect().await;
        self.screen
            .show(&view::failure(&format!("The server ended ({status}).")));
        self.announce_restart();
    }

    fn announce_restart(&self) {
        if let Some(exception) = Exception::find(&self.shown_log.take_lines()) {
            self.screen
                .show(&view::failure(&exception.finding(self.era()).message));
        }
        // During the probe it is the fallback that comes next.
        if self.era.is_some() || self.awaited.is_none() {
            self.screen.aside("The next request starts afresh.");
        }
    }
}
