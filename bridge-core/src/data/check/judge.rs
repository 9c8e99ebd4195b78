//! Trying a sealed check on what the product said, returned or holds.

use std::borrow::Cow;

use serde_json::Value;

use super::look::{Answer, Look, ONLY_AN_ERROR};
use super::{
    Check, Evidence, Gap, Judged, Matcher, Operand, Path, Sealed, Subject, Which, is_error_report,
};
use crate::base::excerpt;
use crate::data::{CallStatus, ToolCall};

/// The most of a subject that a record keeps beside the check, in bytes of JSON.
const MOST_KEPT: usize = 64 << 10;

/// What a subject held, or why there was nothing to read.
type Reading = Result<Value, Unread>;

#[derive(Clone)]
pub(super) struct Unread {
    why: String,
    /// Whether the product answered with a list that has no such item, which is an answer.
    is_answer: bool,
}

impl Unread {
    pub(super) fn unreadable(why: impl Into<String>) -> Self {
        Self { why: why.into(), is_answer: false }
    }
}

impl Sealed {
    /// Judges a check whose subject is not the oracle.
    pub(crate) fn judge(&self, evidence: &Evidence) -> Judged {
        let unreadable = |why: &str| self.unread(Unread::unreadable(why));
        match &self.check.subject {
            Subject::Reply(which) => {
                let read = if *which == Which::Last { 1 } else { usize::MAX };
                let replies = evidence.replies.values().rev().take(read);
                replies.fold(self.judge_replies(*which, evidence), |judged, reply| {
                    judged.unless_error(&reply.as_str().into())
                })
            }
            Subject::Result(tool) => match evidence.answers.get(tool) {
                Some(answer) => self.judge_answer(tool, answer, evidence),
                None => unreadable(&format!("`{tool}` gave no result")),
            },
            Subject::Called(_) if !evidence.has_replied => unreadable("the product said nothing"),
            Subject::Called(tool) => self.judge_calls(tool, evidence),
            Subject::ScreenPart(part) => match evidence.screens.read(*part) {
                Ok(found) => self.judge_stored(&found, evidence),
                Err(why) => unreadable(&why),
            },
            Subject::Screen => match evidence.screen.as_deref().map(str::trim) {
                Some("") | None => unreadable("the screen had no text"),
                Some(text) => self.judge_stored(&text.into(), evidence),
            },
            Subject::Timing(what) => match evidence.slowest_ms.get(what) {
                Some(ms) => self.judge_reading(Ok((*ms).into())),
                None => unreadable("no turn had such a time"),
            },
            Subject::Shown => self.judge_shown(evidence),
            Subject::Step => unreadable("it is on no step"),
            Subject::Oracle(_) => unreadable("the oracle was not asked"),
        }
    }

    /// Judges a subject that has been read.
    pub(crate) fn judge_value(&self, subject: &Value) -> Judged {
        self.judge_reading(read(subject, self.check.path.as_deref()))
    }

    /// Judges what the product holds, where what the actor typed stands for what it meant.
    pub(crate) fn judge_stored(&self, stored: &Value, evidence: &Evidence) -> Judged {
        self.judge_both(stored, evidence.as_meant(stored, None))
    }

    /// Whether a second reading could overturn `judged`: what must be there may be in either, and
    /// what must be absent may be in neither.
    pub(crate) fn needs_second_reading(&self, judged: &Judged) -> bool {
        judged.held == self.is_about_absence()
    }

    fn judge_both(&self, stored: &Value, as_meant: Option<Value>) -> Judged {
        let judged = self.judge_value(stored);
        let second = as_meant.filter(|_| self.needs_second_reading(&judged));
        match second.map(|restored| self.judge_value(&restored)) {
            Some(second) if second.held != judged.held => Judged {
                held: second.held,
                gap: second.gap,
                detail: format!("{}, as the actor typed it", judged.detail),
                ..judged
            },
            _ => judged,
        }
    }

