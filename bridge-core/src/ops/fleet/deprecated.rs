//! The released names of the fleet's calls and types.

use std::sync::Arc;

use super::{ExitReason, Finalized, Fleet, Submission, Submitted, Ticket};
use crate::base::{Fault, StoreError};
use crate::define::Project;
use crate::driver::Accepted;
use crate::ops::{Batch, Bridge};

#[doc(hidden)]
#[deprecated = "renamed to `Submission`"]
pub type Consignment = Submission;

#[doc(hidden)]
#[deprecated = "renamed to `Submitted`"]
pub type Consigned = Submitted;

#[doc(hidden)]
#[deprecated = "renamed to `Finalized`"]
pub type WoundUp = Finalized;

impl Bridge {
    #[doc(hidden)]
    #[deprecated = "renamed to `submit`"]
    pub async fn consign(&self, batch: Batch, fleet: &Arc<dyn Fleet>) -> Result<Submitted, Fault> {
        self.submit(batch, fleet).await
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `claim`"]
    pub async fn take_up(
        &self,
        ticket: &Ticket,
        project: &Project,
        worker: &str,
    ) -> Result<Option<Accepted>, StoreError> {
        self.claim(ticket, project, worker).await
    }

    #[doc(hidden)]
    #[deprecated = "renamed to `finalize`"]
    pub async fn wind_up(
        &self,
        ticket: &Ticket,
        exit: ExitReason,
        projects: &[Project],
    ) -> Result<Finalized, StoreError> {
        self.finalize(ticket, exit, projects).await
    }
}
