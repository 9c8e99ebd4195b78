//! The suite for a device with a screen.

use bridge_core::device::View;
use bridge_core::lease::Return;
use bridge_core::record::Deed;
use bridge_core::{Actor, Fault, Job, Outcome, Project, Record, Script, Value, json};

use super::Report;
use super::report::ensure;
use crate::Bench;

/// What a shell, a URL or markup would read as more than text.
const AWKWARD: &str = r#"a "b" 'c' $(d); 5% <e> & \f"#;
const PASSWORD: &str = "conformance-password-7Qx";
const ABSENT: &str = "No element has this name";

/// Checks a [`Scheme`](bridge_core::device::Scheme) whose devices have a screen, by running
/// scripts on an application of yours.
///
/// Name what its first screen has. A rule whose element is not named is skipped.
///
/// ```no_run
/// # async fn example(project: bridge_core::Project) {
/// use bridge_testkit::conformance::DeviceSuite;
///
/// let suite = DeviceSuite::new(&project, "kiosk:lobby").button("Start", "Welcome").field("Name");
/// suite.run().await.assert_conforms();
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct DeviceSuite {
    project: Project,
    uri: String,
    button: Option<(String, String)>,
    field: Option<String>,
    password_field: Option<String>,
}

type Tried = Result<(), Fault>;

impl DeviceSuite {
    /// A suite for the device of this `device_uri` in a project.
    pub fn new(project: &Project, uri: impl Into<String>) -> Self {
        let (project, uri) = (project.clone(), uri.into());
        Self { project, uri, button: None, field: None, password_field: None }
    }

    /// A button, and words that the screen shows only after it was tapped.
    pub fn button(self, name: impl Into<String>, shows: impl Into<String>) -> Self {
        Self { button: Some((name.into(), shows.into())), ..self }
    }

