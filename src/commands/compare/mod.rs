mod document;
mod view;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use self::document::CompareJson;
use super::{
    Exit,
    shared::{
        comparison::{Comparison, Converser, LocalServer, Plan, PlannedRequest, Subject, no_era},
        context,
        exercise::build,
    },
};
use crate::{
    client::{Cluster, Timeouts},
    course::script::{ProgramKind, Seconds},
    ui::{self, BuildProgress, text, transcript::Detail},
    wire::Endpoint,
};

#[derive(clap::Args)]
pub struct CompareArgs {
    /// A lesson whose exercise is an HTTP server [default: the course's own server]
    #[arg(conflicts_with = "url")]
    lesson: Option<String>,
    /// A server that is already running. No tool is called unless --tool names one
    #[arg(long)]
    url: Option<String>,
    /// Start this many processes behind a proxy, and try the remedies
    #[arg(long, value_name = "N", conflicts_with = "url", value_parser = clap::value_parser!(u8).range(1..=16))]
    replicas: Option<u8>,
    /// The tool to call: once in each era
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
    /// Show the legacy messages in full
    #[arg(long, short)]
    verbose: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn run(args: CompareArgs) -> Result<Exit> {
    let named = args.named_call()?.map(Box::new).map(Plan::Named);
    let headers = Endpoint::parse_headers(&args.header)?;
    if let Some(url) = &args.url {
        return compare_url(&args, url, named.unwrap_or(Plan::LIST_ONLY)).await;
    }

    let workspace = context::open_or_create_workspace(ui::note)?;
    let mut server = match &args.lesson {
        Some(target) => {
            let lesson = workspace.course().select_one(target)?;
            ensure!(
                lesson.script.program == ProgramKind::HttpServer,
                "{} is not an HTTP server, so it has no HTTP traffic to compare\n\
                 `workbook compare` with no lesson uses the course's own server.",
                lesson.id
            );
            let Some(programs) = build(&workspace, lesson).await? else {
                return Ok(Exit::NotPassed);
            };
            LocalServer::of_lesson(lesson, programs).await?
        }
        None => {
            let building = BuildProgress::default();
            LocalServer::of_course(&workspace, &|event| building.show(event)).await?
        }
    };
    if let Some(named) = named {
        server.plan = named;
    }
    server.headers.extend(headers);
    server.timeouts = server.timeouts.overridden(args.timeout);
    args.announce_calls();
    match server.compare(args.replicas.unwrap_or(1).into()).await? {
        Ok(comparison) => Ok(args.show(&comparison)),
        // A broken exercise is the learner's failure. A broken course server is the tool's.
        Err(error) if args.lesson.is_some() => {
            ui::note(&ui::error(&error));
            Ok(Exit::NotPassed)
        }
        Err(error) => Err(error),
    }
}

async fn compare_url(args: &CompareArgs, url: &str, plan: Plan) -> Result<Exit> {
    let endpoint = Endpoint::parse(url, &args.header)?;
    let subject = Subject::Url(endpoint.url.clone());
    let timeouts = Timeouts::default().overridden(args.timeout);
    args.announce_calls();
    let mut no_replicas = Cluster::default();
    let mut converser = Converser::new(endpoint, &plan, timeouts, &mut no_replicas);
    let comparison = converser.compare(subject, 1).await?;
    ensure!(comparison.found_an_era(), no_era(&comparison));
    Ok(args.show(&comparison))
}

impl CompareArgs {
    fn named_call(&self) -> Result<Option<PlannedRequest>> {
        let help = r#"Write it as '{"a": 40, "b": 2}'."#;
        let arguments = match self.arguments.as_deref().map(serde_json::from_str) {
            None => json!({}),
            Some(Ok(object @ Value::Object(_))) => object,
            Some(Ok(_)) => bail!("--arguments is not a JSON object\n{help}"),
            Some(Err(why)) => bail!("--arguments is not JSON ({why})\n{help}"),
        };
        let tool = self.tool.as_ref();
        Ok(tool.map(|tool| PlannedRequest::call(tool, arguments)))
    }

    /// A tool may spend money or send mail.
    fn announce_calls(&self) {
        let Some(tool) = &self.tool else { return };
        let times = match self.replicas {
            None | Some(1) => "at most twice: once in each era",
            Some(_) => "at most 6 times: once in each era, in each of three runs",
        };
        let words = format!("This runs {} {times}.", text::escape(tool));
        ui::note(&text::wrap(&words, text::width()));
    }

    fn show(&self, comparison: &Comparison) -> Exit {
        if self.json {
            ui::print_json(&CompareJson::of(comparison));
        } else {
            ui::print(&view::screen(comparison, Detail::of(self.verbose)));
        }
        Exit::passed(comparison.went_through())
    }
}
