//! Ways to spend a trial. Each does what some rule needs to see.

mod deletion;
mod edits;
mod fields;
mod figures;
mod intrusion;
mod mistakes;
mod paging;
mod privacy;
mod reads;
mod roads;
mod sharing;
mod surfaces;
mod tour;
mod unlisted;

use std::cmp::Reverse;

pub(super) use self::surfaces::{Case, Surfaces, root_page};
use super::api::KindId;
use super::trial::Trial;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Routine {
    Tour,
    Privacy,
    Edits,
    Mistakes,
    Paging,
}

impl Routine {
    pub(super) const ALL: [Self; 5] =
        [Self::Tour, Self::Privacy, Self::Edits, Self::Mistakes, Self::Paging];

    /// Its share of the requests, given the fewest tours that an unreached operation has had.
    pub(super) fn weight(self, tours: u32) -> u64 {
        match self {
            Self::Tour if tours < 2 => 30,
            Self::Tour => 3,
            Self::Privacy => 14,
            Self::Mistakes => 13,
            Self::Edits => 8,
            Self::Paging => 3,
        }
    }

    pub(super) async fn run(self, trial: &mut Trial<'_>) {
        trial.read_profiles().await;
        match self {
            Self::Tour => tour::run(trial).await,
            Self::Privacy => privacy::run(trial).await,
            Self::Edits => edits::run(trial).await,
            Self::Mistakes => mistakes::run(trial).await,
            Self::Paging => paging::run(trial).await,
        };
    }
}

/// The kind that a routine has worked on least, among those that fit and can be made, and an actor
/// who can make it. A short exploration reaches only the first few, so those that most operations
/// are about come first.
fn next_kind(
    trial: &mut Trial<'_>,
    routine: &str,
    fits: impl Fn(&Trial<'_>, KindId) -> bool,
) -> Option<(KindId, usize)> {
    let (api, actors) = (trial.api, trial.staff.actors());
    let create = |kind: KindId| &api.operations[api.kinds[kind].create];
    let mut kinds: Vec<_> = (0..api.kinds.len())
        .filter(|kind| trial.state.knowledge.works(create(*kind).name()) && fits(trial, *kind))
        .collect();
    trial.state.random.shuffle(&mut kinds);
    let knowledge = &mut trial.state.knowledge;
    let kind = kinds.into_iter().min_by_key(|kind| {
        let tried = knowledge.tried(&[routine, create(*kind).name()]);
        (tried, create(*kind).slots.len(), Reverse(api.operations_on(*kind).checked_ilog2()))
    })?;
    knowledge.count(&[routine, create(kind).name()]);
    let makers: Vec<_> = (0..actors.len())
        .filter(|actor| {
            trial.may(*actor, api.kinds[kind].create)
                && !trial.state.knowledge.forbids(create(kind).name(), &actors[*actor].name)
        })
        .collect();
    Some((kind, trial.state.random.choice(makers)?))
}
