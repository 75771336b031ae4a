//! Joins an instructor's course to the built-in one.
//!
//! A later release may give a built-in level, lesson, server or shared file a name that a course
//! already uses. The instructor's keeps the name, and each lesson keeps what it was written for.

use std::collections::HashMap;

use toml::{Table, Value};

use super::{
    Course, CourseServer, Lesson, Level,
    files::Files,
    level::lacking,
    load::add_solution_files,
    order::{self, naturally},
};

/// Ends the name of a built-in server or shared file that has given way to the instructor's.
const DISPLACED: &str = "-built-in";

/// `included` are the ids of the built-in lessons to keep.
pub fn combine(
    mut built_in: Course,
    mut own: Course,
    files: &Files,
    included: &[String],
) -> Course {
    for level in &mut own.levels {
        // Cargo could not tell the two apart.
        if built_in.has_crate(&level.id) {
            level.package += "-lessons";
        }
    }
    let shared_of_both = displace_shared(&mut built_in, &own);
    displace_servers(&mut built_in, &mut own);

    // What each was written for, before the instructor's levels and lessons come in.
    let of_lesson = |one: &Lesson| Some((one.id.clone(), crates_of(&built_in, &one.level)?));
    let lesson_crates: HashMap<_, _> = built_in.lessons.iter().filter_map(of_lesson).collect();
    let servers = built_in.servers.iter().chain(&own.servers);
    let of_server = |one: &CourseServer| Some((one.name.clone(), built_in.server_crates(one)?));
    let mut server_crates: HashMap<_, _> = servers.filter_map(of_server).collect();
    let built_in_levels = Vec::from_iter(built_in.levels.iter().map(|level| level.id.clone()));
    let own_levels = Vec::from_iter(own.levels.iter().map(|level| level.id.clone()));

    let is_taken = |id: &str| {
        let mut names = own.lessons.iter().flat_map(Lesson::names);
        names.any(|name| name == id)
    };
    let mut lessons = built_in.lessons;
    lessons.retain(|lesson| {
        included.contains(&lesson.id)
            && !own_levels.contains(&lesson.id)
            && !is_taken(&lesson.id)
            && own.lesson(&lesson.level).is_none()
    });
    for lesson in &mut lessons {
        add_solution_files(lesson, files);
    }
    let mut levels = built_in.levels;
    levels.retain(|level| !own_levels.contains(&level.id));
    levels.append(&mut own.levels);
    // Before any is left out, so that `include` changes no level's number.
    order::number_levels(&mut levels);
    let lessons = in_order(lessons, own.lessons, &own_levels);
    let has_lessons = |level: &Level| lessons.iter().any(|lesson| lesson.level == level.id);
    levels.retain(|level| has_lessons(level) || !built_in_levels.contains(&level.id));

    for server in &own.servers {
        if levels.iter().any(|level| level.id == server.level) {
            server_crates.remove(&server.name);
        }
    }
    built_in.shared.append(&mut own.shared);
    built_in.servers.append(&mut own.servers);
    let mut course = Course {
        levels,
        lessons,
        unloaded: own.unloaded,
        shared: built_in.shared,
        servers: built_in.servers,
        compare_server: own.compare_server.or(built_in.compare_server),
        lock: own.lock.or(built_in.lock),
        fingerprint: built_in.fingerprint ^ own.fingerprint.rotate_left(1),
        ..Course::default()
    };
    keep_lesson_crates(&mut course, &lesson_crates, &shared_of_both);
    keep_server_crates(&mut course, server_crates);
    course
}

fn crates_of(course: &Course, level: &str) -> Option<Table> {
    Some(course.level(level)?.dependencies.clone())
}

/// The dependency on a shared crate, under whatever name it is listed.
fn shared_crate(name: &str) -> Value {
    Table::from_iter([("package".to_owned(), name.into())]).into()
}

