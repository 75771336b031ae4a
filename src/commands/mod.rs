//! A file or folder for each verb. No verb imports another: what two need is in `shared`.

mod author;
mod check;
mod compare;
mod completions;
mod connect;
mod diagnose;
mod docs;
mod export;
mod grade;
mod hint;
mod init;
mod list;
mod next;
mod quiz;
mod repl;
mod reset;
mod run;
mod shared;
mod show;
mod show_solution;
mod use_command;
mod watch;
mod web;

use std::{pin::pin, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use futures_util::FutureExt;

use crate::{program, ui};

/// Learn the Model Context Protocol in Rust, one checked exercise at a time.
#[derive(Parser)]
#[command(
    name = "workbook",
    version,
    after_help = "Start with `workbook next`. On a terminal, `workbook` alone is `workbook watch`.\n\
        A TARGET is a level or a lesson that `workbook list` names, a position (2.3) or an exercise's path."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Show the first unfinished lesson, or check it if you have edited it
    Next(next::NextArgs),
    /// Build and check a lesson, a level or everything
    Check(check::CheckArgs),
    /// Check on every save, with the task and the verdict on one screen
    Watch(watch::WatchArgs),
    /// See the course, each verdict and its conversation in a browser
    Web(web::WebArgs),
    /// Give the next hint for the step that last failed
    Hint(hint::HintArgs),
    /// Show a lesson's text
    Show(show::ShowArgs),
    /// Show the reference solution
    ShowSolution(show_solution::ShowSolutionArgs),
    /// List the course and your progress
    List(list::ListArgs),
    /// Run an exercise as it stands, with whatever it needs beside it
    Run(run::RunArgs),
    /// Answer lessons with a program in any language
    Use(use_command::UseArgs),
    /// Talk to your exercise, or to any MCP server, by hand
    Repl(repl::ReplArgs),
    /// Name the protocol mistakes of any MCP server
    Diagnose(diagnose::DiagnoseArgs),
    /// Show sessionless and legacy HTTP traffic side by side
    Compare(compare::CompareArgs),
    /// Print the command or configuration that registers your server with a host
    Connect(connect::ConnectArgs),
    /// Make your exercise a Cargo project of its own
    Export(export::ExportArgs),
    /// Answer a level's review questions
    Quiz(quiz::QuizArgs),
    /// Restore a lesson's starter, after saving a backup
    Reset(reset::ResetArgs),
    /// Create a workspace
    Init(init::InitArgs),
    /// For instructors: create, record and prove lessons
    Author(author::AuthorArgs),
    /// For instructors: check a class's exercises, confined
    Grade(grade::GradeArgs),
    /// Read a page of the manual
    Docs(docs::DocsArgs),
    /// Print a completion script for your shell
    Completions(completions::CompletionsArgs),
}

/// How a command that could do its job ends. One that could not returns an error, and exits 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success,
    NotPassed,
    /// It has reported on a part, and could not examine the rest.
    Incomplete,
    /// By a Ctrl-C that came as a key, and not as a signal.
    Interrupted,
}

impl Exit {
    fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::NotPassed => 1,
            Self::Incomplete => 2,
            Self::Interrupted => 130,
        }
    }

    fn passed(passed: bool) -> Self {
        if passed {
            Self::Success
        } else {
            Self::NotPassed
        }
    }
}

pub fn main() -> ExitCode {
    ui::choose_colours();
    let ended = match grade::Job::given() {
        Some(job) => run_until_signalled(grade::work(job)),
        None => match Cli::try_parse() {
            Ok(cli) => run_until_signalled(dispatch(cli.command)),
            Err(mistake) if mistake.use_stderr() => mistake.exit(),
            Err(help) => {
                ui::print(&help.render().ansi().to_string());
                Ok(0)
            }
        },
    };
    match ended.and_then(|code| ui::ensure_printed().map(|()| code)) {
        Ok(code) => code.into(),
        Err(error) => {
            ui::note(&ui::error(&error));
            2.into()
        }
    }
}

/// A signal drops the command where it stands, and with it every process that it started.
fn run_until_signalled(command: impl Future<Output = Result<Exit>>) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let code = runtime.block_on(async {
        let mut signal = pin!(program::signalled(shared::interrupt::is_claimed));
        tokio::select! {
            // First, so that the handlers are in place before any process starts.
            biased;
            signal = &mut signal => Ok(128 + signal?),
            exit = command => match exit {
                // A signal that ends a wait for the workspace's lock comes back as an error.
                Err(_) if let Some(signal) = signal.now_or_never() => Ok(128 + signal?),
                exit => Ok(exit?.code()),
            },
        }
    });
    // A thread that is reading the keyboard would never finish.
    runtime.shutdown_background();
    code
}

async fn dispatch(command: Option<Command>) -> Result<Exit> {
    let command = match command {
        Some(command) => command,
        None if ui::is_interactive() => Command::Watch(watch::WatchArgs::default()),
        None => {
            ui::print(&Cli::command().render_help().ansi().to_string());
            return Ok(Exit::Success);
        }
    };
    match command {
        Command::Next(args) => next::run(args).await,
        Command::Check(args) => check::run(args).await,
        Command::Watch(args) => watch::run(args).await,
        Command::Web(args) => web::run(args).await,
        Command::Hint(args) => hint::run(args).await,
        Command::Show(args) => show::run(args),
        Command::ShowSolution(args) => show_solution::run(args),
        Command::List(args) => list::run(args),
        Command::Run(args) => run::run(args).await,
        Command::Use(args) => use_command::run(args),
        Command::Docs(args) => docs::run(args),
        Command::Repl(args) => repl::run(args).await,
        Command::Diagnose(args) => diagnose::run(args).await,
        Command::Connect(args) => connect::run(args).await,
        Command::Export(args) => export::run(args).await,
        Command::Compare(args) => compare::run(args).await,
        Command::Quiz(args) => quiz::run(args).await,
        Command::Reset(args) => reset::run(args),
        Command::Init(args) => init::run(args),
        Command::Author(args) => author::run(args).await,
        Command::Grade(args) => grade::run(args).await,
        Command::Completions(args) => completions::run(args),
    }
}
