//! A device of one's own: a kiosk with one button, tried in a test.

use std::sync::atomic::{AtomicBool, Ordering};

use bridge_core::capability::Visit;
use bridge_core::check::screen;
use bridge_core::device::{Command, Device, Offer, Scheme, Screen, Spot, View, Wanted};
use bridge_core::{Fault, Job, Script, async_trait, json};
use bridge_testkit::{Bench, fake};

/// All the devices of the scheme `kiosk:`.
struct Kiosks;

#[async_trait]
impl Scheme for Kiosks {
    fn offer(&self, _: &Wanted) -> Result<Offer, String> {
        Ok(Offer::screen())
    }

    async fn open(&self, _: &Wanted, _: &Visit) -> Result<Box<dyn Device>, Fault> {
        Ok(Box::new(Kiosk::default()))
    }
}

/// The one that a run has.
#[derive(Default)]
struct Kiosk {
    has_started: AtomicBool,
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
        view.text =
            if self.has_started.load(Ordering::Relaxed) { "Welcome" } else { "Start" }.into();
        Ok(view)
    }

    async fn takes_password(&self, _: Option<&Spot>) -> Result<Option<bool>, Fault> {
        Ok(None)
    }

    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault> {
        if *command != Command::Tap(Spot::Named("Start".to_owned())) {
            return Ok(Err("its one button is Start".to_owned()));
        }
        self.has_started.store(true, Ordering::Relaxed);
        Ok(Ok(()))
    }
}

#[tokio::test]
async fn a_visitor_is_welcomed() -> bridge_testkit::Result {
    let project = fake::Product::new().project().with_device("kiosk", Kiosks);
    let job = Job::new("clerk", "Get started")
        .device("kiosk:lobby")
        .grant(["device.tap"])
        .agent(Script::new().call("device.tap", json!({ "text": "Start" })))
        .expect(screen().contains("Welcome"));
    Bench::new(project).await?.run(job).await?.assert_passed();
    Ok(())
}
