//! What can be wrong with what a job has filled in.

use super::Validator;
use super::script::locate;
use crate::base::suggest;
use crate::data::{Record, ScriptStep};
use crate::define::{Data, Filler, Gate, Grant, Missing, Row, Source};

impl Validator<'_> {
    /// Checks for each row that the script passes the gate, and that every placeholder will have a value.
    pub(super) fn placeholders(&mut self, script: &[ScriptStep], grant: &Grant) {
        let job = self.job;
        let data = job.data.as_ref();
        if let Some(Source::Oracle(question)) = data.map(|data| &data.source) {
            self.question(&["data"], question, true);
        }
        let rows = match data.map(Data::known_rows).transpose() {
            Ok(rows) => rows.flatten(),
            Err(problem) => return self.refuse(&["data"], problem),
        };
        let is_empty = rows.as_ref().is_some_and(|rows| rows.len() == 0);
        if is_empty || data.is_some_and(|data| data.sample == Some(0)) {
            self.refuse(&["data"], "it has no rows");
        }
        let (gate, before) = (self.gate(grant), self.refusals.len());
        let Some(rows) = rows else { return self.fill_row(script, &gate, None) };
        for (number, row) in (1..).zip(rows.iter()) {
            self.fill_row(script, &gate, Some((number, &row)));
            // One faulty row tells the story; a thousand more would bury it.
            if self.refusals.len() > before {
                break;
            }
        }
    }

    fn fill_row(&mut self, script: &[ScriptStep], gate: &Gate, row: Option<(usize, &Row)>) {
        let (job, number) = (self.job, row.map(|(number, _)| number));
        let lacking = |fill: &dyn Fn(&Filler<'_>)| {
            let filler = Filler::new(job, row.map(|(_, row)| row), None);
            fill(&filler);
            filler.unresolved()
        };
        let checks = |checks: &mut dyn Iterator<Item = _>| {
            let checks: Vec<_> = checks.collect();
            lacking(&|filler| checks.iter().cloned().for_each(|check| drop(filler.check(check))))
        };
        let mut saved: Vec<&str> = Vec::new();
        self.missing(&["errand"], lacking(&|filler| drop(filler.job(job))), number, &saved);
        self.missing(&["given"], checks(&mut job.given.iter().cloned()), number, &saved);
        for parts in locate(script) {
            let before = saved.clone();
            for located in &parts {
                let (step, [action, undo]) = (located.step, self.admit(located, gate, row));
                let paths =
                    lacking(&|filler| step.save.values().for_each(|path| drop(filler.path(path))));
                self.missing(&located.key(&[]), action, number, &before);
                self.missing(&located.key(&["save"]), paths, number, &before);
                self.missing(
                    &located.key(&["expect"]),
                    checks(&mut step.expect.iter().cloned()),
                    number,
                    &before,
                );
                let own = step.save.keys().map(String::as_str);
                let known: Vec<&str> = before.iter().copied().chain(own.clone()).collect();
                self.missing(&located.key(&["undo"]), undo, number, &known);
                saved.extend(own);
            }
        }
        self.missing(&["expect"], checks(&mut job.expectations()), number, &saved);
    }

    /// `saved` are the names that have been saved by then.
    fn missing(&mut self, at: &[&str], all: Vec<Missing>, row: Option<usize>, saved: &[&str]) {
        let job = self.job;
        // The job's own plan has checked the whole script.
        for missing in all.iter().filter(|_| !job.is_part) {
            let Missing { source, name, problem } = missing;
            let (first, field) = name.split_once('.').unwrap_or((name, ""));
            let actors = || job.actors.iter().chain(job.with.keys());
            let (at, problem) = match (source.as_str(), row) {
                ("row", Some(row)) => {
                    (&["data"][..], format!("row {row} has no usable column `{name}`; {problem}"))
                }
                ("row", None) if job.data.is_none() => {
                    (&[][..], format!("`{missing}` needs the job to have `data`"))
                }
                ("after", _) if job.after.is_none() => {
                    (&[][..], format!("`{missing}` needs the job to have `after`"))
                }
                ("after", _) if !Record::OUTPUTS.contains(&first) => (
                    &["after"][..],
                    format!("a job has no output `{first}`; {}", suggest(first, Record::OUTPUTS)),
                ),
                ("saved", _) if !saved.iter().any(|one| [name.as_str(), first].contains(one)) => {
                    (at, format!("no earlier step saves `{first}`; {}", suggest(first, saved)))
                }
                ("run", _) if name != "handle" => {
                    (at, format!("a run has no `{name}`; it has `handle`"))
                }
                ("actors", _) if !actors().any(|actor| actor == first) => (
                    at,
                    format!(
                        "the actor `{first}` is not in the job's `with`; {}",
                        suggest(first, actors())
                    ),
                ),
                ("actors", _) if !["login", "id"].contains(&field) => (
                    at,
                    format!("write `{{{{actors.{first}.login}}}}` or `{{{{actors.{first}.id}}}}`"),
                ),
                _ if missing.is_filled_later() => {
                    self.binds_values |= !["row", "after"].contains(&source.as_str());
                    continue;
                }
                _ => {
                    let hint = suggest(source, Missing::SOURCES);
                    self.warnings.push(job.refuse(
                        at,
                        format!("`{missing}` is no placeholder, and is sent as it stands; {hint}"),
                    ));
                    continue;
                }
            };
            self.refuse(at, problem);
        }
    }
}
