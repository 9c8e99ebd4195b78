//! Options that several commands share.

use bridge_core::Outcome;
use bridge_core::store::Query;

/// Which runs to read.
#[derive(clap::Args)]
pub(crate) struct Filter {
    /// Only this job's runs
    #[arg(long)]
    job: Option<String>,
    /// Only runs with this label; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
}

impl Filter {
    pub(crate) fn narrow(&self, mut query: Query) -> Query {
        query.job.clone_from(&self.job);
        query.labels.extend(self.labels.iter().cloned());
        query
    }
}

pub(crate) fn label(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, value) = parts.ok_or("write a label as NAME=VALUE, such as version=2.1")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub(crate) fn share(text: &str) -> Result<f64, String> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let share =
        text.strip_suffix('%').map_or_else(|| number(text), |text| Some(number(text)? / 100.0));
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "write a share as 0.9 or 90%".to_owned())
}

pub(crate) fn outcome(text: &str) -> Result<Outcome, String> {
    let found = Outcome::ALL.iter().find(|outcome| text.eq_ignore_ascii_case(outcome.name()));
    found
        .copied()
        .ok_or_else(|| bridge_core::suggest(text, Outcome::ALL.iter().map(|one| one.name())))
}
