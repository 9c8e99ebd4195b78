//! The ways in which a thing can be shared with a colleague and taken back.

use serde_json::{Value, json};

use crate::explore::api::{Api, Field, KindId, OpId, Operation, Place, Verb};
use crate::explore::json;
use crate::explore::trail::{Exchange, Purpose, Saved, Step, StepId};
use crate::explore::trial::{Fill, Trial, names_person, visibility};
use crate::explore::words::{
    ACCEPTING, ACCOUNT, FOLLOWING, IDENTIFIER, INVITING, PERSON, PROSE, SHARING, Vocabulary,
    WITHDRAWING, words,
};

#[derive(Clone, Copy)]
pub(super) enum Sharing<'a> {
    /// One operation gives a person access, and another takes it away.
    Calls { give: (OpId, &'a Field), take: OpId },
    /// A field of the thing lists who has access.
    List(OpId, &'a Field),
    /// A field of the thing makes it public.
    Switch(OpId, &'a Field),
}

fn person(operation: &Operation) -> Option<&Field> {
    let in_slot = |field: &Field| {
        operation.item().is_some_and(|slot| slot.is_person && slot.params.contains(&field.name))
    };
    let in_body = |field: &Field| {
        field.place != Place::Path && (names_person(field) || field.words == ["email"])
    };
    // Such as the `id` in what is posted to a thing's reviewers.
    let is_key = |field: &Field| {
        field.place == Place::Body && field.words == ["id"] && PERSON.has_last(&operation.tail)
    };
    let fields = operation.all_fields().into_iter();
    let found = fields.filter(|field| in_slot(field) || in_body(field) || is_key(field));
    found.min_by_key(|field| !field.required)
}

fn withdraws(operation: &Operation) -> bool {
    operation.verb == Verb::Delete || WITHDRAWING.has_any(&operation.tail)
}

/// The field by which an operation outside a thing's path names it.
fn reference<'a>(api: &Api, operation: &'a Operation, kind: KindId) -> Option<&'a Field> {
    let is_general = |field: &Field| matches!(&field.words[..], [noun, id] if id == "id" && Vocabulary("resource object item").has(noun));
    let mut fields = operation.all_fields().into_iter().filter(|field| field.place != Place::Path);
    fields.find(|field| api.referred(field).contains(&kind) || is_general(field))
}

/// The writes that concern a thing, each with the words that say what it does to it.
fn writes_on(api: &Api, kind: KindId) -> Vec<(OpId, &Operation, Vec<String>)> {
    let deed = |operation: &Operation| match operation
        .slots
        .iter()
        .position(|slot| slot.kinds.contains(&kind))
    {
        Some(at) if operation.slots.len() <= at + 2 => {
            operation.path.strip_prefix(&operation.slots[at].item).map(words)
        }
        None if operation.slots.is_empty() => {
            reference(api, operation, kind)?;
            let first = operation.words.iter().position(|word| SHARING.has(word));
            let first = first.or(operation.words.len().checked_sub(1))?;
            Some(operation.words[first..].to_vec())
        }
        _ => None,
    };
    let writes = api.operations.iter().enumerate().filter(|(_, operation)| !operation.reads());
    writes.filter_map(|(op, operation)| Some((op, operation, deed(operation)?))).collect()
}

impl<'a> Sharing<'a> {
    pub(super) fn all(trial: &Trial<'a>, thing: StepId) -> Vec<Self> {
        let (api, mut found) = (trial.api, Vec::new());
        let Some(kind) = trial.thing(thing).map(|thing| thing.kind) else { return found };
        let writes = writes_on(api, kind);
        let is_about_access = |deed: &[String]| SHARING.has_any(deed) || ACCOUNT.has_last(deed);
        for (give, operation, deed) in &writes {
            // Any link between a person and the thing may let that person in.
            let is_link = |field: &&Field| {
                let has_text = operation
                    .body_fields()
                    .iter()
                    .any(|it| it.required && PROSE.has_last(&it.words));
                is_about_access(deed)
                    || (field.required && !has_text && !deed.is_empty() && !FOLLOWING.has_any(deed))
            };
            let Some(field) = person(operation).filter(is_link) else { continue };
            // To withdraw an invitation does not end what it has led to.
            let invites = INVITING.has_any(deed);
            let takes = writes.iter().filter(|(_, other, undoing)| {
                let is_alike = undoing.first() == deed.first();
                let is_removal =
                    WITHDRAWING.has_any(undoing) || (invites && is_about_access(undoing));
                let fits = if person(other).is_some() {
                    is_alike || is_removal
                } else {
                    is_alike && (other.item().is_some() || other.path == operation.path)
                };
                withdraws(other) && fits && !INVITING.has_any(undoing)
            });
            let take = takes.min_by_key(|(_, other, _)| other.path.len()).map(|(take, ..)| *take);
            let delete = operation.makes.and_then(|made| api.kinds[made].delete);
            if let Some(take) =
                delete.filter(|_| !invites).or(take).filter(|_| !withdraws(operation))
            {
                found.push(Self::Calls { give: (*give, field), take });
            }
        }
        for (op, operation, deed) in &writes {
            let is_action = operation.makes.is_none() && operation.item().is_none();
            if is_action && !deed.is_empty() && operation.fields.len() <= 4 {
                let switch = operation.fields.iter().find(|field| visibility(field).is_some());
                found.extend(switch.map(|field| Self::Switch(*op, field)));
            }
            let is_used = found.iter().any(|way| way.op() == *op);
            let replaces = operation.verb == Verb::Put
                || (operation.verb != Verb::Delete
                    && !is_used
                    && Vocabulary("permission acl access").has_last(deed));
            if operation.item().is_none() && replaces && is_about_access(deed) {
                let lists = operation
                    .all_fields()
                    .into_iter()
                    .filter(|it| is_list(it) || list_around(it).is_some());
                found.extend(lists.filter(|it| names_person(it)).map(|it| Self::List(*op, it)));
            }
        }
        for &update in api.kinds[kind].updates.iter().take(1) {
            for field in api.operations[update].all_fields() {
                let name = words(&field.pointer);
                if (is_list(field) || (list_around(field).is_some() && names_person(field)))
                    && (SHARING.has_any(&name) || Vocabulary("allowed").has_any(&name))
                    && !Vocabulary("create add remove").has_any(&name)
                {
                    found.push(Self::List(update, field));
                } else if visibility(field).is_some() {
                    found.push(Self::Switch(update, field));
                }
            }
        }
        found
    }

    pub(super) fn op(self) -> OpId {
        self.parts().0
    }

    fn parts(self) -> (OpId, &'a Field) {
        let (Self::Calls { give: (op, field), .. }
        | Self::List(op, field)
        | Self::Switch(op, field)) = self;
        (op, field)
    }

    /// Shares, and gives the step that did. `choice` picks a spelling of the colleague's account.
    pub(super) async fn give(
        self,
        trial: &mut Trial<'_>,
        thing: StepId,
        with: usize,
        choice: usize,
    ) -> Option<Step> {
        let step = self.offer(trial, thing, with, choice).await?;
        let sent = trial.send(Step { purpose: Purpose::Share, ..step }).await?;
        sent.is_accepted().then(|| sent.step.clone())
    }

    /// The spellings of an account to try, those that have let somebody in first.
    pub(super) fn spellings(self, trial: &Trial<'_>) -> [usize; 3] {
        let mut all = [0, 1, 2];
        all.sort_by_key(|it| trial.state.knowledge.tried(&self.case(trial, &it.to_string())) == 0);
        all
    }

    /// Its name in what is learned: with a spelling that has let somebody in, or else "tried".
    pub(super) fn case<'c>(self, trial: &Trial<'c>, what: &'c str) -> [&'c str; 4]
    where
        'a: 'c,
    {
        let (op, field) = self.parts();
        ["share", trial.api.operations[op].name(), &field.pointer, what]
    }

    /// Whether it has been tried several times, and has never let anybody in.
    pub(super) fn is_futile(self, trial: &Trial<'_>) -> bool {
        let count = |what: &str| trial.state.knowledge.tried(&self.case(trial, what));
        count("tried") >= 2 && ["0", "1", "2"].into_iter().all(|spelling| count(spelling) == 0)
    }

    /// The owner's step that would share.
    pub(super) async fn offer(
        self,
        trial: &mut Trial<'_>,
        thing: StepId,
        with: usize,
        choice: usize,
    ) -> Option<Step> {
        let (op, field) = self.parts();
        let value = match self {
            Self::Switch(..) => visibility(field).filter(|_| choice == 0)?.1,
            _ => trial.spellings(with, field).get(choice)?.as_str().into(),
        };
        let mut step = draft(trial, op, thing, Some((field, value))).await?;
        // Any right but that of the owner, which cannot be taken back.
        let levels = trial.api.operations[op].fields.iter();
        for level in
            levels.filter(|it| matches!(self, Self::Calls { .. }) && !it.name.ends_with("type"))
        {
            let rights = level.choices().iter().filter(|right| *right != "owner");
            if let Some(right) = trial.state.random.choice(rights.collect::<Vec<_>>()) {
                step.args[&level.name] = listed(level, right.clone());
            }
        }
        Some(step)
    }

    /// Takes back what `given` shared, or else makes a public thing private. `None` unless the
    /// product accepted a call that surely names that share.
    pub(super) async fn take(
        self,
        trial: &mut Trial<'_>,
        thing: StepId,
        given: Option<(&Step, usize)>,
    ) -> Option<()> {
        let step = match self {
            Self::Switch(op, field) => {
                draft(trial, op, thing, Some((field, visibility(field)?.0))).await?
            }
            Self::List(op, field) => {
                let mut step = draft(trial, op, thing, None).await?;
                json::set(&mut step.args, list_around(field).unwrap_or(&field.pointer), json!([]));
                step
            }
            Self::Calls { give: (_, gave), take } => {
                let (given, with) = given?;
                return withdraw(trial, take, thing, (given, gave), with).await;
            }
        };
        let step = Step { purpose: Purpose::Unshare, subject: Some(thing), ..step };
        trial.send(step).await?.is_accepted().then_some(())
    }
}

