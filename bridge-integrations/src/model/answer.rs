//! Reading an answer by its content type, since servers do not always send the form asked for.

use bridge_core::{Fault, Value};

use super::api::{Completion, Flaw, Reader};
use crate::client::Response;
use crate::service::Setback;

/// Ends a stream that would go on for ever. Each token comes wrapped in a few hundred bytes.
const MOST_STREAMED: usize = 64 << 20;

/// Why a 2xx answer gave no message.
pub(crate) enum Unread {
    /// It did not arrive.
    Lost(Fault),
    /// It arrived, for the request of this name, and is not a message.
    Flawed(String, Flaw),
}

pub(crate) async fn read_answer(
    response: Response,
    mut reader: Box<dyn Reader>,
) -> Result<Completion, Unread> {
    let name = response.name().to_owned();
    let flawed = |flaw| Unread::Flawed(name.clone(), flaw);
    if response.media_type() != "text/event-stream" {
        let answer = response.read().await.map_err(Unread::Lost)?;
        let text = answer.text();
        let json = serde_json::from_str(&text).map_err(|_| Flaw::invalid("JSON", &text));
        return json
            .and_then(|json| reader.whole(json))
            .and_then(|()| reader.finish())
            .map_err(flawed);
    }
    let (mut events, mut size) = (response.events(), 0);
    while let Some(event) = events.next().await.map_err(Unread::Lost)? {
        size += event.data.len();
        if size > MOST_STREAMED {
            let problem = format!("the stream did not end within {} MiB", MOST_STREAMED >> 20);
            return Err(flawed(Flaw { problem, transient: false }));
        } else if event.name.as_deref() == Some("error") {
            let error: Value =
                serde_json::from_str(&event.data).unwrap_or_else(|_| event.data.into());
            return Err(flawed(Flaw::reported(error.get("error").unwrap_or(&error))));
        } else if event.name.as_deref() == Some("ping") || event.data.trim().is_empty() {
            continue;
        } else if reader.event(&event.data).map_err(flawed)? {
            break;
        }
    }
    reader.finish().map_err(flawed)
}

impl From<Unread> for Setback {
    fn from(unread: Unread) -> Self {
        match unread {
            Unread::Lost(fault) => fault.into(),
            Unread::Flawed(name, flaw) => {
                Self::new(format!("{name}: {}", flaw.problem), flaw.transient)
            }
        }
    }
}

/// For a model that is the product.
impl From<Unread> for Fault {
    fn from(unread: Unread) -> Self {
        match unread {
            Unread::Lost(fault) => fault,
            Unread::Flawed(name, flaw) => Self::product(flaw.problem).context(name),
        }
    }
}
