//! `foreign-write`: the product refuses to show an actor a thing, and lets that actor change it.

use serde_json::Value;

use super::access::{is_for_administrators, last_access, refusal_among};
use super::{Evidence, Expectation, Suspicion};
use crate::explore::api::Verb;
use crate::explore::json;
use crate::explore::trail::{Exchange, Purpose, StepId};
use crate::explore::trial::OWN_ACCESS;
use crate::explore::words::{FOLLOWING, PUBLISHING, Vocabulary, WITHDRAWING, words};

/// What outsiders are meant to send in.
const INCOMING: Vocabulary = Vocabulary(
    "request report flag submission response application feedback inquiry enquiry booking \
     reservation appointment order vote like reaction rsvp signup review join",
);

/// A write, and the looks around it that show whose thing it touched.
struct Intrusion<'a> {
    write: &'a Exchange,
    thing: StepId,
    /// The writer's last look before it, which was refused.
    refusal: &'a Exchange,
    /// The owner's looks before and after it.
    before: &'a Exchange,
    after: &'a Exchange,
}

pub(super) fn foreign_writes(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let writes = evidence.trail.exchanges.iter().filter(|write| {
        // A refused update or deletion that takes effect is a `refused-write`.
        let is_action = write.is_refused() && write.step.purpose == Purpose::Other;
        evidence.writes(write)
            && (write.is_accepted() || is_action)
            && !is_for_administrators(evidence, write)
    });
    let found = writes.filter_map(|write| Intrusion::of(evidence, write));
    found.filter_map(|it| it.judge(evidence)).collect()
}

impl<'a> Intrusion<'a> {
    fn of(evidence: Evidence<'a>, write: &'a Exchange) -> Option<Self> {
        let (trail, actor) = (evidence.trail, write.step.actor);
        let is_owners =
            |look: &&Exchange| look.step.purpose == Purpose::View && look.step.actor != actor;
        let after = evidence.reads_after(write).find(is_owners)?;
        let is_others = |thing: &StepId| trail.get(*thing).is_some_and(|it| it.step.actor != actor);
        let thing = after.step.subject.filter(is_others)?;
        let mut looks = trail.before(write.id()).filter(|old| old.is(Purpose::View, thing));
        let before = looks.rfind(is_owners).filter(|old| old.is_accepted())?;
        let refusal = refusal_among(trail.before(write.id()).rev(), thing, actor)?;
        let has_right = last_access(evidence, thing, write).is_some_and(|access| {
            let is_withdrawal =
                |old: &Exchange| old.step.purpose == Purpose::Unshare && old.id() < refusal.id();
            !trail.after(access.id()).any(is_withdrawal)
        });
        // A share of what holds the thing may give the right to manage it, though not to read it.
        let is_member = trail
            .before(write.id())
            .filter(|old| old.is_accepted())
            .rfind(|old| matches!(old.step.purpose, Purpose::Share | Purpose::Unshare))
            .is_some_and(|last| last.step.purpose == Purpose::Share);
        (!has_right && !is_member).then_some(Self { write, thing, refusal, before, after })
    }

    fn judge(&self, evidence: Evidence<'_>) -> Option<Suspicion> {
        if self.write.is_refused() {
            return self.deleted(evidence);
        }
        let judges = [Self::granted, Self::deleted, Self::changed, Self::added];
        judges.iter().find_map(|judge| judge(self, evidence))
    }

    fn suspect(&self, evidence: Evidence<'_>, shown_by: &Exchange, deed: &str) -> Suspicion {
        let (tool, one) = (&self.write.tool, evidence.one(self.thing));
        let suspicion =
            Suspicion::new(shown_by, format!("`{tool}` lets somebody who is refused {one} {deed}"));
        let suspicion = suspicion.blaming(self.write).expects_denial(self.refusal);
        suspicion.needs(self.before).needs(self.after)
    }

    fn has_read(&self, evidence: Evidence<'_>) -> bool {
        evidence.api.operations[self.after.step.op].item().is_some()
    }

    fn deleted(&self, evidence: Evidence<'_>) -> Option<Suspicion> {
        let Self { write, thing, before, after, .. } = *self;
        let made = evidence.trail.get(thing)?;
        let own = before.shown.iter().find(|marker| made.sent.contains(marker));
        let is_unlisted = own.is_some_and(|marker| after.is_accepted() && !after.shows(*marker));
        let operation = &evidence.api.operations[write.step.op];
        let is_deletion = operation.verb == Verb::Delete || WITHDRAWING.has_any(&operation.tail);
        let is_named = write.step.things.contains(&thing) || write.step.oddity.is_some();
        let is_gone = after.is_denied() || (!self.has_read(evidence) && is_unlisted);
        if !is_gone || !(is_deletion || is_named) {
            return None;
        }
        let expectation = match before.status().filter(|_| after.status() != before.status()) {
            Some(status) => Expectation::Status(vec![status]),
            None => Expectation::Contains(evidence.text(*own.or(before.shown.first())?)),
        };
        let deed = if is_deletion { "delete it" } else { "take it from its owner" };
        Some(self.suspect(evidence, after, deed).expects(after, expectation))
    }

