//! The course in a browser. `server` guards the door, `session` holds the state and checks on every
//! save, and the rest draw pages from the same data as the terminal's screens.

mod compare;
mod diagram;
mod language;
mod markdown;
mod markup;
mod messages;
mod pages;
mod server;
mod session;
mod site;
mod templates;
mod traffic;
mod verdict;

use std::{future, path::PathBuf};

use anyhow::Result;
use tokio::sync::watch;

use self::{server::WebServer, session::WebSession};
use super::{
    Exit,
    shared::{
        context::{self, Context},
        saves::Saves,
        watching::prebuild,
    },
};
use crate::ui::{self, style};

#[derive(clap::Args)]
pub struct WebArgs {
    /// Write the course as a static site, without solutions or hints, and serve nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["port", "poll", "no_prebuild"])]
    export: Option<PathBuf>,
    /// Listen on this port of 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Do without file events, and only look for saves four times a second
    #[arg(long)]
    poll: bool,
    /// Do not download and build later levels' dependencies in the background
    #[arg(long)]
    no_prebuild: bool,
}

pub async fn run(args: WebArgs) -> Result<Exit> {
    if let Some(folder) = &args.export {
        site::export(Context::find()?.course(), folder)?;
        return Ok(Exit::Success);
    }
    let server = WebServer::start(args.port.unwrap_or(0)).await?;
    let workspace = &context::open_or_create_workspace(ui::note)?;
    let progress = context::progress(workspace)?;
    let (activity, background) = (watch::Sender::default(), watch::Sender::default());
    let lesson = context::current(workspace.course(), &progress)?;
    let saves = Saves::new(workspace, !args.poll);
    ui::print(&format!(
        "Open {}\nEach save is checked. Keep the address to yourself: it runs your code. Ctrl-C stops.\n",
        style::code(&server.address)
    ));
    let prebuild = async {
        if !args.no_prebuild {
            prebuild(workspace, &progress, &background).await;
        }
        future::pending().await
    };
    tokio::select! {
        biased;
        ended = WebSession::new(workspace, lesson, &activity).run(server, saves) => ended,
        never = prebuild => never,
    }
}
