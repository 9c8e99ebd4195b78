//! `[publish]`: where finished work lands.

use bridge_core::capability::{self, Artifact, Visit};
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use super::step::Step;
use crate::client::StatusCode;
use crate::request::Endpoint;

pub(super) struct Publish {
    endpoint: Endpoint,
    step: Step<Keys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    reference: Option<Path>,
}

impl Publish {
    pub(super) fn read(
        table: &Section,
        endpoint: &Endpoint,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let known = endpoint.placeholders().with(["artifact.title", "artifact.body"]);
        Some(Self { endpoint: endpoint.clone(), step: Step::read(table, &known, refusals)? })
    }
}

#[async_trait]
impl capability::Publish for Publish {
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault> {
        let values = (self.endpoint.values(visit))
            .with("artifact.title", artifact.title.as_str())
            .with("artifact.body", artifact.body.as_str());
        let answer = self.endpoint.call(&self.step.request, &values)?.fetch().await?;
        if answer.status() == StatusCode::FORBIDDEN {
            // The credential was good, and the product turned the actor's work down.
            return Err(answer.nonsense("a refusal").without_effect());
        }
        let answer = answer.success()?;
        let Some(path) = &self.step.keys.reference else {
            return Ok(answer.header("location").unwrap_or(answer.name()).to_owned());
        };
        match path.all(&answer.json()?).first() {
            Some(Value::String(reference)) if !reference.is_empty() => Ok(reference.clone()),
            Some(Value::Number(id)) => Ok(id.to_string()),
            Some(_) => Err(answer.nonsense(format!("JSON in which `{path}` is not a reference"))),
            None => Err(answer.nonsense(format!("JSON in which `{path}` matches nothing"))),
        }
    }
}
