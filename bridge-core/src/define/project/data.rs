//! The rows that a job's errands are made from.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::base::read_text;
use crate::data::Question;
use crate::define::read_table;

/// One row of a job's data.
pub type Row = Map<String, Value>;

/// The rows that a job runs for.
#[derive(Debug, Clone)]
#[must_use]
pub struct Data {
    pub(crate) source: Source,
    pub(crate) sample: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Rows(Arc<[Row]>),
    Oracle(Question),
}

impl Data {
    /// These rows.
    pub fn rows(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { source: Source::Rows(rows.into_iter().collect()), sample: None }
    }

    /// The items of the oracle's answer, asked for the job's first actor when a batch starts. An
    /// item that is not a table is the row's `value`.
    pub fn oracle(question: Question) -> Self {
        Self { source: Source::Oracle(question), sample: None }
    }

    /// The rows of a `.jsonl` file, or else of a CSV file with a header.
    ///
    /// # Errors
    /// If the file cannot be read, or a line makes no sense.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, String> {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let rows = if ["jsonl", "ndjson", "json"].iter().any(|json| extension == *json) {
            read_text(path).map_err(|error| error.to_string()).and_then(|text| json_rows(&text))
        } else {
            read_table(path)
        };
        rows.map(Self::rows).map_err(|problem| format!("{}: {problem}", path.display()))
    }

    /// Takes only so many rows, chosen by the batch's seed.
    pub fn sample(self, count: usize) -> Self {
        Self { sample: Some(count), ..self }
    }

    /// The sample of these rows, in their own order.
    pub(crate) fn choose(&self, rows: Arc<[Row]>, seed: u64) -> Arc<[Row]> {
        let Some(count) = self.sample.filter(|count| *count < rows.len()) else { return rows };
        let mut chosen = fastrand::Rng::with_seed(seed).choose_multiple(0..rows.len(), count);
        chosen.sort_unstable();
        chosen.into_iter().map(|index| rows[index].clone()).collect()
    }
}

fn json_rows(text: &str) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        let items = match value.map_err(|error| format!("it is not JSON Lines: {error}"))? {
            Value::Array(items) => items,
            one => vec![one],
        };
        for item in items {
            let Value::Object(row) = item else {
                return Err(format!("row {} is not a JSON object", rows.len() + 1));
            };
            rows.push(row);
        }
    }
    Ok(rows)
}
