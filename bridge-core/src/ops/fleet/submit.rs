//! The sender's side: opening the records of a batch for a fleet, and following them.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;

use super::{Fleet, Submission, Ticket};
use crate::base::{Fault, Handle, Outcome, StoreError};
use crate::data::{Closing, Entry, Event, EventKind, Summary};
use crate::driver::Order;
use crate::ops::{Batch, Bridge};

/// The pages of tickets that no worker is through with yet.
pub(super) const SHELF: &str = "consignments";
/// A page keeps a workflow's history short. It is also the most runs of a batch that go at once.
const PAGE: usize = 1000;
const POLL: Duration = Duration::from_millis(200);

/// The runs of a batch on a fleet. They go on if it is dropped.
#[derive(Debug)]
pub struct Submitted {
    bridge: Bridge,
    fleet: Arc<dyn Fleet>,
    submission: Submission,
    /// The runs that have not been told of, each with whether it may be tried again.
    pending: VecDeque<(Handle, bool)>,
    ended: VecDeque<Summary>,
    /// Those whose last word is not spoken until they are finalized.
    unsettled: Vec<Handle>,
}

impl Bridge {
    /// Opens the record of every run of a batch, and sends them to a fleet whose workers share this
    /// bridge's store. Each job must be one of its project's own, which the workers have too.
    ///
    /// # Errors
    /// If a job is not, or the store or the fleet fails. Records that were opened by then are
    /// closed as `errored`.
    pub async fn submit(&self, batch: Batch, fleet: &Arc<dyn Fleet>) -> Result<Submitted, Fault> {
        if let Some(plan) = batch.plans().iter().find(|plan| !plan.is_listed()) {
            return Err(Fault::ours(format!(
                "`{}` is not among its project's jobs, so no worker has it",
                plan.job().name()
            )));
        }
        let submission =
            Submission { id: Handle::random(), page: 0, parallelism: batch.parallelism.min(PAGE) };
        let mut pending = VecDeque::new();
        let sent = async {
            self.open_pages(&batch, submission, &mut pending).await.map_err(unstored)?;
            fleet.send(&submission).await
        };
        let (sent, runs) = (sent.await, Vec::from_iter(pending.iter().map(|(run, _)| *run)));
        if let Err(fault) = sent {
            let closing = [Entry::Closed(
                Closing::new(
                    Outcome::Errored,
                    format!("it could not be sent to the fleet: {fault}"),
                    self.now(),
                )
                .into(),
            )];
            for runs in runs.chunks(PAGE) {
                // What cannot be closed now is closed by a sweep, when this process has gone.
                join_all(runs.iter().map(|run| self.services.annotate(*run, &closing))).await;
            }
            return Err(fault);
        }
        // Until now a sweep would have closed them, had this process died.
        for runs in runs.chunks(PAGE) {
            self.store().disown(runs).await.map_err(unstored)?;
        }
        Ok(Submitted {
            bridge: self.clone(),
            fleet: Arc::clone(fleet),
            submission,
            pending,
            ended: VecDeque::new(),
            unsettled: Vec::new(),
        })
    }

    /// No page has a run and one that follows it, since a page is finished before the next begins.
    async fn open_pages(
        &self,
        batch: &Batch,
        mut page: Submission,
        opened: &mut VecDeque<(Handle, bool)>,
    ) -> Result<(), StoreError> {
        let (mut tickets, mut firsts) = (Vec::new(), Vec::new());
        let mut turn_page = async |tickets: &mut Vec<Ticket>| {
            let (key, tickets) = (page.key(), serde_json::to_value(std::mem::take(tickets))?);
            page.page += 1;
            self.store().put(SHELF, &key, Some(&tickets)).await
        };
        for stage in batch.stages(self).await {
            let fingerprint = stage.plan.fingerprint();
            firsts.push(opened.len());
            let mut numbers = 0..stage.len;
            while !numbers.is_empty() {
                if tickets.len() == PAGE
                    || (numbers.start == 0 && stage.leader.is_some() && !tickets.is_empty())
                {
                    turn_page(&mut tickets).await?;
                }
                let orders = numbers.by_ref().take(PAGE - tickets.len()).map(|number| Order {
                    after: stage
                        .leader
                        .map(|leader| opened[firsts[leader] + number / stage.width].0),
                    ..batch.order(&stage, number)
                });
                let mut failure = Ok(());
                for ticket in
                    join_all(orders.map(|order| self.open_for_fleet(order, &fingerprint))).await
                {
                    opened.extend(ticket.iter().map(|ticket| (ticket.run, ticket.retries > 0)));
                    failure = failure.and(ticket.map(|ticket| tickets.push(ticket)));
                }
                failure?;
            }
        }
        turn_page(&mut tickets).await
    }

