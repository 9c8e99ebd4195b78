//! What events and acknowledgements carry.

use std::fmt;

use bytes::Bytes;
use serde_json::{Value, json};

/// The arguments of an event or an acknowledgement, with their binary attachments.
///
/// ```
/// use bridge_core::json;
/// use bridge_integrations::socketio::Data;
///
/// let mut data = Data::default();
/// let audio = data.attach(vec![0, 1, 2]);
/// data.arguments.push(json!({ "audio": audio }));
/// assert_eq!(data.attachment(&data.arguments[0]["audio"]).unwrap().len(), 3);
/// ```
#[derive(Clone, Default, PartialEq)]
pub struct Data {
    /// The arguments. A placeholder stands where an attachment belongs.
    pub arguments: Vec<Value>,
    pub(super) attachments: Vec<Bytes>,
}

impl Data {
    /// Adds an attachment, and returns the placeholder to put among the arguments.
    #[must_use]
    pub fn attach(&mut self, bytes: impl Into<Bytes>) -> Value {
        self.attachments.push(bytes.into());
        json!({ "_placeholder": true, "num": self.attachments.len() - 1 })
    }

    /// All its attachments, in order.
    pub fn attachments(&self) -> &[Bytes] {
        &self.attachments
    }

    /// The attachment that a placeholder stands for.
    pub fn attachment(&self, placeholder: &Value) -> Option<&Bytes> {
        let number = placeholder["num"].as_u64().filter(|_| placeholder["_placeholder"] == true)?;
        self.attachments.get(usize::try_from(number).ok()?)
    }
}

/// One argument.
impl From<Value> for Data {
    fn from(argument: Value) -> Self {
        Self { arguments: vec![argument], attachments: Vec::new() }
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Data")
            .field("arguments", &self.arguments.len())
            .field("attachments", &self.attachments.len())
            .finish()
    }
}

/// Ties an acknowledgement to its event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AckId(pub(super) u64);

/// Something that the server sent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Incoming {
    /// An event.
    Event {
        /// Its name.
        name: String,
        /// What it carries.
        data: Data,
        /// Set if the server waits for [`Emitter::acknowledge`](super::Emitter::acknowledge).
        ack: Option<AckId>,
    },
    /// The answer to [`Emitter::ask`](super::Emitter::ask).
    Ack {
        /// What `ask` returned.
        id: AckId,
        /// What it carries.
        data: Data,
    },
}
