//! The rows that a job's errands are made from.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use crate::base::read_text;
use crate::data::Question;
use crate::define::{PackedRows, read_table};

/// One row of a job's data.
pub type Row = Map<String, Value>;

/// The rows that a job runs for.
#[derive(Debug, Clone)]
#[must_use]
pub struct Data {
    pub(crate) source: Source,
    pub(crate) sample: Option<usize>,
}

/// A larger file is read only once its own job is defined.
const MOST_READ_AT_ONCE: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub(crate) enum Source {
    Rows(Rows),
    Deferred(PathBuf, Arc<OnceLock<Result<Rows, String>>>),
    Oracle(Question),
}

/// Rows that are known. Cheap to clone.
#[derive(Debug, Clone)]
pub(crate) enum Rows {
    Listed(Arc<[Row]>),
    Packed(Arc<PackedRows>),
}

impl Rows {
    fn read(path: &Path) -> Result<Self, String> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let rows = if ["jsonl", "ndjson", "json"].iter().any(|json| extension == *json) {
            let text = read_text(path).map_err(|error| error.to_string());
            text.and_then(|text| PackedRows::from_json(&text))
        } else {
            read_table(path)
        };
        let rows = rows.map_err(|problem| format!("{}: {problem}", path.display()))?;
        Ok(Self::Packed(Arc::new(rows)))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Listed(rows) => rows.len(),
            Self::Packed(rows) => rows.len(),
        }
    }

    pub(crate) fn row(&self, index: usize) -> Row {
        match self {
            Self::Listed(rows) => rows[index].clone(),
            Self::Packed(rows) => rows.row(index),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Row> {
        (0..self.len()).map(|index| self.row(index))
    }
}

impl Data {
    /// These rows.
    pub fn rows(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { source: Source::Rows(Rows::Listed(rows.into_iter().collect())), sample: None }
    }

    /// The items of the oracle's answer, asked for the job's first actor when a batch starts. An
    /// item that is not a table is the row's `value`.
    pub fn oracle(question: Question) -> Self {
        Self { source: Source::Oracle(question), sample: None }
    }

    /// The rows of a `.jsonl` file, or else of a CSV file or a workbook with a header. Workbooks
    /// need the feature `workbook`.
    ///
    /// # Errors
    /// If the file cannot be read, or a line makes no sense.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, String> {
        Ok(Self { source: Source::Rows(Rows::read(path.as_ref())?), sample: None })
    }

    /// As [`load`](Self::load), but a large file costs the project's other jobs nothing.
    pub(crate) fn load_or_defer(path: PathBuf) -> Result<Self, String> {
        if path.metadata().is_ok_and(|file| file.len() > MOST_READ_AT_ONCE) {
            return Ok(Self { source: Source::Deferred(path, Arc::default()), sample: None });
        }
        Self::load(path)
    }

    /// Its rows, unless they are an oracle's.
    pub(crate) fn known_rows(&self) -> Result<Option<Rows>, String> {
        match &self.source {
            Source::Rows(rows) => Ok(Some(rows.clone())),
            Source::Deferred(path, rows) => rows.get_or_init(|| Rows::read(path)).clone().map(Some),
            Source::Oracle(_) => Ok(None),
        }
    }

    /// Takes only so many rows, chosen by the batch's seed.
    pub fn sample(self, count: usize) -> Self {
        Self { sample: Some(count), ..self }
    }

    /// The sample of these rows, in their own order.
    pub(crate) fn choose(&self, rows: Rows, seed: u64) -> Rows {
        let Some(count) = self.sample.filter(|count| *count < rows.len()) else { return rows };
        let mut chosen = fastrand::Rng::with_seed(seed).choose_multiple(0..rows.len(), count);
        chosen.sort_unstable();
        Rows::Listed(chosen.into_iter().map(|index| rows.row(index)).collect())
    }
}
