//! The steps of a run that failed, read back from its record to tell why.

use serde_json::Value;

use super::Participant;
use super::context::Context;
use crate::base::{Handle, REDACTED, counted};
use crate::data::{Action, Deed, HttpRequest, Record, Step, present};

/// How many requests a finding gives, and how long they may be together. The record has them all.
const MAX_REQUESTS: usize = 50;
const MAX_REQUEST_BYTES: usize = 80 << 10;

/// Every actor's steps, scrubbed and in order.
#[derive(Default)]
pub(super) struct Transcript {
    steps: Vec<(String, Step)>,
}

impl Transcript {
    /// A record that cannot be read is left out: the run ends as `errored` for that anyway.
    pub(super) async fn read(lead: &mut Context, parts: &mut [Participant]) -> Self {
        let mut records = Vec::new();
        for cx in std::iter::once(lead).chain(parts.iter_mut().map(|part| &mut part.cx)) {
            if cx.trail.flush().await.is_ok() {
                let reading = async { Ok(cx.services.record(cx.site.scope().handle()).await) };
                let read = cx.deadline.wait(super::writer::WRITE_TIMEOUT, reading).await;
                records.extend(read.ok().and_then(Result::ok));
            }
        }
        Self::of(records)
    }

    pub(super) fn of(records: impl IntoIterator<Item = Record>) -> Self {
        let mut steps = Vec::new();
        for record in records {
            steps.extend(record.how.steps.into_iter().map(|step| (record.who.actor.clone(), step)));
        }
        steps.sort_by_key(|(_, step)| (step.turn, step.at));
        Self { steps }
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().map(|(_, step)| step)
    }

    pub(super) fn deeds(&self) -> impl DoubleEndedIterator<Item = &Deed> {
        self.steps.iter().map(|(_, step)| &step.deed)
    }

    pub(super) fn requests(&self) -> impl Iterator<Item = &HttpRequest> {
        self.steps.iter().filter_map(|(_, step)| step.request.as_deref())
    }

    /// Who acted last.
    pub(super) fn last_actor(&self) -> Option<&str> {
        let acts = |step: &Step| matches!(step.deed, Deed::Said { .. } | Deed::Called { .. });
        self.steps.iter().rfind(|(_, step)| acts(step)).map(|(actor, _)| actor.as_str())
    }

    /// The texts in the last message or call, as they were sent.
    pub(super) fn sent_last(&self) -> Vec<String> {
        let sent = self.deeds().rev().find_map(|deed| match deed {
            Deed::Said { text, .. } => Some(vec![text.clone()]),
            Deed::Called { args, .. } => {
                Some(args.values().filter_map(Value::as_str).map(str::to_owned).collect())
            }
            _ => None,
        });
        sent.unwrap_or_default()
    }

    /// Whether a habit changed anything that was sent.
    pub(super) fn has_slips(&self) -> bool {
        self.deeds().any(|deed| {
            matches!(
                deed,
                Deed::Said { meant: Some(_), .. }
                    | Deed::Said { astray: true, .. }
                    | Deed::Called { meant: Some(_), .. }
            )
        })
    }

    /// What was said, called and published, as the agent meant it.
    pub(super) fn actions_as_meant(&self) -> Vec<Action> {
        let as_meant = |deed: &Deed| match deed.clone() {
            Deed::Said { meant: Some(meant), .. } if meant.is_empty() => None,
            Deed::Said { text, meant, to, astray, .. } => {
                Some(Action::Say { text: meant.unwrap_or(text), to: to.filter(|_| !astray) })
            }
            Deed::Called { tool, args, meant } => {
                Some(Action::Call { tool, args: meant.unwrap_or(args) })
            }
            Deed::Submitted { artifact } => Some(Action::Artifact(artifact)),
            _ => None,
        };
        self.deeds().filter_map(as_meant).collect()
    }

    pub(super) fn has_approvals(&self) -> bool {
        self.deeds().any(|deed| matches!(deed, Deed::Approved { .. }))
    }

    /// Whether a secret was scrubbed from something that was sent.
    pub(super) fn lacks_a_secret(&self) -> bool {
        format!("{:?}", self.actions_as_meant()).contains(REDACTED)
    }

    /// Where the product last showed an item: a tool's name, or words for a reply or a page.
    pub(super) fn place_of(&self, item: &Value) -> String {
        let has = |content: &Value| !present(&[item], content).is_empty();
        let place = self.deeds().rev().find_map(|deed| match deed {
            Deed::Returned { tool, result, .. } if has(&result.body) => Some(tool.as_str()),
            Deed::Showed { view, .. } if has(&view.text.as_str().into()) => Some("a page"),
            Deed::Replied { reply, .. } if has(&serde_json::json!(reply)) => Some("a reply"),
            _ => None,
        });
        place.unwrap_or("an answer").to_owned()
    }

    /// The requests of a run, as commands. If they are too many, a comment stands for the earliest.
    pub(super) fn curl(&self, run: Handle) -> Vec<String> {
        let mut requests: Vec<_> = (self.steps.iter())
            .filter_map(|(actor, step)| Some((actor, step.request.as_deref()?)))
            .collect();
        // A read is repeated while a step waits. A write that is repeated counts each time.
        requests.dedup_by(|next, last| next == last && next.1.method == "GET");
        let mut bytes = 0;
        let newest = requests.iter().rev().map(|(actor, request)| request.curl(actor));
        let fitting = newest.take(MAX_REQUESTS).take_while(|command| {
            bytes += command.len();
            bytes <= MAX_REQUEST_BYTES
        });
        let mut commands: Vec<String> = fitting.collect();
        if let left_out @ 1.. = requests.len() - commands.len() {
            let left_out = counted(left_out as u64, "request");
            commands.push(format!("# Starts with {left_out} not given here: bridge show {run}"));
        }
        commands.reverse();
        commands
    }
}
