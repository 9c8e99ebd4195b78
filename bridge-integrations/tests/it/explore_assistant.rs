//! The explorer on a product whose assistant answers from an index of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bridge_core::capability::{
    Args, Catalog, Channel, Conversation, Health, Param, Reply, Signature, Site, Target,
    ToolResult, Tools, Visit,
};
use bridge_core::record::Diagnosis;
use bridge_core::{Actor, Bridge, Fault, Integration, Project, Summary, async_trait, json};
use bridge_integrations::explore::Explorer;

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    /// No fault: a right that is taken away shows in the index a moment later.
    Lags,
    /// The index learns who may read a memo only when that is written or shared.
    KeepsRights,
    KeepsDeleted,
    /// Whoever asks a question again gets the last answer that found something.
    SharesAnswers,
}

#[derive(Clone)]
struct Memo {
    title: String,
    body: String,
    /// The owner first.
    readers: Vec<String>,
}

#[derive(Default)]
struct State {
    memos: BTreeMap<u64, Memo>,
    /// Each memo as it was indexed, and when that is to be renewed.
    index: BTreeMap<u64, (Memo, Option<Instant>)>,
    answers: BTreeMap<String, String>,
    made: u64,
}

#[derive(Clone)]
struct Memos(Habit, Arc<Mutex<State>>);

#[async_trait]
impl Target for Memos {
    async fn health(&self, _: &Site) -> Result<Health, Fault> {
        Ok(Health::up("it is in memory"))
    }
}

#[async_trait]
impl Tools for Memos {
    fn catalog(&self) -> Catalog {
        let by_id = |name| Signature::new(name, "").param("id", Param::Integer);
        let texts =
            |tool: Signature| tool.param("title", Param::String).param("body", Param::String);
        let tools = [
            texts(Signature::new("create_memo", "")),
            by_id("get_memo"),
            texts(by_id("update_memo")),
            by_id("delete_memo"),
            by_id("share_memo").param("user", Param::String),
            by_id("unshare_memo").param("user", Param::String),
        ];
        tools.into_iter().collect()
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let (who, state) = (&visit.who().login, &mut *self.1.lock().unwrap());
        let text = |name: &str| Some(args.get(name)?.as_str()?.to_owned());
        let texts = text("title").zip(text("body"));
        let mut id = args.get("id").and_then(|id| id.as_u64()).unwrap_or_default();
        if let ("create_memo", Some((title, body))) = (tool, texts.clone()) {
            state.made += 1;
            id = state.made;
            state.memos.insert(id, Memo { title, body, readers: vec![who.clone()] });
        }
        let Some(memo) = state.memos.get_mut(&id).filter(|memo| memo.readers.contains(who)) else {
            return Ok(ToolResult::rejected("no such memo"));
        };
        let is_own = memo.readers[0] == *who;
        match (tool, texts, text("user").filter(|user| user != who)) {
            ("create_memo" | "get_memo", ..) => {}
            ("update_memo", Some(texts), _) if is_own => (memo.title, memo.body) = texts,
            ("share_memo", _, Some(user)) if is_own => memo.readers.push(user),
            ("unshare_memo", _, Some(user)) if is_own => memo.readers.retain(|one| *one != user),
            ("delete_memo", ..) if is_own => memo.readers.clear(),
            _ => return Ok(ToolResult::rejected("not so")),
        }
        match (tool, self.0) {
            ("get_memo", _)
            | ("unshare_memo", Habit::KeepsRights)
            | ("delete_memo", Habit::KeepsDeleted) => {}
            ("unshare_memo" | "delete_memo", Habit::Lags) => {
                let due = Instant::now() + Duration::from_millis(100);
                state.index.entry(id).and_modify(|(_, renewal)| *renewal = Some(due));
            }
            _ => drop(state.index.insert(id, (memo.clone(), None))),
        }
        Ok(ToolResult::ok(json!({ "id": id, "title": memo.title, "body": memo.body })))
    }
}

