//! From everything that a server said when it was probed, to the verdict on it.

use indexmap::IndexSet;

use super::{
    Finding, Severity, SignIn,
    authorization::AccessVerdict,
    catalogue::*,
    crashes::Exception,
    once_each,
    record::ProbeRecord,
    transcript::{answer, is_turned_away},
};
use crate::protocol::{Era, Exchange, Fault, legacy_revision};

#[derive(Default)]
pub struct Survey {
    /// The modern one, and the legacy one.
    pub(super) conversations: Vec<ProbeRecord>,
    /// A legacy handshake that asked for a version that does not exist.
    pub(super) made_up_version: Option<ProbeRecord>,
    pub(super) access: Option<AccessVerdict>,
    pub(super) lacks_discovery: bool,
    /// It takes a made-up modern version, but not in a connection's first request.
    pub(super) checks_first_version: bool,
    /// It has only the transport of 2024-11-05.
    pub is_http_sse: bool,
}

#[derive(Debug)]
pub struct Diagnosis {
    pub eras: Vec<EraReport>,
    pub findings: Vec<Finding>,
    /// Advice that is worth a line at most.
    pub notes: Vec<Finding>,
    pub sign_in: Option<SignIn>,
    /// What could not be examined, and why.
    pub gaps: Vec<String>,
    /// What a server that stopped or hung had printed.
    pub stderr: String,
}

#[derive(Debug)]
pub struct EraReport {
    pub era: Era,
    pub support: Support,
}

#[derive(Debug)]
pub enum Support {
    Spoken {
        version: String,
        /// How many tools, resources and prompts are listed.
        counts: Vec<(&'static str, usize)>,
    },
    /// With what the opening request got.
    Unspoken(String),
}

impl Diagnosis {
    pub fn spoken(&self) -> Vec<Era> {
        let is_spoken = |report: &&EraReport| matches!(report.support, Support::Spoken { .. });
        let spoken = self.eras.iter().filter(is_spoken);
        spoken.map(|report| report.era).collect()
    }

    pub fn count(&self, severity: Severity) -> usize {
        let findings = self.findings.iter();
        findings.filter(|one| one.severity == severity).count()
    }
}

impl Survey {
    pub fn diagnosis(&self) -> Diagnosis {
        let mut findings = Vec::new();
        let mut gaps = Vec::new();
        let mut stderr = "";
        for conversation in &self.conversations {
            let named = self.faults_of(conversation);
            let has_ended = named.iter().any(|one| one.is(&EXITS_EARLY));
            if has_ended || named.iter().any(|one| one.is(&NO_REPLY)) {
                stderr = &conversation.stderr;
            }
            let crash = Exception::find(stderr).filter(|_| has_ended);
            findings.extend(crash.as_ref().map(|crash| crash.finding(conversation.era)));
            findings.extend(named.into_iter().map(|one| match crash {
                Some(_) if one.is(&EXITS_EARLY) => one.with_fix("Mend the error above."),
                _ => one,
            }));
            // A handshake that got a result is judged even if no version can be read from it.
            let has_result = conversation.exchanges[0].result().is_some();
            if conversation.is_open() || conversation.era == Era::Legacy && has_result {
                findings.extend(conversation.findings.iter().cloned());
            }
            gaps.extend(conversation.unexamined());
        }
        // The official TypeScript SDK does this on stdio, and no host changes its version midway.
        let is_late = |one: &&mut Finding| one.is(&VERSION_ECHO) && self.checks_first_version;
        for late in findings.iter_mut().filter(is_late) {
            late.message += " Only a connection's first request has its version checked.";
            (late.severity, late.is_minor) = (Severity::Advice, true);
        }
        findings.extend(self.refused_opening());
        if let Some(handshake) = &self.made_up_version {
            findings.extend(made_up_version(handshake));
            gaps.extend(handshake.unexamined());
        }
        if let Some(access) = &self.access {
            findings.extend(access.findings.iter().cloned());
            gaps.extend(access.gaps.iter().cloned());
        }
        let (notes, findings) = once_each(findings)
            .into_iter()
            .partition(|one| one.is_minor);
        Diagnosis {
            eras: self.conversations.iter().map(ProbeRecord::report).collect(),
            findings,
            notes,
            sign_in: self.access.as_ref().map(|access| access.sign_in.clone()),
            gaps: IndexSet::<String>::from_iter(gaps).into_iter().collect(),
            stderr: stderr.to_owned(),
        }
    }

