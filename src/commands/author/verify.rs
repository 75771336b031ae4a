//! Proves a lesson's check: right answers pass, and wrong ones fail where they should.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    AuthorWorkspace, Exit,
    batch::{BatchEntry, Builds, build_and_play, unplayable},
    causes::{ReportedCauses, kind_of_failure, with_cause},
    circular, requirements, view,
};
use crate::{
    check::{CONCURRENT_CONVERSATIONS, Outcome, Snapshot, judge},
    course::{
        Course, Lesson, Problem,
        script::{Action, Sending},
        variants::Variant,
    },
    explain::Explanation,
    ui,
};

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// A level or a lesson [default: all of the course's own]
    target: Option<String>,
    /// Show what a learner would read for the starter and for each wrong variant
    #[arg(long, short)]
    verbose: bool,
    /// Build only each solution and starter
    #[arg(long)]
    no_variants: bool,
}

pub async fn run(author: &AuthorWorkspace, args: VerifyArgs) -> Result<Exit> {
    let (lessons, mut problems) = author.select(args.target.as_deref())?;
    let course = author.scratch.course();
    let entries = lessons.iter().map(|lesson| open(course, lesson, &args));
    let play = async |entry, builds| try_all(course, entry, builds).await;
    let mut reported = ReportedCauses::default();
    let done = |mut verdict: Verdict| {
        reported.keep_new(&mut verdict.problems);
        problems += verdict.problems.len();
        ui::print(&view::verdict(&verdict, args.verbose));
        Ok(())
    };
    build_and_play(&author.scratch, entries.collect(), play, done).await?;
    ui::print(&view::verified(lessons.len(), problems));
    let is_private = |one: &&Lesson| {
        one.withholds_solution || one.withholds_hints || one.grade_snapshot_path().is_some()
    };
    if problems == 0 && lessons.iter().any(is_private) {
        ui::print(
            "This folder has what learners must not get. `workbook author handout DIR` writes their copy.\n",
        );
    }
    super::warn_of_ignored_work(&author.folder);
    Ok(Exit::passed(problems == 0))
}

pub struct Verdict<'a> {
    pub lesson: &'a Lesson,
    /// How many programs were built and played.
    pub programs: usize,
    pub is_proved: bool,
    pub problems: Vec<Problem>,
    /// The name and the screen of each program that is meant to fail, and does.
    pub screens: Vec<(String, String)>,
}

/// A program, and what must become of it.
struct TestProgram {
    source: String,
    /// Where it is declared. The message is its name.
    declared: Problem,
    /// The solution and the starter are described as variants too.
    must: Variant,
}

/// Finds the problems that need no build.
fn open<'a>(
    course: &Course,
    lesson: &'a Lesson,
    args: &VerifyArgs,
) -> BatchEntry<'a, Vec<TestProgram>> {
    let mut problems = course.lint(lesson);
    problems.extend(Snapshot::of(lesson).err());
    let playable = problems.is_empty();
    problems.extend(missing_task(lesson));
    problems.extend(lesson.images().into_iter().filter_map(Result::err));
    problems.extend(weak_steps(lesson));
    problems.extend(requirements::problems(lesson));
    let test_programs: Vec<_> = test_programs(lesson, args)
        .into_iter()
        .filter_map(|program| program.map_err(|problem| problems.push(problem)).ok())
        .filter(|_| playable)
        .collect();
    BatchEntry {
        lesson,
        sources: test_programs
            .iter()
            .map(|program| program.source.clone())
            .collect(),
        problems,
        plan: test_programs,
    }
}

async fn try_all<'a>(
    course: &Course,
    entry: BatchEntry<'a, Vec<TestProgram>>,
    builds: Builds,
) -> Verdict<'a> {
    let (lesson, programs, mut problems) = (entry.lesson, builds.len(), entry.problems);
    let outcomes = stream::iter(builds).map(|programs| judge(course, lesson, programs, None));
    let outcomes = outcomes.buffered(CONCURRENT_CONVERSATIONS);
    let mut screens = Vec::new();
    match outcomes.try_collect::<Vec<_>>().await {
        Ok(outcomes) => {
            // The variants are edits of the solution, so they share its mistake.
            let solution = outcomes.first().filter(|_| lesson.solution().is_ok());
            let inherited = solution.and_then(kind_of_failure);
            if let (Some(run), Ok(snapshot)) = (solution, Snapshot::of(lesson)) {
                problems.extend(circular::problems(lesson, &snapshot, run));
            }
            for (place, (program, outcome)) in entry.plan.iter().zip(&outcomes).enumerate() {
                if place == 0 || inherited.is_none() || kind_of_failure(outcome) != inherited {
                    let objection = program.objection(lesson, outcome);
                    problems.extend(objection.map(|problem| with_cause(problem, outcome)));
                }
                if program.must.is_wrong() && !outcome.passed() {
                    let name = program.declared.message.clone();
                    screens.push((name, view::failure(lesson, outcome)));
                }
            }
        }
        Err(error) => problems.push(unplayable(lesson, &error)),
    }
    Verdict {
        lesson,
        programs,
        is_proved: problems.is_empty(),
        problems,
        screens,
    }
}

