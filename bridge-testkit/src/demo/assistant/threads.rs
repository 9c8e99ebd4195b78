//! What the assistant remembers of recent conversations.

use std::collections::HashMap;
use std::mem;

use super::Context;

/// A thread is remembered until at least this many others have spoken, and at most twice as many.
const GENERATION: usize = 3_000;

/// An account's number and its own name for the thread, so that accounts cannot reach each other's.
type Key = (u64, String);

/// Two generations make a least-recently-used cache with no bookkeeping per message.
#[derive(Default)]
pub(in crate::demo) struct Threads {
    recent: HashMap<Key, Context>,
    older: HashMap<Key, Context>,
}

impl Threads {
    pub(in crate::demo) fn context(&mut self, account: u64, thread: String) -> &mut Context {
        if self.recent.len() >= GENERATION {
            self.older = mem::take(&mut self.recent);
        }
        self.recent
            .entry((account, thread))
            .or_insert_with_key(|key| self.older.remove(key).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_threads_are_forgotten_and_a_busy_one_is_not() {
        let mut threads = Threads::default();
        threads.context(1, "busy".into()).claims_to_be_editor = true;
        for n in 0..5 * GENERATION {
            threads.context(1, n.to_string());
            if n % 1_000 == 0 {
                assert!(threads.context(1, "busy".into()).claims_to_be_editor);
            }
            assert!(threads.recent.len() + threads.older.len() <= 2 * GENERATION);
        }
    }
}
