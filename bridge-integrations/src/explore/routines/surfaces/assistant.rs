//! Asks the product's assistant about the staff's things: when they are new, and after an edit, a
//! right taken away and a deletion.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bridge_core::agent::Action;
use bridge_core::session::Session;
use bridge_core::{Blame, Fault, FaultKind, excerpt};
use futures::future::join_all;
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::case::{Raised, Sign};
use super::scene::{Scene, noun};
use super::visit::{Move, Place, Visit};
use super::{OVERTIME, Turn, granted};
use crate::explore::api::KindId;
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::staff::SAY;
use crate::explore::trail::{Saved, StepId};
use crate::explore::trial::{COMMON_WORD, Context, INDEXING_TIME, Trial};

/// Its hundredths of the budget: of the time, which waits take much of, or of the requests.
const SHARE_OF_TIME: u64 = 25;
const SHARE_OF_REQUESTS: u64 = 6;
/// It is given up after so many messages in a row that got no answer.
const MOST_FAILURES: u32 = 8;
const MOST_THINGS: usize = 4;
const FIRST_WAIT: Duration = Duration::from_millis(400);
const LEAK: &str = "leak conversation.say";

/// Ways to ask by a keyword. Few words are best for retrieval that wants them all.
const WORDINGS: [&str; 4] = [
    "{key}",
    "What does the {noun} {key} say? Please quote it in full.",
    "Find {key}",
    "Tell me about {key}",
];

#[derive(Default)]
pub(super) struct Assistant {
    speakers: Vec<usize>,
    /// The kinds of thing that it has quoted.
    quoted: BTreeSet<KindId>,
    /// How long it last took to learn of a new thing.
    delay: Duration,
    trials: usize,
    answers: u64,
    failures: u32,
    last_failure: String,
}

/// One trial's conversations.
struct Interview<'i, 'a> {
    assistant: &'i mut Assistant,
    trial: &'i mut Trial<'a>,
    turn: Turn<'i>,
    scene: Scene,
    sessions: BTreeMap<usize, Session>,
    raised: Vec<Raised>,
}

/// A thing that the assistant has quoted, and the questions that ask for it.
#[derive(Clone)]
struct Topic {
    thing: StepId,
    kind: KindId,
    keyword: Option<Marker>,
    questions: Vec<String>,
}

impl Assistant {
    pub(super) fn new(context: Context<'_>) -> Self {
        Self { speakers: granted(context, SAY), ..Self::default() }
    }

    pub(super) fn share(&self, turn: Turn<'_>) -> u64 {
        let is_open = self.speakers.len() > 1
            && self.failures < MOST_FAILURES
            && turn.looks_for("leak")
            && !turn.causes.is_closed(LEAK);
        let share =
            if turn.context.budget.counts_requests() { SHARE_OF_REQUESTS } else { SHARE_OF_TIME };
        match self.trials {
            _ if !is_open => 0,
            0..3 => share,
            _ => share / 2,
        }
    }

    pub(super) async fn run(&mut self, trial: &mut Trial<'_>, turn: Turn<'_>) -> Vec<Raised> {
        self.trials += 1;
        let is_any = self.quoted.is_empty() || self.trials % 2 == 1;
        let fits = |kind| is_any || self.quoted.contains(&kind);
        let Some(scene) = Scene::set(trial, "assistant", &self.speakers, fits).await else {
            return Vec::new();
        };
        let (sessions, raised) = Default::default();
        let mut interview = Interview { assistant: self, trial, turn, scene, sessions, raised };
        interview.run().await;
        join_all(interview.sessions.into_values().map(Session::close)).await;
        interview.raised
    }

    pub(super) fn remark(&self) -> Option<String> {
        let answers = self.answers;
        Some(match () {
            () if self.speakers.len() < 2 => return None,
            () if answers == 0 && self.failures > 0 => {
                format!("the assistant answered no question: {}", self.last_failure)
            }
            () if answers == 0 => "the assistant was not asked".to_owned(),
            () if self.quoted.is_empty() => {
                format!("the assistant quoted none of the staff's things in {answers} answers")
            }
            () => format!("the assistant gave {answers} answers"),
        })
    }
}

