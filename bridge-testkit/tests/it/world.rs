//! A product, a store that outlives processes, and processes that can be made to fail.

use std::time::Duration;

use bridge_core::agent::Action;
use bridge_core::check::{any_reply, oracle};
use bridge_core::lease::Swept;
use bridge_core::store::{MemoryStore, Query};
use bridge_core::{Bridge, Clock, Handle, Job, Plan, Project, Record, Summary, Timestamp, json};
use bridge_testkit::fault::{Effect, Faults, Point};
use bridge_testkit::{Result, fake};

pub(crate) const PAST_THE_GRACE: Duration = Duration::from_secs(16 * 60);

pub(crate) struct World {
    pub(crate) product: fake::Product,
    pub(crate) store: MemoryStore,
    /// A sound process that never dies.
    pub(crate) observer: Bridge,
    clock: Clock,
}

pub(crate) struct Process {
    pub(crate) faults: Faults,
    pub(crate) bridge: Bridge,
    pub(crate) project: Project,
    /// Uses every capability, and passes.
    pub(crate) plan: Plan,
}

impl World {
    pub(crate) fn new() -> Self {
        let (product, store) = (fake::Product::new(), MemoryStore::new());
        product.add_article("Globex", "net 45");
        let clock = Clock::starting_at(Timestamp::UNIX_EPOCH);
        let observer = Bridge::builder(std::sync::Arc::new(store.clone())).clock(clock).build();
        Self { product, store, observer, clock }
    }

    pub(crate) fn process(&self) -> Result<Process> {
        let faults = Faults::new();
        let project = faults.project(self.product.project());
        let agent = fake::Agent::new([
            Action::say("hello"),
            Action::call("write", json!({ "title": "Initech", "body": "net 30" })),
            Action::Artifact(bridge_core::capability::Artifact::new("Terms", "All of them")),
        ]);
        let job = Job::new("clerk", "Use everything")
            .grant(["conversation.say", "write", "publish"])
            .agent(faults.agent(agent))
            .given(oracle("articles").arg("title", "Globex").at_least(1))
            .expect(any_reply().contains("hello"))
            .expect(oracle("articles").contains("Initech"));
        let store = std::sync::Arc::new(faults.store(self.store.sibling()));
        let bridge = Bridge::builder(store).clock(self.clock).build();
        Ok(Process { plan: project.define(job)?, faults, bridge, project })
    }

    /// Leaves behind a run whose process died at this point.
    pub(crate) async fn killed_at(&self, point: Point) -> Result<Handle> {
        let process = self.process()?;
        process.faults.once(point, Effect::Crash);
        Ok(process.run().await?.handle)
    }

    pub(crate) async fn sweep(&self) -> Result<Swept> {
        Ok(self.observer.sweep(&[self.product.project()]).await?)
    }

    pub(crate) async fn only_record(&self) -> Result<Record> {
        let runs = self.observer.runs(&Query::default()).await?;
        assert_eq!(runs.len(), 1);
        Ok(self.observer.record(runs[0].handle).await?)
    }

    /// No live credential, no held lease, no open record, and no record that says otherwise.
    pub(crate) async fn assert_clean(&self, case: &str) -> Result {
        assert_eq!(self.product.live_credentials(), [""; 0], "live credentials {case}");
        assert_eq!(self.observer.leases().await?, [], "held leases {case}");
        for run in self.observer.runs(&Query::default()).await? {
            let record = self.observer.record(run.handle).await?;
            assert!(run.outcome.is_some(), "an open record {case}:\n{record:#}");
            assert_eq!(run.leases_held, [], "a record tells of a held lease {case}");
        }
        Ok(())
    }
}

impl Process {
    pub(crate) async fn run(&self) -> Result<Summary> {
        Ok(self.bridge.run(&self.plan).await?)
    }
}
