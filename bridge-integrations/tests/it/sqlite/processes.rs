//! The store under real processes: several at once, killed, out of room, and without the right to
//! write. Each is this test binary again, running [`child`].

use std::fs::{self, Permissions};
use std::io::{BufRead as _, BufReader};
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use bridge_core::store::Query;
use bridge_core::{Bridge, Outcome};
use bridge_integrations::sqlite::SqliteStore;
use bridge_testkit::{Call, Result, fake};
use tempfile::tempdir;

use super::{filled, plan};

const NOBODY: u32 = 65534;

#[tokio::test]
#[ignore = "the other tests run it as a child process"]
async fn child() -> Result {
    let (Ok(part), Ok(folder)) = (std::env::var("STORE_PART"), std::env::var("STORE_FOLDER"))
    else {
        return Ok(());
    };
    let product = fake::Product::new();
    let plan = plan(&product)?;
    if part == "read" {
        let bridge = Bridge::new(SqliteStore::open_existing(&folder)?);
        println!("\n> {}", bridge.runs(&Query::default()).await?.len());
        println!("> {}", bridge.run(&plan).await.unwrap_err());
        println!("> {}", SqliteStore::open(&folder).unwrap_err());
        return Ok(());
    }
    let bridge = Bridge::new(SqliteStore::open(&folder)?);
    if part == "hold" {
        product.hang(Call::Receive);
        let running = bridge.start(&plan).await?;
        product.wait_for(Call::Receive).await;
        println!("\n> {}", running.handle());
        running.await;
    }
    for _ in 0..part.parse()? {
        let problem = match bridge.run(&plan).await {
            Ok(run) if run.passed() => {
                println!("\n> {}", run.handle);
                continue;
            }
            Ok(run) => run.reason.unwrap_or_default(),
            Err(error) => error.to_string(),
        };
        println!("\n> {} live; {problem}", product.live_credentials().len());
        break;
    }
    Ok(())
}

/// A child that does not outlive its test.
struct Process(Child);

impl Process {
    fn start(command: &mut Command, part: &str, folder: &Path) -> Result<Self> {
        command.args(["--exact", "sqlite::processes::child", "--ignored", "--nocapture"]);
        command.env("STORE_PART", part).env("STORE_FOLDER", folder);
        Ok(Self(command.stdout(Stdio::piped()).spawn()?))
    }

    fn plain(part: &str, folder: &Path) -> Result<Self> {
        Self::start(&mut Command::new(std::env::current_exe()?), part, folder)
    }

    fn said(&mut self) -> impl Iterator<Item = String> {
        let lines = self.0.stdout.iter_mut().flat_map(|out| BufReader::new(out).lines());
        lines.filter_map(|line| Some(line.ok()?.strip_prefix("> ")?.to_owned()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

async fn assert_kept(folder: &Path, acknowledged: &[String]) -> Result {
    let bridge = Bridge::new(SqliteStore::open(folder)?);
    bridge.sweep(&[fake::Product::new().project()]).await?;
    for run in acknowledged {
        assert_eq!(bridge.record(run.parse()?).await?.outcome, Some(Outcome::Completed));
    }
    assert!(bridge.runs(&Query::default()).await?.iter().all(|run| run.outcome.is_some()));
    assert_eq!(bridge.leases().await?, []);
    Ok(())
}

#[tokio::test]
async fn several_processes_create_and_write_one_store_at_once() -> Result {
    let folder = tempdir()?;
    let writers = (0..4).map(|_| Process::plain("15", folder.path()));
    let mut writers = writers.collect::<Result<Vec<_>>>()?;
    let acknowledged: Vec<_> = writers.iter_mut().flat_map(Process::said).collect();
    assert_eq!(acknowledged.len(), 60, "{acknowledged:?}");
    assert_kept(folder.path(), &acknowledged).await
}

#[tokio::test]
async fn a_run_is_spared_while_its_process_lives_and_swept_once_it_is_killed() -> Result {
    let folder = tempdir()?;
    let mut holder = Process::plain("hold", folder.path())?;
    let run = holder.said().next().unwrap().parse()?;
    let (bridge, product) = (Bridge::new(SqliteStore::open(&folder)?), fake::Product::new());
    assert_eq!(bridge.sweep(&[product.project()]).await?.closed, []);
    assert_eq!(product.count(Call::Revoke), 0);
    drop(holder);
    assert_eq!(bridge.sweep(&[product.project()]).await?.closed, [run]);
    assert_eq!(product.count(Call::Revoke), 1);
    Ok(())
}

#[tokio::test]
async fn killing_a_writer_loses_no_acknowledged_run() -> Result {
    let (folder, mut acknowledged) = (tempdir()?, Vec::new());
    for runs in 1..=8 {
        acknowledged.extend(Process::plain("100000", folder.path())?.said().take(runs));
    }
    assert_eq!(acknowledged.len(), 36);
    assert_kept(folder.path(), &acknowledged).await
}

#[tokio::test]
async fn running_out_of_room_is_a_clear_error_and_the_credential_still_goes_back() -> Result {
    for blocks in (400..640).step_by(24) {
        let folder = tempdir()?;
        let mut limited = Command::new("sh");
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\"");
        limited.args(["-c", &script, "sh"]).arg(std::env::current_exe()?);
        let mut said: Vec<_> =
            Process::start(&mut limited, "1000", folder.path())?.said().collect();
        let last = said.pop().unwrap();
        assert!(last.starts_with("0 live") && last.contains("full"), "{last}");
        assert!(!said.is_empty());
        assert_kept(folder.path(), &said).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_read_only_store_is_read_and_refuses_runs() -> Result {
    for killed in [false, true] {
        let home = tempdir()?;
        let folder = home.path().join("store");
        filled(&folder, 2).await?;
        if killed {
            // It leaves a log that the reader cannot fold into the database.
            Process::plain("hold", &folder)?.said().next();
        }
        let allow = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode));
        let allow_all = |mode| -> Result {
            fs::read_dir(&folder)?.try_for_each(|file| allow(&file?.path(), mode))?;
            Ok(allow(&folder, mode)?)
        };
        allow_all(0o555)?;
        allow(home.path(), 0o755)?;
        let mut reader = Command::new(std::env::current_exe()?);
        // Permissions do not bind root, and another user may not reach the build folder.
        if fs::metadata(&folder)?.uid() == 0 {
            let copy = home.path().join("reader");
            assert!(
                Command::new("cp").arg(std::env::current_exe()?).arg(&copy).status()?.success()
            );
            reader = Command::new(copy);
            reader.uid(NOBODY).gid(NOBODY);
        }
        let said: Vec<_> = Process::start(&mut reader, "read", &folder)?.said().collect();
        allow_all(0o700)?;
        assert_eq!(said.len(), 3, "{said:?}");
        assert_eq!(said[0], if killed { "3" } else { "2" });
        assert!(said[1..].iter().all(|error| error.contains("read-only")), "{said:?}");
    }
    Ok(())
}
