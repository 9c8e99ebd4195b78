//! The rules of the recorder and the history.

use bridge_core::capability::ToolResult;
use bridge_core::evaluate::{Assessment, Evaluation};
use bridge_core::record::{Deed, Entry, Opening, Step};
use bridge_core::store::{Query, Store, StoreError};
use bridge_core::{Handle, Outcome, Summary, Timestamp, json};
use futures::FutureExt as _;
use futures::future::{join, try_join_all};

use super::{Tried, closing, going_back, opened, same, step};

fn evaluation() -> Entry {
    let assessment = Assessment::new(true, "fine").with_score(0.1 + 0.2);
    Entry::Evaluation(Evaluation::new("judge", 1.0, Ok(assessment), Timestamp::UNIX_EPOCH))
}

pub(super) async fn a_record_and_its_summary_read_back_as_written<S: Store>(
    one: S,
    other: S,
) -> Tried {
    let opening = Opening::new("conformance", "it's \"a\" job", "actor", Timestamp::now());
    let body = json!({ "z": [1, -2.5e-7, u64::MAX, null], "a": "\0 \u{1F980} '; --" });
    let deed = Deed::Returned { tool: "tool".into(), result: ToolResult::ok(body), after_ms: 3 };
    let run = opening.handle;
    let entries = [
        Entry::Opened(opening.clone().into()),
        Entry::Step(Step::new(1, Timestamp::now(), deed)),
        step(&"long ".repeat(50_000)),
        closing(Outcome::Passed),
        evaluation(),
    ];
    one.open(&opening).await?;
    let mut summary = Summary::new(&opening);
    same("an open run's summary", &other.summary(run).await?, &summary)?;
    same("the first append's number", one.append(run, &entries[1..3]).await?, 1)?;
    same("the second append's number", one.append(run, &entries[3..]).await?, 3)?;
    same("the entries", other.entries(run).await?.as_slice(), &entries)?;
    entries.iter().for_each(|entry| summary.absorb(entry));
    same("the summary", other.summary(run).await?, summary)
}

pub(super) async fn a_handle_is_taken_once<S: Store>(one: S, other: S) -> Tried {
    let mut opening = Opening::new("conformance", "first", "actor", Timestamp::now());
    one.open(&opening).await?;
    opening.job = "second".into();
    same("opening it again", other.open(&opening).await, Err(StoreError::Taken(opening.handle)))?;
    same("its job", one.summary(opening.handle).await?.job.as_str(), "first")
}

pub(super) async fn an_unknown_run_is_said_to_be_unknown<S: Store>(one: S, _: S) -> Tried {
    let run = Handle::random();
    let unknown = || Some(StoreError::Unknown(run));
    same("the error for an append", one.append(run, &[step("lost")]).await.err(), unknown())?;
    same("the error for its entries", one.entries(run).await.err(), unknown())?;
    same("the error for its summary", one.summary(run).await.err(), unknown())?;
    let earlier = one.summaries(&Query::default().before(run)).await;
    same("the error for the runs before it", earlier.err(), unknown())
}

pub(super) async fn only_annotations_follow_the_closing<S: Store>(one: S, other: S) -> Tried {
    let run = opened(&one).await?;
    one.append(run, &[closing(Outcome::Failed)]).await?;
    let closed = || Err(StoreError::Closed(run));
    same("a late step", one.append(run, &[step("late")]).await, closed())?;
    same("a second closing", other.append(run, &[closing(Outcome::Passed)]).await, closed())?;
    same("a late evaluation", other.append(run, &[evaluation()]).await, Ok(2))?;
    same("the outcome", one.summary(run).await?.outcome, Some(Outcome::Failed))
}

pub(super) async fn a_refused_append_leaves_nothing<S: Store>(one: S, _: S) -> Tried {
    let run = opened(&one).await?;
    let entries = [step("early"), closing(Outcome::Passed), step("late")];
    same("the append", one.append(run, &entries).await, Err(StoreError::Closed(run)))?;
    same("the number of entries", one.entries(run).await?.len(), 1)?;
    same("the outcome", one.summary(run).await?.outcome, None)
}

pub(super) async fn appends_at_once_get_a_number_each<S: Store>(one: S, other: S) -> Tried {
    let run = opened(&one).await?;
    let steps: Vec<_> = (0..40).map(|n| [step(&n.to_string())]).collect();
    let writers = [&one, &other].into_iter().cycle().zip(&steps);
    let numbers = try_join_all(writers.map(|(store, step)| store.append(run, step))).await?;
    let entries = one.entries(run).await?;
    same("the number of entries", entries.len(), 41)?;
    numbers.into_iter().zip(&steps).try_for_each(|(number, [step])| {
        let stored = usize::try_from(number).ok().and_then(|index| entries.get(index));
        same("the entry under an append's number", stored, Some(step))
    })
}

