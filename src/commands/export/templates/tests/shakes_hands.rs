#[test]
fn it_shakes_hands_with_a_legacy_host() {
    let reply = Server::start().send(&json!({
        "jsonrpc": "2.0",
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": { "name": "tests", "version": "1.0.0" },
        },
    }));
    assert!(reply["result"]["protocolVersion"].is_string(), "{reply}");
}
