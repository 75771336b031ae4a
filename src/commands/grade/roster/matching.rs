//! Says whose each submission is. One that could be two people's is given to neither.

use std::collections::HashMap;

use super::{Roster, Student};
use crate::commands::grade::{
    submission::{Lms, Submission},
    words::{folded, is_number, phrases, words},
};

/// A row of the results.
pub struct Place {
    pub name: String,
    /// The roster's, in the order of its titles.
    pub ids: Vec<String>,
    pub submission: Option<Submission>,
    pub enrolment: Enrolment,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Enrolment {
    /// On the roster, or there is none.
    Known,
    /// Only a part of the submission's name is this student's.
    Likely,
    /// The submission is of none of the roster, or of any of these.
    Unknown(Vec<String>),
}

/// The roster in its own order, and then the submissions that are not on it.
pub fn places(submissions: Vec<Submission>, roster: Option<&Roster>) -> Vec<Place> {
    let students = roster.map_or(&[][..], |roster| &roster.students);
    let index = StudentIndex::of(students);
    let shared = shared_words(&submissions);
    let names: Vec<_> = submissions.iter().map(|s| s.name(&submissions)).collect();
    let matched = |(submission, name): (&Submission, &String)| match index.wholly(submission) {
        none if none.is_empty() => index.partly(submission, name, &shared),
        some => (some, true),
    };
    let matches: Vec<_> = submissions.iter().zip(&names).map(matched).collect();
    // Someone who has surely handed in does not also get what may be a stranger's. Nor do two
    // people whom the LMS tells apart become one.
    let has_rival = |place: usize| {
        let (candidates, is_sure) = &matches[place];
        let mut others = matches.iter().zip(&submissions);
        others.any(|((theirs, is_theirs_sure), other)| {
            let accounts = (&submissions[place].owner.lms, &other.owner.lms);
            let is_another = matches!(accounts, (Some(one), Some(other)) if one != other);
            let is_rival = if is_theirs_sure == is_sure {
                is_another
            } else {
                *is_theirs_sure
            };
            theirs == candidates && is_rival
        })
    };
    let rivals: Vec<_> = (0..matches.len()).map(has_rival).collect();

    let place_of = |student: &Student| Place {
        name: describe(student, students),
        ids: student.ids.clone(),
        submission: None,
        enrolment: Enrolment::Known,
    };
    let mut places: Vec<_> = students.iter().map(place_of).collect();
    for (number, (submission, name)) in submissions.into_iter().zip(names).enumerate() {
        let (candidates, is_sure) = &matches[number];
        if let [student] = candidates[..]
            && !rivals[number]
        {
            let place = &mut places[student];
            if !is_sure {
                place.enrolment = Enrolment::Likely;
            }
            match &mut place.submission {
                Some(earlier) => earlier.parts.extend(submission.parts),
                none => *none = Some(submission),
            }
            continue;
        }
        let candidates = candidates.iter().map(|one| places[*one].name.clone());
        places.push(Place {
            name,
            ids: vec![String::new(); roster.map_or(0, |roster| roster.id_titles.len())],
            submission: Some(submission),
            enrolment: roster.map_or(Enrolment::Known, |_| {
                Enrolment::Unknown(candidates.collect())
            }),
        });
    }
    places
}

/// The name, with an id if someone else has the name too.
fn describe(student: &Student, all: &[Student]) -> String {
    let namesakes = all.iter().filter(|other| other.name == student.name);
    match student.ids.iter().find(|id| !id.is_empty()) {
        Some(id) if namesakes.count() > 1 => format!("{} ({id})", student.name),
        _ => student.name.clone(),
    }
}

/// Those in every submission's name, such as the assignment's.
fn shared_words(submissions: &[Submission]) -> Vec<String> {
    let mut names = submissions.iter().map(|one| folded_words(&one.owner.name));
    let mut shared = names.next().unwrap_or_default();
    names.for_each(|other| shared.retain(|word| other.contains(word)));
    shared.retain(|_| submissions.len() > 1);
    shared
}

fn folded_words(text: &str) -> Vec<String> {
    let each = words(text).into_iter();
    each.map(|word| folded(&text[word])).collect()
}

/// Places in the roster, by each way to write who is there.
#[derive(Default)]
struct StudentIndex {
    by_id: HashMap<String, Vec<usize>>,
    by_name: HashMap<String, Vec<usize>>,
}

impl StudentIndex {
    fn of(students: &[Student]) -> Self {
        let mut index = Self::default();
        for (place, student) in students.iter().enumerate() {
            let add = |to: &mut HashMap<_, Vec<_>>, key: String| {
                if !key.is_empty() && to.get(&key).is_none_or(|known| !known.contains(&place)) {
                    to.entry(key).or_default().push(place);
                }
            };
            for id in &student.ids {
                // Also `ada` of `ada@example.com`, and the number of Moodle's `Participant 1815`.
                let login = id.split('@').next().unwrap_or_default();
                let number = id.rsplit(' ').next().filter(|last| is_number(last));
                for key in [id, login].into_iter().chain(number) {
                    add(&mut index.by_id, folded(key));
                }
            }
            // Either end of a name may come first.
            let mut parts = folded_words(&student.name);
            for _ in 0..parts.len() {
                add(&mut index.by_name, parts.concat());
                parts.rotate_left(1);
            }
        }
        index
    }

