use bridge_core::agent::Profile;
use bridge_core::file::Section;
use bridge_core::voice::{Audio, Listener, Speaker};
use bridge_core::{Fault, Refusals, SecretRef, Value, async_trait, json};
use serde::Deserialize;

use crate::client::{Call, Method, Part, Response};
use crate::resample::resample;
use crate::service::{Service, Setback};

/// A speech model behind OpenAI's audio routes, or a server that has the same.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    service: Service,
    keys: Keys,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    model: String,
    base_url: Option<String>,
    api_version: Option<String>,
    voice: Option<String>,
    language: Option<String>,
}

impl Endpoint {
    /// A model at a URL that usually ends in `/v1`.
    pub fn new(base_url: &str, model: impl Into<String>) -> Self {
        let keys = Keys {
            model: model.into(),
            base_url: None,
            api_version: None,
            voice: None,
            language: None,
        };
        Self { service: Service::new(base_url.to_owned()), keys }
    }

    /// Sets the key.
    pub fn with_api_key(mut self, key: impl Into<SecretRef>) -> Self {
        self.service.key = Some(key.into());
        self
    }

    pub(crate) fn read(table: &Section) -> Result<Self, Refusals> {
        let (keys, mut refusals): (Keys, _) =
            (table.without(Service::KEYS).read()?, Refusals::default());
        let Self { mut service, .. } =
            Self::new(keys.base_url.as_deref().unwrap_or("https://api.openai.com/v1"), "");
        service.configure(table, "base_url", &mut refusals);
        if keys.api_version.is_some() {
            service.key_header.get_or_insert_with(|| "api-key".to_owned());
        }
        refusals.into_result(Self { service, keys })
    }

    fn call(&self, route: &str) -> Result<Call, Fault> {
        let call = self.service.call(Method::POST)?.path("audio").path(route);
        Ok(match &self.keys.api_version {
            Some(version) => call.query("api-version", version),
            None => call,
        })
    }

    fn describe(&self) -> Profile {
        Profile::new(format!("openai {}", self.keys.model)).with_secrets(self.service.secrets())
    }
}

#[async_trait]
impl Speaker for Endpoint {
    fn profile(&self) -> Profile {
        self.describe()
    }

    async fn speak(&self, text: &str) -> Result<Audio, Fault> {
        let voice = self.keys.voice.as_deref().unwrap_or("alloy");
        let body = json!({ "model": self.keys.model, "input": text, "voice": voice, "response_format": "wav" });
        let read = async |response: Response| {
            let answer = response.read().await?;
            let unfit =
                |why| Setback::new(format!("{} gave no speech: {why}", answer.name()), false);
            Audio::from_wav(answer.bytes().to_vec().into()).map_err(unfit)
        };
        self.service.send(self.call("speech")?.json(&body), read).await
    }
}

#[async_trait]
impl Listener for Endpoint {
    fn profile(&self) -> Profile {
        self.describe()
    }

    async fn transcribe(&self, audio: &Audio) -> Result<String, Fault> {
        let fields = [("model", Some(&self.keys.model)), ("language", self.keys.language.as_ref())];
        let fields =
            fields.into_iter().filter_map(|(name, value)| Some(Part::new(name, value?.clone())));
        let file = Part::new("file", resample(audio, super::LISTENING_RATE)?.to_wav());
        let file = file.with_file_name("speech.wav").with_content_type("audio/wav");
        let call = self.call("transcriptions")?.multipart(fields.chain([file]));
        let read = async |response: Response| {
            let answer = response.read().await?;
            let text = answer
                .json::<Value>()
                .ok()
                .and_then(|json| json["text"].as_str().map(str::to_owned));
            text.ok_or_else(|| Setback::new(answer.invalid("no `text`").to_string(), false))
        };
        self.service.send(call, read).await
    }
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Endpoint").field("model", &self.keys.model).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_route_goes_before_the_query() -> Result<(), Box<dyn std::error::Error>> {
        let keys = "model = 'tts'\nbase_url = 'http://127.0.0.1/tts?a=b'\napi_version = '1'";
        let endpoint = Endpoint::read(&Section::parse("bridge.toml", keys)?)?;
        assert_eq!(endpoint.call("speech")?.name(), "POST /tts/audio/speech");
        assert_eq!(endpoint.service.key_header.as_deref(), Some("api-key"));
        Ok(())
    }
}
