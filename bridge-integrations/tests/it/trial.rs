//! Projects written as text, and run in memory.

#![allow(dead_code, reason = "each feature's tests use a part")]

use std::path::Path;

use bridge_core::file::Section;
use bridge_core::{Bridge, Outcome, Project, Record, Refusals};
use tempfile::TempDir;

/// A folder for a project and the files that it names.
pub(crate) struct Trial(TempDir);

impl Trial {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().expect("a folder"))
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn with(self, name: &str, text: &str) -> Self {
        std::fs::write(self.folder().join(name), text).expect("a file");
        self
    }

    pub(crate) fn read(&self, text: &str) -> Result<Project, Refusals> {
        let file =
            Section::parse(self.folder().join("bridge.toml"), format!("name = 'p'\n{text}"))?;
        Project::read(&file, &bridge_integrations::registry())
    }

    pub(crate) fn project(&self, text: &str) -> Project {
        self.read(text).unwrap_or_else(|refusals| panic!("{refusals}"))
    }

    /// Runs the job `j`, and checks that it leaves no lease.
    pub(crate) async fn run(&self, text: &str) -> Record {
        let plan = self.project(text).plan("j").unwrap_or_else(|refusals| panic!("{refusals}"));
        let bridge = Bridge::in_memory();
        let run = bridge.run(&plan).await.expect("a run");
        assert_eq!(bridge.leases().await.expect("the ledger"), []);
        bridge.record(run.handle).await.expect("its record")
    }
}

#[track_caller]
pub(crate) fn assert_ends(record: &Record, outcome: Outcome, reason: &str) {
    assert_eq!(record.outcome, Some(outcome), "{record}");
    assert_has(record.reason.as_deref().unwrap_or_default(), &[reason]);
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}
