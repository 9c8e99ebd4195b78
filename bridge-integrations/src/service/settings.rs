//! The keys by which a project file says how a service is reached.

use std::collections::BTreeMap;
use std::time::Duration;

use bridge_core::file::{Section, duration};
use bridge_core::{Refusal, Refusals, SecretSource};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Header, Service};
use crate::client::header::{HeaderName, HeaderValue};
use crate::client::{Client, Transport, check_address};

/// A header or a query parameter with one of these in its name is taken to hold a secret.
const SECRET_WORDS: [&str; 6] = ["auth", "cookie", "key", "password", "secret", "token"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    api_key: Option<SecretSource>,
    api_key_header: Option<String>,
    headers: BTreeMap<String, IgnoredAny>,
    retries: Option<u32>,
    #[serde(with = "duration::optional")]
    max_wait: Option<Duration>,
    #[serde(with = "duration::optional")]
    timeout: Option<Duration>,
}

impl Service {
    pub(crate) const KEYS: [&str; 7] =
        ["api_key", "api_key_header", "headers", "retries", "max_wait", "timeout", "transport"];

    /// Takes [`KEYS`](Self::KEYS) from a table, and checks the URL, which came from `url_key`.
    pub(crate) fn configure(&mut self, table: &Section, url_key: &str, refusals: &mut Refusals) {
        refusals.keep(check_url(&self.url).map_err(|why| table.at(url_key).refuse(why)));
        if let Some(transport) = refusals.keep(Transport::read(&table.at("transport"))) {
            self.client = Client::with_transport(transport);
        }
        let own = table.only(&Self::KEYS).without(["transport"]);
        let keys: Keys = own.read_partial(refusals).unwrap_or_default();
        self.key = keys.api_key.map(|source| table.secret(&source));
        if let Some(name) = keys.api_key_header {
            refusals.keep(check_name(&table.at("api_key_header"), &name));
            self.key_header = Some(name);
        }
        for name in keys.headers.keys() {
            let header = refusals.keep(header(&table.at("headers").at(name), name));
            self.headers.extend(header.map(|header| (name.to_ascii_lowercase(), header)));
        }
        if keys.timeout == Some(Duration::ZERO) {
            refusals.push(table.at("timeout").refuse("it must be longer than zero"));
        }
        self.retries = keys.retries.unwrap_or(self.retries);
        self.max_wait = keys.max_wait.unwrap_or(self.max_wait);
        self.timeout = keys.timeout.unwrap_or(self.timeout);
    }
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn check_url(url: &str) -> Result<(), String> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    if query.split('&').filter_map(|pair| pair.split_once('=')).any(|(name, _)| sounds_secret(name))
    {
        return Err("its query seems to hold a secret; give that as `api_key`".to_owned());
    }
    check_address(address)
}

fn check_name(at: &Section, name: &str) -> Result<HeaderName, Refusal> {
    HeaderName::try_from(name).map_err(|_| at.refuse("that cannot be the name of a header"))
}

fn header(at: &Section, name: &str) -> Result<Header, Refusals> {
    check_name(at, name)?;
    match at.read::<String>() {
        Ok(text) if !sounds_secret(name) => match HeaderValue::try_from(&text) {
            Ok(_) => Ok(Header::Plain(text)),
            Err(_) => Err(at.refuse("it has a character that a header cannot hold").into()),
        },
        _ => Ok(Header::Secret(at.secret(&at.read()?))),
    }
}
