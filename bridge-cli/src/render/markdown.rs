//! A Markdown summary that fits in a comment on a pull request.

use std::io::{self, Write};

use bridge_core::review::{self, Finding, Rates, Stats};
use bridge_core::store::Query;
use bridge_core::{Bridge, Outcome};

use super::Error;
use crate::output::percent;

// Together these keep the summary under 65,536 characters, which is the most that GitHub takes.
const MOST_FINDINGS: usize = 20;
const MOST_JOBS: usize = 40;
const LONGEST_TITLE: usize = 200;
const LONGEST_NAME: usize = 60;

/// Writes the outcomes of the runs that match, their open findings, and the jobs, worst first.
///
/// # Errors
/// The store's, or the writer's.
pub async fn markdown(mut out: impl Write, bridge: &Bridge, query: &Query) -> Result<(), Error> {
    let (stats, mut findings) = (bridge.stats(query).await?, bridge.journal(query).await?);
    findings.retain(|finding| finding.status.is_open());
    headline(&mut out, &stats)?;
    if !findings.is_empty() {
        open_findings(&mut out, &findings)?;
    }
    if !stats.jobs.is_empty() {
        jobs(&mut out, &stats)?;
    }
    Ok(out.flush()?)
}

fn headline(out: &mut dyn Write, stats: &Stats) -> io::Result<()> {
    let Rates { runs, outcomes, .. } = &stats.overall;
    writeln!(out, "## Bridge: {} of {runs} passed\n", outcomes.passes())?;
    write!(out, "{outcomes}.")?;
    if let Some(rate) = rate(&stats.overall) {
        write!(out, " Pass rate and its 95% interval: {rate}.")?;
    }
    if stats.open > 0 {
        write!(out, " Still open, and not counted: {}.", stats.open)?;
    }
    writeln!(out)
}

fn open_findings(out: &mut dyn Write, findings: &[Finding]) -> io::Result<()> {
    writeln!(out, "\n### Findings\n\n| Diagnosis | Job | Finding | Seen in | Latest run |")?;
    writeln!(out, "|---|---|---|--:|---|")?;
    for finding in findings.iter().take(MOST_FINDINGS) {
        let Finding { diagnosis, runs, out_of, .. } = finding;
        let job = cell(&finding.place(), LONGEST_NAME);
        let mut title = cell(&finding.title, LONGEST_TITLE);
        if let Some(got) = &finding.got {
            title = format!("{title}. Got: {}", cell(got, LONGEST_TITLE));
        }
        let latest = runs.first().map(|run| format!("`{run}`")).unwrap_or_default();
        writeln!(out, "| {diagnosis} | {job} | {title} | {} of {out_of} | {latest} |", runs.len())?;
    }
    left_out(out, findings.len().saturating_sub(MOST_FINDINGS), "journal")
}

fn jobs(out: &mut dyn Write, stats: &Stats) -> io::Result<()> {
    let mut jobs: Vec<_> = stats.jobs.iter().collect();
    jobs.sort_by(|(_, a), (_, b)| {
        a.pass_rate.unwrap_or(0.0).total_cmp(&b.pass_rate.unwrap_or(0.0))
    });
    writeln!(out, "\n### Jobs\n")?;
    writeln!(
        out,
        "| Job | Pass rate | Passed | Failed | Unfair | Errored | Interrupted | p50 / p90 ms |"
    )?;
    writeln!(out, "|---|--:|--:|--:|--:|--:|--:|--:|")?;
    for (job, rates) in jobs.iter().take(MOST_JOBS) {
        let (job, rate) = (cell(job, LONGEST_NAME), rate(rates).unwrap_or_default());
        write!(out, "| {job} | {rate} | {} |", rates.outcomes.passes())?;
        for outcome in [Outcome::Failed, Outcome::Unfair, Outcome::Errored, Outcome::Interrupted] {
            write!(out, " {} |", rates.outcomes.count(outcome))?;
        }
        let latency = rates.latency_ms.map(|ms| format!("{} / {}", ms.p50, ms.p90));
        writeln!(out, " {} |", latency.unwrap_or_default())?;
    }
    left_out(out, jobs.len().saturating_sub(MOST_JOBS), "stats")
}

fn rate(rates: &Rates) -> Option<String> {
    let (rate, (low, high)) = rates.pass_rate.zip(rates.interval)?;
    Some(format!("{} ({} to {})", percent(rate), percent(low), percent(high)))
}

fn left_out(out: &mut dyn Write, count: usize, command: &str) -> io::Result<()> {
    match count {
        0 => Ok(()),
        _ => writeln!(out, "\nAnd {count} more, which `bridge {command}` lists."),
    }
}

fn cell(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((cut, _)) => review::markdown(&text[..cut]) + "…",
        None => review::markdown(text),
    }
}
