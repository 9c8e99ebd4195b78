//! An actor's habits at work in one run.

use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use super::{Fact, Habits, fragments, typos};
use crate::base::{Scrubber, fold, has_phrase};
use crate::data::{Args, Audio, Reply, Signature, noisy, telephone};

/// Turns what an agent means into what a person would send. The same seed gives the same result.
pub(crate) struct HabitState {
    habits: Habits,
    rng: Rng,
    /// Pauses draw from their own stream, so that adding them does not change the typing.
    pauses: Rng,
    volunteered: Vec<String>,
    withheld: Vec<Fact>,
    false_starts: Vec<String>,
    has_spoken: bool,
}

/// One message as it is sent.
pub(crate) struct Message {
    pub(crate) text: String,
    /// As in [`Deed::Said`](crate::record::Deed::Said).
    pub(crate) meant: Option<String>,
}

impl HabitState {
    pub(crate) fn new(habits: Habits, facts: Vec<Fact>, starts: Vec<String>, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let pauses = rng.fork();
        let (withheld, told): (Vec<_>, Vec<_>) =
            facts.into_iter().partition(|_| rng.f64() < habits.withholds);
        let volunteered = told.into_iter().map(|fact| fact.text).collect();
        Self { habits, rng, pauses, volunteered, withheld, false_starts: starts, has_spoken: false }
    }

    pub(crate) fn habits(&self) -> Habits {
        self.habits
    }

    /// Whether it changes what the product gets without changing any words: by holding facts
    /// back, or by how it sounds.
    pub(crate) fn acts_unseen(&self, is_spoken: bool) -> bool {
        let Habits { noise, telephone, interrupts, .. } = self.habits;
        !self.withheld.is_empty()
            || (is_spoken && (noise.is_some() || telephone || interrupts > 0.0))
    }

    /// The facts that the actor does not hold back.
    pub(crate) fn volunteered(&self) -> &[String] {
        &self.volunteered
    }

    /// The messages that are sent for one that was meant.
    pub(crate) fn say(&mut self, meant: &str, secrets: &Scrubber) -> Vec<Message> {
        let mut thoughts = vec![meant.to_owned()];
        if !std::mem::replace(&mut self.has_spoken, true) {
            self.volunteered.iter().for_each(|fact| thoughts[0] += &format!(" {fact}"));
            if self.rng.f64() < self.habits.changes_mind {
                thoughts = match self.rng.choice(&self.false_starts) {
                    Some(other) => vec![other.clone(), format!("Sorry, I meant: {}", thoughts[0])],
                    None => {
                        let again = format!("Sorry, I do need it after all: {}", thoughts[0]);
                        vec![meant.to_owned(), "Actually, never mind.".to_owned(), again]
                    }
                };
            }
        }
        let texts: Vec<String> =
            thoughts.iter().flat_map(|thought| self.write(thought, true, secrets)).collect();
        let changed = texts != [meant];
        let meanings = [meant].into_iter().chain(std::iter::repeat(""));
        let message =
            |(text, meant): (_, &str)| Message { text, meant: changed.then(|| meant.into()) };
        texts.into_iter().zip(meanings).map(message).collect()
    }

    /// The withheld fact that one of these replies asks for, as a message.
    pub(crate) fn concede(&mut self, replies: &[Reply], secrets: &Scrubber) -> Option<Message> {
        let asks = |fact: &Fact, reply: &Reply| {
            fact.asked.iter().any(|phrase| has_phrase(&fold(&reply.text), &fold(phrase)))
        };
        let index = self.withheld.iter().position(|fact| replies.iter().any(|r| asks(fact, r)))?;
        let fact = self.withheld.remove(index);
        let text = self.write(&fact.text, false, secrets).pop()?;
        Some(Message { text, meant: Some(String::new()) })
    }

    /// The arguments that are sent, if a habit changes those that were meant.
    pub(crate) fn fill_in(
        &mut self,
        tool: &Signature,
        meant: &Args,
        secrets: &Scrubber,
    ) -> Option<Args> {
        let mut args = None;
        for name in &tool.typed {
            let Some(Value::String(text)) = meant.get(name) else { continue };
            if let Some(typed) = self.write(text, false, secrets).pop().filter(|new| new != text) {
                args.get_or_insert_with(|| meant.clone()).insert(name.clone(), typed.into());
            }
        }
        args
    }

    /// Another of these conversations than the one meant, if the actor goes astray.
    pub(crate) fn stray<T: PartialEq>(&mut self, meant: &T, all: Vec<T>) -> Option<T> {
        let others: Vec<T> = all.into_iter().filter(|other| other != meant).collect();
        (!others.is_empty() && self.rng.f64() < self.habits.wrong_specialist)
            .then(|| self.rng.choice(others))?
    }

    /// Speech as it arrives, after the room and the line.
    pub(crate) fn transmit(&mut self, mut speech: Audio) -> Audio {
        if let Some(ratio_db) = self.habits.noise {
            speech = noisy(&speech, ratio_db, &mut self.rng.fork());
        }
        if self.habits.telephone { telephone(&speech) } else { speech }
    }

    /// Whether the actor talks over the next answer.
    pub(crate) fn interrupts(&mut self) -> bool {
        self.rng.f64() < self.habits.interrupts
    }

    /// How long the actor waits before its next move.
    pub(crate) fn pause(&mut self) -> Option<Duration> {
        self.habits.pause.map(|mean| mean.mul_f64(0.5 + self.pauses.f64()))
    }

    fn write(&mut self, text: &str, may_split: bool, secrets: &Scrubber) -> Vec<String> {
        let Habits { typos, fragments, .. } = self.habits;
        // A secret with a typo in it would get past the scrubber.
        if (typos == 0.0 && fragments == 0.0) || secrets.text(text) != text {
            return vec![text.to_owned()];
        }
        let mut parts = None;
        if self.rng.f64() < fragments {
            let keywords = fragments::keywords(text).map(|keywords| vec![keywords]);
            let pieces = fragments::pieces(text, &mut self.rng).filter(|_| may_split);
            parts = if self.rng.bool() { keywords.or(pieces) } else { pieces.or(keywords) };
        }
        let parts = parts.unwrap_or_else(|| vec![text.to_owned()]);
        parts.iter().map(|part| self.mistype(part)).collect()
    }

    fn mistype(&mut self, text: &str) -> String {
        let mut typed = String::with_capacity(text.len());
        for chunk in text.split_inclusive(char::is_whitespace) {
            let word = chunk.trim_end();
            let slips = !word.is_empty() && self.rng.f64() < self.habits.typos;
            let slipped = slips.then(|| typos::mistype(word, &mut self.rng)).flatten();
            typed += slipped.as_deref().unwrap_or(word);
            typed += &chunk[word.len()..];
        }
        typed
    }
}
