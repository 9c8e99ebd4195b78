//! The credentials of all the runs of one bridge. A product may show one run another's.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use super::Index;
use crate::base::Secret;

/// So many credentials are still known after their runs, since an answer may have been under way.
const RECENT: usize = 1024;
/// A shorter one could be an ordinary word in another run's text.
const SHORTEST: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct SharedSecrets(RwLock<Known>);

#[derive(Debug, Default)]
struct Known {
    index: Index,
    recent: VecDeque<Secret>,
}

/// Keeps one secret among the shared ones.
pub(crate) struct SharedSecret(Arc<SharedSecrets>, Secret);

impl SharedSecrets {
    pub(super) fn insert(self: &Arc<Self>, secret: &Secret) -> Option<SharedSecret> {
        if secret.expose().len() < SHORTEST {
            return None;
        }
        self.0.write().unwrap_or_else(PoisonError::into_inner).index.insert(secret);
        Some(SharedSecret(Arc::clone(self), secret.clone()))
    }

    pub(super) fn find(&self, text: &str, spans: &mut Vec<Range<usize>>) {
        self.0.read().unwrap_or_else(PoisonError::into_inner).index.find(text, spans);
    }
}

impl Drop for SharedSecret {
    fn drop(&mut self) {
        let mut known = self.0.0.write().unwrap_or_else(PoisonError::into_inner);
        known.recent.push_back(self.1.clone());
        if known.recent.len() > RECENT
            && let Some(oldest) = known.recent.pop_front()
        {
            known.index.remove(&oldest);
        }
    }
}
