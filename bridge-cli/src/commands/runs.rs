//! `runs`, `show`, `evaluate` and `prune`: the history, run by run.

use std::time::Duration;

use bridge_core::file::duration;
use bridge_core::review::Retention;
use bridge_core::store::Query;
use bridge_core::{Handle, Outcome, Value, json};

use super::options::{Filter, outcome};
use crate::context::Context;
use crate::failure::{ERRORED, Exit, Failure};
use crate::output::{cell, print, print_json, print_run, tell};

#[derive(clap::Args)]
pub(crate) struct Runs {
    /// List at most so many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only runs that ended so
    #[arg(long, value_parser = outcome)]
    outcome: Option<Outcome>,
    #[command(flatten)]
    filter: Filter,
}

impl Runs {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let mut query = self.filter.narrow(Query::default());
        (query.limit, query.outcome) = (self.limit, self.outcome);
        let (bridge, mut is_empty) = (context.stored_bridge().await?, true);
        let show = |run| {
            is_empty = false;
            print_run(&run, context.json);
        };
        bridge.each_run(&query, show).await?;
        if is_empty {
            tell("No run matches.");
        }
        Ok(0)
    }
}

#[derive(clap::Args)]
pub(crate) struct Show {
    /// The run, in any letter case
    handle: Handle,
}

impl Show {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let record = context.stored_bridge().await?.record(self.handle).await?;
        if context.json {
            print_json(&record);
        } else {
            print(record.to_string().trim_end());
        }
        Ok(0)
    }
}

#[derive(clap::Args)]
pub(crate) struct Evaluate {
    /// The runs
    #[arg(required = true, value_name = "HANDLE")]
    handles: Vec<Handle>,
    /// Use this evaluator; may be repeated [default: those that the run's job names]
    #[arg(long = "with", value_name = "NAME")]
    evaluators: Vec<String>,
}

impl Evaluate {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (project, bridge) = (context.project()?, context.stored_bridge().await?);
        let mut code = 0;
        for handle in self.handles {
            let job = bridge.store().summary(handle).await?.job;
            let own = || {
                project
                    .job(&job)
                    .into_iter()
                    .flat_map(|job| job.evaluators())
                    .map(str::to_owned)
                    .collect()
            };
            let names: Vec<String> =
                if self.evaluators.is_empty() { own() } else { self.evaluators.clone() };
            if names.is_empty() {
                return Err(Failure::refused(format!(
                    "the job `{job}` names no evaluator; name one with --with"
                )));
            }
            project.check_evaluators(&names)?;
            for evaluation in bridge.evaluate(&project, handle, &names).await? {
                code = if evaluation.score.is_none() { ERRORED } else { code };
                if context.json {
                    let mut line: Value = json!(evaluation);
                    line["handle"] = json!(handle);
                    print_json(&line);
                } else {
                    let score =
                        evaluation.score.map_or("error".to_owned(), |score| format!("{score:.2}"));
                    print(cell(&format!(
                        "{handle}  {}  {score}  {}",
                        evaluation.name, evaluation.reason
                    )));
                }
            }
        }
        Ok(code)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
pub(crate) struct Prune {
    /// Delete runs that started longer ago than this, such as 30d
    #[arg(long, group = "limit", value_name = "DURATION", value_parser = duration::parse)]
    older_than: Option<Duration>,
    /// Keep so many of the newest runs, however old
    #[arg(long, group = "limit", value_name = "N")]
    keep: Option<usize>,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let retention =
            Retention::default().older_than(self.older_than).keep(self.keep).dry_run(self.dry_run);
        let pruned = context.stored_bridge().await?.prune(retention).await?;
        if context.json {
            print_json(&pruned);
        } else {
            let verb = if self.dry_run { "Would delete" } else { "Deleted" };
            let (removed, spared) = (pruned.removed.len(), pruned.spared);
            print(format_args!(
                "{verb}: {removed}. Spared, as open, holding a lease or behind an open finding: {spared}."
            ));
        }
        Ok(0)
    }
}
