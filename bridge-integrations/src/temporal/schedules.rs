//! A roster as Temporal Schedules, one for each scheduled job.

use std::time::{Duration, UNIX_EPOCH};

use bridge_core::fleet::Terms;
use bridge_core::project::Schedule;
use bridge_core::{Fault, Plan, Timestamp, json};
use futures::TryStreamExt as _;
use temporalio_client::schedules::{
    CreateScheduleOptions, ScheduleAction, ScheduleError, ScheduleIntervalSpec,
    ScheduleOverlapPolicy, ScheduleSpec,
};
use temporalio_client::tonic::Code;

use super::activities::Round;
use super::workflows::{RoundWorkflow, Work};
use super::{Temporal, failed};

pub(super) async fn replace(
    temporal: &Temporal,
    project: &str,
    roster: &[Plan],
    terms: &Terms,
) -> Result<(), Fault> {
    let Temporal { client, route } = temporal;
    // Quoted, so that one project's name is never the start of another's.
    let (prefix, mut kept) = (format!("{}/{}/", route.fleet, json!(project)), Vec::new());
    for plans in Plan::rounds(roster) {
        let root = &plans[0];
        let (Some(times), Some(needs)) =
            (root.job().timetable(), root.project().needs_of(root.job()).pop())
        else {
            continue;
        };
        let id = format!("{prefix}{}", root.job().name());
        let jobs =
            plans.iter().map(|plan| (plan.job().name().to_owned(), plan.fingerprint())).collect();
        let work = Work {
            route: route.clone(),
            on: Round { needs: needs.without_device(), jobs, terms: terms.clone() },
            is_cancelled: false,
        };
        let (action, spec) = (
            ScheduleAction::start_workflow(RoundWorkflow::run, work, &route.fleet, &id),
            spec(times, terms).map_err(|why| {
                Fault::ours(format!(
                    "`{}` cannot be scheduled on Temporal: {why}",
                    root.job().name()
                ))
            })?,
        );
        let options = CreateScheduleOptions::builder()
            .action(action.clone())
            .spec(spec.clone())
            .overlap_policy(ScheduleOverlapPolicy::Skip);
        let made = match client
            .create_schedule(&id, options.trigger_immediately(times.interval().is_some()).build())
            .await
        {
            Err(ScheduleError::Rpc(status)) if status.code() == Code::AlreadyExists => {
                client
                    .get_schedule_handle(&id)
                    .update(|old| _ = old.set_action(action).set_spec(spec), Default::default())
                    .await
            }
            made => made.map(drop),
        };
        made.map_err(|error| {
            failed(format!("`{}` cannot be scheduled: {error}", root.job().name()))
        })?;
        kept.push(id);
    }
    let all: Vec<String> = client
        .list_schedules(Default::default())
        .map_ok(|one| one.schedule_id().to_owned())
        .try_collect()
        .await
        .map_err(failed)?;
    for id in all.into_iter().filter(|id| id.starts_with(&prefix) && !kept.contains(id)) {
        match client.get_schedule_handle(id).delete(Default::default()).await {
            Err(ScheduleError::Rpc(status)) if status.code() == Code::NotFound => {}
            deleted => deleted.map_err(failed)?,
        }
    }
    Ok(())
}

fn spec(times: &Schedule, terms: &Terms) -> Result<ScheduleSpec, String> {
    // Temporal knows neither `L` nor `W`, takes `#` for a comment, and wants both kinds of day to match.
    let cron = times.plain_cron(Timestamp::now())?;
    Ok(ScheduleSpec::builder()
        .intervals(Vec::from_iter(
            times.interval().map(|every| ScheduleIntervalSpec::new(every, None)),
        ))
        .cron_strings(cron)
        .timezone_name(times.zone())
        .maybe_end_time(
            terms
                .until
                .map(|end| UNIX_EPOCH + Duration::from_millis(end.as_millisecond().unsigned_abs())),
        )
        .build())
}
