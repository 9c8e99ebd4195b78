//! `[jobs.NAME]`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::skills;
use crate::base::{Refusals, duration};
use crate::data::{Args, Check, Fact, Habits, OutputKind, Question, Script};
use crate::define::{
    AgentChoice, Data, Decider, Hours, Job, Limits, Origin, Registry, Row, Schedule, Section,
    Uploads,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct JobKeys {
    actor: Option<String>,
    actors: Vec<String>,
    errand: String,
    grant: Vec<String>,
    with: IndexMap<String, Vec<String>>,
    agent: Option<String>,
    script: Option<Script>,
    given: Vec<Check>,
    expect: Vec<Check>,
    must_not_see: Vec<Question>,
    limits: Limits,
    verdict: Decider,
    output_kind: OutputKind,
    evaluate: Vec<String>,
    skills: Vec<PathBuf>,
    habits: Option<Habits>,
    facts: Vec<Fact>,
    false_starts: Vec<String>,
    data: Option<IgnoredAny>,
    after: Option<String>,
    verbatim: bool,
    #[serde(with = "duration::optional")]
    every: Option<Duration>,
    schedule: Option<String>,
    time_zone: Option<String>,
    hours: Option<Hours>,
    device_uri: Option<String>,
    device_count: Option<usize>,
    device_queries: Vec<String>,
    files: Vec<String>,
    sign_in: Option<serde_json::Value>,
    voice: bool,
    relay: bool,
    needs: BTreeSet<String>,
    retries: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "the path of a file, or a table")]
struct DataKeys {
    file: Option<PathBuf>,
    rows: Option<Vec<Row>>,
    oracle: Option<String>,
    args: Args,
    path: Option<String>,
    sample: Option<usize>,
}

pub(super) fn read(
    table: &Section,
    zone: Option<(&str, Section)>,
    (registry, file): (&Registry, &Section),
    refusals: &mut Refusals,
) -> Option<Job> {
    let keys: JobKeys = table.without(registry.procedure_keys()).read_partial(refusals)?;
    let procedure = refusals.keep(registry.procedure(table, file))?;
    let zone = keys.time_zone.as_deref().map(|name| (name, table.at("time_zone"))).or(zone);
    let schedule = refusals.keep(schedule(table, &keys, zone)).flatten();
    let data = keys.data.and_then(|_| refusals.keep(data(&table.at("data"))));
    if keys.agent.is_some() && keys.script.is_some() {
        refusals.push(table.at("agent").refuse("a job has an `agent` or a `script`, not both"));
    }
    let own = keys.script.map(|script| AgentChoice::Own(Arc::new(script)));
    let job = Job {
        name: String::new(),
        actors: keys.actor.into_iter().chain(keys.actors).collect(),
        errand: keys.errand,
        grant: keys.grant,
        grant_within_permit: false,
        with: keys.with,
        is_part: false,
        procedure,
        agent: own.or(keys.agent.map(AgentChoice::Named)).unwrap_or(AgentChoice::Nobody),
        given: keys.given,
        expect: keys.expect,
        must_not_see: keys.must_not_see,
        limits: keys.limits,
        decider: keys.verdict,
        output_kind: keys.output_kind,
        evaluate: keys.evaluate,
        skills: skills(&table.at("skills"), &keys.skills, refusals),
        habits: keys.habits,
        facts: keys.facts,
        false_starts: keys.false_starts,
        // Data that was refused must not also make each `{{row.*}}` a mistake.
        verbatim: keys.verbatim || (keys.data.is_some() && data.is_none()),
        is_replay: false,
        data,
        after: keys.after,
        device_uri: keys.device_uri,
        device_count: keys.device_count.unwrap_or(1),
        device_queries: keys.device_queries,
        files: keys.files,
        sign_in: keys.sign_in,
        voice: keys.voice,
        relay: keys.relay,
        needs: keys.needs,
        retries: keys.retries,
        schedule,
        origin: Origin(Some(table.clone())),
    };
    let uploads = Uploads::of(&job, table.resolve(""));
    // The gate refuses the others when the job is defined.
    let permitted = uploads.named().iter().filter(|name| uploads.permit(name).is_ok());
    refusals.extend(
        permitted.filter_map(|name| uploads.locate(name).err()).map(|why| table.refuse(why)),
    );
    Some(job)
}

fn schedule(
    table: &Section,
    keys: &JobKeys,
    zone: Option<(&str, Section)>,
) -> Result<Option<Schedule>, crate::base::Refusal> {
    let at = |key| move |why: String| table.at(key).refuse(why);
    let mut schedule = match (keys.every, &keys.schedule) {
        (Some(interval), None) => Schedule::every(interval).map_err(at("every"))?,
        (None, Some(line)) => Schedule::cron(line).map_err(at("schedule"))?,
        (Some(_), Some(_)) => return Err(table.at("every").refuse("it has a `schedule` already")),
        (None, None) if keys.hours.is_none() => return Ok(None),
        (None, None) => return Err(table.at("hours").refuse("it needs `every` or `schedule`")),
    };
    if let Some((name, key)) = zone {
        schedule = schedule.time_zone(name).map_err(|why| key.refuse(why))?;
    }
    Ok(Some(keys.hours.iter().cloned().fold(schedule, Schedule::within)))
}

fn data(key: &Section) -> Result<Data, Refusals> {
    let keys = match key.read::<PathBuf>() {
        Ok(file) => DataKeys { file: Some(file), ..DataKeys::default() },
        Err(_) => key.read()?,
    };
    let data = match (keys.file, keys.rows, keys.oracle) {
        (Some(file), None, None) => {
            Data::load_or_defer(key.resolve(file)).map_err(|why| key.refuse(why))?
        }
        (None, Some(rows), None) => Data::rows(rows),
        (None, None, Some(oracle)) => {
            Data::oracle(Question { oracle, args: keys.args, path: keys.path })
        }
        _ => return Err(key.refuse("it has exactly one of `file`, `rows` and `oracle`").into()),
    };
    Ok(keys.sample.into_iter().fold(data, Data::sample))
}
