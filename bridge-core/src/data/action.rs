//! What passes between an agent and the driver.

use serde::{Deserialize, Serialize};

use super::{Args, Artifact, Check, Reply, Subject, ToolResult, Usage, Which, is_command};
use crate::data::{Audio, View};

/// Something an agent wants done.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Action {
    /// Says something to the product. Needs `conversation.say`.
    Say {
        /// The message. An empty one is never sent.
        text: String,
        /// The specialist to say it to, or `None` for the main conversation.
        to: Option<String>,
    },
    /// Says something in the agent's own voice. Needs `conversation.say`.
    Speak {
        /// The words, if the agent gives them too.
        text: String,
        /// The sound.
        audio: Audio,
    },
    /// Approves or denies what the product has asked approval for. Needs `conversation.say`.
    Approve(bool),
    /// Changes the actor's role while its credential lives. It must be one of the actor's roles.
    SetRole(String),
    /// Calls a tool. Needs that tool.
    Call {
        /// The tool's name.
        tool: String,
        /// Its arguments.
        args: Args,
    },
    /// Publishes a piece of work. Needs `publish`.
    Artifact(Artifact),
    /// Complains about the product, for the journal.
    Finding(String),
    /// Writes a report into the run's own thread.
    Report(String),
    /// Keeps a note for this actor's later runs.
    Note(String),
    /// Thinks aloud. It is recorded and goes nowhere.
    Think(String),
    /// A call that could not be read. It is recorded as refused, and the agent is told why.
    Malformed {
        /// The tool it was meant for.
        tool: String,
        /// What was wrong.
        problem: String,
    },
    /// Ends the episode with a claim, once the rest of the move is done.
    Finish {
        /// How the agent says it went.
        claim: Claim,
        /// Why.
        reason: String,
    },
    /// Ends the episode without a claim, once the rest of the move is done.
    End,
}

impl Action {
    /// Says something in the main conversation.
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say { text: text.into(), to: None }
    }

    /// Calls a tool. Arguments that are not a JSON object (or null, for none) make it
    /// [`Malformed`](Self::Malformed).
    pub fn call(tool: impl Into<String>, args: serde_json::Value) -> Self {
        let tool = tool.into();
        match args {
            serde_json::Value::Object(args) => Self::Call { tool, args },
            serde_json::Value::Null => Self::Call { tool, args: Args::new() },
            _ => {
                Self::Malformed { tool, problem: "the arguments must be a JSON object".to_owned() }
            }
        }
    }

    /// Ends the episode with a claim.
    pub fn finish(claim: Claim, reason: impl Into<String>) -> Self {
        Self::Finish { claim, reason: reason.into() }
    }

    pub(crate) fn reaches_product(&self) -> bool {
        self.needs().is_some() || matches!(self, Self::SetRole(_))
    }

    pub(crate) fn is_device_command(&self) -> bool {
        matches!(self, Self::Call { tool, .. } if is_command(tool))
    }

    /// A check on this action's step. One without a subject reads the step's own answer.
    pub(crate) fn resolve(&self, check: &Check) -> Check {
        let mut check = check.clone();
        check.subject = match (check.subject, self) {
            (Subject::Step, _) if self.is_device_command() => Subject::Screen,
            (Subject::Step, Self::Call { tool, .. }) => Subject::Result(tool.clone()),
            (Subject::Step, _) if self.needs() == Some(crate::base::SAY) => {
                Subject::Reply(Which::Last)
            }
            (subject, _) => subject,
        };
        check
    }

    /// The name that must be granted for it.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(crate) fn needs(&self) -> Option<&str> {
        match self {
            Self::Say { .. } | Self::Speak { .. } | Self::Approve(_) => Some(crate::base::SAY),
            Self::Call { tool, .. } => Some(tool),
            Self::Artifact(_) => Some(crate::base::PUBLISH),
            Self::SetRole(_)
            | Self::Finding(_)
            | Self::Report(_)
            | Self::Note(_)
            | Self::Think(_)
            | Self::Malformed { .. }
            | Self::Finish { .. }
            | Self::End => None,
        }
    }
}

/// How an agent says its errand went. It decides the verdict only where the job says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Claim {
    /// It got what it came for.
    Succeeded,
    /// The product let it down. A complaint.
    Failed,
    /// It stopped trying. A complaint.
    GaveUp,
}

/// One move: the actions that an agent takes before it looks again.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Move {
    /// Done in order.
    pub actions: Vec<Action>,
    /// What it took to decide on them.
    pub usage: Usage,
}

impl Move {
    /// A move of these actions.
    pub fn new(actions: impl IntoIterator<Item = Action>) -> Self {
        Self { actions: actions.into_iter().collect(), usage: Usage::default() }
    }

    /// Adds what it took.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}

impl From<Action> for Move {
    fn from(action: Action) -> Self {
        Self::new([action])
    }
}

/// What an agent sees before a move. It holds no secret.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Observation {
    /// The turn that is about to be played, from 1.
    pub turn: u32,
    /// One answer for each action of the last move, in the same order.
    pub answers: Vec<Answer>,
    /// What the product said unasked: its greeting, or the late end of an earlier turn.
    pub unprompted: Vec<Reply>,
    /// What the device's screen shows now, if there is one.
    pub view: Option<View>,
}

impl Observation {
    /// Everything the product said since the last move.
    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        let answered = self.answers.iter().flat_map(|answer| match answer {
            Answer::Replies(replies) => replies.as_slice(),
            _ => &[],
        });
        self.unprompted.iter().chain(answered)
    }
}

/// What came of one action.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Answer {
    /// The product's turn in the conversation.
    Replies(Vec<Reply>),
    /// A tool's result.
    Result(ToolResult),
    /// The reference to a published artifact.
    Published(String),
    /// The action was not carried out, for this reason.
    Refused(String),
    /// The action was recorded, and needs no answer.
    Noted,
}
