//! Tapping, typing, choosing and attaching. Each reads its control back.

use std::fmt::Display;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::device::{Attachment, Key, Keystroke, Spot};
use bridge_core::{Fault, Value, excerpt, json};
use tokio::time::{Instant, sleep};

use super::find::{Kind, POLL, Purpose};
use super::{Frame, Page, PageScreen};
use crate::{not_found, rejected};

/// Longer text is pasted, not typed key by key.
const MOST_KEYS: usize = 200;

impl<P: Page> PageScreen<P> {
    pub(super) async fn tap(&self, spot: &Spot) -> Result<(), Fault> {
        if let Some(point) = self.point(spot) {
            return self.page.stroke(&[point]).await;
        }
        let target = self.reach(spot, Purpose::Tap).await?;
        match target.kind {
            Some(Kind::List | Kind::Option) => {
                outcome(spot, self.page.run(target.frame, "tapList", &json!({})).await?)?;
            }
            _ => self.page.stroke(&[target.at]).await?,
        }
        self.read_back(spot, target.frame, "readBack").await
    }

    /// Types at the end of a field. Without text, it empties the field.
    pub(super) async fn edit(&self, field: Option<&Spot>, text: Option<&str>) -> Result<(), Fault> {
        match field {
            Some(point @ Spot::Point(..)) => self.tap(point).await?,
            Some(field) => _ = self.reach(field, Purpose::Type).await?,
            None => {}
        }
        let task = if text.is_some() { "append" } else { "clear" };
        let answers = self.everywhere(task, &json!({ "text": text })).await?;
        let (frame, answer) = answers.into_iter().next().ok_or_else(|| {
            not_found("no field that can be typed in has the focus; tap one, or name one")
        })?;
        let name = field.map_or("the field".to_owned(), |field| format!("the field {field}"));
        if outcome(&name, Some(answer))?["done"] != true {
            self.write(text.unwrap_or_default()).await?;
        }
        self.read_back(name, frame, "readBack").await
    }

    async fn write(&self, text: &str) -> Result<(), Fault> {
        let characters = Vec::from_iter(text.chars());
        if characters.len() > MOST_KEYS {
            return self.page.insert(text).await;
        }
        for run in characters.chunk_by(|a, b| self.page.has_key(*a) == self.page.has_key(*b)) {
            if self.page.has_key(run[0]) {
                let keys = run.iter().map(|one| Keystroke::from(Key::Character(*one)));
                self.page.press(&Vec::from_iter(keys)).await?;
            } else {
                self.page.insert(&String::from_iter(run)).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn select(&self, list: &Spot, option: &str) -> Result<(), Fault> {
        let (target, given) = (self.reach(list, Purpose::Choose).await?, json!({ "text": option }));
        if target.kind == Some(Kind::List) {
            outcome(list, self.page.run(target.frame, "choose", &given).await?)?;
            return self.read_back(list, target.frame, "readBack").await;
        }
        // A list that the page draws itself is used as a person would use it.
        self.page.run(target.frame, "expectChoice", &given).await?;
        let opened = Instant::now();
        self.page.stroke(&[target.at]).await?;
        self.settle(opened).await?;
        self.tap(&Spot::Named(option.to_owned())).await?;
        self.read_back(list, target.frame, "readChoiceBack").await
    }

    pub(super) async fn upload(&self, into: &Spot, file: &Attachment) -> Result<(), Fault> {
        let (target, nothing) = (self.reach(into, Purpose::Upload).await?, json!({}));
        if target.kind != Some(Kind::File) {
            self.page.run(target.frame, "catchFileField", &nothing).await?;
            self.page.stroke(&[target.at]).await?;
            let caught = self.poll(target.frame, "caughtFileField", |it| !it.is_null()).await?;
            self.page.run(target.frame, "release", &nothing).await?;
            if caught.is_null() {
                return Err(rejected(format!("{into} asks for no file")));
            }
        }
        let given = json!({
            "name": file.name,
            "media": mime_guess::from_path(&file.name).first_or_octet_stream().essence_str(),
            "content": BASE64_STANDARD.encode(&file.content),
        });
        outcome(into, self.page.run(target.frame, "attach", &given).await?).map(drop)
    }

    /// Fails unless the control shows the step's effect. A page that has gone on has taken it.
    async fn read_back(&self, name: impl Display, frame: Frame, task: &str) -> Result<(), Fault> {
        match self.poll(frame, task, |why| !why.is_string()).await?.as_str() {
            Some(why) => Err(rejected(format!("{name} {}", excerpt(why)))),
            None => Ok(()),
        }
    }

    /// A page may ask its server before it shows an effect.
    async fn poll(
        &self,
        frame: Frame,
        task: &str,
        is_final: fn(&Value) -> bool,
    ) -> Result<Value, Fault> {
        let (started, limit) = (Instant::now(), self.settings.wait.min(Duration::from_secs(3)));
        loop {
            // This also answers a dialog that the step has opened.
            self.page.frames().await?;
            let answer = self.page.run(frame, task, &json!({})).await?.unwrap_or_default();
            if is_final(&answer) || started.elapsed() >= limit {
                return Ok(answer);
            }
            sleep(POLL).await;
        }
    }
}

/// A task's answer, or what stood in its way.
fn outcome(name: impl Display, answer: Option<Value>) -> Result<Value, Fault> {
    // A change may well replace the page before the task has answered.
    let answer = answer.unwrap_or_else(|| json!({ "done": true }));
    match (answer["obstacle"].as_str(), answer["error"].as_str()) {
        (Some(why), _) if answer["missing"] == true => {
            Err(not_found(format!("{name} {}", excerpt(why))))
        }
        (Some(why), _) => Err(rejected(format!("{name} {}", excerpt(why)))),
        (None, Some(error)) => Err(Fault::ours(format!("{name} was not used: {}", excerpt(error)))),
        (None, None) => Ok(answer),
    }
}
