//! The suite for a store.

mod documents;
mod ledger;
mod records;

use std::fmt::Debug;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use bridge_core::record::{Closing, Deed, Entry, Opening, Step};
use bridge_core::store::{Store, StoreError};
use bridge_core::{Fault, Handle, Outcome, Timestamp, excerpt};
use futures::FutureExt as _;

use super::Report;

const PATIENCE: Duration = Duration::from_secs(60);

/// Whether a rule held. What a store did wrong is told in the same way as an error of its own.
type Tried = Result<(), StoreError>;

/// Checks a store against the contracts in [`bridge_core::store`].
///
/// Each call of `open` must give a new owner of the same contents, which start empty. The suite
/// cannot cut the power, so it does not check what reaches the disk.
pub async fn store<S: Store>(open: impl AsyncFn() -> Result<S, StoreError>) -> Report {
    let mut report = Report::default();
    macro_rules! rules {
        ($part:ident: $($rule:ident),* $(,)?) => {$(
            let tried = contain(async { $part::$rule(open().await?, open().await?).await }).await;
            report.part(stringify!($part)).note(&stringify!($rule).replace('_', " "), tried);
        )*};
    }
    rules! { records:
        a_record_and_its_summary_read_back_as_written,
        a_handle_is_taken_once,
        an_unknown_run_is_said_to_be_unknown,
        only_annotations_follow_the_closing,
        a_refused_append_leaves_nothing,
        appends_at_once_get_a_number_each,
        closings_at_once_have_one_winner,
        a_dropped_write_does_not_overtake,
        runs_are_listed_newest_first_filtered_and_paged,
        long_lists_are_not_cut_short,
        removed_runs_are_gone,
    }
    rules! { ledger:
        markers_read_back_whole_in_the_order_of_marking,
        a_cleared_marker_stays_gone,
        a_marker_outlives_the_record_of_its_run,
        markers_are_orphaned_when_their_owner_is_gone,
        open_runs_are_orphaned_when_their_owner_is_gone,
        disowning_and_adopting_decide_whose_orphan_a_run_is,
    }
    rules! { documents:
        documents_are_kept_by_shelf_in_byte_order,
        a_swap_needs_the_current_value,
        swaps_at_once_have_one_winner,
    }
    report
}

pub(super) async fn contain(rule: impl Future<Output = Tried>) -> Result<(), Fault> {
    match tokio::time::timeout(PATIENCE, AssertUnwindSafe(rule).catch_unwind()).await {
        Ok(Ok(tried)) => tried.map_err(|error| Fault::ours(error.to_string())),
        Ok(Err(_)) => Err(Fault::ours("the store panicked, as standard error shows")),
        Err(_) => Err(Fault::ours("the store did not answer within a minute")),
    }
}

pub(super) fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Tried {
    if found == expected {
        return Ok(());
    }
    let [found, expected] = from_their_difference([found, expected].map(|it| format!("{it:?}")));
    Err(StoreError::Failed(format!("{what}: found {found}, expected {expected}")))
}

/// Excerpts that start shortly before the first character in which two texts differ.
fn from_their_difference(texts: [String; 2]) -> [String; 2] {
    const CONTEXT: usize = 60;
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    texts.map(|text| match shared.saturating_sub(CONTEXT) {
        0 => excerpt(&text),
        skipped => format!("…{}", excerpt(&String::from_iter(text.chars().skip(skipped)))),
    })
}

async fn opened(store: &impl Store) -> Result<Handle, StoreError> {
    let opening = Opening::new("conformance", "job", "actor", Timestamp::now());
    store.open(&opening).await.map(|()| opening.handle)
}

/// The times of a clock that runs backwards: lists are in the order of writing, not of any clock.
fn going_back(turn: usize) -> Timestamp {
    Timestamp::UNIX_EPOCH + Duration::from_secs(1000 - turn as u64)
}

fn step(text: &str) -> Entry {
    Entry::Step(Step::new(1, Timestamp::UNIX_EPOCH, Deed::Report { text: text.to_owned() }))
}

fn closing(outcome: Outcome) -> Entry {
    Entry::Closed(Closing::new(outcome, "the suite closed it", Timestamp::UNIX_EPOCH).into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn long_values_are_quoted_where_they_differ() {
        let [found, expected] = ["found", "wanted"].map(|end| "é".repeat(1000) + end);
        let told = super::same("it", found, expected).unwrap_err().to_string();
        assert!(told.contains("éfound\"") && told.contains("éwanted\""), "{told}");
    }
}
