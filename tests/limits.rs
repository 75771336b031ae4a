//! Large servers work, larger ones are refused, and memory stays within its bound.
//!
//! This is a program apart from the suite, which measures its children's memory with `wait4`. On
//! Linux that figure starts from the parent's, and these tests hold large values.

#[path = "suite/client/mock.rs"]
#[allow(dead_code, reason = "the suite uses the rest")]
mod mock;
mod support;

use std::fs::File;

use serde_json::{Value, json};

use crate::{
    mock::{HttpMock, StdioMock, complete},
    support::{Ran, User},
};

/// Runs a command, with `input` on its stdin, and holds it to 200 MB where that can be measured.
#[track_caller]
fn bounded(user: &User, args: &[&str], input: &str) -> Ran {
    let file = |name: &str| File::create(user.folder.join(name)).unwrap();
    user.write("stdin", input);
    let mut command = user.command(args);
    command.stdin(File::open(user.folder.join("stdin")).unwrap());
    let mut child = command
        .stdout(file("stdout"))
        .stderr(file("stderr"))
        .spawn()
        .unwrap();
    let mut peak = 0;
    let status = loop {
        // The mark only rises, so the last reading is the peak.
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()));
        let mark = status.ok().and_then(|status| {
            status
                .split_once("VmHWM:")?
                .1
                .split_whitespace()
                .next()?
                .parse::<usize>()
                .ok()
        });
        peak = mark.map_or(peak, |kib| kib * 1024 / 1_000_000);
        if let Some(status) = child.try_wait().unwrap() {
            break status;
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    };
    assert!(peak < 200, "{args:?} took {peak} MB");
    Ran {
        code: status.code(),
        stdout: user.read("stdout"),
        stderr: user.read("stderr"),
    }
}

fn tool(number: usize) -> Value {
    let field = |kind, words| json!({ "type": kind, "description": words });
    let properties = json!({
        "owner": field("string", "The account that owns the shop, in any letter case."),
        "query": field("string", "Words to look for in the names and descriptions."),
        "limit": field("integer", "How many matches to return, from 1 to 100."),
        "fresh": field("boolean", "Whether to leave out what was brewed yesterday."),
    });
    json!({
        "name": format!("search_shelf_{number}"),
        "description": "Searches one shelf of the shop, and returns the matching teas with their prices.",
        "inputSchema": { "type": "object", "properties": properties, "required": ["owner", "query"] },
        "annotations": { "readOnlyHint": true },
    })
}

