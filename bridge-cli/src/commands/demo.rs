//! `demo`: the demo product, with or without its staff.

use std::net::SocketAddr;

use bridge_core::file::Section;
use bridge_core::os::Signals;
use bridge_core::record::Diagnosis;
use bridge_core::store::Query;
use bridge_core::{Batch, Handle, Project, Secret, excerpt, json, suggest};
use bridge_testkit::demo::{Defect, Helpdesk, MANIFEST, PROJECT};

use super::journal::print_finding;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{FAINT, cell, print, print_json, print_run, tell};

const TOKEN_VARIABLE: &str = "HELPDESK_ADMIN_TOKEN";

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
    let registry = context.registry.clone().with_configurable("helpdesk.toml", "", "", |setup| {
        bridge_integrations::manifest::read(&Section::parse("helpdesk.toml", MANIFEST)?, setup)
    });
    let project = Project::read(&Section::parse("bridge.toml", PROJECT)?, &registry)?
        .with_address(helpdesk.address())
        .with_secret("admin_token", Secret::new(helpdesk.admin_token()));
    let bridge = context.bridge_or_memory().await?;

    tell(format_args!("Sending staff into the demo helpdesk at {}.\n", helpdesk.address()));
    let this_time = Handle::random().to_string();
    let batch = Batch::new(project.plans(None::<&str>)?).seed(1).label("demo", &this_time);
    let mut queue = bridge.queue(batch).await;
    while let Some(run) = queue.next().await {
        let run = run?;
        if !context.json {
            print_run(&run, false);
        }
    }
    let findings = bridge.journal(&Query::default().label("demo", this_time)).await?;
    for finding in &findings {
        print_finding(finding, context.json);
        let steps = bridge.record(finding.runs[0]).await?.how.steps;
        for step in steps.iter().filter(|_| !context.json && steps.len() < 10) {
            print(format_args!("    {FAINT}{}{FAINT:#}", cell(&excerpt(&step.deed.to_string()))));
        }
    }
    let defects = findings.iter().filter(|finding| finding.diagnosis == Diagnosis::Defect).count();
    let (others, alive) = (findings.len() - defects, helpdesk.live_tokens().len());
    tell(format_args!(
        "\nDefects: {defects}. Other complaints: {others}. Credentials left in the product: {alive}."
    ));
    if let Some(finding) = findings.first() {
        tell(format_args!("Next: `bridge show {}` tells one run's whole story.", finding.runs[0]));
    }
    Ok(if bridge.is_interrupted() { crate::failure::INTERRUPTED } else { 0 })
}
