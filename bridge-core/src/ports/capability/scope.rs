//! What belongs to one run, and is shared by the capabilities that serve it.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use serde_json::Value;

use crate::base::{Clock, Fault, Handle, Scrubber, Secret, SharedSecret, catch_panic, lock};
use crate::data::{Identity, Lease, Place};
use crate::ports::{Film, HeldLeases, Lessor, MemoryStore};

/// How long exit hooks may keep leases from going back.
const EXIT_HOOK_TIMEOUT: Duration = Duration::from_secs(1);

/// One run's handle, state, secrets and leases. Cheap to clone.
#[derive(Clone)]
pub struct Scope(Arc<Inner>);

struct Inner {
    holdings: HeldLeases,
    scrubber: Mutex<Scrubber>,
    shared: Mutex<Vec<SharedSecret>>,
    state: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    exit_hooks: Mutex<Vec<BoxFuture<'static, ()>>>,
    session: Mutex<Option<String>>,
    film: Mutex<Option<Arc<dyn Film>>>,
    traceparent: OnceLock<String>,
}

impl Scope {
    pub(crate) fn new(holdings: HeldLeases, scrubber: Scrubber) -> Self {
        Self(Arc::new(Inner {
            holdings,
            scrubber: Mutex::new(scrubber),
            shared: Mutex::default(),
            state: Mutex::default(),
            exit_hooks: Mutex::default(),
            session: Mutex::default(),
            film: Mutex::default(),
            traceparent: OnceLock::new(),
        }))
    }

    pub(crate) fn standalone() -> Self {
        let ledger = Arc::new(MemoryStore::new());
        let holdings =
            HeldLeases::new(Handle::random(), Place::default(), ledger, Clock::default());
        Self::new(holdings, Scrubber::default())
    }

    /// The run's handle.
    pub fn handle(&self) -> Handle {
        self.0.holdings.run()
    }

    /// The value for a `traceparent` header, which ties the product's traces to this run.
    pub fn traceparent(&self) -> &str {
        self.0.traceparent.get_or_init(|| {
            let (trace, span) = self.handle().trace_ids();
            format!("00-{trace}-{span}-01")
        })
    }

    /// This run's one value of type `T`, such as a login or a connection. It is made on first
    /// use and dropped when the run ends.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut state = lock(&self.0.state);
        state.iter().find_map(|value| Arc::clone(value).downcast().ok()).unwrap_or_else(|| {
            let value = Arc::new(T::default());
            state.push(value.clone());
            value
        })
    }

    /// Awaits `hook` when the run ends, while its credential still works, for at most a second.
    ///
    /// It is a courtesy, such as closing a session. What *must* go back is a [lease](Self::lease).
    pub fn at_end(&self, hook: impl Future<Output = ()> + Send + 'static) {
        lock(&self.0.exit_hooks).push(Box::pin(hook));
    }

    /// Keeps a secret that turned up during the run, such as a session cookie, out of the record.
    pub fn conceal(&self, secret: &Secret) {
        self.scrubber().add(secret);
    }

    /// Puts the product's own id for the conversation on the record.
    pub fn set_session(&self, id: impl Into<String>) {
        *lock(&self.0.session) = Some(id.into());
    }

    /// Takes out a lease on something that must be given back, such as a child process.
    ///
    /// Call it *before* making the thing, and label the thing with [`Lease::key`]. When it
    /// returns, the marker is durable. The lessor is called on every exit; after a kill, the sweep
    /// finds it through [`Integration::with_lessor`](crate::Integration::with_lessor).
    ///
    /// # Errors
    /// If the marker cannot be stored. Do not make the thing then.
    pub async fn lease(&self, lessor: Arc<dyn Lessor>) -> Result<Lease, Fault> {
        self.0.holdings.mark(lessor, Identity::default()).await
    }

    /// Notes that the leased thing now exists, with whatever id helps to give it back.
    ///
    /// # Errors
    /// If the marker cannot be stored. The lease still goes back.
    pub async fn confirm(&self, lease: &Lease, id: Value) -> Result<(), Fault> {
        self.0.holdings.confirm(&lease.key, id, None).await
    }

    /// Notes that the product has swapped the run's credential for this one. It is concealed, and
    /// gets a lease of its own if credentials are revoked by their secret. Says whether it has.
    ///
    /// # Errors
    /// If the marker cannot be stored.
    pub async fn renew(&self, secret: &Secret) -> Result<bool, Fault> {
        self.conceal_credential(secret);
        self.0.holdings.renew(secret).await
    }

    /// Says, while giving a lease back, that the product answered "not found".
    ///
    /// A gateway says the same while its product is away. The driver then checks the product's
    /// health and asks again, before it counts the lease as given back.
    pub fn note_not_found(&self, lease: &Lease) {
        self.0.holdings.note_not_found(&lease.key);
    }

    /// The run's film, for a screen that has more pictures than the driver asks for.
    pub fn film(&self) -> Option<Arc<dyn Film>> {
        lock(&self.0.film).clone()
    }

    pub(crate) fn replace_film(&self, film: Option<Arc<dyn Film>>) -> Option<Arc<dyn Film>> {
        std::mem::replace(&mut lock(&self.0.film), film)
    }

    pub(crate) fn holdings(&self) -> &HeldLeases {
        &self.0.holdings
    }

    /// Keeps a credential out of this run's record, and out of those of the runs beside it.
    pub(crate) fn conceal_credential(&self, secret: &Secret) {
        let shared = self.scrubber().share(secret);
        lock(&self.0.shared).extend(shared);
    }

    pub(crate) fn scrubber(&self) -> MutexGuard<'_, Scrubber> {
        lock(&self.0.scrubber)
    }

    pub(crate) fn scrub(&self, text: impl fmt::Display) -> String {
        self.scrubber().text(&text.to_string()).into_owned()
    }

    pub(crate) fn session(&self) -> Option<String> {
        lock(&self.0.session).clone()
    }

    pub(crate) async fn run_exit_hooks(&self) {
        let exit_hooks = std::mem::take(&mut *lock(&self.0.exit_hooks));
        if !exit_hooks.is_empty() {
            let all = join_all(exit_hooks.into_iter().map(catch_panic));
            _ = tokio::time::timeout(EXIT_HOOK_TIMEOUT, all).await;
        }
    }

    /// Drops the state, which may hold a `Visit` and through it this scope.
    pub(crate) fn clear(&self) {
        let state = std::mem::take(&mut *lock(&self.0.state));
        drop(state);
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scope").field(&self.handle()).finish()
    }
}
