//! A matcher that a host writes in Rust.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use serde_json::Value;

type Function = dyn Fn(&Value) -> bool + Send + Sync;

/// The code of [`Matcher::Satisfies`](super::Matcher::Satisfies). A record keeps only its
/// description, so it is no part of a check's value.
#[derive(Clone, Default)]
pub(super) struct Predicate(Option<Arc<AssertUnwindSafe<Box<Function>>>>);

impl Predicate {
    pub(super) fn new(holds: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(AssertUnwindSafe(Box::new(holds)))))
    }

    /// # Errors
    /// If the check was read from a file or a record.
    pub(super) fn get(&self, description: &Value) -> Result<&Function, String> {
        self.0.as_ref().map(|function| &*function.0).ok_or_else(|| {
            format!("the matcher {description} is Rust code, which no file or record can hold")
        })
    }
}

impl PartialEq for Predicate {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
