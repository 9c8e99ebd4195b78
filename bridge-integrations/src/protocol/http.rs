//! One request per message, answered with JSON, text, server-sent events or lines.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Reply, Visit};
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait, json};
use serde::Deserialize;

use super::frame::Frame;
use super::reading::{Listener, Reading};
use super::turn::{Dialect, Turn, Turns};
use crate::client::header::LOCATION;
use crate::client::{Answer, Call, Events, Lines, Response, StatusCode};
use crate::request::{Endpoint, Placeholders, Request};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    stream: Option<Stream>,
    join: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stream {
    Sse,
    Lines,
}

/// A request that goes before the first message.
struct Start {
    request: Request,
    session: Option<Path>,
}

#[derive(Clone)]
struct Http {
    endpoint: Endpoint,
    request: Arc<Request>,
    start: Option<Arc<Start>>,
    reading: Arc<Reading>,
    stream: Option<Stream>,
    join: bool,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let mut refusals = Refusals::default();
    let known = super::placeholders(endpoint).with(["history"]);
    let request = refusals.keep(Request::read(table, &known));
    let reading = table.only(&Reading::KEYS).read_partial::<Reading>(&mut refusals);
    let rest = table.without(Request::keys()).without(Reading::KEYS).without(["start"]);
    let keys = rest.read_partial::<Keys>(&mut refusals);
    let start = table.at("start");
    let start = start.exists().then(|| Start::read(&start, &endpoint.placeholders()));
    let start = refusals.keep(start.transpose());
    let (Some(request), Some(reading), Some(keys), Some(start)) = (request, reading, keys, start)
    else {
        return Err(refusals);
    };
    if !request.uses("message") && !request.uses("history") {
        refusals.push(table.refuse("the request must hold {{message}} or {{history}}"));
    }
    if reading.greets && start.is_none() {
        refusals.push(table.at("greets").refuse("a greeting needs a `start` request to answer"));
    }
    refusals.into_result(Arc::new(Http {
        endpoint: endpoint.clone(),
        request: Arc::new(request),
        start: start.map(Arc::new),
        reading: Arc::new(reading),
        stream: keys.stream,
        join: keys.join.unwrap_or(true),
    }))
}

impl Start {
    fn read(table: &Section, known: &Placeholders) -> Result<Self, Refusals> {
        let request = Request::read_whole(&table.without(["session"]), known)?;
        Ok(Self { request, session: table.at("session").optional()? })
    }
}

#[async_trait]
impl Conversation for Http {
    fn greets(&self) -> bool {
        self.reading.greets
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let mut exchange = Exchange {
            http: self.clone(),
            visit: visit.clone(),
            listener: Listener::new(&self.reading, visit.scope()),
            history: self.request.uses("history").then(Vec::new),
            name: String::new(),
            body: Body::Spent,
        };
        if let Some(start) = &self.start {
            let response = exchange.send(&start.request, None).await?;
            exchange.body = match &start.session {
                Some(path) => {
                    let answer = response.read().await?;
                    exchange.listener.keep_session(answer.select(path)?);
                    Body::Whole(answer)
                }
                None => Body::of(response, self.stream).await?,
            };
        }
        let turns = Turns::new(exchange, self.reading.quiet);
        Ok(Box::new(if self.greets() { turns } else { turns.idle() }))
    }
}

/// Asks at the `Location` of a 202 until the reply is there. The job's `silence` limit bounds it.
async fn poll(call: Call, mut response: Response) -> Result<Response, Fault> {
    const USUAL_PAUSE: Duration = Duration::from_millis(500);
    const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
    while matches!(response.status(), StatusCode::ACCEPTED | StatusCode::TOO_MANY_REQUESTS) {
        let answer = response.read().await?;
        tokio::time::sleep(answer.retry_after().unwrap_or(USUAL_PAUSE).max(SHORTEST_PAUSE)).await;
        response = call.clone().send().await?;
    }
    response.success().await
}

enum Body {
    Whole(Answer),
    Events(Events),
    Lines(Lines),
    Spent,
}

impl Body {
    /// A declared type wins over the project's `stream`, since a server may answer either way.
    async fn of(response: Response, stream: Option<Stream>) -> Result<Self, Fault> {
        let media_type = response.media_type();
        let has_lines =
            ["ndjson", "jsonl", "json-lines"].iter().any(|one| media_type.contains(one));
        Ok(match (media_type.as_str(), stream) {
            ("text/event-stream", _) => Self::Events(response.events()),
            _ if has_lines => Self::Lines(response.lines()),
            ("text/html", _) | ("application/json", Some(Stream::Sse)) | (_, None) => {
                Self::Whole(response.read().await?)
            }
            (_, Some(Stream::Sse)) => Self::Events(response.events()),
            (_, Some(Stream::Lines)) => Self::Lines(response.lines()),
        })
    }
}

