use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Args, Signature, Site, Visit};
use crate::Fault;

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

/// What the product answered to a tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// Whether the product did what was asked.
    pub ok: bool,
    /// The HTTP status, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The response body: parsed if it is JSON, and otherwise a string.
    pub body: Value,
}

impl ToolResult {
    /// The product did it.
    pub fn ok(body: impl Into<Value>) -> Self {
        Self { ok: true, status: None, body: body.into() }
    }

    /// The product, working as it should, said no.
    pub fn rejected(body: impl Into<Value>) -> Self {
        Self { ok: false, ..Self::ok(body) }
    }

    /// Adds the HTTP status.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }
}
