//! The store on disk.

#[cfg(unix)]
mod processes;

use std::fs;
use std::path::Path;

use bridge_core::store::{History as _, Query, StoreError};
use bridge_core::{Bridge, Handle, Job, Plan, Script};
use bridge_integrations::sqlite::SqliteStore;
use bridge_testkit::{Result, conformance, fake};
use futures::future::try_join_all;
use tempfile::tempdir;

fn plan(product: &fake::Product) -> Result<Plan> {
    let script = Script::new().say("hello").say("again");
    Ok(product.project().define(Job::new("clerk", "Talk").grant(["*"]).agent(script))?)
}

/// Fills a store with finished runs, and closes it.
async fn filled(folder: &Path, runs: usize) -> Result<Vec<Handle>> {
    let (bridge, plan) = (Bridge::new(SqliteStore::open(folder)?), plan(&fake::Product::new())?);
    try_join_all((0..runs).map(|_| bridge.run(&plan))).await?;
    Ok(bridge.runs(&Query::default()).await?.iter().map(|run| run.handle).collect())
}

fn tamper(folder: &Path, sql: &str) -> Result {
    Ok(rusqlite::Connection::open(folder.join("bridge.db"))?.execute_batch(sql)?)
}

#[tokio::test]
async fn it_conforms() -> Result {
    let folder = tempdir()?;
    conformance::store(async || SqliteStore::open(&folder)).await.assert_conforms();
    Ok(())
}

#[test]
fn reading_a_store_that_is_not_there_creates_none() -> Result {
    let folder = tempdir()?;
    let missing = folder.path().join("missing");
    assert!(SqliteStore::open_existing(&missing).unwrap_err().to_string().contains("no store"));
    assert!(!missing.exists());
    Ok(())
}

#[tokio::test]
async fn a_newer_format_is_refused() -> Result {
    let folder = tempdir()?;
    filled(folder.path(), 1).await?;
    tamper(folder.path(), "PRAGMA user_version = 3")?;
    for opened in [SqliteStore::open(&folder), SqliteStore::open_existing(&folder)] {
        assert_eq!(opened.unwrap_err(), StoreError::Newer { found: 3, known: 2 });
    }
    Ok(())
}

#[test]
fn a_file_that_is_not_a_store_is_named_and_left_alone() -> Result {
    let folder = tempdir()?;
    let file = folder.path().join("bridge.db");
    fs::write(&file, "someone's notes")?;
    assert!(SqliteStore::open(&folder).unwrap_err().to_string().contains("not a Bridge store"));
    assert!(SqliteStore::open(&file).unwrap_err().to_string().contains("in the way"));
    assert_eq!(fs::read_to_string(file)?, "someone's notes");
    Ok(())
}

#[tokio::test]
async fn a_truncated_database_is_said_to_be_damaged() -> Result {
    let folder = tempdir()?;
    filled(folder.path(), 30).await?;
    let file = fs::File::options().write(true).open(folder.path().join("bridge.db"))?;
    file.set_len(file.metadata()?.len() / 2)?;
    let read = async { SqliteStore::open_existing(&folder)?.summaries(&Query::default()).await };
    assert!(read.await.unwrap_err().to_string().contains("damaged"));
    Ok(())
}

#[tokio::test]
async fn a_log_cut_anywhere_keeps_the_runs_before_the_cut() -> Result {
    let folder = tempdir()?;
    filled(folder.path(), 2).await?;
    let (bridge, plan) = (Bridge::new(SqliteStore::open(&folder)?), plan(&fake::Product::new())?);
    for _ in 0..3 {
        bridge.run(&plan).await?;
    }
    let [database, log] = ["bridge.db", "bridge.db-wal"].map(|it| fs::read(folder.path().join(it)));
    let (database, log, mut counts) = (database?, log?, Vec::new());
    for sixteenths in 0..=16 {
        let copy = tempdir()?;
        fs::write(copy.path().join("bridge.db"), &database)?;
        fs::write(copy.path().join("bridge.db-wal"), &log[..log.len() * sixteenths / 16])?;
        let bridge = Bridge::new(SqliteStore::open_existing(&copy)?);
        let runs = bridge.runs(&Query::default()).await?;
        for run in &runs {
            assert_eq!(bridge.record(run.handle).await?.outcome, run.outcome);
        }
        counts.push(runs.iter().filter(|run| run.passed()).count());
    }
    assert!(counts.is_sorted() && counts[0] == 2 && counts[16] == 5, "{counts:?}");
    Ok(())
}

#[tokio::test]
async fn one_run_and_the_latest_page_are_read_without_the_others() -> Result {
    let folder = tempdir()?;
    let runs = filled(folder.path(), 40).await?;
    tamper(
        folder.path(),
        "UPDATE runs SET summary = 'spoilt' WHERE id <= 20;
         UPDATE entries SET entry = 'spoilt' WHERE run < 40",
    )?;
    let bridge = Bridge::new(SqliteStore::open_existing(&folder)?);
    assert_eq!(bridge.runs(&Query::default().limit(20)).await?.len(), 20);
    assert_eq!(bridge.record(runs[0]).await?.how.turns, 2);
    assert!(bridge.record(runs[1]).await.unwrap_err().to_string().contains("damaged"));
    Ok(())
}

#[tokio::test]
async fn removing_runs_gives_their_space_back() -> Result {
    let folder = tempdir()?;
    let runs = filled(folder.path(), 100).await?;
    let size = || fs::metadata(folder.path().join("bridge.db")).map(|file| file.len());
    let before = size()?;
    SqliteStore::open(&folder)?.remove(&runs[1..]).await?;
    assert!(size()? < before / 2);
    Ok(())
}

#[tokio::test]
async fn a_newer_record_is_refused_by_name_and_not_as_damage() -> Result {
    let folder = tempfile::tempdir()?;
    let opening = bridge_core::record::Opening::new("p", "j", "a", bridge_core::Timestamp::now());
    bridge_core::store::RunRecorder::open(&SqliteStore::open(folder.path())?, &opening).await?;
    tamper(folder.path(), r#"UPDATE entries SET entry = '{"opened":{"format":200}}'"#)?;
    tamper(folder.path(), r#"UPDATE runs SET summary = '{"outcome":"novel"}'"#)?;
    let bridge = bridge_core::Bridge::new(SqliteStore::open(folder.path())?);
    let history = "{\"bridge_history\":1}\n{\"run\":[{\"opened\":{\"format\":200}},{\"novel\":1}]}";
    for error in [
        bridge.record(opening.handle).await.err(),
        bridge.store().summary(opening.handle).await.err(),
        bridge.runs(&Default::default()).await.err(),
        bridge.import(history.as_bytes()).await.err(),
    ] {
        assert!(matches!(error, Some(StoreError::Newer { found: 200, .. })), "{error:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_store_of_format_1_is_raised_by_its_first_write_and_not_by_reading() -> Result {
    let folder = tempfile::tempdir()?;
    drop(SqliteStore::open(folder.path())?);
    tamper(folder.path(), "PRAGMA user_version = 1")?;
    let format = || {
        let sql = rusqlite::Connection::open(folder.path().join("bridge.db"))?;
        sql.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    let bridge = bridge_core::Bridge::new(SqliteStore::open(folder.path())?);
    bridge.sweep(&[]).await?;
    assert_eq!(format()?, 1);
    bridge.store().put("notes", "key", Some(&true.into())).await?;
    assert_eq!(format()?, 2);
    Ok(())
}
