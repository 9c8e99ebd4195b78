//! Repeating, exporting and shrinking a scenario. Its record keeps the script as it was written, so
//! a replay saves its values anew.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::replay::line;
use crate::base::template::{self, Piece};
use crate::base::{Outcome, REDACTED, Refusal, Refusals, fold};
use crate::data::{
    Action, Check, Habits, Matcher, Operand, Record, Script, ScriptStep, Subject, is_command,
};
use crate::define::{Job, Project};
use crate::driver::Order;

/// The steps of a scenario, with the job that they are played in.
#[derive(Debug, Clone)]
pub(super) struct ScenarioReplay {
    job: Job,
    pub(super) steps: Vec<ScriptStep>,
}

/// How a scenario failed, in terms that stay the same when ids differ and steps are left out.
#[derive(PartialEq)]
pub(super) enum ScenarioFailure {
    Check(Discriminant<Subject>, Matcher, Option<String>),
    Broke,
}

impl ScenarioReplay {
    /// `None` if the run is no scenario.
    pub(super) fn of(project: &Project, record: &Record) -> Result<Option<Self>, Refusal> {
        let Some(mut script) = record.script.clone() else { return Ok(None) };
        let own = project
            .plan(&record.job)
            .ok()
            .filter(|plan| plan.is_scenario() && record.part_of.is_none());
        if holds_redacted(&json!(script)) {
            let written = own.as_ref().and_then(|plan| plan.agent().script());
            let same = written.filter(|written| written.steps().len() == script.steps().len());
            script = same.ok_or_else(|| sent_a_secret(record))?.clone();
        }
        let mut job = own.map_or_else(|| job_from(record, &script), |plan| plan.job().clone());
        (job.actors, job.schedule) = (vec![record.who.actor.clone()], None);
        Ok(Some(Self { job, steps: script.steps().to_vec() }))
    }

    pub(super) fn order(&self, project: &Project, record: &Record) -> Result<Order, Refusals> {
        let plan = project.define(self.job.clone().agent(Script::from(self.steps.clone())))?;
        let (row, after) = (record.errand.row.clone(), record.errand.after);
        let device_query = record.conditions.device_query.clone();
        Ok(Order { row, after, device_query, preset_error: None, ..Order::from(&plan) })
    }

