//! An agent that does as it is told.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Action, Args, Artifact, Claim};

/// A fixed list of actions. Each one that reaches the product is a turn, and the episode ends
/// with the script.
///
/// ```
/// use bridge_core::{Script, json};
///
/// let script = Script::new().call("search", json!({ "q": "globex" })).say("globx terms?");
/// assert_eq!(script.actions().len(), 2);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Line>", into = "Vec<Line>")]
#[must_use]
pub struct Script(Vec<Action>);

impl Script {
    /// A script that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds any action.
    pub fn then(mut self, action: Action) -> Self {
        self.0.push(action);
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
        &self.0
    }
}

impl FromIterator<Action> for Script {
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        Self(actions.into_iter().collect())
    }
}

/// One step as a file writes it.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "Keys", into = "Keys")]
#[derive(Clone)]
struct Line(Action);

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a step such as { say = \"hello\" }")]
struct Keys {
    #[serde(skip_serializing_if = "Option::is_none")]
    say: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Args>,
    #[serde(skip_serializing_if = "Option::is_none")]
    artifact: Option<Artifact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finish: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl TryFrom<Keys> for Line {
    type Error = &'static str;

    fn try_from(mut keys: Keys) -> Result<Self, Self::Error> {
        let found = [
            keys.say.map(|text| Action::Say { text, to: keys.to.take() }),
            keys.call.map(|tool| Action::Call { tool, args: keys.args.take().unwrap_or_default() }),
            keys.artifact.map(Action::Artifact),
            keys.finding.map(Action::Finding),
            keys.report.map(Action::Report),
            keys.note.map(Action::Note),
            keys.finish.map(|claim| Action::finish(claim, keys.reason.take().unwrap_or_default())),
        ];
        let mut found = found.into_iter().flatten();
        match (found.next(), found.next()) {
            (Some(_), None)
                if keys.to.is_some() || keys.args.is_some() || keys.reason.is_some() =>
            {
                Err("`to` goes with `say`, `args` with `call`, and `reason` with `finish`")
            }
            (Some(action), None) => Ok(Self(action)),
            _ => Err("a step has exactly one of `say`, `call`, `artifact`, `finding`, `report`, \
                      `note` and `finish`"),
        }
    }
}

impl From<Line> for Keys {
    fn from(Line(action): Line) -> Self {
        let none = Self::default();
        match action {
            Action::Say { text, to } => Self { say: Some(text), to, ..none },
            Action::Call { tool, args } => Self { call: Some(tool), args: Some(args), ..none },
            Action::Artifact(artifact) => Self { artifact: Some(artifact), ..none },
            Action::Finding(text) => Self { finding: Some(text), ..none },
            Action::Report(text) => Self { report: Some(text), ..none },
            Action::Note(text) => Self { note: Some(text), ..none },
            Action::Finish { claim, reason } => {
                Self { finish: Some(claim), reason: Some(reason), ..none }
            }
            Action::Speak { text, .. } => Self { say: Some(text), ..none },
            Action::Think(_) | Action::Malformed { .. } | Action::End => none,
        }
    }
}

impl From<Vec<Line>> for Script {
    fn from(lines: Vec<Line>) -> Self {
        lines.into_iter().map(|line| line.0).collect()
    }
}

impl From<Script> for Vec<Line> {
    fn from(script: Script) -> Self {
        let until_end = script.0.into_iter().take_while(|action| *action != Action::End);
        until_end.filter(|action| !matches!(action, Action::Think(_))).map(Line).collect()
    }
}
