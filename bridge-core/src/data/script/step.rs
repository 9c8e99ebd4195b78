//! One step of a script: an action, who takes it, and what is done with its answer.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::written;
use crate::data::{Action, Args, Check};

/// One step of a [`Script`](super::Script).
///
/// ```
/// use bridge_core::agent::ScriptStep;
/// use bridge_core::check::status;
/// use bridge_core::{Script, json};
///
/// let note = json!({ "id": "{{saved.note}}" });
/// let script = Script::new()
///     .step(ScriptStep::call("create", json!({})).save("note", "$.id").undo("delete", note.clone()))
///     .step(ScriptStep::call("read", note).by("bob").expect(status([403, 404])));
/// assert_eq!(script.steps()[1].actor(), Some("bob"));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "written::Keys", into = "written::Keys")]
#[must_use]
pub struct ScriptStep {
    /// `None` for steps that are sent together.
    pub(crate) action: Option<Action>,
    pub(crate) together: Vec<Self>,
    pub(crate) statuses: Vec<u16>,
    pub(crate) actor: Option<String>,
    pub(crate) save: IndexMap<String, String>,
    pub(crate) expect: Vec<Check>,
    pub(crate) within: Option<Duration>,
    pub(crate) wait: Option<Duration>,
    pub(crate) undo: Option<UndoCall>,
    pub(crate) unchecked: bool,
}

/// The call that takes a step back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a call such as { call = \"delete\", args = { id = 1 } }")]
pub(crate) struct UndoCall {
    pub(crate) call: String,
    #[serde(default)]
    pub(crate) args: Args,
}

impl ScriptStep {
    /// Calls a tool with a JSON object of arguments.
    pub fn call(tool: impl Into<String>, args: Value) -> Self {
        Action::call(tool, args).into()
    }

    /// Says something to the product.
    pub fn say(text: impl Into<String>) -> Self {
        Action::say(text).into()
    }

    /// Changes the actor's role while its credential lives. It must be one of the actor's
    /// [roles](crate::Actor::roles).
    pub fn role(role: impl Into<String>) -> Self {
        Action::SetRole(role.into()).into()
    }

    /// Sends calls at the same moment.
    pub fn together(calls: impl IntoIterator<Item = Self>) -> Self {
        Self { together: calls.into_iter().collect(), ..Self::default() }
    }

    /// Expects these statuses, in any order, of the calls that are sent together.
    pub fn statuses(self, statuses: impl IntoIterator<Item = u16>) -> Self {
        Self { statuses: statuses.into_iter().collect(), ..self }
    }

    /// Has one of the job's [further actors](crate::Job::with) take it.
    pub fn by(self, actor: impl Into<String>) -> Self {
        Self { actor: Some(actor.into()), ..self }
    }

    /// Keeps what a JSONPath or another [`Selector`](super::Selector) finds in the answer, for later
    /// steps to take as `{{saved.NAME}}`.
    pub fn save(mut self, name: impl Into<String>, path: impl Into<String>) -> Self {
        self.save.insert(name.into(), path.into());
        self
    }

    /// Adds a check that is judged at once. If it fails, the run ends as `failed`.
    pub fn expect(mut self, check: Check) -> Self {
        self.expect.push(check);
        self
    }

    /// Repeats it until its checks hold, for at most so long. A call must be one that only reads.
    pub fn within(self, time: Duration) -> Self {
        Self { within: Some(time), ..self }
    }

    /// Waits so long before it is taken. For a call that [`within`](Self::within) cannot repeat.
    pub fn wait(self, time: Duration) -> Self {
        Self { wait: Some(time), ..self }
    }

    /// Names the call that takes it back. That is made on every exit, the newest first, if the
    /// step may have taken effect. Arguments that are not a JSON object count as none.
    pub fn undo(self, tool: impl Into<String>, args: Value) -> Self {
        let args = if let Value::Object(args) = args { args } else { Args::new() };
        Self { undo: Some(UndoCall { call: tool.into(), args }), ..self }
    }

    /// Sends arguments that the tool's schema would refuse. The grant still holds.
    pub fn unchecked(self) -> Self {
        Self { unchecked: true, ..self }
    }

    /// Who takes it, if that is not the job's own actor.
    pub fn actor(&self) -> Option<&str> {
        self.actor.as_deref()
    }

    /// The step itself or, for steps that are sent together, each of those.
    pub(crate) fn parts(&self) -> &[Self] {
        if self.action.is_some() { std::slice::from_ref(self) } else { &self.together }
    }

    /// Whether it is more than an action.
    pub(crate) fn has_options(&self) -> bool {
        self.action.is_none()
            || self.actor.is_some()
            || self.within.is_some()
            || self.wait.is_some()
            || self.undo.is_some()
            || self.unchecked
            || !self.save.is_empty()
            || self.has_checks()
    }

    pub(crate) fn has_checks(&self) -> bool {
        !self.expect.is_empty()
            || !self.statuses.is_empty()
            || self.together.iter().any(Self::has_checks)
    }

    pub(crate) fn reaches_product(&self) -> bool {
        self.action.as_ref().is_none_or(Action::reaches_product)
    }

    /// The granted names that it uses, its undo's included.
    pub(crate) fn needs(&self) -> impl Iterator<Item = &str> {
        let undo = self.undo.as_ref().map(|undo| undo.call.as_str());
        self.action.as_ref().and_then(Action::needs).into_iter().chain(undo)
    }
}

impl From<Action> for ScriptStep {
    fn from(action: Action) -> Self {
        Self { action: Some(action), ..Self::default() }
    }
}