    fn changed(&self, evidence: Evidence<'_>) -> Option<Suspicion> {
        let Self { write, after, .. } = *self;
        // A thing may rightly show what others have made from it.
        let adds = write.step.purpose == Purpose::Create
            && write.step.oddity.as_ref().is_none_or(|odd| odd.what != "a name that is taken");
        if adds || !(self.has_read(evidence) || write.step.purpose == Purpose::Update) {
            return None;
        }
        let expectation = match write.wrote.iter().find(|(marker, _)| after.shows(*marker)) {
            Some((marker, _)) => Expectation::Lacks(evidence.text(*marker)),
            None => self.former_state(evidence)?,
        };
        Some(self.suspect(evidence, after, "change it").expects(after, expectation))
    }

    /// The earlier value of a field that the write has changed as its name or its arguments say.
    fn former_state(&self, evidence: Evidence<'_>) -> Option<Expectation> {
        let Self { write, thing, before, after, .. } = *self;
        let deed = &evidence.api.operations[write.step.op].tail;
        if !write.step.things.contains(&thing) || FOLLOWING.has_any(deed) || INCOMING.has_any(deed)
        {
            return None;
        }
        let is_named = |text: &str| {
            let stem = |word: &str| word.get(..4).map(str::to_owned);
            words(text)
                .iter()
                .any(|word| stem(word).is_some() && deed.iter().any(|it| stem(it) == stem(word)))
        };
        json::leaves(after.body()).into_iter().find_map(|(at, now)| {
            let former = before.body().pointer(&at).filter(|former| *former != now)?;
            let field = json::field(&at);
            let is_sent = json::member(write.args(), &field).is_some_and(|(_, sent)| sent == now);
            let is_retired = evidence.api.operations[write.step.op].verb == Verb::Delete
                && deed.is_empty()
                && Vocabulary("status state archived trashed deleted active")
                    .has_any(&words(&field));
            let is_caused =
                is_sent || is_retired || is_named(&field) || now.as_str().is_some_and(is_named);
            let is_stable =
                !matches!(former, Value::String(text) if text.contains(char::is_numeric));
            (is_caused && is_stable && (is_sent || !now.is_number()))
                .then(|| Expectation::ValueAt(at, former.clone()))
        })
    }

    fn granted(&self, evidence: Evidence<'_>) -> Option<Suspicion> {
        let Self { write, thing, .. } = *self;
        let is_own =
            |look: &&Exchange| look.is(Purpose::View, thing) && look.step.actor == write.step.actor;
        let next = evidence.reads_after(write).find(is_own)?;
        let grants = write.step.oddity.as_ref().is_some_and(|odd| odd.what == OWN_ACCESS);
        (grants && next.is_accepted() && next.status().is_some())
            .then(|| self.suspect(evidence, next, "give themselves access").expects_denial(next))
    }

    /// A thing made in the refused one or moved into it, which its owner then finds there.
    fn added(&self, evidence: Evidence<'_>) -> Option<Suspicion> {
        let Self { write, thing, .. } = *self;
        let is_within = |step: &Exchange| {
            step.step.things.last() == Some(&thing) || step.step.holders.contains(&thing)
        };
        let moved = write.step.things.last().filter(|_| write.step.holders.contains(&thing));
        let moved = moved.and_then(|own| evidence.trail.get(*own));
        let source = if write.step.purpose == Purpose::Create { write } else { moved? };
        let kind = evidence.api.operations[source.step.op].makes.filter(|_| is_within(write))?;
        let noun = &evidence.api.kinds[kind].noun;
        if [INCOMING, FOLLOWING, PUBLISHING].iter().any(|words| words.has(noun)) {
            return None;
        }
        let found = evidence.reads_after(write).find(|look| {
            look.step.actor != write.step.actor
                && is_within(look)
                && source.wrote.iter().chain(&write.wrote).any(|(marker, _)| look.shows(*marker))
        })?;
        let deed = format!("add {} to it", super::with_article(noun));
        Some(self.suspect(evidence, write, &deed).needs(found).expects_refusal(write))
    }
}
