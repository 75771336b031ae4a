//! The report of `diagnose`.

use serde::Serialize;

use crate::{
    diagnosis::{Diagnosis, EraReport, Finding, Severity, SignIn, Support},
    protocol::Era,
    ui::{self, findings::finding, style, text, transcript::Detail},
};

#[derive(Serialize)]
pub struct DiagnosisJson<'a> {
    eras: Vec<Era>,
    findings: &'a [Finding],
    unexamined: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [Finding],
    #[serde(skip_serializing_if = "Option::is_none")]
    authorization: Option<&'a SignIn>,
}

impl<'a> DiagnosisJson<'a> {
    pub fn of(diagnosis: &'a Diagnosis) -> Self {
        Self {
            eras: diagnosis.spoken(),
            findings: &diagnosis.findings,
            unexamined: &diagnosis.gaps,
            notes: &diagnosis.notes,
            authorization: diagnosis.sign_in.as_ref(),
        }
    }
}

pub fn diagnosis(diagnosis: &Diagnosis) -> String {
    let width = text::width();
    let mut parts = vec![diagnosis.eras.iter().map(|one| era(one, width)).collect()];
    parts.extend(diagnosis.sign_in.iter().map(|one| sign_in(one, width)));
    parts.extend(diagnosis.findings.iter().map(|one| finding(one, width)));
    parts.push(diagnosis.notes.iter().map(|one| note(one, width)).collect());
    let stderr = ui::check::stderr(&diagnosis.stderr, false, Detail::Brief, width);
    parts.push(stderr);
    let gap = |gap: &String| {
        let label = style::caution("not examined:");
        text::wrap(&format!("{label} {}", text::escape(gap)), width)
    };
    parts.push(diagnosis.gaps.iter().map(gap).collect());
    parts.push(verdict(diagnosis, width));
    ui::check::join(parts)
}

fn verdict(diagnosis: &Diagnosis, width: usize) -> String {
    let errors = diagnosis.count(Severity::Error);
    let advice = diagnosis.count(Severity::Advice);
    let (counted, pieces) = (text::count(errors, "error"), text::count(advice, "piece"));
    let is_whole = diagnosis.gaps.is_empty();
    let mut words = match (errors, advice) {
        (0, 0) if is_whole => "No mistakes found.".to_owned(),
        (0, _) if is_whole => format!("No errors, and {pieces} of advice."),
        (0, _) => "No verdict, since the server could not be examined in full.".to_owned(),
        (_, 0) => format!("{counted}."),
        _ => format!("{counted}, and {pieces} of advice."),
    };
    if diagnosis.sign_in.is_some() && diagnosis.spoken().is_empty() {
        words += " To examine the rest, give a good token with --header \"Authorization: Bearer TOKEN\".";
    }
    let mark = if errors == 0 && !is_whole {
        style::caution("?")
    } else {
        style::mark(errors == 0)
    };
    text::hang(&format!("{mark} "), &words, width)
}

fn note(note: &Finding, width: usize) -> String {
    let line = |seen: &String| {
        let lines = text::wrap(&format!("note: {}", text::escape(seen)), width);
        text::map_lines(&lines, |line| style::quiet(line))
    };
    [&note.message]
        .into_iter()
        .chain(&note.also)
        .map(line)
        .collect()
}

fn sign_in(sign_in: &SignIn, width: usize) -> String {
    let rows = [
        ("challenge", sign_in.challenge.clone().unwrap_or_default()),
        ("metadata ", sign_in.metadata.clone().unwrap_or_default()),
        ("issuers  ", sign_in.authorization_servers.join(" ")),
        ("scopes   ", sign_in.scopes.join(" ")),
    ];
    let row = |(title, words): &(&str, String)| {
        text::hang(
            &format!("{}  ", style::heading(title)),
            &text::escape(words),
            width,
        )
    };
    rows.iter()
        .filter(|(_, words)| !words.is_empty())
        .map(row)
        .collect()
}

fn era(report: &EraReport, width: usize) -> String {
    let words = match &report.support {
        Support::Spoken { version, counts } => {
            let counts = counts.iter().map(|(list, count)| {
                format!(", {}", text::count(*count, list.trim_end_matches('s')))
            });
            text::clip(&text::escape(version), 40) + &counts.collect::<String>()
        }
        Support::Unspoken(why) => style::quiet(format!("no: {}", text::escape(why))),
    };
    text::hang(&format!("{}  ", style::heading(report.era)), &words, width)
}
