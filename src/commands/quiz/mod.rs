mod view;

use std::io::{self, IsTerminal};

use anyhow::{Context as _, Result, bail, ensure};

use super::{
    Exit,
    shared::{
        cards::{self, Card},
        context::{self, Context},
    },
};
use crate::{
    course::{Course, Level, prose::as_plain_keys},
    ui,
    workspace::Progress,
};

#[derive(clap::Args)]
pub struct QuizArgs {
    /// [default: the last level that you finished, after any questions that you missed]
    level: Option<String>,
    /// Print the questions for a class, the same every time and without their answers
    #[arg(long, group = "paper", requires = "level")]
    handout: bool,
    /// Print the answers to that handout
    #[arg(long, group = "paper", requires = "level")]
    answers: bool,
    /// Each number gives its own order of the choices [default: 0 on paper, or else any]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Answers {
    Typed,
    Piped,
    /// The questions go to a file or a pipe, where the person at the keyboard cannot see them.
    Absent,
}

pub async fn run(args: QuizArgs) -> Result<Exit> {
    let context = Context::find()?;
    let (course, is_on_paper) = (context.course(), args.handout || args.answers);
    // What the instructor once missed must not change a class's paper.
    let progress = if is_on_paper {
        Progress::default()
    } else {
        context.progress()?
    };
    let (level, reviewed) = match &args.level {
        Some(target) => {
            let level = level_of(course, target)?;
            (level, std::slice::from_ref(level))
        }
        None => (
            cards::default_level(course, &progress).context("this course has no questions")?,
            &course.levels[..],
        ),
    };
    let usual_seed = if is_on_paper { 0 } else { fastrand::u64(..) };
    let cards = cards::deal(level, reviewed, &progress, args.seed.unwrap_or(usual_seed));
    ensure!(
        !cards.is_empty(),
        "{} has no questions\n`workbook quiz` finds a level that has some.",
        level.id
    );
    let answers = match (io::stdin().is_terminal(), io::stdout().is_terminal()) {
        (true, true) => Answers::Typed,
        (true, false) => Answers::Absent,
        (false, _) => Answers::Piped,
    };
    ui::print(&view::opening(level));
    if is_on_paper {
        let questions = || view::questions(&cards, 0);
        ui::print(&if args.answers {
            view::answers(&cards, 0)
        } else {
            questions()
        });
        return Ok(Exit::Success);
    }
    let (mut right, mut answered) = (0, 0);
    for (place, card) in cards.iter().enumerate() {
        ui::print(&view::question(card, place, cards.len()));
        let Some(choice) = ask(card, answers).await? else {
            if answers != Answers::Typed {
                ui::print(&view::questions(&cards, place + 1));
                ui::print(&view::answers(&cards, place));
            }
            break;
        };
        let is_right = choice == card.right;
        (right, answered) = (right + usize::from(is_right), answered + 1);
        if let Some(workspace) = context.workspace() {
            let text = &card.question.question;
            context::update_progress(workspace, |progress| {
                if is_right {
                    progress.missed_questions.remove(text)
                } else {
                    progress.missed_questions.insert(text.clone())
                }
            })?;
        }
        ui::print(&view::verdict(card, is_right));
    }
    if answered > 0 {
        let is_kept = context.workspace().is_some();
        ui::print(&view::score(right, answered, is_kept));
    }
    Ok(Exit::passed(right == answered))
}

/// A lesson stands for its level.
fn level_of<'a>(course: &'a Course, target: &str) -> Result<&'a Level> {
    let lessons = course.select(target)?;
    lessons
        .first()
        .and_then(|first| course.level(&first.level))
        .with_context(|| format!("`{target}` has no lessons\n`workbook list` shows the levels."))
}

/// `None` when there are no more answers.
async fn ask(card: &Card<'_>, answers: Answers) -> Result<Option<usize>> {
    loop {
        match answers {
            Answers::Typed => ui::print(&view::prompt(card)),
            Answers::Piped => {}
            Answers::Absent => return Ok(None),
        }
        // On another thread, so that a signal is heard meanwhile.
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
        let Some(line) = line.transpose().context("cannot read the answer")? else {
            ui::print(if answers == Answers::Typed { "\n" } else { "" });
            return Ok(None);
        };
        match (card.choice(&line), as_plain_keys(&line).trim()) {
            (Some(choice), _) => return Ok(Some(choice)),
            (None, "q") => return Ok(None),
            (None, typed) if answers == Answers::Piped && !typed.is_empty() => bail!(
                "`{typed}` does not pick one choice\n\
                 Give a line for each question: a number from 1 to {}, or words of one choice.",
                card.choices.len()
            ),
            (None, _) => {}
        }
    }
}
