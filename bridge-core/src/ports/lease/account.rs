//! The account of a `fresh` actor, as a lease.

use std::sync::Arc;

use async_trait::async_trait;

use super::Lessor;
use crate::base::Fault;
use crate::data::{ACCOUNT, Lease};
use crate::ports::{Actors, Retire, Site};

pub(crate) struct AccountLessor {
    pub(crate) actors: Arc<dyn Actors>,
    pub(crate) retire: Arc<dyn Retire>,
}

#[async_trait]
impl Lessor for AccountLessor {
    fn kind(&self) -> &str {
        ACCOUNT
    }

    async fn give_back(&self, site: &Site, lease: &Lease) -> Result<(), Fault> {
        let Some(id) = self.actors.find(site, &lease.who).await? else {
            site.scope().holdings().note_not_found(&lease.key);
            return Ok(());
        };
        self.retire.retire(site, &lease.who.clone().with_id(id)).await
    }
}
