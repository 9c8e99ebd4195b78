//! The actors' sessions: the only way from the explorer to the product.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bridge_core::capability::{Identity, Signature};
use bridge_core::check::is_error_report;
use bridge_core::session::{Response, Session, Team, Undo};
use bridge_core::{Blame, Fault, FaultKind};
use futures::future::{join_all, try_join_all};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep, sleep_until};

use super::api::OpId;
use super::trail::{Answer, Ending};

pub(super) const SAY: &str = "conversation.say";
/// What the names of a device's commands start with.
const COMMANDS: &str = "device.";

/// Sessions are renewed after so many calls, which keeps each record of a size to read.
const CALLS_PER_SESSION: u64 = 2000;
const SLOW: Duration = Duration::from_millis(1500);
const RETRIES: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Staff<'a> {
    pub team: &'a Team,
    /// Every tool that some actor is granted.
    pub tools: Vec<Signature>,
    actors: Vec<Identity>,
    grants: Vec<BTreeSet<OpId>>,
    /// What each actor is granted beside the product's tools: speaking, and a device's commands.
    extras: Vec<BTreeSet<String>>,
    /// Two for each actor. The second is opened for the first pair of calls at one moment.
    sessions: Mutex<Vec<[Arc<OnceCell<Session>>; 2]>>,
    timeout: Duration,
    /// No wait for a rate limit goes past it.
    deadline: Instant,
    is_limited: AtomicBool,
    requests: AtomicU64,
    renewed_at: AtomicU64,
    /// Why the work cannot go on.
    fault: OnceLock<Fault>,
}

/// An undo call in the ledger.
pub(super) struct Lease {
    session: Arc<OnceCell<Session>>,
    undo: Undo,
}

// A session that cannot store a marker has ended, and the next call says so.
impl Lease {
    pub(super) async fn fill(&self, args: Value) {
        if let Some(session) = self.session.get() {
            _ = session.complete_undo(&self.undo, args).await;
        }
    }

    pub(super) async fn cancel(self) {
        if let Some(session) = self.session.get() {
            _ = session.cancel_undo(self.undo).await;
        }
    }
}

impl<'a> Staff<'a> {
    /// `timeout` is for one answer, and `time` for all the work.
    pub(super) async fn open(
        team: &'a Team,
        timeout: Duration,
        time: Duration,
    ) -> Result<Self, Fault> {
        let deadline = Instant::now() + time;
        let opening = team.actors().iter().map(|actor| team.session_without_device(actor));
        let opened = try_join_all(opening).await?;
        let (mut tools, mut grants, mut extras) = (Vec::<Signature>::new(), Vec::new(), Vec::new());
        for session in &opened {
            let (commands, own): (Vec<_>, Vec<_>) =
                session.tools().iter().partition(|tool| tool.name.starts_with(COMMANDS));
            let commands = commands.into_iter().map(|command| command.name.clone());
            extras.push(commands.chain(session.may_speak().then(|| SAY.to_owned())).collect());
            let place = |tool: &Signature| {
                tools.iter().position(|known| known.name == tool.name).unwrap_or_else(|| {
                    tools.push(tool.clone());
                    tools.len() - 1
                })
            };
            grants.push(own.into_iter().map(place).collect());
        }
        let actors = opened.iter().map(|session| session.who().clone()).collect();
        let pair = |first: Session| [Arc::new(first.with_timeout(timeout).into()), Arc::default()];
        let sessions = Mutex::new(opened.into_iter().map(pair).collect());
        let (is_limited, requests, renewed_at, fault) = Default::default();
        Ok(Self {
            team,
            tools,
            actors,
            grants,
            extras,
            deadline,
            is_limited,
            sessions,
            timeout,
            requests,
            renewed_at,
            fault,
        })
    }

    pub(super) fn actors(&self) -> &[Identity] {
        &self.actors
    }

    pub(super) fn permits(&self, actor: usize, op: OpId) -> bool {
        self.grants[actor].contains(&op)
    }

    /// Whether an actor is granted `conversation.say`, or a device's command.
    pub(super) fn grants(&self, actor: usize, name: &str) -> bool {
        self.extras[actor].contains(name)
    }

    pub(super) fn requests(&self) -> u64 {
        self.requests.load(Ordering::Relaxed)
    }

    /// Counts calls that a scenario makes.
    pub(super) fn count(&self, requests: usize) {
        self.requests.fetch_add(requests as u64, Ordering::Relaxed);
    }

    pub(super) fn must_stop(&self) -> bool {
        self.fault.get().is_some()
    }

