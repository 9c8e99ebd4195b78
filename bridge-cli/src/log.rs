//! Standard error for code that must not wait for its reader, such as a run, a sweep or a drain.
//! A thread writes the lines. While the stream is blocked, those that overflow its queue are dropped.

use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use crate::output;

const QUEUED_LINES: usize = 4096;
const FLUSH_WITHIN: Duration = Duration::from_secs(2);

enum Entry {
    Line(String),
    /// Answered once the lines before it are written.
    Flush(SyncSender<()>),
}

static QUEUE: OnceLock<SyncSender<Entry>> = OnceLock::new();

fn start() -> SyncSender<Entry> {
    let (queue, entries) = sync_channel(QUEUED_LINES);
    std::thread::spawn(move || {
        for entry in entries {
            match entry {
                Entry::Line(line) => output::tell(line),
                Entry::Flush(done) => _ = done.send(()),
            }
        }
    });
    queue
}

pub(crate) fn tell(line: impl Display) {
    _ = QUEUE.get_or_init(start).try_send(Entry::Line(line.to_string()));
}

pub(crate) fn warn(line: impl Display) {
    tell(output::warning(line));
}

/// Waits briefly for the queued lines to be written. Call it before the process exits.
pub(crate) fn flush() {
    let (done, written) = sync_channel(1);
    if QUEUE.get().is_some_and(|queue| queue.try_send(Entry::Flush(done)).is_ok()) {
        _ = written.recv_timeout(FLUSH_WITHIN);
    }
}
