//! What an agent says of itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Price;
use crate::base::SecretRef;

/// What an agent or an evaluator is, and what it needs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Profile {
    /// Its kind and model, such as `openai gpt-4o-mini`.
    pub description: String,
    /// Its secrets. A job is refused if one is missing, and all are kept out of the record.
    pub secrets: Vec<SecretRef>,
    /// What its tokens cost.
    pub price: Option<Price>,
    /// Whether it [speaks](crate::agent::Action::Speak) by itself, and so needs no speaker.
    pub has_voice: bool,
}

impl Profile {
    /// A profile with no secrets and no price.
    pub fn new(description: impl Into<String>) -> Self {
        Self { description: description.into(), secrets: Vec::new(), price: None, has_voice: false }
    }

    /// Adds secrets.
    #[must_use]
    pub fn with_secrets(mut self, secrets: impl IntoIterator<Item = SecretRef>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    /// Sets the price.
    #[must_use]
    pub fn with_price(self, price: impl Into<Option<Price>>) -> Self {
        Self { price: price.into(), ..self }
    }

    /// States whether it speaks by itself.
    #[must_use]
    pub fn with_voice(self, has_voice: bool) -> Self {
        Self { has_voice, ..self }
    }

    /// What stands in the way of using it.
    pub(crate) fn problems(&self, whose: &str) -> Vec<String> {
        let unset = self.secrets.iter().filter_map(|secret| secret.get().err());
        let unset = unset.map(|fault| format!("{whose} needs a secret, but {fault}"));
        let mut prices = self.price.into_iter().flat_map(|price| [price.input, price.output]);
        let unfit = prices.any(|price| !(price.is_finite() && price >= 0.0));
        unset
            .chain(unfit.then(|| format!("{whose} has a price that is not zero or more")))
            .collect()
    }
}

/// What an agent brings of its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Disclosure {
    /// The tools and traits that its own configuration gives it.
    pub tools: Vec<String>,
    /// The rest of that configuration, for the record.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub configuration: Value,
}

impl Disclosure {
    /// An agent that brings these tools.
    pub fn tools(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: tools.into_iter().map(Into::into).collect(), configuration: Value::Null }
    }

    /// Adds the rest of its configuration.
    #[must_use]
    pub fn with_configuration(self, configuration: Value) -> Self {
        Self { configuration, ..self }
    }
}
