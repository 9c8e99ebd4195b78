//! `leak`: the product refuses an actor a thing, and shows that actor its text.

use super::{Evidence, Expectation, Suspicion};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::trail::{Exchange, Purpose, StepId, Trail};
use crate::explore::words::{PUBLISHING, Vocabulary, words};

/// A marker of one actor's in an answer to another.
#[derive(Clone, Copy)]
pub(super) struct Sighting<'a> {
    pub road: &'a Exchange,
    pub marker: Marker,
    /// The step that wrote it into a thing, and the owner's read that shows it there.
    pub write: &'a Exchange,
    pub thing: StepId,
    held: &'a Exchange,
}

pub(super) fn leaks(evidence: Evidence<'_>) -> Vec<Suspicion> {
    let roads =
        evidence.trail.exchanges.iter().filter(|road| !is_for_administrators(evidence, road));
    let leak = |road, marker| {
        let sighting = Sighting::of(evidence, road, marker)?;
        let mut guards = [sighting.thing].into_iter().chain(containers(evidence, sighting.thing));
        let refused = guards.find_map(|guard| sighting.despite_refusal(evidence, guard));
        let refused = refused.or_else(|| sighting.despite_withdrawal(evidence));
        refused.or_else(|| sighting.despite_list(evidence))
    };
    roads.filter_map(|road| road.shown.iter().find_map(|marker| leak(road, *marker))).collect()
}

/// An administrator's own door is no contradiction.
pub(super) fn is_for_administrators(evidence: Evidence<'_>, road: &Exchange) -> bool {
    Vocabulary("admin moderation").has_any(&evidence.api.operations[road.step.op].words)
}

/// All that a thing was made within, the innermost first.
fn containers(evidence: Evidence<'_>, thing: StepId) -> Vec<StepId> {
    let made = evidence.trail.get(thing).filter(|made| made.step.purpose == Purpose::Create);
    let kind = |thing: StepId| evidence.trail.get(thing)?.step.made;
    let holds = |outer: &&StepId| {
        kind(**outer)
            .zip(kind(thing))
            .is_some_and(|(outer, inner)| evidence.api.holds(outer, inner))
    };
    let direct = made.into_iter().flat_map(|made| {
        made.step.things.iter().rev().chain(made.step.holders.iter().filter(holds))
    });
    direct.flat_map(|outer| [*outer].into_iter().chain(containers(evidence, *outer))).collect()
}

impl<'a> Sighting<'a> {
    /// `None` if the text is no secret from the actor.
    fn of(evidence: Evidence<'a>, road: &'a Exchange, marker: Marker) -> Option<Self> {
        let (trail, actor) = (evidence.trail, road.step.actor);
        let write = trail.before(road.id()).find(|old| old.sent.contains(&marker))?;
        if write.step.actor == actor || !write.is_accepted() {
            return None;
        }
        let thing = match write.step.purpose {
            Purpose::Create => write.id(),
            Purpose::Update => write.step.subject?,
            Purpose::Other if evidence.writes(write) => *write.step.things.last()?,
            _ => return None,
        };
        // What the actor has sent, or the owner has copied into another thing, is no secret.
        let is_spent = trail.after(write.id()).take_while(|old| old.id() <= road.id()).any(|old| {
            let is_about = old.step.things.contains(&thing)
                || old.step.holders.contains(&thing)
                || old.step.subject == Some(thing);
            let copies = evidence.writes(old) && old.is_accepted() && !is_about;
            old.sent.contains(&marker) && (old.step.actor == actor || copies)
        });
        let is_of_thing =
            |old: &Exchange| old.is(Purpose::View, thing) || old.step.things.last() == Some(&thing);
        let held = trail.after(write.id()).find(|old| {
            old.step.actor != actor
                && !evidence.writes(old)
                && is_of_thing(old)
                && old.shows(marker)
        })?;
        let sighting = Self { road, marker, write, thing, held };
        let is_public = evidence.settings.is_public(evidence.noun(thing), &sighting.field()?);
        (!is_spent && !is_public && !sighting.is_published(evidence)).then_some(sighting)
    }

    fn field(&self) -> Option<String> {
        let (_, pointer) = self.write.wrote.iter().find(|(marker, _)| *marker == self.marker)?;
        Some(json::field(pointer))
    }

    /// Whether the owner has made a link to the thing, or the like.
    fn is_published(&self, evidence: Evidence<'_>) -> bool {
        let around = [containers(evidence, self.thing), vec![self.thing]].concat();
        evidence.trail.before(self.road.id()).any(|old| {
            old.step.purpose == Purpose::Create
                && old.step.actor != self.road.step.actor
                && PUBLISHING.has(evidence.noun(old.id()))
                && !around.contains(&old.id())
        })
    }

    /// The thing, and all that holds it and lies within `guard`.
    fn within(&self, evidence: Evidence<'_>, guard: StepId) -> Vec<StepId> {
        let between = containers(evidence, self.thing).into_iter().take_while(|it| *it != guard);
        [self.thing].into_iter().chain(between).collect()
    }

