//! The jobs that are derived from others: a further actor's part, a session, a procedure's scenario.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Plan;
use crate::base::{Refusal, Refusals, SAY};
use crate::data::{Habits, Script, is_command};
use crate::define::{AgentChoice, Job};

impl Job {
    /// A job for a [session](crate::Bridge::session_of). The actor's permit is its grant, unless
    /// the job is given [another](Self::grant).
    pub fn for_session(actor: impl Into<String>) -> Self {
        let job = Self::new(actor, "Do what the calling code says.").named("session");
        Self { grant_within_permit: true, ..job.agent(Script::new()).habits(Habits::default()) }
    }

    /// The patterns that its grant is resolved from.
    pub(crate) fn patterns(&self) -> std::borrow::Cow<'_, [String]> {
        if self.grant_within_permit && self.grant.is_empty() {
            vec!["*".to_owned()].into()
        } else {
            self.grant.as_slice().into()
        }
    }

    /// A procedure's job as it is run: all its actors are further actors, and it has no grant.
    pub(super) fn into_team(mut self) -> Self {
        let (grant, actors) = (std::mem::take(&mut self.grant), self.actors.clone());
        let own = actors.into_iter().map(|actor| (actor, grant.clone()));
        self.with = own.chain(std::mem::take(&mut self.with)).collect();
        self.actors.truncate(1);
        if let Some(procedure) = &self.procedure {
            self.limits.timeout =
                self.limits.timeout.saturating_add(procedure.duration().saturating_mul(3) / 2);
        }
        Self { habits: Some(Habits::default()), ..self.agent(Script::new()) }
    }

    /// The job of one further actor.
    pub(super) fn part(&self, actor: &str, grant: &[String]) -> Self {
        let may_use = |pattern: &String| is_command(pattern) || pattern == "*" || pattern == SAY;
        let has_device =
            grant.iter().any(may_use) || (self.procedure.is_some() && grant.is_empty());
        Self {
            actors: vec![actor.to_owned()],
            grant: grant.to_vec(),
            grant_within_permit: self.procedure.is_some(),
            is_part: true,
            device_uri: self.device_uri.clone().filter(|_| has_device),
            device_queries: self.device_queries.iter().filter(|_| has_device).cloned().collect(),
            files: self.files.clone(),
            sign_in: self.sign_in.clone().filter(|_| has_device),
            voice: has_device && self.voice,
            relay: has_device && self.relay,
            name: self.name.clone(),
            agent: self.agent.clone(),
            limits: self.limits,
            habits: self.habits,
            data: self.data.clone(),
            verbatim: self.verbatim,
            origin: self.origin.clone(),
            ..Self::new(actor, &self.errand)
        }
    }
}

impl Plan {
    /// A scenario for the actors of this procedure, within their grants.
    pub(crate) fn scenario_within(&self, errand: &str, script: Script) -> Result<Self, Refusals> {
        let (own, first) = (self.job(), self.actor(0).0);
        let mut with: IndexMap<String, Vec<String>> =
            IndexMap::from([(first.to_owned(), Vec::new())]);
        // An actor that a step only names needs an account too.
        let text = serde_json::json!(script).to_string();
        let named = own.with.keys().filter(|actor| text.contains(&format!("actors.{actor}.")));
        with.extend(named.map(|actor| (actor.clone(), Vec::new())));
        for step in script.steps().iter().flat_map(|step| step.parts()) {
            let actor = step.actor().unwrap_or(first);
            let part = self.parts().iter().find(|part| part.actor(0).0 == actor);
            let grant = with.entry(actor.to_owned()).or_default();
            for name in step.needs() {
                if !part.is_some_and(|part| part.may_grant(name)) {
                    return Err(
                        Refusal::new(format!("`{name}` is not granted to `{actor}`")).into()
                    );
                } else if !grant.iter().any(|granted| granted == name) {
                    grant.push(name.to_owned());
                }
            }
        }
        let uses_device = with.values().flatten().any(|name| is_command(name));
        self.project().define(Job {
            name: own.name.clone(),
            grant: with.shift_remove(first).unwrap_or_default(),
            with,
            agent: AgentChoice::Own(Arc::new(script)),
            limits: own.limits,
            habits: own.habits,
            device_uri: own.device_uri.clone().filter(|_| uses_device),
            sign_in: own.sign_in.clone().filter(|_| uses_device),
            ..Job::new(first, errand)
        })
    }

    fn may_grant(&self, name: &str) -> bool {
        let matches = |pattern: &String| wildmatch::WildMatch::new(pattern).matches(name);
        self.job().patterns().iter().any(matches)
    }
}
