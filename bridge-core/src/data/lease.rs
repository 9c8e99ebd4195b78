//! Something on loan, and what it takes to give it back.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Identity;
use crate::base::{Secret, duration};

// The kinds of lease that the driver itself takes out. Markers store these names.
pub(crate) const CREDENTIAL: &str = "credential";
pub(crate) const UNDO: &str = "undo";
pub(crate) const ACCOUNT: &str = "account";

/// One thing on loan.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Lease {
    /// The name that the driver minted for it: `bridge-`, the run's handle and a number.
    pub key: String,
    /// The lessor's id for it. Null until the lessor has answered.
    pub id: Value,
    /// The actor that a credential is for. Empty for other kinds of lease.
    pub who: Identity,
    /// The credential itself, while the process that received it lives.
    pub secret: Option<Secret>,
    /// Whether the lessor has answered that it lent the thing. If not, it may never have existed.
    pub is_confirmed: bool,
}

impl Lease {
    /// A lease outside any run, for trying a capability in a unit test.
    pub fn new(key: impl Into<String>, who: Identity) -> Self {
        Self { key: key.into(), id: Value::Null, who, secret: None, is_confirmed: false }
    }
}

/// What it takes to give a lease back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Revocation {
    /// [`Lease::key`], which is known from the start. Only this covers every crash.
    #[serde(rename = "key")]
    ByKey,
    /// [`Lease::id`], which is lost if the process dies before the lessor's answer is stored.
    #[serde(rename = "id")]
    ById,
    /// [`Lease::secret`], as a log-out does. It is lost with the process.
    #[serde(rename = "secret")]
    BySecret {
        /// How long the credential lasts if nobody logs out.
        #[serde(default, with = "duration::optional")]
        lifetime: Option<Duration>,
    },
    /// Nothing can: it only expires.
    Expiry {
        /// After how long.
        #[serde(default, with = "duration::optional")]
        lifetime: Option<Duration>,
    },
}
