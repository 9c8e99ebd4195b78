//! How a check compares.

use std::cmp::Ordering;
use std::fmt::Display;
use std::sync::Arc;

use regex::Regex;
use serde_json::{Number, Value};

use super::prose::rendered;
use super::search::{equal, same_items, texts};
use super::{Check, present, sought};
use crate::base::excerpt;

/// How a check compares its subject with its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Matcher {
    /// The text has the value, or each of a list of values.
    Contains,
    /// The text has not the value, nor any of a list of values.
    Lacks,
    /// The regular expression is found.
    Matches,
    /// The JSON values are equal.
    Equals,
    /// The lists are equal in any order.
    SameItems,
    /// The list has exactly so many items.
    Count,
    /// The list has at least so many items, or the number is no smaller.
    AtLeast,
    /// The list has at most so many items, or the number is no larger.
    AtMost,
    /// The call was answered with this HTTP status, or with one of a list.
    Status,
    /// The text has at least one of a list of values.
    ContainsAny,
    /// A [function of the host's own](super::Selection::satisfies) accepts it. The value describes that.
    Satisfies,
}

/// A matcher with its value, ready to be tried on subjects.
pub(crate) enum Test<'a> {
    Contains(Vec<&'a Value>),
    ContainsAny(Vec<&'a Value>),
    Lacks(Vec<&'a Value>),
    Matches(Arc<Regex>),
    Equals(&'a Value),
    SameItems(&'a [Value]),
    Count(usize),
    AtLeast(Number),
    AtMost(Number),
    Status(Vec<u16>),
    Satisfies(&'a dyn Fn(&Value) -> bool),
}

impl Matcher {
    /// The end of a sentence about a subject.
    pub(super) fn with(self, value: impl Display) -> String {
        match self {
            Self::Contains => format!("contains {value}"),
            Self::ContainsAny => format!("contains one of {value}"),
            Self::Lacks => format!("lacks {value}"),
            Self::Matches => format!("matches {value}"),
            Self::Equals => format!("equals {value}"),
            Self::SameItems => format!("has the same items as {value}"),
            Self::Count => format!("has a count of {value}"),
            Self::AtLeast => format!("has a count of at least {value}"),
            Self::AtMost => format!("has a count of at most {value}"),
            Self::Satisfies => value.to_string(),
            Self::Status => format!("has the status {value}"),
        }
    }

    pub(crate) fn reads_lists(self) -> bool {
        matches!(self, Self::SameItems | Self::Count | Self::AtLeast | Self::AtMost)
    }

    /// Whether `value` leaves this matcher nothing to look for.
    pub(crate) fn is_vacuous(self, value: &Value) -> bool {
        matches!(self, Self::Contains | Self::ContainsAny | Self::Lacks | Self::Matches)
            && sought(value).is_empty()
    }
}

impl Check {
    /// # Errors
    /// If `value` is of no use to its matcher.
    pub(crate) fn test<'a>(&'a self, value: &'a Value) -> Result<Test<'a>, String> {
        let unfit =
            |wanted: &str| format!("expected {wanted}, not {}", excerpt(&value.to_string()));
        let count = || {
            let number = match value {
                Value::Array(items) => return Ok(items.len()),
                Value::String(text) => text.trim().parse().ok(),
                other => other.as_f64(),
            };
            let whole = number.filter(|number| *number >= 0.0 && number.fract() == 0.0);
            whole.map(|number| number as usize).ok_or_else(|| unfit("a whole number to count"))
        };
        let bound = || match value {
            Value::Array(items) => Ok(items.len().into()),
            Value::Number(number) => Ok(number.clone()),
            Value::String(text) => text.trim().parse().map_err(|_| unfit("a number")),
            _ => Err(unfit("a number")),
        };
        Ok(match self.matcher {
            Matcher::Contains => Test::Contains(sought(value)),
            Matcher::ContainsAny => Test::ContainsAny(sought(value)),
            Matcher::Lacks => Test::Lacks(sought(value)),
            Matcher::Matches => {
                let pattern = value.as_str().ok_or_else(|| unfit("a regular expression"))?;
                Test::Matches(self.pattern.compile(pattern)?)
            }
            Matcher::Equals => Test::Equals(value),
            Matcher::SameItems => Test::SameItems(value.as_array().ok_or_else(|| unfit("a list"))?),
            Matcher::Count => Test::Count(count()?),
            Matcher::AtLeast => Test::AtLeast(bound()?),
            Matcher::AtMost => Test::AtMost(bound()?),
            Matcher::Satisfies => Test::Satisfies(self.predicate.get(value)?),
            Matcher::Status => Test::Status(
                statuses(value).ok_or_else(|| unfit("an HTTP status, or a list of them"))?,
            ),
        })
    }
}

impl Test<'_> {
    /// Whether it holds, or `None` if the subject is not the kind of value that it reads.
    pub(super) fn holds(&self, subject: &Value) -> Option<bool> {
        Some(match self {
            Self::Contains(sought) => {
                !sought.is_empty() && present(sought, subject).len() == sought.len()
            }
            Self::ContainsAny(sought) => !present(sought, subject).is_empty(),
            Self::Lacks(sought) => present(sought, subject).is_empty(),
            Self::Matches(pattern) => {
                let is_in = |text: &String| {
                    pattern.is_match(text)
                        || rendered(text).is_some_and(|text| pattern.is_match(&text))
                };
                let whole = || !subject.is_string() && pattern.is_match(&subject.to_string());
                texts(subject).iter().any(is_in) || whole()
            }
            Self::Equals(value) => equal(subject, value),
            Self::SameItems(items) => same_items(subject.as_array()?, items),
            Self::Count(count) => subject.as_array()?.len() == *count,
            Self::AtLeast(bound) => compare(subject, bound)?.is_ge(),
            Self::AtMost(bound) => compare(subject, bound)?.is_le(),
            Self::Satisfies(holds) => holds(subject),
            Self::Status(statuses) => statuses.iter().any(|status| *subject == *status),
        })
    }

    /// Whether it holds of nothing at all, and so says that something is absent.
    pub(crate) fn is_about_absence(&self) -> bool {
        match self {
            Self::Lacks(_) | Self::AtMost(_) | Self::Count(0) | Self::SameItems([]) => true,
            Self::Equals(value) => value.is_null() || value.as_array().is_some_and(Vec::is_empty),
            _ => false,
        }
    }
}

fn statuses(value: &Value) -> Option<Vec<u16>> {
    let status = |value: &Value| {
        let status = match value {
            Value::String(text) => text.trim().parse().ok()?,
            other => u16::try_from(other.as_u64()?).ok()?,
        };
        (100..600).contains(&status).then_some(status)
    };
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(status).collect(),
        one => Some(vec![status(one)?]),
    }
}

/// How a number, or the length of a list, stands to a bound.
fn compare(subject: &Value, bound: &Number) -> Option<Ordering> {
    let size = match subject {
        Value::Array(items) => items.len().into(),
        Value::String(text) => text.trim().parse().ok()?,
        other => other.as_number()?.clone(),
    };
    match size.as_i128().zip(bound.as_i128()) {
        Some((size, bound)) => Some(size.cmp(&bound)),
        None => size.as_f64()?.partial_cmp(&bound.as_f64()?),
    }
}
