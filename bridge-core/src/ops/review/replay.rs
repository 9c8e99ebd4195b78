//! A run's actions again, without its model.

use std::fmt::Write as _;

use async_trait::async_trait;
use serde::Serialize;

use super::scenario::{ScenarioReplay, holds_redacted, sent_a_secret};
use crate::base::{Fault, REDACTED, Refusal, Refusals, duration};
use crate::data::{
    Action, Args, Briefing, Check, Deed, Habits, Move, Observation, Operand, Profile, Record,
    Script, ScriptStep, Step, Subject,
};
use crate::define::{Job, Limits, Project};
use crate::driver::Order;
use crate::ports::{Agent, Player};

/// What a run did to its product, to be done again under a new credential and the same checks.
#[derive(Debug, Clone)]
pub struct Replay {
    pub(super) record: std::sync::Arc<Record>,
    pub(super) project: Project,
    pub(super) acts: Vec<Act>,
    /// A scenario is repeated from its script, and has no `acts`.
    pub(super) scenario: Option<ScenarioReplay>,
}

/// One thing that the agent did.
#[derive(Debug, Clone)]
pub(super) struct Act {
    turn: u32,
    /// What reached the product: several messages, if a habit made them of one.
    pub(super) sent: Vec<Action>,
    /// What the agent meant, if a habit changed it.
    pub(super) meant: Option<Action>,
}

impl Replay {
    /// The actions of a record, exactly as they were sent. A scenario is played again from its script,
    /// with the same seed.
    ///
    /// # Errors
    /// If the run is another project's or did nothing, or it sent a secret that the job's script
    /// cannot supply again.
    pub fn new(project: &Project, record: Record) -> Result<Self, Refusals> {
        let refuse = |why: String| Refusal::new(format!("the run {} {why}", record.handle)).into();
        if record.project != project.name() {
            return Err(refuse(format!("belongs to the project `{}`", record.project)));
        }
        let (scenario, mut acts) = (ScenarioReplay::of(project, &record)?, Vec::new());
        for step in record.how.steps.iter().filter(|_| scenario.is_none()) {
            read(step, &mut acts);
        }
        if acts.is_empty() && scenario.is_none() {
            return Err(refuse(
                "did nothing to the product, so there is nothing to repeat".to_owned(),
            ));
        }
        Ok(Self { record: record.into(), project: project.clone(), acts, scenario })
    }

    /// How many actions it has.
    pub fn actions(&self) -> usize {
        self.scenario.as_ref().map_or(self.acts.len(), |scenario| scenario.steps.len())
    }

    /// An order for [`Bridge::run`](crate::Bridge::run).
    ///
    /// # Errors
    /// If the project no longer permits the actions or cannot answer the checks.
    pub fn order(&self) -> Result<Order, Refusals> {
        let record = &self.record;
        let order = match &self.scenario {
            Some(scenario) => scenario.order(&self.project, record)?,
            None => self.order_of_acts()?,
        };
        Ok(Order {
            replay_of: Some(record.handle),
            labels: record.labels.clone(),
            ..order.seed(record.seed)
        })
    }

    fn order_of_acts(&self) -> Result<Order, Refusals> {
        let record = &self.record;
        let mut moves: Vec<Vec<Action>> = (self.acts.chunk_by(|a, b| a.turn == b.turn))
            .map(|acts| acts.iter().flat_map(|act| act.sent.clone()).collect())
            .collect();
        let turns = self.acts.chunk_by(|a, b| a.turn == b.turn).map(|acts| acts[0].turn);
        for (turn, actions) in turns.zip(&mut moves) {
            actions.iter_mut().try_for_each(|action| self.restore(turn, action))?;
        }
        let mut job = Job::new(&record.who.actor, &record.errand.text).named(&record.job);
        (job.given, job.expect, job.verbatim) = (self.given(), self.expect(), true);
        job.is_replay = true;
        job.device_uri.clone_from(&record.conditions.device_uri);
        job.device_queries.extend(record.conditions.device_query.clone());
        job.files = crate::define::Uploads::named_by(moves.iter().flatten()).collect();
        job.sign_in = self.sign_in();
        (job.voice, job.relay) = self.delivery();
        let job =
            job.grant(&record.who.grant).habits(Habits::default()).limits(self.limits(moves.len()));
        Ok(Order::from(&self.project.define(job.agent(Moves(moves)))?))
    }

    /// A scripted job of this name for the project file: a regression test.
    ///
    /// # Errors
    /// If it holds a JSON null, which TOML cannot write.
    pub fn to_toml(&self, name: &str) -> Result<String, Refusals> {
        let keys = match &self.scenario {
            Some(scenario) => scenario.to_toml(&self.record)?,
            None => self.acts_to_toml()?,
        };
        let bare = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        let name = if bare { name.to_owned() } else { toml::Value::from(name).to_string() };
        Ok(format!("\n# The actions of the run {}.\n[jobs.{name}]\n{keys}", self.record.handle))
    }

