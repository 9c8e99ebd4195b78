use async_trait::async_trait;
use serde_json::Value;

use super::Site;
use crate::base::Fault;
use crate::data::{Args, Identity, Signature};

/// Truth that only the product knows.
///
/// An oracle is given the actor and a question, and never what was said or done in the episode.
/// Answer from the product's own records, by another road than the feature under test: list the
/// articles, do not search for them.
#[async_trait]
pub trait Oracle: Send + Sync + 'static {
    /// The questions it answers. A job that asks another is refused when it is defined.
    fn questions(&self) -> Vec<Signature>;

    /// Answers a question as it stands for `who`'s rights, without changing anything.
    ///
    /// # Errors
    /// Any fault makes the run `errored`. Never answer "nothing" when you do not know.
    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault>;
}
