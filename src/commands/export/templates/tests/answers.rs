#[test]
fn it_answers_a_request() {
    let params = json!({{params}});
    let reply = Server::start().request({{method}}, params);
    assert_eq!(reply["jsonrpc"], "2.0", "{reply}");
    assert_ne!(reply["result"].is_null(), reply["error"].is_null());
}