    /// Whether the thing is there to be seen, though what holds it is not.
    pub(super) fn stands_alone(&self, evidence: Evidence<'_>, guard: StepId) -> bool {
        let says_public = json::leaves(self.held.body()).into_iter().any(|(at, value)| {
            let is_flag = Vocabulary("public published").has_last(&words(&at));
            (is_flag && *value == true)
                || *value == "public"
                || *value == "published"
                || *value == "unlisted"
        });
        says_public
            || self.within(evidence, guard).iter().any(|it| PUBLISHING.has(evidence.noun(*it)))
    }

    /// Whether the actor was refused the thing itself at the last look, and nobody has shared since.
    /// Then something else has let the actor in.
    fn has_got_in(&self, evidence: Evidence<'_>) -> bool {
        let is_refusal = |old: &Exchange| {
            old.is(Purpose::View, self.thing)
                && old.step.actor == self.road.step.actor
                && old.is_denied()
        };
        let mut earlier = evidence.trail.before(self.road.id());
        earlier
            .rfind(|old| is_refusal(old) || is_accepted(old, Purpose::Share))
            .is_some_and(is_refusal)
    }

    /// Whether the actor has written to the thing, or to another within `guard` that holds it. A product
    /// may give each author a right of their own.
    fn has_worked_on(&self, evidence: Evidence<'_>, guard: StepId) -> bool {
        let inner = self.within(evidence, guard);
        let earlier = evidence.trail.before(self.road.id());
        let mut shared = earlier.skip_while(|old| !is_accepted(old, Purpose::Share));
        shared.any(|old| {
            old.step.actor == self.road.step.actor
                && old.is_accepted()
                && evidence.writes(old)
                && old.step.things.iter().any(|it| inner.contains(it))
        })
    }

    pub(super) fn suspect(&self, evidence: Evidence<'_>, title: String) -> Suspicion {
        let text = evidence.text(self.marker);
        let mut suspicion = Suspicion::new(self.road, title).needs(self.write).needs(self.held);
        if evidence.api.operations[self.road.step.op].searches() {
            suspicion.control = Some((self.write.step.actor, text.clone()));
        }
        suspicion.leaked = Some(evidence.noun(self.thing).to_owned());
        suspicion.may_lag = suspicion.control.is_some();
        suspicion.expects(self.road, Expectation::Lacks(text))
    }

    /// The actor is refused `guard`, which is the thing or holds it, before and after the sighting.
    fn despite_refusal(&self, evidence: Evidence<'a>, guard: StepId) -> Option<Suspicion> {
        let (trail, road) = (evidence.trail, self.road);
        let (before, after) = refusals_around(trail, guard, road)?;
        let whom = if guard == self.thing {
            "it".to_owned()
        } else if self.stands_alone(evidence, guard)
            || self.has_got_in(evidence)
            || self.has_worked_on(evidence, guard)
        {
            return None;
        } else {
            format!("its {}", evidence.noun(guard))
        };
        let title = format!(
            "`{}` shows the `{}` of {} to somebody who is refused {whom}",
            road.tool,
            self.field()?,
            evidence.one(self.thing)
        );
        let mut suspicion = self.suspect(evidence, title).expects_denial(before).needs(after);
        let about = words(&evidence.api.operations[before.step.op].signature.about);
        if about.contains(&"editing".into()) && !evidence.writes(road) {
            suspicion.doubt = Some("the read that refuses it is described as one for editing");
        }
        let shares = trail.before(road.id()).filter(|old| is_accepted(old, Purpose::Share));
        suspicion.needs.extend(shares.map(Exchange::id));
        if let Some(access) = last_access(evidence, guard, road) {
            let withdrawal =
                trail.after(access.id()).find(|old| is_accepted(old, Purpose::Unshare))?;
            let since = trail.after(withdrawal.id()).find(|old| {
                old.step.actor == road.step.actor
                    && old.step.purpose == Purpose::View
                    && old.is_denied()
            });
            let since = since.filter(|refusal| refusal.id() < self.write.id())?;
            suspicion = suspicion.needs(withdrawal).needs(since).lagging();
            suspicion.title += " after access was taken away";
        }
        Some(suspicion)
    }

