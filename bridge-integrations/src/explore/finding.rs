//! A suspicion as a line of the journal.

use bridge_core::excerpt;
use bridge_core::record::{Diagnosis, Occurrence};

use super::rules::Suspicion;
use super::trail::{Ending, Exchange, Step, Trail};
use super::trial::Context;
use super::witness::Verdict;

/// `steps` are those of the repeat, if there was one.
pub(super) fn occurrence(
    context: Context<'_>,
    key: &str,
    suspicion: &Suspicion,
    trail: &Trail,
    steps: Option<&[Step]>,
    verdict: &Verdict,
) -> Occurrence {
    let diagnosis = match verdict {
        Verdict::Defect(_) => Diagnosis::Defect,
        Verdict::Unverified(_) => Diagnosis::Unverified,
    };
    let mut finding =
        Occurrence::new(&[context.staff.team.project(), key], diagnosis, &suspicion.title);
    (finding.kind, finding.tool) = (Some(suspicion.kind.clone()), Some(suspicion.tool.clone()));
    let is_shown = |old: &&Exchange| match steps {
        Some(steps) => steps.iter().any(|step| step.id == old.id()),
        None => suspicion.needs.contains(&old.id()),
    };
    let shown: Vec<_> = trail.exchanges.iter().filter(is_shown).collect();
    finding.evidence =
        shown.iter().zip(1..).map(|(old, number)| format!("{number}. {}", told(old))).collect();
    finding.curl = shown
        .iter()
        .filter_map(|old| Some(old.answer.request.as_ref()?.curl(&old.actor)))
        .collect();
    match verdict {
        Verdict::Unverified(why) => finding.evidence.push(format!("Not a defect as yet: {why}.")),
        Verdict::Defect(witness) => {
            finding.witness = Some(witness.handle);
            finding.got.clone_from(&witness.reason);
            finding.evidence.push(format!(
                "It happened again with new things, and in the scenario {}.",
                witness.handle
            ));
        }
    }
    finding
}

pub(super) fn told(exchange: &Exchange) -> String {
    let ending = match (exchange.status(), exchange.answer.ending) {
        (Some(status), _) => status.to_string(),
        (_, Ending::Accepted) => "accepted".to_owned(),
        (_, Ending::Refused) => "refused".to_owned(),
        (_, Ending::Dropped) => "the connection is dropped".to_owned(),
        (_, Ending::Hung) => "no answer".to_owned(),
        (_, Ending::Failed | Ending::Unknown) => "a failure".to_owned(),
    };
    let when = if exchange.step.together { "At the same moment, " } else { "" };
    format!(
        "{when}{} calls `{}` with {}: {ending}",
        exchange.actor,
        exchange.tool,
        excerpt(&exchange.args.to_string())
    )
}
