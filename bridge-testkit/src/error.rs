//! The error of a test.

use std::fmt;

/// What a test returns, so that `?` works on any error.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Any error. Its `Debug` is the message and its causes, because that is what `cargo test` prints.
pub struct Error(Box<dyn std::error::Error + Send + Sync>);

impl Error {
    /// The error inside, if it is of this type.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        Self(Box::new(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        std::iter::successors(self.0.source(), |cause| cause.source())
            .try_for_each(|cause| write!(f, "\ncaused by: {cause}"))
    }
}
