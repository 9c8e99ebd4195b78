//! Hashes that stay the same across releases and machines.

use sha2::{Digest as _, Sha256};

/// The SHA-256 of the parts, joined by NUL, in hexadecimal.
pub(crate) fn digest(parts: &[&str]) -> String {
    let hash = Sha256::digest(parts.join("\0"));
    let nibbles = hash.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}

/// The `n`th seed of a series that starts with `base`. It fits a JSON number exactly.
pub(crate) fn nth_seed(base: u64, n: u64) -> u64 {
    if n == 0 {
        return base;
    }
    let hash = Sha256::digest([base.to_le_bytes(), n.to_le_bytes()].concat());
    hash[..6].iter().fold(0, |seed, byte| seed << 8 | u64::from(*byte))
}

/// A seed for those who name none.
pub(crate) fn random_seed() -> u64 {
    getrandom::u32().unwrap_or_else(|_| fastrand::u32(..)).into()
}
