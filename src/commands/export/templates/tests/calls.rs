#[test]
fn a_tool_can_be_called() {
    let params = json!({{params}});
    let reply = Server::start().request({{method}}, params);
    assert!(reply["result"]["content"].is_array(), "{reply}");
    assert_ne!(reply["result"]["isError"], true, "{reply}");
}
