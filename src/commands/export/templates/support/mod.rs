//! How the tests start the program. Every value here is made up for them.

#![allow(dead_code, reason = "the tests that you add may use more of it")]

{{modules}}
use std::{
    fs,
    path::{Path, PathBuf},
    process::{self, Command},
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use serde_json::{Value, json};

use self::stand_in::StandIn;

/// `<folder>` becomes the program's folder, and `<stand-in>` the address of a [`StandIn`].
const ENV: &[(&str, &str)] = &{{env}};
const FILES: &[(&str, &str)] = &{{files}};
const AUTHORIZATION: Option<&str> = {{authorization}};

pub const MODERN: &str = "2026-07-28";
/// Only a test that is failing waits so long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The program, in a new folder of its own.
pub fn program(stand_in: &StandIn) -> Command {
    let folder = new_folder();
    let fill = |text: &str| {
        text.replace("<folder>", &folder.to_string_lossy())
            .replace("<stand-in>", &stand_in.origin)
    };
    for (name, text) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, fill(text)).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_{{id}}"));
    command.current_dir(&folder).env("NO_PROXY", "127.0.0.1");
    command.env_remove("MCP_ADDR");
    command.envs(ENV.iter().map(|(name, text)| (name, fill(text))));
    command
}

/// It is in `target/tmp`, where you can see what a failed test left.
fn new_folder() -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    let name = format!("{}-{number}", process::id());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A request that stands alone, with no handshake before it.
pub fn modern(method: &str, mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}