    async fn open_for_fleet(&self, order: Order, fingerprint: &str) -> Result<Ticket, StoreError> {
        let (needs, retries) = (
            order.plan.project().needs_for(order.plan.job(), order.device_query.as_deref()),
            order.plan.job().retries,
        );
        let ticket = |run| Ticket { run, plan: fingerprint.to_owned(), needs, retries };
        if order.preset_error.is_some() {
            return Ok(ticket(self.run(order).await?.handle));
        }
        loop {
            let mut opening = order.opening(Handle::random(), self.now());
            opening.is_for_fleet = true;
            opening.scrub(order.plan.scrubber());
            match self.store().open(&opening).await {
                Err(StoreError::Taken(_)) => {}
                opened => {
                    opened?;
                    self.services.announce(Event {
                        run: opening.handle,
                        kind: EventKind::Opened,
                        seq: 0,
                    });
                    return Ok(ticket(opening.handle));
                }
            }
        }
    }
}

impl Submission {
    pub(super) fn key(&self) -> String {
        format!("{}-{}", self.id, self.page)
    }
}

impl Submitted {
    /// The runs that [`next`](Self::next) has yet to come to: at first, all of them.
    pub fn handles(&self) -> Vec<Handle> {
        self.pending.iter().map(|(run, _)| *run).collect()
    }

    /// The next run to end, or `None` when all have. Of a run that was tried again, it gives the
    /// last try. If the bridge is interrupted, it cancels them all.
    pub async fn next(&mut self) -> Option<Result<Summary, StoreError>> {
        let mut cancelled = HashSet::new();
        while self.ended.is_empty() && !(self.pending.is_empty() && self.unsettled.is_empty()) {
            if let Err(error) = self.look(&mut cancelled).await {
                (self.pending, self.unsettled) = Default::default();
                return Some(Err(error));
            }
            if self.ended.is_empty() {
                tokio::time::sleep(POLL).await;
            }
        }
        self.ended.pop_front().map(Ok)
    }

    async fn look(&mut self, cancelled: &mut HashSet<Handle>) -> Result<(), StoreError> {
        let bridge = &self.bridge;
        if bridge.is_interrupted() {
            // Those that wait go first, so that none of them starts in the place of one that ends.
            for run in self.pending.iter().rev().map(|(run, _)| run).chain(&self.unsettled) {
                let run = bridge.services.last_try(*run).await?.handle;
                if cancelled.insert(run) {
                    bridge.cancel(run).await?;
                }
            }
        }
        let window =
            Vec::from_iter(self.pending.iter().copied().take(self.submission.parallelism * 2));
        let found = join_all(window.iter().map(|(run, _)| bridge.store().summary(*run))).await;
        for (index, (summary, (run, may_retry))) in found.into_iter().zip(window).enumerate().rev()
        {
            match summary? {
                Summary { outcome: None, .. } => continue,
                Summary { outcome: Some(Outcome::Interrupted), .. } if may_retry => {
                    self.unsettled.push(run)
                }
                summary => self.ended.push_front(summary),
            }
            self.pending.remove(index);
        }
        // A fleet that cannot be asked now is asked again.
        if self.pending.is_empty()
            && !self.unsettled.is_empty()
            && self.fleet.is_done(&self.submission).await.unwrap_or(false)
        {
            while let Some(run) = self.unsettled.last() {
                self.ended.push_back(bridge.services.last_try(*run).await?);
                self.unsettled.pop();
            }
        }
        Ok(())
    }
}

fn unstored(error: StoreError) -> Fault {
    Fault::ours(error.to_string())
}
