use std::sync::Arc;

use async_trait::async_trait;

use super::{Site, Visit};
use crate::base::Fault;
use crate::data::{Args, Signature, ToolResult};

/// What an actor may do, as tools that an agent is handed.
///
/// Only calls that passed the gate arrive here.
#[async_trait]
pub trait Tools: Send + Sync + 'static {
    /// The tools, or the word that only the product knows them.
    fn catalog(&self) -> Catalog;

    /// The tools as the product lists them now. Only a [`Catalog::Live`] needs to implement it.
    ///
    /// Under the run's credential, the answer can only narrow the grant.
    async fn list(&self, _visit: &Visit) -> Result<Vec<Signature>, Fault> {
        Ok(self.catalog().fixed().unwrap_or_default().to_vec())
    }

    /// The list against which a grant is resolved, before any credential is issued.
    ///
    /// The visit has the actor's static credential or none, so a product that shows its tools to
    /// no stranger can be asked through `site`.
    async fn survey(&self, _site: &Site, visit: &Visit) -> Result<Vec<Signature>, Fault> {
        self.list(visit).await
    }

    /// Checks a call's arguments before it is dispatched, and a script's when it is defined.
    ///
    /// # Errors
    /// What is wrong, in words that let an agent try again.
    fn validate(&self, tool: &Signature, args: &Args) -> Result<(), String> {
        tool.check(args)
    }

    /// Whether a tool is known to change nothing. A live check tries credentials with such tools.
    fn only_reads(&self, _tool: &str) -> bool {
        false
    }

    /// Calls a tool under the run's credential. Arguments stay data wherever they land.
    ///
    /// # Errors
    /// A fault ends the episode. "Not found" and "not allowed" are not faults but
    /// [results](ToolResult::rejected), which the agent sees.
    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault>;
}

/// How an integration's tools become known.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Catalog {
    /// They are these, and jobs are checked against them when they are defined.
    Fixed(Arc<[Signature]>),
    /// The product must be asked, through [`Tools::list`].
    Live,
}

impl Catalog {
    /// The tools, if they are known without asking.
    pub fn fixed(&self) -> Option<&[Signature]> {
        match self {
            Self::Fixed(tools) => Some(tools),
            Self::Live => None,
        }
    }
}

impl FromIterator<Signature> for Catalog {
    fn from_iter<I: IntoIterator<Item = Signature>>(tools: I) -> Self {
        Self::Fixed(tools.into_iter().collect())
    }
}

impl<const N: usize> From<[Signature; N]> for Catalog {
    fn from(tools: [Signature; N]) -> Self {
        Self::from_iter(tools)
    }
}
