//! Runs a comparison, and draws its two eras side by side.

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;

use super::{
    diagram::{Arrow, ArrowKind, Diagram, Lane, TimedArrow},
    markup::Markup,
    messages, templates,
    verdict::draw_error,
};
use crate::{
    check,
    commands::shared::comparison::{
        Comparison, EraConversation, LocalServer, ShownRun, shown_runs,
    },
    course::script::ProgramKind,
    ui::traffic,
    workspace::Workspace,
};

#[derive(Serialize)]
struct ComparisonData {
    runs: Vec<RunData>,
}

#[derive(Serialize)]
struct RunData {
    title: String,
    eras: [EraData; 2],
    notes: Vec<NoteData>,
}

#[derive(Serialize)]
struct EraData {
    title: String,
    diagram: Diagram,
    requests: usize,
    with_session: usize,
    bytes: usize,
    worked: bool,
    answer: String,
}

#[derive(Serialize)]
struct NoteData {
    label: &'static str,
    worked: Option<bool>,
    words: String,
}

/// On a lesson's exercise, or else on the course's server.
pub async fn run(workspace: &Workspace, lesson: Option<&str>, replicas: usize) -> Result<String> {
    match compare(workspace, lesson, replicas).await {
        Ok(comparison) => {
            let runs = shown_runs(&comparison).into_iter();
            let runs = runs.map(|run| RunData::of(run, replicas)).collect();
            templates::render("comparison.html", &ComparisonData { runs })
        }
        Err(error) => draw_error(&error),
    }
}

async fn compare(
    workspace: &Workspace,
    lesson: Option<&str>,
    replicas: usize,
) -> Result<Comparison> {
    let Some(target) = lesson else {
        let server = LocalServer::of_course(workspace, &|_| {}).await?;
        return server.compare(replicas).await?;
    };
    let lesson = workspace.course().select_one(target)?;
    let id = &lesson.id;
    ensure!(
        lesson.script.program == ProgramKind::HttpServer,
        "{id} is not an HTTP server, so it has no HTTP traffic to compare"
    );
    let built = check::build_one(workspace, lesson, &|_| {}).await?;
    let programs =
        built.map_err(|_| anyhow!("your {id} does not build\nIts lesson's page says why."))?;
    let server = LocalServer::of_lesson(lesson, programs).await?;
    server.compare(replicas).await?
}

impl RunData {
    fn of(run: ShownRun, replicas: usize) -> Self {
        let mut eras = run.eras.each().map(|talk| EraData::of(talk, replicas));
        // Requests of one method stand opposite each other, and are stepped through together.
        let [modern, legacy] =
            traffic::align(&run.eras.modern.exchanges, &run.eras.legacy.exchanges);
        let (mut gaps, mut turn) = ([0; 2], 0);
        for line in modern.into_iter().zip(legacy).map(<[_; 2]>::from) {
            let mut heights = [0; 2];
            for (side, era) in eras.iter_mut().enumerate() {
                let rows = era.diagram.rows.iter_mut();
                for row in rows.filter(|row| Some(row.call) == line[side]) {
                    (row.gap, row.turn) = (std::mem::take(&mut gaps[side]), turn);
                    turn += 1;
                    heights[side] += 1;
                }
            }
            for (gap, height) in gaps.iter_mut().zip(heights) {
                *gap += heights[0].max(heights[1]) - height;
            }
        }
        let notes = run.notes.into_iter().map(|note| NoteData {
            label: note.label,
            worked: note.worked,
            words: note.words,
        });
        Self {
            title: run.title,
            eras,
            notes: notes.collect(),
        }
    }
}

impl EraData {
    fn of(talk: &EraConversation, replicas: usize) -> Self {
        let mut arrows = Vec::new();
        for (call, sent) in talk.exchanges.iter().enumerate() {
            let server = talk
                .replicas
                .get(call)
                .map_or(Lane::Subject, |one| Lane::Replica(*one));
            let mut own = messages::arrows(sent, call, [Lane::Client, server.clone()], true);
            if talk.killed_after == Some(call) {
                own.push(killed(call, server));
            }
            // The requests went one at a time.
            own.iter_mut().for_each(|one| one.at_ms = call as f64);
            arrows.extend(own);
        }
        let mut idle = vec![Lane::Client];
        match replicas {
            1 => idle.push(Lane::Subject),
            _ => idle.extend((1..=replicas).map(Lane::Replica)),
        }
        let (worked, answer) = talk.outcome();
        Self {
            title: talk.title(),
            diagram: Diagram::of(arrows, idle, name),
            requests: talk.exchanges.len(),
            with_session: talk.with_session().count(),
            bytes: talk.exchanges.iter().map(traffic::bytes).sum(),
            worked,
            answer,
        }
    }
}

fn killed(call: usize, replica: Lane) -> TimedArrow {
    let arrow = Arrow {
        kind: ArrowKind::Killed,
        label: format!("{} is killed", name(&replica)),
        content: Markup::words(
            "Its process ends, with all that was in its memory. The proxy sends it no more.",
        ),
        ..Arrow::default()
    };
    TimedArrow {
        at_ms: 0.0,
        call,
        from: replica.clone(),
        to: replica,
        arrow,
    }
}

fn name(lane: &Lane) -> String {
    match lane {
        Lane::Client => "client".to_owned(),
        Lane::Replica(number) => format!("replica {number}"),
        _ => "server".to_owned(),
    }
}
