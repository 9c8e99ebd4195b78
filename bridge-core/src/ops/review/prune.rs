//! Deleting old runs, but none that is still needed.

use std::time::Duration;

use serde::Serialize;

use crate::base::{Handle, StoreError, later};
use crate::data::Query;
use crate::ops::Bridge;
use crate::ops::related::Relations;

/// Which runs to let go. With both limits, a run goes only when it is beyond both. The default
/// keeps everything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Retention {
    older_than: Option<Duration>,
    keep: Option<usize>,
    dry_run: bool,
}

impl Retention {
    /// Lets go of runs that started longer ago than this.
    pub fn older_than(self, age: impl Into<Option<Duration>>) -> Self {
        Self { older_than: age.into(), ..self }
    }

    /// Lets go of all but so many of the newest runs.
    pub fn keep(self, newest: impl Into<Option<usize>>) -> Self {
        Self { keep: newest.into(), ..self }
    }

    /// Only counts, and deletes nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }
}

/// What pruning did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The runs that went.
    pub removed: Vec<Handle>,
    /// How many were beyond the limits, but are open, hold a lease or stand behind an open finding.
    pub spared: u64,
}

impl Bridge {
    /// Deletes the runs that are beyond the limits. It keeps open runs, runs that hold a lease,
    /// and the runs behind open findings. A scenario's parts and a finding's witness stay with their run.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn prune(&self, retention: Retention) -> Result<Pruned, StoreError> {
        let Retention { older_than, keep, dry_run } = retention;
        let (now, mut pruned, mut newer) = (self.now(), Pruned::default(), 0);
        let (mut beyond, mut kept, mut relations) = (Vec::new(), Vec::new(), Relations::default());
        self.each_run(&Query::default(), |run| {
            newer += 1;
            relations.add(&run);
            let old = older_than.is_none_or(|age| later(run.opened_at, age) < now);
            if (older_than.is_some() || keep.is_some())
                && old
                && keep.is_none_or(|keep| newer > keep)
            {
                beyond.push(run.handle);
                kept.extend(run.outcome.is_none().then_some(run.handle));
            } else {
                kept.push(run.handle);
            }
        })
        .await?;
        // Read afterwards, so that a run which closed in the meantime is seen with its finding.
        let findings = self.journal(&Query::default()).await?.into_iter();
        let behind_findings = findings.filter(|one| one.status.is_open()).flat_map(|one| one.runs);
        let holding = self.store().markers().await?.into_iter().map(|marker| marker.run);
        kept.extend(behind_findings.chain(holding));
        let needed = relations.extend(kept);
        for run in beyond {
            if !needed.contains(&run) {
                pruned.removed.push(run);
            } else {
                pruned.spared += 1;
            }
        }
        for runs in pruned.removed.chunks(500).filter(|_| !dry_run) {
            // Pictures go first, since nothing would lead to them afterwards.
            for run in runs {
                self.services.album(*run).remove().await?;
            }
            self.store().remove(runs).await?;
        }
        Ok(pruned)
    }
}
