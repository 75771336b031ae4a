use std::{env, ffi::OsString};

use anyhow::{Context, Result};

use super::{
    Exit,
    shared::context,
    shared::exercise::{RunEnvironment, announce, build, replicas},
};
use crate::{
    check::{self, ClientSetup, Programs},
    client::Cluster,
    course::{
        Lesson,
        script::{Action, ProgramKind},
    },
    program::{Launch, on_users_streams},
    ui::{self, text},
};

const MODEL_VARIABLES: [&str; 3] = ["OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"];

#[derive(clap::Args)]
pub struct RunArgs {
    /// [default: the current lesson]
    lesson: Option<String>,
    /// Arguments for the program [default: for a client, those of the lesson's first step]
    #[arg(last = true)]
    args: Vec<OsString>,
}

pub async fn run(args: RunArgs) -> Result<Exit> {
    let workspace = context::open_workspace()?;
    let lesson = context::lesson(&workspace, args.lesson.as_deref())?;
    let Some(programs) = build(&workspace, lesson).await? else {
        return Ok(Exit::NotPassed);
    };
    let mut environment = RunEnvironment::new(lesson)?;
    let cluster = environment.start_servers(lesson, &programs).await?;
    let mut launch = environment.launch(lesson, &programs);
    launch.args.extend_from_slice(&args.args);
    match lesson.script.program {
        ProgramKind::StdioServer => {
            let id = &lesson.id;
            let what =
                format!("Running {id}. Type one JSON-RPC message a line; Ctrl-D ends the input.");
            announce(&what, &launch);
            in_foreground(&launch).await
        }
        ProgramKind::HttpServer => serve(lesson, &launch, cluster, &environment).await,
        ProgramKind::Client => {
            let has_own_args = !args.args.is_empty();
            run_client(lesson, &programs, launch, has_own_args, &mut environment).await
        }
    }
}

async fn in_foreground(launch: &Launch) -> Result<Exit> {
    let status = on_users_streams(launch)
        .await
        .context("cannot start the exercise")?;
    Ok(Exit::passed(status.is_some_and(|status| status.success())))
}

async fn serve(
    lesson: &Lesson,
    launch: &Launch,
    mut cluster: Cluster,
    environment: &RunEnvironment,
) -> Result<Exit> {
    let replicas = replicas(lesson);
    cluster.echo = Some(|printed| ui::note(&text::escape(printed)));
    let limit = check::timeouts(&lesson.script).startup;
    let url = match cluster.start(launch, replicas, limit).await {
        Ok(url) => url,
        Err(error) => {
            ui::note(&ui::error(&error));
            return Ok(Exit::NotPassed);
        }
    };
    let what = match replicas {
        1 => "Your server is".to_owned(),
        _ => format!("Your {replicas} replicas are behind a round-robin proxy"),
    };
    let what = format!(
        "Running {}. {what} at this address. Ctrl-C stops it.",
        lesson.id
    );
    announce(&what, launch);
    ui::print(&format!("{url}\n"));
    if let Some(header) = environment.authorization(lesson) {
        let lead =
            "To try it with a token, in `workbook repl --url` or the Inspector, send this header:";
        ui::note(&ui::workspace::running(lead, &[]));
        ui::note(&format!("Authorization: {}\n", text::escape(&header)));
    }
    let ended = format!("The server ended ({}).", cluster.ended().await);
    ui::note(&ui::workspace::running(&ended, &[]));
    Ok(Exit::NotPassed)
}

async fn run_client(
    lesson: &Lesson,
    programs: &Programs,
    launch: Launch,
    has_own_args: bool,
    environment: &mut RunEnvironment,
) -> Result<Exit> {
    let mut steps = lesson.script.steps.iter();
    let first_run = steps.find_map(|step| match &step.action {
        Action::Run(run) => Some(run),
        _ => None,
    });
    let run = first_run.context("this lesson never runs its client")?;
    let own_args = launch.args.clone();
    let (values, servers) = (&environment.values, &mut environment.servers);
    let setup = ClientSetup::start(&lesson.script, run, programs, launch, values, servers).await?;
    let mut launch = setup.launch.clone().env("NO_PROXY", "127.0.0.1,localhost");
    if has_own_args {
        launch.args = own_args;
    }
    let mut model = "";
    if !run.model.is_empty() {
        model = " The model is scripted, and plays one scene whatever you ask; set OPENAI_BASE_URL for a real one.";
        // An API key alone does not switch to a real model, which costs money.
        if env::var_os("OPENAI_BASE_URL").is_some_and(|url| !url.is_empty()) {
            model = " The model is the one that you named.";
            for name in MODEL_VARIABLES {
                launch.env.retain(|(other, _)| other != name);
                launch
                    .env
                    .extend(env::var_os(name).map(|value| (name.into(), value)));
            }
        }
    }
    let mut words = vec![lesson.id.clone()];
    let args = launch.args.iter().skip(programs.program.args.len());
    words.extend(args.map(|arg| text::shell_word(&arg.to_string_lossy())));
    let browser = run
        .browser
        .as_ref()
        .map(|_| " When it prints a link, open that in your browser.");
    let (words, browser) = (words.join(" "), browser.unwrap_or_default());
    announce(&format!("Running `{words}`.{model}{browser}"), &launch);
    in_foreground(&launch).await
}
