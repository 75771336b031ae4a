#[test]
fn it_refuses_a_request_without_a_token() {
    let mut server = Server::start();
    server.authorization = None;
    let params = json!({{params}});
    let (status, body) = server.post(&support::modern({{method}}, params));
    assert_eq!(status, 401, "{body}");
}
