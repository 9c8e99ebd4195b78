//! The run of a [`Procedure`]: it has no episode of its own, and its parts do the work.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::RwLock;

use super::context::Context;
use super::stop::Stop;
use super::{Accepted, prepare};
use crate::base::{Fault, Outcome, StoreError, lock};
use crate::data::{Closing, Deed, Diagnosis, Occurrence, Record, Return, Script, Summary};
use crate::define::Plan;
use crate::driver::{CleanupThread, Order, Parent, Services};
use crate::ports::{Procedure, Scope, Session, Team, TeamDriver};

/// What procedures have learned, by project and procedure.
const SHELF: &str = "learned";

pub(super) struct TeamRun {
    services: Arc<Services>,
    /// Weak, because this run may be finished on that very thread.
    cleanup: std::sync::Weak<CleanupThread>,
    order: Order,
    parent: Parent,
    scope: Scope,
    /// Each part holds a read lock until it has ended.
    parts: Arc<RwLock<()>>,
    results: Arc<Mutex<Results>>,
    learned_key: String,
}

#[derive(Default)]
struct Results {
    findings: IndexMap<String, Occurrence>,
    report: Option<String>,
    /// What its parts could not give back.
    held: Vec<Return>,
}

impl TeamRun {
    pub(super) fn new(
        cx: &Context,
        cleanup: std::sync::Weak<CleanupThread>,
        procedure: &dyn Procedure,
    ) -> Self {
        Self {
            services: Arc::clone(&cx.services),
            cleanup,
            order: cx.order.clone(),
            parent: cx.as_parent(),
            scope: cx.site.scope().clone(),
            parts: Arc::default(),
            results: Arc::default(),
            learned_key: format!(
                "{:?} {:?}",
                cx.order.plan.project().name(),
                procedure.description()
            ),
        }
    }

    pub(super) async fn run(
        self: Arc<Self>,
        cx: &mut Context,
        procedure: &dyn Procedure,
    ) -> Result<Closing, Stop> {
        cx.prepared.who.agent = procedure.description();
        prepare::check_start(cx).await?;
        cx.prepared.fair = Some(true);
        cx.record_preparation();
        cx.trail.flush().await?;
        let (plan, results) = (&cx.order.plan, Arc::clone(&self.results));
        let team = Team {
            handle: self.scope.handle(),
            project: plan.project().name().to_owned(),
            address: plan.project().address().to_owned(),
            actors: plan.parts().iter().map(|part| part.actor(0).0.to_owned()).collect(),
            seed: cx.order.seed,
            driver: self,
        };
        let reason =
            cx.deadline.run("following its procedure", Duration::MAX, procedure.run(&team)).await?;
        let has_defect =
            lock(&results).findings.values().any(|one| one.diagnosis == Diagnosis::Defect);
        let outcome = if has_defect { Outcome::Failed } else { Outcome::Completed };
        Ok(Closing::new(outcome, reason, cx.services.clock.now()))
    }

    /// Ends its parts, and takes over what was reported and what they still hold.
    pub(super) async fn finish(&self, cx: &mut Context, closing: &mut Closing) -> Vec<Return> {
        self.parent.cancel.cancel();
        let _all_ended = self.parts.write().await;
        let mut results = lock(&self.results);
        if let Some(text) = results.report.take() {
            cx.trail.emit(Deed::Report { text });
        }
        closing.set_findings(results.findings.values().cloned());
        std::mem::take(&mut results.held)
    }

    /// Opens a part's record, and gives what is to be done when it has ended.
    async fn accept(
        &self,
        plan: &Plan,
        without_device: bool,
    ) -> Result<(Accepted, impl FnOnce(&Summary) + Send + use<>), Fault> {
        let cleanup = self.cleanup.upgrade().ok_or_else(|| Fault::ours("the run has ended"))?;
        let (guard, results) =
            (Arc::clone(&self.parts).read_owned().await, Arc::clone(&self.results));
        let order = Order { without_device, ..self.order.part(plan, self.parent.clone()) };
        let accepted = Accepted::open(&self.services, &cleanup, order).await.map_err(unstored)?;
        Ok((accepted, move |part: &Summary| {
            lock(&results).held.extend(part.leases_held.iter().cloned());
            drop(guard);
        }))
    }
}

#[async_trait]
impl TeamDriver for TeamRun {
    async fn session(&self, actor: &str, without_device: bool) -> Result<Session, Fault> {
        let plan = self.order.plan.parts().iter().find(|part| part.actor(0).0 == actor);
        let plan = plan.ok_or_else(|| Fault::ours(format!("the job has no actor `{actor}`")))?;
        let (accepted, at_end) = self.accept(plan, without_device).await?;
        accepted.into_session(at_end).await
    }

    async fn play(&self, errand: &str, script: Script) -> Result<Record, Fault> {
        let plan = self
            .order
            .plan
            .scenario_within(errand, script)
            .map_err(|refusals| Fault::ours(self.scope.scrub(refusals)))?;
        let (accepted, at_end) = self.accept(&plan, false).await?;
        self.services.record(accepted.spawn_then(at_end).await.handle).await.map_err(unstored)
    }

    fn report(&self, finding: Occurrence) {
        lock(&self.results).findings.insert(finding.key.clone(), finding);
    }

    fn write_report(&self, text: String) {
        lock(&self.results).report = Some(text);
    }

    async fn load(&self) -> Result<Option<Value>, Fault> {
        self.services.store.get(SHELF, &self.learned_key).await.map_err(unstored)
    }

    async fn save(&self, mut learned: Value) -> Result<(), Fault> {
        self.scope.scrubber().value(&mut learned);
        self.services.store.put(SHELF, &self.learned_key, Some(&learned)).await.map_err(unstored)
    }
}

fn unstored(error: StoreError) -> Fault {
    Fault::ours(error.to_string())
}
