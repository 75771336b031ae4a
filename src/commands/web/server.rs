//! Listens on loopback, refuses strangers, and hands the other requests to the session.

use std::{convert::Infallible, net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result, anyhow};
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Redirect, Response, Sse, sse},
    serve::ListenerExt,
};
use futures_util::stream;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot, watch},
};

use super::templates;

/// No script runs but our own, whatever gets into a page. A diagram's places are inline styles.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; \
    style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// An SVG that is opened by itself is a document, and could have a script.
pub const IMAGE_POLICY: &str =
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const QUEUED_REQUESTS: usize = 64;

/// What only the session can answer.
pub enum Wish {
    Page(String),
    Image(String),
    /// Turn to this lesson, and check it.
    Check(String),
    Hint(String),
    /// The traffic of the lesson's step at this place.
    Step(String, usize),
    /// On so many replicas of a lesson's exercise, or else of the course's server.
    Compare(usize, Option<String>),
}

pub struct WebServer {
    /// With the token.
    pub address: String,
    pub wishes: mpsc::Receiver<(Wish, oneshot::Sender<Response>)>,
    /// The latest goes to every open page.
    pub updates: watch::Sender<String>,
}

struct Gate {
    /// In the path, and not in a cookie, which the learner's own servers would be sent too.
    token: String,
    port: u16,
    wishes: mpsc::Sender<(Wish, oneshot::Sender<Response>)>,
    updates: watch::Receiver<String>,
}

impl WebServer {
    pub async fn start(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.map_err(|why| {
            anyhow!(
                "cannot listen on 127.0.0.1:{port}: {why}\nWithout --port, any free port is taken."
            )
        })?;
        let port = listener.local_addr()?.port();
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .ok()
            .context("the system gave no random bytes for a token")?;
        let token = format!("{:032x}", u128::from_ne_bytes(random));
        let (sender, wishes) = mpsc::channel(QUEUED_REQUESTS);
        let server = Self {
            address: format!("http://127.0.0.1:{port}/{token}/"),
            wishes,
            updates: watch::Sender::default(),
        };
        let gate = Gate {
            token,
            port,
            wishes: sender,
            updates: server.updates.subscribe(),
        };
        let router = Router::new().fallback(handle).with_state(Arc::new(gate));
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        tokio::spawn(async { axum::serve(listener, router).await });
        Ok(server)
    }
}

async fn handle(
    State(gate): State<Arc<Gate>>,
    verb: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let mut response = match gate.admit(&uri, &headers) {
        Ok(path) => gate.answer(&verb, &path).await,
        Err(why) => (StatusCode::FORBIDDEN, why).into_response(),
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, PAGE_POLICY),
        // A link to the specification must not carry the token there.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        let entry = response.headers_mut().entry(name);
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}

impl Gate {
    /// The parts of the path after the token, or why the request is refused.
    fn admit<'a>(&self, uri: &'a Uri, headers: &HeaderMap) -> Result<Vec<&'a str>, &'static str> {
        let is_ours = |scheme: &str, value: &HeaderValue| {
            let name = value
                .to_str()
                .ok()
                .and_then(|text| text.strip_prefix(scheme));
            // A browser leaves out port 80.
            let name = name.map(|name| name.split_once(':').unwrap_or((name, "80")));
            matches!(name, Some(("127.0.0.1" | "localhost", port)) if port.parse() == Ok(self.port))
        };
        if !headers
            .get(header::HOST)
            .is_some_and(|host| is_ours("", host))
        {
            return Err("This Host is not the one that `workbook web` printed.\n");
        }
        let mut origins = headers.get_all(header::ORIGIN).iter();
        if !origins.all(|origin| is_ours("http://", origin)) {
            return Err("A page of another Origin may not use this one.\n");
        }
        let mut parts = uri.path().split('/').skip(1);
        let given = parts.next().unwrap_or_default();
        // Every byte is looked at, so that the time taken gives nothing away.
        let pairs = given.bytes().zip(self.token.bytes());
        if given.len() != self.token.len() || pairs.fold(0, |all, (a, b)| all | (a ^ b)) != 0 {
            return Err(
                "Open the whole address that `workbook web` printed. It has a new token each time.\n",
            );
        }
        Ok(parts.collect())
    }

    async fn answer(&self, verb: &Method, path: &[&str]) -> Response {
        let wish = match (verb.as_str(), path) {
            ("GET", []) => return Redirect::to(&format!("/{}/", self.token)).into_response(),
            ("GET", ["events"]) => return self.events(),
            ("GET", [name]) if let Some((media_type, text)) = templates::asset(name) => {
                return ([(header::CONTENT_TYPE, media_type)], text).into_response();
            }
            ("GET", [""]) => Wish::Page("index.html".to_owned()),
            ("GET", [name]) => Wish::Page(name.to_string()),
            ("GET", ["images", name]) => Wish::Image(name.to_string()),
            ("GET", ["steps", id, place]) if let Ok(place) = place.parse() => {
                Wish::Step(id.to_string(), place)
            }
            ("POST", ["check", id]) => Wish::Check(id.to_string()),
            ("POST", ["hint", id]) => Wish::Hint(id.to_string()),
            ("POST", ["compare", replicas, id]) if let Ok(replicas @ 1..=16) = replicas.parse() => {
                Wish::Compare(replicas, (!id.is_empty()).then(|| id.to_string()))
            }
            _ => return not_found(),
        };
        let (reply, answered) = oneshot::channel();
        // If the session has gone, so has `reply`.
        let _ = self.wishes.send((wish, reply)).await;
        let dropped = (
            StatusCode::CONFLICT,
            "A newer request has taken this one's place.\n",
        );
        answered.await.unwrap_or_else(|_| dropped.into_response())
    }

    fn events(&self) -> Response {
        let mut updates = self.updates.clone();
        updates.mark_changed();
        let events = stream::unfold(updates, |mut updates| async {
            updates.changed().await.ok()?;
            let event = sse::Event::default().data(&*updates.borrow_and_update());
            Some((Ok::<_, Infallible>(event), updates))
        });
        Sse::new(events).into_response()
    }
}

pub fn not_found() -> Response {
    (StatusCode::NOT_FOUND, "There is no such page.\n").into_response()
}
