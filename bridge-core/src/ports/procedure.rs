//! Work that your own code directs, with several actors, as one run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::Session;
use crate::base::{Fault, Handle};
use crate::data::{Occurrence, Record, Script};

/// What a job does in place of an agent or a script: it directs the job's actors through
/// [`Session`]s, and reports findings. The explorer is one.
///
/// Such a job is one run wherever runs go. Each actor is granted the job's patterns, as far as its
/// permit has them. The run is `failed` if a defect is reported, and else `completed`.
#[async_trait]
pub trait Procedure: Send + Sync + 'static {
    /// What it is, for the record.
    fn description(&self) -> String;

    /// For how long it means to work. One and a half times this is added to the job's time limit.
    fn duration(&self) -> Duration {
        Duration::ZERO
    }

    /// Does the work, and says in a sentence what it came to. The future is dropped on a cancel
    /// and at the time limit; what has been reported by then is kept.
    ///
    /// # Errors
    /// Any fault makes the run `errored`.
    async fn run(&self, team: &Team) -> Result<String, Fault>;
}

/// The actors that a [`Procedure`] directs, and the run that it reports to. Cheap to clone.
#[derive(Clone)]
pub struct Team {
    pub(crate) handle: Handle,
    pub(crate) project: String,
    pub(crate) address: String,
    pub(crate) actors: Vec<String>,
    pub(crate) seed: u64,
    pub(crate) driver: Arc<dyn TeamDriver>,
}

/// The run's side of a [`Team`].
#[async_trait]
pub(crate) trait TeamDriver: Send + Sync {
    async fn session(&self, actor: &str, without_device: bool) -> Result<Session, Fault>;
    async fn play(&self, errand: &str, script: Script) -> Result<Record, Fault>;
    fn report(&self, finding: Occurrence);
    fn write_report(&self, text: String);
    async fn load(&self) -> Result<Option<Value>, Fault>;
    async fn save(&self, learned: Value) -> Result<(), Fault>;
}

impl Team {
    /// The run's handle.
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// The project's name.
    pub fn project(&self) -> &str {
        &self.project
    }

    /// The product's address.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The actors' names.
    pub fn actors(&self) -> &[String] {
        &self.actors
    }

    /// The run's seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Opens a session, whose run is a part of this one. An actor may have several at once, and
    /// has the same account in all. Habits do not apply.
    ///
    /// # Errors
    /// If there is no such actor, the product is down, or no credential can be had.
    pub async fn session(&self, actor: &str) -> Result<Session, Fault> {
        self.driver.session(actor, false).await
    }

    /// As [`session`](Self::session), but the job's device is not opened, so no call waits for a
    /// look at the screen. The device's commands are still among its tools, and fail.
    ///
    /// # Errors
    /// As [`session`](Self::session).
    pub async fn session_without_device(&self, actor: &str) -> Result<Session, Fault> {
        self.driver.session(actor, true).await
    }

    /// Plays a script as a scenario that is a part of this run, and returns its record. A step
    /// that names no actor is the first actor's. Each actor is granted only what its steps use.
    ///
    /// A failed scenario makes a good [witness](Occurrence::witness): it can be replayed, shrunk
    /// and exported as a job.
    ///
    /// # Errors
    /// If the script is refused, or the store fails. A scenario that fails is not an error.
    pub async fn play(&self, errand: &str, script: Script) -> Result<Record, Fault> {
        self.driver.play(errand, script).await
    }

    /// Adds a finding, in place of any with the same key.
    pub fn report(&self, finding: Occurrence) {
        self.driver.report(finding);
    }

    /// Sets the report that the run's record ends with.
    pub fn write_report(&self, text: impl Into<String>) {
        self.driver.write_report(text.into());
    }

    /// What an earlier run of this project has [saved](Self::save) under this procedure's description.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn load(&self) -> Result<Option<Value>, Fault> {
        self.driver.load().await
    }

    /// Keeps a value, scrubbed, for later runs.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn save(&self, learned: Value) -> Result<(), Fault> {
        self.driver.save(learned).await
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team").field("actors", &self.actors).finish_non_exhaustive()
    }
}

impl fmt::Debug for dyn Procedure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description())
    }
}
