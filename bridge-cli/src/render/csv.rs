//! CSV: a row for each run, safe to open in a spreadsheet.

use std::io::{self, Write};

use bridge_core::store::Query;
use bridge_core::{Bridge, Summary, json, printable};

use super::Error;
use super::cursor::Cursor;

type Column = (&'static str, fn(&Summary) -> Option<String>);

/// People's formulas refer to columns by position, so new ones go at the end.
const COLUMNS: &[Column] = &[
    ("handle", |run| some(run.handle)),
    ("project", |run| some(&run.project)),
    ("job", |run| some(&run.job)),
    ("actor", |run| some(&run.actor)),
    ("outcome", |run| some(run.outcome?)),
    ("verdict", |run| run.verdict.map(|verdict| format!("{verdict:?}"))),
    ("reason", |run| run.reason.clone()),
    ("opened_at", |run| some(run.opened_at)),
    ("duration_ms", |run| some(run.closed_at?.duration_since(run.opened_at).as_millis().max(0))),
    ("turns", |run| some(run.turns)),
    ("slowest_answer_ms", |run| some(run.latencies_ms.iter().max()?)),
    ("input_tokens", |run| some(run.usage.input_tokens)),
    ("output_tokens", |run| some(run.usage.output_tokens)),
    ("cost", |run| some(run.usage.cost?)),
    ("score", |run| some(run.score()?)),
    ("finding", |run| some(&run.finding.as_ref()?.key)),
    ("diagnosis", |run| some(run.finding.as_ref()?.diagnosis)),
    ("finding_title", |run| some(&run.finding.as_ref()?.title)),
    ("leases_held", |run| some(run.leases_held.len())),
    ("seed", |run| some(run.seed)),
    ("replay_of", |run| some(run.replay_of?)),
    ("labels", |run| some(json!(run.labels))),
    ("part_of", |run| some(run.part_of?)),
    ("findings", |run| some(run.findings().count())),
    ("expected", |run| run.finding.as_ref()?.expected.clone()),
    ("got", |run| run.finding.as_ref()?.got.clone()),
];

/// Writes a header, and a row for each run that matches. A cell that a spreadsheet would take for
/// a formula starts with an apostrophe.
///
/// # Errors
/// The store's, or the writer's.
pub async fn csv(out: impl Write, bridge: &Bridge, query: &Query) -> Result<(), Error> {
    // Unquoted, a `;` would start a new cell wherever that is the spreadsheet's separator.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(out);
    writer.write_record(COLUMNS.iter().map(|(name, _)| name)).map_err(cause)?;
    let mut runs = Cursor::new(bridge, query);
    while let Some(run) = runs.summary().await? {
        let cells = COLUMNS.iter().map(|(_, read)| inert(&read(&run).unwrap_or_default()));
        writer.write_record(cells).map_err(cause)?;
    }
    Ok(writer.flush()?)
}

fn some(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn inert(text: &str) -> String {
    let text = printable(text);
    let is_formula = text.starts_with(['\t', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text.into_owned() }
}

/// Keeps the kind of an I/O error, which the crate's own conversion loses.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
