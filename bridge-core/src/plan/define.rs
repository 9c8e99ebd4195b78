//! Everything that can be known to be wrong with a job before it runs.

use std::fmt::Display;
use std::sync::Arc;

use super::{Filling, Grant, PUBLISH, Parts, Plan, SAY, Seat};
use crate::agent::{Action, Agent};
use crate::capability::Catalog;
use crate::check::{Check, Matcher, Operand, Path, Question, Subject};
use crate::project::{Casting, Row, Source};
use crate::run::Gate;
use crate::{Actor, Ceiling, Job, OutputKind, Project, Record, Refusals, Secret, excerpt, suggest};

/// `following` names the jobs that wait for this one, to find a circle.
pub(super) fn define(
    project: &Project,
    job: Job,
    listed: bool,
    following: &mut Vec<String>,
) -> Result<Plan, Refusals> {
    let mut refusals = project_problems(project);
    refusals.keep(Ceiling::check());
    let seat = Seat::settle(project, &job, &mut refusals);
    let mut review = Review { project, job: &job, seat: &seat, refusals, open: false };
    review.refusals.extend(missing_secrets(project));
    let actors = review.actors();
    let grant = review.grant(&actors);
    let agent = review.agent();
    review.errand();
    review.evaluators();
    review.skills(&actors);
    let script = agent.as_ref().and_then(|agent| agent.script());
    review.placeholders(script.map_or(&[], |script| script.actions()), &grant);
    review.checks(&grant);
    let leader = review.leader(following);
    let Review { mut refusals, open, .. } = review;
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
            let passwords = grant.tool(tool).into_iter().flat_map(|tool| tool.passwords(args));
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
        seat,
        scrubber,
        listed,
    })))
}

