//! The permission boundary. What reaches the product is sent by a method of [`Admitted`], and only
//! the gate can make one.

// A new kind of action must not compile until it is decided here.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::sync::Arc;

use super::{Actor, DevicePlan, Grant, Project, Uploads};
use crate::base::{Ceiling, Fault, PUBLISH, SAY, excerpt, suggest};
use crate::data::{
    Action, Args, Artifact, Audio, Command, Deed, Identity, Operation, Signature, ToolResult,
    is_command,
};
use crate::ports::{Actors, Channel, Integration, Screen, Site, Tools, Visit};

pub(crate) struct Gate {
    grant: Arc<Grant>,
    project: Project,
    devices: DevicePlan,
    keeps_notes: bool,
    roles: Vec<String>,
}

/// Something that the gate has let through. It can be read and sent, and never changed.
pub(crate) struct Admitted<T>(T);

/// What is to be done about an action that the gate has let through.
pub(crate) enum Dispatch {
    Message(Admitted<Utterance>),
    Approval(Admitted<Approval>),
    Role(Admitted<Role>),
    Call(Admitted<ToolRequest>),
    Command(Admitted<DeviceCall>),
    Publish(Admitted<Artifact>),
    Note(String),
    /// It only goes on the record.
    Record(Deed),
    Nothing,
}

pub(crate) struct Utterance {
    pub(crate) text: String,
    pub(crate) to: Option<String>,
    /// The agent's own sound for it, if the agent has a voice.
    pub(crate) audio: Option<Audio>,
}

pub(crate) struct Approval {
    pub(crate) approved: bool,
}

pub(crate) struct Role {
    pub(crate) name: String,
    actors: Arc<dyn Actors>,
}

pub(crate) struct ToolRequest {
    pub(crate) tool: String,
    pub(crate) args: Args,
    tools: Arc<dyn Tools>,
}

pub(crate) struct DeviceCall {
    pub(crate) tool: String,
    pub(crate) args: Args,
    pub(crate) operation: Operation,
    uploads: Uploads,
}

/// An action that never reaches the product.
pub(crate) struct Refused {
    pub(crate) action: String,
    pub(crate) reason: String,
}

impl Gate {
    pub(crate) fn new(
        grant: Arc<Grant>,
        project: &Project,
        actor: &Actor,
        devices: &DevicePlan,
    ) -> Self {
        Self {
            grant,
            project: project.clone(),
            devices: devices.clone(),
            keeps_notes: actor.keeps_notes,
            roles: actor.roles.iter().chain(&actor.role).cloned().collect(),
        }
    }

    pub(crate) fn grant(&self) -> &Grant {
        &self.grant
    }

    /// With `unchecked`, a tool's arguments need not fit its schema.
    pub(crate) fn admit(&self, action: Action, unchecked: bool) -> Result<Dispatch, Refused> {
        let refuse = |name: &str, reason| Refused { action: excerpt(name), reason };
        let message = |utterance| {
            self.admit_message(utterance).map(Dispatch::Message).map_err(|why| refuse(SAY, why))
        };
        match action {
            Action::Say { text, to } => message(Utterance { text, to, audio: None }),
            Action::Speak { text, audio } => {
                message(Utterance { text, to: None, audio: Some(audio) })
            }
            Action::Call { tool, args } if is_command(&tool) => self
                .admit_command(&tool, args)
                .map(Dispatch::Command)
                .map_err(|why| refuse(&tool, why)),
            Action::Call { tool, args } => self
                .admit_call(&tool, args, unchecked)
                .map(Dispatch::Call)
                .map_err(|why| refuse(&tool, why)),
            Action::Artifact(artifact) => self
                .admit_artifact(artifact)
                .map(Dispatch::Publish)
                .map_err(|why| refuse(PUBLISH, why)),
            Action::Approve(approved) => self
                .require(SAY)
                .map(|()| Dispatch::Approval(Admitted(Approval { approved })))
                .map_err(|why| refuse(SAY, why)),
            Action::SetRole(role) => {
                self.admit_role(role).map(Dispatch::Role).map_err(|why| refuse("role", why))
            }
            Action::Note(text) if self.keeps_notes => Ok(Dispatch::Note(text)),
            Action::Note(_) => Err(refuse("note", "this actor keeps no notes".to_owned())),
            Action::Malformed { tool, problem } => Err(refuse(&tool, problem)),
            Action::Finding(text) => Ok(Dispatch::Record(Deed::Finding { text })),
            Action::Report(text) => Ok(Dispatch::Record(Deed::Report { text })),
            Action::Think(text) => Ok(Dispatch::Record(Deed::Thought { text })),
            Action::Finish { claim, reason } => {
                Ok(Dispatch::Record(Deed::Finished { claim, reason }))
            }
            Action::End => Ok(Dispatch::Nothing),
        }
    }

