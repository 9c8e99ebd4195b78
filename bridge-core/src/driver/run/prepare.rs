//! Everything before the first step. Nothing is issued until the test is known to be fair.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::watch::Cut;
use super::{Run, Stop};
use crate::base::{Blame, SAY, Secret};
use crate::data::{Action, Briefing, Flag, HabitState, Health, Identity, Script};
use crate::define::{Brief, Filler, Gate, Grant, Plan};
use crate::ports::{Agent as _, Player, Visit};

/// A product that takes longer to say whether it is up is down.
const HEALTH_PATIENCE: Duration = Duration::from_secs(30);

/// What an episode starts with.
pub(super) struct Stage {
    pub(super) gate: Gate,
    pub(super) visit: Visit,
    pub(super) player: Box<dyn Player>,
    pub(super) manner: HabitState,
    pub(super) flags: Vec<Flag>,
}

impl Run {
    pub(super) async fn prepare(&mut self) -> Result<Stage, Stop> {
        let plan = self.order.plan.clone();
        let (job, (_, actor)) = (plan.job(), plan.actor(self.order.actor));
        let habits = job.habits.unwrap_or(actor.habits);
        let habits = if job.voice { habits.aloud() } else { habits };
        let written = &mut self.prepared.who;
        written.agent = plan.agent().profile().description;
        written.habits = serde_json::to_value(habits).unwrap_or_default();
        written.skills =
            actor.skills.iter().chain(&job.skills).map(|s| s.stamp().clone()).collect();
        written.grant = plan.grant().into_iter().flat_map(|grant| grant.names()).cloned().collect();
        self.trail.flush().await?;
        self.order.preset_error.clone().map_or(Ok(()), Err)?;

        let (row, after) = (self.order.row.clone(), self.output_of_leader().await?);
        let filler = || Filler::new(job, row.as_ref(), after.as_ref());
        let filled = filled_in(filler(), |filler| filler.job(job))?;
        self.prepared.errand.clone_from(&filled.errand);
        if plan.agent().script().is_none() {
            self.watch.exhausted().await?.map_or(Ok(()), |spent| Err(Stop::errored(spent)))?;
        }

        self.reserve_device().await?;
        self.check_health(&plan).await?;
        let who = self.identify(&plan).await?;
        let grant = self.settle_grant(&plan, &who).await?;
        let script = plan.agent().script().filter(|_| row.is_some() || after.is_some());
        let script = script.map(|script| filled_in(filler(), |f| f.script(script, &grant)));
        let script: Option<Script> = script.transpose()?;
        self.conceal_passwords(script.as_ref().or(plan.agent().script()), &grant);
        let flags = self.seal(&who, filled.given, filled.expect).await?;

        let manner = HabitState::new(habits, filled.facts, filled.false_starts, self.order.seed);
        let visit = self.credential(&plan, who).await?;
        let grant = self.narrow(&plan, grant, &visit).await?;
        let briefing = self.brief(&plan, &grant, &manner).await?;
        self.record_preparation();
        self.watch.begin("starting the agent");
        let agent =
            script.as_ref().map_or_else(|| plan.agent().start(&briefing), |s| s.start(&briefing));
        let player =
            self.watch.wait(Duration::MAX, agent).await.map_err(|cut| self.watch.stop(cut))?;
        self.progress.agent_session = player.session();
        Ok(Stage {
            gate: Gate::new(grant, plan.project(), plan.device_plan()),
            visit,
            player,
            manner,
            flags,
        })
    }

    async fn output_of_leader(&mut self) -> Result<Option<Map<String, Value>>, Stop> {
        let Some(leader) = self.order.after else { return Ok(None) };
        let unread =
            |error| Stop::errored(format!("the run that it follows cannot be read: {error}"));
        let record = self.services.record(leader).await.map_err(unread)?;
        if record.verdict == Some(crate::base::Verdict::Passed) {
            return Ok(Some(record.output()));
        }
        self.watch
            .wait(Duration::MAX, async { Ok(()) })
            .await
            .map_err(|cut| self.watch.stop(cut))?;
        Err(self
            .unfair(format!("it follows the run {leader} of `{}`, which did not pass", record.job)))
    }

    async fn check_health(&mut self, plan: &Plan) -> Result<(), Stop> {
        self.watch.begin("asking whether the product is up");
        self.watch.pace().await.map_err(|cut| self.watch.stop(cut))?;
        let patience = HEALTH_PATIENCE.min(plan.job().limits.silence);
        let asking = plan.project().integration().target().health(&self.site);
        let health = match self.watch.wait(patience, asking).await {
            Ok(health) => health,
            Err(Cut::Fault(fault)) if fault.blame() == Blame::Ours => {
                return Err(self.watch.stop(Cut::Fault(fault)));
            }
            Err(Cut::Cancelled) => return Err(self.watch.stop(Cut::Cancelled)),
            Err(cut) => Health::down(self.watch.explain(&cut)),
        };
        let down = (!health.up).then(|| Stop::down(&health.detail).reason);
        self.prepared.health = Some(health);
        down.map_or(Ok(()), |reason| Err(self.unfair(reason)))
    }

