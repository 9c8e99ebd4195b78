//! How an actor presents its credential.

use std::collections::HashSet;

use bridge_core::excerpt;
use serde_json::{Value, json};

use super::LeftOut;
use super::document::{Document, entries, items};
use super::operation::Operation;
use super::text::is_header_name;

/// The ways that a manifest can say, best first. Of a description's schemes, one is used.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Auth<'a> {
    /// `Authorization`, with this text before the credential.
    Token(String),
    /// The same, where the description does not say what goes before it.
    GuessedBearer,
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
        let best = accepted.iter().filter_map(|name| Self::named(document, name)).min();
        match (best, accepted.into_iter().min()) {
            (None, Some(name)) => Err(LeftOut {
                what: format!("the security scheme `{}`", excerpt(name)),
                why: "it is undefined or of a kind that is not known; write [headers.actor]".into(),
            }),
            (best, _) => Ok(best),
        }
    }

    fn named(document: &'a Document, name: &str) -> Option<Self> {
        Self::read(document.at(&["components", "securitySchemes", name]))
            .or_else(|| Self::read(document.at(&["securityDefinitions", name])))
    }

    /// What the user should check, given the operations that became tools.
    pub(super) fn warnings<'b>(
        &self,
        operations: impl Iterator<Item = &'b Operation<'b>>,
    ) -> impl Iterator<Item = String> {
        let unserved: Vec<_> = operations.filter(|one| !self.is_enough_for(one)).collect();
        let unserved = unserved.first().map(|first| {
            format!(
                "{} of the tools, such as {}, need more or other than the one way of signing in \
                 that the manifest has; check [headers.actor]",
                unserved.len(),
                first.route()
            )
        });
        let guess = "the description does not say what goes before its key in `Authorization`, \
                     so `Bearer` does; check [headers.actor]";
        (*self == Self::GuessedBearer).then(|| guess.to_owned()).into_iter().chain(unserved)
    }

    fn is_enough_for(&self, operation: &Operation) -> bool {
        let is_this = |(name, _): (&str, &Value)| {
            Auth::named(operation.document, name).is_some_and(|other| other == *self)
        };
        operation.is_open()
            || items(operation.inherited("security")).any(|choice| entries(choice).all(is_this))
    }

    fn read(scheme: &'a Value) -> Option<Self> {
        let word = |key: &str| scheme[key].as_str().unwrap_or_default().to_ascii_lowercase();
        let name = scheme["name"].as_str().filter(|name| is_header_name(name));
        Some(match [word("type"), word("scheme"), word("in")].each_ref().map(String::as_str) {
            ["oauth2" | "openidconnect", ..] | ["http", "bearer", _] => {
                Self::Token("Bearer ".into())
            }
            ["basic", ..] | ["http", "basic", _] => Self::Basic,
            // Only the prose says which word goes before such a key.
            ["apikey", _, "header"] if word("name") == "authorization" => {
                let prose = scheme["description"].as_str().unwrap_or_default();
                documented_prefix(prose).map_or(Self::GuessedBearer, Self::Token)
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
            Self::Token(prefix) => ("Authorization", format!("{prefix}{CREDENTIAL}").into()),
            Self::GuessedBearer => ("Authorization", format!("Bearer {CREDENTIAL}").into()),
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

/// What prose puts before a key, as in "Send `Token token=<KEY>`" or "prefix it with "token"".
fn documented_prefix(prose: &str) -> Option<String> {
    let quoted =
        || ['`', '"', '\''].into_iter().flat_map(|mark| prose.split(mark).skip(1).step_by(2));
    let after_name = prose.lines().filter_map(|line| Some(line.split_once("Authorization:")?.1));
    after_name.chain(quoted()).find_map(prefix_of_example).or_else(|| {
        ["Token", "Bearer"]
            .into_iter()
            .find(|word| quoted().any(|text| text.trim().eq_ignore_ascii_case(word)))
            .map(|word| format!("{word} "))
    })
}

/// The start of a header's value such as `Key <KEY>`, `Bot {token}` or `Token token=YOUR_KEY`.
fn prefix_of_example(example: &str) -> Option<String> {
    let is_word = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let is_placeholder = |text: &str| {
        let name = text.split(['`', '"', '\'', ' ', '.']).next().unwrap_or_default();
        let is_loud = name.contains(['_', '-']) || !name.contains(char::is_lowercase);
        text.starts_with(['<', '{', '[', '$']) || (name.len() > 2 && is_word(name) && is_loud)
    };
    let (scheme, rest) = example.trim().split_once(' ')?;
    let (field, key) = match rest.split_once('=') {
        Some((field, key)) if is_word(field) => (format!("{field}="), key),
        _ => (String::new(), rest),
    };
    (is_word(scheme) && is_placeholder(key)).then(|| format!("{scheme} {field}"))
}
