//! What is stored about a lease: its marker in the ledger, and its end on the record.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ACCOUNT, Identity, Lease, PendingUndo, Revocation, UNDO};
use crate::base::Handle;

/// All that another process needs to give a lease back. It holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Marker {
    /// The lease's key.
    pub key: String,
    /// The run that took it out.
    pub run: Handle,
    /// Its lessor's [kind](crate::lease::Lessor::kind).
    pub kind: String,
    /// Where it was taken out. A sweep never gives it back anywhere else.
    pub place: Place,
    /// The actor that a credential is for.
    pub who: Identity,
    /// The lessor's id for it, once known.
    pub id: Value,
    /// What it takes to give it back.
    pub revocation: Revocation,
    /// A digest of its lessor's [recipe](crate::lease::Lessor::recipe), if that has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    /// Twelve bits of a digest of the project's secrets: enough to notice that they have changed,
    /// and too few to recover them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets_tag: Option<String>,
    /// When it was asked for.
    pub marked_at: Timestamp,
    /// Whether the lessor has said that it exists. Until then, the request may still land.
    pub confirmed: bool,
    /// Why its run could not give it back.
    pub problem: Option<String>,
    /// Set once an unconfirmed lease has been revoked: until then, sweeps revoke it again.
    pub grace_until: Option<Timestamp>,
    /// Whether its owner is dead. The ledger works this out on each reading.
    #[serde(skip)]
    pub orphaned: bool,
}

impl Marker {
    /// The marker of a lease that is about to be asked for, to be revoked by key.
    pub fn new(key: &str, run: Handle, kind: &str, place: Place, at: Timestamp) -> Self {
        Self {
            key: key.to_owned(),
            run,
            kind: kind.to_owned(),
            place,
            who: Identity::default(),
            id: Value::Null,
            revocation: Revocation::ByKey,
            recipe: None,
            secrets_tag: None,
            marked_at: at,
            confirmed: false,
            problem: None,
            grace_until: None,
            orphaned: false,
        }
    }

    /// Whether something is held. A marker kept only for its grace period holds nothing.
    pub fn is_held(&self) -> bool {
        self.grace_until.is_none()
    }

    /// Whether no living run is going to give it back.
    pub fn is_abandoned(&self) -> bool {
        self.orphaned || self.problem.is_some() || self.grace_until.is_some()
    }

    /// Whether it lacks what a sweep would need, however often one tried.
    fn is_beyond_sweeps(&self) -> bool {
        match self.revocation {
            _ if self.kind == UNDO => PendingUndo::of(&self.lease()).is_err(),
            Revocation::ById => self.id.is_null(),
            Revocation::BySecret { lifetime } => lifetime.is_none(),
            _ => false,
        }
    }

    pub(crate) fn lease(&self) -> Lease {
        Lease {
            id: self.id.clone(),
            is_confirmed: self.confirmed,
            ..Lease::new(&self.key, self.who.clone())
        }
    }
}

/// Where a lease was taken out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The project's name.
    pub project: String,
    /// The integration's name.
    pub integration: String,
    /// The product's address.
    pub address: String,
}

/// How a lease ended, as the record has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Return {
    /// The lease's key.
    pub key: String,
    /// Its kind.
    pub kind: String,
    /// What it takes to give it back.
    pub revocation: Revocation,
    /// How it ended.
    pub ending: Ending,
    /// When.
    pub at: Timestamp,
    /// Whether a sweep dealt with it, and not its own run.
    pub swept: bool,
    /// Why it is still held.
    pub problem: Option<String>,
    /// Whether it is held and no sweep can give it back, so that a person has to remove it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_manual_removal: bool,
}

/// How a lease ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// Its lessor took it back.
    GivenBack,
    /// It never came to be.
    NeverIssued,
    /// Only in records of format 1: its request failed without giving an id. It is now `Held`.
    Unconfirmed,
    /// It cannot be revoked, and will expire.
    LeftToExpire,
    /// Someone took it out of the ledger by hand.
    Forgotten,
    /// It could not be given back, and stays in the ledger.
    Held,
}

impl Return {
    /// How this marker's lease ended.
    pub fn new(marker: &Marker, ending: Ending, at: Timestamp) -> Self {
        let Marker { key, kind, revocation, .. } = marker.clone();
        Self {
            key,
            kind,
            revocation,
            ending,
            at,
            swept: false,
            problem: None,
            needs_manual_removal: false,
        }
    }

    /// A lease that is still held. If no sweep can help, its problem says what can.
    pub(crate) fn held(marker: &Marker, mut problem: String, at: Timestamp) -> Self {
        let needs_manual_removal = marker.is_beyond_sweeps();
        if needs_manual_removal {
            problem += &format!(
                "; no sweep can help, so remove it in the product, then run `bridge leases --forget {}`",
                marker.key
            );
        }
        Self { problem: Some(problem), needs_manual_removal, ..Self::new(marker, Ending::Held, at) }
    }

    /// Whether the lease is still held.
    pub fn is_held(&self) -> bool {
        self.ending == Ending::Held
    }
}

impl fmt::Display for Return {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.kind, self.key)?;
        f.write_str(match (self.ending, self.revocation) {
            (Ending::GivenBack, _) if self.kind == UNDO => "was made",
            (Ending::Held, _) if self.kind == UNDO && self.needs_manual_removal => "cannot be made",
            (Ending::Held, _) if self.kind == UNDO => "is still to be made",
            (Ending::GivenBack, _) if self.kind == ACCOUNT => "was retired",
            (Ending::GivenBack, Revocation::ById) => "was given back by id",
            (Ending::GivenBack, Revocation::BySecret { .. }) => "was given back by logging out",
            (Ending::GivenBack, _) => "was given back by key",
            (Ending::NeverIssued, _) => "was never issued",
            (Ending::Unconfirmed, _) => "was not confirmed, so there was nothing to revoke",
            (Ending::LeftToExpire, _) => "cannot be revoked, and was left to expire",
            (Ending::Forgotten, _) => "was taken out of the ledger by hand",
            (Ending::Held, _) => "is still held",
        })?;
        match &self.problem {
            Some(problem) => write!(f, ": {problem}"),
            None if self.swept => f.write_str(" in a sweep"),
            None => Ok(()),
        }
    }
}
