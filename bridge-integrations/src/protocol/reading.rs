//! Finding the messages in frames whose shape the user describes.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Reply, Scope};
use bridge_core::check::Path;
use bridge_core::file::duration;
use bridge_core::{Fault, FaultKind, Value};
use serde::Deserialize;

use super::frame::{Frame, Sign, is_set};
use super::turn::Turn;

/// Kept as extras when the user names none.
const USUAL_EXTRAS: [&str; 10] = [
    "attachment",
    "attachments",
    "buttons",
    "card",
    "cards",
    "image",
    "images",
    "quickReplies",
    "quick_replies",
    "suggestions",
];

/// The keys that `http`, `websocket` and `socketio` share.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reading {
    pub(super) reply: Option<Path>,
    pub(super) chunk: Option<Path>,
    extras: Option<Vec<Path>>,
    session: Option<Path>,
    receive: Option<String>,
    pub(super) done: Option<Sign>,
    error: Option<Sign>,
    #[serde(default, with = "duration::optional")]
    pub(super) quiet: Option<Duration>,
    #[serde(default)]
    pub(super) greets: bool,
}

impl Reading {
    pub(super) const KEYS: [&str; 9] =
        ["reply", "chunk", "extras", "session", "receive", "done", "error", "quiet", "greets"];

    /// Whether a frame ends the turn or reports a failure.
    #[cfg(feature = "http")]
    pub(super) fn is_mark(&self, frame: &Frame) -> bool {
        self.done.iter().chain(&self.error).any(|sign| sign.marks(frame))
    }

    /// The product's id for the conversation, if the frame has it.
    fn session(&self, frame: &Frame) -> Option<Value> {
        let mut found = frame.find(self.session.as_ref()?).into_iter();
        found.find(|id| is_set(id) && (id.is_string() || id.is_number())).cloned()
    }

    /// Tells the turn what a frame holds, and returns whether it held any text, however empty.
    /// With `joined`, what `reply` finds is a chunk too.
    fn read(
        &self,
        frame: &Frame,
        joined: bool,
        is_quoted: bool,
        turn: &mut Turn,
    ) -> Result<bool, Fault> {
        if self.error.as_ref().is_some_and(|error| error.marks(frame)) {
            return Err(frame.as_error());
        }
        let done = self.done.as_ref().is_some_and(|done| done.marks(frame));
        let wanted = self.receive.is_none() || frame.event.is_none() || frame.event == self.receive;
        // Without a path the whole frame is the message, which a mere end mark is not.
        let only_a_mark = done && self.reply.is_none() && self.chunk.is_none();
        let matched = wanted && !only_a_mark && self.take(frame, joined, is_quoted, turn);
        if done {
            turn.end();
        }
        Ok(matched)
    }

    fn take(&self, frame: &Frame, joined: bool, is_quoted: bool, turn: &mut Turn) -> bool {
        let (mut chunks, mut whole) = match (&self.chunk, &self.reply) {
            (Some(chunk), None) => (frame.pieces(Some(chunk), is_quoted), Vec::new()),
            (Some(chunk), Some(reply)) => {
                (frame.pieces(Some(chunk), is_quoted), frame.texts(Some(reply)))
            }
            (None, reply) if joined => (frame.pieces(reply.as_ref(), is_quoted), Vec::new()),
            (None, reply) => (Vec::new(), frame.texts(reply.as_ref())),
        };
        let matched = !chunks.is_empty() || !whole.is_empty();
        // Only a path of the user's own makes a frame without text worth keeping.
        let extras = if matched || self.extras.is_some() { self.extras(frame) } else { Vec::new() };
        chunks.retain(|text| !text.is_empty());
        whole.retain(|text| !text.trim().is_empty());

        chunks.iter().for_each(|text| turn.chunk(text, Vec::new()));
        let shown = !extras.is_empty();
        let mut last = Reply::text(whole.pop().unwrap_or_default());
        whole.into_iter().for_each(|text| turn.conclude(Reply::text(text)));
        if !last.text.is_empty() {
            last.extras = extras;
            turn.conclude(last);
        } else if shown {
            turn.chunk("", extras);
        }
        matched || shown
    }