    fn with_id(&self, key: &str) -> Vec<usize> {
        self.by_id.get(key).cloned().unwrap_or_default()
    }

    fn with_id_or_name(&self, key: &str) -> Vec<usize> {
        let named = self.by_name.get(key).into_iter().flatten().copied();
        let mut all: Vec<_> = named.chain(self.with_id(key)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn wholly(&self, submission: &Submission) -> Vec<usize> {
        let named = self.with_id_or_name(&folded(&submission.owner.name));
        let Some((lms, id)) = &submission.owner.lms else {
            return named;
        };
        // The other systems' numbers are not those of their class lists, so they only break a tie.
        let mut numbered = self.with_id(&folded(id));
        if *lms != Lms::Canvas || !named.is_empty() {
            numbered.retain(|student| named.contains(student));
        }
        if numbered.is_empty() { named } else { numbered }
    }

    /// The students that parts of the name fit, and whether that is as good as the whole.
    fn partly(&self, submission: &Submission, name: &str, shared: &[String]) -> (Vec<usize>, bool) {
        // These give the whole name, so `Mary Ann Lee` is not Ann Lee.
        let owner = &submission.owner;
        let has_whole_name = owner.lms.is_some() && !owner.is_from(Lms::Blackboard);
        let name = if has_whole_name { &owner.name } else { name };
        let (mut found, mut is_sure) = (Vec::new(), false);
        let mut used: Vec<std::ops::Range<usize>> = Vec::new();
        for (phrase, place) in phrases(name) {
            let is_long_number = is_number(&phrase) && phrase.len() > 3;
            let overlaps =
                |other: &std::ops::Range<usize>| other.start < place.end && place.start < other.end;
            let is_weak = !is_long_number && (has_whole_name || is_number(&phrase));
            let students = self.with_id_or_name(&phrase);
            if students.is_empty()
                || is_weak
                || shared.contains(&phrase)
                || used.iter().any(overlaps)
            {
                continue;
            }
            let rest = folded_words(&format!("{} {}", &name[..place.start], &name[place.end..]));
            is_sure |= is_long_number || rest.iter().all(|word| shared.contains(word));
            used.push(place);
            // A name and a number may together single out one. If they disagree, both stand.
            let agreed: Vec<_> = students
                .iter()
                .copied()
                .filter(|one| found.contains(one))
                .collect();
            found = if agreed.is_empty() {
                [found, students].concat()
            } else {
                agreed
            };
        }
        (found, is_sure)
    }
}
