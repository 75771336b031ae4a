//! `repl` judges what it receives by the same rules.

use serde_json::{Value, json};

use crate::{
    client::mock::{StdioMock, complete},
    repl::piped,
    support::Ran,
};

fn with_tool(tool: Value, result: Value, commands: &str) -> Ran {
    let server = StdioMock::new();
    server.result("tools-list", complete(json!({ "tools": [tool] })));
    server.result("tools-call", complete(result));
    piped(&server.user, &server.after(&[]), commands).exits(0)
}

fn tool() -> Value {
    json!({ "name": "brew", "description": "Brews.", "inputSchema": { "type": "object", "properties": {} } })
}

#[test]
fn a_result_of_the_wrong_shape_gets_no_tick() {
    let result = json!({ "content": [{ "type": "json", "json": {} }] });
    with_tool(tool(), result, "call brew\n")
        .says("✗ (json)")
        .says(r#"error[result-shape] The result of `tools/call` has `"type": "json"` in `content[0]`"#)
        .never_says("✓");
}

#[test]
fn a_result_is_held_to_its_output_schema() {
    let mut tool = tool();
    tool["outputSchema"] =
        json!({ "type": "object", "properties": { "cups": { "type": "integer" } } });
    let call = |key: &str, value: Value| {
        let result = json!({ "content": [{ "type": "text", "text": "tea" }], key: value });
        with_tool(tool.clone(), result, "call brew\n")
    };
    call("isError", false.into())
        .says("✗ tea error[output-mismatch]")
        .says("no `structuredContent`");
    call("structuredContent", json!({ "cups": "two" }))
        .says("`structuredContent.cups` is not of type");
    call("structuredContent", json!({ "cups": 2 }))
        .says("✓ tea")
        .never_says("error[");
    call("isError", true.into()).never_says("error[");
}

#[test]
fn a_list_has_its_errors_in_full_and_its_advice_on_request() {
    let mut tool = tool();
    tool["inputSchema"]["properties"] =
        json!({ "a": { "type": "strng" }, "b": { "type": "array" } });
    with_tool(tool.clone(), json!({}), "tools\n")
        .says("✗ 1 tool")
        .says("error[invalid-schema]")
        .says("array-without-items")
        .never_says("advice[");
    with_tool(tool, json!({}), "tools brew\n").says("advice[array-without-items]");
}

#[test]
fn a_notification_is_judged() {
    let server = StdioMock::new();
    let progress = json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": { "progressToken": 1, "progress": "half" } });
    let reply = r#"{"jsonrpc":"2.0","id":$ID,"result":{"resultType":"complete","content":[]}}"#;
    server.lines("tools-call", &format!("{progress}\n{reply}"));
    piped(&server.user, &server.after(&[]), "call brew\n")
        .says(r#"`"progress": "half"` in `params`. It must be a number."#);
}