fn missing_task(lesson: &Lesson) -> Option<Problem> {
    lesson.task().is_none().then(|| {
        Problem::new(&lesson.text.path, "this text has no task").help(
            "state what the check demands under a heading such as `## Your task`, in any language",
        )
    })
}

fn weak_steps(lesson: &Lesson) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (place, step) in lesson.script.steps.iter().enumerate() {
        if let Action::Request(_, Sending::Start(_))
        | Action::Cancel(_)
        | Action::Kill(_)
        | Action::Signal(_)
        | Action::AwaitExit(_)
        | Action::Restart = step.action
        {
            continue;
        }
        // It only sets a course server up, so the learner cannot fail it.
        if step.to.is_some() && step.observations().is_empty() {
            continue;
        }
        let problem = |message| lesson.step_problem(place, &step.name, message);
        if step.observations().is_empty() {
            let help = "add `observe = [\"$.outcome\"]`, or something closer";
            problems.push(problem("this step observes nothing").help(help));
        }
        let needs_hints = !lesson.withholds_hints && !lesson.is_grade_step(place);
        if needs_hints && lesson.script.hints_for(step).concat().trim().is_empty() {
            let help = "add `hints` to it, or at the top of the file";
            problems.push(problem("this step has no hints").help(help));
        }
    }
    problems
}

fn test_programs(lesson: &Lesson, args: &VerifyArgs) -> Vec<Result<TestProgram, Problem>> {
    let mut test_programs = vec![lesson.solution().map(|file| TestProgram {
        source: file.text.to_string(),
        declared: Problem::new(&file.path, "the solution"),
        must: Variant::default(),
    })];
    let (variants, file) = match lesson.variants() {
        Ok(read) => read,
        Err(unread) => {
            test_programs.extend(unread.into_iter().map(Err));
            return test_programs;
        }
    };
    let known_step = |name: &String| {
        let names = lesson.script.steps.iter().map(|step| step.name.as_str());
        if names.clone().any(|known| known == name) {
            return Ok(name.clone());
        }
        Err(Problem::at(file, 0, name, "check.toml has no such step").suggest(name, names))
    };
    let program = |variant: Variant, wrong: bool| {
        let problem = |message: &str| Problem::at(file, 0, &variant.name, message);
        if wrong != variant.is_wrong() {
            let message = "a wrong variant needs `fails` or `finding`, and a right one has neither";
            return Err(problem(message));
        }
        variant.fails.as_ref().map(known_step).transpose()?;
        Ok(TestProgram {
            source: variant.source(lesson, file)?,
            declared: problem(&format!("the variant \"{}\"", variant.name)),
            must: variant,
        })
    };
    if !args.no_variants {
        test_programs.extend(variants.wrong.into_iter().map(|one| program(one, true)));
        test_programs.extend(variants.right.into_iter().map(|one| program(one, false)));
    }
    test_programs.push(known_step(&variants.starter_fails).map(|step| TestProgram {
        source: lesson.starter.text.to_string(),
        declared: Problem::at(file, 0, "starter_fails", "the starter"),
        must: Variant {
            fails: Some(step),
            ..Variant::default()
        },
    }));
    test_programs
}

impl TestProgram {
    fn objection(&self, lesson: &Lesson, outcome: &Outcome) -> Option<Problem> {
        let failed_at = outcome.failed_step(lesson).map(|step| &step.name);
        let explanation = Explanation::of(lesson, outcome);
        let found: Vec<_> = explanation.findings.iter().map(|one| one.id).collect();
        let (must, happened) = (&self.must, ui::check::describe_failure(lesson, outcome));
        let is_as_told = !outcome.passed() && failed_at == must.fails.as_ref();
        let complaint = match (&must.fails, &must.finding) {
            (None, None) if outcome.passed() => return None,
            (None, None) => format!("should pass, but it {happened}"),
            (Some(step), _) if !is_as_told => {
                let passed = lesson.script.steps.iter().zip(&outcome.steps);
                let mut passed = passed.take(outcome.steps_passed());
                let traffic = passed
                    .find(|(one, _)| one.name == *step)
                    .map(|(_, record)| {
                        format!(
                            "\nThat step passed on this:\n{}",
                            ui::check::traffic(record)
                        )
                    });
                let (happened, traffic) = (happened.trim_end(), traffic.unwrap_or_default());
                format!("should fail at \"{step}\", but it {happened}{traffic}")
            }
            (None, _) if !is_as_told => format!("should not compile, but it {happened}"),
            (_, Some(id)) if !found.contains(&id.as_str()) => {
                format!("should give the finding `{id}`, but it gives {found:?} and {happened}")
            }
            _ => {
                let (sentences, shown) = (lesson.sentences(), &explanation.sentences);
                let mut broken = sentences.named(&must.breaks).into_iter();
                let unshown = broken.find(|one| !shown.iter().any(|other| other == one))?;
                format!("fails without showing the sentence that it breaks\n{unshown}")
            }
        };
        Some(Problem {
            message: format!("{} {complaint}", self.declared.message),
            ..self.declared.clone()
        })
    }
}
