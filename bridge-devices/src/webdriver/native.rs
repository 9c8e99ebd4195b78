//! An Appium session as a [`Handset`].

use std::sync::Arc;

use bridge_core::device::{Key, Keystroke};
use bridge_core::{Fault, Value, async_trait, json};

use super::{Session, is_special_key};
use crate::app::{Handset, Node, Point, android_key};
use crate::picture::decoded;
use crate::{not_found, rejected};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub(super) struct Native(pub(super) Arc<Session>);

impl Native {
    async fn on(&self, node: &Node, command: &str, body: Option<Value>) -> Result<Value, Fault> {
        let query = json!({ "using": "xpath", "value": node.path });
        let found = self.0.ask("element", Some(query)).await?.map_err(not_found)?;
        let id = found[ELEMENT].as_str().unwrap_or_default();
        self.0.ask(&format!("element/{id}/{command}"), body).await?.map_err(rejected)
    }
}

#[async_trait]
impl Handset for Native {
    async fn source(&self) -> Result<String, Fault> {
        Ok(self.0.call("source", None).await?.as_str().unwrap_or_default().to_owned())
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Fault> {
        self.0.call("screenshot", None).await.map(|taken| decoded(&taken))
    }

    async fn size(&self) -> Result<Point, Fault> {
        let window = self.0.call("window/rect", None).await?;
        window["width"]
            .as_f64()
            .zip(window["height"].as_f64())
            .ok_or_else(|| Fault::ours("the screen has no size"))
    }

    async fn stroke(&self, from: Point, to: Point) -> Result<(), Fault> {
        self.0.stroke("touch", &[from, to][..if from == to { 1 } else { 2 }], 600).await
    }

    async fn tap(&self, node: &Node) -> Result<(), Fault> {
        self.on(node, "click", Some(json!({}))).await.map(drop)
    }

    async fn write(&self, field: &Node, text: &str) -> Result<(), Fault> {
        if text.contains(is_special_key) {
            return Err(Fault::ours(
                "the text has a character that WebDriver takes for a key, so nothing was typed",
            ));
        }
        self.on(field, "value", Some(json!({ "text": text }))).await.map(drop)
    }

    async fn text(&self, field: &Node) -> Result<Option<String>, Fault> {
        match self.on(field, "text", None).await {
            Err(fault) if crate::is_miss(&fault) => Ok(None),
            text => Ok(Some(text?.as_str().unwrap_or_default().to_owned())),
        }
    }

    /// Android's driver sets a field's text, where a line feed presses nothing.
    async fn enter(&self, field: &Node) -> Result<(), Fault> {
        if self.0.is_on("android") {
            return self.press(&Key::Enter.into()).await;
        }
        self.write(field, "\n").await
    }

    async fn press(&self, keystroke: &Keystroke) -> Result<(), Fault> {
        let held = keystroke.modifiers.iter().map(|modifier| match modifier {
            Key::Shift => 0x1,
            Key::Alt => 0x2,
            Key::Control => 0x1000,
            _ => 0x10000,
        });
        let metastate = held.fold(0, |all, one| all | one);
        let key = json!({ "keycode": android_key(keystroke.key)?, "metastate": metastate });
        let script = json!({ "script": "mobile: pressKey", "args": [key] });
        self.0.call("execute/sync", Some(script)).await.map(drop)
    }

    async fn back(&self) -> Result<(), Fault> {
        self.0.ask("back", Some(json!({}))).await?.map(drop).map_err(rejected)
    }

    async fn clear(&self, field: &Node) -> Result<(), Fault> {
        self.on(field, "clear", Some(json!({}))).await.map(drop)
    }

    async fn open(&self, url: &str) -> Result<(), Fault> {
        self.0.ask("url", Some(json!({ "url": url }))).await?.map(drop).map_err(rejected)
    }
}
