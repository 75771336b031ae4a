//! Authorization, judged from both sides: the conformance suite signs our clients in, and the
//! official clients sign in to our server through oidc-provider.

use std::fs;

use serde_json::json;
use workbook::{
    program::Launch,
    protocol::Era,
    wire::{HttpServer, Proxy},
};

use crate::{
    conformance::assert_passed,
    peers::{self, with_args},
    solutions::solution,
    support::{Ran, User},
};

/// What `sign-in` does not teach. docs/interop.md has the reasons.
const LEFT_BY_HAND: [&str; 7] = [
    "auth/basic-cimd",
    "auth/pre-registration",
    "auth/token-endpoint-auth-basic",
    "auth/token-endpoint-auth-post",
    "auth/offline-access-scope",
    "auth/scope-step-up",
    "auth/authorization-server-migration",
];

fn required_scenarios() -> Vec<String> {
    let list = "@modelcontextprotocol/conformance/requirements/2026-07-28.yaml";
    let list = fs::read_to_string(peers::node_modules().join(list)).unwrap();
    let entries = list.lines().filter_map(|line| line.strip_prefix("  - "));
    let required: Vec<_> = entries
        .filter(|entry| entry.starts_with("auth/"))
        .map(str::to_owned)
        .collect();
    assert_eq!(required.len(), 25);
    required
}

async fn judge(client: &Launch, scenario: &str) -> Ran {
    let user = User::new();
    // The suite splits its command at spaces, and adds the server's URL.
    user.write("client.sh", r#"exec node "$STARTER" "$1""#);
    let mut suite = peers::npm_command("conformance")
        .env("STARTER", peers::script("auth_scenario.cjs"))
        .env("CLIENT", &client.program);
    // Only where it is not fetched: another scenario would look for it on the network.
    if scenario == "auth/basic-cimd" {
        let document = "https://conformance-test.local/client-metadata.json";
        suite = suite.env("CLIENT_METADATA_URL", document);
    }
    let args = ["client", "--command", "sh client.sh", "--timeout", "120000"];
    let choice = [
        "--spec-version",
        Era::Modern.version(),
        "--scenario",
        scenario,
    ];
    peers::run(&user, with_args(with_args(suite, args), choice)).await
}

#[tokio::test]
async fn the_sdk_client_passes_every_required_scenario() {
    let built = solution("sdk-sign-in").await;
    for scenario in required_scenarios() {
        let ran = judge(&built.program, &scenario).await;
        assert_passed(ran, Era::Modern, &scenario);
    }
}

#[tokio::test]
async fn the_client_by_hand_passes_the_scenarios_on_what_it_teaches() {
    let built = solution("sign-in").await;
    for scenario in required_scenarios() {
        let ran = judge(&built.program, &scenario).await;
        if LEFT_BY_HAND.contains(&scenario.as_str()) {
            ran.exits(1)
                .says("Passed: ")
                .never_says(" 0 failed, 0 warnings");
        } else {
            assert_passed(ran, Era::Modern, &scenario);
        }
    }
}

/// The `scopes` solution behind a proxy, trusting oidc-provider.
struct ProtectedShop {
    proxy: Proxy,
    _servers: [HttpServer; 2],
}

impl ProtectedShop {
    async fn start(shop: &Launch) -> Self {
        let provider = peers::node("oidc_provider.cjs");
        let provider = peers::serve(&with_args(provider, ["shop:read", "shop:order"])).await;
        let proxy = Proxy::reserve().await.unwrap();
        let shop = shop
            .clone()
            .env("MCP_PUBLIC_URL", proxy.url().as_str())
            .env("OAUTH_ISSUER", provider.url.origin().ascii_serialization());
        let shop = peers::serve(&shop).await;
        proxy.set_backends(vec![shop.url.clone()]);
        Self {
            proxy,
            _servers: [provider, shop],
        }
    }

    /// The status of each refusal for want of a token or a scope.
    async fn challenges(&self) -> Vec<u16> {
        let recording = self.proxy.take_recording().await.exchanges;
        let statuses = recording.iter().filter_map(|exchange| exchange.status());
        let mut challenges: Vec<_> = statuses.filter(|s| matches!(s, 401 | 403)).collect();
        challenges.dedup();
        challenges
    }
}

/// Runs a client with a script in the place of its user's browser.
async fn with_browser(client: Launch) -> Ran {
    let mut browser = with_args(peers::node("browser.cjs"), [&client.program]);
    browser.args.extend(client.args);
    browser.env.extend(client.env);
    peers::run(&User::new(), browser).await
}

#[tokio::test]
async fn the_official_clients_sign_in_step_up_and_pay() {
    let built = solution("scopes").await;
    let calls = json!([
        ["show_cart", {}],
        ["add_to_cart", { "item": "紅茶" }],
        ["checkout", {}],
    ]);
    for client in [peers::python("sign_in.py"), peers::node("sign_in.cjs")] {
        for era in [Era::Modern, Era::Legacy] {
            println!("{:?}, {era}", client.args);
            let shop = ProtectedShop::start(&built.program).await;
            let url = shop.proxy.url().to_string();
            let client = with_args(client.clone(), [era.to_string(), url, calls.to_string()]);
            let seen = with_browser(client).await.exits(0).json();
            assert_eq!(seen["version"], era.version());
            assert_eq!(seen["answers"][0]["structured"]["total"], 0);
            assert_eq!(seen["answers"][2]["structured"]["total"], 30);
            assert_eq!(shop.challenges().await, [401, 403]);
        }
    }
}

#[tokio::test]
async fn our_clients_sign_in_through_oidc_provider() {
    let built = solution("scopes").await;
    let cases: [(_, _, &[u16]); 2] = [
        ("sign-in", "show_cart", &[401]),
        ("sdk-sign-in", "checkout", &[401, 403]),
    ];
    for (lesson, tool, challenges) in cases {
        let client = solution(lesson).await;
        let shop = ProtectedShop::start(&built.program).await;
        let launch = with_args(client.program.clone(), [tool]);
        let ran = with_browser(launch.env("MCP_URL", shop.proxy.url().as_str())).await;
        assert_eq!(ran.exits(0).json()["total"], 0);
        assert_eq!(shop.challenges().await, challenges);
    }
}
