//! `report` and `export`: the history, for people and for other tools.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use bridge_core::store::Query;
use bridge_core::{Bridge, Refusals, Secret};
use percent_encoding::percent_decode_str;

use super::options::Filter;
use crate::context::Context;
use crate::failure::{ERRORED, Exit, Failure};
use crate::output::{cell, create, tell, unwritable};
use crate::render::{self, Collector, Error};

/// The variable that OpenTelemetry's own exporters read.
const HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";

#[derive(clap::Args)]
struct Selection {
    #[command(flatten)]
    filter: Filter,
    /// Only so many of the newest runs
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Selection {
    fn query(&self, context: &Context) -> Query {
        self.limit.into_iter().fold(self.filter.narrow(context.own_runs()), Query::limit)
    }
}

#[derive(clap::Args)]
pub(crate) struct Report {
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "report.html")]
    out: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

impl Report {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let (bridge, query) = (context.stored_bridge().await?, self.selection.query(context));
        to_file(&self.out, async |out| render::report(out, &bridge, &query).await).await
    }
}

#[derive(clap::Args)]
pub(crate) struct Export {
    /// What to write
    #[arg(long, value_enum, default_value = "history")]
    format: Format,
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Post `otlp` to this collector, with the headers in OTEL_EXPORTER_OTLP_HEADERS
    #[arg(long, value_name = "URL", conflicts_with = "out")]
    endpoint: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// All that `import` needs: closed runs, their recordings, findings and what the service keeps
    History,
    /// JUnit XML, a case for each run
    Junit,
    /// JSON Lines of whole records
    Jsonl,
    /// A row for each run
    Csv,
    /// A summary for a pull request
    Markdown,
    /// OpenTelemetry traces that carry references only
    Otlp,
}

impl Export {
    pub(crate) async fn run(self, context: &Context) -> Exit {
        let Self { format, out, endpoint, selection } = self;
        if endpoint.is_some() && format != Format::Otlp {
            return Err(Failure::refused("--endpoint takes traces only; add --format otlp"));
        }
        if context.json
            && out.is_none()
            && !matches!(format, Format::History | Format::Jsonl | Format::Otlp)
        {
            return Err(Failure::refused(
                "this format is not JSON; leave out --json, or add --out",
            ));
        }
        let (bridge, query) = (context.stored_bridge().await?, selection.query(context));
        let write = async |out: &mut dyn Write| format.write(out, &bridge, &query).await;
        match (endpoint, out) {
            (Some(endpoint), _) => post(&endpoint, &bridge, &query).await,
            (None, Some(file)) => to_file(&file, write).await,
            (None, None) => match write(&mut BufWriter::new(io::stdout())).await {
                // The reader has all that it wants, as `head` has.
                Err(Error::Write(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
                written => written.map(|()| 0).map_err(Failure::refused),
            },
        }
    }
}

impl Format {
    async fn write(self, out: &mut dyn Write, bridge: &Bridge, query: &Query) -> Result<(), Error> {
        match self {
            Self::History => {
                let moved = bridge.export(query, out).await?;
                tell(format_args!(
                    "Runs written: {}. Still open, and left out: {}.",
                    moved.runs, moved.left_out
                ));
                Ok(())
            }
            Self::Jsonl => render::jsonl(out, bridge, query).await,
            Self::Csv => render::csv(out, bridge, query).await,
            Self::Markdown => render::markdown(out, bridge, query).await,
            Self::Otlp => render::otlp(out, bridge, query).await,
            Self::Junit => {
                let mut runs = Vec::new();
                // A replay repeats a run that already has its case.
                bridge
                    .each_run(query, |run| runs.extend(run.replay_of.is_none().then_some(run)))
                    .await?;
                Ok(render::junit(out, &runs).and_then(|()| out.flush())?)
            }
        }
    }
}

async fn to_file(
    path: &Path,
    write: impl AsyncFnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Exit {
    let mut file = create(path).map_err(|error| unwritable(path, &error))?;
    write(&mut file).await.map_err(|error| match error {
        Error::Write(error) => unwritable(path, &error),
        other => Failure::refused(other),
    })?;
    tell(cell(&format!("Wrote {}", path.display())));
    Ok(0)
}

async fn post(endpoint: &str, bridge: &Bridge, query: &Query) -> Exit {
    let mut collector = Collector::new(endpoint).map_err(Refusals::from)?;
    let headers = std::env::var(HEADERS).unwrap_or_default();
    for header in headers.split(',').filter(|header| !header.trim().is_empty()) {
        let malformed = || Failure::refused(format!("write {HEADERS} as NAME=VALUE,NAME=VALUE"));
        let (name, value) = header.split_once('=').ok_or_else(malformed)?;
        let value = percent_decode_str(value.trim()).decode_utf8_lossy();
        collector = collector.header(name.trim(), &Secret::new(value));
    }
    if let Err(error) = collector.post(bridge, query).await {
        Failure::refused(error).report();
        return Ok(ERRORED);
    }
    tell("The collector has the traces.");
    Ok(0)
}