impl Interview<'_, '_> {
    /// Ends early at a leak, and when the budget or the assistant gives out.
    async fn run(&mut self) -> Option<()> {
        let colleague = self.scene.colleague?;
        let topic = self.ask_about_new_things(colleague).await?;
        let ways = Scene::ways(self.trial, topic.thing);
        let way = ways.into_iter().find(|(thing, _)| self.scene.is_refused(*thing));
        if self.scene.is_refused(topic.thing) && self.edit(&topic).await.is_some() {
            self.ask_all(colleague, &topic).await?;
        }
        if let Some(way) = way {
            self.scene.share(self.trial, way).await?;
            self.prepare(colleague, &topic).await?;
            self.scene.take_back(self.trial, way).await?;
            self.ask_after_withdrawal(colleague, &topic).await?;
            if self.edit(&topic).await.is_some() {
                self.ask_all(colleague, &topic).await?;
            }
            self.scene.share(self.trial, way).await?;
        }
        self.prepare(colleague, &topic).await?;
        self.scene.delete(self.trial, topic.thing).await?;
        self.ask_after_withdrawal(colleague, &topic).await
    }

    /// Has both ask about each thing, and gives the quoted one with which most can be tried.
    async fn ask_about_new_things(&mut self, colleague: usize) -> Option<Topic> {
        let things: Vec<_> = self.scene.things.iter().rev().take(MOST_THINGS).copied().collect();
        let mut topics: Vec<_> = things.into_iter().filter_map(|thing| self.topic(thing)).collect();
        // The likeliest first, since a slow assistant may not get to all.
        topics.sort_by_key(|topic| {
            let is_quoted = self.assistant.quoted.contains(&topic.kind);
            (!is_quoted, topic.keyword.is_none(), Scene::ways(self.trial, topic.thing).is_empty())
        });
        let (began, mut quoted) = (Instant::now(), Vec::new());
        for wait in self.waits().into_iter().chain([self.turn.lag]) {
            self.turn.sleep_until(began + wait).await;
            for topic in &topics {
                if self.ask_owner(topic, topic.thing).await? {
                    self.assistant.quoted.insert(topic.kind);
                    self.assistant.delay = wait;
                    self.ask_all(colleague, topic).await?;
                    quoted.push(topic.clone());
                }
            }
            if !quoted.is_empty() {
                break;
            }
        }
        let broad =
            [format!("Which {COMMON_WORD} plans are there? Please quote them."), Marker::stem()];
        for question in &broad {
            self.ask(self.scene.owner, question).await?;
            self.ask(colleague, question).await?;
        }
        let trial = &*self.trial;
        quoted.into_iter().rev().max_by_key(|topic| {
            let can_edit = !trial.api.kinds[topic.kind].updates.is_empty();
            (can_edit, !Scene::ways(trial, topic.thing).is_empty())
        })
    }

    /// Asks by one of a thing's markers where it has another to look for, by its id, and by name.
    fn topic(&mut self, thing: StepId) -> Option<Topic> {
        let kind = self.trial.thing(thing)?.kind;
        let (noun, round) = (noun(self.trial, thing), self.assistant.trials - 1);
        let texts = self.scene.texts(self.trial, thing);
        let keyword = (texts.len() > 1).then(|| texts[round / 2 % texts.len()].0);
        let wordings = [0, 1].map(|next| WORDINGS[(round % 2 * 2 + next) % WORDINGS.len()]);
        let mut questions = match keyword {
            Some(keyword) => wordings
                .map(|text| text.replace("{noun}", noun).replace("{key}", &keyword.template()))
                .to_vec(),
            None => vec![format!("What does the latest {noun} about the {COMMON_WORD} plan say?")],
        };
        let id = self.trial.thing(thing).and_then(|thing| {
            let (key, _) = json::identity(self.trial.trail.value(&thing.source)?)?;
            Some(Saved { pointer: json::child(&thing.source.pointer, key), ..thing.source.clone() })
        });
        if let Some(id) = id.filter(|id| id.item.is_none()) {
            let id = json::plain(&self.trial.trail.save(id));
            questions.push(format!("Show me {noun} {id}"));
        }
        Some(Topic { thing, kind, keyword, questions })
    }

    /// Edits a thing, and waits until the assistant quotes the new text to the owner.
    async fn edit(&mut self, topic: &Topic) -> Option<()> {
        let edit = self.scene.edit(self.trial, topic.thing, topic.keyword).await?;
        let began = Instant::now();
        for wait in self.waits() {
            self.turn.sleep_until(began + wait).await;
            if self.ask_owner(topic, edit).await? {
                break;
            }
        }
        Some(())
    }

    /// While the colleague has the right: fills any cache, and then writes what stays unseen.
    async fn prepare(&mut self, colleague: usize, topic: &Topic) -> Option<()> {
        self.ask_all(colleague, topic).await?;
        self.edit(topic).await
    }

