//! The project's Cargo.toml: an edited copy of the exercise's, so that the learner's features and
//! settings stay. Crates that it names by path are copied in.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value, value};

use super::{
    folder::ProjectFiles,
    sources::{self, ProjectSources, USUAL_MAIN, UsedNames},
    talk::ProjectTests,
};
use crate::{
    course::{Lesson, clean},
    program::OrCannot,
    workspace::Workspace,
};

const MANIFEST: &str = "Cargo.toml";
const CRATE_TABLES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];
const MAX_CRATE_FILES: usize = 2000;

pub struct ProjectManifest {
    pub crates: Vec<String>,
    /// The learner's crates that no exercise names. One may be there to turn on a feature.
    pub unnamed: Vec<String>,
}

impl ProjectManifest {
    pub fn write(
        workspace: &Workspace,
        lesson: &Lesson,
        sources: &ProjectSources,
        tests: &ProjectTests,
        files: &mut ProjectFiles,
    ) -> Result<Self> {
        let path = workspace.manifest(lesson);
        let (mut manifest, folder) = (read(&path)?, path.with_file_name(""));
        let mut copier = CrateCopier {
            root: read(&workspace.root().join(MANIFEST))?,
            root_folder: workspace.root(),
            copied: HashMap::new(),
            files,
        };
        for target in ["bin", "lib", "test", "example", "bench"] {
            manifest.remove(target);
        }
        let unnamed = keep_used_crates(&mut manifest, workspace, lesson, &sources.names);
        copier.make_independent(&mut manifest, &folder, "crates/")?;
        let crates = listed(&manifest).map(|(name, _)| name.to_owned()).collect();

        let mut for_tests = Table::new();
        if let Some(server) = &tests.course_server {
            let path = server_manifest(workspace, &copier.root, &server.package)?;
            let mut its = read(&path)?;
            for table in crate_tables(&mut its, &CRATE_TABLES) {
                retain(table, |name, _| server.names.has(name));
            }
            copier.make_independent(&mut its, &path.with_file_name(""), "crates/")?;
            for_tests.extend(listed(&its).map(|(name, spec)| (name, spec.clone())));
        }
        for_tests.entry("serde_json").or_insert(value("1"));
        for_tests.retain(|name, spec| {
            let same = listed(&manifest).find(|(other, _)| *other == name);
            same.is_none_or(|(_, other)| {
                name != "serde_json" && other.to_string() != spec.to_string()
            })
        });
        for (name, spec) in for_tests {
            let table = manifest
                .entry("dev-dependencies")
                .or_insert(toml_edit::table());
            if let Some(table) = table.as_table_like_mut() {
                table.entry(&name).or_insert(spec);
            }
        }

        let package = manifest
            .get_mut("package")
            .and_then(Item::as_table_like_mut);
        let package = package.with_context(|| format!("{} has no [package]", path.display()))?;
        package.insert("name", value(&lesson.id));
        package.entry("version").or_insert(value("0.1.0"));
        package.remove("default-run");
        if let Ok(script) = fs::read(folder.join("build.rs")) {
            copier.files.insert("build.rs".to_owned(), script);
        }

        let mut text = manifest.to_string().trim_end().to_owned() + "\n";
        if sources.main != USUAL_MAIN {
            let (name, main) = (Value::from(&lesson.id), Value::from(&sources.main));
            text += &format!("\n[[bin]]\nname = {name}\npath = {main}\n");
        }
        text += &copier.root_settings()?;
        text +=
            "\n# The project builds by itself, even inside another Cargo workspace.\n[workspace]\n";
        files.insert(MANIFEST.to_owned(), text.into());
        Ok(Self { crates, unnamed })
    }
}

