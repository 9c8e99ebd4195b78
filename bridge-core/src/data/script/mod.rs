//! An agent that does as it is told.

mod selector;
mod step;
mod written;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use selector::Selector;
pub use step::*;

use super::{Action, Artifact, Claim};

/// A fixed list of actions. Each one that reaches the product is a turn, and the episode ends
/// with the script. A [`ScriptStep`] adds other actors, saved values, checks and undo calls.
///
/// ```
/// use bridge_core::{Script, json};
///
/// let script = Script::new().call("search", json!({ "q": "globex" })).say("globx terms?");
/// assert_eq!(script.actions().len(), 2);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<ScriptStep>", into = "Vec<ScriptStep>")]
#[must_use]
pub struct Script {
    steps: Vec<ScriptStep>,
    actions: Vec<Action>,
}

impl Script {
    /// A script that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds any action.
    pub fn then(self, action: Action) -> Self {
        self.step(action.into())
    }

    /// Adds any step.
    pub fn step(mut self, step: ScriptStep) -> Self {
        self.actions.extend(step.parts().iter().filter_map(|part| part.action.clone()));
        self.steps.push(step);
        self
    }

    /// Says something to the product.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Action::say(text))
    }

    /// Says something to a specialist.
    pub fn say_to(self, specialist: impl Into<String>, text: impl Into<String>) -> Self {
        self.then(Action::Say { text: text.into(), to: Some(specialist.into()) })
    }

    /// Calls a tool with a JSON object of arguments.
    pub fn call(self, tool: impl Into<String>, args: Value) -> Self {
        self.then(Action::call(tool, args))
    }

    /// Approves or denies what the product has asked approval for.
    pub fn approve(self, approved: bool) -> Self {
        self.then(Action::Approve(approved))
    }

    /// Publishes an artifact.
    pub fn artifact(self, title: impl Into<String>, body: impl Into<String>) -> Self {
        self.then(Action::Artifact(Artifact::new(title, body)))
    }

    /// Complains about the product.
    pub fn finding(self, text: impl Into<String>) -> Self {
        self.then(Action::Finding(text.into()))
    }

    /// Writes a report.
    pub fn report(self, text: impl Into<String>) -> Self {
        self.then(Action::Report(text.into()))
    }

    /// Keeps a note for the actor's later runs.
    pub fn note(self, text: impl Into<String>) -> Self {
        self.then(Action::Note(text.into()))
    }

    /// Ends with a claim.
    pub fn finish(self, claim: Claim, reason: impl Into<String>) -> Self {
        self.then(Action::finish(claim, reason))
    }

    /// Its actions.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// Its steps.
    pub fn steps(&self) -> &[ScriptStep] {
        &self.steps
    }
}

impl FromIterator<Action> for Script {
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        actions.into_iter().fold(Self::new(), Self::then)
    }
}

impl From<Vec<ScriptStep>> for Script {
    fn from(steps: Vec<ScriptStep>) -> Self {
        steps.into_iter().fold(Self::new(), Self::step)
    }
}

/// The steps that a file can hold.
impl From<Script> for Vec<ScriptStep> {
    fn from(script: Script) -> Self {
        let until_end =
            script.steps.into_iter().take_while(|step| step.action != Some(Action::End));
        until_end.filter(|step| !matches!(step.action, Some(Action::Think(_)))).collect()
    }
}
