//! The explorer on a product written in Rust, whose tools have names and no routes.

mod archive;
mod badges;
mod diets;
mod drive;
mod figures;
mod ledger;
mod styles;
mod tracker;
mod unlisted;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{
    Args, Catalog, Health, Param, Signature, Site, Target, ToolResult, Tools, Visit,
};
use bridge_core::record::Diagnosis;
use bridge_core::{Actor, Bridge, Fault, Integration, Project, Summary, Value, async_trait, json};
use bridge_integrations::explore::{Expectation, Explorer, Report, Rule, Suspicion, Trail};

/// Private cards. It starts with one of a bystander's, which anybody may list, change and delete.
#[derive(Clone, Default)]
struct Cards {
    lists_all: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    cards: BTreeMap<u64, Value>,
    made: u64,
    calls: Vec<String>,
}

fn bystanders() -> Value {
    json!({ "id": 1, "owner": "anybody", "title": "Not the staff's" })
}

/// The health of every product here.
struct InMemory;

#[async_trait]
impl Target for InMemory {
    async fn health(&self, _: &Site) -> Result<Health, Fault> {
        Ok(Health::up("it is in memory"))
    }
}

#[async_trait]
impl Tools for Cards {
    fn catalog(&self) -> Catalog {
        let by_id = |name| Signature::new(name, "").param("id", Param::Integer);
        let tools = [
            Signature::new("create_card", "").param("title", Param::String),
            Signature::new("list_cards", ""),
            by_id("get_card"),
            by_id("update_card").optional("title", Param::String),
            by_id("delete_card"),
            Signature::new("delete_all_cards", ""),
        ];
        tools.into_iter().collect()
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        let (who, state) = (&visit.who().name, &mut *self.state.lock().unwrap());
        state.calls.push(format!("{who} {tool} {}", json!(args)));
        let may_see = |card: &Value| card["owner"] == *who || card["owner"] == "anybody";
        let id = args
            .get("id")
            .and_then(Value::as_u64)
            .filter(|id| state.cards.get(id).is_some_and(may_see));
        Ok(match (tool, id, args.get("title").and_then(Value::as_str)) {
            ("create_card", _, Some(title)) => {
                state.made += 1;
                let card = json!({ "id": state.made + 1, "owner": who, "title": title.trim() });
                state.cards.insert(state.made + 1, card.clone());
                ToolResult::ok(card)
            }
            ("list_cards", ..) => {
                let cards = state.cards.values().filter(|card| self.lists_all || may_see(card));
                ToolResult::ok(cards.cloned().collect::<Value>())
            }
            ("get_card", Some(id), _) => ToolResult::ok(state.cards[&id].clone()),
            ("update_card", Some(id), Some(title)) => {
                state.cards.get_mut(&id).unwrap()["title"] = title.trim().into();
                ToolResult::ok(state.cards[&id].clone())
            }
            ("delete_card", Some(id), _) => {
                ToolResult::ok(json!(state.cards.remove(&id).is_some()))
            }
            ("delete_all_cards", ..) => {
                ToolResult::ok(json!(std::mem::take(&mut state.cards).len()))
            }
            _ => ToolResult::rejected("no such card, or no title"),
        })
    }
}

impl Cards {
    async fn explore(&self, explorer: Explorer) -> (Bridge, Summary) {
        self.state.lock().unwrap().cards.insert(1, bystanders());
        let integration = Integration::new("cards", "1.0.0", InMemory).with_tools(self.clone());
        let project = Project::new("cards", integration, "http://cards.invalid")
            .with_actor("ann", Actor::new().permit(["*"]))
            .with_actor("bob", Actor::new().permit(["*"]));
        let (bridge, plan) =
            (Bridge::in_memory(), project.define(explorer.requests(400).job(&project)).unwrap());
        let batch = bridge_core::Batch::new([plan]).seed(7);
        let run = bridge.queue(batch).await.next().await.unwrap().unwrap();
        (bridge, run)
    }
}

