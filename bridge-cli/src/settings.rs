//! The settings of a deployment, from a file and the environment. The environment wins.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use bridge_core::file::{Section, duration};
use bridge_core::{Refusal, Refusals, Secret, SecretRef, SecretSource, Value, suggest};

#[derive(Debug, Default)]
#[cfg_attr(
    not(all(feature = "adapters", feature = "service")),
    expect(dead_code, reason = "one file suits every build")
)]
pub(crate) struct Settings {
    pub(crate) listen: Option<SocketAddr>,
    pub(crate) secret_token: Option<Secret>,
    pub(crate) projects: Vec<PathBuf>,
    pub(crate) queue: Option<usize>,
    pub(crate) parallelism: Option<usize>,
    pub(crate) roster: Option<bool>,
    pub(crate) sweep_every: Option<Duration>,
    pub(crate) drain: Option<Duration>,
    pub(crate) engine_url: Option<String>,
    pub(crate) device_uris: Vec<String>,
    pub(crate) device_account: Option<(Secret, Secret)>,
    pub(crate) video: Option<bool>,
    pub(crate) storage_url: Option<String>,
    pub(crate) storage_prefix: Option<String>,
    pub(crate) mongodb_url: Option<Secret>,
    pub(crate) mongodb_liveness: Option<Duration>,
    pub(crate) index_url: Option<String>,
    pub(crate) index_name: Option<String>,
    pub(crate) index_authorization: Option<Secret>,
    pub(crate) index_ca: Option<Secret>,
    pub(crate) temporal: Temporal,
}

#[derive(Debug, Clone, Default)]
#[cfg_attr(not(feature = "temporal"), expect(dead_code, reason = "one file suits every build"))]
pub(crate) struct Temporal {
    pub(crate) url: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) fleet: Option<String>,
    pub(crate) heartbeat: Option<Duration>,
    pub(crate) patience: Option<Duration>,
    pub(crate) api_key: Option<Secret>,
    pub(crate) ca: Option<Secret>,
    pub(crate) certificate: Option<Secret>,
    pub(crate) key: Option<Secret>,
}

impl Settings {
    pub(crate) fn read(file: Option<&Path>) -> Result<Self, Refusals> {
        let file = file.map_or_else(|| Section::parse("", ""), Section::load)?;
        file.check_format(1)?;
        let mut keys =
            Keys { file, known: BTreeSet::from(["format"]), refusals: Refusals::default() };
        let settings = Self {
            listen: keys.parsed("listen"),
            secret_token: keys.secret("secret_token"),
            projects: keys.list("projects").iter().map(|path| keys.file.resolve(path)).collect(),
            queue: keys.parsed("queue"),
            parallelism: keys.parsed("parallelism"),
            roster: keys.parsed("roster"),
            sweep_every: keys.with("sweep_every", duration::parse),
            drain: keys.with("drain", duration::parse),
            engine_url: keys.parsed("engine_url"),
            device_uris: keys.list("device_uris"),
            device_account: keys.secret("device_user").zip(keys.secret("device_secret")),
            video: keys.parsed("video_recording_enabled"),
            storage_url: keys.parsed("storage.url"),
            storage_prefix: keys.parsed("storage.prefix"),
            mongodb_url: keys.url_or_secret("mongodb.url"),
            mongodb_liveness: keys.with("mongodb.liveness", duration::parse),
            index_url: keys.parsed("elasticsearch.url"),
            index_name: keys.parsed("elasticsearch.index"),
            index_authorization: keys.secret("elasticsearch.authorization"),
            index_ca: keys.secret("elasticsearch.ca"),
            temporal: Temporal {
                url: keys.parsed("temporal.url"),
                namespace: keys.parsed("temporal.namespace"),
                fleet: keys.parsed("temporal.fleet"),
                heartbeat: keys.with("temporal.heartbeat", duration::parse),
                patience: keys.with("temporal.patience", duration::parse),
                api_key: keys.secret("temporal.api_key"),
                ca: keys.secret("temporal.ca"),
                certificate: keys.secret("temporal.certificate"),
                key: keys.secret("temporal.key"),
            },
        };
        keys.refuse_unknown();
        keys.refusals.into_result(settings)
    }
}

struct Keys {
    file: Section,
    known: BTreeSet<&'static str>,
    refusals: Refusals,
}

impl Keys {
    /// The key in the file, and its variable's name and value. A blank variable is not set.
    fn find(&mut self, key: &'static str) -> (Section, String, Option<String>) {
        self.known.insert(key);
        let variable = format!("BRIDGE_{}", key.replace('.', "_").to_uppercase());
        let value = std::env::var(&variable)
            .ok()
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty());
        (key.split('.').fold(self.file.clone(), |table, name| table.at(name)), variable, value)
    }

    fn with<T, E: std::fmt::Display>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Option<T> {
        let (at, variable, value) = self.find(key);
        if let Some(text) = value {
            return self
                .refusals
                .keep(parse(&text).map_err(|why| Refusal::new(format!("{variable}: {why}"))));
        }
        let written = self.refusals.keep(at.optional::<Value>())??;
        let text = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
        self.refusals.keep(parse(&text).map_err(|why| at.refuse(why)))
    }

    fn parsed<T: FromStr<Err: std::fmt::Display>>(&mut self, key: &'static str) -> Option<T> {
        self.with(key, str::parse)
    }

    /// In a variable, its items are separated by commas.
    fn list(&mut self, key: &'static str) -> Vec<String> {
        match self.find(key) {
            (_, _, Some(text)) => text.split(',').map(|item| item.trim().to_owned()).collect(),
            (at, ..) => self.refusals.keep(at.optional()).flatten().unwrap_or_default(),
        }
    }

    /// One that is referred to and blank counts as not set.
    fn secret(&mut self, key: &'static str) -> Option<Secret> {
        let (at, _, value) = self.find(key);
        let written = self
            .refusals
            .keep(at.optional::<SecretSource>())
            .flatten()
            .map(|source| at.secret(&source));
        value.map(Secret::new).or_else(|| written.as_ref().map(SecretRef::get)?.ok().cloned())
    }

    /// A URL may be written out unless it holds an account. One that is referred to must be there.
    fn url_or_secret(&mut self, key: &'static str) -> Option<Secret> {
        let (at, _, value) = self.find(key);
        if let Some(url) =
            value.or_else(|| at.read::<String>().ok().filter(|url| !url.contains('@')))
        {
            return Some(Secret::new(url));
        }
        let reference = at.secret(&self.refusals.keep(at.optional())??);
        self.refusals.keep(reference.get().cloned().map_err(|fault| at.refuse(fault)))
    }

    fn refuse_unknown(&mut self) {
        for name in self.file.keys().into_iter().filter(|name| !self.known.contains(name.as_str()))
        {
            let table = self.file.at(&name);
            let inner =
                table.keys().into_iter().map(|key| (format!("{name}.{key}"), table.at(&key)));
            let is_table = self.known.iter().any(|known| known.starts_with(&format!("{name}.")));
            let keys: Vec<_> =
                if is_table { inner.collect() } else { vec![(name.clone(), table.clone())] };
            for (key, at) in keys.into_iter().filter(|(key, _)| !self.known.contains(key.as_str()))
            {
                self.refusals
                    .push(at.refuse(format!("unknown key; {}", suggest(&key, &self.known))));
            }
        }
    }
}
