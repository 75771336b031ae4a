//! What `grade` takes of an exercise: its file, its modules and the files that they include.
//! `check` uses the same rules to say what would be left behind.

#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt as _;
use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    io::Read,
    path::Path,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::{course::clean, program::MIB};

pub const MAX_SOURCE_BYTES: u64 = MIB;
const MAX_OTHER_FILES: usize = 64;
const MAX_OTHER_BYTES: u64 = 4 * MIB;
const MAX_PATHS_NAMED: usize = 2000;
const MAX_PATH_BYTES: usize = 500;

/// A file's bytes, or the reason why they cannot be taken.
pub type FileBytes = Result<Vec<u8>, String>;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct ExerciseFiles {
    pub main: String,
    /// By their path from the exercise's folder. None leads out of the workspace.
    pub others: BTreeMap<String, Vec<u8>>,
}

impl ExerciseFiles {
    /// `name` is the exercise's, for messages. `beside` takes a path from the exercise's folder,
    /// and gives `None` if nothing is there.
    pub fn gather(
        name: &str,
        main: FileBytes,
        beside: impl Fn(&str) -> Option<FileBytes>,
    ) -> Result<Self, String> {
        let main = main.map_err(|why| format!("{name} was not read: {why}"))?;
        let main = String::from_utf8(main).map_err(|_| format!("{name} is not UTF-8"))?;
        let main = clean(main.into()).into_owned();
        let (mut others, mut tried, mut size) = (BTreeMap::new(), HashSet::new(), 0);
        let mut queue = paths_named(&main, &[""]);
        while let Some(path) = queue.pop() {
            // Two folders up is the workspace's root.
            let Some(path) = normalised(&path).filter(|path| !path.starts_with("../../../")) else {
                continue;
            };
            let Some(read) = tried.insert(path.clone()).then(|| beside(&path)).flatten() else {
                continue;
            };
            let bytes = read.map_err(|why| format!("{name} needs {path}, but {why}"))?;
            size += bytes.len() as u64;
            if others.len() == MAX_OTHER_FILES || size > MAX_OTHER_BYTES {
                return Err(format!(
                    "{name} needs more than the limit of {MAX_OTHER_FILES} other files, or {} MiB of them",
                    MAX_OTHER_BYTES / MIB
                ));
            }
            // A module's own modules are beside it, or in a folder of its name.
            let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
            let own_folder = format!("{}/", path.trim_end_matches(".rs"));
            let code = str::from_utf8(&bytes).unwrap_or_default();
            queue.extend(paths_named(code, &[folder, &own_folder]));
            others.insert(path, bytes);
        }
        Ok(Self { main, others })
    }

    /// Whether the code has this word in it, such as a crate's name.
    pub fn mentions(&self, name: &str) -> bool {
        let name = name.replace('-', "_");
        let others = self.others.values().flat_map(|file| str::from_utf8(file));
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        let mut code = others.chain([self.main.as_str()]);
        code.any(|code| code.split(is_separator).any(|word| word == name))
    }
}

