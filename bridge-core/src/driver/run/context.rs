//! What every part of a run works with: its order, its site, its deadline and its trail.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use tokio::time::{Instant, timeout};

use super::deadline::{Deadline, Interruption};
use super::stop::{Break, End, Stop};
use super::throttle::Backoff;
use super::trail::Trail;
use crate::base::{Blame, Fault, FaultKind, Handle, millis};
use crate::data::{Blob, Deed, Entry, Opening, Preparation, Return};
use crate::define::{Actor, Job};
use crate::driver::{Order, Parent, Services};
use crate::ports::{Site, Visit};

pub(super) const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Context {
    pub(super) services: Arc<Services>,
    pub(super) order: Order,
    pub(super) site: Site,
    pub(super) deadline: Deadline,
    pub(super) trail: Trail,
    pub(super) prepared: Preparation,
    /// The id of the agent's session, if it lives elsewhere.
    pub(super) agent_session: Option<String>,
    /// The time spent waiting for the agent, to tell which side used up the time limit.
    pub(super) agent_time: Duration,
    /// The keys of its undo calls, oldest first, each with its turn and its tool.
    pub(super) undos: IndexMap<String, (u32, String)>,
    /// Whether the ending of a lease is among the entries that are still to be written.
    pub(super) has_returns: bool,
    /// Whether its actor has habits that change what the product gets.
    pub(super) has_habits: bool,
    /// Whether habits change what the product gets in ways that no step shows.
    pub(super) has_unseen_habits: bool,
    /// Whether it has talked over a protocol in which reporting calls is optional.
    pub(super) may_hide_calls: bool,
    product_time: Duration,
    preparation_recorded: bool,
    blobs_stored: u32,
}

impl Context {
    pub(super) fn new(services: &Arc<Services>, order: Order, opening: Opening) -> Self {
        let (handle, plan) = (opening.handle, &order.plan);
        let site = services.site(handle, plan.project(), plan.secrets(), plan.scrubber().clone());
        let mut prepared = Preparation { errand: opening.errand.clone(), ..Preparation::default() };
        prepared.who.actor.clone_from(&opening.actor);
        Self {
            services: Arc::clone(services),
            deadline: Deadline::new(Arc::clone(services), handle, &order),
            trail: Trail::new(Arc::clone(services), site.scope().clone(), opening),
            order,
            site,
            prepared,
            agent_session: None,
            agent_time: Duration::ZERO,
            undos: IndexMap::new(),
            has_returns: false,
            has_habits: false,
            has_unseen_habits: false,
            may_hide_calls: false,
            product_time: Duration::ZERO,
            preparation_recorded: false,
            blobs_stored: 0,
        }
    }

    pub(super) fn job(&self) -> &Job {
        self.order.plan.job()
    }

    pub(super) fn actor(&self) -> (&str, &Actor) {
        self.order.plan.actor(self.order.actor)
    }

    /// The run that is a part of no other.
    pub(super) fn root(&self) -> Handle {
        self.order.parent.as_ref().map_or(self.site.scope().handle(), |parent| parent.root)
    }

    pub(super) fn as_parent(&self) -> Parent {
        let (cancel, meters) =
            (self.deadline.token().child_token(), self.deadline.meters().to_vec());
        Parent { run: self.site.scope().handle(), root: self.root(), cancel, meters }
    }

    pub(super) fn push_returns(&mut self, returns: Vec<Return>) {
        for ended in returns {
            self.has_returns = true;
            self.trail.push(Entry::Lease(ended));
        }
    }

    pub(super) fn record_preparation(&mut self) {
        if !std::mem::replace(&mut self.preparation_recorded, true) {
            self.trail.push(Entry::Prepared(self.prepared.clone().into()));
        }
    }

    pub(super) fn unfair(&mut self, stop: Stop) -> Stop {
        self.prepared.fair = Some(false);
        stop
    }

    /// Puts an intent on record before the product has it, once the budgets allow one more request.
    pub(super) async fn commit(&mut self, intent: Deed) -> Result<(), End> {
        self.deadline.pace().await?;
        self.deadline.check().map_err(|why| self.assign_blame("", why, None))?;
        self.trail.emit(intent);
        Ok(self.trail.flush().await?)
    }

