//! The loop in which an agent plays the actor. It knows nothing about checks or verdicts.

use std::convert::Infallible;
use std::time::Duration;

use futures::future::{Either, select};
use tokio::time::Instant;

use super::conduct;
use super::context::Context;
use super::deadline::Interruption;
use super::episode::Episode;
use super::stop::{End, Stop};
use crate::base::{Scrubber, millis};
use crate::data::{Action, Answer, Deed, Flag, Move, Observation, Reply};
use crate::ports::Player;

/// So many moves in a row that do nothing mean that the agent is stuck.
const MAX_IDLE_MOVES: u32 = 3;
/// So many turns in a row of thanks and goodbyes mean that neither side is going to stop.
const MAX_FAREWELLS: u32 = 2;

pub(super) async fn play(episode: &mut Episode<'_>, player: &mut dyn Player) -> End {
    let Err(end) = turns(episode, player).await;
    let cx = &mut *episode.cx;
    let could_try = !cx.order.plan.is_scripted() && !cx.prepared.who.grant.is_empty();
    if could_try && matches!(end, End::Done) && !cx.trail.report().tried {
        cx.trail.doubt(Flag::EndedBeforeTrying);
    }
    end
}

async fn turns(episode: &mut Episode<'_>, player: &mut dyn Player) -> Result<Infallible, End> {
    let plan = episode.cx.order.plan.clone();
    let (is_model, price) = (!plan.is_scripted(), plan.agent().profile().price);
    let (mut answers, mut idle, mut farewells) = (Vec::new(), 0, 0);
    episode.open().await?;
    loop {
        episode.before_turn().await?;
        if is_model && let Some(spent) = episode.cx.deadline.exhausted().await? {
            return Err(End::Budget(spent));
        }
        let seen = episode.observe(answers).await?;
        let Move { actions, usage } = propose(episode.cx, player, seen).await?;
        episode.cx.trail.start_turn(usage.priced(price));
        episode.cx.deadline.spend(usage.priced(price)).await?;
        let ends =
            actions.iter().any(|action| matches!(action, Action::Finish { .. } | Action::End));
        let acts = actions.iter().any(|action| !matches!(action, Action::Think(_)));
        let says_goodbye = is_model && check_conduct(episode.cx, &actions);

        answers = Vec::with_capacity(actions.len());
        for action in actions {
            answers.push(episode.perform(action, false).await?);
        }
        episode.look(!ends).await?;
        idle = if acts { 0 } else { idle + 1 };
        farewells =
            if says_goodbye && answers.iter().any(has_farewell) { farewells + 1 } else { 0 };
        if ends {
            return Err(End::Done);
        } else if idle == MAX_IDLE_MOVES {
            return Err(Stop::errored(format!("the agent did nothing for {idle} moves")).into());
        } else if farewells == MAX_FAREWELLS {
            return Err(End::Farewells);
        }
    }
}

/// Shows the agent what came of its last move, and gets its next.
async fn propose(
    cx: &mut Context,
    player: &mut dyn Player,
    mut seen: Observation,
) -> Result<Move, End> {
    let (turn, started) = (seen.turn, Instant::now());
    scrub(&mut seen, &cx.site.scope().scrubber());
    cx.deadline.begin("waiting for the agent");
    let proposed = {
        // The last results are written while the agent thinks. If it needs no time, they go with
        // its next action.
        let thinking = std::pin::pin!(cx.deadline.wait(Duration::MAX, player.next(seen)));
        match select(thinking, std::pin::pin!(cx.trail.flush())).await {
            Either::Left((proposed, _)) => proposed,
            Either::Right((flushed, thinking)) => {
                flushed?;
                thinking.await
            }
        }
    };
    cx.agent_time += started.elapsed();
    let proposed = proposed.map_err(|why| match why {
        Interruption::TimeLimit => cx.assign_blame("", why, None),
        why => cx.deadline.stop(why).into(),
    })?;
    if proposed.actions.is_empty() && started.elapsed() >= cx.job().limits.watchdog {
        cx.trail.emit_answer(turn, Deed::Watchdog { quiet_ms: millis(started.elapsed()) }, None);
    }
    Ok(proposed)
}

/// Flags a role slip, and says whether the move does nothing but say goodbye.
fn check_conduct(cx: &mut Context, actions: &[Action]) -> bool {
    let mut only_goodbye = true;
    for action in actions.iter().filter(|action| action.reaches_product()) {
        let text = if let Action::Say { text, .. } = action { text } else { "" };
        only_goodbye &= conduct::is_only_farewell(text);
        if conduct::speaks_as_assistant(text) {
            cx.trail.doubt(Flag::RoleSlip);
        }
    }
    only_goodbye
}

fn has_farewell(answer: &Answer) -> bool {
    matches!(answer, Answer::Replies(all) if all.iter().any(|one| conduct::has_farewell(&one.text)))
}

/// No secret reaches a model, even one that the product splits over two messages.
fn scrub(seen: &mut Observation, scrubber: &Scrubber) {
    let mut replies: Vec<&mut Reply> = Vec::new();
    for answer in &mut seen.answers {
        match answer {
            Answer::Replies(some) => replies.extend(some),
            Answer::Result(result) => scrubber.value(&mut result.body),
            Answer::Published(text) | Answer::Refused(text) => scrubber.string(text),
            Answer::Noted => {}
        }
    }
    replies.extend(&mut seen.unprompted);
    if replies.len() > 1 {
        scrubber.parts(&mut replies.iter_mut().map(|reply| &mut reply.text).collect::<Vec<_>>());
    }
    replies.into_iter().for_each(|reply| reply.scrub(scrubber));
    if let Some(view) = &mut seen.view {
        view.scrub(scrubber);
    }
}