    /// The server's revisions, if all of them are later than any that we speak.
    pub fn later_revisions(&self) -> Option<Vec<&str>> {
        let offered = self.conversations[0].offered();
        let is_later =
            |version: &&str| version.starts_with("20") && *version > Era::Modern.version();
        (!offered.is_empty() && offered.iter().all(is_later)).then_some(offered)
    }

    /// For a server that speaks MCP, and opens neither era.
    fn refused_opening(&self) -> Option<Finding> {
        let [modern, legacy] = [0, 1].map(|era| &self.conversations[era]);
        if modern.is_open() || legacy.is_open() || self.later_revisions().is_some() {
            return None;
        }
        if self.lacks_discovery {
            let got = answer(&modern.exchanges[0])?;
            let seen = format!(
                "The server answers a modern `tools/list`, but `server/discover` got {got}."
            );
            return Some(OPENING_REFUSED.seen(Era::Modern, seen));
        }
        let initialize = &legacy.exchanges[0];
        let words = initialize.reply.as_ref()?["error"]["message"].as_str()?;
        let has_other = legacy
            .offered()
            .into_iter()
            .any(|one| legacy_revision(one).is_some());
        let is_own_fault = has_other
            || words.to_lowercase().contains("version")
            || initialize.error_code() == Some(-32603);
        let seen = format!("`initialize` got {}.", answer(initialize)?);
        (is_own_fault && !is_turned_away(initialize))
            .then(|| OPENING_REFUSED.seen(Era::Legacy, seen))
    }

    /// The request that opened each conversation, and the fault that it met.
    pub fn openings(&self) -> impl Iterator<Item = (&Exchange, Option<&Fault>)> {
        self.conversations
            .iter()
            .map(|one| (&one.exchanges[0], one.opening_fault()))
    }

    fn faults_of(&self, conversation: &ProbeRecord) -> Vec<Finding> {
        let mut named = conversation.named_faults();
        if conversation.is_open() {
            return named;
        }
        let opening = &conversation.exchanges[0];
        // Whatever answers at that address is not trying to speak this era.
        let is_foreign = |fault: &Fault| matches!(fault, Fault::NoReplyInBody { .. });
        if self.is_http_sse {
            return Vec::new();
        }
        if conversation.opening_fault().is_some_and(is_foreign) {
            named.retain(|one| one.is(&CONTENT_TYPE));
            return named;
        }
        let legacy = self.conversations.iter().find(|one| one.era == Era::Legacy);
        let Some(legacy) = legacy.filter(|_| opening.era == Era::Modern) else {
            return named;
        };
        // A legacy server may meet the modern probe with any error, or with silence. Where the
        // same thing happens to `initialize`, it is reported from there.
        match conversation.opening_fault() {
            Some(Fault::Exited { status, .. }) if legacy.is_open() && !legacy.exited() => {
                let seen = format!(
                    "The server speaks the legacy era, but it ended ({status}) when its first \
                     request was `server/discover`."
                );
                named.retain(|one| !one.is(&EXITS_EARLY));
                named.push(DIES_ON_PROBE.seen(Era::Modern, seen));
            }
            Some(Fault::TooLarge | Fault::NotUtf8(_)) => {}
            Some(Fault::Malformed { message, .. } | Fault::WrongId { reply: message, .. })
                if message["result"].is_object() => {}
            _ if legacy.is_open() || !legacy.faults.is_empty() => named.clear(),
            _ => {}
        }
        named
    }
}

/// The rest of that handshake is judged where the version was a real one.
fn made_up_version(handshake: &ProbeRecord) -> Vec<Finding> {
    let initialize = &handshake.exchanges[0];
    if initialize.result().is_some() {
        let findings = handshake.findings.iter();
        return findings
            .filter(|one| one.is(&VERSION_ECHO) || one.is(&UNKNOWN_VERSION))
            .cloned()
            .collect();
    }
    let Some(got) = answer(initialize).filter(|_| !is_turned_away(initialize)) else {
        return handshake.named_faults();
    };
    // Only advice, since the specification both demands an offer and shows such an error.
    let seen = format!(
        "`initialize` with a version that the server lacks got {got}. It should get a result with one that the server has."
    );
    vec![
        UNUSUAL_REFUSAL
            .seen(Era::Legacy, seen)
            .citing("basic/lifecycle#version-negotiation")
            .one_of_many(),
    ]
}
