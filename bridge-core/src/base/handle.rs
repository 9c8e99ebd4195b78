//! A run's name, short enough to say aloud.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// Eight Crockford base-32 characters that name one run.
///
/// It parses in any letter case, with O for 0, I or L for 1, and hyphens anywhere.
///
/// ```
/// let handle: bridge_core::Handle = "7k2m-oilq".parse()?;
/// assert_eq!(handle.to_string(), "7K2M011Q");
/// # Ok::<(), bridge_core::record::NotAHandle>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle([u8; 8]);

/// Text that is not a [`Handle`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a handle: a handle is eight letters and digits, such as 7K2M9XQ4")]
pub struct NotAHandle(String);

impl Handle {
    /// A new handle. It does not depend on any seed; a store makes sure that it is unique.
    pub fn random() -> Self {
        Self::from_bits(getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)))
    }

    /// The handle of the run that tries this one again, which every process works out alike.
    pub(crate) fn successor(self) -> Self {
        let hash = crate::base::digest(&["retry", self.as_str()]);
        Self::from_bits(u64::from_str_radix(&hash[..16], 16).unwrap_or_default())
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits.to_le_bytes().map(|byte| ALPHABET[usize::from(byte % 32)]))
    }

    /// The eight characters.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }

    /// The run's W3C trace id and the id of its root span, in hexadecimal.
    pub fn trace_ids(self) -> (String, String) {
        let hash = crate::base::digest(&["trace", self.as_str()]);
        (hash[..32].to_owned(), hash[32..48].to_owned())
    }
}

impl FromStr for Handle {
    type Err = NotAHandle;

    fn from_str(text: &str) -> Result<Self, NotAHandle> {
        let read = text.trim().bytes().filter(|byte| *byte != b'-').map(|byte| {
            match byte.to_ascii_uppercase() {
                b'O' => b'0',
                b'I' | b'L' => b'1',
                other => other,
            }
        });
        let chars = <[u8; 8]>::try_from(read.take(9).collect::<Vec<_>>()).ok();
        let chars = chars.filter(|chars| chars.iter().all(|char| ALPHABET.contains(char)));
        chars.map(Self).ok_or_else(|| NotAHandle(crate::base::excerpt(text)))
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Handle {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Handle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
