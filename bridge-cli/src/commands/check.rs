//! `check` and `integrations`: what can be known before a run.

use bridge_core::capability::Signature;
use bridge_core::{Integration, Plan, Project, Refusal, Refusals, json, printable};
use bridge_integrations::sqlite::SqliteStore;
use bridge_testkit::conformance::{Status, Suite};

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{GOOD, STRONG, cell, print, print_json, tell};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// Only these jobs
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Also ask the product and the agents, and try each capability
    #[arg(long)]
    live: bool,
    /// Print what a model would be told for this job
    #[arg(long, value_name = "JOB", conflicts_with_all = ["jobs", "live"])]
    briefing: Option<String>,
}

impl Check {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let project = context.project()?;
        if let Some(job) = self.briefing {
            return briefing(context, &project.plan(&job)?).await;
        }
        let plans = project.plans(&self.jobs)?;
        super::run::print_warnings(&plans);
        if self.live {
            live(context, &project, &plans).await?;
        }
        if context.json {
            plans
                .iter()
                .for_each(|plan| print_json(&json!({ "job": plan.job().name(), "ok": true })));
        }
        let names: Vec<&str> = plans.iter().map(|plan| plan.job().name()).collect();
        let names = if names.is_empty() {
            "it has no jobs yet".to_owned()
        } else {
            cell(&names.join(", "))
        };
        tell(format_args!("{GOOD}ok{GOOD:#}: {names}"));
        Ok(0)
    }
}

async fn briefing(context: &Context, plan: &Plan) -> Exit {
    let mut notes = Vec::new();
    if SqliteStore::exists(context.store_folder()) {
        notes =
            context.stored_bridge().await?.notes(plan.project(), &plan.job().actors()[0]).await?;
    }
    let text = plan.briefing(&notes);
    if context.json {
        print_json(&json!({ "job": plan.job().name(), "briefing": text }));
    } else {
        print(printable(&text));
    }
    Ok(0)
}

async fn live(context: &Context, project: &Project, plans: &[Plan]) -> Result<(), Failure> {
    project.check_access()?;
    let (bridge, mut refusals) = (context.working_bridge().await?, Refusals::default());
    let report = Suite::new(&bridge, project).run().await;
    for rule in &report.rules {
        match &rule.status {
            _ if context.json => print_json(rule),
            Status::Broken(_) => {}
            _ => print(rule),
        }
        if let Status::Broken(wrong) = &rule.status {
            refusals.push(Refusal::new(format!("{}: {wrong}", rule.part)));
        }
    }
    for plan in plans {
        refusals.keep(bridge.vet(plan).await);
    }
    Ok(refusals.into_result(())?)
}

#[derive(clap::Args)]
pub(crate) struct Integrations {}

impl Integrations {
    pub(crate) fn run(self, context: &Context) -> Exit {
        let mut listed = Vec::new();
        for entry in context.registry.integrations() {
            let (integration, example) = entry?;
            describe(&integration, example, context.json);
            listed.push(integration.name().to_owned());
        }
        // The project's own manifest is as much an integration as those that are built in.
        let own = Project::integration_of(context.project_file(), &context.registry);
        if let Some(own) = own.ok().filter(|own| !listed.iter().any(|name| name == own.name())) {
            describe(&own, "", context.json);
        }
        Ok(0)
    }
}

fn describe(integration: &Integration, example: &str, json: bool) {
    let catalog = integration.tools().map(|tools| tools.catalog());
    let tools = catalog.as_ref().and_then(|catalog| catalog.fixed()).unwrap_or_default();
    let questions = integration.oracle().map(|oracle| oracle.questions()).unwrap_or_default();
    if json {
        return print_json(&json!({
            "name": integration.name(),
            "version": integration.version(),
            "about": integration.about(),
            "capabilities": integration.capabilities(),
            "tools": tools,
            "questions": questions,
            "secrets": integration.secrets().map(|(name, _)| name).collect::<Vec<_>>(),
            "example": example,
        }));
    }
    let (name, version) = (cell(integration.name()), cell(integration.version()));
    print(format_args!("{STRONG}{name}@{version}{STRONG:#}  {}", cell(integration.about())));
    print(format_args!("  capabilities  {}", integration.capabilities().join(", ")));
    let line =
        |kind: &str, name: &str, about: &str| print(cell(&format!("  {kind:12}  {name}  {about}")));
    integration.secrets().for_each(|(name, about)| line("secret", name, about));
    tools.iter().for_each(|tool| line("tool", &call(tool), &tool.about));
    questions.iter().for_each(|question| line("oracle", &call(question), &question.about));
    example.lines().filter(|text| !text.is_empty()).for_each(|text| line("example", text, ""));
    print("");
}

fn call(signature: &Signature) -> String {
    let names = signature.schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    format!("{}({})", signature.name, names.map(String::as_str).collect::<Vec<_>>().join(", "))
}
