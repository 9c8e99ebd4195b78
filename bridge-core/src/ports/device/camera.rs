//! Recording what a run sees and hears.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::time::Instant;

use crate::base::Fault;
use crate::data::{Audio, Blob, Picture};
use crate::ports::{Album, Lessor, Scope};

/// Records runs that have a screen or a voice.
#[async_trait]
pub trait Camera: Send + Sync + 'static {
    /// Who takes its leases back in a sweep.
    fn lessors(&self) -> Vec<Arc<dyn Lessor>>;

    /// Starts on one run. Without an album nothing is to be kept, though it may still be shown.
    ///
    /// # Errors
    /// A fault is noted on the record, and the run goes on without a film.
    async fn start(
        &self,
        scope: &Scope,
        album: Option<Album>,
    ) -> Result<Option<Arc<dyn Film>>, Fault>;
}

/// One run's recording. It keeps real time, and never makes the run wait.
#[async_trait]
pub trait Film: Send + Sync + 'static {
    /// Where it is being stored. What is there must play even if the process is killed.
    fn recording(&self) -> Option<Blob>;

    /// The screen looks like this from now on.
    fn show(&self, picture: Picture);

    /// One side is heard to say this, starting at that moment.
    fn play(&self, side: Side, audio: Audio, at: Instant);

    /// Ends it, and stores the rest. It may be called from another runtime.
    async fn finish(&self) -> Result<(), Fault>;
}

/// Whose voice it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    /// The actor's.
    Actor,
    /// The product's.
    Product,
}
