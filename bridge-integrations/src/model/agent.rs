//! A model as the agent.
//!
//! The history is told from the actor's side: its own words have the role `assistant`, and the
//! product's have the role `user`. A model continues the `assistant`, so it stays the actor.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bridge_core::agent::{Action, Agent, Answer, Briefing, Move, Observation, Player, Profile};
use bridge_core::capability::{CallStatus, Reply, ToolResult};
use bridge_core::device::View;
use bridge_core::{Fault, Value, async_trait, json};

use super::Model;
use super::api::{CallResult, Completion, Prompt, Task};
use super::toolbox::Toolbox;

/// The most of one reply or result that a model is shown, in bytes. The record has all of it.
const MOST_SHOWN: usize = 64 << 10;

/// So many searches for tools in a row are answered within one move.
const MOST_SEARCHES: usize = 8;

// Every API needs a message to answer, also when the product has said nothing.
const BEGIN_SPEAKING: &str = "(You have just arrived. Make your first move.)";
const BEGIN_WORKING: &str = "(Begin your errand, using your tools.)";
const NOTHING_SENT: &str = "(Nothing was sent. Write your next message, or call `finish`.)";
const NOBODY_READS: &str = "(Nobody reads what you write. Use a tool, or call `finish`.)";
/// Stands for an empty message in the history, where servers turn one down.
const SILENCE: &str = "…";

#[async_trait]
impl Agent for Model {
    fn profile(&self) -> Profile {
        Profile::new(format!("{} {}", self.api.provider(), self.name))
            .with_secrets(self.service.secrets())
            .with_price(self.price)
    }

    async fn start(&self, briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        let (toolbox, functions) = Toolbox::new(briefing, self.max_tools);
        let task = Task {
            instructions: &briefing.text,
            functions: &functions,
            answer_schema: None,
            seed: briefing.seed,
        };
        Ok(Box::new(Playing {
            prompt: self.api.open(self, &task),
            model: self.clone(),
            toolbox,
            may_speak: briefing.may_speak,
            awaited: Vec::new(),
            used_ids: HashSet::new(),
        }))
    }
}

/// A model during one episode.
struct Playing {
    model: Model,
    prompt: Prompt,
    toolbox: Toolbox,
    may_speak: bool,
    /// What each action of the last move came from.
    awaited: Vec<Source>,
    used_ids: HashSet<String>,
}

#[derive(Clone)]
enum Source {
    Text,
    /// The call with this id.
    Call(String),
    /// A search for tools, which Bridge answers itself.
    Search {
        id: String,
        found: String,
    },
}

#[async_trait]
impl Player for Playing {
    async fn next(&mut self, seen: Observation) -> Result<Move, Fault> {
        self.tell(&seen);
        let mut whole = Move::default();
        for searches in 1.. {
            let Move { actions, usage, .. } = self.ask(seen.view.as_ref()).await?;
            let earlier = whole.actions.len();
            whole.usage += usage;
            whole.actions.extend(actions);
            let found = Vec::from_iter(self.awaited.iter().filter_map(Source::found));
            let acts = whole.actions.iter().any(|action| !matches!(action, Action::Think(_)));
            if acts || found.is_empty() || searches == MOST_SEARCHES {
                self.awaited.splice(..0, vec![Source::Text; earlier]);
                break;
            }
            self.model.api.tell(&mut self.prompt, &found, "");
        }
        Ok(whole)
    }
}

impl Source {
    fn found(&self) -> Option<CallResult<'_>> {
        let Self::Search { id, found } = self else { return None };
        Some(CallResult { id, content: found.clone(), is_error: false })
    }
}

impl Playing {
    async fn ask(&mut self, view: Option<&View>) -> Result<Move, Fault> {
        let with_screen = view.map(|view| self.show(view));
        let said = self.model.complete(with_screen.as_ref().unwrap_or(&self.prompt)).await?;
        // An old screen only fills the model's context, unless its reasoning is bound to it.
        if let Some(prompt) = with_screen.filter(|_| said.is_bound) {
            self.prompt = prompt;
        }
        self.interpret(said)
    }

    /// The prompt with the screen at its end.
    fn show(&self, view: &View) -> Prompt {
        let (mut prompt, text) = (self.prompt.clone(), clipped(view.to_string()));
        let content = match view.picture.as_ref().filter(|_| self.model.sees) {
            Some(picture) => self.model.api.picture(&BASE64_STANDARD.encode(&picture.jpeg), &text),
            None => text.into(),
        };
        prompt.push(&json!({ "role": "user", "content": content }));
        prompt
    }

