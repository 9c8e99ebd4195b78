//! Sending a request and reading its stream, which is the same for each protocol.

use bridge_core::capability::{Channel, Reply, ToolCall};
use bridge_core::{Fault, FaultKind, Value, async_trait, excerpt};
use serde_json::Map;
use tokio::time::Instant;

use super::{Progress, ReplyBuilder, Thread, invalid, reported};
use crate::client::{Call, Response};

/// Ends a stream that would go on for ever. Each token comes wrapped in up to a kilobyte.
const MOST_STREAMED: usize = 64 << 20;

pub(super) struct Streaming<T> {
    call: Call,
    extra: Map<String, Value>,
    thread: T,
    /// A request that was turned down for now. It is in the history already.
    throttled: Option<Value>,
    /// The answer that is the next turn.
    unread: Option<(Response, ReplyBuilder)>,
    /// Reported after what came before it.
    fault: Option<Fault>,
    requests: Vec<ToolCall>,
    first_part: Option<Instant>,
    has_answered: bool,
}

impl<T: Thread> Streaming<T> {
    pub(super) fn new(call: Call, extra: Map<String, Value>, thread: T) -> Self {
        Self {
            call: call.header("accept", "text/event-stream, application/json"),
            extra,
            thread,
            throttled: None,
            unread: None,
            fault: None,
            requests: Vec::new(),
            first_part: None,
            has_answered: false,
        }
    }

    async fn post(&mut self, mut body: Value) -> Result<Response, Fault> {
        for (key, value) in &self.extra {
            body[key] = value.clone();
        }
        let response = self.call.clone().json(&body).send().await?;
        let response = match self.has_answered {
            true => response.success().await,
            false => first_success(response).await,
        };
        match &response {
            Ok(_) => self.has_answered = true,
            Err(fault) if fault.kind() == FaultKind::RateLimited => self.throttled = Some(body),
            Err(_) => {}
        }
        response
    }

    async fn read(&mut self, response: Response) -> Result<(), Fault> {
        let name = self.call.name();
        if response.media_type() != "text/event-stream" {
            let answer = response.read().await?;
            if !T::MAY_BE_WHOLE {
                return Err(answer.invalid("something other than a stream of events"));
            }
            return self
                .thread
                .take(None, answer.json()?)
                .map(drop)
                .map_err(|fault| fault.context(name));
        }
        let (mut events, mut size) = (response.events(), 0);
        while let Some(event) = events.next().await? {
            size += event.data.len();
            if size > MOST_STREAMED {
                let endless =
                    format!("{name}: the stream did not end within {} MiB", MOST_STREAMED >> 20);
                return Err(Fault::product(endless).with_kind(FaultKind::TooLarge));
            }
            match self
                .take(event.name.as_deref(), event.data.trim())
                .map_err(|fault| fault.context(&name))?
            {
                Progress::Text => _ = self.first_part.get_or_insert_with(Instant::now),
                Progress::End => return Ok(()),
                Progress::Other => {}
            }
        }
        if !self.thread.may_close() {
            return Err(invalid("the stream ended before the answer did").context(name));
        }
        Ok(())
    }

    fn take(&mut self, name: Option<&str>, data: &str) -> Result<Progress, Fault> {
        match (name, data, serde_json::from_str(data)) {
            (Some("error"), _, error) => Err(reported(&error.unwrap_or_else(|_| data.into()))),
            (_, "[DONE]", _) => Ok(Progress::End),
            (Some("ping"), ..) | (_, "", _) => Ok(Progress::Other),
            (.., Ok(event)) => self.thread.take(name, event),
            (.., Err(_)) => Err(invalid(format!("an event is not JSON: {}", excerpt(data)))),
        }
    }
}

/// A route that has never been there, or never took such a request, is a mistake in the settings.
pub(super) async fn first_success(response: Response) -> Result<Response, Fault> {
    let is_ours = matches!(response.status().as_u16(), 404 | 405 | 415 | 422);
    response.success().await.map_err(|fault| {
        let advice = "check the address and the keys of the conversation's table";
        if is_ours { Fault::ours(format!("{fault}; {advice}")) } else { fault }
    })
}

#[async_trait]
impl<T: Thread> Channel for Streaming<T> {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        if let Some(call) = self.requests.first() {
            let problem = format!(
                "the product waits for approval of `{}`; approve or deny it first",
                excerpt(&call.tool)
            );
            return Err(Fault::ours(problem).without_effect());
        }
        let body = self.throttled.take().unwrap_or_else(|| self.thread.say(text));
        self.unread = Some((self.post(body).await?, ReplyBuilder::default()));
        Ok(())
    }

    fn awaits_approval(&self) -> bool {
        !self.requests.is_empty()
    }

    async fn approve(&mut self, approved: bool) -> Result<(), Fault> {
        let body = match self.throttled.take() {
            Some(body) => body,
            None => self.thread.approve(approved)?,
        };
        let response = self.post(body).await?;
        self.unread =
            Some((response, ReplyBuilder::after(std::mem::take(&mut self.requests), approved)));
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        if let Some((response, mut reply)) = self.unread.take() {
            self.first_part = None;
            self.fault = self.read(response).await.err();
            self.thread.report(&mut reply);
            let reply = reply.finish();
            self.requests = reply.approval_requests().cloned().collect();
            if !reply.is_empty() {
                return Ok(Some(reply));
            }
        }
        match self.fault.take() {
            Some(fault) => Err(fault),
            None => Ok(None),
        }
    }

    fn first_part(&self) -> Option<Instant> {
        self.first_part
    }

    fn awaited(&self) -> Option<String> {
        let state = if self.first_part.is_some() {
            "the reply began and did not end"
        } else {
            "no reply came"
        };
        Some(format!("{}: {state}", self.call.name()))
    }
}