/// Tries each value that may name the share, until the colleague is refused.
async fn withdraw(
    trial: &mut Trial<'_>,
    take: OpId,
    thing: StepId,
    (given, gave): (&Step, &Field),
    with: usize,
) -> Option<()> {
    let operation = &trial.api.operations[take];
    let is_kept =
        trial.thing(given.id).is_some_and(|made| trial.api.kinds[made.kind].delete == Some(take));
    let step = if is_kept {
        let pins = [trial.lineage(given.id), trial.lineage(thing)].concat();
        trial.draft(take, given.actor, &pins, Fill::Minimal).await?
    } else {
        draft(trial, take, thing, None).await?
    };
    let step = Step { purpose: Purpose::Unshare, subject: Some(thing), ..step };
    let Some(field) = person(operation).filter(|_| !is_kept) else {
        let is_sure = is_kept || operation.item().is_none();
        let is_accepted = is_sure && trial.send(step).await?.is_accepted();
        return is_accepted.then_some(());
    };
    let wants_id = IDENTIFIER.has_last(&field.words);
    let is_alike = field.words.last() == gave.words.last() && field.kind() == gave.kind();
    let mut values: Vec<_> = answered(trial, given.id, &field.name).into_iter().collect();
    values.extend(given.args.pointer(&gave.pointer).filter(|_| is_alike).cloned());
    let is_sure = !values.is_empty() || !wants_id || !trial.staff.actors()[with].id.is_null();
    if wants_id && !ACCOUNT.has_any(&field.words) {
        values.extend(answered(trial, given.id, "id"));
    }
    values.extend(trial.spellings(with, field).into_iter().take(3).map(Value::from));
    let (mut tried, mut is_taken) = (Vec::new(), false);
    for value in values {
        let mut step = step.clone();
        json::set(&mut step.args, &field.pointer, listed(field, value));
        let args = trial.resolve(&step.args);
        if !tried.contains(&args) && trial.send(step).await?.is_accepted() {
            if trial.view(thing, with).await?.is_denied() {
                return Some(());
            }
            is_taken = true;
        }
        tried.push(args);
    }
    (is_taken && is_sure).then_some(())
}

