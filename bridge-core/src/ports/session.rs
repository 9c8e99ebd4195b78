//! An actor that your own code plays, call by call.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, Shared};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, oneshot};

use crate::base::{Fault, FaultKind, Handle, excerpt};
use crate::data::{
    Action, Answer, Args, HttpRequest, Identity, Reply, Signature, Summary, ToolResult, UndoCall,
    View,
};

/// An actor at work in the product, under a credential and a record of its own.
///
/// Like an agent, it only hands actions to its run, so each passes the gate. Dropping it ends the
/// run, which makes its undo calls and gives the credential back; [`close`](Self::close) also waits
/// for that. One session does one thing at a time. For calls at the same moment, open two.
///
/// ```
/// # use bridge_core::{Bridge, Project, json};
/// # async fn share(bridge: Bridge, project: Project) -> Result<(), Box<dyn std::error::Error>> {
/// let ann = bridge.session(&project, "ann").await?;
/// let note = ann.call("create_note", json!({ "title": "Plan" })).await?;
/// ann.undo("delete_note", json!({ "id": note.body["id"] })).await?;
/// assert!(ann.close().await.passed());
/// # Ok(()) }
/// ```
pub struct Session {
    pub(crate) requests: mpsc::UnboundedSender<SessionRequest>,
    pub(crate) ended: Shared<BoxFuture<'static, Summary>>,
    pub(crate) opened: SessionInfo,
    pub(crate) timeout: Option<Duration>,
}

/// What a run tells its session when it is ready.
pub(crate) struct SessionInfo {
    pub(crate) handle: Handle,
    pub(crate) who: Identity,
    pub(crate) tools: Arc<[Signature]>,
    pub(crate) may_speak: bool,
}

type Responder<T> = oneshot::Sender<Result<T, Fault>>;

/// What a session asks of its run.
pub(crate) enum SessionRequest {
    Act {
        action: Action,
        unchecked: bool,
        timeout: Option<Duration>,
        responder: Responder<Acted>,
    },
    Look(Responder<View>),
    LastRequest(Responder<Option<HttpRequest>>),
    AddUndo {
        call: UndoCall,
        is_complete: bool,
        responder: Responder<String>,
    },
    /// With no arguments, the undo is dropped.
    SetUndo {
        key: String,
        args: Option<Args>,
        responder: Responder<()>,
    },
    /// Its owner is unwinding.
    Panicked,
}

pub(crate) struct Acted {
    pub(crate) answer: Answer,
    pub(crate) request: Option<HttpRequest>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) view: Option<Box<View>>,
}

/// The product's answer to a session's call. It dereferences to its [`ToolResult`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Response {
    /// The status and the body, as they came.
    pub result: ToolResult,
    /// The response's headers, scrubbed, where the product is reached over HTTP.
    pub headers: Vec<(String, String)>,
    /// The request as it was sent, scrubbed.
    pub request: Option<HttpRequest>,
    /// The screen after the call, where the session has one. Its errors are not in a later look.
    pub view: Option<Box<View>>,
    run: Handle,
}

/// A call that a session's run makes when it ends. See [`Session::undo`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undo(String);

impl Session {
    /// The handle of its run.
    pub fn handle(&self) -> Handle {
        self.opened.handle
    }

    /// The actor as the product knows it.
    pub fn who(&self) -> &Identity {
        &self.opened.who
    }

    /// The name of the actor's account.
    pub fn login(&self) -> &str {
        &self.who().login
    }

    /// The tools that it is granted.
    pub fn tools(&self) -> &Arc<[Signature]> {
        &self.opened.tools
    }

    /// Whether it is granted `conversation.say`.
    pub fn may_speak(&self) -> bool {
        self.opened.may_speak
    }

    /// Waits so long for each answer, in place of the job's limit on silence.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Calls a tool. The arguments are anything that serializes as a JSON object, or `()`.
    ///
    /// # Errors
    /// If the gate refuses it, the run has ended, or the product breaks. "Not found" and "not
    /// allowed" are answers. After a fault of the product, the session goes on.
    pub async fn call(&self, tool: &str, args: impl Serialize) -> Result<Response, Fault> {
        self.send(tool, to_args(args)?, false).await
    }

    /// As [`call`](Self::call), but also sends arguments that the tool's schema would refuse.
    ///
    /// # Errors
    /// As [`call`](Self::call).
    pub async fn call_unchecked(
        &self,
        tool: &str,
        args: impl Serialize,
    ) -> Result<Response, Fault> {
        self.send(tool, to_args(args)?, true).await
    }

    /// Says something, and returns the product's turn.
    ///
    /// # Errors
    /// As [`call`](Self::call).
    pub async fn say(&self, text: impl Into<String>) -> Result<Vec<Reply>, Fault> {
        match self.act(Action::say(text)).await? {
            Answer::Replies(replies) => Ok(replies),
            _ => Ok(Vec::new()),
        }
    }

    /// Changes the actor's role while its credential lives.
    ///
    /// # Errors
    /// If it is not one of the actor's [roles](crate::Actor::roles), or cannot be changed.
    pub async fn set_role(&self, role: impl Into<String>) -> Result<(), Fault> {
        self.act(Action::SetRole(role.into())).await.map(drop)
    }

    /// Takes any action.
    ///
    /// # Errors
    /// As [`call`](Self::call).
    pub async fn act(&self, action: Action) -> Result<Answer, Fault> {
        Ok(self.perform(action, false).await?.answer)
    }

