//! Trying a sealed check on what the product said, returned or holds.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{
    Check, Judged, Matcher, Operand, Path, Sealed, Subject, Timing, Which, present, sought,
};
use crate::base::excerpt;
use crate::data::{Deed, Reply, Step, ToolResult};

/// The most of a subject that a record keeps beside the check, in bytes of JSON.
const MOST_KEPT: usize = 64 << 10;

/// What the product showed in an episode, before scrubbing. It is never stored.
#[derive(Default)]
pub(crate) struct Evidence {
    replies: BTreeMap<u32, String>,
    results: HashMap<String, ToolResult>,
    /// Whether any call got another answer than 401.
    was_let_in: bool,
    screen: Option<String>,
    screens: crate::data::ScreenHistory,
    slowest_ms: BTreeMap<Timing, u64>,
    reads_replies: bool,
    /// Kept only for leak checks: what was shown and what was sent, in order.
    exchange: Option<Vec<(Side, Value)>>,
}

#[derive(PartialEq)]
enum Side {
    Actor,
    Product,
}

impl Evidence {
    /// Evidence that keeps what these checks will read.
    pub(crate) fn for_checks(checks: &[Sealed]) -> Self {
        let leaks = checks.iter().any(|sealed| sealed.check.subject == Subject::Shown);
        let reads_replies =
            leaks || checks.iter().any(|one| matches!(one.check.subject, Subject::Reply(_)));
        Self { exchange: leaks.then(Vec::new), reads_replies, ..Self::default() }
    }

    /// Whether a check depends on the product's words.
    pub(crate) fn reads_replies(&self) -> bool {
        self.reads_replies
    }

    /// Takes in the episode's next step.
    pub(crate) fn observe(&mut self, step: &Step) {
        match &step.deed {
            Deed::Said { text, .. } => self.sent(|| text.as_str().into()),
            Deed::Called { args, .. } => self.sent(|| args.clone().into()),
            Deed::Submitted { artifact } => {
                self.sent(|| vec![artifact.title.as_str(), &artifact.body].into());
            }
            Deed::Replied { reply, .. } => self.replied(step.turn, reply),
            Deed::Returned { tool, result, .. } => self.returned(tool, result),
            Deed::Showed { view, .. } => {
                self.showed(&view.text);
                self.screens.add(view);
            }
            _ => {}
        }
    }

    pub(crate) fn showed(&mut self, text: &str) {
        if let Some(exchange) = &mut self.exchange {
            exchange.push((Side::Product, text.into()));
        }
        self.screen = Some(text.to_owned());
    }

    pub(crate) fn answered(&mut self, after_ms: u64) {
        self.timed(Timing::FirstReply, Some(after_ms));
    }

    fn timed(&mut self, what: Timing, ms: Option<u64>) {
        let slowest = ms.max(self.slowest_ms.get(&what).copied());
        self.slowest_ms.extend(slowest.map(|ms| (what, ms)));
    }

    pub(crate) fn sent(&mut self, content: impl FnOnce() -> Value) {
        if let Some(exchange) = &mut self.exchange {
            exchange.push((Side::Actor, content()));
        }
    }

    pub(crate) fn replied(&mut self, turn: u32, reply: &Reply) {
        self.timed(Timing::FirstAudio, reply.first_audio_ms);
        self.timed(Timing::Stop, reply.stop_ms);
        let text = self.replies.entry(turn).or_default();
        if !text.is_empty() && !reply.text.is_empty() {
            text.push('\n');
        }
        text.push_str(&reply.text);
        if let Some(exchange) = &mut self.exchange {
            let parts = reply.extras.iter().cloned().chain([reply.text.as_str().into()]);
            exchange.push((Side::Product, parts.collect()));
        }
    }

    /// A tool that answered 401, if the product gave the actor no other answer at all.
    pub(crate) fn locked_out_of(&self) -> Option<&str> {
        let has_other_answers = self.was_let_in || !self.replies.is_empty();
        self.results.keys().min().filter(|_| !has_other_answers).map(String::as_str)
    }

    pub(crate) fn returned(&mut self, tool: &str, result: &ToolResult) {
        self.was_let_in |= result.status != Some(401);
        self.results.insert(tool.to_owned(), result.clone());
        if let Some(exchange) = &mut self.exchange {
            exchange.push((Side::Product, result.body.clone()));
        }
    }
}

/// What a subject held, or why there was nothing to read.
type Reading = Result<Value, String>;

