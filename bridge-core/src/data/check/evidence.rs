//! What checks read: the product's side of an episode.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::look::{Answer, Look};
use super::search::has;
use super::{Matcher, Question, Sealed, Subject, Timing};
use crate::data::{Args, Deed, Reply, ScreenHistory, Step, ToolCall, ToolResult, is_command};

/// What the product showed in an episode. It is never stored.
#[derive(Default)]
pub(crate) struct Evidence {
    /// The text of each turn that has any.
    pub(super) replies: BTreeMap<u32, String>,
    pub(super) has_replied: bool,
    /// The product's calls of its own tools.
    pub(super) calls: Vec<ToolCall>,
    /// Whether a reply came over a protocol that does not report calls.
    pub(super) may_miss_calls: bool,
    /// Each tool's last answer.
    pub(super) answers: IndexMap<String, Answer>,
    pub(super) screen: Option<String>,
    pub(super) screens: ScreenHistory,
    pub(super) slowest_ms: BTreeMap<Timing, u64>,
    /// Kept only for checks that read all that was shown.
    pub(super) exchanges: Option<Vec<Exchange>>,
    /// The tools whose result a check says something positive about, as a test of a refusal does.
    pub(super) inspected: HashSet<String>,
    /// Whether the oracle vouched for what the errand is about.
    pub(super) has_given: bool,
    /// Whether it is one step's, in which a request for approval may still be answered.
    pub(super) is_of_step: bool,
    slips: Vec<Slip>,
    /// The calls that have no answer yet.
    pending: Vec<(String, Args)>,
    /// What was said in each turn, and what was typed on a device. Kept with `exchanges`.
    said: BTreeMap<u32, Vec<Value>>,
    typed: Vec<Value>,
    /// Whether any call got another answer than 401.
    was_let_in: bool,
    reads_replies: bool,
    expects_rate_limit: bool,
}

/// Something that the product showed, with the very request that it answers.
pub(super) struct Exchange {
    pub(super) request: Value,
    pub(super) content: Value,
    pub(super) source: Source,
}

pub(super) enum Source {
    Reply,
    Screen,
    Tool(String, Box<Answer>),
}

/// An argument that a habit changed.
#[derive(Clone)]
struct Slip {
    tool: String,
    meant: String,
    typed: String,
}

impl Evidence {
    /// Evidence that keeps what these checks will read.
    pub(crate) fn for_checks(checks: &[Sealed]) -> Self {
        let subjects = || checks.iter().map(|sealed| &sealed.check.subject);
        let reads_all = subjects().any(|subject| *subject == Subject::Shown);
        let reads_replies = reads_all || subjects().any(|one| matches!(one, Subject::Reply(_)));
        let mut evidence =
            Self { exchanges: reads_all.then(Vec::new), reads_replies, ..Self::default() };
        evidence.expect_answers(checks);
        evidence
    }

    /// Evidence for the checks on the next step, which knows of the slips so far.
    pub(crate) fn for_step(&self, checks: &[Sealed]) -> Self {
        Self {
            is_of_step: true,
            has_given: self.has_given,
            slips: self.slips.clone(),
            ..Self::for_checks(checks)
        }
    }

    /// Notes the answers that checks ask for, since a refusal that was expected is no mistake.
    pub(crate) fn expect_answers(&mut self, checks: &[Sealed]) {
        for sealed in checks.iter().filter(|sealed| !sealed.is_about_absence()) {
            if let Subject::Result(tool) = &sealed.check.subject {
                self.inspected.insert(tool.clone());
            }
            self.expects_rate_limit |=
                sealed.check.matcher == Matcher::Status && has(&sealed.value, &429.into());
        }
    }

    pub(crate) fn expects_rate_limit(&self) -> bool {
        self.expects_rate_limit
    }

    /// Whether some tool's last answer was a 429 that no check asked for.
    pub(crate) fn was_rate_limited(&self) -> bool {
        !self.expects_rate_limit && self.answers.values().any(|one| one.result.status == Some(429))
    }

    /// Whether some tool's last call was malformed, or went to a path that may not be there.
    pub(crate) fn has_missed_call(&self) -> bool {
        self.answers.values().any(|answer| matches!(answer.look(false), Look::Missed(..)))
    }

    /// Says whether the oracle vouched for what the errand is about, so that a 404 is a refusal.
    pub(crate) fn with_given(self, has_given: bool) -> Self {
        Self { has_given, ..self }
    }

    /// Whether the product reported a call of any of its tools.
    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Whether a check depends on the product's words.
    pub(crate) fn reads_replies(&self) -> bool {
        self.reads_replies
    }

    /// Takes in the episode's next step.
    pub(crate) fn observe(&mut self, step: &Step) {
        match &step.deed {
            Deed::Said { text, .. } if self.exchanges.is_some() => {
                self.said.entry(step.turn).or_default().push(text.as_str().into());
            }
            Deed::Called { tool, args, meant } => self.called(tool, args, meant.as_ref()),
            Deed::Replied { reply, .. } => self.replied(step.turn, reply),
            Deed::Returned { tool, result, .. } => self.returned(step, tool, result),
            Deed::Showed { view, .. } => {
                self.keep(|all| (json!(all.typed), json!(view.text), Source::Screen));
                self.screen = Some(view.text.clone());
                self.screens.add(view);
            }
            _ => {}
        }
    }

