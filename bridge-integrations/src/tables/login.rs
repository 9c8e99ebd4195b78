//! Taking a secret out of an answer: a token in its body, a cookie or a header.

use bridge_core::capability::Scope;
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Secret, Value, excerpt};
use serde::Deserialize;

use crate::client::Answer;
use crate::client::header::SET_COOKIE;

/// Where an answer has its secret. The key's name is the variant's.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Secret(Path),
    Cookie(String),
    Header(String),
}

impl Source {
    pub(crate) const KEYS: [&str; 3] = ["secret", "cookie", "header"];

    pub(crate) fn read(table: &Section, refusals: &mut Refusals) -> Option<Self> {
        let mine = table.only(&Self::KEYS);
        if table.exists() && mine.keys().len() != 1 {
            let choices = "`secret` (a JSONPath), `cookie` and `header` (a name)";
            refusals.push(table.refuse(format!("give exactly one of {choices}")));
        }
        (mine.keys().len() == 1).then(|| refusals.keep(mine.read())).flatten()
    }

    /// The secret, which is kept off the record from here on.
    pub(crate) fn take(&self, answer: &Answer, scope: &Scope) -> Result<Secret, Fault> {
        // A login form answers with a redirect that carries the cookie.
        let is_form = answer.status().is_redirection() && !matches!(self, Self::Secret(_));
        if !answer.status().is_success() && !is_form {
            return Err(answer.fault());
        }
        let (found, wanted) = match self {
            Self::Secret(path) => {
                let found = pick(answer, path)?;
                (found.as_str().map(str::to_owned), format!("text at `{path}`"))
            }
            Self::Cookie(name) => (cookie(answer, name), format!("cookie `{name}`")),
            Self::Header(name) => {
                (answer.header(name).map(str::to_owned), format!("header `{name}`"))
            }
        };
        let secret = found.filter(|text| !text.trim().is_empty()).map(Secret::new);
        if let Some(secret) = secret {
            scope.conceal(&secret);
            return Ok(secret);
        }
        // A form that sets no cookie at all has turned the login down.
        let is_refusal =
            matches!(self, Self::Cookie(_)) && !answer.headers().contains_key(SET_COOKIE);
        let fault = lacks(answer, &wanted);
        Err(if is_refusal { fault.without_effect() } else { fault })
    }
}

/// The one value at a path, from an answer that must not be quoted.
pub(crate) fn pick(answer: &Answer, path: &Path) -> Result<Value, Fault> {
    match path.all(&answer.value()).as_slice() {
        [one] if !one.is_null() => Ok(Value::clone(one)),
        _ => Err(lacks(answer, &format!("single match for `{path}`"))),
    }
}

/// Describes the body without quoting it: it may hold the secret under another name.
fn lacks(answer: &Answer, wanted: &str) -> Fault {
    let shape = match answer.value() {
        Value::Object(fields) => {
            let keys: Vec<_> = fields.keys().map(String::as_str).collect();
            format!("its keys are: {}", excerpt(&keys.join(", ")))
        }
        _ if answer.media_type() == "text/html" => "it is an HTML page".to_owned(),
        _ => "its body is not a JSON object".to_owned(),
    };
    Fault::product(format!(
        "{} answered {} with no {wanted}; {shape}",
        answer.name(),
        answer.status()
    ))
}

fn cookie(answer: &Answer, name: &str) -> Option<String> {
    let lines = answer.headers().get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
    let pairs = lines.filter_map(|line| line.split(';').next()?.split_once('='));
    // A server may clear the old session before it sets the new one.
    let (_, value) = pairs.rev().find(|(found, _)| found.trim() == name)?;
    Some(value.trim().to_owned())
}
