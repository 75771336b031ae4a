mod view;

use std::ffi::OsString;

use anyhow::{Result, anyhow};

use self::view::DiagnosisJson;
use super::Exit;
use crate::{
    client::{Target, Timeouts},
    course::script::Seconds,
    diagnosis::{Audience, Diagnosis, Severity, Support, Survey, probe, quoted},
    protocol::{Era, Fault},
    ui::{self, BuildProgress},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("server").required(true))]
pub struct DiagnoseArgs {
    /// The address of an HTTP server, such as http://127.0.0.1:8000/mcp
    #[arg(long, group = "server")]
    url: Option<String>,
    /// A header for every request, such as "Authorization: Bearer TOKEN". It is never printed
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
    /// Wait this long for start-up and for each reply
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// The command that starts a stdio server
    #[arg(last = true, group = "server")]
    command: Vec<OsString>,
}

pub async fn run(args: DiagnoseArgs) -> Result<Exit> {
    let target = Target::parse(args.url.as_deref(), &args.header, &args.command)?;
    let progress = BuildProgress::default();
    progress.say("Asking the server".to_owned());
    let survey = probe::survey(&target, Timeouts::default().overridden(args.timeout)).await?;
    drop(progress);
    let mut diagnosis = survey.diagnosis();
    let audience = Audience::of(match &target {
        Target::Stdio(launch) => Some(launch),
        Target::Http(_) => None,
    });
    for finding in diagnosis.findings.iter_mut().chain(&mut diagnosis.notes) {
        *finding = finding.clone().addressed_to(audience);
    }
    let errors = diagnosis.count(Severity::Error);
    if diagnosis.spoken().is_empty() && errors == 0 && diagnosis.sign_in.is_none() {
        return Err(anyhow!(obstacle(&survey, &diagnosis)));
    }
    if args.json {
        ui::print_json(&DiagnosisJson::of(&diagnosis))
    } else {
        ui::print(&view::diagnosis(&diagnosis))
    }
    Ok(if errors == 0 && !diagnosis.gaps.is_empty() {
        Exit::Incomplete
    } else {
        Exit::passed(errors == 0)
    })
}

/// Why there was no server to judge, and what to try.
fn obstacle(survey: &Survey, diagnosis: &Diagnosis) -> String {
    if survey.is_http_sse {
        return "the server has the HTTP+SSE transport of revision 2024-11-05, which workbook does not speak\n\
            Streamable HTTP has replaced it. If the server has that too, it is often at /mcp. If not, \
            diagnose it on stdio.".to_owned();
    }
    if let Some(later) = survey.later_revisions() {
        return format!(
            "the server supports only {}, and the latest revision that workbook speaks is {}\n\
             Update workbook, or have the server support that revision too.",
            quoted(&later.join(", ")),
            Era::Modern.version()
        );
    }
    let known = survey.openings().find_map(|(opening, fault)| {
        Some(match (fault, opening.status()) {
            (Some(Fault::Unreachable(cause)), _) => format!(
                "cannot reach the server at --url: {cause}\n\
                 Check that it is running, and that the host and port are right."
            ),
            (_, Some(status @ (401 | 403))) => format!(
                "the server answered {status}: it wants credentials, or refused those that it got\n\
                 Give a token with --header \"Authorization: Bearer TOKEN\"."
            ),
            (_, Some(429)) => {
                "the server answered 429: it limits how often it is asked\nTry again later."
                    .to_owned()
            }
            (Some(fault), _) if fault.is_oversized() => {
                format!("the server's first reply cannot be read. {fault}")
            }
            (_, Some(status @ 300..=399)) => format!(
                "the server answered {status}, a redirect to {}\n\
                 Redirects are not followed, since one could take a token to another host. \
                 If you trust that address, give it as --url.",
                opening.response_header("location").unwrap_or("nowhere")
            ),
            (Some(fault), _) => format!(
                "the server does not speak MCP. {fault}\nCheck the command, or the path in --url."
            ),
            _ => return None,
        })
    });
    known.unwrap_or_else(|| {
        let answers = diagnosis.eras.iter().filter_map(|era| match &era.support {
            Support::Unspoken(answer) => Some(answer.as_str()),
            Support::Spoken { .. } => None,
        });
        format!(
            "the server speaks neither era of MCP: {}\n\
             Check the command, or the path in --url, which often ends in /mcp.",
            answers.collect::<Vec<_>>().join(", and ")
        )
    })
}
