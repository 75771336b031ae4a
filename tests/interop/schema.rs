//! Every message of every lesson, against the official JSON Schema of its era.

use std::{collections::BTreeMap, env, fmt::Write, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use workbook::{
    check::judge,
    course::script::ProgramKind,
    protocol::{Era, Exchange, Message, VERSION_KEY},
    wire::Proxy,
};

use crate::{
    peers::{self, SECONDS, with_args},
    solutions::{self, solution},
    support::User,
};

/// One message, as `validate.py` reads it.
#[derive(Serialize)]
struct Case {
    revision: &'static str,
    message: Value,
    /// For a reply, the method of its request.
    answers: Option<String>,
    #[serde(skip)]
    is_the_solutions: bool,
    #[serde(skip)]
    place: String,
}

#[derive(Deserialize)]
struct Verdict {
    definition: String,
    faults: Vec<String>,
}

fn cases_of(exchange: &Exchange, place: &str, solution_asks: bool) -> Vec<Case> {
    // Not MCP: a lesson may also use another path, to move a server's clock.
    if exchange
        .http_request
        .as_ref()
        .is_some_and(|sent| !sent.url.ends_with("/mcp"))
    {
        return Vec::new();
    }
    // A request that names a version is modern, even on a connection that began as legacy.
    let era = match exchange.request["params"]["_meta"].get(VERSION_KEY) {
        Some(_) => Era::Modern,
        // Only the legacy revision has these, and allows them before the handshake.
        None if matches!(exchange.method(), Some("initialize" | "ping")) => Era::Legacy,
        None => exchange.era,
    };
    let case = |message: &Value, answers: Option<&str>, is_the_solutions| Case {
        revision: era.version(),
        message: message.clone(),
        answers: answers.map(str::to_owned),
        is_the_solutions,
        place: place.to_owned(),
    };
    let has_body = !exchange.request.is_null();
    let request = has_body.then(|| case(&exchange.request, None, solution_asks));
    let notifications = exchange
        .notifications
        .iter()
        .map(|sent| case(sent, None, !solution_asks));
    let reply = exchange
        .reply
        .iter()
        .map(|reply| case(reply, exchange.method(), !solution_asks));
    request
        .into_iter()
        .chain(notifications)
        .chain(reply)
        .collect()
}

pub fn schemas() -> PathBuf {
    let folder = PathBuf::from(env::var_os("MCP_SCHEMAS").unwrap_or_default());
    let has = |era: Era| folder.join(era.version()).join("schema.json").exists();
    assert!(
        has(Era::Modern) && has(Era::Legacy),
        "MCP_SCHEMAS does not name a folder with 2026-07-28/schema.json and 2025-11-25/schema.json\n\
         Set it to the `schema` folder of the specification's repository. See docs/interop.md."
    );
    folder.canonicalize().unwrap()
}

async fn validate(cases: &[Case]) -> Vec<Verdict> {
    let user = User::new();
    user.write("cases.json", serde_json::to_vec(cases).unwrap());
    let validator = with_args(
        peers::python("validate.py"),
        [schemas(), "cases.json".into()],
    );
    let verdicts = peers::run(&user, validator).await.exits(0).json();
    let verdicts: Vec<Verdict> = serde_json::from_value(verdicts).unwrap();
    assert_eq!(verdicts.len(), cases.len());
    verdicts
}

/// Fails on any invalid message of a solution's. Lists those of the runner and the course's servers.
fn faults_on_purpose(cases: &[Case], verdicts: &[Verdict]) -> String {
    let (mut listed, mut solutions) = (String::new(), String::new());
    for (case, Verdict { definition, faults }) in cases.iter().zip(verdicts) {
        if faults.is_empty() {
            continue;
        }
        let (place, faults) = (&case.place, faults.join("; "));
        let entry = format!("{place}\n    {} {definition}: {faults}", case.revision);
        if case.is_the_solutions {
            writeln!(solutions, "{entry}\n    {}", case.message).unwrap();
        } else {
            writeln!(listed, "{entry}").unwrap();
        }
    }
    assert!(solutions.is_empty(), "invalid messages:\n{solutions}");
    listed
}

#[tokio::test]
async fn only_the_messages_that_a_step_breaks_on_purpose_are_invalid() {
    let scratch = solutions::scratch();
    let course = scratch.course();
    let lessons: Vec<_> = course.lessons.iter().collect();
    let mut cases = Vec::new();
    for (lesson, cast) in lessons
        .iter()
        .zip(solutions::build(&scratch, &lessons).await)
    {
        let limit = SECONDS.parse().ok();
        let outcome = judge(course, lesson, Ok(cast), limit).await.unwrap();
        assert!(outcome.passed(), "{}: {:?}", lesson.id, outcome.failure);
        let solution_asks = lesson.script.program == ProgramKind::Client;
        for (step, record) in lesson.script.steps.iter().zip(&outcome.steps) {
            let place = format!("{}: {}", lesson.id, step.name);
            let exchanges = record.exchanges.iter();
            cases.extend(exchanges.flat_map(|exchange| cases_of(exchange, &place, solution_asks)));
        }
    }
    let verdicts = validate(&cases).await;

    let mut counts = BTreeMap::<_, usize>::new();
    for verdict in &verdicts {
        *counts.entry(verdict.definition.as_str()).or_default() += 1;
    }
    println!("{} messages: {counts:#?}", cases.len());
    for definition in ["CallToolResult", "InitializeResult", "ProgressNotification"] {
        assert!(counts.contains_key(definition), "no {definition} was seen");
    }
    insta::assert_snapshot!("broken_on_purpose", faults_on_purpose(&cases, &verdicts));
}

#[tokio::test]
async fn diagnose_sends_nothing_invalid_but_what_it_wants_refused() {
    let built = solution("ship-it").await;
    let server = peers::serve(&built.program).await;
    let proxy = Proxy::start(vec![server.url.clone()]).await.unwrap();
    let url = proxy.url();
    let diagnose = ["diagnose", "--url", url.as_str(), "--timeout", SECONDS];
    peers::workbook(&User::new(), &diagnose).await.exits(0);
    let cases: Vec<_> = proxy
        .take_recording()
        .await
        .exchanges
        .iter()
        .flat_map(|exchange| cases_of(exchange, "diagnose", false))
        .collect();
    insta::assert_snapshot!("probes", faults_on_purpose(&cases, &validate(&cases).await));
}

#[tokio::test]
async fn the_validator_fails_a_message_that_lacks_a_field() {
    let reply = |result: &Value| json!({ "jsonrpc": "2.0", "id": 1, "result": result });
    let (modern, legacy) = (Era::Modern, Era::Legacy);
    let tools = json!([{ "name": "add", "inputSchema": { "type": "object" } }]);
    let list =
        json!({ "resultType": "complete", "ttlMs": 0, "cacheScope": "public", "tools": tools });
    let called = json!({ "resultType": "complete", "content": [] });
    let asks = json!({ "method": "elicitation/create", "params": { "mode": "url", "message": "", "url": "https://example.com" } });
    let asked = json!({ "resultType": "input_required", "inputRequests": { "q": asks } });
    let data = json!({ "supported": ["2026-07-28"], "requested": "1" });
    let refusal =
        json!({ "jsonrpc": "2.0", "error": { "code": -32022, "message": "", "data": data } });
    let call = Message::request("tools/call", json!({ "name": "add" }));
    let progress = json!({ "progressToken": 1, "progress": 1 });
    let progress = Message::notification("notifications/progress", progress);
    // A valid message, and a field without which it is not.
    let examples = [
        (modern, Some("tools/list"), reply(&list), "/result", "ttlMs"),
        (
            legacy,
            Some("tools/list"),
            reply(&list),
            "/result/tools/0",
            "inputSchema",
        ),
        (
            modern,
            Some("tools/call"),
            reply(&called),
            "/result",
            "content",
        ),
        (
            modern,
            Some("tools/call"),
            reply(&called),
            "/result",
            "resultType",
        ),
        (legacy, Some("tools/call"), reply(&called), "", "jsonrpc"),
        (
            modern,
            Some("tools/call"),
            reply(&asked),
            "/result/inputRequests/q",
            "params",
        ),
        (modern, Some("tools/call"), refusal, "/error", "data"),
        (modern, None, call.body(modern), "/params", "_meta"),
        (legacy, None, call.body(legacy), "/params", "name"),
        (modern, None, progress.body(modern), "/params", "progress"),
    ];
    let cases = examples
        .iter()
        .flat_map(|(era, answers, whole, parent, field)| {
            let mut broken = whole.clone();
            let parent = broken.pointer_mut(parent).unwrap();
            parent.as_object_mut().unwrap().remove(*field).unwrap();
            [whole.clone(), broken].map(|message| Case {
                revision: era.version(),
                message,
                answers: answers.map(str::to_owned),
                is_the_solutions: false,
                place: (*field).to_owned(),
            })
        });
    let cases: Vec<_> = cases.collect();
    for (pair, verdicts) in cases.chunks(2).zip(validate(&cases).await.chunks(2)) {
        assert_eq!(verdicts[0].faults, [""; 0], "{}", pair[0].message);
        assert!(!verdicts[1].faults.is_empty(), "{}", pair[1].message);
    }
}