fn with_pages(pages: usize, size: usize) -> StdioMock {
    let server = StdioMock::new();
    let tools = Value::from_iter((0..size).map(tool)).to_string();
    for page in 0..pages {
        let mut result = complete(json!({ "tools": "TOOLS" }));
        if page + 1 < pages {
            result["nextCursor"] = (page + 1).to_string().into();
        }
        let name = if page == 0 {
            "tools-list".to_owned()
        } else {
            format!("tools-list.{page}")
        };
        let tools = tools.replace("shelf_", &format!("shelf_{page}_"));
        server.result(&name, result.to_string().replace(r#""TOOLS""#, &tools));
    }
    server
}

/// Checks the server against a lesson that wants `count` tools over all pages.
fn check(server: &StdioMock, count: usize) -> Ran {
    let user = &server.user;
    let script = "title = 'List'\nprogram = 'stdio-server'\n[[step]]\nname = 'lists'\n\
        request = { method = 'tools/list' }\npages = true\nhints = ['List them.']\n\
        observe = [{ label = 'tools', path = '$.replies[*].tools.*', as = 'count' }]";
    let lesson = "course/lessons/level1/01-list";
    user.write("course/lessons/course.toml", "standalone = true");
    user.write("course/lessons/level1/level.toml", "title = 'Lists'");
    user.write(format!("{lesson}/check.toml"), script);
    user.write(
        format!("{lesson}/lesson.md"),
        "## Your task\n\nList the tools.\n",
    );
    user.write(format!("{lesson}/starter.rs"), "fn main() {}");
    user.write(
        "course/solutions/level1/01-list/solution.rs",
        "fn main() {}",
    );
    let snapshot = json!({ "lists": { "tools": count } });
    user.write(
        format!("{lesson}/expected.snap"),
        format!("---\nsource: check.toml\n---\n{snapshot}"),
    );
    let mut learner = User::new();
    let course = user.folder.join("course").display().to_string();
    learner.run(&["init", "--course", &course]).exits(0);
    learner.folder.push("mcp-workbook");
    bounded(&learner, &server.after(&["check", "list"]), "")
}

#[test]
fn ten_thousand_tools_work_in_one_page_or_in_many() {
    for (pages, size) in [(1, 10_000), (400, 25)] {
        let server = with_pages(pages, size);
        bounded(&server.user, &server.after(&["diagnose"]), "")
            .says("10000 tools")
            .never_says("limit of");
        bounded(&server.user, &server.after(&["repl"]), "tools\n")
            .exits(0)
            .says("✓ 10000 tools");
        check(&server, 10_000).exits(0);
    }
}

#[test]
fn compare_counts_and_prints_all_of_ten_thousand_tools() {
    let list = complete(json!({ "tools": Value::from_iter((0..10_000).map(tool)) }));
    let server = HttpMock::start(move |request| match request.what.as_str() {
        "tools/list" => request.result(list.clone()),
        _ => request.answer_plainly(),
    });
    let args = [
        "compare",
        "--url",
        &server.url,
        "--timeout",
        "120",
        "--json",
    ];
    bounded(&User::new(), &args[..5], "")
        .exits(0)
        .says("✓ 10000 tools");
    let document = bounded(&User::new(), &args, "").exits(0).json();
    assert_eq!(document["bare"]["result"]["tools"][9999], tool(9999));
}

#[test]
fn a_list_too_long_to_hold_is_refused() {
    let server = with_pages(100, 1000);
    let said = "more than the limit of 150 MB";
    bounded(&server.user, &server.after(&["diagnose"]), "").says(said);
    check(&server, 100_000).exits(1).says(said);
}

#[test]
fn a_reply_past_a_limit_is_refused_and_the_next_is_read() {
    let zeros = format!("[{}0]", "0,".repeat(3_600_000));
    let deep = "[".repeat(101) + &"]".repeat(101);
    for (filler, said) in [
        (zeros, "limit of 1000000 values"),
        (deep, "limit of 100 levels"),
    ] {
        let server = StdioMock::new();
        server.result("tools-list", format!(r#"{{"tools":{filler}}}"#));
        check(&server, 0).exits(1).says(said);
        bounded(&server.user, &server.after(&["diagnose"]), "").says(said);
        bounded(&server.user, &server.after(&["repl"]), "tools\nsend ping\n")
            .says(said)
            .says(r#""result": {}"#);
    }
}

#[test]
fn a_failure_on_a_reply_of_many_small_objects_is_shown() {
    let server = StdioMock::new();
    let objects = r#"{"a":0},"#.repeat(300_000);
    server.result("tools-list", format!(r#"{{"tools":[{objects}{{}}]}}"#));
    check(&server, 1).exits(1).says("What differs");
    bounded(&server.user, &server.after(&["diagnose"]), "").says("There are more than these 1000.");
}

#[test]
fn references_that_unfold_into_millions_are_left_folded() {
    let server = StdioMock::new();
    let uses = Value::from_iter((0..64).map(|n| (n.to_string(), json!({ "$ref": "#/$defs/big" }))));
    let schema = json!({ "type": "object", "properties": uses, "$defs": { "big": { "enum": vec![0; 100_000] } } });
    server.result(
        "tools-list",
        complete(json!({ "tools": [{ "name": "a", "inputSchema": schema }] })),
    );
    check(&server, 1).exits(0);
}

#[test]
fn a_long_repl_session_does_not_grow() {
    let server = StdioMock::new();
    server.result("large", json!({ "text": "x".repeat(5_000_000) }));
    bounded(
        &server.user,
        &server.after(&["repl"]),
        &"send large\n".repeat(50),
    )
    .exits(0);
}
