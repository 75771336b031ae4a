mod hosts;
mod settings;
mod view;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;

use self::{
    hosts::{Access, Host, HostEntry, HostedServer, Shell},
    settings::Setting,
    view::Caveat,
};
use super::{
    Exit,
    shared::{context, exercise::build},
};
use crate::{
    course::{
        Lesson,
        script::{ProgramKind, Transport},
    },
    ui,
    wire::{ADDRESS_VARIABLE, Endpoint},
    workspace::{Progress, Status, Workspace},
};

const DEFAULT_PORT: u16 = 8000;

#[derive(clap::Args)]
pub struct ConnectArgs {
    host: Host,
    /// [default: the current lesson or, until you edit that, the last server that you passed]
    lesson: Option<String>,
    /// For a lesson that serves both [default: stdio, unless --port or --header is given]
    #[arg(long)]
    transport: Option<Transport>,
    /// The loopback port for an HTTP server [default: 8000]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// What to print [default: a command, if the host has one]
    #[arg(long)]
    format: Option<Format>,
    /// An environment variable for the server. A secret is named in the output, and not written
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for the host to send to an HTTP server. A variable stands for its value
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The shell to quote commands for [default: powershell on Windows, and otherwise posix]
    #[arg(long)]
    shell: Option<Shell>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Command,
    Config,
}

pub async fn run(args: ConnectArgs) -> Result<Exit> {
    let workspace = context::open_workspace()?;
    let progress = context::progress(&workspace)?;
    let lesson = args.lesson(&workspace, &progress)?;
    let why = "and `connect` registers only exercises\nGive the host that program's command.";
    workspace.ensure_exercise(lesson, why)?;
    let copy = workspace.installed(lesson);
    let program = copy.to_str().context(
        "the workspace's path is not UTF-8, so no host's configuration can hold it\n\
         Move the workspace to another folder.",
    )?;
    let shell = args.shell.unwrap_or(Shell::NATIVE);
    let mut env = args.variables()?;
    let mut caveats = Vec::new();
    if progress.status(lesson) != Status::Passed {
        caveats.push(Caveat::NotPassed);
    }
    // They are made up for one check, and some switch on what only a test should have.
    let mut unset: Vec<_> = lesson.script.env.keys().map(String::as_str).collect();
    unset.retain(|name| !env.contains_key(*name));
    if !unset.is_empty() {
        caveats.push(Caveat::CheckVariables(unset));
    }

    let (access, start) = match args.transport(lesson)? {
        Transport::Stdio => {
            if args.host.expands_variables() && program.contains("${") {
                caveats.push(Caveat::PathHasVariable);
            }
            let program = program.to_owned();
            let setting = |(name, value): (String, _)| {
                let setting = Setting::of_variable(args.host, &name, value);
                (name, setting)
            };
            let env = env.into_iter().map(setting).collect();
            (Access::Stdio { program, env }, None)
        }
        Transport::Http => {
            let headers = Endpoint::parse_headers(&args.header)?;
            if lesson.script.usual_authorization().is_some()
                && !headers.contains_key("authorization")
            {
                caveats.push(Caveat::WantsToken);
            }
            let address = format!("127.0.0.1:{}", args.port.unwrap_or(DEFAULT_PORT));
            let url = format!("http://{address}/mcp");
            env.insert(ADDRESS_VARIABLE.to_owned(), address);
            let start = view::pasteable(shell.start(program, &env))?;
            let setting = |(name, value): (String, _)| {
                let setting = Setting::of_header(args.host, &lesson.id, &name, value);
                (name, setting)
            };
            let headers = headers.into_iter().map(setting).collect();
            (Access::Http { url, headers }, Some(start))
        }
    };
    let name = lesson.id.clone();
    let server = HostedServer { name, access };
    let entry = args.entry(&server, shell)?;
    let written = view::written(&entry)?;

    let Some(programs) = build(&workspace, lesson).await? else {
        return Ok(Exit::NotPassed);
    };
    workspace.install(lesson, &programs.program.program)?;
    let before = view::before(lesson, &copy, start.as_deref(), args.host, &entry);
    ui::note(&before);
    ui::print(&written);
    ui::note(&view::after(&server, args.host, shell, &entry, &caveats));
    Ok(Exit::Success)
}

impl ConnectArgs {
    /// A pass moves the learner on, but the server that they mean is the one just finished.
    fn lesson<'a>(&self, workspace: &'a Workspace, progress: &Progress) -> Result<&'a Lesson> {
        let lesson = context::lesson(workspace, self.lesson.as_deref())?;
        if self.lesson.is_some() || workspace.is_edited(lesson) {
            return Ok(lesson);
        }
        let finished = workspace.course().lessons.iter().rfind(|lesson| {
            lesson.script.program != ProgramKind::Client
                && progress.status(lesson) == Status::Passed
        });
        Ok(finished.unwrap_or(lesson))
    }

    fn transport(&self, lesson: &Lesson) -> Result<Transport> {
        let id = &lesson.id;
        let mut steps = lesson.script.steps.iter();
        let served: &[_] = match lesson.script.program {
            ProgramKind::Client => bail!(
                "{id} is a client, and a host can only use a server\n\
                 Name a lesson that is a server: `workbook connect HOST LESSON`."
            ),
            ProgramKind::StdioServer => &[Transport::Stdio],
            _ if steps.any(|step| step.transport == Some(Transport::Stdio)) => {
                &[Transport::Stdio, Transport::Http]
            }
            ProgramKind::HttpServer => &[Transport::Http],
        };
        let implied = (self.port.is_some() || !self.header.is_empty()).then_some(Transport::Http);
        let chosen = self.transport.or(implied).unwrap_or(served[0]);
        match chosen {
            Transport::Stdio if implied.is_some() => {
                bail!("--port and --header are for HTTP\nLeave them out, or leave out --transport.")
            }
            _ if served.contains(&chosen) => Ok(chosen),
            Transport::Stdio => bail!("{id} serves only HTTP\nLeave out --transport."),
            Transport::Http => {
                bail!("{id} serves only stdio\nLeave out --transport, --port and --header.")
            }
        }
    }

    /// Errors never repeat a value: it may be a secret.
    fn variables(&self) -> Result<IndexMap<String, String>> {
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let variable = |setting: &String| {
            let (name, value) = setting.split_once('=').filter(|(name, _)| is_name(name)).context(
                "--env is not NAME=VALUE\nA name has letters, digits and `_`, and no digit first.",
            )?;
            ensure!(
                name != ADDRESS_VARIABLE,
                "--env cannot set {ADDRESS_VARIABLE}\nChoose the address with --port."
            );
            Ok((name.to_owned(), value.to_owned()))
        };
        self.env.iter().map(variable).collect()
    }

    fn entry(&self, server: &HostedServer, shell: Shell) -> Result<HostEntry> {
        match (self.format, self.host.command(server, shell)) {
            (Some(Format::Command), None) => {
                bail!("this host has no command that can register it\nLeave out --format.")
            }
            (Some(Format::Config), _) | (None, None) => Ok(self.host.config(server)),
            (_, Some(command)) => Ok(command),
        }
    }
}
