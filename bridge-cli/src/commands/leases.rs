//! `leases`, `sweep`, `cancel` and `retire`: what Bridge holds in a product.

use std::time::Duration;

use bridge_core::lease::Swept;
use bridge_core::{Handle, json};

use crate::ad_hoc;
use crate::context::Context;
use crate::failure::{ERRORED, Exit, Failure, LEASE_HELD};
use crate::output::{cell, print, print_json, print_run, print_table, tell, warn};

#[derive(clap::Args)]
pub(crate) struct Leases {
    /// Take a lease that was removed by hand out of the ledger
    #[arg(long, value_name = "KEY")]
    forget: Option<String>,
}

impl Leases {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let bridge = context.stored_bridge().await?;
        if let Some(key) = self.forget
            && !bridge.forget_lease(&key).await?
        {
            return Err(Failure::refused(format!("no abandoned lease has the key `{key}`")));
        }
        let mut rows = Vec::new();
        for lease in bridge.leases().await? {
            let state = match &lease.problem {
                Some(problem) => format!("not given back: {problem}"),
                None if lease.orphaned => "its run is dead".to_owned(),
                None => "in use".to_owned(),
            };
            if context.json {
                let mut line = json!(lease);
                line["abandoned"] = lease.is_abandoned().into();
                print_json(&line);
            }
            let (run, since) = (lease.run.to_string(), format!("{:.0}", lease.marked_at));
            rows.push(vec![
                lease.key,
                lease.kind,
                run,
                lease.who.name,
                lease.place.address,
                since,
                state,
            ]);
        }
        match (context.json, rows.is_empty()) {
            (true, _) => {}
            (false, true) => tell("Nothing is held."),
            (false, false) => {
                print_table(&["Key", "Kind", "Run", "Actor", "Address", "Since", "State"], &rows)
            }
        }
        Ok(0)
    }
}

#[derive(clap::Args)]
pub(crate) struct Sweep {}

impl Sweep {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        // Records can be closed without the product, so a project that is refused stops only leases.
        let project = context.has_project().then(|| context.project_access()).transpose();
        let refused = project.as_ref().err().map(Failure::report);
        let projects: Vec<_> = project
            .into_iter()
            .flatten()
            .chain(context.listed_access())
            .chain(ad_hoc::project(&context.registry))
            .collect();
        let swept = context.stored_bridge().await?.sweep(&projects).await?;
        tell_swept(&swept);
        if swept.held.iter().any(|lease| !lease.needs_manual_removal) {
            tell(
                "The next sweep tries again. For one that you have removed by hand, run `bridge leases --forget KEY`.",
            );
        }
        if context.json {
            print_json(&swept);
        } else if swept == Swept::default() {
            tell("There was nothing to sweep.");
        }
        Ok(if swept.held.is_empty() { refused.unwrap_or(0) } else { LEASE_HELD })
    }
}

pub(super) fn tell_swept(swept: &Swept) {
    swept.given_back.iter().for_each(|lease| tell(cell(&lease.to_string())));
    swept
        .closed
        .iter()
        .for_each(|run| tell(format_args!("the dead run {run} was closed as interrupted")));
    swept.held.iter().for_each(warn);
}

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// The run
    handle: Handle,
}

impl Cancel {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        // Longer than a run goes on trying to give a lease back.
        const PATIENCE: Duration = Duration::from_secs(40);
        let (bridge, handle) = (context.stored_bridge().await?, self.handle);
        if !bridge.cancel(handle).await? {
            tell(format_args!("{handle} had already ended."));
        }
        let asked = tokio::time::Instant::now();
        let mut run = bridge.store().summary(handle).await?;
        while run.outcome.is_none() && asked.elapsed() < PATIENCE {
            if bridge.store().orphans().await?.contains(&handle) {
                let projects: Vec<_> =
                    context.project_access().into_iter().chain(context.listed_access()).collect();
                tell_swept(&bridge.sweep(&projects).await?);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
            run = bridge.store().summary(handle).await?;
        }
        print_run(&run, context.json);
        run.leases_held.iter().for_each(warn);
        if run.outcome.is_none() {
            warn(format_args!("{handle} has not stopped yet; the request stands"));
            return Ok(ERRORED);
        }
        Ok(if run.leases_held.is_empty() { 0 } else { LEASE_HELD })
    }
}

#[derive(clap::Args)]
pub(crate) struct Retire {}

impl Retire {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (project, bridge) = (context.project_access()?, context.stored_bridge().await?);
        tell_swept(&bridge.sweep(std::slice::from_ref(&project)).await?);
        let accounts = bridge.retire(&project).await?;
        for account in &accounts {
            match &account.problem {
                _ if context.json => print_json(account),
                None => print(cell(&format!("retired {} ({})", account.login, account.actor))),
                Some(problem) => warn(format_args!("{} was not retired: {problem}", account.login)),
            }
        }
        if accounts.is_empty() {
            tell("This store knows of no account that the project made.");
        }
        Ok(if accounts.iter().all(|account| account.problem.is_none()) { 0 } else { ERRORED })
    }
}
