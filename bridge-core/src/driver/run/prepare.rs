//! Everything before the first step. Nothing is issued until the test is known to be fair.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::Participant;
use super::checks::{self, Expectation};
use super::context::Context;
use super::deadline::Interruption;
use super::devices::Devices;
use super::stop::Stop;
use crate::base::{Blame, Handle, SAY, Secret, Verdict};
use crate::data::{
    ACCOUNT, Action, Briefing, HabitState, Habits, Health, Identity, Script, Signature,
};
use crate::define::{Actor, Bindings, Brief, Filler, Gate, Grant, Project};
use crate::ports::{Player, Visit};

/// A product that takes longer to say whether it is up is down.
pub(super) const HEALTH_TIMEOUT: Duration = Duration::from_secs(30);

/// What an episode starts with.
pub(super) struct Setup {
    pub(super) gate: Gate,
    pub(super) visit: Visit,
    pub(super) habits: HabitState,
}

/// What a run's episodes start with.
pub(super) struct Prepared {
    /// The job's own actor first.
    pub(super) setups: Vec<Setup>,
    pub(super) bindings: Bindings,
    pub(super) expectations: Vec<Expectation>,
    /// `None` if the driver plays the script itself.
    pub(super) player: Option<Box<dyn Player>>,
}

pub(super) async fn prepare(cx: &mut Context, parts: &mut [Participant]) -> Result<Prepared, Stop> {
    let (plan, mut bindings) = (cx.order.plan.clone(), Bindings::default());
    let job = plan.job();
    cx.prepared.who.agent = plan.agent().profile().description;
    describe(cx).await?;
    (bindings.row, bindings.after) = (cx.order.row.clone(), output_of_leader(cx).await?);
    bindings.run.insert("handle".to_owned(), cx.site.scope().handle().as_str().into());
    cx.prepared.errand = Filler::bound(job, &bindings).job(job).errand;
    if !plan.is_scripted()
        && let Some(spent) = cx.deadline.exhausted().await?
    {
        return Err(Stop::errored(spent));
    }
    Devices::reserve(cx).await?;
    check_health(cx).await?;
    create_fresh_accounts(cx).await?;

    let mut actors = vec![identify(cx, &mut bindings).await?];
    for Participant { cx: part, .. } in &mut *parts {
        part.prepared.who.agent.clone_from(&cx.prepared.who.agent);
        part.prepared.health.clone_from(&cx.prepared.health);
        describe(part).await?;
        Devices::reserve(part).await?;
        actors.push(identify(part, &mut bindings).await?);
    }
    let filled = filled_in(Filler::bound(job, &bindings), |filler| filler.job(job))?;
    cx.prepared.errand.clone_from(&filled.errand);
    cx.prepared.script = plan.agent().script().filter(|_| plan.is_scenario()).cloned();
    for (_, grant) in &actors {
        conceal_passwords(cx, &bindings, grant);
    }
    let expectations = checks::seal(cx, &bindings).await?;

    let mut setups = Vec::with_capacity(actors.len());
    let mut told = Some((filled.facts, filled.false_starts));
    for (cx, (who, grant)) in
        std::iter::once(&mut *cx).chain(parts.iter_mut().map(|part| &mut part.cx)).zip(actors)
    {
        let (facts, false_starts) = told.take().unwrap_or_default();
        let habits = HabitState::new(habits(cx), facts, false_starts, cx.order.seed);
        let visit = issue_credential(cx, who).await?;
        let (grant, plan) = (narrow_grant(cx, grant, &visit).await?, &cx.order.plan);
        setups.push(Setup {
            gate: Gate::new(grant, plan.project(), cx.actor().1, plan.device_plan()),
            visit,
            habits,
        });
    }
    for Participant { cx: part, .. } in parts {
        (part.prepared.errand, part.prepared.fair) = (cx.prepared.errand.clone(), Some(true));
        part.record_preparation();
    }
    let briefing = brief(cx, setups[0].gate.grant(), &setups[0].habits).await?;
    cx.record_preparation();
    let mut player = None;
    if !plan.driver_plays_script() {
        let started = cx
            .deadline
            .run("starting the agent", Duration::MAX, plan.agent().start(&briefing))
            .await?;
        cx.agent_session = player.insert(started).session();
    }
    Ok(Prepared { setups, bindings, expectations, player })
}

/// The start of a procedure's run, whose actors are prepared in runs of their own.
pub(super) async fn check_start(cx: &mut Context) -> Result<(), Stop> {
    describe(cx).await?;
    check_health(cx).await?;
    create_fresh_accounts(cx).await
}

fn habits(cx: &Context) -> Habits {
    let habits = cx.job().habits.unwrap_or(cx.actor().1.habits);
    if cx.job().voice { habits.aloud() } else { habits }
}

