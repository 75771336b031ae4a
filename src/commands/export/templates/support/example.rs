//! Gives the client a server from the `examples` folder.

use std::{env, path::PathBuf, process::Command};

use super::running::Running;

pub fn on_http(client: &mut Command, name: &str, settings: &[(&str, &str)]) -> Running {
    let mut server = Command::new(built(name));
    server.current_dir(client.get_current_dir().unwrap());
    let (server, address) = Running::listening(server.envs(settings.iter().copied()));
    client.env("MCP_URL", format!("http://{address}/mcp"));
    server
}

/// The client starts this one itself. Returns the file in which it records what it is sent.
pub fn on_stdio(client: &mut Command, name: &str, settings: &[(&str, &str)]) -> PathBuf {
    let record = client.get_current_dir().unwrap().join("record.jsonl");
    client.envs(settings.iter().copied());
    client.env("MCP_SERVER", built(name));
    client.env("MCP_RECORD", &record);
    record
}

fn built(name: &str) -> PathBuf {
    let test = env::current_exe().unwrap();
    let examples = test.parent().unwrap().with_file_name("examples");
    let path = examples.join(format!("{name}{}", env::consts::EXE_SUFFIX));
    // Plain `cargo test` builds the examples, but one with a filter does not.
    assert!(path.exists(), "run `cargo build --examples` first");
    path
}
