//! Recognising a secret that was written into a file, by the name that it stands under.

use super::Template;

pub(crate) const REFUSAL: &str = "this looks like a secret, and the file is meant for git; write \
    {{credential}}, or {{secrets.NAME}} with NAME declared under [secrets]";

pub(crate) fn is_secret_header(name: &str, value: &Template) -> bool {
    const ENDINGS: [&str; 6] = ["authorization", "token", "apikey", "secret", "password", "auth"];
    is_literal(value) && ENDINGS.iter().any(|ending| letters(name).ends_with(ending))
}

/// Narrower than for headers: a body's `password` or `token` is often the test's own data.
pub(super) fn is_secret_field(name: &str, value: &Template) -> bool {
    const NAMES: [&str; 5] = ["apikey", "apitoken", "accesstoken", "privatetoken", "clientsecret"];
    is_literal(value) && NAMES.contains(&letters(name).as_str())
}

fn is_literal(value: &Template) -> bool {
    !value.parts().is_empty() && value.names().next().is_none()
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
}
