//! `workbook diagnose`, against a server that really makes each mistake.

mod in_repl;
mod sign_in;

use std::{net::TcpListener, thread};

use serde_json::{Value, json};

use crate::support::{
    Ran, User, fixture,
    forms::{AFTER_A_WAIT, Form, IN_CONTENT, MistakenOnHttp, ON_HTTP, ON_STDIO},
};

const TOKEN: &str = "--header=Authorization: Bearer s3cr3t-of-ann";

fn at(server: &MistakenOnHttp, path: &str, options: &[&str]) -> Ran {
    let url = format!("{}{path}", server.origin);
    User::new().run(&[&["diagnose", "--url", &url], options].concat())
}

fn on_http(switches: &str, options: &[&str]) -> Ran {
    at(&MistakenOnHttp::start(switches), "/mcp", options)
}

fn on_stdio(user: &User, switches: &str, options: &[&str]) -> Ran {
    let (server, switches) = (fixture("mistaken"), switches.split(' ').collect::<Vec<_>>());
    user.run(&[&["diagnose"], options, &["--", &server], &switches].concat())
}

fn findings(ran: &Ran) -> Vec<String> {
    let name = |one: &Value| format!("{} {}", one["severity"], one["id"]).replace('"', "");
    let report = ran.json();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

#[track_caller]
fn names_only(ran: Ran, (switches, finding): Form) {
    assert_eq!(findings(&ran), [finding], "{switches}\n{}", ran.stdout);
    ran.exits(finding.starts_with("error").into());
}

#[test]
fn each_mistake_on_stdio_is_named_and_nothing_else() {
    let user = User::new();
    for form in ON_STDIO.iter().chain(IN_CONTENT) {
        names_only(on_stdio(&user, form.0, &["--json"]), *form);
    }
}

#[test]
fn each_mistake_that_takes_a_wait_is_named_and_nothing_else() {
    let options = ["--json", "--timeout", "4"];
    thread::scope(|scope| {
        for form in AFTER_A_WAIT {
            scope.spawn(|| names_only(on_stdio(&User::new(), form.0, &options), *form));
        }
        // The specification lets a legacy server ignore the modern probe.
        let ran = on_stdio(&User::new(), "legacy-only ignores-probe", &options).exits(0);
        assert_eq!(ran.json()["eras"], json!(["legacy"]));
        assert_eq!(ran.json()["findings"], json!([]));
    });
}

#[test]
fn each_mistake_on_http_is_named_and_nothing_else() {
    for form in ON_HTTP {
        let ran = on_http(form.0, &["--json"]);
        names_only(ran, *form);
    }
}

#[test]
fn a_right_server_has_its_eras_and_no_finding() {
    let servers = [
        ("", json!(["modern", "legacy"])),
        ("modern-only", json!(["modern"])),
        ("legacy-only", json!(["legacy"])),
        ("no-prompts undeclared-prompts", json!(["modern", "legacy"])),
        // Rules that came after this server's revision.
        (
            "legacy-only older origin=400 any-version-header",
            json!(["legacy"]),
        ),
        (
            r#"legacy-only older set:item:={"type":"array","items":[{}]}"#,
            json!(["legacy"]),
        ),
        (
            r#"modern-only set:tool:/outputSchema={"type":"array"}"#,
            json!(["modern"]),
        ),
        (
            "legacy-only error:missing-resource=-32002",
            json!(["legacy"]),
        ),
        ("events session=s1", json!(["modern", "legacy"])),
    ];
    for (switches, eras) in servers {
        let expected = json!({ "eras": eras, "findings": [], "unexamined": [] });
        let stdio = on_stdio(&User::new(), switches, &["--json"]);
        let http = on_http(switches, &["--json"]);
        for ran in [stdio, http] {
            assert_eq!(ran.exits(0).json(), expected, "{switches}");
        }
    }
}

#[test]
fn the_report_has_every_mistake_errors_first_and_escapes_the_server() {
    let switches = "legacy-only spaced-name coloured-log undeclared-resources";
    insta::assert_snapshot!(on_stdio(&User::new(), switches, &[]).exits(1).stdout);
}

#[test]
fn a_server_that_dies_has_its_stderr_shown() {
    on_stdio(&User::new(), "dies-at-once", &[])
        .says("exit code 3")
        .says("│ cannot go on");
}

#[test]
fn an_endless_list_is_left_at_a_bound() {
    on_stdio(&User::new(), "endless-pages", &[])
        .exits(2)
        .says("1000 tools")
        .says("not examined: `tools/list`")
        .never_says("✓");
}

#[test]
fn what_is_not_examined_is_never_clean() {
    let dialect = r#"set:tool:/inputSchema/$schema="https://example.com/dialect""#;
    for (switches, gap) in [
        (dialect, "dialect that is not known"),
        ("prompts/list=429", "how often"),
    ] {
        on_http(switches, &[]).exits(2).says(gap).says("No verdict");
    }
}

#[test]
fn a_subscription_that_is_acknowledged_is_right() {
    on_stdio(&User::new(), "changing", &[])
        .exits(0)
        .says("No mistakes found");
}

#[test]
fn a_tool_error_for_an_unknown_tool_is_only_a_note() {
    let run = |options| on_stdio(&User::new(), "unknown-tool-fails", options).exits(0);
    run(&[])
        .says("note: There is no tool")
        .says("No mistakes found");
    let report = run(&["--json"]).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["notes"][0]["id"], "unknown-tool-as-result");
}