pub(super) async fn closings_at_once_have_one_winner<S: Store>(one: S, other: S) -> Tried {
    let run = opened(&one).await?;
    let (by_the_run, by_a_sweep) = ([closing(Outcome::Passed)], [closing(Outcome::Interrupted)]);
    let answers = join(one.append(run, &by_the_run), other.append(run, &by_a_sweep)).await;
    let (winner, loser) = match answers {
        (Ok(_), loser) => (by_the_run, loser),
        (loser, won) => won.map(|_| (by_a_sweep, loser))?,
    };
    same("the other closing", loser, Err(StoreError::Closed(run)))?;
    same("the entries after the opening", one.entries(run).await?.get(1..), Some(&winner))
}

pub(super) async fn a_dropped_write_does_not_overtake<S: Store>(one: S, _: S) -> Tried {
    let run = opened(&one).await?;
    let (dropped, later) = ([step("a"), step("b")], [step("later")]);
    _ = one.append(run, &dropped).now_or_never();
    one.append(run, &later).await?;
    let entries = one.entries(run).await?;
    let whole = if entries.len() == 2 { &[][..] } else { &dropped };
    same("the steps", entries.get(1..), Some(&[whole, &later].concat()))
}

pub(super) async fn runs_are_listed_newest_first_filtered_and_paged<S: Store>(
    one: S,
    other: S,
) -> Tried {
    let mut runs = Vec::new();
    for (job, version) in [("a", "1"), ("b", "1"), ("a", "2"), ("b", "2")] {
        let mut opening = Opening::new("listed", job, "actor", going_back(runs.len()));
        opening.labels.insert("version".into(), version.into());
        opening.labels.insert("team".into(), job.into());
        one.open(&opening).await?;
        runs.push(opening.handle);
    }
    opened(&one).await?;
    one.append(runs[1], &[closing(Outcome::Failed)]).await?;
    let all = || Query::default().project("listed");
    for (what, query, expected) in [
        ("a project's runs", all(), &[3, 2, 1, 0][..]),
        ("a job's runs", all().job("a"), &[2, 0]),
        ("the failed runs", all().outcome(Outcome::Failed), &[1]),
        ("a page of a label's runs", all().label("version", "1").limit(1), &[1]),
        ("the runs with two labels", all().label("version", "1").label("team", "a"), &[0]),
        ("the second page", all().before(runs[3]).limit(2), &[2, 1]),
        ("a page of no runs", all().limit(0), &[]),
    ] {
        let found: Vec<_> = other.summaries(&query).await?.iter().map(|run| run.handle).collect();
        same(what, found, expected.iter().map(|index| runs[*index]).collect())?;
    }
    Ok(())
}

pub(super) async fn long_lists_are_not_cut_short<S: Store>(one: S, other: S) -> Tried {
    // Past the default page of common databases.
    const MANY: usize = 1001;
    let opening = |_| Opening::new("long", "job", "actor", Timestamp::now());
    let openings = Vec::from_iter((0..MANY).map(opening));
    for some in openings.chunks(50) {
        try_join_all(some.iter().map(|opening| one.open(opening))).await?;
    }
    let listed = other.summaries(&Query::default().project("long")).await?;
    same("the number of runs", listed.len(), MANY)?;
    let run = openings[0].handle;
    one.append(run, &vec![step("again"); MANY - 1]).await?;
    same("the number of entries", other.entries(run).await?.len(), MANY)?;
    one.remove(&Vec::from_iter(openings.iter().map(|opening| opening.handle))).await
}

pub(super) async fn removed_runs_are_gone<S: Store>(one: S, other: S) -> Tried {
    let (kept, gone) = (opened(&one).await?, opened(&one).await?);
    one.append(gone, &[step("gone"), closing(Outcome::Passed)]).await?;
    other.remove(&[gone, Handle::random()]).await?;
    same(
        "the error for its entries",
        one.entries(gone).await.err(),
        Some(StoreError::Unknown(gone)),
    )?;
    let newest = one.summaries(&Query::default().limit(1)).await?;
    same("the newest run", newest.first().map(|run| run.handle), Some(kept))?;
    same("the entries of the next run", one.entries(opened(&one).await?).await?.len(), 1)
}
