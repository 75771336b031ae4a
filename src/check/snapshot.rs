//! `expected.snap`, and how a run is compared with it.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::Difference;
use crate::{
    course::{
        Lesson, Problem,
        script::{Step, Summary},
        template::Values,
    },
    protocol::items,
};

/// One step's values, by [`Observation::key`](crate::course::script::Observation::key).
pub type Observed = Map<String, Value>;

/// What the solution gave, by step name, with placeholders for what differs between runs.
#[derive(Debug, Default, PartialEq)]
pub struct Snapshot(pub IndexMap<String, Observed>);

impl Snapshot {
    /// The lesson's snapshot, if it still fits the script.
    pub fn of(lesson: &Lesson) -> Result<Self, Problem> {
        let help = format!("`workbook author record {}` writes it again", lesson.id);
        let mut snapshot = Self::default();
        let for_grading = lesson.grade_snapshot()?.map(|file| (file, true));
        for (file, is_for_grading) in [(lesson.snapshot()?, false)].into_iter().chain(for_grading) {
            let stale = |why: String| Problem::new(&file.path, why).help(&help);
            let text = &*file.text;
            let body = text.split_once("\n---\n").map_or(text, |(_, body)| body);
            let steps: IndexMap<String, Observed> = serde_json::from_str(body)
                .map_err(|why| stale(format!("this is not a snapshot: {why}")))?;
            for step in steps_in_file(lesson, is_for_grading) {
                let (name, recorded) = (&step.name, steps.get(&step.name));
                let keys: Vec<_> = step.observations().iter().map(|one| one.key()).collect();
                if !keys.iter().eq(recorded.into_iter().flat_map(Map::keys)) {
                    let why = format!("the step \"{name}\" has changed since this was recorded");
                    return Err(stale(why));
                }
                snapshot
                    .0
                    .extend(recorded.map(|one| (name.clone(), one.clone())));
            }
        }
        Ok(snapshot)
    }

    /// The text of `expected.snap`, or of `grade.snap`.
    pub fn file_text(&self, lesson: &Lesson, is_for_grading: bool) -> String {
        let recorded = |step: &Step| Some((step.name.clone(), json!(self.0.get(&step.name)?)));
        let steps = steps_in_file(lesson, is_for_grading).filter_map(recorded);
        let source = if is_for_grading { "grade" } else { "check" };
        // insta's front matter. It compares only what follows.
        format!(
            "---\nsource: {source}.toml\n---\n{:#}\n",
            Value::Object(steps.collect())
        )
    }

    pub fn differences(
        &self,
        step: &Step,
        observed: &Observed,
        values: &Values,
    ) -> Vec<Difference> {
        let compare = |observation: &crate::course::script::Observation| {
            let key = observation.key();
            let expected = values.fill(self.0.get(&step.name)?.get(&key)?);
            let actual = match observation.summary {
                Summary::Set => in_order_of(&expected, &observed[&key]),
                _ => observed[&key].clone(),
            };
            let actual = conform(&expected, &actual);
            (actual != expected).then(|| Difference {
                label: values.fill_text(&key),
                expected,
                actual,
                tests: if observation.tests.is_empty() {
                    step.tests.clone()
                } else {
                    observation.tests.clone()
                },
            })
        };
        step.observations().iter().filter_map(compare).collect()
    }
}

fn steps_in_file(lesson: &Lesson, is_for_grading: bool) -> impl Iterator<Item = &Step> {
    let steps = lesson.script.steps.iter().enumerate();
    steps
        .filter(move |(place, _)| lesson.is_grade_step(*place) == is_for_grading)
        .map(|(_, step)| step)
}

/// Whether `actual` is as good as `expected`.
pub fn same(expected: &Value, actual: &Value) -> bool {
    conform(expected, actual) == *expected
}

/// `actual`, without the differences that never decide a verdict. What is left is the diff.
fn conform(expected: &Value, actual: &Value) -> Value {
    match (expected, actual) {
        (Value::Object(wanted), Value::Object(given)) => {
            // Where a key is missing, the extra ones probably include its misspelling.
            let complete = wanted.keys().all(|key| given.contains_key(key));
            let shared =
                |(key, want): (&String, _)| Some((key.clone(), conform(want, given.get(key)?)));
            let mut fields: Map<_, _> = wanted.iter().filter_map(shared).collect();
            for (key, value) in given.iter().filter(|_| !complete) {
                fields.entry(key).or_insert_with(|| value.clone());
            }
            fields.into()
        }
        (Value::Array(wanted), Value::Array(given)) => given
            .iter()
            .enumerate()
            .map(|(place, item)| conform(wanted.get(place).unwrap_or(&Value::Null), item))
            .collect(),
        // Two integers are compared exactly: a float cannot tell large ones apart.
        (Value::Number(wanted), Value::Number(given))
            if (wanted.is_f64() || given.is_f64()) && wanted.as_f64() == given.as_f64() =>
        {
            expected.clone()
        }
        _ => actual.clone(),
    }
}

/// Pairs as many items as can be paired, since one item may be as good as several expected ones.
fn in_order_of(expected: &Value, actual: &Value) -> Value {
    let (wanted, given): (Vec<_>, Vec<_>) = (items(expected).collect(), items(actual).collect());
    let mut partners = vec![None; given.len()];
    for place in 0..wanted.len() {
        pair(place, &wanted, &given, &mut partners, &mut HashSet::new());
    }
    let mut paired: Vec<_> = partners.into_iter().zip(given).collect();
    paired.sort_by_key(|(partner, _)| partner.unwrap_or(usize::MAX));
    paired.into_iter().map(|(_, item)| item.clone()).collect()
}

/// Finds `wanted[place]` a free item, or one whose partner can move to another (Kuhn's algorithm).
fn pair(
    place: usize,
    wanted: &[&Value],
    given: &[&Value],
    partners: &mut [Option<usize>],
    tried: &mut HashSet<usize>,
) -> bool {
    let fits = |item: usize| same(wanted[place], given[item]);
    let free = (0..given.len()).find(|&item| partners[item].is_none() && fits(item));
    let found = free.or_else(|| {
        (0..given.len()).find(|&item| {
            partners[item].is_some_and(|other| {
                fits(item) && tried.insert(item) && pair(other, wanted, given, partners, tried)
            })
        })
    });
    found
        .inspect(|&item| partners[item] = Some(place))
        .is_some()
}
