//! `stats` and `compare`.

use bridge_core::Outcome;
use bridge_core::review::{Change, Rates};

use super::options::{Filter, label, share};
use crate::context::Context;
use crate::failure::{Exit, FAILED, Failure};
use crate::output::{percent, print, print_json, print_table};

#[derive(clap::Args)]
pub(crate) struct Stats {
    #[command(flatten)]
    filter: Filter,
    /// Exit with 1 unless at least this share of the runs passed
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_pass_rate: Option<f64>,
}

impl Stats {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let stats =
            context.stored_bridge().await?.stats(&self.filter.narrow(context.own_runs())).await?;
        if context.json {
            print_json(&stats);
        } else {
            let header = [
                "Job",
                "Runs",
                "Pass",
                "Fail",
                "Unfair",
                "Error",
                "Interrupted",
                "Rate",
                "95% interval",
                "p50/p90/p99 ms",
                "Tokens",
                "Cost",
                "Score",
            ];
            let jobs = stats.jobs.iter().map(|(job, rates)| row(job, rates));
            print_table(&header, &jobs.chain([row("(all)", &stats.overall)]).collect::<Vec<_>>());
            let pass_k = (1..)
                .zip(&stats.overall.pass_k)
                .filter(|(k, _)| [1, 2, 3, 5, 8, 10, 20, 50, 100].contains(k));
            let pass_k: Vec<String> =
                pass_k.map(|(k, chance)| format!("pass^{k} {chance:.3}")).collect();
            print(format_args!("\n{}", pass_k.join("   ")));
            if stats.open > 0 {
                print(format_args!("Still open, and not counted: {}", stats.open));
            }
        }
        let is_met = |least| stats.overall.pass_rate.is_some_and(|rate| rate >= least);
        Ok(if self.min_pass_rate.is_none_or(is_met) { 0 } else { FAILED })
    }
}

fn row(name: &str, rates: &Rates) -> Vec<String> {
    let others = [Outcome::Failed, Outcome::Unfair, Outcome::Errored, Outcome::Interrupted];
    let counts = [rates.runs, rates.outcomes.passes()]
        .into_iter()
        .chain(others.map(|one| rates.outcomes.count(one)));
    let tokens = rates.usage.total_tokens();
    let figures = [
        rates.pass_rate.map(percent),
        rates.interval.map(|(low, high)| format!("{low:.2} to {high:.2}")),
        rates.latency_ms.map(|ms| format!("{}/{}/{}", ms.p50, ms.p90, ms.p99)),
        (tokens > 0).then(|| tokens.to_string()),
        rates.usage.cost.map(|cost| format!("{cost:.4}")),
        rates.score.map(|score| format!("{score:.2}")),
    ];
    let figures = figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned()));
    [name.to_owned()]
        .into_iter()
        .chain(counts.map(|count| count.to_string()))
        .chain(figures)
        .collect()
}

#[derive(clap::Args)]
pub(crate) struct Compare {
    /// The label of the earlier runs, such as version=2.0
    #[arg(value_parser = label)]
    before: (String, String),
    /// The label of the later runs
    #[arg(value_parser = label)]
    after: (String, String),
    #[command(flatten)]
    filter: Filter,
}

impl Compare {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (bridge, query) =
            (context.stored_bridge().await?, self.filter.narrow(context.own_runs()));
        let stats = async |(name, value): &(String, String)| {
            let stats = bridge.stats(&query.clone().label(name, value)).await?;
            let none = || Failure::refused(format!("no closed run has the label {name}={value}"));
            (stats.overall.runs > 0).then_some(stats).ok_or_else(none)
        };
        let jobs = stats(&self.before).await?.compare(&stats(&self.after).await?);
        if context.json {
            jobs.iter().for_each(print_json);
        } else {
            let side = |rates: &Option<Rates>| {
                rates.as_ref().map_or("-".to_owned(), |rates| rates.outcomes.to_string())
            };
            let rows = jobs.iter().map(|one| {
                let p = one.p_value.map_or("-".to_owned(), |p| format!("{p:.3}"));
                vec![
                    one.job.clone(),
                    one.change.to_string(),
                    p,
                    side(&one.before),
                    side(&one.after),
                ]
            });
            print_table(
                &["Job", "Change", "p", &self.before.1, &self.after.1],
                &rows.collect::<Vec<_>>(),
            );
        }
        Ok(if jobs.iter().any(|job| job.change == Change::Worse) { FAILED } else { 0 })
    }
}
