//! Promethist's HTTP text pipeline: a `GET` per message, answered with lines.

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Channel, Conversation, Scope, Visit};
use bridge_core::file::{Section, duration};
use bridge_core::{Fault, Refusals, async_trait, json};
use cookie_store::RawCookie;
use serde::Deserialize;

use super::turn::{Dialect, Turn, Turns};
use crate::client::header::SET_COOKIE;
use crate::client::{Call, Lines, is_segment};
use crate::request::Endpoint;

/// How long `#exit` or another response may follow `#response-end`.
const QUIET: Duration = Duration::from_millis(500);
const SESSION_COOKIE: &str = "sessionId";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    key: String,
    locale: Option<String>,
    greets: Option<bool>,
    #[serde(default, with = "duration::optional")]
    quiet: Option<Duration>,
}

struct Promethist {
    endpoint: Endpoint,
    /// In place of the project's.
    address: Option<String>,
    keys: Keys,
}

pub(super) fn read(
    table: &Section,
    endpoint: &Endpoint,
) -> Result<Arc<dyn Conversation>, Refusals> {
    let keys: Keys = table.read()?;
    check_key(&keys.key).map_err(|why| table.at("key").refuse(why))?;
    Ok(Arc::new(Promethist { endpoint: endpoint.clone(), address: None, keys }))
}

/// The pipeline of an agent on any engine.
#[cfg(feature = "engine")]
pub(crate) fn at(endpoint: Endpoint, address: String, key: String) -> Box<dyn Conversation> {
    Box::new(Promethist {
        endpoint,
        address: Some(address),
        keys: Keys { key, locale: None, greets: None, quiet: None },
    })
}

pub(crate) fn check_key(key: &str) -> Result<(), String> {
    let plain = |c: char| c.is_ascii_alphanumeric() || ":._-".contains(c);
    let form = "write the key as `agent:REF` or `agent:REF.REVISION`";
    (is_segment(key) && key.chars().all(plain)).then_some(()).ok_or_else(|| form.to_owned())
}

#[async_trait]
impl Conversation for Promethist {
    fn greets(&self) -> bool {
        self.keys.greets.unwrap_or(true)
    }

    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        let headers = self.endpoint.headers().fill(&self.endpoint.values(visit));
        let call = (self.endpoint.client().get(self.address.as_deref().unwrap_or(visit.address())))
            .path(&format!("/api/pipeline/{}", self.keys.key))
            .query("inputFormat", "TEXT")
            .query("outputFormat", "TEXT")
            .query("textOnly", true)
            .query("locale", self.keys.locale.as_deref().unwrap_or("en-US"))
            .header("accept", "text/plain")
            .visit(visit)
            .public_cookie(SESSION_COOKIE)
            .headers(headers);
        let mut pipeline = Pipeline {
            name: call.name(),
            call,
            scope: visit.scope().clone(),
            quiet: self.keys.quiet.unwrap_or(QUIET),
            lines: None,
            in_text: false,
        };
        if !self.greets() {
            return Ok(Box::new(Turns::new(pipeline, None).idle()));
        }
        pipeline.send("#intro").await?;
        Ok(Box::new(Turns::new(pipeline, None)))
    }
}

struct Pipeline {
    call: Call,
    scope: Scope,
    quiet: Duration,
    lines: Option<Lines>,
    /// Whether the response that is under way has a line of text yet.
    in_text: bool,
    name: String,
}

impl Pipeline {
    async fn send(&mut self, text: &str) -> Result<(), Fault> {
        // The engine holds the last stream open until we let go of it.
        (self.lines, self.in_text) = (None, false);
        let call = self.call.clone().query("text", text);
        let response = call.send().await?.success().await?;
        if response.media_type() == "text/html" {
            return Err(response.read().await?.invalid("an HTML page"));
        }
        for line in response.headers().get_all(SET_COOKIE) {
            if let Ok(cookie) = RawCookie::parse(line.to_str().unwrap_or_default())
                && cookie.name() == SESSION_COOKIE
                && !cookie.value().is_empty()
            {
                self.scope.set_session(cookie.value());
            }
        }
        self.lines = Some(response.lines());
        Ok(())
    }

    fn hear(&mut self, line: &str, turn: &mut Turn) {
        // A Markdown heading has a space or another `#` there, and is text.
        let frame = line.strip_prefix('#').filter(|rest| rest.starts_with(char::is_alphabetic));
        let Some(frame) = frame else {
            if !line.trim().is_empty() {
                let gap = if std::mem::replace(&mut self.in_text, true) { "\n" } else { "" };
                turn.chunk(&format!("{gap}{}", line.trim_end()), Vec::new());
            }
            return;
        };
        let (name, detail) = frame.split_once([':', ' ', '?']).unwrap_or((frame, ""));
        match name {
            "exit" => turn.end(),
            "response-end" => turn.linger(self.quiet),
            "tool-call" | "multimodal-interaction" => {
                return turn.chunk("", vec![json!({ name: detail })]);
            }
            _ => return,
        }
        self.in_text = false;
    }
}

#[async_trait]
impl Dialect for Pipeline {
    async fn say(&mut self, text: &str) -> Result<(), Fault> {
        // The engine would take a leading `#` for a command.
        let guard = if text.starts_with('#') { " " } else { "" };
        self.send(&format!("{guard}{text}")).await
    }

    async fn listen(&mut self, turn: &mut Turn) -> Result<(), Fault> {
        let next = match &mut self.lines {
            Some(lines) => lines.next().await,
            None => Ok(None),
        };
        match next {
            Ok(Some(line)) => self.hear(&line, turn),
            Err(fault) if !turn.has_ended() => return Err(fault),
            Ok(None) | Err(_) => turn.exhaust(),
        }
        Ok(())
    }

    fn name(&self) -> &str {
        &self.name
    }
}
