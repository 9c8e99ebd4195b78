//! `journal` and `access`: what the runs found.

use bridge_core::record::Diagnosis;
use bridge_core::review::{Finding, Status};
use bridge_core::{Bridge, Value};

use super::options::Filter;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::output::{
    BAD, DOUBT, FAINT, STRONG, cell, percent, print, print_json, print_table, tell,
};
use crate::progress::Progress;

#[derive(clap::Args)]
pub(crate) struct Journal {
    #[command(subcommand)]
    decision: Option<Decision>,
    /// Only findings that still need work
    #[arg(long)]
    open: bool,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::Subcommand)]
enum Decision {
    /// It is a fault, and is not fixed yet
    Accept(Marking),
    /// It is no fault
    Dismiss(Marking),
    /// It is fixed. It reopens if a later run shows it
    Fixed(Marking),
    /// Take an earlier decision back
    Reopen(Marking),
    /// Publish it in the project's product
    File {
        /// The finding's id, or the handle of a run that shows it
        id: String,
        /// The actor who publishes it
        #[arg(long = "as", value_name = "ACTOR")]
        actor: String,
    },
}

#[derive(clap::Args)]
struct Marking {
    /// The finding's id, or the handle of a run that shows it
    id: String,
    /// Why
    #[arg(long)]
    note: Option<String>,
}

impl Journal {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (status, marking) = match self.decision {
            None => return self.list(context).await,
            Some(Decision::File { id, actor }) => return file(context, &id, &actor).await,
            Some(Decision::Accept(marking)) => (Status::Accepted, marking),
            Some(Decision::Dismiss(marking)) => (Status::Dismissed, marking),
            Some(Decision::Fixed(marking)) => (Status::Fixed, marking),
            Some(Decision::Reopen(marking)) => (Status::Open, marking),
        };
        let bridge = context.stored_bridge().await?;
        bridge.mark(&find(&bridge, &marking.id).await?, status, marking.note.as_deref()).await?;
        print_finding(&find(&bridge, &marking.id).await?, context.json);
        Ok(0)
    }

    async fn list(self, context: &Context) -> Exit {
        let mut findings =
            context.stored_bridge().await?.journal(&self.filter.narrow(context.own_runs())).await?;
        findings.retain(|finding| finding.status.is_open() || !self.open);
        for finding in &findings {
            if self.markdown {
                print(finding.to_markdown());
            } else {
                print_finding(finding, context.json);
            }
        }
        if findings.is_empty() {
            tell("There are no findings.");
        }
        Ok(0)
    }
}

async fn file(context: &Context, id: &str, actor: &str) -> Exit {
    let (project, bridge) = (context.project()?, context.working_bridge().await?);
    let run = bridge.file(&find(&bridge, id).await?, &project, actor).await?;
    let mut progress = Progress::new(Some(1), context.json);
    progress.show(Ok(&run));
    if let Some(reference) = find(&bridge, id).await?.filed.filter(|_| run.passed()) {
        tell(cell(&format!("Filed as {reference}")));
    }
    Ok(progress.finish(bridge.is_interrupted(), None))
}

async fn find(bridge: &Bridge, id: &str) -> Result<Finding, Failure> {
    let is_it = |finding: &Finding| {
        finding.id.eq_ignore_ascii_case(id)
            || id.parse().is_ok_and(|run| finding.runs.contains(&run))
    };
    let mut found = bridge.journal(&Default::default()).await?;
    found.retain(is_it);
    if found.len() > 1 {
        let ids: Vec<&str> = found.iter().map(|finding| finding.id.as_str()).collect();
        let ids = ids.join(", ");
        return Err(Failure::refused(format!(
            "the run {id} shows several findings; name one of {ids}"
        )));
    }
    found.pop().ok_or_else(|| {
        Failure::refused(format!("there is no finding `{id}`; `bridge journal` lists them"))
    })
}

pub(super) fn print_finding(finding: &Finding, json: bool) {
    if json {
        return print_json(finding);
    }
    let Finding { id, diagnosis, status, runs, out_of, first_seen, last_seen, .. } = finding;
    let style = if *diagnosis == Diagnosis::Defect { BAD } else { DOUBT };
    print(format_args!(
        "\n{style}{diagnosis}{style:#} {STRONG}{}{STRONG:#}  {id}  {status}",
        cell(&finding.place())
    ));
    print(format_args!("  {}", cell(&finding.title)));
    let labelled = |label, text: &Option<String>| Some(format!("{label}: {}", text.as_ref()?));
    let contrast = [labelled("Expected", &finding.expected), labelled("Got", &finding.got)];
    // A record of format 1 has its title among its evidence.
    let evidence = finding.evidence.iter().filter(|line| !line.ends_with(&finding.title));
    let decision = [labelled("Note", &finding.note), labelled("Filed", &finding.filed)];
    let lines = contrast.into_iter().flatten().chain(evidence.cloned());
    for line in lines.chain(decision.into_iter().flatten()).chain(finding.curl.iter().cloned()) {
        print(format_args!("    {}", cell(&line)));
    }
    let latest: Vec<String> = runs.iter().take(5).map(ToString::to_string).collect();
    let (count, rate, latest) = (runs.len(), percent(finding.rate), latest.join(" "));
    let when = if count > 1 {
        format!("{first_seen:.0} to {last_seen:.0}")
    } else {
        format!("{last_seen:.0}")
    };
    print(format_args!("  {FAINT}In {count} of {out_of} runs ({rate}), {when}:{FAINT:#} {latest}"));
}

#[derive(clap::Args)]
pub(crate) struct Access {
    /// A job with `must_not_see`
    job: String,
}

impl Access {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let table =
            context.stored_bridge().await?.access(&context.own_runs().job(&self.job)).await?;
        let Some(first) = table.first() else {
            return Err(Failure::refused(format!(
                "no fair run of `{}` has a leak check",
                self.job
            )));
        };
        if context.json {
            table.iter().for_each(print_json);
            return Ok(0);
        }
        let header: Vec<&str> =
            ["Item"].into_iter().chain(first.actors.keys().map(String::as_str)).collect();
        let row = |access: &bridge_core::review::Access| {
            let item = match &access.item {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            [format!("{item:.60}")]
                .into_iter()
                .chain(access.actors.values().map(ToString::to_string))
                .collect()
        };
        print_table(&header, &table.iter().map(row).collect::<Vec<_>>());
        Ok(0)
    }
}
