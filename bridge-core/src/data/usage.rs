//! Tokens, and what they cost.

use serde::{Deserialize, Serialize};

/// What a model consumed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent to it.
    pub input_tokens: u64,
    /// Tokens it wrote.
    pub output_tokens: u64,
    /// Their cost in the price's currency, if the agent has a price.
    pub cost: Option<f64>,
}

impl Usage {
    /// So many tokens. The driver works out the cost.
    pub fn tokens(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, cost: None }
    }

    /// Input and output together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub(crate) fn priced(self, price: Option<Price>) -> Self {
        let cost = |price: Price| {
            (self.input_tokens as f64 * price.input + self.output_tokens as f64 * price.output)
                / 1e6
        };
        Self { cost: price.map(cost).or(self.cost), ..self }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|sum, cost| sum + cost);
    }
}

/// The price of a million tokens, in any one currency.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// For tokens sent to the model.
    pub input: f64,
    /// For tokens it writes.
    pub output: f64,
}

impl Price {
    /// A price for a million tokens.
    pub fn per_million(input: f64, output: f64) -> Self {
        Self { input, output }
    }
}
