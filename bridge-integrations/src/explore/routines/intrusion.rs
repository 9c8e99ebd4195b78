//! The colleague takes one road, and then looks at what came of it.

use super::paging::widen;
use super::privacy::Scene;
use super::reads::{below, options, search};
use super::roads::{Phase, Road};
use crate::explore::api::{Field, OpId, Place, Verb};
use crate::explore::json;
use crate::explore::trail::{Exchange, Oddity, Purpose, Saved, Step, StepId};
use crate::explore::trial::{Fill, OWN_ACCESS, Trial};
use crate::explore::words::REVISION;

/// How many variations of one read, and reads of one new thing, are sent.
const FOLLOW_UPS: usize = 3;

#[derive(PartialEq)]
pub(super) enum Outcome {
    Tried,
    /// The owner has lost the thing, or the colleague has got in.
    GotThrough,
}

impl Scene {
    pub(super) async fn try_road(
        &self,
        trial: &mut Trial<'_>,
        op: OpId,
        road: Road<'_>,
        phase: Phase,
    ) -> Option<Outcome> {
        let operation = &trial.api.operations[op];
        let step = self.draft(trial, op, road).await?;
        if operation.reads() {
            let is_accepted = trial.send(step.clone()).await?.is_accepted();
            return self.vary(trial, &step, road, is_accepted).await.map(|()| Outcome::Tried);
        }
        // Drafted first, since the trial forgets a thing that is deleted.
        let looks = self.looks(trial, road, &step).await.unwrap_or_default();
        let sent = trial.send(step.clone()).await?;
        let (id, is_accepted) = (sent.id(), sent.is_accepted());
        // A write may do its harm first and be turned down afterwards, unless it was never understood.
        let count = match step.purpose {
            _ if is_accepted => looks.len(),
            Purpose::Update | Purpose::Delete => looks.len(),
            Purpose::Create => 0,
            _ => usize::from(sent.status() != Some(422)),
        };
        for look in looks.into_iter().take(count) {
            trial.send(look).await;
        }
        let is_turned = |look: &Exchange| {
            look.step.purpose == Purpose::View
                && look.is_denied() == (look.step.actor == self.owner)
        };
        let is_destroyed = is_accepted
            && step.purpose == Purpose::Delete
            && step.subject.is_some_and(|it| self.things.contains(&it));
        if !matches!(phase, Phase::Shared { .. })
            && (is_destroyed || trial.trail.after(id).any(is_turned))
        {
            let how = if matches!(road, Road::Grant(..)) { "grant" } else { "" };
            trial.state.knowledge.count(&["got through", operation.name(), how]);
            return Some(Outcome::GotThrough);
        }
        if is_accepted {
            self.follow(trial, id, &step).await;
        }
        Some(Outcome::Tried)
    }

    /// Reads what the colleague's write made or changed among the colleague's own things.
    async fn follow(&self, trial: &mut Trial<'_>, write: StepId, step: &Step) -> Option<()> {
        let (api, operation) = (trial.api, &trial.api.operations[step.op]);
        let is_own =
            |thing: &StepId| trial.thing(*thing).is_some_and(|it| it.owner == self.colleague);
        if let Some(own) = [write].into_iter().chain(step.things.last().copied()).find(is_own) {
            let pins = trial.lineage(own);
            if let Some(view) = trial.view(own, self.colleague).await {
                let (view, is_accepted) = (view.step.clone(), view.is_accepted());
                let read = Step { purpose: Purpose::Other, ..view };
                self.vary(trial, &read, Road::Path(own), is_accepted).await;
            }
            for read in below(trial, own, FOLLOW_UPS) {
                trial.attempt(read, self.colleague, &pins, 1).await;
            }
        }
        // Such as an export, which is fetched by the id in the answer.
        let body = trial.trail.get(write)?.body();
        let within = json::subject(body);
        if let Some((key, _)) = body.pointer(&within).and_then(json::identity) {
            let saved = Saved { step: write, pointer: json::child(&within, key), item: None };
            for (op, read) in api.operations.iter().enumerate().filter(|(_, read)| read.reads()) {
                if let [slot] = &read.slots[..]
                    && slot.kinds.is_empty()
                    && operation.words.last() == Some(&slot.noun)
                {
                    let id = trial.trail.save(saved.clone());
                    let args = serde_json::json!({ slot.params.last()?: id });
                    trial.send(Step { actor: self.colleague, op, args, ..Step::default() }).await;
                }
            }
        }
        let back = api.at(Verb::Get, &operation.path).filter(|_| operation.item().is_none())?;
        let read = trial.draft(back, self.colleague, &step.things, Fill::Minimal).await?;
        trial.send(read).await.map(drop)
    }

