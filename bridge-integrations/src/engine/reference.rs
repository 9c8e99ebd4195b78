//! An engine that puts Bridge's own agents behind the protocol.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bridge_core::agent::{Action, Agent, Answer, Briefing, Claim, Observation, Player};
use bridge_core::capability::{Reply, Signature};
use bridge_core::{Fault, Handle, Secret, Value, json, suggest};
use serde::Deserialize as _;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::link::Events;
use super::part::{Part, Speech};
use crate::socketio::server::{self, Outgoing};
use crate::socketio::{Data, Incoming};

/// An engine for trying the protocol, and for running an agent apart from the device.
#[derive(Default)]
#[must_use]
pub struct Reference {
    agents: BTreeMap<String, (Arc<dyn Agent>, String)>,
    token: Option<Secret>,
}

impl Reference {
    /// An engine without agents.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves an agent under a key such as `agent:tester`. `errand` is added to what it is told.
    pub fn with_agent(mut self, key: &str, agent: Arc<dyn Agent>, errand: &str) -> Self {
        self.agents.insert(key.to_owned(), (agent, errand.to_owned()));
        self
    }

    /// Lets in only those who have this token.
    pub fn with_token(self, token: Secret) -> Self {
        Self { token: Some(token), ..self }
    }

    /// Serves until the future is dropped.
    pub async fn serve(self, listener: TcpListener) -> std::convert::Infallible {
        let (engine, mut connections) = (Arc::new(self), JoinSet::new());
        loop {
            while connections.try_join_next().is_some() {}
            match listener.accept().await {
                Ok((stream, _)) => drop(connections.spawn(Arc::clone(&engine).connection(stream))),
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            }
        }
    }

    async fn connection(self: Arc<Self>, stream: TcpStream) {
        let ((heard, incoming), (outgoing, unsent)) = (mpsc::channel(256), mpsc::channel(256));
        let admits = |auth: &Value| {
            self.token
                .as_ref()
                .is_none_or(|token| token.is(auth["token"].as_str().unwrap_or_default()))
        };
        let session = Session {
            outgoing,
            events: Events::default(),
            seen: Observation::default(),
            player: None,
            last: Vec::new(),
        };
        _ = tokio::join!(
            server::serve(stream, admits, heard, unsent),
            session.run(&self, incoming)
        );
    }

    fn agent(&self, question: &Value) -> Result<&(Arc<dyn Agent>, String), Fault> {
        let key = question["key"].as_str().unwrap_or_default();
        self.agents.get(key).ok_or_else(|| {
            Fault::ours(format!("there is no such agent; {}", suggest(key, self.agents.keys())))
        })
    }
}

struct Session {
    outgoing: mpsc::Sender<Outgoing>,
    events: Events,
    player: Option<Box<dyn Player>>,
    seen: Observation,
    /// The player's last actions, each of which it expects an answer to.
    last: Vec<Action>,
}

