//! The tab in front, as a [`Page`].

use std::sync::Arc;
use std::time::Duration;

use bridge_core::device::{Keystroke, Problem};
use bridge_core::{Fault, Value, async_trait, json};
use futures::future::try_join_all;
use tokio::time::Instant;

use super::Format;
use super::cdp::{CallResult, Connection};
use super::input::key_events;
use super::observer::{Observer, Tab};
use crate::disconnected;
use crate::page::{Cookie, Frame, Page, Point, SCRIPT};
use crate::picture::{QUALITY, decoded};

pub(super) struct Tabs {
    pub(super) browser: Arc<Connection>,
    pub(super) observer: Arc<Observer>,
    pub(super) context: String,
    pub(super) format: Format,
}

impl Tabs {
    pub(super) fn front(&self) -> Result<Tab, Fault> {
        match self.observer.seen().tabs.last() {
            _ if self.browser.is_lost() => Err(disconnected("the browser has gone")),
            Some(tab) if tab.crashed => Err(disconnected("the browser's tab crashed")),
            Some(tab) => Ok(tab.clone()),
            None => Err(Fault::product("the page closed its last tab")),
        }
    }

    /// The browser may refuse because the page is changing, which is no fault unless the tab is lost.
    pub(super) async fn ask(&self, method: &str, params: Value) -> Result<CallResult, Fault> {
        let answer = self.browser.ask(&self.front()?.session, method, params).await?;
        self.front().map(|_| answer)
    }

    /// Sends input events together. The tab may well close because of them.
    async fn input(&self, events: impl IntoIterator<Item = (&str, Value)>) -> Result<(), Fault> {
        let session = self.front()?.session;
        let sent: Vec<_> = events
            .into_iter()
            .map(|(method, event)| self.browser.ask(&session, method, event))
            .collect();
        try_join_all(sent).await?;
        self.front().map(drop)
    }
}

#[async_trait]
impl Page for Tabs {
    async fn frames(&self) -> Result<Vec<Frame>, Fault> {
        Ok(self.front()?.frames.iter().map(|(context, _)| Frame(*context)).collect())
    }

    async fn run(
        &self,
        Frame(context): Frame,
        task: &str,
        given: &Value,
    ) -> Result<Option<Value>, Fault> {
        let call = json!({
            "executionContextId": context,
            "functionDeclaration": format!("function (task, its) {{ {SCRIPT}\nreturn bridgePage(task, its); }}"),
            "arguments": [{ "value": task }, { "value": given }],
            "returnByValue": true,
        });
        let answer = self.ask("Runtime.callFunctionOn", call).await?.unwrap_or_default();
        Ok(answer["result"]["value"].as_str().and_then(|json| serde_json::from_str(json).ok()))
    }

    async fn offset(&self, Frame(context): Frame) -> Result<Option<Point>, Fault> {
        let Tab { top, frames, .. } = self.front()?;
        let Some((_, frame)) = frames.iter().find(|(id, _)| *id == context) else {
            return Ok(None);
        };
        if *frame == top {
            return Ok(Some((0.0, 0.0)));
        }
        let owner =
            self.ask("DOM.getFrameOwner", json!({ "frameId": frame })).await?.unwrap_or_default();
        let model =
            self.ask("DOM.getBoxModel", json!({ "backendNodeId": owner["backendNodeId"] })).await?;
        let corner = &model.unwrap_or_default()["model"]["content"];
        Ok(corner[0].as_f64().zip(corner[1].as_f64()))
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Fault> {
        let mut why = String::new();
        // A page that is being replaced has no picture for a moment.
        for _ in 0..20 {
            let format = json!({ "format": "jpeg", "quality": QUALITY, "optimizeForSpeed": true });
            match self.ask("Page.captureScreenshot", format).await? {
                Ok(taken) => return Ok(decoded(&taken["data"])),
                Err(refusal) => why = refusal,
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(Fault::ours(format!("the browser took no screenshot: {why}")))
    }

    async fn stroke(&self, path: &[Point]) -> Result<(), Fault> {
        let (Some(first), Some(last)) = (path.first(), path.last()) else { return Ok(()) };
        let moves = path.iter().skip(1);
        if self.format.is_phone {
            let touch = |kind, point: Option<&Point>| {
                let points = Value::from_iter(point.map(|(x, y)| json!({ "x": x, "y": y })));
                ("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points }))
            };
            let moves = moves.map(|point| touch("touchMove", Some(point)));
            let all: Vec<_> = [touch("touchStart", Some(first))]
                .into_iter()
                .chain(moves)
                .chain([touch("touchEnd", None)])
                .collect();
            return self.input(all).await;
        }
        let mouse = |kind, (x, y): &Point, held: bool| {
            let button = if kind == "mouseMoved" && !held { "none" } else { "left" };
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "buttons": u8::from(held), "clickCount": 1 });
            ("Input.dispatchMouseEvent", event)
        };
        self.input([mouse("mouseMoved", first, false), mouse("mousePressed", first, true)]).await?;
        // Moves that are sent together are merged into one.
        for point in moves {
            self.input([mouse("mouseMoved", point, true)]).await?;
        }
        self.input([mouse("mouseReleased", last, false)]).await
    }

    async fn wheel(&self, (right, down): (f64, f64)) -> Result<(), Fault> {
        let (width, height) = (f64::from(self.format.width), f64::from(self.format.height));
        let event = json!({
            "type": "mouseWheel", "x": width / 2.0, "y": height / 2.0, "deltaX": right * width, "deltaY": down * height,
        });
        self.input([("Input.dispatchMouseEvent", event)]).await
    }

    async fn hover(&self, (x, y): Point) -> Result<(), Fault> {
        let event = json!({ "type": "mouseMoved", "x": x, "y": y });
        self.input([("Input.dispatchMouseEvent", event)]).await
    }

    async fn press(&self, keys: &[Keystroke]) -> Result<(), Fault> {
        let events = keys.iter().map(key_events).collect::<Result<Vec<_>, _>>()?.concat();
        self.input(Vec::from_iter(events.into_iter().map(|it| ("Input.dispatchKeyEvent", it))))
            .await
    }

    async fn insert(&self, text: &str) -> Result<(), Fault> {
        self.input([("Input.insertText", json!({ "text": text }))]).await
    }

    async fn navigate(&self, url: &str) -> Result<Result<(), String>, Fault> {
        let went = self.ask("Page.navigate", json!({ "url": url })).await?;
        Ok(went.and_then(|went| match went["errorText"].as_str() {
            // A page that says 404 is still a page.
            None | Some("" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") => Ok(()),
            Some(error) => Err([error.to_owned()]
                .into_iter()
                .chain(self.observer.seen().notices.pop())
                .collect::<Vec<_>>()
                .join("; ")),
        }))
    }

    fn idle(&self, since: Instant) -> Duration {
        let seen = self.observer.seen();
        let is_busy = seen.requests.values().any(|(start, _)| *start >= since);
        if is_busy {
            Duration::ZERO
        } else {
            seen.last_request.map_or(Duration::MAX, |last| last.elapsed())
        }
    }

    async fn cookies(&self) -> Result<Vec<Cookie>, Fault> {
        let context = json!({ "browserContextId": self.context });
        let mut answer = self.browser.call("", "Storage.getCookies", context).await?;
        Ok(serde_json::from_value(answer["cookies"].take()).unwrap_or_default())
    }

    fn take_notices(&self) -> (Vec<String>, Vec<Problem>) {
        let mut seen = self.observer.seen();
        (std::mem::take(&mut seen.notices), std::mem::take(&mut seen.problems))
    }
}