/// Has the colleague accept the invitation that a step sent, if the product has a call for that.
pub(super) async fn accept(trial: &mut Trial<'_>, given: &Step, colleague: usize) -> Option<()> {
    let api = trial.api;
    let is_about_invitations = |operation: &Operation| {
        INVITING.has_any(&words(operation.name())) || SHARING.has_any(&operation.words)
    };
    let accepts = |operation: &Operation| {
        !operation.reads() && is_about_invitations(operation) && ACCEPTING.has_any(&operation.tail)
    };
    let op = api.operations.iter().position(accepts)?;
    let mut step = Step { actor: colleague, op, args: json!({}), oddity: None, ..given.clone() };
    let is_key =
        |field: &&Field| field.required || Vocabulary("token code id").has_last(&field.words);
    for field in api.operations[op].fields.iter().filter(is_key) {
        let is_parent = api.operations[op]
            .slots
            .iter()
            .any(|slot| slot.params.contains(&field.name) && !INVITING.has(&slot.noun));
        let value = if is_parent {
            trial.reference(given.subject?, field, 0)
        } else {
            let names = [field.name.as_str(), field.words.last()?, "id"];
            names.into_iter().find_map(|name| answered(trial, given.id, name))
        };
        step.args[&field.name] = value?;
    }
    trial.send(step).await.filter(|sent| sent.is_accepted()).map(drop)
}

