use support::{running::Running, stand_in::StandIn};

#[test]
fn it_opens_with_a_request_to_its_server() {
    let stand_in = StandIn::start();
    let args: &[&str] = &[{{args}}];
    let _client = Running::start(support::program(&stand_in).args(args));
    let request = stand_in.received();
    assert!(request["method"].is_string(), "{request}");
}