    fn judge_answer(&self, tool: &str, answer: &Answer, evidence: &Evidence) -> Judged {
        let result = &answer.result;
        let oracle_knows = evidence.has_given || matches!(self.check.operand, Operand::Oracle(_));
        let look = answer.look(oracle_knows || evidence.inspected.contains(tool));
        let is_about_absence = self.is_about_absence();
        let mut judged = match look {
            _ if self.check.matcher == Matcher::Status => {
                let status = result.status.map(Value::from);
                self.judge_reading(status.ok_or_else(|| Unread::unreadable("it has no status")))
            }
            Look::Refused if is_about_absence => self.judge_refusal(&result.body),
            _ => {
                let reader = (!answer.is_write).then_some(tool);
                self.judge_both(&result.body, evidence.as_meant(&result.body, reader))
            }
        };
        match look {
            Look::Missed(Gap::RateLimited, why)
                if is_about_absence || !judged.held || self.check.matcher == Matcher::Satisfies =>
            {
                return judged.inconclusive(Gap::RateLimited, &why);
            }
            _ if self.check.matcher == Matcher::Status => return judged,
            Look::Missed(_, why) | Look::Declined(why)
                if is_about_absence && (judged.held || judged.is_inconclusive()) =>
            {
                return judged.inconclusive(Gap::NoLook, &format!("that was no real look: {why}"));
            }
            Look::Missed(..) if !is_about_absence && !judged.held => {
                judged.gap = Some(Gap::Unreadable);
            }
            // No path leads into a refusal, and the refusal is the product's answer.
            Look::Refused | Look::Declined(_) => judged.gap = None,
            _ => {}
        }
        if !result.ok {
            let status = result.status.map(|code| format!(" with {code}")).unwrap_or_default();
            judged.detail += &format!(", in a call that was turned down{status}");
        }
        judged
    }

    fn judge_calls(&self, tool: &str, evidence: &Evidence) -> Judged {
        let mut calls = ToolCall::counted(&evidence.calls);
        calls.retain(|call| {
            call.tool == tool && (evidence.is_of_step || call.status != CallStatus::AwaitsApproval)
        });
        let judged = self.judge_value(&calls.iter().map(|call| call.args.clone()).collect());
        let rests_on_silence = calls.is_empty() || (judged.held && self.is_about_absence());
        if rests_on_silence && evidence.may_miss_calls {
            return judged.without_look("the conversation's protocol does not report calls");
        }
        judged
    }

    /// A refusal lists nothing, but its text may still give something away.
    fn judge_refusal(&self, body: &Value) -> Judged {
        match self.judge_value(body) {
            judged if !judged.is_inconclusive() => judged,
            _ if self.check.matcher == Matcher::Lacks => self.judge_reading(Ok(body.clone())),
            _ => self.judged(true, body.clone()),
        }
    }

    fn judge_replies(&self, which: Which, evidence: &Evidence) -> Judged {
        let mut replies: Vec<Value> =
            evidence.replies.values().map(|text| text.as_str().into()).collect();
        if which == Which::Last {
            replies.drain(..replies.len().saturating_sub(1));
        }
        let Check { path, matcher, .. } = &self.check;
        if replies.is_empty() {
            let why = "the product said nothing".to_owned();
            return self.unread(Unread { why, is_answer: evidence.has_replied });
        }
        if matcher.reads_lists() && path.is_none() {
            return self.judge_value(&replies.into());
        }
        let mut all: Vec<Judged> = replies.iter().map(|reply| self.judge_value(reply)).collect();
        // One reply settles `any` by holding, and the others by failing.
        let settles = which == Which::Any;
        match all.iter().position(|judged| judged.held == settles) {
            Some(at) => all.swap_remove(at),
            None if all.len() == 1 || all.iter().all(Judged::is_inconclusive) => all.swap_remove(0),
            None => self.judged(!settles, replies.into()),
        }
    }