#[test]
fn a_version_that_is_checked_once_for_each_connection_is_only_a_note() {
    on_stdio(&User::new(), "first-version-only", &[])
        .exits(0)
        .says("first request has its version checked");
}

#[test]
fn every_tool_is_listed_once_with_the_path_into_its_schema() {
    let schema = r#"{"type":"object","properties":{"a":{"anyOf":[{"type":"array"}]}}}"#;
    let tools = ["one", "two"]
        .map(|name| format!(r#"{{"name":"{name}","description":"A","inputSchema":{schema}}}"#));
    let switches = format!("one-page set:tools/list:/tools=[{}]", tools.join(","));
    let report = on_stdio(&User::new(), &switches, &["--json"]).json();
    let seen = |name| {
        format!(
            "The tool `{name}` has an array with no `items` at `inputSchema.properties.a.anyOf[0]`."
        )
    };
    assert_eq!(report["findings"][0]["message"], seen("one"));
    assert_eq!(report["findings"][0]["also"], json!([seen("two")]));
}

#[test]
fn what_it_cannot_speak_is_named() {
    at(&MistakenOnHttp::start(""), "/sse", &[])
        .exits(2)
        .says("HTTP+SSE transport of revision 2024-11-05");
    for switches in [
        "modern-only later-only",
        r#"modern-only set:server/discover:/supportedVersions=["2031-01-31"]"#,
    ] {
        for ran in [
            on_stdio(&User::new(), switches, &[]),
            on_http(switches, &[]),
        ] {
            ran.exits(2)
                .says("supports only `2031-01-31`")
                .never_says("path");
        }
    }
}

#[test]
fn it_runs_as_typed_sends_only_messages_and_calls_no_real_tool() {
    // The server finds this file only through the user's own environment and folder.
    let user = User::new().with_env("MCP_RECORD", "read.jsonl");
    on_stdio(&user, "", &[]).exits(0);
    let read = user.read("read.jsonl");
    let messages: Vec<Value> = read.lines().map(|line| line.parse().unwrap()).collect();
    let sent = |method: &'static str| messages.iter().filter(move |one| one["method"] == method);
    assert!(
        messages
            .iter()
            .all(|one| one["jsonrpc"] == "2.0" && one["method"].is_string())
    );
    assert_eq!(sent("tools/call").count(), 2);
    assert!(sent("tools/call").all(|call| !call["params"].to_string().contains("brew")));
    let cancelled = &sent("notifications/cancelled").next().unwrap()["params"]["requestId"];
    assert!(sent("server/discover").any(|request| request["id"] == *cancelled));
}

#[test]
fn a_token_is_sent_and_never_printed() {
    // Long enough that a quotation of it is cut short.
    let token = "s3cr3t".repeat(20);
    let header = format!("Authorization: Bearer {token}");
    for (switches, code) in [("", 1), (" refuses-all", 2)] {
        let server = MistakenOnHttp::start(&format!("wants-token repeats-token{switches}"));
        for options in [&["--header", &header][..], &["--header", &header, "--json"]] {
            at(&server, "/mcp", options)
                .exits(code)
                .says("the look of Bearer [hidden]")
                .never_says("s3cr3t");
        }
    }
}

#[test]
fn what_cannot_be_diagnosed_exits_2_with_its_cause() {
    let server = MistakenOnHttp::start("wants-token");
    let paths = [
        ("/mcp", "answered 401"),
        ("/moved", "a redirect to /mcp"),
        ("/page", "text/html"),
        ("/absent", "HTTP 404"),
    ];
    for (path, cause) in paths {
        at(&server, path, &[]).exits(2).says(cause);
    }
    // Held open, so that the port cannot become someone else's.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let hangs_up = format!("http://{}/mcp", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    let refusals: [(&[&str], _); 6] = [
        (&["--url", &hangs_up], "cannot reach the server"),
        (&["--url", "tea"], "--url is not a URL"),
        (
            &["--", "./no-such-server"],
            "cannot start `./no-such-server`",
        ),
        (&[], "--url"),
        (&["--url", &hangs_up, "--", "tea"], "cannot be used with"),
        (&["--header", "A: b", "--", "tea"], "cannot be used with"),
    ];
    for (args, cause) in refusals {
        let ran = User::new().run(&[&["diagnose"], args].concat());
        ran.exits(2).says(cause);
    }
}
