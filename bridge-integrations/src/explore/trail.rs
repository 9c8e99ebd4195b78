//! What was done in one trial and what came back. Rules read nothing else.
//!
//! A step's arguments are a template in the language of scenarios, so the same steps can be taken
//! again with new things, shrunk, and written out as a job.

use std::collections::{BTreeMap, BTreeSet};

use bridge_core::agent::Selector;
use bridge_core::capability::{HttpRequest, Identity};
use serde_json::Value;

use super::api::{Api, KindId, OpId};
use super::json::{self, leaves, plain};
use super::marker::Marker;

/// Names a step, also when steps before it are dropped. A thing goes by the step that made it.
pub(super) type StepId = usize;

/// What a step is for, where a rule needs to know.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Purpose {
    #[default]
    Other,
    Create,
    /// The usual way to look at a thing: its read, or else the list that it is in.
    View,
    Update,
    Delete,
    Share,
    Unshare,
    /// An actor reads its own account, so that a colleague can name it.
    Profile,
    /// A whole list, or one page of so many items.
    List,
    Page(Option<usize>),
}

/// A mistake that was put into a request on purpose.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Oddity {
    pub pointer: String,
    pub what: &'static str,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Step {
    pub id: StepId,
    pub actor: usize,
    pub op: OpId,
    pub args: Value,
    pub purpose: Purpose,
    /// The things that it names, and the one that it is about.
    pub things: Vec<StepId>,
    pub subject: Option<StepId>,
    /// The things that its fields name, and within which what it makes or lists will lie.
    pub holders: Vec<StepId>,
    /// The fields whose values are to be read back, though they hold no marker.
    pub probes: Vec<String>,
    pub oddity: Option<Oddity>,
    /// Sent at the same moment as the step before.
    pub together: bool,
    /// The kind of thing that it made or found, and the call that deletes that.
    pub made: Option<KindId>,
    pub undo: Option<(OpId, Value)>,
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Accepted,
    Refused,
    /// A failure of the product's own, a dropped connection, or no answer in time.
    Failed,
    Dropped,
    Hung,
    /// Nothing can be concluded: it was not sent, or the answer could not be read.
    Unknown,
}

#[derive(Debug, Clone)]
pub(super) struct Answer {
    pub ending: Ending,
    pub status: Option<u16>,
    pub body: Value,
    pub headers: Vec<(String, String)>,
    pub request: Option<HttpRequest>,
    /// Whether it failed or was refused after so long that more such calls would use up the time.
    pub is_slow_failure: bool,
}

impl Answer {
    pub(super) fn empty(ending: Ending, status: Option<u16>) -> Self {
        Self {
            ending,
            status,
            body: Value::Null,
            headers: Vec::new(),
            request: None,
            is_slow_failure: false,
        }
    }
}

/// One call and its answer, as a [`Rule`](super::Rule) sees it.
#[derive(Debug, Clone)]
pub struct Exchange {
    pub(super) step: Step,
    pub(super) actor: String,
    pub(super) tool: String,
    pub(super) args: Value,
    pub(super) answer: Answer,
    pub(super) sent: Vec<Marker>,
    /// The markers that no earlier step sent, and where they are in the arguments.
    pub(super) wrote: Vec<(Marker, String)>,
    pub(super) shown: Vec<Marker>,
}

impl Exchange {
    /// The name of the actor who called.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// The tool that was called.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments as they were sent.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// The HTTP status, where the tool has one.
    pub fn status(&self) -> Option<u16> {
        self.answer.status
    }

    /// The answer, parsed if it is JSON.
    pub fn body(&self) -> &Value {
        &self.answer.body
    }

    /// Whether the product did as it was asked.
    pub fn is_accepted(&self) -> bool {
        self.answer.ending == Ending::Accepted
    }

    /// Whether the product turned the call down.
    pub fn is_refused(&self) -> bool {
        self.answer.ending == Ending::Refused
    }

