//! The report: one HTML file that holds the views and all their data.

mod blocks;

use std::io::Write;

use bridge_core::store::Query;
use bridge_core::{Bridge, json};

use super::cursor::Cursor;
use super::overview::Overview;
use super::{Error, page};
use blocks::{Block, Blocks};

/// The pictures, sound and video of the newest runs are included, up to so many bytes.
const MOST_MEDIA: u64 = 48 << 20;

/// Writes the runs that match as one HTML file that needs no network: findings, charts, and each
/// run's record. It holds one block of records in memory at a time.
///
/// # Errors
/// The store's, or the writer's.
pub async fn report(mut out: impl Write, bridge: &Bridge, query: &Query) -> Result<(), Error> {
    out.write_all(page::head(page::REPORT, "'none'").as_bytes())?;
    let mut file = Blocks::new(&mut out);
    file.all("findings", bridge.journal(query).await?)?;
    file.all("overview", [Overview::read(bridge, query).await?])?;

    let (mut summaries, mut records) = (Block::new("runs"), Block::new("records"));
    let mut room = MOST_MEDIA;
    let mut runs = Cursor::new(bridge, query);
    while let Some((mut summary, record)) = runs.record().await? {
        // The page reads every summary as it opens, and has the evidence from the findings.
        summary.finding = None;
        file.add(&mut summaries, None, &summary)?;
        file.add(&mut records, Some(record.handle), &record)?;
        // The last picture comes first, since there may not be room for all.
        let of_steps = record.how.steps.iter().filter_map(|step| step.deed.blob());
        let others = of_steps.filter(|blob| record.how.screenshot.as_ref() != Some(blob));
        for blob in record.how.screenshot.iter().chain(others) {
            if let Some(size) = bridge.blobs().size(&blob.key).await?.filter(|size| *size <= room) {
                room -= size;
                match bridge.blobs().read(&blob.key, 0..size).await {
                    // It was pruned just now.
                    Err(_) if bridge.blobs().size(&blob.key).await?.is_none() => {}
                    bytes => file.media(&blob.key, &bytes?)?,
                }
            }
        }
    }
    file.write(&mut summaries)?;
    file.write(&mut records)?;

    // It comes last, so that the page can tell a file that was cut short.
    let version = env!("CARGO_PKG_VERSION");
    file.all("about", [json!({ "at": bridge.now(), "version": version, "scope": scope(query) })])?;
    out.write_all(page::FOOT.as_bytes())?;
    Ok(out.flush()?)
}

/// What the runs were narrowed to, in words.
fn scope(query: &Query) -> Vec<String> {
    let job = query.job.iter().map(|job| format!("the job {job}"));
    let outcome = query.outcome.map(|outcome| format!("{outcome} runs only"));
    let labels = query.labels.iter().map(|(name, value)| format!("{name}={value}"));
    job.chain(outcome)
        .chain(labels)
        .chain(query.limit.map(|most| format!("the newest {most}")))
        .collect()
}
