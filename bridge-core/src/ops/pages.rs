//! Reading the history page by page, while runs are added and pruned.

use super::Bridge;
use crate::base::{Handle, StoreError};
use crate::data::{Query, Summary};

const PAGE: usize = 1000;

/// The runs that match a query, newest first, with one page of them in memory.
#[derive(Debug)]
#[must_use]
pub struct Pages {
    bridge: Bridge,
    query: Query,
    /// The runs read so far. The next page starts after the last one that is still there.
    read: Vec<Handle>,
}

impl Bridge {
    /// Pages through the runs that match. Runs that are pruned meanwhile are no error.
    pub fn pages(&self, query: &Query) -> Pages {
        Pages { bridge: self.clone(), query: query.clone(), read: Vec::new() }
    }
}

impl Pages {
    /// The next page, which is empty at the end.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn next(&mut self) -> Result<Vec<Summary>, StoreError> {
        let mut query = self.query.clone().limit(self.query.limit.unwrap_or(PAGE).min(PAGE));
        loop {
            query.before = self.read.last().copied().or(self.query.before);
            match self.bridge.runs(&query).await {
                Err(StoreError::Unknown(_)) if self.read.pop().is_some() => {}
                Err(error) => return Err(error),
                Ok(page) => {
                    self.read.extend(page.iter().map(|run| run.handle));
                    self.query.limit = self.query.limit.map(|left| left.saturating_sub(page.len()));
                    return Ok(page);
                }
            }
        }
    }
}
