//! The caller's side of process placement.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bridge_core::{Batch, Refusal, Refusals, Summary, Value};
use serde::{Deserialize, Serialize};

use super::child::{ARGUMENT, has_entered};

/// A batch in a process of its own, which outlives its caller and its caller's terminal.
///
/// That process loads the project file again. It gets the address and the project's secrets through
/// a pipe and inherits the environment, so no secret is in its arguments or on disk.
#[derive(Debug)]
#[must_use]
pub struct Detach {
    batch: Batch,
    store: PathBuf,
    program: Option<PathBuf>,
}

/// What the child is told. It holds secrets, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub(super) struct Commission {
    pub(super) project: PathBuf,
    pub(super) address: String,
    pub(super) video: bool,
    pub(super) secrets: BTreeMap<String, String>,
    pub(super) jobs: Vec<String>,
    pub(super) settings: Value,
    pub(super) store: PathBuf,
}

/// The child's one line: the runs that it has accepted, or why it has not.
pub(super) type Receipt = Result<Vec<Summary>, String>;

impl Detach {
    /// A batch of one project's jobs, to be recorded in the SQLite store in this folder.
    pub fn new(batch: Batch, store: impl AsRef<Path>) -> Self {
        Self { batch, store: store.as_ref().to_owned(), program: None }
    }

    /// Runs it in another program that calls [`enter`](super::enter), such as `bridge`. A test
    /// suite needs this, since it has no `main` of its own.
    pub fn program(self, program: impl AsRef<Path>) -> Self {
        Self { program: Some(program.as_ref().to_owned()), ..self }
    }

    /// Starts the process, and blocks until it has opened a record for every run.
    ///
    /// # Errors
    /// If a plan was made in code and so cannot be made again from the file, or the process fails
    /// to accept the runs.
    pub fn start(self) -> Result<Vec<Summary>, Refusals> {
        let commission = self.commission()?;
        let program = match self.program {
            Some(program) => Ok(program),
            None if has_entered() => std::env::current_exe(),
            None => {
                return Err(refusal(
                    "call `process::enter` at the top of `main`, or name a program",
                ));
            }
        };
        let receipt = program.and_then(|program| hand_over(&program, &commission));
        receipt.map_err(|error| refusal(format!("its process failed: {error}")))?.map_err(refusal)
    }

    fn commission(&self) -> Result<Commission, Refusals> {
        let plans = self.batch.plans();
        let project = plans.first().ok_or_else(|| refusal("it has no jobs"))?.project();
        let unfit = plans
            .iter()
            .find(|plan| !plan.is_portable() || plan.project().file() != project.file());
        let (Some(file), None) = (project.file(), unfit) else {
            let job = unfit.unwrap_or(&plans[0]).job().name();
            return Err(refusal(format!(
                "the job `{job}` is not as one project file has it, and code cannot be sent to another process"
            )));
        };
        let secrets = project.integration().secrets().filter_map(|(name, _)| {
            Some((name.to_owned(), project.secret(name)?.expose().to_owned()))
        });
        Ok(Commission {
            project: file.to_owned(),
            address: project.address().to_owned(),
            video: project.has_video(),
            secrets: secrets.collect(),
            jobs: plans.iter().map(|plan| plan.job().name().to_owned()).collect(),
            settings: self.batch.settings(),
            store: self.store.clone(),
        })
    }
}

fn hand_over(program: &Path, commission: &Commission) -> std::io::Result<Receipt> {
    let mut command = Command::new(program);
    command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    // Someone must reap it, in a host that lives longer than the batch.
    std::thread::Builder::new().name("bridge-reaper".to_owned()).spawn(move || child.wait())?;
    let (input, output) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
    serde_json::to_writer(input, commission)?;
    let mut receipts = BufReader::new(output).lines().map_while(Result::ok);
    let receipt = receipts.find_map(|line| serde_json::from_str(&line).ok());
    receipt.ok_or_else(|| {
        std::io::Error::other("it ended without a word; does it call `process::enter`?")
    })
}

fn refusal(why: impl std::fmt::Display) -> Refusals {
    Refusal::new(format!("the batch cannot be detached: {why}")).into()
}
