//! The tea shop's counter: prices, and the notice in the window.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Context;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::service::ServerInitializeError;
use rmcp::transport::stdio;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use tea_shop::Item;

struct Settings {
    branch: String,
    notice: String,
}

impl Settings {
    fn load() -> anyhow::Result<Self> {
        let folder = env::var_os("SHOP_DIR").context("SHOP_DIR is not set")?;
        let folder = PathBuf::from(folder);
        eprintln!("the shop's files are in {}", folder.display());
        let branch = env::var("SHOP_BRANCH").unwrap_or_else(|_| "Main Street".to_owned());
        let file = folder.join("notice.txt");
        let notice =
            fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self { branch, notice })
    }
}

fn look_up(name: &str) -> Result<&'static Item, String> {
    eprintln!("looking up {name}");
    tea_shop::find(name).ok_or_else(|| format!("{name} is not on the menu."))
}

#[derive(Deserialize, JsonSchema)]
struct PriceArgs {
    /// The item's English or local name.
    item: String,
}

struct Counter {
    settings: Settings,
}

#[tool_router]
impl Counter {
    /// Looks up the price of one item on the menu.
    #[tool(annotations(read_only_hint = true))]
    fn get_price(&self, Parameters(args): Parameters<PriceArgs>) -> Result<String, String> {
        let item = look_up(&args.item)?;
        Ok(format!("{} costs {}.", item.name, item.price))
    }

    /// Says which branch this is, and reads the notice in its window.
    #[tool(annotations(read_only_hint = true))]
    fn read_notice(&self) -> String {
        let Settings { branch, notice } = &self.settings;
        format!("{branch}: {}", notice.trim())
    }
}

#[tool_handler(name = "tea-counter", version = "0.3.1")]
impl ServerHandler for Counter {}

fn greet(settings: &Settings) {
    eprintln!("tea-counter is open at {}", settings.branch);
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let settings = Settings::load()?;
    greet(&settings);
    let counter = Counter { settings };
    let service = match counter.serve(stdio()).await {
        // A host may send `server/discover` and hang up. That is not a failure.
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        started => started?,
    };
    service.waiting().await?;
    Ok(())
}
