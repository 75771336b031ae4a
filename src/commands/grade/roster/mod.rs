//! The class list, as an LMS or a spreadsheet saves it.

mod columns;
mod matching;
mod sheet;

use std::{cmp::Reverse, fs::File, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexSet;

pub use self::matching::{Enrolment, Place, places};
use self::{
    columns::ColumnKind,
    sheet::{MAX_ROSTER_BYTES, Rows},
};
use super::words::{folded, is_number};
use crate::check::exercise_files::read_at_most;

/// A title and some notes may come before the header.
const MAX_ROWS_ABOVE: usize = 20;
/// Canvas's gradebook has the first three, and the others end a spreadsheet.
const NOT_PEOPLE: &str = "points possible, student test, test student, total, totals, grand total, \
    total students, average, class average, overall average, count, 合计, 合計, 平均";

#[derive(Debug, Default)]
pub struct Roster {
    /// Of the columns that say who someone is, besides the name.
    pub id_titles: Vec<String>,
    pub students: Vec<Student>,
    pub guessed_encoding: Option<&'static str>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Student {
    pub name: String,
    /// In the order of the titles.
    pub ids: Vec<String>,
}

impl Roster {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let bytes = read_at_most(File::open(path)?, MAX_ROSTER_BYTES);
            Self::parse(&bytes.map_err(|why| anyhow!(why))?)
        };
        read().with_context(|| format!("cannot read the roster {}", path.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let (tables, encoding) = sheet::tables(bytes)?;
        let mut headers = Vec::new();
        for rows in &tables {
            for (place, row) in rows.iter().enumerate().take(MAX_ROWS_ABOVE) {
                let kinds: Vec<_> = row.iter().map(|title| ColumnKind::of(title)).collect();
                headers.push((kinds, &rows[place..]));
            }
        }
        let known = |kinds: &[Option<ColumnKind>]| kinds.iter().flatten().count();
        let best = headers.into_iter().filter(|(kinds, _)| known(kinds) > 0);
        let best = best.min_by_key(|(kinds, _)| Reverse(known(kinds)));
        let mut roster = match best {
            Some((kinds, rows)) => Self::of_table(&kinds, &rows[0], &rows[1..]),
            None => Self::of_names(&tables)?,
        };
        ensure!(!roster.students.is_empty(), "there is nobody in it");
        roster.guessed_encoding = encoding.map(|encoding| encoding.name());
        Ok(roster)
    }

    fn of_table(kinds: &[Option<ColumnKind>], header: &[String], rows: &[Vec<String>]) -> Self {
        let cells = |row: &[String], kind| -> Vec<String> {
            let columns = (0..kinds.len()).filter(|column| kinds[*column] == Some(kind));
            let cells = columns.map(|column| row.get(column).cloned());
            cells.map(Option::unwrap_or_default).collect()
        };
        let student = |row: &Vec<String>| {
            let filled = |cells: Vec<String>| cells.into_iter().find(|cell| !cell.is_empty());
            let [first, whole, last] = [
                ColumnKind::FirstName,
                ColumnKind::Name,
                ColumnKind::LastName,
            ]
            .map(|kind| filled(cells(row, kind)));
            let ids = Vec::from_iter(cells(row, ColumnKind::Id).iter().map(|id| whole_number(id)));
            let name = match (first, whole, last) {
                (Some(first), _, Some(last)) => full_name(&first, &last),
                // Beside only one of the two, `Name` is the other.
                (Some(first), Some(last), _) if !last.contains(&first) => full_name(&first, &last),
                (_, Some(first), Some(last)) if !first.contains(&last) => full_name(&first, &last),
                (first, whole, last) => whole.or(last).or(first).or(filled(ids.clone()))?,
            };
            let letters = folded(&name.replace(|c: char| c.is_ascii_digit(), ""));
            let is_person =
                row != header && NOT_PEOPLE.split(',').all(|one| folded(one) != letters);
            (is_person && !folded(&name).is_empty()).then_some(Student { name, ids })
        };
        let students: IndexSet<_> = rows.iter().filter_map(student).collect();
        Self {
            id_titles: cells(header, ColumnKind::Id),
            students: students.into_iter().collect(),
            guessed_encoding: None,
        }
    }

    /// With no header, only a single column is plain enough.
    fn of_names(tables: &[Rows]) -> Result<Self> {
        if let Some(row) = tables.iter().flatten().find(|row| row.len() > 1) {
            bail!(
                "no column has a title that says what is in it, as in the row `{}`\n\
                 Put a header above the list, with any of: Name, First name, Last name, ID, Username, Email.",
                row.join(", ")
            );
        }
        let rows = tables.first().map_or(&[][..], Vec::as_slice);
        Ok(Self::of_table(&[Some(ColumnKind::Name)], &[], rows))
    }
}

/// A spreadsheet may write the id 1815 as `1815.0`.
fn whole_number(id: &str) -> String {
    let parts = id.split_once(['.', ',']);
    let whole = parts.filter(|(whole, rest)| is_number(whole) && ["0", "00"].contains(rest));
    whole.map_or(id, |(whole, _)| whole).to_owned()
}

/// Chinese, Japanese and Korean put the family name first.
fn full_name(first: &str, last: &str) -> String {
    let is_east_asian = |c: char| matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    if first.chars().chain(last.chars()).all(is_east_asian) {
        format!("{last}{first}")
    } else {
        format!("{first} {last}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn read(bytes: impl AsRef<[u8]>) -> String {
        let roster = Roster::parse(bytes.as_ref()).unwrap();
        let row = |one: &Student| format!("{} [{}]", one.name, one.ids.join(" "));
        let rows: Vec<_> = roster.students.iter().map(row).collect();
        rows.join("; ")
    }

    #[test]
    fn one_list_is_the_same_however_it_was_saved() {
        let plain = "Name,ID\nJosé Núñez,007\nZoë Müller,12\n";
        let utf16 = format!("\u{feff}{}", plain.replace(',', "\t"));
        let saved: [Vec<u8>; 9] = [
            (plain.replace("12", "12.0") + "Total: 2,19").into(),
            plain.into(),
            format!("\u{feff}{}", plain.replace('\n', "\r\n")).into(),
            format!("sep=;\n{}", plain.replace(',', ";")).into(),
            format!("Students\nSpring 2027, section 2\n,\n{plain},\n{plain}").into(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding_rs::WINDOWS_1252.encode(plain).0.into(),
            "Grade, STUDENT ID , surname,First_Name\r9,=\"007\",Núñez,José\r,12, Müller ,Zoë"
                .into(),
            "Name;Vorname;Matrikelnummer\nNúñez;José;007\nMüller;Zoë;12".into(),
        ];
        for bytes in saved {
            assert_eq!(read(bytes), "José Núñez [007]; Zoë Müller [12]");
        }
    }

    #[test]
    fn each_lms_has_its_own_columns() {
        let canvas = "Student,ID,SIS Login ID,Section,Quiz (7)\n,,,,Manual Posting\n    Points Possible,,,,10\n\
            \"Lovelace, Ada\",1815,ada,A,9\n\"Student, Test\",99,f00,A,\n";
        assert_eq!(read(canvas), "Lovelace, Ada [1815 ada]");
        let classroom = "identifier,github_username,github_id,name\ns1815,ada-l,42,\n";
        assert_eq!(read(classroom), "s1815 [s1815 ada-l]");
        let chinese = "学号,姓,名,班级\n2027001,王,小明,一班\n2027002,李,华,二班\n";
        let saved = encoding_rs::GBK.encode(chinese).0;
        assert_eq!(read(saved), "王小明 [2027001]; 李华 [2027002]");
        assert_eq!(read("Name\nLovelace, Ada\n"), "Lovelace, Ada []");
        assert_eq!(read("ada\n\nbo\n"), "ada []; bo []");
    }

    #[test]
    fn what_cannot_be_read_is_refused_with_its_cause() {
        for (bytes, cause) in [
            (&b"Ada,1815\nBo,7\n"[..], "no column has a title"),
            (b"Name,ID\n,\n", "nobody"),
            (b"\xd0\xcf\x11\xe0\0\0", "Save it as CSV"),
        ] {
            let error = Roster::parse(bytes).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
