//! The limit on open files.

/// Raises the limit on open files as far as the system allows, and says how many runs fit in it.
pub fn room_for_runs() -> usize {
    // One connection to the product and one to the model, beside the process's own files.
    const PER_RUN: u64 = 2;
    const OWN: u64 = 40;
    let limit = rlimit::increase_nofile_limit(1 << 20).unwrap_or(1024);
    usize::try_from(limit.saturating_sub(OWN) / PER_RUN).unwrap_or(usize::MAX).max(1)
}
