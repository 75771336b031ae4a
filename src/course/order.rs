//! The order of levels and lessons, and their positions.

use std::cmp::Ordering;

use super::{Course, Level};

pub fn naturally(a: &str, b: &str) -> Ordering {
    // natord reads a leading zero as a fraction, which would put `09` before `2`.
    natord::compare(a.trim_start_matches('0'), b.trim_start_matches('0'))
}

/// Sorts the levels, and gives each a number that no other has.
pub fn number_levels(levels: &mut [Level]) {
    levels.sort_by(|a, b| naturally(&a.id, &b.id));
    // Otherwise an instructor's `extras` would come before the first level.
    levels.sort_by_key(|level| !level.id.starts_with("level"));
    let in_id = |level: &Level| {
        let digits = level.id.trim_start_matches(|c: char| !c.is_ascii_digit());
        digits.parse::<u16>().ok().map(usize::from)
    };
    for place in 0..levels.len() {
        let (own, later) = (in_id(&levels[place]), &levels[place + 1..]);
        let is_taken = |number| levels[..place].iter().any(|one| one.number == number);
        let wanted_later = |number| later.iter().any(|one| in_id(one) == Some(number));
        let mut number = own.unwrap_or(place + 1);
        while is_taken(number) || own != Some(number) && wanted_later(number) {
            number += 1;
        }
        levels[place].number = number;
    }
}

/// Puts the lessons in their levels' order. Within a level they keep theirs.
pub fn number_lessons(course: &mut Course) {
    let levels = &course.levels;
    let place_of = |id: &str| levels.iter().position(|level| level.id == id);
    course.lessons.sort_by_key(|lesson| place_of(&lesson.level));
    for level in levels {
        let lessons = course.lessons.iter_mut();
        for (lesson, place) in lessons.filter(|one| one.level == level.id).zip(1..) {
            let is_before = |(id, folder): &&(String, String)| {
                *id == level.id && naturally(folder, &lesson.folder_name).is_lt()
            };
            let place = place + course.unloaded.iter().filter(is_before).count();
            lesson.position = format!("{}.{place}", level.number);
            lesson.level_package.clone_from(&level.package);
        }
    }
}
