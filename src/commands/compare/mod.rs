mod conversations;
mod tool_choice;
mod view;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use self::{
    conversations::Comparison,
    tool_choice::{ToolCall, ToolChoice},
    view::{CompareJson, Subject},
};
use super::{
    Exit,
    shared::{
        context,
        exercise::{RunEnvironment, build},
    },
};
use crate::{
    check,
    client::{Cluster, Timeouts},
    course::script::{ProgramKind, Seconds},
    program::{BuildEvent, Builder, Executable, Launch},
    protocol::{Fault, Headers},
    ui::{self, BuildProgress},
    wire::{Endpoint, Secrets},
    workspace::Workspace,
};

#[derive(clap::Args)]
pub struct CompareArgs {
    /// A lesson whose exercise is an HTTP server [default: the course's own server]
    #[arg(conflicts_with = "url")]
    lesson: Option<String>,
    /// A server that is already running. No tool is called unless --tool names one
    #[arg(long)]
    url: Option<String>,
    /// Start this many processes behind a round-robin proxy
    #[arg(long, value_name = "N", conflicts_with = "url", value_parser = clap::value_parser!(u8).range(1..=16))]
    replicas: Option<u8>,
    /// The tool to call: once in each era, and once in the bare POST
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments, as a JSON object
    #[arg(long, value_name = "JSON", requires = "tool")]
    arguments: Option<String>,
    /// A header for every request, such as "Authorization: Bearer …". It is never printed
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The time limit for start-up and for each reply
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

/// A server that has been built, and what a comparison does with it.
struct LocalServer {
    subject: Subject,
    launch: Launch,
    cluster: Cluster,
    choice: ToolChoice,
    headers: Headers,
    timeouts: Timeouts,
}

pub async fn run(args: CompareArgs) -> Result<Exit> {
    let named = args.named_call()?.map(ToolChoice::Named);
    let headers = Endpoint::parse_headers(&args.header)?;
    if let Some(url) = &args.url {
        let endpoint = Endpoint::parse(url, &args.header)?;
        let timeouts = Timeouts::default().overridden(args.timeout);
        let choice = named.unwrap_or(ToolChoice::LIST_ONLY);
        let comparison = conversations::compare(&endpoint, &choice, timeouts).await?;
        let subject = Subject::Url(endpoint.url);
        ensure!(
            comparison.found_an_era(),
            view::no_era(&subject, &comparison)
        );
        return Ok(args.show(&subject, &comparison));
    }

    let workspace = context::open_or_create_workspace(ui::note)?;
    // Each executable and folder lasts as long as what it came in.
    let (programs, executable, mut environment, folder);
    let mut server = match &args.lesson {
        Some(target) => {
            let lesson = workspace.course().select_one(target)?;
            let script = &lesson.script;
            ensure!(
                script.program == ProgramKind::HttpServer,
                "{} is not an HTTP server, so it has no HTTP traffic to compare\n\
                 `workbook compare` with no lesson uses the course's own server.",
                lesson.id
            );
            let Some(built) = build(&workspace, lesson).await? else {
                return Ok(Exit::NotPassed);
            };
            programs = built;
            environment = RunEnvironment::new(lesson)?;
            let cluster = environment.start_servers(lesson, &programs).await?;
            let values = &environment.values;
            let token = environment.authorization(lesson);
            let token = token.map(|token| ("authorization".to_owned(), token));
            LocalServer {
                cluster,
                subject: Subject::Lesson(lesson.id.clone()),
                launch: environment.launch(lesson, &programs),
                choice: ToolChoice::of_lesson(script, values),
                headers: token.into_iter().collect(),
                timeouts: check::timeouts(script),
            }
        }
        None => {
            let name = workspace.course().compare_server.as_deref().context(
                "this course names no `compare_server`\n\
                 Give a lesson that is an HTTP server, or `--url URL`.",
            )?;
            executable = build_course_server(&workspace, name).await?;
            folder = tempfile::tempdir()?;
            LocalServer {
                cluster: Cluster::default(),
                subject: Subject::CourseServer(name.to_owned()),
                launch: Launch::new(&executable.path).in_folder(folder.path()),
                choice: ToolChoice::of_course(workspace.course()),
                headers: Headers::new(),
                timeouts: Timeouts::default(),
            }
        }
    };
    server.choice = named.unwrap_or(server.choice);
    server.headers.extend(headers);
    compare_local(&args, server).await
}

async fn build_course_server(workspace: &Workspace, name: &str) -> Result<Executable> {
    let missing = || format!("the course has no server `{name}`");
    let binary = workspace.server_binary(name).with_context(missing)?;
    let building = BuildProgress::default();
    let progress = |event: BuildEvent| building.show(event);
    let builder = Builder::open(workspace.root(), &progress).await?;
    let mut built = builder.build_all(vec![binary.clone()]).await?;
    built
        .remove(&binary)
        .with_context(missing)?
        .map_err(|error| error.of_course_server(name))
}

async fn compare_local(args: &CompareArgs, server: LocalServer) -> Result<Exit> {
    let launch = server.launch;
    let timeouts = server.timeouts.overridden(args.timeout);
    let (mut cluster, replicas) = (server.cluster, args.replicas.unwrap_or(1));
    let (subject, mut secrets) = (&server.subject, Secrets::default());
    let started = cluster.start(&launch, replicas.into(), timeouts.startup);
    let why = match started.await {
        Ok(url) => {
            let endpoint = Endpoint::new(url).with_headers(server.headers);
            secrets = endpoint.secrets.clone();
            let mut comparison =
                conversations::compare(&endpoint, &server.choice, timeouts).await?;
            comparison.assign_replicas(cluster.replicas_used());
            cluster.stop().await;
            if comparison.found_an_era() {
                return Ok(args.show(subject, &comparison));
            }
            view::no_era(subject, &comparison)
        }
        Err(error) => format!(
            "{} did not start\n{}",
            subject.name(),
            error.downcast::<Fault>()?
        ),
    };
    let error = anyhow!(why + &secrets.hide(&view::server_output(&cluster.logs)));
    // A broken exercise is the learner's failure. A broken course server is the tool's.
    match subject {
        Subject::Lesson(_) => ui::note(&ui::error(&error)),
        _ => return Err(error),
    }
    Ok(Exit::NotPassed)
}

impl CompareArgs {
    fn named_call(&self) -> Result<Option<ToolCall>> {
        let help = r#"Write it as '{"a": 40, "b": 2}'."#;
        let arguments = match self.arguments.as_deref().map(serde_json::from_str) {
            None => json!({}),
            Some(Ok(object @ Value::Object(_))) => object,
            Some(Ok(_)) => bail!("--arguments is not a JSON object\n{help}"),
            Some(Err(why)) => bail!("--arguments is not JSON ({why})\n{help}"),
        };
        Ok(self.tool.clone().map(|name| ToolCall { name, arguments }))
    }

    fn show(&self, subject: &Subject, comparison: &Comparison) -> Exit {
        if self.json {
            ui::print_json(&CompareJson::of(comparison));
        } else {
            let replicas = self.replicas.unwrap_or(1).into();
            ui::print(&view::screen(subject, replicas, comparison));
        }
        Exit::passed(comparison.went_through())
    }
}
