//! The Streamable HTTP transport: a POST for each message, answered with JSON or SSE.

use std::{
    collections::HashMap,
    error::Error,
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::{Client, Method, Url, redirect::Policy};
use sse_stream::SseStream;
use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinSet},
};

use super::{Endpoint, Ticket, is_loopback};
use crate::protocol::{Fault, Headers, HttpRequest, HttpResponse, MAX_MESSAGE_BYTES};

pub fn client_for(url: &Url) -> Result<Client> {
    // It fails only when it has been done before.
    #[allow(
        deprecated,
        reason = "the alternative is a large C library, compiled on every install"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = Client::builder()
        // A redirect could carry a token to another host.
        .redirect(Policy::none())
        // On a reused socket, SSE from a server without TCP_NODELAY stalls 40 ms for an ACK.
        .pool_max_idle_per_host(0);
    if is_loopback(url) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        // Reading the system's certificates would take longer than the conversation.
        client = client.tls_certs_only([]);
    }
    client.build().context("cannot set up an HTTP client")
}

pub enum HttpEvent {
    Head(HttpResponse),
    Chunk(Bytes),
    /// A JSON body, or an SSE event's data.
    Message(Vec<u8>),
    /// An SSE event had an `id` or a `retry`.
    Position(StreamPosition),
    End,
    Failed(Fault),
}

/// What a legacy client needs to take up a stream again.
#[derive(Default)]
pub struct StreamPosition {
    pub id: Option<String>,
    pub retry: Option<Duration>,
}

pub struct HttpLink {
    pub endpoint: Endpoint,
    client: Client,
    sender: mpsc::Sender<(Ticket, HttpEvent)>,
    events: mpsc::Receiver<(Ticket, HttpEvent)>,
    /// Dropping this closes every open stream.
    tasks: JoinSet<()>,
    open: HashMap<Ticket, AbortHandle>,
    /// The bytes of unfinished messages, on all streams together.
    buffered: Arc<AtomicUsize>,
}

impl HttpLink {
    pub fn new(endpoint: Endpoint) -> Result<Self> {
        // One event at a time: a flood waits in the socket and not in memory.
        let (sender, events) = mpsc::channel(1);
        Ok(Self {
            client: client_for(&endpoint.url)?,
            endpoint,
            sender,
            events,
            tasks: JoinSet::new(),
            open: HashMap::new(),
            buffered: Arc::default(),
        })
    }

    pub fn send(&mut self, ticket: Ticket, head: &HttpRequest, body: String, delay: Duration) {
        let verb = Method::from_bytes(head.verb.as_bytes()).unwrap_or_default();
        let mut request = self.client.request(verb, &head.url).body(body);
        // The endpoint's own headers join here, so that no transcript holds a token.
        let mut headers = head.headers.clone();
        headers.extend(self.endpoint.headers.clone());
        for (name, value) in headers {
            for copy in value.split('\n') {
                request = request.header(&name, copy);
            }
        }
        while self.tasks.try_join_next().is_some() {}
        let (sender, buffered) = (self.sender.clone(), self.buffered.clone());
        let task = self.tasks.spawn(async move {
            let emit = |event| {
                let sender = sender.clone();
                async move { drop(sender.send((ticket, event)).await) }
            };
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let response = match request.send().await {
                Ok(response) => response,
                Err(error) => {
                    return emit(HttpEvent::Failed(Fault::Unreachable(root_cause(&error)))).await;
                }
            };
            let head = response_head(&response);
            emit(HttpEvent::Head(head.clone())).await;
            let chunks = response.bytes_stream().and_then(|chunk| {
                let emitted = emit(HttpEvent::Chunk(chunk.clone()));
                async move {
                    emitted.await;
                    Ok(chunk)
                }
            });
            let read =
                read_messages(&head, chunks.map_err(io::Error::other), &buffered, emit).await;
            emit(read.map_or_else(HttpEvent::Failed, |()| HttpEvent::End)).await;
        });
        self.open.insert(ticket, task);
    }

    pub fn close(&mut self, ticket: Ticket) {
        if let Some(task) = self.open.remove(&ticket) {
            task.abort();
        }
    }

    pub async fn next(&mut self) -> (Ticket, HttpEvent) {
        self.events.recv().await.expect("the link holds a sender")
    }
}

pub fn response_head(response: &reqwest::Response) -> HttpResponse {
    HttpResponse {
        status: response.status().as_u16(),
        headers: headers_of(response.headers()),
        ..HttpResponse::default()
    }
}

/// One stream's part of a count of buffered bytes, which it gives back when it is dropped.
struct BufferedBytes<'a> {
    own: AtomicUsize,
    all: &'a AtomicUsize,
}

impl BufferedBytes<'_> {
    /// The count of all, afterwards.
    fn add(&self, bytes: usize) -> usize {
        self.own.fetch_add(bytes, Ordering::Relaxed);
        self.all.fetch_add(bytes, Ordering::Relaxed) + bytes
    }

    fn clear(&self) {
        self.all
            .fetch_sub(self.own.swap(0, Ordering::Relaxed), Ordering::Relaxed);
    }
}

impl Drop for BufferedBytes<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Hands each message in a body, and each position in a stream, to `found`.
pub async fn read_messages<F: Future<Output = ()>>(
    head: &HttpResponse,
    chunks: impl Stream<Item = io::Result<Bytes>>,
    buffered: &AtomicUsize,
    mut found: impl FnMut(HttpEvent) -> F,
) -> Result<(), Fault> {
    let share = BufferedBytes {
        own: 0.into(),
        all: buffered,
    };
    let chunks = chunks.map(|chunk| match chunk {
        Ok(chunk) if share.add(chunk.len()) > MAX_MESSAGE_BYTES => {
            Err(io::ErrorKind::FileTooLarge.into())
        }
        other => other,
    });
    let broken = |error: &dyn Error| match share.add(0) {
        ..=MAX_MESSAGE_BYTES => Fault::BrokenBody(root_cause(error)),
        _ => Fault::TooLarge,
    };
    if head.is_event_stream() {
        let mut events = pin!(SseStream::from_bytes_stream(chunks));
        let unreadable = |error| match error {
            sse_stream::Error::Utf8Parse(_) => Fault::NotUtf8(String::new()),
            other => broken(&other),
        };
        while let Some(event) = events.try_next().await.map_err(unreadable)? {
            if event.id.is_some() || event.retry.is_some() {
                let (id, retry) = (event.id, event.retry.map(Duration::from_millis));
                found(HttpEvent::Position(StreamPosition { id, retry })).await;
            }
            // Events of other types, such as `ping`, and events with no data are not messages.
            if matches!(event.event.as_deref(), None | Some("" | "message"))
                && let Some(data) = event.data.filter(|data| !data.trim().is_empty())
            {
                found(HttpEvent::Message(data.into())).await;
            }
            share.clear();
        }
        return Ok(());
    }
    let (mut chunks, mut body) = (pin!(chunks), Vec::new());
    while let Some(chunk) = chunks.try_next().await.map_err(|error| broken(&error))? {
        body.extend_from_slice(&chunk);
    }
    if head.content_type() == "application/json" {
        found(HttpEvent::Message(body)).await;
    }
    Ok(())
}

pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

pub fn headers_of(map: &reqwest::header::HeaderMap) -> Headers {
    let mut headers = Headers::new();
    for (name, value) in map {
        let value = String::from_utf8_lossy(value.as_bytes());
        headers
            .entry(name.to_string())
            .and_modify(|earlier| *earlier += &format!(", {value}"))
            .or_insert_with(|| value.into_owned());
    }
    headers
}
