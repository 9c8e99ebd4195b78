//! Carrying out a device's commands.

use serde_json::{Value, json};
use tokio::time::Instant;

use super::dispatch::absent;
use super::episode::{End, Episode};
use super::watch::Cut;
use crate::base::{Fault, Secret, millis};
use crate::data::{Answer, Args, Command, Deed, Own, ToolResult};

impl Episode<'_> {
    pub(super) async fn operate(&mut self, tool: String, meant: Args) -> Result<Answer, End> {
        let device = self.run.station.device.clone();
        let screen = device.as_ref().and_then(|device| device.screen());
        let (Some(screen), Ok(mut command)) = (screen, Command::read(&tool, &meant)) else {
            return Err(absent(&tool));
        };
        let (mut args, mut meant, mut objection) = (meant, None, None);
        if let Command::Type { text, into, .. } = &mut command {
            let is_hidden = self.wait(&tool, screen.takes_password(into.as_ref())).await?;
            match (Own::of(&args).ok().flatten(), is_hidden) {
                (own, None) => {
                    let field =
                        into.as_ref().map_or("with the focus".to_owned(), ToString::to_string);
                    objection = Some(format!("the screen has no field {field}"));
                    // It may well have been meant for a password field.
                    own.is_none()
                        .then(|| args.insert("text".to_owned(), crate::base::REDACTED.into()));
                }
                (Some(own), Some(is_hidden)) => {
                    objection = self.own(own, is_hidden).map(|own| *text = own).err()
                }
                (None, Some(is_hidden)) => {
                    is_hidden.then(|| self.visit.scope().conceal(&Secret::new(&text)));
                    (args, meant) = self.with_habits(&tool, args, |_| true);
                    *text = args.get("text").and_then(Value::as_str).unwrap_or_default().to_owned();
                }
            }
        }
        self.evidence.sent(|| args.clone().into());
        self.commit(Deed::Called { tool: tool.clone(), args, meant }).await?;

        let sent = Instant::now();
        let done = match objection {
            Some(objection) => Err(objection),
            None => self.wait(&tool, screen.perform(&command)).await?,
        };
        let result = match done {
            Ok(()) => ToolResult::ok(json!({ "done": true })),
            // A script cannot try something else, and its next steps would act on the wrong screen.
            Err(why) if self.run.order.plan.agent().script().is_some() => {
                return Err(self.cut_short(&tool, Cut::Fault(Fault::product(why))));
            }
            Err(why) => ToolResult::rejected(why),
        };
        self.evidence.returned(&tool, &result);
        self.record(Deed::Returned {
            tool,
            result: result.clone(),
            after_ms: millis(sent.elapsed()),
        });
        Ok(Answer::Result(result))
    }

    /// A secret goes only where it is hidden, or an agent could have the product publish it.
    fn own(&self, own: Own, is_hidden: bool) -> Result<String, String> {
        let password = self.run.order.plan.actor(self.run.order.actor).1.password.as_ref();
        let secret = match own {
            Own::Login => return Ok(self.visit.who().login.clone()),
            _ if !is_hidden => return Err("that is not a password field".to_owned()),
            Own::Password => password.and_then(|password| password.get().ok()),
            Own::Credential => self.visit.credential(),
        };
        secret
            .map(|secret| secret.expose().to_owned())
            .ok_or_else(|| "the actor has none".to_owned())
    }
}
