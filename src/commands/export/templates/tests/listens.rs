#[test]
fn it_answers_on_http() {
    let request = support::modern("server/discover", json!({}));
    let (status, body) = Server::start().post(&request);
    assert!(status < 500, "{status}: {body}");
}
