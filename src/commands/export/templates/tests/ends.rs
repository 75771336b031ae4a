#[test]
fn it_ends_when_its_input_does() {
    assert_eq!(json!(Server::start().close().code()), 0);
}
