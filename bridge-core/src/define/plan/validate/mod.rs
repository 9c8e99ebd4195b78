//! Everything that can be known to be wrong with a job before it runs.

mod checks;
mod placeholders;
mod script;

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use super::{Parts, Plan, is_scripted};
use crate::base::{Ceiling, PUBLISH, Refusals, SAY, Secret, excerpt, suggest};
use crate::data::{ACCOUNT, Action, OutputKind, ScriptStep};
use crate::define::{Actor, AgentChoice, DevicePlan, Grant, Job, Project};
use crate::ports::{Agent, Catalog};

/// What is known of the jobs that others come `after`.
#[derive(Default)]
pub(super) struct Chain {
    /// The jobs that wait for the one being defined, to find a circle.
    following: Vec<String>,
    /// Each is defined once, however many follow it.
    leaders: HashMap<String, Plan>,
}

pub(super) fn define(
    project: &Project,
    job: Job,
    listed: bool,
    chain: &mut Chain,
) -> Result<Plan, Refusals> {
    let mut refusals = project_problems(project);
    refusals.keep(Ceiling::check());
    if job.procedure.is_some()
        && (!matches!(job.agent, AgentChoice::Nobody)
            || job.data.is_some()
            || job.expectations().chain(job.given.clone()).next().is_some())
    {
        refusals.push(job.refuse(
            &[],
            "its procedure does the work, so it has no agent, script, data or checks",
        ));
    }
    let job = if job.procedure.is_some() { job.into_team() } else { job };
    let device_plan = DevicePlan::settle(project, &job, &mut refusals);
    let mut validator = Validator {
        project,
        job: &job,
        device_plan: &device_plan,
        refusals,
        warnings: Refusals::default(),
        open: false,
        binds_values: false,
    };
    validator.refusals.extend(missing_secrets(project));
    let actors = validator.actors();
    let grant = validator.grant(&actors);
    let agent = validator.agent();
    validator.errand();
    validator.evaluators();
    validator.skills(&actors);
    let script = agent.as_ref().and_then(|agent| agent.script());
    let steps = script.map_or(&[][..], |script| script.steps());
    validator.script(steps, &grant);
    validator.placeholders(steps, &grant);
    let parts = validator.parts(script.is_some());
    validator.checks(&grant);
    let leader = validator.leader(chain);
    let Validator { mut refusals, warnings, open, binds_values, .. } = validator;
    let is_scenario = script.is_some()
        && (binds_values || !parts.is_empty() || steps.iter().any(ScriptStep::has_options));
    let driver_plays_script =
        is_scenario || (script.is_some() && (job.data.is_some() || job.after.is_some()));
    let (Some(agent), true) = (agent, actors.len() == job.actors.len() && refusals.is_empty())
    else {
        // What it names was refused when the file was read, and is reported there.
        refusals.extend(refusals.is_empty().then(|| job.refuse(&[], "it needs what was refused")));
        return Err(refusals);
    };

    let mut scrubber = project.scrubber();
    agent
        .profile()
        .secrets
        .iter()
        .flat_map(|one| one.get())
        .for_each(|secret| scrubber.add(secret));
    for action in agent.script().into_iter().flat_map(|script| script.actions()) {
        if let Action::Call { tool, args } = action {
            let passwords = grant.passwords(tool, args).into_iter();
            let written = passwords.filter(|password| !password.contains("{{"));
            written.for_each(|password| scrubber.add(&Secret::new(password)));
        }
    }
    Ok(Plan(Arc::new(Parts {
        project: project.clone(),
        actors: actors.into_iter().map(|(_, actor)| actor.clone()).collect(),
        grant: (!open).then(|| Arc::new(grant)),
        secrets: Arc::new(project.found_secrets()),
        job,
        agent,
        leader,
        parts,
        warnings,
        is_scenario,
        driver_plays_script,
        device_plan,
        scrubber,
        listed,
    })))
}

