//! Reading the shapes that every section has.

use std::collections::BTreeMap;

use bridge_core::Refusals;
use bridge_core::file::Section;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::request::{Placeholders, Request};

/// Keys for a request that has no others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bare {}

/// A request, and the keys beside it that say what to make of its answer.
pub(crate) struct Step<K = Bare> {
    pub(crate) request: Request,
    pub(crate) keys: K,
}

impl<K: DeserializeOwned> Step<K> {
    pub(crate) fn read(
        table: &Section,
        known: &Placeholders,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        if !table.exists() {
            refusals
                .push(table.refuse("it is missing; give a request such as { get = \"/path\" }"));
            return None;
        }
        refusals.keep(table.read::<BTreeMap<String, IgnoredAny>>())?;
        let request = refusals.keep(Request::read(table, known));
        let keys = table.without(Request::keys()).read_partial(refusals);
        Some(Self { request: request?, keys: keys? })
    }

    /// Reads it if it exists.
    pub(crate) fn optional(
        table: &Section,
        known: &Placeholders,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        table.exists().then(|| Self::read(table, known, refusals)).flatten()
    }
}

/// The entries of a table of named things, in the file's order.
pub(crate) fn entries(table: &Section, refusals: &mut Refusals) -> Vec<(String, Section)> {
    table.read_partial::<BTreeMap<String, IgnoredAny>>(refusals);
    table.keys().into_iter().map(|name| (name.clone(), table.at(&name))).collect()
}

/// Those entries that have a key.
#[cfg(any(feature = "mcp", feature = "sql-postgres", feature = "sql-sqlite"))]
pub(crate) fn entries_with(table: &Section, key: &str) -> impl Iterator<Item = (String, Section)> {
    let entries = table.keys().into_iter().map(|name| (name.clone(), table.at(&name)));
    entries.filter(|(_, at)| at.at(key).exists())
}

pub(crate) fn no_keys_but(table: &Section, keys: &[&str], refusals: &mut Refusals) {
    // Serde would take an array for a struct.
    if refusals.keep(table.read::<BTreeMap<String, IgnoredAny>>()).is_some() {
        table.without(keys.iter().copied()).read_partial::<Bare>(refusals);
    }
}
