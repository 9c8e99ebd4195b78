//! The permission boundary. Dispatch takes a [`Permit`], and only the gate can make one.

use std::sync::Arc;

use crate::base::{Ceiling, excerpt, suggest};
use crate::data::{Action, Args, Command, Signature, is_command};
use crate::define::{DevicePlan, Grant, Project};

pub(crate) struct Gate {
    grant: Arc<Grant>,
    project: Project,
    device_plan: DevicePlan,
}

/// An action that the gate has let through.
pub(crate) struct Permit(Action);

/// An action that never reaches the product.
pub(crate) struct Refused {
    pub(crate) action: String,
    pub(crate) reason: String,
}

impl Gate {
    pub(crate) fn new(grant: Arc<Grant>, project: &Project, device_plan: &DevicePlan) -> Self {
        Self { grant, project: project.clone(), device_plan: device_plan.clone() }
    }

    pub(crate) fn grant(&self) -> &Grant {
        &self.grant
    }

    pub(crate) fn admit(&self, action: Action) -> Result<Permit, Refused> {
        let name = match &action {
            Action::Malformed { tool, .. } => tool,
            other => other.needs().unwrap_or_default(),
        };
        match self.objection(&action) {
            Some(reason) => Err(Refused { action: excerpt(name), reason }),
            None => Ok(Permit(action)),
        }
    }

    fn check_command(&self, signature: &Signature, args: &Args) -> Result<(), String> {
        signature.check(args)?;
        match (Command::read(&signature.name, args)?, &self.device_plan.device) {
            (Command::Open(url), Some(device)) => device.scheme.permit_open(&device.wanted, &url),
            _ => Ok(()),
        }
    }

    fn objection(&self, action: &Action) -> Option<String> {
        let integration = self.project.integration();
        let not_granted = |name: &str| {
            let granted: Vec<&str> = self.grant.names().map(String::as_str).collect();
            let granted =
                if granted.is_empty() { "nothing".to_owned() } else { granted.join(", ") };
            format!("`{}` is not granted; the grant is: {}", excerpt(name), excerpt(&granted))
        };
        if let Some(name) = action.needs().filter(|name| !self.grant.has(name)) {
            return Some(not_granted(name));
        }
        match action {
            Action::Malformed { problem, .. } => Some(problem.clone()),
            Action::Say { text, .. } if text.trim().is_empty() => {
                Some("an empty message is never sent".to_owned())
            }
            Action::Say { to: Some(name), .. }
                if integration.conversation(Some(name)).is_none() =>
            {
                let hint = suggest(name, integration.specialists().map(|(name, _)| name));
                Some(format!("there is no specialist `{}`; {hint}", excerpt(name)))
            }
            Action::Call { args, .. } if is_too_large(args) => {
                Some(format!("the arguments are larger than {}", Ceiling::ARGUMENTS))
            }
            Action::Call { tool, args } => match (self.grant.tool(tool), integration.tools()) {
                (Some(signature), _) if is_command(tool) => {
                    self.check_command(signature, args).err()
                }
                (Some(signature), Some(tools)) => tools.validate(signature, args).err(),
                // `publish` and `conversation.say` are granted names, but not tools.
                _ => Some(format!("`{}` is not a tool", excerpt(tool))),
            },
            Action::Artifact(artifact) if artifact.title.trim().is_empty() => {
                Some("an artifact needs a title".to_owned())
            }
            _ => None,
        }
    }
}

fn is_too_large(args: &Args) -> bool {
    !serde_json::to_vec(args).is_ok_and(|json| json.len() <= Ceiling::ARGUMENTS.get())
}

impl Permit {
    pub(crate) fn into_action(self) -> Action {
        self.0
    }
}
