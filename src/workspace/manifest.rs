//! The workspace's Cargo manifests. They are edited and not rewritten, so the learner's own
//! dependencies and settings stay.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use crate::{
    course::{Course, CourseServer, Lesson},
    program::Binary,
};

const ROOT: &str = r#"[workspace]
resolver = "3"
members = []

# Debug information would double the time from a save to its verdict, and symbols are a third of
# each program's size. Delete both settings for a debugger or a backtrace.
[profile.dev]
debug = false
strip = true
"#;

const SERVERS: &str = "course/servers/";

/// Crates by name, each as the TOML value that the course gave it.
pub type Dependencies = BTreeMap<String, String>;

/// A level's exercises, or one exercise that has crates of its own.
pub struct Package {
    pub name: String,
    /// From the workspace's root.
    pub folder: String,
    pub dependencies: Dependencies,
    /// Names, and paths from the package's folder.
    binaries: Vec<(String, String)>,
}

pub fn binary(lesson: &Lesson) -> Binary {
    let package = if lesson.script.dependencies.is_empty() {
        lesson.level_package.clone()
    } else {
        format!("{}-{}", lesson.level, lesson.id)
    };
    Binary {
        package,
        name: lesson.id.clone(),
    }
}

/// The folder of a lesson's package, from the workspace's root.
pub fn folder(lesson: &Lesson) -> String {
    if lesson.script.dependencies.is_empty() {
        format!("exercises/{}", lesson.level)
    } else {
        format!("exercises/{}/{}", lesson.level, lesson.id)
    }
}

/// A server shares the package of its first lesson, whose crates may go beyond the level's.
pub fn server_binary(course: &Course, server: &CourseServer) -> Binary {
    // No lesson id has an underscore.
    let name = format!("server_{}", server.name);
    let package = match (course.first_user(server), course.level(&server.level)) {
        (Some(lesson), _) if server.own_crates.is_none() => binary(lesson).package,
        (_, Some(level)) if server.own_crates.is_none() => level.package.clone(),
        _ => name.clone(),
    };
    Binary { package, name }
}

pub fn server_path(server: &CourseServer) -> String {
    format!("{SERVERS}{}.rs", server.name)
}

pub fn packages(course: &Course) -> Vec<Package> {
    let package = |name: String, folder: String, crates: toml::Table, mut binaries: Vec<_>| {
        let up = "../".repeat(folder.split('/').count());
        for server in &course.servers {
            let binary = server_binary(course, server);
            if binary.package == name {
                binaries.push((binary.name, up.clone() + &server_path(server)));
            }
        }
        Package {
            name,
            folder,
            dependencies: with_shared(course, &crates, &up),
            binaries,
        }
    };
    let mut packages = Vec::new();
    for level in &course.levels {
        let mut binaries = Vec::new();
        for lesson in course.lessons_of(&level.id) {
            let id = &lesson.id;
            if lesson.script.dependencies.is_empty() {
                binaries.push((id.clone(), format!("{id}.rs")));
            } else {
                let mut crates = level.dependencies.clone();
                crates.extend(lesson.script.dependencies.clone());
                let own = vec![(id.clone(), format!("../{id}.rs"))];
                packages.push(package(binary(lesson).package, folder(lesson), crates, own));
            }
        }
        let (folder, crates) = (
            format!("exercises/{}", level.id),
            level.dependencies.clone(),
        );
        packages.push(package(level.package.clone(), folder, crates, binaries));
    }
    for server in &course.servers {
        if let Some(crates) = server.own_crates.clone() {
            let name = server_binary(course, server).package;
            let folder = format!("{SERVERS}{}", server.name);
            packages.push(package(name, folder, crates, Vec::new()));
        }
    }
    packages.retain(|package| !package.binaries.is_empty());
    packages
}

