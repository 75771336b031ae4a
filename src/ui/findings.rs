//! A named mistake.

use super::{style, text};
use crate::diagnosis::{Finding, Severity};

pub fn finding(finding: &Finding, width: usize) -> String {
    let label = match finding.severity {
        Severity::Error => style::bad(format!("error[{}]", finding.id)),
        Severity::Advice => style::caution(format!("advice[{}]", finding.id)),
    };
    let seen = format!("{label} {}", text::escape(&finding.message));
    let mut lines = text::wrap(&seen, width);
    for seen in &finding.also {
        lines += &text::hang("  - ", &text::escape(seen), width);
    }
    for (title, words) in [("Why", finding.why), ("Fix", &text::escape(&finding.fix))] {
        lines += &text::hang(&format!("  {}  ", style::heading(title)), words, width);
    }
    // Never wrapped, so that a terminal can still open it.
    if let Some(link) = &finding.spec {
        lines += &format!("  {}  {}\n", style::heading("See"), style::quiet(link));
    }
    lines
}
