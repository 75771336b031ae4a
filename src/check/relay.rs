//! Runs a confined client's stdio server in a sandbox apart, and records what is sent to it.
//!
//! A server that the client starts as its own child writes a record that the client could write
//! too. So the client starts [`STAND_IN_SOURCE`], which only connects to this.

use std::{
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    process::ChildStdin,
    sync::Mutex as AsyncMutex,
    task::JoinSet,
};

use crate::program::Launch;

pub const STAND_IN_SOURCE: &str = include_str!("relay/stand_in.rs");
/// What `MCP_RECORD` is set to. The server's own record is not needed.
pub(super) const NO_FILE: &str = "/dev/null";
pub(super) const MAX_RECORD_BYTES: u64 = 1 << 20;

type SharedRecord = Arc<Mutex<Vec<u8>>>;

/// Dropping it kills the servers.
pub(super) struct ServerRelay {
    /// Where the client's sandbox has to show the stand-in.
    pub path: PathBuf,
    record: SharedRecord,
    _listening: JoinSet<()>,
}

impl ServerRelay {
    /// The server gets a sandbox like `client`'s, and the same folder.
    pub async fn start(server: PathBuf, client: &Launch) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let path = format!("/run/{}/server", listener.local_addr()?.port()).into();
        // The client chooses the variables, so they are set inside the sandbox and not around it.
        let mut launch = Launch::new("/usr/bin/env");
        launch.folder.clone_from(&client.folder);
        launch.sandbox.clone_from(&client.sandbox);
        launch.sandbox.iter_mut().for_each(|one| one.show(&server));

        let record = SharedRecord::default();
        let (shared, mut listening) = (record.clone(), JoinSet::new());
        listening.spawn(async move {
            let mut servers = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while servers.try_join_next().is_some() {}
                servers.spawn(serve(
                    stream,
                    launch.clone(),
                    server.clone(),
                    shared.clone(),
                ));
            }
        });
        Ok(Self {
            path,
            record,
            _listening: listening,
        })
    }

    /// The lines that the servers have been sent.
    pub fn record(&self) -> Vec<u8> {
        let record = self.record.lock().unwrap_or_else(PoisonError::into_inner);
        record.clone()
    }
}

/// An error ends the connection, which the client sees as its server's end.
async fn serve(
    stream: TcpStream,
    mut launch: Launch,
    server: PathBuf,
    record: SharedRecord,
) -> Result<()> {
    stream.set_nodelay(true)?;
    let (mut from_client, to_client) = stream.into_split();
    let mut variables = read_words(&mut from_client).await?;
    // The loader's variables would put the client's code inside the server.
    variables.retain(|entry| entry.contains('=') && !entry.starts_with("LD_"));
    // As in an unconfined check, a client that does not hand this down leaves no record.
    let is_recorded = variables.contains(&format!("MCP_RECORD={NO_FILE}"));
    launch.args = vec!["-i".into(), "--".into()];
    launch.args.extend(variables.into_iter().map(Into::into));
    launch.args.push(server.into());
    let args = read_words(&mut from_client).await?;
    launch.args.extend(args.into_iter().map(Into::into));

    let mut command = launch.command();
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let stdin = child.stdin.take().context("the server has no stdin")?;
    let stdout = child.stdout.take().context("the server has no stdout")?;
    let stderr = child.stderr.take().context("the server has no stderr")?;
    let mut feeding = JoinSet::new();
    feeding.spawn(feed(from_client, stdin, is_recorded.then_some(record)));

    let to_client = AsyncMutex::new(to_client);
    tokio::try_join!(
        forward(stdout, 1, &to_client),
        forward(stderr, 2, &to_client)
    )?;
    let code = child.wait().await?.code().unwrap_or(1);
    send(&to_client, 0, &[code as u8]).await
}

async fn read_words(from_client: &mut OwnedReadHalf) -> Result<Vec<String>> {
    let length = from_client.read_u32().await?;
    ensure!(u64::from(length) <= MAX_RECORD_BYTES, "too many words");
    let mut words = String::new();
    let mut block = from_client.take(length.into());
    block.read_to_string(&mut words).await?;
    Ok(words.split_terminator('\0').map(str::to_owned).collect())
}

/// Each line is recorded before the server can answer it.
async fn feed(
    from_client: OwnedReadHalf,
    mut server: ChildStdin,
    record: Option<SharedRecord>,
) -> Result<()> {
    let mut from_client = BufReader::new(from_client);
    loop {
        let mut line = Vec::new();
        let mut bounded = (&mut from_client).take(MAX_RECORD_BYTES);
        if bounded.read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        if let Some(record) = &record {
            let mut record = record.lock().unwrap_or_else(PoisonError::into_inner);
            if (record.len() as u64) < MAX_RECORD_BYTES {
                record.extend(line.strip_suffix(b"\n").unwrap_or(&line));
                record.push(b'\n');
            }
        }
        server.write_all(&line).await?;
    }
}

async fn forward(
    mut output: impl AsyncRead + Unpin,
    stream: u8,
    to_client: &AsyncMutex<OwnedWriteHalf>,
) -> Result<()> {
    let mut chunk = vec![0; 8192];
    while let length @ 1.. = output.read(&mut chunk).await? {
        send(to_client, stream, &chunk[..length]).await?;
    }
    Ok(())
}

async fn send(to_client: &AsyncMutex<OwnedWriteHalf>, stream: u8, piece: &[u8]) -> Result<()> {
    let length = u16::try_from(piece.len())?.to_be_bytes();
    let framed = [&[stream][..], &length, piece].concat();
    Ok(to_client.lock().await.write_all(&framed).await?)
}
