//! Reads what a server lists, and remembers it for calls and for Tab.

use std::mem::take;

use anyhow::{Result, bail};
use serde_json::Value;

use super::{
    session::{ReplSession, Visibility},
    view,
};
use crate::{
    client::Pages,
    diagnosis::{Finding, Severity, catalogue::HEADER_ANNOTATION, once_each, quoted, rules},
    protocol::{
        Era, List, Message, param_headers,
        size::{MB, cut_to},
    },
};

/// Enough to see a cursor come and go back.
const SHOWN_PAGES: usize = 2;

impl ReplSession<'_> {
    pub(super) async fn show_list(&mut self, list: List) {
        let mut findings = self.list(list, Visibility::Shown).await;
        // Each tool that is left out has been named already.
        findings.retain(|one| !one.is(&HEADER_ANNOTATION) || self.rejected.is_empty());
        let (errors, advice): (Vec<_>, Vec<_>) = findings
            .into_iter()
            .partition(|one| one.severity == Severity::Error);
        if let Some(Some(entries)) = self.lists.get(&list) {
            self.screen
                .show(&view::listing(list, entries, errors.is_empty()));
        }
        self.show_findings(errors);
        if !advice.is_empty() {
            let ids: Vec<_> = advice.iter().map(|one| one.id).collect();
            self.screen
                .aside(&format!("There is advice on some: {}.", ids.join(", ")));
        }
    }

    /// Follows a list to its end or to the bound. It stays `None` if not even its first page comes.
    /// Only a list that is shown is judged.
    pub(super) async fn list(&mut self, list: List, wire: Visibility) -> Vec<Finding> {
        let mut findings = Vec::new();
        // In place before the wait, so that a list that hangs is not asked for again after Ctrl-C.
        self.lists.insert(list, None);
        self.make_room();
        let (mut entries, mut pages, mut count) = (None::<Vec<Value>>, Pages::default(), 0);
        let mut request = Message::request(list.method(), Value::Null);
        let problem = loop {
            count += 1;
            let page_wire = if count > SHOWN_PAGES {
                Visibility::Hidden
            } else {
                wire
            };
            let Some(mut exchange) = self.ask(&request, page_wire).await else {
                break entries
                    .is_some()
                    .then_some("The rest was not read.".to_owned());
            };
            if wire == Visibility::Shown && exchange.result().is_some() {
                findings = once_each(findings.into_iter().chain(self.judge(&exchange)));
            }
            let Some(page) = exchange
                .reply
                .as_mut()
                .and_then(|reply| reply.get_mut("result"))
            else {
                if wire == Visibility::Shown {
                    self.show_outcome(&exchange);
                }
                break None;
            };
            let Some(Value::Array(found)) = page.get_mut(list.key()) else {
                break Some(format!("The result has no list of {}s.", list.noun()));
            };
            match &mut entries {
                Some(entries) => entries.append(found),
                None => entries = Some(take(found)),
            }
            request = match pages.after(request, &exchange) {
                Ok(Some(next)) => next,
                Ok(None) => break None,
                Err(endless) => break Some(endless.to_string()),
            };
        };
        if wire == Visibility::Shown {
            if count > SHOWN_PAGES {
                self.screen
                    .aside("Later pages were read too, and are not shown.");
            }
            problem.inspect(|problem| self.screen.show(&view::failure(problem)));
        }
        if let (List::Tools, Some(tools)) = (list, &mut entries) {
            findings.extend(rules::of_whole_list(&*tools, self.era()));
            self.reject_flawed(tools, wire);
        }
        self.lists.insert(list, entries);
        once_each(findings)
    }

    pub(super) fn known(&self, list: List) -> &[Value] {
        self.lists
            .get(&list)
            .and_then(Option::as_deref)
            .unwrap_or_default()
    }

    /// The specification has a modern HTTP client drop a tool whose headers it cannot make.
    fn reject_flawed(&mut self, tools: &mut Vec<Value>, wire: Visibility) {
        self.rejected.clear();
        if self.era() != Era::Modern || self.server.endpoint.is_none() {
            return;
        }
        tools.retain(|tool| {
            let Some(flaw) = param_headers::flaw(tool) else {
                return true;
            };
            let name = List::Tools.name(tool).unwrap_or_default();
            if wire == Visibility::Shown {
                self.screen.show(&view::failure(&format!(
                    "The tool {} is left out, since {flaw}.",
                    quoted(name)
                )));
            }
            self.rejected.insert(name.to_owned(), flaw);
            false
        });
    }

    pub(super) async fn show_entry(&mut self, lists: &[List], name: &str) -> Result<()> {
        self.reconnect().await?;
        for list in lists {
            self.list(*list, Visibility::Hidden).await;
            if let Some(entry) = list.find(name, self.known(*list)) {
                let findings = match list {
                    List::Tools => rules::of_tool(entry, self.said().revision(self.era())),
                    _ => Vec::new(),
                };
                let mut entry = cut_to(entry, MB);
                self.screen.secrets.hide_in_json(&mut entry);
                self.screen.show(&view::entry(*list, &entry));
                self.show_findings(once_each(findings));
                return Ok(());
            }
        }
        let noun = lists[0].noun();
        bail!("no {noun} `{name}` is listed\n`{noun}s` lists those that are.")
    }
}
