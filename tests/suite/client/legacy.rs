//! Legal things that a server may do, for which it must not be blamed.

use std::{
    io,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Json,
    body::Body,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::Notify;

use super::mock::{HttpMock, Request, StdioMock, complete, introduction};
use crate::{
    repl::piped,
    support::{Ran, User},
};

fn events(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

fn one_tool(request: &Request) -> String {
    let tool =
        json!({ "name": "brew", "description": "Brews", "inputSchema": { "type": "object" } });
    format!(
        "data: {}\n\n",
        request.reply(complete(json!({ "tools": [tool] })))
    )
}

/// A server of the legacy era alone, which issues a session.
fn legacy(
    version: &'static str,
    answer: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
) -> HttpMock {
    HttpMock::start(move |request| match request.what.as_str() {
        "server/discover" => StatusCode::BAD_REQUEST.into_response(),
        "initialize" => (
            [("mcp-session-id", "s1")],
            request.result(introduction(version)),
        )
            .into_response(),
        "DELETE" => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        _ if request.header("mcp-protocol-version") != Some(version) => {
            StatusCode::BAD_REQUEST.into_response()
        }
        _ if request.header("origin").is_some() => StatusCode::FORBIDDEN.into_response(),
        _ => answer(request).unwrap_or_else(|| request.answer_plainly()),
    })
}

/// Gives the repl's screen.
#[track_caller]
fn every_command_finds_the_tool(server: &HttpMock) -> Ran {
    let (user, url) = (User::new(), ["--url", &server.url, "--timeout", "30"]);
    for verb in ["diagnose", "compare"] {
        user.run(&[&[verb], &url[..]].concat())
            .exits(0)
            .says("1 tool");
    }
    piped(&user, &url, "tools\n").exits(0).says("✓ 1 tool")
}

#[test]
fn a_ping_on_a_stream_is_answered() {
    let answered = Arc::new(Notify::new());
    let server = legacy("2025-11-25", move |request| {
        if request.body == json!({ "jsonrpc": "2.0", "id": "p", "result": {} }) {
            answered.notify_one();
        }
        let (answered, reply) = (answered.clone(), one_tool(request));
        let ping = r#"data: {"jsonrpc":"2.0","id":"p","method":"ping"}"#.to_owned() + "\n\n";
        let later = stream::once(async move {
            answered.notified().await;
            reply
        });
        let body = stream::iter([ping]).chain(later).map(io::Result::Ok);
        (request.what == "tools/list").then(|| events(Body::from_stream(body)))
    });
    every_command_finds_the_tool(&server).says(r#"→ {"jsonrpc": "2.0", "id": "p", "result": {}}"#);
    assert_eq!(
        server.requests("POST")[0].header("mcp-session-id"),
        Some("s1")
    );
}

#[test]
fn a_stream_that_closes_early_is_resumed_after_its_retry() {
    let owed = Mutex::new(None);
    let server = legacy("2025-11-25", move |request| {
        let mut owed = owed.lock().unwrap();
        Some(
            match (request.what.as_str(), request.header("last-event-id")) {
                ("tools/list", _) => {
                    *owed = Some((Instant::now(), one_tool(request)));
                    events("id: e1\nretry: 300\ndata:\n\n")
                }
                // The `retry` still holds for the second time.
                ("GET", Some("e1")) => events("id: e2\ndata:\n\n"),
                ("GET", Some("e2")) if request.header("mcp-session-id") == Some("s1") => {
                    let (closed, reply) = owed.take()?;
                    (closed.elapsed() >= Duration::from_millis(600)).then(|| events(reply))?
                }
                _ => return None,
            },
        )
    });
    every_command_finds_the_tool(&server);
}

#[test]
fn a_stream_that_cannot_be_resumed_is_the_servers_fault() {
    let server = legacy("2025-11-25", |request| {
        (request.what == "tools/list").then(|| events("id: e1\nretry: 1\n\n"))
    });
    piped(&User::new(), &["--url", &server.url], "tools\n")
        .exits(1)
        .says("Last-Event-ID got 405");
}

#[test]
fn an_event_of_another_type_is_not_a_message() {
    let server = legacy("2025-11-25", |request| {
        let body = format!(
            ": hello\n\nevent: ping\ndata: keep-alive\n\nevent: message\n{}",
            one_tool(request)
        );
        (request.what == "tools/list").then(|| events(body))
    });
    every_command_finds_the_tool(&server);
}

#[test]
fn a_batch_is_read_in_the_one_revision_that_has_them() {
    let log = json!({ "jsonrpc": "2.0", "method": "notifications/resources/list_changed" });
    let batching = |version| {
        let log = log.clone();
        legacy(version, move |request| {
            let reply: serde_json::Value = serde_json::from_str(&one_tool(request)[6..]).unwrap();
            (request.what == "tools/list").then(|| Json([&log, &reply]).into_response())
        })
    };
    every_command_finds_the_tool(&batching("2025-03-26")).says("resources/list_changed");
    piped(
        &User::new(),
        &["--url", &batching("2025-06-18").url],
        "tools\n",
    )
    .exits(1)
    .says("it is a batch");

    let server = StdioMock::new();
    server.result("initialize", introduction("2025-03-26"));
    server.lines(
        "tools-list",
        &format!(r#"[{log},{{"jsonrpc":"2.0","id":$ID,"result":{{"tools":[]}}}}]"#),
    );
    piped(&server.user, &server.after(&["--era", "legacy"]), "tools\n")
        .exits(0)
        .says("✓ 0 tools");
}
