//! JSON Lines: a whole record on each line.

use std::io::{self, Write};

use bridge_core::Bridge;
use bridge_core::store::Query;
use serde::Serialize;

use super::Error;
use super::cursor::Cursor;

/// Writes the record of each run that matches on a line, as `bridge show --json` prints it.
///
/// # Errors
/// The store's, or the writer's.
pub async fn jsonl(mut out: impl Write, bridge: &Bridge, query: &Query) -> Result<(), Error> {
    let mut runs = Cursor::new(bridge, query);
    while let Some((_, record)) = runs.record().await? {
        write_line(&mut out, &record)?;
    }
    Ok(out.flush()?)
}

pub(super) fn write_line(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut out, value)?;
    out.write_all(b"\n")
}
