//! `lost-write` for values that hold no marker: flags, numbers, choices, dates, lists and nothing.

use bridge_core::capability::HttpRequest;
use serde_json::Value;

use super::writes::{ReadBack, read_backs};
use super::{Evidence, Expectation, Suspicion};
use crate::explore::api::Verb;
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Exchange, Purpose};
use crate::explore::words::{Vocabulary, words};

/// Fields that the product may hold back or change by rules of its own.
const GOVERNED: Vocabulary = Vocabulary(
    "state status stage approved verified reviewed published draft currency kind role permission position \
     order rank index count",
);

/// One field of a write, and the same field in the looks before and after.
struct Probe<'a> {
    back: ReadBack<'a>,
    /// Its name, and its place in the arguments.
    field: String,
    pointer: &'a str,
    sent: &'a Value,
    /// Where the look after holds it.
    at: String,
    held: &'a Value,
    earlier: Option<(&'a Exchange, &'a Value)>,
}

/// A field as a look at the thing shows it, and its place.
fn shown<'a>(
    evidence: Evidence<'a>,
    back: ReadBack<'a>,
    pointer: &str,
) -> Option<(String, &'a Value)> {
    let (within, object) = back.object(evidence)?;
    json::counterpart(object, pointer).map(|(at, value)| (within + &at, value))
}

/// A query and a form have no way to say that a list is empty, and leave it out.
fn was_sent(write: &Exchange, pointer: &str) -> bool {
    let is_empty_list =
        write.args.pointer(pointer).and_then(Value::as_array).is_some_and(Vec::is_empty);
    let lacks_it =
        |request: &HttpRequest| request.body.as_ref().is_none_or(|it| !it.contains("[]"));
    !(is_empty_list && write.answer.request.as_ref().is_some_and(lacks_it))
}