    /// The keys of a job for the project file.
    pub(super) fn to_toml(&self, record: &Record) -> Result<String, Refusal> {
        let job = &self.job;
        let data = record.errand.row.as_ref().map(|row| json!({ "rows": [row] }));
        let limits = job.origin.written().map(|mut written| written["limits"].take());
        let keys = [
            ("actor", json!(record.who.actor)),
            ("errand", json!(job.errand)),
            ("grant", json!(job.grant)),
            ("with", json!(Some(&job.with).filter(|with| !with.is_empty()))),
            ("habits", json!(job.habits)),
            ("data", json!(data)),
            ("after", json!(job.after)),
            ("device_uri", json!(job.device_uri)),
            ("device_queries", json!(record.conditions.device_query.as_slice())),
            ("voice", json!(job.voice.then_some(true))),
            ("relay", json!(job.relay.then_some(true))),
            ("verbatim", json!(job.verbatim.then_some(true))),
            ("limits", json!(limits)),
            ("script", json!(self.steps)),
            ("given", json!(job.given)),
            ("expect", json!(job.expect)),
            ("must_not_see", json!(job.must_not_see)),
        ];
        keys.iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| line(key, value))
            .collect()
    }

    /// Only the steps that were played in so many turns.
    pub(super) fn until_turn(&self, turns: u32) -> Self {
        let mut turn = 0;
        let was_played = |step: &&ScriptStep| {
            turn += u32::from(step.reaches_product());
            turn <= turns
        };
        Self {
            job: self.job.clone(),
            steps: self.steps.iter().take_while(was_played).cloned().collect(),
        }
    }

    /// The same without one step, if a sound product would then still pass.
    ///
    /// A step that changes what the failing one is about always stays: without the step that takes a
    /// right away, any product fails the check that the right is gone.
    pub(super) fn without(
        &self,
        index: usize,
        project: &Project,
        failure: &ScenarioFailure,
    ) -> Option<Self> {
        let (step, later) = (&self.steps[index], &self.steps[index + 1..]);
        let job_checks = json!([self.job.expect, self.job.must_not_see]);
        let taken = saved_names(&json!([later, job_checks]));
        let gives_a_value =
            step.parts().iter().flat_map(|part| part.save.keys()).any(|name| taken.contains(name));
        let can_go = match failure {
            _ if later.is_empty() || gives_a_value => false,
            ScenarioFailure::Broke => true,
            ScenarioFailure::Check(..) => {
                self.only_reads(step, project)
                    || self.is_unrelated(index)
                    || self.makes_another_thing(index)
            }
        };
        let mut rest = self.clone();
        drop(rest.steps.remove(index));
        can_go.then_some(rest)
    }

    fn only_reads(&self, step: &ScriptStep, project: &Project) -> bool {
        let tools = project.integration().tools();
        let is_checked = |tool: &String| {
            self.job.expectations().any(|check| {
                [Subject::Result(tool.clone()), Subject::Shown].contains(&check.subject)
            })
        };
        step.parts().iter().all(|part| match &part.action {
            Some(Action::Call { tool, .. }) => {
                !is_checked(tool) && tools.is_some_and(|tools| tools.only_reads(tool))
            }
            _ => !part.reaches_product(),
        })
    }

    /// Whether the last step is about things that have been saved, and this one only about others.
    fn is_unrelated(&self, index: usize) -> bool {
        let values: Vec<HashSet<String>> = self.steps.iter().map(values_of).collect();
        let mut related = values.last().cloned().unwrap_or_default();
        for _ in &values {
            let touched = values.iter().filter(|own| !own.is_disjoint(&related)).flatten();
            related.extend(touched.cloned().collect::<Vec<_>>());
        }
        let is_about_saved = |step: &ScriptStep| !saved_names(&json!(step)).is_empty();
        let step = &self.steps[index];
        let is_call = |part: &ScriptStep| matches!(&part.action, Some(Action::Call { tool, .. }) if !is_command(tool));
        self.job.expectations().next().is_none()
            && self.steps.last().is_some_and(is_about_saved)
            && (is_about_saved(step) || !step.save.is_empty())
            && step.parts().iter().all(is_call)
            && values[index].is_disjoint(&related)
    }

    /// Whether the step makes a thing of its own, which no later step or check names or counts.
    fn makes_another_thing(&self, index: usize) -> bool {
        let (step, later) = (&self.steps[index], &self.steps[index + 1..]);
        let Some((last, between)) = later.split_last() else { return false };
        let of_job: Vec<Check> = self.job.expectations().collect();
        let of_last = || last.parts().iter().flat_map(|part| &part.expect);
        let reads_one_thing = !saved_names(&json!(sent_by(last))).is_empty();
        let ignores_others = of_job.iter().all(ignores_other_things)
            && (reads_one_thing
                || (last.statuses.is_empty() && of_last().all(ignores_other_things)));

        // Two things may have a text in common without either being about the other.
        let users = between.iter().filter(|step| !creates(step)).chain([last]);
        let operands = of_job.iter().chain(of_last()).map(|check| &check.operand);
        let named = json!([users.map(sent_by).collect::<Vec<_>>(), operands.collect::<Vec<_>>()]);
        let texts = |value: &Value| -> Vec<String> {
            strings(value).into_iter().map(fold).filter(|text| !text.is_empty()).collect()
        };
        let (own, named) = (texts(&json!(sent_by(step))), texts(&named));
        let is_named =
            |own: &String| named.iter().any(|text| text.contains(own) || own.contains(text));
        // What is made for another actor, or in a saved thing, may be a right or a ban.
        let maker = format!("actors.{}.", step.actor().unwrap_or(&self.job.actors[0]));
        let concerns_others = placeholders(&json!(sent_by(step))).iter().any(|name| {
            name.starts_with("saved.") || (name.starts_with("actors.") && !name.starts_with(&maker))
        });
        // A name that an earlier step gave is that of no new thing.
        let earlier = texts(&self.steps[..index].iter().flat_map(sent_by).collect());
        let is_new = !step.save.is_empty()
            || !own.iter().any(|text| text.contains("run.handle") && earlier.contains(text));
        creates(step) && is_new && ignores_others && !concerns_others && !own.iter().any(is_named)
    }
}

