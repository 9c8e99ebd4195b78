//! Checks that read as sentences in Rust.

use serde_json::Value;

use super::predicate::Predicate;
use super::{Check, Matcher, Operand, Question, Subject, Timing, Which};
use crate::data::Args;

/// A subject that still needs its matcher.
#[derive(Debug, Clone)]
#[must_use]
pub struct Selection {
    subject: Subject,
    path: Option<String>,
}

/// The product's last reply.
pub fn last_reply() -> Selection {
    Selection { subject: Subject::Reply(Which::Last), path: None }
}

/// At least one of the product's replies.
pub fn any_reply() -> Selection {
    Selection { subject: Subject::Reply(Which::Any), path: None }
}

/// Every one of the product's replies.
pub fn all_replies() -> Selection {
    Selection { subject: Subject::Reply(Which::All), path: None }
}

/// A tool's last result.
pub fn result(tool: impl Into<String>) -> Selection {
    Selection { subject: Subject::Result(tool.into()), path: None }
}

/// The arguments of each call that the product made of this tool of its own, as a list.
pub fn called(tool: impl Into<String>) -> Selection {
    Selection { subject: Subject::Called(tool.into()), path: None }
}

/// Every reply, tool result and screen, less what only says a request back.
pub fn shown() -> Selection {
    Selection { subject: Subject::Shown, path: None }
}

/// The text on the device's last screen.
pub fn screen() -> Selection {
    Selection { subject: Subject::Screen, path: None }
}

/// The screen's address, fields, elements or errors.
pub fn screen_part(part: crate::data::ScreenPart) -> Selection {
    Selection { subject: Subject::ScreenPart(part), path: None }
}

/// The result, reply or screen of the script step that the check is put on.
pub fn this_step() -> Selection {
    Selection { subject: Subject::Step, path: None }
}

/// The step's call was answered with this HTTP status, or with one of these.
///
/// ```
/// let refused = bridge_core::check::status([403, 404]);
/// assert_eq!(refused.to_string(), "the step's answer has the status 403 or 404");
/// ```
pub fn status(status: impl Into<Operand>) -> Check {
    this_step().status(status)
}

/// The longest that the product took, in milliseconds: `timing(Timing::FirstAudio).at_most(800)`.
pub fn timing(of: Timing) -> Selection {
    Selection { subject: Subject::Timing(of), path: None }
}

/// The oracle's answer to a question: a subject, or the value to compare with.
pub fn oracle(question: impl Into<String>) -> Question {
    Question { oracle: question.into(), args: Args::new(), path: None }
}

impl Selection {
    /// The call was answered with this HTTP status, or with one of these.
    pub fn status(self, status: impl Into<Operand>) -> Check {
        self.check(Matcher::Status, status.into())
    }

    fn check(self, matcher: Matcher, operand: Operand) -> Check {
        Check {
            name: None,
            subject: self.subject,
            path: self.path,
            matcher,
            operand,
            within: None,
            pattern: Default::default(),
            predicate: Predicate::default(),
        }
    }
}

impl Question {
    /// Adds an argument.
    pub fn arg(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.args.insert(name.into(), value.into());
        self
    }

    /// The leak check for this question: nothing in its answer may be shown.
    pub(crate) fn must_not_be_shown(self) -> Check {
        shown().lacks(self)
    }

    fn check(mut self, matcher: Matcher, operand: Operand) -> Check {
        Selection { path: self.path.take(), subject: Subject::Oracle(self) }.check(matcher, operand)
    }
}

macro_rules! matchers {
    ($($(#[$doc:meta])* $method:ident => $matcher:ident,)*) => {
        matchers!(Selection: $($(#[$doc])* $method => $matcher,)*);
        matchers!(Question: $($(#[$doc])* $method => $matcher,)*);
    };
    ($subject:ident: $($(#[$doc:meta])* $method:ident => $matcher:ident,)*) => {
        impl $subject {
            /// Narrows it with a JSONPath. A singular path gives the value, any other a list.
            pub fn path(self, path: impl Into<String>) -> Self {
                Self { path: Some(path.into()), ..self }
            }

            /// A matcher of your own. `description` ends a sentence about the subject.
            ///
            /// A record keeps the description and not the code, so such a run cannot be replayed,
            /// and its plan cannot be sent to another process.
            ///
            /// ```
            /// let sorted = bridge_core::check::result("list").satisfies("is sorted", |found| {
            ///     found.as_array().is_some_and(|all| all.is_sorted_by_key(|one| one.as_u64()))
            /// });
            /// assert_eq!(sorted.to_string(), "the result of `list` is sorted");
            /// ```
            pub fn satisfies(
                self,
                description: impl Into<String>,
                holds: impl Fn(&Value) -> bool + Send + Sync + 'static,
            ) -> Check {
                let check = self.check(Matcher::Satisfies, description.into().into());
                Check { predicate: Predicate::new(holds), ..check }
            }

            $($(#[$doc])* pub fn $method(self, operand: impl Into<Operand>) -> Check {
                self.check(Matcher::$matcher, operand.into())
            })*
        }
    };
}

matchers! {
    /// It has this text, ignoring case and Unicode form, on word boundaries.
    contains => Contains,
    /// It has at least one of these.
    contains_any => ContainsAny,
    /// It does not have this text.
    lacks => Lacks,
    /// This regular expression is found in it.
    matches => Matches,
    /// It is this JSON value.
    equals => Equals,
    /// It is this list, in any order.
    same_items => SameItems,
    /// It is a list of exactly so many items.
    count => Count,
    /// It is a list of at least so many items, or a number that is no smaller.
    at_least => AtLeast,
    /// It is a list of at most so many items, or a number that is no larger.
    at_most => AtMost,
}

impl<T: Into<Value>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

impl From<Question> for Operand {
    fn from(question: Question) -> Self {
        Self::Oracle(question)
    }
}