    pub(crate) fn admit_message(&self, message: Utterance) -> Result<Admitted<Utterance>, String> {
        self.require(SAY)?;
        let integration = self.project.integration();
        match &message.to {
            _ if message.audio.is_none() && message.text.trim().is_empty() => {
                Err("an empty message is never sent".to_owned())
            }
            Some(name) if integration.conversation(Some(name)).is_none() => {
                let hint = suggest(name, integration.specialists().map(|(name, _)| name));
                Err(format!("there is no specialist `{}`; {hint}", excerpt(name)))
            }
            _ => Ok(Admitted(message)),
        }
    }

    pub(crate) fn admit_call(
        &self,
        tool: &str,
        args: Args,
        unchecked: bool,
    ) -> Result<Admitted<ToolRequest>, String> {
        let signature = self.signature(tool, &args)?;
        let tools = self.project.integration().tools().ok_or("the integration has no tools")?;
        if !unchecked {
            tools.validate(signature, &args)?;
        }
        Ok(Admitted(ToolRequest { tool: tool.to_owned(), args, tools: Arc::clone(tools) }))
    }

    pub(crate) fn admit_command(
        &self,
        tool: &str,
        args: Args,
    ) -> Result<Admitted<DeviceCall>, String> {
        self.signature(tool, &args)?.check(&args)?;
        let (operation, uploads) = (self.devices.admit(tool, &args)?, self.devices.uploads.clone());
        Ok(Admitted(DeviceCall { tool: tool.to_owned(), args, operation, uploads }))
    }

    fn admit_role(&self, name: String) -> Result<Admitted<Role>, String> {
        if !self.roles.contains(&name) {
            let hint = suggest(&name, &self.roles);
            return Err(format!(
                "the role `{}` is not in the actor's `roles`; {hint}",
                excerpt(&name)
            ));
        }
        let actors =
            self.project.integration().actors().ok_or("the integration has no accounts")?;
        Ok(Admitted(Role { name, actors: Arc::clone(actors) }))
    }

    fn admit_artifact(&self, artifact: Artifact) -> Result<Admitted<Artifact>, String> {
        self.require(PUBLISH)?;
        if artifact.title.trim().is_empty() {
            return Err("an artifact needs a title".to_owned());
        }
        Ok(Admitted(artifact))
    }

    fn signature(&self, tool: &str, args: &Args) -> Result<&Signature, String> {
        self.require(tool)?;
        if !serde_json::to_vec(args).is_ok_and(|json| json.len() <= Ceiling::ARGUMENTS.get()) {
            return Err(format!("the arguments are larger than {}", Ceiling::ARGUMENTS));
        }
        // `publish` and `conversation.say` are granted names, but not tools.
        self.grant.tool(tool).ok_or_else(|| format!("`{}` is not a tool", excerpt(tool)))
    }

    fn require(&self, name: &str) -> Result<(), String> {
        if self.grant.has(name) {
            return Ok(());
        }
        let granted: Vec<&str> = self.grant.names().map(String::as_str).collect();
        let granted = if granted.is_empty() { "nothing".to_owned() } else { granted.join(", ") };
        Err(format!("`{}` is not granted; the grant is: {}", excerpt(name), excerpt(&granted)))
    }
}

impl<T> std::ops::Deref for Admitted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Admitted<Utterance> {
    pub(crate) async fn send(&self, channel: &mut dyn Channel) -> Result<(), Fault> {
        channel.send(&self.text).await
    }

    pub(crate) async fn speak(
        &self,
        channel: &mut dyn Channel,
        audio: &Audio,
        over: Option<&Audio>,
    ) -> Result<(), Fault> {
        channel.speak(&self.text, audio, over).await
    }
}

impl Admitted<Approval> {
    pub(crate) async fn send(&self, channel: &mut dyn Channel) -> Result<(), Fault> {
        channel.approve(self.approved).await
    }
}

impl Admitted<Role> {
    pub(crate) async fn send(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        self.actors.align(site, &Identity { role: Some(self.name.clone()), ..who.clone() }).await
    }
}

impl Admitted<ToolRequest> {
    pub(crate) async fn send(&self, visit: &Visit) -> Result<ToolResult, Fault> {
        self.tools.call(visit, &self.tool, &self.args).await
    }
}

impl Admitted<DeviceCall> {
    /// `own_text` is what the call's `own` stands for, which the agent never learns.
    pub(crate) async fn send(
        &self,
        screen: &dyn Screen,
        own_text: Option<String>,
    ) -> Result<(), Fault> {
        let mut operation = self.operation.clone();
        if let (Operation::Basic(Command::Type { text, .. }), Some(own)) =
            (&mut operation, own_text)
        {
            *text = own;
        } else if let Operation::Upload { file, .. } = &mut operation {
            *file = self.uploads.read(&file.name).map_err(Fault::ours)?;
        }
        screen.operate(&operation).await
    }
}

impl Admitted<Artifact> {
    pub(crate) async fn send(
        &self,
        integration: &Integration,
        visit: &Visit,
    ) -> Result<String, Fault> {
        let publish =
            integration.publish().ok_or_else(|| Fault::ours("the integration cannot publish"))?;
        publish.publish(visit, self).await
    }
}
