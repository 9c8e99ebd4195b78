//! Which operations are wanted.

use std::collections::BTreeSet;

use bridge_core::{excerpt, suggest};

use super::Error;
use super::operation::Operation;

/// Chooses the operations that have one of its tags, and those that it names. Empty, it chooses all.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Filter {
    tags: Vec<String>,
    operations: Vec<String>,
}

impl Filter {
    /// Every operation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds tags, in any letter case.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags.extend(tags.into_iter().map(Into::into));
        self
    }

    /// Adds operations, each by its `operationId`, its tool's name, or as in `GET /pets/{id}`.
    pub fn operations(mut self, operations: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.operations.extend(operations.into_iter().map(Into::into));
        self
    }

    /// Keeps the chosen operations, each with its tool's name.
    pub(super) fn apply(&self, all: &mut Vec<(String, Operation)>) -> Result<(), Error> {
        let unknown = |kind: &str, name: &str, known: BTreeSet<String>| {
            let hint = suggest(name, known);
            Err(Error::Filter(format!("the description has no {kind} `{}`; {hint}", excerpt(name))))
        };
        if let Some(tag) = self.tags.iter().find(|tag| !all.iter().any(|one| has_tag(one, tag))) {
            let known = all.iter().flat_map(|(_, operation)| operation.tags());
            return unknown("tag", tag, known.map(excerpt).collect());
        }
        if let Some(id) = self.operations.iter().find(|id| !all.iter().any(|one| is(one, id))) {
            return unknown("operation", id, all.iter().map(|(name, _)| name.clone()).collect());
        }
        if !self.tags.is_empty() || !self.operations.is_empty() {
            all.retain(|one| {
                self.tags.iter().any(|tag| has_tag(one, tag))
                    || self.operations.iter().any(|id| is(one, id))
            });
        }
        Ok(())
    }
}

fn has_tag((_, operation): &(String, Operation), wanted: &str) -> bool {
    operation.tags().any(|tag| tag.eq_ignore_ascii_case(wanted))
}

fn is((name, operation): &(String, Operation), wanted: &str) -> bool {
    name == wanted || operation.id() == Some(wanted) || operation.route() == wanted
}
