//! The rows of a file, in little more memory than the file takes.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// Each row as JSON, one after the other. As maps they would take thirty times the room.
#[derive(Debug, Default)]
pub(crate) struct PackedRows {
    /// With a header, a row is the list of its cells; without one, an object.
    header: Option<Vec<String>>,
    text: String,
    ends: Vec<usize>,
}

impl PackedRows {
    pub(super) fn under(header: Vec<String>) -> Self {
        Self { header: Some(header), ..Self::default() }
    }

    /// Reads JSON Lines, or a list of objects.
    pub(crate) fn from_json(text: &str) -> Result<Self, String> {
        let invalid = |error| format!("it is not JSON Lines: {error}");
        let mut rows = Self::default();
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let value = value.map_err(invalid)?;
            for item in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
                if serde_json::from_str::<Map<_, _>>(item.get()).is_err() {
                    return Err(format!("row {} is not a JSON object", rows.len() + 1));
                }
                rows.push(item.get());
            }
        }
        Ok(rows)
    }

    pub(super) fn push(&mut self, json: &str) {
        self.text += json;
        self.ends.push(self.text.len());
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn row(&self, index: usize) -> Map<String, Value> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        // It was parsed or written as JSON when it was added, so it parses.
        let json = &self.text[start..self.ends[index]];
        let Some(header) = &self.header else {
            return serde_json::from_str(json).unwrap_or_default();
        };
        let cells: Vec<Value> = serde_json::from_str(json).unwrap_or_default();
        let cells = cells.into_iter().chain(std::iter::repeat_with(|| "".into()));
        header.iter().cloned().zip(cells).filter(|(name, _)| !name.is_empty()).collect()
    }
}