pub(super) fn project_problems(project: &Project) -> Refusals {
    let mut refusals = Refusals::default();
    if project.name().trim().is_empty() {
        refusals.push(project.refuse(&["name"], "a project needs a name"));
    }
    let unfit = || project.integration().target().check_address(project.address()).err();
    if let Some(problem) = project.unset_address().or_else(unfit) {
        refusals.push(project.refuse(&["address"], problem));
    }
    let authority = project.address().split_once("//").and_then(|(_, rest)| rest.split('/').next());
    if authority.is_some_and(|authority| authority.contains('@')) {
        let problem = "an address is stored with every run, so it cannot hold a user or a password";
        refusals.push(project.refuse(&["address"], problem));
    }
    for (key, problem) in project.budget().problems() {
        refusals.push(project.refuse(&["budget", key], format!("`{key}` {problem}")));
    }
    refusals
}

pub(super) fn missing_secrets(project: &Project) -> Refusals {
    let mut refusals = Refusals::default();
    for (name, about) in project.integration().secrets() {
        let problem = match project.secrets().get(name).map(crate::base::SecretRef::get) {
            Some(Ok(_)) => continue,
            None if project.is_unreadable("secrets", name) => continue,
            Some(Err(fault)) => format!("the secret `{name}` is needed, but {fault}"),
            None => format!("the secret `{name}` is needed; add it to `[secrets]`. {about}"),
        };
        refusals.push(project.refuse(&["secrets", name], problem));
    }
    refusals
}

pub(super) fn actor_problems(project: &Project, name: &str, actor: &Actor) -> Refusals {
    let (mut refusals, owner) = (Refusals::default(), format!("actor `{name}`"));
    for (key, problem) in actor.habits.problems() {
        refusals.push(actor.origin.refuse(&owner, &["habits", key], format!("`{key}` {problem}")));
    }
    let roles = project.integration().actors().map(|actors| actors.roles()).unwrap_or_default();
    if !roles.is_empty() && !actor.role.as_ref().is_some_and(|role| roles.contains(role)) {
        let problem = match &actor.role {
            Some(role) => format!("unknown role `{}`; {}", excerpt(role), suggest(role, &roles)),
            None => format!("a role is needed; {}", suggest("", &roles)),
        };
        refusals.push(actor.origin.refuse(&owner, &["role"], problem));
    }
    for role in actor.roles.iter().filter(|role| !roles.is_empty() && !roles.contains(role)) {
        let problem = format!("unknown role `{}`; {}", excerpt(role), suggest(role, &roles));
        refusals.push(actor.origin.refuse(&owner, &["roles"], problem));
    }
    let given = [("login", actor.login.is_some()), ("id", !actor.id.is_null())];
    for (key, _) in given.into_iter().filter(|(_, is_given)| *is_given) {
        if project.integration().actors().is_some() {
            let problem =
                format!("the integration makes its own accounts, so an actor takes no `{key}`");
            refusals.push(actor.origin.refuse(&owner, &[key], problem));
        }
    }
    if actor.is_fresh && project.integration().lessor(ACCOUNT).is_none() {
        let problem = "a fresh account is retired with its run, so the integration must make and retire accounts";
        refusals.push(actor.origin.refuse(&owner, &["fresh"], problem));
    }
    refusals
}

struct Validator<'a> {
    project: &'a Project,
    job: &'a Job,
    device_plan: &'a DevicePlan,
    refusals: Refusals,
    /// Whether only the product knows its tools.
    open: bool,
    warnings: Refusals,
    /// Whether it has placeholders whose values differ in a replay.
    binds_values: bool,
}

impl<'a> Validator<'a> {
    fn refuse(&mut self, at: &[&str], problem: impl Display) {
        self.refusals.push(self.job.refuse(at, problem));
    }