/// `crates`, and each shared crate whose name they leave free. An entry that has only a `package`
/// is a shared crate under another name. `up` leads to the workspace's root.
fn with_shared(course: &Course, crates: &toml::Table, up: &str) -> Dependencies {
    let mut shared: BTreeSet<_> = course.shared.keys().map(String::as_str).collect();
    let mut all = Dependencies::new();
    for (name, spec) in crates {
        shared.retain(|other| other.replace('-', "_") != name.replace('-', "_"));
        let spec = match spec.get("package").and_then(toml::Value::as_str) {
            Some(real) if spec.get("version").is_none() => {
                shared.remove(real);
                format!("{{ path = \"{up}course/{real}\", package = \"{real}\" }}")
            }
            _ => spec.to_string(),
        };
        all.insert(name.clone(), spec);
    }
    let by_path = |name: &str| {
        (
            name.to_owned(),
            format!("{{ path = \"{up}course/{name}\" }}"),
        )
    };
    all.extend(shared.into_iter().map(by_path));
    all
}

fn package_header(name: &str) -> String {
    format!("[package]\nname = \"{name}\"\nedition = \"2024\"\npublish = false\n")
}

pub fn shared_crate(name: &str) -> String {
    package_header(name) + "\n[lib]\npath = \"lib.rs\"\n"
}

/// `retired` are members that the course once had.
pub fn root(present: Option<&str>, packages: &[Package], retired: &[&str]) -> Result<String> {
    let mut manifest: DocumentMut = present.unwrap_or(ROOT).parse()?;
    let workspace = manifest.entry("workspace").or_insert(toml_edit::table());
    let members = workspace
        .as_table_like_mut()
        .map(|table| table.entry("members").or_insert(value(Array::new())))
        .and_then(Item::as_array_mut)
        .context("`workspace.members` is not a list")?;
    let is_ours = |folder: &str| packages.iter().any(|package| package.folder == folder);
    members.retain(|member| {
        let folder = member.as_str().unwrap_or_default();
        is_ours(folder) || !retired.contains(&folder)
    });
    for Package { folder, .. } in packages {
        if !members.iter().any(|member| member.as_str() == Some(folder)) {
            // A comment after the last member stays beside it.
            let comment = members.trailing().as_str().unwrap_or_default().trim_end();
            members.push_formatted(Value::from(folder).decorated(format!("{comment}\n    "), ""));
            members.set_trailing_comma(true);
            members.set_trailing("\n");
        }
    }
    Ok(manifest.to_string())
}

/// The lines of a manifest that an edit has taken out or changed.
pub fn lost_lines<'a>(before: &'a str, after: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = |text: &'a str| text.lines().map(|line| line.trim().trim_end_matches(','));
    let mut kept: Vec<_> = lines(after).collect();
    lines(before).filter(move |line| {
        let place = kept.iter().position(|other| other == line);
        place.map(|place| kept.swap_remove(place)).is_none() && !line.is_empty()
    })
}

/// Whether this line of a manifest is the name or the path of a course server.
pub fn is_of_a_server(line: &str) -> bool {
    (line.starts_with("name = \"server_") || line.contains(SERVERS)) && !line.contains('#')
}

/// The published crates in a manifest that the course did not put there.
pub fn added_by_learner(manifest: &str, from_course: &Dependencies) -> Dependencies {
    let manifest: toml::Table = manifest.parse().unwrap_or_default();
    let listed = manifest.get("dependencies").and_then(toml::Value::as_table);
    listed
        .into_iter()
        .flatten()
        // A path would lead elsewhere from another folder.
        .filter(|(name, spec)| !from_course.contains_key(*name) && spec.get("path").is_none())
        .map(|(name, spec)| (name.clone(), spec.to_string()))
        .collect()
}

/// What a manifest must keep of its past.
pub struct PreviousManifest<'a> {
    /// The manifest as it stands.
    pub text: Option<&'a str>,
    /// The crates that the course last wrote there.
    pub from_course: &'a Dependencies,
    /// The learner's crates from the manifests that this one's lessons have left.
    pub brought_along: &'a Dependencies,
    /// The learner's code in the package.
    pub code: &'a str,
    /// Tells the course's lessons, past and present, from the learner's own binaries.
    pub is_lesson: &'a dyn Fn(&str) -> bool,
}

