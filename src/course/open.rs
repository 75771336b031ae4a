//! Finds a course's folder, and makes one course of its files and the built-in ones.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{
    Course, Grading, Problem, Problems, combine::combine, files::Files, load::load, order,
    script::Method, settings::CourseToml,
};

impl Course {
    /// The built-in course, or the one in `folder`, as a learner has it. Any mistake is an error.
    pub fn open(folder: Option<&Path>) -> Result<Self> {
        let (course, problems) = read(folder)?;
        refuse(problems).map(|()| course)
    }

    /// With the steps that only `grade` plays.
    pub fn open_for_grading(folder: Option<&Path>) -> Result<Self> {
        let (course, problems) = Self::open_leniently(folder)?;
        refuse(problems).map(|()| course)
    }

    /// The lessons that load, with all their steps, and the mistakes in those that do not.
    pub fn open_leniently(folder: Option<&Path>) -> Result<(Self, Vec<Problem>)> {
        let (mut course, mut problems) = read(folder)?;
        for lesson in &mut course.lessons {
            problems.extend(lesson.add_grade_steps().err().into_iter().flatten());
        }
        Ok((course, problems))
    }

    /// Any folder may be called `lessons`, so this looks for a file that only a course has.
    pub fn is_at(folder: &Path) -> bool {
        let is_named = |path: &Path, names: &[&str]| {
            let name = path.file_name().unwrap_or_default();
            names.iter().any(|one| name.eq_ignore_ascii_case(one))
        };
        let is_built_in_level = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.to_lowercase().starts_with("level")
        };
        let in_level = |level: &Path, entry: &Path| {
            let is_lesson_file = |file: PathBuf| {
                is_named(&file, &["check.toml", "starter.rs", "expected.snap"])
                    || is_named(&file, &["lesson.md"]) && is_built_in_level(level)
            };
            is_named(entry, &["level.toml"]) || children(entry).any(is_lesson_file)
        };
        children(&folder.join("lessons")).any(|top| {
            is_named(&top, &["course.toml"]) || children(&top).any(|entry| in_level(&top, &entry))
        })
    }

    /// The folder of the course that `place` is in.
    pub fn around(place: &Path) -> Option<&Path> {
        place.ancestors().find(|folder| Self::is_at(folder))
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn refuse(problems: Vec<Problem>) -> Result<()> {
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Problems(problems).into())
    }
}

fn read(folder: Option<&Path>) -> Result<(Course, Vec<Problem>)> {
    let built_in_files = Files::built_in();
    let own_files = folder.map(Files::in_folder).transpose()?;
    let files = own_files.as_ref().unwrap_or(&built_in_files);
    let (settings, defaults) = (CourseToml::of(files)?, CourseToml::of(&built_in_files)?);
    let mut problems = Vec::new();
    let mut course = if settings.standalone {
        let mut course = load(files, None, &mut problems)?;
        order::number_levels(&mut course.levels);
        course
    } else {
        let mut built_in = load(&built_in_files, None, &mut problems)?;
        order::number_levels(&mut built_in.levels);
        order::number_lessons(&mut built_in);
        built_in.compare_server = defaults.compare_server;
        let included = settings.included(&built_in, &mut problems);
        let mut own = load(files, Some(&built_in), &mut problems)?;
        own.compare_server.clone_from(&settings.compare_server);
        combine(built_in, own, files, &included)
    };
    order::number_lessons(&mut course);
    course.is_standalone = settings.standalone;
    course.compare_server = settings.compare_server.clone().or(course.compare_server);
    let call = settings.compare_call.as_ref();
    course.compare_call = call.or(defaults.compare_call.as_ref()).map(Method::call);
    course.grading = Grading {
        points: settings.points.clone(),
        allowed_crates: settings.allowed_crates.clone(),
    };
    // A lesson that did not load would be reported again as one that does not exist.
    if problems.is_empty()
        && let Some(file) = &settings.file
    {
        problems = course.grading.problems(&course, file);
        settings.mark_withheld(&mut course, &mut problems);
    }
    // Two ways can lead to one mistake, such as the files of a folder that is in the wrong place.
    let mut distinct = Vec::new();
    for problem in problems {
        if !distinct.contains(&problem) {
            distinct.push(problem);
        }
    }
    Ok((course, distinct))
}