    /// One of an actor's two sessions, open unless that has failed.
    pub(super) async fn session(&self, actor: usize, which: usize) -> Arc<OnceCell<Session>> {
        let cell = Arc::clone(&self.sessions.lock().await[actor][which.min(1)]);
        let open = async || {
            let session = self.team.session_without_device(&self.actors[actor].name).await?;
            Ok(session.with_timeout(self.timeout))
        };
        if !self.must_stop()
            && let Err(fault) = cell.get_or_try_init(open).await
        {
            _ = self.fault.set(fault);
        }
        cell
    }

    /// Calls a tool. It waits when the product asks for that, or is away for a moment.
    pub(super) async fn call(
        &self,
        session: &OnceCell<Session>,
        tool: &str,
        args: &Value,
    ) -> Answer {
        let unknown = Answer::empty(Ending::Unknown, None);
        let Some(session) = session.get() else { return unknown };
        for retry in 0..=RETRIES {
            self.count(1);
            let began = Instant::now();
            let asked = match session.call_unchecked(tool, args).await {
                Ok(response) if response.status == Some(429) => response
                    .header("retry-after")
                    .and_then(|seconds| seconds.parse().ok())
                    .map(Duration::from_secs),
                Ok(response) => {
                    self.is_limited.store(false, Ordering::Relaxed);
                    return answered(response, began.elapsed());
                }
                Err(fault) => match fault.kind() {
                    FaultKind::Cancelled => return self.stop(fault, unknown),
                    FaultKind::Unreachable if retry == RETRIES => return self.stop(fault, unknown),
                    FaultKind::Unreachable | FaultKind::RateLimited => fault.retry_after(),
                    FaultKind::Server if fault.retry_after().is_some() => fault.retry_after(),
                    kind => {
                        let is_slow_failure = kind == FaultKind::Timeout || began.elapsed() > SLOW;
                        let request = session.last_request().await;
                        return Answer { request, is_slow_failure, ..failed(&fault) };
                    }
                },
            };
            let wait = asked.unwrap_or(FIRST_WAIT * (1 << retry)).min(LONGEST_WAIT);
            // A long wait may be for one operation's quota. The next call shows whether it is for all.
            if wait > self.timeout && !self.is_limited.swap(true, Ordering::Relaxed) {
                break;
            }
            if Instant::now() + wait > self.deadline {
                sleep_until(self.deadline).await;
                break;
            }
            sleep(wait).await;
        }
        unknown
    }

    fn stop(&self, fault: Fault, answer: Answer) -> Answer {
        _ = self.fault.set(fault);
        answer
    }

    /// Reserves the undo of a call that is about to be made.
    pub(super) async fn lease(&self, actor: usize, tool: &str) -> Option<Lease> {
        let session = self.session(actor, 0).await;
        let undo = session.get()?.reserve_undo(tool, ()).await.ok()?;
        Some(Lease { session, undo })
    }

    /// Between trials, closes sessions that have had their share of calls.
    pub(super) async fn rest(&self) {
        if self.requests() - self.renewed_at.load(Ordering::Relaxed) >= CALLS_PER_SESSION {
            self.renewed_at.store(self.requests(), Ordering::Relaxed);
            self.close_sessions().await;
        }
    }

    async fn close_sessions(&self) {
        let cells: Vec<_> =
            self.sessions.lock().await.iter_mut().flatten().map(std::mem::take).collect();
        let sessions = cells.into_iter().filter_map(|cell| Arc::into_inner(cell)?.into_inner());
        join_all(sessions.map(Session::close)).await;
    }

    /// # Errors
    /// What stopped the work early.
    pub(super) async fn close(self) -> Result<(), Fault> {
        self.close_sessions().await;
        self.fault.into_inner().map_or(Ok(()), Err)
    }
}

fn answered(response: Response, took: Duration) -> Answer {
    let is_accepted = response.ok && !is_error_report(&response.body);
    let ending = if is_accepted { Ending::Accepted } else { Ending::Refused };
    Answer {
        ending,
        status: response.status,
        body: response.result.body,
        headers: response.headers,
        request: response.request,
        is_slow_failure: !is_accepted && took > SLOW,
    }
}

fn failed(fault: &Fault) -> Answer {
    let ending = match fault.kind() {
        _ if fault.blame() != Blame::Product => Ending::Unknown,
        _ if fault.status().is_some_and(|status| status >= 500) => Ending::Failed,
        FaultKind::Server => Ending::Failed,
        FaultKind::Disconnected => Ending::Dropped,
        FaultKind::Timeout => Ending::Hung,
        // An integration of the host's own, which names no kind.
        FaultKind::Other if fault.status().is_none() => Ending::Failed,
        _ => Ending::Unknown,
    };
    // The message quotes the request, and so its markers: it must not pass for an answer.
    Answer::empty(ending, fault.status())
}
