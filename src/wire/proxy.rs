//! A proxy for replicas that streams, changes nothing, and records what passes.

use std::{
    collections::HashMap,
    future::ready,
    mem::take,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use axum::{
    Router,
    body::{Body, HttpBody, to_bytes},
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use reqwest::{Client, Url};
use tokio::sync::Semaphore;

use super::{
    LocalService,
    http::{HttpEvent, client_for, headers_of, read_messages, response_head, root_cause},
};
use crate::protocol::{
    Exchange, HttpRequest, MAX_MESSAGE_BYTES, MAX_MESSAGES,
    exchange::{body_value, headers_weight},
    size::{MB, Room},
};

/// The [weight](crate::protocol::size) that a recording may have. Traffic past it still flows.
const RECORDED_WEIGHT: usize = 16 * MB;
const SESSION: &str = "mcp-session-id";

pub struct Proxy {
    service: LocalService,
    shared: Arc<ProxyState>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Routing {
    #[default]
    InTurn,
    /// In turn, but a legacy session stays with the replica that issued it, while that lives.
    Sticky,
}

struct ProxyState {
    client: Client,
    state: Mutex<Traffic>,
    /// A permit for each byte of the request bodies that are on their way.
    in_flight: Semaphore,
}

#[derive(Default)]
struct Traffic {
    /// `None` where a replica has been taken out.
    backends: Vec<Option<Url>>,
    next: usize,
    routing: Routing,
    /// Under sticky routing, the backend of each `Mcp-Session-Id`.
    sessions: HashMap<String, usize>,
    recorded: Vec<ProxiedExchange>,
    /// How many exchanges came before `recorded`, in recordings that have been taken.
    taken: usize,
    recorded_weight: usize,
    overflowed: bool,
}

pub struct ProxyRecording {
    /// In order of arrival.
    pub exchanges: Vec<Exchange>,
    /// Whether more passed than a recording holds.
    pub overflowed: bool,
}

struct ProxiedExchange {
    exchange: Exchange,
    backend: usize,
    response_body: Vec<u8>,
}

impl Proxy {
    pub async fn start(backends: Vec<Url>) -> Result<Self> {
        let proxy = Self::reserve().await?;
        proxy.set_backends(backends);
        Ok(proxy)
    }

    /// An address for servers on loopback that have yet to start.
    pub async fn reserve() -> Result<Self> {
        let shared = Arc::new(ProxyState {
            client: client_for(&Url::parse("http://127.0.0.1")?)?,
            in_flight: Semaphore::new(MAX_MESSAGE_BYTES),
            state: Mutex::default(),
        });
        let router = Router::new().fallback(forward).with_state(shared.clone());
        let service = LocalService::start(router).await?;
        Ok(Self { service, shared })
    }

    pub fn url(&self) -> Url {
        self.service.url("/mcp")
    }

    pub fn set_backends(&self, backends: Vec<Url>) {
        let mut traffic = self.shared.traffic();
        (traffic.backends, traffic.next) = (backends.into_iter().map(Some).collect(), 0);
    }

    pub fn route(&self, routing: Routing) {
        self.shared.traffic().routing = routing;
    }

    pub fn take_out(&self, backend: usize) {
        self.shared.traffic().backends[backend] = None;
    }

    /// Which backend took each request, apart from those that only carry on another's exchange.
    pub fn backends_used(&self) -> Vec<usize> {
        let opens_exchange = |proxied: &&ProxiedExchange| {
            let sent = &proxied.exchange;
            let is_answer = sent.request.is_object() && sent.method().is_none();
            !is_answer && sent.request_header("last-event-id").is_none()
        };
        let traffic = self.shared.traffic();
        let opening = traffic.recorded.iter().filter(opens_exchange);
        opening.map(|proxied| proxied.backend).collect()
    }

    /// The backend that took a request, by its sender's own record of it.
    pub fn backend_of(&self, sent: &Exchange) -> Option<usize> {
        let recorded = &self.shared.traffic().recorded;
        let earlier = recorded.partition_point(|one| one.exchange.started_ms < sent.started_ms);
        let is_it = |one: &&ProxiedExchange| {
            one.exchange.request == sent.request && one.exchange.verb() == sent.verb()
        };
        Some(recorded[earlier..].iter().find(is_it)?.backend)
    }

    /// Ends the recording and begins another, which has all its room again.
    pub async fn take_recording(&self) -> ProxyRecording {
        let (recorded, mut overflowed) = {
            let mut traffic = self.shared.traffic();
            traffic.taken += traffic.recorded.len();
            traffic.recorded_weight = 0;
            (take(&mut traffic.recorded), take(&mut traffic.overflowed))
        };
        let (mut exchanges, mut room) = (Vec::new(), Room(RECORDED_WEIGHT));
        for proxied in recorded {
            let mut exchange = proxied.exchange;
            if let Some(head) = exchange.http_response.clone() {
                let body = stream::iter([Ok(Bytes::from(proxied.response_body))]);
                let found = |event| {
                    let HttpEvent::Message(text) = event else {
                        return ready(());
                    };
                    match room.parse(&text) {
                        Ok(Some(message)) if message.get("method").is_some() => {
                            exchange.notifications.push(message)
                        }
                        Ok(Some(message)) if message.get("jsonrpc").is_some() => {
                            exchange.reply = Some(message)
                        }
                        parsed => overflowed |= parsed.is_err(),
                    }
                    ready(())
                };
                // A stream that the client left early is cut short, and that is no fault.
                let _ = read_messages(&head, body, &0.into(), found).await;
            }
            exchanges.push(exchange);
        }
        ProxyRecording {
            exchanges,
            overflowed,
        }
    }
}

impl ProxyState {
    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Traffic {
    fn next_backend(&mut self, session: Option<&String>) -> Option<(usize, Url)> {
        if let Some(&owner) = session.and_then(|id| self.sessions.get(id))
            && let Some(Some(url)) = self.backends.get(owner)
        {
            return Some((owner, url.clone()));
        }
        let count = self.backends.len();
        let (backend, url) = (self.next..self.next + count)
            .find_map(|turn| Some((turn % count, self.backends[turn % count].clone()?)))?;
        self.next = backend + 1;
        Some((backend, url))
    }

    fn has_room_for(&mut self, weight: usize) -> bool {
        self.recorded_weight += weight;
        self.overflowed |=
            self.recorded_weight > RECORDED_WEIGHT || self.recorded.len() >= MAX_MESSAGES;
        !self.overflowed
    }

    fn record(&mut self, backend: usize, head: HttpRequest, body: &[u8]) -> Option<usize> {
        let mut exchange = Exchange::overheard(body_value(body));
        // The rest of an exchange takes about 2 KiB.
        if !self.has_room_for(exchange.weight() + headers_weight(&head.headers) + 2048) {
            return None;
        }
        exchange.http_request = Some(head);
        self.recorded.push(ProxiedExchange {
            exchange,
            backend,
            response_body: Vec::new(),
        });
        Some(self.taken + self.recorded.len() - 1)
    }

    /// `None` once its recording has been taken.
    fn recorded_at(&mut self, place: usize) -> Option<&mut ProxiedExchange> {
        self.recorded.get_mut(place.checked_sub(self.taken)?)
    }

    fn record_chunk(&mut self, place: usize, chunk: &[u8]) {
        if self.has_room_for(chunk.len())
            && let Some(proxied) = self.recorded_at(place)
        {
            proxied.response_body.extend_from_slice(chunk);
            if let Some(response) = &mut proxied.exchange.http_response {
                response.add_chunk(chunk);
            }
            // A response ends with its last chunk.
            proxied.exchange.ended_ms = None;
            proxied.exchange.finish();
        }
    }
}

async fn forward(State(shared): State<Arc<ProxyState>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let longest = body.size_hint().upper().unwrap_or(u64::MAX);
    let longest = longest.min(MAX_MESSAGE_BYTES as u64) as u32;
    let mut permits = shared.in_flight.acquire_many(longest).await.ok();
    let Ok(body) = to_bytes(body, MAX_MESSAGE_BYTES).await else {
        return StatusCode::PAYLOAD_TOO_LARGE.into_response();
    };
    let headers = headers_of(&head.headers);
    let Some((backend, mut url)) = shared.traffic().next_backend(headers.get(SESSION)) else {
        return (StatusCode::SERVICE_UNAVAILABLE, "no replica is running").into_response();
    };
    url.set_path(head.uri.path());
    url.set_query(head.uri.query());
    let seen = HttpRequest::new(head.method.as_str(), url.as_str(), headers, body.len());
    let place = shared.traffic().record(backend, seen, &body);

    // A body of unknown length took every permit, and other requests need not wait for its reply.
    permits = permits.and_then(|mut all| all.split(body.len()));

    // Framing belongs to each hop.
    head.headers.remove(header::TRANSFER_ENCODING);
    let upstream = shared.client.request(head.method, url);
    let upstream = match upstream.headers(head.headers).body(body).send().await {
        Ok(response) => response,
        Err(error) => return (StatusCode::BAD_GATEWAY, root_cause(&error)).into_response(),
    };
    drop(permits);
    if let Some(id) = headers_of(upstream.headers()).get(SESSION) {
        let mut traffic = shared.traffic();
        if traffic.routing == Routing::Sticky {
            traffic.sessions.insert(id.clone(), backend);
        }
    }
    if let Some(place) = place
        && let Some(proxied) = shared.traffic().recorded_at(place)
    {
        proxied.exchange.http_response = Some(response_head(&upstream));
        proxied.exchange.finish();
    }
    let (status, mut headers) = (upstream.status(), upstream.headers().clone());
    headers.remove(header::TRANSFER_ENCODING);
    let chunks = upstream.bytes_stream().inspect_ok(move |chunk| {
        if let Some(place) = place {
            shared.traffic().record_chunk(place, chunk);
        }
    });
    let mut response = Response::new(Body::from_stream(chunks));
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}
