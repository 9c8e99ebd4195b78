//! A batch as it is worked through.

use std::collections::{HashSet, VecDeque};

use futures::StreamExt as _;
use futures::future::join_all;
use futures::stream::FuturesUnordered;

use super::{Batch, Stage};
use crate::base::{Handle, StoreError};
use crate::data::Summary;
use crate::driver::{Accepted, Running};
use crate::ops::Bridge;

/// So many records are opened together, which a store can do in one commit.
const OPENED_TOGETHER: usize = 256;

/// The runs of a [`Batch`]. They start, in order, while [`next`](Self::next) is awaited.
///
/// If it is dropped, the runs in flight go on and no more start.
#[derive(Debug)]
#[must_use = "runs start only while `next` is awaited"]
pub struct Queue {
    bridge: Bridge,
    batch: Batch,
    stages: Vec<Stage>,
    /// The stage and the number of the next run to accept.
    cursor: (usize, usize),
    /// The handles of each stage that another follows.
    handles: Vec<Option<Vec<Handle>>>,
    /// Runs that are accepted and not started, each with the run that it follows.
    waiting: VecDeque<(Accepted, Option<Handle>)>,
    running: FuturesUnordered<Running>,
    unfinished: HashSet<Handle>,
    failure: Option<StoreError>,
}

impl Bridge {
    /// Lines up the runs of a batch. For a job whose data is the oracle's, it asks the oracle.
    ///
    /// ```
    /// # async fn all(bridge: bridge_core::Bridge, project: bridge_core::Project)
    /// # -> Result<(), Box<dyn std::error::Error>> {
    /// let batch = bridge_core::Batch::new(project.plans(["ask-terms"])?).repeat(20).parallelism(4);
    /// let mut queue = bridge.queue(batch).await;
    /// while let Some(run) = queue.next().await {
    ///     println!("{:?}", run?.outcome);
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn queue(&self, batch: Batch) -> Queue {
        let stages = batch.stages(self).await;
        let is_followed = |index| stages.iter().any(|stage| stage.leader == Some(index));
        Queue {
            bridge: self.clone(),
            handles: (0..stages.len()).map(|index| is_followed(index).then(Vec::new)).collect(),
            batch,
            stages,
            cursor: (0, 0),
            waiting: VecDeque::new(),
            running: FuturesUnordered::new(),
            unfinished: HashSet::new(),
            failure: None,
        }
    }
}

impl Queue {
    /// How many runs the batch has in all.
    pub fn total(&self) -> usize {
        self.stages.iter().fold(0, |total, stage| total.saturating_add(stage.len))
    }

    /// Opens the record of every run now, so that all handles are known before any run starts.
    ///
    /// # Errors
    /// If a record cannot be opened.
    pub async fn accept_all(&mut self) -> Result<Vec<Summary>, StoreError> {
        while self.accept(OPENED_TOGETHER).await {}
        let opened = || self.waiting.iter().map(|(run, _)| run.summary().clone()).collect();
        self.failure.clone().map_or_else(|| Ok(opened()), Err)
    }

    /// The next run to end, or `None` when all have.
    ///
    /// If a record cannot be opened, no more runs start, and the error comes after those in flight.
    pub async fn next(&mut self) -> Option<Result<Summary, StoreError>> {
        while self.running.len() < self.batch.parallelism {
            let room = self.batch.parallelism - self.running.len();
            if self.waiting.is_empty() && !self.accept(room.min(OPENED_TOGETHER)).await {
                break;
            }
            let is_free = |(_, after): &mut (_, Option<Handle>)| {
                after.is_none_or(|leader| !self.unfinished.contains(&leader))
            };
            let Some((run, _)) = self.waiting.pop_front_if(is_free) else { break };
            self.unfinished.insert(run.handle());
            self.running.push(run.spawn());
            if !self.batch.slots.is_empty() {
                // It joins the line for a place before the next one does.
                tokio::task::yield_now().await;
            }
        }
        match self.running.next().await {
            Some(run) => {
                self.unfinished.remove(&run.handle);
                Some(Ok(run))
            }
            None => {
                self.cursor = (self.stages.len(), 0);
                self.failure.take().map(Err)
            }
        }
    }

    /// Waits for all its runs.
    ///
    /// # Errors
    /// If a record could not be opened.
    pub async fn finish(mut self) -> Result<Vec<Summary>, StoreError> {
        let mut runs = Vec::new();
        while let Some(run) = self.next().await {
            runs.push(run?);
        }
        Ok(runs)
    }

    pub(super) fn is_done(&self) -> bool {
        let (stage, number) = self.cursor;
        let accepted: usize = self.stages[..stage].iter().map(|stage| stage.len).sum();
        accepted + number >= self.total() && self.waiting.is_empty() && self.running.is_empty()
    }

    /// Accepts up to `most` runs of one stage, and says whether there were any.
    async fn accept(&mut self, most: usize) -> bool {
        while self.stages.get(self.cursor.0).is_some_and(|stage| self.cursor.1 == stage.len) {
            self.cursor = (self.cursor.0 + 1, 0);
        }
        let (index, first) = self.cursor;
        let stopped = self.failure.is_some() || self.bridge.is_interrupted();
        let Some(stage) = self.stages.get(index).filter(|_| !stopped) else { return false };
        let leaders = stage.leader.and_then(|leader| self.handles[leader].as_ref());
        let accepting = (first..stage.len.min(first.saturating_add(most))).map(|number| {
            let mut order = self.batch.order(stage, number);
            let after = leaders.and_then(|leaders| leaders.get(number / stage.width)).copied();
            order.after = after;
            let accepting = self.bridge.accept(order);
            async move { accepting.await.map(|run| (run, after)) }
        });
        let before = self.waiting.len();
        for accepted in join_all(accepting).await {
            self.cursor.1 += 1;
            match accepted {
                Ok((run, after)) => {
                    self.handles[index].iter_mut().for_each(|handles| handles.push(run.handle()));
                    self.waiting.push_back((run, after));
                }
                Err(error) => self.failure = Some(error),
            }
        }
        self.waiting.len() > before
    }
}
