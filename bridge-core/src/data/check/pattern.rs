//! A check's regular expression, compiled once for all the runs of its plan.

use std::fmt;
use std::sync::{Arc, Mutex};

use regex::Regex;

use crate::base::{excerpt, lock};

/// The last expression that a check or one of its clones compiled. It is no part of the check's value.
#[derive(Clone, Default)]
pub(super) struct Pattern(Arc<Mutex<Option<Arc<Regex>>>>);

impl Pattern {
    pub(super) fn compile(&self, text: &str) -> Result<Arc<Regex>, String> {
        if let Some(known) = lock(&self.0).clone().filter(|known| known.as_str() == text) {
            return Ok(known);
        }
        let compiled = Regex::new(text).map(Arc::new).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{}` is not a regular expression: {cause}", excerpt(text))
        })?;
        Ok(Arc::clone(lock(&self.0).insert(compiled)))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
