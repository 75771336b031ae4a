//! A class list's cells, from a text file or an Excel workbook.

use std::io::Cursor;

use anyhow::{Context, Result, anyhow, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use roxmltree::{Document, Node};

use crate::{
    check::exercise_files::read_at_most, commands::grade::submission::open_zip, program::MIB,
};

pub const MAX_ROSTER_BYTES: u64 = 16 * MIB;
const MAX_COLUMNS: usize = 2000;
const MAX_ROWS: usize = 20_000;

pub type Rows = Vec<Vec<String>>;

/// The tables that the file may mean: one for each separator, or for each of a workbook's sheets.
/// With them comes the encoding, if it had to be guessed.
pub fn tables(bytes: &[u8]) -> Result<(Vec<Rows>, Option<&'static Encoding>)> {
    if bytes.starts_with(b"PK\x03\x04") {
        return Ok((sheets(bytes)?, None));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    ensure!(
        !text.contains('\0'),
        "it is not text or an .xlsx workbook\nSave it as CSV UTF-8."
    );
    let is_guessed = encoding.output_encoding() != encoding_rs::UTF_8;
    let tables = [b'\t', b';', b',', b'|'].map(|separator| {
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true);
        let reader = reader.delimiter(separator).from_reader(text.as_bytes());
        let rows = reader.into_records();
        collect(rows.map(|row| Ok(row?.iter().take(MAX_COLUMNS).map(tidy).collect())))
    });
    let tables = tables.into_iter().collect::<Result<_>>()?;
    Ok((tables, is_guessed.then_some(encoding)))
}

fn collect(rows: impl Iterator<Item = Result<Vec<String>>>) -> Result<Rows> {
    let mut kept = Rows::new();
    for row in rows {
        let mut row = row?;
        while row.pop_if(|cell| cell.is_empty()).is_some() {}
        kept.extend((!row.is_empty()).then_some(row));
        ensure!(kept.len() <= MAX_ROWS, "it has more than {MAX_ROWS} rows");
    }
    Ok(kept)
}

/// Without spare spaces, or the `="007"` by which an export keeps a number's zeros.
fn tidy(cell: &str) -> String {
    let cell = cell.trim();
    let quoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"');
    let cell = quoted.and_then(|one| one.strip_suffix('"')).unwrap_or(cell);
    let words: Vec<_> = cell.split_whitespace().take(40).collect();
    words.join(" ").chars().take(200).collect()
}

fn sheets(bytes: &[u8]) -> Result<Vec<Rows>> {
    let mut zip = open_zip(Cursor::new(bytes))?;
    let is_sheet = |name: &&str| name.starts_with("xl/worksheets/") && name.ends_with(".xml");
    let mut names: Vec<_> = zip
        .file_names()
        .filter(is_sheet)
        .map(String::from)
        .collect();
    ensure!(
        !names.is_empty(),
        "it is not an .xlsx workbook\nSave it as CSV UTF-8."
    );
    names.sort_by(|a, b| natord::compare(a, b));
    let mut read = |name: &str| -> Result<Option<String>> {
        let Some(index) = zip.index_for_name(name) else {
            return Ok(None);
        };
        let bytes = read_at_most(zip.by_index(index)?, MAX_ROSTER_BYTES);
        Ok(Some(String::from_utf8(bytes.map_err(|why| anyhow!(why))?)?))
    };
    let mut shared = Vec::new();
    if let Some(xml) = read("xl/sharedStrings.xml")? {
        shared.extend(elements(Document::parse(&xml)?.root(), "si").map(text_of));
    }
    let sheet = |name: &String| {
        let xml = read(name)?.unwrap_or_default();
        let document = Document::parse(&xml)?;
        collect(elements(document.root(), "row").map(|row| cells(row, &shared)))
    };
    names.iter().take(20).map(sheet).collect()
}

fn cells(row: Node, shared: &[String]) -> Result<Vec<String>> {
    let mut cells = Vec::new();
    for cell in elements(row, "c") {
        // Empty cells are left out, so each says where it is, as in `AB12`.
        let letters = cell.attribute("r").unwrap_or_default().bytes();
        let letters = letters.take_while(u8::is_ascii_uppercase).take(3);
        let column = letters.fold(0, |sum, letter| sum * 26 + usize::from(letter - b'A') + 1);
        if column.max(cells.len()) > MAX_COLUMNS {
            break;
        }
        cells.resize(column.saturating_sub(1).max(cells.len()), String::new());
        let value = elements(cell, "v").next().and_then(|value| value.text());
        cells.push(match (cell.attribute("t"), value) {
            (Some("s"), Some(index)) => {
                let text = shared.get(index.parse::<usize>()?);
                text.context("the workbook is damaged")?.clone()
            }
            // A number may be written `1.8151210E7`.
            (None | Some("n"), Some(text)) if let Ok(number) = text.parse::<f64>() => {
                number.to_string()
            }
            (_, Some(text)) => tidy(text),
            (_, None) => text_of(cell),
        });
    }
    Ok(cells)
}

fn elements<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    let all = node.descendants();
    all.filter(move |one| one.tag_name().name() == name)
}

/// Without `rPh`, in which Japanese Excel keeps a name's pronunciation.
fn text_of(node: Node) -> String {
    let is_shown = |text: &Node| {
        text.parent()
            .is_some_and(|up| up.tag_name().name() != "rPh")
    };
    let pieces = elements(node, "t").filter(is_shown);
    tidy(&pieces.filter_map(|text| text.text()).collect::<String>())
}
