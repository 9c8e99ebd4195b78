//! The rules of the ledger.

use bridge_core::lease::{Marker, Place};
use bridge_core::store::{Store, StoreError};
use bridge_core::{Handle, Outcome, Timestamp};

use super::{Tried, closing, opened, same};

fn marker(run: Handle, name: &str) -> Marker {
    Marker::new(&format!("{run}-{name}"), run, "credential", Place::default(), Timestamp::now())
}

async fn markers_of(store: &impl Store, run: Handle) -> Result<Vec<Marker>, StoreError> {
    Ok(store.markers().await?.into_iter().filter(|marker| marker.run == run).collect())
}

pub(super) async fn markers_are_listed_oldest_first<S: Store>(one: S, other: S) -> Tried {
    let run = Handle::random();
    let mut markers = ["z", "a", "m"].map(|name| marker(run, name));
    for marker in &markers {
        one.mark(marker).await?;
    }
    (markers[0].confirmed, markers[0].id) = (true, 7.into());
    one.update(&markers[0]).await?;
    same("the markers", markers_of(&other, run).await?.as_slice(), &markers)
}

pub(super) async fn a_cleared_marker_stays_gone<S: Store>(one: S, other: S) -> Tried {
    let marker = marker(Handle::random(), "cleared");
    one.mark(&marker).await?;
    other.clear(&marker.key).await?;
    one.clear(&marker.key).await?;
    one.update(&marker).await?;
    same("the markers", markers_of(&one, marker.run).await?, Vec::new())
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
    same("orphaned, with one gone", orphaned(markers_of(&other, run).await?), vec![true, false])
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

pub(super) async fn a_run_without_an_owner_is_no_orphan<S: Store>(one: S, other: S) -> Tried {
    let runs @ [waiting, adopted, taken] =
        [opened(&one).await?, opened(&other).await?, opened(&one).await?];
    other.disown(&[adopted]).await?;
    one.adopt(adopted).await?;
    other.adopt(taken).await?;
    other.disown(&[adopted]).await?;
    one.disown(&[waiting, taken]).await?;
    drop(one);
    same(
        "the orphans",
        other.orphans().await?.into_iter().filter(|it| runs.contains(it)).collect(),
        vec![adopted],
    )
}
