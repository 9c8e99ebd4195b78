//! The product's side of a call, as a person would hear it: in real time.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::base::{Ceiling, Fault, lock};
use crate::data::{Audio, Reply, ToolCall};
use crate::ports::{Film, Scope, Side};

/// Speech is told from silence in pieces of this length.
const WINDOW: Duration = Duration::from_millis(20);
/// So much of what follows the last loud piece is kept, since words end softly.
const TAIL: Duration = Duration::from_millis(200);
/// A pause is kept up to this length, so that silence costs no memory.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A shorter pause is one between words.
const STOPPED: Duration = Duration::from_millis(400);
const LONGEST_SPEECH: Duration = Duration::from_secs(300);

/// Takes in what the product sends, as it arrives. Cheap to clone.
///
/// Whatever reads the connection tells the ear, and a [`Call`](super::Call) makes turns of that.
#[derive(Clone)]
pub struct Ear(Arc<Shared>);

struct Shared {
    turn: Mutex<Turn>,
    changed: Notify,
    film: Option<Arc<dyn Film>>,
}

/// What has come since the last turn was taken.
#[derive(Default)]
pub(super) struct Turn {
    text: String,
    extras: Vec<Value>,
    calls: Vec<ToolCall>,
    size: usize,
    /// An empty piece at the rate of `pcm`.
    format: Option<Audio>,
    pcm: Vec<u8>,
    /// The length of `pcm` at the end of its last loud piece.
    voiced: usize,
    pub(super) first_part: Option<Instant>,
    pub(super) last_text: Option<Instant>,
    /// When its speech began, and when what has come of it will have been played.
    pub(super) speech: Option<(Instant, Instant)>,
    /// The silent sound since then.
    pub(super) silence: Duration,
    pub(super) done: Option<Instant>,
    /// When the actor cut in, and when the product paused after that.
    pub(super) cut_in: Option<(Instant, Option<Instant>)>,
    pub(super) fault: Option<Fault>,
}

impl Ear {
    /// An ear for one run.
    pub fn new(scope: &Scope) -> Self {
        Self(Arc::new(Shared {
            turn: Mutex::default(),
            changed: Notify::new(),
            film: scope.film(),
        }))
    }

    /// The product wrote a message.
    pub fn text(&self, text: &str) {
        self.add(text.len(), |turn| {
            turn.text.extend((!turn.text.is_empty()).then_some('\n'));
            turn.text += text;
            turn.last_text = Some(Instant::now());
        });
    }

    /// The product showed something beside its words.
    pub fn extra(&self, extra: Value) {
        self.add(extra.to_string().len(), |turn| {
            turn.extras.push(extra);
            turn.last_text = Some(Instant::now());
        });
    }

    /// The product called one of its own tools.
    pub fn call(&self, call: ToolCall) {
        self.add(call.to_string().len(), |turn| {
            turn.calls.push(call);
            turn.last_text = Some(Instant::now());
        });
    }

    /// The product sent sound, which may be silent, and may come faster than it plays.
    pub fn audio(&self, audio: &Audio) {
        let start = self.change(|turn| {
            let start = turn.playhead();
            let windows = turn.fault.is_none().then(|| audio.chunks(WINDOW)).into_iter().flatten();
            let loud = windows.filter(|window| turn.hear(window)).count();
            (loud > 0).then_some(start)
        });
        if let (Some(film), Some(start)) = (&self.0.film, start) {
            film.play(Side::Product, audio.clone(), start);
        }
    }

    /// The product says that its turn is complete.
    pub fn done(&self) {
        self.change(|turn| turn.done = Some(Instant::now()));
    }

    /// The product takes back the sound that has not been played yet.
    pub fn clear(&self) {
        self.change(|turn| {
            let (Some((_, end)), Some(format)) = (&mut turn.speech, &turn.format) else { return };
            let unplayed = end.saturating_duration_since(Instant::now());
            turn.voiced = turn.voiced.saturating_sub(format.bytes_in(unplayed));
            turn.pcm.truncate(turn.voiced);
            (*end, turn.silence) = (*end - unplayed, Duration::ZERO);
        });
    }