    async fn identify(&mut self, plan: &Plan) -> Result<Identity, Stop> {
        let (project, (name, actor)) = (plan.project(), plan.actor(self.order.actor));
        let mut who = Identity::new(project.name(), name, actor.role.as_deref());
        if project.integration().actors().is_some() {
            let finding = self.services.identify(project, &self.site, who);
            who = self.watch.ask("getting the actor's account", finding).await?;
        }
        self.prepared.who.identity = Some(who.clone());
        Ok(who)
    }

    async fn settle_grant(&mut self, plan: &Plan, who: &Identity) -> Result<Arc<Grant>, Stop> {
        self.watch.begin("reading the agent's configuration");
        let brought = self.watch.wait(plan.job().limits.silence, plan.agent().disclose()).await;
        self.prepared.who.brought = brought.map_err(|cut| self.watch.stop(cut))?;
        plan.permit_brought(self.order.actor, &self.prepared.who.brought).map_err(Stop::errored)?;
        let (None, Some(tools)) = (plan.grant(), plan.project().integration().tools()) else {
            return Ok(plan.grant().cloned().unwrap_or_default());
        };
        let visit = self.site.visit(who.clone(), plan.static_credential(self.order.actor));
        let listing = tools.survey(&self.site, &visit);
        let listed = self.watch.ask("listing the product's tools", listing).await?;
        plan.live_grant(self.order.actor, &listed).map(Arc::new).map_err(Stop::errored)
    }

    /// A list read under the run's credential can only take tools away.
    async fn narrow(
        &mut self,
        plan: &Plan,
        mut grant: Arc<Grant>,
        visit: &Visit,
    ) -> Result<Arc<Grant>, Stop> {
        let tools = plan.project().integration().tools().filter(|_| visit.credential().is_some());
        if let (None, Some(tools)) = (plan.grant(), tools) {
            let listed = self.watch.ask("listing the actor's tools", tools.list(visit)).await?;
            grant = Arc::new(grant.narrowed(&listed));
        }
        self.prepared.who.grant = grant.names().cloned().collect();
        Ok(grant)
    }

    /// The errand may quote a password that the script types later.
    fn conceal_passwords(&self, script: Option<&Script>, grant: &Grant) {
        for action in script.into_iter().flat_map(Script::actions) {
            if let Action::Call { tool, args } = action {
                let passwords = grant.tool(tool).into_iter().flat_map(|tool| tool.passwords(args));
                passwords.for_each(|password| self.site.scope().conceal(&Secret::new(password)));
            }
        }
    }

    async fn credential(&mut self, plan: &Plan, who: Identity) -> Result<Visit, Stop> {
        let written = plan.actor(self.order.actor).1.credential.as_ref();
        let (reference, secret) = match (plan.project().integration().credentials(), written) {
            (Some(credentials), _) => {
                let issuing = self.site.scope().holdings().issue(&self.site, credentials, &who);
                let lease = self.watch.ask("issuing a credential", issuing).await?;
                (Some(lease.key), lease.secret)
            }
            (None, Some(source)) => {
                (Some(format!("static, from {source}; not revoked")), source.get().ok().cloned())
            }
            (None, None) => (None, None),
        };
        self.prepared.who.credential = reference;
        Ok(self.site.visit(who, secret))
    }

    async fn brief(
        &mut self,
        plan: &Plan,
        grant: &Grant,
        manner: &HabitState,
    ) -> Result<Briefing, Stop> {
        let (project, (name, actor)) = (plan.project(), plan.actor(self.order.actor));
        let mut notes = Vec::new();
        if actor.keeps_notes {
            let unread =
                |error| Stop::errored(format!("the actor's notes cannot be read: {error}"));
            notes = self.services.notes(project, name).await.map_err(unread)?;
        }
        let (errand, facts) = (&self.prepared.errand, manner.volunteered());
        let text =
            plan.compose(&Brief { actor: self.order.actor, errand, grant, facts, notes: &notes });
        self.prepared.briefing = self.site.scope().scrub(text);
        let scrubbed = |mut tool: crate::data::Signature| {
            let scrubber = self.site.scope().scrubber();
            scrubber.string(&mut tool.about);
            scrubber.value(&mut tool.schema);
            tool
        };
        let specialists = project.integration().specialists().filter(|_| grant.has(SAY));
        Ok(Briefing {
            text: self.prepared.briefing.clone(),
            tools: match plan.grant() {
                Some(_) => Arc::clone(grant.tools()),
                None => grant.tools().iter().cloned().map(scrubbed).collect(),
            },
            may_speak: grant.has(SAY),
            specialists: specialists.map(|(name, _)| name.to_owned()).collect(),
            keeps_notes: actor.keeps_notes,
            output_kind: plan.job().output_kind,
            seed: self.order.seed,
            watchdog: plan.job().limits.watchdog,
        })
    }

    pub(super) fn unfair(&mut self, reason: String) -> Stop {
        self.prepared.fair = Some(false);
        Stop::unfair(reason)
    }
}

fn filled_in<T>(filler: Filler<'_>, fill: impl FnOnce(&Filler<'_>) -> T) -> Result<T, Stop> {
    let filled = fill(&filler);
    match filler.missing().first() {
        Some(one) => Err(Stop::errored(format!(
            "`{{{{{}.{}}}}}` has no value; {}",
            one.source, one.name, one.problem
        ))),
        None => Ok(filled),
    }
}