/// Returns the instructor's names for the shared crates that both courses have.
fn displace_shared(built_in: &mut Course, own: &Course) -> Vec<(String, String)> {
    let mut of_both = Vec::new();
    for (name, file) in std::mem::take(&mut built_in.shared) {
        let is_same = |other: &&String| other.replace('-', "_") == name.replace('-', "_");
        let Some(own_name) = own.shared.keys().find(is_same) else {
            built_in.shared.insert(name, file);
            continue;
        };
        let displaced = format!("{name}{DISPLACED}");
        for level in &mut built_in.levels {
            let crates = &mut level.dependencies;
            crates.insert(name.clone(), shared_crate(&displaced));
        }
        built_in.shared.insert(displaced, file);
        of_both.push((name, own_name.clone()));
    }
    of_both
}

/// A server in the very place of a built-in one replaces it, unless the level is the instructor's.
fn displace_servers(built_in: &mut Course, own: &mut Course) {
    for server in &mut built_in.servers {
        let Some(place) = own.servers.iter().position(|one| one.name == server.name) else {
            continue;
        };
        if own.servers[place].level == server.level && own.level(&server.level).is_none() {
            *server = own.servers.remove(place);
            continue;
        }
        let displaced = format!("{}{DISPLACED}", server.name);
        let lessons = built_in.lessons.iter_mut().chain(&mut own.lessons);
        let scripts = lessons.filter(|lesson| lesson.script_file.is_built_in());
        let used = scripts.flat_map(|lesson| lesson.script.servers.values_mut());
        let names = used.map(|used| &mut used.source);
        for name in names.chain(&mut built_in.compare_server) {
            if *name == server.name {
                name.clone_from(&displaced);
            }
        }
        server.name = displaced;
    }
}

/// By their folders' numbers. A level that each side has numbered from 1 is two levels of one
/// name, and the instructor's lessons keep their places at its start.
fn in_order(built_in: Vec<Lesson>, own: Vec<Lesson>, own_levels: &[String]) -> Vec<Lesson> {
    let opens = |lesson: &&Lesson| lesson.number() == Some(1) && own_levels.contains(&lesson.level);
    let level = |lesson: &Lesson| lesson.level.clone();
    let opened: Vec<_> = own.iter().filter(opens).map(level).collect();
    let is_doubled = |one: &&Lesson| opens(one) && opened.contains(&one.level);
    let doubled: Vec<_> = built_in.iter().filter(is_doubled).map(level).collect();
    let mut lessons = built_in;
    lessons.extend(own);
    lessons.sort_by(|a, b| naturally(&a.folder_name, &b.folder_name));
    lessons.sort_by_key(|lesson| lesson.is_built_in && doubled.contains(&lesson.level));
    lessons
}

/// A lesson whose level lacks what it was written for gets a package of its own.
fn keep_lesson_crates(
    course: &mut Course,
    written_for: &HashMap<String, Table>,
    shared_of_both: &[(String, String)],
) {
    for level in &course.levels {
        let lessons = course.lessons.iter_mut();
        for lesson in lessons.filter(|lesson| lesson.level == level.id) {
            let needed = match written_for.get(&lesson.id) {
                Some(crates) if lesson.is_built_in => lacking(crates, &level.dependencies),
                _ => shared_of_both
                    .iter()
                    .filter(|(name, _)| level.dependencies.contains_key(name))
                    .map(|(name, own)| (name.clone(), shared_crate(own)))
                    .collect(),
            };
            for (name, spec) in needed {
                lesson.script.dependencies.entry(name).or_insert(spec);
            }
        }
    }
}

/// Likewise a server. One that nothing uses goes with its level.
fn keep_server_crates(course: &mut Course, mut written_for: HashMap<String, Table>) {
    for mut server in std::mem::take(&mut course.servers) {
        let present = course.server_crates(&server);
        let is_used = || {
            course.compare_server.as_ref() == Some(&server.name)
                || course.lessons.iter().any(|one| one.talks_to(&server))
        };
        if present.is_some() || is_used() {
            server.own_crates = written_for.remove(&server.name).filter(|needed| {
                present.is_none_or(|present| !lacking(needed, &present).is_empty())
            });
            course.servers.push(server);
        }
    }
}
