//! Checks: one subject and one matcher, as data.

mod build;
mod echo;
mod error_report;
mod evidence;
mod judge;
mod look;
mod matcher;
mod numbers;
mod path;
mod pattern;
mod predicate;
mod prose;
mod search;
mod shown;
mod stored;
mod wording;
mod written;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use build::*;
pub use error_report::is_error_report;
pub(crate) use evidence::Evidence;
pub(crate) use judge::narrow;
pub(crate) use look::is_write;
pub use matcher::*;
pub use path::*;
pub(crate) use search::{present, sought};
pub(crate) use written::ONE_SUBJECT;

use crate::base::{Scrubber, excerpt};
use crate::data::Args;

/// One subject and one matcher.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "written::Keys", into = "written::Keys")]
#[non_exhaustive]
#[must_use]
pub struct Check {
    /// What it stands for, in the author's words. A finding takes its title from it.
    pub name: Option<String>,
    /// What it reads.
    pub subject: Subject,
    /// A JSONPath that narrows the subject.
    pub path: Option<String>,
    /// How it compares.
    pub matcher: Matcher,
    /// What it compares with.
    pub operand: Operand,
    /// For how long the oracle is asked again until the check holds.
    pub within: Option<Duration>,
    pattern: pattern::Pattern,
    predicate: predicate::Predicate,
}

/// What a check reads. The actor's own words are not among the choices.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Subject {
    /// What the product said. The messages of one turn count as one reply.
    Reply(Which),
    /// This tool's last result.
    Result(String),
    /// The oracle's answer.
    Oracle(Question),
    /// The text on the device's last screen.
    Screen,
    /// Something else of the device's screen.
    ScreenPart(crate::data::ScreenPart),
    /// The longest that the product took, in milliseconds. It goes with `at_most` and `at_least`.
    Timing(Timing),
    /// Every reply, tool result and screen, less what only echoes the actor. Leak checks read this.
    Shown,
    /// The result, reply or screen of the script step that the check is written on.
    Step,
    /// The arguments of each call that the product made of this tool of its own, as a list.
    Called(String),
}

/// A time that is measured in each turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Timing {
    /// From the actor's message to the first part of the answer.
    FirstReply,
    /// From the end of the actor's speech to the product's first sound.
    FirstAudio,
    /// From the actor's cutting in to the product's falling silent.
    Stop,
}

/// Which of the product's replies a check reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Which {
    /// The last.
    Last,
    /// At least one must match.
    Any,
    /// Every one must match.
    All,
}

/// A question to the oracle.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Question {
    /// The question's name.
    pub oracle: String,
    /// Its arguments.
    #[serde(default, skip_serializing_if = "Args::is_empty")]
    pub args: Args,
    /// A JSONPath that narrows the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// What a check compares with.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    /// A value written in the job.
    Value(Value),
    /// The oracle's answer before the episode.
    Oracle(Question),
}

/// A check with the value it compares with, fixed before the first step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sealed {
    /// The check.
    pub check: Check,
    /// The value.
    pub value: Value,
}

/// A sealed check, and what it found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judged {
    /// The check.
    pub check: Check,
    /// The value it compared with.
    pub expected: Value,
    /// What its subject held. A very large value is cut down to the start of its text.
    pub found: Value,
    /// Whether it held.
    pub held: bool,
    /// What was expected and what was found, in a sentence.
    pub detail: String,
    #[serde(rename = "inconclusive", default, skip_serializing_if = "Option::is_none")]
    pub(crate) gap: Option<Gap>,
}

/// Why a check that did not hold says nothing about the product.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Gap {
    /// What it reads is not there, or is another kind of value. The job may be wrong.
    Unreadable,
    /// What should be absent was, but nothing had really looked for it.
    NoLook,
    /// The product asked for fewer requests instead of answering.
    RateLimited,
}

impl Check {
    /// Asks the oracle again until the check holds, for a product that indexes late.
    pub fn within(self, time: Duration) -> Self {
        Self { within: Some(time), ..self }
    }

