//! What people really send by mistake. None of it is an attack.

use serde_json::{Value, json};

use super::Trial;
use super::times::takes_time;
use super::values::{UNUSED_ID, names_person};
use crate::explore::api::{Field, Place};
use crate::explore::json::{self, type_of};
use crate::explore::trail::{Oddity, Step};
use crate::explore::words::{IDENTIFIER, KEY};

/// Text that a product should keep as it is, each with what is odd about it.
pub(crate) const ODD_TEXTS: [(&str, &str); 7] = [
    ("accents", "Žluťoučký café für señor"),
    ("an apostrophe", "O'Brien's \"final\" plan"),
    ("an emoji", "Launch 🚀 日本語"),
    ("a lone bracket", "plan (draft"),
    ("a lone bracket", "plan) [2"),
    ("signs", "R&D: 100% + 5 < 7, a\\b #1?"),
    ("a line break", "first line\nsecond line"),
];

/// Most of them in one text, which finds in one request whether any matters.
pub(crate) const MIXED: &str = "accents, signs and an emoji";

pub(crate) const TOO_LARGE: &str = "an id or a number that is too large";
pub(crate) const LARGE: &str = "a large number";
pub(crate) const ZERO: &str = "zero";
pub(crate) const NEGATIVE: &str = "a negative number";
pub(crate) const STALE_ID: &str = "the id of a deleted thing";
pub(crate) const NO_SUCH_DAY: &str = "a date that does not exist";
/// A share that an actor gives themselves.
pub(crate) const OWN_ACCESS: &str = "the caller's own account";
pub(crate) const OWN_ID: &str = "its own id";

/// A header that was set twice.
pub(crate) const TWO_VALUES: &str = "two values";

/// As long as the field may be, and at most a few pages.
pub(crate) fn long_text(field: Option<&Field>) -> String {
    let room = field.and_then(|field| field.schema["maxLength"].as_u64()).unwrap_or(u64::MAX);
    "and so on ".repeat((room.saturating_sub(20).min(3000) / 10) as usize) + "end"
}

impl Trial<'_> {
    /// The mistakes that fit a field. Text holds `{}` where a marker goes, so that it never names
    /// somebody's thing.
    pub(crate) fn mistakes(
        &self,
        step: &Step,
        field: &Field,
    ) -> Vec<(&'static str, Option<Value>)> {
        let is_write = !self.api.operations[step.op].reads();
        let is_reference = field.place == Place::Path
            || IDENTIFIER.has_last(&field.words)
            || names_person(field)
            || !self.api.referred(field).is_empty();
        let is_number = matches!(type_of(field.element()), "integer" | "number");
        let mut values = Vec::new();
        if step.subject.is_some()
            && field.place == Place::Body
            && KEY.has_last(&field.words)
            && self
                .key_name(step.subject.unwrap_or_default())
                .is_some_and(|key| field.name.ends_with(&key))
        {
            // The thing would move, and its undo would miss it.
            return Vec::new();
        }
        if is_number {
            values.extend([
                (TOO_LARGE, json!(i64::MAX)),
                (LARGE, json!(UNUSED_ID)),
                ("a wrong type", json!("{}")),
            ]);
            if !(is_write && field.place == Place::Path) {
                values.extend([
                    (ZERO, json!(0)),
                    (NEGATIVE, json!(-1)),
                    ("a fraction", json!(UNUSED_ID as f64 + 0.5)),
                ]);
            }
        } else if matches!(type_of(field.element()), "string" | "") && field.place != Place::Header
        {
            let is_address = field
                .words
                .iter()
                .any(|word| ["url", "uri", "host", "email", "website"].contains(&word.as_str()));
            let ending = if is_address { ".invalid" } else { "" };
            values.push((MIXED, json!(format!("{{}} O'Brien's (café 🚀 \"5%\"{ending}"))));
            values.extend(
                ODD_TEXTS.map(|(what, text)| (what, json!(format!("{{}} {text}{ending}")))),
            );
            values.push(("long text", json!(format!("{{}} {}{ending}", long_text(None)))));
            if field.place != Place::Path && !(is_write && is_reference) {
                values.extend([("empty text", json!("")), ("blank text", json!("  "))]);
            }
        } else if field.place == Place::Header {
            values.push(("an unknown value", json!("{}")));
            if field.words.last().is_some_and(|last| last == "match") {
                values.extend([(TWO_VALUES, json!("*, \"1\"")), ("a weak tag", json!("W/\"1\""))]);
            }
        }
        if takes_time(field) {
            let is_date = field.element()["format"] != "date-time";
            let day = if is_date { "2031-02-30" } else { "2031-02-30T10:00:00Z" };
            values.insert(0, (NO_SUCH_DAY, json!(day)));
            values.insert(1, ("a time without its zone", json!("2031-03-04T10:00:00")));
        }
        let own = self.api.operations[step.op].item().and_then(|slot| slot.params.last());
        if let Some(own) = own.filter(|_| step.subject.is_some() && is_write)
            && field.words.first().is_some_and(|first| first == "parent")
        {
            values.insert(0, (OWN_ID, step.args[own].clone()));
        }
        if field.kind() == "array" {
            values = values.into_iter().map(|(what, value)| (what, json!([value]))).collect();
            values.extend([("an empty list", json!([])), ("null", json!([null]))]);
        }
        if field.place == Place::Body {
            let wrong = [
                json!("{}"),
                json!(UNUSED_ID),
                json!(true),
                json!(["{}"]),
                json!({ "name": "{}" }),
            ];
            let wrong = wrong.into_iter().zip(["string", "integer", "boolean", "array", "object"]);
            let wrong = wrong
                .filter(|(_, kind)| *kind != field.kind() && !(is_reference && *kind == "boolean"));
            values.extend(wrong.map(|(value, _)| ("a wrong type", value)));
            values.push(("null", Value::Null));
        } else if field.kind() == "boolean" {
            values.push(("a wrong type", json!("{}")));
        }
        let mut mistakes: Vec<_> =
            values.into_iter().map(|(what, value)| (what, Some(value))).collect();
        // Without the field that picks its things, a write might take all there are.
        if field.place == Place::Body && field.required && !is_reference {
            mistakes.push(("no value", None));
        }
        mistakes.retain(|(what, _)| {
            !(is_write
                && is_reference
                && step.things.is_empty()
                && self.api.operations[step.op].makes.is_none()
                && ["null", "an empty list"].contains(what))
        });
        mistakes
    }

    /// A step with one mistake in it.
    pub(crate) fn spoiled(
        &mut self,
        mut step: Step,
        field: &Field,
        mistake: (&'static str, Option<Value>),
    ) -> Option<Step> {
        let (what, value) = mistake;
        match value {
            Some(value) => {
                let marked = value.to_string().replacen("\"{}", &format!("\"{}", self.marker()), 1);
                json::set(&mut step.args, &field.pointer, serde_json::from_str(&marked).ok()?);
            }
            None => {
                step.args
                    .pointer_mut(json::parent(&field.pointer))?
                    .as_object_mut()?
                    .shift_remove(&field.name);
            }
        }
        if field.place == Place::Path {
            // It no longer names that thing, nor anything within it.
            let slots = &self.api.operations[step.op].slots;
            step.things.truncate(slots.iter().position(|slot| slot.params.contains(&field.name))?);
            step.subject = None;
        }
        Some(Step { oddity: Some(Oddity { pointer: field.pointer.clone(), what }), ..step })
    }
}
