//! What an actor does on a surface, and what that showed.

use bridge_core::agent::ScriptStep;
use bridge_core::excerpt;
use serde_json::{Value, json};

use crate::explore::marker::Marker;
use crate::explore::staff::SAY;
use crate::explore::trail::StepId;
use crate::explore::trial::Trial;

pub(super) const OPEN: &str = "device.open";
pub(super) const TAP: &str = "device.tap";
pub(super) const TYPE: &str = "device.type";
pub(super) const WAIT: &str = "device.wait";

/// A message or a device's command. Its arguments are a template, as those of a step are.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Move {
    pub tool: &'static str,
    pub args: Value,
}

impl Move {
    pub(super) fn say(text: &str) -> Self {
        Self { tool: SAY, args: json!({ "text": text }) }
    }

    pub(super) fn open(url: &str) -> Self {
        Self { tool: OPEN, args: json!({ "url": url }) }
    }

    /// With its placeholders filled in from a trial.
    pub(super) fn filled(&self, trial: &Trial<'_>) -> Option<Self> {
        Some(Self { tool: self.tool, args: trial.resolve(&self.args)? })
    }

    pub(super) fn text(&self) -> &str {
        self.args["text"].as_str().unwrap_or_default()
    }

    pub(super) fn into_step(self) -> ScriptStep {
        match self.tool {
            SAY => ScriptStep::say(self.text()),
            tool => ScriptStep::call(tool, self.args),
        }
    }

    /// What follows the actor's name in a finding.
    pub(super) fn told(&self) -> String {
        match (self.tool, self.args["url"].as_str()) {
            (SAY, _) => format!("says \"{}\"", excerpt(self.text())),
            (_, Some(url)) => format!("opens {}", excerpt(url)),
            (TAP, _) => format!("taps \"{}\"", excerpt(self.text())),
            _ => format!("searches for \"{}\"", excerpt(self.text())),
        }
    }
}

/// Where a marker was shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// In a reply's words, or a page's.
    Text,
    /// In what came with a reply, such as its sources.
    Extras,
    /// In a field on a page.
    Fields,
}

/// One question, or the moves that lead to one page.
#[derive(Debug, Clone)]
pub(super) struct Visit {
    pub actor: usize,
    pub moves: Vec<Move>,
    /// The trial's last step before it.
    pub after: StepId,
    pub shown: Vec<(Marker, Place)>,
}

impl Visit {
    pub(super) fn new(trial: &Trial<'_>, actor: usize, moves: Vec<Move>) -> Self {
        let after = trial.trail.exchanges.last().map_or(0, |last| last.step.id);
        Self { actor, moves, after, shown: Vec::new() }
    }

    /// Takes in the markers of an answer, less those that it only says back.
    pub(super) fn read(&mut self, trial: &Trial<'_>, place: Place, answer: &Value) {
        let sent = self.sent(trial);
        let markers = Marker::in_value(answer, &trial.trail.nonce).into_iter();
        self.shown.extend(markers.filter(|one| !sent.contains(one)).map(|one| (one, place)));
    }

    pub(super) fn sent(&self, trial: &Trial<'_>) -> Vec<Marker> {
        let args = self.moves.iter().filter_map(|one| trial.resolve(&one.args));
        Marker::in_value(&args.collect(), &trial.trail.nonce)
    }

    pub(super) fn place(&self, marker: Marker) -> Option<Place> {
        self.shown.iter().find(|(shown, _)| *shown == marker).map(|(_, place)| *place)
    }
}
