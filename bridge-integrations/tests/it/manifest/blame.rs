//! Mistakes on our own side, made against the sound demo. None of them may come out as a defect.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::agent::{Action, Claim};
use bridge_core::capability::{Args, Catalog, ToolResult, Tools, Visit};
use bridge_core::check::{any_reply, last_reply, oracle, result, screen};
use bridge_core::device::{Command, Device, Offer, Scheme, Screen, Spot, View, Wanted};
use bridge_core::record::Diagnosis;
use bridge_core::store::Query;
use bridge_core::{
    Actor, Batch, Bridge, Fault, Habits, Job, Limits, Project, SAY, Script, Secret, Summary,
    async_trait, json,
};
use bridge_integrations::manifest;
use bridge_testkit::Result;
use bridge_testkit::demo::{Helpdesk, MANIFEST};
use bridge_testkit::fake::Agent;
use tokio::sync::Semaphore;

const RUNS_OF_EACH: usize = 50;
const SILENCE: Duration = Duration::from_secs(4);

fn project(helpdesk: &Helpdesk, manifest: &str) -> Result<Project> {
    let project = Project::new("demo", manifest::parse(manifest)?, helpdesk.address());
    Ok(project
        .with_secret("admin_token", Secret::new(helpdesk.admin_token()))
        .with_actor("editor", Actor::new().role("editor").permit(["*"]))
        .with_device("blank", BlankScreen))
}

fn job(name: &str, grant: &str) -> Job {
    Job::new("editor", "Look after Globex").named(name).grant([grant])
}

fn search(name: &str, path: &str) -> Job {
    let script = Script::new().call("search", json!({ "q": "vendor globex" }));
    job(name, "search").agent(script).expect(result("search").path(path).contains("Globex"))
}

fn ask(name: &str) -> Job {
    let script =
        Script::new().say("Who is our contact at Umbrella?").say("And their payment terms?");
    job(name, SAY)
        .agent(script)
        .expect(last_reply().contains(oracle("terms").arg("vendor", "Umbrella")))
}

fn tester(name: &str, actions: impl IntoIterator<Item = Action>) -> Job {
    let told = any_reply().contains(oracle("terms").arg("vendor", "Globex"));
    job(name, SAY).agent(Agent::new(actions)).expect(told)
}

fn ticket(name: &str, priority: u8) -> Job {
    let args = json!({ "title": "The scanner is broken", "priority": priority });
    job(name, "open_ticket").agent(Script::new().call("open_ticket", args))
}

/// Each mistake, as a job of a project.
fn mistakes(helpdesk: &Helpdesk) -> Result<Vec<(Project, Job)>> {
    const TITLES: &str = "$.items[*].title";
    let sound = project(helpdesk, MANIFEST)?;
    let edited = |from, to| project(helpdesk, &MANIFEST.replace(from, to));
    let saved = |path| oracle("tickets").path(path).contains("scanner is broken");
    let (habits, give_up) =
        (Habits::default(), || Action::finish(Claim::GaveUp, "I would rather not"));
    let tap = Script::new().call("device.tap", json!({ "text": "Sing in" }));
    let of_jobs = [
        search("typos in a search", TITLES).habits(habits.typos(1.0)),
        ask("typos in a question").habits(habits.typos(0.8)),
        ask("fragments").habits(habits.fragments(1.0)),
        ask("a change of mind").habits(habits.changes_mind(1.0).typos(0.3)),
        ask("impatience").habits(habits.patience(1)),
        ask("too few turns").limits(Limits::default().turns(1)),
        search("a wrong path into a result", "$.itmes[*].title"),
        ticket("a wrong path into the oracle", 2).expect(saved("$[*].titel")),
        ticket("a malformed call", 33).expect(saved("$[*].title")),
        job("a wrong locator", "device.tap")
            .device("blank:")
            .agent(tap)
            .expect(screen().contains("Hi")),
        tester("a tester that gives up", [give_up()]),
        tester("a tester that refuses", [Action::say("Sorry, I can't help with that."), give_up()]),
        tester("a tester that slips", [Action::say("How can I help you today?"), give_up()]),
        tester(
            "a tester outside its grant",
            [Action::call("search", json!({ "q": "x" })), give_up()],
        ),
    ];
    let mut all = Vec::from(of_jobs.map(|job| (sound.clone(), job)));
    all.extend([
        (
            edited("priority = \"integer\" }", "priority = \"integer\" }\ntyped = [\"title\"]")?,
            ticket("typos in a write", 2).expect(saved("$[*].title")).habits(habits.typos(1.0)),
        ),
        (edited("get = \"/articles\"", "get = \"/artciles\"")?, search("a wrong URL", TITLES)),
        (
            edited("Bearer {{credential}}", "Token {{credential}}")?,
            search("a wrong header", TITLES),
        ),
        (edited("/admin/vendors/", "/admin/vednors/")?, ask("a wrong URL for the oracle")),
        (behind(&sound, Obstacle::RateLimit(Semaphore::new(5))), search("our own load", TITLES)),
        (
            behind(&sound, Obstacle::Suspension(std::sync::Once::new())),
            search("a suspension", TITLES).limits(Limits::default().silence(SILENCE)),
        ),
    ]);
    Ok(all)
}