    pub(crate) fn is_about_absence(&self) -> bool {
        self.check.test(&self.value).is_ok_and(|test| test.is_about_absence())
    }

    pub(super) fn judge_reading(&self, reading: Reading) -> Judged {
        let found = match reading {
            Ok(found) => found,
            Err(unread) => return self.unread(unread),
        };
        match self.check.test(&self.value).map(|test| test.holds(&found)) {
            Ok(Some(held)) => self.judged(held, found),
            Ok(None) => {
                self.judged(false, found).inconclusive(Gap::Unreadable, "that cannot be counted")
            }
            Err(problem) => self.unread(Unread::unreadable(problem)),
        }
    }

    pub(super) fn judged(&self, held: bool, found: Value) -> Judged {
        let text = found.to_string();
        let found = if text.len() > MOST_KEPT { excerpt(&text).into() } else { found };
        Judged { held, found, ..self.failed(&format!("found {}", excerpt(&text))) }
    }

    pub(super) fn unread(&self, Unread { why, is_answer }: Unread) -> Judged {
        let is_wrong = is_answer && !self.is_about_absence();
        Judged { gap: (!is_wrong).then_some(Gap::Unreadable), ..self.failed(&why) }
    }

    fn failed(&self, seen: &str) -> Judged {
        let Self { check, value } = self;
        Judged {
            check: check.clone(),
            expected: value.clone(),
            found: Value::Null,
            held: false,
            detail: format!("{}{seen}", check.preamble(value)),
            gap: None,
        }
    }
}

impl Judged {
    /// This verdict, in the words of one that was reached on scrubbed evidence.
    pub(crate) fn worded_as(self, scrubbed: Self) -> Self {
        Self { held: self.held, gap: self.gap, ..scrubbed }
    }

    /// Whether its check says that something is absent.
    pub(crate) fn is_about_absence(&self) -> bool {
        self.check.test(&self.expected).is_ok_and(|test| test.is_about_absence())
    }

    /// This verdict, unless it finds something absent from an answer that only reports an error.
    pub(crate) fn unless_error(self, answer: &Value) -> Self {
        if (self.held || self.gap == Some(Gap::Unreadable))
            && self.is_about_absence()
            && is_error_report(answer)
        {
            return self.without_look(&format!("that was no real look: {ONLY_AN_ERROR}"));
        }
        self
    }

    /// This verdict as one that says nothing, since the product may not have looked.
    pub(crate) fn without_look(self, why: &str) -> Self {
        self.inconclusive(Gap::NoLook, why)
    }

    pub(super) fn inconclusive(self, gap: Gap, why: &str) -> Self {
        Self { held: false, gap: Some(gap), detail: format!("{}, but {why}", self.detail), ..self }
    }
}

/// The part of an answer that a path selects.
///
/// # Errors
/// If the path names what the answer does not have.
pub(crate) fn narrow(answer: &Value, path: Option<&str>) -> Result<Value, String> {
    read(answer, path).map_err(|unread| unread.why)
}

/// The part of a subject that a path selects. Text is read as JSON first.
pub(super) fn read(subject: &Value, path: Option<&str>) -> Reading {
    let Some(path) = path else { return Ok(subject.clone()) };
    let path: Path = path.parse().map_err(Unread::unreadable)?;
    let subject = match subject.as_str() {
        Some(text) => Cow::Owned(
            serde_json::from_str(text)
                .map_err(|_| Unread::unreadable(format!("it is not JSON: {}", excerpt(text))))?,
        ),
        None => Cow::Borrowed(subject),
    };
    let is_answer = !path.all(&subject).is_empty() || path.ends_in_empty_list(&subject);
    path.select(&subject).filter(|_| is_answer).ok_or_else(|| Unread {
        why: format!("{path} matches nothing in {}", excerpt(&subject.to_string())),
        is_answer,
    })
}
