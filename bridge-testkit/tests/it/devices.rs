//! The suite for devices, and a host's own commands, against a kiosk in memory.

#![allow(clippy::unwrap_used)]

use std::sync::Mutex;

use bridge_core::capability::{Param, Signature, Visit};
use bridge_core::check::{Check, Selection, screen, screen_part};
use bridge_core::device::{
    Command, Device, Element, Extra, Offer, Operation, Scheme, Screen, ScreenPart, Spot, View,
    Wanted,
};
use bridge_core::{Actor, Fault, FaultKind, Job, Project, Script, async_trait, json};
use bridge_testkit::conformance::DeviceSuite;
use bridge_testkit::{Bench, fake};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    IgnoresMisses,
    ReplacesText,
    ShowsPasswords,
    OffersTooMuch,
    OpensAnything,
}

#[async_trait]
impl Scheme for Flaw {
    fn offer(&self, _: &Wanted) -> Result<Offer, String> {
        let extras: &[Extra] = if *self == Self::OffersTooMuch { &[Extra::Press] } else { &[] };
        Ok(Offer::screen().with_extras(extras))
    }

    fn commands(&self) -> Vec<Signature> {
        vec![Signature::new("device.scan", "Scan a code.").param("code", Param::String)]
    }

    fn permit_open(&self, _: &Wanted, _: &str) -> Result<(), String> {
        if *self == Self::OpensAnything { Ok(()) } else { Err("it opens nothing".to_owned()) }
    }

    async fn open(&self, _: &Wanted, _: &Visit) -> Result<Box<dyn Device>, Fault> {
        Ok(Box::new(Kiosk { flaw: *self, text: Mutex::default(), name: Mutex::default() }))
    }
}

struct Kiosk {
    flaw: Flaw,
    text: Mutex<String>,
    name: Mutex<String>,
}

impl Device for Kiosk {
    fn description(&self) -> String {
        "a kiosk".to_owned()
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }
}

fn is(spot: Option<&Spot>, name: &str) -> bool {
    spot == Some(&Spot::Named(name.to_owned()))
}

#[async_trait]
impl Screen for Kiosk {
    async fn look(&self) -> Result<View, Fault> {
        let (mut view, mut field) = (View::default(), Element::default());
        (field.name, field.value) = ("Name".to_owned(), self.name.lock().unwrap().clone());
        field.editable = true;
        (view.text, view.elements) = (self.text.lock().unwrap().clone(), vec![field]);
        Ok(view)
    }

    async fn takes_password(&self, field: Option<&Spot>) -> Result<Option<bool>, Fault> {
        let is_hidden = is(field, "PIN") && self.flaw != Flaw::ShowsPasswords;
        Ok((is(field, "PIN") || is(field, "Name")).then_some(is_hidden))
    }

    async fn perform(&self, command: &Command) -> Result<Result<(), String>, Fault> {
        let mut name = self.name.lock().unwrap();
        match command {
            Command::Tap(spot) if is(Some(spot), "Start") => {
                *self.text.lock().unwrap() = "Welcome".to_owned();
            }
            Command::Type { into, .. } if is(into.as_ref(), "PIN") => {}
            Command::Type { text, .. } if self.flaw == Flaw::ReplacesText => name.clone_from(text),
            Command::Type { text, .. } => name.push_str(text),
            Command::Clear(_) => name.clear(),
            _ if self.flaw == Flaw::IgnoresMisses => {}
            _ => return Ok(Err("it is not there".to_owned())),
        }
        Ok(Ok(()))
    }

    async fn operate(&self, operation: &Operation) -> Result<(), Fault> {
        match operation {
            Operation::Basic(command) => (self.perform(command).await?)
                .map_err(|why| Fault::product(why).with_kind(FaultKind::NotFound)),
            Operation::Custom { args, .. } => {
                *self.text.lock().unwrap() = format!("Scanned {}", args["code"]);
                Ok(())
            }
            _ => Err(Fault::ours("it has no keys")),
        }
    }
}

fn project(flaw: Flaw) -> Project {
    fake::Product::new().project().with_device("kiosk", flaw)
}