    /// What is on its device's screen now.
    ///
    /// # Errors
    /// If it has no screen, or as [`call`](Self::call).
    pub async fn look(&self) -> Result<View, Fault> {
        self.ask(SessionRequest::Look).await
    }

    /// The request of its last call, scrubbed, also if that ended in a fault.
    pub async fn last_request(&self) -> Option<HttpRequest> {
        self.ask(SessionRequest::LastRequest).await.ok()?
    }

    /// Has a call made when the run ends, to take back something that the session did or is about
    /// to do. It is a lease: the newest is made first, on every exit, and by the sweep after a kill.
    ///
    /// # Errors
    /// If the gate refuses the call, or its marker cannot be stored.
    pub async fn undo(&self, tool: &str, args: impl Serialize) -> Result<Undo, Fault> {
        self.add_undo(tool, to_args(args)?, true).await
    }

    /// As [`undo`](Self::undo), before a call whose answer will give the arguments. Unless it is
    /// then [completed](Self::complete_undo) or [cancelled](Self::cancel_undo), the record says
    /// that something may be left, and shows `known`.
    ///
    /// # Errors
    /// As [`undo`](Self::undo).
    pub async fn reserve_undo(&self, tool: &str, known: impl Serialize) -> Result<Undo, Fault> {
        self.add_undo(tool, to_args(known)?, false).await
    }

    /// Gives an undo its arguments, or new ones.
    ///
    /// # Errors
    /// As [`undo`](Self::undo).
    pub async fn complete_undo(&self, Undo(key): &Undo, args: impl Serialize) -> Result<(), Fault> {
        let (key, args) = (key.clone(), Some(to_args(args)?));
        self.ask(|responder| SessionRequest::SetUndo { key, args, responder }).await
    }

    /// Drops an undo, because the call had no effect or the thing is gone already.
    ///
    /// # Errors
    /// If the run has ended, or the store fails.
    pub async fn cancel_undo(&self, Undo(key): Undo) -> Result<(), Fault> {
        self.ask(|responder| SessionRequest::SetUndo { key, args: None, responder }).await
    }

    /// Ends its run, and waits until that has given everything back.
    pub async fn close(self) -> Summary {
        let ended = self.ended.clone();
        drop(self);
        ended.await
    }

    async fn send(&self, tool: &str, args: Args, unchecked: bool) -> Result<Response, Fault> {
        let call = Action::Call { tool: tool.to_owned(), args };
        match self.perform(call, unchecked).await? {
            Acted { answer: Answer::Result(result), request, headers, view } => {
                Ok(Response { result, headers, request, view, run: self.handle() })
            }
            _ => Err(Fault::ours(format!("`{}` gave no result", excerpt(tool)))),
        }
    }

    async fn perform(&self, action: Action, unchecked: bool) -> Result<Acted, Fault> {
        let timeout = self.timeout;
        self.ask(|responder| SessionRequest::Act { action, unchecked, timeout, responder }).await
    }

    async fn add_undo(&self, tool: &str, args: Args, is_complete: bool) -> Result<Undo, Fault> {
        let call = UndoCall { call: tool.to_owned(), args };
        self.ask(|responder| SessionRequest::AddUndo { call, is_complete, responder })
            .await
            .map(Undo)
    }

    async fn ask<T>(
        &self,
        request: impl FnOnce(Responder<T>) -> SessionRequest,
    ) -> Result<T, Fault> {
        let (responder, response) = oneshot::channel();
        if self.requests.send(request(responder)).is_ok()
            && let Ok(response) = response.await
        {
            return response;
        }
        let reason = self.ended.clone().await.reason.unwrap_or_default();
        let ended = format!("the run {} has ended: {reason}", self.handle());
        Err(Fault::ours(ended).with_kind(FaultKind::Cancelled))
    }
}

fn to_args(args: impl Serialize) -> Result<Args, Fault> {
    let args: serde_json::Result<Option<Args>> =
        serde_json::to_value(args).and_then(serde_json::from_value);
    let unfit = |_| Fault::ours("the arguments must serialize as a JSON object").without_effect();
    args.map(Option::unwrap_or_default).map_err(unfit)
}

impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() {
            _ = self.requests.send(SessionRequest::Panicked);
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.handle()).finish()
    }
}

impl Response {
    /// The body as a type of your own.
    ///
    /// # Errors
    /// If the call was turned down, or the body does not fit the type.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        let run = self.run;
        if !self.ok {
            let status = self.status.map(|status| format!(" with {status}")).unwrap_or_default();
            let turned_down = format!("the call was turned down{status}; see the run {run}");
            return Err(Fault::product(turned_down).with_kind(FaultKind::Rejected));
        }
        T::deserialize(&self.body).map_err(|error| {
            let unfit = format!("the result in the run {run} is no {}", std::any::type_name::<T>());
            Fault::product(unfit).with_kind(FaultKind::InvalidResponse).with_source(error)
        })
    }

    /// The first header of this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(one, _)| one.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Asserts its HTTP status.
    ///
    /// # Panics
    /// If it has another. The message names the request and the run.
    #[track_caller]
    pub fn assert_status(&self, expected: u16) -> &Self {
        let request = self
            .request
            .as_ref()
            .map_or("the call".to_owned(), |it| format!("{} {}", it.method, it.url));
        let got = self.status.map_or("no status".to_owned(), |status| status.to_string());
        assert!(
            self.status == Some(expected),
            "{request} answered {got}, not {expected}, in the run {}",
            self.run
        );
        self
    }
}

impl std::ops::Deref for Response {
    type Target = ToolResult;

    fn deref(&self) -> &ToolResult {
        &self.result
    }
}
