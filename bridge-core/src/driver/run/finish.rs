//! Giving back what a run holds, and closing its record.

use std::cmp::Reverse;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::context::Context;
use super::decide::{self, Played};
use super::session::SessionServer;
use super::writer::WRITE_TIMEOUT;
use super::{Participant, Run, Stop, devices};
use crate::base::{Outcome, catch_panic};
use crate::data::{ACCOUNT, CREDENTIAL, Closing, Return, Summary};

/// After an undo has failed for so long, the others are left to a sweep, and the credential goes back.
const UNRESPONSIVE: Duration = Duration::from_secs(10);

impl Run {
    /// It may be dropped at any await, and called again on another runtime.
    pub(super) async fn finish(&mut self) -> Summary {
        let mut closing = self.closing().await;
        let held = match &self.team {
            Some(team) => Box::pin(team.finish(&mut self.lead.cx, &mut closing)).await,
            None => Vec::new(),
        };
        self.lead.cx.push_returns(held);
        let mut all: Vec<_> = std::iter::once(&mut self.lead).chain(&mut self.parts).collect();
        for Participant { cx, devices } in &mut all {
            cx.record_preparation();
            let reason = cx.site.scope().scrub(&closing.reason);
            Box::pin(devices.close(cx, closing.outcome.verdict(), &reason)).await;
        }
        Box::pin(undo_all(&mut all)).await;
        join_all(all.into_iter().map(|one| give_back(&mut one.cx))).await;

        let lead = &mut self.lead.cx;
        let outcome = match closing.outcome {
            Outcome::Passed | Outcome::Failed => Outcome::Completed,
            other => other,
        };
        for Participant { cx, .. } in
            self.parts.iter_mut().filter(|part| !part.cx.trail.writer().was_refused())
        {
            let reason = format!(
                "it was a part of the run {}, which ended as {}",
                lead.site.scope().handle(),
                closing.outcome
            );
            let part = Box::pin(close(cx, Closing::new(outcome, reason, closing.at))).await;
            lead.push_returns(part.leases_held);
        }
        close(lead, closing).await
    }

    /// The decision, or what stands for it in a run that was dropped.
    async fn closing(&mut self) -> Closing {
        if let Some(closing) = &self.closing {
            return closing.clone();
        }
        let closing = match self.session.as_mut().and_then(SessionServer::end_if_dropped) {
            Some(end) => {
                let (cx, played) = (&mut self.lead.cx, Played::unchecked(end));
                Box::pin(decide::decide(cx, &mut [], &self.cleanup, played)).await
            }
            None => Stop::interrupted("its caller dropped it")
                .closing(self.lead.cx.services.clock.now()),
        };
        self.closing.insert(closing).clone()
    }
}

/// Makes the undo calls of all actors, the newest first, while their credentials live.
async fn undo_all(all: &mut [&mut Participant]) {
    let of_each = all.iter().enumerate().flat_map(|(actor, one)| {
        one.cx.undos.iter().rev().map(move |(key, (turn, _))| (*turn, actor, key.clone()))
    });
    let mut undos: Vec<_> = of_each.collect();
    undos.sort_by_key(|(turn, ..)| Reverse(*turn));
    let mut is_unresponsive = false;
    for (_, actor, key) in undos {
        let (cx, started) = (&mut all[actor].cx, Instant::now());
        let returns = cx.site.scope().holdings().undo(&cx.site, &key, !is_unresponsive).await;
        is_unresponsive |= started.elapsed() >= UNRESPONSIVE && returns.iter().any(Return::is_held);
        cx.undos.shift_remove(&key);
        cx.push_returns(returns);
    }
}

/// Everything but fresh accounts, which the other actors' leases may still need.
async fn give_back(cx: &mut Context) {
    if cx.site.scope().film().is_some() {
        // The video needs its own leases, and must not keep the credential waiting.
        let returns = cx.site.end_leases_where(|kind| kind == CREDENTIAL).await;
        cx.push_returns(returns);
        Box::pin(devices::finish_video(cx)).await;
    }
    let returns = cx.site.end_leases_where(|kind| kind != ACCOUNT).await;
    cx.push_returns(returns);
}

async fn close(cx: &mut Context, closing: Closing) -> Summary {
    let returns = cx.site.end_leases().await;
    cx.push_returns(returns);
    // The writer keeps a failure for the closing entry.
    if std::mem::take(&mut cx.has_returns) && cx.trail.flush_fully().await.is_ok() {
        // A run that was taken for dead may fail to give back what a sweep already has.
        for held in cx.trail.writer().summary().leases_held.clone() {
            let noting = cx.services.note_held(cx.site.scope().handle(), held);
            _ = tokio::time::timeout(WRITE_TIMEOUT, catch_panic(noting)).await;
        }
    }
    cx.site.scope().holdings().settle().await;
    let (session, agent_session) = (cx.site.scope().session(), cx.agent_session.clone());
    cx.trail.close(Closing { at: cx.services.clock.now(), session, agent_session, ..closing }).await
}
