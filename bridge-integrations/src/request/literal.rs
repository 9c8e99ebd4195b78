//! Recognising a secret that was written into a file, by the name that it stands under.

use super::Template;

pub(crate) const REFUSAL: &str = "this looks like a secret, and the file is meant for git; write \
    {{credential}}, or {{secrets.NAME}} with NAME declared under [secrets]";

pub(crate) fn is_secret_header(name: &str, value: &Template) -> bool {
    const ENDINGS: [&str; 6] = ["authorization", "token", "apikey", "secret", "password", "auth"];
    // These take a fixed word, such as `no-check`.
    const FORGERY_GUARDS: [&str; 3] = ["csrftoken", "xsrftoken", "atlassiantoken"];
    let name = letters(name);
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    is_literal(value) && ends_in(&ENDINGS) && !ends_in(&FORGERY_GUARDS)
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
