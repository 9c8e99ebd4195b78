//! The figures and tables above the list of runs, on the service's page and in the report.

use std::collections::BTreeMap;

use bridge_core::review::{Access, Rates, Stats};
use bridge_core::store::{Query, StoreError};
use bridge_core::{Bridge, Summary};
use bridge_integrations::explore::Report;
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Overview {
    stats: Stats,
    /// Unlike those in `stats`, these keep two projects' jobs of one name apart.
    jobs: Vec<OfJob<Rates>>,
    access: Vec<OfJob<AccessTable>>,
    /// Each project's latest, if its run is among those chosen.
    explorations: Vec<Report>,
}

#[derive(Serialize)]
struct OfJob<T> {
    project: String,
    job: String,
    #[serde(flatten)]
    data: T,
}

#[derive(Serialize)]
struct AccessTable {
    rows: Vec<Access>,
}

impl Overview {
    pub(crate) async fn read(bridge: &Bridge, query: &Query) -> Result<Self, StoreError> {
        let mut runs_by_project = BTreeMap::<String, usize>::new();
        let (mut latest, mut explorations) = (Report::latest(bridge).await?, Vec::new());
        let read = |run: Summary| {
            explorations.extend(latest.extract_if(.., |report| report.run == Some(run.handle)));
            *runs_by_project.entry(run.project).or_default() += 1;
        };
        bridge.each_run(query, read).await?;
        let (mut jobs, mut access) = (Vec::new(), Vec::new());
        for (project, runs) in runs_by_project {
            let mut query = query.clone().project(&project);
            // A limit counts the runs of all projects together.
            query.limit = query.limit.and(Some(runs));
            for (job, data) in bridge.stats(&query).await?.jobs {
                let rows = bridge.access(&query.clone().job(&job)).await?;
                if !rows.is_empty() {
                    let data = AccessTable { rows };
                    access.push(OfJob { project: project.clone(), job: job.clone(), data });
                }
                jobs.push(OfJob { project: project.clone(), job, data });
            }
        }
        Ok(Self { stats: bridge.stats(query).await?, jobs, access, explorations })
    }
}