    /// Whether it was turned down for who asked, or for there being no such thing.
    pub(super) fn is_denied(&self) -> bool {
        self.is_refused()
            && match self.status() {
                Some(200..300) => json::is_denial(self.body()),
                status => matches!(status, None | Some(401 | 403 | 404 | 410)),
            }
    }

    pub(super) fn id(&self) -> StepId {
        self.step.id
    }

    pub(super) fn is(&self, purpose: Purpose, thing: StepId) -> bool {
        self.step.purpose == purpose && self.step.subject == Some(thing)
    }

    pub(super) fn shows(&self, marker: Marker) -> bool {
        self.shown.contains(&marker)
    }
}

/// A value in an earlier answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Saved {
    pub step: StepId,
    /// A JSON Pointer, or a selector for a header or a part of a URL.
    pub pointer: String,
    /// If given, the pointer starts at the item of the list that holds this marker.
    pub item: Option<Marker>,
}

/// The exchanges of one trial, which starts from nothing and makes its own things.
#[derive(Debug, Clone, Default)]
pub struct Trail {
    pub(super) exchanges: Vec<Exchange>,
    pub(super) nonce: String,
    pub(super) saved: BTreeMap<String, Saved>,
}

impl Trail {
    /// Every exchange, in order.
    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    pub(super) fn get(&self, step: StepId) -> Option<&Exchange> {
        self.exchanges.binary_search_by_key(&step, Exchange::id).ok().map(|at| &self.exchanges[at])
    }

