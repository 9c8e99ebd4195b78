//! The ways to name an actor's account in a field.

use serde_json::Value;

use super::{Fill, Trial};
use crate::explore::api::{Field, OpId, Operation, Place};
use crate::explore::json::{self, type_of};
use crate::explore::trail::{Purpose, Saved, Step};
use crate::explore::words::{IDENTIFIER, Vocabulary};

/// Where an answer holds the e-mail address of the caller's own account, if that is what it shows.
pub(super) fn own_address(operation: &Operation, body: &Value) -> Option<String> {
    let is_own = Vocabulary("me self whoami current myself").has_any(&operation.tail)
        || Vocabulary("user profile").has_last(&operation.tail);
    let within = json::subject(body);
    let (at, email) = json::member(body.pointer(&within)?, "email")?;
    let is_address = email.as_str().is_some_and(|email| email.contains('@'));
    (is_own && is_address && operation.reads() && operation.slots.is_empty()).then(|| within + &at)
}

/// The placeholders for what the product has told an actor about that actor's own account.
#[derive(Debug, Clone, Default)]
pub(super) struct Profile {
    id: Option<String>,
    email: Option<String>,
}

impl Trial<'_> {
    /// Has each actor read its own account, where colleagues could not name it otherwise.
    pub(crate) async fn read_profiles(&mut self) -> Option<()> {
        let op = self.state.profile_read?;
        let mut fields = self.api.operations.iter().flat_map(Operation::all_fields);
        let lacks_addresses = !self.state.knowledge.spellings.iter().any(|form| form.contains('@'))
            && fields.any(takes_address);
        for (actor, who) in self.staff.actors().iter().enumerate() {
            if who.id.is_null() || (lacks_addresses && !who.login.contains('@')) {
                self.profiles[actor] = self.read_profile(op, actor).await.unwrap_or_default();
            }
        }
        Some(())
    }

    async fn read_profile(&mut self, op: OpId, actor: usize) -> Option<Profile> {
        let (step, operation) =
            (self.draft(op, actor, &[], Fill::Minimal).await?, &self.api.operations[op]);
        let sent = self.send(Step { purpose: Purpose::Profile, ..step }).await?;
        let (step, email) = (sent.id(), own_address(operation, sent.body())?);
        let within = json::subject(sent.body());
        let id = sent.body().pointer(&within).and_then(json::identity);
        let id = id.map(|(key, _)| json::child(&within, key));
        let mut save = |pointer| json::plain(&self.trail.save(Saved { step, pointer, item: None }));
        Some(Profile { id: id.map(&mut save), email: Some(save(email)) })
    }

    /// An actor as a field takes it. `choice` picks among the ways to spell an account.
    pub(crate) fn person(&self, actor: usize, field: &Field, choice: usize) -> Value {
        let spellings = self.spellings(actor, field);
        spellings[choice % spellings.len()].as_str().into()
    }

    pub(crate) fn spellings(&self, actor: usize, field: &Field) -> Vec<String> {
        let (who, profile) = (&self.staff.actors()[actor], &self.profiles[actor]);
        let [login, id] = ["login", "id"].map(|part| format!("{{{{actors.{}.{part}}}}}", who.name));
        let learned = self.state.knowledge.spellings.iter().map(|form| form.replace("{}", &login));
        let (mut addresses, prefixed): (Vec<_>, Vec<_>) =
            learned.partition(|form| form.contains('@'));
        let is_address = who.login.contains('@');
        if addresses.is_empty() && !is_address {
            addresses.extend(profile.email.clone());
        }
        if takes_address(field) {
            addresses.push(if is_address { login } else { format!("{login}@synthetic.invalid") });
            return addresses;
        }
        let id =
            if who.id.is_null() { profile.id.clone() } else { (who.id != who.login).then_some(id) };
        let is_id = IDENTIFIER.has_last(&field.words) || type_of(field.element()) == "integer";
        let plain = if is_id { [id, Some(login)] } else { [Some(login), id] };
        let prefixed = prefixed.into_iter().filter(|_| field.place != Place::Path);
        prefixed.chain(plain.into_iter().flatten()).chain(addresses).collect()
    }
}

fn takes_address(field: &Field) -> bool {
    field.words.iter().any(|word| word == "email") || field.element()["format"] == "email"
}
