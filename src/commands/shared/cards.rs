//! Which review questions to ask, and what an answer means.

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    course::{Course, Level, Question, prose::as_plain_keys},
    ui::text::widest_line,
    workspace::Progress,
};

/// A question as it is put, with its choices in a new order.
pub struct Card<'a> {
    pub question: &'a Question,
    pub choices: Vec<&'a str>,
    /// A place in `choices`.
    pub right: usize,
    pub was_missed: bool,
}

/// The last level that is finished, or else the first. Only levels with questions count.
pub fn default_level<'a>(course: &'a Course, progress: &Progress) -> Option<&'a Level> {
    let mut levels = course.levels.iter().filter(|level| !level.quiz.is_empty());
    let is_finished = |level: &&Level| progress.has_finished(course, &level.id);
    levels.clone().rfind(is_finished).or_else(|| levels.next())
}

/// The missed questions of the `reviewed` levels, and then the rest of `level`'s. A seed gives a
/// question the same order of choices, whatever other questions there are.
pub fn deal<'a>(
    level: &'a Level,
    reviewed: &'a [Level],
    progress: &Progress,
    seed: u64,
) -> Vec<Card<'a>> {
    let was_missed = |question: &Question| progress.missed_questions.contains(&question.question);
    let missed = reviewed.iter().flat_map(|level| &level.quiz);
    let missed = missed.filter(|question| was_missed(question));
    let rest = level.quiz.iter().filter(|question| !was_missed(question));
    let card = |question: &'a Question| {
        let mut order: Vec<_> = (0..question.choices.len()).collect();
        Rng::with_seed(xxh3_64_with_seed(question.question.as_bytes(), seed)).shuffle(&mut order);
        let right = order.iter().position(|place| place + 1 == question.answer);
        Card {
            question,
            choices: Vec::from_iter(order.iter().map(|at| question.choices[*at].as_str())),
            right: right.expect("loading checks that the answer is a choice"),
            was_missed: was_missed(question),
        }
    };
    missed.chain(rest).map(card).collect()
}

impl Card<'_> {
    /// A choice's number, or words that only one choice has.
    pub fn choice(&self, typed: &str) -> Option<usize> {
        let plain = |text: &str| as_plain_keys(text).trim().to_lowercase();
        let typed = plain(typed);
        let digits = typed.trim_end_matches(['.', ')', '。']);
        if let Ok(number) = digits.parse::<usize>()
            && (1..=self.choices.len()).contains(&number)
        {
            return Some(number - 1);
        }
        let only = |fits: &dyn Fn(&str) -> bool| {
            let places = 0..self.choices.len();
            let mut places = places.filter(|place| fits(&plain(self.choices[*place])));
            places.next().filter(|_| places.next().is_none())
        };
        // A stray key is no answer, even if only one choice has that letter.
        let is_words = widest_line(&typed) >= 3;
        only(&|choice| choice == typed)
            .or_else(|| only(&|choice| is_words && choice.contains(&typed)))
    }
}