impl ScenarioFailure {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let failed = record.checks.iter().find(|judged| !judged.held).map(|judged| &judged.check);
        let is_break = || record.basis.is_none() && record.findings().next().is_some();
        match failed {
            _ if record.outcome != Some(Outcome::Failed) => None,
            Some(check) => {
                Some(Self::Check(discriminant(&check.subject), check.matcher, check.path.clone()))
            }
            None => is_break().then_some(Self::Broke),
        }
    }

    /// Whether a run failed this way, at its last step.
    pub(super) fn shows_in(&self, record: &Record, replay: &ScenarioReplay) -> bool {
        Self::of(record).as_ref() == Some(self)
            && replay.until_turn(record.how.turns).steps.len() == replay.steps.len()
    }
}

/// The job of a scenario that its project does not list, such as one that a procedure played.
fn job_from(record: &Record, script: &Script) -> Job {
    let mut with: IndexMap<String, Vec<String>> =
        record.with.keys().map(|actor| (actor.clone(), Vec::new())).collect();
    for step in script.steps().iter().flat_map(ScriptStep::parts) {
        if let Some(grant) = step.actor().and_then(|actor| with.get_mut(actor)) {
            grant.extend(step.needs().map(str::to_owned));
            grant.sort();
            grant.dedup();
        }
    }
    let job = Job::new(&record.who.actor, &record.errand.text)
        .named(&record.job)
        .grant(&record.who.grant);
    Job {
        with,
        given: record.errand.given.iter().map(|judged| judged.check.clone()).collect(),
        expect: record.errand.expect.iter().map(|sealed| sealed.check.clone()).collect(),
        device_uri: record.conditions.device_uri.clone(),
        ..job.habits(Habits::default())
    }
}

pub(super) fn sent_a_secret(record: &Record) -> Refusal {
    Refusal::new(format!("the run {} sent a secret, which its record does not keep", record.handle))
}

pub(super) fn holds_redacted(value: &Value) -> bool {
    strings(value).into_iter().any(|text| text.contains(REDACTED))
}

/// Whether its undo names a thing that is new: by what the step saves, or by the run's handle.
fn creates(step: &ScriptStep) -> bool {
    let Some(undo) = &step.undo else { return false };
    let has_handle = |args: Value| placeholders(&args).contains("run.handle");
    saved_names(&json!(undo.args)).iter().any(|name| step.save.contains_key(name))
        || (has_handle(json!(undo.args)) && has_handle(json!(sent_by(step))))
}

/// Whether a sound product passes it as well without a thing that it does not name.
fn ignores_other_things(check: &Check) -> bool {
    match (&check.operand, check.matcher) {
        (_, Matcher::Lacks) | (Operand::Value(_), Matcher::Contains | Matcher::ContainsAny) => true,
        (Operand::Value(value), _) => check.test(value).is_ok_and(|test| test.is_about_absence()),
        (Operand::Oracle(_), _) => false,
    }
}

/// The arguments and messages of a step.
fn sent_by(step: &ScriptStep) -> Vec<Value> {
    let sent = |part: &ScriptStep| match &part.action {
        Some(Action::Call { args, .. }) => json!(args),
        Some(Action::Say { text, .. }) => json!(text),
        _ => Value::Null,
    };
    step.parts().iter().map(sent).collect()
}

/// What a step works with: the names that it saves or takes, and the texts that it sends or expects.
fn values_of(step: &ScriptStep) -> HashSet<String> {
    let mut values: HashSet<String> = saved_names(&json!(step));
    for part in step.parts() {
        let args =
            if let Some(Action::Call { args, .. }) = &part.action { Some(args) } else { None };
        let operands: Vec<_> = part.expect.iter().map(|check| &check.operand).collect();
        values.extend(strings(&json!([args, operands])).into_iter().map(str::to_owned));
        values.extend(part.save.keys().cloned());
    }
    values
}

/// The names that `{{saved.NAME}}` takes anywhere in a value.
fn saved_names(value: &Value) -> HashSet<String> {
    let name = |whole: &String| Some(whole.strip_prefix("saved.")?.split('.').next()?.to_owned());
    placeholders(value).iter().filter_map(name).collect()
}

fn placeholders(value: &Value) -> HashSet<String> {
    let name = |piece| match piece {
        Piece::Placeholder(one) => Some(one.name_and_filter().0),
        Piece::Text(_) | Piece::Unclosed(_) => None,
    };
    strings(value)
        .into_iter()
        .flat_map(template::parse)
        .filter_map(name)
        .map(str::to_owned)
        .collect()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}
