//! Who handed in a file or folder, by the name that an LMS gave it.

use crate::commands::grade::words::is_number;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lms {
    Blackboard,
    Brightspace,
    Canvas,
    Moodle,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OwnerLabel {
    pub name: String,
    /// The LMS, and its number for the learner.
    pub lms: Option<(Lms, String)>,
}

impl OwnerLabel {
    /// The label, and the name that the learner gave the file. That is empty for a folder.
    pub fn from_lms(file: &str) -> Option<(Self, &str)> {
        let readers = [moodle, blackboard, brightspace, canvas];
        let (lms, name, id, own_name) = readers.iter().find_map(|read| read(file))?;
        let (name, lms) = (name.to_owned(), Some((lms, id.to_owned())));
        (!name.is_empty()).then_some((Self { name, lms }, own_name))
    }

    pub fn is_from(&self, lms: Lms) -> bool {
        self.lms.as_ref().is_some_and(|(other, _)| *other == lms)
    }
}

type LabelParts<'a> = Option<(Lms, &'a str, &'a str, &'a str)>;

/// `Ada Lovelace_1815_assignsubmission_file_work.zip`
fn moodle(file: &str) -> LabelParts<'_> {
    let (owner, rest) = file.split_once("_assignsubmission_")?;
    let (name, id) = owner.rsplit_once('_').filter(|(_, id)| is_number(id))?;
    let (_kind, own_name) = rest.split_once('_').unwrap_or_default();
    Some((Lms::Moodle, name, id, own_name))
}

/// `Homework 1_alovelace_attempt_2027-01-15-09-30-00_work.zip`
fn blackboard(file: &str) -> LabelParts<'_> {
    let (owner, rest) = file.split_once("_attempt_")?;
    let (_assignment, name) = owner.split_once('_')?;
    let (time, own_name) = rest.split_once(['_', '.']).unwrap_or((rest, ""));
    let is_time = time.split('-').filter(|part| is_number(part)).count() == 6;
    is_time.then_some((Lms::Blackboard, name, "", own_name))
}

/// `1815-2044 - Ada Lovelace - Jan 15, 2027 930 AM - work.zip`
fn brightspace(file: &str) -> LabelParts<'_> {
    let mut parts = file.splitn(4, " - ");
    let (numbers, name, _time) = (parts.next()?, parts.next()?, parts.next()?);
    let (id, assignment) = numbers.split_once('-')?;
    let own_name = parts.next().unwrap_or_default();
    (is_number(id) && is_number(assignment)).then_some((Lms::Brightspace, name, id, own_name))
}

/// `lovelaceada_1815_90210_work.zip`, perhaps with `LATE_` after the name
fn canvas(file: &str) -> LabelParts<'_> {
    let (name, rest) = file.split_once('_')?;
    let late = rest.strip_prefix("LATE_").or(rest.strip_prefix("late_"));
    let (id, rest) = late.unwrap_or(rest).split_once('_')?;
    let (attachment, own_name) = rest.split_once('_')?;
    (is_number(id) && is_number(attachment)).then_some((Lms::Canvas, name, id, own_name))
}