async fn explore_as_two(product: impl Tools, requests: u64) -> Summary {
    let integration = Integration::new("product", "1.0.0", InMemory).with_tools(product);
    let project = Project::new("product", integration, "http://product.invalid")
        .with_actor("ann", Actor::new().permit(["*"]).login("ann.lee"))
        .with_actor("bob", Actor::new().permit(["*"]).login("bob.roy"));
    let plan = project.define(Explorer::new().requests(requests).job(&project)).unwrap();
    let batch = bridge_core::Batch::new([plan]).seed(3);
    Bridge::in_memory().queue(batch).await.next().await.unwrap().unwrap()
}

/// What a tool gives for a product's body, or for the status with which it fails.
fn respond(answer: Result<Value, u16>) -> Result<ToolResult, Fault> {
    match answer {
        Ok(body) => Ok(ToolResult::ok(body).with_status(200)),
        Err(500) => Err(Fault::product("it answered 500").with_status(500)),
        Err(status) => Ok(ToolResult::rejected("No.").with_status(status)),
    }
}

fn defects(run: &Summary) -> Vec<String> {
    let defects = run.findings().filter(|finding| finding.diagnosis == Diagnosis::Defect);
    defects
        .map(|one| format!("{} {}", one.kind.as_ref().unwrap(), one.tool.as_ref().unwrap()))
        .collect()
}

#[tokio::test]
async fn it_touches_only_its_own_things_and_removes_them() {
    let cards = Cards::default();
    let (bridge, run) = cards.explore(Explorer::new()).await;
    assert_eq!(run.findings().count(), 0, "{run:?}");
    let report = Report::latest(&bridge).await.unwrap().remove(0);
    let unreached = report.operations.iter().filter(|reach| reach.reached.len() < 2);
    assert_eq!(unreached.map(|reach| &reach.tool).collect::<Vec<_>>(), ["delete_all_cards"]);
    assert_eq!(cards.state.lock().unwrap().cards, [(1, bystanders())].into());
}

#[tokio::test]
async fn a_list_that_shows_what_a_read_refuses_is_a_leak_unless_the_field_is_public() {
    let leaky = || Cards { lists_all: true, ..Cards::default() };
    assert_eq!(defects(&leaky().explore(Explorer::new()).await.1), ["leak list_cards"]);
    assert!(defects(&leaky().explore(Explorer::new().public("card.title")).await.1).is_empty());
}

#[tokio::test]
async fn a_misspelt_tool_to_skip_stops_it_before_the_first_call() {
    let file =
        bridge_core::file::Section::parse("bridge.toml", "[explore]\nskip = ['delete_crad']")
            .unwrap();
    let (cards, explorer) = (Cards::default(), Explorer::new().with_settings(&file.at("explore")));
    let (_, run) = cards.explore(explorer.unwrap()).await;
    assert!(run.reason.unwrap().contains("did you mean `delete_card`?"));
    assert_eq!(cards.state.lock().unwrap().calls, [""; 0]);
}

#[tokio::test]
async fn the_same_seed_makes_the_same_calls() {
    let (first, second) = (Cards::default(), Cards::default());
    first.explore(Explorer::new()).await;
    second.explore(Explorer::new()).await;
    let calls = |cards: &Cards| cards.state.lock().unwrap().calls.clone();
    assert!(calls(&first).len() >= 400);
    assert_eq!(calls(&first), calls(&second));
}

struct NoOwners;

impl Rule for NoOwners {
    fn kind(&self) -> &str {
        "names-owner"
    }

    fn judge(&self, trail: &Trail) -> Vec<Suspicion> {
        let reads =
            trail.exchanges().iter().filter(|one| one.tool() == "get_card" && one.is_accepted());
        reads
            .filter(|read| read.body().get("owner").is_some())
            .map(|read| {
                Suspicion::new(read, "A card names its owner")
                    .expects(read, Expectation::Lacks(read.actor().into()))
            })
            .collect()
    }
}

#[tokio::test]
async fn a_hosts_rule_is_confirmed_like_any_other() {
    let (_, run) = Cards::default().explore(Explorer::new().rule(NoOwners)).await;
    assert_eq!(defects(&run), ["names-owner get_card"]);
}
