//! An Appium session as a [`Handset`].

use std::sync::Arc;

use bridge_core::{Fault, Value, async_trait, json};

use super::Session;
use crate::app::{Done, Handset, Node, Point};
use crate::picture::decoded;

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub(super) struct Native(pub(super) Arc<Session>);

impl Native {
    async fn on(&self, node: &Node, command: &str, body: Value) -> Done {
        let found = match self
            .0
            .ask("element", Some(json!({ "using": "xpath", "value": node.path })))
            .await?
        {
            Ok(found) => found,
            Err(why) => return Ok(Err(why)),
        };
        let id = found[ELEMENT].as_str().unwrap_or_default();
        Ok(self.0.ask(&format!("element/{id}/{command}"), Some(body)).await?.map(drop))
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

    async fn stroke(&self, from: Point, to: Point) -> Done {
        self.0.stroke("touch", &[from, to][..if from == to { 1 } else { 2 }], 600).await
    }

    async fn tap(&self, node: &Node) -> Done {
        self.on(node, "click", json!({})).await
    }

    async fn write(&self, field: &Node, text: &str, enter: bool) -> Done {
        if text.contains(|c| ('\u{E000}'..='\u{E05D}').contains(&c)) {
            return Err(Fault::ours(
                "the text has a character that WebDriver takes for a key, so nothing was typed",
            ));
        }
        self.on(
            field,
            "value",
            json!({ "text": format!("{text}{}", if enter { "\n" } else { "" }) }),
        )
        .await
    }

    async fn clear(&self, field: &Node) -> Done {
        self.on(field, "clear", json!({})).await
    }

    async fn open(&self, url: &str) -> Done {
        Ok(self.0.ask("url", Some(json!({ "url": url }))).await?.map(drop))
    }
}