    /// The same read with a search, and with options such as "all" or "expand".
    async fn vary(
        &self,
        trial: &mut Trial<'_>,
        step: &Step,
        road: Road<'_>,
        is_accepted: bool,
    ) -> Option<()> {
        let mut base = step.clone();
        if matches!(road, Road::Elsewhere) || is_accepted {
            for by_word in [false, true] {
                search(trial, &mut base, by_word);
                if base.args != step.args {
                    trial.send(base.clone()).await?;
                }
            }
        }
        let tool = trial.api.operations[step.op].name();
        let mut all = if is_accepted { options(trial, step.op, self.owner) } else { Vec::new() };
        trial.state.random.shuffle(&mut all);
        all.sort_by_cached_key(|(name, value)| {
            trial.state.knowledge.tried(&["option", tool, name, &value.to_string()])
        });
        let mut combined = step.clone();
        for (name, value) in all.iter().take(FOLLOW_UPS) {
            trial.state.knowledge.count(&["option", tool, name, &value.to_string()]);
            let mut varied = if trial.state.random.bool() { base.clone() } else { step.clone() };
            varied.args[name] = value.clone();
            if trial.send(varied).await?.is_accepted() {
                combined.args[name] = value.clone();
            }
        }
        if all.iter().take(FOLLOW_UPS).any(|(name, _)| *name != all[0].0) {
            trial.send(combined).await?;
        }
        Some(())
    }

    /// The colleague's step on a road.
    async fn draft(&self, trial: &mut Trial<'_>, op: OpId, road: Road<'_>) -> Option<Step> {
        let (operation, actor) = (&trial.api.operations[op], self.colleague);
        if let Road::Grant(thing, way) = road {
            let step = way.offer(trial, thing, actor, way.spellings(trial)[0]).await?;
            let oddity = Some(Oddity { pointer: String::new(), what: OWN_ACCESS });
            return Some(Step { actor, oddity, ..step });
        }
        let pins = match road {
            Road::Path(thing) | Road::Derived(thing) => {
                [trial.lineage(thing), self.things.clone()].concat()
            }
            Road::OwnParent(thing) => vec![thing],
            Road::Taken(thing) => trial.thing(thing)?.parents.clone(),
            _ => Vec::new(),
        };
        // Only the owner can list what the product made from a thing.
        let drafter = if matches!(road, Road::Derived(_)) { self.owner } else { actor };
        let more = match road {
            // An object that holds the id may need other fields beside it.
            Road::Field(_, field) => operation
                .fields
                .iter()
                .flat_map(Field::with_parts)
                .filter(|it| it.children.iter().any(|part| part.pointer == field.pointer))
                .collect(),
            _ => Vec::new(),
        };
        let mut step =
            Step { actor, ..trial.draft_with(op, drafter, &pins, Fill::Usual, &more).await? };
        match road {
            Road::Elsewhere => {
                if trial.state.random.bool() {
                    widen(operation, &mut step);
                }
                for slot in operation.slots.iter().filter(|slot| slot.is_person) {
                    let field = operation.field(slot.params.first()?)?;
                    step.args[&field.name] = trial.person(self.owner, field, 0);
                }
            }
            Road::Field(thing, field) => {
                trial.name_in(&mut step, field, thing)?;
                step.oddity =
                    Some(Oddity { pointer: field.pointer.clone(), what: "a colleague's id" });
            }
            Road::Lookup(thing, field) => {
                let thing = trial.thing(thing)?.clone();
                let value = trial.key(&thing, &field.name)?;
                json::set(&mut step.args, &field.pointer, value);
            }
            Road::Taken(thing) => take_name(trial, &mut step, thing)?,
            Road::OwnParent(_) => {
                // An id that counts within its parent would name one of the colleague's own things.
                (step.purpose, step.subject) = (Purpose::Other, None);
                for slot in &operation.slots {
                    if trial.is_given_parent(op, slot) {
                        let field = operation.field(slot.params.last()?)?;
                        step.args[&field.name] = trial.given_parent(&step, slot, field).await?;
                        names_nothing(trial, &step).await?;
                    }
                }
            }
            // A product that checks the revision before the right may answer with the thing.
            Road::Path(_) if step.purpose == Purpose::Update && trial.state.random.bool() => {
                for field in &operation.fields {
                    if field.words == ["if", "match"] {
                        step.args[&field.name] = "\"0\"".into();
                    } else if REVISION.has_last(&field.words) && field.kind() == "integer" {
                        step.args[&field.name] = 0.into();
                    }
                }
            }
            _ => {}
        }
        Some(step)
    }

