//! Reading a connection in the background, so that its pings are answered while nobody listens.

use std::pin::pin;
use std::sync::Arc;

use bridge_core::Fault;
use futures::{Stream, StreamExt as _};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::AbortHandle;

/// When this much is unread, reading stops until there is room.
const ROOM: u32 = 16 << 20;
/// Counted for each item, so that empty ones fill the mailbox too.
const OVERHEAD: u32 = 256;

/// What a connection has received and nobody has read yet. Dropping it ends the reading.
#[derive(Debug)]
pub(crate) struct Mailbox<T> {
    items: mpsc::UnboundedReceiver<Result<(T, OwnedSemaphorePermit), Fault>>,
    reader: AbortHandle,
    fault: Option<Fault>,
}

impl<T: Send + 'static> Mailbox<T> {
    /// Starts reading items, each with its size in bytes, up to the first fault.
    pub(crate) fn fill(
        source: impl Stream<Item = Result<(T, usize), Fault>> + Send + 'static,
    ) -> Self {
        let (sender, items) = mpsc::unbounded_channel();
        let reader = tokio::spawn(async move {
            let room = Arc::new(Semaphore::new(ROOM as usize));
            let mut source = pin!(source);
            while let Some(next) = source.next().await {
                let (item, size) = match next {
                    Ok(next) => next,
                    Err(fault) => return drop(sender.send(Err(fault))),
                };
                let size = u32::try_from(size).unwrap_or(ROOM).saturating_add(OVERHEAD).min(ROOM);
                let Ok(place) = Arc::clone(&room).acquire_many_owned(size).await else { return };
                if sender.send(Ok((item, place))).is_err() {
                    return;
                }
            }
        });
        Self { items, reader: reader.abort_handle(), fault: None }
    }

    /// The next item, or `None` after an orderly close. Cancel safe, and a fault is repeated.
    pub(crate) async fn next(&mut self) -> Result<Option<T>, Fault> {
        match self.items.recv().await {
            Some(Ok((item, _place))) => Ok(Some(item)),
            Some(Err(fault)) => Err(self.fault.insert(fault).clone()),
            None => self.fault.clone().map_or(Ok(None), Err),
        }
    }
}

impl<T> Drop for Mailbox<T> {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
