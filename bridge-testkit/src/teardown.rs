//! Ending a test whose product may be served on the test's own runtime.

use std::io::Write as _;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::Duration;

use bridge_core::{Bridge, Project};
use futures::FutureExt as _;
use tokio::runtime::{Builder, Handle, RuntimeFlavor};

use crate::Bench;

const HEALTH_TIMEOUT: Duration = Duration::from_secs(2);

impl Bench {
    /// Runs a test's body, and [closes](Self::close) the bench however that ends. A panic goes on
    /// afterwards.
    ///
    /// Use it when the product is served on the test's own runtime, which a panic would stop.
    ///
    /// ```
    /// # use bridge_testkit::{Bench, Result, fake};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result {
    /// # let project = fake::Product::new().project();
    /// # let job = bridge_core::Job::new("clerk", "Report").agent(bridge_core::Script::new().finding("none"));
    /// Bench::new(project).await?.scope(async |bench| bench.run(job).await.map(drop)).await
    /// # }
    /// ```
    pub async fn scope<T>(self, body: impl AsyncFnOnce(&Self) -> T) -> T {
        let ended = AssertUnwindSafe(body(&self)).catch_unwind().await;
        self.close().await;
        ended.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Stops every run of its bridge, and waits until their leases have gone back.
    pub async fn close(self) {
        self.bridge().close().await;
    }
}

/// Says at once when dropping a bench keeps the product from taking its leases back.
#[derive(Debug)]
pub(crate) struct Teardown {
    pub(crate) bridge: Bridge,
    pub(crate) project: Project,
    /// Nobody else waits for this bridge's clean-up.
    pub(crate) owns_bridge: bool,
}

impl Drop for Teardown {
    fn drop(&mut self) {
        let blocks_runtime = Handle::try_current()
            .is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::CurrentThread);
        let may_be_ours = ["//127.", "//localhost", "//[::1]", "//0.0.0.0"]
            .iter()
            .any(|host| self.project.address().contains(host));
        if self.bridge.is_idle() || !blocks_runtime || !may_be_ours || self.product_answers() {
            return;
        }
        // Not `eprintln!`, which the harness hides unless the test fails.
        _ = writeln!(
            std::io::stderr(),
            "bridge: {} does not answer while the bench is dropped, so its leases may stay live. If \
             the test's own runtime serves it, put the test's body in `Bench::scope`.",
            self.project.address()
        );
        if self.owns_bridge {
            self.bridge.detach_cleanup();
        }
    }
}

impl Teardown {
    fn product_answers(&self) -> bool {
        let ask = async {
            let probe = self.bridge.probe(&self.project);
            let health = probe.ask(self.project.integration().target().health(probe.site()));
            let answered = tokio::time::timeout(HEALTH_TIMEOUT, health).await.is_ok();
            probe.finish().await;
            answered
        };
        let runtime = || Builder::new_current_thread().enable_all().build();
        let asking = || runtime().map_or(true, |runtime| runtime.block_on(ask));
        std::thread::scope(|scope| scope.spawn(asking).join()).unwrap_or(true)
    }
}