    fn unknown<'n>(
        &mut self,
        at: &str,
        noun: &str,
        name: &str,
        known: impl Iterator<Item = &'n str>,
    ) {
        if !self.project.is_unreadable(&format!("{noun}s"), name) {
            self.refuse(
                &[at],
                format!("unknown {noun} `{}`; {}", excerpt(name), suggest(name, known)),
            );
        }
    }

    fn actors(&mut self) -> Vec<(&'a str, &'a Actor)> {
        let (project, mut actors) = (self.project, Vec::new());
        let key = match self.job.actors.len() {
            _ if self.job.is_part && !self.job.grant_within_permit => "with",
            1 if !self.job.is_part => "actor",
            _ => "actors",
        };
        if self.job.actors.is_empty() {
            self.refuse(&[], "it needs an `actor`");
        }
        for name in &self.job.actors {
            let Some(actor) = project.actor(name) else {
                self.unknown(key, "actor", name, project.actors().map(|(name, _)| name));
                continue;
            };
            self.refusals.extend(actor_problems(project, name, actor));
            let problem = match actor.credential.as_ref().map(crate::base::SecretRef::get) {
                _ if project.integration().credentials().is_some() => None,
                Some(Err(fault)) => Some(format!("its credential is needed, but {fault}")),
                None if project.integration().needs_static_credential() => {
                    Some("the product issues no credentials, so it needs a `credential`".to_owned())
                }
                _ => None,
            };
            let owner = format!("actor `{name}`");
            self.refusals
                .extend(problem.map(|why| actor.origin.refuse(&owner, &["credential"], why)));
            let password = actor.password.as_ref().filter(|_| self.device_plan.has_screen());
            let unset = password.and_then(|password| password.get().err());
            self.refusals.extend(unset.map(|fault| {
                actor.origin.refuse(
                    &owner,
                    &["password"],
                    format!("its password is needed, but {fault}"),
                )
            }));
            actors.push((name.as_str(), actor));
        }
        actors
    }

    fn grant(&mut self, actors: &[(&str, &Actor)]) -> Grant {
        let integration = self.project.integration();
        let catalog = integration.tools().map_or(Catalog::from([]), |tools| tools.catalog());
        self.open = catalog.fixed().is_none();
        let (grant, problems) =
            Grant::resolve(self.job, actors, (integration, self.device_plan), catalog.fixed());
        for (index, problem) in problems {
            let index = index.to_string();
            match &self.job.actors[..] {
                [actor] if self.job.is_part && !self.job.grant_within_permit => {
                    self.refuse(&["with", actor, &index], problem)
                }
                _ => self.refuse(&["grant", &index], problem),
            }
        }
        if self.job.output_kind == OutputKind::Artifact && !self.asks_for(&grant, PUBLISH) {
            self.refuse(&["output_kind"], "an artifact is published, so the grant needs `publish`");
        }
        grant
    }

    /// Whether the name is granted, or the mistake has been reported with the grant.
    fn asks_for(&self, grant: &Grant, name: &str) -> bool {
        let matches = |pattern: &String| wildmatch::WildMatch::new(pattern).matches(name);
        let patterns = self.job.patterns();
        grant.has(name)
            || patterns.iter().any(|pattern| pattern == name)
            || (self.open && ![SAY, PUBLISH].contains(&name) && patterns.iter().any(matches))
    }

    fn agent(&mut self) -> Option<Arc<dyn Agent>> {
        let agents = self.project.agents();
        let agent = match &self.job.agent {
            AgentChoice::Own(agent) => Some(agent),
            AgentChoice::Named(name) => agents.get(name).or_else(|| {
                self.unknown("agent", "agent", name, agents.keys().map(String::as_str));
                None
            }),
            AgentChoice::Nobody => {
                self.refuse(&[], "it needs an `agent` or a `script`");
                None
            }
        }?;
        let profile = agent.profile();
        profile.problems("its agent").iter().for_each(|problem| self.refuse(&["agent"], problem));
        let costed = self.job.limits.own_budget().cost.or(self.project.budget().cost);
        if costed.is_some() && profile.price.is_none() && !is_scripted(self.job, &**agent) {
            self.refuse(&["agent"], "a limit on cost needs a `price` in the agent's table");
        }
        if self.job.voice && !profile.has_voice && self.project.equipment().speaker.is_none() {
            self.refuse(&["voice"], "the actor needs a voice; add [speech.speak] to the project");
        }
        Some(Arc::clone(agent))
    }

    fn errand(&mut self) {
        let job = self.job;
        if job.errand.trim().is_empty() {
            self.refuse(&["errand"], "it needs an `errand`: what the actor is sent to do");
        }
        for (key, problem) in job.limits.problems() {
            self.refuse(&["limits", key], format!("`{key}` {problem}"));
        }
        for (key, problem) in job.habits.iter().flat_map(crate::data::Habits::problems) {
            self.refuse(&["habits", key], format!("`{key}` {problem}"));
        }
        if job.schedule.as_ref().is_some_and(|s| s.due(None, jiff::Timestamp::now()).is_none()) {
            self.refuse(&["hours"], "the schedule never falls within the working hours");
        }
    }

    fn evaluators(&mut self) {
        let (job, project) = (self.job, self.project);
        for name in job.evaluators() {
            let key =
                if job.evaluate.iter().any(|one| one == name) { "evaluate" } else { "verdict" };
            project
                .evaluator_problems(name)
                .iter()
                .for_each(|problem| self.refuse(&[key], problem));
        }
    }

    fn skills(&mut self, actors: &[(&str, &Actor)]) {
        for (name, actor) in actors {
            for skill in actor.skills.iter().chain(&self.job.skills) {
                for tool in skill.tools.iter().filter(|tool| !actor.permits(tool)) {
                    let (skill, tool) = (&skill.stamp().name, excerpt(tool));
                    self.refuse(&["skills"], format!(
                        "the skill `{skill}` asks for `{tool}`, which is not in the permit of the actor `{name}`"
                    ));
                }
            }
        }
    }

    /// The plans of the further actors.
    fn parts(&mut self, is_script: bool) -> Vec<Plan> {
        let (job, mut parts) = (self.job, Vec::new());
        for (actor, grant) in &job.with {
            if !is_script {
                self.refuse(&["with"], "further actors take the steps of a `script`");
            } else if job.procedure.is_none() && job.actors.contains(actor) {
                self.refuse(&["with", actor], format!("`{actor}` is the job's own actor"));
            } else {
                parts.extend(self.refusals.keep(define(
                    self.project,
                    job.part(actor, grant),
                    false,
                    &mut Chain::default(),
                )));
            }
        }
        self.exclusive_device(&parts);
        parts
    }

    /// An actor keeps such a device until the run ends, so a second would wait for ever.
    fn exclusive_device(&mut self, parts: &[Plan]) {
        // A procedure's own run takes no device.
        let has_own = self.job.procedure.is_none() && self.device_plan.is_exclusive();
        let parts = parts.iter().filter(|part| part.device_plan().is_exclusive());
        if let Some(second) = parts.map(|part| part.actor(0).0).nth(usize::from(!has_own)) {
            self.refuse(&["with", second], format!(
                "the job's device serves one actor at a time, so `{second}` would wait for ever; grant it only tools, by name"
            ));
        }
    }

    fn leader(&mut self, chain: &mut Chain) -> Option<Plan> {
        let (project, name) = (self.project, self.job.after.as_ref()?);
        if self.job.schedule.is_some() {
            self.refuse(&["after"], "a job that follows another has no schedule of its own");
        }
        if let Some(plan) = chain.leaders.get(name).filter(|_| *name != self.job.name) {
            return Some(plan.clone());
        }
        let Some(leader) = project.job(name) else {
            self.unknown("after", "job", name, project.jobs().map(Job::name));
            return None;
        };
        chain.following.push(self.job.name.clone());
        let plan = if chain.following.contains(name) {
            let circle = chain.following.join(", ");
            self.refuse(&["after"], format!("jobs wait for each other: {circle}, {name}"));
            None
        } else {
            self.refusals.keep(define(project, leader.clone(), true, chain))
        };
        chain.following.pop();
        chain.leaders.extend(plan.clone().map(|plan| (name.clone(), plan)));
        plan
    }
}
