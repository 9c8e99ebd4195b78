//! The fake product's state, and the handle on it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use async_trait::async_trait;
use bridge_core::capability::{Artifact, Health, Site, Target, ToolResult};
use bridge_core::lease::Revocation;
use bridge_core::{Actor, Fault, Integration, Project, Secret, Value};
use tokio::sync::watch;

use crate::Call;

/// A product in memory that has every capability. A clone is a handle on the same product.
///
/// | Capability | Does |
/// |---|---|
/// | accounts, credentials | keeps them by login and by lease key |
/// | tools | `search { q }`, `write { title, body }`, `sign_in { password }`, and [yours](Self::set_result) |
/// | conversation | echoes, or gives a [set reply](Self::set_reply) |
/// | oracle | `articles { title? }` lists titles; [your questions](Self::set_answer) |
/// | publish | adds an article |
///
/// It turns down a credential that is not live. For a product with fewer capabilities, pass it to
/// [`Integration::new`] and to the `with_` methods that you want.
#[derive(Clone, Default)]
pub struct Product(watch::Sender<State>);

#[derive(Default)]
pub(super) struct State {
    down: bool,
    hanging: BTreeSet<Call>,
    received: Vec<Received>,
    pub(super) revocation: Option<Revocation>,
    pub(super) accounts: BTreeMap<String, usize>,
    pub(super) accounts_made: usize,
    /// Every credential ever issued. Its index is its id.
    pub(super) credentials: Vec<Credential>,
    pub(super) articles: Vec<Artifact>,
    pub(super) replies: Vec<(String, Vec<String>)>,
    pub(super) results: BTreeMap<String, ToolResult>,
    pub(super) answers: BTreeMap<String, Value>,
}

pub(super) struct Credential {
    pub(super) key: String,
    pub(super) secret: Secret,
    pub(super) live: bool,
}

/// A call as the product received it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Received {
    /// Which call.
    pub call: Call,
    /// What it was about: a login, a lease's key, a tool, a message, a question or a title.
    pub subject: String,
    /// The arguments of a tool or a question, and otherwise null.
    pub args: Value,
}

impl Product {
    /// A product that is up and empty.
    pub fn new() -> Self {
        Self::default()
    }

    /// An integration with all its capabilities.
    pub fn integration(&self) -> Integration {
        Integration::new("fake", "1.0.0", self.clone())
            .with_actors(self.clone())
            .with_retire(self.clone())
            .with_credentials(self.clone())
            .with_tools(self.clone())
            .with_conversation(self.clone())
            .with_oracle(self.clone())
            .with_publish(self.clone())
    }

    /// A project on [that integration](Self::integration), whose actor `clerk` is permitted all.
    pub fn project(&self) -> Project {
        Project::new("fake", self.integration(), "fake://product")
            .with_actor("clerk", Actor::new().permit(["*"]))
    }

    /// Answers a message that contains `cue` with these messages. The cue set last wins.
    ///
    /// `{credential}` in a message stands for the caller's credential.
    pub fn set_reply(&self, cue: &str, messages: impl IntoIterator<Item = impl Into<String>>) {
        let messages = messages.into_iter().map(Into::into).collect();
        self.change(|state| state.replies.push((cue.to_owned(), messages)));
    }

    /// Adds a tool that takes any arguments, or overrides one. Add it before defining a job.
    pub fn set_result(&self, tool: &str, result: ToolResult) {
        self.change(|state| state.results.insert(tool.to_owned(), result));
    }

    /// Adds a question that takes any arguments, or overrides one. Add it before defining a job.
    pub fn set_answer(&self, question: &str, answer: impl Into<Value>) {
        self.change(|state| state.answers.insert(question.to_owned(), answer.into()));
    }

    /// Sets what it takes to revoke a credential. The default is its key.
    pub fn set_revocation(&self, revocation: Revocation) {
        self.change(|state| state.revocation = Some(revocation));
    }

    /// Takes it down, so that every call fails without effect, or brings it back.
    pub fn set_down(&self, down: bool) {
        self.change(|state| state.down = down);
    }

    /// Adds an article.
    pub fn add_article(&self, title: &str, body: &str) {
        self.change(|state| state.articles.push(Artifact::new(title, body)));
    }

    /// Makes calls of this kind wait, once received, until [`resume`](Self::resume).
    pub fn hang(&self, call: Call) {
        self.change(|state| state.hanging.insert(call));
    }

    /// Lets every call that hangs go on.
    pub fn resume(&self) {
        self.change(|state| state.hanging.clear());
    }

    /// Waits until it has received a call of this kind, now or earlier.
    pub async fn wait_for(&self, call: Call) {
        self.until(|state| state.received.iter().any(|one| one.call == call)).await;
    }

    /// Every call it has received, in order.
    pub fn received(&self) -> Vec<Received> {
        self.read(|state| state.received.clone())
    }

    /// How many calls of this kind it has received.
    pub fn count(&self, call: Call) -> usize {
        self.read(|state| state.received.iter().filter(|one| one.call == call).count())
    }

    /// The lease keys of the credentials that still work.
    pub fn live_credentials(&self) -> Vec<String> {
        let key = |one: &Credential| one.live.then(|| one.key.clone());
        self.read(|state| state.credentials.iter().filter_map(key).collect())
    }

    /// Every credential it ever issued, to look for where it must not be.
    pub fn issued_secrets(&self) -> Vec<Secret> {
        self.read(|state| state.credentials.iter().map(|one| one.secret.clone()).collect())
    }

    /// The logins of its accounts.
    pub fn accounts(&self) -> Vec<String> {
        self.read(|state| state.accounts.keys().cloned().collect())
    }

    /// Its articles: added, written and published.
    pub fn articles(&self) -> Vec<Artifact> {
        self.read(|state| state.articles.clone())
    }

    /// Takes a call in, and returns when the product is ready to act on it.
    pub(super) async fn take(&self, call: Call, subject: &str, args: Value) -> Result<(), Fault> {
        let received = Received { call, subject: subject.to_owned(), args };
        self.change(|state| state.received.push(received));
        self.until(|state| !state.hanging.contains(&call)).await;
        if self.read(|state| state.down) {
            return Err(Fault::product(format!("{call}: connection refused")).without_effect());
        }
        Ok(())
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.0.borrow())
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.0.send_modify(|state| result = Some(change(state)));
        result.unwrap_or_else(|| unreachable!("`send_modify` calls its closure"))
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        // It fails only without a sender, and this is one.
        _ = self.0.subscribe().wait_for(holds).await;
    }
}

#[async_trait]
impl Target for Product {
    async fn health(&self, _: &Site) -> Result<Health, Fault> {
        self.take(Call::Health, "", Value::Null).await.map(|()| Health::up("the fake is up"))
    }
}

impl fmt::Debug for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let live = self.live_credentials();
        f.debug_struct("Product").field("live_credentials", &live).finish_non_exhaustive()
    }
}
