//! `explore`: the staff look for faults by themselves.

use std::collections::BTreeMap;
use std::io::IsTerminal as _;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bridge_core::file::{Section, duration};
use bridge_core::record::Diagnosis;
use bridge_core::review::{Finding, Status};
use bridge_core::{Batch, Bridge, Project, Refusals, Summary, suggest};
use bridge_integrations::explore::{self, Explorer, Report, Sight};
use indicatif::ProgressBar;

use super::journal::print_finding;
use super::run::sweep_first;
use crate::context::Context;
use crate::failure::{Exit, FAILED, Failure};
use crate::output::{cell, print, print_table, tell};
use crate::progress::Progress;

/// Where there is no terminal, progress is a line every so many seconds.
const LINE_INTERVAL: u64 = 10;
const MOST_NAMES: usize = 6;

#[derive(clap::Args)]
pub(crate) struct Explore {
    /// Stop after so long, such as 90s or 10m [default: 60s, unless --requests is given]
    #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse)]
    duration: Option<Duration>,
    /// Stop after so many requests
    #[arg(long, value_name = "N")]
    requests: Option<NonZeroU64>,
    /// The seed of the staff's choices [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// List every operation, with who reached it or why nobody did
    #[arg(long)]
    operations: bool,
}

impl Explore {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let project = context.project()?;
        if project.actors().next().is_none() {
            return Err(Failure::refused(
                "the project has no actors; add two `[actors.NAME]` tables",
            ));
        }
        let file = Section::load(context.project_file())?;
        let mut explorer = Explorer::new().with_settings(&file.at("explore"))?;
        check_skipped(&file.at("explore").at("skip"), &project)?;
        if file.at("devices").at("browser").exists() {
            explorer = explorer.with_browser();
        }
        if let Some(duration) = self.duration {
            explorer = explorer.lasting(duration);
        }
        if let Some(requests) = self.requests {
            explorer = explorer.requests(requests.get());
        }
        let spinner = ProgressBar::new_spinner();
        let plan = project.define(explorer.on_progress(show_on(spinner.clone())).job(&project))?;
        let bridge = context.working_bridge().await?;
        sweep_first(&bridge, &project).await;
        let batch = self.seed.into_iter().fold(Batch::new([plan]), Batch::seed);
        let run = bridge.queue(batch).await.next().await;
        spinner.finish_and_clear();
        if let (Some(Ok(run)), false) = (&run, context.json) {
            self.summarize(context, &bridge, run).await?;
        }
        let mut progress = Progress::new(Some(1), context.json);
        if let Some(run) = &run {
            progress.show(run.as_ref());
        }
        let code = progress.finish(bridge.is_interrupted(), None);
        if let (FAILED, Some(Ok(run))) = (code, &run) {
            let mut defects = findings(context, &bridge, run).await?;
            defects.retain(|finding| finding.diagnosis == Diagnosis::Defect);
            if !defects.is_empty() && defects.iter().all(|it| it.status == Status::Dismissed) {
                tell("Each of these defects has been dismissed.");
                return Ok(0);
            }
        }
        Ok(code)
    }

    async fn summarize(
        &self,
        context: &Context,
        bridge: &Bridge,
        run: &Summary,
    ) -> Result<(), Failure> {
        let reports = Report::latest(bridge).await?;
        if let Some(report) = reports.iter().find(|report| report.run == Some(run.handle)) {
            print_coverage(report, self.operations);
            print_access(report);
        }
        for finding in findings(context, bridge, run).await? {
            print_finding(&finding, false);
        }
        print("");
        Ok(())
    }
}

/// A misspelt name would leave its tool to be called.
fn check_skipped(skip: &Section, project: &Project) -> Result<(), Refusals> {
    let catalog = project.integration().tools().map(|tools| tools.catalog());
    let Some(tools) = catalog.as_ref().and_then(|catalog| catalog.fixed()) else { return Ok(()) };
    let known = || tools.iter().map(|tool| tool.name.as_str());
    let mut refusals = Refusals::default();
    for (index, name) in skip.optional::<Vec<String>>()?.iter().flatten().enumerate() {
        let is_built_in = name == "conversation.say" || name.starts_with("device.");
        if !is_built_in && !known().any(|tool| tool == name) {
            let unknown = format!("there is no tool `{name}`; {}", suggest(name, known()));
            refusals.push(skip.item(index).refuse(unknown));
        }
    }
    refusals.into_result(())
}