/// Returns the crates that are kept though the code does not name them.
fn keep_used_crates(
    manifest: &mut DocumentMut,
    workspace: &Workspace,
    lesson: &Lesson,
    used: &UsedNames,
) -> Vec<String> {
    let course = workspace.course();
    let of_level = course.level(&lesson.level).map(|level| &level.dependencies);
    let given = || of_level.into_iter().chain([&lesson.script.dependencies]);
    let neighbours = course.lessons_of(&lesson.level);
    let neighbours: Vec<_> = neighbours
        .flat_map(|other| sources::gather(workspace, other))
        .map(|files| UsedNames::of_exercise(&files))
        .collect();
    let mut unnamed = Vec::new();
    for table in crate_tables(manifest, &CRATE_TABLES[..2]) {
        retain(table, |name, spec| {
            // `[features]` may name an optional one.
            if used.has(name) || spec.get("optional").is_some() {
                return true;
            }
            let is_the_courses =
                course.shared.contains_key(name) || given().any(|crates| crates.contains_key(name));
            let is_kept = !is_the_courses && !neighbours.iter().any(|names| names.has(name));
            unnamed.extend(is_kept.then(|| name.to_owned()));
            is_kept
        });
    }
    unnamed
}

fn server_manifest(workspace: &Workspace, root: &DocumentMut, package: &str) -> Result<PathBuf> {
    let members = root.get("workspace").and_then(|table| table.get("members"));
    let members = members.and_then(Item::as_array).into_iter().flatten();
    let is_it = |manifest: DocumentMut| {
        let name = manifest.get("package").and_then(|table| table.get("name"));
        name.and_then(Item::as_str) == Some(package)
    };
    members
        .filter_map(Value::as_str)
        .map(|folder| workspace.root().join(folder).join(MANIFEST))
        .find(|path| read(path).is_ok_and(is_it))
        .with_context(|| format!("the workspace has no package `{package}`\nRun `workbook init`."))
}

struct CrateCopier<'a> {
    /// The workspace's own manifest.
    root: DocumentMut,
    root_folder: &'a Path,
    /// The name in `crates/` of each folder that has been copied.
    copied: HashMap<PathBuf, String>,
    files: &'a mut ProjectFiles,
}

impl CrateCopier<'_> {
    /// Spells out what a manifest in `folder` inherits, and points its paths at copies. `crates` is
    /// the way to those from its new place.
    fn make_independent(
        &mut self,
        manifest: &mut DocumentMut,
        folder: &Path,
        crates: &str,
    ) -> Result<()> {
        let shared = self.root.get("workspace").cloned().unwrap_or_default();
        let inherited = |table: &str, key: &str| shared.get(table)?.get(key).cloned();
        let inherits = |item: &Item| item.get("workspace").is_some();
        if let Some(lints) = manifest.get_mut("lints").filter(|lints| inherits(lints)) {
            *lints = shared.get("lints").cloned().unwrap_or_default();
        }
        if let Some(package) = manifest
            .get_mut("package")
            .and_then(Item::as_table_like_mut)
        {
            package.remove("workspace");
            for (key, field) in package.iter_mut().filter(|(_, field)| inherits(field)) {
                *field = inherited("package", &key).unwrap_or_default();
            }
        }
        for table in crate_tables(manifest, &CRATE_TABLES) {
            for (name, spec) in table.iter_mut() {
                let mut folder = folder;
                if let Some(base) = inherited("dependencies", &name).filter(|_| inherits(spec)) {
                    (*spec, folder) = (merged(base, spec), self.root_folder);
                }
                self.relocate(spec, folder, crates)?;
            }
        }
        Ok(())
    }

    fn relocate(&mut self, spec: &mut Item, folder: &Path, crates: &str) -> Result<()> {
        if let Some(path) = spec.get("path").and_then(Item::as_str) {
            let name = self.copy(&folder.join(path))?;
            spec["path"] = value(format!("{crates}{name}"));
            if let Some(table) = spec.as_inline_table_mut() {
                table.fmt();
            }
        }
        Ok(())
    }

    fn copy(&mut self, folder: &Path) -> Result<String> {
        let folder = folder.canonicalize().or_cannot("find the crate", folder)?;
        if let Some(name) = self.copied.get(&folder) {
            return Ok(name.clone());
        }
        let mut name = folder.file_name().unwrap_or_default().display().to_string();
        while self.copied.values().any(|other| *other == name) {
            name.push('_');
        }
        self.copied.insert(folder.clone(), name.clone());
        let (mut queue, mut seen) = (vec![(folder.clone(), format!("crates/{name}"))], 0);
        while let Some((path, place)) = queue.pop() {
            seen += 1;
            ensure!(
                seen <= MAX_CRATE_FILES,
                "the crate in {} has more than the limit of {MAX_CRATE_FILES} files\n\
                 Depend on a published version of it, or on its Git repository.",
                folder.display()
            );
            if path.is_file() {
                let bytes = fs::read(&path).or_cannot("read", &path)?;
                self.files.insert(place, bytes);
            } else if path.is_dir() {
                for entry in fs::read_dir(&path).or_cannot("list", &path)? {
                    let (entry, is_top) = (entry?, path == folder);
                    let name = entry.file_name().display().to_string();
                    // A hidden file may hold secrets, as `.env` does.
                    if !(name.starts_with('.')
                        || is_top && ["target", "Cargo.lock"].contains(&&*name))
                    {
                        queue.push((entry.path(), format!("{place}/{name}")));
                    }
                }
            }
        }
        let mut manifest = read(&folder.join(MANIFEST))?;
        self.make_independent(&mut manifest, &folder, "../")?;
        manifest.remove("workspace");
        let text = manifest.to_string().into();
        self.files.insert(format!("crates/{name}/{MANIFEST}"), text);
        Ok(name)
    }

    /// Cargo reads these only from the root of a workspace.
    fn root_settings(&mut self) -> Result<String> {
        let mut settings = self.root.clone();
        settings.retain(|key, _| ["profile", "patch"].contains(&key));
        let profiles = settings.get_mut("profile");
        // Its comment is about checks.
        if let Some(dev) =
            profiles.and_then(|all| all.as_table_mut()?.get_mut("dev")?.as_table_mut())
        {
            dev.decor_mut().set_prefix("\n");
        }
        let registries = settings.get_mut("patch").and_then(Item::as_table_like_mut);
        let registries = registries.into_iter().flat_map(|all| all.iter_mut());
        for patches in registries.filter_map(|(_, patches)| patches.as_table_like_mut()) {
            for (_, spec) in patches.iter_mut() {
                self.relocate(spec, self.root_folder, "crates/")?;
            }
        }
        Ok(settings.to_string())
    }
}

