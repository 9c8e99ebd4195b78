//! The search index, which follows the notes a moment later.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::note::Note;

const LAG: Duration = Duration::from_millis(300);

/// A note as it was when it was last indexed.
#[derive(Serialize)]
pub(super) struct Hit {
    pub id: u64,
    pub title: String,
    pub body: String,
    /// The title, body and tags in lower case.
    #[serde(skip)]
    pub text: String,
}

#[derive(Default)]
pub(super) struct Index {
    hits: BTreeMap<u64, Hit>,
    /// The notes that have changed, and when each is due.
    pending: VecDeque<(Instant, u64)>,
}

impl Index {
    pub(super) fn schedule(&mut self, note: u64) {
        self.pending.push_back((Instant::now() + LAG, note));
    }

    pub(super) fn catch_up(&mut self, notes: &BTreeMap<u64, Note>) {
        let now = Instant::now();
        while let Some((_, id)) = self.pending.pop_front_if(|(due, _)| *due <= now) {
            let Some(Note { content, trashed: false, .. }) = notes.get(&id) else {
                self.hits.remove(&id);
                continue;
            };
            let (title, body) = (content.title.clone(), content.body.clone());
            let text = format!("{title}\n{body}\n{}", content.tags.join("\n")).to_lowercase();
            self.hits.insert(id, Hit { id, title, body, text });
        }
    }

    pub(super) fn newest_first(&self) -> impl Iterator<Item = &Hit> {
        self.hits.values().rev()
    }
}