/// The journal's entries for what a run found.
async fn findings(
    context: &Context,
    bridge: &Bridge,
    run: &Summary,
) -> Result<Vec<Finding>, Failure> {
    let mut all = bridge.journal(&context.own_runs().job(&run.job)).await?;
    all.retain(|finding| run.findings().any(|own| own.key == finding.id));
    Ok(all)
}

fn show_on(spinner: ProgressBar) -> impl Fn(explore::Progress) + Send + Sync {
    let lines = AtomicU64::new(0);
    move |progress| {
        let explore::Progress { requests, reached, operations, defects, .. } = progress;
        let seconds = progress.elapsed.as_secs();
        let line = format!(
            "{seconds} s, {requests} requests, {reached} of {operations} operations reached, defects: {defects}"
        );
        if std::io::stderr().is_terminal() {
            spinner.set_message(line);
        } else if lines.fetch_max(seconds / LINE_INTERVAL, Ordering::Relaxed)
            < seconds / LINE_INTERVAL
        {
            tell(line);
        }
    }
}

fn print_coverage(report: &Report, lists_all: bool) {
    if lists_all {
        let rows = report.operations.iter().map(|reach| {
            let remark = reach.why.as_ref().or(reach.note.as_ref()).cloned().unwrap_or_default();
            vec![reach.tool.clone(), reach.reached.join(" "), remark]
        });
        print_table(&["Operation", "Reached by", "Remark"], &rows.collect::<Vec<_>>());
        print("");
    }
    let rows = report.actors.iter().map(|actor| {
        let reached =
            report.operations.iter().filter(|reach| reach.reached.contains(actor)).count();
        vec![actor.clone(), format!("{reached} of {}", report.operations.len())]
    });
    print_table(&["Actor", "Operations reached"], &rows.collect::<Vec<_>>());
    let mut unreached = BTreeMap::<String, Vec<&str>>::new();
    for reach in &report.operations {
        if let Some(why) = &reach.why {
            // The product's own words follow a colon, and would make each a group of its own.
            let why = why
                .split_once(": ")
                .filter(|(lead, _)| *lead != "not called")
                .map_or(why.as_str(), |(lead, _)| lead);
            unreached.entry(why.to_owned()).or_default().push(&reach.tool);
        }
    }
    if !unreached.is_empty() && !lists_all {
        print("\nNot reached (--operations tells more):");
        for (why, tools) in unreached {
            let more = tools
                .len()
                .checked_sub(MOST_NAMES + 1)
                .map(|rest| format!(" and {} more", rest + 1));
            let names = tools[..tools.len().min(MOST_NAMES)].join(", ");
            print(format_args!(
                "  {}",
                cell(&format!("{why}: {names}{}", more.unwrap_or_default()))
            ));
        }
    }
    let notes = report.operations.iter().filter(|reach| reach.note.is_some()).count();
    if notes > 0 && !lists_all {
        print(format_args!("\nNote: operations whose answer breaks the description: {notes}"));
    }
    if !report.left.is_empty() {
        let left: Vec<_> =
            report.left.iter().map(|(noun, count)| format!("{noun} ({count})")).collect();
        print(format_args!(
            "\nLeft in the product, which gave no way to delete them: {}",
            cell(&left.join(", "))
        ));
    }
}

fn print_access(report: &Report) {
    if report.access.is_empty() {
        return;
    }
    let header: Vec<_> =
        ["A colleague's"].into_iter().chain(report.actors.iter().map(String::as_str)).collect();
    let rows = report.access.iter().map(|access| {
        let sights = report.actors.iter().map(|actor| match access.actors.get(actor) {
            Some(Sight::Hidden) => "hidden",
            Some(Sight::Seen) => "seen",
            Some(Sight::Leaked) => "LEAKED",
            _ => "-",
        });
        [access.item.as_str()].into_iter().chain(sights).map(str::to_owned).collect()
    });
    print("");
    print_table(&header, &rows.collect::<Vec<_>>());
    if report.access.iter().any(|access| access.actors.len() < report.actors.len()) {
        print("(-: this actor did not look at one)");
    }
}
