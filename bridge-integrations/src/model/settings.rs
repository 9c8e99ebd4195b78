//! A model as a project file describes it.

use bridge_core::agent::Price;
use bridge_core::file::Section;
use bridge_core::{Refusals, Value};
use serde::Deserialize;
use serde_json::Map;

use super::api::Api;
use super::{MIN_TOOLS, Model};
use crate::service::Service;

/// Keys of the body that the record accounts for, and that `extra` may therefore not replace.
const RESERVED: [&str; 4] = ["messages", "tools", "system", "model"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    model: String,
    base_url: Option<String>,
    api_version: Option<String>,
    #[serde(default)]
    stream: bool,
    seed: Option<bool>,
    #[serde(default)]
    vision: bool,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    max_tools: Option<usize>,
    price: Option<Price>,
    #[serde(default)]
    extra: Map<String, Value>,
}

impl Model {
    #[cfg(feature = "openai")]
    pub(crate) fn read_openai(table: &Section) -> Result<Self, Refusals> {
        Self::read(table, &super::openai::OpenAi, "https://api.openai.com/v1")
    }

    #[cfg(feature = "openai")]
    pub(crate) fn read_responses(table: &Section) -> Result<Self, Refusals> {
        Self::read(table, &super::responses::Responses, "https://api.openai.com/v1")
    }

    #[cfg(feature = "anthropic")]
    pub(crate) fn read_anthropic(table: &Section) -> Result<Self, Refusals> {
        Self::read(table, &super::anthropic::Anthropic, "https://api.anthropic.com")
    }

    fn read(table: &Section, api: &'static dyn Api, home: &str) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let Some(keys) = table.without(Service::KEYS).read_partial::<Keys>(&mut refusals) else {
            return Err(refusals);
        };
        keys.check(table, api, &mut refusals);
        if !table.at("base_url").exists() && !table.at("api_key").exists() {
            let advice = "set `api_key`, or `base_url` for another server";
            refusals.push(table.refuse(format!("{home} needs a key; {advice}")));
        }
        let Keys {
            model,
            base_url,
            api_version,
            stream,
            seed,
            vision,
            temperature,
            max_tokens,
            max_tools,
            price,
            extra,
        } = keys;
        let plain = Self::new(api, base_url.as_deref().unwrap_or(home), model);
        let seeded = seed.unwrap_or(plain.seeded);
        let max_tools = max_tools.unwrap_or(plain.max_tools);
        let mut model = Self {
            stream,
            max_tools,
            seeded,
            sees: vision,
            temperature,
            max_tokens,
            price,
            extra,
            ..plain
        };
        model.service.configure(table, "base_url", &mut refusals);
        refusals.into_result(match api_version {
            Some(version) => model.with_api_version(&version),
            None => model,
        })
    }
}

impl Keys {
    fn check(&self, table: &Section, api: &dyn Api, refusals: &mut Refusals) {
        let mut refuse = |key: Section, problem: &str| refusals.push(key.refuse(problem));
        let unsound = |number: f64| !(number.is_finite() && number >= 0.0);
        if self.model.trim().is_empty() {
            refuse(table.at("model"), "it is empty; name a model that the server has");
        }
        if self.temperature.is_some_and(unsound) {
            refuse(table.at("temperature"), "it must be a number from 0 up");
        }
        if self.max_tokens == Some(0) {
            refuse(table.at("max_tokens"), "it must be at least 1");
        }
        if self.max_tools.is_some_and(|most| most < MIN_TOOLS) {
            refuse(table.at("max_tools"), &format!("it must be at least {MIN_TOOLS}"));
        }
        if self.price.is_some_and(|price| unsound(price.input) || unsound(price.output)) {
            refuse(table.at("price"), "`input` and `output` must be numbers from 0 up");
        }
        for key in
            RESERVED.iter().chain(api.reserved()).filter(|key| self.extra.contains_key(**key))
        {
            refuse(table.at("extra").at(key), "Bridge writes this key itself; leave it out");
        }
    }
}
