//! `menu-app`'s page in a real browser, under the host side of the official ext-apps package.

use serde_json::json;

use crate::{
    peers::{self, chromium, with_args},
    solutions::solution,
    support::User,
};

#[tokio::test]
async fn the_menu_is_drawn_and_a_click_calls_its_tool() {
    let built = solution("menu-app").await;
    let programs = [&chromium(), &built.program.program];
    let host = with_args(peers::node("app_host.cjs"), programs);
    let host = with_args(host, ["show_menu", "black tea", "braised pork rice"]);
    let seen = peers::run(&User::new(), host).await.exits(0).json();

    let priced =
        |items: &[&str]| json!({ "name": "price_basket", "arguments": { "items": items } });
    let expected = json!({
        "appOnly": ["price_basket"],
        "buttons": ["bubble tea 60", "black tea 30", "green tea latte 70", "braised pork rice 45"],
        "calls": [priced(&["black tea"]), priced(&["black tea", "braised pork rice"])],
        "statuses": ["Total: 30", "Total: 75"],
        "errors": [],
    });
    assert_eq!(seen, expected);
}
