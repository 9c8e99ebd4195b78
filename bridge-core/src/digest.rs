//! Hashes that stay the same across releases and machines.

use sha2::{Digest as _, Sha256};

/// The SHA-256 of the parts, joined by NUL, in hexadecimal.
pub(crate) fn digest(parts: &[&str]) -> String {
    let hash = Sha256::digest(parts.join("\0"));
    let nibbles = hash.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}