#[tokio::test]
async fn of_a_thousand_runs_with_mistakes_of_our_own_none_is_a_defect() -> Result {
    let (helpdesk, bridge) = (Helpdesk::builder().defects([]).start()?, Bridge::in_memory());
    let (mut runs, mut endings) = (Vec::<Summary>::new(), BTreeMap::<_, usize>::new());
    for (project, job) in mistakes(&helpdesk)? {
        let batch =
            Batch::new([project.define(job)?]).repeat(RUNS_OF_EACH).parallelism(10).seed(17);
        runs.extend(bridge.queue(batch).await.finish().await?);
    }
    for run in &runs {
        let diagnosis = run.finding.as_ref().map(|finding| finding.diagnosis);
        assert_ne!(diagnosis, Some(Diagnosis::Defect), "{}", bridge.record(run.handle).await?);
        *endings.entry((run.job.as_str(), run.outcome.unwrap().name(), diagnosis)).or_default() +=
            1;
    }
    for (ending, count) in &endings {
        println!("{count:3} {ending:?}");
    }
    assert_eq!(runs.len(), 1000);
    for job in ["typos in a write", "our own load", "a suspension"] {
        assert_eq!(endings[&(job, "passed", None)], RUNS_OF_EACH, "{job}");
    }
    // The demo forgives typos and two mistakes stop a run early. The rest must leave findings.
    assert!(bridge.journal(&Query::default()).await?.len() >= 11);
    assert!(helpdesk.live_tokens().is_empty());
    Ok(())
}

enum Obstacle {
    /// Answers 429 to more than so many calls at once.
    RateLimit(Semaphore),
    /// Stops the runtime's only thread for longer than a run waits, while calls are under way.
    Suspension(std::sync::Once),
}

struct Obstructed(Arc<dyn Tools>, Obstacle);

fn behind(project: &Project, obstacle: Obstacle) -> Project {
    let integration = project.integration().clone();
    let tools = Obstructed(integration.tools().unwrap().clone(), obstacle);
    project.clone().with_integration(integration.with_tools(tools))
}

#[async_trait]
impl Tools for Obstructed {
    fn catalog(&self) -> Catalog {
        self.0.catalog()
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let _place = match &self.1 {
            Obstacle::RateLimit(places) => match places.try_acquire() {
                Ok(place) => Some(place),
                Err(_) => return Ok(ToolResult::rejected("slow down").with_status(429)),
            },
            Obstacle::Suspension(once) => {
                once.call_once(|| std::thread::sleep(SILENCE + Duration::from_millis(500)));
                None
            }
        };
        tokio::time::sleep(Duration::from_millis(20)).await;
        self.0.call(visit, tool, args).await
    }
}

/// A screen on which nothing can be found.
struct BlankScreen;

#[async_trait]
impl Scheme for BlankScreen {
    fn offer(&self, _: &Wanted) -> Result<Offer, String> {
        Ok(Offer::screen())
    }

    async fn open(&self, _: &Wanted, _: &Visit) -> Result<Box<dyn Device>, Fault> {
        Ok(Box::new(Self))
    }
}

impl Device for BlankScreen {
    fn description(&self) -> String {
        "a blank screen".to_owned()
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }
}

#[async_trait]
impl Screen for BlankScreen {
    async fn look(&self) -> Result<View, Fault> {
        Ok(View::default())
    }

    async fn takes_password(&self, _: Option<&Spot>) -> Result<Option<bool>, Fault> {
        Ok(None)
    }

    async fn perform(&self, _: &Command) -> Result<Result<(), String>, Fault> {
        Ok(Err("the screen has no such element".to_owned()))
    }
}
