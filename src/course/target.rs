//! What the user means by a level, a lesson, a position such as `2.3`, or a path.

use anyhow::{Result, bail};

use super::{Course, Lesson, Level, id_of_folder, nearest, prose::as_plain_keys};

impl Course {
    /// The level that a target names, if it names a whole one.
    pub fn select_level(&self, target: &str) -> Option<&Level> {
        let (_, name) = folder_and_name(target);
        self.level(&name).or(self.level(&format!("level{name}")))
    }

    /// The lessons that a target names: one, or a whole level's.
    pub fn select(&self, target: &str) -> Result<Vec<&Lesson>> {
        if let Some(level) = self.select_level(target) {
            return Ok(self.lessons_of(&level.id).collect());
        }
        let (folder, name) = folder_and_name(target);
        let (folder, name) = (self.level(&folder), name.as_str());
        let found = self.lessons.iter().find(|lesson| {
            let is_named = |known| known == name || known == id_of_folder(name);
            lesson.names().any(is_named) || lesson.position == name
        });
        let ids = self.lessons.iter().map(|lesson| lesson.id.as_str());
        let levels = self.levels.iter().map(|level| level.id.as_str());
        let suggestion = match (found, folder) {
            (Some(lesson), Some(level)) if level.id != lesson.level => {
                Some(format!("{}/{}", lesson.level, lesson.id))
            }
            (Some(lesson), _) => return Ok(vec![lesson]),
            (None, _) => nearest(name, ids.chain(levels)).map(str::to_owned),
        };
        let advice = match suggestion {
            Some(near) => format!("Did you mean `{near}`? `workbook list` shows them all."),
            None => "`workbook list` shows them all.".to_owned(),
        };
        bail!("there is no lesson or level `{target}`\n{advice}")
    }

    pub fn select_one(&self, target: &str) -> Result<&Lesson> {
        match self.select(target)?.as_slice() {
            [lesson] => Ok(lesson),
            lessons => {
                let ids: Vec<_> = lessons.iter().map(|lesson| lesson.id.as_str()).collect();
                let ids = ids.join(", ");
                bail!("`{target}` is a level, and this takes one lesson\nIts lessons are: {ids}")
            }
        }
    }
}

/// The last two parts of a target, spelt as ids are.
fn folder_and_name(target: &str) -> (String, String) {
    let lower = as_plain_keys(target).trim().to_lowercase();
    let spelled = lower.replace('_', "-").replace('\\', "/");
    let mut parts = spelled.trim_end_matches('/').rsplit('/');
    let last = parts.next().unwrap_or_default();
    let name = last.strip_suffix(".rs").unwrap_or(last);
    (parts.next().unwrap_or_default().to_owned(), name.to_owned())
}
