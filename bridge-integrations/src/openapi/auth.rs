//! How an actor presents its credential.

use std::collections::HashSet;

use bridge_core::excerpt;
use serde_json::{Value, json};

use super::LeftOut;
use super::document::{Document, entries};
use super::operation::Operation;
use super::text::is_header_name;

/// The ways that a manifest can say, best first. Of a description's schemes, one is used.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Auth<'a> {
    /// `Authorization`, with this word before the credential.
    Token(&'static str),
    Header(&'a str),
    Basic,
    Cookie(&'a str),
    Query(&'a str),
}

impl<'a> Auth<'a> {
    /// The best of the schemes that these operations accept.
    pub(super) fn choose<'b>(
        document: &'a Document,
        operations: impl Iterator<Item = &'b Operation<'b>>,
    ) -> Result<Option<Self>, LeftOut> {
        let accepted: HashSet<_> = operations.flat_map(Operation::schemes).collect();
        let root = &document.root;
        let defined = entries(&root["components"]["securitySchemes"])
            .chain(entries(&root["securityDefinitions"]))
            .filter(|(name, _)| accepted.contains(name));
        let best =
            defined.filter_map(|(_, scheme)| Self::read(document.follow(scheme).ok()?)).min();
        match (best, accepted.into_iter().min()) {
            (None, Some(name)) => Err(LeftOut {
                what: format!("the security scheme `{}`", excerpt(name)),
                why: "it is undefined or of a kind that is not known; write [headers.actor]".into(),
            }),
            (best, _) => Ok(best),
        }
    }

    fn read(scheme: &'a Value) -> Option<Self> {
        let word = |key: &str| scheme[key].as_str().unwrap_or_default().to_ascii_lowercase();
        let name = scheme["name"].as_str().filter(|name| is_header_name(name));
        Some(match [word("type"), word("scheme"), word("in")].each_ref().map(String::as_str) {
            ["oauth2" | "openidconnect", ..] | ["http", "bearer", _] => Self::Token("Bearer"),
            ["basic", ..] | ["http", "basic", _] => Self::Basic,
            // Only the prose says which word goes before such a key.
            ["apikey", _, "header"] if word("name") == "authorization" => {
                let says_token = word("description").contains("\"token\"");
                Self::Token(if says_token { "Token" } else { "Bearer" })
            }
            ["apikey", _, "header"] => Self::Header(name?),
            ["apikey", _, "cookie"] => Self::Cookie(name?),
            ["apikey", _, "query"] => Self::Query(name?),
            _ => return None,
        })
    }

    /// Its line of `[headers.actor]`.
    pub(super) fn header(&self) -> Option<(&'a str, Value)> {
        Some(match self {
            Self::Token(word) => ("Authorization", format!("{word} {CREDENTIAL}").into()),
            Self::Header(name) => (name, CREDENTIAL.into()),
            Self::Basic => ("Authorization", json!({ "basic": CREDENTIAL })),
            Self::Cookie(name) => ("Cookie", format!("{name}={CREDENTIAL}").into()),
            Self::Query(_) => return None,
        })
    }

    /// Whether the credential fills this parameter, so that an agent must not.
    pub(super) fn fills(&self, place: &str, name: &str) -> bool {
        match (self, place) {
            (Self::Header(own), "header") => own.eq_ignore_ascii_case(name),
            (Self::Cookie(own), "cookie") | (Self::Query(own), "query") => *own == name,
            _ => false,
        }
    }
}

pub(super) const CREDENTIAL: &str = "{{credential}}";
