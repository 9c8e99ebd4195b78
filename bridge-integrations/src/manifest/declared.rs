//! What a manifest asks of a project: `[secrets]` and `[settings]`.

use bridge_core::capability::Args;
use bridge_core::file::Section;
use bridge_core::{Refusals, Value};
use serde::Deserialize;

use crate::tables::step::{entries, no_keys_but};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Setting {
    #[serde(default)]
    about: String,
    default: Option<Value>,
}

/// The name and purpose of each secret.
pub(super) fn secrets(table: &Section, refusals: &mut Refusals) -> Vec<(String, String)> {
    let entries = entries(table, refusals).into_iter();
    let secrets = entries.map(|(name, at)| {
        let about = at.read::<String>().ok().filter(|about| !looks_like_a_token(about));
        if about.is_none() {
            refusals.push(at.refuse(
                "a manifest says in a few words what a secret is for, and never holds one; \
                 the project says where its value is",
            ));
        }
        (name, about.unwrap_or_default())
    });
    secrets.collect()
}

/// Whether it is one long run of characters, or a short one that is not a word.
fn looks_like_a_token(text: &str) -> bool {
    let is_one_run = text.is_ascii() && !text.trim().contains(' ');
    is_one_run && (text.len() >= 20 || text.contains(|c: char| c.is_ascii_digit()))
}

/// The value of each declared setting: the project's, or else the default.
pub(super) fn settings(declared: &Section, given: &Section, refusals: &mut Refusals) -> Args {
    let declared = entries(declared, refusals);
    let names: Vec<&str> = declared.iter().map(|(name, _)| name.as_str()).collect();
    no_keys_but(given, &names, refusals);
    let values = declared.iter().map(|(name, at)| {
        let Setting { about, default } = match at.read() {
            Ok(about) => Setting { about, default: None },
            Err(_) => at.read_partial(refusals).unwrap_or_default(),
        };
        let value = refusals.keep(given.at(name).optional()).flatten().or(default);
        if value.is_none() {
            refusals.push(given.at(name).refuse(format!("the integration needs it: {about}")));
        }
        (name.clone(), value.unwrap_or_default())
    });
    values.collect()
}
