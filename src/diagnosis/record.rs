//! What one conversation of the probe showed.

use std::{collections::HashMap, time::Duration};

use super::{
    EraReport, Finding, Support,
    catalogue::*,
    faults, once_each,
    purposes::Purpose,
    rules, schemas, shown,
    transcript::{LISTS, Transcript, answer, is_turned_away, refusal, subject},
};
use crate::{
    client::opening,
    protocol::{Era, Exchange, Fault, items},
    wire::{Secrets, Ticket},
};

/// Of one kind.
const MAX_GAPS: usize = 20;

#[derive(Default)]
pub struct ProbeRecord {
    pub era: Era,
    /// The first is the opening.
    pub exchanges: Vec<Exchange>,
    pub faults: Vec<RecordedFault>,
    pub purposes: HashMap<Ticket, Purpose>,
    /// The first that was asked for a token, with nothing hidden.
    pub challenged: Option<Exchange>,
    /// How long the process was seen to outlive its stdin.
    pub lingered: Option<Duration>,
    pub gaps: Vec<String>,
    pub stderr: String,
    /// From the whole replies, which are too large to keep.
    pub findings: Vec<Finding>,
    counts: Vec<(&'static str, usize)>,
}

/// A fault, and the exchange that was under way.
pub struct RecordedFault {
    pub fault: Fault,
    pub ticket: Ticket,
}

impl ProbeRecord {
    /// Whether the server took up this era.
    pub fn is_open(&self) -> bool {
        self.version().is_some()
    }

    fn version(&self) -> Option<&str> {
        opening::agreed_version(self.exchanges.first()?)
    }

    pub fn opening_fault(&self) -> Option<&Fault> {
        let last = self.faults.iter().rfind(|recorded| recorded.ticket == 0);
        last.map(|recorded| &recorded.fault)
    }

    /// The versions that the server named in answer to the opening.
    pub fn offered(&self) -> Vec<&str> {
        let reply = self.exchanges[0].reply.iter();
        let lists = reply.flat_map(|reply| {
            [
                &reply["result"]["supportedVersions"],
                &reply["error"]["data"]["supported"],
            ]
        });
        lists
            .flat_map(items)
            .filter_map(|one| one.as_str())
            .collect()
    }

    pub fn exited(&self) -> bool {
        self.faults
            .iter()
            .any(|recorded| matches!(recorded.fault, Fault::Exited { .. }))
    }

    fn name(&self, recorded: &RecordedFault) -> Option<Finding> {
        let (sent, fault) = (&self.exchanges[recorded.ticket], &recorded.fault);
        match fault {
            // It was there a moment ago, so this is the server's doing and not the address's.
            Fault::Unreachable(_) | Fault::BrokenBody(_) if self.is_open() => {
                Some(NO_REPLY.seen(self.era, format!("{} got no reply. {fault}", subject(sent))))
            }
            Fault::TooLarge => {
                let seen = format!("{} got no reply that could be read. {fault}", subject(sent));
                Some(OVERSIZED_REPLY.seen(self.era, seen))
            }
            Fault::RepeatedCursor(_) => Some(ENDLESS_LIST.seen(self.era, fault.to_string())),
            _ => faults::name(fault, self.era, Some(sent)),
        }
    }

    pub fn named_faults(&self) -> Vec<Finding> {
        // Where the stray output was the reply, or a response never ends, silence follows from it.
        let is_consequence = |place: usize, recorded: &RecordedFault| {
            let sent = &self.exchanges[recorded.ticket];
            let was_garbled = self.faults[..place].last().is_some_and(|before| {
                let names_id = |text: String| text.contains(&sent.request["id"].to_string());
                before.ticket == recorded.ticket && before.fault.evidence().is_some_and(names_id)
            });
            matches!(recorded.fault, Fault::Silence { .. })
                && (was_garbled || sent.is_notification() && sent.status().is_some())
        };
        self.faults
            .iter()
            .enumerate()
            .filter(|(place, recorded)| !is_consequence(*place, recorded))
            .filter_map(|(_, recorded)| self.name(recorded))
            .collect()
    }

