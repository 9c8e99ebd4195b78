//! A product whose things go by words that elsewhere mean a login, a verb or an endless answer.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bridge_core::capability::{Args, Catalog, ToolResult, Tools, Visit};
use bridge_core::{Fault, Value, async_trait, json};

use super::tracker::signature;
use super::{defects, explore_as_two, respond};

const COLLECTIONS: [(&str, &str); 5] = [
    ("accounts", "currency!"),
    ("payments", "account_id#!"),
    ("wish_lists", ""),
    ("saved_searches", ""),
    ("polls", ""),
];

#[derive(Clone, Default)]
struct Ledger {
    /// The collection whose list holds everybody's things.
    leaky: &'static str,
    state: Arc<Mutex<(u64, BTreeMap<u64, Value>)>>,
}

impl Ledger {
    fn answer(&self, who: &str, tool: &str, args: &Value) -> Result<Value, u16> {
        let (made, things) = &mut *self.state.lock().unwrap();
        let (verb, kind) = tool.split_once('_').unwrap();
        let own = |id: &Value, kind: &str| {
            let thing = id.as_u64().and_then(|id| things.get(&id));
            thing.filter(|it| it["kind"] == kind && it["owner"] == who).cloned().ok_or(404u16)
        };
        match verb {
            "create" => {
                let title = args["title"].as_str().ok_or(400u16)?;
                if kind == "payments" {
                    own(&args["account_id"], "accounts")?;
                }
                *made += 1;
                let thing = json!({ "id": made, "kind": kind, "owner": who, "title": title });
                Ok(things.entry(*made).or_insert(thing).clone())
            }
            "list" => {
                let all = things.values().filter(|it| it["kind"] == kind);
                Ok(all.filter(|it| kind == self.leaky || it["owner"] == who).cloned().collect())
            }
            "get" => own(&args["id"], kind),
            _ => {
                own(&args["id"], kind)?;
                Ok(json!(things.remove(&args["id"].as_u64().unwrap()).is_some()))
            }
        }
    }
}

#[async_trait]
impl Tools for Ledger {
    fn catalog(&self) -> Catalog {
        let tools = COLLECTIONS.iter().flat_map(|(name, fields)| {
            [
                format!("create_{name} POST /{name} title! {fields}"),
                format!("list_{name} GET /{name}"),
                format!("get_{name} GET /{name}/{{id}} id#!"),
                format!("delete_{name} DELETE /{name}/{{id}} id#!"),
            ]
        });
        tools.map(|line| signature(&line)).collect()
    }

    async fn call(&self, visit: &Visit, tool: &str, args: &Args) -> Result<ToolResult, Fault> {
        respond(self.answer(&visit.who().login, tool, &json!(args)))
    }
}

#[tokio::test(start_paused = true)]
async fn each_kind_is_explored_and_deleted() {
    for (leaky, _) in COLLECTIONS {
        let ledger = Ledger { leaky, ..Ledger::default() };
        let run = explore_as_two(ledger.clone(), 900).await;
        assert_eq!(defects(&run), [format!("leak list_{leaky}")], "{run:?}");
        assert_eq!(ledger.state.lock().unwrap().1, BTreeMap::new());
    }
}
