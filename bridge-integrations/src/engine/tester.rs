//! An agent on an engine, as the one who plays the actor.

use std::time::Duration;

use bridge_core::agent::{
    Action, Agent, Answer, Briefing, Claim, Disclosure, Move, Observation, Player, Profile,
};
use bridge_core::capability::{Artifact, ToolResult};
use bridge_core::evaluate::{Assessment, Evaluation};
use bridge_core::file::{Section, duration};
use bridge_core::{
    Fault, Outcome, Refusals, SecretRef, Timestamp, Value, async_trait, excerpt, json,
};
use serde::Deserialize;
use tokio::time::timeout;

use super::link::{Access, Heard, Link};
use super::part::{Part, Speech};
use crate::client::check_address;

const DEVICE_COMMANDS: [&str; 6] = ["tap", "drag", "scroll", "open", "type", "clear"];
/// The first words of a reason that mean a pass. Any other reason is a failure.
const PASSING: [&str; 7] =
    ["pass", "passed", "success", "successful", "succeeded", "ok", "completed"];
const MOST_COMMANDS: usize = 128;

/// A tester that lives on an engine. Its commands pass the gate like any agent's.
#[derive(Debug, Clone)]
#[must_use]
pub struct Tester {
    access: Access,
    keys: Keys,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    url: String,
    key: String,
    #[serde(default)]
    speaks: bool,
    #[serde(default, with = "duration::optional")]
    evaluations_within: Option<Duration>,
}

impl Tester {
    /// The agent with this key, such as `agent:tester`, on the engine at this address.
    pub fn new(url: &str, key: &str) -> Self {
        let keys = Keys {
            url: url.to_owned(),
            key: key.to_owned(),
            speaks: false,
            evaluations_within: None,
        };
        Self { access: Access::default(), keys }
    }

    /// Sets the token that the engine wants.
    pub fn with_token(mut self, token: impl Into<SecretRef>) -> Self {
        self.access.token = Some(token.into());
        self
    }

    /// Whether the engine gives its speech as audio, so that the project needs no speaker.
    pub fn with_voice(mut self, speaks: bool) -> Self {
        self.keys.speaks = speaks;
        self
    }

    pub(crate) fn read(table: &Section) -> Result<Self, Refusals> {
        let keys: Keys = table.without(Access::KEYS).read()?;
        check_address(&keys.url).map_err(|why| table.at("url").refuse(why))?;
        Ok(Self { access: Access::read(table)?, keys })
    }
}

#[async_trait]
impl Agent for Tester {
    fn profile(&self) -> Profile {
        let Keys { url, key, speaks, .. } = &self.keys;
        Profile::new(format!("{key} on {url}"))
            .with_secrets(self.access.token.clone())
            .with_voice(*speaks)
    }

    async fn disclose(&self) -> Result<Disclosure, Fault> {
        let mut link = self.access.connect(&self.keys.url).await?;
        let mut answer =
            link.ask(|events| &events.describe, json!({ "key": self.keys.key })).await?;
        let unlisted = |_| {
            Fault::ours(format!(
                "the engine does not list the agent's `tools`: {}",
                excerpt(&answer.to_string())
            ))
        };
        let tools = Vec::<String>::deserialize(&answer["tools"]).map_err(unlisted)?;
        Ok(Disclosure::tools(tools).with_configuration(answer["configuration"].take()))
    }

    async fn start(&self, briefing: &Briefing) -> Result<Box<dyn Player>, Fault> {
        let mut link = self.access.connect(&self.keys.url).await?;
        let start = json!({
            "key": self.keys.key, "role": "tester", "briefing": briefing.text, "tools": briefing.tools,
            "may_speak": briefing.may_speak, "audio": self.keys.speaks, "seed": briefing.seed % (1 << 53),
        });
        let session =
            link.ask(|events| &events.start, start).await?["session"].as_str().map(str::to_owned);
        Ok(Box::new(Remote {
            link,
            session,
            watchdog: briefing.watchdog,
            evaluations_within: self.keys.evaluations_within.unwrap_or(Duration::from_secs(30)),
            commands: Vec::new(),
            speech: Speech::default(),
            owed: 0,
        }))
    }
}

struct Remote {
    link: Link,
    session: Option<String>,
    watchdog: Duration,
    evaluations_within: Duration,
    /// What the engine has sent of a turn that it has not closed yet.
    commands: Vec<Action>,
    speech: Speech,
    /// How many commands of the last move wait for their result.
    owed: usize,
}

