//! The HTTP client that the integrations here share, and that yours can use too.
//!
//! It keeps the rules that an integration would otherwise have to remember:
//!
//! - No write is sent twice. A read is, once, if the connection that it took had gone stale.
//! - A redirect stays within its origin, or goes without credentials to one that is listed.
//! - Every body, line and event is bounded after decompression, and read in its declared charset.
//! - An [actor's request](Call::visit) carries that actor's cookies, and goes on the record.
//! - A [`Fault`](bridge_core::Fault) names the request and the cause, and blames the right side.
//! - Connections are pooled per tokio runtime, so clean-up works after the run's runtime has gone.
//!
//! ```
//! use bridge_core::capability::Site;
//! use bridge_core::{Fault, Value};
//! use bridge_integrations::client::Client;
//!
//! async fn terms(client: &Client, site: &Site, vendor: &str) -> Result<Value, Fault> {
//!     let call = client.get(site.address()).path("/admin/vendors").segment(vendor);
//!     call.scope(site.scope()).bearer(site.secret("admin_token")?).fetch().await?.success()?.json()
//! }
//! ```

mod address;
mod answer;
mod call;
mod connection;
mod cookies;
mod failure;
mod framing;
mod head;
pub(crate) mod json;
mod multipart;
mod origin;
mod pool;
mod response;
mod send;
mod stream;
mod tls;
mod transport;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use http::{Method, StatusCode, header};
pub use url::Url;

pub use address::check_address;
pub(crate) use address::{encode, is_segment};
pub use answer::Answer;
pub use call::Call;
pub(crate) use call::basic;
pub use connection::Connection;
pub use multipart::Part;
use pool::Pool;
#[cfg(any(feature = "cloud", feature = "mcp"))]
pub(crate) use pool::build;
pub use response::Response;
pub use stream::{Event, Events, Lines};
pub use transport::Transport;

/// Makes [`Call`]s. It costs nothing until the first is sent, and clients that connect alike
/// share their connections.
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    pool: Arc<Pool>,
}

impl Client {
    /// A client with the system's certificates and the environment's proxy.
    pub fn new() -> Self {
        Self::with_transport(Transport::default())
    }

    /// A client with its own certificates, proxy or limits.
    pub fn with_transport(transport: Transport) -> Self {
        let pool = if transport.is_plain() { Pool::common() } else { Arc::default() };
        Self { transport: Arc::new(transport), pool }
    }

    /// Its settings.
    pub fn transport(&self) -> &Transport {
        &self.transport
    }

    /// Starts a request. A URL that is not valid is reported when the request is sent.
    pub fn request(&self, method: Method, url: impl AsRef<str>) -> Call {
        Call::new(self.clone(), method, url.as_ref())
    }

    /// Starts a `GET`.
    pub fn get(&self, url: impl AsRef<str>) -> Call {
        self.request(Method::GET, url)
    }

    /// Starts a `POST`.
    pub fn post(&self, url: impl AsRef<str>) -> Call {
        self.request(Method::POST, url)
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
