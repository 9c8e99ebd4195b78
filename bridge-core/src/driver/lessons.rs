//! What the runs of one bridge have found out for each other: outages, and what control runs showed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::base::{Handle, lock};

/// The product may have changed since, so after so long a control run is made anew.
const CONTROL_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Lessons {
    /// When each address was last found down, and what its health check said.
    down: Mutex<HashMap<String, (Timestamp, String)>>,
    /// By job, and then by finding.
    controls: Mutex<HashMap<String, HashMap<String, Slot>>>,
}

struct Slot {
    since: Instant,
    control: Arc<OnceCell<Control>>,
}

/// What a run without the slips showed.
#[derive(Clone, Copy)]
pub(crate) struct Control {
    pub(crate) run: Handle,
    pub(crate) passed: bool,
}

impl Lessons {
    pub(crate) fn found_down(&self, address: &str, at: Timestamp, detail: String) {
        lock(&self.down).insert(address.to_owned(), (at, detail));
    }

    /// What the health check said, if any run has found the product down since then.
    pub(crate) fn down_since(&self, address: &str, since: Timestamp) -> Option<String> {
        let (at, detail) = lock(&self.down).get(address)?.clone();
        (at >= since).then_some(detail)
    }

    /// The place for a finding's one control run.
    pub(crate) fn control(&self, job: &str, finding: &str) -> Arc<OnceCell<Control>> {
        let mut controls = lock(&self.controls);
        let slots = controls.entry(job.to_owned()).or_default();
        slots.retain(|_, slot| slot.since.elapsed() < CONTROL_LIFETIME);
        let new = || Slot { since: Instant::now(), control: Arc::default() };
        Arc::clone(&slots.entry(finding.to_owned()).or_insert_with(new).control)
    }

    /// Forgets the control runs that a later run of their job contradicts.
    pub(crate) fn contradict(&self, job: impl FnOnce() -> String, passed: bool) {
        let mut controls = lock(&self.controls);
        if !controls.is_empty()
            && let Some(slots) = controls.get_mut(&job())
        {
            slots.retain(|_, slot| {
                slot.control.get().is_none_or(|control| control.passed == passed)
            });
        }
    }
}
