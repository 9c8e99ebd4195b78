//! Carrying out what the gate has let through. The intent is on record before the product has it.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::Stop;
use super::episode::{End, Episode};
use super::watch::Cut;
use crate::base::{Fault, PUBLISH, Secret, millis};
use crate::data::{Action, Answer, Args, Artifact, Deed, is_command};
use crate::define::Permit;

impl Episode<'_> {
    pub(super) async fn dispatch(&mut self, permit: Permit) -> Result<Answer, End> {
        match permit.into_action() {
            Action::Say { text, to } => {
                return self.say(&text, to, None).await.map(Answer::Replies);
            }
            Action::Speak { text, audio } => {
                return Box::pin(self.say(&text, None, Some(audio))).await.map(Answer::Replies);
            }
            Action::Call { tool, args } if is_command(&tool) => {
                return Box::pin(self.operate(tool, args)).await;
            }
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
        let signature = signature.clone();
        let (args, meant) =
            self.with_habits(&tool, meant, |typed| tools.validate(&signature, typed).is_ok());
        self.evidence.sent(|| args.clone().into());
        self.commit(Deed::Called { tool: tool.clone(), args: args.clone(), meant }).await?;
        let sent = Instant::now();
        let result = self.wait(&tool, tools.call(&visit, &tool, &args)).await?;
        let after_ms = millis(sent.elapsed());
        self.run.progress.latencies_ms.push(after_ms);
        self.evidence.returned(&tool, &result);
        self.record(Deed::Returned { tool, result: result.clone(), after_ms });
        Ok(Answer::Result(result))
    }

    /// The arguments that are sent, and those that were meant if a habit changed them. A slip is no
    /// excuse for arguments that the gate would not have passed.
    pub(super) fn with_habits(
        &mut self,
        tool: &str,
        meant: Args,
        is_valid: impl Fn(&Args) -> bool,
    ) -> (Args, Option<Args>) {
        let scrubber = self.visit.scope().scrubber();
        let typed = self
            .gate
            .grant()
            .tool(tool)
            .and_then(|tool| self.manner.fill_in(tool, &meant, &scrubber));
        let Some(typed) = typed.filter(is_valid) else { return (meant, None) };
        let shown = |args: &Args| Value::from(args.clone()).to_string();
        self.account.slipped(|| (shown(&meant), shown(&typed)));
        (typed, Some(meant))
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
        let clean = crate::base::excerpt(&self.visit.scope().scrub(&text));
        self.record(Deed::Note { text });
        let unkept = |error| Stop::errored(format!("the actor's note could not be kept: {error}"));
        self.run.services.note(plan.project(), name, &clean).await.map_err(unkept)?;
        Ok(Answer::Noted)
    }

    /// Puts an intent on record, once the budgets allow one more request.
    pub(super) async fn commit(&mut self, intent: Deed) -> Result<(), End> {
        let paced = self.run.watch.pace().await;
        let in_time = paced.and(self.run.watch.wait(Duration::MAX, async { Ok(()) }).await);
        in_time.map_err(|cut| self.cut_short("", cut))?;
        self.record(intent);
        self.account.tried = true;
        self.run.station.unseen = true;
        Ok(self.run.trail.flush().await?)
    }

    /// Waits for the product. The watchdog notes each quiet spell and looks again; it never sends.
    pub(super) async fn wait<T>(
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
pub(super) fn absent(name: &str) -> End {
    Stop::errored(format!("`{name}` was granted, but the integration does not have it")).into()
}
