//! The rows of one answer, within bounds.

use std::collections::HashSet;

use bridge_core::{Ceiling, Fault, excerpt};
use serde_json::Value;

/// Too much is an error and never a shorter list, which a check would take for the truth.
pub(super) struct Rows {
    rows: Vec<Value>,
    most: usize,
    bytes: usize,
}

impl Rows {
    /// No rows yet, of columns that can be the keys of an object.
    pub(super) fn new<'a>(
        columns: impl IntoIterator<Item = &'a str>,
        most: usize,
    ) -> Result<Self, Fault> {
        let mut seen = HashSet::new();
        if let Some(name) = columns.into_iter().find(|name| !seen.insert(*name)) {
            let name = excerpt(name);
            return Err(Fault::ours(format!("two columns are named `{name}`; rename one with AS")));
        }
        if seen.is_empty() {
            return Err(not_a_query());
        }
        Ok(Self { rows: Vec::new(), most, bytes: 0 })
    }

    /// Accounts for data, before it is copied.
    pub(super) fn weigh(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > Ceiling::REPLY.get() {
            let most = Ceiling::REPLY;
            return Err(Fault::ours(format!("the rows are larger than {most}; select less")));
        }
        Ok(())
    }

    pub(super) fn push(&mut self, row: Value) -> Result<(), Fault> {
        if self.rows.len() == self.most {
            return Err(Fault::ours(format!(
                "there are more than {} rows; narrow the query or raise `max_rows`",
                self.most
            )));
        }
        self.rows.push(row);
        Ok(())
    }

    pub(super) fn into_value(self) -> Value {
        self.rows.into()
    }
}

pub(super) fn not_a_query() -> Fault {
    Fault::ours("an oracle only reads; write a SELECT")
}

pub(super) fn mismatch(places: usize, values: usize) -> Fault {
    Fault::ours(format!("the query's parameters number {places}, but `bind` gives {values}"))
}
