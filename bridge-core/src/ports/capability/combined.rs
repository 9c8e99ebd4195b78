//! Two oracles as one.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Oracle, Site};
use crate::base::Fault;
use crate::data::{Args, Identity, Signature};

/// Each question goes to the oracle that has it; to the later one, if both do.
pub(crate) struct CombinedOracle {
    pub(crate) earlier: Arc<dyn Oracle>,
    pub(crate) later: Arc<dyn Oracle>,
}

#[async_trait]
impl Oracle for CombinedOracle {
    fn questions(&self) -> Vec<Signature> {
        let (mut all, later) = (self.earlier.questions(), self.later.questions());
        all.retain(|one| later.iter().all(|other| other.name != one.name));
        all.extend(later);
        all
    }

    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        let is_later = self.later.questions().iter().any(|one| one.name == question);
        let oracle = if is_later { &self.later } else { &self.earlier };
        oracle.ask(site, who, question, args).await
    }
}
