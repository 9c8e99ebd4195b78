//! What the browser tells of one run's tabs, and what has to be answered at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use bridge_core::device::{Film, Picture, Problem, ProblemKind};
use bridge_core::voice::Ear;
use bridge_core::{Secret, Value, excerpt, json};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::cdp::Connection;
use super::sound;
use crate::lock;
use crate::origins::{Origins, origin};
use crate::picture::decoded;

const MOST_NOTICES: usize = 20;

/// A header that goes with the requests to one origin.
pub(super) struct SignInHeader {
    pub(super) origin: String,
    pub(super) name: String,
    pub(super) value: Secret,
}

pub(super) struct Observer {
    /// The commands that each new tab gets before it runs.
    pub(super) setup: Vec<(&'static str, Value)>,
    pub(super) origins: Origins,
    pub(super) header: Option<SignInHeader>,
    pub(super) film: Option<(Arc<dyn Film>, (u32, u32))>,
    pub(super) ear: Option<Ear>,
    pub(super) seen: Mutex<Seen>,
    pub(super) opened: Notify,
}

#[derive(Default)]
pub(super) struct Seen {
    /// The newest is in front.
    pub(super) tabs: Vec<Tab>,
    /// Requests that are under way, with their start and their URL.
    pub(super) requests: HashMap<String, (Instant, String)>,
    pub(super) last_request: Option<Instant>,
    pub(super) notices: Vec<String>,
    pub(super) problems: Vec<Problem>,
}

#[derive(Clone)]
pub(super) struct Tab {
    pub(super) session: String,
    /// The id of its top frame.
    pub(super) top: String,
    /// The script context of each frame, with the frame's id.
    pub(super) frames: Vec<(u64, String)>,
    pub(super) crashed: bool,
}

impl Seen {
    /// Each kind has its own limit, so that many failed requests cannot hide a script's error.
    fn report(&mut self, notice: String, problem: Problem) {
        let alike = self.problems.iter().filter(|other| other.kind == problem.kind).count();
        if alike < MOST_NOTICES && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
        self.note(notice);
    }

    fn note(&mut self, notice: String) {
        match self.notices.len() {
            _ if self.notices.contains(&notice) => {}
            ..MOST_NOTICES => self.notices.push(notice),
            MOST_NOTICES => self.notices.push("there was more of the kind".to_owned()),
            _ => {}
        }
    }
}

impl Observer {
    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        lock(&self.seen)
    }

    pub(super) fn hear(&self, browser: &Connection, session: &str, event: &str, params: &Value) {
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let mut seen = self.seen();
        let tab = seen.tabs.iter_mut().find(|tab| tab.session == session);
        match (event, tab) {
            ("Target.attachedToTarget", _) => {
                for (method, params) in &self.setup {
                    browser.tell(session, method, params.clone());
                }
                browser.tell(session, "Runtime.runIfWaitingForDebugger", json!({}));
                let (session, top) = (session.to_owned(), text("/targetInfo/targetId").to_owned());
                seen.tabs.push(Tab { session, top, frames: Vec::new(), crashed: false });
                seen.last_request = Some(Instant::now());
                self.opened.notify_one();
            }
            ("Target.detachedFromTarget", _) => seen.tabs.retain(|tab| tab.session != session),
            ("Inspector.targetCrashed", Some(tab)) => tab.crashed = true,
            ("Runtime.executionContextsCleared", Some(tab)) => tab.frames.clear(),
            ("Runtime.executionContextDestroyed", Some(tab)) => {
                tab.frames.retain(|(id, _)| params["executionContextId"] != *id);
            }
            ("Runtime.executionContextCreated", Some(tab))
                if params["context"]["auxData"]["isDefault"] == true =>
            {
                let frame = text("/context/auxData/frameId").to_owned();
                tab.frames.retain(|(_, other)| *other != frame);
                let at = if frame == tab.top { 0 } else { tab.frames.len() };
                tab.frames
                    .insert(at, (params["context"]["id"].as_u64().unwrap_or_default(), frame));
            }
            ("Fetch.requestPaused", Some(tab)) => {
                let is_top = params["resourceType"] == "Document" && text("/frameId") == tab.top;
                if let Some(why) = self.inspect(browser, session, params, is_top) {
                    seen.note(why);
                }
            }
            ("Page.javascriptDialogOpening", _) => {
                let answer = json!({ "accept": true, "promptText": text("/defaultPrompt") });
                browser.tell(session, "Page.handleJavaScriptDialog", answer);
                seen.note(format!("a dialog was accepted: {}", excerpt(text("/message"))));
            }
            ("Page.screencastFrame", _) => {
                browser.tell(
                    session,
                    "Page.screencastFrameAck",
                    json!({ "sessionId": params["sessionId"] }),
                );
                let in_front = seen.tabs.last().is_some_and(|tab| tab.session == session);
                if let Some((film, size)) = self.film.as_ref().filter(|_| in_front) {
                    film.show(Picture::new(decoded(&params["data"]), *size));
                }
            }
            ("Runtime.bindingCalled", _) if let Some(ear) = &self.ear => {
                sound::hear(ear, &params["payload"]);
            }
            _ => note_trouble(&mut seen, event, params),
        }
    }