impl Package {
    pub fn builds(&self, lesson: &str) -> bool {
        self.binaries.iter().any(|(name, _)| name == lesson)
    }

    pub fn manifest(&self, previous: &PreviousManifest) -> Result<String> {
        let blank = package_header(&self.name) + "\n[dependencies]\n";
        let mut manifest: DocumentMut = previous.text.unwrap_or(&blank).parse()?;
        if let Some(header) = manifest
            .get_mut("package")
            .and_then(Item::as_table_like_mut)
            && header.get("name").and_then(Item::as_str) != Some(&self.name)
        {
            set(header, "name", (&self.name).into());
        }
        let dependencies = manifest
            .entry("dependencies")
            .or_insert(toml_edit::table())
            .as_table_like_mut()
            .context("`dependencies` is not a table")?;
        self.update(dependencies, previous)?;

        let listed = manifest.entry("bin").or_insert(Item::None);
        let binaries = std::mem::take(listed).into_array_of_tables();
        let mut binaries = binaries.unwrap_or_default();
        let text = |bin: &Table, key| bin.get(key).and_then(Item::as_str).unwrap_or("").to_owned();
        binaries.retain(|bin| {
            let name = text(bin, "name");
            self.builds(&name)
                || !(previous.is_lesson)(&name) && !text(bin, "path").contains(SERVERS)
        });
        for (name, path) in &self.binaries {
            let place = binaries.iter().position(|bin| text(bin, "name") == *name);
            match place.and_then(|place| binaries.get_mut(place)) {
                Some(bin) if text(bin, "path") == *path => {}
                Some(bin) => set(bin, "path", path.into()),
                None => binaries.push(Table::from_iter([("name", name), ("path", path)])),
            }
        }
        *listed = Item::ArrayOfTables(binaries);
        Ok(manifest.to_string())
    }

    /// A crate is written only if it is missing or the course has changed it.
    fn update(&self, listed: &mut dyn TableLike, previous: &PreviousManifest) -> Result<()> {
        for (name, spec) in &self.dependencies {
            let before = previous.from_course.get(name);
            if listed.contains_key(name) && before == Some(spec) {
                continue;
            }
            let given = features(&Item::Value(before.unwrap_or(spec).parse()?));
            let mut added = listed.get(name).map(features).unwrap_or_default();
            added.retain(|feature| !given.contains(feature));
            set(listed, name, with_features(spec.parse()?, added));
        }
        let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
        let is_used = |name: &str| {
            let identifier = name.replace('-', "_");
            previous
                .code
                .split(is_separator)
                .any(|word| word == identifier)
        };
        // A crate that the course drops stays only where the learner's code may need it.
        for name in previous.from_course.keys() {
            if !self.dependencies.contains_key(name) && !is_used(name) {
                listed.remove(name);
            }
        }
        for (name, spec) in previous.brought_along {
            if !listed.contains_key(name) && is_used(name) {
                listed.insert(name, Item::Value(spec.parse()?));
            }
        }
        Ok(())
    }
}

/// Keeps the comments around the old value.
fn set(table: &mut dyn TableLike, key: &str, mut new: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, Item::Value(new))),
    }
}

fn features(spec: &Item) -> Vec<String> {
    let listed = spec.get("features").and_then(Item::as_array);
    let names = listed.into_iter().flatten().filter_map(Value::as_str);
    names.map(str::to_owned).collect()
}

fn with_features(spec: Value, mut added: Vec<String>) -> Value {
    let mut all = features(&Item::Value(spec.clone()));
    added.retain(|feature| !all.contains(feature));
    if added.is_empty() {
        return spec;
    }
    all.extend(added);
    let mut table = match spec {
        Value::InlineTable(table) => table,
        version => InlineTable::from_iter([("version", version)]),
    };
    table.insert("features", Value::from_iter(all));
    table.fmt();
    table.into()
}
