//! The official conformance suite judges `ship-it` as a server, and `repl` as a client.

use workbook::{protocol::Era, wire::HttpServer};

use crate::{
    peers::{self, with_args},
    solutions::solution,
    support::{Ran, User, WORKBOOK},
};

const MODERN: [&str; 8] = [
    "tools-list",
    "resources-list",
    "prompts-list",
    "sep-2164-resource-not-found",
    "dns-rebinding-protection",
    "caching",
    "http-header-validation",
    "server-sse-multiple-streams",
];

const LEGACY: [&str; 7] = [
    "server-initialize",
    "server-session-lifecycle",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "dns-rebinding-protection",
];

/// What 2026-07-28 requires of a client outside `auth/`, each with the commands that are piped in.
const CLIENT: [(&str, &str); 7] = [
    ("tools_call", "call add_numbers a=40 b=2"),
    ("request-metadata", "tools\ncall any"),
    (
        "sep-2322-client-request-state",
        "call test_mrtr_echo_state\ncall test_mrtr_unrelated\nanswer confirmed=true\n\
         call test_mrtr_no_state\nanswer confirmed=true\ncall test_mrtr_no_result_type",
    ),
    (
        "http-standard-headers",
        "tools\ncall my-hyphenated-tool\nresources\nread file:///path/to/file%20name.txt\nprompts\nget test_prompt",
    ),
    (
        "http-custom-headers",
        concat!(
            r#"call test_custom_headers region=north priority=7 verbose=false debug=true empty_val="" "#,
            r#"method_val=steep float_val=0.5 non_ascii_val=紅茶 whitespace_val=" a " leading_space_val=" a" "#,
            r#"trailing_space_val="a " internal_space_val="a b" control_char_val:="a\nb" crlf_val:="a\r\nb" "#,
            r#"tab_val:="\ta" query=tea"#,
            "\ncall test_custom_headers_null region=south priority=1 verbose=null query=tea",
        ),
    ),
    // The repl itself has to refuse the calls after the first.
    (
        "http-invalid-tool-headers",
        "tools\ncall valid_tool region=north\ncall invalid_number_header score=1\n\
         call invalid_space_in_name value=a\ncall invalid_duplicate_diff_case field1=a",
    ),
    ("json-schema-ref-no-deref", "tools"),
];

async fn judge(server: &HttpServer, era: Era, scenario: &str) -> Ran {
    let suite = peers::npm_command("conformance");
    let suite = with_args(suite, ["server", "--url", server.url.as_str()]);
    let args = ["--spec-version", era.version(), "--scenario", scenario];
    peers::run(&User::new(), with_args(suite, args)).await
}

async fn ship_it_passes(era: Era, scenarios: &[&str]) {
    let built = solution("ship-it").await;
    let server = peers::serve(&built.program).await;
    for scenario in scenarios {
        assert_passed(judge(&server, era, scenario).await, era, scenario);
    }
}

pub fn assert_passed(ran: Ran, era: Era, scenario: &str) {
    // The suite also exits with 0 when it has checked nothing.
    let ran = ran
        .exits(0)
        .says(" 0 failed, 0 warnings")
        .never_says("Passed: 0/");
    let mut lines = ran.stdout.lines().chain(ran.stderr.lines());
    let tally = lines.find(|line| line.contains("Passed: "));
    println!("{} {scenario}: {}", era.version(), tally.unwrap());
}

#[tokio::test]
async fn the_repl_passes_the_client_scenarios() {
    for (scenario, commands) in CLIENT {
        let user = User::new();
        user.write("commands", commands);
        // The suite adds the server's URL to the command.
        user.write(
            "client.sh",
            r#""$WORKBOOK" repl --timeout 120 --url "$1" < commands"#,
        );
        let suite = peers::npm_command("conformance").env("WORKBOOK", WORKBOOK);
        let suite = with_args(
            suite,
            ["client", "--command", "sh client.sh", "--timeout", "120000"],
        );
        let args = [
            "--spec-version",
            Era::Modern.version(),
            "--scenario",
            scenario,
        ];
        assert_passed(
            peers::run(&user, with_args(suite, args)).await,
            Era::Modern,
            scenario,
        );
    }
}

#[tokio::test]
async fn ship_it_passes_the_modern_scenarios() {
    ship_it_passes(Era::Modern, &MODERN).await;
}

#[tokio::test]
async fn ship_it_passes_the_legacy_scenarios() {
    ship_it_passes(Era::Legacy, &LEGACY).await;
}

#[tokio::test]
async fn the_suite_can_fail_a_server() {
    // It takes any Origin.
    let server = peers::serve(&peers::python("tea_shop.py")).await;
    let ran = judge(&server, Era::Modern, "dns-rebinding-protection").await;
    ran.exits(1).says("1 failed");
}
