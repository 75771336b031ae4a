#[test]
fn it_says_which_revisions_it_speaks() {
    let reply = Server::start().request("server/discover", json!({}));
    let versions = reply["result"]["supportedVersions"].as_array();
    let speaks = versions.is_some_and(|all| all.contains(&json!(support::MODERN)));
    assert!(speaks, "{reply}");
}
