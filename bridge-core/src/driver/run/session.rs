//! The run's side of a [`Session`]: it takes the actions that the session hands it.

use std::convert::Infallible;

use futures::FutureExt as _;
use tokio::sync::{mpsc, oneshot};

use super::Accepted;
use super::episode::Episode;
use super::stop::{Break, End, Stop};
use crate::base::{Blame, Fault, FaultKind, Outcome, SAY};
use crate::data::{Action, Answer, HttpExchange, Summary, Usage};
use crate::ports::{Acted, Session, SessionInfo, SessionRequest};

pub(super) struct SessionServer {
    requests: mpsc::UnboundedReceiver<SessionRequest>,
    ready: Option<oneshot::Sender<SessionInfo>>,
    /// The product's first fault. The session goes on, and its run ends as `failed`.
    first_break: Option<Box<Break>>,
}

impl Accepted {
    /// Runs it in the background as a session. `at_end` is called when the run has ended.
    pub(crate) async fn into_session(
        mut self,
        at_end: impl FnOnce(&Summary) + Send + 'static,
    ) -> Result<Session, Fault> {
        let ((requests, receiver), (ready, opened)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        self.unfinished_mut().session =
            Some(SessionServer { requests: receiver, ready: Some(ready), first_break: None });
        let ended = self.spawn_then(at_end).boxed().shared();
        match opened.await {
            Ok(opened) => Ok(Session { requests, ended, opened, timeout: None }),
            Err(_) => {
                let run = ended.await;
                let reason = format!(
                    "the run {} could not start: {}",
                    run.handle,
                    run.reason.unwrap_or_default()
                );
                Err(match run.outcome {
                    Some(Outcome::Unfair) => {
                        Fault::product(reason).with_kind(FaultKind::Unreachable)
                    }
                    Some(Outcome::Interrupted) => {
                        Fault::ours(reason).with_kind(FaultKind::Cancelled)
                    }
                    _ => Fault::ours(reason),
                })
            }
        }
    }
}

impl SessionServer {
    pub(super) async fn serve(&mut self, episode: &mut Episode<'_>) -> End {
        let Err(end) = self.requests_until_end(episode).await;
        self.requests.close();
        end
    }

    /// How the episode of a run that was dropped ended, if its session had been dropped before.
    pub(super) fn end_if_dropped(&mut self) -> Option<End> {
        if self.ready.is_some() || self.requests.sender_strong_count() > 0 {
            return None;
        }
        let mut left = std::iter::from_fn(|| self.requests.try_recv().ok());
        let has_panicked = left.any(|request| matches!(request, SessionRequest::Panicked));
        Some(self.end(has_panicked))
    }

    fn end(&mut self, has_panicked: bool) -> End {
        match self.first_break.take() {
            Some(broke) => End::Broke(broke),
            None if has_panicked => Stop::interrupted("its caller panicked").into(),
            None => End::Done,
        }
    }

    async fn requests_until_end(&mut self, episode: &mut Episode<'_>) -> Result<Infallible, End> {
        episode.open().await?;
        if let Some(ready) = self.ready.take() {
            let (visit, grant) = (episode.visit(), episode.gate().grant());
            let (who, tools) = (visit.who().clone(), grant.tools().clone());
            _ = ready.send(SessionInfo {
                handle: visit.scope().handle(),
                who,
                tools,
                may_speak: grant.has(SAY),
            });
        }
        loop {
            // The last result goes with the next intent if that is already here.
            if self.requests.is_empty() {
                episode.cx.trail.flush().await?;
            }
            let request = tokio::select! {
                biased;
                request = self.requests.recv() => request,
                stop = episode.cx.deadline.expired("waiting for its caller") => return Err(stop.into()),
            };
            match request {
                None => return Err(self.end(false)),
                Some(SessionRequest::Panicked) => return Err(self.end(true)),
                Some(SessionRequest::Act { action, unchecked, timeout, responder }) => {
                    episode.cx.deadline.silence =
                        timeout.unwrap_or(episode.cx.job().limits.silence);
                    let acted = act(episode, action, unchecked).await;
                    _ = responder.send(self.survive(acted)?.flatten());
                }
                Some(SessionRequest::Look(responder)) => {
                    let looked = episode.look(true).await.map(|()| episode.view().cloned());
                    let no_screen = || Fault::ours("the session has no screen");
                    _ = responder
                        .send(self.survive(looked)?.and_then(|view| view.ok_or_else(no_screen)));
                }
                Some(SessionRequest::LastRequest(responder)) => {
                    _ = responder.send(Ok(episode.last_exchange().request));
                }
                Some(SessionRequest::AddUndo { call, is_complete, responder }) => {
                    _ = responder.send(episode.add_undo(call, is_complete).await);
                }
                Some(SessionRequest::SetUndo { key, args, responder }) => {
                    _ = responder.send(episode.set_undo(&key, args).await);
                }
            }
        }
    }

    /// A fault in one step is the caller's to handle. Anything else ends the episode.
    fn survive<T>(&mut self, done: Result<T, End>) -> Result<Result<T, Fault>, End> {
        match done {
            Ok(value) => Ok(Ok(value)),
            Err(End::Broke(broke)) => {
                let fault = broke.fault.clone();
                let is_first =
                    self.first_break.as_ref().is_none_or(|first| first.fault.is_inconclusive());
                if fault.blame() == Blame::Product && is_first {
                    self.first_break = Some(broke);
                }
                Ok(Err(fault))
            }
            Err(end) => Err(end),
        }
    }
}

async fn act(
    episode: &mut Episode<'_>,
    action: Action,
    unchecked: bool,
) -> Result<Result<Acted, Fault>, End> {
    episode.before_turn().await?;
    episode.cx.trail.start_turn(Usage::default());
    let answer = episode.perform(action, unchecked).await?;
    episode.look(false).await?;
    if let Answer::Refused(reason) = answer {
        return Ok(Err(Fault::ours(reason).with_kind(FaultKind::Rejected).without_effect()));
    }
    let HttpExchange { request, response_headers: headers, .. } = episode.last_exchange();
    Ok(Ok(Acted { answer, request, headers, view: episode.view().cloned().map(Box::new) }))
}
