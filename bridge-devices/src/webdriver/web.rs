//! A browser's session as a [`Page`].

use std::sync::{Arc, Mutex};

use bridge_core::device::{Keystroke, Problem};
use bridge_core::{Fault, Value, async_trait, excerpt, json};

use super::{Session, is_special_key};
use crate::lock;
use crate::page::{Cookie, Frame, Page, Point, SCRIPT, key_codes};
use crate::picture::decoded;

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
        let body = json!({ "script": script, "args": args });
        Ok(self.session.ask("execute/sync", Some(body)).await?.ok())
    }
}

#[async_trait]
impl Page for Web {
    /// Also accepts a dialog, and follows to a new tab.
    async fn frames(&self) -> Result<Vec<Frame>, Fault> {
        if let Ok(text) = self.session.ask("alert/text", None).await? {
            _ = self.session.ask("alert/accept", Some(json!({}))).await?;
            let text = excerpt(text.as_str().unwrap_or_default());
            lock(&self.notices).push(format!("a dialog was accepted: {text}"));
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
        self.session.stroke("mouse", path, 200).await
    }

    async fn hover(&self, point: Point) -> Result<(), Fault> {
        self.session.hover(point).await
    }

    async fn wheel(&self, by: (f64, f64)) -> Result<(), Fault> {
        // WebDriverAgent knows only pointers and keys.
        if self.session.is_on("ios") {
            return self.run(Frame(0), "scroll", &json!({ "by": by })).await.map(drop);
        }
        let size =
            self.execute("return [innerWidth, innerHeight];", json!([])).await?.unwrap_or_default();
        let share =
            |side: usize, share: f64| (size[side].as_f64().unwrap_or_default() * share) as i64;
        let scroll = json!({
            "type": "scroll", "x": share(0, 0.5), "y": share(1, 0.5), "deltaX": share(0, by.0), "deltaY": share(1, by.1),
        });
        self.session.perform(json!({ "type": "wheel", "id": "wheel", "actions": [scroll] })).await
    }

    async fn press(&self, keys: &[Keystroke]) -> Result<(), Fault> {
        let mut actions = Vec::new();
        for keystroke in keys {
            let keys = keystroke.modifiers.iter().chain([&keystroke.key]);
            let (down, up) = (keys.clone().map(|key| ("keyDown", key)), keys.rev());
            for (kind, key) in down.chain(up.map(|key| ("keyUp", key))) {
                actions.push(json!({ "type": kind, "value": key_codes(*key)?.1 }));
            }
        }
        self.session.perform(json!({ "type": "key", "id": "keyboard", "actions": actions })).await
    }

    /// On iOS, keys need the keyboard on the screen, which a script's focus does not bring up.
    fn has_key(&self, character: char) -> bool {
        let is_plain = !character.is_control() && !is_special_key(character);
        is_plain && character.len_utf16() == 1 && !self.session.is_on("ios")
    }

    async fn insert(&self, text: &str) -> Result<(), Fault> {
        self.run(Frame(0), "insert", &json!({ "text": text })).await.map(drop)
    }

    async fn navigate(&self, url: &str) -> Result<Result<(), String>, Fault> {
        self.session.navigate(url).await
    }

    async fn cookies(&self) -> Result<Vec<Cookie>, Fault> {
        let cookies = self.session.ask("cookie", None).await?.unwrap_or_default();
        Ok(serde_json::from_value(cookies).unwrap_or_default())
    }

    fn take_notices(&self) -> (Vec<String>, Vec<Problem>) {
        (std::mem::take(&mut lock(&self.notices)), Vec::new())
    }
}
