//! What can be wrong with what a job has filled in.

use std::sync::Arc;

use super::Validator;
use crate::base::{PUBLISH, SAY, suggest};
use crate::data::{Action, Record};
use crate::define::{Actor, Filler, Gate, Grant, Missing, Row, Source};

impl Validator<'_> {
    /// Checks the script, and that every placeholder will have a value, for each row.
    pub(super) fn placeholders(&mut self, script: &[Action], grant: &Grant) {
        let job = self.job;
        let rows: Vec<Option<&Row>> = match job.data.as_ref().map(|data| &data.source) {
            Some(Source::Rows(rows)) => rows.iter().map(Some).collect(),
            Some(Source::Oracle(question)) => {
                self.question(&["data"], question, true);
                vec![None]
            }
            None => vec![None],
        };
        if rows.is_empty() || job.data.as_ref().is_some_and(|data| data.sample == Some(0)) {
            self.refuse(&["data"], "it has no rows");
        }
        let (gate, before) = (
            Gate::new(
                Arc::new(grant.clone()),
                self.project,
                &Actor::new().keeping_notes(),
                self.device_plan,
            ),
            self.refusals.len(),
        );
        for (number, row) in (1..).zip(rows) {
            let which = row.map(|_| format!(" (row {number})")).unwrap_or_default();
            let filler = Filler::new(job, row, None);
            filler.job(job);
            let mut missing = filler.missing();
            for (index, action) in script.iter().enumerate() {
                let filler = Filler::new(job, row, None);
                let (action, lacks) = (filler.action(action, grant), filler.missing());
                let name = action.needs().unwrap_or_default().to_owned();
                let reported = !grant.has(&name) && self.asks_for(grant, &name);
                let unknowable = (self.open
                    && ![SAY, PUBLISH].contains(&name.as_str())
                    && !crate::data::is_command(&name))
                    || !lacks.is_empty();
                if let Err(why) = gate.admit(action)
                    && !reported
                    && !(unknowable && self.asks_for(grant, &name))
                {
                    self.refuse(&["script", &index.to_string()], format!("{}{which}", why.reason));
                }
                missing.extend(lacks);
            }
            missing.iter().for_each(|one| self.missing(one, row.map(|_| number)));
            // One faulty row tells the story; a thousand more would bury it.
            if self.refusals.len() > before {
                break;
            }
        }
    }

    fn missing(&mut self, missing: &Missing, row: Option<usize>) {
        let Missing { source, name, problem } = missing;
        let first = name.split('.').next().unwrap_or_default();
        match (source.as_str(), row) {
            ("row", Some(row)) => {
                self.refuse(
                    &["data"],
                    format!("row {row} has no usable column `{name}`; {problem}"),
                );
            }
            ("row", None) if self.job.data.is_none() => {
                self.refuse(&[], format!("`{{{{row.{name}}}}}` needs the job to have `data`"));
            }
            ("after", _) if self.job.after.is_none() => {
                self.refuse(&[], format!("`{{{{after.{name}}}}}` needs the job to have `after`"));
            }
            ("after", _) if !Record::OUTPUTS.contains(&first) => {
                let hint = suggest(first, Record::OUTPUTS);
                self.refuse(&["after"], format!("a job has no output `{first}`; {hint}"));
            }
            _ => {}
        }
    }
}
