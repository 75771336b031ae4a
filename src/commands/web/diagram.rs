//! Lays out a sequence diagram: a lane for each party, and a row for each message, in order of time.

use serde::Serialize;

use super::markup::Markup;

/// Calls that overlap by more than this share the last bar.
const MAX_BARS: usize = 8;

/// In the order that they stand, from the left.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Client,
    Browser,
    Model,
    /// The learner's program, or the server that is compared.
    Subject,
    Replica(usize),
    Server(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ArrowKind {
    #[default]
    Request,
    Notification,
    Reply,
    /// The reply that never came.
    Silence,
    /// No message: the end of the lane that it comes from.
    Killed,
}

/// What a row says.
#[derive(Default, Serialize)]
pub struct Arrow {
    pub kind: ArrowKind,
    pub label: String,
    /// The start of what it carries.
    pub gist: String,
    pub tags: Vec<String>,
    pub has_session: bool,
    pub is_refusal: bool,
    /// The step failed on it.
    pub is_marked: bool,
    /// Its headers and body.
    pub content: Markup,
}

pub struct TimedArrow {
    pub at_ms: f64,
    /// The same for a request and all that comes back for it.
    pub call: usize,
    pub from: Lane,
    pub to: Lane,
    pub arrow: Arrow,
}

#[derive(Serialize)]
pub struct Diagram {
    lanes: Vec<LaneHead>,
    pub rows: Vec<DiagramRow>,
    /// The most calls that one party had under way at a time.
    pub most_at_once: usize,
}

#[derive(Serialize)]
struct LaneHead {
    name: String,
    is_subject: bool,
}

#[derive(Serialize)]
pub struct DiagramRow {
    pub call: usize,
    /// Places among the lanes.
    from: usize,
    to: usize,
    arrow: Arrow,
    bars: Vec<CallBar>,
    /// The bar that this row's arrow touches.
    slot: usize,
    /// Beside another diagram: the empty rows above it, and its turn among the rows of both.
    pub gap: usize,
    pub turn: usize,
}

/// One row's piece of the bar that runs beside a lane from a request to its reply.
#[derive(Serialize)]
struct CallBar {
    lane: usize,
    slot: usize,
    begins: bool,
    ends: bool,
}

impl Diagram {
    /// `idle` are lanes to draw even if no arrow touches them.
    pub fn of(
        mut arrows: Vec<TimedArrow>,
        idle: Vec<Lane>,
        name: impl Fn(&Lane) -> String,
    ) -> Self {
        arrows.sort_by(|a, b| a.at_ms.total_cmp(&b.at_ms));
        let mut lanes = idle;
        lanes.extend(
            arrows
                .iter()
                .flat_map(|one| [one.from.clone(), one.to.clone()]),
        );
        lanes.sort();
        lanes.dedup();
        let place = |lane: &Lane| lanes.partition_point(|other| other < lane);
        let is_message = |one: &TimedArrow| one.arrow.kind != ArrowKind::Killed;
        let last_of = |one: &TimedArrow| {
            arrows
                .iter()
                .rposition(|other| other.call == one.call && is_message(other))
        };
        let lasts: Vec<_> = arrows.iter().map(last_of).collect();

        // The call, lane and slot of each bar that is under way.
        let mut open: Vec<(usize, usize, usize)> = Vec::new();
        let (mut rows, mut most_at_once) = (Vec::new(), 0);
        for (row, (one, last)) in arrows.into_iter().zip(lasts).enumerate() {
            let to = place(&one.to);
            let begins = last > Some(row) && open.iter().all(|bar| bar.0 != one.call);
            if begins {
                let taken: Vec<_> = open
                    .iter()
                    .filter(|bar| bar.1 == to)
                    .map(|bar| bar.2)
                    .collect();
                let free = (0..MAX_BARS).find(|slot| !taken.contains(slot));
                open.push((one.call, to, free.unwrap_or(MAX_BARS - 1)));
                most_at_once = most_at_once.max(taken.len() + 1);
            }
            let ends = last == Some(row);
            let bar = |&(call, lane, slot): &(usize, usize, usize)| CallBar {
                lane,
                slot,
                begins: begins && call == one.call,
                ends: ends && call == one.call,
            };
            rows.push(DiagramRow {
                call: one.call,
                from: place(&one.from),
                to,
                bars: open.iter().map(bar).collect(),
                slot: open
                    .iter()
                    .find(|bar| bar.0 == one.call)
                    .map_or(0, |bar| bar.2),
                arrow: one.arrow,
                gap: 0,
                turn: row,
            });
            open.retain(|bar| !ends || bar.0 != one.call);
        }
        let head = |lane: &Lane| LaneHead {
            name: name(lane),
            is_subject: matches!(lane, Lane::Subject | Lane::Replica(_)),
        };
        Self {
            lanes: lanes.iter().map(head).collect(),
            rows,
            most_at_once,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagram(times: &[(f64, f64)]) -> Diagram {
        let arrow = |call, at_ms, from, to| TimedArrow {
            at_ms,
            call,
            from,
            to,
            arrow: Arrow::default(),
        };
        let pair = |(call, (start, end)): (usize, &(f64, f64))| {
            [
                arrow(call, *start, Lane::Client, Lane::Subject),
                arrow(call, *end, Lane::Subject, Lane::Client),
            ]
        };
        Diagram::of(
            times.iter().enumerate().flat_map(pair).collect(),
            Vec::new(),
            |_| String::new(),
        )
    }

    #[test]
    fn calls_have_bars_side_by_side_only_while_they_overlap() {
        let drawn = diagram(&[(0.0, 5.0), (1.0, 2.0), (6.0, 7.0)]);
        let slots = |row: &DiagramRow| row.bars.iter().map(|bar| bar.slot).collect::<Vec<_>>();
        let rows: Vec<_> = drawn
            .rows
            .iter()
            .map(|row| (row.call, slots(row)))
            .collect();
        let expected = [
            (0, vec![0]),
            (1, vec![0, 1]),
            (1, vec![0, 1]),
            (0, vec![0]),
            (2, vec![0]),
            (2, vec![0]),
        ];
        assert_eq!(rows, expected);
        assert_eq!(drawn.most_at_once, 2);
    }
}