/// With `/` between its parts, and `..` only at its start. `None` if it names a drive.
pub fn normalised(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ if cfg!(windows) && part.contains(':') => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Every path that `mod`, `#[path]` or an `include` macro may mean, from each of `folders`. It
/// reads tokens without recursion, since a parser could be nested out of its stack.
fn paths_named(code: &str, folders: &[&str]) -> Vec<String> {
    let mut paths = Vec::new();
    let tokens: TokenStream = code.parse().unwrap_or_default();
    // Each with the inline modules around it, and whether it is inside an `include` macro.
    let mut groups = vec![(tokens, String::new(), false)];
    while let Some((tokens, inline, is_included)) = groups.pop() {
        let mut before = [String::new(), String::new()];
        for token in tokens {
            let [first, second] = before.each_ref().map(String::as_str);
            let module = second.trim_start_matches("r#");
            let mut word = String::new();
            match token {
                TokenTree::Group(group) => {
                    let mut inline = inline.clone();
                    let is_module = first == "mod" && group.delimiter() == Delimiter::Brace;
                    if is_module && inline.len() + module.len() < MAX_PATH_BYTES {
                        inline += &format!("{module}/");
                    }
                    let includes = first.starts_with("include") && second == "!";
                    groups.push((group.stream(), inline, is_included || includes));
                }
                TokenTree::Literal(_) if is_included || [first, second] == ["path", "="] => {
                    if let Ok(path) = syn::parse2::<syn::LitStr>(token.into()) {
                        paths.extend([path.value(), format!("{inline}{}", path.value())]);
                    }
                }
                TokenTree::Punct(sign) if first == "mod" && sign.as_char() == ';' => {
                    paths.extend([".rs", "/mod.rs"].map(|end| format!("{inline}{module}{end}")));
                }
                _ => word = token.to_string(),
            }
            paths.truncate(MAX_PATHS_NAMED);
            before = [std::mem::take(&mut before[1]), word];
        }
    }
    // Or the lexer would keep every file that it has read.
    proc_macro2::extra::invalidate_current_thread_spans();
    paths.retain(|path| path.len() < MAX_PATH_BYTES);
    let from_each = |path: &String| Vec::from_iter(folders.iter().map(|at| format!("{at}{path}")));
    paths.iter().flat_map(from_each).collect()
}

/// A link could lead to the solutions, and a pipe or a device might never end.
pub fn read_plain_file(path: &Path) -> FileBytes {
    let metadata = path.symlink_metadata().map_err(|error| error.to_string())?;
    if metadata.is_symlink() {
        let name = path.file_name().unwrap_or_default().display();
        return Err(format!("`{name}` is a symbolic link"));
    } else if !metadata.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    let mut options = File::options();
    // In case it has just been swapped.
    #[cfg(unix)]
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.read(true).open(path);
    read_at_most(file.map_err(|error| error.to_string())?, MAX_SOURCE_BYTES)
}

pub fn read_at_most(file: impl Read, limit: u64) -> FileBytes {
    let mut bytes = Vec::new();
    match file.take(limit + 1).read_to_end(&mut bytes) {
        Ok(size) if size as u64 > limit => Err(over_the_limit(limit)),
        Ok(_) => Ok(bytes),
        Err(error) => Err(error.to_string()),
    }
}

pub fn over_the_limit(limit: u64) -> String {
    format!("it is over the limit of {} MiB", limit / MIB)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(main: &str, files: &[(&str, &str)]) -> Vec<String> {
        let beside = |path: &str| {
            let (_, text) = files.iter().find(|(name, _)| *name == path)?;
            Some(Ok(text.as_bytes().to_vec()))
        };
        let gathered = ExerciseFiles::gather("main.rs", Ok(main.into()), beside);
        gathered.unwrap().others.into_keys().collect()
    }

    #[test]
    fn what_the_code_names_is_taken_and_nothing_else() {
        let main = r#"
            pub mod a; mod b { mod r#type; } // mod unused;
            #[path = "../common/c.rs"] mod c;
            #[path = "../../../outside.rs"] mod outside;
            const MENU: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/menu.json"));
            fn main() { std::fs::read("unused.rs"); }"#;
        let wanted = [
            ("../common/c.rs", "mod d;"),
            ("../common/d.rs", "#[path = \"c.rs\"] mod again;"),
            ("a.rs", "mod inner;"),
            ("a/inner/data.txt", "it's not Rust"),
            ("a/inner/mod.rs", "include!(\"./data.txt\");"),
            ("b/type.rs", ""),
            ("menu.json", "{}"),
        ];
        let unwanted = [("unused.rs", ""), ("../../../outside.rs", "")];
        let all = [&wanted[..], &unwanted].concat();
        assert_eq!(taken(main, &all), wanted.map(|(path, _)| path));
    }

    #[test]
    fn deep_nesting_needs_no_stack() {
        let main = format!("{}{} mod a;", "mod m {".repeat(20_000), "}".repeat(20_000));
        assert_eq!(taken(&main, &[("a.rs", "")]), ["a.rs"]);
    }
}
