//! JUnit XML: a suite for each job, and a case for each run.

use std::io::{self, Write};

use bridge_core::{Outcome, Summary, printable};

/// Writes runs as JUnit XML. A `failed` run is a failure; `unfair`, `errored`, `interrupted` and
/// open runs are errors. A scenario is one case, whatever its number of actors.
///
/// # Errors
/// The writer's.
pub fn junit(out: &mut dyn Write, runs: &[Summary]) -> io::Result<()> {
    let mut runs: Vec<&Summary> = runs.iter().filter(|run| run.part_of.is_none()).collect();
    runs.sort_by_key(|run| (&run.project, &run.job, run.opened_at));
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="bridge" {}>"#, totals(&runs))?;
    for suite in runs.chunk_by(|a, b| (&a.project, &a.job) == (&b.project, &b.job)) {
        writeln!(out, r#"  <testsuite name="{}" {}>"#, escape(&suite[0].job), totals(suite))?;
        for (number, run) in (1..).zip(suite) {
            // CI servers follow a test by its name, so that must not hold the handle.
            let repeat = if suite.len() > 1 { format!(" #{number}") } else { String::new() };
            case(out, run, &format!("{}{repeat}", run.job))?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn case(out: &mut dyn Write, run: &Summary, name: &str) -> io::Result<()> {
    let (name, class) = (escape(name), escape(&format!("{}.{}", run.project, run.actor)));
    writeln!(
        out,
        r#"    <testcase name="{name}" classname="{class}" time="{:.3}">"#,
        seconds(run)
    )?;
    if !run.passed() {
        let element = if run.outcome == Some(Outcome::Failed) { "failure" } else { "error" };
        let (kind, reason) = (run.outcome.map_or("open", Outcome::name), run.reason.as_deref());
        let findings = run.findings().flat_map(|finding| {
            [&finding.title].into_iter().chain(&finding.evidence).chain(&finding.curl)
        });
        let body: Vec<String> =
            reason.into_iter().chain(findings.map(String::as_str)).map(escape).collect();
        let (message, body) = (escape(reason.unwrap_or(kind)), body.join("\n"));
        writeln!(out, r#"      <{element} type="{kind}" message="{message}">{body}</{element}>"#)?;
    }
    let doubts = run.flags.iter().map(|flag| format!("doubt: {flag}"));
    let remarks = run.leases_held.iter().map(ToString::to_string).chain(doubts);
    let remarks: String = remarks.map(|remark| format!("\n{}", escape(&remark))).collect();
    writeln!(
        out,
        "      <system-out>bridge show {}{remarks}</system-out>\n    </testcase>",
        run.handle
    )
}

fn totals(runs: &[&Summary]) -> String {
    let failures = runs.iter().filter(|run| run.outcome == Some(Outcome::Failed)).count();
    let errors = runs.iter().filter(|run| !run.passed()).count() - failures;
    let time = runs.iter().fold(0.0, |sum, run| sum + seconds(run));
    format!(r#"tests="{}" failures="{failures}" errors="{errors}" time="{time:.3}""#, runs.len())
}

fn seconds(run: &Summary) -> f64 {
    run.closed_at.map_or(0.0, |end| end.duration_since(run.opened_at).as_secs_f64().max(0.0))
}

fn escape(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\n', "&#10;")
}
