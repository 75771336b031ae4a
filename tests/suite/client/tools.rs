//! How tools are listed and called.

use serde_json::{Value, json};

use super::mock::{HttpMock, complete};
use crate::{repl::piped, support::User};

fn marked(kind: impl Into<Value>, header: &str) -> Value {
    json!({ "type": kind.into(), "x-mcp-header": header })
}

fn tool(name: &str, properties: Value) -> Value {
    let schema = json!({ "type": "object", "properties": properties });
    json!({ "name": name, "description": "Brews tea. ".repeat(40), "inputSchema": schema })
}

/// The tools are on the second page.
fn serving(tools: Vec<Value>) -> HttpMock {
    HttpMock::start(move |request| match request.what.as_str() {
        "tools/list" if request.body["params"]["cursor"].is_null() => {
            request.result(complete(json!({ "tools": [], "nextCursor": "2" })))
        }
        "tools/list" => request.result(complete(json!({ "tools": tools }))),
        "tools/call" => request.result(json!({ "content": [] })),
        _ => request.answer_plainly(),
    })
}

#[test]
fn repl_and_compare_mirror_marked_arguments_in_modern_calls() {
    let place = json!({ "properties": { "floor": marked("integer", "Floor") } });
    let unused = marked(vec!["string", "null"], "Unused");
    let properties = json!({ "shop": marked("string", "Shop"), "unused": unused, "place": place });
    let server = serving(vec![tool("brew", properties)]);
    let arguments = json!({ "shop": "茶", "place": { "floor": 2 }, "unused": null }).to_string();
    let (user, url) = (User::new(), server.url.as_str());
    piped(&user, &["--url", url], &format!("call brew {arguments}\n")).exits(0);
    user.run(&[
        "compare",
        "--url",
        url,
        "--tool",
        "brew",
        "--arguments",
        &arguments,
    ])
    .exits(0);
    let calls = server.requests("tools/call");
    let names = ["mcp-param-shop", "mcp-param-floor", "mcp-param-unused"];
    let sent: Vec<_> = calls
        .iter()
        .map(|call| names.map(|name| call.header(name)))
        .collect();
    let mirrored = [Some("=?base64?6Iy2?="), Some("2"), None];
    assert_eq!(sent, [mirrored, mirrored, [None; 3]]);
}

#[test]
fn repl_leaves_out_a_tool_whose_header_is_invalid() {
    let text = || marked("string", "Shop");
    let flawed = [
        (
            "is not a header's name",
            json!({ "a": marked("string", "My Shop") }),
        ),
        (
            "is used twice",
            json!({ "a": text(), "b": marked("string", "shop") }),
        ),
        (
            "is on an argument that is not a string",
            json!({ "a": marked("number", "Shop") }),
        ),
        (
            "is not reached through",
            json!({ "a": { "type": "array", "items": text() } }),
        ),
    ];
    let innocent = json!({ "x-mcp-header": { "type": "object", "default": text() } });
    for (why, properties) in flawed {
        let server = serving(vec![
            tool("flawed", properties),
            tool("fine", innocent.clone()),
        ]);
        piped(
            &User::new(),
            &["--url", &server.url],
            "tools\ncall flawed a=1\n",
        )
        .exits(2)
        .says("The tool `flawed` is left out")
        .says(why)
        .says("✓ 1 tool fine");
        assert!(server.requests("tools/call").is_empty());
    }
}

#[test]
fn tools_prints_a_line_for_each_and_one_in_full_on_request() {
    let cups = json!({ "cups": { "type": "integer", "description": "How many" } });
    let server = serving(
        (0..100)
            .map(|n| tool(&format!("brew_{n}"), cups.clone()))
            .collect(),
    );
    let (user, url) = (User::new(), ["--url", &server.url]);
    let listed = piped(&user, &url, "tools\n").exits(0).stdout;
    assert_eq!(
        listed
            .lines()
            .filter(|line| line.starts_with("  brew_"))
            .count(),
        100
    );
    assert!(listed.lines().count() < 180, "{listed}");
    piped(&user, &url, "tools brew_42\ntools pour\n")
        .exits(2)
        .says(r#""name": "brew_42""#)
        .says("cups integer, optional How many")
        .never_says("brew_41")
        .says("no tool `pour` is listed");
}
