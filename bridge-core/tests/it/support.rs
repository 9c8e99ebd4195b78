use std::path::Path;

use bridge_core::agent::{self, Action, Agent, Move, Price, Profile, Usage};
use bridge_core::file::Section;
use bridge_core::record::Deed;
use bridge_core::{
    Batch, Bridge, Fault, Job, Project, Record, Refusals, Registry, SAY, Script, Summary,
    async_trait,
};
use bridge_testkit::fake::Product;

pub(crate) fn job() -> Job {
    Job::new("clerk", "Find the terms").named("errand").grant(["*"])
}

pub(crate) fn saying(text: &str) -> Job {
    Job::new("clerk", "Ask").named("ask").grant([SAY]).agent(Script::new().say(text))
}

pub(crate) async fn run(product: &Product, job: Job) -> Record {
    run_in(&Bridge::in_memory(), &product.project(), job).await
}

pub(crate) async fn run_in(bridge: &Bridge, project: &Project, job: Job) -> Record {
    let run = bridge.run(&project.define(job).expect("a plan")).await.expect("a run");
    bridge.record(run.handle).await.expect("a record")
}

pub(crate) async fn run_batch(bridge: &Bridge, batch: Batch) -> Vec<Summary> {
    bridge.queue(batch).await.finish().await.expect("runs")
}

/// A project file on the fake product, with an actor `clerk` who is permitted all.
pub(crate) fn read(product: &Product, folder: &Path, rest: &str) -> Result<Project, Refusals> {
    let text =
        format!("name = 'p'\nintegration = 'fake'\n{rest}\n[actors.clerk]\npermit = ['*']\n");
    let registry = Registry::new().with_integration(product.integration());
    Project::read(&Section::parse(folder.join("bridge.toml"), text)?, &registry)
}

pub(crate) fn said(record: &Record) -> Vec<String> {
    let text = |step: &bridge_core::record::Step| match &step.deed {
        Deed::Said { text, .. } => Some(text.clone()),
        _ => None,
    };
    record.how.steps.iter().filter_map(text).collect()
}

pub(crate) fn reason(record: &Record) -> &str {
    record.reason.as_deref().unwrap_or_default()
}

/// A model that says the same for ever.
pub(crate) fn repeating(text: &'static str) -> impl Agent {
    agent::from_fn(move |_, _| async move { Ok(Action::say(text)) })
}

/// A model that never stops, and takes 100 tokens in and 10 out for each move.
pub(crate) struct Costly;

#[async_trait]
impl Agent for Costly {
    fn profile(&self) -> Profile {
        Profile::new("costly").with_price(Price::per_million(1000.0, 10_000.0))
    }

    async fn start(&self, briefing: &agent::Briefing) -> Result<Box<dyn agent::Player>, Fault> {
        let costly = || Move::from(Action::say("more")).with_usage(Usage::tokens(100, 10));
        agent::from_fn(move |_, _| async move { Ok(costly()) }).start(briefing).await
    }
}