fn probes(evidence: Evidence<'_>) -> Vec<Probe<'_>> {
    let mut all = Vec::new();
    for back in read_backs(evidence).filter(|back| back.is_acknowledged(evidence)) {
        let view =
            evidence.trail.before(back.write.id()).rfind(|old| old.is(Purpose::View, back.thing));
        for pointer in back.write.step.probes.iter().filter(|at| was_sent(back.write, at)) {
            let field = json::field(pointer);
            let earlier = view.and_then(|view| {
                Some((view, shown(evidence, ReadBack { view, ..back }, pointer)?.1))
            });
            if let (Some(sent), Some((at, held))) =
                (back.write.args.pointer(pointer), shown(evidence, back, pointer))
            {
                all.push(Probe { back, field, pointer, sent, at, held, earlier });
            }
        }
    }
    all
}

pub(super) fn lost(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let all = probes(evidence);
    let judged =
        all.iter().filter_map(|it| it.unkept(evidence, &all).or_else(|| it.reset(evidence)));
    judged.collect()
}

impl<'a> Probe<'a> {
    fn unkept(&self, evidence: Evidence<'a>, all: &[Self]) -> Option<Suspicion> {
        let ReadBack { write, thing, view, .. } = self.back;
        let is_unchanged =
            self.earlier.map_or(is_empty(self.held), |(_, former)| former == self.held);
        if !is_unchanged
            || is_same(self.sent, self.held)
            || !Marker::in_value(self.sent, &evidence.trail.nonce).is_empty()
        {
            return None;
        }
        let echo = write.body().pointer(&json::subject(write.body()));
        let echo = echo.and_then(|object| json::counterpart(object, self.pointer));
        let echo = echo.map(|(_, echo)| echo).filter(|echo| is_same(self.sent, echo));
        let what =
            if is_empty(self.sent) && self.sent != false { "an empty value for " } else { "" };
        let title = format!(
            "`{}` accepts {what}{}'s `{}` and does not keep it",
            write.tool,
            evidence.one(thing),
            self.field
        );
        let mut suspicion = Suspicion::new(view, title).blaming(write);
        suspicion.needs.extend(self.earlier.map(|(view, _)| view.id()));
        if echo.is_none() {
            // Without an echo, the field must be known to take what is written.
            let mut others = all.iter().filter(|other| other.back.write.id() < write.id());
            suspicion.needs.extend(others.find_map(|other| other.shows_settable(evidence, self))?);
        }
        // The write that gave it the value which it has kept.
        let is_source = |other: &&Self| {
            other.field == self.field
                && other.back.thing == thing
                && other.back.write.id() < write.id()
        };
        suspicion.needs.extend(all.iter().rfind(is_source).map(|other| other.back.write.id()));
        let marker = Marker::in_value(self.held, &evidence.trail.nonce).first().copied();
        let expectation = match (marker, echo.unwrap_or(self.sent)) {
            (Some(marker), _) => Expectation::Lacks(evidence.text(marker)),
            (_, Value::String(text)) if is_time(text) => {
                Expectation::TextAt(self.at.clone(), text[..7].into())
            }
            (_, value) => Expectation::ValueAt(self.at.clone(), value.clone()),
        };
        Some(suspicion.expects(view, expectation).lagging())
    }

    /// The steps by which this probe shows that `later` should have taken effect as well.
    fn shows_settable(&self, evidence: Evidence<'a>, later: &Self) -> Option<[usize; 3]> {
        let ReadBack { write, view, .. } = self.back;
        let update = &evidence.api.operations[later.back.write.step.op];
        // A description that gives an update the fields of an answer says nothing of what can change.
        let is_promised = !update.body_fields().iter().any(|field| {
            Vocabulary("id created updated owner").has_any(&field.words[..1.min(field.words.len())])
        });
        let is_alike = write.step.op == later.back.write.step.op || is_promised;
        if self.field != later.field
            || later.back.write.step.purpose != Purpose::Update
            || GOVERNED.has_last(&words(&self.field))
            || !is_alike
            || later.back.is_fixed(evidence, later.pointer)
            || !is_same(self.sent, self.held)
        {
            return None;
        }
        // Else the value may be the default.
        let differs = |old: &&Exchange| {
            let back = old.step.subject.map(|thing| ReadBack { view: old, thing, ..self.back });
            old.step.purpose == Purpose::View
                && old.step.op == view.step.op
                && back
                    .and_then(|back| shown(evidence, back, self.pointer))
                    .is_some_and(|(_, it)| it != self.held)
        };
        let other = evidence.trail.before(write.id()).rfind(differs)?;
        Some([write.id(), view.id(), other.id()])
    }

    /// The value is kept, until a partial update of the text resets it.
    fn reset(&self, evidence: Evidence<'a>) -> Option<Suspicion> {
        let ReadBack { write, thing, view, .. } = self.back;
        let next = read_backs(evidence).find(|next| next.write.id() > write.id())?;
        let is_partial = evidence.api.operations[next.write.step.op].verb == Verb::Patch
            && next.write.is(Purpose::Update, thing)
            && next.write.step.probes.is_empty()
            && next.write.step.oddity.is_none()
            && json::leaves(next.write.args()).iter().all(|(at, _)| json::field(at) != self.field);
        let is_kept = is_same(self.sent, self.held) && !is_empty(self.held);
        let is_text = !Marker::in_value(self.sent, &evidence.trail.nonce).is_empty();
        let (_, now) = shown(evidence, next, self.pointer)?;
        let is_alone = json::leaves(next.write.args()).iter().all(|(_, it)| !it.is_boolean());
        if !is_partial
            || !is_kept
            || is_text
            || !is_alone
            || !next.is_acknowledged(evidence)
            || now == self.held
            || GOVERNED.has_last(&words(&self.field))
        {
            return None;
        }
        let title = format!(
            "`{}` resets {}'s `{}` when it changes another field",
            next.write.tool,
            evidence.one(thing),
            self.field
        );
        let kept = || Expectation::ValueAt(self.at.clone(), self.held.clone());
        let suspicion = Suspicion::new(next.view, title).blaming(next.write).needs(write);
        Some(suspicion.expects(view, kept()).expects(next.view, kept()))
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || *value == false
        || *value == ""
        || value.as_f64() == Some(0.0)
        || value.as_array().is_some_and(Vec::is_empty)
}

fn is_time(text: &str) -> bool {
    text.len() >= 10 && text.bytes().take(7).all(|byte| byte.is_ascii_digit() || byte == b'-')
}

/// Whether a product that holds `held` has kept `sent`, in whatever form it gives it back.
fn is_same(sent: &Value, held: &Value) -> bool {
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    match (sent, held) {
        _ if is_empty(sent) && is_empty(held) => true,
        (Value::Bool(true), _) => *held == true || *held == 1 || *held == "true",
        (Value::Number(_), _) => number(sent) == number(held),
        (Value::String(sent), Value::String(held)) if is_time(sent) => {
            sent.get(..10) == held.get(..10)
        }
        (Value::String(sent), _) => {
            json::plain(held).to_lowercase().contains(&sent.to_lowercase()) && !sent.is_empty()
        }
        (Value::Array(sent), Value::Array(held)) => {
            sent.len() == held.len()
                && sent.iter().all(|one| held.iter().any(|it| is_same(one, it)))
        }
        _ => sent == held,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::is_same;

    #[test]
    fn another_form_of_a_value_is_the_same_value() {
        let same = json!([[12.5, "12.50"], ["", null], [true, 1], ["high", "HIGH"],
            ["2031-03-04", "2031-03-04T00:00:00Z"], [["a", "b"], [{ "name": "b" }, { "name": "a" }]]]);
        let other =
            json!([[12.5, 12], ["", "text"], [false, true], [[], ["a"]], ["2031-03-04", null]]);
        for (pairs, expected) in [(same, true), (other, false)] {
            for pair in pairs.as_array().unwrap() {
                assert_eq!(is_same(&pair[0], &pair[1]), expected, "{pair}");
            }
        }
    }
}
