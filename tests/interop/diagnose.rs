//! `diagnose` on servers that real hosts use without trouble, and over TLS.

use serde_json::{Value, json};
use workbook::{
    check::{Programs, fresh_values, prepare, with_env},
    course::{Lesson, script::ProgramKind},
    program::Launch,
};

use crate::{
    peers::{self, SECONDS, with_args},
    solutions::{self, solution},
    support::{Ran, User},
};

const DIAGNOSE: [&str; 4] = ["diagnose", "--json", "--timeout", SECONDS];

async fn on_stdio(server: &Launch) -> Ran {
    peers::workbook_on(&User::new(), &DIAGNOSE, server).await
}

async fn at(user: &User, url: &str, more: &[&str]) -> Ran {
    peers::workbook(user, &[&DIAGNOSE[..], &["--url", url], more].concat()).await
}

fn errors(diagnosis: &Value) -> Vec<&str> {
    let findings = diagnosis["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["severity"] == "error")
        .map(|finding| finding["id"].as_str().unwrap())
        .collect()
}

async fn has_no_error(server: Launch, eras: &[&str]) {
    let diagnosis = on_stdio(&server).await.exits(0).json();
    assert_eq!(diagnosis["eras"], json!(eras));
    assert!(errors(&diagnosis).is_empty(), "{diagnosis:#}");
}

#[tokio::test]
async fn fastmcp_has_no_error_on_stdio() {
    has_no_error(peers::python("tea_shop.py"), &["modern", "legacy"]).await;
}

#[tokio::test]
async fn a_legacy_python_server_has_no_error() {
    has_no_error(peers::legacy_python("legacy_server.py"), &["legacy"]).await;
}

#[tokio::test]
async fn the_everything_server_has_no_error() {
    has_no_error(peers::npm_command("mcp-server-everything"), &["legacy"]).await;
}

#[tokio::test]
async fn ship_it_has_no_finding_on_either_transport() {
    let built = solution("ship-it").await;
    let server = peers::serve(&built.program).await;
    let on_http = at(&User::new(), server.url.as_str(), &[]).await;
    for ran in [on_stdio(&built.program).await, on_http] {
        let diagnosis = ran.exits(0).json();
        assert_eq!(diagnosis["eras"], json!(["modern", "legacy"]));
        assert_eq!(diagnosis["findings"], json!([]));
    }
}

#[tokio::test]
async fn https_works_only_with_a_trusted_certificate_for_that_host() {
    let user = User::new();
    let authority = user.home.join("authority.pem");
    let shop = with_args(peers::python("tea_shop.py"), [&authority]);
    let server = peers::serve(&shop).await;
    let port = server.url.port().unwrap();
    let url = format!("https://127.0.0.1:{port}/mcp");

    at(&user, &url, &[]).await.exits(2).says("certificate");

    let user = user.with_env("SSL_CERT_FILE", &authority);
    let diagnosis = at(&user, &url, &[]).await.exits(1).json();
    assert_eq!(diagnosis["eras"], json!(["modern", "legacy"]));
    // A true error: unless it is told to, FastMCP does not check Origin.
    assert_eq!(errors(&diagnosis), ["origin-unchecked"]);

    let other_name = format!("https://localhost:{port}/mcp");
    at(&user, &other_name, &[])
        .await
        .exits(2)
        .says("certificate");
}

/// The snapshot holds true errors only: each is something that a later lesson teaches.
#[tokio::test]
async fn the_solutions_have_no_error_but_what_the_course_has_yet_to_teach() {
    let scratch = solutions::scratch();
    let lessons = scratch.course().lessons.iter();
    let servers: Vec<_> = lessons
        .filter(|lesson| lesson.script.program != ProgramKind::Client)
        .collect();
    let mut listing = String::new();
    for (lesson, built) in servers
        .iter()
        .zip(solutions::build(&scratch, &servers).await)
    {
        let diagnosis = of_solution(lesson, &built).await.json();
        let errors = errors(&diagnosis).join(", ");
        if !errors.is_empty() {
            println!("{}: {diagnosis:#}", lesson.id);
            listing += &format!("{}: {errors}\n", lesson.id);
        }
    }
    insta::assert_snapshot!("not_yet_taught", listing);
}

/// With the environment and the token that the lesson's check gives it.
async fn of_solution(lesson: &Lesson, programs: &Programs) -> Ran {
    let (script, mut user) = (&lesson.script, User::new());
    let values = fresh_values(lesson, &mut fastrand::Rng::new()).unwrap();
    let mut prepared = prepare(lesson, programs, values).await.unwrap();
    let values = prepared.values;
    user.folder = prepared.folder.path().to_owned();
    let program = with_env(
        programs.program.clone().in_folder(&user.folder),
        &script.env,
        &values,
    );
    if script.program == ProgramKind::StdioServer {
        let variables = program.env.iter().cloned();
        user.env
            .extend(variables.map(|(name, value)| (name, Some(value))));
        // The first solution answers one method, and each silence costs a whole time limit.
        let is_silent = lesson.id == "first-reply";
        let limit = if is_silent { "1" } else { SECONDS };
        let args = ["diagnose", "--json", "--timeout", limit];
        return peers::workbook_on(&user, &args, &program).await;
    }
    let url = prepared.cluster.start(&program, 1, peers::PATIENCE);
    let url = url.await.unwrap();
    let token = script.usual_authorization();
    let header = token.map(|token| format!("--header=Authorization: {}", values.fill_text(token)));
    at(&user, url.as_str(), header.as_deref().as_slice()).await
}