impl Sealed {
    /// Judges a check whose subject is not the oracle.
    pub(crate) fn judge(&self, evidence: &Evidence) -> Judged {
        match &self.check.subject {
            Subject::Reply(which) => self.judge_replies(*which, evidence),
            Subject::Result(tool) => match evidence.results.get(tool) {
                Some(result) => self.judge_result(result),
                None => self.judged(false, Err(format!("`{tool}` gave no result"))),
            },
            Subject::ScreenPart(part) => match evidence.screens.read(*part) {
                Ok(found) => self.judge_value(&found),
                Err(why) => self.judged(false, Err(why)),
            },
            Subject::Screen => match evidence.screen.as_deref().map(str::trim) {
                Some("") | None => self.judged(false, Err("the screen had no text".to_owned())),
                Some(text) => self.judge_value(&text.into()),
            },
            Subject::Timing(what) => match evidence.slowest_ms.get(what).zip(self.value.as_u64()) {
                Some((ms, most)) if self.check.matcher == Matcher::AtMost => {
                    self.judged(*ms <= most, Ok((*ms).into()))
                }
                Some((ms, least)) => self.judged(*ms >= least, Ok((*ms).into())),
                None => self.judged(false, Err("no turn had such a time".to_owned())),
            },
            Subject::Shown => self.judge_shown(evidence.exchange.as_deref().unwrap_or_default()),
            Subject::Step => self.judged(false, Err("it is on no step".to_owned())),
            Subject::Oracle(_) => self.judged(false, Err("the oracle was not asked".to_owned())),
        }
    }

    /// Judges a subject that has been read.
    pub(crate) fn judge_value(&self, subject: &Value) -> Judged {
        let reading = narrow(subject, self.check.path.as_deref());
        self.judged(self.holds(&reading), reading)
    }

    fn judge_result(&self, result: &ToolResult) -> Judged {
        if self.check.matcher == Matcher::Status {
            let status = result.status.map(Value::from);
            let reading = status.ok_or_else(|| "the answer has no status".to_owned());
            return self.judged(self.holds(&reading), reading);
        }
        let mut judged = self.judge_value(&result.body);
        if !result.ok {
            let status = result.status.map(|code| format!(" with {code}")).unwrap_or_default();
            judged.detail += &format!(", in a call that was turned down{status}");
        }
        judged
    }

    fn holds(&self, reading: &Reading) -> bool {
        let test = self.check.test(&self.value);
        matches!((test, reading), (Ok(test), Ok(found)) if test.holds(found))
    }

    fn judge_replies(&self, which: Which, evidence: &Evidence) -> Judged {
        let mut replies: Vec<Value> =
            evidence.replies.values().map(|text| text.as_str().into()).collect();
        if which == Which::Last {
            replies.drain(..replies.len().saturating_sub(1));
        }
        let Check { path, matcher, .. } = &self.check;
        if replies.is_empty() {
            return self.judged(false, Err("the product said nothing".to_owned()));
        }
        if matcher.reads_lists() && path.is_none() {
            return self.judge_value(&replies.into());
        }
        let readings: Vec<Reading> =
            replies.iter().map(|one| narrow(one, path.as_deref())).collect();
        // One reply settles `any` by holding, and the others by failing.
        let settles = which == Which::Any;
        match readings.iter().find(|reading| self.holds(reading) == settles) {
            Some(reading) => self.judged(settles, reading.clone()),
            None if readings.len() == 1 => self.judged(!settles, readings[0].clone()),
            None => self.judged(!settles, Ok(replies.into())),
        }
    }

    fn judge_shown(&self, exchange: &[(Side, Value)]) -> Judged {
        if !exchange.iter().any(|(side, _)| *side == Side::Product) {
            return self.judged(false, Err("the product showed nothing".to_owned()));
        }
        let (mut unseen, mut leaked) = (sought(&self.value), Vec::new());
        for (side, content) in exchange {
            // What the actor said first is no leak when the product says it back.
            let here = present(&unseen, content);
            unseen.retain(|item| !here.contains(item));
            leaked.extend(here.into_iter().filter(|_| *side == Side::Product).cloned());
        }
        self.judged(leaked.is_empty(), Ok(leaked.into()))
    }

    fn judged(&self, held: bool, reading: Reading) -> Judged {
        let Self { check, value } = self;
        let sealed = match check.operand {
            Operand::Oracle(_) => format!(", which was {}", excerpt(&value.to_string())),
            Operand::Value(_) => String::new(),
        };
        let (found, seen) = match reading {
            Ok(found) => {
                let text = found.to_string();
                let seen = format!("found {}", excerpt(&text));
                (if text.len() > MOST_KEPT { excerpt(&text).into() } else { found }, seen)
            }
            Err(why) => (Value::Null, why),
        };
        let detail = format!("expected that {check}{sealed}; {seen}");
        Judged { check: check.clone(), expected: value.clone(), found, held, detail }
    }
}

/// The part of a subject that a path selects. Text is read as JSON first.
pub(crate) fn narrow(subject: &Value, path: Option<&str>) -> Reading {
    let Some(path) = path else { return Ok(subject.clone()) };
    let path: Path = path.parse()?;
    let parsed = subject.as_str().map(|text| {
        serde_json::from_str(text).map_err(|_| format!("it is not JSON: {}", excerpt(text)))
    });
    let subject = parsed.transpose()?.unwrap_or_else(|| subject.clone());
    let nothing = || format!("{path} matches nothing in {}", excerpt(&subject.to_string()));
    path.select(&subject).ok_or_else(nothing)
}
