//! The project's README, and the files that git and a container engine read.

use super::{folder::ProjectFiles, sources::ProjectSources, talk::ProjectTests};
use crate::{
    course::{Lesson, script::ProgramKind, template::Values},
    protocol::single_spaced,
    ui::text,
};

const README: &str = include_str!("templates/README.md");
const CONTAINERFILE: &str = include_str!("templates/Containerfile");

pub fn write(
    lesson: &Lesson,
    sources: &ProjectSources,
    tests: &ProjectTests,
    files: &mut ProjectFiles,
) {
    let script = &lesson.script;
    let (kind, running) = match script.program {
        ProgramKind::StdioServer => ("server on stdio", include_str!("templates/stdio.md")),
        ProgramKind::HttpServer => ("server on HTTP", include_str!("templates/http.md")),
        ProgramKind::Client => ("client", include_str!("templates/client.md")),
    };
    let mut values = Values::default();
    let names = tests.variables.iter();
    let names: Vec<_> = names
        .map(|name| format!("`{}`", single_spaced(name)))
        .collect();
    let mut settings = String::new();
    if !names.is_empty() {
        settings = format!(
            "The tests give it {} in its environment. Their values are made up: set your own, \
             and keep secrets out of the repository.",
            names.join(", ")
        );
    }
    if let Some(server) = &tests.course_server {
        let name = &server.name;
        settings += &format!(" `examples/{name}.rs` is the server that the tests run it against.");
    }
    if !settings.is_empty() {
        settings = format!("\n{}", text::wrap(settings.trim(), 100));
    }
    let filled = [
        ("id", &*lesson.id),
        ("kind", kind),
        ("main", &sources.main),
        ("settings", &settings),
    ];
    for (name, text) in filled {
        values.set(name.to_owned(), text.into());
    }
    let mut add = |name: &str, template: &str| {
        files.insert(name.to_owned(), values.fill_text(template).into());
    };
    add("README.md", &format!("{README}{running}"));
    add(".gitignore", "/target\n.env\n*.db\n");
    if script.program == ProgramKind::HttpServer {
        add("Containerfile", CONTAINERFILE);
        // Podman reads this name too.
        add(".dockerignore", "target\n.git\n.env\n*.db\n");
    }
}