impl Remote {
    /// The device turn.
    async fn show(&mut self, seen: Observation) -> Result<(), Fault> {
        let results =
            seen.answers.iter().take(std::mem::take(&mut self.owed)).map(|answer| match answer {
                Answer::Result(result) => result.clone(),
                Answer::Published(reference) => ToolResult::ok(reference.as_str()),
                Answer::Refused(why) => ToolResult::rejected(why.as_str()),
                _ => ToolResult::ok(Value::Null),
            });
        let mut parts: Vec<Part> = results.map(Part::Result).collect();
        parts.extend(seen.view.clone().map(|view| Part::Screen(view.into())));
        parts.extend(seen.replies().flat_map(Part::of_reply).chain([Part::Done]));
        for part in parts {
            self.link.outlet.send(part).await?;
        }
        Ok(())
    }

    /// The socket turn: its commands in order, and then its queued speech.
    fn flush(&mut self, last: Option<Action>) -> Move {
        let speech = match self.speech.take() {
            (text, Some(audio)) => Some(Action::Speak { text, audio }),
            (text, None) => (!text.trim().is_empty()).then(|| Action::say(text)),
        };
        self.owed = self.commands.len();
        Move::new(self.commands.drain(..).chain(speech).chain(last))
    }
}

#[async_trait]
impl Player for Remote {
    async fn next(&mut self, seen: Observation) -> Result<Move, Fault> {
        self.show(seen).await?;
        while let Ok(heard) = timeout(self.watchdog, self.link.next()).await {
            match heard? {
                Heard::Part(part) => drop(
                    self.speech
                        .add(part)
                        .map_err(|what| Fault::ours(format!("the engine sent {what}")))?,
                ),
                Heard::Command { name, .. } if name == "exit" => return Ok(self.flush(None)),
                Heard::Command { name, args } if name == "sessionShouldEnd" => {
                    let reason = args["reason"].as_str().unwrap_or("it gave no reason");
                    return Ok(self.flush(Some(Action::finish(claim(reason), reason))));
                }
                Heard::Command { .. } if self.commands.len() == MOST_COMMANDS => {
                    return Err(Fault::ours(format!(
                        "the engine sent more than {MOST_COMMANDS} commands in one turn"
                    )));
                }
                Heard::Command { name, args } => self.commands.push(action(name, args)),
            }
        }
        // After a quiet spell, an empty move has the device turn played again.
        Ok(Move::default())
    }

    fn session(&self) -> Option<String> {
        self.session.clone()
    }

    async fn conclude(&mut self, outcome: Outcome) -> Vec<Evaluation> {
        let was_played = !matches!(outcome, Outcome::Errored | Outcome::Interrupted);
        let patience =
            if was_played { self.evaluations_within } else { Duration::from_millis(200) };
        let asking = self.link.ask(|events| &events.end, json!({ "outcome": outcome }));
        let Ok(Ok(answer)) = timeout(patience, asking).await else { return Vec::new() };
        let mut all: Vec<_> =
            answer["evaluations"].as_array().into_iter().flatten().map(evaluation).collect();
        // Beside evaluations, the engine's own sum of them must not count a second time.
        let overall = json!({ "name": "engine", "score": answer["score"], "weight": u8::from(all.is_empty()) });
        all.extend(answer["score"].is_number().then(|| evaluation(&overall)));
        all
    }
}

fn claim(reason: &str) -> Claim {
    let first =
        reason.trim().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
    if PASSING.contains(&first.as_str()) { Claim::Succeeded } else { Claim::Failed }
}

fn action(name: String, args: Value) -> Action {
    let text = |key: &str| args[key].as_str().unwrap_or_default().to_owned();
    match name.as_str() {
        command if DEVICE_COMMANDS.contains(&command) => {
            Action::call(format!("device.{command}"), args)
        }
        "call" => Action::call(text("tool"), args["args"].clone()),
        "finding" => Action::Finding(text("text")),
        "report" => Action::Report(text("text")),
        "artifact" => Action::Artifact(Artifact::new(text("title"), text("body"))),
        _ => Action::Malformed {
            problem: format!("the engine sent the unknown command `{}`", excerpt(&name)),
            tool: name,
        },
    }
}

fn evaluation(one: &Value) -> Evaluation {
    let (passed, score) = (one["passed"].as_bool(), one["score"].as_f64());
    let assessed = passed.or(score.map(|score| score >= 0.5)).map(|passed| {
        let assessment = Assessment::new(passed, one["reason"].as_str().unwrap_or_default());
        score.into_iter().fold(assessment, Assessment::with_score)
    });
    let assessed =
        assessed.ok_or_else(|| Fault::ours("the engine gave neither `passed` nor `score`"));
    let weight = one["weight"].as_f64().filter(|weight| *weight >= 0.0).unwrap_or(1.0);
    Evaluation::new(
        &excerpt(one["name"].as_str().unwrap_or("engine")),
        weight,
        assessed,
        Timestamp::now(),
    )
}
