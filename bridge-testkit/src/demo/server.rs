//! Starting and stopping the helpdesk.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::{fmt, io};

use axum::serve::ListenerExt;
use bridge_core::voice::{Listener, Speaker};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{self, Runtime};
use tokio::sync::oneshot;

use super::accounts::{Account, LiveToken, random_secret};
use super::defect::{Defect, Defects};
use super::desk::{Desk, Speech};
use super::routes::router;

/// The usual backlog of 128 would drop most of a thousand connections that arrive together.
const BACKLOG: u32 = 4096;

/// A running helpdesk. It serves on a thread and a runtime of its own, and stops when dropped.
#[must_use = "the helpdesk stops when it is dropped"]
pub struct Helpdesk {
    address: String,
    desk: Arc<Desk>,
    /// Dropping the sender stops the thread.
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Helpdesk {
    /// Starts from the defaults: every defect, a random admin token, and a free port on loopback.
    pub fn builder() -> HelpdeskBuilder {
        HelpdeskBuilder {
            defects: Defect::every().collect(),
            admin_token: None,
            speech: None,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
        }
    }

    /// Where it serves, such as `http://127.0.0.1:8470`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The bearer token for the routes under `/admin`.
    pub fn admin_token(&self) -> &str {
        &self.desk.admin_token
    }

    /// The tokens that were issued and have not been revoked.
    pub fn live_tokens(&self) -> Vec<LiveToken> {
        self.desk.data().accounts.live_tokens()
    }

    /// The accounts, oldest first. A new helpdesk has none.
    pub fn accounts(&self) -> Vec<Account> {
        self.desk.data().accounts.all()
    }

    /// Switches a defect on or off from the next request. What it has already lost or mangled stays so.
    pub fn set_defect(&self, defect: Defect, on: bool) {
        let defects = &mut self.desk.data().defects;
        if on {
            defects.insert(defect);
        } else {
            defects.remove(&defect);
        }
    }
}

impl Drop for Helpdesk {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            // Waiting frees the port. A panic on that thread has been printed already.
            let _ = thread.join();
        }
    }
}

impl fmt::Debug for Helpdesk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Helpdesk").field("address", &self.address).finish_non_exhaustive()
    }
}

/// The settings of a [`Helpdesk`] that has yet to start.
#[derive(Clone)]
#[must_use = "nothing is served until `start` is called"]
pub struct HelpdeskBuilder {
    defects: Defects,
    admin_token: Option<String>,
    speech: Option<Speech>,
    listen: SocketAddr,
}

impl HelpdeskBuilder {
    /// Switches these defects on and the others off; `[]` gives a sound product.
    pub fn defects(mut self, defects: impl IntoIterator<Item = Defect>) -> Self {
        self.defects = defects.into_iter().collect();
        self
    }

    /// Sets the bearer token for the routes under `/admin`.
    pub fn admin_token(mut self, token: impl Into<String>) -> Self {
        self.admin_token = Some(token.into());
        self
    }

    /// Lets its assistant be spoken to.
    pub fn speech(mut self, speaker: impl Speaker, listener: impl Listener) -> Self {
        self.speech = Some((Arc::new(speaker), Arc::new(listener)));
        self
    }

    /// Sets where to listen. Port 0 takes a free one.
    pub fn listen(mut self, address: impl Into<SocketAddr>) -> Self {
        self.listen = address.into();
        self
    }

    /// Starts serving, and returns once the port is open. It may be called inside or outside a runtime.
    ///
    /// # Errors
    ///
    /// If the address is taken, or the admin token could never be sent in a header.
    pub fn start(self) -> io::Result<Helpdesk> {
        let Self { defects, admin_token, speech, listen } = self;
        let admin_token = admin_token.map_or_else(random_secret, Ok)?;
        if admin_token.is_empty() || !admin_token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message = "the helpdesk's admin token cannot be sent in a header; use ASCII text without spaces";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let desk = Arc::new(Desk::new(admin_token, defects, speech));
        let app = router(Arc::clone(&desk));
        let (report, started) = mpsc::channel();
        let (stop, stopped) = oneshot::channel();

        // The runtime lives and dies on the thread, because dropping one inside the caller's would panic.
        let thread =
            thread::Builder::new().name("helpdesk".into()).spawn(move || match bind(listen) {
                Ok((runtime, listener)) => {
                    let _ = report.send(listener.local_addr());
                    // Without this, the chunks of a stream wait for each other's acknowledgements.
                    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
                    runtime.spawn(axum::serve(listener, app).into_future());
                    let _ = runtime.block_on(stopped);
                }
                Err(error) => drop(report.send(Err(error))),
            })?;

        let bound = started.recv().map_err(io::Error::other)?.map_err(|error| {
            let message = format!(
                "the helpdesk cannot listen on {listen}: {error}; free that address or use another"
            );
            io::Error::new(error.kind(), message)
        })?;
        Ok(Helpdesk { address: format!("http://{bound}"), desk, server: Some((stop, thread)) })
    }
}

impl fmt::Debug for HelpdeskBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HelpdeskBuilder")
            .field("defects", &self.defects)
            .field("listen", &self.listen)
            .finish_non_exhaustive()
    }
}

fn bind(address: SocketAddr) -> io::Result<(Runtime, TcpListener)> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Unix this allows a restart on the same port. On Windows it would allow taking a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let listener = runtime.block_on(async { socket.listen(BACKLOG) })?;
    Ok((runtime, listener))
}
