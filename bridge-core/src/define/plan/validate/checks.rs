//! What can be wrong with a job's checks.

use super::Validator;
use crate::base::{SAY, excerpt, suggest};
use crate::data::{Check, Matcher, ONE_SUBJECT, Operand, Path, Question, Subject};
use crate::define::{Filler, Grant};
use crate::ports::CallReporting;

impl Validator<'_> {
    pub(super) fn checks(&mut self, grant: &Grant) {
        let job = self.job;
        for (index, check) in job.given.iter().enumerate() {
            let at = ["given", &index.to_string()];
            if matches!(check.subject, Subject::Oracle(_)) {
                self.check(&at, check, grant);
            } else {
                self.refuse(
                    &at,
                    "a `given` is asked before the episode, so its subject is `oracle`",
                );
            }
        }
        for (index, check) in job.expectations().enumerate() {
            let (key, index) = match index.checked_sub(job.expect.len()) {
                Some(index) => ("must_not_see", index),
                None => ("expect", index),
            };
            let at = [key, &index.to_string()];
            if check.subject == Subject::Step {
                self.refuse(
                    &at,
                    format!("{ONE_SUBJECT}; only on a script's step may it have none"),
                );
            }
            self.check(&at, &check, grant);
        }
    }

    pub(super) fn check(&mut self, at: &[&str], check: &Check, grant: &Grant) {
        // What still has a placeholder is checked when the run has filled it in.
        let filler = Filler::new(self.job, None, None);
        _ = filler.check(check.clone());
        let whole = filler.missing().is_empty();
        check.questions().for_each(|question| self.question(at, question, whole));
        let needs = match &check.subject {
            Subject::Reply(_) | Subject::Called(_) | Subject::Timing(_) => Some(SAY),
            Subject::Result(tool) => Some(tool.as_str()),
            _ => None,
        };
        if let Some(name) = needs.filter(|name| !self.asks_for(grant, name)) {
            self.refuse(at, format!("it reads {}, but `{name}` is not granted", check.subject));
        }
        if matches!(check.subject, Subject::Called(_)) && self.never_reports_calls() {
            let advice = "ask an `oracle` what the tool did";
            self.refuse(at, format!("the conversation's protocol does not report calls; {advice}"));
        }
        if check.subject == Subject::Screen && !self.device_plan.has_screen() {
            self.refuse(at, "it reads the screen, so it needs a `device_uri` that has one");
        }
        if let Subject::ScreenPart(part) = check.subject
            && !self.device_plan.reports(part)
        {
            self.refuse(at, format!("the job's device does not report {part}"));
        }
        if matches!(check.subject, Subject::Timing(_))
            && !matches!(check.matcher, Matcher::AtMost | Matcher::AtLeast)
        {
            self.refuse(at, "a `timing` goes with `at_most` or `at_least`, in milliseconds");
        }
        let reads_result = matches!(check.subject, Subject::Result(_) | Subject::Step);
        if check.matcher == Matcher::Status && (!reads_result || check.path.is_some()) {
            self.refuse(at, "`status` goes with the result of a call, and takes no `path`");
        }
        if check.within.is_some() && !matches!(check.subject, Subject::Oracle(_)) {
            self.refuse(at, "`within` asks the oracle again, so it goes with the subject `oracle`");
        }
        if let (Some(Err(problem)), true) = (check.path.as_deref().map(str::parse::<Path>), whole) {
            self.refuse(at, problem);
        }
        if let (Operand::Value(value), true) = (&check.operand, whole) {
            if let Err(problem) = check.test(value) {
                self.refuse(at, problem);
            } else if check.matcher.is_vacuous(value) {
                self.refuse(at, "its value is empty, so it checks nothing");
            }
        }
    }

    /// What a device's conversation reports is known only in the run.
    fn never_reports_calls(&self) -> bool {
        let integration = self.project.integration();
        let names = integration.specialists().map(|(name, _)| Some(name)).chain([None]);
        let mut conversations = names.filter_map(|name| integration.conversation(name));
        self.device_plan.conversation().is_none()
            && conversations.all(|one| one.call_reporting() == CallReporting::Never)
    }

    pub(super) fn question(&mut self, at: &[&str], question: &Question, whole: bool) {
        let integration = self.project.integration();
        let Some(oracle) = integration.oracle() else {
            let name = integration.name();
            return self.refuse(
                at,
                format!("it needs an oracle, which the integration `{name}` does not have"),
            );
        };
        let (questions, name) = (oracle.questions(), &question.oracle);
        let problem = match questions.iter().find(|known| known.name == *name) {
            Some(known) => known.check(&question.args).err().filter(|_| whole),
            None => {
                let hint = suggest(name, questions.iter().map(|known| &known.name));
                Some(format!("the oracle has no question `{}`; {hint}", excerpt(name)))
            }
        };
        let path = question.path.as_deref().filter(|_| whole).and_then(|p| p.parse::<Path>().err());
        problem.into_iter().chain(path).for_each(|problem| self.refuse(at, problem));
    }
}
