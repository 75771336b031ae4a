//! `workbook repl` with its commands piped in.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::support::{Ran, User, fixture};

/// For replies that do come, on however busy a machine.
const PATIENT: [&str; 2] = ["--timeout", "120"];

pub fn piped(user: &User, args: &[&str], commands: &str) -> Ran {
    user.write("commands", commands);
    let commands = File::open(user.folder.join("commands")).unwrap();
    let timeout = if args.contains(&"--timeout") {
        &[][..]
    } else {
        &PATIENT
    };
    Ran::of(
        user.command(&[&["repl"], timeout, args].concat())
            .stdin(commands),
    )
}

fn chatty(user: &User, commands: &str) -> Ran {
    piped(user, &["--", &fixture("chatty")], commands)
}

fn mistaken(mistakes: &[&str], commands: &str) -> Ran {
    let program = fixture("mistaken");
    piped(
        &User::new(),
        &[&["--", &program], mistakes].concat(),
        commands,
    )
}

struct Listening {
    process: Child,
    url: String,
}

impl Listening {
    fn with(mistakes: &[&str]) -> Self {
        let mut command = Command::new(fixture("mistaken"));
        command.args(mistakes).env("MCP_ADDR", "127.0.0.1:0");
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let url = lines.next().unwrap().unwrap() + "/mcp";
        Self { process, url }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn values_are_typed_by_the_schema_unless_forced() {
    let commands = r#"
# A comment.
call echo count=40 label=40
call echo count=two label="black tea"
call echo count:="40" label:=40
get plan budget=100
tools echo
resources
quit
call echo label=unreached
"#;
    chatty(&User::new(), commands)
        .exits(0)
        .says(r#"✓ {"count":40,"label":"40"}"#)
        .says(r#"✓ {"count":"two","label":"black tea"}"#)
        .says(r#"✓ {"count":"40","label":40}"#)
        .says(r#"✓ user: {"budget":"100"}"#)
        .says(r##""$ref": "#/$defs/Size""##)
        .says("size small|large, optional")
        .says("✓ 1 template menu://item/{name}")
        .never_says("unreached")
        .never_says("\x1b");
}

#[test]
fn raw_is_sent_as_typed_and_send_gets_the_envelope() {
    let user = User::new();
    let raw = r#"{ "method":"tools/list",  "id":"a","jsonrpc":"2.0" }"#;
    let commands = format!("raw {raw}\nsend prompts/list cursor=x\nwire\n");
    chatty(&user, &commands)
        .exits(0)
        .says("io.modelcontextprotocol/clientInfo");
    let heard = user.read("heard");
    let heard: Vec<_> = heard.lines().collect();
    assert_eq!(heard[1], raw);
    assert!(heard[2].contains(r#""cursor":"x","_meta":{"io.modelcontextprotocol/"#));
}

#[test]
fn a_crash_is_shown_and_the_next_request_starts_afresh() {
    let user = User::new();
    chatty(&user, "call crash\ncall steep\n")
        .exits(1)
        .says(r"stderr │ out of \u{1b}]0;tea")
        .says("ended (exit code 3)")
        .says("notifications/progress")
        .says("✓ steeped");
    assert_eq!(user.read("processes").lines().count(), 2);
}

#[test]
fn a_request_that_gets_no_reply_is_cancelled() {
    let args = [
        "--era",
        "modern",
        "--timeout",
        "0.3",
        "--",
        &fixture("chatty"),
    ];
    piped(&User::new(), &args, "call ignore\nera\n")
        .exits(1)
        .says("Waited 0.3 s for the reply to `tools/call`")
        .says("notifications/cancelled")
        .says("modern (2026-07-28)");
}

#[test]
fn questions_are_answered_in_turn_and_the_state_goes_back() {
    chatty(
        &User::new(),
        "call confirm\nanswer answer=7\nanswer decline\n",
    )
    .exits(0)
    .says("? Which table?")
    .says("? A tip?")
    .says(r#"✓ {"table":{"action":"accept","content":{"answer":"7"}},"tip":{"action":"decline"}}"#);
}

#[test]
fn mistyped_commands_are_explained_and_the_rest_still_run() {
    let commands =
        "tols\ncall\ncall echo label=a b\ncall echo label='a\ncurl\nanswer\ncall steep\n";
    chatty(&User::new(), commands)
        .exits(2)
        .says("Did you mean `tools`?")
        .says("write it as `call NAME [KEY=VALUE…]`")
        .says("`b` is not NAME=VALUE")
        .says("a ' is never closed")
        .says("✓ steeped")
        .says("6 commands could not be carried out");
}

#[test]
fn the_era_is_probed_unless_it_is_given() {
    for mistakes in [&["legacy-only"][..], &["legacy-only", "dies-on-probe"]] {
        mistaken(mistakes, "tools\n")
            .exits(0)
            .says("legacy> tools")
            .says("✓ 3 tools");
    }
    mistaken(&[], "era legacy\nread menu://today\n")
        .exits(0)
        .says("modern> era legacy")
        .says("notifications/initialized")
        .says("legacy> read")
        .says("✓ tea");
    let args = ["--era", "legacy", "--", &fixture("mistaken")];
    piped(&User::new(), &args, "era\n")
        .says("legacy (2025-11-25)")
        .never_says("server/discover");
}

#[test]
fn lists_end_and_nothing_depends_on_them() {
    mistaken(&["endless-pages"], "tools\n")
        .says("goes on after 1000 pages")
        .says("✓ 1000 tools");
    mistaken(&["unserved-tools"], "tools\ncall brew cups=2\n")
        .exits(0)
        .says("✗ Protocol error -32601")
        .says("the types are guessed")
        .says(r#""arguments": {"cups": 2}"#);
    mistaken(&["spaced-name"], "tools\n")
        .says("✓ 3 tools")
        .never_says("\x1b");
}

#[test]
fn a_broken_wire_is_shown_and_survived() {
    mistaken(&["banner"], "prompts\n")
        .says("stdout │ Tea shop ready")
        .says("✓ 1 prompt");
    for (mistake, said) in [
        ("constant-id", "A reply has the id 1"),
        ("no-jsonrpc", "not valid JSON-RPC"),
        ("pretty", "not a JSON-RPC message"),
        ("dies-at-once", "stderr │ cannot go on"),
    ] {
        mistaken(&[mistake], "prompts\nera\n")
            .exits(1)
            .says(said)
            .says("modern (2026-07-28)");
    }
    for flood in ["floods-lines", "floods-messages", "floods-one-line"] {
        let args = [
            "--era",
            "modern",
            "--",
            &fixture("unruly"),
            flood,
            "processes",
        ];
        let ran = piped(&User::new(), &args, "era\n")
            .exits(1)
            .says("modern (2026-07-28)");
        assert!(ran.stdout.lines().count() < 1000, "{flood}");
    }
}

#[test]
fn http_shows_its_headers_and_never_a_token() {
    let server = Listening::with(&["wants-token", "any-token", "repeats-token"]);
    let commands = "header Authorization: Bearer hunter2-oolong\nprompts\ntools\nwire\ncurl\n";
    piped(&User::new(), &["--url", &server.url], commands)
        .exits(0)
        .says("← 401 Unauthorized")
        .says("mcp-method: tools/list")
        .says("authorization: [hidden]")
        .says("look of Bearer [hidden]")
        .says("✓ 3 tools")
        .says("# Set MCP_TOKEN")
        .never_says("hunter2")
        .never_says("initialize");
}

#[cfg(unix)]
#[test]
fn the_curl_command_repeats_the_request() {
    let server = Listening::with(&["wants-token", "any-token"]);
    let url = format!("{}?key=query-oolong", server.url);
    let args = [
        "--url",
        &url,
        "--header",
        "Authorization: Bearer hunter2-oolong",
    ];
    let raw = r#"{"jsonrpc":"2.0", "id":"it's $HOME `x`","method":"prompts/list"}"#;
    let ran = piped(&User::new(), &args, &format!("raw {raw}\ncurl\n"));
    let ran = ran.exits(0).never_says("oolong");
    let (_, command) = ran.stdout.split_once("modern> curl\n").unwrap();
    let shell = |script: String| {
        let variables = [("MCP_TOKEN", "hunter2-oolong"), ("MCP_KEY", "query-oolong")];
        Ran::of(Command::new("sh").args(["-c", &script]).envs(variables)).exits(0)
    };
    let words = shell(format!("curl() {{ printf '%s\\n' \"$@\"; }}\n{command}")).stdout;
    for word in [raw, &url, "authorization: Bearer hunter2-oolong"] {
        assert!(words.lines().any(|line| line == word), "{word} in {words}");
    }
    // The suite needs only Rust, so curl itself is tried where it happens to be.
    if Command::new("curl").arg("--version").output().is_ok() {
        shell(command.to_owned())
            .says("200 OK")
            .says("it's $HOME `x`")
            .says("order_helper");
    }
}

#[test]
fn what_cannot_be_talked_to_is_refused() {
    let user = User::new().in_workspace();
    piped(&user, &["sdk-client"], "")
        .exits(2)
        .says("workbook run sdk-client");
    piped(&user, &["first-reply", "--header", "A: b"], "")
        .exits(2)
        .says("stdio has no headers");
    piped(&user, &["--", "./absent"], "")
        .exits(2)
        .says("no such program");
}

#[test]
fn a_lesson_is_built_and_a_half_written_one_still_talks() {
    let user = User::new().in_workspace();
    piped(&user, &["first-reply"], "")
        .exits(1)
        .says("A reply has the id 1")
        .never_says("initialize");
    user.solve("call-tool");
    piped(
        &user,
        &["call-tool"],
        "call get_price item=紅茶\ncall get_price item=mud\n",
    )
    .exits(0)
    .says("30")
    .says("✗ Tool error");
    user.write(user.exercise("call-tool"), "fn main() { oops }");
    piped(&user, &["call-tool"], "tools\n")
        .exits(1)
        .says("cannot find value `oops`");
    assert!(!user.folder.join(".workbook/repl/history").exists());
}