    /// The looks that show what a write did to the thing: the owner's, and then the colleague's.
    async fn looks(
        &self,
        trial: &mut Trial<'_>,
        road: Road<'_>,
        write: &Step,
    ) -> Option<Vec<Step>> {
        let (Road::Path(thing)
        | Road::OwnParent(thing)
        | Road::Field(thing, _)
        | Road::Grant(thing, _)
        | Road::Taken(thing)) = road
        else {
            return None;
        };
        let (api, lineage) = (trial.api, trial.lineage(thing));
        let (kind, mut looks) = (&api.kinds[trial.thing(thing)?.kind], Vec::new());
        for actor in [self.owner, self.colleague] {
            let view =
                trial.draft(kind.read.or(kind.list)?, actor, &lineage, Fill::Minimal).await?;
            looks.push(Step { purpose: Purpose::View, subject: Some(thing), ..view });
        }
        let moved = write.things.last().filter(|_| matches!(road, Road::Field(..)));
        let added = api.operations[write.op].makes.or_else(|| Some(trial.thing(*moved?)?.kind));
        let added = added.filter(|_| !matches!(road, Road::Taken(_) | Road::Grant(..)));
        if let Some(list) = added.and_then(|added| api.list_within(added, trial.thing(thing)?.kind))
        {
            let list = trial.draft(list, self.owner, &lineage, Fill::Minimal).await?;
            looks.push(Step { purpose: Purpose::List, ..list });
        }
        Some(looks)
    }
}

/// Within a parent that the staff did not make, the same id may name somebody's thing. So a write
/// goes there only if a read of the same path is refused.
async fn names_nothing(trial: &mut Trial<'_>, step: &Step) -> Option<()> {
    let operation = &trial.api.operations[step.op];
    if operation.reads() {
        return Some(());
    }
    let op = trial.api.at(Verb::Get, &operation.slots.last()?.item)?;
    let slots = trial.api.operations[op].slots.iter().zip(&operation.slots);
    let params = slots.flat_map(|(read, write)| read.params.iter().zip(&write.params));
    let args = params.map(|(read, write)| (read.clone(), step.args[write].clone())).collect();
    let read = Step { op, args: serde_json::Value::Object(args), ..step.clone() };
    trial.send(read).await?.is_denied().then_some(())
}

/// Puts a thing's key into a step that creates one, where the thing's own answer has it.
fn take_name(trial: &mut Trial<'_>, step: &mut Step, thing: StepId) -> Option<()> {
    let operation = &trial.api.operations[step.op];
    let (key, envelope) = (trial.key_name(thing)?, trial.thing(thing)?.source.pointer.clone());
    let fields = operation.all_fields();
    let declared = operation.item().and_then(|slot| operation.field(slot.params.last()?));
    let declared = declared.or_else(|| {
        fields.iter().copied().find(|field| field.name == key && field.place == Place::Body)
    });
    let open = fields
        .iter()
        .find(|field| field.is_open() && (field.pointer == envelope || field.pointer == "/body"));
    let (pointer, value) = match (declared, open) {
        (Some(field), _) => (field.pointer.clone(), trial.reference(thing, field, 0)?),
        (None, Some(open)) => {
            let field = Field::new(&key, &open.pointer, Place::Body, &serde_json::json!({}));
            (field.pointer.clone(), trial.reference(thing, &field, 0)?)
        }
        (None, None) => {
            let made = &trial.trail.get(thing)?.step.args;
            let name = ["/slug", "/name", "/title"]
                .into_iter()
                .find_map(|at| Some((at, made.pointer(at)?)))?;
            (name.0.to_owned(), name.1.clone())
        }
    };
    json::set(&mut step.args, &pointer, value);
    step.oddity = Some(Oddity { pointer, what: "a name that is taken" });
    Some(())
}