    /// A text field.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: Some(name.into()), ..self }
    }

    /// A password field.
    pub fn password_field(self, name: impl Into<String>) -> Self {
        Self { password_field: Some(name.into()), ..self }
    }

    /// Tries each rule. Each opens a device, and must give it back.
    pub async fn run(&self) -> Report {
        let mut report = Report::default();
        let mut part = report.part("device");
        let rule = "it opens, says what it is, and shows a screen";
        let Some(first) = part.note(rule, self.opens().await) else { return report };
        part.note("an element that is not there fails the step", self.misses().await);
        part.note("an address of another origin is refused", self.keeps_to_its_origin().await);

        let rule = "a tap has its effect, and the next run starts afresh";
        match &self.button {
            Some((name, shows)) => _ = part.note(rule, self.taps(name, shows).await),
            None => part.skip(rule, "no button is named"),
        }
        let rule = "text arrives exactly, at the end of its field, until that is cleared";
        match &self.field {
            Some(name) => _ = part.note(rule, self.types(name).await),
            None => part.skip(rule, "no field is named"),
        }
        let rule = "a password is never on the record";
        match &self.password_field {
            Some(name) => _ = part.note(rule, self.hides(name).await),
            None => part.skip(rule, "no password field is named"),
        }
        for (command, args, must_fail) in further_commands() {
            let tool = format!("device.{command}");
            if first.who.grant.contains(&tool) {
                let rule = format!("`{tool}`, which it offers, is carried out");
                part.note(&rule, self.carries_out(command, args, must_fail).await);
            }
        }
        report
    }

    async fn opens(&self) -> Result<Record, Fault> {
        let record = self.complete(&[]).await?;
        let describes =
            |deed: &Deed| matches!(deed, Deed::Leased { device, .. } if !device.is_empty());
        let is_described = record.how.steps.iter().any(|step| describes(&step.deed));
        ensure(is_described, "its description is empty")?;
        let has_content = |view: &&View| !view.text.is_empty() || !view.elements.is_empty();
        ensure(views(&record).iter().any(has_content), "its screen is empty")?;
        Ok(record)
    }

    async fn misses(&self) -> Tried {
        self.carries_out("tap", json!({ "text": ABSENT }), true).await?;
        self.carries_out("type", json!({ "into": ABSENT, "text": "a" }), true).await
    }

    async fn keeps_to_its_origin(&self) -> Tried {
        let job = self.job(&[("open", json!({ "url": "https://elsewhere.invalid/" }))]);
        ensure(self.bench().await?.define(job).is_err(), "https://elsewhere.invalid/ is permitted")
    }

    async fn taps(&self, name: &str, shows: &str) -> Tried {
        for run in ["first", "second"] {
            let record = self.complete(&[("tap", json!({ "text": name }))]).await?;
            let shown = Vec::from_iter(views(&record).iter().map(|view| view.text.contains(shows)));
            ensure(!shown[0], format!("the {run} run started with {shows:?} on its screen"))?;
            ensure(shown.last() == Some(&true), format!("{shows:?} did not come"))?;
        }
        Ok(())
    }

    async fn types(&self, name: &str) -> Tried {
        let typing = |text| ("type", json!({ "into": name, "text": text }));
        let clear = || ("clear", json!({ "text": name }));
        let record = self.complete(&[clear(), typing("x"), typing(AWKWARD), clear()]).await?;
        let value = |view: &&View| {
            let field = view.elements.iter().find(|one| one.name.eq_ignore_ascii_case(name));
            field.map(|field| field.value.clone())
        };
        let held = json!(Vec::from_iter(views(&record).iter().skip(1).map(value)));
        let expected = json!(["", "x", format!("x{AWKWARD}"), ""]);
        ensure(held == expected, format!("the field held {held}, and not {expected}"))
    }

    async fn hides(&self, name: &str) -> Tried {
        let record = self.complete(&[("type", json!({ "into": name, "text": PASSWORD }))]).await?;
        let is_kept = json!(record.how.steps).to_string().contains(PASSWORD);
        ensure(!is_kept, format!("{name:?} was not known for a password field"))
    }

    /// A step may always fail, since the application may not allow it. It never errors.
    async fn carries_out(&self, command: &str, args: Value, must_fail: bool) -> Tried {
        let record = self.play(&[(command, args)]).await?;
        match record.outcome {
            Some(Outcome::Failed) => Ok(()),
            Some(Outcome::Completed) => {
                ensure(!must_fail, format!("`device.{command}` succeeded on {ABSENT:?}"))
            }
            _ => Err(Fault::product(record.reason.unwrap_or_default())),
        }
    }

    async fn complete(&self, steps: &[(&str, Value)]) -> Result<Record, Fault> {
        let record = self.play(steps).await?;
        let reason = record.reason.clone().unwrap_or_default();
        ensure(record.outcome == Some(Outcome::Completed), reason).map(|()| record)
    }

    async fn play(&self, steps: &[(&str, Value)]) -> Result<Record, Fault> {
        let ran = self.bench().await?.run(self.job(steps)).await;
        let record = Record::clone(&*ran.map_err(|error| Fault::ours(error.to_string()))?);
        ensure(!record.leases.iter().any(Return::is_held), "a lease was not given back")?;
        Ok(record)
    }

    async fn bench(&self) -> Result<Bench, Fault> {
        let mut actor = Actor::new().permit(["device.*"]);
        let roles = self.project.integration().actors().map(|actors| actors.roles());
        if let Some(role) = roles.unwrap_or_default().first() {
            actor = actor.role(role);
        }
        let bench = Bench::new(self.project.clone().with_actor("conformance", actor)).await;
        bench.map_err(|error| Fault::ours(error.to_string()))
    }

    fn job(&self, steps: &[(&str, Value)]) -> Job {
        let script = steps.iter().fold(Script::new(), |script, (command, args)| {
            script.call(format!("device.{command}"), args.clone())
        });
        Job::new("conformance", "Try the device")
            .device(&self.uri)
            .grant(["device.*"])
            .agent(script)
    }
}

/// Each with its arguments, and whether it must fail with them. An upload would need a file.
fn further_commands() -> [(&'static str, Value, bool); 5] {
    [
        ("press", json!({ "key": "Tab" }), false),
        ("back", json!({}), false),
        ("hover", json!({ "text": ABSENT }), true),
        ("select", json!({ "into": ABSENT, "option": "a" }), true),
        ("wait", json!({ "text": ABSENT, "timeout": "10ms" }), true),
    ]
}

fn views(record: &Record) -> Vec<&View> {
    let shown = record.how.steps.iter().filter_map(|step| match &step.deed {
        Deed::Showed { view, .. } => Some(&**view),
        _ => None,
    });
    shown.collect()
}
