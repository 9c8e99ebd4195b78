//! Giving one lease back, for a run and for the sweep alike.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::Lessor;
use crate::base::{Clock, Fault, FaultKind, catch_panic};
use crate::data::{Ending, Lease, Marker, Return, Revocation};
use crate::ports::Site;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// How long to go on trying to give a lease back.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    last_attempt: Instant,
    end: Instant,
    request_timeout: Duration,
}

impl Deadline {
    /// A run outlasts a short restart and one lost request, and stops within 30 s.
    pub(crate) fn of_run() -> Self {
        Self::from_now([20, 28, 12])
    }

    /// A sweep waits for a slow answer, but not for a product to come back: the next one will try.
    pub(crate) fn of_sweep() -> Self {
        Self::from_now([1, 60, 25])
    }

    /// The credential waits for an undo, so that is given little time. A sweep will try again.
    pub(crate) fn of_undo() -> Self {
        Self::from_now([1, 12, 12])
    }

    fn from_now(seconds: [u64; 3]) -> Self {
        let ([last_attempt, end, request_timeout], now) =
            (seconds.map(Duration::from_secs), Instant::now());
        Self { last_attempt: now + last_attempt, end: now + end, request_timeout }
    }

    async fn bound<T>(self, call: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let start = Instant::now();
        match timeout_at(self.end.min(start + self.request_timeout), catch_panic(call)).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(panic)) => Err(Fault::ours(format!("its lessor {panic}"))),
            Err(_) => Err(Fault::product(format!(
                "there was no answer within {} s",
                start.elapsed().as_secs()
            ))),
        }
    }
}

/// A lease, and all that is known about it in this process.
#[derive(Clone)]
pub(crate) struct HeldLease {
    pub(super) marker: Marker,
    pub(super) lease: Lease,
    pub(super) lessor: Arc<dyn Lessor>,
    pub(super) request: Request,
}

/// What became of the request for a lease that is not confirmed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    /// It was not sent, or was turned down.
    WithoutEffect,
    /// It may have acted, or may still be on its way.
    InDoubt,
}

impl HeldLease {
    pub(crate) fn new(marker: Marker, lessor: Arc<dyn Lessor>, request: Request) -> Self {
        Self { lease: marker.lease(), marker, lessor, request }
    }

    /// Gives the lease back, retrying until `deadline`. The caller then has to settle it.
    pub(crate) async fn give_back(&self, site: &Site, clock: Clock, deadline: Deadline) -> Return {
        match self.end(site, deadline).await {
            Ok(ending) => Return::new(&self.marker, ending, clock.now()),
            Err(problem) => Return::held(&self.marker, site.scope().scrub(problem), clock.now()),
        }
    }

    async fn end(&self, site: &Site, deadline: Deadline) -> Result<Ending, String> {
        let (Marker { confirmed, revocation, .. }, Lease { id, secret, .. }) =
            (&self.marker, &self.lease);
        let lost = match revocation {
            _ if !confirmed && self.request == Request::WithoutEffect => {
                return Ok(Ending::NeverIssued);
            }
            Revocation::Expiry { .. } => return Ok(Ending::LeftToExpire),
            Revocation::ById if id.is_null() => "its id",
            Revocation::BySecret { lifetime } if secret.is_none() => match lifetime {
                Some(_) => return Ok(Ending::LeftToExpire),
                None => "the credential itself",
            },
            _ => return self.revoke(site, deadline).await.map(|()| Ending::GivenBack),
        };
        let doubt = if *confirmed { "" } else { "the request for it may have succeeded, and " };
        Err(format!("{doubt}revoking it takes {lost}, which is not known"))
    }

    async fn revoke(&self, site: &Site, deadline: Deadline) -> Result<(), String> {
        let mut pause = FIRST_PAUSE;
        loop {
            let Err(fault) = self.attempt(site, deadline).await else { return Ok(()) };
            let is_hopeless = fault.kind() == FaultKind::NotFound;
            if is_hopeless || Instant::now() + pause >= deadline.last_attempt {
                return Err(fault.to_string());
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// A gateway also answers "not found" while its product is away. So that answer counts only
    /// between two health checks that pass.
    async fn attempt(&self, site: &Site, deadline: Deadline) -> Result<(), Fault> {
        let (holdings, key) = (site.scope().holdings(), &self.lease.key);
        for _ in 0..2 {
            let answer = deadline.bound(async { self.lessor.give_back(site, &self.lease).await });
            let (answer, not_found) = (answer.await, holdings.take_not_found(key));
            if answer.is_err() || !not_found {
                return answer;
            }
            if self.marker.secrets_tag.as_ref().is_some_and(|tag| *tag != site.secrets_tag()) {
                return Err(Fault::ours(format!(
                    "it was not found, but it was taken out under other secrets, perhaps another \
                     tenant's; sweep with those, or if it is gone run `bridge leases --forget {key}`"
                )));
            }
            deadline.bound(holdings.check_health(site)).await.map_err(|fault| {
                fault.context("it was not found, which may be a gateway's answer")
            })?;
        }
        Ok(())
    }
}