    /// Says what it stands for, such as "Visitors cannot find salaries".
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Whether it says that something must not be shown anywhere.
    pub(crate) fn is_leak_check(&self) -> bool {
        self.subject == Subject::Shown && self.matcher == Matcher::Lacks
    }

    /// The questions it puts to the oracle.
    pub(crate) fn questions(&self) -> impl Iterator<Item = &Question> {
        let subject =
            if let Subject::Oracle(question) = &self.subject { Some(question) } else { None };
        let operand =
            if let Operand::Oracle(question) = &self.operand { Some(question) } else { None };
        subject.into_iter().chain(operand)
    }

    fn scrub(&mut self, scrubber: &Scrubber) {
        // A record in memory is to be the same as one on disk.
        self.predicate = Default::default();
        if let Subject::Oracle(question) = &mut self.subject {
            scrubber.fields(&mut question.args);
        }
        match &mut self.operand {
            Operand::Value(value) => scrubber.value(value),
            Operand::Oracle(question) => scrubber.fields(&mut question.args),
        }
        for text in self.path.iter_mut().chain(&mut self.name) {
            scrubber.string(text);
        }
    }
}

impl Sealed {
    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        self.check.scrub(scrubber);
        scrubber.value(&mut self.value);
    }
}

impl Judged {
    /// Whether it neither held nor showed the product to be wrong: a path matched nothing, a
    /// request was malformed, or an echo could not be told from a leak.
    pub fn is_inconclusive(&self) -> bool {
        self.gap.is_some()
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        self.check.scrub(scrubber);
        scrubber.value(&mut self.expected);
        scrubber.value(&mut self.found);
        scrubber.string(&mut self.detail);
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.subject)?;
        self.path.iter().try_for_each(|path| write!(f, " at {path}"))?;
        match &self.operand {
            Operand::Value(ms) if matches!(self.subject, Subject::Timing(_)) => {
                write!(
                    f,
                    " is at {} {ms} ms",
                    if self.matcher == Matcher::AtMost { "most" } else { "least" }
                )
            }
            Operand::Value(Value::String(words)) if self.matcher == Matcher::Satisfies => {
                write!(f, " {}", excerpt(words))
            }
            Operand::Value(Value::Array(statuses)) if self.matcher == Matcher::Status => {
                let statuses: Vec<_> = statuses.iter().map(Value::to_string).collect();
                write!(f, " {}", self.matcher.with(statuses.join(" or ")))
            }
            Operand::Value(value) => {
                write!(f, " {}", self.matcher.with(excerpt(&value.to_string())))
            }
            Operand::Oracle(question) => write!(f, " {}", self.matcher.with(question)),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reply(Which::Last) => f.write_str("the last reply"),
            Self::Reply(Which::Any) => f.write_str("some reply"),
            Self::Reply(Which::All) => f.write_str("every reply"),
            Self::Result(tool) => write!(f, "the result of `{tool}`"),
            Self::Oracle(question) => write!(f, "{question}"),
            Self::Screen => f.write_str("the screen"),
            Self::ScreenPart(part) => part.fmt(f),
            Self::Timing(Timing::FirstReply) => f.write_str("the time to the first reply"),
            Self::Timing(Timing::FirstAudio) => f.write_str("the time to the first audio"),
            Self::Timing(Timing::Stop) => f.write_str("the time to stop when interrupted"),
            Self::Shown => f.write_str("what the product showed"),
            Self::Called(tool) => write!(f, "the list of the product's calls of `{tool}`"),
            Self::Step => f.write_str("the step's answer"),
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<_> =
            self.args.iter().map(|(name, value)| format!("{name}={value}")).collect();
        write!(f, "the oracle's `{}`", self.oracle)?;
        if !args.is_empty() {
            write!(f, " ({})", excerpt(&args.join(", ")))?;
        }
        self.path.iter().try_for_each(|path| write!(f, " at {path}"))
    }
}
