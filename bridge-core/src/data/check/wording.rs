//! A failed check in plain words, for a finding.

use serde_json::Value;

use super::{Check, Judged, Matcher, Operand, Subject, Which, present, sought};
use crate::base::{counted, excerpt};

/// The most characters of a value that a title quotes.
const MOST_QUOTED: usize = 48;

impl Check {
    /// How [`Judged::detail`] starts.
    pub(super) fn preamble(&self, value: &Value) -> String {
        match self.operand {
            Operand::Oracle(_) => {
                format!("expected that {self}, which was {}; ", excerpt(&value.to_string()))
            }
            Operand::Value(_) => format!("expected that {self}; "),
        }
    }
}

impl Judged {
    /// What should have been, with the oracle's answer in place of its question.
    pub(crate) fn expectation(&self) -> String {
        Check { operand: Operand::Value(self.expected.clone()), ..self.check.clone() }.to_string()
    }

    /// What was found instead.
    pub(crate) fn observation(&self) -> String {
        let seen = self.detail.strip_prefix(&self.check.preamble(&self.expected));
        let seen = seen.unwrap_or(&self.detail);
        seen.strip_prefix("found ").unwrap_or(seen).to_owned()
    }

    /// The failure in one short sentence. `who` starts one, as "A visitor" does, and
    /// `place_of` says where something was shown.
    pub(crate) fn title(&self, who: &str, place_of: impl Fn(&Value) -> String) -> String {
        if let Some(name) = &self.check.name {
            let verdict = if self.is_inconclusive() { "Not checked" } else { "Not so" };
            return format!("{verdict}: {name}");
        }
        let subject = self.subject();
        if self.is_inconclusive() {
            return format!("{subject} could not be checked");
        }
        let (items, found) = (sought(&self.expected), &self.found);
        let there = present(&items, found);
        let missing = items.iter().find(|item| !there.contains(item)).map(|item| quote(item));
        let missing = missing.unwrap_or_else(|| quote(&self.expected));
        let (wanted, size) = (quote(&self.expected), size(found));
        match (self.check.matcher, &self.check.subject) {
            (Matcher::Lacks, Subject::Shown) => {
                let item = there.first().copied().unwrap_or(found);
                format!("{who} can see {} in {}", quote(item), place_of(item))
            }
            (Matcher::Lacks, _) => {
                let item = there.first().copied().unwrap_or(&self.expected);
                format!("{subject} has {}, which it should not", quote(item))
            }
            (Matcher::Contains, Subject::Reply(_)) if is_short(found) => {
                format!("{subject} is {}, without {missing}", quote(found))
            }
            (Matcher::Contains, _) => format!("{subject} is missing {missing}"),
            (Matcher::ContainsAny, _) => format!("{subject} has none of {wanted}"),
            (Matcher::Satisfies, _) => format!("{subject} fails the check {wanted}"),
            (Matcher::Matches, _) => format!("{subject} does not match {wanted}"),
            (Matcher::Status, Subject::Result(tool)) => {
                format!("{who} gets {found} from {tool}, not {}", wanted.replace(", ", " or "))
            }
            (Matcher::AtMost | Matcher::AtLeast, Subject::Timing(_)) => {
                format!("{subject} is {found} ms, against a limit of {wanted} ms")
            }
            (Matcher::Count, _) => format!("{subject} {size}, not {wanted}"),
            (Matcher::AtLeast, _) => format!("{subject} {size}, less than {wanted}"),
            (Matcher::AtMost, _) => format!("{subject} {size}, more than {wanted}"),
            // Only a step's `statuses` keep this subject.
            (Matcher::SameItems, Subject::Step) => {
                let (got, wanted) = (statuses(found), statuses(&self.expected));
                format!("Calls at the same moment get {got}, not {wanted}")
            }
            (Matcher::SameItems, _) => format!("{subject} has other items than it should"),
            _ => format!("{subject} is {}, not {wanted}", quote(found)),
        }
    }

    fn subject(&self) -> String {
        match &self.check.subject {
            Subject::Reply(Which::All) => "A reply".to_owned(),
            Subject::Reply(_) => "The reply".to_owned(),
            Subject::Result(tool) => format!("The result of {tool}"),
            Subject::Called(tool) => format!("The assistant's use of {tool}"),
            Subject::Oracle(question) => format!("The product's record of {}", question.oracle),
            other => {
                let mut words = other.to_string();
                words[..1].make_ascii_uppercase();
                words
            }
        }
    }
}

/// In order, so that every run of a finding has the same title.
fn statuses(list: &Value) -> String {
    let mut all: Vec<String> = list.as_array().into_iter().flatten().map(quote).collect();
    all.sort();
    match all.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => all.concat(),
    }
}

fn size(found: &Value) -> String {
    match found.as_array() {
        Some(items) => format!("has {}", counted(items.len() as u64, "item")),
        None => format!("is {}", quote(found)),
    }
}

fn is_short(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.chars().nth(MOST_QUOTED).is_none())
}

/// The start of a value, to stand in a title.
fn quote(value: &Value) -> String {
    let cut = |text: &str| {
        let text = excerpt(text);
        match text.char_indices().nth(MOST_QUOTED) {
            Some((end, _)) => format!("{}…", text[..end].trim_end()),
            None => text,
        }
    };
    match value {
        Value::String(text) => format!("'{}'", cut(text)),
        Value::Array(items) if items.is_empty() => "empty".to_owned(),
        Value::Array(items) => cut(&items.iter().map(quote).collect::<Vec<_>>().join(", ")),
        Value::Null => "nothing".to_owned(),
        other => cut(&other.to_string()),
    }
}
