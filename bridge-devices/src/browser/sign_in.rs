//! Signing the actor in with the run's credential, at the product's origin only.

use bridge_core::capability::Visit;
use bridge_core::{Fault, Secret, Value, json};
use serde::Deserialize;

use super::observer::SignInHeader;
use crate::origins::origin;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SignIn {
    header: Option<String>,
    cookie: Option<String>,
    local_storage: Option<String>,
    /// With `{{credential}}` in it.
    value: Option<String>,
}

type Setup = Vec<(&'static str, Value)>;

impl SignIn {
    pub(super) fn problem(&self) -> Option<&'static str> {
        if [&self.header, &self.cookie, &self.local_storage].into_iter().flatten().count() != 1 {
            return Some("it has exactly one of `header`, `cookie` and `local_storage`");
        }
        let is_literal = self.value.as_ref().is_some_and(|value| !value.contains("{{credential}}"));
        is_literal.then_some("its `value` must hold {{credential}}")
    }

    /// The commands for each new tab, and the header for each request.
    pub(super) fn apply(&self, visit: &Visit) -> Result<(Setup, Option<SignInHeader>), Fault> {
        let credential = visit
            .credential()
            .ok_or_else(|| Fault::ours("`sign_in` needs the run to have a credential"))?;
        let address = url::Url::parse(visit.address());
        let origin = origin(
            &address.map_err(|_| Fault::ours("`sign_in` needs the project to have an address"))?,
        );
        let value = self
            .value
            .as_deref()
            .unwrap_or("{{credential}}")
            .replace("{{credential}}", credential.expose());
        Ok(match self {
            Self { cookie: Some(name), .. } => {
                let cookie = json!({ "name": name, "value": value, "url": origin, "path": "/" });
                (vec![("Network.setCookie", cookie)], None)
            }
            Self { local_storage: Some(name), .. } => {
                let [origin, name, value] = [&origin, name, &value].map(|text| json!(text));
                let source = format!(
                    "if (location.origin === {origin}) localStorage.setItem({name}, {value});"
                );
                (vec![("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source }))], None)
            }
            _ => (
                Vec::new(),
                self.header.clone().map(|name| SignInHeader {
                    origin,
                    name,
                    value: Secret::new(value),
                }),
            ),
        })
    }
}