    /// Nothing more will come. What came before is still heard.
    pub fn fail(&self, fault: Fault) {
        self.change(|turn| turn.fault = turn.fault.take().or(Some(fault)));
    }

    pub(super) fn turn(&self) -> MutexGuard<'_, Turn> {
        lock(&self.0.turn)
    }

    pub(super) async fn changed(&self) {
        self.0.changed.notified().await;
    }

    pub(super) fn film(&self) -> Option<&dyn Film> {
        self.0.film.as_deref()
    }

    fn add(&self, size: usize, add: impl FnOnce(&mut Turn)) {
        self.change(|turn| {
            turn.size += size + 16;
            turn.first_part.get_or_insert_with(Instant::now);
            if turn.size <= Ceiling::REPLY.get() {
                return add(turn);
            }
            turn.fault =
                Some(Fault::product(format!("its turn did not end within {}", Ceiling::REPLY)));
        });
    }

    fn change<T>(&self, change: impl FnOnce(&mut Turn) -> T) -> T {
        let result = change(&mut self.turn());
        self.0.changed.notify_one();
        result
    }
}

impl Turn {
    /// When the next sound would be played.
    fn playhead(&self) -> Instant {
        let now = Instant::now();
        self.speech.map_or(now, |(_, end)| now.max(end + self.silence.min(LONGEST_PAUSE)))
    }

    /// Says whether the piece is loud.
    fn hear(&mut self, window: &Audio) -> bool {
        if !window.is_voiced() {
            if self.speech.is_some() {
                self.silence += window.duration();
                self.pcm.extend(window.pcm().iter().filter(|_| self.silence <= LONGEST_PAUSE));
            }
            return false;
        }
        let (start, rate) = (self.playhead(), window.rate());
        let format = self.format.get_or_insert_with(|| window.silence(Duration::ZERO));
        let problem = if format.rate() != rate {
            format!("its audio changed from {} to {rate} Hz within a turn", format.rate())
        } else if self.pcm.len() > format.bytes_in(LONGEST_SPEECH) {
            "its turn had not ended after five minutes of speech".to_owned()
        } else {
            let (first, last) = self.speech.unwrap_or((start, start));
            if let Some((at, paused @ None)) = &mut self.cut_in
                && start >= *at
                && start - last >= STOPPED
            {
                *paused = Some(last);
            }
            self.first_part.get_or_insert(start);
            (self.speech, self.silence) =
                (Some((first, start + window.duration())), Duration::ZERO);
            self.pcm.extend(window.pcm());
            self.voiced = self.pcm.len();
            return true;
        };
        self.fault = Some(Fault::product(problem));
        false
    }

    /// Starts the next turn, and gives this one if it held anything. `spoken` is when the actor
    /// had finished.
    pub(super) fn take(&mut self, spoken: Instant) -> Option<Reply> {
        let next = Self { fault: self.fault.clone(), ..Self::default() };
        let Self { text, extras, calls, format, mut pcm, voiced, speech, cut_in, .. } =
            std::mem::replace(self, next);
        let since =
            |from: Instant, to: Instant| crate::base::millis(to.saturating_duration_since(from));
        let audio = format.map(|format| {
            pcm.truncate(voiced + format.bytes_in(TAIL));
            format.with_pcm(pcm.into())
        });
        let reply = Reply {
            first_audio_ms: speech.map(|(first, _)| since(spoken, first)),
            stop_ms: cut_in
                .zip(speech)
                .map(|((at, paused), (_, end))| since(at, paused.unwrap_or(end))),
            audio,
            extras,
            calls,
            ..Reply::text(text)
        };
        (!reply.is_empty()).then_some(reply)
    }
}

impl std::fmt::Debug for Ear {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ear").finish_non_exhaustive()
    }
}
