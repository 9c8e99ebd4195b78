//! The two streams. Neither panics when its reader has gone: leases must still go back.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use bridge_core::record::Flag;
use bridge_core::{Outcome, Summary, printable};
use serde::Serialize;

use crate::failure::Failure;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const DOUBT: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

/// How many writes to either stream have begun, and how many have ended.
static BEGUN: AtomicUsize = AtomicUsize::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);

fn counted(write: impl FnOnce() -> io::Result<()>) {
    BEGUN.fetch_add(1, Ordering::SeqCst);
    _ = write();
    ENDED.fetch_add(1, Ordering::SeqCst);
}

/// Waits until a write has been blocked for two seconds, as it is on a pipe that nobody reads.
pub(crate) async fn blocked() {
    loop {
        let begun = BEGUN.load(Ordering::SeqCst);
        tokio::time::sleep(Duration::from_secs(2)).await;
        if ENDED.load(Ordering::SeqCst) < begun {
            return;
        }
    }
}

/// A line of the command's result, on standard output.
pub(crate) fn print(line: impl Display) {
    counted(|| writeln!(anstream::stdout().lock(), "{line}"));
}

/// A line of progress or trouble, on standard error.
pub(crate) fn tell(line: impl Display) {
    counted(|| anstream::stderr().write_all(format!("{line}\n").as_bytes()));
}

pub(crate) fn warn(line: impl Display) {
    tell(warning(line));
}

pub(crate) fn warning(line: impl Display) -> String {
    format!("{DOUBT}warning{DOUBT:#}: {}", printable(&line.to_string()))
}

pub(crate) fn print_json(value: &impl Serialize) {
    if let Ok(mut line) = serde_json::to_vec(value) {
        line.push(b'\n');
        counted(|| io::stdout().write_all(&line));
    }
}

/// Outside text as one cell or one line.
pub(crate) fn cell(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Prints rows under a header, with the columns lined up.
pub(crate) fn print_table(header: &[&str], rows: &[Vec<String>]) {
    let header: Vec<String> = header.iter().map(|name| cell(name)).collect();
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|text| cell(text)).collect()).collect();
    let width =
        |column: usize| rows.iter().chain([&header]).map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
    let line = |row: &[String]| {
        let cells = row.iter().zip(&widths).map(|(text, width)| format!("{text:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    print(format_args!("{STRONG}{}{STRONG:#}", line(&header)));
    rows.iter().for_each(|row| print(line(row)));
}

/// One run on one line, as `run`, `runs` and their kin show it.
pub(crate) fn print_run(run: &Summary, json: bool) {
    if json {
        return print_json(run);
    }
    let style = match run.outcome {
        Some(Outcome::Passed | Outcome::Completed) => GOOD,
        Some(Outcome::Failed) => BAD,
        _ => DOUBT,
    };
    let (outcome, reason) = (run.outcome.map_or("open", Outcome::name), run.reason.as_deref());
    let (job, actor, reason) = (cell(&run.job), cell(&run.actor), cell(reason.unwrap_or_default()));
    print(format_args!(
        "{}  {style}{outcome:11}{style:#} {job} ({actor})  {FAINT}{reason}{FAINT:#}",
        run.handle
    ));
    // That doing nothing would have passed casts no doubt on a failure.
    let is_moot =
        |flag: &Flag| *flag == Flag::DoingNothingWouldPass && run.outcome == Some(Outcome::Failed);
    run.flags
        .iter()
        .filter(|flag| !is_moot(flag))
        .for_each(|flag| print(format_args!("{:10}{DOUBT}doubt{DOUBT:#}: {flag}", "")));
}

/// Writes a file, making its folder if need be.
pub(crate) fn write_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let written = create(path).and_then(|mut file| write(&mut file).and_then(|()| file.flush()));
    written.map_err(|error| unwritable(path, &error))
}

pub(crate) fn create(path: &Path) -> io::Result<BufWriter<std::fs::File>> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::File::create(path).map(BufWriter::new)
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::refused(format!("cannot write {}: {error}", path.display()))
}

pub(crate) fn percent(share: f64) -> String {
    // Neither "100%" nor "0%" is said of anything but all or none.
    let rounded = (share * 100.0).round();
    format!("{}%", if share > 0.0 && share < 1.0 { rounded.clamp(1.0, 99.0) } else { rounded })
}
