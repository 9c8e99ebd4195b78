//! `init --chat`: a project for an assistant that is running.

use bridge_core::{Scrubber, SecretRef, json};
use bridge_integrations::protocol::{Detected, detect};

use crate::failure::Failure;
use crate::output::tell;

const JOB: &str = r#"[jobs.hello]
actor = "user"
errand = "Greet the assistant."
grant = ["conversation.say"]
script = [{ say = "Hello" }]
# What it must say, and which of its own tools it must call:
# expect = [
#   { reply = "last", contains_any = ["hello", "help"] },
#   { called = "refund", count = 0 },
# ]
"#;

/// The text of the project file. `variable` names the environment variable with a bearer token.
pub(super) async fn project(url: &str, variable: Option<&str>) -> Result<String, Failure> {
    let secret = variable.map(SecretRef::env);
    let token = secret.as_ref().map(SecretRef::get).transpose().map_err(Failure::refused)?;
    let Detected { address, protocol, keys, .. } = detect(url, token).await.map_err(|fault| {
        let mut scrubber = Scrubber::default();
        if let Some(token) = token {
            scrubber.add(token);
        }
        let advice =
            "Give the URL that the chat page posts to, and `--credential-env` if it needs a token.";
        Failure::refused(format!("{}\n{advice}", scrubber.text(&fault.to_string())))
    })?;
    tell(format_args!("Found `{protocol}` at {address}."));

    let keys =
        String::from_iter(keys.iter().map(|(key, value)| format!("{key} = {}\n", json!(value))));
    let credential = variable.map(|name| format!("credential = {{ env = {} }}\n", json!(name)));
    Ok(format!(
        "name = \"assistant\"\nintegration = \"chat\"\naddress = {}\n\n\
         [conversation]\nprotocol = \"{protocol}\"\n{keys}\n\
         [actors.user]\npermit = [\"conversation.say\"]\n{}\n{JOB}",
        json!(address),
        credential.unwrap_or_default(),
    ))
}
