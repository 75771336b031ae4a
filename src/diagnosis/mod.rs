//! Names mistakes. [`probe`] talks to a server; everything else is a pure rule over what was said.
//!
//! - [`catalogue`] has each mistake's reason, fix and section of the specification.
//! - [`faults`] names what broke the conversation, and [`rules`] what one exchange gets wrong.
//! - `purposes` and `authorization` judge the answers to the probe's own questions.
//! - [`Survey::diagnosis`] applies them all, for `workbook diagnose`.

mod authorization;
pub mod catalogue;
mod challenge;
pub mod crashes;
pub mod faults;
mod flaws;
mod hosts;
pub mod probe;
mod purposes;
mod record;
mod refusals;
pub mod replies;
pub mod rules;
mod schemas;
mod shapes;
mod survey;
mod tools;
pub mod transcript;

use indexmap::{IndexMap, IndexSet, map::Entry};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::catalogue::When;
pub use self::{
    authorization::SignIn,
    survey::{Diagnosis, EraReport, Support, Survey},
};
use crate::{
    program::{Language, Launch},
    protocol::Era,
    wire::Secrets,
};

/// How many places of one mistake a finding lists.
const MAX_LISTED: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Advice,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub id: &'static str,
    pub severity: Severity,
    /// What was seen.
    pub message: String,
    /// Where else it was seen.
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    pub also: IndexSet<String>,
    /// Why a real host breaks on it.
    pub why: &'static str,
    pub fix: String,
    /// The address of a section of the specification.
    pub spec: Option<String>,
    /// Where in the reply the mistake is, as keys. An entry of a list is keyed by its name.
    #[serde(skip)]
    pub places: Vec<Vec<String>>,
    /// Advice that is worth a line at most.
    #[serde(skip)]
    is_minor: bool,
    /// Each place has to be mended by itself, so each is listed.
    #[serde(skip)]
    is_one_of_many: bool,
    #[serde(skip)]
    era: Era,
    /// What [`Finding::addressed_to`] may still add to the fix.
    #[serde(skip)]
    additions: &'static [(When, &'static str)],
}

/// The program that advice is for.
#[derive(Debug, Clone, Copy)]
pub struct Audience {
    pub language: Language,
    pub may_use_sdk: bool,
    pub is_http: bool,
}

impl Audience {
    /// Someone's own server: a command on stdio, or with `None` a URL.
    pub fn of(launch: Option<&Launch>) -> Self {
        Self {
            language: launch.map_or(Language::Unknown, |launch| launch.language),
            may_use_sdk: true,
            is_http: launch.is_none(),
        }
    }
}

impl catalogue::Mistake {
    pub fn seen(&self, era: Era, message: impl Into<String>) -> Finding {
        Finding {
            id: self.id,
            severity: self.severity,
            message: message.into(),
            why: self.why,
            fix: self.fix.to_owned(),
            spec: self.link(era),
            also: IndexSet::new(),
            places: Vec::new(),
            is_minor: false,
            is_one_of_many: false,
            era,
            additions: self.additions,
        }
    }
}

impl Finding {
    pub fn is(&self, mistake: &catalogue::Mistake) -> bool {
        self.id == mistake.id
    }

    pub fn at<'a>(mut self, place: impl IntoIterator<Item = &'a str>) -> Self {
        self.places
            .push(place.into_iter().map(str::to_owned).collect());
        self
    }

    /// Completes the fix with what applies to this program.
    pub fn addressed_to(mut self, audience: Audience) -> Self {
        let is = |language| audience.language == language;
        for (when, addition) in std::mem::take(&mut self.additions) {
            let applies = match when {
                When::Modern => self.era == Era::Modern,
                When::Legacy => self.era == Era::Legacy,
                When::Http => audience.is_http,
                When::Rust => is(Language::Rust),
                When::Python => is(Language::Python),
                When::Node => is(Language::Node),
                When::Rmcp => is(Language::Rust) && audience.may_use_sdk,
                When::FastMcp => is(Language::Python) && audience.may_use_sdk,
            };
            if applies {
                self.fix = format!("{} {addition}", self.fix);
            }
        }
        self
    }

    /// For a form of the mistake that the catalogue's fix would not mend.
    pub fn with_fix(mut self, fix: &str) -> Self {
        (self.fix, self.additions) = (fix.to_owned(), &[]);
        self
    }

    pub fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    fn one_of_many(self) -> Self {
        Self {
            is_one_of_many: true,
            ..self
        }
    }

    /// For a form of the mistake that has a section of its own in the specification.
    fn citing(self, section: &str) -> Self {
        Self {
            spec: Some(catalogue::address(self.era, section)),
            ..self
        }
    }

    pub fn hide(&mut self, secrets: &Secrets) {
        let quotes = self.places.iter_mut().flatten().chain([&mut self.message]);
        quotes.for_each(|quote| secrets.hide_in_text(quote));
        self.also = self.also.iter().map(|seen| secrets.hide(seen)).collect();
    }

    fn absorb(&mut self, other: Self) {
        for seen in [other.message].into_iter().chain(other.also) {
            if seen == self.message || self.also.contains(&seen) {
                continue;
            }
            if self.also.len() + 1 >= MAX_LISTED {
                self.also
                    .insert(format!("There are more than these {MAX_LISTED}."));
                return;
            }
            self.also.insert(seen);
        }
    }
}

/// Errors first, and one finding for each mistake.
pub fn once_each(findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
    let mut named = IndexMap::<_, Finding>::new();
    for finding in findings {
        match named.entry((finding.id, finding.is_minor)) {
            Entry::Vacant(entry) => drop(entry.insert(finding)),
            Entry::Occupied(mut first) if finding.severity < first.get().severity => {
                drop(first.insert(finding))
            }
            Entry::Occupied(mut first) => {
                if finding.is_one_of_many && finding.severity == first.get().severity {
                    first.get_mut().absorb(finding);
                }
            }
        }
    }
    let mut findings: Vec<_> = named.into_values().collect();
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// Someone else's text, short enough for a sentence.
pub fn quoted(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().take(70).collect();
    if words.is_empty() {
        return format!("`{:?}`", shortened(text, 8));
    }
    format!("`{}`", shortened(&words.join(" "), 70))
}

/// At most `longest` characters, and an ellipsis if there were more. It ends on a whole word if it can.
pub fn shortened(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => {
            let near_space = text[..end].rfind(' ').filter(|space| end - space < 16);
            format!("{}…", &text[..near_space.unwrap_or(end)])
        }
        None => text.to_owned(),
    }
}

/// [`quoted`], for a value of any type.
pub fn shown(value: &Value) -> String {
    quoted(&crate::protocol::as_text(value))
}
