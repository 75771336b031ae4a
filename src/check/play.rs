//! Plays a script step by step, up to the first failure.

use std::{pin::pin, time::Duration};

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{
    FailedStep, Failure, Outcome, Prepared, Programs, Snapshot, StepRecord,
    credentials::hide_credentials,
    folder::add_step_files,
    follow_up,
    observe::{matches, observe},
    outcome::StepError,
    running::RunningLesson,
    view,
};
use crate::{
    course::{
        Lesson,
        script::{ProgramKind, Seconds, Step},
        template::Values,
        values::{self, Choice},
    },
    diagnosis::probe,
    program::{Log, Panic},
    protocol::{
        Exchange, as_text,
        size::{MB, cut_to},
    },
};

/// As many as a range takes: a value inside it, and its two ends.
const CONCURRENT_PLAYS: usize = 3;

pub fn fresh_values(lesson: &Lesson, rng: &mut Rng) -> Result<Values> {
    values_for(lesson, Choice::Random, rng)
}

/// Plays the script until a play fails, or every choice of values has been tried. The values
/// follow from the program's seed, so one file always gets one verdict.
pub async fn play_all(
    lesson: &Lesson,
    programs: &Programs,
    expected: &Snapshot,
    timeout: Option<Seconds>,
) -> Result<Outcome> {
    let mut rng = Rng::with_seed(programs.seed);
    let mut plays = (0..values::plays(&lesson.script)).map(|number| {
        let values = values_for(lesson, Choice::Play(number), &mut rng);
        async move {
            let mut outcome = play(lesson, programs, values?, Some(expected), timeout).await?;
            hide_credentials(&mut outcome);
            anyhow::Ok(outcome)
        }
    });
    // Hosts start several copies of a stdio server too. Any other program may hold a fixed port.
    let is_stdio = lesson.script.program == ProgramKind::StdioServer;
    let at_once = if is_stdio { CONCURRENT_PLAYS } else { 1 };
    // What was not built here may build or install something when it first runs.
    let alone = programs.source.is_none().then(|| plays.next()).flatten();
    let together = stream::iter(plays).buffered(at_once);
    let mut outcomes = pin!(stream::iter(alone).buffered(1).chain(together));
    let mut first = None;
    while let Some(outcome) = outcomes.try_next().await? {
        if !outcome.passed() {
            return Ok(outcome);
        }
        first.get_or_insert(outcome);
    }
    Ok(first.unwrap_or_default())
}

fn values_for(lesson: &Lesson, choice: Choice, rng: &mut Rng) -> Result<Values> {
    let (values, mistakes) = values::draw(&lesson.script, choice, rng);
    match mistakes.into_iter().next() {
        Some((name, why)) => Err(why.context(format!("cannot draw `{name}` for {}", lesson.id))),
        None => Ok(values),
    }
}

/// Starts the course servers beside a server exercise, and plays the steps at the top of the
/// script that go `to` them, which may fetch a token.
pub async fn prepare(lesson: &Lesson, programs: &Programs, values: Values) -> Result<Prepared> {
    let mut running = RunningLesson::new(&lesson.script, programs, values, None).await?;
    let steps = lesson.script.steps.iter();
    for step in steps.take_while(|step| step.to.is_some()) {
        match play_step(&mut running, step, None, &mut StepRecord::default()).await {
            Ok(()) => {}
            Err(StepError::Broken(error)) => return Err(error),
            Err(StepError::Failed(_)) => bail!("the lesson's step \"{}\" failed", step.name),
        }
    }
    Ok(running.into_prepared())
}

/// Nothing is `expected` while recording, when only a broken wire fails a step.
pub async fn play(
    lesson: &Lesson,
    programs: &Programs,
    values: Values,
    expected: Option<&Snapshot>,
    timeout: Option<Seconds>,
) -> Result<Outcome> {
    let mut running = RunningLesson::new(&lesson.script, programs, values, timeout).await?;
    let mut outcome = Outcome {
        warnings: programs.warnings.clone(),
        source: programs.source.clone(),
        language: programs.program.language,
        ..Outcome::default()
    };
    let steps = &lesson.script.steps;
    outcome.steps.resize_with(steps.len(), StepRecord::default);
    let mut logs_of_failure = None;
    for place in order_of_play(lesson, programs.seed) {
        // The verdict is the first failure in the written order, which a later step cannot change.
        if place >= outcome.steps.len() {
            continue;
        }
        let (step, mut record) = (&steps[place], StepRecord::default());
        let played = play_step(&mut running, step, expected, &mut record).await;
        if played.is_ok() {
            record.view = cut_to(&record.view, MB / 4);
        }
        running.take_exchanges(&mut record);
        record.values = running.values.clone();
        let mut crash = None;
        if played.is_err() {
            running.servers.ensure_alive()?;
            crash = running.crash_behind_proxy(&record).await;
        }
        outcome.steps[place] = record;
        outcome.failure = match played {
            Ok(()) => continue,
            Err(StepError::Failed(_)) if crash.is_some() => crash.map(Failure::Wire),
            Err(StepError::Failed(Failure::Wire(fault))) => {
                Some(Failure::Wire(running.investigate(fault).await))
            }
            Err(StepError::Failed(failure)) => Some(failure),
            Err(StepError::Broken(error)) => return Err(error),
        };
        outcome.steps.truncate(place + 1);
        logs_of_failure = Some(running.logs.clone());
    }
    running.stop().await;
    if let Some(logs) = logs_of_failure {
        running.logs = logs;
    }
    outcome.stderr = running.stderr();
    outcome.stderr_is_cut = running.logs.iter().any(Log::is_cut);
    // A panic is the cause of whatever else went wrong.
    if !outcome.passed()
        && let Some(panic) = Panic::find(&outcome.stderr)
    {
        outcome.failure = Some(Failure::Panic(panic));
    }
    // A program that will not start a second time only leaves the failure unexplained.
    outcome.follow_up = follow_up(&mut running, lesson, &outcome)
        .await
        .unwrap_or_default();
    running.stop().await;
    running.servers.stop().await;
    Ok(outcome)
}

