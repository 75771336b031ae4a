//! The hand-written clients also reach servers from before 2025-11-25. Their lessons cannot demand
//! that of a learner, so a lesson made here plays it against the solutions.

use crate::support::User;

fn script(revision: &str) -> String {
    format!(
        r#"
[server.{revision}]
source = "calculator"
transport = "http"
env = {{ ERAS = "legacy", REVISION = "{revision}" }}

[[step]]
name = "{revision}"
run = {{ server = "{revision}", args = ["40", "2"] }}
observe = [
    "$.lines",
    {{ path = "$.requests[-1].headers['mcp-protocol-version']", label = "version" }},
]
"#
    )
}

#[test]
#[ignore = "builds on rmcp"]
fn the_solutions_use_the_version_that_an_older_server_offers() {
    let author = User::with_sdk();
    let revisions = ["2025-06-18", "2025-03-26"];
    let steps = revisions.map(script).concat();
    for id in ["legacy-session", "both-eras"] {
        let solution = author.solution(id);
        let folder = format!("level5/90-older-{id}");
        author.write(
            format!("lessons/{folder}/check.toml"),
            format!("title = \"Older\"\nprogram = \"client\"\nhints = [\"None.\"]\n{steps}"),
        );
        author.write(format!("lessons/{folder}/lesson.md"), "Call `add`.\n");
        author.write(format!("lessons/{folder}/starter.rs"), "fn main() {}\n");
        author.write(format!("solutions/{folder}/solution.rs"), solution);
        author
            .run(&["author", "record", &format!("older-{id}")])
            .exits(0);

        let recorded = author.read(format!("lessons/{folder}/expected.snap"));
        let (_, body) = recorded.split_once("\n---\n").unwrap();
        let seen: serde_json::Value = serde_json::from_str(body).unwrap();
        for revision in revisions {
            let expected = serde_json::json!({ "$.lines": ["42"], "version": revision });
            assert_eq!(seen[revision], expected, "{id}");
        }
        std::fs::remove_dir_all(author.folder.join("lessons")).unwrap();
    }
}
