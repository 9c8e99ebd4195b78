//! The browser itself: one local process for all the runs that overlap, or a remote one.

use std::io::Read as _;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use bridge_core::capability::{Scope, Site};
use bridge_core::lease::{Lease, Lessor};
use bridge_core::os::{self, Group};
use bridge_core::{Fault, Value, async_trait, excerpt, json};

use super::cdp::Connection;
use crate::lock;
use crate::temp_folder::{TempFolder, find_program};

pub(super) const KIND: &str = "browser";
const SANDBOX: &str = "BRIDGE_BROWSER_SANDBOX";
const USUAL: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const FLAGS: [&str; 15] = [
    "--headless",
    // No port is opened, and the browser ends when we do.
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-dev-shm-usage",
    "--disable-component-update",
    "--disable-background-networking",
    "--autoplay-policy=no-user-gesture-required",
    // Frames of other sites then share their page's session. Contexts still share no process.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateOrigins,site-per-process,SpareRendererForSitePerProcess,BackForwardCache,Translate,OptimizationHints,MediaRouter",
];
/// Chromium wants its pipes as descriptors 3 and 4. The program and its flags stay arguments.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null 1>&2"#;

/// The local browser, for as long as some run has a context in it.
#[derive(Default)]
pub(super) struct Pool(tokio::sync::Mutex<Weak<Process>>);

struct Process {
    connection: Arc<Connection>,
    folder: TempFolder,
    _group: Group,
}

/// One run's context in a browser.
#[derive(Default)]
pub(super) struct ContextLease {
    context: Mutex<Option<(Arc<Connection>, String)>>,
    process: Mutex<Option<Arc<Process>>>,
    /// What the last to leave has still to clear away.
    leftover: Mutex<Option<TempFolder>>,
}

impl Pool {
    /// Leases a context in the local browser, and starts that if need be.
    pub(super) async fn lease(
        &self,
        scope: &Scope,
        program: Option<&Path>,
        flags: &[String],
    ) -> Result<Arc<ContextLease>, Fault> {
        let program = find_program(program, &USUAL).ok_or_else(|| {
            let sought = program
                .map_or("chromium or google-chrome on the PATH".into(), Path::to_string_lossy);
            Fault::ours(format!(
                "there is no {sought}; install it, or set `program` under [devices.browser]"
            ))
        })?;
        let held = Arc::new(ContextLease::default());
        let lease = scope.lease(held.clone()).await?;
        let mut current = self.0.lock().await;
        let process = match current.upgrade().filter(|process| !process.connection.is_lost()) {
            Some(process) => process,
            None => {
                let folder = TempFolder::create(&lease)?;
                *lock(&held.leftover) = Some(folder.clone());
                scope.confirm(&lease, folder.id()).await?;
                Arc::new(Process::start(folder, &program, flags).await?)
            }
        };
        *current = Arc::downgrade(&process);
        drop(current);
        let (connection, id) = (Arc::clone(&process.connection), process.folder.id());
        (*lock(&held.process), *lock(&held.leftover)) = (Some(process), None);
        // Any one marker leads a sweep to the browser, whichever run started it.
        scope.confirm(&lease, id).await?;
        held.enter(connection).await.map(|()| held)
    }
}

impl Process {
    async fn start(folder: TempFolder, program: &Path, flags: &[String]) -> Result<Self, Fault> {
        let failed =
            |why: String| Fault::ours(format!("{} did not start: {why}", program.display()));
        let mut command = folder.command("/bin/sh");
        command.arg("-c").arg(WITH_PIPES).arg(program).args(FLAGS).args(flags);
        command.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
        // Its sandbox needs user namespaces, which root is refused and a container's filter forbids.
        let has_sandbox = !os::is_root() && !std::env::var(SANDBOX).is_ok_and(|set| set == "false");
        command.arg(os::label_argument(folder.label()));
        command.args((!has_sandbox).then_some("--no-sandbox"));
        let (group, (input, output, mut errors)) =
            Group::spawn(command, folder.label()).map_err(|error| failed(error.to_string()))?;
        let (sender, stderr) = tokio::sync::oneshot::channel();
        _ = std::thread::Builder::new().spawn(move || {
            let mut start = Vec::new();
            _ = errors.by_ref().take(4096).read_to_end(&mut start);
            _ = (sender.send(start), std::io::copy(&mut errors, &mut std::io::sink()));
        });
        let connection =
            Connection::over_pipes(input, output).map_err(|error| failed(error.to_string()))?;
        if connection.call("", "Browser.getVersion", json!({})).await.is_err() {
            drop(group);
            let words = String::from_utf8_lossy(&stderr.await.unwrap_or_default()).into_owned();
            let last = excerpt(words.lines().last().unwrap_or("it ended without a word"));
            let hint = has_sandbox.then(|| format!("; in a container, set {SANDBOX}=false"));
            return Err(failed(last + &hint.unwrap_or_default()));
        }
        Ok(Self { connection, folder, _group: group })
    }
}

impl ContextLease {
    /// Leases a context in a browser that listens at an `http` or `ws` address.
    pub(super) async fn remote(scope: &Scope, address: &str) -> Result<Arc<Self>, Fault> {
        let held = Arc::new(Self::default());
        let lease = scope.lease(held.clone()).await?;
        scope.confirm(&lease, Value::Null).await?;
        let unreached = |fault: Fault| fault.context("the remote browser");
        held.enter(super::remote::connect(address).await.map_err(unreached)?).await.map(|()| held)
    }

    async fn enter(&self, connection: Arc<Connection>) -> Result<(), Fault> {
        // If we are killed, the browser drops the context with the connection.
        let made = connection
            .call("", "Target.createBrowserContext", json!({ "disposeOnDetach": true }))
            .await?;
        let context = made["browserContextId"].as_str().unwrap_or_default().to_owned();
        *lock(&self.context) = Some((connection, context));
        Ok(())
    }

    pub(super) fn context(&self) -> Result<(Arc<Connection>, String), Fault> {
        lock(&self.context).clone().ok_or_else(|| Fault::ours("the browser has been given back"))
    }
}

#[async_trait]
impl Lessor for ContextLease {
    fn kind(&self) -> &str {
        KIND
    }

    async fn give_back(&self, _site: &Site, _lease: &Lease) -> Result<(), Fault> {
        let (context, process) = (lock(&self.context).take(), lock(&self.process).take());
        if let Some(Process { folder, .. }) = process.and_then(Arc::into_inner) {
            *lock(&self.leftover) = Some(folder);
        } else if let Some((connection, context)) = context {
            connection.forget(&context);
            // If the browser has gone, so has the context.
            _ = connection
                .ask("", "Target.disposeBrowserContext", json!({ "browserContextId": context }))
                .await;
        }
        let leftover = lock(&self.leftover).clone();
        match leftover {
            Some(folder) => folder.clear().await,
            None => Ok(()),
        }
    }
}
