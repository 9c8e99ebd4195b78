//! How large an input may be.

use std::fmt;
use std::sync::LazyLock;

use super::{Refusal, Refusals, excerpt};

/// The most that Bridge takes of something. An environment variable raises or lowers it. All of
/// them are read once, when the first is needed.
///
/// It displays as its value and the way to change it, for the message that refuses more.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ceiling {
    variable: &'static str,
    default: usize,
}

impl Ceiling {
    /// The bytes of a project, a manifest, a skill, a data file or an API description.
    pub const FILE: Self = Self { variable: "BRIDGE_MAX_FILE_BYTES", default: 64 << 20 };
    /// The bytes of one answer, frame or turn of a product or a model.
    pub const REPLY: Self = Self { variable: "BRIDGE_MAX_REPLY_BYTES", default: 16 << 20 };
    /// The values in one JSON answer. Parsed and recorded, each takes up to 1 KiB.
    pub const VALUES: Self = Self { variable: "BRIDGE_MAX_JSON_VALUES", default: 250_000 };
    /// The bytes of one tool call's arguments, as JSON.
    pub const ARGUMENTS: Self = Self { variable: "BRIDGE_MAX_ARGUMENT_BYTES", default: 4 << 20 };
    /// The bytes of a request to the service.
    pub const REQUEST: Self = Self { variable: "BRIDGE_MAX_REQUEST_BYTES", default: 1 << 20 };
    /// The bytes of one line of a history that is imported, which holds a whole run.
    pub const RECORD: Self = Self { variable: "BRIDGE_MAX_RECORD_BYTES", default: 256 << 20 };
    /// The runs that `device_count` times `device_queries` stand for.
    pub const MATRIX: Self = Self { variable: "BRIDGE_MAX_MATRIX_RUNS", default: 10_000 };

    const ALL: [Self; 7] = [
        Self::FILE,
        Self::REPLY,
        Self::VALUES,
        Self::ARGUMENTS,
        Self::REQUEST,
        Self::RECORD,
        Self::MATRIX,
    ];

    /// Its value. A variable that [cannot be read](Self::check) leaves the default.
    pub fn get(self) -> usize {
        self.read().unwrap_or(self.default)
    }

    /// Checks every variable. Defining a job does so too.
    ///
    /// # Errors
    /// Each one that is not a whole number above zero.
    pub fn check() -> Result<(), Refusals> {
        let mut refusals = Refusals::default();
        refusals.extend(Self::ALL.iter().filter_map(|ceiling| ceiling.read().err()));
        refusals.into_result(())
    }

    fn read(self) -> Result<usize, Refusal> {
        static VALUES: LazyLock<[Result<usize, Refusal>; Ceiling::ALL.len()]> =
            LazyLock::new(|| Ceiling::ALL.map(Ceiling::read_variable));
        let index = Self::ALL.iter().position(|ceiling| *ceiling == self);
        index.map_or(Ok(self.default), |index| VALUES[index].clone())
    }

    fn read_variable(self) -> Result<usize, Refusal> {
        let text = std::env::var(self.variable).unwrap_or_default();
        match text.trim().parse() {
            Ok(value @ 1..) => Ok(value),
            _ if text.trim().is_empty() => Ok(self.default),
            _ => Err(Refusal::new(format!(
                "{} is `{}`; write a whole number above zero, such as {}",
                self.variable,
                excerpt(&text),
                self.default
            ))),
        }
    }
}

impl fmt::Display for Ceiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            values if *self == Self::VALUES => write!(f, "{values} values")?,
            runs if *self == Self::MATRIX => write!(f, "{runs} runs")?,
            bytes if bytes.is_multiple_of(1 << 20) => write!(f, "{} MiB", bytes >> 20)?,
            bytes => write!(f, "{bytes} bytes")?,
        }
        write!(f, " ({} raises that)", self.variable)
    }
}
