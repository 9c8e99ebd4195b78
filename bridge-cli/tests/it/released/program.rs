//! A host with an integration, a device and an agent of its own, as written against 0.1.

use std::sync::{Arc, Mutex};

use bridge_core::agent::{self, Action};
use bridge_core::capability::{Health, Site, Target, Visit};
use bridge_core::check::{any_reply, oracle, screen};
use bridge_core::device::{Command, Device, Offer, Scheme, Screen, Spot, View, Wanted};
use bridge_core::store::{MemoryStore, Query};
use bridge_core::{
    Actor, Batch, Bridge, EventKind, Fault, Habits, Integration, Job, Limits, Outcome, Project,
    SAY, Script, Secret, async_trait, json,
};
use bridge_integrations::{manifest, sqlite::SqliteStore};
use bridge_testkit::demo::{Helpdesk, MANIFEST};
use bridge_testkit::{Bench, Result, conformance};

#[derive(Clone, Default)]
struct Kiosk(Arc<Mutex<String>>);

#[async_trait]
impl Target for Kiosk {
    async fn health(&self, _: &Site) -> Result<Health, Fault> {
        Ok(Health::up("lit"))
    }
}

#[async_trait]
impl Scheme for Kiosk {
    fn offer(&self, _: &Wanted) -> Result<Offer, String> {
        Ok(Offer::screen())
    }

    async fn open(&self, _: &Wanted, _: &Visit) -> Result<Box<dyn Device>, Fault> {
        Ok(Box::new(Self::default()))
    }
}

impl Device for Kiosk {
    fn description(&self) -> String {
        "a kiosk".to_owned()
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }
}

#[async_trait]
impl Screen for Kiosk {
    async fn look(&self) -> Result<View, Fault> {
        let mut view = View::default();
        view.text = self.0.lock().unwrap().clone();
        Ok(view)
    }

    async fn takes_password(&self, _: Option<&Spot>) -> Result<Option<bool>, Fault> {
        Ok(Some(false))
    }

    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault> {
        let Command::Tap(spot) = command else { return Ok(Err("it only takes taps".into())) };
        *self.0.lock().unwrap() = format!("You chose {spot}");
        Ok(Ok(()))
    }
}

#[tokio::test]
async fn its_own_integration_device_and_agent_work() -> Result {
    let integration = Integration::new("kiosk", "1.0.0", Kiosk::default());
    let project =
        Project::new("hall", integration, "kiosk://hall").with_device("kiosk", Kiosk::default());
    let tapper =
        agent::from_fn(|_, _| async { Ok(Action::call("device.tap", json!({ "text": "Tea" }))) });
    let job = Job::new("ann", "Get tea").device("kiosk:").grant(["device.tap"]).agent(tapper);
    let job = job.limits(Limits::default().turns(1)).expect(screen().contains("Tea"));
    Bench::new(project).await?.run(job).await?.assert_passed();
    Ok(())
}

#[tokio::test]
async fn it_runs_a_batch_and_reads_what_came_of_it() -> Result {
    let (helpdesk, folder) = (Helpdesk::builder().start()?, tempfile::tempdir()?);
    let clerk = Actor::new().role("staff").permit([SAY]).habits(Habits::default().patience(4));
    let project = Project::new("acme", manifest::parse(MANIFEST)?, helpdesk.address())
        .with_secret("admin_token", Secret::new(helpdesk.admin_token()))
        .with_actor("clerk", clerk);
    let ask = |vendor: &str| {
        let job = Job::new("clerk", "Find the terms").named(vendor).grant([SAY]);
        let told = any_reply().contains(oracle("terms").arg("vendor", vendor));
        project.define(job.agent(Script::new().say(format!("terms for {vendor}?"))).expect(told))
    };
    let bridge = Bridge::new(SqliteStore::open(folder.path())?);
    let mut events = bridge.subscribe();
    let batch =
        Batch::new([ask("Globex")?, ask("Initech")?]).repeat(2).seed(7).label("version", "1");
    bridge.queue(batch).await.finish().await?;

    assert_eq!(events.next().await.transpose()?.map(|event| event.kind), Some(EventKind::Opened));
    let failed =
        bridge.runs(&Query::default().outcome(Outcome::Failed).label("version", "1")).await?;
    assert_eq!((failed.len(), bridge.journal(&Query::default()).await?.len()), (2, 1));
    assert!(bridge.record(failed[0].handle).await?.to_string().contains("Initech"));
    assert!(bridge.sweep(&[project]).await?.held.is_empty() && helpdesk.live_tokens().is_empty());

    let store = MemoryStore::new();
    conformance::store(async || Ok(store.sibling())).await.assert_conforms();
    Ok(())
}
