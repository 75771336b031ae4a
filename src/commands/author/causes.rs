//! One mistake can break every program of every lesson. It is reported where it is first met.

use std::collections::HashSet;

use crate::{
    check::{Failure, Outcome},
    course::Problem,
};

#[derive(Default)]
pub struct ReportedCauses(HashSet<String>);

impl ReportedCauses {
    /// Leaves the problems whose causes are new.
    pub fn keep_new(&mut self, problems: &mut Vec<Problem>) {
        problems.retain(|problem| {
            let own = || format!("{problem:?}");
            self.0.insert(problem.cause.clone().unwrap_or_else(own))
        });
    }
}

/// The crate that a program names and cannot find, which is no fault of that program alone.
fn missing_crate(outcome: &Outcome) -> Option<&str> {
    let Some(Failure::Compile(failure)) = &outcome.failure else {
        return None;
    };
    failure.errors.iter().find_map(|error| {
        let code = &error.code.as_ref()?.code;
        let name = error.message.split('`').nth(1)?.split("::").next()?;
        let mut labels = error.spans.iter().filter_map(|span| span.label.as_deref());
        let says_so =
            |words: &str| words.contains("unlinked crate") || words.contains("undeclared crate");
        let is_crate = says_so(&error.message) || labels.any(says_so);
        (is_crate && ["E0432", "E0433"].contains(&code.as_str())).then_some(name)
    })
}

/// Gives the problem of a program that lacks a crate that cause.
pub fn with_cause(problem: Problem, outcome: &Outcome) -> Problem {
    let Some(name) = missing_crate(outcome) else {
        return problem;
    };
    let file = name.replace('_', "-");
    problem.caused_by(format!("no crate {name}")).help(format!(
        "there is no crate `{name}`: shared code goes in lessons/shared/{file}.rs, and a \
         published crate under [dependencies]"
    ))
}

/// What a failure has in common with those of the same program's variants.
pub fn kind_of_failure(outcome: &Outcome) -> Option<String> {
    Some(match outcome.failure.as_ref()? {
        Failure::Compile(failure) => failure.errors.first()?.message.clone(),
        _ => format!("step {}", outcome.steps.len()),
    })
}
