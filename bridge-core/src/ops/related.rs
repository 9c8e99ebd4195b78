//! Runs that make sense only together: a scenario and its parts, a finding and its witness.

use std::collections::{HashMap, HashSet};

use crate::base::Handle;
use crate::data::Summary;

#[derive(Default)]
pub(super) struct Relations(HashMap<Handle, Vec<Handle>>);

impl Relations {
    pub(super) fn add(&mut self, run: &Summary) {
        for other in run.findings().filter_map(|seen| seen.witness).chain(run.part_of) {
            self.0.entry(run.handle).or_default().push(other);
            self.0.entry(other).or_default().push(run.handle);
        }
    }

    /// These runs, and all that belong with them.
    pub(super) fn extend(&self, mut runs: Vec<Handle>) -> HashSet<Handle> {
        let mut all = HashSet::new();
        while let Some(run) = runs.pop() {
            if all.insert(run) {
                runs.extend(self.0.get(&run).into_iter().flatten());
            }
        }
        all
    }
}
