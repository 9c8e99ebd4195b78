//! What an agent's card says about reaching it.

use bridge_core::{Fault, Value};
use serde::Deserialize;
use url::Position;

use crate::client::{Call, StatusCode, Url};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) enum Version {
    #[serde(rename = "0.3")]
    Legacy,
    #[serde(rename = "1.0")]
    One,
}

impl Version {
    pub(super) fn pick(self, one: &'static str, legacy: &'static str) -> &'static str {
        if self == Self::One { one } else { legacy }
    }

    pub(super) fn number(self) -> &'static str {
        self.pick("1.0", "0.3")
    }
}

pub(super) struct Offer {
    /// Only the path and query of the card's URL: its host is often the one that the agent sees from inside
    /// a container, and the credential is for the project's address alone.
    pub(super) path: String,
    /// Which of the agents behind that URL is meant.
    pub(super) tenant: Option<String>,
    pub(super) version: Version,
    pub(super) streams: bool,
}

/// Finds the JSON-RPC interface of the wanted version, or else of the newest.
pub(super) async fn read(address: Call, wanted: Option<Version>) -> Result<Offer, Fault> {
    let mut answer = address.clone().path("/.well-known/agent-card.json").fetch().await?;
    if answer.status() == StatusCode::NOT_FOUND {
        let older = address.path("/.well-known/agent.json").fetch().await?;
        if older.status().is_success() {
            answer = older;
        }
    }
    let card: Value = answer.success()?.json()?;
    let listed = ["supportedInterfaces", "additionalInterfaces"].into_iter();
    let listed = listed.filter_map(|key| card[key].as_array()).flatten();
    // In 0.3, the card itself describes the first interface.
    let offers = listed.chain([&card]).filter_map(|interface| {
        let bindings = ["protocolBinding", "transport", "preferredTransport"];
        let binding = bindings.into_iter().find_map(|key| interface[key].as_str());
        let url = Url::parse(interface["url"].as_str()?).ok()?;
        let version = match interface["protocolVersion"].as_str() {
            Some(number) if !number.starts_with('0') => Version::One,
            _ => Version::Legacy,
        };
        let streams = card["capabilities"]["streaming"] == true;
        let is_rpc = binding.is_none_or(|binding| binding.eq_ignore_ascii_case("JSONRPC"));
        let path = url[Position::BeforePath..Position::AfterQuery].to_owned();
        let tenant =
            interface["tenant"].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        is_rpc.then_some(Offer { path, tenant, version, streams })
    });
    let fitting = offers.filter(|offer| wanted.is_none_or(|wanted| wanted == offer.version));
    fitting.min_by_key(|offer| std::cmp::Reverse(offer.version)).ok_or_else(|| {
        let version = wanted.map_or("1.0 or 0.3", Version::number);
        Fault::ours(format!(
            "the agent's card offers no JSON-RPC interface of version {version}; set `path`"
        ))
    })
}
