//! What an actor sits in front of: a browser, a phone, a session with an engine.

mod camera;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

pub use camera::*;

use crate::base::{Fault, FaultKind, Secret, SecretRef, Verdict};
use crate::data::{Command, Extra, Operation, Signature, Spot, View};
use crate::ports::{Conversation, Lessor, Medium, Scope, Visit};

/// The name of the scheme that a job with `relay = true` talks through.
pub const RELAY: &str = "relay";

/// The devices behind one URI scheme. Making one must cost nothing: every project has them all.
#[async_trait]
pub trait Scheme: Send + Sync + 'static {
    /// What such a device has. It is asked when a job is defined, and does no I/O.
    ///
    /// # Errors
    /// What is wrong with the URI, the query or the settings.
    fn offer(&self, wanted: &Wanted) -> Result<Offer, String>;

    /// Commands of its own, each named `device.NAME`. They are permitted and granted like the
    /// others, and reach the screen as [`Operation::Custom`].
    fn commands(&self) -> Vec<Signature> {
        Vec::new()
    }

    /// Checks that the project permits `device.open` to go to a URL. The gate asks it.
    ///
    /// # Errors
    /// Why not.
    fn permit_open(&self, _wanted: &Wanted, _url: &str) -> Result<(), String> {
        Err("this device opens no address".to_owned())
    }

    /// Its secrets, which are kept out of the record.
    fn secrets(&self) -> Vec<SecretRef> {
        Vec::new()
    }

    /// Who takes its leases back in a sweep.
    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        Vec::new()
    }

    /// Waits until a device is free, and keeps it for this run in the scope's
    /// [state](Scope::state). No credential is out yet, and the wait is not part of the time limit.
    async fn reserve(&self, _wanted: &Wanted, _scope: &Scope) -> Result<(), Fault> {
        Ok(())
    }

    /// Starts the device. Take out a [lease](Scope::lease) first, for whatever must go back.
    ///
    /// # Errors
    /// A [`Fault::product`] only if the device works and the application does not start.
    async fn open(&self, wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault>;
}

/// The device that a run asks for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Wanted {
    /// The URI's scheme.
    pub scheme: String,
    /// What follows the scheme and its colon.
    pub rest: String,
    /// One of the job's `device_queries`, which chooses among the scheme's devices.
    pub query: Option<String>,
    /// The project's address.
    pub address: String,
    /// Whether the actor speaks aloud.
    pub voice: bool,
    /// Where the application can reach this run's relay. It is known only to [`Scheme::open`].
    pub relay: Option<Secret>,
    /// The job's `sign_in`, which replaces the scheme's own: `false`, or a table of settings.
    pub sign_in: Option<Value>,
}

impl Wanted {
    /// The device of a URI, for a product at an address. `None` if the text has no scheme.
    ///
    /// ```
    /// let wanted = bridge_core::device::Wanted::parse("Browser:http://shop.example/", "").unwrap();
    /// assert_eq!((&*wanted.scheme, &*wanted.rest), ("browser", "http://shop.example/"));
    /// ```
    pub fn parse(uri: &str, address: &str) -> Option<Self> {
        let (scheme, rest) = uri.trim().split_once(':')?;
        let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.' | '_');
        (!scheme.is_empty() && scheme.chars().all(fits)).then(|| Self {
            scheme: scheme.to_ascii_lowercase(),
            rest: rest.to_owned(),
            query: None,
            address: address.to_owned(),
            voice: false,
            relay: None,
            sign_in: None,
        })
    }
}

/// What a device has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offer {
    /// A screen, and so the `device.*` commands.
    pub screen: bool,
    /// A conversation, which takes the place of the integration's.
    pub conversation: Option<Medium>,
    /// The commands that its screen has beside the six. A job that needs another is refused.
    pub extras: &'static [Extra],
    /// Whether its views have a `location` and a `status`.
    pub address: bool,
    /// Whether its views have all the `problems` that a page had.
    pub problems: bool,
    /// Whether it heeds [`Wanted::sign_in`].
    pub sign_in: bool,
    /// Whether a run [reserves](Scheme::reserve) it, so that a second actor would wait for the first.
    pub exclusive: bool,
}

impl Offer {
    /// A device with a screen.
    pub fn screen() -> Self {
        Self { screen: true, ..Self::default() }
    }

    /// Adds commands beside the six, which [`Screen::operate`] carries out.
    #[must_use]
    pub fn with_extras(self, extras: &'static [Extra]) -> Self {
        Self { extras, ..self }
    }

    /// Says whether a run has it to itself. A job that gives such a device to two actors is refused.
    #[must_use]
    pub fn with_exclusive(self, exclusive: bool) -> Self {
        Self { exclusive, ..self }
    }

    /// Adds a conversation.
    #[must_use]
    pub fn with_conversation(self, medium: impl Into<Option<Medium>>) -> Self {
        Self { conversation: medium.into(), ..self }
    }
}

/// One run's device. It has what its [`Offer`] said.
#[async_trait]
pub trait Device: Send + Sync + 'static {
    /// What it is, for the record.
    fn description(&self) -> String;

    /// Its screen.
    fn screen(&self) -> Option<&dyn Screen> {
        None
    }

    /// Its conversation.
    fn conversation(&self) -> Option<&dyn Conversation> {
        None
    }

    /// For a relay: the URL, with its token, that the application connects to.
    fn invitation(&self) -> Option<Secret> {
        None
    }

    /// Hears how the run ended, just before its leases go back. The reason holds no secret.
    async fn conclude(&self, _verdict: Verdict, _reason: &str) {}
}

/// A screen and the means to act on it. Points are pixels of the last [`View`]'s picture.
#[async_trait]
pub trait Screen: Send + Sync {
    /// What is on it now.
    async fn look(&self) -> Result<View, Fault>;

    /// Whether this field, or the focused one, takes a password, whose text is never stored.
    /// `None` if there is no such field.
    async fn takes_password(&self, field: Option<&Spot>) -> Result<Option<bool>, Fault>;

    /// Carries a command out once, and waits for the screen to settle. Text stays text.
    ///
    /// The inner error says why it could not be done, such as an element that is not there. The
    /// agent is told, and may try something else.
    ///
    /// # Errors
    /// A [`Fault::ours`] if the device is lost.
    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault>;

    /// Carries any operation out once, and waits for the screen to settle. It is what a run calls.
    /// The default has [`perform`](Self::perform) do the six commands, and knows no others.
    ///
    /// # Errors
    /// A [`Fault::product`] of the kind [`NotFound`](FaultKind::NotFound) if an element is not
    /// there, or [`Rejected`](FaultKind::Rejected) if it cannot be used so. The agent is told of
    /// these, and may try something else. Any other fault ends the run.
    async fn operate(&self, operation: &Operation) -> Result<(), Fault> {
        let Operation::Basic(command) = operation else {
            return Err(Fault::ours("its screen offers a command and has no `operate` for it"));
        };
        let missed = |why| Fault::product(why).with_kind(FaultKind::NotFound);
        self.perform(command).await?.map_err(missed)
    }
}
