//! One thing that happened in an episode.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{Blame, Scrubber};
use crate::data::{Args, Artifact, Blob, Claim, HttpRequest, Reply, ToolResult, View};

/// One thing that happened, with its author and time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The turn it belongs to, from 1. A greeting is turn 0.
    pub turn: u32,
    /// When it happened.
    pub at: Timestamp,
    /// Who did it.
    pub author: Author,
    /// What was done.
    #[serde(flatten)]
    pub deed: Deed,
    /// The request that led to it, where the product is reached over HTTP.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<HttpRequest>>,
}

impl Step {
    /// A step. Its author follows from the deed.
    pub fn new(turn: u32, at: Timestamp, deed: Deed) -> Self {
        Self { turn, at, author: deed.author(), deed, request: None }
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        self.deed.scrub(scrubber);
        if let Some(request) = &mut self.request {
            request.scrub(scrubber);
        }
    }
}

/// Who a step comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Author {
    /// The actor, as its agent plays it.
    Actor,
    /// The product.
    Product,
    /// The driver.
    Bridge,
}

/// What a step did. An actor's deed is recorded before it is dispatched.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Deed {
    /// The actor said something.
    Said {
        /// What was sent.
        text: String,
        /// What the agent meant, where a habit changed it. When a habit makes several messages of
        /// one, the first has the whole. The others, and those that a habit adds, have "" here.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        meant: Option<String>,
        /// The specialist that it went to.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<String>,
        /// Whether a habit sent it to another specialist than the agent meant.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        astray: bool,
        /// The sound that was sent, if it was spoken.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        recording: Option<Blob>,
    },
    /// The product said something.
    Replied {
        /// What it said and showed.
        #[serde(flatten)]
        reply: Reply,
        /// Milliseconds since the actor's message.
        after_ms: u64,
    },
    /// The actor answered the product's request for approval.
    Approved {
        /// Whether it said yes.
        approved: bool,
    },
    /// The actor's account was given another role.
    RoleChanged {
        /// The new role.
        role: String,
    },
    /// The actor called a tool.
    Called {
        /// The tool.
        tool: String,
        /// What was sent.
        args: Args,
        /// What the agent meant, where a habit changed it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        meant: Option<Args>,
    },
    /// The product answered a call.
    Returned {
        /// The tool.
        tool: String,
        /// Its result.
        result: ToolResult,
        /// Milliseconds since the call.
        after_ms: u64,
    },
    /// A worker of a fleet took the run.
    Placed {
        /// Its name.
        worker: String,
    },
    /// The run got a device.
    Leased {
        /// What it is.
        device: String,
    },
    /// The device's screen was looked at.
    Showed {
        /// What was on it.
        #[serde(flatten)]
        view: Box<View>,
        /// Its picture.
        screenshot: Option<Blob>,
    },
    /// The camera started, or failed.
    Filmed {
        /// Where the recording goes.
        recording: Option<Blob>,
        /// What went wrong. The run goes on.
        problem: Option<String>,
    },
    /// The actor handed in an artifact.
    Submitted {
        /// The artifact.
        artifact: Artifact,
    },
    /// The product took the artifact.
    Published {
        /// Where it landed.
        reference: String,
    },
    /// An action was refused, and never reached the product.
    Refused {
        /// The name it would have been granted under.
        action: String,
        /// Why.
        reason: String,
    },
    /// The actor complained.
    Finding {
        /// The complaint.
        text: String,
    },
    /// The actor wrote a report.
    Report {
        /// The report.
        text: String,
    },
    /// The actor kept a note for its later runs.
    Note {
        /// The note.
        text: String,
    },
    /// The agent thought aloud.
    Thought {
        /// The thought.
        text: String,
    },
    /// The actor ended the episode.
    Finished {
        /// How it says it went.
        claim: Claim,
        /// Why.
        reason: String,
    },
    /// The product had been quiet for a while, and the watchdog looked again.
    Watchdog {
        /// For how many milliseconds.
        quiet_ms: u64,
    },
    /// Something broke, and the episode ended.
    Broke {
        /// Whose fault it was.
        blame: Blame,
        /// The request and the cause.
        message: String,
    },
    /// The product answered a call or a message with 429, so it is sent again after a pause.
    Throttled {
        /// The pause, in milliseconds.
        pause_ms: u64,
    },
}

impl Deed {
    /// The picture, sound or video that it refers to.
    pub fn blob(&self) -> Option<&Blob> {
        match self {
            Self::Said { recording, .. } | Self::Filmed { recording, .. } => recording.as_ref(),
            Self::Replied { reply, .. } => reply.recording.as_ref(),
            Self::Showed { screenshot, .. } => screenshot.as_ref(),
            _ => None,
        }
    }

    fn author(&self) -> Author {
        match self {
            Self::Replied { .. }
            | Self::Returned { .. }
            | Self::Showed { .. }
            | Self::Published { .. } => Author::Product,
            Self::Refused { .. }
            | Self::Watchdog { .. }
            | Self::Throttled { .. }
            | Self::RoleChanged { .. }
            | Self::Placed { .. }
            | Self::Leased { .. }
            | Self::Filmed { .. }
            | Self::Broke { .. } => Author::Bridge,
            _ => Author::Actor,
        }
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        let clean = |text: &mut String| scrubber.string(text);
        match self {
            Self::Said { text, meant, to, .. } => {
                [text].into_iter().chain(meant).chain(to).for_each(clean);
            }
            Self::Replied { reply, .. } => reply.scrub(scrubber),
            Self::Called { args, meant, .. } => {
                [args].into_iter().chain(meant).for_each(|args| scrubber.fields(args));
            }
            Self::Returned { result, .. } => scrubber.value(&mut result.body),
            Self::Submitted { artifact: Artifact { title: first, body: second } }
            | Self::Refused { action: first, reason: second } => {
                [first, second].into_iter().for_each(clean);
            }
            Self::Published { reference: text }
            | Self::RoleChanged { role: text }
            | Self::Placed { worker: text }
            | Self::Leased { device: text }
            | Self::Finding { text }
            | Self::Report { text }
            | Self::Note { text }
            | Self::Thought { text }
            | Self::Finished { reason: text, .. }
            | Self::Broke { message: text, .. } => clean(text),
            Self::Showed { view, .. } => view.scrub(scrubber),
            Self::Filmed { problem, .. } => problem.iter_mut().for_each(clean),
            Self::Throttled { .. } | Self::Watchdog { .. } | Self::Approved { .. } => {}
        }
    }
}
