//! The project file.

mod address;
mod job;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::base::{Refusals, SecretSource};
use crate::data::{Habits, Persona};
use crate::define::{
    Actor, Budget, Equipment, Origin, Project, Registry, Section, Setup, Skill, WeightedEvaluator,
};

/// The newest project file that this release reads.
const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectKeys {
    format: Option<u32>,
    name: Option<String>,
    integration: Option<IgnoredAny>,
    address: Option<IgnoredAny>,
    include: Option<IgnoredAny>,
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
    roles: Vec<String>,
    fresh: bool,
    persona: Option<String>,
    permit: Vec<String>,
    credential: Option<SecretSource>,
    password: Option<SecretSource>,
    login: Option<String>,
    id: serde_json::Value,
    habits: Option<Habits>,
    skills: Vec<PathBuf>,
    notes: bool,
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
        Self::load_access_at(file, registry, None)
    }

    /// As [`load_access`](Self::load_access), with an address in place of the file's own.
    ///
    /// # Errors
    /// As there.
    pub fn load_access_at(
        file: impl AsRef<Path>,
        registry: &Registry,
        address: Option<&str>,
    ) -> Result<Self, Refusals> {
        let file = Section::load(file)?.without(["agents", "evaluators", "jobs", "speech"]);
        let read = |file: &Section| {
            // An undo is made as its actor, but no other lease waits for a mistake there to be mended.
            let mut project = Self::read(file, registry)
                .or_else(|_| Self::read(&file.without(["actors"]), registry))?;
            if let Some(address) = address {
                project = project.with_address(address);
            }
            project.check_access().map(|()| project)
        };
        // Nor for one in an included file, if the main file is enough.
        read(&file).or_else(|refusals| read(&file.without(["include"])).map_err(|_| refusals))
    }

    /// Reads only the integration that a project file names.
    ///
    /// # Errors
    /// Whatever is wrong with it or with its settings.
    pub fn integration_of(
        file: impl AsRef<Path>,
        registry: &Registry,
    ) -> Result<crate::ports::Integration, Refusals> {
        let file = Section::load(file)?.with_included()?;
        registry.integration(&file.at("integration"), &Setup::new(file.clone()))
    }

    /// Reads a project from a file that is already parsed.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn read(file: &Section, registry: &Registry) -> Result<Self, Refusals> {
        file.check_format(FORMAT)?;
        let file = &file.with_included()?;
        let mut refusals = Refusals::default();
        let setup = Setup::new(file.clone());
        let integration = refusals.keep(registry.integration(&file.at("integration"), &setup));
        let manifest = setup.manifest();
        let mut rest = setup.unclaimed().without(registry.procedure_keys());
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
        let keys: ProjectKeys = rest.read_partial(&mut refusals).unwrap_or_default();
        let address = refusals.keep(address::read(&file.at("address"))).unwrap_or_default();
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
            Some(WeightedEvaluator { evaluator, weight })
        });
        let zone = keys.time_zone.as_deref().map(|name| (name, file.at("time_zone")));
        let mut jobs = reader.each("jobs", |table, refusals| {
            job::read(table, zone.clone(), (registry, file), refusals)
        });
        jobs.iter_mut().for_each(|(name, job)| job.name.clone_from(name));
        let Reader { mut refusals, mut unreadable, .. } = reader;
        let literals = file.at("secrets").keys().into_iter();
        let literals = literals.filter(|name| !keys.secrets.contains_key(name));
        unreadable.extend(literals.map(|name| format!("secrets.{name}")));
        let devices = file.at("devices").keys().into_iter();
        let schemes = devices.map(|name| name.to_ascii_lowercase());
        let unbuilt = schemes.filter(|name| !equipment.schemes.contains_key(name));
        unreadable.extend(unbuilt.map(|name| format!("devices.{name}")));

        let Some(integration) = integration else { return Err(refusals) };
        let name = keys.name.unwrap_or_default();
        let project = Self::new(name, integration, &address).change(|parts| {
            let found = |(name, source): (String, _)| {
                let secret = file.at("secrets").at(&name).secret(&source);
                (name, secret)
            };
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
        refusals.into_result(project)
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
    let keys: ActorKeys = table.read_partial(refusals).unwrap_or_default();
    let ready = keys.like.map(Actor::like).unwrap_or_default();
    Actor {
        role: keys.role,
        roles: keys.roles,
        is_fresh: keys.fresh,
        persona: keys.persona.unwrap_or(ready.persona),
        permit: keys.permit,
        credential: keys.credential.map(|source| table.secret(&source)),
        password: keys.password.map(|source| table.secret(&source)),
        login: keys.login,
        id: keys.id,
        habits: keys.habits.unwrap_or(ready.habits),
        skills: skills(&table.at("skills"), &keys.skills, refusals),
        keeps_notes: keys.notes,
        origin: Origin(Some(table.clone())),
    }
}

fn skills(key: &Section, paths: &[PathBuf], refusals: &mut Refusals) -> Vec<Skill> {
    let load = |(index, path)| {
        refusals.keep(Skill::load(key.resolve(path)).map_err(|why| key.item(index).refuse(why)))
    };
    paths.iter().enumerate().filter_map(load).collect()
}
