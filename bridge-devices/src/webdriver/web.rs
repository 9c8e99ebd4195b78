//! A browser's session as a [`Page`].

use std::sync::{Arc, Mutex};

use bridge_core::{Fault, Value, async_trait, excerpt, json};

use super::Session;
use crate::lock;
use crate::page::{Frame, Page, Point, SCRIPT};
use crate::picture::decoded;

const ENTER: &str = "\u{E007}";

pub(super) struct Web {
    session: Arc<Session>,
    /// The windows that are known. The last is in front.
    windows: Mutex<Vec<Value>>,
    notices: Mutex<Vec<String>>,
}

impl Web {
    pub(super) fn new(session: Arc<Session>) -> Self {
        Self { session, windows: Mutex::default(), notices: Mutex::default() }
    }

    async fn execute(&self, script: &str, args: Value) -> Result<Option<Value>, Fault> {
        Ok(self
            .session
            .ask("execute/sync", Some(json!({ "script": script, "args": args })))
            .await?
            .ok())
    }

    fn note(&self, done: Result<(), String>) {
        lock(&self.notices).extend(done.err());
    }
}

#[async_trait]
impl Page for Web {
    /// Also accepts a dialog, and follows to a new tab.
    async fn frames(&self) -> Result<Vec<Frame>, Fault> {
        if let Ok(text) = self.session.ask("alert/text", None).await? {
            _ = self.session.ask("alert/accept", Some(json!({}))).await?;
            self.note(Err(format!(
                "a dialog was accepted: {}",
                excerpt(text.as_str().unwrap_or_default())
            )));
        }
        let open = self.session.call("window/handles", None).await?;
        let open = open.as_array().cloned().unwrap_or_default();
        let front = {
            let mut known = lock(&self.windows);
            let before = known.last().cloned();
            known.retain(|window| open.contains(window));
            let new: Vec<Value> =
                open.into_iter().filter(|window| !known.contains(window)).collect();
            known.extend(new);
            known.last().cloned().filter(|front| before.is_some_and(|before| before != *front))
        };
        if let Some(front) = front {
            self.session.call("window", Some(json!({ "handle": front }))).await?;
        }
        Ok(vec![Frame(0)])
    }

    async fn run(&self, _frame: Frame, task: &str, given: &Value) -> Result<Option<Value>, Fault> {
        let script = format!(
            "{SCRIPT}\nreturn bridgePage(arguments[0], {{ ...arguments[1], descend: true }});"
        );
        let answer = self.execute(&script, json!([task, given])).await?;
        Ok(answer.and_then(|answer| serde_json::from_str(answer.as_str()?).ok()))
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Fault> {
        self.session.call("screenshot", None).await.map(|taken| decoded(&taken))
    }

    async fn stroke(&self, path: &[Point]) -> Result<(), Fault> {
        self.session.stroke("mouse", path, 200).await.map(|done| self.note(done))
    }

    async fn wheel(&self, by: (f64, f64)) -> Result<(), Fault> {
        let size =
            self.execute("return [innerWidth, innerHeight];", json!([])).await?.unwrap_or_default();
        let share =
            |side: usize, share: f64| (size[side].as_f64().unwrap_or_default() * share) as i64;
        let scroll = json!({
            "type": "scroll", "x": share(0, 0.5), "y": share(1, 0.5), "deltaX": share(0, by.0), "deltaY": share(1, by.1),
        });
        let done = self
            .session
            .perform(json!({ "type": "wheel", "id": "wheel", "actions": [scroll] }))
            .await;
        done.map(|done| self.note(done))
    }

    /// As keys, some characters would be taken for special ones, and others refused.
    async fn write(&self, text: &str) -> Result<(), Fault> {
        self.run(Frame(0), "insert", &json!({ "text": text })).await.map(drop)
    }

    async fn press_enter(&self) -> Result<(), Fault> {
        let actions = ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": ENTER }));
        let done = self
            .session
            .perform(json!({ "type": "key", "id": "keyboard", "actions": actions }))
            .await;
        done.map(|done| self.note(done))
    }

    async fn navigate(&self, url: &str) -> Result<Result<(), String>, Fault> {
        Ok(self.session.ask("url", Some(json!({ "url": url }))).await?.map(drop))
    }

    async fn notices(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.notices))
    }
}
