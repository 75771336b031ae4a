//! A client's stdio server runs out of its reach, and behaves as its own child would.

use crate::support::class::{assert_echo, grade, hand_in, instructor};

const SERVER: &str = r#"use std::io::Write;
fn main() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let path = std::env::var("MCP_RECORD").unwrap();
        writeln!(std::fs::File::options().append(true).open(path).unwrap(), "{line}").unwrap();
        println!("{}", std::env::var("REPLY").unwrap());
    }
    eprint!("{}", std::env::args().nth(1).unwrap());
    std::process::exit(7)
}"#;

const CHECK: &str = r#"title = "Ask"
program = "client"
hints = ["Ask."]

[server.tea]
source = "tea"
transport = "stdio"
env = { REPLY = "oolong" }

[[step]]
name = "it asks"
run = { server = "tea" }
observe = ["$.requests[0].method", "$.lines[0]"]
"#;

const SNAPSHOT: &str =
    r#"{ "it asks": { "$.requests[0].method": "ping", "$.lines[0]": "oolong" } }"#;
const PING: &str = r##"r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#"##;

#[test]
fn a_client_cannot_write_its_servers_record() {
    let user = instructor("record");
    user.write("course/lessons/one/servers/tea.rs", SERVER);
    user.write("course/lessons/one/01-echo/check.toml", CHECK);
    user.write("course/lessons/one/01-echo/expected.snap", SNAPSHOT);
    let honest = format!(
        "use std::{{io::Write, process::*}};
        fn main() {{
            let mut server = Command::new(std::env::var(\"MCP_SERVER\").unwrap());
            server.arg(\"goodbye\").stdin(Stdio::piped()).stderr(Stdio::piped());
            let server = server.spawn().unwrap();
            writeln!(server.stdin.as_ref().unwrap(), \"{{}}\", {PING}).unwrap();
            let ended = server.wait_with_output().unwrap();
            assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(7), &b\"goodbye\"[..]));
        }}"
    );
    hand_in(&user, "honest", honest);
    let forger = format!(
        "fn main() {{
            let _ = std::fs::write(std::env::var(\"MCP_RECORD\").unwrap(), {PING});
            println!(\"oolong\");
        }}"
    );
    hand_in(&user, "forger", forger);

    grade(&user, "honest forger --only echo --trust").exits(0);
    let class = grade(&user, "honest forger --only echo --json")
        .exits(1)
        .json();
    assert_echo(&class, "honest", "passed", "");
    assert_echo(&class, "forger", "failed", "it asks");
}
