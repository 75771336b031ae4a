//! Writes a lesson's snapshot from its solution.

use std::{
    io::{IsTerminal, stdin, stdout},
    path::PathBuf,
};

use anyhow::Result;
use fastrand::Rng;
use futures_util::future::try_join_all;
use serde_json::Value;

use super::{
    AuthorWorkspace, Exit,
    batch::{BatchEntry, Builds, build_and_play, unplayable},
    causes::{ReportedCauses, with_cause},
    circular, infer, view,
};
use crate::{
    check::{Failure, Observed, Outcome, Programs, Snapshot, fresh_values, play},
    course::{
        Course, File, Lesson, Problem, nearest,
        script::{Step, Summary},
        template::Values,
    },
    ui,
    workspace::write_atomically,
};

#[derive(clap::Args)]
pub struct RecordArgs {
    /// A level or a lesson [default: all of the course's own]
    target: Option<String>,
    /// Replace a snapshot without asking. Nothing is asked without a terminal either
    #[arg(long, short)]
    yes: bool,
    /// Show everything that each step's paths can see
    #[arg(long, short)]
    verbose: bool,
}

pub async fn run<'a>(author: &'a AuthorWorkspace, args: RecordArgs) -> Result<Exit> {
    let (lessons, unloaded) = author.select(args.target.as_deref())?;
    let mut all_recorded = unloaded == 0;
    let can_ask = !args.yes && stdin().is_terminal() && stdout().is_terminal();
    // Questions wait for the end, or the lessons being played would time out behind them.
    let mut to_confirm = Vec::new();
    let mut reported = ReportedCauses::default();
    let done = |recording: Recording<'a>| {
        let lesson = recording.lesson;
        let mut screen = String::new();
        if args.verbose {
            screen += &view::views(lesson, &recording.sample);
        }
        match recording.snapshot {
            Ok(snapshot) => {
                let changed = changed_files(lesson, &snapshot);
                if changed.is_empty() {
                    screen += &view::recorded(lesson, "unchanged", true);
                } else if can_ask && changed.iter().any(|file| !file.old.is_empty()) {
                    to_confirm.push((lesson, changed));
                } else {
                    screen += &diffs(&changed);
                    screen += &save(lesson, &changed)?;
                }
            }
            Err(mut problems) => {
                reported.keep_new(&mut problems);
                screen.extend(problems.iter().map(view::problem));
                screen += &view::recorded(lesson, "not recorded", false);
                all_recorded = false;
            }
        }
        ui::print(&screen);
        Ok(())
    };
    let entries = lessons
        .iter()
        .map(|lesson| open(author.scratch.course(), lesson));
    build_and_play(&author.scratch, entries.collect(), record_one, done).await?;
    for (lesson, changed) in to_confirm {
        ui::print(&diffs(&changed));
        if confirmed().await? {
            ui::print(&save(lesson, &changed)?);
        } else {
            ui::print(&view::recorded(lesson, "left as it was", false));
            all_recorded = false;
        }
    }
    Ok(Exit::passed(all_recorded))
}

struct SnapshotFile<'a> {
    path: PathBuf,
    old: &'a str,
    new: String,
}

fn changed_files<'a>(lesson: &'a Lesson, snapshot: &Snapshot) -> Vec<SnapshotFile<'a>> {
    let file = |path, old: Option<&'a File>, is_for_grading| SnapshotFile {
        path,
        old: old.map_or("", |file| &file.text),
        new: snapshot.file_text(lesson, is_for_grading),
    };
    let mut files = vec![file(lesson.snapshot_path(), lesson.snapshot().ok(), false)];
    if let Some(path) = lesson.grade_snapshot_path() {
        files.push(file(path, lesson.grade_snapshot().ok().flatten(), true));
    }
    files.retain(|file| file.old != file.new);
    files
}

fn diffs(files: &[SnapshotFile]) -> String {
    let diff = |file: &SnapshotFile| view::snapshot_diff(&file.path, file.old, &file.new);
    files.iter().map(diff).collect()
}

fn save(lesson: &Lesson, files: &[SnapshotFile]) -> Result<String> {
    for file in files {
        write_atomically(&file.path, file.new.as_bytes())?;
    }
    Ok(view::recorded(lesson, "recorded", true))
}

async fn confirmed() -> Result<bool> {
    ui::print("Replace it? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| stdin().lines().next().transpose()).await??;
    Ok(answer.is_some_and(|answer| answer.trim().to_lowercase().starts_with('y')))
}

const RUNS: u64 = 3;
/// How many more draws are tried in search of a value's second choice.
const SPARE_DRAWS: u64 = 64;

struct Recording<'a> {
    lesson: &'a Lesson,
    /// One run, for an author who wants to see it.
    sample: Outcome,
    snapshot: Result<Snapshot, Vec<Problem>>,
}

fn open<'a>(course: &Course, lesson: &'a Lesson) -> BatchEntry<'a, ()> {
    let mut problems = course.lint(lesson);
    problems.extend(lesson.solution().err());
    let solution = lesson.solution().ok().filter(|_| problems.is_empty());
    BatchEntry {
        lesson,
        sources: Vec::from_iter(solution.map(|file| file.text.to_string())),
        problems,
        plan: (),
    }
}

