//! One step of a check as a diagram, with the messages that it failed on marked.

use anyhow::Result;
use serde::Serialize;

use super::{
    diagram::{Diagram, Lane, TimedArrow},
    markup::Markup,
    messages, templates,
};
use crate::{
    check::{FailedStep, Failure, Outcome, StepRecord},
    course::{Lesson, script::ProgramKind},
    explain::Conversation,
    protocol::{Exchange, Party},
    ui::{text, transcript},
};

/// From the start of a step and from its end. A marked call is drawn wherever it is.
const FIRST_CALLS: usize = 20;
const LAST_CALLS: usize = 6;
/// The parts of a client's view that are about its messages, and not about what it printed.
const SENT_BY_CLIENT: [&str; 4] = ["requests", "calls", "model", "received"];

#[derive(Serialize)]
pub struct StepTraffic {
    diagram: Diagram,
    /// How many calls are not drawn.
    left_out: usize,
    /// Whether it begins with a race in the step before.
    has_earlier_calls: bool,
    /// A stdio server writes down only what it reads.
    lacks_replies: bool,
    /// Whether an arrow has what the program wrote in the place of a reply.
    has_stray_output: bool,
    arguments: String,
    stdout: Markup,
    is_stdout_marked: bool,
}

pub fn draw(lesson: &Lesson, outcome: &Outcome, place: usize) -> Result<Option<String>> {
    #[derive(Serialize)]
    struct StepData {
        traffic: StepTraffic,
    }
    let draw = |record| {
        let traffic = StepTraffic::of(lesson, record, None);
        templates::render("step.html", &StepData { traffic })
    };
    outcome.steps.get(place).map(draw).transpose()
}

impl StepTraffic {
    /// With a failure comes the part of the conversation that explains it.
    pub fn of(
        lesson: &Lesson,
        record: &StepRecord,
        failure: Option<(&FailedStep, &Conversation)>,
    ) -> Self {
        let is_client = lesson.script.program == ProgramKind::Client;
        let is_stdout_marked = failure.is_some_and(|(failed, _)| {
            is_client
                && !failed.mismatches.is_empty()
                && !SENT_BY_CLIENT.iter().any(|key| failed.differs_at(&[key]))
        });
        let relevant = failure
            .map(|(_, relevant)| relevant)
            .filter(|_| !is_stdout_marked);
        let is_among = |all: &[Exchange], sent: &Exchange| {
            all.iter()
                .any(|one| one.started_ms == sent.started_ms && one.request == sent.request)
        };
        let is_marked = |sent: &Exchange| {
            relevant
                .is_some_and(|said| is_among(&said.exchanges, sent) || is_among(&said.beside, sent))
        };

        let mut exchanges: Vec<_> = record.exchanges.iter().chain(&record.beside).collect();
        let rivals = relevant.into_iter().flat_map(|said| &said.overlapping);
        exchanges.extend(rivals.filter(|sent| !is_among(&record.exchanges, sent)));
        let has_earlier_calls = exchanges.len() > record.exchanges.len() + record.beside.len();
        exchanges.sort_by(|a, b| a.started_ms.total_cmp(&b.started_ms));
        let is_kept = |place: usize, all: usize| place < FIRST_CALLS || place + LAST_CALLS >= all;
        let (mut arrows, mut left_out) = (Vec::new(), 0);
        let mut stray = failure.and_then(|(failed, _)| match &failed.outcome.failure {
            Some(Failure::Wire(fault)) => messages::stray_arrow(fault),
            _ => None,
        });
        let last_marked = exchanges.iter().rposition(|sent| is_marked(sent));
        let has_stray_output = stray.is_some() && last_marked.is_some();
        for (call, sent) in exchanges.iter().enumerate() {
            let is_rival = relevant.is_some_and(|said| is_among(&said.overlapping, sent));
            if !is_kept(call, exchanges.len()) && !is_marked(sent) && !is_rival {
                left_out += 1;
                continue;
            }
            let stray = stray.take_if(|_| last_marked == Some(call));
            let awaits_reply = !is_client && is_marked(sent) && stray.is_none();
            let mut own = messages::arrows(sent, call, lanes(sent), awaits_reply);
            let [to, from] = lanes(sent);
            own.extend(stray.map(|arrow| TimedArrow {
                at_ms: f64::MAX,
                call,
                from,
                to,
                arrow,
            }));
            // The mistake is in what the learner's program sent.
            let faulted = match sent.sender() {
                Some(Party::Exercise) => 0,
                _ => own.len() - 1,
            };
            own[faulted].arrow.is_marked = is_marked(sent);
            arrows.extend(own);
        }
        for (place, sent) in record.model_requests.iter().enumerate() {
            let is_marked = relevant.is_some_and(|said| {
                !said.model_requests.is_empty() && said.earlier_model_requests == place
            });
            if !is_kept(place, record.model_requests.len()) && !is_marked {
                left_out += 1;
                continue;
            }
            let mut own = messages::model_arrows(sent, exchanges.len() + place);
            own[0].arrow.is_marked = is_marked;
            arrows.extend(own);
        }

        let lacks_replies = is_client && exchanges.iter().any(|sent| sent.verb().is_none());
        let has_replicas = exchanges.iter().any(|sent| sent.replica.is_some());
        let replicas = lesson.script.replicas.filter(|_| has_replicas).unwrap_or(0);
        let idle = (1..=replicas).map(Lane::Replica).collect();
        let (arguments, stdout) = record.run.clone().unwrap_or_default();
        let arguments: Vec<_> = arguments
            .iter()
            .map(|word| text::shell_word(word))
            .collect();
        Self {
            diagram: Diagram::of(arrows, idle, |lane| name(lane, is_client)),
            left_out,
            has_earlier_calls,
            lacks_replies,
            has_stray_output,
            arguments: arguments.join(" "),
            stdout: Markup::of_screen(&transcript::output(&stdout, 200, 200)),
            is_stdout_marked,
        }
    }
}

fn lanes(sent: &Exchange) -> [Lane; 2] {
    let lane = |party: &Party| match party {
        Party::Check => Lane::Client,
        Party::Browser => Lane::Browser,
        Party::Exercise => sent.replica.map_or(Lane::Subject, Lane::Replica),
        Party::Server(name) => Lane::Server(name.clone()),
    };
    [
        sent.sender().map_or(Lane::Client, lane),
        sent.receiver().map_or(Lane::Subject, lane),
    ]
}

fn name(lane: &Lane, is_client: bool) -> String {
    match lane {
        Lane::Client => "the client".to_owned(),
        Lane::Browser => "the browser".to_owned(),
        Lane::Model => "the model".to_owned(),
        Lane::Subject if is_client => "your client".to_owned(),
        Lane::Subject => "your server".to_owned(),
        Lane::Replica(number) => format!("replica {number}"),
        Lane::Server(name) => name.clone(),
    }
}