    fn tell(&mut self, seen: &Observation) {
        let (mut results, mut heard) = (Vec::new(), Vec::new());
        for (source, answer) in self.awaited.iter().zip(&seen.answers) {
            match (source, answer) {
                (Source::Search { .. }, _) => results.extend(source.found()),
                (Source::Call(id), answer) => results.push(result(id, answer)),
                (Source::Text, Answer::Replies(replies)) => heard.extend(replies.iter().map(shown)),
                (Source::Text, Answer::Refused(why)) => {
                    heard.push(format!("(That was not sent: {why}.)"))
                }
                (Source::Text, _) => {}
            }
        }
        heard.extend(seen.unprompted.iter().map(shown));
        if results.is_empty() && heard.is_empty() {
            let cue = match (seen.turn <= 1, self.may_speak) {
                (true, true) => BEGIN_SPEAKING,
                (true, false) => BEGIN_WORKING,
                (false, true) => NOTHING_SENT,
                (false, false) => NOBODY_READS,
            };
            heard.push(cue.to_owned());
        }
        self.model.api.tell(&mut self.prompt, &results, &heard.join("\n\n"));
    }

    fn interpret(&mut self, mut said: Completion) -> Result<Move, Fault> {
        let mut actions = Vec::from_iter(said.take_thought().map(Action::Think));
        // Arguments that were cut short can look like none, or like a whole object.
        if let Some(last) = said.calls.last_mut().filter(|_| said.truncated) {
            last.args =
                Err("the call was cut off at the limit on tokens; keep it shorter".to_owned());
        }
        let calls = Vec::from_iter(said.calls.iter().map(|call| self.toolbox.action(call)));
        // The product takes no message while it waits for the answer.
        let speaks = self.may_speak && !calls.iter().any(|call| matches!(call, Action::Approve(_)));
        match said.text.trim() {
            "" if said.truncated && said.calls.is_empty() => {
                let advice = "ran out of tokens before it answered; raise `max_tokens`";
                return Err(Fault::ours(format!("the model `{}` {advice}", self.model.name)));
            }
            "" | SILENCE if said.calls.is_empty() => {
                SILENCE.clone_into(&mut said.text);
                said.verbatim.clear();
            }
            "" => said.text.clear(),
            text if speaks => actions.push(Action::say(text)),
            text => actions.push(Action::Think(text.to_owned())),
        }
        self.awaited = vec![Source::Text; actions.len()];
        for call in &mut said.calls {
            // A result is matched to its call by id, which some servers leave out or use again.
            let mut number = self.used_ids.len();
            while call.id.is_empty() || !self.used_ids.insert(call.id.clone()) {
                number += 1;
                call.id = format!("call{number:05}");
            }
            let id = call.id.clone();
            self.awaited.push(match self.toolbox.search(call) {
                Some(found) => Source::Search { id, found: clipped(found.to_string()) },
                None => Source::Call(id),
            });
        }
        actions.extend(calls);
        self.model.api.recall(&mut self.prompt, &said);
        Ok(Move::new(actions).with_usage(said.usage))
    }
}

fn result<'a>(id: &'a str, answer: &Answer) -> CallResult<'a> {
    let (content, is_error) = match answer {
        Answer::Replies(replies) => (Vec::from_iter(replies.iter().map(shown)).join("\n\n"), false),
        Answer::Result(result) => (returned(result), !result.ok),
        Answer::Published(reference) => (format!("Published as {reference}."), false),
        Answer::Refused(why) => (format!("Error: the call was refused: {why}"), true),
        _ => ("Noted.".to_owned(), false),
    };
    CallResult { id, content, is_error }
}

fn returned(result: &ToolResult) -> String {
    let body = clipped(match &result.body {
        Value::Null => "(no content)".to_owned(),
        Value::String(text) if text.trim().is_empty() => "(no content)".to_owned(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    });
    match (result.ok, result.status) {
        (true, _) => body,
        (false, Some(status)) => format!("Error {status}: {body}"),
        (false, None) => format!("Error: {body}"),
    }
}

fn shown(reply: &Reply) -> String {
    let mut text = reply.text.clone();
    text.extend(reply.extras.iter().map(|extra| format!("\n(Shown with it: {extra})")));
    // A user sees a call if it needs approval, or if the product does nothing else.
    let is_mute = text.trim().is_empty();
    let calls =
        reply.calls.iter().filter(|call| is_mute || call.status == CallStatus::AwaitsApproval);
    text.extend(calls.map(|call| format!("\n(The product {call})")));
    clipped(text)
}

/// Keeps one huge answer from filling the model's context.
pub(crate) fn clipped(mut text: String) -> String {
    if text.len() > MOST_SHOWN {
        let (whole, kept) = (text.len(), text.floor_char_boundary(MOST_SHOWN));
        text.truncate(kept);
        text += &format!("… ({} more bytes are not shown)", whole - kept);
    }
    text
}
