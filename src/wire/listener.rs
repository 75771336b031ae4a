//! Things that listen on loopback: a child's HTTP server, and the runner's own services.

use std::{net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, serve::ListenerExt};
use reqwest::Url;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

use crate::{
    program::{Launch, Log, Process, describe_exit},
    protocol::Fault,
};

pub const ADDRESS_VARIABLE: &str = "MCP_ADDR";
/// The system picks the port when the server binds it, so two checks cannot collide.
const ANY_LOOPBACK_PORT: &str = "127.0.0.1:0";

/// A child process that has said where it listens.
pub struct HttpServer {
    pub url: Url,
    pub process: Process,
    /// Its stdout and stderr.
    pub log: Log,
}

impl HttpServer {
    /// A server that does not come up is a [`Fault`] inside the error. `log` must be its own.
    pub async fn start(launch: &Launch, log: Log, limit: Duration) -> Result<Self> {
        let launch = launch.clone().env(ADDRESS_VARIABLE, ANY_LOOPBACK_PORT);
        // It may log the addresses that it was told, and none of them is its own.
        let settings = launch.env.iter().filter_map(|(_, value)| value.to_str());
        let told: Vec<_> = settings
            .flat_map(addresses)
            .map(|(.., port)| port)
            .collect();
        let mut process = Process::start(&launch, &log)?;
        process.send_stdout_to(&log);
        let announced = tokio::select! {
            biased;
            status = process.exited() => Err(Fault::Exited {
                status: describe_exit(status),
                awaited: "it served a request".to_owned(),
            }),
            url = log.wait_for(|output| announced_url(output, &told)) => url,
            () = tokio::time::sleep(limit) => Err(Fault::NeverListened(limit)),
        };
        match announced {
            Ok(url) => Ok(Self { url, process, log }),
            Err(fault) => {
                process.stop().await;
                Err(fault.into())
            }
        }
    }

    /// Whether it takes a new connection.
    pub async fn is_listening(&self) -> bool {
        let port = self.url.port().unwrap_or_default();
        TcpStream::connect(("127.0.0.1", port)).await.is_ok()
    }
}

const LOCAL_HOSTS: [&str; 4] = ["127.0.0.1:", "localhost:", "0.0.0.0:", "[::]:"];

/// The place, host and port of each local address that has a real port.
fn addresses(text: &str) -> impl Iterator<Item = (usize, &'static str, u16)> {
    LOCAL_HOSTS.into_iter().flat_map(move |host| {
        text.match_indices(host).filter_map(move |(place, _)| {
            let digits = text[place + host.len()..]
                .split(|c: char| !c.is_ascii_digit())
                .next()?;
            let port = digits.parse::<u16>().ok().filter(|port| *port != 0)?;
            Some((place, host, port))
        })
    })
}

/// The first local address in a finished line, apart from those with a port that is `told`.
fn announced_url(output: &str, told: &[u16]) -> Option<Result<Url, Fault>> {
    let (finished, _) = output.rsplit_once('\n')?;
    let finished = anstream::adapter::strip_str(finished).to_string();
    let own = addresses(&finished).filter(|(.., port)| !told.contains(port));
    let (_, host, port) = own.min()?;
    if LOCAL_HOSTS[2..].contains(&host) {
        return Some(Err(Fault::Exposed));
    }
    Url::parse(&format!("http://127.0.0.1:{port}/mcp"))
        .ok()
        .map(Ok)
}

/// An axum service of the runner's own. Dropping it frees the port.
pub struct LocalService {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl LocalService {
    pub async fn start(router: Router) -> Result<Self> {
        let listener = TcpListener::bind(ANY_LOOPBACK_PORT)
            .await
            .context("cannot listen on 127.0.0.1")?;
        let address = listener.local_addr()?;
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let task = tokio::spawn(async { drop(axum::serve(listener, router).await) });
        Ok(Self { address, task })
    }

    pub fn url(&self, path: &str) -> Url {
        Url::parse(&format!("http://{}{path}", self.address)).expect("an address makes a URL")
    }
}

impl Drop for LocalService {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_line_with_a_real_port_announces() {
        let port = |text| announced_url(text, &[9000]).map(|url| url.map(|url| url.port()).ok());
        assert_eq!(port("on http://127.0.0.1:41"), None);
        assert_eq!(port("the issuer is http://localhost:9000\n"), None);
        assert_eq!(port("binding 127.0.0.1:0\n"), None);
        assert_eq!(
            port("127.0.0.1:0\n\x1b[1mlocalhost:4123\x1b[0m (ready)\r\n"),
            Some(Some(Some(4123)))
        );
        assert_eq!(port("http://0.0.0.0:8000/mcp\n"), Some(None));
    }
}