/// Notes what is known without asking anyone.
async fn describe(cx: &mut Context) -> Result<(), Stop> {
    let (habits, plan, who) = (habits(cx), &cx.order.plan, &mut cx.prepared.who);
    let skills = plan.actor(cx.order.actor).1.skills.iter().chain(&plan.job().skills);
    who.habits = serde_json::to_value(habits).unwrap_or_default();
    who.skills = skills.map(|skill| skill.stamp().clone()).collect();
    who.grant = plan.grant().into_iter().flat_map(|grant| grant.names()).cloned().collect();
    cx.trail.flush().await?;
    cx.order.preset_error.clone().map_or(Ok(()), Err)
}

async fn output_of_leader(cx: &mut Context) -> Result<Option<Map<String, Value>>, Stop> {
    let Some(leader) = cx.order.after else { return Ok(None) };
    let unread = |error| Stop::errored(format!("the run that it follows cannot be read: {error}"));
    let record = cx.services.record(leader).await.map_err(unread)?;
    if record.verdict == Some(Verdict::Passed) {
        return Ok(Some(record.output()));
    }
    cx.deadline.check().map_err(|why| cx.deadline.stop(why))?;
    let reason = format!("it follows the run {leader} of `{}`, which did not pass", record.job);
    Err(cx.unfair(Stop::unfair(reason)))
}

async fn check_health(cx: &mut Context) -> Result<(), Stop> {
    let health = ask_health(cx).await?;
    let health = cx.prepared.health.insert(health).clone();
    if health.up { Ok(()) } else { Err(cx.unfair(Stop::down(&health.detail))) }
}

pub(super) async fn ask_health(cx: &mut Context) -> Result<Health, Stop> {
    cx.deadline.begin("asking whether the product is up");
    cx.deadline.pace().await?;
    let asking = cx.order.plan.project().integration().target().health(&cx.site);
    let health = match cx.deadline.wait(HEALTH_TIMEOUT.min(cx.deadline.silence), asking).await {
        Ok(health) => health,
        Err(Interruption::Fault(fault)) if fault.blame() == Blame::Ours => {
            return Err(cx.deadline.stop(Interruption::Fault(fault)));
        }
        Err(why @ Interruption::Cancelled) => return Err(cx.deadline.stop(why)),
        Err(why) => Health::down(cx.deadline.explain(&why)),
    };
    if !health.up {
        let (address, detail) =
            (cx.order.plan.project().address(), cx.site.scope().scrub(&health.detail));
        cx.services.lessons.found_down(address, cx.services.clock.now(), detail);
    }
    Ok(health)
}

fn identity(root: Handle, project: &Project, (name, actor): (&str, &Actor)) -> Identity {
    let (project, role) = (project.name(), actor.role.as_deref());
    if actor.is_fresh {
        Identity::fresh(project, name, role, root)
    } else {
        actor.identity(project, name)
    }
}

/// They are leases of the run that is a part of no other, since all its parts share them.
async fn create_fresh_accounts(cx: &mut Context) -> Result<(), Stop> {
    let (plan, mut made) = (cx.order.plan.clone(), Vec::new());
    let (project, root) = (plan.project(), cx.root());
    let actors = std::iter::once(plan.actor(cx.order.actor))
        .chain(plan.parts().iter().map(|part| part.actor(0)));
    let fresh: Vec<_> =
        actors.filter(|(_, actor)| actor.is_fresh && cx.order.parent.is_none()).collect();
    for (name, actor) in fresh {
        let (Some(accounts), Some(lessor), false) = (
            project.integration().actors(),
            project.integration().lessor(ACCOUNT),
            made.contains(&name),
        ) else {
            continue;
        };
        let (who, leases) = (identity(root, project, (name, actor)), cx.site.scope().holdings());
        let creating = async {
            let lease = leases.mark(lessor, who.clone()).await?;
            leases.confirm(&lease.key, accounts.create(&cx.site, &who).await?, None).await
        };
        cx.deadline.request("making a fresh account", creating).await?;
        made.push(name);
    }
    Ok(())
}

/// The actor as the product knows it, and its grant.
async fn identify(
    cx: &mut Context,
    bindings: &mut Bindings,
) -> Result<(Identity, Arc<Grant>), Stop> {
    let project = cx.order.plan.project();
    let mut who = identity(cx.root(), project, cx.actor());
    if project.integration().actors().is_some() {
        let finding = cx.services.identify(project, &cx.site, who);
        who = cx.deadline.request("getting the actor's account", finding).await?;
    }
    cx.prepared.who.identity = Some(who.clone());
    bindings.actors.insert(who.name.clone(), json!({ "login": who.login, "id": who.id }));
    resolve_grant(cx, &who).await.map(|grant| (who, grant))
}

