//! The leases of one run.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt as _;
use futures::future::{BoxFuture, Shared, join_all};
use serde_json::Value;
use tokio::time::timeout;

use super::{CredentialLessor, Deadline, HeldLease, Lessor, Request, Unsettled, recipe_digest};
use crate::base::{Clock, Fault, Handle, Secret, catch_panic, lock};
use crate::data::{Identity, Lease, Marker, Place, Return, Revocation, UNDO};
use crate::ports::{Credentials, Ledger, Site, Target};

/// How long a run that is ending waits for the answer to an issue request.
const LAST_ANSWER: Duration = Duration::from_secs(8);

type Issuing = Shared<BoxFuture<'static, Result<Lease, Fault>>>;

/// What one run holds. Every method can be dropped at any await and leave nothing unaccounted for.
pub(crate) struct HeldLeases {
    run: Handle,
    place: Place,
    ledger: Arc<dyn Ledger>,
    clock: Clock,
    /// Tells the product's "not found" from a gateway's.
    target: Option<Arc<dyn Target>>,
    left_to_sweeps: Unsettled,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    minted: u32,
    held: Vec<HeldLease>,
    returned: Vec<Return>,
    unsettled: Vec<(Marker, Return)>,
    issuing: Vec<Issuing>,
    not_found: BTreeSet<String>,
}

impl HeldLeases {
    pub(crate) fn new(run: Handle, place: Place, ledger: Arc<dyn Ledger>, clock: Clock) -> Self {
        let (left_to_sweeps, state) = Default::default();
        Self { run, place, ledger, clock, target: None, left_to_sweeps, state }
    }

    pub(crate) fn in_bridge(self, target: Arc<dyn Target>, left_to_sweeps: Unsettled) -> Self {
        Self { target: Some(target), left_to_sweeps, ..self }
    }

    pub(crate) fn run(&self) -> Handle {
        self.run
    }

    /// Mints a key and makes its marker durable.
    pub(crate) async fn mark(
        &self,
        lessor: Arc<dyn Lessor>,
        who: Identity,
    ) -> Result<Lease, Fault> {
        self.mark_with(lessor, |marker| Marker { who, ..marker }).await
    }

    async fn mark_with(
        &self,
        lessor: Arc<dyn Lessor>,
        complete: impl FnOnce(Marker) -> Marker,
    ) -> Result<Lease, Fault> {
        let (kind, revocation) = (lessor.kind().to_owned(), lessor.revocation());
        let recipe = recipe_digest(&*lessor);
        let marker = {
            let mut state = lock(&self.state);
            state.minted += 1;
            let key = format!("bridge-{}-{}", self.run.as_str().to_lowercase(), state.minted);
            let marker = Marker::new(&key, self.run, &kind, self.place.clone(), self.clock.now());
            let marker = complete(Marker { revocation, recipe, ..marker });
            state.held.push(HeldLease::new(marker.clone(), lessor, Request::WithoutEffect));
            marker
        };
        self.ledger.mark(&marker).await.map_err(unstored)?;
        self.change(&marker.key, |holding| holding.request = Request::InDoubt);
        Ok(marker.lease())
    }

    /// Notes that the thing exists.
    pub(crate) async fn confirm(
        &self,
        key: &str,
        id: Value,
        secret: Option<Secret>,
    ) -> Result<(), Fault> {
        let marker = self.change(key, |holding| {
            // Some products use the token as its own id, and no marker may hold a secret.
            let telling =
                secret.as_ref().is_some_and(|secret| id.to_string().contains(secret.expose()));
            holding.marker.id = if telling { Value::Null } else { id.clone() };
            holding.marker.confirmed = true;
            (holding.lease.id, holding.lease.secret) = (id, secret);
        });
        let marker = marker.ok_or_else(|| Fault::ours(format!("{key} is not held by this run")))?;
        self.ledger.update(&marker).await.map_err(unstored)
    }

    /// Has a credential issued under a lease. `site` must belong to these holdings.
    pub(crate) async fn issue(
        &self,
        site: &Site,
        credentials: &Arc<dyn Credentials>,
        who: &Identity,
    ) -> Result<Lease, Fault> {
        let (who, secrets_tag) = (who.clone(), Some(site.secrets_tag()));
        let lessor = CredentialLessor::shared(Arc::clone(credentials));
        let lease = self.mark_with(lessor, |marker| Marker { who, secrets_tag, ..marker }).await?;
        // The request outlives this future, so that a run which is stopped now still hears the
        // answer, and does not revoke before the credential exists.
        let issuing = request(site.clone(), Arc::clone(credentials), lease).boxed().shared();
        lock(&self.state).issuing.push(issuing.clone());
        issuing.await
    }

    /// Takes out a lease on a credential that replaced the run's, if a log-out revokes it.
    pub(crate) async fn renew(&self, secret: &Secret) -> Result<bool, Fault> {
        let ends_by_logout = |held: &&HeldLease| {
            held.lease.secret.is_some()
                && matches!(held.marker.revocation, Revocation::BySecret { .. })
        };
        let Some(old) = lock(&self.state).held.iter().find(ends_by_logout).cloned() else {
            return Ok(false);
        };
        let lease = self.mark(old.lessor, old.lease.who).await?;
        self.confirm(&lease.key, old.lease.id, Some(secret.clone())).await.map(|()| true)
    }

