//! Giving one lease back, for a run and for the sweep alike.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Lessor;
use crate::base::{Clock, catch_panic, later};
use crate::data::{Ending, Lease, Marker, Return, Revocation};
use crate::ports::{Ledger, Site};

/// How long after its first revocation an unanswered request might still land.
const GRACE: Duration = Duration::from_secs(15 * 60);
/// The longest that one attempt may take.
const ATTEMPT: Duration = Duration::from_secs(8);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// A lease, and all that is known about it in this process.
#[derive(Clone)]
pub(crate) struct HeldLease {
    pub(super) marker: Marker,
    pub(super) lease: Lease,
    lessor: Arc<dyn Lessor>,
    pub(super) request: Request,
}

/// What became of the request for a lease that is not confirmed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    /// It was not sent, or was turned down.
    WithoutEffect,
    /// It ended in a fault, and may have acted.
    Failed,
    /// It may still be on its way.
    Unanswered,
}

impl HeldLease {
    pub(crate) fn new(marker: Marker, lessor: Arc<dyn Lessor>, request: Request) -> Self {
        Self { lease: marker.lease(), marker, lessor, request }
    }

    /// Gives the lease back, retrying until `deadline`. The caller then has to [`settle`] it.
    pub(crate) async fn give_back(&self, site: &Site, clock: Clock, deadline: Instant) -> Return {
        match self.end(site, deadline).await {
            Ok(ending) => Return::new(&self.marker, ending, clock.now()),
            Err(problem) => Return {
                problem: Some(site.scope().scrub(problem)),
                ..Return::new(&self.marker, Ending::Held, clock.now())
            },
        }
    }

    async fn end(&self, site: &Site, deadline: Instant) -> Result<Ending, String> {
        let (Marker { confirmed, revocation, .. }, Lease { key, id, secret, .. }) =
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
        if !confirmed && self.request == Request::Failed {
            return Ok(Ending::Unconfirmed);
        }
        Err(format!(
            "revoking it takes {lost}, which is not known; remove it in the product, \
             then run `bridge leases --forget {key}`"
        ))
    }

    async fn revoke(&self, site: &Site, deadline: Instant) -> Result<(), String> {
        let mut pause = FIRST_PAUSE;
        loop {
            let attempt = catch_panic(async { self.lessor.give_back(site, &self.lease).await });
            let problem = match timeout(ATTEMPT, attempt).await {
                Ok(Ok(Ok(()))) => return Ok(()),
                Ok(Ok(Err(fault))) => fault.to_string(),
                Ok(Err(panic)) => format!("its lessor {panic}"),
                Err(_) => format!("there was no answer within {} s", ATTEMPT.as_secs()),
            };
            if Instant::now() + pause >= deadline {
                return Err(problem);
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Brings the ledger up to date with how a lease ended.
///
/// Put the ending on the record first: once the marker is gone, no sweep can make up for that.
pub(crate) async fn settle(mut marker: Marker, ended: &Return, ledger: &dyn Ledger) {
    marker.problem.clone_from(&ended.problem);
    let stays = match ended.ending {
        Ending::GivenBack if !marker.confirmed => {
            ended.at < *marker.grace_until.get_or_insert_with(|| later(ended.at, GRACE))
        }
        _ => ended.is_held(),
    };
    // If this write fails the marker stays as it was, and a sweep revokes once more.
    let write = async {
        if stays { ledger.update(&marker).await } else { ledger.clear(&marker.key).await }
    };
    if !matches!(timeout(ATTEMPT, catch_panic(write)).await, Ok(Ok(Ok(())))) {
        tracing::warn!(lease = marker.key, "the ledger could not be updated");
    }
}
