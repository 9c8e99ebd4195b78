//! CSV files as spreadsheets save them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use crate::base::{decode_legacy, excerpt, fold, read_bytes};

/// So many lines decide what the separator is.
const SAMPLE: usize = 1000;

/// A line's number and its cells, less the empty ones at its end.
struct Line {
    number: u64,
    cells: Vec<String>,
}

/// Reads rows of text under a header. The separator is a comma, a semicolon or a tab. Empty rows
/// are skipped, and so are title lines above the header.
pub(crate) fn read_table(path: &Path) -> Result<Vec<Map<String, Value>>, String> {
    let text = read_bytes(path)
        .and_then(|bytes| decode_legacy(&bytes))
        .map_err(|error| format!("it cannot be read: {error}"))?;
    if !quotes_close(&text) {
        return Err("a quoted cell is never closed".to_owned());
    }
    let sample = |separator| Vec::from_iter(split(&text, separator).take(SAMPLE));
    let best = [b',', b';', b'\t'].into_iter().min_by_key(|one| Reverse(regularity(&sample(*one))));
    let separator = best.unwrap_or(b',');
    let has_columns = sample(separator).iter().filter(|line| line.cells.len() > 1).count() > 1;
    let mut lines = split(&text, separator).peekable();
    let is_title = |line: &Line| line.cells.len() == 1 || line.cells[0].starts_with('#');
    while lines.next_if(|line| has_columns && is_title(line)).is_some() {}
    let header = lines.next().ok_or("it has no header")?.cells;
    for (index, name) in header.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if header[..index].iter().any(|earlier| fold(earlier) == fold(name)) {
            return Err(format!("two columns are named `{}`", excerpt(name)));
        }
    }
    lines.map(|line| row(&header, line)).collect()
}

fn row(header: &[String], line: Line) -> Result<Map<String, Value>, String> {
    let Line { number, cells } = line;
    if cells.len() > header.len() {
        return Err(format!(
            "line {number} has {} cells and the header has {}; quote a cell that holds the separator",
            cells.len(),
            header.len()
        ));
    }
    let cells = cells.into_iter().chain(std::iter::repeat(String::new())).map(Value::from);
    Ok(header.iter().cloned().zip(cells).filter(|(name, _)| !name.is_empty()).collect())
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let lines = reader.from_reader(text.as_bytes()).into_records().flatten().map(|record| {
        let mut cells: Vec<String> = record.iter().map(str::to_owned).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Line { number: record.position().map_or(0, csv::Position::line), cells }
    });
    let blank = |cell: &String| cell.chars().all(|c| matches!(c, ',' | ';') || c.is_whitespace());
    lines.filter(move |line| !line.cells.iter().all(blank) && !line.cells[0].starts_with("sep="))
}

/// How well a separator fits: how many lines have the commonest width above one, and that width.
fn regularity(lines: &[Line]) -> (usize, usize) {
    let mut widths = BTreeMap::new();
    for line in lines.iter().filter(|line| line.cells.len() > 1) {
        *widths.entry(line.cells.len()).or_insert(0) += 1;
    }
    widths.into_iter().map(|(width, lines)| (lines, width)).max().unwrap_or_default()
}

/// The reader would take the rest of the file as one cell, and lose its rows in silence.
fn quotes_close(text: &str) -> bool {
    let (mut open, mut before) = (false, '\n');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c == '"' {
            open = if open {
                chars.next_if_eq(&'"').is_some()
            } else {
                matches!(before, '\n' | ',' | ';' | '\t')
            };
        }
        before = c;
    }
    !open
}
