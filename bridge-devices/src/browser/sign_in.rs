//! Signing the actor in with the run's credential, at the product's origin only.

use bridge_core::capability::Visit;
use bridge_core::device::Wanted;
use bridge_core::{Fault, Secret, Value, json};
use serde::Deserialize;

use super::observer::SignInHeader;
use crate::origins::origin;
use crate::page::CredentialPlace;

const CREDENTIAL: &str = "{{credential}}";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SignIn {
    header: Option<String>,
    cookie: Option<String>,
    local_storage: Option<String>,
    /// With `{{credential}}` in it.
    value: Option<String>,
}

/// How the credential gets into one run's browser.
pub(super) enum Delivery {
    /// Set once, so that a new tab does not undo what the product has made of it since.
    Cookie(Value),
    /// Run in each new document.
    Script(String),
    Header(SignInHeader),
}

impl SignIn {
    /// The job's own, or else the project's.
    pub(super) fn of(wanted: &Wanted, usual: Option<&Self>) -> Result<Option<Self>, String> {
        let own = match &wanted.sign_in {
            None => return Ok(usual.cloned()),
            Some(Value::Bool(false)) => return Ok(None),
            Some(own @ Value::Object(_)) => Self::deserialize(own).map_err(|why| why.to_string()),
            Some(_) => Err("it is `false`, or a table such as { cookie = \"token\" }".to_owned()),
        };
        let own = own.and_then(|own| own.problem().map_or(Ok(own), |why| Err(why.to_owned())));
        own.map(Some).map_err(|why| format!("the job's `sign_in`: {why}"))
    }

    pub(super) fn problem(&self) -> Option<&'static str> {
        if [&self.header, &self.cookie, &self.local_storage].into_iter().flatten().count() != 1 {
            return Some("it has exactly one of `header`, `cookie` and `local_storage`");
        }
        let is_literal = self.value.as_ref().is_some_and(|value| !value.contains(CREDENTIAL));
        is_literal.then_some("its `value` must hold {{credential}}")
    }

    pub(super) fn place(&self) -> Option<CredentialPlace> {
        let (before, after) = self.value.as_deref().unwrap_or(CREDENTIAL).split_once(CREDENTIAL)?;
        let name = self.cookie.clone().or_else(|| self.local_storage.clone())?;
        Some(CredentialPlace { name, wrapping: (before.to_owned(), after.to_owned()) })
    }

    pub(super) fn delivery(&self, visit: &Visit) -> Result<Delivery, Fault> {
        let credential = visit
            .credential()
            .ok_or_else(|| Fault::ours("`sign_in` needs the run to have a credential"))?;
        let address = url::Url::parse(visit.address());
        let origin = origin(
            &address.map_err(|_| Fault::ours("`sign_in` needs the project to have an address"))?,
        );
        let value =
            self.value.as_deref().unwrap_or(CREDENTIAL).replace(CREDENTIAL, credential.expose());
        Ok(match self {
            Self { cookie: Some(name), .. } => Delivery::Cookie(
                json!({ "name": name, "value": value, "url": origin, "path": "/" }),
            ),
            Self { local_storage: Some(name), .. } => {
                let [origin, name, value] = [&origin, name, &value].map(|text| json!(text));
                Delivery::Script(format!(
                    "if (location.origin === {origin} && localStorage.getItem({name}) === null) \
                     localStorage.setItem({name}, {value});"
                ))
            }
            _ => {
                let name = self.header.clone().unwrap_or_default();
                Delivery::Header(SignInHeader { origin, name, value: Secret::new(value) })
            }
        })
    }
}