    /// The rules read the exact replies: a name with a part hidden would break one of them.
    pub fn judge(&mut self, transcript: &Transcript, secrets: &Secrets) {
        let count = |list| Some((list, transcript.listed(list)?.len()));
        self.counts = LISTS.into_iter().filter_map(count).collect();
        let each = transcript.0.iter().enumerate().flat_map(|(ticket, sent)| {
            let mut findings = rules::findings(sent, transcript);
            let purpose = self.purposes.get(&ticket);
            if let Some(closer) = purpose.and_then(|purpose| purpose.judge(sent, transcript)) {
                // One refusal is wrong only once.
                findings.retain(|one| !(one.is(&WRONG_REFUSAL) && closer.is(&WRONG_REFUSAL)));
                findings.push(closer);
            }
            findings
        });
        let tools = transcript.listed("tools").unwrap_or_default();
        let whole = rules::of_whole_list(tools.iter().copied(), self.era);
        let lingered = self.lingered.map(|limit| faults::lingered(limit, self.era));
        self.findings = once_each(each.chain(whole).chain(lingered));
        self.findings.iter_mut().for_each(|one| one.hide(secrets));
        let unjudged = tools.into_iter().filter_map(schemas::unexamined);
        self.gaps
            .extend(unjudged.take(MAX_GAPS).map(|gap| secrets.hide(&gap)));
        let is_challenge = |sent: &&&Exchange| {
            sent.status() == Some(401)
                || is_turned_away(sent) && sent.response_header("www-authenticate").is_some()
        };
        self.challenged = transcript
            .0
            .iter()
            .find(is_challenge)
            .map(|sent| sent.cut_to(100_000));
    }

    pub fn unexamined(&self) -> Vec<String> {
        // A legacy server may meet the modern probe in any way, but we must have read how.
        let matters =
            |fault: &Fault| self.is_open() || self.era == Era::Legacy || fault.is_oversized();
        let unnamed = self
            .faults
            .iter()
            .filter(|recorded| matters(&recorded.fault) && self.name(recorded).is_none())
            .map(|recorded| {
                format!(
                    "{}: {}",
                    subject(&self.exchanges[recorded.ticket]),
                    recorded.fault
                )
            });
        let turned_away = self.exchanges.iter().filter(|sent| is_turned_away(sent));
        let turned_away = turned_away.filter_map(|sent| {
            let why = match sent.status()? {
                429 => "it limits how often it is asked",
                _ => "it wants credentials, or refused those that it got",
            };
            Some(format!(
                "The server answered {} to {}: {why}.",
                sent.status()?,
                subject(sent)
            ))
        });
        unnamed
            .chain(turned_away.take(MAX_GAPS))
            .chain(self.gaps.iter().cloned())
            .collect()
    }

    pub fn report(&self) -> EraReport {
        let (opening, offered) = (&self.exchanges[0], self.offered());
        let got = |what: &str| Support::Unspoken(format!("{} got {what}", subject(opening)));
        let support = match (self.version(), self.opening_fault()) {
            (Some(version), _) => Support::Spoken {
                version: version.to_owned(),
                counts: self.counts.clone(),
            },
            _ if self.era == Era::Modern && !offered.is_empty() => got(&format!(
                "an offer of only {}",
                shown(&offered.join(", ").into())
            )),
            _ if opening.result().is_some() => got("a result that offers no version of this era"),
            (_, Some(Fault::Silence { .. } | Fault::Exited { .. })) => got("no reply"),
            (_, Some(_)) if opening.reply.is_none() => got("no reply that could be read"),
            _ if is_turned_away(opening) => got(&answer(opening).unwrap_or_default()),
            _ => got(&refusal(opening)),
        };
        EraReport {
            era: self.era,
            support,
        }
    }
}
