//! A member of the synthetic staff.

use serde_json::Value;
use wildmatch::WildMatch;

use super::{Origin, Skill};
use crate::base::SecretRef;
use crate::data::{Habits, Identity, Persona};

/// A member of the synthetic staff: who they are, and what the project permits them in writing.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Actor {
    pub(crate) role: Option<String>,
    pub(crate) roles: Vec<String>,
    pub(crate) is_fresh: bool,
    pub(crate) persona: String,
    pub(crate) permit: Vec<String>,
    pub(crate) credential: Option<SecretRef>,
    pub(crate) password: Option<SecretRef>,
    pub(crate) login: Option<String>,
    pub(crate) id: Value,
    pub(crate) habits: Habits,
    pub(crate) skills: Vec<Skill>,
    pub(crate) keeps_notes: bool,
    pub(crate) origin: Origin,
}

impl Actor {
    /// An actor who is permitted nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// An actor with a ready persona and its habits.
    pub fn like(persona: Persona) -> Self {
        Self::new().persona(persona.description()).habits(persona.habits())
    }

    /// Sets the role that its account has in the product.
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// Names the roles that a step may change its role to.
    pub fn roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { roles: roles.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives it a new account for each run, which is retired with the run.
    pub fn fresh(self) -> Self {
        Self { is_fresh: true, ..self }
    }

    /// Says who the actor is. It goes into the briefing.
    pub fn persona(self, persona: impl Into<String>) -> Self {
        Self { persona: persona.into(), ..self }
    }

    /// Permits names or `*` patterns. Every job's grant must lie within them.
    pub fn permit(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.permit.extend(names.into_iter().map(Into::into));
        self
    }

    /// Gives it a static credential, for a product that issues none. It is never revoked.
    pub fn credential(self, credential: impl Into<SecretRef>) -> Self {
        Self { credential: Some(credential.into()), ..self }
    }

    /// Says what its existing account is called, where the integration makes no accounts.
    pub fn login(self, login: impl Into<String>) -> Self {
        Self { login: Some(login.into()), ..self }
    }

    /// Gives the product's id for its existing account, where the integration makes no accounts.
    pub fn id(self, id: impl Into<Value>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Gives it a password to sign in with on a device. Its agent never learns it.
    pub fn password(self, password: impl Into<SecretRef>) -> Self {
        Self { password: Some(password.into()), ..self }
    }

    /// Sets its habits.
    pub fn habits(self, habits: Habits) -> Self {
        Self { habits, ..self }
    }

    /// Adds a skill to each of its briefings.
    pub fn skill(mut self, skill: Skill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Lets it keep notes from run to run. They appear in its briefings.
    pub fn keeping_notes(self) -> Self {
        Self { keeps_notes: true, ..self }
    }

    /// Who it is, before the product has been asked.
    pub(crate) fn identity(&self, project: &str, name: &str) -> Identity {
        let who = Identity::new(project, name, self.role.as_deref()).with_id(self.id.clone());
        Identity { login: self.login.clone().unwrap_or(who.login), ..who }
    }

    /// Whether the project permits it this name.
    pub fn permits(&self, name: &str) -> bool {
        self.permit.iter().any(|pattern| WildMatch::new(pattern).matches(name))
    }
}
