//! Finds the programs that `.ci/install-peers` installs, and runs them.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
    time::Duration,
};

use workbook::{
    program::{Launch, Log},
    wire::HttpServer,
};

use crate::support::{REPOSITORY, Ran, User};

/// For `--timeout`. An interpreter can be slow to start on a busy machine.
pub const SECONDS: &str = "120";
pub const PATIENCE: Duration = Duration::from_secs(600);

/// A file in tests/interop/peers.
pub fn script(name: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/interop/peers").join(name)
}

fn folder() -> PathBuf {
    let default = Path::new(REPOSITORY).join("target/peers");
    path::absolute(env::var_os("WORKBOOK_PEERS").map_or(default, PathBuf::from)).unwrap()
}

fn require(is_there: bool, peer: &Path) {
    assert!(
        is_there,
        "{} is missing or out of date\nRun .ci/install-peers, with the same WORKBOOK_PEERS if you set it.",
        peer.display()
    );
}

/// A peer's folder, once it is known to hold the versions in the file `pins`.
fn installed(name: &str, pins: &str) -> PathBuf {
    let peer = folder().join(name);
    let pins = fs::read(script(pins)).unwrap();
    let present = fs::read(peer.join("installed"));
    require(present.is_ok_and(|present| present == pins), &peer);
    peer
}

fn launch(program: PathBuf, file: PathBuf) -> Launch {
    require(program.exists(), &program);
    with_args(Launch::new(program), [file])
}

/// One of our scripts, with FastMCP 4, `mcp` 2 and jsonschema.
pub fn python(name: &str) -> Launch {
    let environment = installed("python", "python.txt");
    launch(environment.join("bin/python"), script(name))
}

/// One of our scripts, with `mcp` 1.
pub fn legacy_python(name: &str) -> Launch {
    let environment = installed("python-legacy", "python-legacy.txt");
    launch(environment.join("bin/python"), script(name))
}

pub fn node_modules() -> PathBuf {
    installed("npm", "package-lock.json").join("node_modules")
}

fn node_running(file: PathBuf) -> Launch {
    let bin = folder().join("node/bin");
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [bin.clone()]
        .into_iter()
        .chain(env::split_paths(&inherited));
    launch(bin.join("node"), file).env("PATH", env::join_paths(path).unwrap())
}

/// One of our scripts, with the npm packages.
pub fn node(name: &str) -> Launch {
    node_running(script(name)).env("NODE_PATH", node_modules())
}

/// A command from an npm package.
pub fn npm_command(name: &str) -> Launch {
    node_running(node_modules().join(".bin").join(name))
}

pub fn chromium() -> PathBuf {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .flat_map(|folder| ["chromium", "chromium-browser"].map(|name| folder.join(name)))
        .find(|program| program.is_file())
        .expect("chromium is not on PATH\nInstall it, for example with `apt-get install chromium`.")
}

pub fn with_args(mut launch: Launch, args: impl IntoIterator<Item: AsRef<Path>>) -> Launch {
    launch
        .args
        .extend(args.into_iter().map(|arg| arg.as_ref().into()));
    launch
}

/// Runs a peer to its end, with the user's folder as its home. It does not block, so the output
/// of a server beside it goes on being read.
pub async fn run(user: &User, peer: Launch) -> Ran {
    finish(
        peer.env("HOME", &user.home)
            .in_folder(&user.folder)
            .command(),
    )
    .await
}

/// Runs `workbook ARGS` in the same way.
pub async fn workbook(user: &User, args: &[&str]) -> Ran {
    finish(user.command(args).into()).await
}

/// Runs `workbook ARGS -- PROGRAM`.
pub async fn workbook_on(user: &User, args: &[&str], program: &Launch) -> Ran {
    let mut command = user.command(args);
    command.arg("--").arg(&program.program).args(&program.args);
    finish(command.into()).await
}

async fn finish(mut command: tokio::process::Command) -> Ran {
    let output = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
    let output = output.unwrap_or_else(|_| panic!("{command:?} did not finish"));
    output.unwrap().into()
}

/// Starts an HTTP server on a free loopback port. Dropping it stops it.
pub async fn serve(server: &Launch) -> HttpServer {
    let log = Log::default();
    let started = HttpServer::start(server, log.clone(), PATIENCE).await;
    started.unwrap_or_else(|why| panic!("{why}\n{}", log.text()))
}

pub async fn wait_for(server: &HttpServer, logged: impl FnMut(&str) -> Option<()>) {
    let waited = tokio::time::timeout(PATIENCE, server.log.wait_for(logged)).await;
    waited.unwrap_or_else(|_| panic!("it is not in this log:\n{}", server.log.text()));
}
