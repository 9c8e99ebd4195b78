//! Language models, to play an actor or to judge a run.
//!
//! A [`Model`] is an [`Agent`](bridge_core::agent::Agent). It is offered the granted tools as
//! functions, its plain text is said to the product, and it ends the episode by calling `finish`.

mod agent;
mod answer;
#[cfg(feature = "anthropic")]
mod anthropic;
mod api;
mod arguments;
#[cfg(feature = "openai")]
pub(crate) mod openai;
#[cfg(feature = "openai")]
pub(crate) mod responses;
mod schema;
mod search;
mod settings;
mod toolbox;

use std::fmt;
use std::time::Duration;

use bridge_core::agent::Price;
use bridge_core::{Fault, SecretRef, Value, excerpt};
use serde_json::Map;

#[cfg(feature = "openai")]
pub(crate) use answer::read_answer;
use api::Api;
#[cfg(feature = "assistants")]
pub(crate) use api::Flaw;
pub(crate) use api::{Completion, Prompt};
#[cfg(feature = "judge")]
pub(crate) use {agent::clipped, api::Task};

use crate::client::{Client, encode};
use crate::service::Service;

/// The most functions that OpenAI takes in one request.
const MAX_TOOLS: usize = 128;
/// Bridge's own functions must fit.
const MIN_TOOLS: usize = 8;

/// A language model behind an HTTP API.
///
/// ```
/// # #[cfg(feature = "openai")] {
/// use bridge_core::{Job, SecretRef, agent::Price};
/// use bridge_integrations::model::Model;
///
/// let tester = Model::openai("https://api.openai.com/v1", "gpt-4o-mini")
///     .with_api_key(SecretRef::env("OPENAI_API_KEY"))
///     .with_price(Price::per_million(0.15, 0.60));
/// let job = Job::new("customer", "Find out the payment terms for Globex.")
///     .grant(["conversation.say"])
///     .agent(tester);
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Model {
    api: &'static dyn Api,
    name: String,
    service: Service,
    stream: bool,
    seeded: bool,
    sees: bool,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    max_tools: usize,
    extra: Map<String, Value>,
    price: Option<Price>,
}

impl Model {
    /// A model behind any Chat Completions server. The URL usually ends in `/v1`.
    #[cfg(feature = "openai")]
    pub fn openai(base_url: &str, name: impl Into<String>) -> Self {
        Self::new(&openai::OpenAi, base_url, name.into())
    }

    /// A model behind the Responses API, where OpenAI's reasoning models take tools.
    #[cfg(feature = "openai")]
    pub fn openai_responses(base_url: &str, name: impl Into<String>) -> Self {
        Self::new(&responses::Responses, base_url, name.into())
    }

    /// A model behind the Messages API, such as the one at `https://api.anthropic.com`.
    #[cfg(feature = "anthropic")]
    pub fn anthropic(base_url: &str, name: impl Into<String>) -> Self {
        Self::new(&anthropic::Anthropic, base_url, name.into())
    }

    fn new(api: &'static dyn Api, base_url: &str, name: String) -> Self {
        let (base, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
        let base = base.trim_end_matches('/');
        let base = base.strip_suffix(api.route()).unwrap_or(base);
        let mut service = Service::new(format!("{}{}{query}", api.root(base), api.route()));
        service.key_header = api.key_header().map(str::to_owned);
        for (name, value) in api.headers() {
            service.set_header(name, *value);
        }
        Self {
            api,
            name,
            service,
            stream: false,
            // Gemini, whose URL this is, refuses the key.
            seeded: !base.ends_with("/v1beta/openai"),
            sees: false,
            temperature: None,
            max_tokens: None,
            max_tools: MAX_TOOLS,
            extra: Map::new(),
            price: None,
        }
    }

    /// Sets the key.
    pub fn with_api_key(mut self, key: impl Into<SecretRef>) -> Self {
        self.service.key = Some(key.into());
        self
    }

    /// Sends the key as it is in this header, in place of the provider's usual one.
    pub fn with_api_key_header(mut self, name: impl Into<String>) -> Self {
        self.service.key_header = Some(name.into());
        self
    }

    /// For an Azure OpenAI deployment: adds `api-version` to the URL, and sends the key as `api-key`.
    pub fn with_api_version(mut self, version: &str) -> Self {
        let separator = if self.service.url.contains('?') { '&' } else { '?' };
        self.service.url += &format!("{separator}api-version={}", encode(version));
        self.service.key_header.get_or_insert_with(|| "api-key".to_owned());
        self
    }

    /// Adds a header that is no secret.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.service.set_header(name, value);
        self
    }

    /// Whether to ask for a stream. The answer is read in whichever form it comes.
    pub fn with_stream(self, stream: bool) -> Self {
        Self { stream, ..self }
    }

    /// Whether the run's seed is sent where the API takes one, as it is by default to all but Gemini.
    pub fn with_seed(self, seeded: bool) -> Self {
        Self { seeded, ..self }
    }

    /// Whether it is shown a device's picture beside the screen's text. By default it is not.
    pub fn with_vision(self, sees: bool) -> Self {
        Self { sees, ..self }
    }

    /// Sets the temperature.
    pub fn with_temperature(self, temperature: f64) -> Self {
        Self { temperature: Some(temperature), ..self }
    }

    /// Sets the most tokens of one answer.
    pub fn with_max_tokens(self, most: u32) -> Self {
        Self { max_tokens: Some(most), ..self }
    }

    /// Sets the most functions of one request (128, and at least 8). With more granted tools, the
    /// model searches for the rest.
    pub fn with_max_tools(self, most: usize) -> Self {
        Self { max_tools: most.max(MIN_TOOLS), ..self }
    }

    /// Adds a key to the body of every request, or replaces any but the messages.
    pub fn with_extra(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra.insert(key.into(), value.into());
        self
    }

    /// Sets what its tokens cost.
    pub fn with_price(self, price: Price) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Sets how often a request is tried again (3), and the most that the waits between may add up
    /// to (two minutes).
    pub fn with_retries(mut self, retries: u32, max_wait: Duration) -> Self {
        (self.service.retries, self.service.max_wait) = (retries, max_wait);
        self
    }

    /// Sets the time that one attempt may take (five minutes).
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.service.timeout = timeout;
        self
    }

    /// Uses a client with certificates or a proxy of its own.
    pub fn with_client(mut self, client: Client) -> Self {
        self.service.client = client;
        self
    }

    /// The answer to one question, outside any conversation.
    #[cfg(feature = "judge")]
    pub(crate) async fn ask(&self, task: &Task<'_>, question: &str) -> Result<Completion, Fault> {
        let mut prompt = self.api.open(self, task);
        self.api.tell(&mut prompt, &[], question);
        self.complete(&prompt).await
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Completion, Fault> {
        let answer = self.service.post(prompt.body(), |response| async {
            Ok(answer::read_answer(response, self.api.reader()).await?)
        });
        let model = || format!("the model `{}`", self.name);
        let said: Completion = answer.await.map_err(|fault| fault.context(model()))?;
        let why = match said.refusal.as_deref() {
            None => return Ok(said),
            Some("") => "its provider's filter stopped the answer".to_owned(),
            Some(words) => excerpt(words),
        };
        Err(Fault::ours(format!("{} refused to answer: {why}", model())))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut model = f.debug_struct("Model");
        model
            .field("provider", &self.api.provider())
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
