//! The actor's side of a conversation, written or spoken.

use std::time::Duration;

use tokio::time::Instant;

use super::Stop;
use super::dispatch::absent;
use super::episode::{End, Episode};
use super::watch::Cut;
use crate::base::{Fault, SAY, millis};
use crate::data::{Audio, Blob, Deed, Flag, Message, Reply};
use crate::ports::{Channel, Medium};

/// A turn of more messages than this is one that never ends.
const MOST_PARTS: usize = 1000;
const GOODBYE: Duration = Duration::from_secs(2);
/// What an actor says over the product.
const INTERJECTION: &str = "Wait, hold on a moment.";

/// One open conversation.
pub(super) struct Line {
    to: Option<String>,
    channel: Box<dyn Channel>,
    /// The turn of its last message, and when that was sent.
    turn: u32,
    sent: Instant,
}

/// A message's sound, and what is said over the answer.
type Speech = (Audio, Option<Audio>);

impl Episode<'_> {
    /// `voiced` is the agent's own sound for the message, if it has a voice.
    pub(super) async fn say(
        &mut self,
        meant: &str,
        to: Option<String>,
        voiced: Option<Audio>,
    ) -> Result<Vec<Reply>, End> {
        let plan = self.run.order.plan.clone();
        let integration = plan.project().integration();
        let main = self.main_conversation();
        let meant_for = to.or_else(|| main.clone());
        let specialists = integration.specialists().map(|(name, _)| Some(name.to_owned()));
        let all = specialists.chain(main.is_none().then_some(None)).collect();
        let strayed = self.manner.stray(&meant_for, all);
        let (astray, to) = (strayed.is_some(), strayed.unwrap_or(meant_for));
        if let Some(audio) = voiced {
            let text = match meant.trim() {
                "" => self.transcribe(&audio).await?.unwrap_or_default(),
                text => text.to_owned(),
            };
            return self.exchange(Message { text, meant: None }, Some(audio), &to, astray).await;
        }
        let messages = self.manner.say(meant, &self.visit.scope().scrubber());
        if messages.iter().any(|message| message.meant.is_some()) {
            let sent: Vec<&str> = messages.iter().map(|message| message.text.as_str()).collect();
            self.account.slipped(|| (meant.to_owned(), sent.join(" / ")));
        }
        let (mut replies, mut unread) = (Vec::new(), 0);
        for message in messages {
            replies.extend(self.exchange(message, None, &to, astray).await?);
        }
        loop {
            let asked = self.manner.concede(&replies[unread..], &self.visit.scope().scrubber());
            let Some(fact) = asked else { return Ok(replies) };
            unread = replies.len();
            replies.extend(self.exchange(fact, None, &to, astray).await?);
        }
    }

    /// The specialist that stands in for the main conversation, if there is no such conversation.
    fn main_conversation(&self) -> Option<String> {
        let default_specialist = self.run.order.plan.project().integration().default_specialist();
        default_specialist.filter(|_| self.run.station.talker().is_none()).map(str::to_owned)
    }

    /// One message, and the product's turn in answer to it.
    async fn exchange(
        &mut self,
        message: Message,
        voiced: Option<Audio>,
        to: &Option<String>,
        astray: bool,
    ) -> Result<Vec<Reply>, End> {
        let Message { text, meant } = message;
        let (mut speech, mut recording) = (None, None);
        if self.run.order.plan.job().voice || voiced.is_some() {
            (speech, recording) = Box::pin(self.voice(&text, voiced)).await?.unzip();
        }
        self.hear_late().await?;
        let open = self.lines.iter().position(|line| line.to == *to);
        let mut line = match open {
            Some(index) => self.lines.swap_remove(index),
            None => Box::pin(self.open(to.clone())).await?,
        };
        self.evidence.sent(|| text.as_str().into());
        let recording = recording.flatten();
        self.commit(Deed::Said { text: text.clone(), meant, to: to.clone(), astray, recording })
            .await?;
        // More may have come while the intent was written.
        self.hear_late_on(&mut line).await?;
        (line.turn, line.sent) = (self.turn(), Instant::now());
        if let Some((audio, over)) = &speech {
            self.wait(SAY, line.channel.speak(&text, audio, over.as_ref())).await?;
            line.sent = Instant::now();
        } else {
            self.wait(SAY, line.channel.send(&text)).await?;
        }
        let replies = self.hear(&mut line, true).await?;
        self.lines.push(line);
        if replies.is_empty() {
            let nothing = Fault::product("the product answered with nothing");
            return Err(self.cut_short(SAY, Cut::Fault(nothing)));
        }
        Ok(replies)
    }

    /// The message as the product is to hear it, if it hears at all.
    async fn voice(
        &mut self,
        text: &str,
        voiced: Option<Audio>,
    ) -> Result<Option<(Speech, Option<Blob>)>, End> {
        let plan = self.run.order.plan.clone();
        if plan.device_plan().medium(plan.project()) == Some(Medium::Text) {
            let unheard =
                "the agent gave only audio, and the product takes text; add [speech.listen]";
            return if text.is_empty() { Err(Stop::errored(unheard).into()) } else { Ok(None) };
        }
        let speaker = plan.project().equipment().speaker.as_ref();
        let speak = async |text| match speaker {
            Some(speaker) => speaker.speak(text).await,
            None => Err(Fault::ours("the project has no voice; add [speech.speak]")),
        };
        let audio = match voiced {
            Some(audio) => audio,
            None => self.use_speech("speaking", speak(text)).await?,
        };
        let (audio, mut over) = (self.manner.transmit(audio), None);
        if self.manner.interrupts() {
            let interjection = self.use_speech("speaking", speak(INTERJECTION)).await?;
            over = Some(self.manner.transmit(interjection));
        }
        let recording = self.keep_sound("said.wav", text, &audio).await?;
        Ok(Some(((audio, over), recording)))
    }

    async fn transcribe(&mut self, audio: &Audio) -> Result<Option<String>, End> {
        let Some(listener) = self.run.order.plan.project().equipment().listener.clone() else {
            return Ok(None);
        };
        let heard = self.use_speech("listening", listener.transcribe(audio)).await?;
        Ok(Some(heard.trim().to_owned()))
    }

    async fn use_speech<T>(
        &mut self,
        doing: &'static str,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Stop> {
        let (watch, started) = (&mut self.run.watch, Instant::now());
        watch.begin(doing);
        let done = watch.wait(self.run.order.plan.job().limits.silence, work).await;
        self.agent_time += started.elapsed();
        done.map_err(|cut| watch.stop(cut))
    }

    /// Sound cannot be scrubbed, so it is not kept if its words hold a secret.
    async fn keep_sound(
        &mut self,
        name: &str,
        words: &str,
        audio: &Audio,
    ) -> Result<Option<Blob>, Stop> {
        if self.visit.scope().scrub(words) != words {
            return Ok(None);
        }
        self.run.keep(name, "audio/wav", audio.to_wav().into()).await.map(Some)
    }

    /// Opens the main conversation before the first move, if the product speaks first.
    pub(super) async fn hear_greeting(&mut self) -> Result<(), End> {
        let (plan, talker) = (self.run.order.plan.clone(), self.run.station.talker());
        let own = talker.as_ref().and_then(|device| device.conversation());
        let main = own.or_else(|| Some(&**plan.project().integration().conversation(None)?));
        if self.gate.grant().has(SAY) && main.is_some_and(|one| one.greets()) {
            let line = Box::pin(self.open(self.main_conversation())).await?;
            self.lines.push(line);
        }
        Ok(())
    }

    async fn open(&mut self, to: Option<String>) -> Result<Line, End> {
        let (plan, visit) = (self.run.order.plan.clone(), self.visit.clone());
        let talker = self.run.station.talker().filter(|_| to.is_none());
        let own = talker.as_ref().and_then(|device| device.conversation());
        let conversation =
            own.or_else(|| Some(&**plan.project().integration().conversation(to.as_deref())?));
        let conversation = conversation.ok_or_else(|| absent(SAY))?;
        self.run.trail.flush().await?;
        let sent = Instant::now();
        let channel = self.wait(SAY, conversation.open(&visit)).await?;
        let mut line = Line { to, channel, turn: self.turn(), sent };
        if conversation.greets() {
            let greeting = self.hear(&mut line, false).await?;
            self.unprompted.extend(greeting);
        } else {
            // A greeting that nobody announced is no answer to the message that follows.
            line.turn = line.turn.saturating_sub(1);
            self.hear_late_on(&mut line).await?;
        }
        Ok(line)
    }

    async fn hear(&mut self, line: &mut Line, timed: bool) -> Result<Vec<Reply>, End> {
        let mut replies = Vec::new();
        for _ in 0..MOST_PARTS {
            let mut heard = self.wait(SAY, line.channel.receive()).await;
            if let Err(End::Broke { class: "fell silent", message, .. }) = &mut heard {
                message.extend(line.channel.awaited().map(|awaited| format!("; {awaited}")));
            }
            let Some(mut reply) = heard? else { return Ok(replies) };
            if !reply.is_empty() {
                let after_ms = self.heard(line.turn, line.sent, &mut reply).await?;
                if timed && replies.is_empty() {
                    let first = line.channel.first_part().map(|at| millis(at - line.sent));
                    self.run.progress.latencies_ms.push(first.unwrap_or(after_ms));
                    self.evidence.answered(first.unwrap_or(after_ms));
                }
                replies.push(reply);
            }
        }
        let endless = Fault::product(format!("its turn had not ended after {MOST_PARTS} messages"));
        Err(self.cut_short(SAY, Cut::Fault(endless)))
    }

    /// Files what has arrived since each turn ended under that turn.
    pub(super) async fn hear_late(&mut self) -> Result<(), End> {
        let mut lines = std::mem::take(&mut self.lines);
        for line in &mut lines {
            self.hear_late_on(line).await?;
        }
        self.lines = lines;
        Ok(())
    }

    async fn hear_late_on(&mut self, line: &mut Line) -> Result<(), End> {
        for mut reply in line.channel.late().into_iter().filter(|reply| !reply.is_empty()) {
            self.heard(line.turn, line.sent, &mut reply).await?;
            self.unprompted.push(reply);
        }
        Ok(())
    }

    async fn heard(&mut self, turn: u32, sent: Instant, reply: &mut Reply) -> Result<u64, End> {
        let after_ms = millis(sent.elapsed());
        if reply.audio.is_some() {
            Box::pin(self.understand(reply)).await?;
        }
        self.evidence.replied(turn, reply);
        self.run
            .trail
            .step(turn, Deed::Replied { reply: Reply { audio: None, ..reply.clone() }, after_ms });
        Ok(after_ms)
    }

    /// The product's own words stand. What we heard stands in only where it wrote none.
    async fn understand(&mut self, reply: &mut Reply) -> Result<(), End> {
        let Some(audio) = reply.audio.clone() else { return Ok(()) };
        reply.heard = self.transcribe(&audio).await?;
        let words = format!("{} {}", reply.text, reply.heard.as_deref().unwrap_or_default());
        reply.recording = self.keep_sound("reply.wav", &words, &audio).await?;
        match &reply.heard {
            _ if !reply.text.trim().is_empty() => {}
            Some(heard) => {
                reply.text.clone_from(heard);
                self.account.doubt(Flag::ByEar);
            }
            None if !self.evidence.reads_replies() => {}
            None => {
                let deaf = "the product only spoke, and nothing here listens; add [speech.listen]";
                return Err(Stop::errored(deaf).into());
            }
        }
        Ok(())
    }

    pub(super) async fn hang_up(&mut self) {
        // The episode has its ending already.
        _ = self.hear_late().await;
        for mut line in self.lines.drain(..) {
            _ = tokio::time::timeout(GOODBYE, line.channel.close()).await;
        }
    }
}