fn job(tool: &str, args: bridge_core::Value) -> Job {
    let script = Script::new().call(tool, args);
    Job::new("clerk", "Use the kiosk").device("kiosk:").grant([tool]).agent(script)
}

#[tokio::test]
async fn a_sound_device_conforms_and_each_flaw_breaks_its_own_rule() {
    for (flaw, broken) in [
        (Flaw::None, None),
        (Flaw::IgnoresMisses, Some("an element that is not there")),
        (Flaw::ReplacesText, Some("text arrives exactly")),
        (Flaw::ShowsPasswords, Some("a password")),
        (Flaw::OffersTooMuch, Some("`device.press`")),
        (Flaw::OpensAnything, Some("an address of another origin")),
    ] {
        let suite = DeviceSuite::new(&project(flaw), "kiosk:").button("Start", "Welcome");
        let report = suite.field("Name").password_field("PIN").run().await;
        assert_eq!(report.broken().count(), usize::from(broken.is_some()), "{report}");
        assert!(report.broken().zip(broken).all(|(one, it)| one.rule.starts_with(it)), "{report}");
        assert_eq!(report.skipped().count(), 0, "{report}");
    }
}

#[tokio::test]
async fn a_hosts_own_command_passes_the_gate_like_any_other() -> bridge_testkit::Result {
    let bench = Bench::new(project(Flaw::None)).await?;
    let scan = job("device.scan", json!({ "code": "4711" }));
    bench.run(scan.clone().expect(screen().contains("4711"))).await?.assert_passed();
    assert!(bench.define(job("device.scan", json!({ "cod": "4711" }))).is_err());
    Ok(())
}

#[tokio::test]
async fn a_command_that_the_device_does_not_offer_is_refused() -> bridge_testkit::Result {
    let bench = Bench::new(project(Flaw::None)).await?;
    let refused = bench.define(job("device.back", json!({}))).unwrap_err().to_string();
    assert!(refused.contains("the job's device cannot do `device.back`"), "{refused}");
    Ok(())
}

#[tokio::test]
async fn a_pattern_grants_a_further_command_only_where_it_is_permitted() -> bridge_testkit::Result {
    let six = ["tap", "drag", "scroll", "open", "type", "clear"].map(|it| format!("device.{it}"));
    let actor = Actor::new().role("staff").permit(six);
    let bench = Bench::new(project(Flaw::OffersTooMuch).with_actor("ann", actor)).await?;
    let job = Job::new("ann", "Look").device("kiosk:").grant(["device.*"]).agent(Script::new());
    assert_eq!(bench.run(job).await?.assert_passed().who.grant.len(), 6);
    Ok(())
}

#[tokio::test]
async fn no_matcher_passes_a_screen_that_is_wrong() -> bridge_testkit::Result {
    let bench = Bench::new(project(Flaw::None)).await?;
    let wrong: [&dyn Fn(Selection) -> Check; 10] = [
        &|it| it.contains("refund"),
        &|it| it.contains("Sala"),
        &|it| it.contains_any(["refund", "credit"]),
        &|it| it.lacks("Salary bands"),
        &|it| it.matches("^refund"),
        &|it| it.equals("refund"),
        &|it| it.same_items(["refund"]),
        &|it| it.count(7),
        &|it| it.at_least(7),
        &|it| it.at_most(0),
    ];
    for text in ["Salary bands", "SALARY\u{a0} BANDS", "Sa\u{ad}lary\u{200b} bands"] {
        let scanning = || (job("device.scan", json!({ "code": text })), screen());
        let typing = || {
            let typed = job("device.type", json!({ "into": "Name", "text": text }));
            (typed, screen_part(ScreenPart::Fields))
        };
        for matcher in wrong {
            for (job, subject) in [scanning(), typing()] {
                bench.run(job.expect(matcher(subject))).await?.assert_failed();
            }
        }
        for (job, subject) in [scanning(), typing()] {
            bench.run(job.expect(subject.contains("Salary bands"))).await?.assert_passed();
        }
    }
    Ok(())
}
