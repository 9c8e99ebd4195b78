//! The limit on open files.

use bridge_core::Plan;

use crate::MOST_IDLE_CONNECTIONS;

/// The process's own files.
const OWN: u64 = 40;
/// A run talks to the product and to a model.
const ORIGINS: usize = 2;

/// Raises the limit on open files as far as the system allows, and says how many runs fit in it.
pub fn room_for_runs() -> usize {
    (free_files() / ORIGINS).max(1)
}

/// As [`room_for_runs`], for runs of these plans only. That is more, if none of them
/// [stays connected](Plan::stays_connected): a run then has one connection at a time.
pub fn room_for_runs_of(plans: &[Plan]) -> usize {
    let beside_the_idle = free_files().saturating_sub(ORIGINS * MOST_IDLE_CONNECTIONS);
    match plans.iter().any(Plan::stays_connected) {
        true => room_for_runs(),
        false => room_for_runs().max(beside_the_idle),
    }
}

fn free_files() -> usize {
    let limit = rlimit::increase_nofile_limit(1 << 20).unwrap_or(1024);
    usize::try_from(limit.saturating_sub(OWN)).unwrap_or(usize::MAX)
}
