//! `lost-write` and `refused-write`: what was written against what is read back.

use serde_json::Value;

use super::{Evidence, Expectation, Suspicion};
use crate::explore::api::{Field, Place, Verb};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Exchange, Purpose, StepId};
use crate::explore::trial::visibility;
use crate::explore::words::{KEY, PROSE, Vocabulary, words};

/// A write, and the look at its thing that followed with no other write in between.
#[derive(Clone, Copy)]
pub(super) struct ReadBack<'a> {
    pub write: &'a Exchange,
    /// A write that was sent at the same moment.
    pub partner: Option<&'a Exchange>,
    pub thing: StepId,
    pub view: &'a Exchange,
}

pub(super) fn read_backs(evidence: Evidence<'_>) -> impl Iterator<Item = ReadBack<'_>> {
    let trail = evidence.trail;
    trail.exchanges.iter().filter_map(move |write| {
        let thing = match write.step.purpose {
            Purpose::Create => write.id(),
            Purpose::Update => write.step.subject?,
            _ => return None,
        };
        let next = trail.after(write.id()).next().filter(|next| next.step.together);
        let partner =
            next.or_else(|| trail.before(write.id()).next_back().filter(|_| write.step.together));
        let mut later =
            trail.after(write.id()).take_while(|next| next.step.together || !evidence.writes(next));
        let view = later.find(|next| next.is(Purpose::View, thing) && next.is_accepted())?;
        // The same id below another parent may be another thing.
        let made = trail.get(thing)?;
        let is_same = write.step.things.iter().all(|id| {
            view.step.things.contains(id) || made.step.things.contains(id) || *id == thing
        });
        is_same.then_some(ReadBack { write, partner, thing, view })
    })
}

impl<'a> ReadBack<'a> {
    /// Whether the product said that the write is done, and not only that it is queued or drafted.
    pub(super) fn is_acknowledged(&self, evidence: Evidence<'a>) -> bool {
        self.write.is_accepted() && self.write.status() != Some(202) && !self.has_option(evidence)
    }

    /// Whether an update sets an optional switch that is no field of the thing. Such a switch may
    /// ask for a draft or a dry run.
    fn has_option(&self, evidence: Evidence<'a>) -> bool {
        let object = self.object(evidence).map_or(&Value::Null, |(_, object)| object);
        let is_option = |field: &Field| {
            let is_switch = field.kind() == "boolean" || !field.choices().is_empty();
            is_switch
                && !field.required
                && visibility(field).is_none()
                && self.write.args.pointer(&field.pointer).is_some()
                && json::counterpart(object, &field.pointer).is_none()
        };
        self.write.step.purpose == Purpose::Update
            && evidence.api.operations[self.write.step.op].all_fields().into_iter().any(is_option)
    }

    /// Whether the description says that the write leaves this field as it is.
    pub(super) fn is_fixed(&self, evidence: Evidence<'_>, pointer: &str) -> bool {
        let fields = evidence.api.operations[self.write.step.op].all_fields();
        let told = fields
            .iter()
            .filter(|it| it.pointer == pointer)
            .filter_map(|it| it.schema["description"].as_str());
        let phrases = [
            "ignored",
            "immutable",
            "read-only",
            "read only",
            "creation",
            "cannot be changed",
            "deprecated",
        ];
        told.map(str::to_lowercase).any(|told| phrases.iter().any(|phrase| told.contains(phrase)))
    }

    /// The thing as its own read shows it. A list may show less, or only its first page.
    pub(super) fn object(&self, evidence: Evidence<'a>) -> Option<(String, &'a Value)> {
        let body = self.view.body();
        if evidence.api.operations[self.view.step.op].item().is_some() {
            let at = json::subject(body);
            return body.pointer(&at).map(|object| (at, object));
        }
        let made = evidence.trail.get(self.thing)?.body();
        let identity = json::identity(made.pointer(&json::subject(made))?)?;
        let (at, items) = json::items(body)?;
        let index = items.iter().position(|item| json::identity(item) == Some(identity))?;
        Some((format!("{at}/{index}"), &items[index]))
    }

    /// The new text in the body of the write, with the name of each field.
    pub(super) fn texts(
        &self,
        evidence: Evidence<'a>,
    ) -> impl Iterator<Item = (Marker, &'a str, String)> {
        let operation = &evidence.api.operations[self.write.step.op];
        self.write.wrote.iter().filter_map(move |(marker, at)| {
            let argument = operation.field(json::argument(at))?;
            let is_meant = self.write.step.oddity.as_ref().is_none_or(|odd| {
                !json::is_within(at, &odd.pointer) || !["a wrong type", "null"].contains(&odd.what)
            });
            (argument.place == Place::Body && is_meant)
                .then(|| (*marker, at.as_str(), json::field(at)))
        })
    }
}

pub(super) fn lost(evidence: Evidence<'_>) -> Vec<Suspicion> {
    read_backs(evidence)
        .filter(|back| back.is_acknowledged(evidence))
        .filter_map(|back| missing(evidence, &back).or_else(|| wiped(evidence, &back)))
        .collect()
}

fn missing(evidence: Evidence<'_>, back: &ReadBack<'_>) -> Option<Suspicion> {
    let ReadBack { write, partner, thing, view } = *back;
    let (_, object) = back.object(evidence)?;
    let earlier = evidence.trail.before(write.id()).rfind(|old| old.is(Purpose::View, thing));
    let (marker, _, field) = back.texts(evidence).find(|(marker, at, field)| {
        let held = json::counterpart(object, at).map(|(_, held)| held);
        let Some(held) = held.filter(|held| held.is_string() || held.is_null()) else {
            return false;
        };
        let is_overwritten = partner.is_some_and(|other| other.args.pointer(at).is_some());
        // Without an echo, the field must be known to take what is written.
        let is_older = |old: &Marker| !write.sent.contains(old);
        let is_writable = Marker::in_value(held, &evidence.trail.nonce).iter().any(is_older)
            && !KEY.has_last(&words(field));
        let is_emptied = (held.is_null() || held == "")
            && PROSE.has_last(&words(field))
            && evidence.api.operations[write.step.op]
                .all_fields()
                .iter()
                .any(|it| it.pointer == *at);
        let is_acknowledged = write.shows(*marker)
            || (write.step.oddity.is_none()
                && (is_writable || is_emptied)
                && !back.is_fixed(evidence, at));
        !view.shows(*marker) && is_acknowledged && !is_overwritten && !is_masked(field, held)
    })?;
    let one = evidence.one(thing);
    let mut suspicion = Suspicion::new(
        view,
        format!("`{}` accepts {one}'s `{field}` and does not keep it", write.tool),
    )
    .blaming(write);
    if let Some(partner) = partner {
        suspicion.title = format!(
            "`{}` loses one of two changes to different fields of {one} that come at once",
            write.tool
        );
        suspicion.causes = vec![format!("{} together", write.tool)];
        suspicion.broader.push(write.tool.clone());
        suspicion = suspicion.needs(partner);
        // Either may be the one that is lost.
        for (other, _) in
            partner.wrote.iter().filter(|(other, _)| partner.is_accepted() && view.shows(*other))
        {
            suspicion = suspicion.expects(view, Expectation::Contains(evidence.text(*other)));
        }
    }
    suspicion.needs.extend(earlier.map(Exchange::id));
    Some(suspicion.expects(view, Expectation::Contains(evidence.text(marker))).lagging())
}

/// A secret is shown once, and hidden from then on.
fn is_masked(field: &str, held: &Value) -> bool {
    Vocabulary("secret password token key").has_any(&words(field))
        || held.as_str().is_some_and(|text| text.contains("***"))
}

/// A partial update that empties a field which it did not name.
fn wiped(evidence: Evidence<'_>, back: &ReadBack<'_>) -> Option<Suspicion> {
    let ReadBack { write, thing, view, .. } = *back;
    let operation = &evidence.api.operations[write.step.op];
    // To change a flag may rightly clear the text that goes with it.
    let is_plain = write.step.oddity.is_none() && write.step.probes.is_empty();
    if operation.verb != Verb::Patch || back.partner.is_some() || !is_plain {
        return None;
    }
    let earlier =
        evidence.trail.before(write.id()).next_back().filter(|old| old.is(Purpose::View, thing))?;
    let (_, before) = ReadBack { view: earlier, ..*back }.object(evidence)?;
    let (_, after) = back.object(evidence)?;
    let (field, marker) = operation.body_fields().into_iter().find_map(|field| {
        let (_, value) = json::member(before, &field.name)?;
        let marker = Marker::in_text(value.as_str()?, &evidence.trail.nonce).next()?;
        let now = json::member(after, &field.name);
        let is_empty = now.is_none_or(|(_, now)| now.is_null() || now == "");
        (is_empty && write.args.pointer(&field.pointer).is_none()).then_some((&field.name, marker))
    })?;
    let title = format!(
        "`{}` empties {}'s `{field}` when it changes another field",
        write.tool,
        evidence.one(thing)
    );
    let source = evidence.trail.exchanges.iter().find(|old| old.sent.contains(&marker))?;
    let suspicion = Suspicion::new(view, title).blaming(write).needs(earlier).needs(source);
    Some(suspicion.expects(view, Expectation::Contains(evidence.text(marker))))
}

pub(super) fn refused(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let trail = evidence.trail;
    let writes =
        trail.exchanges.iter().filter(|write| write.is_refused() && evidence.writes(write));
    let found = writes.filter_map(|write| {
        let is_look = |next: &&Exchange| {
            matches!(next.step.purpose, Purpose::View | Purpose::List) && next.is_accepted()
        };
        let mut looks = trail.after(write.id()).filter(is_look);
        let suspect = |view: &Exchange| {
            let status = write
                .status()
                .filter(|status| *status >= 300)
                .map_or_else(|| "an error".to_owned(), |status| status.to_string());
            Suspicion::new(
                view,
                format!("`{}` answers {status} and makes the change all the same", write.tool),
            )
            .blaming(write)
        };
        if let Some(thing) = write.step.subject.filter(|_| write.step.purpose == Purpose::Delete) {
            let view = trail
                .after(write.id())
                .next()
                .filter(|next| next.is(Purpose::View, thing) && next.is_denied())?;
            let is_same =
                |old: &&Exchange| old.is(Purpose::View, thing) && old.step.actor == view.step.actor;
            let earlier =
                trail.before(write.id()).rfind(is_same).filter(|old| old.is_accepted())?;
            return Some(
                suspect(view)
                    .needs(earlier)
                    .expects(view, Expectation::Status(vec![earlier.status()?])),
            );
        }
        let (view, marker) = looks.find_map(|view| {
            let is_only_source = |marker: &Marker| {
                trail.after(write.id()).take_while(|old| old.id() <= view.id()).all(|old| {
                    !old.sent.contains(marker) || (!evidence.writes(old) && old.id() != view.id())
                })
            };
            let marker = write
                .wrote
                .iter()
                .map(|(marker, _)| *marker)
                .find(|marker| view.shows(*marker) && is_only_source(marker))?;
            Some((view, marker))
        })?;
        Some(suspect(view).expects(view, Expectation::Lacks(evidence.text(marker))))
    });
    found.collect()
}
