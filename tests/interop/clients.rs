//! The official Python and TypeScript clients use the solutions, in both eras.

use serde_json::{Value, json};
use workbook::{protocol::Era, wire::Proxy};

use crate::{
    peers::{self, with_args},
    solutions::solution,
    support::User,
};

const CLIENTS: [&str; 2] = ["client.py", "client.cjs"];
const ERAS: [Era; 2] = [Era::Modern, Era::Legacy];

/// Has a client list the tools and make the calls. Gives what it made of each answer.
async fn converse(client: &str, era: Era, server: &str, calls: Value) -> Value {
    let launch = if client.ends_with(".py") {
        peers::python(client)
    } else {
        peers::node(client)
    };
    println!("{client}, {era}");
    let launch = with_args(launch, [&era.to_string(), server, &calls.to_string()]);
    let seen = peers::run(&User::new(), launch).await.exits(0).json();
    assert_eq!(seen["version"], era.version());
    seen
}

fn every_pairing() -> impl Iterator<Item = (&'static str, Era)> {
    CLIENTS
        .into_iter()
        .flat_map(|client| ERAS.map(|era| (client, era)))
}

#[tokio::test]
async fn the_hand_written_server_quotes_a_price_and_fails_in_both_ways() {
    let built = solution("handshake").await;
    let server = built.program.program.to_str().unwrap();
    for (client, era) in every_pairing() {
        let calls = json!([
            ["get_price", { "item": "紅茶" }],
            ["get_price", { "item": "coffee" }],
            ["brew", {}],
        ]);
        let seen = converse(client, era, server, calls).await;
        assert_eq!(seen["tools"], json!(["get_price"]));
        let answers = &seen["answers"];
        assert_eq!(answers[0]["text"], "black tea costs 30.");
        assert_eq!(answers[0]["isError"], false);
        assert_eq!(answers[1]["isError"], true);
        assert_eq!(answers[2], json!({ "code": -32602 }));
    }
}

#[tokio::test]
async fn the_todo_server_keeps_a_list() {
    let built = solution("todo-server").await;
    let server = built.program.program.to_str().unwrap();
    for (client, era) in every_pairing() {
        let calls = json!([
            ["add_todo", { "title": "buy milk" }],
            ["add_todo", { "title": "泡茶" }],
            ["complete_todo", { "id": "$id" }],
            ["list_todos", {}],
            ["delete_todo", { "id": "$id" }],
            ["delete_todo", { "id": "$id" }],
        ]);
        let seen = converse(client, era, server, calls).await;
        let tools = ["add_todo", "complete_todo", "delete_todo", "list_todos"];
        assert_eq!(seen["tools"], json!(tools));
        let answers = &seen["answers"];
        let todos = json!([
            { "id": 1, "title": "buy milk", "done": false },
            { "id": 2, "title": "泡茶", "done": true },
        ]);
        assert_eq!(answers[3]["structured"]["todos"], todos);
        assert_eq!(answers[4]["structured"], todos[1]);
        assert_eq!(answers[5]["isError"], true);
    }
}

#[tokio::test]
async fn a_cart_is_filled_and_paid_for_over_http() {
    let built = solution("checkout").await;
    let server = peers::serve(&built.program).await;
    for (client, era) in every_pairing() {
        let proxy = Proxy::start(vec![server.url.clone()]).await.unwrap();
        let calls = json!([
            ["create_session", {}],
            ["add_to_cart", { "session_id": "$session_id", "item": "bubble tea" }],
            ["add_to_cart", { "session_id": "$session_id", "item": "滷肉飯" }],
            ["checkout", { "session_id": "$session_id" }],
            ["show_cart", { "session_id": "$session_id" }],
            ["show_cart", { "session_id": "guess-1234" }],
        ]);
        let seen = converse(client, era, proxy.url().as_str(), calls).await;
        let answers = &seen["answers"];
        assert_eq!(answers[3]["structured"]["total"], 105);
        assert_eq!(answers[3]["structured"]["count"], 2);
        assert_eq!(answers[4]["structured"], json!({ "items": [], "total": 0 }));
        assert_eq!(answers[5]["isError"], true);

        let sessions: Vec<_> = proxy
            .take_recording()
            .await
            .exchanges
            .iter()
            .filter(|exchange| exchange.method() == Some("tools/call"))
            .map(|call| call.request_header("mcp-session-id").is_some())
            .collect();
        assert_eq!(sessions, [era == Era::Legacy; 6]);
    }
}
