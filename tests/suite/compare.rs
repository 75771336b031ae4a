//! `workbook compare`, against the course's server, an exercise and a URL.

mod mock;

use serde_json::{Value, json};

use self::mock::{Kind, TOKEN};
use crate::client::mock::HttpMock;
use crate::support::{Ran, User, closed_port};

const ADD: [&str; 4] = ["--tool", "add", "--arguments", r#"{"a": 19, "b": 4}"#];
const MODERN: [&str; 3] = ["server/discover", "tools/list", "tools/call"];
const LEGACY: [&str; 6] = [
    "initialize",
    "notifications/initialized",
    "GET",
    "tools/list",
    "tools/call",
    "DELETE",
];

fn compare(user: &User, server: &HttpMock, more: &[&[&str]]) -> Ran {
    user.run(&[&["compare", "--url", &server.url][..], &more.concat()].concat())
}

fn column(conversation: &Value, key: &str) -> Value {
    let requests = conversation["requests"].as_array().unwrap().iter();
    requests.map(|request| request[key].clone()).collect()
}

fn names(conversation: &Value) -> Vec<&str> {
    let requests = conversation["requests"].as_array().unwrap().iter();
    requests
        .filter_map(|request| request["method"].as_str().or(request["http"].as_str()))
        .collect()
}

/// One workspace for all of it, because each would compile the servers again.
#[test]
#[ignore = "builds on rmcp"]
fn real_servers_alone_and_as_replicas() {
    let user = User::with_sdk();
    let first = user.run(&["compare", "--json"]).exits(0);
    let both = first.says("Created the workspace").json();
    let (modern, legacy) = (&both["modern"], &both["legacy"]);
    assert_eq!(names(modern), MODERN);
    assert_eq!(column(modern, "session"), json!([false, false, false]));
    assert_eq!(column(modern, "mcp_method"), json!(MODERN));
    assert_eq!(names(legacy), LEGACY);
    assert_eq!(
        column(legacy, "session"),
        json!([false, true, true, true, true, true])
    );
    assert_eq!(
        column(legacy, "status"),
        json!([200, 202, 200, 200, 200, 202])
    );
    assert_eq!(names(&both["bare"]), ["tools/call"]);
    for era in ["modern", "legacy", "bare"] {
        assert_eq!(both[era]["result"]["content"][0]["text"], "42");
    }

    let both = user
        .run(&["compare", "--replicas", "3", "--json"])
        .exits(0)
        .json();
    let (modern, legacy) = (&both["modern"], &both["legacy"]);
    assert_eq!(column(modern, "replica"), json!([1, 2, 3]));
    assert_eq!(column(modern, "status"), json!([200, 200, 200]));
    assert_eq!(column(legacy, "replica"), json!([1, 2, 3, 1, 2, 3]));
    assert_eq!(
        column(legacy, "status"),
        json!([200, 404, 404, 200, 404, 404])
    );
    let (sticky, killed) = (&both["sticky"], &both["killed"]);
    assert_eq!(column(&sticky["modern"], "replica"), json!([1, 2, 3]));
    assert_eq!(
        column(&sticky["legacy"], "replica"),
        json!([1, 1, 1, 1, 1, 1])
    );
    assert_eq!(
        column(&killed["modern"], "killed"),
        json!([false, true, false])
    );
    assert_eq!(
        column(&killed["legacy"], "status"),
        json!([200, 202, 200, 200, 404, 200, 202, 200, 202])
    );
    for talk in [&sticky["legacy"], &killed["modern"], &killed["legacy"]] {
        assert_eq!(talk["result"]["content"][0]["text"], "42");
    }

    let on_replicas = |lesson| user.run(&["compare", lesson, "--replicas", "3"]).exits(0);
    on_replicas("cart")
        .says("Modern ✗ add_to_cart went to replica 1")
        .says("workbook check cart")
        .never_says("Modern ✓");
    user.solve("cart");
    let screen = on_replicas("cart")
        .says("Modern ✗ create_session ran on replica 3. add_to_cart went to replica 1")
        .says("On one replica it works")
        .says("Legacy ✗ Only replica 3 knows the session")
        .says("Legacy ✓ Every request went to replica 1")
        .says("Legacy ✗ The session died with replica 1")
        .never_says("Modern ✓")
        .stdout;
    assert_eq!(screen.matches("│ Legacy").count(), 3, "{screen}");
    // Its state travels in the request.
    user.solve("ask-the-user");
    on_replicas("ask-the-user")
        .says("another replica carried on")
        .never_says("Modern ✗");

    // This server has no `add`, and wants a token.
    user.solve("user-session");
    let both = user
        .run(&["compare", "user-session", "--json"])
        .exits(0)
        .json();
    for era in ["modern", "legacy"] {
        assert!(names(&both[era]).contains(&"tools/call"), "{both}");
        assert_eq!(both[era]["result"]["isError"], false, "{both}");
    }
    // The cart is lost with no error: it is only empty.
    on_replicas("user-session").says("On one replica it works");
    user.write(
        user.exercise("user-session"),
        r#"fn main() { eprintln!("no tea today") }"#,
    );
    user.run(&["compare", "user-session"])
        .exits(1)
        .says("your user-session did not start")
        .says("no tea today");
}

#[test]
fn the_report_is_what_the_server_saw_and_a_proxy_variable_changes_nothing() {
    let (server, proxy) = (mock::start(Kind::BothEras), mock::start(Kind::Website));
    let user = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"]
        .into_iter()
        .fold(User::new(), |user, name| user.with_env(name, &proxy.url))
        .with_env("NO_PROXY", "")
        .with_env("no_proxy", "");
    let both = compare(&user, &server, &[&ADD, &["--json"]])
        .exits(0)
        .says("This runs add at most twice")
        .json();
    assert_eq!(server.seen(), [&MODERN[..], &LEGACY].concat());
    assert_eq!(
        server.seen(),
        ["modern", "legacy"].map(|era| names(&both[era])).concat()
    );
    assert_eq!(both["bare"]["requests"][0], both["modern"]["requests"][2]);
    assert_eq!(both["legacy"]["result"]["content"][0]["text"], "23");
    assert!(proxy.seen().is_empty());
    assert_eq!(
        user.folder.read_dir().unwrap().count(),
        0,
        "no workspace is needed"
    );
}

#[test]
fn no_tool_at_a_url_is_called_unless_it_is_named() {
    let server = mock::start(Kind::BothEras);
    compare(&User::new(), &server, &[])
        .exits(0)
        .says("✓ 1 tool")
        .says("--tool NAME");
    assert!(!server.seen().contains(&"tools/call".to_owned()));
    compare(&User::new(), &server, &[&["--tool", "sum"]])
        .exits(1)
        .says("No such tool");
}

#[test]
fn the_tables_stand_side_by_side_where_they_fit() {
    let server = mock::start(Kind::BothEras);
    let screen = |columns: usize| {
        let user = User::new().with_env("COLUMNS", columns.to_string());
        let ran = compare(&user, &server, &[&ADD]).exits(0);
        let screen = ran
            .says("The bare POST")
            .says("mcp-name: add")
            .says("protocolVersion")
            .stdout;
        let tables = screen.split_once("A full client").unwrap().1;
        assert!(
            tables.lines().all(|line| line.chars().count() <= columns),
            "{screen}"
        );
        assert_eq!(tables.contains('│'), columns >= 80, "{screen}");
        format!("A full client{tables}")
    };
    insta::with_settings!({ filters => [(r"\d+ bytes", "NNNN bytes")] }, {
        insta::assert_snapshot!("wide", screen(120));
        insta::assert_snapshot!("narrow", screen(80));
    });
    screen(100);
    screen(50);
}

#[test]
fn verbose_shows_the_legacy_messages_in_full() {
    let (user, server) = (User::new(), mock::start(Kind::BothEras));
    compare(&user, &server, &[&ADD]).never_says("→ DELETE /mcp");
    compare(&user, &server, &[&ADD, &["--verbose"]])
        .exits(0)
        .says(r#""method": "initialize""#)
        .says("mcp-session-id:")
        .says("→ DELETE /mcp");
}

#[test]
fn a_missing_era_is_reported_as_such() {
    let user = User::new();
    let server = mock::start(Kind::LegacyOnly);
    compare(&user, &server, &[&ADD])
        .exits(0)
        .says(r#"does not support the modern era. server/discover got 400 "No session\u{1b}[2J""#)
        .never_says("\x1b")
        .never_says("bare POST");
    let both = compare(&user, &mock::start(Kind::ModernOnly), &[&["--json"]])
        .exits(0)
        .json();
    assert_eq!(both["modern"]["supported"], true);
    assert_eq!(both["legacy"]["supported"], false);
    assert_eq!(column(&both["legacy"], "error"), json!([-32022]));
}

#[test]
fn a_legacy_server_need_not_issue_a_session() {
    let server = mock::start(Kind::Stateless);
    compare(&User::new(), &server, &[&ADD])
        .exits(0)
        .says("5 requests, none with a session")
        .says("issued no session");
}

#[test]
fn a_token_is_sent_and_never_printed_even_if_the_server_quotes_it() {
    let (user, server) = (User::new(), mock::start(Kind::Guarded));
    let right = format!("Authorization: {TOKEN}");
    for format in [&[][..], &["--json"]] {
        compare(&user, &server, &[&ADD, &["--header", &right], format])
            .exits(0)
            .says("23 Bearer [hidden]")
            .never_says("sesame");
    }
    for wrong in ["Authorization: Bearer shut-sesame", "Bearer shut-sesame"] {
        compare(&user, &server, &[&["--header", wrong]])
            .exits(2)
            .never_says("sesame");
    }
    compare(&user, &server, &[])
        .exits(2)
        .says("401")
        .says("--header");
}

#[test]
fn a_reply_that_never_ends_is_given_up_and_the_session_is_closed() {
    let server = mock::start(Kind::Hanging);
    compare(&User::new(), &server, &[&ADD, &["--timeout", "3"]])
        .exits(1)
        .says("It broke off. Waited 3 s for the reply to `tools/call`");
    assert_eq!(server.seen().last().unwrap(), "DELETE");
}

#[test]
fn bad_input_exits_2_and_names_the_cause() {
    let user = User::new().in_workspace();
    let website = mock::start(Kind::Website);
    let held = closed_port();
    let closed = format!("http://{}/mcp?key=sesame", held.local_addr().unwrap());
    let cases: [(&[&str], &str); 10] = [
        (&["--url", "tea shop"], "not a URL"),
        (&["--url", "localhost:8000"], "must start with http"),
        (&["--url", &closed], "refused"),
        (
            &["--url", &website.url],
            "(text/html; charset=utf-8) holds no JSON-RPC reply",
        ),
        (
            &["--url", &website.url, "--replicas", "2"],
            "cannot be used with",
        ),
        (&["--replicas", "0"], "1..=16"),
        (&["--tool", "add", "--arguments", "{a: 1}"], "not JSON"),
        (
            &["--tool", "add", "--arguments", "[1]"],
            "not a JSON object",
        ),
        (&["first-reply"], "not an HTTP server"),
        (&["bare-post"], "not an HTTP server"),
    ];
    for (args, cause) in cases {
        let ran = user.run(&[&["compare", "--json"], args].concat());
        assert_eq!(ran.exits(2).says(cause).never_says("sesame").stdout, "");
    }
}