    /// Takes in the time to the first part of a reply, which no step holds.
    pub(crate) fn answered(&mut self, after_ms: u64) {
        self.timed(Timing::FirstReply, Some(after_ms));
    }

    /// A tool that answered 401, if the product gave the actor no other answer at all.
    pub(crate) fn locked_out_of(&self) -> Option<&str> {
        let has_other_answers = self.was_let_in || self.has_replied;
        self.answers.keys().min().filter(|_| !has_other_answers).map(String::as_str)
    }

    /// Whether the product was called, turned every call down, and showed nothing else.
    pub(crate) fn was_always_refused(&self) -> bool {
        let showed_more = self.has_replied || self.screen.is_some();
        !self.answers.is_empty() && !showed_more && !self.answers.values().any(|one| one.has_worked)
    }

    /// The question as it must be put to find what was typed, if a habit changed what it names.
    pub(crate) fn as_typed(&self, question: &Question) -> Option<Question> {
        let mut typed = question.clone();
        for arg in typed.args.values_mut() {
            if let Some(slip) = self.slips.iter().rfind(|slip| *arg == slip.meant) {
                *arg = slip.typed.as_str().into();
            }
        }
        (typed != *question).then_some(typed)
    }

    /// A stored value as it would be had the actor made no slip, if that is another.
    /// What `reader` was itself given is left, since a search says its query back.
    pub(super) fn as_meant(&self, stored: &Value, reader: Option<&str>) -> Option<Value> {
        let slips = self.slips.iter().filter(|slip| Some(slip.tool.as_str()) != reader);
        let mut restored = None;
        for slip in slips {
            slip.undo(restored.get_or_insert_with(|| stored.clone()));
        }
        restored.filter(|restored| restored != stored)
    }

    fn called(&mut self, tool: &str, args: &Args, meant: Option<&Args>) {
        for (name, meant) in meant.into_iter().flatten() {
            if let (Some(meant), Some(typed)) =
                (meant.as_str(), args.get(name).and_then(Value::as_str))
                && meant != typed
            {
                let (meant, typed) = (meant.to_owned(), typed.trim().to_owned());
                self.slips.push(Slip { tool: tool.to_owned(), meant, typed });
            }
        }
        if is_command(tool) && self.exchanges.is_some() {
            self.typed.extend(args.get("text").cloned());
        }
        self.pending.push((tool.to_owned(), args.clone()));
    }

    fn returned(&mut self, step: &Step, tool: &str, result: &ToolResult) {
        let call = self.pending.iter().position(|(called, _)| called == tool);
        let args = call.map(|at| self.pending.remove(at).1).unwrap_or_default();
        let has_worked = self.answers.get(tool).is_some_and(|earlier| earlier.has_worked);
        let answer = Answer::new(result, &args, step.request.as_deref(), has_worked);
        self.was_let_in |= result.status != Some(401);
        // A command's result is the device's own word. What the product shows is the screen.
        if !is_command(tool) {
            self.keep(|_| {
                let source = Source::Tool(tool.to_owned(), answer.without_body().into());
                (args.into(), result.body.clone(), source)
            });
        }
        self.answers.insert(tool.to_owned(), answer);
    }

    fn replied(&mut self, turn: u32, reply: &Reply) {
        self.has_replied = true;
        self.timed(Timing::FirstAudio, reply.first_audio_ms);
        self.timed(Timing::Stop, reply.stop_ms);
        self.may_miss_calls |= reply.calls.is_empty() && !reply.has_no_calls;
        self.calls.extend(reply.calls.iter().cloned());
        if !reply.text.is_empty() || reply.calls.is_empty() {
            let text = self.replies.entry(turn).or_default();
            if !text.is_empty() && !reply.text.is_empty() {
                text.push('\n');
            }
            text.push_str(&reply.text);
        }
        let calls =
            reply.calls.iter().map(|call| json!({ "args": call.args, "result": call.result }));
        let text = (!reply.text.is_empty()).then(|| json!(reply.text));
        for content in text.into_iter().chain(reply.extras.iter().cloned()).chain(calls) {
            self.keep(|all| (json!(all.said.get(&turn)), content, Source::Reply));
        }
    }

    fn keep(&mut self, exchange: impl FnOnce(&Self) -> (Value, Value, Source)) {
        if let Some(mut exchanges) = self.exchanges.take() {
            let (request, content, source) = exchange(self);
            exchanges.push(Exchange { request, content, source });
            self.exchanges = Some(exchanges);
        }
    }

    fn timed(&mut self, what: Timing, ms: Option<u64>) {
        let slowest = ms.max(self.slowest_ms.get(&what).copied());
        self.slowest_ms.extend(slowest.map(|ms| (what, ms)));
    }
}

impl Slip {
    fn undo(&self, value: &mut Value) {
        match value {
            Value::String(text) if text.trim() == self.typed => text.clone_from(&self.meant),
            // One mistyped word may be another word, which the product held anyway.
            Value::String(text) if self.typed.contains(' ') => {
                *text = text.replace(&self.typed, &self.meant);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.undo(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.undo(field)),
            _ => {}
        }
    }
}
