//! A server that wants a token, with one and without.

use serde_json::json;

use super::{TOKEN, findings, names_only, on_http};
use crate::{
    client::mock::HttpMock,
    support::forms::{MistakenOnHttp, WITH_A_TOKEN},
};

#[test]
fn each_mistake_is_named_and_nothing_else() {
    for form in WITH_A_TOKEN {
        names_only(on_http(form.0, &["--json", TOKEN]), *form);
    }
}

#[test]
fn the_same_mistakes_show_without_a_token() {
    // Without one, a 403 does not show that a token is what is wanted.
    for (switches, finding) in WITH_A_TOKEN.iter().filter(|form| !form.0.contains("403")) {
        let ran = on_http(switches, &["--json"]);
        assert_eq!(findings(&ran), [*finding], "{switches}");
        ran.exits(if finding.starts_with("error") { 1 } else { 2 });
    }
}

#[test]
fn a_right_server_is_clean_only_once_it_has_been_examined() {
    for switches in [
        "wants-token",
        "wants-token resource-path=",
        "wants-token plain-challenge",
        "wants-token plain-challenge metadata-at=/.well-known/oauth-protected-resource",
    ] {
        let whole = on_http(switches, &["--json", TOKEN]).exits(0).json();
        assert_eq!(whole["eras"], json!(["modern", "legacy"]));
        for token in [&[][..], &["--header=Authorization: Bearer expired-1"]] {
            let part = on_http(switches, &[&["--json"], token].concat())
                .exits(2)
                .json();
            for report in [&whole, &part] {
                assert_eq!(report["findings"], json!([]), "{switches}");
                let issuers = &report["authorization"]["authorization_servers"];
                assert_eq!(*issuers, json!(["https://auth.example.com"]), "{switches}");
            }
        }
    }
}

#[test]
fn the_screen_shows_the_way_to_sign_in() {
    let server = MistakenOnHttp::start("wants-token");
    let metadata = format!("{}/.well-known/oauth-protected-resource/mcp", server.origin);
    super::at(&server, "/mcp", &[])
        .exits(2)
        .says("challenge Bearer")
        .says(&format!(
            "metadata {metadata} issuers https://auth.example.com scopes tea:read"
        ))
        .says("No verdict")
        .says("--header")
        .never_says("✓");
}

#[test]
fn a_part_that_wants_a_token_is_not_examined() {
    on_http("guards=tools/list", &[])
        .exits(2)
        .says("not examined: The server answered 401 to `tools/list`")
        .says("https://auth.example.com");
    on_http("guards=tools/list", &[TOKEN]).exits(0);
}

#[test]
fn metadata_on_another_origin_is_not_fetched() {
    let other = HttpMock::start(|request| request.answer_plainly());
    on_http(&format!("wants-token names={}", other.url), &[TOKEN])
        .exits(2)
        .says("another origin");
    assert!(other.seen().is_empty());
}

#[test]
fn a_host_header_names_the_origin() {
    let options = ["--json", TOKEN, "--header=Host: shop.example.com"];
    let report = on_http("wants-token", &options).exits(0).json();
    assert_eq!(report["findings"], json!([]));
}
