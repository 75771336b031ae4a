//! `workbook web` in a real browser, and its diagrams of lessons on rmcp.

use serde_json::json;

use crate::{
    peers::{self, chromium, with_args},
    support::{User, web::Served},
};

/// It answers under the wrong id, and with a script in its result.
const WRONG: &str = r#"fn main() {
    for _ in std::io::stdin().lines() {
        let result = serde_json::json!({ "note": "<script>document.title = 'ran'</script>" });
        println!("{}", serde_json::json!({ "jsonrpc": "2.0", "id": 0, "result": result }));
    }
}"#;

#[tokio::test]
async fn a_learner_takes_a_lesson_and_a_class_steps_through_compare() {
    let user = User::with_sdk()
        .with_env("WORKBOOK_BUILD_TIMEOUT", "900")
        .in_workspace();
    user.write("wrong.txt", WRONG);
    user.write("right.txt", user.solution("first-reply"));
    user.run(&["web", "--export", "site"]).exits(0);
    let web = Served::start(&user);
    let driver = with_args(
        peers::node("web.cjs"),
        [chromium(), user.exercise("first-reply")],
    );
    let seen = peers::run(&user, with_args(driver, [&web.address]))
        .await
        .exits(0)
        .json();

    let expected = json!({
        "marked": "a reply under another id",
        "scriptIsText": true,
        "title": "1.1 Your first reply · workbook",
        "hint": "Hint 1 of 3",
        "verdict": "✓ Passed",
        "score": "1",
        "openedByKeys": "your server to the client:",
        "overflow": [],
        "steps": [
            "server/discover", "result", "initialize", "result", "notifications/initialized", "202 Accepted",
            "GET /mcp", "200 OK", "tools/list", "result", "tools/list", "result",
            "tools/call", "result", "tools/call", "result", "DELETE /mcp", "202 Accepted",
        ],
        "totals": ["3 requests", "6 requests"],
        "replicaLanes": ["client", "replica 1", "replica 2", "replica 3"],
        "killed": 2,
        "exported": "1.1 Your first reply",
        "quiz": "✓ Right.",
        "withoutToken": 403,
        "fromForeignOrigin": 403,
        "errors": [],
    });
    assert_eq!(seen, expected);
}

/// Who sent each message to whom, in each step of the lesson's solution.
fn arrows(lesson: &str) -> Vec<Vec<String>> {
    let user = User::with_sdk()
        .with_env("WORKBOOK_BUILD_TIMEOUT", "900")
        .in_workspace();
    user.solve(lesson);
    let web = Served::start(&user);
    let panel = web.open(lesson).panel();
    assert!(panel.contains("✓ Passed"), "{panel}");
    let steps = (0..).map(|place| web.ask("GET", &format!("steps/{lesson}/{place}")));
    let arrows = |html: &str| {
        let rows = html.split("class=\"unseen\">").skip(1);
        rows.map(|rest| rest.split(':').next().unwrap().to_owned())
            .collect()
    };
    steps
        .take_while(|step| step.status == 200)
        .map(|step| arrows(&step.body))
        .collect()
}

#[test]
fn each_request_goes_to_the_lane_of_the_replica_that_took_it() {
    let all = arrows("replicas").concat();
    for replica in 1..=2 {
        assert!(
            all.contains(&format!("the client to replica {replica}")),
            "{all:?}"
        );
    }
    assert!(
        !all.contains(&"the client to your server".to_owned()),
        "{all:?}"
    );
}

#[test]
fn an_agents_tool_call_stands_between_its_requests_to_the_model() {
    let is_between = |three: &[String]| {
        three[0] == "the model to your client"
            && three[1].starts_with("your client to")
            && three[1] != three[2]
            && three[2] == "your client to the model"
    };
    let steps = arrows("agent-loop");
    assert!(
        steps.iter().any(|step| step.windows(3).any(is_between)),
        "{steps:?}"
    );
}