pub(super) fn project_problems(project: &Project) -> Refusals {
    let mut refusals = Refusals::default();
    if project.name().trim().is_empty() {
        refusals.push(project.refuse(&["name"], "a project needs a name"));
    }
    if let Err(problem) = project.integration().target().check_address(project.address()) {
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
        let problem = match project.secrets().get(name).map(crate::SecretRef::get) {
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
    refusals
}

struct Review<'a> {
    project: &'a Project,
    job: &'a Job,
    seat: &'a Seat,
    refusals: Refusals,
    /// Whether only the product knows its tools.
    open: bool,
}

impl<'a> Review<'a> {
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
        let key = if self.job.actors.len() > 1 { "actors" } else { "actor" };
        if self.job.actors.is_empty() {
            self.refuse(&[], "it needs an `actor`");
        }
        for name in &self.job.actors {
            let Some(actor) = project.actor(name) else {
                self.unknown(key, "actor", name, project.actors().map(|(name, _)| name));
                continue;
            };
            self.refusals.extend(actor_problems(project, name, actor));
            let problem = match actor.credential.as_ref().map(crate::SecretRef::get) {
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
            let password = actor.password.as_ref().filter(|_| self.seat.has_screen());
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
            Grant::resolve(&self.job.grant, actors, (integration, self.seat), catalog.fixed());
        for (index, problem) in problems {
            self.refuse(&["grant", &index.to_string()], problem);
        }
        if self.job.output_kind == OutputKind::Artifact && !self.asks_for(&grant, PUBLISH) {
            self.refuse(&["output_kind"], "an artifact is published, so the grant needs `publish`");
        }
        grant
    }

    /// Whether the name is granted, or the mistake has been reported with the grant.
    fn asks_for(&self, grant: &Grant, name: &str) -> bool {
        let matches = |pattern: &String| wildmatch::WildMatch::new(pattern).matches(name);
        let patterns = &self.job.grant;
        grant.has(name)
            || patterns.iter().any(|pattern| pattern == name)
            || (self.open && ![SAY, PUBLISH].contains(&name) && patterns.iter().any(matches))
    }

    fn agent(&mut self) -> Option<Arc<dyn Agent>> {
        let agents = self.project.agents();
        let agent = match &self.job.agent {
            Casting::Own(agent) => Some(agent),
            Casting::Named(name) => agents.get(name).or_else(|| {
                self.unknown("agent", "agent", name, agents.keys().map(String::as_str));
                None
            }),
            Casting::Nobody => {
                self.refuse(&[], "it needs an `agent` or a `script`");
                None
            }
        }?;
        let profile = agent.profile();
        profile.problems("its agent").iter().for_each(|problem| self.refuse(&["agent"], problem));
        let costed = self.job.limits.own_budget().cost.or(self.project.budget().cost);
        if costed.is_some() && profile.price.is_none() && agent.script().is_none() {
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
        for (key, problem) in job.habits.iter().flat_map(crate::Habits::problems) {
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

    /// Checks the script, and that every placeholder will have a value, for each row.
    fn placeholders(&mut self, script: &[Action], grant: &Grant) {
        let job = self.job;
        let rows: Vec<Option<&Row>> = match job.data.as_ref().map(|data| &data.source) {
            Some(Source::Rows(rows)) => rows.iter().map(Some).collect(),
            Some(Source::Oracle(question)) => {
                self.question(&["data"], question, true);
                vec![None]
            }
            None => vec![None],
        };
        if rows.is_empty() || job.data.as_ref().is_some_and(|data| data.sample == Some(0)) {
            self.refuse(&["data"], "it has no rows");
        }
        let (gate, before) =
            (Gate::new(Arc::new(grant.clone()), self.project, self.seat), self.refusals.len());
        for (number, row) in (1..).zip(rows) {
            let which = row.map(|_| format!(" (row {number})")).unwrap_or_default();
            let filling = Filling::new(job, row, None);
            filling.job(job);
            let mut missing = filling.missing();
            for (index, action) in script.iter().enumerate() {
                let filling = Filling::new(job, row, None);
                let (action, lacks) = (filling.action(action, grant), filling.missing());
                let name = action.needs().unwrap_or_default().to_owned();
                let reported = !grant.has(&name) && self.asks_for(grant, &name);
                let unknowable = (self.open
                    && ![SAY, PUBLISH].contains(&name.as_str())
                    && !crate::device::is_command(&name))
                    || !lacks.is_empty();
                if let Err(why) = gate.admit(action)
                    && !reported
                    && !(unknowable && self.asks_for(grant, &name))
                {
                    self.refuse(&["script", &index.to_string()], format!("{}{which}", why.reason));
                }
                missing.extend(lacks);
            }
            missing.iter().for_each(|one| self.missing(one, row.map(|_| number)));
            // One faulty row tells the story; a thousand more would bury it.
            if self.refusals.len() > before {
                break;
            }
        }
    }

    fn missing(&mut self, missing: &super::fill::Missing, row: Option<usize>) {
        let super::fill::Missing { source, name, problem } = missing;
        let first = name.split('.').next().unwrap_or_default();
        match (source.as_str(), row) {
            ("row", Some(row)) => {
                self.refuse(
                    &["data"],
                    format!("row {row} has no usable column `{name}`; {problem}"),
                );
            }
            ("row", None) if self.job.data.is_none() => {
                self.refuse(&[], format!("`{{{{row.{name}}}}}` needs the job to have `data`"));
            }
            ("after", _) if self.job.after.is_none() => {
                self.refuse(&[], format!("`{{{{after.{name}}}}}` needs the job to have `after`"));
            }
            ("after", _) if !Record::OUTPUTS.contains(&first) => {
                let hint = suggest(first, Record::OUTPUTS);
                self.refuse(&["after"], format!("a job has no output `{first}`; {hint}"));
            }
            _ => {}
        }
    }

    fn checks(&mut self, grant: &Grant) {
        let job = self.job;
        for (index, check) in job.given.iter().enumerate() {
            let at = ["given", &index.to_string()];
            if matches!(check.subject, Subject::Oracle(_)) {
                self.check(&at, check, grant);
            } else {
                self.refuse(
                    &at,
                    "a `given` is asked before the episode, so its subject is `oracle`",
                );
            }
        }
        for (index, check) in job.expectations().enumerate() {
            let (key, index) = match index.checked_sub(job.expect.len()) {
                Some(index) => ("must_not_see", index),
                None => ("expect", index),
            };
            self.check(&[key, &index.to_string()], &check, grant);
        }
    }

    fn check(&mut self, at: &[&str], check: &Check, grant: &Grant) {
        // What still has a placeholder is checked when the run has filled it in.
        let filling = Filling::new(self.job, None, None);
        _ = filling.check(check.clone());
        let whole = filling.missing().is_empty();
        check.questions().for_each(|question| self.question(at, question, whole));
        let needs = match &check.subject {
            Subject::Reply(_) | Subject::Timing(_) => Some(SAY),
            Subject::Result(tool) => Some(tool.as_str()),
            _ => None,
        };
        if let Some(name) = needs.filter(|name| !self.asks_for(grant, name)) {
            self.refuse(at, format!("it reads {}, but `{name}` is not granted", check.subject));
        }
        if check.subject == Subject::Screen && !self.seat.has_screen() {
            self.refuse(at, "it reads the screen, so it needs a `device_uri` that has one");
        }
        if matches!(check.subject, Subject::Timing(_))
            && !matches!(check.matcher, Matcher::AtMost | Matcher::AtLeast)
        {
            self.refuse(at, "a `timing` goes with `at_most` or `at_least`, in milliseconds");
        }
        if check.within.is_some() && !matches!(check.subject, Subject::Oracle(_)) {
            self.refuse(at, "`within` asks the oracle again, so it goes with the subject `oracle`");
        }
        if let (Some(Err(problem)), true) = (check.path.as_deref().map(str::parse::<Path>), whole) {
            self.refuse(at, problem);
        }
        if let (Operand::Value(value), true) = (&check.operand, whole) {
            if let Err(problem) = check.matcher.test(value) {
                self.refuse(at, problem);
            } else if check.matcher.is_vacuous(value) {
                self.refuse(at, "its value is empty, so it checks nothing");
            }
        }
    }

    fn question(&mut self, at: &[&str], question: &Question, whole: bool) {
        let integration = self.project.integration();
        let Some(oracle) = integration.oracle() else {
            let name = integration.name();
            return self.refuse(
                at,
                format!("it needs an oracle, which the integration `{name}` does not have"),
            );
        };
        let (questions, name) = (oracle.questions(), &question.oracle);
        let problem = match questions.iter().find(|known| known.name == *name) {
            Some(known) => known.check(&question.args).err().filter(|_| whole),
            None => {
                let hint = suggest(name, questions.iter().map(|known| &known.name));
                Some(format!("the oracle has no question `{}`; {hint}", excerpt(name)))
            }
        };
        let path = question.path.as_deref().filter(|_| whole).and_then(|p| p.parse::<Path>().err());
        problem.into_iter().chain(path).for_each(|problem| self.refuse(at, problem));
    }

    fn leader(&mut self, following: &mut Vec<String>) -> Option<Plan> {
        let (project, name) = (self.project, self.job.after.as_ref()?);
        following.push(self.job.name.clone());
        if self.job.schedule.is_some() {
            self.refuse(&["after"], "a job that follows another has no schedule of its own");
        }
        if following.contains(name) {
            self.refuse(
                &["after"],
                format!("jobs wait for each other: {}, {name}", following.join(", ")),
            );
            return None;
        }
        let Some(leader) = project.job(name) else {
            self.unknown("after", "job", name, project.jobs().map(Job::name));
            return None;
        };
        self.refusals.keep(define(project, leader.clone(), true, following))
    }
}
