//! Trying a check on a run that is over.

use super::{Check, Evidence, Judged, Operand, Path, Sealed, Subject};
use crate::data::Step;

impl Check {
    /// Tries the check on a record's steps, as an evaluator would. Their secrets are scrubbed, so
    /// it cannot find one.
    ///
    /// # Errors
    /// If the check needs the oracle, or is not sound. That does not depend on the steps.
    pub fn try_on(&self, steps: &[Step]) -> Result<Judged, String> {
        let (
            Subject::Reply(_)
            | Subject::Result(_)
            | Subject::Called(_)
            | Subject::Screen
            | Subject::ScreenPart(_),
            Operand::Value(value),
            None,
        ) = (&self.subject, &self.operand, self.within)
        else {
            return Err("a record cannot ask the oracle; check a `reply` or a `result` against a \
                        fixed value"
                .to_owned());
        };
        self.path.as_deref().map(str::parse::<Path>).transpose()?;
        self.test(value)?;
        if self.matcher.is_vacuous(value) {
            return Err("its value is empty, so it checks nothing".to_owned());
        }
        let mut evidence = Evidence::default();
        for step in steps {
            evidence.observe(step);
        }
        Ok(Sealed { check: self.clone(), value: value.clone() }.judge(&evidence))
    }
}