    pub(super) fn before(&self, step: StepId) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges[..self.exchanges.partition_point(|other| other.id() < step)].iter()
    }

    pub(super) fn after(&self, step: StepId) -> impl Iterator<Item = &Exchange> {
        self.exchanges[self.exchanges.partition_point(|other| other.id() <= step)..].iter()
    }

    pub(super) fn push(&mut self, step: Step, names: (&str, &str), args: Value, answer: Answer) {
        let is_new = |marker: &Marker| self.exchanges.iter().all(|old| !old.sent.contains(marker));
        let mut wrote = Vec::new();
        for (pointer, value) in leaves(&args) {
            let markers = Marker::in_text(value.as_str().unwrap_or_default(), &self.nonce);
            wrote.extend(markers.filter(is_new).map(|marker| (marker, pointer.clone())));
        }
        let sent = Marker::in_value(&args, &self.nonce);
        let shown = Marker::in_value(&answer.body, &self.nonce);
        let (actor, tool) = (names.0.to_owned(), names.1.to_owned());
        self.exchanges.push(Exchange { step, actor, tool, args, answer, sent, wrote, shown });
    }

    /// The place and text of the shallowest string that holds a marker.
    pub(super) fn locate<'v>(&self, value: &'v Value, marker: Marker) -> Option<(String, &'v str)> {
        let texts = leaves(value).into_iter().filter_map(|(at, leaf)| Some((at, leaf.as_str()?)));
        texts.into_iter().find(|(_, text)| Marker::in_text(text, &self.nonce).any(|m| m == marker))
    }

    /// The item of a list that holds a marker.
    pub(super) fn item<'v>(&self, list: &'v Value, marker: Marker) -> Option<&'v Value> {
        let (_, items) = json::items(list)?;
        items.iter().find(|item| Marker::in_value(item, &self.nonce).contains(&marker))
    }

    /// The placeholder for a value in an answer.
    pub(super) fn save(&mut self, saved: Saved) -> Value {
        let field = match saved.pointer.rsplit_once(' ') {
            Some((_, last)) if json::is_selector(&saved.pointer) => last.to_owned(),
            _ => json::field(&saved.pointer),
        };
        let field = field.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let mut name =
            format!("{}_{}", if field.is_empty() { "value" } else { &field }, saved.step);
        while self.saved.get(&name).is_some_and(|other| *other != saved) {
            name.push('x');
        }
        let placeholder = format!("{{{{saved.{name}}}}}");
        self.saved.insert(name, saved);
        placeholder.into()
    }

    pub(super) fn value(&self, saved: &Saved) -> Option<&Value> {
        let body = self.get(saved.step).filter(|source| source.is_accepted())?.body();
        saved.item.map_or(Some(body), |marker| self.item(body, marker))?.pointer(&saved.pointer)
    }

    /// As [`value`](Self::value), also for a selector.
    pub(super) fn select(&self, saved: &Saved) -> Option<Value> {
        if !json::is_selector(&saved.pointer) {
            return self.value(saved).cloned();
        }
        let answer = &self.get(saved.step).filter(|source| source.is_accepted())?.answer;
        saved.pointer.parse::<Selector>().ok()?.select(&answer.body, &answer.headers)
    }

    /// The saved values that a template uses.
    pub(super) fn used(&self, template: &Value) -> Vec<(&String, &Saved)> {
        let mut used = Vec::new();
        json::texts(template, &mut |text| {
            let names = text.split("{{saved.").skip(1).filter_map(|rest| rest.split_once("}}"));
            used.extend(names.filter_map(|(name, _)| self.saved.get_key_value(name)));
        });
        used
    }

    /// These steps, and all whose things and answers they use.
    pub(super) fn with_sources(
        &self,
        api: &Api,
        steps: impl Iterator<Item = StepId>,
    ) -> BTreeSet<StepId> {
        let (mut all, mut queue) = (BTreeSet::new(), steps.collect::<Vec<_>>());
        while let Some(id) = queue.pop() {
            let Some(step) = self.get(id).map(|old| &old.step).filter(|_| all.insert(id)) else {
                continue;
            };
            let templates =
                [&step.args].into_iter().chain(step.undo.as_ref().map(|(_, args)| args));
            for (_, saved) in templates.flat_map(|template| self.used(template)) {
                queue.push(saved.step);
                let writes = |old: &&Exchange| {
                    old.wrote.iter().any(|(marker, _)| Some(*marker) == saved.item)
                };
                queue.extend(self.exchanges.iter().find(writes).map(Exchange::id));
            }
            queue.extend(&step.things);
            queue.extend(step.together.then(|| id - 1));
            // A thing that only a list shows is deleted by way of that list.
            queue.extend(
                self.get(id + 1)
                    .filter(|next| next.step.made.is_some() && api.operations[next.step.op].reads())
                    .map(Exchange::id),
            );
        }
        all
    }

    /// A template with its placeholders filled in, unless an answer lacks one.
    pub(super) fn fill(&self, template: &Value, actors: &[Identity]) -> Option<Value> {
        Some(match template {
            Value::String(text) => self.fill_text(text, actors)?,
            Value::Array(all) => {
                all.iter().map(|item| self.fill(item, actors)).collect::<Option<_>>()?
            }
            Value::Object(map) => Value::Object(
                map.iter()
                    .map(|(key, value)| Some((key.clone(), self.fill(value, actors)?)))
                    .collect::<Option<_>>()?,
            ),
            other => other.clone(),
        })
    }

    fn fill_text(&self, text: &str, actors: &[Identity]) -> Option<Value> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("{{")
            && let Some((name, after)) = after.split_once("}}")
        {
            let value = match name.split_once('.')? {
                ("run", _) => self.nonce.as_str().into(),
                ("saved", name) => self.select(self.saved.get(name)?)?,
                (_, rest) => {
                    let (actor, part) = rest.rsplit_once('.')?;
                    let who = actors.iter().find(|who| who.name == actor)?;
                    if part == "id" { who.id.clone() } else { who.login.as_str().into() }
                }
            };
            if text.len() == name.len() + "{{}}".len() {
                return Some(value);
            }
            filled = filled + before + &plain(&value);
            rest = after;
        }
        Some((filled + rest).into())
    }
}
