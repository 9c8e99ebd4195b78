//! Turn-taking by ear, which is the same whatever carries the sound.

use std::collections::VecDeque;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, sleep_until};

use super::Ear;
use super::ear::Turn;
use crate::base::Fault;
use crate::data::{Audio, Reply};
use crate::ports::{Channel, Side};

/// Speech is sent in real time, in pieces of this length.
const PIECE: Duration = Duration::from_millis(100);
/// For so long after speaking, an open microphone goes on sending silence.
const OPEN_FOR: Duration = Duration::from_secs(3);
/// For so long after its text, the product's audio may still begin.
const AUDIO_LAG: Duration = Duration::from_secs(3);
/// How far into the product's speech the actor cuts in.
const CUT_IN_AFTER: Duration = Duration::from_millis(600);

/// The actor's side of a call. Dropping it hangs up.
#[async_trait]
pub trait Mouth: Send {
    /// Sends a written message.
    async fn write(&mut self, text: &str) -> Result<(), Fault>;

    /// Speech in the form that [`sound`](Self::sound) needs, such as at another rate.
    ///
    /// # Errors
    /// If it cannot be converted.
    fn prepare(&self, speech: &Audio) -> Result<Audio, Fault> {
        Ok(speech.clone())
    }

    /// Sends the next piece of sound.
    async fn sound(&mut self, piece: &Audio) -> Result<(), Fault>;

    /// The actor has finished speaking.
    async fn finish(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

/// How the turns of a call end.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Turns {
    silence: Duration,
    announced: bool,
    open_microphone: bool,
}

impl Turns {
    /// The product's turn ends when it has been silent for this long, a second by default. Silent
    /// sound counts, and so does none, once what came before it has been played.
    pub fn after(silence: Option<Duration>) -> Self {
        let silence = silence.unwrap_or(Duration::from_secs(1));
        Self { silence, announced: false, open_microphone: false }
    }

    /// The product [says](Ear::done) when it is done, so a gap in what it sends ends nothing.
    pub fn announced(self, announced: bool) -> Self {
        Self { announced, ..self }
    }

    /// The product listens for the end of the actor's speech, so silence is sent after it.
    pub fn open_microphone(self, open_microphone: bool) -> Self {
        Self { open_microphone, ..self }
    }

    /// When the turn ends unless more comes. `spoke` is whether the actor did.
    fn end(&self, turn: &Turn, spoke: bool) -> Option<Instant> {
        let awaits_audio = spoke && turn.speech.is_none();
        let played = turn.speech.map(|(_, end)| end);
        let last = turn.last_text.max(played);
        match turn.done {
            _ if turn.fault.is_some() => Some(Instant::now()),
            Some(done) if awaits_audio && last.is_some() => Some(done + self.silence),
            Some(done) if played.is_some() => played.map(|end| (end + self.silence / 2).max(done)),
            Some(done) => Some(done),
            None if self.announced && turn.silence < 3 * self.silence => None,
            None if awaits_audio => last.map(|last| last + AUDIO_LAG.max(self.silence)),
            None => last.map(|last| last + self.silence),
        }
    }
}

/// A [`Channel`] that carries speech, text, or both.
pub struct Call<M> {
    mouth: M,
    ear: Ear,
    turns: Turns,
    /// When the actor last finished, and whether that was aloud.
    said: (Instant, bool),
    /// What is sent while the product has the floor, and when the next piece is due.
    unsent: (VecDeque<Audio>, Instant),
    interjection: Option<Audio>,
    first_part: Option<Instant>,
    turn_taken: bool,
}

impl<M: Mouth> Call<M> {
    /// A call whose connection is open, and is being read into `ear`.
    pub fn new(mouth: M, ear: Ear, turns: Turns) -> Self {
        let now = Instant::now();
        let (said, unsent) = ((now, false), (VecDeque::new(), now));
        Self {
            mouth,
            ear,
            turns,
            said,
            unsent,
            interjection: None,
            first_part: None,
            turn_taken: false,
        }
    }