/// A workspace's entry for a crate, with what one of its members adds to it.
fn merged(base: Item, own: &Item) -> Item {
    let mut spec = match base.into_value() {
        Ok(Value::InlineTable(table)) => table,
        version => version.into_iter().map(|text| ("version", text)).collect(),
    };
    let given = spec.get("features").and_then(Value::as_array);
    let added = own.get("features").and_then(Item::as_array);
    let features: Vec<_> = given.into_iter().chain(added).flatten().cloned().collect();
    if !features.is_empty() {
        spec.insert("features", Value::from_iter(features));
    }
    spec.extend(
        own.get("optional")
            .and_then(Item::as_bool)
            .map(|is| ("optional", is)),
    );
    spec.fmt();
    value(spec)
}

fn read(path: &Path) -> Result<DocumentMut> {
    let text = fs::read_to_string(path).or_cannot("read", path)?;
    let parsed = clean(text.into()).parse();
    parsed.with_context(|| format!("cannot read {}", path.display()))
}

fn listed(manifest: &DocumentMut) -> impl Iterator<Item = (&str, &Item)> {
    let table = manifest.get("dependencies").and_then(Item::as_table_like);
    table.into_iter().flat_map(TableLike::iter)
}

/// The tables of these names, those under `[target.…]` included.
fn crate_tables<'a>(table: &'a mut DocumentMut, names: &[&str]) -> Vec<&'a mut dyn TableLike> {
    let mut entries = Vec::new();
    for (key, item) in table.iter_mut() {
        if key == "target" {
            let targets = item.as_table_like_mut().into_iter();
            let targets = targets.flat_map(|all| all.iter_mut());
            let targets = targets.filter_map(|(_, target)| target.as_table_like_mut());
            entries.extend(targets.flat_map(|target| target.iter_mut()));
        } else {
            entries.push((key, item));
        }
    }
    entries.retain(|(key, _)| names.contains(&key.get()));
    let tables = entries.into_iter();
    tables
        .filter_map(|(_, item)| item.as_table_like_mut())
        .collect()
}

fn retain(table: &mut dyn TableLike, mut keep: impl FnMut(&str, &Item) -> bool) {
    let dropped = table.iter().filter(|(name, spec)| !keep(name, spec));
    for name in dropped.map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
        table.remove(&name);
    }
}