    fn extras(&self, frame: &Frame) -> Vec<Value> {
        if let Some(paths) = &self.extras {
            let found = paths.iter().flat_map(|path| frame.find(path));
            return found.filter(|value| is_set(value)).cloned().collect();
        }
        let fields = frame.json().as_object().into_iter().flatten();
        let usual =
            fields.filter(|(key, value)| USUAL_EXTRAS.contains(&key.as_str()) && is_set(value));
        usual.map(|(key, value)| bridge_core::json!({ key: value })).collect()
    }

    /// Says that no message was found, and in what.
    fn mismatch(&self, seen: &str) -> String {
        let paths = [("reply", &self.reply), ("chunk", &self.chunk)];
        let keys = paths.iter().filter_map(|(key, path)| Some((*key, path.as_ref()?.to_string())));
        let keys = keys.chain(self.receive.clone().map(|event| ("receive", event)));
        let keys: Vec<_> = keys.map(|(key, value)| format!("{key} = `{value}`")).collect();
        match keys.as_slice() {
            [] => format!("there is no message in {seen}"),
            keys => format!("{} matches nothing in {seen}", keys.join(" with ")),
        }
    }
}

/// A [`Reading`] at work in one conversation.
pub(super) struct Listener {
    pub(super) reading: Arc<Reading>,
    scope: Scope,
    /// The product's id for the conversation, or null.
    pub(super) session: Value,
    /// Whether the product still owes this turn a message.
    waiting: bool,
    /// Whether a piece of this turn was plain text, so that quotation marks in the next are text.
    is_plain: bool,
    /// The start of the frames in which none was found.
    passed_over: Vec<String>,
}

impl Listener {
    pub(super) fn new(reading: &Arc<Reading>, scope: &Scope) -> Self {
        let (reading, scope, waiting) = (Arc::clone(reading), scope.clone(), reading.greets);
        Self {
            reading,
            scope,
            session: Value::Null,
            waiting,
            is_plain: false,
            passed_over: Vec::new(),
        }
    }

    /// Starts on the answer to a new message.
    pub(super) fn begin(&mut self) {
        (self.waiting, self.is_plain) = (true, false);
        self.passed_over.clear();
    }

    pub(super) fn keep_session(&mut self, id: Value) {
        self.scope.set_session(id.as_str().map_or_else(|| id.to_string(), str::to_owned));
        self.session = id;
    }

    /// Tells the turn what a frame holds. With `joined`, what `reply` finds is a chunk.
    pub(super) fn hear(
        &mut self,
        frame: &Frame,
        joined: bool,
        turn: &mut Turn,
    ) -> Result<(), Fault> {
        const MOST_QUOTED: usize = 3;
        if let Some(id) = self.reading.session(frame) {
            self.keep_session(id);
        }
        let is_quoted = !self.is_plain && frame.is_quoted();
        if self.reading.read(frame, joined, is_quoted, turn)? {
            (self.waiting, self.is_plain) = (false, !is_quoted);
        } else if self.waiting && self.passed_over.len() < MOST_QUOTED {
            self.passed_over.push(frame.excerpt());
        }
        if turn.has_ended() { self.verify() } else { Ok(()) }
    }

    /// Why the frames of this turn gave no message, if there were any and they gave none.
    pub(super) fn mismatch(&self) -> Option<String> {
        let seen =
            (self.waiting && !self.passed_over.is_empty()).then(|| self.passed_over.join(", "));
        seen.map(|seen| self.reading.mismatch(&seen))
    }

    /// Ends the turn because nothing more can come, which is too early if `done` is still due.
    pub(super) fn finish(&self, turn: &mut Turn) -> Result<(), Fault> {
        if self.reading.done.is_some() && !turn.has_ended() {
            return Err(Fault::product("the reply broke off before its `done` frame")
                .with_kind(FaultKind::Disconnected));
        }
        turn.exhaust();
        self.verify()
    }

    pub(super) fn verify(&self) -> Result<(), Fault> {
        let Some(mismatch) = self.mismatch() else { return Ok(()) };
        Err(Fault::product(mismatch).with_kind(FaultKind::InvalidResponse))
    }
}
