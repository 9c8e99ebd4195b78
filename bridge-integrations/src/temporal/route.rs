//! A fleet's task queues, and how long it waits.

use std::time::Duration;

use bridge_core::fleet::Needs;
use serde::{Deserialize, Serialize};

/// The queue that has the fleet's name carries the workflows, and every worker serves it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(super) fleet: String,
    /// A worker that is silent for this long is lost.
    pub(super) heartbeat: Duration,
    /// How long a run waits for a worker that fits to join.
    pub(super) patience: Duration,
}

impl Route {
    pub(super) fn episodes(&self, needs: &Needs) -> String {
        self.queue("episodes", needs)
    }

    /// The same workers serve it with slots of their own, so that it never waits behind an episode.
    pub(super) fn chores(&self, needs: &Needs) -> String {
        self.queue("chores", needs)
    }

    fn queue(&self, kind: &str, Needs { project, reach, device, .. }: &Needs) -> String {
        let needs = reach.iter().chain(device).map(|need| format!("+{}", need.to_lowercase()));
        format!("{}/{kind}/{project}{}", self.fleet, String::from_iter(needs))
    }
}
