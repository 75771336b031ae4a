//! Review questions, and the reasons for their answers.

use crate::commands::shared::cards::Card;
use crate::{
    course::Level,
    ui::{lesson, markdown, style, text},
};

/// Markdown after a label, with its later lines under its first.
fn labelled(label: &str, source: &str) -> String {
    let margin = text::widest_line(label);
    let body = markdown::render(source, text::width().saturating_sub(margin).max(10));
    let body = text::indent(&body, &" ".repeat(margin));
    format!("{label}{}", body.trim_start_matches(' '))
}

pub fn opening(level: &Level) -> String {
    format!("{}\n{}", lesson::level_title(level), lesson::rule())
}

pub fn question(card: &Card, place: usize, total: usize) -> String {
    let again = if card.was_missed {
        style::caution("  (missed last time)")
    } else {
        String::new()
    };
    let choices = (1..).zip(&card.choices);
    let choices = choices.map(|(n, choice)| labelled(&style::code(format!("  {n}. ")), choice));
    format!(
        "\n{}{again}\n{}\n{}",
        style::heading(format!("Question {} of {total}", place + 1)),
        markdown::render(&card.question.question, text::width()),
        choices.collect::<String>()
    )
}

/// Those from `first` on.
pub fn questions(cards: &[Card], first: usize) -> String {
    let each = cards.iter().enumerate().skip(first);
    each.map(|(place, card)| question(card, place, cards.len()))
        .collect()
}

pub fn prompt(card: &Card) -> String {
    format!("\nYour answer (1-{}, or q to stop): ", card.choices.len())
}

fn right_choice(card: &Card) -> String {
    format!("{}: {}", card.right + 1, card.choices[card.right])
}

pub fn verdict(card: &Card, is_right: bool) -> String {
    let said = if is_right {
        "Right.".to_owned()
    } else {
        format!("No, it is {}", right_choice(card))
    };
    labelled(&format!("\n{} ", style::mark(is_right)), &said)
        + &labelled("  ", &card.question.reason)
}

/// For the questions from `first` on, which nobody is there to answer.
pub fn answers(cards: &[Card], first: usize) -> String {
    let each = (1..).zip(cards).skip(first).map(|(number, card)| {
        let said = format!("Question {number} is {}", right_choice(card));
        labelled("\n", &said) + &labelled("  ", &card.question.reason)
    });
    format!("\n{}\n", style::heading("Answers")) + &each.collect::<String>()
}

pub fn score(right: usize, answered: usize, is_kept: bool) -> String {
    let more = if right < answered && is_kept {
        " What you missed comes first next time."
    } else {
        ""
    };
    format!("\n{right} of {answered} right.{more}\n")
}
