//! A step as a file writes it.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{ScriptStep, UndoCall};
use crate::data::{Action, Args, Artifact, Check, Claim};

macro_rules! keys {
    ($($(#[$serde:meta])* $key:ident: $type:ty,)*) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a step such as { say = \"hello\" }")]
        pub(super) struct Keys {
            $($(#[$serde])* #[serde(default, skip_serializing_if = "Option::is_none")] $key: Option<$type>,)*
        }
    };
}

keys! {
    #[serde(rename = "as")] actor: String,
    say: String,
    to: String,
    approve: bool,
    call: String,
    args: Args,
    unchecked: bool,
    role: String,
    together: Vec<ScriptStep>,
    statuses: Vec<u16>,
    artifact: Artifact,
    finding: String,
    report: String,
    note: String,
    finish: Claim,
    reason: String,
    save: IndexMap<String, String>,
    expect: Vec<Check>,
    #[serde(with = "crate::base::duration::optional")] within: Duration,
    #[serde(with = "crate::base::duration::optional")] wait: Duration,
    undo: UndoCall,
}

impl TryFrom<Keys> for ScriptStep {
    type Error = &'static str;

    fn try_from(mut keys: Keys) -> Result<Self, Self::Error> {
        let actions = [
            keys.say.map(|text| Action::Say { text, to: keys.to.take() }),
            keys.approve.map(Action::Approve),
            keys.call.map(|tool| Action::Call { tool, args: keys.args.take().unwrap_or_default() }),
            keys.role.map(Action::SetRole),
            keys.artifact.map(Action::Artifact),
            keys.finding.map(Action::Finding),
            keys.report.map(Action::Report),
            keys.note.map(Action::Note),
            keys.finish.map(|claim| Action::finish(claim, keys.reason.take().unwrap_or_default())),
        ];
        let mut actions = actions.into_iter().flatten();
        let action = actions.next();
        if actions.next().is_some() || action.is_some() == keys.together.is_some() {
            return Err(
                "a step has exactly one of `say`, `call`, `artifact`, `finding`, `report`, \
                        `note`, `finish`, `approve`, `role` and `together`",
            );
        } else if keys.to.is_some() || keys.args.is_some() || keys.reason.is_some() {
            return Err("`to` goes with `say`, `args` with `call`, and `reason` with `finish`");
        }
        Ok(Self {
            action,
            together: keys.together.unwrap_or_default(),
            statuses: keys.statuses.unwrap_or_default(),
            actor: keys.actor,
            save: keys.save.unwrap_or_default(),
            expect: keys.expect.unwrap_or_default(),
            within: keys.within,
            wait: keys.wait,
            undo: keys.undo,
            unchecked: keys.unchecked.unwrap_or_default(),
        })
    }
}

impl From<ScriptStep> for Keys {
    fn from(step: ScriptStep) -> Self {
        let keys = Self {
            actor: step.actor,
            unchecked: step.unchecked.then_some(true),
            statuses: Some(step.statuses).filter(|all| !all.is_empty()),
            save: Some(step.save).filter(|all| !all.is_empty()),
            expect: Some(step.expect).filter(|all| !all.is_empty()),
            within: step.within,
            wait: step.wait,
            undo: step.undo,
            ..Self::default()
        };
        let Some(action) = step.action else {
            return Self { together: Some(step.together), ..keys };
        };
        match action {
            Action::Say { text, to } => Self { say: Some(text), to, ..keys },
            Action::Speak { text, .. } => Self { say: Some(text), ..keys },
            Action::Approve(answer) => Self { approve: Some(answer), ..keys },
            Action::Call { tool, args } => Self { call: Some(tool), args: Some(args), ..keys },
            Action::SetRole(role) => Self { role: Some(role), ..keys },
            Action::Artifact(artifact) => Self { artifact: Some(artifact), ..keys },
            Action::Finding(text) => Self { finding: Some(text), ..keys },
            Action::Report(text) => Self { report: Some(text), ..keys },
            Action::Note(text) => Self { note: Some(text), ..keys },
            Action::Finish { claim, reason } => {
                Self { finish: Some(claim), reason: Some(reason), ..keys }
            }
            Action::Think(_) | Action::Malformed { .. } | Action::End => keys,
        }
    }
}
