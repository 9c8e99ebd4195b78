//! Reading the history run by run, with one page of it in memory.

use bridge_core::store::{Pages, Query, StoreError};
use bridge_core::{Bridge, Record, Summary};

pub(super) struct Cursor<'a> {
    bridge: &'a Bridge,
    pages: Pages,
    page: std::vec::IntoIter<Summary>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(bridge: &'a Bridge, query: &Query) -> Self {
        Self { bridge, pages: bridge.pages(query), page: Vec::new().into_iter() }
    }

    pub(super) async fn summary(&mut self) -> Result<Option<Summary>, StoreError> {
        if self.page.len() == 0 {
            self.page = self.pages.next().await?.into_iter();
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
