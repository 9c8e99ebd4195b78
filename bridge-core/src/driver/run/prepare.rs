//! Everything before the first step. Nothing is issued until the test is known to be fair.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::checks::{self, Expectation};
use super::context::Context;
use super::deadline::Interruption;
use super::devices::Devices;
use super::stop::Stop;
use crate::base::{Blame, SAY, Secret, Verdict};
use crate::data::{Action, Briefing, HabitState, Health, Identity, Script, Signature};
use crate::define::{Brief, Filler, Gate, Grant};
use crate::ports::{Agent as _, Player, Visit};

/// A product that takes longer to say whether it is up is down.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(30);

/// What an episode starts with.
pub(super) struct Setup {
    pub(super) gate: Gate,
    pub(super) visit: Visit,
    pub(super) habits: HabitState,
}

pub(super) async fn prepare(
    cx: &mut Context,
) -> Result<(Setup, Box<dyn Player>, Vec<Expectation>), Stop> {
    let plan = cx.order.plan.clone();
    let (job, (_, actor)) = (plan.job(), plan.actor(cx.order.actor));
    let habits = job.habits.unwrap_or(actor.habits);
    let habits = if job.voice { habits.aloud() } else { habits };
    let written = &mut cx.prepared.who;
    written.agent = plan.agent().profile().description;
    written.habits = serde_json::to_value(habits).unwrap_or_default();
    written.skills =
        actor.skills.iter().chain(&job.skills).map(|one| one.stamp().clone()).collect();
    written.grant = plan.grant().into_iter().flat_map(|grant| grant.names()).cloned().collect();
    cx.trail.flush().await?;
    if let Some(stop) = cx.order.preset_error.clone() {
        return Err(stop);
    }

    let (row, after) = (cx.order.row.clone(), output_of_leader(cx).await?);
    let filler = || Filler::new(job, row.as_ref(), after.as_ref());
    let filled = filled_in(filler(), |filler| filler.job(job))?;
    cx.prepared.errand.clone_from(&filled.errand);
    if !plan.is_scripted()
        && let Some(spent) = cx.deadline.exhausted().await?
    {
        return Err(Stop::errored(spent));
    }

    Devices::reserve(cx).await?;
    check_health(cx).await?;
    let who = identify(cx).await?;
    let grant = resolve_grant(cx, &who).await?;
    let script = plan.agent().script().filter(|_| row.is_some() || after.is_some());
    let script =
        script.map(|script| filled_in(filler(), |f| f.script(script, &grant))).transpose()?;
    conceal_passwords(cx, script.as_ref().or(plan.agent().script()), &grant);
    let expectations = checks::seal(cx, &who, filled.given, filled.expect).await?;

    let habits = HabitState::new(habits, filled.facts, filled.false_starts, cx.order.seed);
    let visit = issue_credential(cx, who).await?;
    let grant = narrow_grant(cx, grant, &visit).await?;
    let briefing = brief(cx, &grant, &habits).await?;
    cx.record_preparation();
    let agent =
        script.as_ref().map_or_else(|| plan.agent().start(&briefing), |s| s.start(&briefing));
    let player = cx.deadline.run("starting the agent", Duration::MAX, agent).await?;
    cx.agent_session = player.session();
    let gate = Gate::new(grant, plan.project(), actor, plan.device_plan());
    Ok((Setup { gate, visit, habits }, player, expectations))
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
    cx.deadline.wait(HEALTH_TIMEOUT.min(cx.deadline.silence), asking).await.or_else(
        |why| match &why {
            Interruption::Fault(fault) if fault.blame() == Blame::Ours => {
                Err(cx.deadline.stop(why))
            }
            Interruption::Cancelled => Err(cx.deadline.stop(why)),
            _ => Ok(Health::down(cx.deadline.explain(&why))),
        },
    )
}

async fn identify(cx: &mut Context) -> Result<Identity, Stop> {
    let (project, (name, actor)) = (cx.order.plan.project(), cx.actor());
    let mut who = Identity::new(project.name(), name, actor.role.as_deref());
    if project.integration().actors().is_some() {
        let finding = cx.services.identify(project, &cx.site, who);
        who = cx.deadline.request("getting the actor's account", finding).await?;
    }
    Ok(cx.prepared.who.identity.insert(who).clone())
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
fn conceal_passwords(cx: &Context, script: Option<&Script>, grant: &Grant) {
    for action in script.into_iter().flat_map(Script::actions) {
        let Action::Call { tool, args } = action else { continue };
        for password in grant.passwords(tool, args) {
            cx.site.scope().conceal(&Secret::new(password));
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
    let specialists = project.integration().specialists().filter(|_| grant.has(SAY));
    Ok(Briefing {
        text: cx.prepared.briefing.clone(),
        tools: match plan.grant() {
            Some(_) => Arc::clone(grant.tools()),
            None => grant.tools().iter().cloned().map(scrubbed).collect(),
        },
        may_speak: grant.has(SAY),
        specialists: specialists.map(|(name, _)| name.to_owned()).collect(),
        keeps_notes: actor.keeps_notes,
        output_kind: plan.job().output_kind,
        seed: cx.order.seed,
        watchdog: plan.job().limits.watchdog,
    })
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
