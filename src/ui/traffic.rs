//! HTTP conversations as tables, side by side where there is room.

use super::{style, text};
use crate::protocol::{Exchange, Headers, exchange::headers_weight};

const GUTTER: &str = " │ ";
/// An answer under a table must not make it wider, and two narrow ones share 80 columns.
const ANSWER_WIDTH: usize = 44;
const NARROW_WIDTH: usize = 34;

/// A line for each request, and the totals.
pub struct Table<'a> {
    pub title: String,
    pub exchanges: &'a [Exchange],
    /// Which replica took each exchange, if there were several.
    pub replicas: &'a [usize],
    /// The exchange after which its replica was killed.
    pub killed_after: Option<usize>,
    /// For a last line: whether it worked, and the answer.
    pub outcome: Option<(bool, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Columns {
    All,
    /// Without those that have nothing in them.
    Filled,
    /// One column says what each request is.
    Narrow,
}

/// Which exchange is on each line of a table. `None` is a gap.
pub type Lines = Vec<Option<usize>>;

/// In pairs across the screen, or stacked if they would not fit.
pub fn draw(tables: &[Table], width: usize) -> String {
    let first_to_fit = |draw: &dyn Fn(Columns) -> String| {
        let mut drawn = [Columns::All, Columns::Filled, Columns::Narrow]
            .into_iter()
            .map(draw);
        drawn.find(|drawn| text::widest_line(drawn) <= width)
    };
    let pair = |pair: &[Table]| {
        let stacked = |columns| {
            let alone = |table: &Table| {
                table.draw(&(0..table.exchanges.len()).map(Some).collect(), columns)
            };
            pair.iter().map(alone).collect::<Vec<_>>().join("\n")
        };
        let across = match pair {
            [left, right] => first_to_fit(&|columns| side_by_side(left, right, columns)),
            _ => None,
        };
        across
            .or_else(|| first_to_fit(&stacked))
            .unwrap_or_else(|| stacked(Columns::Narrow))
    };
    tables.chunks(2).map(pair).collect::<Vec<_>>().join("\n")
}

fn side_by_side(left: &Table, right: &Table, columns: Columns) -> String {
    let [left_lines, right_lines] = align(left.exchanges, right.exchanges);
    let left = left.draw(&left_lines, columns);
    let right = right.draw(&right_lines, columns);
    let line = |number| {
        let [left_line, right_line] =
            [&left, &right].map(|table| table.lines().nth(number).unwrap_or_default());
        let line = text::pad(left_line, text::widest_line(&left)) + GUTTER + right_line;
        line.trim_end().to_owned() + "\n"
    };
    (0..left.lines().count().max(right.lines().count()))
        .map(line)
        .collect()
}

/// Puts requests of one method opposite each other, so that the gaps show what a side did without.
pub fn align(left: &[Exchange], right: &[Exchange]) -> [Lines; 2] {
    let mut lines = [Lines::new(), Lines::new()];
    let level = |lines: &mut [Lines; 2]| {
        let longest = lines[0].len().max(lines[1].len());
        lines.iter_mut().for_each(|side| side.resize(longest, None));
    };
    let mut next = 0;
    for (place, exchange) in left.iter().enumerate() {
        let twin = (next..right.len()).find(|&other| right[other].method() == exchange.method());
        if let Some(twin) = twin {
            lines[1].extend((next..twin).map(Some));
            level(&mut lines);
            lines[1].push(Some(twin));
            next = twin + 1;
        }
        lines[0].push(Some(place));
    }
    lines[1].extend((next..right.len()).map(Some));
    level(&mut lines);
    lines
}

impl Table<'_> {
    fn draw(&self, lines: &Lines, columns: Columns) -> String {
        let is_narrow = columns == Columns::Narrow;
        let headings: &[&str] = if is_narrow {
            &["Request", "Session", "Replica", "Status"]
        } else {
            &[
                "HTTP",
                "JSON-RPC",
                "Tool",
                "Mcp-Method",
                "Session",
                "Replica",
                "Status",
            ]
        };
        let cells = |place: usize| self.row(place, is_narrow);
        let body = Vec::from_iter(lines.iter().map(|line| line.map(cells).unwrap_or_default()));
        let is_shown = |&column: &usize| {
            let filled = |row: &Vec<_>| row.get(column).is_some_and(|cell| *cell != nothing());
            let is_usual = !matches!(headings[column], "Tool" | "Replica");
            body.iter().any(filled) || columns == Columns::All && is_usual
        };
        let shown: Vec<_> = (0..headings.len()).filter(is_shown).collect();
        let pick =
            |row: &[String]| Vec::from_iter(shown.iter().filter_map(|&at| row.get(at).cloned()));
        let mut rows = vec![pick(&Vec::from_iter(headings.iter().map(style::quiet)))];
        rows.extend(body.iter().map(|row| pick(row)));
        let (width, title) = if is_narrow {
            (NARROW_WIDTH, text::clip(&self.title, NARROW_WIDTH + 2))
        } else {
            (ANSWER_WIDTH, self.title.clone())
        };
        let (title, rows) = (style::heading(title), text::columns(&rows));
        let mut table = format!("{title}\n{rows}{}\n", self.totals(is_narrow));
        if let Some((worked, answer)) = &self.outcome {
            table += &format!("{} {}\n", style::mark(*worked), text::clip(answer, width));
        }
        table
    }

    fn totals(&self, is_narrow: bool) -> String {
        let requests = style::heading(text::count(self.exchanges.len(), "request"));
        let with_session = self.exchanges.iter().filter(|sent| sent.has_session());
        let sessions = match with_session.count() {
            0 => "none".to_owned(),
            some => some.to_string(),
        };
        let bytes: usize = self.exchanges.iter().map(bytes).sum();
        let gap = if is_narrow { "\n" } else { ", " };
        format!("{requests}, {sessions} with a session{gap}{bytes} bytes")
    }

    fn row(&self, place: usize, is_narrow: bool) -> Vec<String> {
        let exchange = &self.exchanges[place];
        let cell = |value: Option<&str>, width| {
            value.map_or_else(nothing, |value| text::clip(&text::escape(value), width))
        };
        // A tool's name is worth its room only where it tells calls apart.
        let tool = called_tool(exchange).filter(|own| {
            let mut tools = self.exchanges.iter().filter_map(called_tool);
            tools.any(|other| other != *own)
        });
        let mut row = if is_narrow {
            let name = tool.or(exchange.method()).or(exchange.verb());
            let name = name.map(|name| name.replace("notifications/", "…/"));
            vec![cell(name.as_deref(), 15)]
        } else {
            vec![
                cell(exchange.verb(), 7),
                cell(exchange.method(), 26),
                cell(tool, 16),
                cell(exchange.request_header("mcp-method"), 16),
            ]
        };
        let session = match (
            exchange.request_header("mcp-session-id"),
            exchange.response_header("mcp-session-id"),
        ) {
            (None, Some(_)) => style::caution("issued"),
            (Some(id), _) => style::caution(cell(Some(id), 7)),
            (None, None) => nothing(),
        };
        let replica = match self.replicas.get(place) {
            Some(replica) if self.killed_after == Some(place) => {
                style::bad(format!("{replica} dies"))
            }
            Some(replica) => replica.to_string(),
            None => nothing(),
        };
        let status = match exchange.status() {
            Some(status @ ..400) if exchange.kind().is_refusal() && exchange.reply.is_some() => {
                style::bad(format!("{status} ✗"))
            }
            Some(status @ ..400) => style::good(status),
            Some(status) => style::bad(status),
            None => nothing(),
        };
        row.extend([session, replica, status]);
        row
    }
}

fn called_tool(exchange: &Exchange) -> Option<&str> {
    let name = exchange.request["params"]["name"].as_str();
    name.filter(|_| exchange.method() == Some("tools/call"))
}

fn nothing() -> String {
    style::quiet("-")
}

/// Headers and bodies, in both directions.
pub fn bytes(exchange: &Exchange) -> usize {
    let size = |headers: &Headers| headers_weight(headers) + headers.len() * ": \r\n".len();
    let (sent, received) = (&exchange.http_request, &exchange.http_response);
    let sent = sent.iter().map(|one| size(&one.headers) + one.body_bytes);
    let received = received
        .iter()
        .map(|one| size(&one.headers) + one.body_bytes);
    sent.chain(received).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn aligning_keeps_every_request_in_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let sides = [(); 2].map(|()| {
                (0..rng.usize(..7))
                    .map(|_| Exchange::overheard(json!({ "method": rng.char('a'..='d') })))
                    .collect::<Vec<_>>()
            });
            let lines = align(&sides[0], &sides[1]);
            assert_eq!(lines[0].len(), lines[1].len());
            for (side, lines) in sides.iter().zip(lines) {
                assert!(lines.into_iter().flatten().eq(0..side.len()));
            }
        }
    }
}
