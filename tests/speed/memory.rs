//! The runner's peak memory against a server with many tools.

use std::{
    env,
    io::{self, BufWriter, Write},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::User;

/// Makes the benchmark's own program the server.
pub const TOOL_COUNT: &str = "BENCH_TOOL_COUNT";
const GOAL_MB: i64 = 200;

const CHECK: &str = r#"title = "Many tools"
program = "stdio-server"

[[step]]
name = "the last tool is listed"
request = { method = "tools/list" }
observe = ["$.result.tools[-1].name"]
"#;

pub fn peaks() {
    println!("\n| Peak memory | 1,000 tools | 10,000 tools | Goal |\n|---|---|---|---|");
    for verb in [&["diagnose"][..], &["check", "brew"]] {
        let [few, many] = [1_000, 10_000].map(|count| {
            let user = User::of_tiny_course();
            let lesson = user.home.join("course/lessons/level1/01-brew");
            let seen = json!({ "$.result.tools[-1].name": format!("tool_{count}") });
            let seen = json!({ "the last tool is listed": seen });
            user.write(lesson.join("check.toml"), CHECK);
            user.write(
                lesson.join("expected.snap"),
                format!("---\nsource: check.toml\n---\n{seen}"),
            );
            let mut command = user.command(verb);
            command.args(["--", "env", &format!("{TOOL_COUNT}={count}")]);
            peak_megabytes(command.arg(env::current_exe().unwrap()))
        });
        let verdict = if few.max(many) <= GOAL_MB {
            ""
        } else {
            " (missed)"
        };
        println!(
            "| `{}` | {few} MB | {many} MB | {GOAL_MB} MB{verdict} |",
            verb[0]
        );
    }
}

fn peak_megabytes(command: &mut Command) -> i64 {
    let runner = command.stdout(Stdio::null()).spawn().unwrap().id();
    let mut status = -1;
    // SAFETY: `rusage` is plain integers, and both pointers are to live locals.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(runner.cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    usage.ru_maxrss * unit / 1_000_000
}

/// It writes one tool at a time, because the runner's peak includes its children's.
pub fn serve(count: usize) {
    let mut out = BufWriter::new(io::stdout());
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap_or_default();
        let Some(id) = request.get("id") else {
            continue;
        };
        write!(out, r#"{{"jsonrpc":"2.0","id":{id},"#).unwrap();
        let meta = &request["params"]["_meta"];
        let version = &meta["io.modelcontextprotocol/protocolVersion"];
        let is_whole =
            version.is_string() && meta["io.modelcontextprotocol/clientCapabilities"].is_object();
        let result = r#""result":{"resultType":"complete","ttlMs":0,"cacheScope":"public""#;
        let error = |code: i32| {
            let data = json!({ "supported": ["2026-07-28"], "requested": version });
            json!({ "code": code, "message": "This server speaks 2026-07-28", "data": data })
        };
        match request["method"].as_str().unwrap_or_default() {
            _ if !is_whole => write!(out, r#""error":{}"#, error(-32602)),
            _ if version != "2026-07-28" => write!(out, r#""error":{}"#, error(-32022)),
            "server/discover" => write!(
                out,
                r#"{result},"supportedVersions":["2026-07-28"],"capabilities":{{"tools":{{}}}}}}"#
            ),
            "tools/list" => {
                write!(out, r#"{result},"tools":[{}"#, tool(1)).unwrap();
                for number in 2..=count {
                    write!(out, ",{}", tool(number)).unwrap();
                }
                write!(out, "]}}")
            }
            "tools/call" => write!(out, r#""error":{}"#, error(-32602)),
            _ => write!(out, r#""error":{}"#, error(-32601)),
        }
        .unwrap();
        writeln!(out, "}}").unwrap();
        out.flush().unwrap();
    }
}

fn tool(number: usize) -> Value {
    json!({
        "name": format!("tool_{number}"),
        "description": format!("Finds the orders of branch {number}, newest first."),
        "inputSchema": {
            "type": "object",
            "properties": {
                "customer": { "type": "string", "description": "The customer's name" },
                "limit": { "type": "integer", "description": "How many orders to return" },
                "open": { "type": "boolean", "description": "Whether to leave out paid orders" },
            },
            "required": ["customer"],
        },
    })
}
