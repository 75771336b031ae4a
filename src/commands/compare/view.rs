//! The two eras' traffic, side by side, and what to see in it.

use crate::{
    commands::shared::comparison::{Comparison, EraConversation, ShownRun, Subject, shown_runs},
    protocol::Exchange,
    ui::{
        lesson, style, text,
        traffic::{self, Table},
        transcript::{self, Detail},
    },
};

/// The tables come last, so that a short terminal still has them in view.
pub fn screen(comparison: &Comparison, detail: Detail) -> String {
    let (subject, replicas) = (&comparison.subject, comparison.replicas);
    let server = match replicas {
        1 => subject.name(),
        _ => format!("{replicas} replicas of {}, in turn", subject.name()),
    };
    let mut screen = heading(&format!("Real traffic with {server}")) + "\n";
    if let Some(bare) = &comparison.bare {
        screen += &bare_post(bare, detail);
    }
    if detail == Detail::Full {
        screen += &heading("The legacy conversation");
        let exchanges = comparison.eras.legacy.exchanges.iter();
        screen.extend(exchanges.map(|exchange| in_full(exchange, detail) + "\n"));
    }
    let drawn: Vec<_> = shown_runs(comparison).iter().map(draw).collect();
    screen += &drawn.join("\n");
    let called_nothing = comparison
        .eras
        .each()
        .iter()
        .all(|talk| talk.attempts.is_empty());
    let next = match subject {
        _ if called_nothing => (
            "Call a tool",
            "again, with --tool NAME --arguments JSON".into(),
        ),
        Subject::CourseServer(_) if replicas == 1 => {
            ("Scale it up", "workbook compare --replicas 3".to_owned())
        }
        Subject::Lesson(id) if replicas == 1 => {
            ("Scale it up", format!("workbook compare {id} --replicas 3"))
        }
        _ => return screen,
    };
    screen + &lesson::directions(&[next])
}

fn heading(words: &str) -> String {
    text::wrap(&style::heading(text::escape(words)), text::width())
}

fn draw(run: &ShownRun) -> String {
    let mut drawn = heading(&run.title);
    drawn += &traffic::draw(&run.eras.each().map(table), text::terminal_width());
    drawn += "\n";
    for note in &run.notes {
        let label = style::heading(text::pad(note.label, 6)) + "  ";
        let mark = note
            .worked
            .map_or(String::new(), |worked| style::mark(worked) + " ");
        drawn += &text::hang(&label, &(mark + &text::escape(&note.words)), text::width());
    }
    drawn
}

fn bare_post(bare: &EraConversation, detail: Detail) -> String {
    let show = |exchange: &Exchange| {
        let title = match exchange.result() {
            Some(_) => "The bare POST: one modern request is a whole conversation",
            None => "The bare POST",
        };
        let mut total = format!("1 request, {} bytes", traffic::bytes(exchange));
        if let Some(fault) = &bare.fault {
            total += &format!(". {}", text::escape(&fault.to_string()));
        }
        heading(title) + &in_full(exchange, detail) + &text::wrap(&total, text::width()) + "\n"
    };
    bare.exchanges.iter().map(show).collect()
}

/// The request is always whole, because its headers and `_meta` are what the eras differ in.
fn in_full(exchange: &Exchange, detail: Detail) -> String {
    let received = transcript::received(exchange, detail, text::width());
    transcript::sent(exchange, Detail::Full, text::width())
        + &text::head(&received, detail.pick(20, 200))
}

fn table(conversation: &EraConversation) -> Table<'_> {
    let (worked, answer) = conversation.outcome();
    Table {
        title: text::escape(&conversation.title()),
        exchanges: &conversation.exchanges,
        replicas: &conversation.replicas,
        killed_after: conversation.killed_after,
        outcome: Some((worked, text::escape(&answer))),
    }
}
