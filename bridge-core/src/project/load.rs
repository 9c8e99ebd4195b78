//! The project file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{
    Actor, Budget, Casting, Data, Decider, Equipment, Hours, Job, Limits, Origin, OutputKind,
    Project, Row, Schedule, Skill, Weighted,
};
use crate::capability::Args;
use crate::check::{Check, Question};
use crate::file::{Section, duration};
use crate::habit::{Fact, Habits, Persona};
use crate::{Refusals, Registry, Script, SecretSource, Setup};

/// The newest project file that this release reads.
const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectKeys {
    format: Option<u32>,
    name: Option<String>,
    integration: Option<IgnoredAny>,
    address: String,
    time_zone: Option<String>,
    budget: Budget,
    video: Option<bool>,
    devices: IndexMap<String, IgnoredAny>,
    speech: SpeechKeys,
    secrets: IndexMap<String, SecretSource>,
    actors: IndexMap<String, IgnoredAny>,
    agents: IndexMap<String, IgnoredAny>,
    evaluators: IndexMap<String, IgnoredAny>,
    jobs: IndexMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct SpeechKeys {
    speak: Option<IgnoredAny>,
    listen: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct ActorKeys {
    like: Option<Persona>,
    role: Option<String>,
    persona: Option<String>,
    permit: Vec<String>,
    credential: Option<SecretSource>,
    password: Option<SecretSource>,
    habits: Option<Habits>,
    skills: Vec<PathBuf>,
    notes: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct JobKeys {
    actor: Option<String>,
    actors: Vec<String>,
    errand: String,
    grant: Vec<String>,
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

impl Project {
    /// Reads a project file, with its manifest, skills and data. It does not touch the network.
    ///
    /// # Errors
    /// Everything that is wrong with the files, and then with the jobs that could be read.
    pub fn load(file: impl AsRef<Path>, registry: &Registry) -> Result<Self, Refusals> {
        let mut project = Self::read(&Section::load(&file)?, registry)?;
        Arc::make_mut(&mut project.0).file = std::path::absolute(file).ok();
        Ok(project)
    }

    /// Reads only what it takes to reach the product, so that a mistake in a job never stands in
    /// the way of a sweep.
    ///
    /// # Errors
    /// Whatever is wrong with the integration, the address and the secrets.
    pub fn load_access(file: impl AsRef<Path>, registry: &Registry) -> Result<Self, Refusals> {
        let file =
            Section::load(file)?.without(["actors", "agents", "evaluators", "jobs", "speech"]);
        let project = Self::read(&file, registry)?;
        project.check_access().map(|()| project)
    }

    /// Reads only the integration that a project file names.
    ///
    /// # Errors
    /// Whatever is wrong with it or with its settings.
    pub fn integration_of(
        file: impl AsRef<Path>,
        registry: &Registry,
    ) -> Result<crate::Integration, Refusals> {
        let file = Section::load(file)?;
        registry.integration(&file.at("integration"), &Setup::new(file.clone()))
    }

    /// Reads a project from a file that is already parsed.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn read(file: &Section, registry: &Registry) -> Result<Self, Refusals> {
        file.check_format(FORMAT)?;
        let mut refusals = Refusals::default();
        let setup = Setup::new(file.clone());
        let integration = refusals.keep(registry.integration(&file.at("integration"), &setup));
        let manifest = setup.manifest();
        let mut rest = setup.unclaimed();
        if integration.is_none() {
            // Which tables it would have taken is not known.
            let tables = file.keys().into_iter().filter(|key| !file.at(key).keys().is_empty());
            let ours = [
                "budget",
                "secrets",
                "devices",
                "speech",
                "actors",
                "agents",
                "evaluators",
                "jobs",
            ];
            rest = rest.without(tables.filter(|key| !ours.contains(&key.as_str())));
        }
        let keys: ProjectKeys = rest.salvage(&mut refusals).unwrap_or_default();
        let speech = |key, written: Option<IgnoredAny>| written.map(|_| file.at("speech").at(key));
        let (speak, listen) =
            (speech("speak", keys.speech.speak), speech("listen", keys.speech.listen));
        let equipment = Equipment {
            schemes: registry.schemes(&file.at("devices"), &mut refusals),
            camera: registry.camera(),
            speaker: speak.and_then(|table| refusals.keep(registry.speaker(&table))),
            listener: listen.and_then(|table| refusals.keep(registry.listener(&table))),
            without_video: keys.video == Some(false),
        };
        let mut reader = Reader { file, refusals, unreadable: Vec::new() };

        let actors = reader.each("actors", |table, refusals| Some(actor(table, refusals)));
        let agents = reader.each("agents", |table, refusals| refusals.keep(registry.agent(table)));
        let evaluators = reader.each("evaluators", |table, refusals| {
            let weight = refusals.keep(table.at("weight").optional()).flatten().unwrap_or(1.0);
            let evaluator = refusals.keep(registry.evaluator(&table.without(["weight"])))?;
            Some(Weighted { evaluator, weight })
        });
        let zone = keys.time_zone.as_deref().map(|name| (name, file.at("time_zone")));
        let mut jobs = reader.each("jobs", |table, refusals| job(table, zone.clone(), refusals));
        jobs.iter_mut().for_each(|(name, job)| job.name.clone_from(name));
        let Reader { mut refusals, mut unreadable, .. } = reader;
        let literals = file.at("secrets").keys().into_iter();
        let literals = literals.filter(|name| !keys.secrets.contains_key(name));
        unreadable.extend(literals.map(|name| format!("secrets.{name}")));
        let devices = file.at("devices").keys().into_iter();
        let unbuilt =
            devices.filter(|name| !equipment.schemes.contains_key(&name.to_ascii_lowercase()));
        unreadable.extend(unbuilt.map(|name| format!("devices.{name}")));

        let Some(integration) = integration else { return Err(refusals) };
        let name = keys.name.unwrap_or_default();
        let project = Self::new(name, integration, &keys.address).change(|parts| {
            let found = |(name, source)| (name, file.secret(&source));
            parts.secrets = keys.secrets.into_iter().map(found).collect();
            (parts.actors, parts.agents, parts.evaluators) = (actors, agents, evaluators);
            (parts.jobs, parts.budget, parts.unreadable) = (jobs, keys.budget, unreadable);
            parts.origin = Origin(Some(file.clone()));
            parts.equipment = equipment;
            parts.manifest = Origin(manifest);
        });
        if !refusals.is_empty() {
            refusals.keep(project.plans(None::<&str>));
        }
        refusals.or(project)
    }
}

struct Reader<'a> {
    file: &'a Section,
    refusals: Refusals,
    unreadable: Vec<String>,
}

impl Reader<'_> {
    /// Reads each `[table.NAME]`.
    fn each<T>(
        &mut self,
        table: &str,
        read: impl Fn(&Section, &mut Refusals) -> Option<T>,
    ) -> IndexMap<String, T> {
        let (section, mut all) = (self.file.at(table), IndexMap::new());
        let is_hidden = !self.file.keys().iter().any(|key| key == table);
        for name in section.keys().into_iter().filter(|_| !is_hidden) {
            match read(&section.at(&name), &mut self.refusals) {
                Some(one) => drop(all.insert(name, one)),
                None => self.unreadable.push(format!("{table}.{name}")),
            }
        }
        all
    }
}

fn actor(table: &Section, refusals: &mut Refusals) -> Actor {
    let keys: ActorKeys = table.salvage(refusals).unwrap_or_default();
    let ready = keys.like.map(Actor::like).unwrap_or_default();
    Actor {
        role: keys.role,
        persona: keys.persona.unwrap_or(ready.persona),
        permit: keys.permit,
        credential: keys.credential.map(|source| table.secret(&source)),
        password: keys.password.map(|source| table.secret(&source)),
        habits: keys.habits.unwrap_or(ready.habits),
        skills: skills(&table.at("skills"), &keys.skills, refusals),
        keeps_notes: keys.notes,
        origin: Origin(Some(table.clone())),
    }
}

fn job(table: &Section, zone: Option<(&str, Section)>, refusals: &mut Refusals) -> Option<Job> {
    let keys: JobKeys = table.salvage(refusals)?;
    let zone = keys.time_zone.as_deref().map(|name| (name, table.at("time_zone"))).or(zone);
    let schedule = refusals.keep(schedule(table, &keys, zone)).flatten();
    let data = keys.data.and_then(|_| refusals.keep(data(&table.at("data"))));
    if keys.agent.is_some() && keys.script.is_some() {
        refusals.push(table.at("agent").refuse("a job has an `agent` or a `script`, not both"));
    }
    let own = keys.script.map(|script| Casting::Own(Arc::new(script)));
    Some(Job {
        name: String::new(),
        actors: keys.actor.into_iter().chain(keys.actors).collect(),
        errand: keys.errand,
        grant: keys.grant,
        agent: own.or(keys.agent.map(Casting::Named)).unwrap_or(Casting::Nobody),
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
        data,
        after: keys.after,
        device_uri: keys.device_uri,
        device_count: keys.device_count.unwrap_or(1),
        device_queries: keys.device_queries,
        voice: keys.voice,
        relay: keys.relay,
        needs: keys.needs,
        retries: keys.retries,
        schedule,
        origin: Origin(Some(table.clone())),
    })
}

fn skills(key: &Section, paths: &[PathBuf], refusals: &mut Refusals) -> Vec<Skill> {
    let load = |(index, path)| {
        refusals.keep(Skill::load(key.resolve(path)).map_err(|why| key.item(index).refuse(why)))
    };
    paths.iter().enumerate().filter_map(load).collect()
}

fn schedule(
    table: &Section,
    keys: &JobKeys,
    zone: Option<(&str, Section)>,
) -> Result<Option<Schedule>, crate::Refusal> {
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
        (Some(file), None, None) => Data::load(key.resolve(file)).map_err(|why| key.refuse(why))?,
        (None, Some(rows), None) => Data::rows(rows),
        (None, None, Some(oracle)) => {
            Data::oracle(Question { oracle, args: keys.args, path: keys.path })
        }
        _ => return Err(key.refuse("it has exactly one of `file`, `rows` and `oracle`").into()),
    };
    Ok(keys.sample.into_iter().fold(data, Data::sample))
}