/// The placeholder for a field of what a step answered.
fn answered(trial: &mut Trial<'_>, step: StepId, name: &str) -> Option<Value> {
    let body = trial.trail.get(step).map(Exchange::body)?;
    let within = json::subject(body);
    let (at, value) = json::member(body.pointer(&within)?, name)?;
    let saved = Saved { step, pointer: within + &at, item: None };
    (value.is_string() || value.is_number()).then_some(saved).map(|saved| trial.trail.save(saved))
}

fn is_list(field: &Field) -> bool {
    field.kind() == "array" && field.children.is_empty() && field.choices().is_empty()
}

/// The place of the list whose items have this field.
fn list_around(field: &Field) -> Option<&str> {
    json::parent(&field.pointer).strip_suffix("/0")
}

fn listed(field: &Field, value: Value) -> Value {
    if field.kind() == "array" && !value.is_array() { json!([value]) } else { value }
}

/// The owner's step on a thing, with one field set.
async fn draft(
    trial: &mut Trial<'_>,
    op: OpId,
    thing: StepId,
    set: Option<(&Field, Value)>,
) -> Option<Step> {
    let (api, (owner, kind)) = (trial.api, trial.thing(thing).map(|it| (it.owner, it.kind))?);
    let mut beside = Vec::new();
    // An item of a list says what the person may do, beside who it is.
    if let Some((field, _)) = set.as_ref()
        && let Some(list) = list_around(field)
    {
        beside = api.operations[op].all_fields();
        beside.retain(|it| {
            list_around(it) == Some(list)
                && (it.required || Vocabulary("role permission access level").has_last(&it.words))
        });
        beside.push(field);
    }
    let mut step =
        trial.draft_with(op, owner, &trial.lineage(thing), Fill::Minimal, &beside).await?;
    if !step.things.contains(&thing) {
        let field = reference(api, &api.operations[op], kind)?;
        trial.name_in(&mut step, field, thing)?;
    }
    if let Some((field, value)) = set {
        json::set(&mut step.args, &field.pointer, listed(field, value));
    }
    Some(Step { subject: Some(thing), ..step })
}
