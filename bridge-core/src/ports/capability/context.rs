//! What a capability is told about where it works and for whom.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::Scope;
use crate::base::{Fault, Secret, lock};
use crate::data::{HttpExchange, HttpRequest, Identity};

/// The product as its administrator reaches it: the project's address and secrets.
#[derive(Debug, Clone)]
pub struct Site {
    address: Arc<str>,
    secrets: Arc<BTreeMap<String, Secret>>,
    scope: Scope,
}

impl Site {
    /// A site outside any run, for trying a capability in a unit test.
    pub fn new(address: &str) -> Self {
        Self::within(Scope::standalone(), address.trim_end_matches('/').into(), Arc::default())
    }

    pub(crate) fn within(
        scope: Scope,
        address: Arc<str>,
        secrets: Arc<BTreeMap<String, Secret>>,
    ) -> Self {
        Self { address, secrets, scope }
    }

    /// Adds a secret.
    #[must_use]
    pub fn with_secret(mut self, name: impl Into<String>, secret: Secret) -> Self {
        Arc::make_mut(&mut self.secrets).insert(name.into(), secret);
        self
    }

    /// The project's address, without a trailing slash.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// One of the secrets that the integration [declared](crate::Integration::with_secret).
    ///
    /// # Errors
    /// If the project does not have it.
    pub fn secret(&self, name: &str) -> Result<&Secret, Fault> {
        let missing = || Fault::ours(format!("the secret `{name}` is not set")).without_effect();
        self.secrets.get(name).ok_or_else(missing)
    }

    /// What belongs to the run that is asking.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The value of [`Marker::secrets_tag`](crate::data::Marker::secrets_tag).
    pub(crate) fn secrets_tag(&self) -> String {
        let secrets: Vec<_> = self.secrets.values().map(Secret::expose).collect();
        crate::base::digest(&secrets)[..3].to_owned()
    }

    /// Gives back what its scope holds, where there is no record to note that on.
    pub(crate) async fn give_back(&self) -> Vec<crate::data::Return> {
        let returns = self.end_leases().await;
        self.scope.holdings().settle().await;
        returns
    }

    /// Gives back what its scope holds and drops the scope's state, but leaves the markers in the
    /// ledger. It may be called again.
    pub(crate) async fn end_leases(&self) -> Vec<crate::data::Return> {
        let returns = self.end_leases_where(|_| true).await;
        self.scope.clear();
        returns
    }

    /// Gives back only the leases of the chosen kinds.
    pub(crate) async fn end_leases_where(
        &self,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Vec<crate::data::Return> {
        self.scope.run_exit_hooks().await;
        self.scope.holdings().give_back(self, is_chosen).await
    }

    /// The same product as an actor reaches it, without the project's secrets.
    pub fn visit(&self, who: Identity, credential: Option<Secret>) -> Visit {
        let (address, scope) = (Arc::clone(&self.address), self.scope.clone());
        Visit { address, who: Arc::new(who), credential, scope, exchange: Arc::default() }
    }
}

/// The product as one actor reaches it during one run. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Visit {
    address: Arc<str>,
    who: Arc<Identity>,
    credential: Option<Secret>,
    scope: Scope,
    exchange: Arc<Mutex<HttpExchange>>,
}

impl Visit {
    /// The project's address, without a trailing slash.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The actor.
    pub fn who(&self) -> &Identity {
        &self.who
    }

    /// The credential issued for this run, or else the actor's static one, if it has either.
    pub fn credential(&self) -> Option<&Secret> {
        self.credential.as_ref()
    }

    /// What belongs to this run.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Puts a request on the record of the step that sends it, so that a finding can give its
    /// `curl` line. Of several requests in one step, the first is kept. Secrets are scrubbed.
    pub fn note_request(&self, request: impl FnOnce() -> HttpRequest) {
        lock(&self.exchange).request.get_or_insert_with(request);
    }

    /// Passes a response's headers on to the [session](crate::Session) that made the call. They
    /// are not recorded.
    pub fn note_response_headers(&self, headers: impl IntoIterator<Item = (String, String)>) {
        lock(&self.exchange).response_headers = headers.into_iter().collect();
    }

    /// Says that one of the step's requests was answered 429. If the step then runs out of time,
    /// that does not count against the product.
    pub fn note_throttled(&self) {
        lock(&self.exchange).was_throttled = true;
    }

    pub(crate) fn was_throttled(&self) -> bool {
        lock(&self.exchange).was_throttled
    }

    pub(crate) fn response_headers(&self) -> Vec<(String, String)> {
        lock(&self.exchange).response_headers.clone()
    }

    /// The same visit with notes of its own, for a step that may run beside others.
    pub(crate) fn for_step(&self) -> Self {
        Self { exchange: Arc::default(), ..self.clone() }
    }

    pub(crate) fn exchange(&self) -> HttpExchange {
        lock(&self.exchange).clone()
    }

    pub(crate) fn take_request(&self) -> Option<HttpRequest> {
        let mut exchange = lock(&self.exchange);
        exchange.was_throttled = false;
        exchange.request.take()
    }
}
