//! What a suite found.

use std::fmt;

use bridge_core::{Fault, printable};
use serde::Serialize;

/// What a suite found, rule by rule. It holds no secret, and its `Display` is safe for a terminal.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[must_use = "a report does not fail a test by itself; call `assert_conforms`"]
pub struct Report {
    /// The rules, in the order in which they were tried.
    pub rules: Vec<Rule>,
}

/// One rule of a contract, and what became of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// The capability, or the part of a store.
    pub part: &'static str,
    /// What must hold.
    pub rule: String,
    /// Whether it does.
    #[serde(flatten)]
    pub status: Status,
}

/// What became of a rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "status", content = "detail", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It holds.
    Held,
    /// It does not: what is wrong.
    Broken(String),
    /// It was not tried: why not.
    Skipped(String),
}

impl Report {
    /// Whether no rule is broken and at least one held.
    pub fn conforms(&self) -> bool {
        self.broken().next().is_none() && self.rules.iter().any(|one| one.status == Status::Held)
    }

    /// The rules that are broken.
    pub fn broken(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|one| matches!(one.status, Status::Broken(_)))
    }

    /// The rules that were not tried.
    pub fn skipped(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|one| matches!(one.status, Status::Skipped(_)))
    }

    /// Panics with the whole report unless it [conforms](Self::conforms).
    #[track_caller]
    pub fn assert_conforms(&self) {
        assert!(self.conforms(), "it does not conform\n\n{self}");
    }

    pub(super) fn part(&mut self, name: &'static str) -> Part<'_> {
        Part { report: self, name }
    }
}

/// Adds to one part of a report.
pub(super) struct Part<'a> {
    report: &'a mut Report,
    name: &'static str,
}

impl Part<'_> {
    /// Notes whether a rule held, and passes on what trying it gave.
    pub(super) fn note<T>(&mut self, rule: &str, tried: Result<T, Fault>) -> Option<T> {
        let broken = |fault: &Fault| Status::Broken(fault.to_string());
        self.add(rule, tried.as_ref().map_or_else(broken, |_| Status::Held));
        tried.ok()
    }

    pub(super) fn skip(&mut self, rule: &str, why: impl Into<String>) {
        self.add(rule, Status::Skipped(why.into()));
    }

    fn add(&mut self, rule: &str, status: Status) {
        self.report.rules.push(Rule { part: self.name, rule: rule.to_owned(), status });
    }
}

pub(super) fn ensure(holds: bool, otherwise: impl Into<String>) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::product(otherwise)) }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { part, rule, status } = self;
        let line = match status {
            Status::Held => format!("ok       {part}: {rule}"),
            Status::Broken(wrong) => format!("BROKEN   {part}: {wrong} (the rule: {rule})"),
            Status::Skipped(why) => format!("skipped  {part}: {rule} ({why})"),
        };
        f.write_str(&printable(&line).replace('\n', " "))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rules.iter().try_for_each(|rule| writeln!(f, "{rule}"))?;
        let (broken, skipped) = (self.broken().count(), self.skipped().count());
        let held = self.rules.len() - broken - skipped;
        write!(f, "{held} held, {broken} broken, {skipped} skipped")
    }
}
