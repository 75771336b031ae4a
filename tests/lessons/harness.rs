//! Makes a test of each lesson in the `lessons` folder, with the commands that instructors use.

use std::{
    collections::HashMap,
    fs::{self, File},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{Arc, OnceLock},
};

use clap::{CommandFactory, FromArgMatches};
use libtest_mimic::{Arguments, Trial};

use crate::support::{
    REPOSITORY, Ran, User,
    course::{Lesson, children, course_copy, lessons},
};

/// Lessons build much faster together than one by one. So `run` is called once for the whole
/// course or a whole level, if the filter leaves it whole, and its lessons' tests share the result.
pub fn test_each_lesson<T: Send + Sync + 'static>(
    run: fn(target: &[&str]) -> T,
    judge: fn(&Lesson, &T) -> Result<(), String>,
) -> ExitCode {
    // Like the usual harness, this takes any number of filters.
    let command = Arguments::command().mut_arg("filter", |filter| filter.num_args(1..));
    let matches = command.get_matches();
    let mut arguments = Arguments::from_arg_matches(&matches).unwrap();
    let filters = matches.get_many::<String>("filter").into_iter().flatten();
    let mut filters: Vec<_> = filters.cloned().map(Some).collect();
    if filters.is_empty() {
        filters.push(None);
    }
    let name = |lesson: &Lesson| format!("{}::{}", lesson.level, lesson.id);
    let (chosen, left_out): (Vec<_>, Vec<_>) = lessons().into_iter().partition(|lesson| {
        filters.iter().any(|filter| {
            arguments.filter.clone_from(filter);
            !arguments.is_filtered_out(&Trial::test(name(lesson), || Ok(())))
        })
    });
    arguments.filter = None;
    let mut runs: HashMap<_, Arc<OnceLock<T>>> = HashMap::new();
    let trial = |lesson: Lesson| {
        let target = if left_out.is_empty() {
            None
        } else if left_out.iter().all(|other| other.level != lesson.level) {
            Some(lesson.level.clone())
        } else {
            Some(lesson.id.clone())
        };
        let shared = runs.entry(target.clone()).or_default().clone();
        Trial::test(name(&lesson), move || {
            let ran = shared.get_or_init(|| run(target.as_deref().as_slice()));
            Ok(judge(&lesson, ran)?)
        })
    };
    let trials = chosen.into_iter().map(trial).collect();
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Has a copy of those of the course's files that `wanted` accepts, for as long as the lock is held.
pub fn author_with_course(wanted: fn(&Path) -> bool) -> (User, File) {
    let (folder, lock) = course_copy();
    let mut author = User::with_sdk();
    author.folder = folder;
    let tops = ["lessons", "solutions"];
    for top in tops {
        drop(fs::remove_dir_all(author.folder.join(top)));
    }
    let mut paths: Vec<PathBuf> = tops.map(|top| Path::new(REPOSITORY).join(top)).into();
    while let Some(path) = paths.pop() {
        paths.extend(children(&path));
        if path.is_file() && wanted(&path) {
            author.write(
                path.strip_prefix(REPOSITORY).unwrap(),
                fs::read(&path).unwrap(),
            );
        }
    }
    (author, lock)
}

/// Finds the lesson's part in what `author verify --verbose` printed, and reads its screens.
pub fn proved(lesson: &Lesson, verified: &Ran) -> Result<(), String> {
    let starts_a_part = |line: &&str| line.starts_with(['✓', '✗']);
    let is_own =
        |line: &&str| starts_a_part(line) && line.split_whitespace().nth(2) == Some(&lesson.id);
    let mut lines = verified.stdout.lines().skip_while(|line| !is_own(line));
    // Before the first part come the course's own problems, which are every lesson's.
    let course_loads = verified.stdout.starts_with(['✓', '✗']);
    let Some(verdict) = lines.next().filter(|_| course_loads) else {
        return Err(format!("{}{}", verified.stdout, verified.stderr));
    };
    let rest = lines.take_while(|line| !starts_a_part(line));
    let rest: String = rest.map(|line| format!("\n{line}")).collect();
    let mut sections = rest.split("\n── ");
    let problems = sections.next().unwrap_or_default();
    let screens: Vec<_> = sections.collect();
    if !verdict.starts_with('✓') {
        return Err(problems.to_owned());
    }
    if screens.is_empty() {
        return Err("not even the starter has a failure screen".to_owned());
    }
    screens.into_iter().try_for_each(shows_no_internals)
}

/// A learner has seen neither the paths of check.toml nor the source of a library.
fn shows_no_internals(screen: &str) -> Result<(), String> {
    const JSONPATH: [&str; 5] = ["$[", "[?", "[*]", "@.", "@["];
    const LIBRARY_PATHS: [&str; 4] = ["registry/src", "git/checkouts", "/rustc/", "rustlib/src"];
    let plain = screen.replace('\\', "/");
    let has = |signs: &[&str]| signs.iter().any(|sign| plain.contains(sign));
    // A price may end a sentence in `$.`, but no letter follows it then.
    let mut after_root = screen.split("$.").skip(1);
    if has(&JSONPATH) || after_root.any(|rest| rest.starts_with(char::is_alphabetic)) {
        return Err(format!("a JSONPath is on the screen of {screen}"));
    }
    if has(&LIBRARY_PATHS) {
        return Err(format!("a library's path is on the screen of {screen}"));
    }
    Ok(())
}