    fn acts_to_toml(&self) -> Result<String, Refusal> {
        let record = &self.record;
        let script: Script = self.acts.iter().flat_map(|act| act.sent.clone()).collect();
        let limits = self.limits(script.actions().len());
        let (leaks, expect): (Vec<_>, Vec<_>) =
            self.expect().into_iter().partition(|check| check.subject == Subject::Shown);
        let leaks: Vec<Operand> = leaks.into_iter().map(|check| check.operand).collect();
        let mut keys = line("actor", &record.who.actor)? + &line("errand", &record.errand.text)?;
        keys += &line("grant", &record.who.grant)?;
        keys += "habits = {}\n";
        let ((voice, relay), conditions) = (self.delivery(), &record.conditions);
        keys += &conditions
            .device_uri
            .as_ref()
            .map_or(Ok(String::new()), |uri| line("device_uri", uri))?;
        keys += &line("device_queries", &conditions.device_query.as_slice())?;
        if let Some(how) = self.sign_in() {
            keys += &line("sign_in", &how)?;
        }
        keys.extend(
            [voice.then_some("voice = true\n"), relay.then_some("relay = true\n")]
                .into_iter()
                .flatten(),
        );
        let timeout = duration::show(limits.timeout);
        _ = writeln!(
            keys,
            "limits = {{ turns = {}, timeout = \"{timeout}\" }}",
            limits.turns.unwrap_or_default()
        );
        keys += &(line("script", &script)? + &line("given", &self.given())?);
        keys += &(line("expect", &expect)? + &line("must_not_see", &leaks)?);
        if keys.contains("{{") {
            keys += "verbatim = true\n";
        }
        Ok(keys)
    }

    fn sign_in(&self) -> Option<serde_json::Value> {
        self.project.job(&self.record.job)?.sign_in.clone()
    }

    /// The same with only these actions.
    pub(super) fn with(&self, acts: Vec<Act>) -> Self {
        Self { acts, ..self.clone() }
    }

    /// The same as the agent meant it, without its habits.
    pub(super) fn as_meant(&self) -> Self {
        let clean = |act: &Act| Act {
            turn: act.turn,
            sent: act.meant.clone().map_or_else(|| act.sent.clone(), |meant| vec![meant]),
            meant: None,
        };
        self.with(self.acts.iter().map(clean).collect())
    }

    /// Whether the job speaks aloud, and whether through the relay.
    fn delivery(&self) -> (bool, bool) {
        self.project.job(&self.record.job).map_or((false, false), |job| (job.voice, job.relay))
    }

    fn given(&self) -> Vec<Check> {
        self.record.errand.given.iter().map(|judged| judged.check.clone()).collect()
    }

    fn expect(&self) -> Vec<Check> {
        self.record.errand.expect.iter().map(|sealed| sealed.check.clone()).collect()
    }

    fn limits(&self, moves: usize) -> Limits {
        let limits = self.project.job(&self.record.job).map(|job| job.limits).unwrap_or_default();
        limits.turns(limits.turns.unwrap_or(50).max(u32::try_from(moves).unwrap_or(u32::MAX)))
    }

    /// Takes the passwords that the record left out from the job's own script.
    fn restore(&self, turn: u32, action: &mut Action) -> Result<(), Refusal> {
        let plan = || self.project.plan(&self.record.job).ok();
        let written = |tool: &str, name: &str| {
            let plan = plan()?;
            let mut moves =
                plan.agent().script()?.actions().iter().filter(|one| one.reaches_product());
            match moves.nth(usize::try_from(turn).ok()?.checked_sub(1)?)? {
                Action::Call { tool: its, args } if its == tool => args.get(name).cloned(),
                _ => None,
            }
        };
        if let Action::Call { tool, args } = action {
            for (name, value) in args.iter_mut().filter(|(_, value)| *value == REDACTED) {
                *value = written(tool, name).unwrap_or(value.take());
            }
        }
        if holds_redacted(&serde_json::json!(ScriptStep::from(action.clone()))) {
            return Err(sent_a_secret(&self.record));
        }
        Ok(())
    }
}

fn read(step: &Step, acts: &mut Vec<Act>) {
    let (sent, meant) = match step.deed.clone() {
        Deed::Said { text, meant, to, astray, .. } => {
            let meant_for = to.clone().filter(|_| !astray);
            let meant = meant.or_else(|| astray.then(|| text.clone()));
            let sent = Action::Say { text, to };
            if let (Some(""), Some(act)) = (meant.as_deref(), acts.last_mut()) {
                return act.sent.push(sent);
            }
            (sent, meant.map(|text| Action::Say { text, to: meant_for }))
        }
        Deed::Called { tool, args, meant } => {
            let call = |args: Args| Action::Call { tool: tool.clone(), args };
            (call(args), meant.map(call))
        }
        Deed::Approved { approved } => (Action::Approve(approved), None),
        Deed::RoleChanged { role } => (Action::SetRole(role), None),
        Deed::Submitted { artifact } => (Action::Artifact(artifact), None),
        _ => return,
    };
    acts.push(Act { turn: step.turn, sent: vec![sent], meant });
}

/// `key = value`, with each table of a list on a line of its own. Nothing for an empty list.
pub(super) fn line(key: &str, value: &impl Serialize) -> Result<String, Refusal> {
    let unwritable =
        |error| Refusal::new(format!("its `{key}` cannot be written as TOML: {error}"));
    Ok(match toml::Value::try_from(value).map_err(unwritable)? {
        toml::Value::Array(items) if items.is_empty() => String::new(),
        toml::Value::Array(items) if items[0].is_table() => {
            let items: String = items.iter().map(|item| format!("    {item},\n")).collect();
            format!("{key} = [\n{items}]\n")
        }
        value => format!("{key} = {value}\n"),
    })
}

/// Unlike a script, it keeps actions together in the turns that they were in.
struct Moves(Vec<Vec<Action>>);

#[async_trait]
impl Agent for Moves {
    fn profile(&self) -> Profile {
        Profile::new("replay")
    }

    async fn start(&self, _briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        Ok(Box::new(Self(self.0.iter().rev().cloned().collect())))
    }
}

#[async_trait]
impl Player for Moves {
    async fn next(&mut self, _seen: Observation) -> Result<Move, Fault> {
        let actions = self.0.pop().unwrap_or_default();
        Ok(Move::new(actions.into_iter().chain(self.0.is_empty().then_some(Action::End))))
    }
}
