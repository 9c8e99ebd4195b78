//! What counts as a fault. A rule reads a trail and nothing else, so it judges a repeat in the
//! same way.

mod access;
mod crash;
mod figures;
mod foreign;
mod garbled;
mod lists;
mod unlisted;
mod values;
mod writes;

use std::sync::Arc;

use serde_json::Value;

pub(super) use self::figures::figures;
use super::api::Api;
use super::marker::Marker;
use super::settings::Settings;
use super::trail::{Exchange, StepId, Trail};

/// Finds faults in what the staff did. A host adds one with [`Explorer::rule`](super::Explorer::rule).
///
/// A suspicion is a defect only if the rule raises it again when its steps are repeated with new
/// things, and its expectations then fail in a scenario.
pub trait Rule: Send + Sync + 'static {
    /// The `kind` of its findings, and the name by which a project switches it off.
    fn kind(&self) -> &str;

    /// What looks wrong in one trial.
    fn judge(&self, trail: &Trail) -> Vec<Suspicion>;
}

/// What a sound product would have answered.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Expectation {
    /// One of these statuses.
    Status(Vec<u16>),
    /// An answer with this text in it.
    Contains(String),
    /// An answer without this text.
    Lacks(String),
    /// This text at a JSON Pointer.
    TextAt(String, String),
    /// This value at a JSON Pointer.
    ValueAt(String, Value),
    /// At the first JSON Pointer, what the trial's whole list had at the second.
    #[doc(hidden)]
    SameAs(String, usize, String),
}

/// Something that looks like a fault, and is yet to be confirmed.
#[derive(Debug, Clone)]
pub struct Suspicion {
    pub(super) kind: String,
    /// The step that showed it, and the tool that is to blame.
    pub(super) step: StepId,
    pub(super) tool: String,
    pub(super) title: String,
    /// The steps that it takes, and what they must answer.
    pub(super) needs: Vec<StepId>,
    pub(super) expectations: Vec<(StepId, Expectation)>,
    /// Suspicions that share any of these are one finding. The first is its key.
    pub(super) causes: Vec<String>,
    /// Causes that, once they are known, explain this too.
    pub(super) broader: Vec<String>,
    /// For a leak, the kind of thing that leaked.
    pub(super) leaked: Option<String>,
    /// For a leak by a search, an actor who may find the text, and that text.
    pub(super) control: Option<(usize, String)>,
    /// Whether it may pass once the product has caught up.
    pub(super) may_lag: bool,
    /// Why even a repeat does not make it a defect.
    pub(super) doubt: Option<&'static str>,
}

impl Suspicion {
    /// A fault that `exchange` shows. All of a rule's suspicions of one tool are one finding.
    pub fn new(exchange: &Exchange, title: impl Into<String>) -> Self {
        Self {
            kind: String::new(),
            step: exchange.id(),
            tool: exchange.tool.clone(),
            title: title.into(),
            needs: vec![exchange.id()],
            expectations: Vec::new(),
            causes: vec![exchange.tool.clone()],
            broader: Vec::new(),
            leaked: None,
            control: None,
            may_lag: false,
            doubt: None,
        }
    }

    /// Names another exchange without which the fault cannot be seen.
    #[must_use]
    pub fn needs(mut self, exchange: &Exchange) -> Self {
        self.needs.push(exchange.id());
        self
    }

    /// Says what an exchange should answer. It becomes a check of the finding's scenario.
    #[must_use]
    pub fn expects(mut self, exchange: &Exchange, expectation: Expectation) -> Self {
        self.expectations.push((exchange.id(), expectation));
        self.needs(exchange)
    }

    /// Blames an earlier step for what this one showed.
    fn blaming(mut self, exchange: &Exchange) -> Self {
        (self.tool, self.causes) = (exchange.tool.clone(), vec![exchange.tool.clone()]);
        self.needs(exchange)
    }

    fn lagging(self) -> Self {
        Self { may_lag: true, ..self }
    }