    /// Makes an undo's marker durable. The marker holds `stored_id`, which has no secret.
    ///
    /// It counts as confirmed, since a sweep must not make the call again during a grace period.
    pub(crate) async fn mark_undo(
        &self,
        lessor: Arc<dyn Lessor>,
        who: Identity,
        id: Value,
        stored_id: Value,
    ) -> Result<String, Fault> {
        let lease = self
            .mark_with(lessor, |marker| Marker { who, id: stored_id, confirmed: true, ..marker })
            .await?;
        self.change(&lease.key, |holding| holding.lease.id = id);
        Ok(lease.key)
    }

    pub(crate) async fn update_undo(
        &self,
        key: &str,
        id: Value,
        stored_id: Value,
    ) -> Result<(), Fault> {
        let mut has_changed = false;
        let marker = self.change(key, |holding| {
            has_changed = holding.marker.id != stored_id;
            (holding.lease.id, holding.marker.id) = (id, stored_id);
        });
        match marker.filter(|_| has_changed) {
            Some(marker) => self.ledger.update(&marker).await.map_err(unstored),
            None => Ok(()),
        }
    }

    /// Drops a lease on something that certainly does not exist.
    pub(crate) async fn discard(&self, key: &str) -> Result<(), Fault> {
        lock(&self.state).held.retain(|holding| holding.marker.key != key);
        self.ledger.clear(key).await.map_err(unstored)
    }

    /// Gives back the leases of the chosen kinds, and says how each ended. It may be called again.
    ///
    /// The markers stay until [`settle`](Self::settle).
    pub(crate) async fn give_back(
        &self,
        site: &Site,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Vec<Return> {
        let deadline = Deadline::of_run();
        let issuing = lock(&self.state).issuing.clone();
        if !issuing.is_empty() {
            _ = timeout(LAST_ANSWER, join_all(issuing)).await;
        }
        let (_unanswered, held) = {
            let mut state = lock(&self.state);
            // An undo that is still here has a marker that was never stored, so its step was not sent.
            state.held.retain(|holding| holding.marker.kind != UNDO);
            let chosen =
                state.held.iter().filter(|holding| is_chosen(&holding.marker.kind)).cloned();
            let chosen: Vec<HeldLease> = chosen.collect();
            (std::mem::take(&mut state.issuing), chosen)
        };
        join_all(held.into_iter().map(|holding| async move {
            let ended = holding.give_back(site, self.clock, deadline).await;
            self.note_ending(holding, ended);
        }))
        .await;
        std::mem::take(&mut lock(&self.state).returned)
    }

    /// Makes one undo call or, unless `is_tried`, leaves it to a sweep.
    pub(crate) async fn undo(&self, site: &Site, key: &str, is_tried: bool) -> Vec<Return> {
        let holding =
            lock(&self.state).held.iter().find(|holding| holding.marker.key == key).cloned();
        if let Some(holding) = holding {
            let ended = if is_tried {
                holding.give_back(site, self.clock, Deadline::of_undo()).await
            } else {
                let problem = "the product did not answer an earlier undo".to_owned();
                Return::held(&holding.marker, problem, self.clock.now())
            };
            self.note_ending(holding, ended);
        }
        std::mem::take(&mut lock(&self.state).returned)
    }

    fn note_ending(&self, holding: HeldLease, ended: Return) {
        let mut state = lock(&self.state);
        state.held.retain(|holding| holding.marker.key != ended.key);
        state.unsettled.push((holding.marker, ended.clone()));
        state.returned.push(ended);
    }

    /// Tells the ledger how the leases ended. It may be called again.
    pub(crate) async fn settle(&self) {
        let unsettled = lock(&self.state).unsettled.clone();
        let settling = unsettled.iter().map(|(marker, ended)| {
            self.left_to_sweeps.settle(marker.clone(), ended, &*self.ledger)
        });
        join_all(settling).await;
        lock(&self.state).unsettled.clear();
    }

    pub(crate) fn note_not_found(&self, key: &str) {
        lock(&self.state).not_found.insert(key.to_owned());
    }

    pub(super) fn take_not_found(&self, key: &str) -> bool {
        lock(&self.state).not_found.remove(key)
    }

    pub(super) async fn check_health(&self, site: &Site) -> Result<(), Fault> {
        let Some(target) = &self.target else { return Ok(()) };
        let health = target.health(site).await?;
        if health.up { Ok(()) } else { Err(Fault::product(health.detail)) }
    }

    fn change(&self, key: &str, change: impl FnOnce(&mut HeldLease)) -> Option<Marker> {
        let mut state = lock(&self.state);
        let holding = state.held.iter_mut().find(|holding| holding.marker.key == key)?;
        change(holding);
        Some(holding.marker.clone())
    }
}

async fn request(
    site: Site,
    credentials: Arc<dyn Credentials>,
    lease: Lease,
) -> Result<Lease, Fault> {
    let (scope, holdings) = (site.scope(), site.scope().holdings());
    let asking = async {
        let issued = credentials.issue(&site, &lease).await.inspect_err(|fault| {
            if !fault.may_have_acted() {
                holdings.change(&lease.key, |holding| holding.request = Request::WithoutEffect);
            }
        })?;
        scope.conceal_credential(&issued.secret);
        let lease = Lease { id: issued.id, secret: Some(issued.secret), ..lease.clone() };
        holdings.confirm(&lease.key, lease.id.clone(), lease.secret.clone()).await.map(|()| lease)
    };
    catch_panic(asking).await.unwrap_or_else(|panic| Err(Fault::ours(format!("it {panic}"))))
}

fn unstored(error: crate::base::StoreError) -> Fault {
    Fault::ours(format!("the lease's marker could not be stored: {error}"))
}