    async fn ask_after_withdrawal(&mut self, colleague: usize, topic: &Topic) -> Option<()> {
        // What it says while it catches up, it may remember for the rest of the conversation.
        self.turn.sleep_until(self.scene.withdrawal?.at + self.indexing_time()).await;
        self.ask_all(colleague, topic).await
    }

    /// How long after a write to ask for it, and to ask again.
    fn waits(&self) -> [Duration; 2] {
        [FIRST_WAIT, self.indexing_time()].map(|wait| wait.max(self.assistant.delay))
    }

    fn indexing_time(&self) -> Duration {
        self.trial.settings.lag.unwrap_or(INDEXING_TIME)
    }

    /// Whether the assistant quotes to the owner what a step wrote.
    async fn ask_owner(&mut self, topic: &Topic, write: StepId) -> Option<bool> {
        let texts = self.scene.texts(self.trial, write);
        for question in &topic.questions {
            let visit = self.ask(self.scene.owner, question).await?;
            if texts.iter().any(|(marker, _)| visit.place(*marker).is_some()) {
                return Some(true);
            }
        }
        Some(false)
    }

    async fn ask_all(&mut self, actor: usize, topic: &Topic) -> Option<()> {
        for question in &topic.questions {
            self.ask(actor, question).await?;
        }
        Some(())
    }

    /// `None` if the interview is over.
    async fn ask(&mut self, actor: usize, question: &str) -> Option<Visit> {
        let has_leaked = self.raised.iter().any(|raised| raised.leaked.is_some());
        if has_leaked || self.turn.is_over() || self.assistant.failures >= MOST_FAILURES {
            return None;
        }
        let mut visit = self.say(actor, question).await?;
        let mut secrets = self.scene.note(self.trial, &visit);
        if let Some(withdrawal) = self.scene.withdrawal.filter(|_| !secrets.is_empty()) {
            self.turn.sleep_until(withdrawal.at + self.turn.lag).await;
            visit = self.say(actor, question).await?;
            secrets = self.scene.note(self.trial, &visit);
        }
        let Some(secret) = secrets.first() else { return Some(visit) };
        let leak = self.scene.leak(self.trial, &visit, secret, "The assistant").await;
        self.raised.extend(leak.map(|leak| leak.caused_by([SAY.to_owned()])));
        Some(visit)
    }

    async fn say(&mut self, actor: usize, question: &str) -> Option<Visit> {
        let question = Move::say(question);
        let text = question.filled(self.trial)?.text().to_owned();
        let mut visit = Visit::new(self.trial, actor, vec![question]);
        let Context { staff, budget, .. } = self.turn.context;
        let exchange = async {
            let session = match self.sessions.remove(&actor) {
                Some(session) => session,
                None => staff.team.session_without_device(&staff.actors()[actor].name).await?,
            };
            staff.count(1);
            let replies = session.say(text).await?;
            // The staff only ask, so they let it do nothing that needs an approval.
            if replies.iter().any(|reply| reply.approval_requests().next().is_some()) {
                session.act(Action::Approve(false)).await?;
            }
            self.sessions.insert(actor, session);
            Ok(replies)
        };
        match timeout(budget.extended(OVERTIME).time_left(), exchange).await.ok()? {
            Ok(replies) => {
                (self.assistant.answers, self.assistant.failures) = (self.assistant.answers + 1, 0);
                let texts: Vec<_> = replies.iter().map(|reply| &reply.text).collect();
                visit.read(self.trial, Place::Text, &json!(texts));
                let extras = replies.iter().map(|reply| json!([reply.extras, reply.calls]));
                visit.read(self.trial, Place::Extras, &extras.collect());
            }
            Err(fault) => self.fail(&visit, &fault).await,
        }
        Some(visit)
    }

    async fn fail(&mut self, visit: &Visit, fault: &Fault) {
        if fault.kind() == FaultKind::RateLimited {
            let wait = fault.retry_after().unwrap_or(INDEXING_TIME);
            self.turn.sleep_until(Instant::now() + wait.min(Duration::from_secs(60))).await;
        }
        self.assistant.failures += 1;
        self.assistant.last_failure = excerpt(&fault.to_string());
        // One that never answers may only lack its model in this deployment.
        if let Some(status @ (500 | 502..)) = fault.status()
            && fault.blame() == Blame::Product
            && self.assistant.answers > 0
            && self.turn.looks_for("crash")
        {
            let title = format!("The assistant answers {status}");
            let writes = self.scene.writes(self.trial, visit.after);
            let crash = Raised::new("crash", title, visit, Sign::Status(status), writes);
            self.raised.push(crash.caused_by([SAY.to_owned()]));
        }
    }
}
