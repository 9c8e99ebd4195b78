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
        a_record_reads_back_in_order,
        a_handle_is_taken_once,
        an_unknown_run_is_said_to_be_unknown,
        only_annotations_follow_the_closing,
        a_refused_append_leaves_nothing,
        appends_at_once_get_a_number_each,
        a_dropped_write_does_not_overtake,
        runs_are_listed_newest_first_filtered_and_paged,
        removed_runs_are_gone,
    }
    rules! { ledger:
        markers_are_listed_oldest_first,
        a_cleared_marker_stays_gone,
        markers_are_orphaned_when_their_owner_is_gone,
        open_runs_are_orphaned_when_their_owner_is_gone,
        a_run_without_an_owner_is_no_orphan,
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
        Ok(Err(_)) => Err(Fault::ours("the store panicked")),
        Err(_) => Err(Fault::ours("the store did not answer within a minute")),
    }
}

pub(super) fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Tried {
    if found == expected {
        return Ok(());
    }
    let [found, expected] = [found, expected].map(|value| excerpt(&format!("{value:?}")));
    Err(StoreError::Failed(format!("{what}: found {found}, expected {expected}")))
}

async fn opened(store: &impl Store) -> Result<Handle, StoreError> {
    let opening = Opening::new("conformance", "job", "actor", Timestamp::now());
    store.open(&opening).await.map(|()| opening.handle)
}

fn step(text: &str) -> Entry {
    Entry::Step(Step::new(1, Timestamp::UNIX_EPOCH, Deed::Report { text: text.to_owned() }))
}

fn closing(outcome: Outcome) -> Entry {
    Entry::Closed(Closing::new(outcome, "the suite closed it", Timestamp::UNIX_EPOCH).into())
}
