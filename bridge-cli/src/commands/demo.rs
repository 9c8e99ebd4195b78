//! `demo`: the demo product, with or without its staff.

use std::net::SocketAddr;

use bridge_core::file::Section;
use bridge_core::os::Signals;
use bridge_core::record::Diagnosis;
use bridge_core::review::Finding;
use bridge_core::store::Query;
use bridge_core::{Batch, Bridge, Handle, Plan, Project, Secret, excerpt, json, suggest};
use bridge_integrations::explore::Explorer;
use bridge_testkit::demo::{Defect, Helpdesk, MANIFEST, NOTES_MANIFEST, NOTES_PROJECT, PROJECT};

use super::journal::print_finding;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{FAINT, STRONG, cell, print, print_json, print_run, tell};

const TOKEN_VARIABLE: &str = "HELPDESK_ADMIN_TOKEN";
/// The bound on the exploration. Unlike a time, it finds as much on a slow machine.
const REQUESTS: u64 = 1500;
/// What is left of 80 columns beside a handle.
const TITLE_WIDTH: usize = 68;

#[derive(clap::Args)]
pub(crate) struct Demo {
    /// Only serve the product, until stopped
    #[arg(long)]
    serve: bool,
    /// Where to serve it
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8470", requires = "serve")]
    listen: SocketAddr,
    /// Switch on only these defects, or `none` [default: all]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    defects: Option<Vec<String>>,
}

impl Demo {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let mut builder = Helpdesk::builder();
        if let Some(names) = self.defects {
            let names = names.iter().filter(|name| *name != "none");
            builder =
                builder.defects(names.map(|name| defect(name)).collect::<Result<Vec<_>, _>>()?);
        }
        let unstarted = |error| Failure::refused(format!("the demo product cannot start: {error}"));
        if !self.serve {
            return send_staff(context, &builder.start().map_err(unstarted)?).await;
        }
        let given = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.trim().is_empty());
        builder = given.iter().fold(builder, |builder, token| builder.admin_token(token.trim()));
        let mut signals = Signals::listen().map_err(unstarted)?;
        let helpdesk = builder.listen(self.listen).start().map_err(unstarted)?;
        let (address, token) =
            (helpdesk.address(), Some(helpdesk.admin_token()).filter(|_| given.is_none()));
        if context.json {
            print_json(&json!({ "address": address, "admin_token": token }));
        } else {
            print(format_args!("The demo helpdesk is at {address}. In another terminal:\n"));
            match token {
                Some(token) => print(format_args!("  export {TOKEN_VARIABLE}={token}")),
                None => print(format_args!("  # with {TOKEN_VARIABLE} set as it is here")),
            }
            print(format_args!(
                "  bridge init --demo    # its `address` must be {address}\n  bridge run\n"
            ));
            print(format_args!(
                "It also serves the stand-in models `assistant` and `tester` at {address}/v1."
            ));
        }
        signals.next().await;
        Ok(0)
    }
}

fn defect(name: &str) -> Result<Defect, Failure> {
    let hint = || suggest(name, Defect::every().map(Defect::name));
    let found = Defect::every().find(|defect| defect.name() == name);
    found.ok_or_else(|| Failure::refused(format!("unknown defect `{name}`; {}", hint())))
}

async fn send_staff(context: &Context, helpdesk: &Helpdesk) -> Exit {
    let helpdesk_project = project(context, helpdesk, ("helpdesk.toml", MANIFEST), PROJECT)?;
    let notes_project = project(context, helpdesk, ("notes.toml", NOTES_MANIFEST), NOTES_PROJECT)?;
    let bridge = context.bridge_or_memory().await?;

    tell(format_args!(
        "Sending staff on errands into the demo helpdesk at {}.\n",
        helpdesk.address()
    ));
    let scripted = work(context, &bridge, helpdesk_project.plans(None::<&str>)?).await?;
    // The journal has the latest first, and the first errand's defect is the simplest.
    if let Some(first) = defects(&scripted).last().filter(|_| !context.json) {
        print_finding(first, false);
        for step in bridge.record(first.runs[0]).await?.how.steps {
            print(format_args!("    {FAINT}{}{FAINT:#}", cell(&excerpt(&step.deed.to_string()))));
        }
    }

    let mut explored = Vec::new();
    if !bridge.is_interrupted() {
        tell("\nNow three of them explore its notes, with no job, no check and no model.\n");
        let job = Explorer::new().requests(REQUESTS).job(&notes_project);
        explored = work(context, &bridge, vec![notes_project.define(job)?]).await?;
    }
    if let Some(first) = defects(&explored).next().filter(|_| !context.json) {
        print_finding(first, false);
    }
    summarize(&scripted, &explored, helpdesk);
    Ok(if bridge.is_interrupted() { crate::failure::INTERRUPTED } else { 0 })
}

/// One of the demo's projects, with its manifest under the name that it expects.
fn project(
    context: &Context,
    helpdesk: &Helpdesk,
    (name, manifest): (&'static str, &'static str),
    text: &str,
) -> Result<Project, Failure> {
    let registry = context.registry.clone().with_configurable(name, "", "", move |setup| {
        bridge_integrations::manifest::read(&Section::parse(name, manifest)?, setup)
    });
    Ok(Project::read(&Section::parse("bridge.toml", text)?, &registry)?
        .with_address(helpdesk.address())
        .with_secret("admin_token", Secret::new(helpdesk.admin_token())))
}

/// Runs the plans, and gives their findings without those of an earlier demo in the same store.
async fn work(
    context: &Context,
    bridge: &Bridge,
    plans: Vec<Plan>,
) -> Result<Vec<Finding>, Failure> {
    let this_time = Handle::random().to_string();
    let mut queue = bridge.queue(Batch::new(plans).seed(1).label("demo", &this_time)).await;
    while let Some(run) = queue.next().await {
        let run = run?;
        if !context.json {
            print_run(&run, false);
        }
    }
    let findings = bridge.journal(&Query::default().label("demo", this_time)).await?;
    for finding in findings.iter().filter(|_| context.json) {
        print_json(finding);
    }
    Ok(findings)
}

fn defects(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.diagnosis == Diagnosis::Defect)
}

/// At most 24 lines of 80 columns.
fn summarize(scripted: &[Finding], explored: &[Finding], helpdesk: &Helpdesk) {
    tell(format_args!("\n{STRONG}Summary{STRONG:#}"));
    for (heading, findings, most) in [("On errands", scripted, 3), ("By exploring", explored, 11)] {
        let count = defects(findings).count();
        let others = findings.len() - count;
        tell(format_args!(
            "{heading}. {STRONG}Defects: {count}.{STRONG:#} Other findings: {others}."
        ));
        for finding in defects(findings).take(most) {
            let title = match &finding.kind {
                Some(kind) => format!("{kind}: {}", finding.title),
                None => finding.title.clone(),
            };
            tell(format_args!(
                "  {FAINT}{}{FAINT:#}  {}",
                finding.runs[0],
                shortened(&cell(&title))
            ));
        }
        if count > most {
            tell(format_args!("  and {} more", count - most));
        }
    }
    tell(format_args!("Credentials left in the product: {}.", helpdesk.live_tokens().len()));
    if let Some(finding) = explored.first().or(scripted.first()) {
        tell(format_args!(
            "Next: `bridge show {}` tells one story, and `bridge report` shows all.",
            finding.runs[0]
        ));
    }
}

fn shortened(title: &str) -> String {
    if title.chars().count() <= TITLE_WIDTH {
        return title.to_owned();
    }
    format!("{title:.0$}…", TITLE_WIDTH - 1)
}
