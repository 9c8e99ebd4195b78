//! Conversation protocols, a feature each, chosen by the `protocol` key of a table.
//!
//! | `protocol` | A turn ends |
//! |---|---|
//! | `http`, `openai` | with the response |
//! | `ai-sdk`, `ag-ui`, `langgraph`, `responses` | with the stream; all four are the feature `assistants` |
//! | `websocket`, `socketio` | at a `done` frame, or after a `quiet` period |
//! | `a2a` | with a message, or when the task ends or needs input |
//! | `rasa` | with the response, or after a `quiet` period |
//! | `chainlit` | at `task_end`, or when the app asks a question |
//! | `promethist` | at `#exit`, or shortly after `#response-end` |
//! | `voice`, `realtime` | when the product has fallen silent |

#[cfg(feature = "a2a")]
mod a2a;
#[cfg(feature = "assistants")]
mod assistant;
#[cfg(any(feature = "a2a", feature = "assistants", feature = "chainlit", feature = "voice"))]
mod calls;
#[cfg(feature = "chainlit")]
mod chainlit;
#[cfg(feature = "assistants")]
mod detect;
#[cfg(any(feature = "http", feature = "websocket"))]
mod frame;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "openai")]
mod openai;
#[cfg(feature = "promethist")]
pub(crate) mod promethist;
#[cfg(feature = "rasa")]
mod rasa;
#[cfg(any(feature = "http", feature = "websocket"))]
mod reading;
#[cfg(feature = "socketio")]
mod socketio;
#[cfg(any(feature = "http", feature = "websocket"))]
mod turn;
#[cfg(feature = "voice")]
mod voice;
#[cfg(feature = "websocket")]
mod websocket;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bridge_core::capability::Conversation;
use bridge_core::file::Section;
use bridge_core::{Integration, Refusals, Value, excerpt, suggest};

use crate::request::{Endpoint, Headers, Placeholders};
#[cfg(feature = "assistants")]
pub use detect::{Detected, detect};

/// Reads a table less its `protocol` and its `headers`, which the endpoint now has.
type Read = fn(&Section, &Endpoint) -> Result<Arc<dyn Conversation>, Refusals>;

const PROTOCOLS: &[(&str, Read)] = &[
    #[cfg(feature = "http")]
    ("http", http::read),
    #[cfg(feature = "openai")]
    ("openai", openai::read),
    #[cfg(feature = "assistants")]
    ("ai-sdk", assistant::ai_sdk::read),
    #[cfg(feature = "assistants")]
    ("ag-ui", assistant::ag_ui::read),
    #[cfg(feature = "assistants")]
    ("langgraph", assistant::langgraph::read),
    #[cfg(feature = "assistants")]
    ("responses", assistant::responses::read),
    #[cfg(feature = "websocket")]
    ("websocket", websocket::read),
    #[cfg(feature = "socketio")]
    ("socketio", socketio::read),
    #[cfg(feature = "a2a")]
    ("a2a", a2a::read),
    #[cfg(feature = "rasa")]
    ("rasa", rasa::read),
    #[cfg(feature = "chainlit")]
    ("chainlit", chainlit::read),
    #[cfg(feature = "promethist")]
    ("promethist", promethist::read),
    #[cfg(feature = "voice")]
    ("voice", voice::read),
    #[cfg(feature = "voice")]
    ("realtime", voice::realtime::read),
];

type ReadCustom =
    dyn Fn(&Section, &Endpoint) -> Result<Arc<dyn Conversation>, Refusals> + Send + Sync;

/// The protocols that a table can name: the built-in ones and a host's own. Give them to
/// [`registry_with`](crate::registry_with).
#[derive(Clone, Default)]
#[must_use]
pub struct Protocols(BTreeMap<String, Arc<ReadCustom>>);

impl Protocols {
    /// Adds a protocol, in place of any of that name. `read` gets the table less its `protocol`
    /// and `headers`, and an endpoint with those headers and the project's `[transport]`.
    pub fn with<C: Conversation>(
        mut self,
        name: &str,
        read: impl Fn(&Section, &Endpoint) -> Result<C, Refusals> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(name.to_owned(), Arc::new(move |at, to| Ok(Arc::new(read(at, to)?))));
        self
    }

    fn all(&self) -> impl Iterator<Item = (&str, &ReadCustom)> {
        let custom = self.0.iter().map(|(name, read)| (name.as_str(), &**read));
        custom.chain(PROTOCOLS.iter().map(|(name, read)| (*name, read as &ReadCustom)))
    }
}

impl fmt::Debug for Protocols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.all().map(|(name, _)| name)).finish()
    }
}

/// Reads a table such as `[conversation]`. The endpoint's headers go with every request.
///
/// # Errors
/// Every unknown key and bad value, or a protocol that this build does not have.
pub fn conversation(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    read_one(&Protocols::default(), table, endpoint)
}

fn read_one(
    protocols: &Protocols,
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let key = table.at("protocol");
    let names = protocols.all().map(|(name, _)| name);
    let Some(wanted) = key.optional::<String>()? else {
        return Err(key.refuse(format!("a protocol is needed; {}", suggest("", names))).into());
    };
    let Some((_, read)) = protocols.all().find(|(name, _)| *name == wanted) else {
        let (hint, wanted) = (suggest(&wanted, names), excerpt(&wanted));
        return Err(key.refuse(format!("unknown protocol `{wanted}`; {hint}")).into());
    };
    let mut refusals = Refusals::default();
    let headers = refusals.keep(Headers::read(&table.at("headers"), &placeholders(endpoint)));
    let endpoint = endpoint.clone().with_headers(headers.unwrap_or_default());
    let conversation = refusals.keep(read(&table.without(["protocol", "headers"]), &endpoint));
    conversation.filter(|_| refusals.is_empty()).ok_or(refusals)
}

/// Gives an integration a file's `[conversation]` and `[specialists.NAME]`, those that exist.
///
/// # Errors
/// As [`conversation`], for all of them at once.
pub fn with_conversations(
    integration: Integration,
    main: &Section,
    specialists: &Section,
    endpoint: &Endpoint,
) -> Result<Integration, Refusals> {
    attach(&Protocols::default(), integration, main, specialists, endpoint)
}

pub(crate) fn attach(
    protocols: &Protocols,
    mut integration: Integration,
    main: &Section,
    specialists: &Section,
    endpoint: &Endpoint,
) -> Result<Integration, Refusals> {
    let mut refusals = Refusals::default();
    if main.exists()
        && let Some(main) = refusals.keep(read_one(protocols, main, endpoint))
    {
        integration = integration.with_conversation(main);
    }
    refusals.keep(specialists.read::<serde_json::Map<String, Value>>());
    for name in specialists.keys() {
        let table = specialists.at(&name);
        let about = refusals.keep(table.at("about").optional::<String>()).flatten();
        if let Some(one) = refusals.keep(read_one(protocols, &table.without(["about"]), endpoint)) {
            integration = integration.with_specialist(name, about.unwrap_or_default(), one);
        }
    }
    refusals.into_result(integration)
}

fn placeholders(endpoint: &Endpoint) -> Placeholders {
    endpoint.placeholders().with(["message", "session"])
}

/// The `http` or `https` form of an address that may be written `ws` or `wss`.
#[cfg(any(feature = "chat", feature = "websocket"))]
pub(crate) fn over_http(address: &str) -> String {
    match address.split_once("://") {
        Some(("ws", rest)) => format!("http://{rest}"),
        Some(("wss", rest)) => format!("https://{rest}"),
        _ => address.to_owned(),
    }
}
