//! The leases of one run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt as _;
use futures::future::{BoxFuture, Shared, join_all};
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::give_back::{HeldLease, Request, settle};
use super::{CredentialLessor, Lessor};
use crate::base::{Clock, Fault, Handle, Secret, catch_panic, lock};
use crate::data::{Identity, Lease, Marker, Place, Return};
use crate::ports::{Credentials, Ledger, Site};

/// How long a run that is ending waits for the answer to an issue request.
const LAST_ANSWER: Duration = Duration::from_secs(8);
/// When a run makes its last attempt to give a lease back. With that attempt, it is under 30 s.
const PATIENCE: Duration = Duration::from_secs(20);

type Issuing = Shared<BoxFuture<'static, Result<Lease, Fault>>>;

/// What one run holds. Every method can be dropped at any await and leave nothing unaccounted for.
pub(crate) struct HeldLeases {
    run: Handle,
    place: Place,
    ledger: Arc<dyn Ledger>,
    clock: Clock,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    minted: u32,
    held: Vec<HeldLease>,
    returned: Vec<Return>,
    unsettled: Vec<(Marker, Return)>,
    issuing: Vec<Issuing>,
}

impl HeldLeases {
    pub(crate) fn new(run: Handle, place: Place, ledger: Arc<dyn Ledger>, clock: Clock) -> Self {
        Self { run, place, ledger, clock, state: Mutex::default() }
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
        let (kind, revocation) = (lessor.kind().to_owned(), lessor.revocation());
        let marker = {
            let mut state = lock(&self.state);
            state.minted += 1;
            let key = format!("bridge-{}-{}", self.run.as_str().to_lowercase(), state.minted);
            let marker = Marker::new(&key, self.run, &kind, self.place.clone(), self.clock.now());
            let marker = Marker { who, revocation, ..marker };
            state.held.push(HeldLease::new(marker.clone(), lessor, Request::WithoutEffect));
            marker
        };
        self.ledger.mark(&marker).await.map_err(unstored)?;
        self.change(&marker.key, |holding| holding.request = Request::Unanswered);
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
        let lease =
            self.mark(CredentialLessor::shared(Arc::clone(credentials)), who.clone()).await?;
        // The request outlives this future, so that a run which is stopped now still hears the
        // answer, and does not revoke before the credential exists.
        let issuing = request(site.clone(), Arc::clone(credentials), lease).boxed().shared();
        lock(&self.state).issuing.push(issuing.clone());
        issuing.await
    }

    /// Gives everything back, and says how each lease ended. It may be called again.
    ///
    /// The markers stay until [`settle`](Self::settle).
    pub(crate) async fn give_back(&self, site: &Site) -> Vec<Return> {
        let deadline = Instant::now() + PATIENCE;
        let issuing = lock(&self.state).issuing.clone();
        if !issuing.is_empty() {
            _ = timeout(LAST_ANSWER, join_all(issuing)).await;
        }
        let (_unanswered, held) = {
            let mut state = lock(&self.state);
            (std::mem::take(&mut state.issuing), state.held.clone())
        };
        join_all(held.into_iter().map(|holding| async move {
            let ended = holding.give_back(site, self.clock, deadline).await;
            let mut state = lock(&self.state);
            state.held.retain(|holding| holding.marker.key != ended.key);
            state.unsettled.push((holding.marker, ended.clone()));
            state.returned.push(ended);
        }))
        .await;
        std::mem::take(&mut lock(&self.state).returned)
    }

    /// Tells the ledger how the leases ended. It may be called again.
    pub(crate) async fn settle(&self) {
        let unsettled = lock(&self.state).unsettled.clone();
        let settling = unsettled.iter().map(|(it, ended)| settle(it.clone(), ended, &*self.ledger));
        join_all(settling).await;
        lock(&self.state).unsettled.clear();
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
            let end = if fault.may_have_acted() { Request::Failed } else { Request::WithoutEffect };
            holdings.change(&lease.key, |holding| holding.request = end);
        })?;
        scope.conceal(&issued.secret);
        let lease = Lease { id: issued.id, secret: Some(issued.secret), ..lease.clone() };
        holdings.confirm(&lease.key, lease.id.clone(), lease.secret.clone()).await.map(|()| lease)
    };
    catch_panic(asking).await.unwrap_or_else(|panic| Err(Fault::ours(format!("it {panic}"))))
}

fn unstored(error: crate::base::StoreError) -> Fault {
    Fault::ours(format!("the lease's marker could not be stored: {error}"))
}