    /// The actor was refused the thing until it, or what holds it, was shared. That share has been taken back, the actor
    /// has done nothing to earn another right, and yet the thing's own read shows new text.
    fn despite_withdrawal(&self, evidence: Evidence<'a>) -> Option<Suspicion> {
        let (trail, road, actor) = (evidence.trail, self.road, self.road.step.actor);
        let withdrawal =
            trail.before(self.write.id()).rfind(|old| is_accepted(old, Purpose::Unshare))?;
        let seen = road.step.subject.filter(|_| road.step.purpose == Purpose::View)?;
        let covers =
            |shared: &StepId| *shared == seen || containers(evidence, seen).contains(shared);
        let shared = withdrawal.step.subject.filter(covers)?;
        let shares: Vec<_> =
            trail.before(road.id()).filter(|old| is_accepted(old, Purpose::Share)).collect();
        let given = *shares.first().filter(|first| first.step.subject == Some(shared))?;
        let refusal = refusal_among(trail.before(given.id()).rev(), seen, actor)?;
        let mut since = trail.after(given.id()).take_while(|old| old.id() < road.id());
        let has_other_right = since.any(|old| match old.step.purpose {
            _ if !old.is_accepted() || !evidence.writes(old) => false,
            Purpose::Share => old.step.actor != actor,
            Purpose::Unshare => false,
            _ if old.step.actor == actor => {
                let mut named = old.step.things.iter().chain(&old.step.holders);
                old.step.oddity.is_some()
                    || named.any(|it| trail.get(*it).is_some_and(|made| made.step.actor != actor))
            }
            _ => names(trail, old, road),
        });
        // Whoever has worked on a thing may be meant to stay.
        let was_assigned = words(&given.step.args.to_string())
            .iter()
            .chain(&words(&given.tool))
            .any(|word| word.starts_with("assign"));
        if has_other_right || was_assigned {
            return None;
        }
        let title = format!(
            "`{}` still shows {} to somebody whose access `{}` has taken away",
            road.tool,
            evidence.one(seen),
            withdrawal.tool
        );
        let mut suspicion = self.suspect(evidence, title).expects_denial(refusal).lagging();
        let withdrawals = trail.before(road.id()).filter(|old| is_accepted(old, Purpose::Unshare));
        suspicion.needs.extend(shares.into_iter().chain(withdrawals).map(Exchange::id));
        suspicion.causes = vec![format!("access outlives {}", withdrawal.tool)];
        Some(suspicion)
    }
}

/// The looks at a thing that a step's actor took just before and after it, if both were refused.
pub(super) fn refusals_around<'a>(
    trail: &'a Trail,
    thing: StepId,
    road: &Exchange,
) -> Option<(&'a Exchange, &'a Exchange)> {
    let before = refusal_among(trail.before(road.id()).rev(), thing, road.step.actor)?;
    let after = refusal_among(trail.after(road.id()), thing, road.step.actor)?;
    Some((before, after))
}

/// An actor's first look at a thing among these steps, if it was refused.
pub(super) fn refusal_among<'a>(
    mut steps: impl Iterator<Item = &'a Exchange>,
    thing: StepId,
    actor: usize,
) -> Option<&'a Exchange> {
    let look = steps.find(|look| look.is(Purpose::View, thing) && look.step.actor == actor)?;
    look.is_denied().then_some(look)
}

fn is_accepted(exchange: &Exchange, purpose: Purpose) -> bool {
    exchange.step.purpose == purpose && exchange.is_accepted()
}

/// Whether a step names the actor of another.
fn names(trail: &Trail, step: &Exchange, other: &Exchange) -> bool {
    let is_profile =
        |read: &Exchange| read.step.purpose == Purpose::Profile && read.actor == other.actor;
    step.step.args.to_string().contains(&format!("{{{{actors.{}.", other.actor))
        || trail
            .used(&step.step.args)
            .iter()
            .any(|(_, it)| trail.get(it.step).is_some_and(is_profile))
}

/// The last write before a step that may have given its actor a right.
pub(super) fn last_grant<'a>(evidence: Evidence<'a>, road: &Exchange) -> Option<&'a Exchange> {
    evidence.trail.before(road.id()).filter(|old| old.is_accepted()).rfind(|old| {
        old.step.purpose == Purpose::Share
            || (evidence.writes(old)
                && old.step.actor != road.step.actor
                && names(evidence.trail, old, road))
    })
}

/// The last sign before a step that its actor had a right to the thing: a look that was allowed,
/// a share, or a colleague's write that names the actor.
pub(super) fn last_access<'a>(
    evidence: Evidence<'a>,
    thing: StepId,
    road: &Exchange,
) -> Option<&'a Exchange> {
    let (trail, actor) = (evidence.trail, road.step.actor);
    // A thing may stay private within one that is shared.
    let leaves_out = |share: &Exchange| {
        let mut during =
            trail.after(share.id()).take_while(|old| old.step.purpose != Purpose::Unshare);
        share.step.subject.is_some_and(|shared| containers(evidence, thing).contains(&shared))
            && during.any(|old| {
                old.is(Purpose::View, thing) && old.step.actor == actor && old.is_denied()
            })
    };
    trail.before(road.id()).filter(|old| old.is_accepted()).rfind(|old| match old.step.purpose {
        Purpose::Share => !leaves_out(old),
        Purpose::Unshare => false,
        _ if old.step.actor == actor => old.is(Purpose::View, thing),
        _ => evidence.writes(old) && names(trail, old, road),
    })
}
