//! The cookies of one conversation, which never leaves its origin.

use std::collections::BTreeMap;

use crate::client::Call;
use crate::client::header::{COOKIE, HeaderMap, SET_COOKIE};

/// What browsers must keep for one site.
const MOST_COOKIES: usize = 50;
const LONGEST_COOKIE: usize = 4096;

#[derive(Default)]
pub(super) struct Cookies(BTreeMap<String, String>);

impl Cookies {
    /// Starts with those that a project's headers set.
    pub(super) fn given(headers: &HeaderMap) -> Self {
        let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
        let pairs =
            lines.flat_map(|line| line.split(';')).filter_map(|one| one.trim().split_once('='));
        Self(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// Keeps those that a response sets. An empty one is removed.
    pub(super) fn keep(&mut self, headers: &HeaderMap) {
        let lines = headers.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
        let pairs = lines.filter_map(|line| line.split(';').next());
        for pair in pairs.filter(|pair| pair.len() <= LONGEST_COOKIE) {
            let Some((name, value)) = pair.trim().split_once('=') else { continue };
            self.0.remove(name);
            if !value.is_empty() && self.0.len() < MOST_COOKIES {
                self.0.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(super) fn add_to(&self, call: Call) -> Call {
        let pairs: Vec<_> = self.iter().map(|(name, value)| format!("{name}={value}")).collect();
        if pairs.is_empty() { call } else { call.header(COOKIE, pairs.join("; ")) }
    }
}