struct Exchange {
    http: Http,
    visit: Visit,
    listener: Listener,
    /// Kept only if the request holds it.
    history: Option<Vec<Value>>,
    name: String,
    body: Body,
}

impl Exchange {
    async fn send(&mut self, request: &Request, message: Option<&str>) -> Result<Response, Fault> {
        let values = self.http.endpoint.values(&self.visit).with("message", message);
        let values = values.with("session", self.listener.session.clone());
        let call =
            self.http.endpoint.call(request, &values.with("history", self.history.clone()))?;
        self.name = call.name();
        let response = call.clone().send().await?;
        let is_queued = response.status() == StatusCode::ACCEPTED && message.is_some();
        if let Some(Ok(link)) =
            response.headers().get(LOCATION).filter(|_| is_queued).map(|it| it.to_str())
        {
            return Box::pin(poll(call.poll(link), response)).await;
        }
        response.success().await
    }

    fn hear_whole(&mut self, answer: &Answer, turn: &mut Turn) -> Result<(), Fault> {
        let (text, reading) = (answer.checked_text()?, &self.http.reading);
        let paths = [&reading.reply, &reading.chunk];
        let wants_json = paths.into_iter().flatten().any(|path| path.to_string() != "$");
        if wants_json || answer.media_type().ends_with("/json") {
            answer.json::<serde::de::IgnoredAny>()?;
        } else if answer.media_type() == "text/html" && text.trim_start().starts_with('<') {
            // The type alone says little: it is many frameworks' default for any string.
            return Err(answer.invalid("an HTML page"));
        }
        self.listener.hear(&Frame::text(None, text.into_owned()), false, turn)?;
        turn.exhaust();
        self.listener.verify()
    }

    async fn next_frame(&mut self, turn: &Turn) -> Result<Option<Frame>, Fault> {
        let (event, text) = match &mut self.body {
            Body::Events(events) => loop {
                match events.next_block().await? {
                    Some((name, Some(data))) => {
                        break (name.or_else(|| Some("message".into())), data);
                    }
                    Some((name, None)) => {
                        let mark = Frame::text(name, String::new());
                        if mark.is("error") || self.http.reading.is_mark(&mark) {
                            return Ok(Some(mark));
                        }
                    }
                    None => return Ok(None),
                }
            },
            Body::Lines(lines) => match lines.next().await? {
                Some(line) if self.http.reading.reply.is_none() && turn.has_begun() => {
                    (None, if self.http.join { format!("\n{line}") } else { line })
                }
                Some(line) => (None, line),
                None => return Ok(None),
            },
            Body::Whole(_) | Body::Spent => return Ok(None),
        };
        Ok(Some(Frame::text(event, text)))
    }
}

#[async_trait]
impl Dialect for Exchange {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        self.body = Body::Spent;
        self.listener.begin();
        if let Some(history) = &mut self.history {
            history.push(json!({ "role": "user", "content": text }));
        }
        let response = self.send(&Arc::clone(&self.http.request), Some(text)).await;
        if response.is_err()
            && let Some(history) = &mut self.history
        {
            history.pop();
        }
        self.body = Body::of(response?, self.http.stream).await?;
        Ok(())
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        match std::mem::replace(&mut self.body, Body::Spent) {
            Body::Whole(answer) => return self.hear_whole(&answer, turn),
            stream => self.body = stream,
        }
        match self.next_frame(turn).await {
            Ok(Some(frame)) if frame.is("[DONE]") => {
                turn.exhaust();
                self.listener.verify()
            }
            Ok(Some(frame)) if frame.event.as_deref() == Some("error") => Err(frame.as_error()),
            Ok(Some(frame)) => self.listener.hear(&frame, self.http.join, turn),
            Err(fault) if !turn.has_ended() => Err(fault),
            // Once the turn has ended, it does not matter how its stream does.
            Ok(None) | Err(_) => self.listener.finish(turn),
        }
    }

    fn heard(&mut self, reply: &Reply) {
        if let Some(history) = &mut self.history {
            history.push(json!({ "role": "assistant", "content": reply.text }));
        }
    }

    fn mismatch(&self) -> Option<String> {
        self.listener.mismatch()
    }

    fn name(&self) -> &str {
        &self.name
    }
}