    /// A write may also be refused as invalid, for naming a thing that its writer cannot see.
    fn expects_refusal(self, write: &Exchange) -> Self {
        match write.status() {
            Some(_) if write.body().get("ok").is_none() => {
                self.expects(write, Expectation::Status(vec![400, 401, 403, 404, 409, 422]))
            }
            _ => self.expects_denial(write),
        }
    }

    fn expects_denial(self, exchange: &Exchange) -> Self {
        let flag = ["ok", "success"].into_iter().find(|key| exchange.body()[key].is_boolean());
        match (exchange.status(), flag) {
            (Some(200..300), Some(key)) => {
                self.expects(exchange, Expectation::ValueAt(format!("/{key}"), false.into()))
            }
            (Some(200..300), None) if exchange.is_refused() => self.needs(exchange),
            (Some(_), _) => self.expects(exchange, Expectation::Status(vec![401, 403, 404, 410])),
            (None, _) => self.needs(exchange),
        }
    }
}

/// What the built-in rules are given.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    api: &'a Api,
    settings: &'a Settings,
    trail: &'a Trail,
}

fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

impl<'a> Evidence<'a> {
    /// The reads that follow a step, up to the next write.
    fn reads_after(self, step: &Exchange) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.trail.after(step.id()).take_while(move |next| !self.writes(next))
    }

    /// What a thing is called in a title.
    fn noun(&self, thing: StepId) -> &str {
        let kind = self.trail.get(thing).and_then(|made| made.step.made);
        kind.map_or("thing", |kind| &self.api.kinds[kind].noun)
    }

    /// The noun with its article.
    fn one(&self, thing: StepId) -> String {
        with_article(self.noun(thing))
    }

    fn text(&self, marker: Marker) -> String {
        marker.template().replace(super::marker::NONCE, &self.trail.nonce)
    }

    fn writes(&self, exchange: &Exchange) -> bool {
        !self.api.operations[exchange.step.op].reads()
    }
}

type Judge = fn(Evidence<'_>) -> Vec<Suspicion>;

const BUILT_IN: [(&str, Judge); 8] = [
    ("leak", |evidence| [access::leaks(evidence), figures::leaks(evidence)].concat()),
    ("foreign-write", foreign::foreign_writes),
    ("lost-write", |evidence| [writes::lost(evidence), values::lost(evidence)].concat()),
    ("refused-write", writes::refused),
    ("garbled", garbled::garbled),
    ("undead", lists::undead),
    ("paging", lists::paging),
    ("crash", crash::crashes),
];

/// The built-in rules and a host's.
#[derive(Clone, Default)]
pub(super) struct Rules(pub(super) Vec<Arc<dyn Rule>>);

impl Rules {
    pub(super) fn kinds(&self) -> Vec<&str> {
        BUILT_IN
            .iter()
            .map(|(kind, _)| *kind)
            .chain(self.0.iter().map(|rule| rule.kind()))
            .collect()
    }

    pub(super) fn judge(&self, api: &Api, settings: &Settings, trail: &Trail) -> Vec<Suspicion> {
        let is_on = |kind: &str| !settings.off.iter().any(|off| off == kind);
        let built_in = BUILT_IN.iter().filter(|(kind, _)| is_on(kind));
        let built_in =
            built_in.map(|(kind, judge)| (*kind, judge(Evidence { api, settings, trail })));
        let added = self
            .0
            .iter()
            .filter(|rule| is_on(rule.kind()))
            .map(|rule| (rule.kind(), rule.judge(trail)));
        let named = built_in.chain(added).flat_map(|(kind, found)| {
            found.into_iter().map(move |suspicion| Suspicion {
                kind: kind.to_owned(),
                causes: suspicion.causes.iter().map(|cause| format!("{kind} {cause}")).collect(),
                broader: suspicion.broader.iter().map(|cause| format!("{kind} {cause}")).collect(),
                ..suspicion
            })
        });
        named.collect()
    }
}