async fn record_one(entry: BatchEntry<'_, ()>, mut builds: Builds) -> Recording<'_> {
    let lesson = entry.lesson;
    let recording = |sample, snapshot| Recording {
        lesson,
        sample,
        snapshot,
    };
    let (Some(programs), Ok(solution)) = (builds.pop(), lesson.solution()) else {
        return recording(Outcome::default(), Err(entry.problems));
    };
    let mut runs = match play_each_draw(lesson, programs).await {
        Ok(runs) => runs,
        Err(error) => return recording(Outcome::default(), Err(vec![unplayable(lesson, &error)])),
    };
    if let Some(failed) = runs.iter().position(|run| !run.passed()) {
        let failure = ui::check::describe_failure(lesson, &runs[failed]);
        let problem = Problem::new(&solution.path, format!("the solution {failure}"));
        let problem = with_cause(problem, &runs[failed]);
        return recording(runs.remove(failed), Err(vec![problem]));
    }
    let (mut snapshot, mut problems) = (Snapshot::default(), Vec::new());
    for (place, step) in lesson.script.steps.iter().enumerate() {
        let observed = explain_step(lesson, step, place, &runs, &mut problems);
        if !observed.is_empty() {
            snapshot.0.insert(step.name.clone(), observed);
        }
    }
    problems.extend(circular::problems(lesson, &snapshot, &runs[0]));
    let snapshot = problems.is_empty().then_some(snapshot).ok_or(problems);
    recording(runs.remove(0), snapshot)
}

async fn play_each_draw(
    lesson: &Lesson,
    programs: Result<Programs, Failure>,
) -> Result<Vec<Outcome>> {
    let programs = match programs {
        Ok(programs) => programs,
        Err(failure) => return Ok(vec![failure.into()]),
    };
    let plays = draws(lesson)?.into_iter();
    try_join_all(plays.map(|values| play(lesson, &programs, values, None, None))).await
}

/// Seeded, so that the same solution always gives the same snapshot. Each value that can differ
/// does, or it would be recorded as a constant; and two that can differ from each other do, or one
/// would be taken for the other.
fn draws(lesson: &Lesson) -> Result<Vec<Values>> {
    let mut chosen: Vec<Values> = Vec::new();
    for seed in 0..RUNS + SPARE_DRAWS {
        let values = fresh_values(lesson, &mut Rng::with_seed(seed))?;
        let tells_more = values.iter().any(|(name, value)| {
            let first = chosen.first().and_then(|first| first.get(name));
            let constant_so_far = chosen.iter().all(|earlier| earlier.get(name) == first);
            let was_same = |other| chosen.iter().all(|one| one.get(name) == one.get(other));
            let tells_two_apart = values
                .iter()
                .any(|(other, its)| value != its && was_same(other));
            constant_so_far && first != Some(value) || tells_two_apart
        });
        if seed < RUNS || tells_more {
            chosen.push(values);
        }
    }
    Ok(chosen)
}

fn explain_step(
    lesson: &Lesson,
    step: &Step,
    place: usize,
    runs: &[Outcome],
    problems: &mut Vec<Problem>,
) -> Observed {
    let mut observed = Observed::new();
    let mut report = |text: &str, message, help: &str| {
        problems.push(lesson.step_problem(place, text, message).help(help));
    };
    for observation in step.observations() {
        let key = observation.key();
        if let Some((wrong, meant)) = misspelt_start(&observation.path, &runs[0].steps[place].view)
        {
            let message = format!("this step has no `$.{wrong}`");
            let help = format!("did you mean `$.{meant}`?");
            report(&observation.path, message, &help);
            continue;
        }
        let records = runs.iter().map(|run| &run.steps[place]);
        let samples: Vec<_> = records
            .map(|record| (&record.observed[&key], &record.values))
            .collect();
        let template = match observation.summary {
            Summary::Set => infer::set_template(&samples),
            _ => infer::template(&samples),
        };
        match (template, observation.sought()) {
            (Ok(template), Some(text)) if template == false => report(
                text,
                format!("this is not true of the solution: {key}"),
                "`workbook author record --verbose` shows what it answers",
            ),
            (Ok(template), _) => drop(observed.insert(key, template)),
            (Err(part), _) => {
                let seen: Vec<_> = samples.iter().map(|(value, _)| value.to_string()).collect();
                let (path, seen) = (&observation.path, seen.join("\n"));
                let message =
                    format!("`{path}{part}` differs between runs of the solution\n{seen}");
                let help = "observe something narrower, `capture` it, or compute it in [fresh]";
                report(&observation.path, message, help);
            }
        }
    }
    observed
}

/// A misspelt start of a path, and what was meant. It would be recorded as absent, and then every
/// program would pass. Deeper down, a name that is absent beside a similar one may be the point.
fn misspelt_start<'a>(path: &'a str, view: &'a Value) -> Option<(&'a str, &'a str)> {
    let first = path.strip_prefix("$.")?.split(['.', '[']).next()?;
    let known = view.as_object().filter(|view| !view.contains_key(first))?;
    let names = known.keys().map(String::as_str);
    let close = names.filter(|name| strsim::damerau_levenshtein(first, name) <= 2);
    Some((first, nearest(first, close)?))
}