fn order_of_play(lesson: &Lesson, seed: u64) -> Vec<usize> {
    let mut order: Vec<_> = (0..lesson.script.steps.len()).collect();
    if lesson.script.shuffle {
        Rng::with_seed(seed).shuffle(&mut order);
    }
    order
}

/// On new processes, so that nothing they do or print becomes part of the failure.
async fn follow_up(
    running: &mut RunningLesson<'_>,
    lesson: &Lesson,
    outcome: &Outcome,
) -> Result<Vec<Exchange>> {
    let failed = FailedStep::of(lesson, outcome).filter(|failed| failed.record.run.is_none());
    let asked = failed.map(|failed| (failed.step, follow_up::questions(&failed)));
    let Some((step, questions)) = asked.filter(|(_, questions)| !questions.is_empty()) else {
        return Ok(Vec::new());
    };
    let target = running.target(step).await?;
    probe::inquire(&target, step.era, running.timeouts(step), questions).await
}

async fn play_step(
    running: &mut RunningLesson<'_>,
    step: &Step,
    expected: Option<&Snapshot>,
    record: &mut StepRecord,
) -> Result<(), StepError> {
    if let Some(pause) = step.pause_ms {
        tokio::time::sleep(Duration::from_millis(pause)).await;
    }
    add_step_files(running.folder.path(), step, &running.values)?;
    running.renew_room();
    let acted = running.act(step, record).await;
    let traffic = running.servers.take_traffic().await;
    let received = view::received(&traffic);
    let is_watched = !traffic.is_empty();
    record.beside.extend(traffic.into_values().flatten());
    record.view = match (acted, &step.to) {
        (Err(StepError::Failed(Failure::Wire(fault))), Some(name)) => {
            return Err(anyhow!("the course's server `{name}` failed: {fault}").into());
        }
        (Ok(view), Some(name)) if view["refused"] == true && step.observations().is_empty() => {
            let (step, said) = (&step.name, as_text(&view["http"]["body"]));
            return Err(anyhow!("the course's server `{name}` refused \"{step}\": {said}").into());
        }
        (acted, _) => acted?,
    };
    if running.servers.overflowed() {
        let why = "The program sent more requests than can be recorded. Is it in a loop?";
        return Err(Failure::Stuck(why.to_owned()).into());
    }
    if is_watched {
        record.view["received"] = received?;
    }
    if let Some(field) = &running.script.handle {
        view::add_handles(&mut record.view, field);
    }

    if !step.logs.is_empty() || step.logged.is_some() {
        running.add_logs(step, &mut record.view).await?;
    }

    let mut uncaptured = None;
    for (name, path) in &step.capture {
        match matches(path, &record.view, &running.values)?.first() {
            None | Some(Value::Null) => uncaptured = uncaptured.or(Some(path)),
            Some(value) => running.values.set(name.clone(), cut_to(value, MB / 4)),
        }
    }
    record.observed = observe(step, &record.view, &running.values)?;
    // Cut before the next await, so that concurrent lessons never all hold a whole view.
    record.view = cut_to(&record.view, 2 * MB);

    // An SDK turns a panic into an error reply, which could pass for a proper refusal. The
    // panic's text was in the pipe before that reply, so one turn of the reactor brings it in.
    tokio::task::yield_now().await;
    if let Some(panic) = Panic::find(&running.stderr()) {
        return Err(Failure::Panic(panic).into());
    }
    if let Some(snapshot) = expected {
        let differences = snapshot.differences(step, &record.observed, &running.values);
        if !differences.is_empty() {
            return Err(Failure::Mismatch(differences).into());
        }
    }
    match uncaptured {
        Some(path) => Err(Failure::Uncaptured(running.values.fill_text(path)).into()),
        None => Ok(()),
    }
}
