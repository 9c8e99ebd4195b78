//! A header and its rows, among the titles and totals that people put around them.

use std::collections::HashSet;
use std::path::Path;

use super::{PackedRows, delimited};
use crate::base::{decode_legacy, excerpt, fold, read_bytes};

/// So many lines decide how a table is laid out.
pub(super) const SAMPLE: usize = 1000;

/// A line's number and its cells, less the empty ones at its end. It has at least one.
pub(super) struct TableLine {
    number: u64,
    pub(super) cells: Vec<String>,
}

impl TableLine {
    /// None if the line is blank.
    pub(super) fn new(
        number: u64,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Option<Self> {
        let mut cells: Vec<String> =
            cells.into_iter().map(|cell| cell.as_ref().trim().into()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let blank =
            |cell: &String| cell.chars().all(|c| matches!(c, ',' | ';') || c.is_whitespace());
        (!cells.iter().all(blank)).then_some(Self { number, cells })
    }

    /// One cell alone, or a comment. A column may be named `#` or `#id`.
    fn is_title(&self, next: Option<&Self>) -> bool {
        let first = &self.cells[0];
        let is_narrow = next.is_some_and(|next| next.cells.len() > self.cells.len());
        self.cells.len() == 1 || (first.starts_with('#') && (first.contains(' ') || is_narrow))
    }

    /// The word "Total", and beside it nothing but figures.
    fn is_total(&self) -> bool {
        let mut worded = self.cells.iter().filter(|cell| cell.contains(char::is_alphabetic));
        let label = worded.next().map(|cell| cell.trim_end_matches(':').to_lowercase());
        let is_first = self
            .cells
            .iter()
            .find(|cell| !cell.is_empty())
            .is_some_and(|cell| cell.contains(char::is_alphabetic));
        matches!(label.as_deref(), Some("total" | "totals" | "grand total"))
            && is_first
            && worded.next().is_none()
    }
}

/// Reads the rows of a workbook or a CSV file. Empty rows are skipped, and so are title lines
/// above the header and a total below the rows.
pub(crate) fn read_table(path: &Path) -> Result<PackedRows, String> {
    let unreadable = |error| format!("it cannot be read: {error}");
    let bytes = read_bytes(path).map_err(unreadable)?;
    // A ZIP archive, or the container of the older `.xls`.
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        #[cfg(feature = "workbook")]
        return rows(super::workbook::lines(&bytes)?.into_iter());
        #[cfg(not(feature = "workbook"))]
        return Err(
            "it is a workbook, and this program was built without the feature `workbook`".into()
        );
    }
    let text = decode_legacy(&bytes).map_err(unreadable)?;
    drop(bytes);
    rows(delimited::lines(&text)?)
}

fn rows(mut lines: impl Iterator<Item = TableLine>) -> Result<PackedRows, String> {
    let start: Vec<_> = lines.by_ref().take(SAMPLE).collect();
    let has_columns = start.iter().filter(|line| line.cells.len() > 1).count() > 1;
    let is_title = |index: &usize| has_columns && start[*index].is_title(start.get(index + 1));
    let titles = (0..start.len()).take_while(is_title).count();
    let mut lines = start.into_iter().skip(titles).chain(lines).peekable();

    let header = lines.next().ok_or("it has no header")?.cells;
    let mut seen = HashSet::new();
    if let Some(name) = header.iter().find(|name| !name.is_empty() && !seen.insert(fold(name))) {
        return Err(format!("two columns are named `{}`", excerpt(name)));
    }
    let (width, mut rows) = (header.len(), PackedRows::under(header));
    while let Some(line) = lines.next() {
        if width > 1 && lines.peek().is_none() && rows.len() > 0 && line.is_total() {
            break;
        }
        if line.cells.len() > width {
            return Err(format!(
                "line {} has {} cells and the header has {width}; quote a cell that holds the separator",
                line.number,
                line.cells.len(),
            ));
        }
        rows.push(&serde_json::Value::from(line.cells).to_string());
    }
    Ok(rows)
}
