//! How a check compares.

use std::cmp::Ordering;
use std::fmt::Display;
use std::sync::Arc;

use regex::Regex;
use serde_json::{Number, Value};

use super::Check;
use crate::base::{excerpt, fold, has_phrase};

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
}

/// A matcher with its value, ready to be tried on subjects.
pub(crate) enum Test<'a> {
    Contains(Vec<&'a Value>),
    Lacks(Vec<&'a Value>),
    Matches(Arc<Regex>),
    Equals(&'a Value),
    SameItems(&'a [Value]),
    Count(usize),
    AtLeast(Number),
    AtMost(Number),
    Status(Vec<u16>),
}

impl Matcher {
    /// The end of a sentence about a subject.
    pub(super) fn with(self, value: impl Display) -> String {
        match self {
            Self::Contains => format!("contains {value}"),
            Self::Lacks => format!("lacks {value}"),
            Self::Matches => format!("matches {value}"),
            Self::Equals => format!("equals {value}"),
            Self::SameItems => format!("has the same items as {value}"),
            Self::Count => format!("has a count of {value}"),
            Self::AtLeast => format!("has a count of at least {value}"),
            Self::AtMost => format!("has a count of at most {value}"),
            Self::Status => format!("has the status {value}"),
        }
    }

    pub(crate) fn reads_lists(self) -> bool {
        matches!(self, Self::SameItems | Self::Count | Self::AtLeast | Self::AtMost)
    }

    /// Whether `value` leaves this matcher nothing to look for.
    pub(crate) fn is_vacuous(self, value: &Value) -> bool {
        matches!(self, Self::Contains | Self::Lacks | Self::Matches) && sought(value).is_empty()
    }
}

impl Check {
    /// # Errors
    /// If `value` is of no use to its matcher.
    pub(crate) fn test<'a>(&self, value: &'a Value) -> Result<Test<'a>, String> {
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
            Matcher::Status => Test::Status(
                statuses(value).ok_or_else(|| unfit("an HTTP status, or a list of them"))?,
            ),
        })
    }
}

impl Test<'_> {
    pub(super) fn holds(&self, subject: &Value) -> bool {
        match self {
            Self::Contains(sought) => {
                !sought.is_empty() && present(sought, subject).len() == sought.len()
            }
            Self::Lacks(sought) => present(sought, subject).is_empty(),
            Self::Matches(pattern) => {
                let whole = || !subject.is_string() && pattern.is_match(&subject.to_string());
                texts(subject).iter().any(|text| pattern.is_match(text)) || whole()
            }
            Self::Equals(value) => equal(subject, value),
            Self::SameItems(items) => subject.as_array().is_some_and(|found| same(found, items)),
            Self::Count(count) => subject.as_array().is_some_and(|all| all.len() == *count),
            Self::AtLeast(bound) => compare(subject, bound).is_some_and(Ordering::is_ge),
            Self::AtMost(bound) => compare(subject, bound).is_some_and(Ordering::is_le),
            Self::Status(statuses) => statuses.iter().any(|status| *subject == *status),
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
        other => other.as_number()?.clone(),
    };
    match size.as_i128().zip(bound.as_i128()) {
        Some((size, bound)) => Some(size.cmp(&bound)),
        None => size.as_f64()?.partial_cmp(&bound.as_f64()?),
    }
}

/// The things that `contains` and `lacks` look for.
pub(crate) fn sought(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(sought).collect(),
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::Object(fields) if fields.is_empty() => Vec::new(),
        _ => vec![value],
    }
}

/// Those of `sought` that the subject has: text anywhere in it, a table as part of one of its own.
pub(crate) fn present<'a>(sought: &[&'a Value], subject: &Value) -> Vec<&'a Value> {
    let folded: Vec<String> = texts(subject).iter().map(|text| fold(text)).collect();
    let has = |one: &&Value| match one {
        Value::Object(_) => has_table(subject, one),
        _ => texts(one)
            .iter()
            .map(|phrase| fold(phrase))
            .all(|phrase| folded.iter().any(|text| has_phrase(text, &phrase))),
    };
    sought.iter().copied().filter(has).collect()
}

fn has_table(subject: &Value, table: &Value) -> bool {
    match subject {
        Value::Array(items) => items.iter().any(|item| has_table(item, table)),
        Value::Object(fields) => {
            let mut wanted = table.as_object().into_iter().flatten();
            wanted.all(|(key, value)| fields.get(key).is_some_and(|field| equal(field, value)))
                || fields.values().any(|field| has_table(field, table))
        }
        _ => false,
    }
}

/// Every key, string and number in a value, as text.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => vec![float.to_string()],
            None => vec![number.to_string()],
        },
        Value::Bool(flag) => vec![flag.to_string()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            fields.keys().cloned().chain(fields.values().flat_map(texts)).collect()
        }
    }
}

fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

fn same(found: &[Value], expected: &[Value]) -> bool {
    let mut left: Vec<&Value> = expected.iter().collect();
    let mut cross_off = |item| {
        left.iter().position(|other| equal(item, other)).map(|at| left.swap_remove(at)).is_some()
    };
    found.len() == expected.len() && found.iter().all(&mut cross_off)
}
