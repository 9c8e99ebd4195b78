//! What an exploration shows of its work.

use std::collections::BTreeMap;
use std::time::Duration;

use bridge_core::Handle;
use serde::{Deserialize, Serialize};

/// What a project's latest exploration reached. Its findings are in the journal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Report {
    /// The project's name.
    pub project: String,
    /// The handle of the exploration's run.
    pub run: Option<Handle>,
    /// How many calls the staff made.
    pub requests: u64,
    /// The names of the actors.
    pub actors: Vec<String>,
    /// Every tool that one of them may call.
    pub operations: Vec<Reach>,
    /// Who could see which kind of a colleague's things.
    pub access: Vec<Access>,
    /// How many things of each kind the product gave no way to delete.
    pub left: BTreeMap<String, u64>,
}

/// Who reached one tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reach {
    /// The tool's name.
    pub tool: String,
    /// The actors who had a call accepted.
    pub reached: Vec<String>,
    /// Why nobody did.
    pub why: Option<String>,
    /// How its answer differs from its description.
    pub note: Option<String>,
}

/// Who could see one kind of thing, made by a colleague as privately as the product allows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Access {
    /// The kind of thing, such as `note`.
    pub item: String,
    /// By the name of each actor who looked.
    pub actors: BTreeMap<String, Sight>,
}

/// What came of looking at a colleague's thing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Sight {
    /// It was refused.
    Hidden,
    /// It was shown.
    Seen,
    /// It was refused, and shown by another road.
    Leaked,
}

/// How far an exploration has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The time since it began.
    pub elapsed: Duration,
    /// The calls so far.
    pub requests: u64,
    /// The tools that have accepted a call.
    pub reached: usize,
    /// The tools that the staff may call.
    pub operations: usize,
    /// The defects that are confirmed.
    pub defects: usize,
}
