//! A suspicion of an assistant or a page, from being raised to its line in the journal.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bridge_core::record::{Diagnosis, Occurrence};

use super::visit::{Move, Place, Visit};
use super::witness;
use crate::explore::finding::told;
use crate::explore::marker::Marker;
use crate::explore::trail::{Step, StepId, Trail};
use crate::explore::trial::Context;
use crate::explore::witness::Verdict;

/// How often a cause is taken up that its witness does not confirm.
const MOST_ATTEMPTS: u32 = 3;

/// What a visit showed.
#[derive(Debug, Clone)]
pub(super) enum Sign {
    Marker(Marker, Place),
    /// An uncaught error, by words of it that do not vary.
    Error(String),
    /// A 5xx.
    Status(u16),
}

/// A visit in a witness.
#[derive(Debug, Clone)]
pub(super) struct Line {
    pub actor: usize,
    pub moves: Vec<Move>,
    pub after: StepId,
    pub sign: Option<Sign>,
}

impl Line {
    pub(super) fn new(visit: &Visit, sign: Option<Sign>) -> Self {
        Self { actor: visit.actor, moves: visit.moves.clone(), after: visit.after, sign }
    }
}

/// Something that looks like a fault, and is yet to be confirmed.
pub(super) struct Raised {
    pub kind: &'static str,
    pub title: String,
    /// Suspicions of a kind that share any of these are one finding. The first is its key.
    pub causes: Vec<String>,
    /// The visit that showed it, and those before it whose signs must show again.
    pub line: Line,
    pub earlier: Vec<Line>,
    /// The steps that it takes, and those that it may take beside them.
    pub needs: Vec<StepId>,
    pub writes: Vec<StepId>,
    /// For a leak, the look that was refused and the kind of thing.
    pub refusal: Option<StepId>,
    pub leaked: Option<String>,
    /// How each actor signs in before a first page.
    pub sign_ins: BTreeMap<usize, Vec<Move>>,
    /// Whether it may pass once the product has caught up.
    pub may_lag: bool,
    /// Why even a witness would not make it a defect.
    pub doubt: Option<&'static str>,
}

impl Raised {
    pub(super) fn new(
        kind: &'static str,
        title: String,
        visit: &Visit,
        sign: Sign,
        writes: Vec<StepId>,
    ) -> Self {
        let is_away = matches!(sign, Sign::Status(502..=504));
        Self {
            kind,
            title,
            causes: Vec::new(),
            line: Line::new(visit, Some(sign)),
            earlier: Vec::new(),
            needs: Vec::new(),
            writes,
            refusal: None,
            leaked: None,
            sign_ins: BTreeMap::new(),
            may_lag: false,
            doubt: is_away.then_some("that status says that something behind the product is away"),
        }
    }

    pub(super) fn caused_by(self, causes: impl IntoIterator<Item = String>) -> Self {
        let causes = causes.into_iter().map(|cause| format!("{} {cause}", self.kind)).collect();
        Self { causes, ..self }
    }
}

#[derive(Default)]
struct Tally {
    attempts: u32,
    /// Whether its witness is being played, or has confirmed it.
    is_taken: bool,
}

/// What has become of each cause.
#[derive(Clone, Default)]
pub(super) struct Causes(Arc<Mutex<BTreeMap<String, Tally>>>);

impl Causes {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Tally>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_closed(&self, cause: &str) -> bool {
        self.lock().get(cause).is_some_and(|one| one.is_taken || one.attempts >= MOST_ATTEMPTS)
    }

    /// Takes a suspicion up, unless one of its causes is closed.
    pub(super) fn open(&self, raised: Raised, trail: &Trail) -> Option<Case> {
        if raised.causes.iter().any(|cause| self.is_closed(cause)) {
            return None;
        }
        for cause in &raised.causes {
            let mut all = self.lock();
            let tally = all.entry(cause.clone()).or_default();
            *tally = Tally { attempts: tally.attempts + 1, is_taken: true };
        }
        Some(Case { raised, trail: trail.clone(), causes: self.clone() })
    }
}

/// A suspicion, and the trail of the trial that raised it.
pub(crate) struct Case {
    raised: Raised,
    trail: Trail,
    causes: Causes,
}

impl Case {
    /// Plays its witness and reports its finding. `true` if that is a defect.
    pub(crate) async fn report(&self, context: Context<'_>, lag: Duration) -> bool {
        let played = witness::play(context, &self.raised, &self.trail, lag).await;
        let is_defect = matches!(played, Some((Verdict::Defect(_), _)));
        for cause in &self.raised.causes {
            self.causes.lock().entry(cause.clone()).or_default().is_taken = is_defect;
        }
        if let Some((verdict, steps)) = played {
            context.staff.team.report(self.finding(context, &steps, &verdict));
        }
        is_defect
    }

    /// What leaked to whom.
    pub(crate) fn leaked(self) -> Option<(String, usize)> {
        Some((self.raised.leaked?, self.raised.line.actor))
    }

    fn finding(&self, context: Context<'_>, steps: &[Step], verdict: &Verdict) -> Occurrence {
        let (raised, actors) = (&self.raised, context.staff.actors());
        let diagnosis = match verdict {
            Verdict::Defect(_) => Diagnosis::Defect,
            Verdict::Unverified(_) => Diagnosis::Unverified,
        };
        let key = raised.causes.first().unwrap_or(&raised.title);
        let mut finding =
            Occurrence::new(&[context.staff.team.project(), key], diagnosis, &raised.title);
        finding.kind = Some(raised.kind.to_owned());
        finding.tool = raised.line.moves.last().map(|last| last.tool.to_owned());
        let calls = || steps.iter().filter_map(|step| self.trail.get(step.id));
        finding.curl =
            calls().filter_map(|old| Some(old.answer.request.as_ref()?.curl(&old.actor))).collect();
        let visit = |line: &Line| {
            let filled = |one: &Move| {
                Some(Move { args: self.trail.fill(&one.args, actors)?, ..*one }.told())
            };
            let moves: Vec<_> = line.moves.iter().filter_map(filled).collect();
            let seen = match &line.sign {
                Some(Sign::Marker(marker, _)) => {
                    let text = self.trail.fill(&marker.template().into(), actors);
                    format!(": is shown {}", text.unwrap_or_default())
                }
                Some(Sign::Error(words)) => format!(": uncaught {words}"),
                Some(Sign::Status(status)) => format!(": {status}"),
                None => String::new(),
            };
            (line.after, format!("{} {}{seen}", actors[line.actor].name, moves.join(" and ")))
        };
        let visits = raised.earlier.iter().chain([&raised.line]).map(visit);
        let mut all: Vec<_> = calls().map(|old| (old.id(), told(old))).chain(visits).collect();
        all.sort_by_key(|(after, _)| *after);
        finding.evidence =
            all.iter().zip(1..).map(|((_, told), number)| format!("{number}. {told}")).collect();
        finding.evidence.push(match verdict {
            Verdict::Unverified(why) => format!("Not a defect as yet: {why}."),
            Verdict::Defect(witness) => {
                finding.witness = Some(witness.handle);
                finding.got.clone_from(&witness.reason);
                format!("It happened again with new things, in the scenario {}.", witness.handle)
            }
        });
        finding
    }
}
