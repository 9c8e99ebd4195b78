//! `[publish]` with a `call`: finished work lands through a tool.

use std::sync::Arc;

use bridge_core::capability::{self, Artifact, Visit};
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use super::Server;
use super::call::Call;

pub(super) struct Publish {
    server: Arc<Server>,
    call: Call,
    reference: Option<Path>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    reference: Option<Path>,
}

impl Publish {
    pub(super) fn read(
        table: &Section,
        server: &Arc<Server>,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let known = server.endpoint.placeholders().with(["artifact.title", "artifact.body"]);
        let keys = table.without(Call::KEYS).read_partial(refusals);
        let (call, Keys { reference }) = Call::read(table, &known, refusals).zip(keys)?;
        Some(Self { server: Arc::clone(server), call, reference })
    }
}

#[async_trait]
impl capability::Publish for Publish {
    async fn publish(&self, visit: &Visit, artifact: &Artifact) -> Result<String, Fault> {
        let values = (self.server.endpoint.values(visit))
            .with("artifact.title", artifact.title.as_str())
            .with("artifact.body", artifact.body.as_str());
        let door = self.server.actor_door(visit)?;
        let result = self.call.send(&self.server, &door, visit.scope(), &values).await?;
        let said = self.call.quote(&result);
        match &self.reference {
            _ if result.status == Some(401) => Err(Fault::ours(said).without_effect()),
            _ if !result.ok => Err(Fault::product(said)),
            None => Ok(said),
            Some(path) => match path.all(&result.body).first() {
                Some(Value::String(reference)) if !reference.is_empty() => Ok(reference.clone()),
                Some(Value::Number(id)) => Ok(id.to_string()),
                _ => Err(Fault::product(format!("{said}; `{path}` finds no reference in that"))),
            },
        }
    }
}