    /// Waits for the product. The watchdog notes each quiet period; it never sends again.
    pub(super) async fn wait<T>(
        &mut self,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Interruption> {
        let (watchdog, silence) = (self.job().limits.watchdog, self.deadline.silence);
        let (mut answer, started) = (std::pin::pin!(answer), Instant::now());
        let stalled = self.deadline.stalled();
        let waited =
            |deadline: &Deadline| started.elapsed().saturating_sub(deadline.stalled() - stalled);
        self.deadline.begin("waiting for the product");
        let answered = loop {
            let timeout = watchdog.min(silence.saturating_sub(waited(&self.deadline)));
            match self.deadline.wait(timeout, &mut answer).await {
                Err(Interruption::Silent(_)) if waited(&self.deadline) >= silence => {
                    break Err(Interruption::Silent(silence));
                }
                Err(Interruption::Silent(_)) => {
                    self.trail.emit(Deed::Watchdog { quiet_ms: millis(waited(&self.deadline)) })
                }
                answered => break answered,
            }
        };
        self.product_time += waited(&self.deadline);
        answered
    }

    /// Waits for the product's answer to an action. If there is none, that ends the episode.
    pub(super) async fn answer_to<T>(
        &mut self,
        action: &str,
        visit: &Visit,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, End> {
        self.wait(answer).await.map_err(|why| self.assign_blame(action, why, Some(visit)))
    }

    /// As [`answer_to`](Self::answer_to), but waits out a 429 that had no effect. It then gives
    /// `None`, and the caller sends again.
    pub(super) async fn answer_unless_throttled<T>(
        &mut self,
        (action, visit): (&str, &Visit),
        backoff: &mut Backoff,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<Option<T>, End> {
        let why = match self.wait(answer).await {
            Ok(answer) => return Ok(Some(answer)),
            Err(why) => why,
        };
        let pause = match &why {
            Interruption::Fault(fault)
                if fault.kind() == FaultKind::RateLimited && !fault.may_have_acted() =>
            {
                backoff.next(fault.retry_after())
            }
            _ => None,
        };
        let pause = pause.ok_or_else(|| self.assign_blame(action, why, Some(visit)))?;
        visit.take_request();
        self.wait_out(pause).await?;
        Ok(None)
    }

    /// Pauses after a 429, until the request may be sent again.
    pub(super) async fn wait_out(&mut self, pause: Duration) -> Result<(), Stop> {
        self.trail.emit(Deed::Throttled { pause_ms: millis(pause) });
        self.deadline.sleep(pause).await?;
        self.deadline.pace().await
    }

    /// Records whose fault it is that a wait ended without an answer.
    pub(super) fn assign_blame(
        &mut self,
        action: &str,
        why: Interruption,
        visit: Option<&Visit>,
    ) -> End {
        let (text, doing) = (self.deadline.explain(&why), format!("`{action}`"));
        let timeout = |fault: Fault| fault.with_kind(FaultKind::Timeout);
        let fault = match why {
            Interruption::Cancelled => return self.deadline.stop(why).into(),
            Interruption::Fault(fault) => owned_up(fault).context(doing),
            _ if visit.is_some_and(Visit::was_throttled) => {
                let text = format!("{text}, while the product answered 429");
                Fault::ours(text).with_kind(FaultKind::RateLimited).context(doing)
            }
            Interruption::Silent(_) => timeout(Fault::product(text)).context(doing),
            Interruption::TimeLimit if self.agent_time > self.product_time => {
                timeout(Fault::ours(format!("{text}, most of it waiting for the agent")))
            }
            Interruption::TimeLimit if self.product_time < self.job().limits.timeout / 4 => {
                timeout(Fault::ours(format!("{text}, little of it waiting for the product")))
            }
            Interruption::TimeLimit => {
                timeout(Fault::product(format!("{text}, waiting for the product")))
            }
        };
        self.broke(action, fault, visit)
    }

    /// Records a fault in a step.
    pub(super) fn broke(&mut self, action: &str, fault: Fault, visit: Option<&Visit>) -> End {
        let fault = fault.scrubbed(&self.site.scope().scrubber());
        let deed = Deed::Broke { blame: fault.blame(), message: fault.to_string() };
        self.trail.emit_answer(self.trail.turn(), deed, visit.and_then(Visit::take_request));
        End::Broke(Break { action: action.to_owned(), fault }.into())
    }

    pub(super) async fn store_blob(
        &mut self,
        name: &str,
        media_type: &str,
        bytes: Bytes,
    ) -> Result<Blob, Stop> {
        self.blobs_stored += 1;
        let album = self.services.album(self.site.scope().handle());
        let blob = album.blob(&format!("{:04}-{name}", self.blobs_stored), media_type);
        let problem = match timeout(UPLOAD_TIMEOUT, album.blobs().put(&blob.key, bytes)).await {
            Ok(Ok(())) => return Ok(blob),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "there was no answer within a minute".to_owned(),
        };
        Err(Stop::errored(format!("the run's {name} could not be stored: {problem}")))
    }
}

/// A request that was malformed or one too many is our doing, whatever an integration makes of it.
fn owned_up(mut fault: Fault) -> Fault {
    let is_malformed =
        matches!(fault.status(), Some(400 | 405 | 406 | 411 | 413..=415 | 422 | 431));
    if is_malformed && fault.blame() == Blame::Product {
        fault.append("check the request that the project makes");
    }
    if is_malformed || fault.kind() == FaultKind::RateLimited { fault.into_ours() } else { fault }
}
