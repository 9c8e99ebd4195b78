//! A reference to a picture, a sound or a video.

use serde::{Deserialize, Serialize};

/// A reference to stored bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blob {
    /// Its key: the prefix, the run's handle and a name, joined by `/`.
    pub key: String,
    /// Such as `image/jpeg`.
    pub media_type: String,
}
