//! Reading the history run by run, with one page of it in memory.

use bridge_core::store::{Query, StoreError};
use bridge_core::{Bridge, Record, Summary};

const PAGE: usize = 500;

pub(super) struct Cursor<'a> {
    bridge: &'a Bridge,
    /// Its `before` and `limit` move on as pages are read.
    rest: Query,
    page: std::vec::IntoIter<Summary>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(bridge: &'a Bridge, query: &Query) -> Self {
        Self { bridge, rest: query.clone(), page: Vec::new().into_iter() }
    }

    pub(super) async fn summary(&mut self) -> Result<Option<Summary>, StoreError> {
        let wanted = self.rest.limit.map_or(PAGE, |left| left.min(PAGE));
        if self.page.len() == 0 && wanted > 0 {
            let page = self.bridge.runs(&self.rest.clone().limit(wanted)).await?;
            self.rest.before = page.last().map(|run| run.handle).or(self.rest.before);
            self.rest.limit = self.rest.limit.map(|left| left.saturating_sub(page.len()));
            self.page = page.into_iter();
        }
        Ok(self.page.next())
    }

    pub(super) async fn record(&mut self) -> Result<Option<(Summary, Record)>, StoreError> {
        while let Some(summary) = self.summary().await? {
            match self.bridge.record(summary.handle).await {
                // It was pruned after its page was read.
                Err(StoreError::Unknown(_)) => {}
                record => return Ok(Some((summary, record?))),
            }
        }
        Ok(None)
    }
}
