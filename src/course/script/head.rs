//! What every command needs of a script. Most need no more, and parsing all of the built-in
//! scripts would be most of their time.

use std::sync::LazyLock;

use super::{ListOr, Script};
use crate::course::{
    File, Problem, bad_id,
    level::bad_dependencies,
    parse::{parse_toml, start_of},
};

pub type LazyScript = LazyLock<Script, Box<dyn FnOnce() -> Script + Send>>;

#[derive(Debug)]
pub struct ScriptHead {
    pub title: String,
    pub former_ids: Vec<String>,
}

impl ScriptHead {
    /// An instructor's script is parsed at once, for its mistakes.
    pub fn read(file: &File) -> Result<(Self, LazyScript), Vec<Problem>> {
        if let Some(head) = Self::of_first_line(file).filter(|_| file.is_built_in()) {
            let file = file.clone();
            let parse = move || parse_toml(&file).expect("tests prove the built-in scripts");
            return Ok((head, LazyLock::new(Box::new(parse))));
        }
        let script: Script = parse_toml(file)?;
        let mut problems = bad_dependencies(&script.dependencies, file);
        let written = match &script.formerly {
            ListOr::List(names) => names.as_slice(),
            ListOr::Text(name) => std::slice::from_ref(name),
        };
        let mut former_ids = Vec::new();
        for name in written {
            let id = crate::course::id_of_folder(name)
                .to_lowercase()
                .replace('_', "-");
            if let Some(help) = bad_id(&id) {
                let (from, message) = (start_of(file, 0, "formerly"), "this cannot be an id");
                problems.push(Problem::at(file, from, name, message).help(help));
            } else if !former_ids.contains(&id) {
                former_ids.push(id);
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let title = script.title.clone();
        Ok((
            Self { title, former_ids },
            LazyLock::new(Box::new(|| script)),
        ))
    }

    fn of_first_line(file: &File) -> Option<Self> {
        let line: toml::Table = file.text.lines().next()?.parse().ok()?;
        let head = Self {
            title: line.get("title")?.as_str()?.to_owned(),
            former_ids: Vec::new(),
        };
        (!file.text.contains("formerly")).then_some(head)
    }
}
