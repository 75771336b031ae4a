//! Writes the project's tests. They ask only what the lesson's own check shows that a right answer
//! can do, so they pass for any solution.

mod client;
mod literals;
mod server;

use anyhow::Result;
use fastrand::Rng;
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::literals::literal;
use super::{
    folder::ProjectFiles,
    sources::{ProjectSources, UsedNames},
};
use crate::{
    check::{self, Snapshot},
    course::{
        Lesson,
        script::{FolderEntry, ProgramKind, Script, Step, Summary},
        template::{EXERCISE_ADDRESS, FOLDER, Values, placeholders, server_address},
    },
    workspace::Workspace,
};

/// The tests put the address of a listener of their own in its place.
const STAND_IN: &str = "<stand-in>";

pub struct ProjectTests {
    /// The names of the variables that the program is given.
    pub variables: Vec<String>,
    pub course_server: Option<ExampleServer>,
}

/// A course server that goes with a client, as a Cargo example.
pub struct ExampleServer {
    pub name: String,
    /// The workspace's package that has its crates.
    pub package: String,
    pub names: UsedNames,
}

struct TestWriter<'a> {
    script: &'a Script,
    snapshot: Snapshot,
    values: Values,
    env: IndexMap<String, String>,
    /// The text of `tests/talk.rs`, below its imports.
    tests: String,
    /// The files of `tests/support` that those need.
    modules: Vec<(&'static str, &'static str)>,
}

impl ProjectTests {
    pub fn write(
        workspace: &Workspace,
        lesson: &Lesson,
        sources: &ProjectSources,
        files: &mut ProjectFiles,
    ) -> Result<Self> {
        let script = &lesson.script;
        let mut values = check::fresh_values(lesson, &mut Rng::new())?;
        values.set(FOLDER.to_owned(), "<folder>".into());
        let servers = script.servers.keys().map(|name| server_address(name));
        for name in servers.chain([EXERCISE_ADDRESS.to_owned()]) {
            values.set(
                name,
                json!({ "origin": STAND_IN, "url": format!("{STAND_IN}/mcp") }),
            );
        }
        let mut writer = TestWriter {
            script,
            snapshot: Snapshot::of(lesson)?,
            values,
            env: script.env.clone(),
            tests: String::new(),
            modules: Vec::new(),
        };
        let mut course_server = None;
        if script.program != ProgramKind::Client {
            writer.test_server(sources.uses_sdk());
        } else if let Some(source) = writer.test_client()
            && let Some(server) = workspace.course().server(source)
            && let Some(binary) = workspace.server_binary(source)
        {
            let code = &*server.source.text;
            files.insert(format!("examples/{source}.rs"), code.into());
            course_server = Some(ExampleServer {
                name: source.to_owned(),
                package: binary.package,
                names: UsedNames::of([code]),
            });
        }
        writer.finish(&lesson.id, files);
        Ok(Self {
            variables: writer.env.into_keys().collect(),
            course_server,
        })
    }
}

impl TestWriter<'_> {
    /// What the snapshot holds for a path that the step observes as it is.
    fn expected(&self, step: &Step, path: &str) -> Option<&Value> {
        let mut observations = step.observations().into_iter();
        let found = observations.find(|one| one.path == path && one.summary == Summary::Value)?;
        self.snapshot.0.get(&step.name)?.get(&found.key())
    }

    fn is_known(&self, template: &str) -> bool {
        let filled = self.values.fill_text(template);
        placeholders(&filled).next().is_none() && !filled.contains(STAND_IN)
    }

    fn authorization(&self) -> Option<String> {
        let usual = self.script.usual_authorization();
        let usual = usual.filter(|header| self.is_known(header) && self.script.servers.is_empty());
        usual.map(|header| self.values.fill_text(header))
    }

    fn add<const N: usize>(&mut self, template: &str, parts: [(&str, String); N]) {
        self.tests += &format!("\n{}", filled(template, parts));
    }

    fn pairs<'b>(
        &self,
        pairs: impl IntoIterator<Item = (&'b String, &'b String)>,
        indent: &str,
    ) -> String {
        let row = |(name, text): (&String, &String)| {
            let (name, text) = (literal(name), literal(&self.values.fill_text(text)));
            format!("{indent}({name}, {text}),\n")
        };
        match pairs.into_iter().map(row).collect::<String>() {
            rows if rows.is_empty() => "[]".to_owned(),
            rows => format!("[\n{rows}{}]", &indent[4..]),
        }
    }

    fn finish(&self, id: &str, files: &mut ProjectFiles) {
        let texts = self.script.files.iter();
        let texts = texts.filter_map(|(name, entry)| match entry {
            FolderEntry::Text(text) => Some((name, text)),
            FolderEntry::Link { .. } => None,
        });
        let token = self.authorization();
        let token = token.map_or("None".to_owned(), |header| {
            format!("Some({})", literal(&header))
        });
        let always = [
            ("running", include_str!("../templates/support/running.rs")),
            ("stand_in", include_str!("../templates/support/stand_in.rs")),
        ];
        let mut modules = [&always[..], &self.modules].concat();
        modules.sort();
        let declared = modules.iter().map(|(name, _)| format!("pub mod {name};\n"));
        let parts = [
            ("id", id.to_owned()),
            ("modules", declared.collect()),
            ("env", self.pairs(&self.env, "    ")),
            ("files", self.pairs(texts, "    ")),
            ("authorization", token),
        ];
        let support = filled(include_str!("../templates/support/mod.rs"), parts);
        files.insert("tests/support/mod.rs".to_owned(), support.into());
        for (name, code) in modules {
            files.insert(format!("tests/support/{name}.rs"), code.into());
        }
        let tests = self.tests.trim_start();
        let talk = format!("//! Starts the program and talks to it.\n\nmod support;\n\n{tests}");
        files.insert("tests/talk.rs".to_owned(), talk.into());
    }
}

fn filled<const N: usize>(template: &str, parts: [(&str, String); N]) -> String {
    let mut values = Values::default();
    for (name, text) in parts {
        values.set(name.to_owned(), text.into());
    }
    values.fill_text(template)
}
