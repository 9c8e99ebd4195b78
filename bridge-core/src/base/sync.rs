//! Carrying on after someone else's code has panicked.

use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::{FutureExt as _, TryFutureExt as _};

/// Locks a mutex even if a panic poisoned it: leases must go back whatever happened before.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Awaits a future, and turns a panic into its message.
///
/// As an `async fn` it would hold the future twice, and a run's is kilobytes.
pub(crate) fn catch_panic<T>(
    future: impl Future<Output = T>,
) -> impl Future<Output = Result<T, String>> {
    AssertUnwindSafe(future).catch_unwind().map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        format!("panicked: {}", crate::base::excerpt(text.unwrap_or("no message")))
    })
}
