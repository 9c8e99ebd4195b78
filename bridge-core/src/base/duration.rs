//! Durations as files write them (`"500ms"`, `"10m"`, `"1h 30m"`), for `#[serde(with = "…")]`.

use std::time::Duration;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Longer than any real use, and short enough that adding it to a clock cannot overflow.
const LONGEST: Duration = Duration::from_secs(10 * 366 * 24 * 3600);

/// Parses a duration of up to ten years.
///
/// # Errors
/// A message that shows how to write one.
pub fn parse(text: &str) -> Result<Duration, String> {
    let parsed = humantime::parse_duration(text.trim()).ok().filter(|time| *time <= LONGEST);
    parsed.ok_or_else(|| {
        let text = crate::base::excerpt(text);
        format!("`{text}` is not a duration of up to ten years; write it like \"90s\" or \"10m\"")
    })
}

/// Shows a duration to the millisecond.
pub fn show(duration: Duration) -> String {
    humantime::format_duration(Duration::from_millis(crate::base::millis(duration))).to_string()
}

/// Writes a duration.
///
/// # Errors
/// The serializer's.
pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&show(*duration))
}

/// Reads a duration.
///
/// # Errors
/// If the value is not a string that [`parse`] takes.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    struct Text;
    impl Visitor<'_> for Text {
        type Value = Duration;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a duration with its unit, like \"90s\"")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Duration, E> {
            parse(text).map_err(E::custom)
        }
    }
    deserializer.deserialize_str(Text)
}

/// The same for an `Option<Duration>`. Use it with `#[serde(default)]`.
pub mod optional {
    use super::{Deserialize, Deserializer, Duration, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Written(#[serde(with = "super")] Duration);

    /// Writes a duration, if there is one.
    ///
    /// # Errors
    /// The serializer's.
    pub fn serialize<S: Serializer>(value: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        value.map(Written).serialize(to)
    }

    /// Reads a duration, if there is one.
    ///
    /// # Errors
    /// If the value is not a string that [`parse`](super::parse) takes.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
        Ok(Option::<Written>::deserialize(from)?.map(|written| written.0))
    }
}
