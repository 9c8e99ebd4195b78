//! Giving back what a run holds, and closing its record.

use super::writer::WRITE_TIMEOUT;
use super::{Run, Stop, devices};
use crate::base::catch_panic;
use crate::data::{Closing, Entry, Return, Summary};

impl Run {
    /// It may be dropped at any await, and called again on another runtime.
    pub(super) async fn finish(&mut self) -> Summary {
        let cx = &mut self.cx;
        let dropped =
            || Stop::interrupted("its caller dropped it").closing(cx.services.clock.now());
        let closing = self.closing.get_or_insert_with(dropped).clone();
        let (verdict, reason) = (closing.outcome.verdict(), cx.site.scope().scrub(&closing.reason));
        cx.record_preparation();
        Box::pin(self.devices.close(cx, verdict, &reason)).await;
        Box::pin(devices::finish_video(cx)).await;
        let returns = cx.site.end_leases().await;
        self.record_returns(returns).await;
        let cx = &mut self.cx;
        cx.site.scope().holdings().settle().await;
        let (session, agent_session) = (cx.site.scope().session(), cx.agent_session.clone());
        cx.trail
            .close(Closing { at: cx.services.clock.now(), session, agent_session, ..closing })
            .await
    }

    async fn record_returns(&mut self, returns: Vec<Return>) {
        let cx = &mut self.cx;
        for ended in &returns {
            cx.trail.push(Entry::Lease(ended.clone()));
        }
        // The writer keeps a failure for the closing entry.
        if returns.is_empty() || cx.trail.flush().await.is_err() {
            return;
        }
        // A run that was taken for dead may fail to give back what a sweep already has.
        for held in returns.into_iter().filter(Return::is_held) {
            let noting = cx.services.note_held(cx.site.scope().handle(), held);
            _ = tokio::time::timeout(WRITE_TIMEOUT, catch_panic(noting)).await;
        }
    }
}
