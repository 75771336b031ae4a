//! A tea shop in Python passes the lessons' checks, and `compare` draws its traffic.

use serde_json::{Value, json};

use crate::{
    peers::{self, SECONDS},
    support::User,
};

async fn passes(lesson: &str) {
    let shop = peers::python("tea_shop.py");
    let args = ["check", lesson, "--timeout", SECONDS];
    let ran = peers::workbook_on(&User::new(), &args, &shop).await;
    ran.exits(0).says(lesson);
}

#[tokio::test]
async fn passes_place_order() {
    passes("place-order").await;
}

#[tokio::test]
async fn passes_resource_template() {
    passes("resource-template").await;
}

#[tokio::test]
async fn passes_first_prompt() {
    passes("first-prompt").await;
}

#[tokio::test]
async fn passes_cart() {
    passes("cart").await;
}

#[tokio::test]
async fn its_session_provider_passes_with_ids_as_bare_strings() {
    let shop = peers::python("session_shop.py");
    for lesson in ["create-session", "cart", "checkout"] {
        let args = ["check", lesson, "--timeout", SECONDS];
        let ran = peers::workbook_on(&User::new(), &args, &shop).await;
        ran.exits(0).says(lesson);
    }
}

#[tokio::test]
async fn fails_a_lesson_that_it_does_not_do() {
    let shop = peers::python("tea_shop.py");
    let args = ["check", "todo-server", "--json", "--timeout", SECONDS];
    let ran = peers::workbook_on(&User::new(), &args, &shop).await;
    assert_eq!(ran.exits(1).json()["passed"], false);
}

#[tokio::test]
async fn compare_shows_three_sessionless_requests_against_six() {
    let server = peers::serve(&peers::python("tea_shop.py")).await;
    let compare = ["compare", "--url", server.url.as_str(), "--json"];
    let call = ["--tool", "add", "--arguments", r#"{"a": 19, "b": 23}"#];
    let args = [&compare[..], &call, &["--timeout", SECONDS]].concat();
    let compared = peers::workbook(&User::new(), &args).await.exits(0).json();
    let rows = |era: &str| -> Value {
        let requests = compared[era]["requests"].as_array().unwrap().iter();
        requests
            .map(|row| json!([row["http"], row["method"], row["session"], row["status"]]))
            .collect()
    };
    let modern = json!([
        ["POST", "server/discover", false, 200],
        ["POST", "tools/list", false, 200],
        ["POST", "tools/call", false, 200],
    ]);
    let legacy = json!([
        ["POST", "initialize", false, 200],
        ["POST", "notifications/initialized", true, 202],
        ["GET", null, true, 200],
        ["POST", "tools/list", true, 200],
        ["POST", "tools/call", true, 200],
        ["DELETE", null, true, 200],
    ]);
    assert_eq!((rows("modern"), rows("legacy")), (modern, legacy));
    // Once in each era.
    let added = |log: &str| (log.matches("adding 19 and 23").count() == 2).then_some(());
    peers::wait_for(&server, added).await;
}
