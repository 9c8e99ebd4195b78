//! The rules of the ledger.

use bridge_core::lease::{Marker, Place};
use bridge_core::store::{Store, StoreError};
use bridge_core::{Handle, Outcome, Timestamp};

use super::{Tried, closing, going_back, opened, same};

fn marker(run: Handle, name: &str) -> Marker {
    Marker::new(&format!("{run}-{name}"), run, "credential", Place::default(), Timestamp::now())
}

async fn markers_of(store: &impl Store, run: Handle) -> Result<Vec<Marker>, StoreError> {
    Ok(store.markers().await?.into_iter().filter(|marker| marker.run == run).collect())
}

pub(super) async fn markers_read_back_whole_in_the_order_of_marking<S: Store>(
    one: S,
    other: S,
) -> Tried {
    let run = Handle::random();
    let mut markers = ["z", "a", "m"].map(|name| marker(run, name));
    for (turn, marker) in markers.iter_mut().enumerate() {
        marker.marked_at = going_back(turn);
        one.mark(marker).await?;
    }
    (markers[0].confirmed, markers[0].id) = (true, 7.into());
    markers[0].problem = Some("the product was down".into());
    markers[0].grace_until = Some(Timestamp::now());
    one.update(&markers[0]).await?;
    same("the markers", markers_of(&other, run).await?.as_slice(), &markers)
}

pub(super) async fn a_cleared_marker_stays_gone<S: Store>(one: S, other: S) -> Tried {
    let marker = marker(Handle::random(), "cleared");
    one.mark(&marker).await?;
    other.clear(&marker.key).await?;
    same("after another owner cleared it", markers_of(&one, marker.run).await?, Vec::new())?;
    one.clear(&marker.key).await?;
    one.update(&marker).await?;
    same("after an update", markers_of(&one, marker.run).await?, Vec::new())
}

pub(super) async fn a_marker_outlives_the_record_of_its_run<S: Store>(one: S, other: S) -> Tried {
    let marker = marker(opened(&one).await?, "held");
    one.mark(&marker).await?;
    one.append(marker.run, &[closing(Outcome::Passed)]).await?;
    other.remove(&[marker.run]).await?;
    same("the markers", markers_of(&other, marker.run).await?, vec![marker])
}

pub(super) async fn markers_are_orphaned_when_their_owner_is_gone<S: Store>(
    one: S,
    other: S,
) -> Tried {
    let run = Handle::random();
    let (theirs, ours) = (marker(run, "theirs"), marker(run, "ours"));
    one.mark(&theirs).await?;
    other.mark(&ours).await?;
    other.update(&theirs).await?;
    let orphaned = |markers: Vec<Marker>| markers.iter().map(|it| it.orphaned).collect::<Vec<_>>();
    same("orphaned, while both live", orphaned(markers_of(&other, run).await?), vec![false; 2])?;
    drop(one);
    let left = markers_of(&other, run).await?;
    same("the number of markers, with one owner gone", left.len(), 2)?;
    same("orphaned, with one gone", orphaned(left), vec![true, false])
}

pub(super) async fn open_runs_are_orphaned_when_their_owner_is_gone<S: Store>(
    one: S,
    other: S,
) -> Tried {
    let runs @ [open, closed, _] =
        [opened(&one).await?, opened(&one).await?, opened(&other).await?];
    one.append(closed, &[closing(Outcome::Passed)]).await?;
    let of_these = |all: Vec<_>| all.into_iter().filter(|it| runs.contains(it)).collect::<Vec<_>>();
    same("the orphans, while both live", of_these(other.orphans().await?), Vec::new())?;
    drop(one);
    same("the orphans, with one gone", of_these(other.orphans().await?), vec![open])?;
    other.append(open, &[closing(Outcome::Interrupted)]).await?;
    same("the orphans, after a sweep", of_these(other.orphans().await?), Vec::new())
}

pub(super) async fn disowning_and_adopting_decide_whose_orphan_a_run_is<S: Store>(
    one: S,
    other: S,
) -> Tried {
    let runs @ [waiting, adopted, taken] =
        [opened(&one).await?, opened(&other).await?, opened(&one).await?];
    other.disown(&[adopted]).await?;
    one.adopt(adopted).await?;
    other.adopt(taken).await?;
    other.adopt(Handle::random()).await?;
    other.disown(&[adopted]).await?;
    one.disown(&[waiting, taken]).await?;
    drop(one);
    same(
        "the orphans",
        other.orphans().await?.into_iter().filter(|it| runs.contains(it)).collect(),
        vec![adopted],
    )
}
