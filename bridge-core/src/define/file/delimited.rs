//! CSV files as spreadsheets save them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::table::{SAMPLE, TableLine};

/// The lines of a text whose separator is a comma, a semicolon or a tab.
pub(super) fn lines(text: &str) -> Result<impl Iterator<Item = TableLine>, String> {
    if !quotes_close(text) {
        return Err("a quoted cell is never closed".to_owned());
    }
    let sample = |separator| Vec::from_iter(split(text, separator).take(SAMPLE));
    let separators = [b',', b';', b'\t'].into_iter();
    let separators = separators.filter(|one| *one != b';' || !is_prose(text, &sample(b';')));
    let best = separators.min_by_key(|one| Reverse(regularity(&sample(*one))));
    Ok(split(text, best.unwrap_or(b',')))
}

fn split(text: &str, separator: u8) -> impl Iterator<Item = TableLine> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    let lines = reader.from_reader(text.as_bytes()).into_records().flatten().filter_map(|record| {
        TableLine::new(record.position().map_or(0, csv::Position::line), &record)
    });
    lines.filter(|line| !line.cells[0].starts_with("sep="))
}

/// Whether the semicolons are those of sentences in one column: the first line has none, and they
/// are rare or each has a space after it.
fn is_prose(text: &str, lines: &[TableLine]) -> bool {
    let wide = lines.iter().filter(|line| line.cells.len() > 1).count();
    let is_spaced = || text.split(';').skip(1).all(|after| after.starts_with(' '));
    lines.first().is_some_and(|first| first.cells.len() == 1)
        && (wide * 3 < lines.len() || is_spaced())
}

/// How well a separator fits: how many lines have the commonest width above one, and that width.
fn regularity(lines: &[TableLine]) -> (usize, usize) {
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