impl Session {
    /// A fault ends the connection, which is how the other side learns of it.
    async fn run(
        mut self,
        engine: &Reference,
        mut incoming: mpsc::Receiver<Incoming>,
    ) -> Result<(), Fault> {
        let (mut speech, mut extras, mut results) =
            (Speech::default(), Vec::new(), VecDeque::new());
        while let Some(Incoming::Event { name, data, ack }) = incoming.recv().await {
            if let Some(ack) = ack {
                let answer = self
                    .answer(engine, &name, data.arguments.first().unwrap_or(&Value::Null))
                    .await;
                let answer = answer.unwrap_or_else(|fault| json!({ "error": fault.to_string() }));
                _ = self.outgoing.send(Outgoing::Ack(ack, answer.into())).await;
            } else if name == self.events.input {
                match Part::read(&data).and_then(|part| speech.add(part)).map_err(Fault::product)? {
                    Some(Part::Content(content)) => extras.push(content),
                    Some(Part::Screen(view)) => self.seen.view = Some(*view),
                    Some(Part::Result(result)) => results.push_back(Answer::Result(result)),
                    Some(_) => {
                        let mut reply = Reply::default();
                        ((reply.text, reply.audio), reply.extras) =
                            (speech.take(), std::mem::take(&mut extras));
                        self.play(reply, std::mem::take(&mut results)).await?;
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }

    async fn answer(
        &mut self,
        engine: &Reference,
        event: &str,
        question: &Value,
    ) -> Result<Value, Fault> {
        if event == self.events.describe {
            let (agent, errand) = engine.agent(question)?;
            let (brought, agent) = (agent.disclose().await?, agent.profile().description);
            return Ok(
                json!({ "tools": brought.tools, "configuration": { "agent": agent, "errand": errand } }),
            );
        } else if event != self.events.start {
            return Ok(json!({}));
        }
        let ((agent, errand), mut briefing) = (engine.agent(question)?, Briefing::default());
        briefing.text = format!(
            "{}\n\n## Your errand\n{errand}",
            question["briefing"].as_str().unwrap_or_default()
        );
        briefing.tools =
            Vec::<Signature>::deserialize(&question["tools"]).unwrap_or_default().into();
        (briefing.may_speak, briefing.seed) =
            (question["may_speak"] != false, question["seed"].as_u64().unwrap_or_default());
        self.player = Some(agent.start(&briefing).await?);
        Ok(json!({ "session": Handle::random() }))
    }

    async fn play(&mut self, reply: Reply, mut results: VecDeque<Answer>) -> Result<(), Fault> {
        let mut replies = Vec::from_iter((!reply.is_empty()).then_some(reply));
        let next = Observation::default();
        let mut seen = std::mem::replace(&mut self.seen, next);
        seen.turn += 1;
        self.seen.turn = seen.turn;
        seen.answers.extend(self.last.iter().map(|action| match action {
            Action::Say { .. } | Action::Speak { .. } => {
                Answer::Replies(std::mem::take(&mut replies))
            }
            other => command(other).and_then(|_| results.pop_front()).unwrap_or(Answer::Noted),
        }));
        seen.unprompted = replies;
        let player =
            self.player.as_mut().ok_or_else(|| Fault::product("input came before the start"))?;
        self.last = player.next(seen).await?.actions;

        let (mut events, mut ending) = (Vec::<(&String, Data)>::new(), None);
        for action in &self.last {
            let spoken = |text, audio| {
                Vec::from_iter(
                    Part::of_speech(text, audio).map(|part| (&self.events.output, part.write())),
                )
            };
            match action {
                Action::Say { text, .. } => events.extend(spoken(text, None)),
                Action::Speak { text, audio } => events.extend(spoken(text, Some(audio))),
                Action::Finish { claim: Claim::Succeeded, reason } => {
                    ending = Some(format!("passed: {reason}"))
                }
                Action::Finish { reason, .. } => ending = Some(format!("failed: {reason}")),
                Action::End => {
                    ending =
                        ending.or(Some("completed: the agent has nothing more to do".to_owned()))
                }
                other => events
                    .extend(command(other).map(|command| (&self.events.command, command.into()))),
            }
        }
        let closing = ending.map_or(
            json!({ "name": "exit" }),
            |reason| json!({ "name": "sessionShouldEnd", "args": { "reason": reason } }),
        );
        for (event, data) in events.into_iter().chain([(&self.events.command, closing.into())]) {
            _ = self.outgoing.send(Outgoing::Event(event.clone(), data)).await;
        }
        Ok(())
    }
}

/// The command for an action that is answered with a result.
fn command(action: &Action) -> Option<Value> {
    let (name, args) = match action {
        Action::Call { tool, args } => match tool.strip_prefix("device.") {
            Some(command) => (command, json!(args)),
            None => ("call", json!({ "tool": tool, "args": args })),
        },
        Action::Artifact(artifact) => ("artifact", json!(artifact)),
        Action::Finding(text) => ("finding", json!({ "text": text })),
        Action::Report(text) => ("report", json!({ "text": text })),
        _ => return None,
    };
    Some(json!({ "name": name, "args": args }))
}

impl std::fmt::Debug for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.agents.keys()).finish()
    }
}