    fn line_up(&mut self, speech: &Audio) -> Result<(), Fault> {
        let (speech, now) = (self.mouth.prepare(speech)?, Instant::now());
        self.ear.film().iter().for_each(|film| film.play(Side::Actor, speech.clone(), now));
        self.unsent = (speech.chunks(PIECE).collect(), now);
        Ok(())
    }

    async fn send_lined_up(&mut self) -> Result<(), Fault> {
        let mut last = None;
        while !self.unsent.0.is_empty() {
            sleep_until(self.unsent.1).await;
            last = self.send_piece().await?;
        }
        sleep_until(self.unsent.1).await;
        let silence =
            last.filter(|_| self.turns.open_microphone).map(|last| last.silence(OPEN_FOR));
        self.unsent.0.extend(silence.iter().flat_map(|silence| silence.chunks(PIECE)));
        self.mouth.finish().await
    }

    async fn send_piece(&mut self) -> Result<Option<Audio>, Fault> {
        let Some(piece) = self.unsent.0.pop_front() else { return Ok(None) };
        self.unsent.1 += piece.duration();
        self.mouth.sound(&piece).await.map(|()| Some(piece))
    }

    fn begin_turn(&mut self) -> Result<(), Fault> {
        (self.turn_taken, self.first_part) = (false, None);
        self.unsent.0.clear();
        let mut turn = self.ear.turn();
        turn.done = None;
        turn.fault.clone().map_or(Ok(()), Err)
    }

    /// When to cut in, if the product is still going to be speaking then.
    fn cut_in(&self, turn: &Turn) -> Option<Instant> {
        let (first, end) = turn.speech.filter(|_| self.interjection.is_some())?;
        Some(first + CUT_IN_AFTER).filter(|at| *at < end && Instant::now() < end)
    }
}

#[async_trait]
impl<M: Mouth> Channel for Call<M> {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        self.begin_turn()?;
        self.said = (Instant::now(), false);
        self.mouth.write(text).await
    }

    async fn speak(
        &mut self,
        _text: &str,
        speech: &Audio,
        over: Option<&Audio>,
    ) -> Result<(), Fault> {
        self.begin_turn()?;
        self.line_up(speech)?;
        self.send_lined_up().await?;
        (self.said, self.interjection) = ((Instant::now(), true), over.cloned());
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        while !self.turn_taken {
            let (end, cut_in) = {
                let turn = self.ear.turn();
                (self.turns.end(&turn, self.said.1), self.cut_in(&turn))
            };
            let piece = (!self.unsent.0.is_empty()).then_some(self.unsent.1);
            let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
            if is_due(end) {
                let mut turn = self.ear.turn();
                (self.turn_taken, self.first_part) = (true, turn.first_part);
                return match turn.take(self.said.0) {
                    None => turn.fault.clone().map_or(Ok(None), Err),
                    reply => Ok(reply),
                };
            } else if let Some(speech) = self.interjection.take_if(|_| is_due(cut_in)) {
                self.ear.turn().cut_in = Some((Instant::now(), None));
                self.line_up(&speech)?;
                self.send_lined_up().await?;
            } else if is_due(piece) {
                // If the product has hung up, the ear will say so after what it heard.
                _ = self.send_piece().await;
            } else {
                match [end, cut_in, piece].into_iter().flatten().min() {
                    Some(next) => drop(tokio::time::timeout_at(next, self.ear.changed()).await),
                    None => self.ear.changed().await,
                }
            }
        }
        Ok(None)
    }

    fn late(&mut self) -> Vec<Reply> {
        let late = self.ear.turn().take(self.said.0);
        late.map(|reply| Reply { first_audio_ms: None, ..reply }).into_iter().collect()
    }

    fn first_part(&self) -> Option<Instant> {
        self.first_part
    }
}

impl<M> std::fmt::Debug for Call<M> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call").field("turns", &self.turns).finish_non_exhaustive()
    }
}