async fn resolve_grant(cx: &mut Context, who: &Identity) -> Result<Arc<Grant>, Stop> {
    let (plan, actor, timeout) = (&cx.order.plan, cx.order.actor, cx.deadline.silence);
    let disclosing = plan.agent().disclose();
    cx.prepared.who.brought =
        cx.deadline.run("reading the agent's configuration", timeout, disclosing).await?;
    plan.permit_brought(actor, &cx.prepared.who.brought).map_err(Stop::errored)?;
    let (None, Some(tools)) = (plan.grant(), plan.project().integration().tools()) else {
        return Ok(plan.grant().cloned().unwrap_or_default());
    };
    let visit = cx.site.visit(who.clone(), plan.static_credential(actor));
    let listed =
        cx.deadline.request("listing the product's tools", tools.survey(&cx.site, &visit)).await?;
    plan.live_grant(actor, &listed).map(Arc::new).map_err(Stop::errored)
}

/// A list read under the run's credential can only take tools away.
async fn narrow_grant(
    cx: &mut Context,
    mut grant: Arc<Grant>,
    visit: &Visit,
) -> Result<Arc<Grant>, Stop> {
    let plan = &cx.order.plan;
    let tools = plan.project().integration().tools().filter(|_| visit.credential().is_some());
    if let (None, Some(tools)) = (plan.grant(), tools) {
        let listed = cx.deadline.request("listing the actor's tools", tools.list(visit)).await?;
        grant = Arc::new(grant.narrowed(&listed));
    }
    cx.prepared.who.grant = grant.names().cloned().collect();
    Ok(grant)
}

/// The errand may quote a password that the script types later.
fn conceal_passwords(cx: &Context, bindings: &Bindings, grant: &Grant) {
    for action in cx.order.plan.agent().script().into_iter().flat_map(Script::actions) {
        let Action::Call { tool, args } = action else { continue };
        for written in grant.passwords(tool, args) {
            if let Ok(password) =
                filled_in(Filler::bound(cx.job(), bindings), |filler| filler.text(written))
            {
                cx.site.scope().conceal(&Secret::new(password));
            }
        }
    }
}

async fn issue_credential(cx: &mut Context, who: Identity) -> Result<Visit, Stop> {
    let plan = &cx.order.plan;
    let (reference, secret) = match (
        plan.project().integration().credentials(),
        &plan.actor(cx.order.actor).1.credential,
    ) {
        (Some(credentials), _) => {
            let issuing = cx.site.scope().holdings().issue(&cx.site, credentials, &who);
            let lease = cx.deadline.request("issuing a credential", issuing).await?;
            (Some(lease.key), lease.secret)
        }
        (None, Some(source)) => {
            (Some(format!("static, from {source}; not revoked")), source.get().ok().cloned())
        }
        (None, None) => (None, None),
    };
    cx.prepared.who.credential = reference;
    Ok(cx.site.visit(who, secret))
}

async fn brief(cx: &mut Context, grant: &Grant, habits: &HabitState) -> Result<Briefing, Stop> {
    let plan = &cx.order.plan;
    let (project, (name, actor)) = (plan.project(), plan.actor(cx.order.actor));
    let mut notes = Vec::new();
    if actor.keeps_notes {
        let unread = |error| Stop::errored(format!("the actor's notes cannot be read: {error}"));
        notes = cx.services.notes(project, name).await.map_err(unread)?;
    }
    let (errand, facts) = (&cx.prepared.errand, habits.volunteered());
    let text = plan.compose(&Brief { actor: cx.order.actor, errand, grant, facts, notes: &notes });
    cx.prepared.briefing = cx.site.scope().scrub(text);
    let scrubbed = |mut tool: Signature| {
        let scrubber = cx.site.scope().scrubber();
        scrubber.string(&mut tool.about);
        scrubber.value(&mut tool.schema);
        tool
    };
    let integration = project.integration();
    let specialists = integration.specialists().filter(|_| grant.has(SAY));
    let names = integration.specialists().map(|(name, _)| Some(name)).chain([None]);
    let mut conversations = names.filter_map(|name| integration.conversation(name));
    Ok(Briefing {
        text: cx.prepared.briefing.clone(),
        tools: match plan.grant() {
            Some(_) => Arc::clone(grant.tools()),
            None => grant.tools().iter().cloned().map(scrubbed).collect(),
        },
        may_speak: grant.has(SAY),
        may_approve: grant.has(SAY) && conversations.any(|one| one.asks_approval()),
        specialists: specialists.map(|(name, _)| name.to_owned()).collect(),
        keeps_notes: actor.keeps_notes,
        output_kind: plan.job().output_kind,
        seed: cx.order.seed,
        watchdog: plan.job().limits.watchdog,
    })
}

pub(super) fn filled_in<T>(
    filler: Filler<'_>,
    fill: impl FnOnce(&Filler<'_>) -> T,
) -> Result<T, Stop> {
    let filled = fill(&filler);
    match filler.missing().first() {
        Some(one) => Err(Stop::errored(format!("`{one}` has no value; {}", one.problem))),
        None => Ok(filled),
    }
}
