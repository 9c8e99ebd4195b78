//! Carrying out what the gate has let through. The intent is on record before the product has it.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Stop;
use super::episode::{End, Episode};
use super::gate::Permit;
use super::watch::Cut;
use crate::agent::{Action, Answer};
use crate::capability::{Args, Artifact, Channel, Reply};
use crate::clock::millis;
use crate::habit::Message;
use crate::record::Deed;
use crate::{Fault, PUBLISH, SAY, Secret};

/// A turn of more messages than this is one that never ends.
const MOST_PARTS: usize = 1000;
const GOODBYE: Duration = Duration::from_secs(2);

/// One open conversation.
pub(super) struct Line {
    to: Option<String>,
    channel: Box<dyn Channel>,
    /// The turn of its last message, and when that was sent.
    turn: u32,
    sent: Instant,
}

impl Episode<'_> {
    pub(super) async fn dispatch(&mut self, permit: Permit) -> Result<Answer, End> {
        match permit.into_action() {
            Action::Say { text, to } => return self.say(&text, to).await.map(Answer::Replies),
            Action::Call { tool, args } => return self.call(tool, args).await,
            Action::Artifact(artifact) => return self.publish(artifact).await,
            Action::Note(text) => return self.note(text).await,
            Action::Finding(text) => {
                self.account.findings.push(text.clone());
                self.record(Deed::Finding { text });
            }
            Action::Report(text) => {
                self.account.reported |= !text.trim().is_empty();
                self.record(Deed::Report { text });
            }
            Action::Think(text) => self.record(Deed::Thought { text }),
            Action::Finish { claim, reason } => {
                self.account.claim = Some((claim, reason.clone()));
                self.record(Deed::Finished { claim, reason });
            }
            Action::Malformed { .. } | Action::End => {}
        }
        Ok(Answer::Noted)
    }

    async fn call(&mut self, tool: String, meant: Args) -> Result<Answer, End> {
        let (plan, visit) = (self.run.order.plan.clone(), self.visit.clone());
        let (Some(tools), Some(signature)) =
            (plan.project().integration().tools(), self.gate.grant().tool(&tool))
        else {
            return Err(absent(&tool));
        };
        signature
            .passwords(&meant)
            .into_iter()
            .for_each(|text| visit.scope().conceal(&Secret::new(text)));
        let typed = self.manner.fill_in(signature, &meant, &visit.scope().scrubber());
        // A slip is no excuse for arguments that the gate would not have passed.
        let (args, meant) = match typed.filter(|typed| tools.validate(signature, typed).is_ok()) {
            Some(typed) => (typed, Some(meant)),
            None => (meant, None),
        };
        if let Some(meant) = &meant {
            let shown = |args: &Args| Value::from(args.clone()).to_string();
            self.account.slip.get_or_insert_with(|| (shown(meant), shown(&args)));
        }
        self.evidence.sent(|| args.clone().into());
        self.commit(Deed::Called { tool: tool.clone(), args: args.clone(), meant }).await?;
        let sent = Instant::now();
        let result = self.wait(&tool, tools.call(&visit, &tool, &args)).await?;
        let after_ms = millis(sent.elapsed());
        self.run.progress.latencies_ms.push(after_ms);
        self.evidence.returned(&tool, &result.body);
        self.record(Deed::Returned { tool, result: result.clone(), after_ms });
        Ok(Answer::Result(result))
    }

    async fn publish(&mut self, artifact: Artifact) -> Result<Answer, End> {
        let (plan, visit) = (self.run.order.plan.clone(), self.visit.clone());
        let publish = plan.project().integration().publish().ok_or_else(|| absent(PUBLISH))?;
        self.evidence.sent(|| vec![artifact.title.as_str(), &artifact.body].into());
        self.commit(Deed::Submitted { artifact: artifact.clone() }).await?;
        let reference = self.wait(PUBLISH, publish.publish(&visit, &artifact)).await?;
        self.account.published = true;
        self.record(Deed::Published { reference: reference.clone() });
        Ok(Answer::Published(reference))
    }

    async fn note(&mut self, text: String) -> Result<Answer, End> {
        let plan = self.run.order.plan.clone();
        let (name, actor) = plan.actor(self.run.order.actor);
        if !actor.keeps_notes {
            let reason = "this actor keeps no notes".to_owned();
            self.record(Deed::Refused { action: "note".to_owned(), reason: reason.clone() });
            return Ok(Answer::Refused(reason));
        }
        let clean = crate::excerpt(&self.visit.scope().scrub(&text));
        self.record(Deed::Note { text });
        let unkept = |error| Stop::errored(format!("the actor's note could not be kept: {error}"));
        self.run.services.note(plan.project(), name, &clean).await.map_err(unkept)?;
        Ok(Answer::Noted)
    }

    async fn say(&mut self, meant: &str, to: Option<String>) -> Result<Vec<Reply>, End> {
        let plan = self.run.order.plan.clone();
        let integration = plan.project().integration();
        let main = integration.stand_in().map(str::to_owned);
        let meant_for = to.or_else(|| main.clone());
        let specialists = integration.specialists().map(|(name, _)| Some(name.to_owned()));
        let all = specialists.chain(main.is_none().then_some(None)).collect();
        let strayed = self.manner.stray(&meant_for, all);
        let (astray, to) = (strayed.is_some(), strayed.unwrap_or(meant_for));

        let messages = self.manner.say(meant, &self.visit.scope().scrubber());
        if messages.iter().any(|message| message.meant.is_some()) {
            let sent: Vec<&str> = messages.iter().map(|message| message.text.as_str()).collect();
            self.account.slip.get_or_insert_with(|| (meant.to_owned(), sent.join(" / ")));
        }
        let (mut replies, mut unread) = (Vec::new(), 0);
        for message in messages {
            replies.extend(self.exchange(message, &to, astray).await?);
        }
        loop {
            let asked = self.manner.concede(&replies[unread..], &self.visit.scope().scrubber());
            let Some(fact) = asked else { return Ok(replies) };
            unread = replies.len();
            replies.extend(self.exchange(fact, &to, astray).await?);
        }
    }

    /// One message, and the product's turn in answer to it.
    async fn exchange(
        &mut self,
        message: Message,
        to: &Option<String>,
        astray: bool,
    ) -> Result<Vec<Reply>, End> {
        let Message { text, meant } = message;
        self.hear_late();
        let open = self.lines.iter().position(|line| line.to == *to);
        let mut line = match open {
            Some(index) => self.lines.swap_remove(index),
            None => Box::pin(self.open(to.clone())).await?,
        };
        self.evidence.sent(|| text.as_str().into());
        self.commit(Deed::Said { text: text.clone(), meant, to: to.clone(), astray }).await?;
        // More may have come while the intent was written.
        self.hear_late_on(&mut line);
        (line.turn, line.sent) = (self.turn(), Instant::now());
        self.wait(SAY, line.channel.send(&text)).await?;
        let replies = self.hear(&mut line, true).await?;
        self.lines.push(line);
        if replies.is_empty() {
            let nothing = Fault::product("the product answered with nothing");
            return Err(self.cut_short(SAY, Cut::Fault(nothing)));
        }
        Ok(replies)
    }

    /// Opens the main conversation before the first move, if the product speaks first.
    pub(super) async fn hear_greeting(&mut self) -> Result<(), End> {
        let integration = self.run.order.plan.project().integration();
        if self.gate.grant().has(SAY)
            && integration.conversation(None).is_some_and(|one| one.greets())
        {
            let line = Box::pin(self.open(integration.stand_in().map(str::to_owned))).await?;
            self.lines.push(line);
        }
        Ok(())
    }

    async fn open(&mut self, to: Option<String>) -> Result<Line, End> {
        let (plan, visit) = (self.run.order.plan.clone(), self.visit.clone());
        let conversation = plan.project().integration().conversation(to.as_deref());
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
            self.hear_late_on(&mut line);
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
            let Some(reply) = heard? else { return Ok(replies) };
            if !reply.is_empty() {
                let after_ms = self.heard(line.turn, line.sent, &reply);
                if timed && replies.is_empty() {
                    let first = line.channel.first_part().map(|at| millis(at - line.sent));
                    self.run.progress.latencies_ms.push(first.unwrap_or(after_ms));
                }
                replies.push(reply);
            }
        }
        let endless = Fault::product(format!("its turn had not ended after {MOST_PARTS} messages"));
        Err(self.cut_short(SAY, Cut::Fault(endless)))
    }

    /// Files what has arrived since each turn ended under that turn.
    pub(super) fn hear_late(&mut self) {
        let mut lines = std::mem::take(&mut self.lines);
        lines.iter_mut().for_each(|line| self.hear_late_on(line));
        self.lines = lines;
    }

    fn hear_late_on(&mut self, line: &mut Line) {
        for reply in line.channel.late().into_iter().filter(|reply| !reply.is_empty()) {
            self.heard(line.turn, line.sent, &reply);
            self.unprompted.push(reply);
        }
    }

    fn heard(&mut self, turn: u32, sent: Instant, reply: &Reply) -> u64 {
        let after_ms = millis(sent.elapsed());
        self.evidence.replied(turn, reply);
        self.run.trail.step(turn, Deed::Replied { reply: reply.clone(), after_ms });
        after_ms
    }

    pub(super) async fn hang_up(&mut self) {
        self.hear_late();
        for mut line in self.lines.drain(..) {
            _ = tokio::time::timeout(GOODBYE, line.channel.close()).await;
        }
    }

    /// Puts an intent on record, once the budgets allow one more request.
    async fn commit(&mut self, intent: Deed) -> Result<(), End> {
        let paced = self.run.watch.pace().await;
        let in_time = paced.and(self.run.watch.wait(Duration::MAX, async { Ok(()) }).await);
        in_time.map_err(|cut| self.cut_short("", cut))?;
        self.record(intent);
        self.account.tried = true;
        Ok(self.run.trail.flush().await?)
    }

    /// Waits for the product. The watchdog notes each quiet spell and looks again; it never sends.
    async fn wait<T>(
        &mut self,
        action: &str,
        answer: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, End> {
        let (limits, started) = (self.run.order.plan.job().limits, Instant::now());
        let mut answer = std::pin::pin!(answer);
        self.run.watch.begin("waiting for the product");
        let answered = loop {
            let patience = limits.watchdog.min(limits.silence.saturating_sub(started.elapsed()));
            match self.run.watch.wait(patience, &mut answer).await {
                Err(Cut::Silent(_)) if started.elapsed() >= limits.silence => {
                    break Err(Cut::Silent(limits.silence));
                }
                Err(Cut::Silent(_)) => {
                    self.record(Deed::Watchdog { quiet_ms: millis(started.elapsed()) })
                }
                answered => break answered,
            }
        };
        self.product_time += started.elapsed();
        answered.map_err(|cut| self.cut_short(action, cut))
    }
}

/// A grant is made of what the integration has, so this is not expected to happen.
fn absent(name: &str) -> End {
    Stop::errored(format!("`{name}` was granted, but the integration does not have it")).into()
}
