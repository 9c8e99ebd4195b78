//! Putting a lease's ending on its run's record, where the run and several sweeps may all write.

use super::Services;
use crate::base::{Handle, StoreError};
use crate::data::{Entry, Return};

impl Services {
    pub(crate) async fn note_return(&self, run: Handle, ended: &Return) -> Result<(), StoreError> {
        let mut next = Some(run);
        while let Some(run) = next {
            match self.annotate(run, &[Entry::Lease(ended.clone())]).await {
                // A probe has no record.
                Err(StoreError::Unknown(_)) => break,
                other => other?,
            }
            // A scenario's record also shows what its parts hold.
            next = self.store.summary(run).await?.part_of;
        }
        Ok(())
    }

    /// Notes an ending that its run may have failed to.
    pub(crate) async fn note_return_once(
        &self,
        run: Handle,
        ended: &Return,
    ) -> Result<(), StoreError> {
        if self.noted_returns(run, &ended.key).await?.contains(ended) {
            return Ok(());
        }
        self.note_return(run, ended).await
    }

    /// Notes once that a lease is held, and returns how it stands. Someone else may have given it
    /// back meanwhile, and then that must stay the last word.
    pub(crate) async fn note_held(&self, run: Handle, held: Return) -> Result<Return, StoreError> {
        let mut noted = self.noted_returns(run, &held.key).await?;
        if noted.is_empty() {
            self.note_return(run, &held).await?;
            noted = self.noted_returns(run, &held.key).await?;
        }
        let Some(ended) = noted.iter().rfind(|one| !one.is_held()) else { return Ok(held) };
        if noted.last() != Some(ended) {
            self.note_return(run, ended).await?;
        }
        Ok(ended.clone())
    }

    async fn noted_returns(&self, run: Handle, key: &str) -> Result<Vec<Return>, StoreError> {
        let entries = match self.store.entries(run).await {
            Err(StoreError::Unknown(_)) => Vec::new(),
            entries => entries?,
        };
        let of_this_lease = |entry| match entry {
            Entry::Lease(ended) if ended.key == key => Some(ended),
            _ => None,
        };
        Ok(entries.into_iter().filter_map(of_this_lease).collect())
    }
}