    /// Lets a request go on, or says why it did not.
    fn inspect(
        &self,
        browser: &Connection,
        session: &str,
        params: &Value,
        is_top: bool,
    ) -> Option<String> {
        let (id, url) =
            (&params["requestId"], params["request"]["url"].as_str().unwrap_or_default());
        if let Some(why) = self.origins.permit(url).err().filter(|_| is_top) {
            browser.tell(
                session,
                "Fetch.failRequest",
                json!({ "requestId": id, "errorReason": "Aborted" }),
            );
            return Some(format!("a page was not opened: {why}"));
        }
        let mut onward = json!({ "requestId": id });
        let is_its = |header: &&SignInHeader| {
            url::Url::parse(url).is_ok_and(|url| origin(&url) == header.origin)
        };
        // The change holds for this request alone, and not for where it is redirected.
        if let Some(SignInHeader { name, value, .. }) = self.header.as_ref().filter(is_its) {
            let own = params["request"]["headers"].as_object().into_iter().flatten();
            let own = own.filter(|(other, _)| !other.eq_ignore_ascii_case(name));
            let own = own.map(|(name, value)| json!({ "name": name, "value": value }));
            onward["headers"] =
                own.chain([json!({ "name": name, "value": value.expose() })]).collect();
        }
        browser.tell(session, "Fetch.continueRequest", onward);
        None
    }
}

/// Follows requests, and notes those that fail and the console's errors.
fn note_trouble(seen: &mut Seen, event: &str, params: &Value) {
    let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let status = params["response"]["status"].as_u64().unwrap_or_default();
    match event {
        // A worker's script has no loader, and its end is told to the worker alone.
        "Network.requestWillBeSent" if params["loaderId"] == "" => {}
        "Network.requestWillBeSent" if !matches!(text("/type"), "EventSource" | "Media") => {
            seen.requests.insert(
                text("/requestId").to_owned(),
                (Instant::now(), excerpt(text("/request/url"))),
            );
        }
        "Network.responseReceived"
            if status >= 400 && !text("/response/url").ends_with("/favicon.ico") =>
        {
            let (url, code) = (excerpt(text("/response/url")), u16::try_from(status).ok());
            seen.report(
                format!("{url} answered {status}"),
                Problem::new(ProblemKind::Request, url, code),
            );
        }
        "Network.loadingFinished" | "Network.loadingFailed" => {
            let Some((_, url)) = seen.requests.remove(text("/requestId")) else { return };
            seen.last_request = Some(Instant::now());
            if params["canceled"] != true && !text("/errorText").is_empty() {
                let notice = format!("{url} failed: {}", text("/errorText"));
                seen.report(notice, Problem::new(ProblemKind::Request, url, None));
            }
        }
        "Runtime.consoleAPICalled" if params["type"] == "error" => {
            let shown =
                |one: &Value| one["value"].as_str().or(one["description"].as_str()).map(excerpt);
            let words: Vec<_> =
                params["args"].as_array().into_iter().flatten().filter_map(shown).collect();
            let words = excerpt(&words.join(" "));
            seen.report(
                format!("console error: {words}"),
                Problem::new(ProblemKind::Console, words, None),
            );
        }
        "Runtime.exceptionThrown" => {
            let thrown = text("/exceptionDetails/exception/description").lines().next();
            let value = params["exceptionDetails"]["exception"]["value"].as_str();
            let words = excerpt(thrown.or(value).unwrap_or(text("/exceptionDetails/text")));
            seen.report(
                format!("uncaught error: {words}"),
                Problem::new(ProblemKind::Uncaught, words, None),
            );
        }
        _ => {}
    }
}