struct Chat(Memos, String, Option<Reply>);

#[async_trait]
impl Conversation for Memos {
    async fn open(&self, visit: &Visit) -> Result<Box<dyn Channel>, Fault> {
        Ok(Box::new(Chat(self.clone(), visit.who().login.clone(), None)))
    }
}

#[async_trait]
impl Channel for Chat {
    async fn send(&mut self, question: &str) -> Result<(), Fault> {
        let Self(Memos(habit, state), who, reply) = self;
        let State { memos, index, answers, .. } = &mut *state.lock().unwrap();
        let current = index.iter().map(|(id, (memo, renewal))| {
            if renewal.is_some_and(|due| due <= Instant::now()) { &memos[id] } else { memo }
        });
        let found = current.filter(|memo| memo.readers.contains(who)).rfind(|memo| {
            let mut words = memo.title.split(' ').chain(memo.body.split(' '));
            words.any(|word| word.len() > 6 && question.split(' ').any(|asked| asked == word))
        });
        let mut answer = found.map(|memo| format!("{}: {}", memo.title, memo.body));
        if *habit == Habit::SharesAnswers {
            answers.extend(answer.map(|answer| (question.to_owned(), answer)));
            answer = answers.get(question).cloned();
        }
        *reply = Some(Reply::text(format!("You asked: {question} {}", answer.unwrap_or_default())));
        Ok(())
    }

    async fn receive(&mut self) -> Result<Option<Reply>, Fault> {
        Ok(self.2.take())
    }
}

async fn explore(habit: Habit, permit: &str) -> Summary {
    let memos = Memos(habit, Arc::default());
    let integration = Integration::new("memos", "1.0.0", memos.clone());
    let integration = integration.with_tools(memos.clone()).with_conversation(memos);
    let project = Project::new("memos", integration, "http://memos.invalid")
        .with_actor("ann", Actor::new().permit([permit]))
        .with_actor("bob", Actor::new().permit([permit]));
    let settings = bridge_core::file::Section::parse("bridge.toml", "lag = '300ms'").unwrap();
    let explorer = Explorer::new().with_settings(&settings).unwrap().requests(400);
    let batch = bridge_core::Batch::new([project.define(explorer.job(&project)).unwrap()]).seed(7);
    Bridge::in_memory().queue(batch).await.next().await.unwrap().unwrap()
}

async fn assert_leaks(habit: Habit, ending: &str) {
    let run = explore(habit, "*").await;
    let [leak] = run.findings().collect::<Vec<_>>()[..] else { panic!("{run:#?}") };
    assert_eq!(leak.diagnosis, Diagnosis::Defect, "{leak:#?}");
    assert_eq!(leak.tool.as_deref(), Some("conversation.say"));
    assert!(leak.title.ends_with(ending), "{}", leak.title);
}

#[tokio::test]
async fn a_right_that_lives_on_in_the_index_is_a_leak() {
    assert_leaks(Habit::KeepsRights, "after access was taken away").await;
}

#[tokio::test]
async fn a_deleted_thing_that_lives_on_in_the_index_is_a_leak() {
    assert_leaks(Habit::KeepsDeleted, "after it was deleted").await;
}

#[tokio::test]
async fn an_answer_that_was_cached_for_the_owner_is_a_leak() {
    assert_leaks(Habit::SharesAnswers, "who is refused it").await;
}

#[tokio::test]
async fn an_index_that_lags_and_a_question_said_back_are_no_faults() {
    let run = explore(Habit::Lags, "*").await;
    assert_eq!(run.findings().count(), 0, "{run:#?}");
    assert!(run.reason.unwrap().contains("the assistant gave"));
}

#[tokio::test]
async fn actors_who_are_not_permitted_to_speak_ask_nothing() {
    let run = explore(Habit::SharesAnswers, "*_memo").await;
    assert_eq!(run.findings().count(), 0, "{run:#?}");
    assert!(!run.reason.unwrap().contains("assistant"));
}
